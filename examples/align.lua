---Aligns point clouds by a rotation and a shift, with and without known pairs. Usage: luajit examples/align.lua
local mc = require "mooncube"

local COUNT, ICP_STEPS = 300, 12

---Kabsch's method: the rotation and shift that bring each row of `from` nearest to that row of `to`.
---@param from mc.Array
---@param to mc.Array
---@return mc.Array rotation
---@return mc.Array shift
local function fit(from, to)
  local from_centre, to_centre = from:mean(1), to:mean(1)
  local u, _, vt = (to - to_centre):transpose():matmul(from - from_centre):svd()
  -- Where the best fit is a reflection, the best rotation gives up the direction that matters least.
  local handedness = u:matmul(vt):det():item() < 0 and -1 or 1
  local rotation = (u * mc.array({ 1, 1, handedness })):matmul(vt)
  return rotation, to_centre - rotation:matvec(from_centre)
end

---@param points mc.Array
---@param cloud mc.Array
---@return mc.Array nearest the point of `cloud` for each of `points`
local function nearest(points, cloud)
  local gaps = points:unsqueeze(2) - cloud
  return cloud:take((gaps * gaps):sum(3):argmin(2))
end

---Iterative closest points, for clouds that are roughly aligned already.
---@param from mc.Array
---@param to mc.Array in any order
---@return mc.Array rotation
---@return mc.Array shift
local function fit_unpaired(from, to)
  local rotation, shift = mc.eye(3), to:mean(1) - from:mean(1)
  for _ = 1, ICP_STEPS do rotation, shift = fit(from, nearest(rotation:matvec(from) + shift, to)) end
  return rotation, shift
end

---@param title string
---@param rotation mc.Array
---@param shift mc.Array
local function report(title, rotation, shift)
  local q = mc.quat.from_matrix(rotation)
  local degrees = math.deg(2 * math.atan2(q:slice({ 1, 3 }):length():item(), q[4]))
  print(("%s: %.2f degrees, determinant %.3f, shift %.3f %.3f %.3f"):format(title, degrees, rotation:det():item(),
    unpack(shift:totable())))
end

local cloud = mc.random.uniform({ COUNT, 3 }, { min = -1, max = 1, seed = 1 }) * mc.array({ 3, 2, 0.5 })

---@param points mc.Array
---@param degrees number
---@return mc.Array
local function moved(points, degrees)
  return mc.quat.rotate(mc.quat.from_axis_angle({ 1, 2, 2 }, math.rad(degrees)), points) + mc.array({ 4, -1, 0.5 })
end

report("Paired", fit(cloud, moved(cloud, 130)))
report("Mirrored", fit(cloud, moved(cloud * mc.array({ 1, 1, -1 }), 130)))
report("Unpaired", fit_unpaired(cloud, moved(cloud, 12):flip(1)))
