---Passes that simplify the intermediate form. The C compiler would do most of this too; but these keep the source
---readable, and the tape of a gradient short.
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local scalars = require "mooncube.kernel.scalars"

local tidy = {}

---@param region mc.kernel.Region
---@param replace fun(statement: mc.kernel.Statement): mc.kernel.Statement[]? what takes its place, if anything does
function tidy.rewrite(region, replace)
  local old = {}
  for n, statement in ipairs(region) do old[n], region[n] = statement, nil end
  for _, statement in ipairs(old) do
    if statement.body then tidy.rewrite(statement.body, replace) end
    if statement.otherwise then tidy.rewrite(statement.otherwise, replace) end
    for _, new in ipairs(replace(statement) or { statement }) do region[#region + 1] = new end
  end
end

---@param region mc.kernel.Region
---@param ending table<mc.kernel.Statement, true> the blocks that end where the region does
local function drop_last_exits(region, ending)
  local last = region[#region]
  if last and last.op == "exit" and ending[last.target] then region[#region] = nil end
  for n, statement in ipairs(region) do
    local inner = n == #region and statement.op ~= "loop" and ending or {}
    if statement.op == "block" then inner[statement] = true end
    if statement.body then drop_last_exits(statement.body, inner) end
    if statement.otherwise then drop_last_exits(statement.otherwise, inner) end
  end
end

---Most blocks are left only at their end, and vanish.
---@param region mc.kernel.Region
function tidy.blocks(region)
  local left = {}
  drop_last_exits(region, {})
  ir.walk(region, function(statement)
    if statement.op == "exit" then left[statement.target] = true end
  end)
  tidy.rewrite(region, function(statement)
    return statement.op == "block" and not left[statement] and statement.body or nil
  end)
end

---@param statement mc.kernel.Statement a get or a set
---@return integer? index nil unless it is constant
local function element_of(statement)
  local base, shift = scalars.without_shift(statement.args[1])
  return not base and shift or nil
end

---Replaces each read of an element whose value is at hand: set earlier in this region or one around it, with no other
---assignment between.
---@param region mc.kernel.Region
function tidy.forward(region)
  local replaced, known = {}, {}
  local function forget(list)
    ir.walk(list, function(statement)
      if statement.op == "set" then known[statement.variable] = nil end
    end)
  end
  -- Puts back what was known before, for the other side of a branch.
  local function visit(list)
    local before, owned = {}, {}
    for _, statement in ipairs(list) do
      for n, arg in ipairs(statement.args) do statement.args[n] = replaced[arg] or arg end
      local variable = statement.variable
      if statement.op == "set" then
        local element, old = element_of(statement), known[variable]
        if before[variable] == nil then before[variable] = old or false end
        if not (element and old and owned[old]) then
          known[variable] = {}
          owned[known[variable]] = true
          for index, value in pairs(element and old or {}) do known[variable][index] = value end
        end
        if element then known[variable][element] = statement.args[2] end
      elseif statement.op == "get" then
        replaced[statement] = known[variable] and known[variable][element_of(statement) or false]
      elseif statement.body then
        if statement.op == "loop" then forget(statement.body) end
        visit(statement.body)
        visit(statement.otherwise or {})
        forget({ statement })
      end
    end
    for variable, old in pairs(before) do known[variable] = old or nil end
  end
  visit(region)
end

---Keeps the statements with effects, and what they depend on.
---@param region mc.kernel.Region
function tidy.prune(region)
  local needs, live, waiting, elements = {}, {}, {}, {}
  local function depend(key, on)
    needs[key] = needs[key] or {}
    table.insert(needs[key], on)
  end
  local function element(variable, index)
    elements[variable] = elements[variable] or {}
    elements[variable][index] = elements[variable][index] or {}
    return elements[variable][index]
  end
  local function note(list, parent)
    for _, statement in ipairs(list) do
      local op, variable = statement.op, statement.variable
      if parent then depend(statement, parent) end
      if kinds[op].has_effect then waiting[#waiting + 1] = statement end
      if op == "exit" then depend(statement.target, statement) end
      if statement.partner then depend(statement, statement.partner) end
      if statement.cursor then
        depend(statement, statement.cursor)
        depend(statement.cursor, statement)
      elseif op == "set" then
        depend(element(variable, element_of(statement) or "any"), statement)
        depend(variable, statement)
      elseif op == "get" then
        depend(statement, element_of(statement) and element(variable, element_of(statement)) or variable)
        depend(statement, element(variable, "any"))
      end
      note(statement.body or {}, statement)
      note(statement.otherwise or {}, statement)
    end
  end
  note(region)
  while #waiting > 0 do
    local key = table.remove(waiting)
    if not live[key] then
      live[key] = true
      for _, needed in ipairs(key.args or {}) do waiting[#waiting + 1] = needed end
      for _, needed in ipairs(needs[key] or {}) do waiting[#waiting + 1] = needed end
    end
  end
  tidy.rewrite(region, function(statement) return not live[statement] and {} or nil end)
end

---A value that is used outside its region goes through a variable.
---@param region mc.kernel.Region
function tidy.scopes(region)
  local homes, open, variables, reads = {}, {}, {}, {}
  local function visit(list)
    open[list] = true
    for _, statement in ipairs(list) do
      homes[statement] = list
      for n, arg in ipairs(statement.args) do
        if homes[arg] and not open[homes[arg]] then
          variables[arg], reads[statement] = variables[arg] or ir.variable(arg.type), reads[statement] or {}
          statement.args[n] = ir.within(reads[statement], ir.get, variables[arg])
        end
      end
      if statement.iteration then homes[statement.iteration] = statement.body end
      visit(statement.body or {})
      visit(statement.otherwise or {})
    end
    open[list] = nil
  end
  visit(region)
  tidy.rewrite(region, function(statement)
    local list, iteration = reads[statement] or {}, statement.iteration
    list[#list + 1] = statement
    if variables[statement] then ir.within(list, ir.set, variables[statement], statement) end
    if iteration and variables[iteration] then
      ir.within(statement.body, ir.set, variables[iteration], iteration)
      table.insert(statement.body, 1, table.remove(statement.body))
    end
    return list
  end)
end

---@param region mc.kernel.Region
function tidy.all(region)
  tidy.blocks(region)
  tidy.forward(region)
  tidy.prune(region)
  tidy.blocks(region)
  tidy.scopes(region)
end

return tidy
