---The trilinear and dual methods on the MRI, against the classic one.
local expressions = require "bench.expressions"
local geometry = require "bench.geometry"
local mc = require "mooncube"
local measure = require "bench.measure"

local free_mesh, summarize = expressions.free_mesh, expressions.summarize_mesh

---@param method "trilinear"|"dual"
---@param most number times the classic method's time
---@return bench.Workload
local function workload(method, most)
  local function prepare(device)
    local samples, reason = geometry.mri(device)
    if not samples then return nil, reason end
    local function extract(field) return mc.marching_cubes(field, geometry.LEVEL, { method = method }) end

    local function inspect(mesh)
      local outcome = { ---@type bench.Outcome
        input_bytes = samples.size, output_bytes = 4 * (mesh.vertices.size + mesh.faces.size),
        summary = summarize(mesh),
      }
      local seconds = measure.median_time(function() return mc.marching_cubes(samples, geometry.LEVEL) end, free_mesh)
      outcome.twin = { name = "classic", summary = "", seconds = seconds }
      local expected = device == "cpu" and mesh or extract(samples:to("cpu"))
      for _, name in ipairs({ "vertices", "faces" }) do
        if mesh[name]:tobytes() ~= expected[name]:tobytes() then outcome.fault = "the CPU gives other " .. name end
      end
      return outcome
    end
    return { run = function() return extract(samples) end, release = free_mesh, inspect = inspect }
  end
  local target = { speedup = 1 / most }
  return { name = "method/" .. method, targets = { cpu = target, cuda = target }, prepare = prepare }
end

return { workload("trilinear", 2), workload("dual", 5) }
