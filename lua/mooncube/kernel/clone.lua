---Copies of the intermediate form.
local ir = require "mooncube.kernel.ir"

local clone = {}

---One statement, less what it holds, with `map` applied to its arguments.
---@param statement mc.kernel.Statement
---@param map fun(value: mc.kernel.Statement): mc.kernel.Statement
---@return mc.kernel.Statement
function clone.statement(statement, map)
  local copy = {}
  for key, value in pairs(statement) do copy[key] = value end
  copy.args = {}
  for n, arg in ipairs(statement.args) do copy.args[n] = map(arg) end
  return setmetatable(copy, getmetatable(statement))
end

---A region with variables of its own, but for those that are marked `is_shared`.
---@param region mc.kernel.Region
---@param tids? mc.kernel.Statement[] stand in for the thread's coordinates
---@return mc.kernel.Region
function clone.region(region, tids)
  local copies = {}
  local function map(value) return copies[value] or (tids and value.op == "tid" and tids[value.axis]) or value end
  local function visit(list)
    local copied = {}
    for n, statement in ipairs(list) do
      local copy, variable = clone.statement(statement, map), statement.variable
      ir.spend()
      copies[statement], copied[n] = copy, copy
      if variable and not copies[variable] then
        copies[variable] = variable.is_shared and variable or ir.variable(variable.type, variable.size)
      end
      if statement.iteration then
        local span = ir.last_round(statement.iteration) and statement.iteration.span or nil
        copies[statement.iteration] = ir.free_value("iteration", "whole", { span = span })
      end
      for _, key in ipairs({ "variable", "iteration", "target", "partner" }) do copy[key] = copies[statement[key]] end
      copy.body = statement.body and visit(statement.body)
      copy.otherwise = statement.otherwise and visit(statement.otherwise)
    end
    return copied
  end
  return visit(region)
end

return clone
