---Surface extraction.
local check = require "mooncube.check"
local errors = require "mooncube.errors"
local ffi = require "ffi"
local handle = require "mooncube.array.handle"
local job = require "mooncube.job"
local mesh = require "mooncube.mesh"
local mesh_rules = require "mooncube.gradient.rules.meshes"
local native = require "mooncube.native"
local rules = require "mooncube.gradient.rules.surface"
local scalar = require "mooncube.scalar"
local tape = require "mooncube.gradient.tape"
local volume = require "mooncube.volume"

local C = native.C
local NAME = "marching_cubes"

---The public functions.
local api = {}
local surface = { api = api }

---For each value of `inside`, whether it means below the level.
---@type table<string, boolean>
surface.sides = { above = false, below = true }

---@class mc.SurfaceOptions: mc.JobOptions
---@field inside? "above"|"below" the samples `>= level` (the default), or those `< level`
---@field closed? boolean count NaN, masked-out samples and all beyond the border as outside, so there are no holes
---@field normals? boolean also give unit normals, from the field's gradient
---@field mask? mc.Array|mc.Volume of the field's shape; zero or false marks a sample to leave out
---@field margin? number the share of an edge that a vertex keeps from both ends, 0 to 0.5
---@field index_base? integer the number that faces give the first vertex; 1 unless named
---@field out? mc.Mesh a mesh to overwrite and return, reusing its memory

local OPTIONS = check.names("inside", "closed", "normals", "mask", "margin", "index_base", "out", "async")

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
  if not (volume.is_volume(field) and volume.is_volume(mask) and field.frame and mask.frame) then return end
  if #field.shape == 3 and not volume.coincide(operation, field, mask) then
    errors.raise(operation,
      "the mask's affine differs from the field's; to use its samples as they are, pass mask.data")
  end
end

---Keeps alive what each C `mc_surface_options` points to.
local borrowed = setmetatable({}, { __mode = "k" })

---@param operation string
---@param field any
---@param level any
---@param options mc.SurfaceOptions
---@return any settings a C `mc_surface_options`
---@return mc.Array? mask
function surface.settings_for(operation, field, level, options)
  local settings = ffi.new("mc_surface_options") --[[@as any]]
  if not handle.is_array(level) then check.number(operation, "the level", level) end
  scalar.write(operation, settings.level, tape.node(level) and tape.snapshot(level) or level)
  if type(options.inside) ~= "nil" then
    settings.below = check.choice(operation, "inside", options.inside, surface.sides)
  end
  settings.closed = check.flag(operation, "closed", options.closed)
  if type(options.margin) ~= "nil" then
    settings.has_margin, settings.margin = true, check.finite(operation, "margin", options.margin)
  end
  settings.index_base = mesh.index_base(operation, options.index_base)

  local affine, mask
  if volume.is_volume(field) then affine = volume.affine_to_c(operation, field.affine) end
  if type(options.mask) ~= "nil" then mask = samples_of(operation, "the mask", options.mask) end
  check_mask_place(operation, field, options.mask)
  settings.affine, settings.mask = affine, mask
  borrowed[settings] = { affine, mask }
  return settings, mask
end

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
---@param about { index_base: any, frame?: mc.Frame, unit?: string }
---@param vertices mc.Array
---@param faces mc.Array
---@param normals mc.Array?
---@return mc.Mesh result
local function fill(result, about, vertices, faces, normals)
  result.vertices, result.faces, result.normals = vertices, faces, normals
  result.index_base, result.frame, result.unit = about.index_base, about.frame, about.unit
  return result
end

---@param samples mc.Array
---@param settings any a C `mc_surface_options`
---@param with_normals boolean
---@param result mc.Mesh stays as it is until the job gives it
---@param about table as for `fill`
---@return mc.Job
local function start(samples, settings, with_normals, result, about)
  return job.start(NAME, function(running)
    local vertices, faces, normals = handle.new(), handle.new(), with_normals and handle.new() or nil
    native.check(NAME, C.mc_marching_cubes_finish(running, vertices, faces, normals))
    return fill(result, about, vertices, faces, normals)
  end, C.mc_marching_cubes_start, samples, settings, with_normals)
end

---The surface where a volume or a 3-d array crosses `level`, with one vertex for each crossed edge and triangles
---that go counter-clockwise seen from outside. A volume gives world coordinates, in its frame and unit. A bare
---array's first axis is x, and its first sample is at (0, 0, 0). The mesh is on the field's device.
---The vertices have gradients with respect to the field, and to a level that is an array; the normals have none.
---@param field mc.Volume|mc.Array
---@param level mc.Scalar
---@param options? mc.SurfaceOptions
---@return mc.Mesh
function api.marching_cubes(field, level, options)
  options = check.options(NAME, options, OPTIONS)
  local samples = samples_of(NAME, "the field", field)
  local settings, mask = surface.settings_for(NAME, field, level, options)
  local frame, unit
  if volume.is_volume(field) then frame, unit = volume.frame_and_unit(NAME, field) end
  local result = options.out
  if type(result) == "nil" then result = mesh.new() end
  if not mesh.is_mesh(result) then errors.raise(NAME, "out must be a mesh, got %s", errors.show(result)) end

  local with_normals = check.flag(NAME, "normals", options.normals)
  local is_tracked = tape.is_any_open()
    and (tape.node(samples) or tape.node(level) or tape.node(mask) or mesh_rules.is_tracked(result))
  local about = { index_base = tonumber(settings.index_base), frame = frame, unit = unit }
  if job.is_wanted(NAME, options) then
    if is_tracked then errors.raise(NAME, "a gradient is being taken through an argument, and cannot follow a job") end
    result = start(samples, settings, with_normals, result, about) --[[@as any]]
  elseif is_tracked then
    fill(result, about, rules.marching_cubes(samples, level, mask, settings, with_normals))
  else
    local vertices = output_handle(result, "vertices", samples)
    local faces = output_handle(result, "faces", samples, vertices)
    local normals = with_normals and output_handle(result, "normals", samples, vertices, faces) or nil
    native.call(NAME, C.mc_marching_cubes, samples, settings, vertices, faces, normals)
    fill(result, about, vertices, faces, normals)
  end
  borrowed[settings] = nil
  return result
end
handle.methods.marching_cubes = api.marching_cubes

---@class mc.Volume
local Volume = volume.methods
Volume.marching_cubes = api.marching_cubes

return surface
