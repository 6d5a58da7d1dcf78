-- Writes NIfTI files for specs, field by field.
local ffi = require "ffi"
local files = require "spec.support.files"
local process = require "spec.support.process"

local nifti = {}

-- Each field's position and C type, in versions 1 and 2.
local FIELDS = {
  size = { 0, "int32_t", 0, "int32_t" },
  datatype = { 70, "int16_t", 12, "int16_t" },
  dim = { 40, "int16_t", 16, "int64_t" },
  pixdim = { 76, "float", 104, "double" },
  vox_offset = { 108, "float", 168, "int64_t" },
  scaling = { 112, "float", 176, "double" },
  units = { 123, "uint8_t", 500, "int32_t" },
  form_codes = { 252, "int16_t", 344, "int32_t" },
  quaternion = { 256, "float", 352, "double" },
  srow = { 280, "float", 400, "double" },
}

function nifti.pack(ctype, values, big_endian)
  local parts = {}
  for i, value in ipairs(values) do
    local bytes = ffi.string(ffi.new(ctype .. "[1]", value), ffi.sizeof(ctype))
    parts[i] = big_endian and bytes:reverse() or bytes
  end
  return table.concat(parts)
end

-- The bytes before the samples, int16 unless told otherwise. `given` holds `shape`, lists for any of FIELDS,
-- and perhaps `version`, `big_endian`, `pair` and `magic`.
function nifti.header(given)
  local version = given.version or 1
  local size = version == 1 and 348 or 540
  local defaults = {
    size = { size },
    datatype = { 4 },
    dim = { #given.shape, unpack(given.shape) },
    vox_offset = { given.pair and 0 or size + 4 },
  }
  local header = ffi.new("char[?]", size + 4)
  for name, field in pairs(FIELDS) do
    local bytes = nifti.pack(field[2 * version], given[name] or defaults[name] or {}, given.big_endian)
    ffi.copy(header + field[2 * version - 1], bytes, #bytes)
  end
  ffi.copy(header + (version == 1 and 344 or 4), given.magic or (given.pair and "ni" or "n+") .. version)
  return ffi.string(header, size + 4)
end

-- `bytes` as one gzip member.
function nifti.gzip(bytes)
  local path = files.write(files.temp_dir() .. "/member", bytes)
  process.check({ "gzip", "-n", "-1", path })
  return files.read(path .. ".gz")
end

-- `bytes` as one stored block in zlib's wrapper.
function nifti.zlib(bytes)
  local low, high = 1, 0
  for i = 1, #bytes do
    low = (low + bytes:byte(i)) % 65521
    high = (high + low) % 65521
  end
  local lengths = nifti.pack("uint16_t", { #bytes, 65535 - #bytes })
  return "\x78\x01\x01" .. lengths .. bytes .. nifti.pack("uint16_t", { high, low }, true)
end

return nifti
