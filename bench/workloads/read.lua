---The MRI's surface, read from a file in the page cache and welded.
local expressions = require "bench.expressions"
local folder = require "bench.folder"
local geometry = require "bench.geometry"
local mc = require "mooncube"

local free_mesh = expressions.free_mesh

---@param extension string
---@return bench.Workload
local function reading(extension)
  local function prepare()
    local surface, reason = geometry.surface("cpu")
    if not surface then return nil, reason end
    local path, vertex_count = folder.path("surface." .. extension), #surface.vertices
    surface:save(path)
    free_mesh(surface)
    local file = assert(io.open(path, "rb"))
    local file_size = file:seek("end")
    file:close()

    local function inspect(mesh)
      local is_right = #mesh.vertices == vertex_count and mesh:is_closed()
      return {
        input_bytes = file_size, output_bytes = 12 * (#mesh.vertices + #mesh.faces),
        summary = ("%d vertices, %d triangles"):format(#mesh.vertices, #mesh.faces),
        fault = not is_right and "it is not the closed surface that was written" or nil,
      }
    end
    local function run() return mc.load_mesh(path, { device = "cpu" }) end
    return { run = run, release = free_mesh, inspect = inspect }
  end
  return { name = "read/" .. extension, targets = { cpu = { speedup = 3 } }, prepare = prepare }
end

---@type bench.Workload[]
return { reading("stl"), reading("obj") }
