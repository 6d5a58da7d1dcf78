-- The bounds of every operation and cast, and of the intrinsics that have some, hold the computed values.
local devices = require "spec.support.devices"
local fields = require "spec.support.fields"
local mc = require "mooncube"
local pruning = require "spec.support.pruning"
local Random = require "spec.support.random"

local BRICKS, HUGE = 96, math.huge
local CENTRES = { 0, 0, 1, -1, 0.5, 2, 3, -7, math.pi, math.pi / 2, 20, 88.7, -103, 709.7, 1e-40, -1e-310, 1e6, -3e38,
  1e300 }
local WHOLE_CENTRES = { 0, 0, 1, -1, 3, 7, 60, -100, 120, 250, 2 ^ 31, -2 ^ 31, 2 ^ 53, 2 ^ 63, -2 ^ 63 }
local SPECIAL = { 0, -1 / HUGE, HUGE, -HUGE, 0 / 0 }

-- Varies along one axis of each brick, so that three operands meet in every combination.
local function operand(random, axis, dtype, device)
  local is_float, values = dtype:find("float"), {}
  for brick = 1, BRICKS do
    local centre = random:pick(is_float and CENTRES or WHOLE_CENTRES)
    local width = random:pick(is_float and { 0, 0, 1e-7, 1e-3, 0.3, 1, 4 } or { 0, 0, 2, 9 })
    if random:chance(0.3) then width = width * math.abs(centre) end
    local least = random:chance(0.3) and 0 or -width
    values[brick] = {}
    for n = 1, 8 do values[brick][n] = centre + (n == 1 and least or random:uniform(least, width)) end
    if is_float and random:chance(0.15) then values[brick][random:integer(1, 8)] = random:pick(SPECIAL) end
  end
  local shape = { BRICKS, 1, 1, 1 }
  shape[axis + 1] = 8
  local lines = mc.array(values, { device = "cpu" }):astype(dtype):reshape(shape)
  return lines:broadcast({ BRICKS, 8, 8, 8 }):copy():eval():reshape({ 8 * BRICKS, 8, 8 }):to(device):eval()
end

-- `field` is a column of bricks. Gives how many of them have finite bounds.
local function check(field, what)
  local bounds = pruning.bounds(field)
  local values = field:astype("float64"):to("cpu"):reshape({ #bounds, 512 })
  local function column(n) return bounds:slice({}, { n, n }) end
  local escapes = values:lt(column(1)) + values:gt(column(2)) + values:isnan() * (1 - column(3))
    + (1 / values):eq(-HUGE) * values:eq(0) * (1 - column(4))
  if escapes:any() then
    local brick = escapes:sum(2):find()[1]
    error(("%s: %s are not within %s"):format(what, values[brick]:unique(), bounds[brick]))
  end
  return (column(2) - column(1)):isfinite():sum()
end

devices.each(function(device)
  for _, dtype in ipairs({ "float32", "float64", "float16", "bool", "int8", "uint8", "int32", "int64", "uint64" }) do
    it("holds the values of every operation and cast on " .. dtype, function()
      local random = Random.new(#dtype + dtype:byte(-1))
      local operands = {}
      for axis = 1, 3 do operands[axis] = operand(random, axis, dtype, device) end
      local lazy = {}
      for _, operation in ipairs(pruning.operations) do
        local takes_type, result = pcall(operation.fn, unpack(operands, 1, operation.arity))
        if takes_type and (dtype == "float32" or dtype == "float64" or result.dtype ~= "float64") then
          lazy[operation.name] = result
        end
      end
      lazy.square = operands[1] * operands[1]
      for _, other in ipairs(fields.DTYPES) do lazy["cast to " .. other] = operands[1]:astype(other) end
      for name, result in pairs(lazy) do
        local is_beyond_doubles = name == "bnot" and dtype == "uint64"
        assert.is_true(check(result, name) > 0 or is_beyond_doubles, name .. " has no finite bounds")
      end
    end)
  end

  it("holds the values of look-ups in volumes and of distances to meshes", function()
    local function along(fn)
      return mc.sample(fn, { shape = { 8 * BRICKS, 8, 8 }, min = { -3, 2, 2.5 }, max = { 12, 2.4, 2.8 },
        device = device }).data
    end
    local samples = mc.random.uniform({ 9, 6, 6 }, { seed = 1, device = device })
    local closed = mc.marching_cubes(samples, 0.5, { closed = true })
    samples:set(5, 3, 3, 0 / 0)
    for name, mesh in pairs({ closed = closed, open = mc.marching_cubes(samples, 0.5) }) do
      local field = mesh:distance_field({ spacing = 0.1, band = name == "open" and 0.7 or nil })
      local column = field.data:slice({ 1, 64 }, { 25, 32 }, { 17, 24 })
      assert.equal(8, check(column, name .. " field"))
      local tree = mc.bvh(mesh)
      local distances = along(function(x, y, z) return tree:signed_distance(mc.stack({ x, y, z }, -1)) end)
      assert.equal(BRICKS, check(distances, name .. " distance"))
    end
    for _, nearest in ipairs({ false, true }) do
      for _, data in ipairs({ samples, (samples * 200):astype("int16") }) do
        local volume = mc.volume(data, { spacing = { 1.1, 0.9, 1 } })
        local values = along(function(x, y, z) return volume:at(x, y + x / 9, z,
          { nearest = nearest, outside = -4 }) end)
        assert.equal(BRICKS, check(values, "at"))
      end
    end
  end)
end)
