---Meshing a field straight from its formula, against storing it first.
local ffi = require "ffi"
local mc = require "mooncube"
local measure = require "bench.measure"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local summarize = require("bench.expressions").summarize_mesh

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

---@param mesh any
local function release(mesh)
  mesh.vertices:free()
  mesh.faces:free()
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
      release(twin)
      outcome.twin.seconds = measure.median_time(stored_first, release)
      return outcome
    end
    return { run = function() return extract(false) end, release = release, inspect = inspect }
  end
  return {
    name = "implicit/" .. kind .. n,
    targets = { cpu = { speedup = 1 }, cuda = { speedup = 1 } },
    scratch_limit = 4 * n ^ 3 / 8,
    prepare = prepare,
  }
end

local workloads = {} ---@type bench.Workload[]
for _, n in ipairs({ 512, 1024, 2048 }) do
  table.insert(workloads, workload("gyroid", gyroid, n))
  table.insert(workloads, workload("csg", csg, n))
end
return workloads
