---Files in memory: a mesh to a string, and a volume from one.
local check = require "mooncube.check"
local errors = require "mooncube.errors"
local ffi = require "ffi"
local files = require "mooncube.files"
local handle = require "mooncube.array.handle"
local mesh = require "mooncube.mesh"
local native = require "mooncube.native"
local runtime = require "mooncube.runtime"

local C = native.C

---The public functions.
local api = {}

---@class mc.Mesh
local Mesh = mesh.methods

local ENCODE_OPTIONS = check.names("frame", "ascii")

---The bytes that `save` would write, as a string.
---@param self mc.Mesh
---@param format "ply"|"stl"|"obj"|"glb"
---@param options? { frame?: mc.Frame, ascii?: boolean }
---@return string
function Mesh.encode(self, format, options)
  mesh.check("encode", self)
  options = check.options("encode", options, ENCODE_OPTIONS)
  local settings, bytes = ffi.new("mc_mesh_save_options") --[[@as any]], handle.new()
  if type(options.frame) ~= "nil" then settings.frame = check.choice("encode", "frame", options.frame, mesh.frames) end
  settings.ascii = check.flag("encode", "ascii", options.ascii)
  mesh.call("encode", C.mc_mesh_encode, self, check.text("encode", "the format", format), settings, bytes)
  local text = bytes:tobytes()
  bytes:free()
  return text
end

local DECODE_OPTIONS, DEFAULT_MAX_BYTES = check.names("max_bytes", "device"), 2 ^ 30

---Reads a volume from the bytes of a file, and opens no file whatever they say. `max_bytes`, 1 GiB by default, limits
---the string, what it unpacks to, and the samples.
---@param bytes string
---@param format "nii"|"nii.gz"|"npy"|"npy.gz"|"mrc"|"mrc.gz"
---@param options? { max_bytes?: integer, device?: string }
---@return mc.Volume
function api.decode_volume(bytes, format, options)
  if type(bytes) ~= "string" then
    errors.raise("decode_volume", "the bytes must be a string, got %s", errors.show(bytes))
  end
  check.text("decode_volume", "the format", format)
  options = check.options("decode_volume", options, DECODE_OPTIONS)
  local max_bytes = DEFAULT_MAX_BYTES
  if type(options.max_bytes) ~= "nil" then
    max_bytes = check.integer("decode_volume", "max_bytes", options.max_bytes, 0)
  end
  local device, data, info = runtime.device("decode_volume", options.device), handle.new(), ffi.new("mc_volume_info")
  native.call("decode_volume", C.mc_decode_volume, bytes, #bytes, format, max_bytes, device, data, info)
  return files.loaded_volume(data, info)
end

return { api = api }
