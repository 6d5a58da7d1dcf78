---A PNG of the MRI's surface, against the time to mesh it.
local expressions = require "bench.expressions"
local geometry = require "bench.geometry"
local mc = require "mooncube"
local measure = require "bench.measure"

local free_mesh = expressions.free_mesh

---@param device string
---@return bench.Job?
---@return string?
local function prepare(device)
  local samples, reason = geometry.mri(device)
  if not samples then return nil, reason end
  local function extract() return mc.marching_cubes(samples, geometry.LEVEL, { closed = true }) end
  local surface, stem = extract(), os.tmpname()
  local path = stem .. ".png"
  os.remove(stem)

  local function inspect()
    local seconds = measure.median_time(extract, free_mesh)
    local picture = mc.load_image(path)
    local covered = picture:ne(picture[1][1]):any(3):astype("float64"):mean():item()
    return {
      input_bytes = 12 * (#surface.vertices + #surface.faces), output_bytes = picture.size,
      summary = ("%d triangles cover %.0f%% of the picture"):format(#surface.faces, 100 * covered),
      twin = { name = "meshing", summary = "", seconds = seconds },
      fault = (covered < 0.4 or covered > 0.81) and "the surface does not fill the picture as it should" or nil,
    }
  end
  local function run()
    surface:render(path)
    return path
  end
  return { run = run, release = os.remove, inspect = inspect }
end

---@type bench.Workload[]
return { { name = "picture/render", targets = { cpu = { speedup = 1 / 20 } }, prepare = prepare } }
