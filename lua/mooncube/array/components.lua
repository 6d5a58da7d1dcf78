---The names `x`, `y`, `z` and `w` for places along a last axis, which arrays and kernels share.
local components = { PLACES = { x = 1, y = 2, z = 3, w = 4 } }

local SHORTEST, LONGEST = 2, 4

---@param name string
---@param extent integer? of the last axis, if there is one
---@return string? # why the array has no such component
function components.fault(name, extent)
  local least = math.max(components.PLACES[name], SHORTEST)
  if extent and extent >= least and extent <= LONGEST then return nil end
  return ("has no %s, which needs a last axis of %s%d"):format(name, least < LONGEST and least .. " to " or "", LONGEST)
end

return components
