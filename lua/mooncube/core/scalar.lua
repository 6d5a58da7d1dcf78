---Single values between Lua and C.
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"

local C = native.C
local int64, uint64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")
local EXACT = 2 ^ 53

---A Lua number or boolean, a 64-bit integer cdata, or an array of one element.
---@alias mc.Scalar number|boolean|ffi.cdata*|mc.Array

local scalar = {}

---@return any slot a C `mc_scalar`
function scalar.slot() return ffi.new("mc_scalar") end

---@param value any
---@return boolean
function scalar.is_wide_integer(value)
  return type(value) == "cdata" and (ffi.istype(int64, value) or ffi.istype(uint64, value))
end

---A 64-bit integer as a Lua number, unless that would round it.
---@param integer any
---@return number|ffi.cdata*
function scalar.narrow(integer)
  local number = tonumber(integer) --[[@as number]]
  if number < EXACT and number > -EXACT then return number end
  if integer == EXACT or (number < 0 and integer == -EXACT) then return number end
  return integer
end

---@param slot any a C `mc_scalar`
---@return any
function scalar.read(slot)
  local dtype = slot.dtype
  if dtype == C.MC_FLOAT64 then return slot.f end
  if dtype == C.MC_BOOL then return slot.i ~= 0 end
  return scalar.narrow(dtype == C.MC_INT64 and slot.i or slot.u)
end

local origin, item = ffi.new("int64_t[?]", C.MC_MAX_AXES), scalar.slot()

---The value of a one-element array; anything else is returned as it is.
---@param operation string
---@param value any
---@return any
function scalar.unwrap(operation, value)
  if not handle.is_array(value) then return value end
  if handle.describe(operation, value).size ~= 1 then
    errors.raise(operation, "expected a single value, got an %s", handle.show(value))
  end
  native.call(operation, C.mc_get, value, origin, item)
  return scalar.read(item)
end

---Fills a C `mc_scalar`.
---@param operation string
---@param slot any
---@param value mc.Scalar
---@return any slot
function scalar.write(operation, slot, value)
  value = scalar.unwrap(operation, value)
  if type(value) == "number" then
    slot.dtype, slot.f = C.MC_FLOAT64, value
  elseif type(value) == "boolean" then
    slot.dtype, slot.i = C.MC_BOOL, value and 1 or 0
  elseif not scalar.is_wide_integer(value) then
    errors.raise(operation, "expected a number, got %s", errors.show(value))
  elseif ffi.istype(int64, value) then
    slot.dtype, slot.i = C.MC_INT64, value
  else
    slot.dtype, slot.u = C.MC_UINT64, value
  end
  return slot
end

return scalar
