---Meshing a field straight from its formula, against storing it first, or against a simpler mesh.
local expressions = require "bench.expressions"
local ffi = require "ffi"
local mc = require "mooncube"
local measure = require "bench.measure"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local free_mesh, summarize = expressions.free_mesh, expressions.summarize_mesh

local OVER_GYROID, OVER_HALF = { speedup = 1 / 30 }, { speedup = 1 / 5.5 }
local MOST_MEMORY_SHARE = 0.7 -- of the device's, for the stored field and two meshes

---@alias bench.Field fun(x: mc.Array, y: mc.Array, z: mc.Array): mc.Array

---Eight periods between -1 and 1.
---@type bench.Field
local function gyroid(x, y, z)
  x, y, z = 8 * math.pi * x, 8 * math.pi * y, 8 * math.pi * z
  return mc.sin(x) * mc.cos(y) + mc.sin(y) * mc.cos(z) + mc.sin(z) * mc.cos(x)
end

---What a cube and a ball have in common, drilled along each axis, with a ring around it.
---@type bench.Field
local function csg(x, y, z)
  local xx, yy, zz = x * x, y * y, z * z
  local cube = mc.maximum(mc.maximum(x:abs(), y:abs()), z:abs()) - 0.6
  local ball = mc.sqrt(xx + yy + zz) - 0.8
  local bores = mc.minimum(mc.minimum(mc.sqrt(xx + yy), mc.sqrt(yy + zz)), mc.sqrt(zz + xx)) - 0.35
  local from_circle = mc.sqrt(xx + yy) - 0.88
  local ring = mc.sqrt(from_circle * from_circle + zz) - 0.06
  return mc.minimum(mc.maximum(mc.maximum(cube, ball), -bores), ring)
end

---@param device string
---@return number
local function memory_bytes(device)
  local info = ffi.new("mc_device_info") --[[@as any]]
  native.call("bench", native.C.mc_device_describe, runtime.device("bench", device), info)
  return tonumber(info.memory_bytes) --[[@as number]]
end

---@param a any
---@param b any
---@return boolean
local function is_same_mesh(a, b)
  return summarize(a) == summarize(b) and a.faces:eq(b.faces):all()
    and a.vertices:bitcast("int32"):eq(b.vertices:bitcast("int32")):all()
end

---@param kind string
---@param field bench.Field
---@param n integer
---@return bench.Workload
local function workload(kind, field, n)
  local function prepare(device)
    ---@param store boolean
    local function extract(store)
      local volume = mc.sample(field, { shape = { n, n, n }, min = -1, max = 1, dtype = "float32", device = device })
      if store then volume.data:eval() end
      local mesh = mc.marching_cubes(volume, 0, { inside = "below" })
      volume.data:free()
      return mesh
    end

    local function inspect(mesh)
      local bytes = 4 * (mesh.vertices.size + mesh.faces.size)
      local outcome = { input_bytes = 0, output_bytes = bytes, summary = summarize(mesh) } ---@type bench.Outcome
      if 4 * n ^ 3 + 2 * bytes > MOST_MEMORY_SHARE * memory_bytes(device) then
        outcome.note = "the stored field would not fit in memory"
        return outcome
      end
      local function stored_first() return extract(true) end
      local twin, peak = measure.peak(stored_first)
      outcome.note = ("storing first takes %.1f MB of scratch"):format((peak - bytes) / 1e6)
      outcome.fault = not is_same_mesh(mesh, twin) and "the stored field gives another mesh" or nil
      outcome.twin = { name = "stored first", summary = summarize(twin), seconds = 0 }
      free_mesh(twin)
      outcome.twin.seconds = measure.median_time(stored_first, free_mesh)
      return outcome
    end
    return { run = function() return extract(false) end, release = free_mesh, inspect = inspect }
  end
  return {
    name = "implicit/" .. kind .. n,
    targets = { cpu = { speedup = 1 }, cuda = { speedup = 1 } },
    scratch_limit = 4 * n ^ 3 / 8,
    prepare = prepare,
  }
end

