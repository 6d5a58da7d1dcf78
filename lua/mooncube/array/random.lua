---Random arrays. A seed gives the same values on every device.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local scalar = require "mooncube.core.scalar"

local C, call = native.C, native.call

---@class mc.RandomOptions
---@field seed? integer|ffi.cdata* without one, every call gives new values
---@field dtype? mc.Dtype
---@field device? string

---@class mc.RandomRangeOptions: mc.RandomOptions
---@field min? mc.Scalar
---@field max? mc.Scalar

---@class mc.RandomNormalOptions: mc.RandomOptions
---@field mean? number 0 by default
---@field std? number 1 by default

local random = {}

local RANGE_OPTIONS = check.names("seed", "dtype", "device", "min", "max")
local NORMAL_OPTIONS = check.names("seed", "dtype", "device", "mean", "std")

---@param value any
---@param default any
---@return any
local function given_or(value, default)
  if type(value) == "nil" then return default end
  return value
end

---@param operation string
---@param what string
---@param value any
---@return any slot a C `mc_scalar` that keeps all 64 bits
local function whole_number(operation, what, value)
  check.integer(operation, what, value, -(2 ^ 63), 2 ^ 64)
  return (scalar.write(operation, scalar.slot(), value))
end

---@param operation string
---@param seed any
---@return any seed a `uint64_t`
local function seed_of(operation, seed)
  if type(seed) == "nil" then
    local fresh = ffi.new("uint64_t[1]")
    call(operation, C.mc_random_seed, fresh)
    return fresh[0]
  end
  seed = scalar.unwrap(operation, seed)
  return scalar.is_wide_integer(seed) and seed or ffi.cast("int64_t", check.integer(operation, "the seed", seed))
end

---@param operation string
---@param shape mc.Shape
---@param options mc.RandomOptions
---@param dtype string unless the options name one
---@return any wanted a C `mc_random_array`
local function describe(operation, shape, options, dtype)
  return ffi.new("mc_random_array", check.shape(operation, shape),
    check.dtype(operation, given_or(options.dtype, dtype)), runtime.device(operation, options.device),
    seed_of(operation, options.seed))
end

---Floats spread evenly from `min` (0 by default) up to `max` (1 by default), which is never given.
---@param shape mc.Shape
---@param options? mc.RandomRangeOptions
---@return mc.Array
function random.uniform(shape, options)
  local operation, out = "random.uniform", handle.new()
  options = check.options(operation, options, RANGE_OPTIONS)
  local min = check.finite(operation, "min", given_or(options.min, 0))
  local max = check.finite(operation, "max", given_or(options.max, 1))
  if min >= max then errors.raise(operation, "min must be below max, got %s and %s", min, max) end
  call(operation, C.mc_random_uniform, describe(operation, shape, options, "float64"), min, max, out)
  return out
end

---Normally distributed floats.
---@param shape mc.Shape
---@param options? mc.RandomNormalOptions
---@return mc.Array
function random.normal(shape, options)
  local operation, out = "random.normal", handle.new()
  options = check.options(operation, options, NORMAL_OPTIONS)
  local mean = check.finite(operation, "mean", given_or(options.mean, 0))
  local std = check.finite(operation, "std", given_or(options.std, 1))
  if std < 0 then errors.raise(operation, "std cannot be negative, got %s", std) end
  call(operation, C.mc_random_normal, describe(operation, shape, options, "float64"), mean, std, out)
  return out
end

---Whole numbers from `min` (1 by default) to `max`, both included, as `math.random` gives them. The type is
---int64 by default.
---@param shape mc.Shape
---@param options mc.RandomRangeOptions
---@return mc.Array
function random.integers(shape, options)
  local operation, out = "random.integers", handle.new()
  options = check.options(operation, options, RANGE_OPTIONS)
  local min = whole_number(operation, "min", given_or(options.min, 1))
  local max = whole_number(operation, "max", options.max)
  call(operation, C.mc_random_integers, describe(operation, shape, options, "int64"), min, max, out)
  return out
end

setmetatable(random, { __index = function(_, name) errors.unknown("random", "function", name, random) end })

return { api = { random = random }, seed_of = seed_of }
