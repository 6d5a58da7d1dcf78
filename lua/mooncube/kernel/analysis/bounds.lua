---Moves checks to the launch, where one comparison covers every thread: those on a constant added to a coordinate, to
---the lane, or to the counter of a loop with constant bounds.
local handle = require "mooncube.core.handle"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"

local bounds = {}

---An array's extent, or a constant one, is at least the launch's along `axis`, if there is one, plus `margin`.
---@class mc.kernel.Bound
---@field input? integer
---@field along? integer the array's axis
---@field extent? integer
---@field axis? integer
---@field margin integer
---@field holds boolean in the launches that the code suits

---@param bound mc.kernel.Bound
---@param shape any a C `mc_shape`
---@param found any[]
---@return boolean
local function holds(bound, shape, found)
  local extent = bound.extent or handle.describe("launch", found[bound.input]).shape.extent[bound.along - 1]
  return (bound.axis and shape.extent[bound.axis - 1] or 0) + bound.margin <= extent
end

---@param value mc.kernel.Statement?
---@return integer? least nil if it is unknown
---@return integer greatest beyond the launch's extent, for a coordinate
local function reach_of(value)
  if not value then return 0, 0 end
  if value.op == "tid" or value.op == "lane" then return 1, rawget(value, "last") or 0 end
  local last = value.op == "iteration" and ir.last_round(value)
  return last and 0 or nil, last or 0
end

---@param check mc.kernel.Statement
---@return mc.kernel.Bound?
local function bound_of(check)
  local base, shift = scalars.without_shift(check.bound.offset)
  local extent = check.bound.extent
  local least, greatest = reach_of(base)
  if not least or least + shift < 0 then return nil end
  local bound = { axis = base and rawget(base, "axis"), margin = greatest + shift + 1 }
  if type(extent) == "number" then
    bound.extent = extent
  elseif extent.op == "word" and extent.array then
    bound.input, bound.along = extent.array.input, extent.axis
  end
  return (bound.extent or bound.input) and bound or nil
end

---Removes the checks that no thread of this launch can fail.
---@param region mc.kernel.Region
---@param shape any
---@param found any[]
---@return mc.kernel.Bound[]
function bounds.hoist(region, shape, found)
  local list, widest = {}, {}
  tidy.rewrite(region, function(statement)
    local bound = statement.op == "check" and statement.bound and bound_of(statement)
    if not bound then return nil end
    bound.holds = holds(bound, shape, found)
    local key = ("%s %s %s %s %s"):format(bound.input, bound.along, bound.extent, bound.axis, bound.holds)
    if not widest[key] then widest[key], list[#list + 1] = bound, bound end
    widest[key].margin = (bound.holds and math.max or math.min)(widest[key].margin, bound.margin)
    return bound.holds and {} or nil
  end)
  return list
end

---@param list mc.kernel.Bound[]
---@param shape any
---@param found any[]
---@return boolean
function bounds.are_alike(list, shape, found)
  for n = 1, #list do
    if holds(list[n], shape, found) ~= list[n].holds then return false end
  end
  return true
end

return bounds
