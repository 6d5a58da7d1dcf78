---Inputs, expressions and the like that several families of workloads share.
local mc = require "mooncube"

local expressions = {}

local SIDES, MODULUS, PERIOD = { cpu = 8192, cuda = 16384 }, 1021, 64

---A square of multiples of 1/1024 between 0 and 1, which every library computes alike.
---@param device string
---@param down integer
---@param across integer
---@return mc.Array
local function square(device, down, across)
  local line = mc.arange(0, SIDES[device] - 1, 1, { dtype = "int32", device = device })
  return (((line:unsqueeze(2) * down + line * across) % MODULUS):astype("float32") / 1024):eval()
end

---@param device string
---@return mc.Array x
---@return mc.Array y
function expressions.inputs(device) return square(device, 389, 613), square(device, 127, 881) end

---@param x mc.Array
---@param y mc.Array
---@return mc.Array
function expressions.chain(x, y) return mc.tanh(x * y + 0.5) * mc.exp(-x * x) + mc.sqrt(mc.abs(y)) end

---@param shape integer[]
---@param device string
---@return mc.Array
function expressions.gyroid(shape, device)
  local last = {}
  for axis, extent in ipairs(shape) do last[axis] = 0.1 + (extent - 1) * 2 * math.pi / PERIOD end
  return mc.sample(function(x, y, z) return x:sin() * y:cos() + y:sin() * z:cos() + z:sin() * x:cos() end,
    { shape = shape, min = 0.1, max = last, dtype = "float32", device = device }).data:eval()
end

---Of each workload that takes a gradient.
---@type table<string, bench.Target>
expressions.GRADIENT_TARGETS = { cpu = { forward = 4 }, cuda = { forward = 4, speedup = 0.95 } }

---@param mesh mc.Mesh
function expressions.free_mesh(mesh)
  for _, name in ipairs({ "vertices", "faces", "normals" }) do
    if mesh[name] then mesh[name]:free() end
  end
end

---As peers/mesh.py does.
---@param mesh mc.Mesh
---@return string
function expressions.summarize_mesh(mesh) return ("%d vertices, %d triangles"):format(#mesh.vertices, #mesh.faces) end

return expressions
