---The intermediate form, and the compilation that is building it.
---
---A region is a list of statements. One with a `type` is also a value, assigned once; what changes lives in variables.
---kinds.lua lists the statements.
local errors = require "mooncube.core.errors"
local kinds = require "mooncube.kernel.kinds"
local types = require "mooncube.kernel.types"

---@class mc.kernel.Statement
---@field op string
---@field args mc.kernel.Statement[]
---@field type? mc.kernel.Type
---@field [string] any

---@alias mc.kernel.Region mc.kernel.Statement[]

---@class mc.kernel.Variable
---@field type mc.kernel.Type
---@field size integer
---@field assigned mc.kernel.Statement[] every value that it is set to
---@field loop_depth integer how many loops were open where it was made
---@field is_short? boolean it is a whole that 32 bits can hold
---@field [string] any

---@class mc.kernel.Options
---@field number mc.Dtype
---@field checked boolean
---@field fast boolean
---@field check_floats boolean
---@field block? integer

---@class mc.kernel.Unit
---@field options mc.kernel.Options
---@field region mc.kernel.Region where statements are going
---@field place string the file and line being translated
---@field site string tells the instruction apart from every other, and from itself in another call
---@field decisions table<any, any> what earlier attempts have learnt
---@field tids mc.kernel.Statement[]
---@field lane? mc.kernel.Statement
---@field axes? integer of the launch; unknown if only the source is wanted
---@field is_gpu boolean
---@field budget integer statements that may still be made
---@field inputs mc.kernel.Inputs
---@field steps? integer of work in all attempts
---@field is_stale? boolean whether a decision has made this attempt one that must be repeated
---@field is_carrying? boolean whether the paths that are meeting go round a loop
---@field depth integer of the branches that are open
---@field literal_loops table<string, true> the decisions that would unroll loops whose bounds are constants
---@field loops mc.kernel.Statement[] the iterations of those that are open, and not unrolled
---@field loop_depth integer how many are open, unrolled or not
---@field settled table<string, table> the forms that each loop's variables have come to in this attempt
---@field state mc.kernel.State
---@field frame? mc.kernel.Frame
---@field labels mc.kernel.Label[] those that are open
---@field serial integer of the last table made
---@field wanted integer how many results the call being translated takes; -1 for all
---@field missing? { name: string, place: string } the last global that was nil
---@field call fun(callee: any, arguments: mc.kernel.List): mc.kernel.List

local ir = {}

---@type mc.kernel.Unit
ir.unit = nil

---The metatable of values, to which methods.lua adds operators and methods.
ir.Scalar = {}

---Thrown to translate again, with new `decisions`.
ir.RESTART = {}

---@param key any
---@param decision any
function ir.decide(key, decision) ir.unit.decisions[key] = decision end

function ir.restart()
  ir.unit.is_stale = false
  error(ir.RESTART)
end

---Goes on to the end first, so that many decisions cost one new attempt.
function ir.restart_later() ir.unit.is_stale = true end

---@param format string
---@param ... any
function ir.refuse(format, ...)
  if ir.unit.is_stale then ir.restart() end
  error({ refusal = format:format(...) })
end

local TOO_LARGE = "the kernel is too large, with its calls inlined and its tables unrolled; use loops over arrays"
local MOST_STEPS = 2000000

---Counts work, whether or not it makes statements, against a limit on all attempts together.
---@param steps? integer
function ir.spend(steps)
  local unit = ir.unit
  unit.steps = (unit.steps or 0) + (steps or 1)
  if unit.steps > MOST_STEPS then error({ refusal = TOO_LARGE }) end
end

---@param value any
---@return boolean
function ir.is_value(value) return type(value) == "table" and getmetatable(value) == ir.Scalar end

---A value that stands in no region.
---@param op string
---@param kind mc.kernel.Type
---@param fields? table
---@return mc.kernel.Statement
function ir.free_value(op, kind, fields)
  fields = fields or {}
  fields.op, fields.type, fields.args = op, kind, fields.args or {}
  return setmetatable(fields, ir.Scalar)
end

---@param value number|boolean|ffi.cdata*
---@param kind? mc.kernel.Type
---@return mc.kernel.Statement
function ir.constant(value, kind)
  return ir.free_value("constant", kind or types.of_constant(value) --[[@as mc.kernel.Type]], { value = value })
end

