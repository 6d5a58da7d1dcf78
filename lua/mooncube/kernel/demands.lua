---What a use asks of the values that feed it: to be integers, or to be known while compiling. Each is traced back to
---arguments, upvalues and loops, which the next attempt then treats that way.
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"

local demands = {}

local KEEPS_WHOLE = {}
for name in ("add sub mul neg pos mod fmod abs minimum maximum clamp where"):gmatch("%S+") do
  KEEPS_WHOLE[name] = true
end

---Visits all that feeds a value. `step` gives the operands of one, or nothing to end the search as failed.
---@param value mc.kernel.Statement
---@param step fun(value: mc.kernel.Statement, sources: table<any, true>): mc.kernel.Statement[]?
---@return table<any, true>? sources those that `step` has noted
local function trace(value, step)
  local sources, seen, waiting = {}, { [value] = true }, { value }
  while #waiting > 0 do
    local operands = step(table.remove(waiting), sources)
    if not operands then return nil end
    for _, operand in ipairs(operands) do
      if not seen[operand] then seen[operand], waiting[#waiting + 1] = true, operand end
    end
  end
  return sources
end

---Notes the sources that would make the value an integer if they were.
---@param value mc.kernel.Statement
---@param sources table<any, true>
---@return mc.kernel.Statement[]?
local function towards_integer(value, sources)
  local source = rawget(value, "could_be_integer")
  if not types.is_float(value.type) then return {} end
  if source then sources[source] = true end
  if source or (value.op == "constant" and types.of_constant(value.value) == "whole") then return {} end
  local keeps = value.op == "cast" or (value.op == "apply" and KEEPS_WHOLE[value.name])
  return rawget(value, "whole_with") or (value.op == "get" and value.variable.assigned) or (keeps and value.args) or nil
end

---@param sources table<any, true>?
---@param decision string
---@return boolean whether any is new
local function decide_anew(sources, decision)
  local is_new = false
  for source in pairs(sources or {}) do
    local old = ir.unit.decisions[source]
    if old ~= decision and old ~= "constant" then
      is_new = true
      ir.decide(source, decision)
    end
  end
  return is_new
end

---@param value any
---@param what string such as "an index"
---@param describe? fun(value: number): string the message if it turns out not to be whole; given for an index
---@param ... mc.kernel.Scalar more for that message
---@return mc.kernel.Integer
function demands.integer(value, what, describe, ...)
  local kind = scalars.type(value)
  if not kind or kind == "bool" then ir.refuse("%s must be a number, got %s", what, ir.show(value)) end
  if type(value) == "number" and kind == "whole" then return value end
  if ir.is_value(value) and decide_anew(trace(value, towards_integer), "integer") then ir.restart_later() end
  local function otherwise(number) return ("%s must be whole, got %s"):format(what, number) end
  value = scalars.whole(value, describe or otherwise, ...)
  if type(value) == "number" then return value end
  value = scalars.cast(value)
  return (describe or #value.args == 0) and scalars.index(value) or scalars.cast(value, "int")
end

---@param value mc.kernel.Statement
---@param sources table<any, true>
---@return mc.kernel.Statement[]?
local function towards_constant(value, sources)
  local source = rawget(value, "could_be_constant")
  if source then sources[source] = true end
  if source or value.op == "constant" then return {} end
  return kinds[value.op].is_arithmetic and value.args or nil
end

---@param value any
---@return boolean
function demands.could_be_constant(value) return not ir.is_value(value) or trace(value, towards_constant) ~= nil end

---Whether it follows from the counters of loops with literal bounds, so that fixing it ties the code to no input.
---@param value mc.kernel.Statement
---@return boolean
function demands.is_free_to_fix(value)
  local sources = trace(value, towards_constant)
  for source in pairs(sources or {}) do
    if not ir.unit.literal_loops[source] then return false end
  end
  return sources ~= nil
end

---Whether it is a constant. If it could be one, this translates again instead.
---@param value any
---@return boolean
function demands.try_constant(value)
  if ir.is_value(value) and decide_anew(trace(value, towards_constant), "constant") then ir.restart() end
  return not ir.is_value(value)
end

---Translates again with the innermost loop that can be unrolled so, if there is one.
function demands.try_unrolling()
  for n = #ir.unit.loops, 1, -1 do demands.try_constant(ir.unit.loops[n]) end
end

---The key of a decision on the instruction being translated, for every round of the unrolled loops around it.
---@param topic string
---@return string
function demands.here(topic) return topic .. ir.unit.site:gsub("#%d+", "") end

---@param value any
---@param what string
---@return any
function demands.constant(value, what)
  if not demands.try_constant(value) then
    ir.refuse("%s must not depend on the thread or on data; use a literal, an argument or an upvalue", what)
  end
  return value
end

local ROUNDERS = {}
for name in ("floor ceil trunc round rint floordiv truncdiv"):gmatch("%S+") do ROUNDERS[name] = true end

---A rounded float becomes a whole once it is found to feed an index.
---@param name string the operation that gave the result
---@param result any
---@return any
function demands.after_rounding(name, result)
  if not (ROUNDERS[name] and ir.is_value(result) and types.is_float(result.type)) then return result end
  local source = demands.here("round")
  result.could_be_integer = source
  if not ir.unit.decisions[source] then return result end
  return scalars.cast(result, "whole")
end

return demands
