---A Lua function for each row of the operation table, and the operators.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local truth = require "mooncube.array.truth"

local C, call, raise = native.C, native.call, errors.raise
local is_array, methods, metatable = handle.is_array, handle.methods, handle.metatable

local elementwise = { api = { pi = math.pi, inf = math.huge, nan = 0 / 0 } }

---The elementwise functions by name.
---@type table<string, function>
elementwise.functions = {}

local arguments, result = ffi.new("mc_argument[3]"), scalar.slot()
-- Looked up once, since LuaJIT may stop compiling these calls, and its interpreter is slow at the FFI.
local first, second, third, apply = arguments[0], arguments[1], arguments[2], C.mc_apply

---@param name string
---@param argument any
---@param value any
local function pass(name, argument, value)
  if is_array(value) then
    argument.array = value
  else
    argument.array = nil
    scalar.write(name, argument.scalar, value)
  end
end

---Nested tables become arrays on the device of the array beside them, and of its type if that is a float.
---@param name string
---@param ... any
---@return any ...
local function with_arrays_for_tables(name, ...)
  local values, count = { ... }, select("#", ...)
  local dtype, device
  for n = 1, count do
    if is_array(values[n]) and not device then
      local info = handle.describe(name, values[n])
      dtype, device = info.dtype >= C.MC_FLOAT16 and tonumber(info.dtype) or nil, info.device
    end
  end
  device = select(2, create.placement(name, nil, nil, device))
  for n = 1, count do
    if type(values[n]) == "table" then
      if getmetatable(values[n]) then raise(name, "expected an array or a number, got %s", tostring(values[n])) end
      values[n] = create.from_nested(name, values[n], dtype --[[@as integer?]], device)
    end
  end
  return unpack(values, 1, count)
end

---@param op integer
---@param name string
---@param arity integer
---@param parameters string
---@return function
local function define(op, name, arity, parameters)
  local zeros = ffi.new("mc_argument[3]", { { nil, { C.MC_INT64 } } })
  local gives_truths = C.mc_apply_to_scalars(op, zeros, arity, result) == C.MC_OK and result.dtype == C.MC_BOOL
  return function(a, b, c, extra)
    local given = type(extra) ~= "nil" and 4 or type(c) ~= "nil" and 3 or type(b) ~= "nil" and 2 or 1
    if given > arity then raise(name, "too many arguments: expected (%s)", parameters) end
    if given < arity then raise(name, "expected the arguments (%s), but number %d is nil", parameters, given + 1) end
    if type(a) == "table" or type(b) == "table" or type(c) == "table" then
      a, b, c = with_arrays_for_tables(name, a, b, c)
    end
    local out = (is_array(a) or is_array(b) or is_array(c)) and handle.new()
    pass(name, first, a)
    if arity > 1 then pass(name, second, b) end
    if arity > 2 then pass(name, third, c) end
    if not out then
      call(name, C.mc_apply_to_scalars, op, arguments, arity, result)
      return scalar.read(result)
    end
    call(name, apply, op, arguments, arity, out)
    native.keep(a, b, c)
    if gives_truths then truth.check_use(name) end
    return out
  end
end

for op = 0, math.huge do
  local info = C.mc_op_describe(op)
  if info == nil then break end
  local name = ffi.string(info.name)
  elementwise.functions[name] = define(op, name, info.arity, ffi.string(info.parameters))
end

local select_between = elementwise.functions.where

---A Lua boolean beside array branches most likely comes from `==`, which cannot give an array.
---@param condition any
---@param a any
---@param b any
---@param extra nil
---@return any
function elementwise.functions.where(condition, a, b, extra)
  if type(condition) == "boolean" and (is_array(a) or is_array(b)) then
    raise("where", "the condition is the Lua boolean %s; compare arrays with eq, lt and the like", tostring(condition))
  end
  return select_between(condition, a, b, extra)
end

for name, fn in pairs(elementwise.functions) do methods[name] = fn end
for _, name in ipairs({ "add", "sub", "mul", "div", "mod", "pow" }) do metatable["__" .. name] = methods[name] end

---@param a mc.Array
---@return mc.Array
function metatable.__unm(a) return methods.neg(a) end

---@param value any
---@return boolean
local function is_several(value) return is_array(value) and handle.describe("compare", value).size ~= 1 end

---Lua turns the result of a comparison into a boolean, so only single values can take part.
---@param symbol string
---@param name string
---@return fun(a: any, b: any): boolean
local function comparison(symbol, name)
  return function(a, b)
    if is_several(a) or is_several(b) then
      local shown = handle.show(is_several(a) and a or b)
      raise(symbol, "cannot give one boolean for the %s; use %s to compare elements", shown, name)
    end
    return methods[name](scalar.unwrap(symbol, a), scalar.unwrap(symbol, b))
  end
end

metatable.__lt = comparison("<", "lt")
metatable.__le = comparison("<=", "le")
local equal_values = comparison("==", "eq")
local COMPARABLE = check.names("number", "boolean")

---@param a any
---@param b any
---@return boolean
function metatable.__eq(a, b)
  if is_array(a) and is_array(b) then
    if handle.is_freed(a) or handle.is_freed(b) or is_several(a) or is_several(b) then return rawequal(a, b) end
    return equal_values(a, b)
  end
  local other = b
  if is_array(b) then other = a end
  return (COMPARABLE[type(other)] or scalar.is_wide_integer(other)) and equal_values(a, b)
end

---@param a any
---@param b any
---@return string
function metatable.__concat(a, b)
  local function text(value)
    local single = scalar.unwrap("..", value)
    return is_array(value) and (tostring(single):gsub("U?LL$", "")) or single
  end
  return text(a) .. text(b)
end

return elementwise
