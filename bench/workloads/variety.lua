---Marching cubes on other shapes, types and options. Each is set against the plain case, a cube of float32, at that
---case's cost for each sample and each triangle.
local expressions = require "bench.expressions"
local mc = require "mooncube"
local measure = require "bench.measure"

local free_mesh, gyroid = expressions.free_mesh, expressions.gyroid

local SIDES, CHUNK, CHUNK_CALLS = { cpu = 384, cuda = 768 }, 32, 10000

---@param device string
---@return mc.Array
local function cube(device) return gyroid({ SIDES[device], SIDES[device], SIDES[device] }, device) end

---@param run fun(): mc.Mesh
---@return number seconds
---@return integer triangles
local function time(run)
  local mesh = run()
  local triangles = #mesh.faces
  free_mesh(mesh)
  return measure.median_time(run, free_mesh), triangles
end

---The plain case's time, from that of a cube with little surface and one with much.
---@param device string
---@param samples integer
---@param triangles integer
---@return number seconds
local function plain_time(device, samples, triangles)
  local field = cube(device)
  local sparse, few = time(function() return mc.marching_cubes(field, 1.48) end)
  local dense, many = time(function() return mc.marching_cubes(field, 0) end)
  local per_triangle = (dense - sparse) / (many - few)
  local per_sample = (sparse - few * per_triangle) / field.size
  field:free()
  return samples * per_sample + triangles * per_triangle
end

---@class bench.Variety
---@field field mc.Array|mc.Volume
---@field level? number
---@field options? mc.SurfaceOptions
---@field calls? integer
---@field aside? fun(): number seconds of each call that the plain case does not have

---@param device string
---@param case bench.Variety
---@return bench.Job
local function job(device, case)
  local data = mc.is_array(case.field) and case.field or case.field.data
  local function extract()
    local field = data.device:find(device) and case.field or data:to(device)
    local mesh = mc.marching_cubes(field, case.level or 0, case.options)
    if not rawequal(field, case.field) then field:free() end
    return mesh
  end
  return {
    calls = case.calls,
    run = function()
      for _ = 2, case.calls or 1 do free_mesh(extract()) end
      return extract()
    end,
    release = free_mesh,
    inspect = function(mesh)
      local summary = ("%d triangles"):format(#mesh.faces)
      local seconds = plain_time(device, data.size, #mesh.faces) + (case.aside and case.aside() or 0)
      return {
        input_bytes = data.size * tonumber(data.dtype:match("%d+")) / 8,
        output_bytes = 4 * (mesh.vertices.size * (mesh.normals and 2 or 1) + mesh.faces.size),
        summary = summary,
        twin = { name = "plain", seconds = seconds, summary = summary },
      }
    end,
  }
end

local TURNED = { { 0.8, -0.6, 0, 10 }, { 0.6, 0.8, 0, -20 }, { 0, 0, -2, 30 }, { 0, 0, 0, 1 } }

---@type { [1]: string, [2]: (fun(device: string): bench.Variety), only?: string }[]
local CASES = {
  { "odd", function(device) return { field = gyroid({ 301, 370, 316 }, device) } end },
  { "thin-first", function(device) return { field = gyroid({ 17, 2000, 2000 }, device) } end },
  { "thin-last", function(device) return { field = gyroid({ 2000, 2000, 17 }, device) } end },
  { "uint8", function(device) return { field = (cube(device) * 80 + 128):astype("uint8"):eval(), level = 127.5 } end },
  { "int16", function(device) return { field = (cube(device) * 1000):astype("int16"):eval(), level = 0.5 } end },
  { "empty", function(device) return { field = cube(device), level = 2 } end },
  { "closed", function(device) return { field = cube(device), options = { closed = true } } end },
  { "normals", function(device) return { field = cube(device), options = { normals = true } } end },
  { "affine", function(device) return { field = mc.volume(cube(device), { affine = TURNED }) } end },
  { "noise", function(device)
    local side = SIDES[device] / 2
    return { field = mc.random.normal({ side, side, side }, { seed = 1, dtype = "float32", device = device }):eval() }
  end },
  { "chunks", function(device)
    local least = gyroid({ 2, 2, 2 }, device)
    local function aside() return (time(function() return mc.marching_cubes(least, least:mean()) end)) end
    return { field = gyroid({ CHUNK, CHUNK, CHUNK }, device), calls = CHUNK_CALLS, aside = aside }
  end },
  { "from-host", only = "cuda", function(device)
    local field = cube("cpu")
    local function aside() return measure.median_time(function() return field:to(device) end, mc.free) end
    return { field = field, aside = aside }
  end },
}

local TARGET = { speedup = 0.5 }

local workloads = {} ---@type bench.Workload[]
for n, case in ipairs(CASES) do
  workloads[n] = {
    name = "variety/" .. case[1],
    targets = case.only and { [case.only] = TARGET } or { cpu = TARGET, cuda = TARGET },
    prepare = function(device) return job(device, case[2](device)) end,
  }
end
return workloads
