---Sorting, quantiles, running sums and counting.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local reduce = require "mooncube.array.reduce"

local C, call = native.C, native.call
local methods = handle.methods

local NO_OPTIONS = check.names()
local BINCOUNT_OPTIONS = check.names("minlength")
local HISTOGRAM_OPTIONS = check.names("min", "max")
local DEFAULT_BINS = 10

---Options may stand in the place of an argument that is left out. A list is not options.
---@param argument any
---@param options any
---@return any argument
---@return any options
local function shift_options(argument, options)
  if type(options) == "nil" and type(argument) == "table" and #argument == 0 then return nil, argument end
  return argument, options
end

---@param operation string
---@param a mc.Array
---@param axis any
---@param options any
---@return integer? axis from 0, or nil if it is left out
local function optional_axis(operation, a, axis, options)
  local ndim = handle.describe(operation, a).shape.ndim
  axis, options = shift_options(axis, options)
  check.options(operation, options, NO_OPTIONS)
  if type(axis) == "nil" then return nil end
  return check.axis(operation, axis, ndim) - 1
end

---@param operation string
---@param a mc.Array
---@param axis any
---@param options any
---@return integer axis from 0
local function sorting_axis(operation, a, axis, options)
  return optional_axis(operation, a, axis, options) or check.axis(operation, -1, a.ndim) - 1
end

---A copy in ascending order along an axis, the last unless named. NaN goes last, and -0 equals 0.
---@param a mc.Array
---@param axis? integer
---@param options? table
---@return mc.Array
function methods.sort(a, axis, options)
  local out = handle.new()
  call("sort", C.mc_sort, a, sorting_axis("sort", a, axis, options), out)
  return out
end

---The int64 positions, from 1, that would sort along an axis, the last unless named. Equal values keep their order.
---@param a mc.Array
---@param axis? integer
---@param options? table
---@return mc.Array
function methods.argsort(a, axis, options)
  local out = handle.new()
  call("argsort", C.mc_argsort, a, sorting_axis("argsort", a, axis, options), 1, out)
  return out
end

---The distinct values of the whole array, ascending. All NaNs count as one.
---@param a mc.Array
---@param options? table
---@return mc.Array
function methods.unique(a, options)
  check.options("unique", options, NO_OPTIONS)
  local out = handle.new()
  call("unique", C.mc_unique, handle.check("unique", a), out)
  return out
end

---@param operation string
---@param q any
---@return ffi.cdata* fractions
---@return integer count
local function fractions_of(operation, q)
  if handle.is_array(q) and q.ndim == 1 then q = q:totable() end
  local list = type(q) == "table" and q or { check.number(operation, "q, unless a list,", q) }
  local fractions = ffi.new("double[?]", #list)
  for key in pairs(list) do
    if type(key) ~= "number" or key < 1 or key > #list then
      errors.raise(operation, "a list of fractions cannot have the key %s", errors.show(key))
    end
  end
  for n = 1, #list do
    local fraction = check.finite(operation, "q", list[n])
    if fraction < 0 or fraction > 1 then errors.raise(operation, "q must be from 0 to 1, got %s", fraction) end
    fractions[n - 1] = fraction
  end
  return fractions, list == q and #list or C.MC_ONE_FRACTION
end

---@param operation string
---@param a mc.Array
---@param q any
---@param axis any
---@param options any
---@return mc.Array
local function quantile(operation, a, q, axis, options)
  local over, out = reduce.parse(operation, a, axis, options), handle.new()
  local fractions, count = fractions_of(operation, q)
  call(operation, C.mc_quantile, a, fractions, count, over.mask, over.keep, out)
  return out
end

---The value a fraction `q` of the way through the sorted values, interpolated linearly, over some axes or all.
---A list of fractions gives the result a new first axis. Integers give float64, and any NaN gives NaN.
---@param a mc.Array
---@param q number|number[]|mc.Array from 0 to 1
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.quantile(a, q, axis, options) return (quantile("quantile", a, q, axis, options)) end

---The middle value, or the mean of the middle two, over some axes or all. Any NaN gives NaN.
---@param a mc.Array
---@param axis? mc.Axes
---@param options? mc.ReduceOptions
---@return mc.Array
function methods.median(a, axis, options) return (quantile("median", a, 0.5, axis, options)) end

---Running sums along an axis or, with none, of all elements in row-major order. Integers widen to 64 bits.
---@param a mc.Array
---@param axis? integer
---@param options? table
---@return mc.Array
function methods.cumsum(a, axis, options)
  local out = handle.new()
  call("cumsum", C.mc_cumsum, a, optional_axis("cumsum", a, axis, options) or C.MC_FLATTENED, out)
  return out
end

---How often each whole number from 0 up occurs: entry 1 counts the zeros, and entry `v + 1` the value `v`.
---@param a mc.Array
---@param options? { minlength?: integer } the least length of the result
---@return mc.Array counts int64
function methods.bincount(a, options)
  local least = check.options("bincount", options, BINCOUNT_OPTIONS).minlength
  least = type(least) == "nil" and 0 or check.integer("bincount", "minlength", least, 0, C.MC_MAX_BINS)
  local out = handle.new()
  call("bincount", C.mc_bincount, handle.check("bincount", a), least, out)
  return out
end

---@param what string
---@param value any
---@return ffi.cdata*?
local function histogram_bound(what, value)
  if type(value) == "nil" then return nil end
  return ffi.new("double[1]", check.finite("histogram", what, value))
end

---Counts in equal bins from `min` to `max`, by default the array's own. Bin `i` holds `edges[i] <= x < edges[i + 1]`,
---and the last bin its upper edge too. NaN and values outside the range are skipped.
---@param a mc.Array
---@param bins? integer|table 10 unless given
---@param options? { min?: number, max?: number }|number[] or the pair `{ min, max }`
---@return mc.Array counts int64
---@return mc.Array edges one more than the bins
function methods.histogram(a, bins, options)
  bins, options = shift_options(bins, options)
  bins = type(bins) == "nil" and DEFAULT_BINS or check.integer("histogram", "bins", bins, 1, C.MC_MAX_BINS)
  if type(options) == "table" and #options == 2 and type(options.min) == "nil" and type(options.max) == "nil" then
    local named = {}
    for key, value in pairs(options) do named[key == 1 and "min" or key == 2 and "max" or key] = value end
    options = named
  end
  options = check.options("histogram", options, HISTOGRAM_OPTIONS)
  local min, max = histogram_bound("min", options.min), histogram_bound("max", options.max)
  local counts, edges = handle.new(), handle.new()
  call("histogram", C.mc_histogram, handle.check("histogram", a), bins, min, max, counts, edges)
  return counts, edges
end

return {}