---@param op string
---@param args mc.kernel.Statement[]
---@param fields? table
---@return mc.kernel.Statement
function ir.add(op, args, fields)
  local unit, statement = ir.unit, fields or {}
  assert(kinds[op])
  unit.budget = unit.budget - 1
  if unit.budget < 0 then error({ refusal = TOO_LARGE }) end
  ir.spend()
  statement.op, statement.args, statement.place = op, args, unit.place
  unit.region[#unit.region + 1] = statement
  return statement
end

---@param op string
---@param kind mc.kernel.Type
---@param args mc.kernel.Statement[]
---@param fields? table
---@return mc.kernel.Statement
function ir.value(op, kind, args, fields)
  local statement = ir.add(op, args, fields)
  statement.type = kind
  return setmetatable(statement, ir.Scalar)
end

---Sends the statements that `build` makes to `region`.
---@param region mc.kernel.Region
---@param build fun(...: any): any
---@param ... any
---@return any
function ir.within(region, build, ...)
  local outer = ir.unit.region
  ir.unit.region = region
  local result = build(...)
  ir.unit.region = outer
  return result
end

---@param condition mc.kernel.Statement
---@param body function
---@param otherwise? function
function ir.branch(condition, body, otherwise)
  local statement = ir.add("if", { condition }, { body = {}, otherwise = {} })
  ir.within(statement.body, body)
  if otherwise then ir.within(statement.otherwise, otherwise) end
end

---@return mc.kernel.Statement
function ir.block() return ir.add("block", {}, { body = {} }) end

---@param block mc.kernel.Statement
---@return mc.kernel.Statement
function ir.exit(block) return ir.add("exit", {}, { target = block }) end

---@return mc.kernel.Statement loop whose `iteration` counts from 0
function ir.loop() return ir.add("loop", {}, { body = {}, iteration = ir.free_value("iteration", "whole") }) end

---@param iteration mc.kernel.Statement
---@return integer? # the last in which a `for` with constant bounds runs its body, if that is far within 32 bits
function ir.last_round(iteration)
  local span, numbers = rawget(iteration, "span"), {}
  for n, bound in ipairs(span or {}) do numbers[n] = bound.op == "constant" and tonumber(bound.value) or 0 / 0 end
  local last = span and math.floor((numbers[2] - numbers[1]) / numbers[3]) or -1
  return last >= 0 and last < 2 ^ 30 and last or nil
end

---Runs `body` for each number from 0 to below `count`.
---@param count mc.kernel.Statement
---@param body fun(index: mc.kernel.Statement)
function ir.repeat_times(count, body)
  local block = ir.block()
  local loop = ir.within(block.body, ir.loop)
  ir.within(loop.body, function()
    ir.branch(ir.value("apply", "bool", { loop.iteration, count }, { name = "ge" }), function() ir.exit(block) end)
    body(loop.iteration)
  end)
end

---@param kind mc.kernel.Type
---@param size? integer
---@return mc.kernel.Variable
function ir.variable(kind, size)
  return { type = kind, size = size or 1, assigned = {}, loop_depth = ir.unit.loop_depth }
end

---@param index mc.kernel.Statement|integer|nil
---@return mc.kernel.Statement
local function as_index(index)
  if type(index) == "table" then return index end
  return ir.constant(index --[[@as integer?]] or 0)
end

---@param variable mc.kernel.Variable
---@param index? mc.kernel.Statement|integer
---@return mc.kernel.Statement
function ir.get(variable, index) return ir.value("get", variable.type, { as_index(index) }, { variable = variable }) end

---@param variable mc.kernel.Variable
---@param value mc.kernel.Statement of the variable's type
---@param index? mc.kernel.Statement|integer
function ir.set(variable, value, index)
  table.insert(variable.assigned, value)
  ir.add("set", { as_index(index), value }, { variable = variable })
end

---Calls `visit(statement, region)` on each statement, before those that it holds.
---@param region mc.kernel.Region
---@param visit fun(statement: mc.kernel.Statement, region: mc.kernel.Region)
function ir.walk(region, visit)
  for _, statement in ipairs(region) do
    visit(statement, region)
    if rawget(statement, "body") then ir.walk(statement.body, visit) end
    if rawget(statement, "otherwise") then ir.walk(statement.otherwise, visit) end
  end
end

---A value as a message should show it.
---@param value any
---@return string
function ir.show(value)
  if ir.is_value(value) then return value.type == "bool" and "a boolean" or "a number" end
  local class = type(value) == "table" and getmetatable(value)
  return class and class.show and class.show(value) or errors.show(value)
end

---@param ... any the offsets of an element, as a thread has sent them
---@return string
function ir.show_offsets(...)
  local indices = { ... }
  for axis, offset in ipairs(indices) do indices[axis] = ("[%.0f]"):format(tonumber(tostring(offset)) + 1) end
  return table.concat(indices)
end

return ir