---1,000 capsules, joined one after another.
---@param device string
---@return mc.Volume
local function beams(device)
  return mc.sample(function(x, y, z)
    local union
    for n = 0, 999 do
      local i, j, k = math.floor(n / 100) + 1, math.floor(n / 10) % 10 + 1, n % 10 + 1
      local from = { (i - 1) / 10, (j - 1) / 10, (k - 1) / 10 }
      local to = { from[1] + 0.1, from[2] + (i + k) % 2 / 10, from[3] + (i + j) % 2 / 10 }
      local beam = mc.sdf.capsule({ x, y, z }, from, to, 0.015)
      union = union and mc.minimum(union, beam) or beam
    end
    return union
  end, { shape = 1024, min = -0.05, max = 1.05, dtype = "float32", device = device })
end

---@param field mc.Volume|mc.Array
---@return mc.Mesh
local function mesh_below_zero(field) return (mc.marching_cubes(field, 0, { inside = "below" })) end

---@param mesh any
---@param name string of a rival
---@param seconds number
---@return bench.Outcome
local function outcome_beside(mesh, name, seconds)
  local summary = summarize(mesh)
  return {
    input_bytes = 0, output_bytes = 4 * (mesh.vertices.size + mesh.faces.size), summary = summary,
    twin = { name = name, seconds = seconds, summary = summary },
  }
end

---@param device string
---@param mesh any
---@return string? fault
local function check_beams(device, mesh)
  if not mesh:is_closed() then return "the mesh is not closed" end
  local block = beams(device).data:slice({ 470, 549 }, { 470, 549 }, { 470, 549 })
  local pruned = mesh_below_zero(block)
  if #pruned.faces == 0 or not is_same_mesh(pruned, mesh_below_zero(block:copy():eval())) then
    return "a stored block gives another mesh"
  end
  if device == "cpu" then return nil end
  return not is_same_mesh(mesh, mesh_below_zero(beams("cpu")):to(device)) and "the CPU gives another mesh" or nil
end

---@param device string
---@return bench.Job
local function prepare_beams(device)
  local function inspect(mesh)
    local seconds
    for _, rival in ipairs(require "bench.workloads.mesh") do
      local job = rival.name == "mesh/gyroid512" and rival.prepare(device)
      if job then seconds = measure.median_time(job.run, job.release) end
    end
    local outcome = outcome_beside(mesh, "gyroid512", seconds)
    outcome.fault = check_beams(device, mesh)
    return outcome
  end
  return { run = function() return mesh_below_zero(beams(device)) end, release = free_mesh, inspect = inspect }
end

---@param device string
---@return bench.Job
local function prepare_sphere(device)
  ---@param n integer
  local function extract(n)
    return mesh_below_zero(mc.sample(function(x, y, z) return mc.sqrt(x * x + y * y + z * z) - 0.8 end,
      { shape = n, min = -1, max = 1, dtype = "float32", device = device }))
  end
  local function inspect(mesh)
    local seconds = measure.median_time(function() return extract(2048) end, free_mesh)
    local outcome = outcome_beside(mesh, "sphere2048", seconds)
    local is_sphere = #mesh.vertices - #mesh.faces / 2 == 2 and math.abs(mesh:area() / (4 * math.pi * 0.64) - 1) < 1e-4
    outcome.fault = not is_sphere and "the mesh is not the sphere" or nil
    return outcome
  end
  return { run = function() return extract(4096) end, release = free_mesh, inspect = inspect }
end

---@type bench.Workload[]
local workloads = {
  { name = "implicit/beams", targets = { cpu = OVER_GYROID, cuda = { milliseconds = 400 } }, prepare = prepare_beams },
  {
    name = "implicit/sphere4096",
    targets = { cpu = OVER_HALF, cuda = OVER_HALF },
    scratch_limit = 9e8, -- half of its mesh
    prepare = prepare_sphere,
  },
}
for _, n in ipairs({ 512, 1024, 2048 }) do
  table.insert(workloads, workload("gyroid", gyroid, n))
  table.insert(workloads, workload("csg", csg, n))
end
return workloads
