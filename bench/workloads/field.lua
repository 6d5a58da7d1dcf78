---Signed distances to the MRI's surface, from the mesh to the stored field. The time includes the tree.
local geometry = require "bench.geometry"
local mc = require "mooncube"

local CHECKED = 2 ^ 15

---The surface was made from the samples, so they tell every sign. Some magnitudes are asked of the CPU one by one.
---@param field mc.Array
---@param surface mc.Mesh
---@param step integer
---@param band number
---@return string? fault
local function find_fault(field, surface, step, band)
  local every = { 1, -1, step }
  local is_inside = assert(geometry.mri(field.device)):slice(every, every, every):gt(geometry.LEVEL)
  local wrong = field:lt(0):ne(is_inside):sum():item()
  if wrong > 0 then return ("%d signs are wrong"):format(wrong) end

  local places = mc.random.integers(CHECKED, { max = field.size, seed = 1, device = "cpu" })
  local points = (mc.stack({ mc.unravel_index(places, field.shape) }, 2) - 1):astype("float64") * step
  local expected = mc.bvh(surface:to("cpu")):closest(points):minimum(band):astype("float32")
  wrong = field:to("cpu"):flatten():take(places):abs():ne(expected):sum():item()
  return wrong > 0 and ("%d of %d distances differ from the CPU's"):format(wrong, CHECKED) or nil
end

---@param step integer between the MRI's samples that are taken
---@param band? number
---@return fun(device: string): bench.Job?, string?
local function on_grid(step, band)
  return function(device)
    local surface, reason = geometry.surface(device)
    if not surface then return nil, reason end
    local shape = {}
    for axis, extent in ipairs(geometry.MRI_SHAPE) do shape[axis] = math.ceil(extent / step) end
    local grid = mc.volume(mc.zeros(shape, { device = device }), { spacing = step })

    local function inspect(field)
      return {
        input_bytes = 12 * (#surface.vertices + #surface.faces),
        output_bytes = 4 * field.size,
        summary = ("%.2f to %.2f"):format(field:min():item(), field:max():item()),
        fault = find_fault(field, surface, step, band or math.huge),
      }
    end
    local function run() return surface:distance_field({ like = grid, band = band }).data:eval() end
    return { run = run, release = mc.free, inspect = inspect, peer_inputs = geometry.for_peers(surface) }
  end
end

---@type bench.Workload[]
return {
  { name = "field/dense", targets = { cpu = { speedup = 4 }, cuda = { milliseconds = 200 } }, prepare = on_grid(2) },
  { name = "field/band", targets = { cpu = { speedup = 4 }, cuda = { milliseconds = 100 } }, prepare = on_grid(1, 3) },
}
