---Random numbers and Perlin noise in a kernel.
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local apply, cast = scalars.apply, scalars.cast

local functions = {}

functions["mc.rand"] = function(seed, counter)
  seed = cast(demands.integer(views.unwrap(seed), "the seed"), "int")
  counter = cast(demands.integer(views.unwrap(counter), "the counter"), "int")
  return ir.value("call", "number", { seed, counter }, { name = "mc_rand_" .. ir.unit.options.number })
end

---Mixes a coordinate into a hash, with the finaliser of SplitMix64.
---@param hash mc.kernel.Scalar
---@param coordinate mc.kernel.Scalar
---@return mc.kernel.Scalar
local function mix(hash, coordinate)
  hash = apply("add", apply("add", hash, 0x9e3779b97f4a7c15ULL), cast(coordinate, "uint64"))
  for _, round in ipairs({ { 30, 0xbf58476d1ce4e5b9ULL }, { 27, 0x94d049bb133111ebULL } }) do
    hash = apply("mul", apply("bxor", hash, apply("rshift", hash, round[1])), round[2])
  end
  return apply("bxor", hash, apply("rshift", hash, 31))
end

---The height at `offsets` of a corner's plane, whose slope is a unit vector made of the hash's bits.
---@param hash mc.kernel.Scalar
---@param offsets any[]
---@param kind mc.kernel.Type
---@return any
local function plane(hash, offsets, kind)
  local height, square = 0, 0
  for axis, offset in ipairs(offsets) do
    local slope = cast(scalars.convert(apply("rshift", hash, 16 * (axis - 1)), "int16"), kind) + 0.5
    height, square = height + slope * offset, square + slope * slope
  end
  return height / apply("sqrt", square)
end

---Perlin's gradient noise, with his quintic blend (2002). It is made of plain operations, so it has a gradient.
functions["mc.noise"] = function(point, seed)
  local view = values.as_view(point)
  local coordinates = views.elements(view)
  if #view.dimensions > 1 or #coordinates < 1 or #coordinates > 4 then
    ir.refuse("noise takes a number or a vector of up to four, got %s", ir.show(view))
  end
  local kind = types.join(views.type(view), "number") or "number"
  local cells, offsets, corner = {}, {}, {}
  kind = kind == "float16" and "float32" or kind
  for axis, coordinate in ipairs(coordinates) do
    local floor = apply("floor", cast(coordinate, kind))
    cells[axis], offsets[axis] = cast(floor, "int"), cast(coordinate, kind) - floor
  end
  local function blend(axis, hash)
    if axis > #cells then return plane(hash, corner, kind) end
    local t, ends = offsets[axis], {}
    for side = 0, 1 do
      corner[axis] = t - side
      ends[side] = blend(axis + 1, mix(hash, cells[axis] + side))
    end
    return apply("lerp", ends[0], ends[1], t * t * t * (t * (t * 6 - 15) + 10))
  end
  return blend(1, mix(cast(0, "uint64"), demands.integer(views.unwrap(seed or 0), "the seed")))
end

return functions
