---Perlin's gradient noise, with his quintic blend (2002).
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local random = require "mooncube.array.random"
local routine = require "mooncube.matrix.routine"
local view = require "mooncube.array.view"

local noise = { api = {} }

local MOST_AXES = 4

---@class mc.NoiseAlgebra
---@field apply fun(name: string, ...: any): any an operation
---@field cast fun(value: any, kind: string): any to the float type, to "uint64", or to "int" for 64-bit integers
---@field low_bits fun(value: any): any the lowest 16, as a signed integer

---The noise in plain operations, for a kernel's values and for gradients. kernels/common/volume/noise.h has the same.
---@param algebra mc.NoiseAlgebra
---@param coordinates any[]
---@param kind string the float type
---@param seed any an integer
---@return any
function noise.formula(algebra, coordinates, kind, seed)
  local apply, cast = algebra.apply, algebra.cast
  local cells, offsets, corner = {}, {}, {}
  for axis, coordinate in ipairs(coordinates) do
    local floor = apply("floor", cast(coordinate, kind))
    cells[axis], offsets[axis] = cast(floor, "int"), cast(coordinate, kind) - floor
  end

  local function mix(hash, coordinate) -- with the finaliser of SplitMix64
    hash = apply("add", apply("add", hash, 0x9e3779b97f4a7c15ULL), cast(coordinate, "uint64"))
    for _, round in ipairs({ { 30, 0xbf58476d1ce4e5b9ULL }, { 27, 0x94d049bb133111ebULL } }) do
      hash = apply("mul", apply("bxor", hash, apply("rshift", hash, round[1])), round[2])
    end
    return apply("bxor", hash, apply("rshift", hash, 31))
  end

  local function plane(hash) -- through a corner, with a unit vector made of the hash's bits as its slope
    local height, square = 0, 0
    for axis, offset in ipairs(corner) do
      local slope = cast(algebra.low_bits(apply("rshift", hash, 16 * (axis - 1))), kind) + 0.5
      height, square = height + slope * offset, square + slope * slope
    end
    return height / apply("sqrt", square)
  end

  local function blend(axis, hash)
    if axis > #cells then return plane(hash) end
    local t, ends = offsets[axis], {}
    for side = 0, 1 do
      corner[axis] = t - side
      ends[side] = blend(axis + 1, mix(hash, cells[axis] + side))
    end
    return apply("lerp", ends[0], ends[1], t * t * t * (t * (t * 6 - 15) + 10))
  end
  return blend(1, mix(cast(0, "uint64"), seed))
end

---@type fun(coordinates: mc.Array[], seed: any): mc.Array
noise.at = native.differentiable(function(coordinates, seed)
  local out = handle.new()
  native.call("noise", native.C.mc_noise, ffi.new("const mc_array *[?]", #coordinates, coordinates), #coordinates, seed,
    out)
  return out
end)

---@param points mc.Array
---@return mc.Array[]
local function coordinates_of(points)
  local shape, coordinates = points.shape, {}
  if #shape == 0 then return { points } end
  if shape[#shape] < 1 or shape[#shape] > MOST_AXES then
    errors.raise("noise", "expected points whose last axis is from 1 to 4, got an %s", handle.show(points))
  end
  for n = 1, shape[#shape] do coordinates[n] = view.slice("noise", points, { [#shape] = n }, #shape) end
  return coordinates
end

---Perlin noise between -1 and 1, which is 0 at whole coordinates. It is lazy, and gives the same values in kernels.
---Float32 and float16 give float32, and every other type float64.
---@param p number|mc.Array|(number|mc.Array)[] a list of 1 to 4 coordinates, or an array with that last axis
---@param seed? integer 0 by default
---@return any # a number for numbers, and else an array
function noise.api.noise(p, seed)
  local is_list, has_array = type(p) == "table" and type(p[1]) ~= "table", false
  if is_list and (#p < 1 or #p > MOST_AXES) then
    errors.raise("noise", "expected from 1 to 4 coordinates, got a list of %d", #p)
  end
  local given = is_list and p or { p }
  for _, coordinate in ipairs(given --[[@as table]]) do has_array = has_array or type(coordinate) ~= "number" end
  local coordinates = is_list and { routine.operands("noise", unpack(p --[[@as table]])) }
    or coordinates_of(routine.operands("noise", p))
  local values = noise.at(coordinates, random.seed_of("noise", type(seed) == "nil" and 0 or seed))
  return has_array and values or values:item()
end

return noise
