---Files in memory: a mesh to a string, and a volume from one.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local files = require "mooncube.io.files"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C = native.C

---The public functions.
local api = {}
local encoding = { api = api }

---@class mc.Mesh
local Mesh = mesh.methods

---@param bytes mc.Array
---@return string
local function take_string(bytes)
  local text = bytes:tobytes()
  bytes:free()
  return text
end

---The bytes that `save` would write, as a string.
---@param self mc.Mesh
---@param format "ply"|"stl"|"obj"|"off"|"glb"|"3mf"
---@param options? mc.MeshFileOptions
---@return string # or a job, with `async`
function Mesh.encode(self, format, options)
  mesh.check("encode", self)
  options = check.options("encode", options, mesh.FILE_OPTIONS)
  local settings, bytes = mesh.file_settings("encode", options, "unit"), handle.new()
  check.text("encode", "the format", format)
  if job.is_wanted("encode", options) then
    return job.start_by(mesh.call, "encode", function(running)
      native.check("encode", C.mc_mesh_encode_finish(running, bytes))
      return take_string(bytes)
    end, C.mc_mesh_encode_start, self, format, settings) --[[@as any]]
  end
  mesh.call("encode", C.mc_mesh_encode, self, format, settings, bytes)
  return (take_string(bytes))
end

local DECODE_OPTIONS, DEFAULT_MAX_BYTES = check.names("max_bytes", "index", "device", "async"), 2 ^ 30

---@param operation string
---@param bytes any
---@param format any
---@param options { max_bytes?: integer }
---@return integer max_bytes
function encoding.check_request(operation, bytes, format, options)
  if type(bytes) ~= "string" then errors.raise(operation, "the bytes must be a string, got %s", errors.show(bytes)) end
  check.text(operation, "the format", format)
  if type(options.max_bytes) == "nil" then return DEFAULT_MAX_BYTES end
  return check.integer(operation, "max_bytes", options.max_bytes, 0)
end

---Reads a volume from the bytes of a file, and opens no file whatever they say. `max_bytes`, 1 GiB by default, limits
---the string, what it unpacks to, and the samples.
---@param bytes string
---@param format "nii"|"nii.gz"|"npy"|"npy.gz"|"mrc"|"mrc.gz"
---@param options? { max_bytes?: integer, index?: integer, device?: string, async?: boolean }
---@return mc.Volume # or a job, with `async`
function api.decode_volume(bytes, format, options)
  options = check.options("decode_volume", options, DECODE_OPTIONS)
  local max_bytes = encoding.check_request("decode_volume", bytes, format, options)
  local wanted, kept = ffi.new("mc_volume_options") --[[@as any]], { index = options.index }
  wanted.device = runtime.device("decode_volume", options.device)
  if type(options.index) ~= "nil" then
    wanted.index, wanted.has_index = check.integer("decode_volume", "index", options.index, 1) - 1, true
  end
  local data, info = handle.new(), ffi.new("mc_volume_info")
  if job.is_wanted("decode_volume", options) then
    return job.start("decode_volume", function(running)
      native.check("decode_volume", C.mc_decode_volume_finish(running, data, info))
      return files.loaded_volume(data, info, kept)
    end, C.mc_decode_volume_with_start, bytes, #bytes, format, max_bytes, wanted) --[[@as any]]
  end
  native.call("decode_volume", C.mc_decode_volume_with, bytes, #bytes, format, max_bytes, wanted, data, info)
  return files.loaded_volume(data, info, kept)
end

return encoding
