---Sorting, quantiles, running results and counting.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local native = require "mooncube.core.native"
local reduce = require "mooncube.array.reduce"

local C, call = native.C, native.call
local methods = handle.methods

local ordering = {}

local NO_OPTIONS = check.names()
local UNIQUE_OPTIONS = check.names("inverse", "counts")
local BINCOUNT_OPTIONS = check.names("minlength", "weights")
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

---The sum of the weights at each place from 1 to `length`.
---@type fun(weights: mc.Array, places: mc.Array, length: integer): mc.Array
ordering.add_up = native.differentiable(function(weights, places, length)
  local totals = create.api.zeros(length, { dtype = weights.dtype, device = places.device })
  indexing.put("bincount", totals, places, 0, weights, true)
  return totals
end)

---The distinct values of the whole array, ascending. All NaNs count as one. What the options ask for follows, in this
---order, as int64: `inverse`, the position of each element among those values; and `counts`, how often each occurs.
---@param a mc.Array
---@param options? { inverse?: boolean, counts?: boolean }
---@return mc.Array values
---@return mc.Array ...
function methods.unique(a, options)
  options = check.options("unique", options, UNIQUE_OPTIONS)
  local wants_inverse = check.flag("unique", "inverse", options.inverse)
  local wants_counts = check.flag("unique", "counts", options.counts)
  local values, inverse = handle.new(), handle.new()
  call("unique", C.mc_unique, handle.check("unique", a), values)
  if not (wants_inverse or wants_counts) then return values end
  call("unique", C.mc_search_sorted, values, a, false, inverse)
  if not wants_counts then return values, inverse end
  local counts = #values < C.MC_MAX_BINS and inverse:bincount():slice({ 2, -1 })
    or ordering.add_up(create.full("unique", {}, 1, C.MC_INT64, handle.describe("unique", a).device), inverse, #values)
  if wants_inverse then return values, inverse, counts end
  return values, counts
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

---@param operation string
---@param kind integer
---@param a mc.Array
---@param axis any
---@param options any
---@return mc.Array
local function accumulate(operation, kind, a, axis, options)
  local out = handle.new()
  call(operation, C.mc_accumulate, a, kind, optional_axis(operation, a, axis, options) or C.MC_FLATTENED, out)
  return out
end

---Running products along an axis or, with none, of all elements in row-major order. Integers widen to 64 bits.
---@param a mc.Array
---@param axis? integer
---@param options? table
---@return mc.Array
function methods.cumprod(a, axis, options) return (accumulate("cumprod", C.MC_CUMPROD, a, axis, options)) end

---The least so far along an axis or, with none, of all elements in row-major order. From a NaN on, it is NaN.
---@param a mc.Array
---@param axis? integer
---@param options? table
---@return mc.Array
function methods.cummin(a, axis, options) return (accumulate("cummin", C.MC_CUMMIN, a, axis, options)) end

---The greatest so far along an axis or, with none, of all elements in row-major order. From a NaN on, it is NaN.
---@param a mc.Array
---@param axis? integer
---@param options? table
---@return mc.Array
function methods.cummax(a, axis, options) return (accumulate("cummax", C.MC_CUMMAX, a, axis, options)) end

---@param a mc.Array of valid bins
---@param weights any
---@param length integer
---@return mc.Array
local function weigh_bins(a, weights, length)
  weights = indexing.as_array("bincount", weights, nil, handle.describe("bincount", a).device)
  if table.concat(weights.shape, ",") ~= table.concat(a.shape, ",") then
    errors.raise("bincount", "the weights must have the shape of the %s, but are an %s", handle.show(a),
      handle.show(weights))
  end
  local dtype = weights.dtype
  local wide = dtype:find("^float") and "float64" or dtype:find("^uint") and "uint64" or "int64"
  local totals = ordering.add_up(weights:astype(wide), a:astype("int64") + 1, length)
  return wide == "float64" and totals:astype(dtype) or totals
end

---@class mc.BincountOptions
---@field minlength? integer the least length of the result
---@field weights? mc.Array|table what each element counts for; the result has the type of their `sum`

---How often each whole number from 0 up occurs: entry 1 counts the zeros, and entry `v + 1` the value `v`.
---@param a mc.Array
---@param options? mc.BincountOptions
---@return mc.Array counts int64, unless there are weights
function methods.bincount(a, options)
  options = check.options("bincount", options, BINCOUNT_OPTIONS)
  local least = options.minlength
  least = type(least) == "nil" and 0 or check.integer("bincount", "minlength", least, 0, C.MC_MAX_BINS)
  local out = handle.new()
  call("bincount", C.mc_bincount, handle.check("bincount", a), least, out)
  return type(options.weights) == "nil" and out or weigh_bins(a, options.weights, #out)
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

return ordering
