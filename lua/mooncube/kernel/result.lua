---Finds a store with which a row of threads fills a run of memory. The CPU can then write that run past its cache.
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"

---@class mc.kernel.Result
---@field store mc.kernel.Statement
---@field indices { axis?: integer, shift: integer }[] each is a constant, plus the coordinate on `axis` if there is one

---@param store mc.kernel.Statement
---@param target mc.kernel.Target
---@return mc.kernel.Result?
local function along_rows(store, target)
  local indices = {}
  for n = 1, store.rank do
    local base, shift = scalars.without_shift(store.args[n])
    if base and base.op ~= "tid" then return nil end
    indices[n] = { axis = base and base.axis, shift = shift }
    if (indices[n].axis == target.axes) ~= (n == target.unit_axes[store.array]) then return nil end
  end
  return target.unit_axes[store.array] and { store = store, indices = indices } or nil
end

---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Result?
return function(region, target)
  if target.is_gpu or not target.is_independent then return nil end
  local accesses, may_end_early = {}, false
  ir.walk(region, function(statement)
    may_end_early = may_end_early or statement.op == "check"
    if statement.array then accesses[statement.array] = (accesses[statement.array] or 0) + 1 end
  end)
  for _, statement in ipairs(may_end_early and {} or region) do
    local result = statement.op == "store" and accesses[statement.array] == 1 and along_rows(statement, target)
    if result then return result end
  end
  return nil
end
