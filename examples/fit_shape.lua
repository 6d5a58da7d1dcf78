---Turns a ball into a brick, by gradients that go from the mesh's vertices back through marching cubes to the field.
---Usage: luajit examples/fit_shape.lua [output.ply]
local mc = require "mooncube"

local GRID, STEPS = { shape = 32, min = -1, max = 1, dtype = "float32" }, 100
local HALF_SIDES, ROUNDING = mc.array({ 0.7, 0.45, 0.25 }), 0.1 -- a box, and how far the brick stands out from it

---@param points mc.Array one in each row
---@return mc.Array # from the brick's surface
local function distance_to_brick(points)
  local beyond = points:abs() - HALF_SIDES
  return beyond:relu():length() + beyond:max(2):minimum(0) - ROUNDING
end

local ball = mc.sample(function(x, y, z) return mc.sqrt(x * x + y * y + z * z) - 0.7 end, GRID)

---Only samples next to the surface have a gradient. Smoothing the change makes their neighbours move with them.
---@param change mc.Array
---@return mc.Mesh
local function surface(change)
  local field = ball.data + mc.volume(change, { like = ball }):smooth(0.1).data
  return mc.volume(field, { like = ball }):marching_cubes(0, { inside = "below", closed = true })
end

---@param change mc.Array
---@return mc.Array
local function loss(change) return (distance_to_brick(surface(change).vertices) ^ 2):mean() end

---@param title string
---@param change mc.Array
local function report(title, change)
  local mesh, distance = surface(change), loss(change):sqrt():item()
  print(("%s: RMS distance %.4f, volume %.4f, area %.4f"):format(title, distance, mesh:volume(), mesh:area()))
end

local change = mc.zeros(ball.shape, { dtype = "float32" })
report("Before", change)
local optimiser, gradient = mc.adam(change, { beta1 = 0.5, beta2 = 0.9 }), mc.grad(loss)
for step = 1, STEPS do
  optimiser.rate = 0.03 * (1 - (step - 1) / STEPS)
  optimiser:step(gradient(change))
end
report("After", change)
if arg[1] then surface(change):save(arg[1]) end
