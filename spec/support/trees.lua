-- Seeded items for trees, in the form of spec/support/answers/brute_force.lua, and the trees of them.
local ffi = require "ffi"
local mc = require "mooncube"

local trees = { KINDS = { "points", "boxes", "triangles" } }

local CORNERS = { points = 1, boxes = 2, triangles = 3 }
local single = ffi.new("float[1]")

local function rounded(value)
  single[0] = value
  return single[0]
end

function trees.vector(draw) return { draw(), draw(), draw() } end

-- `place` gives an item's first corner, and `step` a coordinate of the way to each other. All are float32.
function trees.items(kind, count, place, step)
  local items = {}
  for n = 1, count do
    local start = place(n)
    items[n] = {}
    for corner = 1, CORNERS[kind] do
      items[n][corner] = {}
      for axis = 1, 3 do
        local way = corner == 1 and 0 or step(n)
        items[n][corner][axis] = rounded(start[axis] + (kind == "boxes" and math.abs(way) or way))
      end
    end
  end
  return items
end

function trees.scattered(kind, count, random, scale)
  return trees.items(kind, count, function()
    return trees.vector(function() return random:uniform(-1, 1) * scale end)
  end, function() return random:uniform(-0.4, 0.4) * scale end)
end

-- Small whole numbers: full of repeats, flat triangles and ties.
function trees.on_lattice(kind, count, random)
  return trees.items(kind, count, function() return trees.vector(function() return random:integer(-3, 3) end) end,
    function() return random:integer(-1, 1) end)
end

-- The arguments of mc.bvh.
function trees.source(items, device)
  local columns, vertices, faces = { {}, {} }, {}, {}
  for n, item in ipairs(items) do
    columns[1][n], columns[2][n], faces[n] = item[1], item[2], { 3 * n - 2, 3 * n - 1, 3 * n }
    for _, corner in ipairs(item) do vertices[#vertices + 1] = corner end
  end
  local function array(rows) return mc.array(rows, { device = device }) end
  if #items[1] == 3 then return mc.mesh(array(vertices), faces) end
  return array(columns[1]), #items[1] == 2 and array(columns[2]) or nil
end

function trees.of(items, device) return mc.bvh(trees.source(items, device)) end

function trees.cube(device)
  local corners = {}
  for n = 0, 7 do corners[n + 1] = { n % 2, math.floor(n / 2) % 2, math.floor(n / 4) } end
  return mc.mesh(mc.array(corners, { device = device }), {
    { 1, 3, 4 }, { 1, 4, 2 }, { 5, 6, 8 }, { 5, 8, 7 }, { 1, 2, 6 }, { 1, 6, 5 },
    { 3, 7, 8 }, { 3, 8, 4 }, { 1, 5, 7 }, { 1, 7, 3 }, { 2, 4, 8 }, { 2, 8, 6 },
  })
end

-- A closed, bumpy ball of about `side` squared times 3 triangles, around the origin.
function trees.ball(side, device)
  local function depth(x, y, z) return 0.7 + 0.1 * (5 * x):sin() * (4 * y):cos() - (x * x + y * y + z * z):sqrt() end
  return mc.sample(depth, { shape = side, min = -1, max = 1, device = "cpu" }):marching_cubes(0):to(device)
end

-- For comparing bits.
function trees.bytes(...)
  local list = {}
  for n, array in ipairs({ ... }) do list[n] = array:isnan():where(-7, array):tobytes() end
  return table.concat(list)
end

return trees
