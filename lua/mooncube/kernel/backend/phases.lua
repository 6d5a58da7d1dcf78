---Cuts the code of a block into a spine, which its threads follow together, and phases, which each runs on its own.
---
---A CPU runs the spine once and each phase in a loop over the lanes. So there all that is uniform goes into the spine,
---which leaves a phase little but arithmetic for vector registers. On a GPU the spine is only what holds barriers, and
---a phase is what a thread skips when it has failed a check.
local clone = require "mooncube.kernel.clone"
local collectives = require "mooncube.kernel.collectives"
local find_uniformity = require "mooncube.kernel.analysis.uniformity"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"
local types = require "mooncube.kernel.types"
local with_unit = require "mooncube.kernel.unit"

---@class mc.kernel.Phases
---@field spine mc.kernel.Region
---@field has_marks boolean whether uses of shared arrays are checked for races
---@field is_kept table<table, true> values and variables that each lane keeps from one phase to another

---@class mc.kernel.Cutter
---@field target mc.kernel.Target
---@field found mc.kernel.Uniformity
---@field holders table<mc.kernel.Statement, true> of collective statements
---@field is_in_spine table<mc.kernel.Statement, true> blocks
---@field flags { block: mc.kernel.Statement, variable: mc.kernel.Variable }[] say that a lane has left a block early
local Cutter = {}
Cutter.__index = Cutter

---@param statement mc.kernel.Statement
---@return boolean
function Cutter:belongs_in_spine(statement)
  local belongs = self.holders[statement] or false
  ir.walk(belongs and {} or { statement }, function(s)
    local is_needed = not self.target.is_gpu or (s.op == "exit" and self.is_in_spine[s.target])
    belongs = belongs or (is_needed and self.found.is_uniform[s]) or false
  end)
  return belongs
end

---@return mc.kernel.Statement
local function new_phase() return { op = "phase", args = {}, body = {}, variables = {} } end

