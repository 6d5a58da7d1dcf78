---What a use asks of the values that feed it: to be integers, or to be known while compiling. Each is traced back to
---arguments, upvalues and loops, which the next attempt then treats that way.
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"

local demands = {}

local KEEPS_WHOLE = {}
for name in ("add sub mul neg pos mod fmod abs minimum maximum clamp where"):gmatch("%S+") do KEEPS_WHOLE[name] = true end

---Collects the sources that would make the value an integer if they were.
---@param value mc.kernel.Statement
---@param sources table<any, true>
---@param seen table<table, true>
---@return boolean whether they are enough
local function trace_integer(value, sources, seen)
  if seen[value] or not types.is_float(value.type) then return true end
  seen[value] = true
  local source = rawget(value, "could_be_integer")
  if source then sources[source] = true end
  if source or value.op == "constant" then return source or types.of_constant(value.value) == "whole" end
  local keeps = value.op == "cast" or (value.op == "apply" and KEEPS_WHOLE[value.name])
  local operands = value.whole_with or (value.op == "get" and value.variable.assigned) or (keeps and value.args)
  if not operands then return false end
  for _, operand in ipairs(operands) do
    if not trace_integer(operand, sources, seen) then return false end
  end
  return true
end

---@param sources table<any, true>
---@param decision string
local function decide_anew(sources, decision)
  local is_new = false
  for source in pairs(sources) do
    is_new = is_new or (ir.unit.decisions[source] ~= decision and ir.unit.decisions[source] ~= "constant")
    if ir.unit.decisions[source] ~= "constant" then ir.decide(source, decision) end
  end
  if is_new then ir.restart() end
end

---@param value any
---@param what string such as "an index"
---@param describe? fun(value: number): string the message if it turns out not to be whole
---@param ... mc.kernel.Scalar more for that message
---@return mc.kernel.Integer
function demands.integer(value, what, describe, ...)
  local kind, sources = scalars.type(value), {}
  if not kind or kind == "bool" then ir.refuse("%s must be a number, got %s", what, ir.show(value)) end
  if type(value) == "number" and kind == "whole" then return value end
  if ir.is_value(value) and trace_integer(value, sources, {}) then decide_anew(sources, "integer") end
  describe = describe or function(number) return ("%s must be whole, got %s"):format(what, number) end
  value = scalars.whole(value, describe, ...)
  return type(value) == "number" and value or scalars.cast(value, "int")
end

---@param value mc.kernel.Statement
---@param sources table<any, true>
---@return boolean
local function trace_constant(value, sources)
  local source = rawget(value, "could_be_constant")
  if source then sources[source] = true end
  if source or value.op == "constant" then return true end
  if value.op ~= "apply" and value.op ~= "cast" then return false end
  for _, operand in ipairs(value.args) do
    if not trace_constant(operand, sources) then return false end
  end
  return true
end

---@param value mc.kernel.Scalar
---@return boolean
function demands.could_be_constant(value)
  return not ir.is_value(value) or trace_constant(value --[[@as mc.kernel.Statement]], {})
end

---Whether it is a constant. If it could be one, this translates again instead.
---@param value mc.kernel.Scalar
---@return boolean
function demands.try_constant(value)
  local sources = {}
  if ir.is_value(value) and trace_constant(value --[[@as mc.kernel.Statement]], sources) then
    decide_anew(sources, "constant")
  end
  return not ir.is_value(value)
end

---@param value any
---@param what string
---@return any
function demands.constant(value, what)
  if not demands.try_constant(value) then
    ir.refuse("%s must not depend on the thread or on data; use a literal, an argument or an upvalue", what)
  end
  return value
end

local ROUNDERS = { floor = true, ceil = true, trunc = true, round = true, rint = true, floordiv = true, truncdiv = true }
local FARTHEST = 2 ^ 62

---A rounded float becomes an integer once it is found to feed an index. NaN then lies outside every array.
---@param name string the operation that gave the result
---@param result any
---@return any
function demands.after_rounding(name, result)
  if not (ROUNDERS[name] and ir.is_value(result) and types.is_float(result.type)) then return result end
  local source = "round " .. ir.unit.site
  result.could_be_integer = source
  if not ir.unit.decisions[source] then return result end
  local wide = scalars.cast(result, result.type == "float16" and "float32" or result.type)
  local bounded = scalars.apply("where", scalars.apply("gt", wide, -FARTHEST), wide, -FARTHEST)
  return scalars.cast(scalars.apply("minimum", bounded, FARTHEST), "int")
end

return demands
