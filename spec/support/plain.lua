-- Arrays as a shape and a flat row-major list in plain Lua, and the same as mooncube arrays in several layouts.
local mc = require "mooncube"

local plain = { LAYOUTS = { "row-major", "column-major", "strided" } }

-- `element` takes the coordinates and the flat position, all from 1.
function plain.new(shape, element)
  local values, at = {}, {}
  local function visit(axis)
    if axis > #shape then
      values[#values + 1] = element({ unpack(at) }, #values + 1)
      return
    end
    for index = 1, shape[axis] do
      at[axis] = index
      visit(axis + 1)
    end
  end
  visit(1)
  return { shape = shape, values = values }
end

function plain.position(shape, at)
  local position = 0
  for axis, extent in ipairs(shape) do position = position * extent + at[axis] - 1 end
  return position + 1
end

function plain.get(p, at) return p.values[plain.position(p.shape, at)] end

function plain.random(random, shape, most)
  return plain.new(shape, function() return random:integer(0, most or 9) end)
end

function plain.of(a) return { shape = a.shape, values = a:to("cpu"):astype("float64"):flatten():totable() } end

-- A writable array. It is laid out on the host, which spares a GPU a kernel for each layout and type.
function plain.array(p, device, dtype, layout)
  local shape, reversed, ranges = {}, {}, {}
  for axis, extent in ipairs(p.shape) do
    shape[axis], reversed[axis] = extent, #p.shape + 1 - axis
    ranges[axis] = axis % 2 == 1 and { -1, 2, -2 } or { 2, -1, 2 }
    if layout == "column-major" then shape[axis] = p.shape[reversed[axis]] end
    if layout == "strided" then shape[axis] = 2 * extent + 1 end
  end
  local function view(whole)
    if layout == "column-major" then return whole:permute(reversed) end
    return layout == "strided" and whole:slice(unpack(ranges)) or whole
  end
  local whole = mc.ones(shape, { dtype = dtype, device = "cpu" })
  view(whole):assign(mc.array(p.values, { device = "cpu" }):reshape(p.shape))
  return view(whole:to(device))
end

return plain
