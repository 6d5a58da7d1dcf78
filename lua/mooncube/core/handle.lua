---The array type: a cdata handle, and the tables through which other modules give it behaviour.
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local native = require "mooncube.core.native"

local C = native.C

---@alias mc.Dtype
---| "bool"
---| "int8"
---| "int16"
---| "int32"
---| "int64"
---| "uint8"
---| "uint16"
---| "uint32"
---| "uint64"
---| "float16"
---| "float32"
---| "float64"

---@class mc.Array
---@field shape integer[]
---@field dtype mc.Dtype
---@field device string
---@field ndim integer
---@field size integer
---@field [integer] any
---@field [string] any
---@operator len: integer
---@operator unm: mc.Array
---@operator add(any): mc.Array
---@operator sub(any): mc.Array
---@operator mul(any): mc.Array
---@operator div(any): mc.Array
---@operator mod(any): mc.Array
---@operator pow(any): mc.Array

local handle = {}

---Functions that are both `mc.f(a, ...)` and `a:f(...)`.
---@type table<string, function>
handle.methods = {}

---Metamethods. `seal` hands them to LuaJIT, after which they must not change.
---@type table<string, function>
handle.metatable = { __gc = C.mc_array_release }

local Array = ffi.typeof("mc_array")

function handle.seal() ffi.metatype(Array, handle.metatable) end

---An empty handle, which releases what C puts in it when it is collected.
---@return mc.Array
function handle.new()
  -- After a tail call LuaJIT cannot finish this function's trace, and so stops compiling every loop that calls it.
  return (Array() --[[@as mc.Array]])
end

---Whether the value is a mooncube array.
---@param value any
---@return boolean
function handle.is_array(value) return type(value) == "cdata" and ffi.istype(Array, value) end

---@param operation string
---@param value any
---@return mc.Array
function handle.check(operation, value)
  if not handle.is_array(value) then errors.raise(operation, "expected an array, got %s", errors.show(value)) end
  return value
end

---@class mc.ArrayInfo
---@field shape { ndim: integer, extent: table<integer, integer> }
---@field strides table<integer, integer>
---@field size integer
---@field dtype integer
---@field device integer
---@field readonly boolean
---@field label ffi.cdata*
local info = ffi.new("mc_array_info") --[[@as mc.ArrayInfo]]

---@param a mc.Array
---@return boolean
function handle.is_freed(a) return C.mc_array_describe(a, info) ~= C.MC_OK end

---Describes an array in a slot that the next call overwrites.
---@param operation string
---@param a any
---@return mc.ArrayInfo
function handle.describe(operation, a)
  native.check(operation, C.mc_array_describe(handle.check(operation, a), info))
  return info
end

---@param operation string
---@param a any
---@return integer[]
function handle.shape(operation, a)
  local described, shape = handle.describe(operation, a).shape, {}
  for axis = 1, described.ndim do shape[axis] = tonumber(described.extent[axis - 1]) end
  return shape
end

---For messages: `array "label" of shape {2, 3}`.
---@param a mc.Array
---@return string
function handle.show(a)
  local shape, label = handle.shape("array", a), info.label
  local name = label ~= nil and (' "%s"'):format(ffi.string(label)) or ""
  return ("array%s of shape {%s}"):format(name, table.concat(shape, ", "))
end

return handle
