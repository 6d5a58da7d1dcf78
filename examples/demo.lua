---Meshes a ball of gyroid lattice. Usage: luajit examples/demo.lua [OUTPUT.stl or OUTPUT.ply]
local ffi = require "ffi"
local mc = require "mooncube"

local output = arg[1] or "build/demo.stl"
local N, SPACING = 128, 0.5 -- samples along an axis, and millimetres between them
local RADIUS, PERIOD, WALL = 30, 20, 2.5
local FIRST = -(N - 1) * SPACING / 2

---Roughly the distance to the solid's surface: negative inside a wall and within the ball.
---@param x number
---@param y number
---@param z number
---@return number
local function distance(x, y, z)
  local k = 2 * math.pi / PERIOD
  local gyroid = math.sin(k * x) * math.cos(k * y) + math.sin(k * y) * math.cos(k * z)
    + math.sin(k * z) * math.cos(k * x)
  return math.max(math.abs(gyroid) / (1.5 * k) - WALL / 2, math.sqrt(x * x + y * y + z * z) - RADIUS)
end

local samples = ffi.new("float[?]", N ^ 3)
for i = 0, N - 1 do
  for j = 0, N - 1 do
    for k = 0, N - 1 do
      samples[(i * N + j) * N + k] = distance(FIRST + i * SPACING, FIRST + j * SPACING, FIRST + k * SPACING)
    end
  end
end
local field = mc.from_string(ffi.string(samples, ffi.sizeof(samples)), { N, N, N }, { dtype = "float32" })
local volume = mc.volume(field, { spacing = { SPACING, SPACING, SPACING }, origin = { FIRST, FIRST, FIRST } })

local started = mc.clock()
local mesh = mc.marching_cubes(volume, 0, { inside = "below", closed = true })
mc.synchronize()
local milliseconds = (mc.clock() - started) * 1000
mesh:save(output)

print(("Meshed %d^3 samples on %s in %.1f ms"):format(N, field.device, milliseconds))
print(("%d vertices, %d triangles, %s"):format(#mesh.vertices, #mesh.faces, mesh:is_closed() and "closed" or "open"))
print(("Area %.0f mm^2, volume %.0f mm^3"):format(mesh:area(), mesh:volume()))
print("Saved " .. output)
