---Meshes a ball of gyroid lattice in three hoops. Usage: luajit examples/demo.lua [OUTPUT.stl or OUTPUT.ply]
local mc = require "mooncube"

local output = arg[1] or "build/demo.stl"
local N = 192 -- samples along an axis
local RADIUS, PERIOD, WALL, HOOP, FILLET = 30, 20, 2, 1.8, 1.5 -- millimetres

---A union whose seam is rounded.
---@param a mc.Array
---@param b mc.Array
---@return mc.Array
local function blend(a, b) return mc.minimum(a, b) - mc.relu(FILLET - mc.abs(a - b)) ^ 2 / (4 * FILLET) end

---The distance to a ring that lies in the plane of `u` and `v`.
---@param u mc.Array
---@param v mc.Array
---@param height mc.Array
---@return mc.Array
local function hoop(u, v, height)
  local outward = mc.sqrt(u * u + v * v) - RADIUS
  return mc.sqrt(outward * outward + height * height) - HOOP
end

---Roughly the distance to the solid's surface: negative inside it.
---@param x mc.Array
---@param y mc.Array
---@param z mc.Array
---@return mc.Array
local function distance(x, y, z)
  local k = 2 * math.pi / PERIOD
  local gyroid = mc.sin(k * x) * mc.cos(k * y) + mc.sin(k * y) * mc.cos(k * z) + mc.sin(k * z) * mc.cos(k * x)
  local walls, ball = mc.abs(gyroid) / (1.5 * k) - WALL / 2, mc.sqrt(x * x + y * y + z * z) - RADIUS
  return blend(mc.maximum(walls, ball), hoop(x, y, z):minimum(hoop(y, z, x)):minimum(hoop(z, x, y)))
end

local reach = RADIUS + 2 * HOOP
local started = mc.clock()
local volume = mc.sample(distance, { shape = { N, N, N }, min = -reach, max = reach, dtype = "float32" })
local mesh = mc.marching_cubes(volume, 0, { inside = "below", closed = true }) -- the field is never stored
mc.synchronize()
local milliseconds = (mc.clock() - started) * 1000
mesh:save(output)
local preview = output:gsub("%.%w+$", ".png")
mesh:render(preview)

print(("Sampled and meshed %d^3 points on %s in %.1f ms"):format(N, volume.data.device, milliseconds))
print(("%d vertices, %d triangles, %s"):format(#mesh.vertices, #mesh.faces, mesh:is_closed() and "closed" or "open"))
print(("Area %.0f mm^2, volume %.0f mm^3"):format(mesh:area(), mesh:volume()))
print("Saved " .. output)
print("Drew " .. preview)
