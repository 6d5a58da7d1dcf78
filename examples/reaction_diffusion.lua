---Grows a Gray-Scott pattern in a periodic cube, and saves a mesh of each frame.
---Usage: luajit examples/reaction_diffusion.lua [FOLDER [SIZE [FRAMES]]]
local mc = require "mooncube"

local folder, size, frames = arg[1] or "build", tonumber(arg[2] or 96), tonumber(arg[3] or 8)
assert(size and frames, "the size and the number of frames must be numbers")
local U_SPREAD, V_SPREAD, FEED, KILL = 0.12, 0.06, 0.037, 0.06
local STEPS, SEED_RADIUS, LEVEL = 400, 7, 0.2

---Food everywhere, and a rough ball of what eats it.
local sow = mc.kernel(function(u, v)
  local i, j, k = mc.tid()
  local is_inside = mc.length(mc.vec(i, j, k) - size / 2) < SEED_RADIUS
  u[i][j][k] = is_inside and 0.5 or 1
  v[i][j][k] = is_inside and 0.5 * mc.rand(1, ((i - 1) * size + j - 1) * size + k) or 0
end, { name = "sow" })

---@param a mc.Array
---@param i integer
---@param j integer
---@param k integer
---@return number
local function laplacian(a, i, j, k)
  local function before(n) return n == 1 and #a or n - 1 end
  local function after(n) return n == #a and 1 or n + 1 end
  return a[before(i)][j][k] + a[after(i)][j][k] + a[i][before(j)][k] + a[i][after(j)][k]
    + a[i][j][before(k)] + a[i][j][after(k)] - 6 * a[i][j][k]
end

local advance = mc.kernel(function(from, to)
  local i, j, k = mc.tid()
  local u, v = from.u[i][j][k], from.v[i][j][k]
  local eaten = u * v * v
  to.u[i][j][k] = u + U_SPREAD * laplacian(from.u, i, j, k) - eaten + FEED * (1 - u)
  to.v[i][j][k] = v + V_SPREAD * laplacian(from.v, i, j, k) + eaten - (FEED + KILL) * v
end, { name = "advance" })

local shape, single = { size, size, size }, { dtype = "float32" }
local now = { u = mc.empty(shape, single), v = mc.empty(shape, single) }
local spare = { u = mc.empty(shape, single), v = mc.empty(shape, single) }
sow:launch(shape, now.u, now.v)

for frame = 1, frames do
  for _ = 1, STEPS do
    advance:launch(shape, now, spare)
    now, spare = spare, now
  end
  local mesh, path = mc.marching_cubes(now.v, LEVEL, { closed = true }), ("%s/pattern-%02d.stl"):format(folder, frame)
  mesh:save(path)
  print(("%s: %d triangles, mean concentration %.6f"):format(path, #mesh.faces, now.v:mean():item()))
end
