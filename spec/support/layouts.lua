-- The same 3-d array, laid out otherwise in memory.
local layouts = {}

local ORDERS = { { 1, 2, 3 }, { 1, 3, 2 }, { 2, 1, 3 }, { 2, 3, 1 }, { 3, 1, 2 }, { 3, 2, 1 } }

-- With its axes in any order, and now and then one of them backwards.
function layouts.any(random, a)
  local order, back, flipped = random:pick(ORDERS), {}, random:chance(0.25) and random:integer(1, 3)
  for place, axis in ipairs(order) do back[axis] = place end
  if flipped then a = a:flip(flipped) end
  local permuted = a:permute(order)
  local stored = require("mooncube").empty(permuted.shape, { dtype = a.dtype, device = a.device })
  stored:assign(permuted)
  return flipped and stored:permute(back):flip(flipped) or stored:permute(back)
end

return layouts
