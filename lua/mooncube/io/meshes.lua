---Reading meshes from files and from strings, and writing scenes.
local check = require "mooncube.core.check"
local encoding = require "mooncube.io.encoding"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local merge = require "mooncube.mesh.merge"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C = native.C

---The public functions.
local api = {}
local meshes = { api = api }

local INDEX_BASE = 1

---@class mc.MeshReadOptions: mc.JobOptions
---@field weld? boolean false keeps vertices apart that have the same position
---@field device? string

---@class mc.LoadMeshOptions: mc.MeshReadOptions
---@field outside_folder? boolean lets the file name materials and buffers outside its own folder

local LOAD_OPTIONS = check.names("weld", "device", "outside_folder", "async")
local SAVE_OPTIONS = check.names("frame", "unit", "async")
local DECODE_OPTIONS = check.names("weld", "device", "max_bytes", "async")

---@param operation string
---@param options mc.LoadMeshOptions
---@return any wanted a C `mc_mesh_load_options`
local function wanted_by(operation, options)
  local wanted = ffi.new("mc_mesh_load_options") --[[@as any]]
  wanted.device, wanted.index_base = runtime.device(operation, options.device), INDEX_BASE
  wanted.keeps_repeats = type(options.weld) ~= "nil" and not check.flag(operation, "weld", options.weld)
  wanted.outside_folder = check.flag(operation, "outside_folder", options.outside_folder)
  return wanted
end

---@param operation string
---@param path any
local function check_path(operation, path)
  if C.mc_volume_stem_length(check.text(operation, "the path", path)) == #path then return end
  errors.raise(operation, '"%s" is a volume, not a mesh; use load_volume, and then marching_cubes', path)
end

---@param text any a C string
---@return string?
local function unless_empty(text) return text[0] ~= 0 and ffi.string(text) or nil end

---@param fill fun(result: any, info: any) calls C with an `mc_mesh_result` and an `mc_mesh_info`
---@return mc.Mesh
---@return any info
local function receive(fill)
  local received, result, info = mesh.new(), ffi.new("mc_mesh_result"), ffi.new("mc_mesh_info") --[[@as any]]
  for _, name in ipairs({ "vertices", "faces", "normals", "colors" }) do
    received[name] = handle.new()
    result[name] = received[name]
  end
  fill(result, info)
  if not info.has_normals then received.normals = nil end
  if not info.has_colors then received.colors = nil end
  received.index_base, received.unit, received.name = INDEX_BASE, unless_empty(info.unit), unless_empty(info.name)
  for name, number in pairs(mesh.frames) do
    if info.frame == number then received.frame = name end
  end
  received.color = info.color_channels > 0 and {} or nil
  for channel = 1, info.color_channels do received.color[channel] = info.color[channel - 1] end
  return received, info
end

---@param operation string
---@param start function in C
---@param ... any its arguments but the last
---@return any job
local function start_reading(operation, start, ...)
  return job.start(operation, function(running)
    return (receive(function(result, info) native.check(operation, C.mc_load_mesh_finish(running, result, info)) end))
  end, start, ...)
end

---@alias mc.MeshFileFacts { format: string, parts: integer }

---@param info any a C `mc_mesh_info`
---@return mc.MeshFileFacts
local function facts_of(info) return { format = ffi.string(info.format), parts = tonumber(info.part_count) } end

---`load_mesh`, which also tells of the file.
---@param path string
---@param options mc.LoadMeshOptions
---@return mc.Mesh
---@return mc.MeshFileFacts
function meshes.load(path, options)
  local wanted = wanted_by("load_mesh", options)
  local loaded, info = receive(function(result, info)
    native.call("load_mesh", C.mc_load_mesh, path, wanted, result, info)
  end)
  return loaded, facts_of(info)
end

---Reads STL, PLY, OBJ, OFF, glTF, GLB or 3MF as one mesh of triangles, with its frame, unit, normals and colours.
---Each part that is not closed as the file numbers it is welded by exact position, unless `weld` is false.
---@param path string
---@param options? mc.LoadMeshOptions
---@return mc.Mesh # or a job, with `async`
function api.load_mesh(path, options)
  check_path("load_mesh", path)
  options = check.options("load_mesh", options, LOAD_OPTIONS)
  if not job.is_wanted("load_mesh", options) then return (meshes.load(path, options)) end
  return (start_reading("load_mesh", C.mc_load_mesh_start, path, wanted_by("load_mesh", options)))
end

---@class mc.DecodeMeshOptions: mc.MeshReadOptions
---@field max_bytes? integer limits the string, what it unpacks to, and the mesh; 1 GiB by default

