---The inputs that workloads on scans, meshes and points share. Each is the same on every device.
local mc = require "mooncube"

local geometry = {}

geometry.MRI = os.getenv("MRI") or "/usr/share/mricron/templates/ch2better.nii.gz"
geometry.MRI_SHAPE = { 301, 370, 316 }
geometry.LEVEL = 80.5

---How many points, or rays, there are.
geometry.COUNT = 2 ^ 20

---Within this, a point of the cloud has about 32 others.
geometry.RADIUS = (32 / geometry.COUNT / (4 / 3 * math.pi)) ^ (1 / 3)

local NEAR_DEVIATION, RAY_DISTANCE = 2, 400

---@return string? reason why the MRI cannot be read
function geometry.why_no_mri()
  local file, reason = io.open(geometry.MRI, "rb")
  if not file then return reason .. " (install mricron-data, or set MRI)" end
  file:close()
end

---@param device string
---@return mc.Array? samples uint8
---@return string? reason why there are none
function geometry.mri(device)
  local reason = geometry.why_no_mri()
  if reason then return nil, reason end
  local data = mc.load_volume(geometry.MRI, { device = device }).data:eval()
  local is_expected = data.dtype == "uint8" and table.concat(data.shape, " ") == table.concat(geometry.MRI_SHAPE, " ")
  assert(is_expected, geometry.MRI .. " is not the scan that the targets are set for")
  return data
end

---The MRI's closed surface, in sample units: 4,034,088 triangles.
---@param device string
---@return mc.Mesh?
---@return string? reason why there is none
function geometry.surface(device)
  local samples, reason = geometry.mri(device)
  if not samples then return nil, reason end
  local surface = mc.marching_cubes(samples, geometry.LEVEL, { closed = true })
  samples:free()
  return surface
end

---@param distribution fun(shape: integer[], options: table): mc.Array
---@param seed integer
---@param device string
---@return mc.Array
local function random_vectors(distribution, seed, device)
  return distribution({ geometry.COUNT, 3 }, { seed = seed, dtype = "float32", device = device })
end

---@param vectors mc.Array
---@return mc.Array
local function normalized(vectors) return vectors / (vectors * vectors):sum(2, { keepdims = true }):sqrt() end

---Random vertices of a mesh, each moved by normal noise.
---@param surface mc.Mesh
---@return mc.Array points
function geometry.near(surface)
  local vertices = surface.vertices
  local rows = mc.random.integers(geometry.COUNT, { max = #vertices, seed = 1, device = vertices.device })
  return (vertices:take(rows, 1) + NEAR_DEVIATION * random_vectors(mc.random.normal, 2, vertices.device)):eval()
end

---From a sphere around the MRI, toward the middle half of each of its axes.
---@param device string
---@return mc.Array origins
---@return mc.Array directions of unit length
function geometry.rays(device)
  local size = mc.array(geometry.MRI_SHAPE, { dtype = "float32", device = device })
  local origins = (size / 2 + RAY_DISTANCE * normalized(random_vectors(mc.random.normal, 3, device))):eval()
  local targets = size * (0.25 + 0.5 * random_vectors(mc.random.uniform, 4, device))
  return origins, normalized(targets - origins):eval()
end

---Uniform in the unit cube.
---@param device string
---@return mc.Array points
function geometry.cloud(device) return random_vectors(mc.random.uniform, 5, device):eval() end

---A job's `peer_inputs`, with the mesh as `vertices` and as `faces` that count from 0.
---@param surface mc.Mesh
---@param others? table<string, mc.Array>
---@return table<string, mc.Array>
function geometry.for_peers(surface, others)
  local inputs = { vertices = surface.vertices, faces = surface.faces - surface.index_base }
  for name, array in pairs(others or {}) do inputs[name] = array end
  return inputs
end

return geometry
