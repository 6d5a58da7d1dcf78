---Picking elements by index.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local view = require "mooncube.array.view"

local C, call, raise = native.C, native.call, errors.raise
local methods, describe = handle.methods, handle.describe

---One index, a table of them, or an array of integers or whole floats.
---@alias mc.Indices integer|table|mc.Array

local indexing = {}

---The length of a table that has no gaps and no other keys.
---@param operation string
---@param what string
---@param list any
---@return integer
function indexing.list_length(operation, what, list)
  if type(list) ~= "table" then raise(operation, "%s must be a list, got %s", what, errors.show(list)) end
  local count = 0
  for _ in pairs(list) do count = count + 1 end
  for key in pairs(list) do
    if type(key) ~= "number" or key < 1 or key > count or key % 1 ~= 0 then
      raise(operation, "%s must be a list without gaps, but there is the key %s", what, errors.show(key))
    end
  end
  return count
end

---`value` itself if it is an array, else an array of it.
---@param operation string
---@param value any
---@param dtype integer?
---@param device integer
---@return mc.Array
function indexing.as_array(operation, value, dtype, device)
  return handle.is_array(value) and value or create.from_nested(operation, value, dtype, device)
end

---@param operation string
---@param a mc.Array
---@param indices mc.Indices
---@param axis integer from 0, or `C.MC_FLAT`
---@return mc.Array
function indexing.take(operation, a, indices, axis)
  local out = handle.new()
  call(operation, C.mc_take, a, indexing.as_array(operation, indices, nil, describe(operation, a).device), axis, 1, out)
  return out
end

---@param operation string
---@param a mc.Array
---@param indices mc.Indices
---@param axis integer from 0, or `C.MC_FLAT`
---@param values any
---@param add boolean
function indexing.put(operation, a, indices, axis, values, add)
  local target = describe(operation, a)
  local dtype, device = tonumber(target.dtype) --[[@as integer]], target.device
  indices = indexing.as_array(operation, indices, nil, device)
  call(operation, C.mc_put, a, indices, axis, 1, indexing.as_array(operation, values, dtype, device), add)
end

---@param operation string
---@param a mc.Array
---@param axis any nil for the first
---@return integer axis from 0
local function axis_of(operation, a, axis)
  return check.axis(operation, type(axis) == "nil" and 1 or axis, describe(operation, a).shape.ndim) - 1
end

---A copy of the entries at `indices` along `axis`, the first unless named. The axes of `indices` stand in for that
---axis, so a single number drops it.
---@param a mc.Array
---@param indices mc.Indices
---@param axis? integer
---@return mc.Array
function methods.take(a, indices, axis) return (indexing.take("take", a, indices, axis_of("take", a, axis))) end

local PUT_OPTIONS = check.names("axis", "add")

---Writes `values`, cast and broadcast, over the entries that `take` would read. The last of a repeated index wins;
---with `add`, every value is added instead.
---@param a mc.Array
---@param indices mc.Indices
---@param values mc.Scalar|table
---@param options? { axis?: integer, add?: boolean }
---@return mc.Array a
function methods.put(a, indices, values, options)
  options = check.options("put", options, PUT_OPTIONS)
  indexing.put("put", a, indices, axis_of("put", a, options.axis), values, check.flag("put", "add", options.add))
  return a
end

---The flat row-major positions of the elements that are not zero or false, ascending, as int64.
---@param a mc.Array
---@return mc.Array
function methods.find(a)
  local out = handle.new()
  call("find", C.mc_find, handle.check("find", a), 1, out)
  return out
end

---The coordinates of flat row-major positions in `shape`, as one result for each axis: numbers for a number, and
---int64 arrays otherwise.
---@param positions mc.Indices
---@param shape mc.Shape
---@return integer|mc.Array ...
function methods.unravel_index(positions, shape)
  local operation, is_single = "unravel_index", type(positions) ~= "table" and not handle.is_array(positions)
  local extents, coordinates, results = check.shape(operation, shape), ffi.new("mc_array[?]", C.MC_MAX_AXES), {}
  for axis = 1, extents.ndim do results[axis] = handle.new() end
  positions = indexing.as_array(operation, positions, nil, is_single and C.MC_CPU or runtime.device(operation))
  call(operation, C.mc_unravel_index, positions, extents, 1, coordinates)
  for axis, result in ipairs(results) do result.view = coordinates[axis - 1].view end
  for axis = 1, is_single and #results or 0 do results[axis] = results[axis]:item() end
  return unpack(results)
end

---A view of `rows` by `cols` elements of the last two axes, whose top left is at `row`, `col`. It may be empty, and
---must fit.
---@param a mc.Array
---@param row integer
---@param col integer
---@param rows integer
---@param cols integer
---@return mc.Array
function methods.block(a, row, col, rows, cols)
  local shape = handle.shape("block", a)
  local ndim = #shape
  if ndim < 2 then raise("block", "the %s has fewer than two axes", handle.show(a)) end
  row, col = check.integer("block", "the row", row), check.integer("block", "the column", col)
  rows = check.integer("block", "the number of rows", rows, 0)
  cols = check.integer("block", "the number of columns", cols, 0)
  if row < 1 or col < 1 or row - 1 > shape[ndim - 1] - rows or col - 1 > shape[ndim] - cols then
    raise("block", "%.0f by %.0f elements at (%.0f, %.0f) do not fit the %s", rows, cols, row, col, handle.show(a))
  end
  local ranges = { [ndim - 1] = { row, row - 1 + rows }, [ndim] = { col, col - 1 + cols } }
  return (view.slice("block", a, ranges, ndim))
end

return indexing
