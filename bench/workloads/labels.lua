---A mesh for each tissue of a segmented frog.
local mc = require "mooncube"

local SEGMENTATION = os.getenv("SEGMENTATION") or "../shared/volumes/metaimage/frogtissue.mhd"

---@param meshes table<integer, mc.Mesh>
local function release(meshes)
  for _, mesh in pairs(meshes) do
    mesh.vertices:free()
    mesh.faces:free()
  end
end

---@return bench.Job?
---@return string?
local function prepare()
  local file, reason = io.open(SEGMENTATION, "rb")
  if not file then return nil, reason .. " (set SEGMENTATION to VTK's frogtissue.mhd)" end
  file:close()
  local labels = mc.load_volume(SEGMENTATION, { device = "cpu" })

  local function inspect(meshes)
    local vertices, triangles = 0, 0
    for _, mesh in pairs(meshes) do vertices, triangles = vertices + #mesh.vertices, triangles + #mesh.faces end
    local summary = ("%d vertices, %d triangles"):format(vertices, triangles)
    return { input_bytes = labels.data.size, output_bytes = 12 * (vertices + triangles), summary = summary }
  end
  local function run() return mc.label_meshes(labels) end
  return { run = run, release = release, inspect = inspect, peer_inputs = { samples = labels.data } }
end

---@type bench.Workload[]
return { { name = "labels/frog", targets = { cpu = { speedup = 3 } }, prepare = prepare } }
