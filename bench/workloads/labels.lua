---A mesh for each tissue of a segmented frog.
local expressions = require "bench.expressions"
local mc = require "mooncube"

local free_mesh = expressions.free_mesh

local SEGMENTATION = os.getenv("SEGMENTATION") or "../shared/volumes/metaimage/frogtissue.mhd"

---@param meshes table<integer, mc.Mesh>
local function release(meshes)
  for _, mesh in pairs(meshes) do free_mesh(mesh) end
end

---@param meshes table<integer, mc.Mesh>
---@param labels mc.Volume
---@param options mc.LabelOptions
---@return string? fault
local function fault_of(meshes, labels, options)
  local twins = labels.data.device ~= "cpu" and mc.label_meshes(labels:to("cpu"), options)
  for label, twin in pairs(twins or {}) do
    for _, name in ipairs({ "vertices", "faces" }) do
      local is_same = meshes[label] and meshes[label][name]:tobytes() == twin[name]:tobytes()
      if not is_same then return ("the CPU gives label %d other %s"):format(label, name) end
    end
  end
  for label, mesh in pairs(options.smooth and meshes or {}) do
    if not mesh:check().printable then return ("label %d is not printable"):format(label) end
  end
end

---@param device string
---@param options mc.LabelOptions
---@return bench.Job?
---@return string?
local function prepare(device, options)
  local file, reason = io.open(SEGMENTATION, "rb")
  if not file then return nil, reason .. " (set SEGMENTATION to VTK's frogtissue.mhd)" end
  file:close()
  local labels = mc.load_volume(SEGMENTATION, { device = device })

  local function inspect(meshes)
    local vertices, triangles = 0, 0
    for _, mesh in pairs(meshes) do vertices, triangles = vertices + #mesh.vertices, triangles + #mesh.faces end
    return {
      input_bytes = labels.data.size, output_bytes = 12 * (vertices + triangles),
      summary = ("%d vertices, %d triangles"):format(vertices, triangles), fault = fault_of(meshes, labels, options),
    }
  end
  local function run() return mc.label_meshes(labels, options) end
  return { run = run, release = release, inspect = inspect, peer_inputs = { samples = labels.data } }
end

---@type bench.Workload[]
return {
  {
    name = "labels/frog", targets = { cpu = { speedup = 3 }, cuda = {} },
    prepare = function(device) return prepare(device, {}) end,
  },
  {
    name = "labels/nets", targets = { cpu = { speedup = 1.5 }, cuda = { milliseconds = 30 } },
    prepare = function(device) return prepare(device, { smooth = 16 }) end,
  },
}
