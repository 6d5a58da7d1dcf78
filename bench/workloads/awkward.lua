---Inputs that could make a tree's search visit everything, each against a plain query.
local mc = require "mooncube"
local measure = require "bench.measure"

---@alias bench.Query fun(): mc.Array

---@param name string
---@param against string
---@param speedup number
---@param make fun(): bench.Query, bench.Query the awkward query, and the other
---@return bench.Workload
local function workload(name, against, speedup, make)
  local function prepare()
    local awkward, other = make()
    local function inspect(answers)
      local other_answers = other()
      local seconds = measure.median_time(other, mc.free) * answers.size / other_answers.size
      return {
        input_bytes = 24 * answers.size, output_bytes = 8 * answers.size, summary = answers.size .. " queries",
        twin = { name = against, summary = "", seconds = seconds },
      }
    end
    return { run = awkward, release = mc.free, inspect = inspect }
  end
  return { name = "awkward/" .. name, targets = { cpu = { speedup = speedup } }, prepare = prepare }
end

---@param items mc.Array
---@param queries mc.Array
---@return bench.Query
local function closest(items, queries)
  local tree, stored = mc.bvh(items), queries:eval()
  return function() return (tree:closest(stored):eval()) end
end

---@return mc.Array
local function cloud() return mc.random.uniform({ 2 ^ 17, 3 }, { seed = 1, device = "cpu" }) end

---@return bench.Query, bench.Query
local function beside_open_sheets()
  local function waves(x, y, z) return mc.sin(x) * mc.cos(y) + mc.sin(z + x) end
  local sheets = mc.sample(waves, { shape = { 120, 120, 8 }, min = 0, max = { 60, 60, 3.5 }, device = "cpu" })
  local tree, steps = mc.bvh(sheets:marching_cubes(0.1)), mc.linspace(0, 3, 16, { device = "cpu" })
  local x, y, z = mc.meshgrid(steps + 20, steps + 20, steps + 2)
  local points = mc.stack({ x, y, z }, -1):eval()
  return function() return tree:signed_distance(points):eval() end, function() return tree:winding(points[1]):eval() end
end

return {
  workload("stray", "no stray point", 1 / 20, function()
    local points = cloud()
    return closest(mc.concat({ points, points:slice({ 1, 1 }) * 1e30 }), points), closest(points, points)
  end),
  workload("far", "near queries", 1 / 20, function()
    local points = cloud()
    return closest(points, (points - 0.5) * 1e30), closest(points, points)
  end),
  workload("open", "winding numbers", 5, beside_open_sheets),
}
