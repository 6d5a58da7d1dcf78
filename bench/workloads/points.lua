---A hash grid of the cloud, and a kernel that counts the neighbours of each point.
local geometry = require "bench.geometry"
local mc = require "mooncube"

local count_neighbours = mc.kernel(function(grid, sorted, counts)
  local turn, count = mc.tid(), 0
  for _ in grid:near(sorted[turn]) do count = count + 1 end
  counts[grid.order[turn]] = count
end, { name = "count_neighbours" })

---@param device string
---@return bench.Job
local function prepare(device)
  local points = geometry.cloud(device)
  local counts = mc.zeros(#points, { dtype = "int32", device = device }):eval()
  local function run()
    local grid = mc.hash_grid(points, geometry.RADIUS)
    count_neighbours:launch(#points, grid, points:take(grid.order), counts)
  end
  local function inspect()
    local expected = mc.hash_grid(points:to("cpu"), geometry.RADIUS):count(points:to("cpu"))
    return {
      input_bytes = 4 * (points.size + counts.size),
      output_bytes = 0,
      summary = ("%.3f neighbours each"):format(counts:mean():item()),
      fault = counts:to("cpu"):ne(expected):any() and "grid:count gives other counts on the CPU" or nil,
    }
  end
  return {
    run = run,
    release = function() collectgarbage() end,
    inspect = inspect,
    peer_inputs = { points = points, radius = mc.full({}, geometry.RADIUS) },
  }
end

---@type bench.Workload[]
return {
  { name = "points/count", targets = { cpu = { speedup = 2.5 }, cuda = { milliseconds = 4 } }, prepare = prepare },
}
