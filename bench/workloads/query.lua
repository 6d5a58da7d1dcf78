---A tree of the MRI's surface: building it, and asking it for closest points and rays.
local geometry = require "bench.geometry"
local mc = require "mooncube"

---@param results mc.Array[]
local function release(results)
  for _, result in ipairs(results) do result:free() end
end

---@param arrays mc.Array[]
---@return integer
local function bytes_of(arrays)
  local bytes = 0
  for _, array in ipairs(arrays) do bytes = bytes + array.size * (array.dtype:find("64") and 8 or 4) end
  return bytes
end

---What is wrong with a GPU's results, which must have the bits of the CPU's own tree.
---@param results mc.Array[]
---@param surface mc.Mesh
---@param method string
---@param queries mc.Array[]
---@return string?
local function fault_of(results, surface, method, queries)
  if surface.vertices.device == "cpu" then return nil end
  local tree = mc.bvh(surface:to("cpu"))
  for n, expected in ipairs({ tree[method](tree, queries[1]:to("cpu"), queries[2] and queries[2]:to("cpu")) }) do
    if expected:tobytes() ~= results[n]:tobytes() then return ("result %d differs from the CPU's"):format(n) end
  end
end

---@param surface mc.Mesh
---@return bench.Job
local function build(surface)
  local before = 0
  local function run()
    before = mc.stats().live_bytes
    return { mc.bvh(surface) }
  end
  local function inspect(result)
    local bytes, tree = mc.stats().live_bytes - before, result[1]
    local near = geometry.near(surface)
    return {
      input_bytes = bytes_of({ surface.vertices, surface.faces }), output_bytes = bytes,
      summary = ("%d triangles"):format(tree.count), note = ("%.1f bytes a triangle"):format(bytes / tree.count),
      fault = bytes >= 100 * tree.count and "it should take under 100 bytes a triangle"
        or fault_of({ tree:closest(near) }, surface, "closest", { near }),
    }
  end
  local function drop(result)
    result[1] = nil
    collectgarbage()
  end
  return { run = run, inspect = inspect, release = drop, peer_inputs = geometry.for_peers(surface) }
end

---@param surface mc.Mesh
---@param method string
---@param queries mc.Array[]
---@param summarize fun(first: mc.Array): string
---@return bench.Job
local function asking(surface, method, queries, summarize)
  local tree = mc.bvh(surface)
  local function inspect(results)
    return {
      input_bytes = bytes_of(queries), output_bytes = bytes_of(results), summary = summarize(results[1]),
      fault = fault_of(results, surface, method, queries),
    }
  end
  return {
    run = function() return { tree[method](tree, unpack(queries)) } end, inspect = inspect, release = release,
    peer_inputs = geometry.for_peers(surface, { points = queries[1], directions = queries[2] }),
  }
end

---@param surface mc.Mesh
---@return bench.Job
local function closest(surface)
  return asking(surface, "closest", { geometry.near(surface) }, function(distances)
    return ("mean distance %.4f"):format(distances:astype("float64"):mean():item())
  end)
end

---@param surface mc.Mesh
---@return bench.Job
local function rays(surface)
  return asking(surface, "ray", { geometry.rays(surface.vertices.device) }, function(times)
    return ("%.2f%% hit"):format(100 * times:isfinite():mean():item())
  end)
end

---@param name string
---@param job_of fun(surface: mc.Mesh): bench.Job
---@param speedup number
---@param milliseconds number
---@return bench.Workload
local function workload(name, job_of, speedup, milliseconds)
  local function prepare(device)
    local surface, reason = geometry.surface(device)
    return surface and job_of(surface), reason
  end
  local targets = { cpu = { speedup = speedup }, cuda = { milliseconds = milliseconds } }
  return { name = "query/" .. name, targets = targets, prepare = prepare }
end

return { workload("build", build, 3, 10), workload("closest", closest, 2.5, 12), workload("rays", rays, 0.8, 6) }
