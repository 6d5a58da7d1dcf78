---Identity matrices, evenly spaced values and coordinate grids.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"

local C, call = native.C, native.call

local api = {}

---A matrix with ones on its diagonal and zeros elsewhere.
---@param rows integer
---@param columns? integer|mc.MakeOptions as many as the rows by default
---@param options? mc.MakeOptions
---@return mc.Array
function api.eye(rows, columns, options)
  if type(columns) == "table" and options == nil then columns, options = nil, columns end
  rows = check.integer("eye", "the number of rows", rows, 0)
  columns = type(columns) == "nil" and rows or check.integer("eye", "the number of columns", columns, 0)
  local out, dtype, device = handle.new(), create.placement("eye", options)
  call("eye", C.mc_eye, rows, columns, dtype, device, out)
  return out
end

---The values of `for x = first, last, step`, both ends included. Rounding neither builds up nor loses `last`:
---`arange(0, 0.3, 0.1)` has four values.
---@param first mc.Scalar
---@param last mc.Scalar
---@param step? mc.Scalar|mc.MakeOptions 1 by default
---@param options? mc.MakeOptions
---@return mc.Array
function api.arange(first, last, step, options)
  if type(step) == "table" and options == nil then step, options = nil, step --[[@as mc.MakeOptions]] end
  local given, range = { first, last, type(step) == "nil" and 1 or step }, ffi.new("mc_scalar[3]")
  for n, what in ipairs({ "the first value", "the last value", "the step" }) do
    check.finite("arange", what, given[n])
    scalar.write("arange", range[n - 1], given[n])
  end
  local out, dtype, device = handle.new(), create.placement("arange", options)
  call("arange", C.mc_arange, range, dtype, device, out)
  return out
end

---`count` evenly spaced values that start exactly at `first` and end exactly at `last`.
---@param first number
---@param last number
---@param count integer
---@param options? mc.MakeOptions
---@return mc.Array
function api.linspace(first, last, count, options)
  first, last = check.finite("linspace", "the first value", first), check.finite("linspace", "the last value", last)
  count = check.integer("linspace", "the count", count, 0)
  local out, dtype, device = handle.new(), create.placement("linspace", options)
  call("linspace", C.mc_linspace, first, last, count, dtype, device, out)
  return out
end

---One grid of coordinates for each 1-d array or list. Grid n varies along axis n. The grids are read-only
---broadcasts of copies of the arguments, so they take almost no memory.
---@param ... mc.Array|number[]|mc.MakeOptions the coordinates along each axis, and perhaps options
---@return mc.Array ...
function handle.methods.meshgrid(...)
  local grids, count, options = { ... }, select("#", ...), nil
  if count > 1 and type(grids[count]) == "table" and #grids[count] == 0 then
    options, count = grids[count], count - 1
  end
  create.placement("meshgrid", options)
  check.integer("meshgrid", "the number of axes", count, 1, C.MC_MAX_AXES)
  local shape = {}
  for axis = 1, count do
    local given = grids[axis]
    local line = (type(given) == "table" or handle.is_array(given)) and create.api.array(given, options)
    if not line or line.ndim ~= 1 then
      errors.raise("meshgrid", "argument %d must have one axis, got %s", axis,
        line and "an " .. handle.show(line) or errors.show(given))
    end
    grids[axis], shape[axis] = line --[[@as mc.Array]], #line
  end
  for axis = 1, count do
    local alone = {}
    for other = 1, count do alone[other] = other == axis and shape[axis] or 1 end
    grids[axis] = grids[axis]:eval():reshape(alone):broadcast(shape):readonly()
  end
  return unpack(grids, 1, count)
end

return { api = api }
