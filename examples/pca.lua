---Finds the plane that noisy points in five dimensions lie near. Usage: luajit examples/pca.lua
local mc = require "mooncube"

local COUNT, NOISE = 20000, 0.05
local PLANE = { { 0.6, 0, 0.8, 0, 0 }, { 0, 0.28, 0, 0, 0.96 } } -- orthonormal rows

---@param points mc.Array one in each row
---@return mc.Array centre
---@return mc.Array axes in rows, the widest first
---@return mc.Array deviations along each
local function principal_components(points)
  local centre = points:mean(1)
  local centred = points - centre
  local variances, axes = (centred:transpose():matmul(centred) / (#points - 1)):eigh()
  return centre, axes:transpose():flip(1), variances:flip(1):relu():sqrt()
end

local in_plane = mc.random.normal({ COUNT, 2 }, { seed = 1 }) * mc.array({ 3, 1 })
local points = in_plane:matmul(PLANE) + mc.random.normal({ COUNT, 5 }, { mean = 10, std = NOISE, seed = 2 })

local centre, axes, deviations = principal_components(points)
local kept = axes:slice({ 1, 2 })
local scores = kept:matvec(points - centre)
local lost = (scores:vecmat(kept) + centre - points):length()

print(("Deviations: %.2f %.2f %.2f %.2f %.2f"):format(unpack(deviations:totable())))
print(("Cosines with the true axes: %.4f %.4f"):format(unpack(kept:dot(PLANE):abs():totable())))
print(("RMS error with two components: %.3f"):format((lost * lost):mean():sqrt():item()))
