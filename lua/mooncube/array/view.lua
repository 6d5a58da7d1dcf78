---Views: arrays that share memory with another.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"

local C, call, raise = native.C, native.call, errors.raise
local methods = handle.methods

---One index, `{}` for a whole axis, or `{first, last, step}`.
---@alias mc.Range integer|integer[]

local view = {}

---Checks one index from 1 against its axis.
---@param operation string
---@param a mc.Array
---@param axis integer
---@param extent integer
---@param index any
---@param from_end? boolean whether a negative index counts from the end
---@return integer offset from 0
function view.offset(operation, a, axis, extent, index, from_end)
  if type(index) ~= "number" then index = check.number(operation, "an index", index) end
  local place = from_end and index < 0 and index + extent + 1 or index
  if not (place >= 1 and place <= extent and place % 1 == 0) then
    local fault = place % 1 == 0 and "is out of range" or "is not a whole number"
    raise(operation, "index %s %s, on axis %d of the %s", errors.show(index), fault, axis, handle.show(a))
  end
  return place - 1 --[[@as integer]]
end

---@param operation string
---@param range table
---@param place integer
---@param extent integer
---@param default integer
---@return number
local function bound(operation, range, place, extent, default)
  if type(range[place]) == "nil" then return default end
  local value = check.number(operation, "a bound", range[place])
  if math.abs(value) ~= math.huge then check.integer(operation, "a bound", value, -math.huge, math.huge) end
  return value < 0 and value + extent + 1 or value
end

---Clamps `{first, last, step}` to an axis.
---@param operation string
---@param range table
---@param extent integer
---@return integer first from 0
---@return integer count
---@return integer step
function view.resolve(operation, range, extent)
  for key in pairs(range) do
    if key ~= 1 and key ~= 2 and key ~= 3 then
      raise(operation, "a range is {first, last, step}, but this one has the key %s", errors.show(key))
    end
  end
  local step = type(range[3]) == "nil" and 1 or check.integer(operation, "the step", range[3])
  if step == 0 then raise(operation, "the step must not be 0") end
  local first, last
  if step > 0 then
    first = math.max(bound(operation, range, 1, extent, 1), 1)
    last = math.min(bound(operation, range, 2, extent, extent), extent)
  else
    first = math.min(bound(operation, range, 1, extent, extent), extent)
    last = math.max(bound(operation, range, 2, extent, 1), 1)
  end
  local count = math.max(0, math.floor((last - first) / step) + 1)
  return count > 0 and first - 1 or 0, count, step
end

---@param operation string
---@param a mc.Array
---@param ranges mc.Range[] a missing one keeps its axis whole
---@param count integer
---@return mc.Array
function view.slice(operation, a, ranges, count)
  local shape = handle.shape(operation, a)
  if count > #shape then raise(operation, "%d ranges are too many for the %s", count, handle.show(a)) end
  local resolved, out = ffi.new("mc_range[8]"), handle.new()
  for axis = 1, count do
    local range, part = ranges[axis], resolved[axis - 1]
    if type(range) == "nil" then
      part.count, part.step = shape[axis], 1
    elseif type(range) == "table" then
      part.first, part.count, part.step = view.resolve(operation, range, shape[axis])
    else
      part.first = view.offset(operation, a, axis, shape[axis], range, true)
    end
  end
  call(operation, C.mc_slice, a, resolved, count, out)
  return out
end

local two_ranges, two_axes = ffi.new("mc_range[2]"), ffi.new("mc_shape", 2) --[[@as any]]

---One entry of the first or the second axis. Unlike `view.slice`, it has no loop to keep LuaJIT from compiling it.
---@param operation string
---@param a mc.Array
---@param offset integer from 0
---@param axis 1|2
---@return mc.Array
function view.entry(operation, a, offset, axis)
  local out, whole, picked = handle.new(), two_ranges[0], two_ranges[axis - 1]
  whole.first, whole.count, whole.step = 0, handle.describe(operation, a).shape.extent[0], 1
  picked.first, picked.count, picked.step = offset, 0, 0
  call(operation, C.mc_slice, a, two_ranges, axis, out)
  return out
end

---A view of part of `a`. Each range is an index, which drops its axis, `{}` for the whole axis, or
---`{first, last, step}`, clamped like `string.sub`. Negative numbers count from the end.
---@param a mc.Array
---@param ... mc.Range
---@return mc.Array
function methods.slice(a, ...)
  local ranges, count = { ... }, select("#", ...)
  for axis = 1, count do
    if type(ranges[axis]) == "nil" then raise("slice", "range %d is nil; {} keeps an axis whole", axis) end
  end
  return view.slice("slice", a, ranges, count)
end

---@param operation string
---@param fn function
---@param a mc.Array
---@param argument any
---@return mc.Array
local function derive(operation, fn, a, argument)
  local out = handle.new()
  call(operation, fn, handle.check(operation, a), argument, out)
  return out
end

---@param operation string
---@param a mc.Array
---@param shape mc.Shape
---@return mc.Array
function view.reshape(operation, a, shape) return derive(operation, C.mc_reshape, a, check.shape(operation, shape)) end

---A vector as one row, or as one column.
---@param operation string
---@param vector mc.Array
---@param is_column boolean
---@return mc.Array
function view.as_matrix(operation, vector, is_column)
  local size = tonumber(handle.describe(operation, vector).size)
  two_axes.extent[0], two_axes.extent[1] = is_column and size or 1, is_column and 1 or size
  return (derive(operation, C.mc_reshape, vector, two_axes))
end