---@param block mc.kernel.Statement
---@return mc.kernel.Variable
function Cutter:flag_of(block)
  for _, flag in ipairs(self.flags) do
    if flag.block == block then return flag.variable end
  end
  table.insert(self.flags, { block = block, variable = ir.variable("bool") })
  self.found.sources[self.flags[#self.flags].variable] = "an exit"
  return self.flags[#self.flags].variable
end

---A lane cannot leave a block of the spine alone. It leaves its phase, and a flag keeps it out of the block's others.
---@param phase mc.kernel.Statement
---@param statement mc.kernel.Statement
---@param left table<mc.kernel.Statement, true> gains those blocks
function Cutter:add(phase, statement, left)
  local list = { statement }
  tidy.rewrite(list, function(s)
    local kind = kinds[s.op]
    phase.is_sealed = phase.is_sealed or (kind.has_effect and not (s.array and self.target.is_independent))
    if s.variable then phase.variables[s.variable] = true end
    if s.op ~= "exit" or not self.is_in_spine[s.target] then return nil end
    local steps = {}
    left[s.target] = true
    ir.within(steps, ir.set, self:flag_of(s.target), ir.constant(true))
    ir.within(steps, ir.exit, phase)
    return steps
  end)
  for _, s in ipairs(list) do table.insert(phase.body, s) end
end

---Whether a statement of the spine can go ahead of a phase that it follows, which then need not end.
---@param s mc.kernel.Statement
---@param phase mc.kernel.Statement
---@return boolean
function Cutter:can_overtake(s, phase)
  if phase.is_sealed or s.body or s.op == "exit" or self.holders[s] then return false end
  for _, arg in ipairs(s.args) do
    if self.found:source_of(arg) then return false end
  end
  return not (s.op == "set" and phase.variables[s.variable])
end

---@param s mc.kernel.Statement of the spine
---@param left table<mc.kernel.Statement, true>
function Cutter:cut_inside(s, left)
  self.is_in_spine[s] = true
  s.body, s.otherwise = self:cut(s.body, left), s.otherwise and self:cut(s.otherwise, left)
  if not left[s] then return end
  local reset = new_phase()
  ir.within(reset.body, ir.set, self:flag_of(s), ir.constant(false))
  table.insert(s.body, 1, reset)
  left[s] = nil
end

---@param region mc.kernel.Region
---@param outer table<mc.kernel.Statement, true> gains the blocks of the spine that only some lanes may have left
---@return mc.kernel.Region
function Cutter:cut(region, outer)
  local spine, left, phase = {}, {}, nil
  for _, s in ipairs(region) do
    if not self:belongs_in_spine(s) then
      if not phase then
        phase = new_phase()
        table.insert(spine, phase)
        for _, flag in ipairs(self.flags) do
          local function skip() ir.branch(ir.get(flag.variable), function() ir.exit(phase) end) end
          if left[flag.block] then ir.within(phase.body, skip) end
        end
      end
      self:add(phase, s, left)
    elseif phase and self:can_overtake(s, phase) then
      table.insert(spine, #spine, s)
    else
      phase, spine[#spine + 1] = nil, s
      if s.body then self:cut_inside(s, left) end
    end
  end
  for block in pairs(left) do outer[block] = true end
  return spine
end

---@param spine mc.kernel.Region
---@param visit fun(phase: mc.kernel.Statement, in_loop?: boolean)
---@param in_loop? boolean
local function each_phase(spine, visit, in_loop)
  for _, s in ipairs(spine) do
    if s.op == "phase" then
      visit(s, in_loop)
    elseif s.body then
      each_phase(s.body, visit, in_loop or s.op == "loop")
      each_phase(s.otherwise or {}, visit, in_loop)
    end
  end
end

local CHEAP, DEEPEST_INDEX = { add = true, sub = true, mul = true }, 6

---Computes indices again in each phase that uses them. A C compiler can then see that neighbouring lanes use
---neighbouring elements.
---@param spine mc.kernel.Region
local function repeat_indices(spine)
  local homes = {}
  local function is_cheap(value, depth)
    if not homes[value] then return true end
    local suits = depth < DEEPEST_INDEX and types.is_integer(value.type)
      and (value.op == "cast" or (value.op == "apply" and CHEAP[value.name]))
    for _, arg in ipairs(value.args) do suits = suits and is_cheap(arg, depth + 1) end
    return suits
  end
  each_phase(spine, function(phase)
    local body, copies = {}, {}
    local function here(value)
      if not copies[value] and homes[value] and is_cheap(value, 0) then
        copies[value] = clone.statement(value, here)
        table.insert(body, copies[value])
      end
      return copies[value] or value
    end
    ir.walk(phase.body, function(s)
      for n, arg in ipairs(s.args) do s.args[n] = here(arg) end
    end)
    for _, s in ipairs(phase.body) do body[#body + 1], homes[s] = s, phase end
    phase.body = body
  end)
end

local WAYS = { load = "MC_BY_LOAD", store = "MC_BY_STORE", atomic = "MC_BY_ATOMIC" }

---Makes a thread fail if another has used the same element since the last barrier, and either has changed it.
---@param spine mc.kernel.Region
---@param contested table<mc.kernel.Statement, true>
local function check_sharing(spine, contested)
  tidy.rewrite(spine, function(s)
    if not contested[s] then return nil end
    local list, array = {}, s.array
    ir.unit.place = s.place
    ir.within(list, function()
      local fields = { array = array, rank = s.rank, way = WAYS[s.op] }
      scalars.check(ir.value("mark", "bool", { unpack(s.args, 1, s.rank) }, fields), function(...)
        return ("element %s of the %s is written by one thread and used by another, with no barrier between; call "
          .. "mc.barrier() there, or use atomics"):format(ir.show_offsets(...), array.describe())
      end, unpack(s.args, 1, s.rank))
    end)
    list[#list + 1] = s
    return list
  end)
end

---Gives each phase its `locals`, the variables that no other needs.
---@param spine mc.kernel.Region
---@param found mc.kernel.Uniformity
---@return table<table, true>
local function find_kept(spine, found)
  local homes, is_kept, is_inside = {}, {}, {}
  each_phase(spine, function(phase, in_loop)
    phase.locals = {}
    ir.walk(phase.body, function(s)
      local variable = s.variable
      is_inside[s], homes[s] = true, phase
      if variable and found.sources[variable] then
        if not homes[variable] then homes[variable], phase.locals[#phase.locals + 1] = phase, variable end
        if in_loop or homes[variable] ~= phase then is_kept[variable] = true end
      end
    end)
  end)
  ir.walk(spine, function(s)
    for _, arg in ipairs(s.args) do
      if is_inside[arg] and homes[arg] ~= homes[s] then is_kept[arg] = true end
    end
  end)
  return is_kept
end

---On a GPU, the threads must all learn of a failed check before the spine goes on to a barrier.
---@param spine mc.kernel.Region
---@param holders table<mc.kernel.Statement, true>
---@param is_followed boolean whether a barrier may come after the spine's end
local function add_votes(spine, holders, is_followed)
  for n = #spine, 1, -1 do
    local s = spine[n]
    if s.op == "phase" then
      ir.walk(is_followed and s.body or {}, function(inner) s.votes = s.votes or kinds[inner.op].may_end_thread end)
      s.is_barrier = s.votes and spine[n + 1] and spine[n + 1].op == "barrier"
      if s.is_barrier then table.remove(spine, n + 1) end
    elseif s.body then
      add_votes(s.body, holders, is_followed or (s.op == "loop" and holders[s]) or false)
      add_votes(s.otherwise or {}, holders, is_followed)
    end
    is_followed = is_followed or holders[s] or false
  end
end

---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Phases
return function(region, target)
  local plan = {}
  with_unit(target.name, { options = target.options, decisions = {} }, function()
    region = clone.region(region)
    local found, holders = find_uniformity(region, target), collectives.find(region)
    local cutter = { target = target, found = found, holders = holders, is_in_spine = {}, flags = {} }
    plan.spine = setmetatable(cutter, Cutter):cut(region, {})
    plan.has_marks = target.options.checked and next(found.contested) ~= nil
    if plan.has_marks then check_sharing(plan.spine, found.contested) end
    if not target.is_gpu then repeat_indices(plan.spine) end
    tidy.prune(plan.spine)
    if target.is_gpu then add_votes(plan.spine, holders, false) end
    plan.is_kept = find_kept(plan.spine, found)
  end)
  return plan
end
