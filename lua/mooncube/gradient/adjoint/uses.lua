---How a kernel uses each array, which decides whether it has an adjoint, and of what kind.
local races = require "mooncube.kernel.analysis.races"
local scalars = require "mooncube.kernel.scalars"
local statement_kinds = require "mooncube.kernel.kinds"

---@class mc.kernel.Use
---@field kinds table<string, string> "load", "store" and the atomics' names, each with a place in the source;
---an intrinsic's reading counts as a load
---@field is_written boolean
---@field is_replayed boolean whether threads read what they store
---@field is_own boolean whether the indices show that no two threads meet at an element
---@field is_once boolean whether they show that a thread stores to an element at most once
---@field extreme? "min"|"max"
---@field problem? string why it has no gradient
---@field is_fatal? boolean whether the problem also keeps the kernel from being run again alike

local RULE = "each float array must be only read, only updated by one of atomic_add, atomic_min and atomic_max, or "
  .. "stored at elements that are the thread's own"

---@param accesses mc.kernel.Statement[]
---@param looped table<mc.kernel.Statement, boolean>
---@return boolean
local function is_once(accesses, looped)
  local seen = {}
  for _, access in ipairs(accesses) do
    local shifts = {}
    for axis = 1, access.rank do
      local base, shift = scalars.without_shift(access.args[axis])
      if base ~= scalars.without_shift(accesses[1].args[axis]) then return false end
      shifts[axis] = shift
    end
    local key = table.concat(shifts, " ")
    if looped[access] or seen[key] then return false end
    seen[key] = true
  end
  return true
end

---@param accesses mc.kernel.Statement[]
---@param axes integer
---@param looped table<mc.kernel.Statement, boolean>
---@param is_used table<mc.kernel.Statement, true>
---@return mc.kernel.Use
local function summarize(accesses, axes, looped, is_used)
  local kinds, first = {}, accesses[1]
  local use = { kinds = kinds, is_own = races.is_own(accesses, axes), is_once = is_once(accesses, looped) }
  for _, access in ipairs(accesses) do
    local kind = access.op == "atomic" and access.name or statement_kinds[access.op].reads and "load" or access.op
    kinds[kind], use.is_written = access.place, use.is_written or statement_kinds[access.op].writes or false
    local is_mixed = (access.op == "atomic" or first.op == "atomic") and access.name ~= first.name
    if kind == "exch" or kind == "cas" or is_mixed then use.problem = ("%s: %s"):format(access.place, RULE) end
    if access.op == "atomic" and is_used[access] then
      use.problem, use.is_fatal = access.place .. ": the result of an atomic depends on the order of the threads", true
      break
    end
  end
  use.is_replayed = kinds.load ~= nil and use.is_written
  use.is_fatal, use.extreme = use.is_fatal or use.is_replayed, kinds.min and "min" or kinds.max and "max"
  return use
end

---@param region mc.kernel.Region
---@param axes integer of the launch
---@return table<mc.kernel.Array, mc.kernel.Use>
return function(region, axes)
  local accesses, looped, is_used, uses = {}, {}, {}, {}
  local function visit(list, in_loop)
    for _, statement in ipairs(list) do
      for _, arg in ipairs(statement.op ~= "print" and statement.args or {}) do is_used[arg] = true end
      if statement.array then
        accesses[statement.array], looped[statement] = accesses[statement.array] or {}, in_loop
        table.insert(accesses[statement.array], statement)
      end
      visit(statement.body or {}, in_loop or statement.op == "loop")
      visit(statement.otherwise or {}, in_loop)
    end
  end
  visit(region, false)
  for array, list in pairs(accesses) do uses[array] = summarize(list, axes, looped, is_used) end
  return uses
end
