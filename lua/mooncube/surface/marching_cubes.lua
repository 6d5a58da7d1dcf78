---Surface extraction.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local volume = require "mooncube.volume.volume"

local C = native.C
local NAME = "marching_cubes"

---The public functions.
local api = {}
local surface = { api = api }

---@type table<string, integer>
surface.methods = { classic = C.MC_CLASSIC, trilinear = C.MC_TRILINEAR, dual = C.MC_DUAL }

local MOST_HALO = 2 ^ 30

---The options that `marching_cubes` and `mesh_to_file` share.
---@class mc.SurfaceShape
---@field inside? "above"|"below" the samples `>= level` (the default), or those `< level`
---@field closed? boolean count NaN, masked-out samples and all beyond the border as outside, so there are no holes
---@field normals? boolean also give unit normals, from the field's gradient
---@field mask? mc.Array|mc.Volume of the field's shape; zero or false marks a sample to leave out
---@field margin? number the share of an edge that a vertex keeps from both ends, 0 to 0.5
---@field method? "classic"|"trilinear"|"dual" "trilinear" has the trilinear field's topology; "dual" keeps sharp edges
---@field halo? integer so many outer samples serve only normals and dual vertices, so that chunks meet exactly

---@class mc.SurfaceOptions: mc.SurfaceShape, mc.JobOptions
---@field index_base? integer the number that faces give the first vertex; 1 unless named
---@field out? mc.Mesh a mesh to overwrite and return, reusing its memory

---@param operation string
---@param what string
---@param value any
---@return mc.Array
local function samples_of(operation, what, value)
  local data = value
  if volume.is_volume(value) then data = value.data end
  if not handle.is_array(data) then
    errors.raise(operation, "%s must be a volume or an array, got %s", what, errors.show(data))
  end
  return data
end

---A scan's mask that was saved turned or shifted often has the right shape, and would hide the wrong samples.
---@param operation string
---@param field any
---@param mask any
local function check_mask_place(operation, field, mask)
  if volume.is_volume(field) and volume.is_volume(mask) and volume.lie_apart(operation, field, mask) then
    errors.raise(operation,
      "the mask's affine differs from the field's; to use its samples as they are, pass mask.data")
  end
end

---A surface that was asked for, checked. It keeps alive what its settings point to.
---@class mc.WantedSurface
---@field settings any a C `mc_surface_options`
---@field field any
---@field affine any a C `mc_affine`, or nil
---@field mask? mc.Array
---@field normals boolean
---@field frame? mc.Frame
---@field unit? string

---How each field of `mc.SurfaceShape` is read. Streams, jobs and gradients all go by this table.
---@type table<string, fun(operation: string, value: any, wanted: mc.WantedSurface)>
local SHARED_OPTIONS = {
  inside = function(operation, value, wanted)
    wanted.settings.below = check.choice(operation, "inside", value, volume.sides)
  end,
  closed = function(operation, value, wanted) wanted.settings.closed = check.flag(operation, "closed", value) end,
  normals = function(operation, value, wanted) wanted.normals = check.flag(operation, "normals", value) end,
  mask = function(operation, value, wanted)
    wanted.mask = samples_of(operation, "the mask", value)
    wanted.settings.mask = wanted.mask
    check_mask_place(operation, wanted.field, value)
  end,
  margin = function(operation, value, wanted)
    wanted.settings.has_margin, wanted.settings.margin = true, check.finite(operation, "margin", value)
  end,
  method = function(operation, value, wanted)
    wanted.settings.method = check.choice(operation, "method", value, surface.methods)
  end,
  halo = function(operation, value, wanted)
    wanted.settings.halo = check.integer(operation, "halo", value, 0, MOST_HALO)
  end,
}

---@param ... string a caller's own options
---@return table<string, boolean> # those and the shared ones
function surface.option_names(...)
  local names = check.names(...)
  for name in pairs(SHARED_OPTIONS) do names[name] = true end
  return names
end