---As `load_mesh`, from the bytes of a file. It opens no file, whatever they say.
---@param bytes string
---@param format "stl"|"ply"|"obj"|"off"|"gltf"|"glb"|"3mf"
---@param options? mc.DecodeMeshOptions
---@return mc.Mesh # or a job, with `async`
function api.decode_mesh(bytes, format, options)
  options = check.options("decode_mesh", options, DECODE_OPTIONS)
  local max_bytes = encoding.check_request("decode_mesh", bytes, format, options)
  local wanted = wanted_by("decode_mesh", options)
  if job.is_wanted("decode_mesh", options) then
    return (start_reading("decode_mesh", C.mc_decode_mesh_start, bytes, #bytes, format, max_bytes, wanted))
  end
  return (receive(function(result, info)
    native.call("decode_mesh", C.mc_decode_mesh, bytes, #bytes, format, max_bytes, wanted, result, info)
  end))
end

---@param fill fun(out: any) calls C with the address of an `mc_loaded_scene *`
---@return mc.Mesh[]
---@return any? info of the last part
local function receive_scene(fill)
  local out, list, last = ffi.new("mc_loaded_scene *[1]"), {}, nil
  fill(out)
  local scene = ffi.gc(out[0], C.mc_loaded_scene_free)
  for number = 1, tonumber(C.mc_loaded_scene_count(scene)) do
    list[number], last = receive(function(result, info)
      native.check("load_scene", C.mc_loaded_scene_take(scene, number - 1, result, info))
    end)
  end
  C.mc_loaded_scene_free(ffi.gc(scene, nil))
  return list, last
end

---`load_scene`, which also tells of the file, unless that has no part.
---@param path string
---@param options mc.LoadMeshOptions
---@return mc.Mesh[]
---@return mc.MeshFileFacts?
function meshes.load_parts(path, options)
  local wanted = wanted_by("load_scene", options)
  local list, info = receive_scene(function(out) native.call("load_scene", C.mc_load_scene, path, wanted, out) end)
  return list, info and facts_of(info)
end

---Reads each part of a mesh file as a mesh of its own, in its place, with its name and colour.
---@param path string
---@param options? mc.LoadMeshOptions
---@return mc.Mesh[] # or a job, with `async`
function api.load_scene(path, options)
  check_path("load_scene", path)
  options = check.options("load_scene", options, LOAD_OPTIONS)
  if not job.is_wanted("load_scene", options) then return (meshes.load_parts(path, options)) end
  return job.start("load_scene", function(running)
    return (receive_scene(function(out) native.check("load_scene", C.mc_load_scene_finish(running, out)) end))
  end, C.mc_load_scene_start, path, wanted_by("load_scene", options)) --[[@as any]]
end

---@param path string
---@return string? stem the path without its extension, if that is a mesh format's
function meshes.stem_of(path)
  local length = tonumber(C.mc_mesh_stem_length(path)) --[[@as integer]]
  return length < #path and path:sub(1, length) or nil
end

---The files of materials and buffers that a mesh file names. It raises as `load_mesh` does.
---@param path string
---@param options mc.LoadMeshOptions
---@return string[]
function meshes.data_files(path, options)
  local bytes, paths = handle.new(), {}
  native.call("load_mesh", C.mc_list_mesh_companions, path, wanted_by("load_mesh", options), bytes)
  for name in bytes:tobytes():gmatch("%Z+") do paths[#paths + 1] = name end
  return paths
end

---Keeps alive what the C meshes point to.
local borrowed = setmetatable({}, { __mode = "k" })

---@param running ffi.cdata*
local function finish_saving(running) native.check("save_scene", C.mc_scene_save_finish(running)) end

---Writes meshes with their names and colours into one GLB, 3MF or OBJ file, whole or not at all. They are a list, or a
---table such as `label_meshes` gives, in which a mesh with no name takes its key for one. They are converted to one
---frame and unit, and then as `mesh:save` converts.
---@param scene table<integer|string, mc.Mesh>
---@param path string
---@param options? { frame?: mc.Frame, unit?: string, async?: boolean }
---@return mc.Job? job with `async`
function api.save_scene(scene, path, options)
  options = check.options("save_scene", options, SAVE_OPTIONS)
  local keys, settings = merge.sorted_keys("save_scene", scene), mesh.file_settings("save_scene", options, "unit")
  check.text("save_scene", "the path", path)
  local is_list = true
  for n, key in ipairs(keys) do is_list = is_list and key == n end

  local described, names = ffi.new("mc_mesh[?]", #keys), {}
  for n, key in ipairs(keys) do
    mesh.describe("save_scene", scene[key], described[n - 1])
    if not (is_list or scene[key].name) then
      names[n] = type(key) == "number" and ("%.17g"):format(key) or check.text("save_scene", "a mesh's key", key)
      described[n - 1].name = names[n]
    end
  end
  borrowed[described] = { scene, names }
  local running
  if job.is_wanted("save_scene", options) then
    running = job.start("save_scene", finish_saving, C.mc_scene_save_start, described, #keys, path, settings)
  else
    native.call("save_scene", C.mc_scene_save, described, #keys, path, settings)
  end
  borrowed[described] = nil
  return running
end

return meshes
