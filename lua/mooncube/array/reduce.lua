---Reductions.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
require "mooncube.array.elementwise"

local C, call, raise = native.C, native.call, errors.raise
local methods, is_array = handle.methods, handle.is_array

---An axis or a list of axes; nil for all. Options may stand in its place.
---@alias mc.Axes integer|integer[]|table|nil
---@alias mc.ReduceOptions { keepdims?: boolean }

local reduce = {}

local OPTIONS, SPREAD_OPTIONS = check.names("keepdims"), check.names("keepdims", "ddof")

---@class mc.Reduction
---@field mask integer a bit for each reduced axis
---@field length integer elements to each result
---@field keep boolean
---@field options table

---@param operation string
---@param a any
---@param axis any
---@param options any
---@param known? table<string, true>
---@return mc.Reduction
function reduce.parse(operation, a, axis, options, known)
  if type(options) == "nil" and type(axis) == "table" and type((next(axis))) == "string" then
    axis, options = nil, axis
  end
  options = check.options(operation, options, known or OPTIONS)
  local shape, mask, length = handle.shape(operation, a), 0, 1
  for named in pairs(check.axes(operation, axis, #shape)) do
    mask, length = mask + bit.lshift(1, named - 1), length * shape[named]
  end
  local keep = check.flag(operation, "keepdims", options.keepdims)
  return { mask = mask, length = length, keep = keep, options = options }
end

---@param operation string
---@param kind integer
---@param a mc.Array
---@param mask integer
---@param keep boolean
---@return mc.Array
local function apply(operation, kind, a, mask, keep)
  local out = handle.new()
  call(operation, C.mc_reduce, a, kind, mask, keep, out)
  return out
end

---@param operation string
---@param kind integer
---@param a any
---@param axis any
---@param options any
---@return mc.Array
local function run(operation, kind, a, axis, options)
  if type(options) == "nil" and (type(axis) == "nil" or type(axis) == "number") then
    local ndim = handle.describe(operation, a).shape.ndim
    local mask = axis and bit.lshift(1, check.axis(operation, axis, ndim) - 1) or bit.lshift(1, ndim) - 1
    return (apply(operation, kind, a, mask, false))
  end
  local parsed = reduce.parse(operation, a, axis, options)
  return apply(operation, kind, a, parsed.mask, parsed.keep)
end

---The sum. Integers are summed in 64 bits, and floats in float64, whatever their type.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.sum(a, axis, options) return run("sum", C.MC_SUM, a, axis, options) end

---The mean: float64 for integers, and NaN of nothing.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.mean(a, axis, options) return run("mean", C.MC_MEAN, a, axis, options) end

---The product. Integers are multiplied in 64 bits, and floats in float64, whatever their type.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.prod(a, axis, options) return run("prod", C.MC_PROD, a, axis, options) end

---Catches calls in the manner of `math.min`.
---@param operation string
---@param a any
---@param axis any
local function refuse_pair(operation, a, axis)
  local number = type(axis) == "number" and axis
  local is_value = number and (number == 0 or number % 1 ~= 0) or is_array(axis) and axis.ndim > 0
  if is_array(a) and (number or is_array(axis) and axis.size == 1) and not is_value then
    local place, ndim = check.number(operation, "the axis", axis), handle.describe(operation, a).shape.ndim
    if math.abs(place) > ndim then
      raise(operation, "there is no axis %s among %d; to compare two values use %simum", place, ndim, operation)
    end
  end
  if type(a) == "number" or is_value then
    raise(operation, "it reduces one array, along axes from 1; to compare two values use %simum", operation)
  end
end

---The least element, or NaN if there is one. To compare two values use `minimum`.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.min(a, axis, options)
  refuse_pair("min", a, axis)
  return run("min", C.MC_MINIMUM, a, axis, options)
end

---The greatest element, or NaN if there is one. To compare two values use `maximum`.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.max(a, axis, options)
  refuse_pair("max", a, axis)
  return run("max", C.MC_MAXIMUM, a, axis, options)
end

---The index of the first least element, or of the first NaN. Over several axes it is a row-major position.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.argmin(a, axis, options) return run("argmin", C.MC_ARGMIN, a, axis, options) + 1 end

---The index of the first greatest element, or of the first NaN. Over several axes it is a row-major position.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.argmax(a, axis, options) return run("argmax", C.MC_ARGMAX, a, axis, options) + 1 end

---@param truths mc.Array
---@return mc.Array|boolean
local function verdict(truths)
  if truths.ndim == 0 then return truths:item() end
  return truths
end

---Whether some element is not zero: a Lua boolean if no axis is left.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array|boolean
function methods.any(a, axis, options) return verdict(run("any", C.MC_ANY, a, axis, options)) end

---Whether no element is zero: a Lua boolean if no axis is left.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array|boolean
function methods.all(a, axis, options) return verdict(run("all", C.MC_ALL, a, axis, options)) end

---Two passes in float64, so that a large mean costs no accuracy.
---@param operation string
---@param a any
---@param axis any
---@param options any
---@return mc.Array variance
---@return mc.Dtype dtype that the result should have
local function variance(operation, a, axis, options)
  local parsed = reduce.parse(operation, a, axis, options, SPREAD_OPTIONS)
  local freedom = parsed.length - check.finite(operation, "ddof", parsed.options.ddof or 0)
  local wide = a:astype("float64")
  local deviation = wide - apply(operation, C.MC_MEAN, wide, parsed.mask, true)
  local squares = apply(operation, C.MC_SUM, deviation * deviation, parsed.mask, parsed.keep)
  local dtype = a.dtype:find("^float") and a.dtype or "float64"
  return squares / math.max(freedom, 0), dtype --[[@as mc.Dtype]]
end

---The variance: the sum of squared deviations over the count less `ddof` (0 by default).
---@param a mc.Array
---@param axis? mc.Axes
---@param options? { keepdims?: boolean, ddof?: number }
---@return mc.Array
function methods.var(a, axis, options)
  local wide, dtype = variance("var", a, axis, options)
  return wide:astype(dtype)
end

---The standard deviation, the square root of `var`.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? { keepdims?: boolean, ddof?: number }
---@return mc.Array
function methods.std(a, axis, options)
  local wide, dtype = variance("std", a, axis, options)
  return wide:relu():sqrt():astype(dtype) -- relu changes no value, and gives constant data a gradient of 0
end

local CLOSENESS_OPTIONS = check.names("rtol", "atol")
local SUBTRACT = C.mc_op_find("sub")

---Whether `abs(a - b) <= atol + rtol * abs(b)` everywhere; by default rtol is 1e-5 and atol 1e-8.
---NaN is close to nothing, and an infinity only to itself.
---@param a mc.Array|number|table
---@param b mc.Array|number|table
---@param options? { rtol?: number, atol?: number }
---@return boolean
function methods.allclose(a, b, options)
  options = check.options("allclose", options, CLOSENESS_OPTIONS)
  local rtol = check.finite("allclose", "rtol", options.rtol or 1e-5)
  local atol = check.finite("allclose", "atol", options.atol or 1e-8)
  local model = is_array(a) and a or is_array(b) and b
  local placement = { dtype = "float64", device = model and model.device or "cpu" }
  local x, y = create.convert("allclose", a, placement), create.convert("allclose", b, placement)
  local gap = handle.new()
  call("allclose", C.mc_apply, SUBTRACT, ffi.new("mc_argument[2]", { { x }, { y } }), 2, gap)
  return gap:abs():le(y:abs() * rtol + atol):logical_and(y:isfinite()):logical_or(x:eq(y)):all()
end

return reduce