---@param operation string
---@param field any
---@param level any
---@param options mc.SurfaceShape
---@return mc.WantedSurface
function surface.read_options(operation, field, level, options)
  local settings = ffi.new("mc_surface_options") --[[@as any]]
  local wanted = { settings = settings, field = field, normals = false }
  if not handle.is_array(level) then check.number(operation, "the level", level) end
  scalar.write(operation, settings.level, native.is_tracked(level) and level:stop_gradient() or level)
  if volume.is_volume(field) then
    wanted.affine = volume.affine_to_c(operation, field.affine)
    settings.affine, wanted.frame, wanted.unit = wanted.affine, volume.frame_and_unit(operation, field)
  end
  for name, read in pairs(SHARED_OPTIONS) do
    if type(options[name]) ~= "nil" then read(operation, options[name], wanted) end
  end
  return wanted
end

local OPTIONS = surface.option_names("index_base", "out", "async")

---The handle that `out` has under `name`, or a new one if that is missing or also serves another purpose.
---@param out mc.Mesh
---@param name string
---@param ... mc.Array taken
---@return mc.Array
local function output_handle(out, name, ...)
  local own = out[name]
  if not handle.is_array(own) then return handle.new() end
  for position = 1, select("#", ...) do
    if rawequal(own, (select(position, ...))) then return handle.new() end
  end
  return own
end

---@param result mc.Mesh
---@param wanted mc.WantedSurface
---@param vertices mc.Array
---@param faces mc.Array
---@param normals mc.Array?
---@return mc.Mesh result
function surface.fill(result, wanted, vertices, faces, normals)
  result.vertices, result.faces, result.normals = vertices, faces, normals
  result.index_base = tonumber(wanted.settings.index_base) --[[@as integer]]
  result.frame, result.unit = wanted.frame, wanted.unit
  return result
end

---@param samples mc.Array
---@param wanted mc.WantedSurface
---@param result mc.Mesh stays as it is until the job gives it
---@return mc.Job
local function start(samples, wanted, result)
  return job.start(NAME, function(running)
    local vertices, faces, normals = handle.new(), handle.new(), wanted.normals and handle.new() or nil
    native.check(NAME, C.mc_marching_cubes_finish(running, vertices, faces, normals))
    return surface.fill(result, wanted, vertices, faces, normals)
  end, C.mc_marching_cubes_start, samples, wanted.settings, wanted.normals)
end

---Fills `result`, or gives a job that will. The level is in `wanted` too; only its gradient needs it as it was given.
---@type fun(samples: mc.Array, level: mc.Scalar, wanted: mc.WantedSurface, result: mc.Mesh, is_job: boolean): any
surface.extract = native.differentiable(function(samples, _, wanted, result, is_job)
  if is_job then return (start(samples, wanted, result)) end
  local vertices = output_handle(result, "vertices", samples)
  local faces = output_handle(result, "faces", samples, vertices)
  local normals = wanted.normals and output_handle(result, "normals", samples, vertices, faces) or nil
  native.call(NAME, C.mc_marching_cubes, samples, wanted.settings, vertices, faces, normals)
  return surface.fill(result, wanted, vertices, faces, normals)
end)

---The surface where a volume or a 3-d array crosses `level`, in triangles that share their vertices and
---go counter-clockwise seen from outside. A volume gives world coordinates, in its frame and unit. A bare
---array's first axis is x, and its first sample is at (0, 0, 0). The mesh is on the field's device.
---The vertices have gradients with respect to the field, and to a level that is an array, unless the method is
---"dual"; the normals have none.
---@param field mc.Volume|mc.Array
---@param level mc.Scalar
---@param options? mc.SurfaceOptions
---@return mc.Mesh
function api.marching_cubes(field, level, options)
  options = check.options(NAME, options, OPTIONS)
  local samples = samples_of(NAME, "the field", field)
  local wanted = surface.read_options(NAME, field, level, options)
  wanted.settings.index_base = mesh.index_base(NAME, options.index_base)
  local result = options.out
  if type(result) == "nil" then result = mesh.new() end
  if not mesh.is_mesh(result) then errors.raise(NAME, "out must be a mesh, got %s", errors.show(result)) end

  return (surface.extract(samples, level, wanted, result, job.is_wanted(NAME, options)))
end
handle.methods.marching_cubes = api.marching_cubes

---@class mc.Volume
local Volume = volume.methods
Volume.marching_cubes = api.marching_cubes

return surface
