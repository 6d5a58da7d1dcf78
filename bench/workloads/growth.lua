---Work ten times as large, against ten times the time and memory of the smaller.
local dicom = require "spec.support.formats.dicom"
local expressions = require "bench.expressions"
local files = require "spec.support.files"
local folder = require "bench.folder"
local mc = require "mooncube"
local measure = require "bench.measure"
local process = require "spec.support.process"

local FACTOR, SPARE_MEMORY, SPARE_BYTES = 10, 1.1, 2 ^ 20
local ON_EACH_DEVICE = { cpu = { speedup = 0.8 }, cuda = { speedup = 0.8 } }

---@class bench.Sized
---@field run fun(): table of arrays and trees
---@field input_bytes integer

---@param results (mc.Array|mc.Tree)[]
local function release(results)
  for n = 1, #results do
    if mc.is_array(results[n]) then results[n]:free() end
    results[n] = nil
  end
  collectgarbage() -- a tree has no `free`
end

---@param times integer
---@param device string
---@return bench.Sized
local function mesh(times, device)
  local field = expressions.gyroid({ 256 * times, 384, 384 }, device)
  return {
    input_bytes = 4 * field.size,
    run = function()
      local surface = mc.marching_cubes(field, 0)
      return { surface.vertices, surface.faces }
    end,
  }
end

---@param times integer
---@param device string
---@return bench.Sized
local function chain(times, device)
  local x = mc.random.uniform({ 2 ^ 24 * times }, { seed = 1, dtype = "float32", device = device }):eval()
  local y = (1 - x):eval()
  return { input_bytes = 8 * x.size, run = function() return { expressions.chain(x, y):eval() } end }
end

---@param times integer
---@param device string
---@return bench.Sized
local function tree(times, device)
  local surface = mc.marching_cubes(expressions.gyroid({ 128 * times, 128, 128 }, device), 0)
  return {
    input_bytes = 4 * (surface.vertices.size + surface.faces.size),
    run = function() return { mc.bvh(surface) } end,
  }
end

---A series of 500 small slices, so that the work on each file shows. Their names are in no order.
---@param times integer
---@return bench.Sized
local function series(times)
  local path, count, pixels = folder.path("series" .. times), 500 * times, ("\1\2"):rep(128 * 128)
  process.check({ "mkdir", path })
  for n = 1, count do
    files.write(("%s/IM%d"):format(path, n * 7919 % count),
      dicom.bytes({ rows = 128, columns = 128, position = { 0, 0, n }, instance = n, pixel_bytes = pixels }))
  end
  local function run() return { mc.load_volume(path, { device = "cpu" }).data } end
  return { input_bytes = count * #pixels, run = run }
end

---@param name string
---@param make fun(times: integer, device: string): bench.Sized
---@param targets table<string, bench.Target>
---@return bench.Workload
local function workload(name, make, targets)
  local function prepare(device)
    local small, large = make(1, device), make(FACTOR, device)
    local function inspect()
      local peaks, bytes = {}, 0
      for n, sized in ipairs({ small, large }) do
        local results, peak = measure.peak(sized.run)
        local held = mc.stats().live_bytes
        release(results)
        peaks[n], bytes = peak, held - mc.stats().live_bytes
      end
      local summary = ("%.2f times the memory"):format(peaks[2] / peaks[1])
      local is_greedy = peaks[2] > FACTOR * SPARE_MEMORY * peaks[1] + SPARE_BYTES
      return {
        input_bytes = large.input_bytes, output_bytes = bytes, summary = summary,
        fault = is_greedy and "memory grows faster than the work" or nil,
        twin = { name = "10 small", seconds = FACTOR * measure.median_time(small.run, release), summary = summary },
      }
    end
    return { run = large.run, release = release, inspect = inspect }
  end
  return { name = "growth/" .. name, targets = targets, prepare = prepare }
end

---@type bench.Workload[]
return {
  workload("mesh", mesh, ON_EACH_DEVICE),
  workload("chain", chain, ON_EACH_DEVICE),
  workload("tree", tree, ON_EACH_DEVICE),
  workload("dicom", series, { cpu = { speedup = FACTOR / 12 } }),
}