---The same elements, in row-major order, under another shape. One extent may be -1, for "the rest".
---Where that needs a copy, the result is read-only.
---@param a mc.Array
---@param shape mc.Shape
---@return mc.Array
function methods.reshape(a, shape, ...)
  check.no_more("reshape", ..., "a shape is one list of extents")
  local extents, free_axis, known = {}, nil, 1
  for key, extent in pairs(type(shape) == "table" and shape or { shape }) do
    extents[key] = check.integer("reshape", "an extent", extent, free_axis and 0 or -1)
    if extents[key] == -1 then
      free_axis = key
    else
      known = known * extents[key]
    end
  end
  if type(shape) == "nil" then raise("reshape", "expected a shape, got nil") end
  if free_axis then
    local rest = tonumber(handle.describe("reshape", a).size) / known
    if rest % 1 ~= 0 then
      raise("reshape", "the %s does not divide into shape {%s}", handle.show(a), table.concat(extents, ", "))
    end
    extents[free_axis] = rest
  end
  return view.reshape("reshape", a, extents)
end

---The elements along one axis, in row-major order. Where that needs a copy, the result is read-only.
---@param a mc.Array
---@return mc.Array
function methods.flatten(a, ...)
  check.no_more("flatten", ..., "reshape joins only some axes")
  return view.reshape("flatten", a, { tonumber(handle.describe("flatten", a).size) })
end

---@param operation string
---@param a mc.Array
---@param axes any
---@return mc.Array
function view.permute(operation, a, axes)
  local ndim = handle.describe(operation, a).shape.ndim
  if type(axes) ~= "table" or #axes ~= ndim then
    raise(operation, "expected a list of %d axes for the %s", ndim, handle.show(a))
  end
  local order = ffi.new("int[8]")
  for place = 1, ndim do order[place - 1] = check.axis(operation, axes[place], ndim) - 1 end
  return derive(operation, C.mc_permute, a, order)
end

---A view whose axis n is axis `axes[n]` of `a`.
---@param a mc.Array
---@param axes integer[]
---@return mc.Array
function methods.permute(a, axes) return view.permute("permute", a, axes) end

---A view with the last two axes swapped.
---@param a mc.Array
---@return mc.Array
function methods.transpose(a, ...)
  check.no_more("transpose", ..., "it swaps the last two axes, and permute takes any order")
  local ndim, axes = handle.describe("transpose", a).shape.ndim, {}
  if ndim < 2 then raise("transpose", "the %s has fewer than two axes", handle.show(a)) end
  for axis = 1, ndim do axes[axis] = axis end
  axes[ndim - 1], axes[ndim] = ndim, ndim - 1
  return view.permute("transpose", a, axes)
end

---A view that runs backwards along `axis`, or along every axis if none is named.
---@param a mc.Array
---@param axis? integer|integer[]
---@return mc.Array
function methods.flip(a, axis, ...)
  check.no_more("flip", ..., "several axes go in one list")
  local ndim, ranges = handle.describe("flip", a).shape.ndim, {}
  for place in pairs(check.axes("flip", axis, ndim)) do ranges[place] = { -1, 1, -1 } end
  return view.slice("flip", a, ranges, ndim)
end

---@param a integer[]
---@param b integer[]
---@return integer[]? shape that both broadcast to, if there is one
function view.joined_shape(a, b)
  local joined, count = {}, math.max(#a, #b)
  for axis = 1, count do
    local first, second = a[axis + #a - count] or 1, b[axis + #b - count] or 1
    if first ~= second and first ~= 1 and second ~= 1 then return nil end
    joined[axis] = first == 1 and second or first
  end
  return joined
end

---A view that repeats `a` to fill `shape`. It is read-only if any element repeats.
---@param a mc.Array
---@param shape mc.Shape
---@return mc.Array
function methods.broadcast(a, shape, ...)
  check.no_more("broadcast", ..., "a shape is one list of extents")
  return derive("broadcast", C.mc_broadcast, a, check.shape("broadcast", shape))
end

---A view without the axes of length 1, or without those named.
---@param a mc.Array
---@param axis? integer|integer[]
---@return mc.Array
function methods.squeeze(a, axis, ...)
  check.no_more("squeeze", ..., "several axes go in one list")
  local shape, ranges = handle.shape("squeeze", a), {}
  for place in pairs(check.axes("squeeze", axis, #shape)) do
    if shape[place] == 1 then
      ranges[place] = 1
    elseif type(axis) ~= "nil" then
      raise("squeeze", "axis %d of the %s is not of length 1", place, handle.show(a))
    end
  end
  return view.slice("squeeze", a, ranges, #shape)
end

---A view with a new axis of length 1 at `axis`.
---@param a mc.Array
---@param axis integer
---@return mc.Array
function methods.unsqueeze(a, axis)
  local shape = handle.shape("unsqueeze", a)
  table.insert(shape, check.axis("unsqueeze", axis, #shape + 1), 1)
  return view.reshape("unsqueeze", a, shape)
end

---A view of the same bits as another type of the same size.
---@param a mc.Array
---@param dtype mc.Dtype
---@return mc.Array
function methods.bitcast(a, dtype) return derive("bitcast", C.mc_bitcast, a, check.dtype("bitcast", dtype)) end

---A view with a label, which its own views inherit and errors show.
---@param a mc.Array
---@param label string
---@return mc.Array
function methods.named(a, label) return derive("named", C.mc_named, a, check.text("named", "the label", label)) end

---A view that cannot be written to.
---@param a mc.Array
---@return mc.Array
function methods.readonly(a, ...)
  check.no_more("readonly", ..., "copy gives an array that can be written")
  local out = handle.new()
  call("readonly", C.mc_readonly, handle.check("readonly", a), out)
  return out
end

return view
