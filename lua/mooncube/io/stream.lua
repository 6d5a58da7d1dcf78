---From a volume to a mesh file, without holding either whole.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local files = require "mooncube.io.files"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local surface = require "mooncube.surface.marching_cubes"
local volume = require "mooncube.volume.volume"

local C = native.C
local NAME = "mesh_to_file"

---The public functions.
local api = {}
local stream = { api = api }

---@class mc.StreamOptions: mc.LoadVolumeOptions, mc.SurfaceShape
---@field max_memory? number|string bytes, or a size such as "256M"; half of what is free by default
---@field slab_planes? integer the most planes to mesh at once
---@field smooth? number|number[] blur first, as a volume's `smooth` does
---@field device? string that makes the surface; an array's own by default
---@field frame? mc.Frame as for a mesh's `save`, like the next
---@field ascii? boolean
---@field output_unit? string as `unit` is for a mesh's `save`

---@class mc.MeshSize
---@field vertices integer
---@field triangles integer

local FOR_FILES = {
  "index", "crop", "spacing", "unit", "series", "dataset", "resolution", "shape", "dtype", "endian", "offset",
  "outside_folder",
}
local OPTIONS = surface.option_names("max_memory", "slab_planes", "smooth", "device", "frame", "ascii", "output_unit",
  "async", unpack(FOR_FILES))
local NEED_ALL_AT_ONCE = { "largest", "simplify", "labels", "out" }
local UNITS = { [""] = 1, K = 2 ^ 10, M = 2 ^ 20, G = 2 ^ 30, T = 2 ^ 40 }

---A count of bytes, from a number or from text such as "256M", "1.5G" or "64 MiB". K is 1024.
---@param size any
---@return number? bytes nil unless it is at least 1
function stream.bytes_of(size)
  if type(size) == "string" then
    local digits, unit = size:upper():gsub("([KMGT])IB$", "%1"):match("^([%d.]+) ?([KMGT]?)B?$")
    size = digits and tonumber(digits) and tonumber(digits) * UNITS[unit]
  end
  return type(size) == "number" and size >= 1 and math.floor(math.min(size, 2 ^ 62)) or nil
end

---Keeps alive what the C structs point to.
local borrowed = setmetatable({}, { __mode = "k" })

---@param from any
---@param options mc.StreamOptions
---@return any source a C `mc_volume_source`
---@return integer device
local function source_for(from, options)
  local source = ffi.new("mc_volume_source") --[[@as any]]
  if type(options.smooth) ~= "nil" then
    source.smoothed, source.sigma = true, volume.sigma_in_samples(NAME, options.smooth, { 1, 1, 1 })
  end
  if type(from) == "string" then
    local wanted = files.wanted_volume(from, options, NAME)
    source.path, source.options, source.unit = from, wanted, options.unit
    borrowed[source] = { from, wanted, options.unit }
    return source, wanted.device
  end

  local samples = from
  if volume.is_volume(from) then samples = from.data end
  if not handle.is_array(samples) then
    errors.raise(NAME, "the source must be a path, a volume or an array, got %s", errors.show(samples))
  end
  for _, name in ipairs(FOR_FILES) do
    if type(options[name]) ~= "nil" then
      errors.raise(NAME, "%s says how to read a file, but the source is none%s", name,
        name == "unit" and "; output_unit converts the mesh" or "")
    end
  end
  local frame, unit
  if volume.is_volume(from) then frame, unit = volume.frame_and_unit(NAME, from) end
  source.array, source.frame, source.unit = samples, mesh.frame_to_c(NAME, frame), unit
  borrowed[source] = { samples, unit }
  return source, runtime.device(NAME, type(options.device) == "nil" and samples.device or options.device)
end

---@param from any
---@param level any
---@param options mc.StreamOptions
---@return any settings a C `mc_stream_options`, but for the device
local function settings_for(from, level, options)
  local settings = ffi.new("mc_stream_options") --[[@as any]]
  local wanted = surface.read_options(NAME, from, level, options)
  local file = mesh.file_settings(NAME, options --[[@as mc.MeshFileOptions]], "output_unit")
  settings.surface, settings.normals, settings.save = wanted.settings, wanted.normals, file
  borrowed[settings] = { wanted, file }
  if type(options.slab_planes) ~= "nil" then
    settings.slab_planes = check.integer(NAME, "slab_planes", options.slab_planes, 1)
  end
  if type(options.max_memory) ~= "nil" then
    settings.max_memory = stream.bytes_of(options.max_memory) or errors.raise(NAME,
      'max_memory must be a count of bytes or a size such as "256M", got %s', errors.show(options.max_memory))
  end
  return settings
end

---@param size any a C `mc_mesh_size`
---@return mc.MeshSize
local function size_from_c(size) return { vertices = tonumber(size.vertices), triangles = tonumber(size.triangles) } end

---@param running ffi.cdata*
---@return mc.MeshSize
local function finish(running)
  local size = ffi.new("mc_mesh_size")
  native.check(NAME, C.mc_mesh_to_file_finish(running, size))
  return size_from_c(size)
end

---`mesh_to_file` through a C function like `mc_mesh_to_file`.
---@param write function
---@param from any
---@param level any
---@param output any
---@param options any
---@return mc.MeshSize|mc.Job
function stream.run(write, from, level, output, options)
  for _, name in ipairs(type(options) == "table" and NEED_ALL_AT_ONCE or {}) do
    if type(options[name]) ~= "nil" then errors.raise(NAME, "%s needs the whole mesh in memory", name) end
  end
  options = check.options(NAME, options, OPTIONS)
  check.text(NAME, "the output", output)
  local settings = settings_for(from, level, options)
  local source, device = source_for(from, options)
  settings.device = device
  local result
  if job.is_wanted(NAME, options) then
    result = job.start(NAME, finish, C.mc_mesh_to_file_start, source, settings, output)
  else
    local size = ffi.new("mc_mesh_size")
    native.call(NAME, write, source, settings, output, size)
    result = size_from_c(size)
  end
  borrowed[source], borrowed[settings] = nil, nil
  return result
end

---Refuses what `mesh_to_file` would before it reads a sample, at any level.
---@param from any
---@param output any
---@param options any
function stream.check(from, output, options)
  stream.run(function(source, settings) return C.mc_mesh_to_file_check(source, settings, output) end, from, 0, output,
    options)
end

---Writes the file that `marching_cubes` and a mesh's `save` would, byte for byte, but takes the volume a few planes
---at a time and writes the mesh as it comes, so that neither need fit in memory. The file appears whole or not at all.
---A path also takes the options of `load_volume`.
---@param source string|mc.Volume|mc.Array a file or folder, or samples that may be lazy
---@param level mc.Scalar
---@param output string ends in ".ply", ".stl", ".obj" or ".glb"
---@param options? mc.StreamOptions
---@return mc.MeshSize
function api.mesh_to_file(source, level, output, options)
  return (stream.run(C.mc_mesh_to_file, source, level, output, options) --[[@as mc.MeshSize]])
end
handle.methods.mesh_to_file = api.mesh_to_file

---@class mc.Volume
local Volume = volume.methods
Volume.mesh_to_file = api.mesh_to_file

return stream
