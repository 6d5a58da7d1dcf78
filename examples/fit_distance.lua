---Fits a network to points on a torus, so that it gives the signed distance from their surface, and meshes it.
---Usage: luajit examples/fit_distance.lua [OUTPUT.ply]
local mc = require "mooncube"

local RING, TUBE = 0.6, 0.25
local WIDTHS, POINTS, STEPS = { 3, 32, 32, 1 }, 256, 400
local FLOAT = "float32"

---@param shape integer[]
---@param bound number
---@param seed integer
---@return mc.Array
local function uniform(shape, bound, seed)
  return mc.random.uniform(shape, { min = -bound, max = bound, dtype = FLOAT, seed = seed })
end

-- What a scanner would give: points on the surface, and the normals there.
local around, across = uniform({ POINTS }, math.pi, 1), uniform({ POINTS }, math.pi, 2)
local outward = mc.stack({ around:cos(), around:sin(), around * 0 }, 2)
local normals = mc.stack({ around:cos() * across:cos(), around:sin() * across:cos(), across:sin() }, 2):eval()
local points = (RING * outward + TUBE * normals):eval()

local layers = {}
for n = 1, #WIDTHS - 1 do
  local inputs, outputs = WIDTHS[n], WIDTHS[n + 1]
  layers[n] = {
    weights = uniform({ outputs, inputs }, n == 1 and 2 or 1 / math.sqrt(inputs), 10 + n),
    bias = uniform({ outputs }, n == 1 and math.pi or 0.1, 20 + n),
    activation = n < #WIDTHS - 1 and "sin" or nil,
  }
end

---@param own mc.Layer[]
---@param x mc.Array
---@return mc.Array # the field's gradient at each point
local function slopes(own, x)
  return (mc.grad(function(at) return mc.mlp(at, own):sum() end)(x))
end

---The field is zero at the points and rises along their normals. The eikonal term makes it a distance elsewhere.
local loss = mc.value_and_grad(function(own, anywhere)
  local off, turned, stretched = mc.mlp(points, own), slopes(own, points) - normals, slopes(own, anywhere):length() - 1
  return 30 * (off * off):mean() + turned:dot(turned):mean() + 0.2 * (stretched * stretched):mean()
end, { wrt = 1 })

local optimiser = mc.adam(layers, { rate = 0.004 })
for step = 1, STEPS do
  local value, gradients = loss(layers, uniform({ POINTS, 3 }, 1, 100 + step))
  optimiser:step(gradients)
  if step % 100 == 0 then print(("Step %d: loss %.5f"):format(step, value:item())) end
end

local field = mc.sample(function(x, y, z)
  return mc.mlp(mc.stack({ x, y, z }, -1), layers):squeeze(4)
end, { shape = 96, min = -1, max = 1, dtype = FLOAT })
local mesh = mc.marching_cubes(field, 0, { inside = "below" })
if arg[1] then mesh:save(arg[1]) end

local from_ring = mesh.vertices:slice({}, { 1, 2 }):length() - RING
local miss = mc.stack({ from_ring, mesh.vertices:slice({}, 3) }, 2):length() - TUBE
local holes = 1 - (#mesh.vertices - #mesh.faces / 2) / 2 -- by Euler's formula
print(("Mesh: closed %s, pieces %d, holes %g"):format(mesh:is_closed(), #mesh:components(), holes))
print(("It has volume %.4f and area %.4f"):format(mesh:volume(), mesh:area()))
print(("Its vertices are at most %.4f from the torus"):format(miss:abs():max():item()))
