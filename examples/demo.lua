---Meshes a ball of gyroid lattice in three hoops. Usage: luajit examples/demo.lua [OUTPUT.stl or OUTPUT.ply]
local mc = require "mooncube"

local sdf = mc.sdf
local output = arg[1] or "build/demo.stl"
local N = 192 -- samples along an axis
local RADIUS, PERIOD, WALL, HOOP, FILLET = 30, 20, 2, 1.8, 1.5 -- millimetres

---Roughly the distance to the solid's surface: negative inside it.
---@param x mc.Array
---@param y mc.Array
---@param z mc.Array
---@return mc.Array
local function distance(x, y, z)
  local ball = sdf.sphere({ x, y, z }, RADIUS)
  -- Near the ball's surface the walls turn to meet it squarely, so that the cut leaves no feather edge.
  local scale = sdf.union(1, (RADIUS - WALL) / (RADIUS + ball), WALL / RADIUS)
  local lattice = sdf.intersect(sdf.gyroid({ scale * x, scale * y, scale * z }, PERIOD, WALL), ball)
  local hoops = sdf.torus({ x, y, z }, RADIUS, HOOP)
  hoops = sdf.union(hoops, sdf.torus({ y, z, x }, RADIUS, HOOP))
  hoops = sdf.union(hoops, sdf.torus({ z, x, y }, RADIUS, HOOP))
  return sdf.union(lattice, hoops, FILLET)
end

local reach = RADIUS + 2 * HOOP
local started = mc.clock()
local volume = mc.sample(distance, { shape = { N, N, N }, min = -reach, max = reach, dtype = "float32" })
local mesh = mc.marching_cubes(volume, 0, { inside = "below", method = "dual" }) -- the field is never stored
mc.synchronize()
local milliseconds = (mc.clock() - started) * 1000
mesh:save(output)
local preview = output:gsub("%.%w+$", ".png")
local radii = (mesh.vertices ^ 2):sum(2):sqrt()
mesh:color_by(radii, { range = { RADIUS / 2, reach } }):render(preview, { colorbar = false })

print(("Sampled and meshed %d^3 points on %s in %.1f ms"):format(N, volume.data.device, milliseconds))
print(("%d vertices, %d triangles, %s"):format(#mesh.vertices, #mesh.faces, mesh:is_closed() and "closed" or "open"))
print(("Area %.0f mm^2, volume %.0f mm^3"):format(mesh:area(), mesh:volume()))
print("Saved " .. output)
print("Drew " .. preview)
