---The types of a kernel's scalars.
---
---`whole` is a Lua number that is known to have no fraction: a coordinate, an extent, a counter, a literal, and their
---sums and products. It never wraps (see whole_numbers.lua). `int` is an integer that the user asked for, which does,
---and `int64` one that `bit` treats as 64 bits wide.
---`number` is a Lua number: it is stored as the kernel's `number` option says, and yields to float data.
local ffi = require "ffi"

local types = {}

---@alias mc.kernel.Type "bool"|"whole"|"int"|"int64"|"uint64"|"number"|"float16"|"float32"|"float64"

local RANKS = { whole = 1, int = 2, int64 = 3, uint64 = 4, number = 5, float16 = 6, float32 = 7, float64 = 8 }
local STORED = { whole = "int64", int = "int64", float16 = "float32" }

---@param kind mc.kernel.Type?
---@return boolean
function types.is_float(kind) return (RANKS[kind] or 0) >= RANKS.number end

---@param kind mc.kernel.Type?
---@return boolean
function types.is_integer(kind) return (RANKS[kind] or RANKS.number) < RANKS.number end

---@param a mc.kernel.Type?
---@param b mc.kernel.Type?
---@return mc.kernel.Type? nil for a bool and a number
function types.join(a, b)
  if not (RANKS[a] and RANKS[b]) then return a == b and a or nil end
  return RANKS[a] > RANKS[b] and a or b
end

---The same for a variable that a loop carries, where a Lua number does not yield to narrower floats.
---@param a mc.kernel.Type? what it has held so far
---@param b mc.kernel.Type?
---@param number mc.Dtype the kernel's option
---@return mc.kernel.Type?
function types.join_carried(a, b, number)
  local joined = types.join(a, b)
  local would_yield = RANKS[joined] and RANKS[a] <= RANKS.number and RANKS[joined] > RANKS.number
  return would_yield and types.join(joined, number --[[@as mc.kernel.Type]]) or joined
end

---The array type whose C type holds the value.
---@param kind mc.kernel.Type
---@param number mc.Dtype the kernel's option
---@return mc.Dtype
function types.stored(kind, number) return kind == "number" and number or STORED[kind] or kind end

---The type that an array's elements are loaded as.
---@param dtype mc.Dtype
---@return mc.kernel.Type
function types.of_elements(dtype)
  if dtype:find("int") and dtype ~= "uint64" then return "int" end
  return dtype --[[@as mc.kernel.Type]]
end

---@param value any
---@return mc.kernel.Type? nil unless it is a number, a boolean or a 64-bit integer
function types.of_constant(value)
  if type(value) == "boolean" then return "bool" end
  if type(value) == "cdata" then
    return ffi.istype("int64_t", value) and "int64" or ffi.istype("uint64_t", value) and "uint64" or nil
  end
  if type(value) ~= "number" then return nil end
  return value % 1 == 0 and math.abs(value) <= 2 ^ 53 and 1 / value ~= -math.huge and "whole" or "number"
end

return types
