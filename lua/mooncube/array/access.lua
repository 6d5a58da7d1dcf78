---Reading and writing elements, and an array's fields.
local check = require "mooncube.core.check"
local components = require "mooncube.array.components"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local masks = require "mooncube.array.masks"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local scalar = require "mooncube.core.scalar"
local view = require "mooncube.array.view"

local C, call, raise = native.C, native.call, errors.raise
local methods, metatable, describe = handle.methods, handle.metatable, handle.describe

local access = {}

local position, element = ffi.new("int64_t[?]", C.MC_MAX_AXES), scalar.slot()

---Fills `position` from the first `count` of `...`.
---@param operation string
---@param a mc.Array
---@param count integer
---@param ... any
local function locate(operation, a, count, ...)
  if describe(operation, a).shape.ndim ~= count then
    raise(operation, "got %d indices for the %s", count, handle.show(a))
  end
  for axis = 1, count do
    local extent = tonumber(describe(operation, a).shape.extent[axis - 1]) --[[@as integer]]
    position[axis - 1] = view.offset(operation, a, axis, extent, (select(axis, ...)))
  end
end

---The element at one index for each axis, as a Lua number or boolean.
---@param a mc.Array
---@param ... integer
---@return any
function methods.get(a, ...)
  locate("get", a, select("#", ...), ...)
  call("get", C.mc_get, a, position, element)
  return scalar.read(element)
end

---Writes one element: `a:set(i, j, value)`.
---@param a mc.Array
---@param ... mc.Scalar one index for each axis, then the value
---@return mc.Array a
function methods.set(a, ...)
  local count = select("#", ...)
  if count == 0 then raise("set", "expected indices and a value") end
  locate("set", a, count - 1, ...)
  call("set", C.mc_set, a, position, scalar.write("set", element, (select(count, ...))))
  return a
end

---The only element, as a Lua number or boolean.
---@param a mc.Array
---@return any
function methods.item(a) return scalar.unwrap("item", handle.check("item", a)) end

---Drops the axes of length 1 that `source` has before its last `ndim`, as NumPy does in an assignment.
---@param operation string
---@param source mc.Array
---@param ndim integer
---@return mc.Array
local function without_leading_ones(operation, source, ndim)
  local surplus = describe(operation, source).shape.ndim - ndim
  if surplus <= 0 then return source end
  local shape = handle.shape(operation, source)
  for axis = 1, surplus do
    if shape[axis] ~= 1 then return source end
  end
  return view.slice(operation, source, shape, surplus)
end

---@param operation string
---@param a mc.Array
---@param source any
function access.assign(operation, a, source)
  local target = describe(operation, a)
  local dtype, device = tonumber(target.dtype) --[[@as integer]], target.device
  local ndim = target.shape.ndim
  if type(source) == "table" then
    source = create.from_nested(operation, source, dtype, device)
  elseif not handle.is_array(source) then
    source = create.full(operation, {}, source, dtype, device)
  end
  call(operation, C.mc_assign, a, without_leading_ones(operation, source --[[@as mc.Array]], ndim))
end

---Writes `source`, cast and broadcast, over `a`. The two may overlap.
---@param a mc.Array
---@param source mc.Scalar|table
---@return mc.Array a
function methods.assign(a, source)
  access.assign("assign", a, source)
  return a
end

---@param a mc.Array
---@param index any
---@return integer offset along the first axis, from 0
---@return boolean is_vector
local function first_offset(a, index)
  local shape = describe("index", a).shape
  local ndim = shape.ndim
  if ndim == 0 then raise("index", "an array with no axes cannot be indexed; use item") end
  return view.offset("index", a, 1, tonumber(shape.extent[0]) --[[@as integer]], index), ndim == 1
end

---@param a mc.Array
---@param name string
---@return mc.Array? # a view without the last axis; nil for a vector, whose component is a number
local function component(a, name)
  local shape = handle.shape("index", a)
  local fault = components.fault(name, shape[#shape])
  if fault then raise("index", "the %s %s", handle.show(a), fault) end
  return #shape > 1 and view.slice("index", a, { [#shape] = components.PLACES[name] }, #shape) or nil
end

---@type table<string, fun(a: mc.Array): any>
local fields = {
  shape = function(a) return handle.shape("shape", a) end,
  dtype = function(a) return check.dtype_names[tonumber(describe("dtype", a).dtype)] end,
  device = function(a) return runtime.device_name(describe("device", a).device) end,
  ndim = function(a) return describe("ndim", a).shape.ndim end,
  size = function(a) return tonumber(describe("size", a).size) end,
}

---If set, it is told of each array whose extents are asked for. Its caller's caller is the code that asks.
---@type fun(a: mc.Array)?
access.on_measure = nil

---@param a mc.Array
---@param key any
---@return any
function metatable.__index(a, key)
  if type(key) == "string" then
    if methods[key] then return methods[key] end
    if components.PLACES[key] then return component(a, key) or a[components.PLACES[key]] end
    if not fields[key] then errors.unknown("array", "method or field", key, methods, fields) end
    if access.on_measure and key ~= "dtype" and key ~= "device" then access.on_measure(a) end
    return fields[key](a)
  end
  if masks.is_mask(key) then return (masks.pick(a, key)) end
  local offset, is_vector = first_offset(a, key)
  if not is_vector then return (view.entry("index", a, offset, 1)) end
  position[0] = offset
  call("index", C.mc_get, a, position, element)
  return scalar.read(element)
end

---@param a mc.Array
---@param key any
---@param value any
function metatable.__newindex(a, key, value)
  if components.PLACES[key] then
    local column = component(a, key)
    if column then return access.assign("index", column, value) end
    key = components.PLACES[key]
  end
  if type(key) == "string" then raise("array", "the field %s cannot be set", errors.show(key)) end
  if masks.is_mask(key) then return masks.write(a, key, value) end
  local offset, is_vector = first_offset(a, key)
  if is_vector then
    position[0] = offset
    call("index", C.mc_set, a, position, scalar.write("index", element, value))
  else
    access.assign("index", view.entry("index", a, offset, 1), value)
  end
end

---@param a mc.Array
---@return integer
function metatable.__len(a)
  if access.on_measure then access.on_measure(a) end
  local shape = describe("length", a).shape
  if shape.ndim == 0 then raise("length", "an array with no axes has no length") end
  return tonumber(shape.extent[0]) --[[@as integer]]
end

---@param a mc.Array
---@param index integer
---@return integer?
---@return any
local function next_entry(a, index)
  if index < #a then return index + 1, a[index + 1] end
end

---@param a mc.Array
function metatable.__ipairs(a) return next_entry, a, 0 end
metatable.__pairs = metatable.__ipairs

return access
