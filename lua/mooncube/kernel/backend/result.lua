---Finds a store with which a row of threads fills a run of memory. The CPU can then write that run past its cache,
---and fetch the runs that later rows will read.
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local scalars = require "mooncube.kernel.scalars"

---@class mc.kernel.Run
---@field access mc.kernel.Statement a load or a store
---@field indices { axis?: integer, shift: integer }[] each is a constant, plus the coordinate on `axis` if there is one

---@class mc.kernel.Result: mc.kernel.Run
---@field leaders mc.kernel.Run[] for each array that is read in runs, the one that meets new elements first

---@param access mc.kernel.Statement
---@param target mc.kernel.Target
---@return mc.kernel.Run?
local function along_rows(access, target)
  local indices = {}
  for n = 1, access.rank do
    local base, shift = scalars.without_shift(access.args[n])
    if base and base.op ~= "tid" then return nil end
    indices[n] = { axis = base and base.axis, shift = shift }
    if (indices[n].axis == target.axes) ~= (n == target.unit_axes[access.array]) then return nil end
  end
  return target.unit_axes[access.array] and { access = access, indices = indices } or nil
end

---@param run mc.kernel.Run
---@param other mc.kernel.Run of the same array
---@return boolean
local function is_ahead(run, other)
  for n, index in ipairs(run.indices) do
    if index.shift ~= other.indices[n].shift then return index.shift > other.indices[n].shift end
  end
  return false
end

---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Run[]
local function find_leaders(region, target)
  local leaders, places = {}, {}
  for _, statement in ipairs(region) do
    local run = statement.op == "load" and along_rows(statement, target)
    if run then
      local place = places[statement.array] or #leaders + 1
      places[statement.array] = place
      if not leaders[place] or is_ahead(run, leaders[place]) then leaders[place] = run end
    end
  end
  return leaders
end

---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Result?
return function(region, target)
  if target.is_gpu or not target.is_independent then return nil end
  local accesses, may_end_early = {}, false
  ir.walk(region, function(statement)
    may_end_early = may_end_early or kinds[statement.op].may_end_thread or false
    if statement.array then accesses[statement.array] = (accesses[statement.array] or 0) + 1 end
  end)
  for _, statement in ipairs(may_end_early and {} or region) do
    local run = statement.op == "store" and accesses[statement.array] == 1 and along_rows(statement, target)
    if run then return { access = statement, indices = run.indices, leaders = find_leaders(region, target) } end
  end
  return nil
end
