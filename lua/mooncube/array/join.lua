---Arrays made of pieces of others.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"

local C, call, raise = native.C, native.call, errors.raise
local methods, list_length = handle.methods, indexing.list_length

local api = {}

---@param operation string
---@param fn function
---@param list any
---@param axis any
---@param new_axes integer
---@return mc.Array
local function join(operation, fn, list, axis, new_axes)
  local count = list_length(operation, "the arrays", list)
  if count == 0 then raise(operation, "expected at least one array") end
  local pieces, out, ndim = ffi.new("const mc_array *[?]", count), handle.new(), 0
  for index = 1, count do
    local piece = list[index]
    if not handle.is_array(piece) then raise(operation, "entry %d is %s, not an array", index, errors.show(piece)) end
    pieces[index - 1], ndim = piece, math.max(ndim, handle.describe(operation, piece).shape.ndim)
  end
  axis = check.axis(operation, type(axis) == "nil" and 1 or axis, ndim + new_axes)
  call(operation, fn, pieces, count, axis - 1, out)
  return out
end

---The arrays end to end along `axis`, the first unless named. Their other extents must agree; their types promote.
---@param list mc.Array[]
---@param axis? integer
---@return mc.Array
function api.concat(list, axis) return (join("concat", C.mc_concat, list, axis, 0)) end

---The arrays side by side along a new `axis`, the first unless named. Their shapes broadcast and their types promote.
---@param list mc.Array[]
---@param axis? integer
---@return mc.Array
function api.stack(list, axis) return (join("stack", C.mc_stack, list, axis, 1)) end

local PAD_OPTIONS = check.names("value", "mode")
local PAD_MODES = {
  constant = C.MC_PAD_CONSTANT,
  edge = C.MC_PAD_EDGE,
  reflect = C.MC_PAD_REFLECT,
  symmetric = C.MC_PAD_SYMMETRIC,
  wrap = C.MC_PAD_WRAP,
}

---@param width any a number or a pair
---@return integer before
---@return integer after
local function read_width(width)
  if type(width) ~= "table" then width = { width } end
  local count = list_length("pad", "a width", width)
  if count > 2 then raise("pad", "a width is a number or {before, after}, but this one has %d entries", count) end
  return check.integer("pad", "a width", width[1], 0), check.integer("pad", "a width", width[count], 0)
end

---A copy with a border. `width` is a number or `{before, after}` for every axis, or a list with one such pair for each
---axis. `mode` is "constant" (the default: `value`, or 0), "edge", "reflect", "symmetric" or "wrap".
---@param a mc.Array
---@param width integer|integer[]|integer[][]
---@param options? { value?: mc.Scalar, mode?: string }
---@return mc.Array
function methods.pad(a, width, options)
  options = check.options("pad", options, PAD_OPTIONS)
  local ndim, out = #handle.shape("pad", a), handle.new()
  local padding = ffi.new("mc_padding") --[[@as any]]
  padding.mode = check.choice("pad", "mode", options.mode == nil and "constant" or options.mode, PAD_MODES)
  local has_value = type(options.value) ~= "nil"
  if has_value and padding.mode ~= C.MC_PAD_CONSTANT then raise("pad", 'mode "%s" takes no value', options.mode) end
  if has_value then scalar.write("pad", padding.value, options.value) else padding.value.dtype = C.MC_FLOAT64 end

  local widths = type(width) == "table" and type(width[1]) == "table" and width or { width }
  local count = list_length("pad", "the widths", widths)
  if count > 1 and count ~= ndim then raise("pad", "got %d pairs of widths for the %s", count, handle.show(a)) end
  for axis = 1, math.max(ndim, 1) do
    padding.before[axis - 1], padding.after[axis - 1] = read_width(widths[math.min(axis, count)])
  end
  call("pad", C.mc_pad, a, padding, out)
  return out
end

---A copy moved `shift` places along `axis`; what leaves at one end comes in at the other. Both may be lists. With no
---axis, the elements move in row-major order.
---@param a mc.Array
---@param shift integer|integer[]
---@param axis? integer|integer[]
---@return mc.Array
function methods.roll(a, shift, axis)
  local ndim, out = #handle.shape("roll", a), handle.new()
  if type(axis) == "nil" then
    call("roll", C.mc_roll, a, check.integer("roll", "the shift, with no axis,", shift), C.MC_FLAT, out)
    return out
  end
  local axes = type(axis) == "table" and axis or { axis }
  local count = list_length("roll", "the axes", axes)
  if type(shift) == "table" and list_length("roll", "the shifts", shift) ~= count then
    raise("roll", "got %d shifts for %d axes", #shift, count)
  end
  call("roll", C.mc_copy, a, out)
  for index = 1, count do
    local places = check.integer("roll", "the shift", type(shift) == "table" and shift[index] or shift)
    call("roll", C.mc_roll, out, places, check.axis("roll", axes[index], ndim) - 1, out)
  end
  return out
end

return { api = api }
