---Marching cubes on a sphere, a gyroid and an MRI. peers/mesh.py builds the same samples: in double, rounded once.
local expressions = require "bench.expressions"
local ffi = require "ffi"
local geometry = require "bench.geometry"
local mc = require "mooncube"

local free_mesh, summarize = expressions.free_mesh, expressions.summarize_mesh

local MRI_SAMPLES = geometry.MRI_SHAPE[1] * geometry.MRI_SHAPE[2] * geometry.MRI_SHAPE[3]
local GYROID_PERIODS = 8

---@param plane ffi.cdata* n by n floats
---@param n integer
---@param device string
---@return mc.Array
local function upload(plane, n, device)
  return mc.from_string(ffi.string(plane, 4 * n * n), { n, n }, { dtype = "float32", device = device })
end

---The depth inside a centred sphere of radius 0.4 n. One eighth is computed, and the rest mirrored.
---@param n integer even
---@param device string
---@return mc.Array
local function sphere(n, device)
  local field, plane = mc.empty({ n, n, n }, { dtype = "float32", device = device }), ffi.new("float[?]", n * n)
  local centre = (n - 1) / 2
  for i = 0, n / 2 - 1 do
    for j = 0, n / 2 - 1 do
      local row, across = plane + j * n, (i - centre) ^ 2 + (j - centre) ^ 2
      for k = 0, n / 2 - 1 do
        local depth = 0.4 * n - math.sqrt(across + (k - centre) * (k - centre))
        row[k], row[n - 1 - k] = depth, depth
      end
      ffi.copy(plane + (n - 1 - j) * n, row, 4 * n)
    end
    local samples = upload(plane, n, device)
    field[i + 1]:assign(samples)
    field[n - i]:assign(samples)
  end
  return field:eval()
end

---sin x cos y + sin y cos z + sin z cos x. One period of planes is computed, and repeated.
---@param n integer a multiple of GYROID_PERIODS
---@param device string
---@return mc.Array
local function gyroid(n, device)
  local field, plane = mc.empty({ n, n, n }, { dtype = "float32", device = device }), ffi.new("float[?]", n * n)
  local period, sin, cos = n / GYROID_PERIODS, ffi.new("double[?]", n), ffi.new("double[?]", n)
  for i = 0, n - 1 do
    local angle = (i % period + 0.25) * (2 * math.pi / period)
    sin[i], cos[i] = math.sin(angle), math.cos(angle)
  end
  for i = 0, period - 1 do
    for j = 0, n - 1 do
      for k = 0, n - 1 do plane[j * n + k] = sin[i] * cos[j] + sin[j] * cos[k] + sin[k] * cos[i] end
    end
    local samples = upload(plane, n, device)
    for x = i + 1, n, period do field[x]:assign(samples) end
  end
  return field:eval()
end

---@param field mc.Array
---@param sample_bytes integer
---@param level number
---@return bench.Job
local function job(field, sample_bytes, level)
  return {
    run = function() return mc.marching_cubes(field, level) end,
    release = free_mesh,
    inspect = function(mesh)
      local outcome = {
        input_bytes = field.size * sample_bytes,
        output_bytes = 4 * (mesh.vertices.size + mesh.faces.size),
        summary = summarize(mesh),
      }
      if field.device ~= "cpu" then -- no peer runs there, so the CPU's mesh is the check
        local expected = mc.marching_cubes(field:to("cpu"), level)
        for _, name in ipairs({ "vertices", "faces" }) do
          if mesh[name]:tobytes() ~= expected[name]:tobytes() then outcome.fault = "the CPU gives other " .. name end
        end
      end
      return outcome
    end,
  }
end

---@param kind string
---@param build fun(n: integer, device: string): mc.Array
---@param n integer
---@param targets table<string, bench.Target>
---@return bench.Workload
local function synthetic(kind, build, n, targets)
  return {
    name = "mesh/" .. kind .. n,
    targets = targets,
    scratch_limit = 4 * n ^ 3 / 8,
    prepare = function(device) return job(build(n, device), 4, 0) end,
  }
end

---@type bench.Workload[]
return {
  synthetic("sphere", sphere, 256, { cuda = {} }),
  synthetic("gyroid", gyroid, 256, { cuda = {} }),
  synthetic("sphere", sphere, 512, { cpu = { speedup = 8 }, cuda = { floor = 2 } }),
  synthetic("gyroid", gyroid, 512, { cpu = { speedup = 7 }, cuda = { floor = 2.5 } }),
  synthetic("sphere", sphere, 1024, { cuda = { floor = 1.35 } }),
  synthetic("gyroid", gyroid, 1024, { cuda = { floor = 1.9 } }),
  {
    name = "mesh/mri",
    targets = { cpu = { speedup = 6.5 } },
    scratch_limit = 4 * MRI_SAMPLES / 8,
    prepare = function(device)
      local samples, reason = geometry.mri(device)
      if not samples then return nil, reason end
      local meshing = job(samples, 1, geometry.LEVEL)
      meshing.peer_inputs = { samples = samples }
      return meshing
    end,
  },
}
