-- Writes Zarr arrays by the specifications, with no help from mooncube.
local bit = require "bit"
local dkjson = require "dkjson"
local ffi = require "ffi"
local files = require "spec.support.files"
local lfs = require "lfs"
local nifti = require "spec.support.formats.nifti"

local zarr = {}

ffi.cdef([[
size_t spec_zstd(void *, size_t, const void *, size_t, int) __asm__("ZSTD_compress");
int spec_blosc(int, int, size_t, size_t, const void *, void *, size_t, const char *, size_t, int)
  __asm__("blosc_compress_ctx");
]])

local libraries = setmetatable({}, { __index = function(loaded, name)
  loaded[name] = ffi.load(name)
  return loaded[name]
end })

local function bytes_of(ctype, value, big_endian)
  local bytes = ffi.string(ffi.new(ctype .. "[1]", value), ffi.sizeof(ctype))
  return big_endian and bytes:reverse() or bytes
end

local ENCODERS = { gzip = nifti.gzip }

function ENCODERS.crc32c(bytes)
  local rest = -1
  for n = 1, #bytes do
    rest = bit.bxor(rest, bytes:byte(n))
    for _ = 1, 8 do rest = bit.bxor(bit.rshift(rest, 1), bit.band(-bit.band(rest, 1), 0x82f63b78)) end
  end
  return bytes .. bytes_of("int32_t", bit.bnot(rest))
end

function ENCODERS.zlib(bytes) -- one stored block
  local low, high = 1, 0
  for n = 1, #bytes do
    low = (low + bytes:byte(n)) % 65521
    high = (high + low) % 65521
  end
  return "\120\1\1" .. bytes_of("uint16_t", #bytes) .. bytes_of("uint16_t", 65535 - #bytes) .. bytes
    .. bytes_of("uint16_t", high, true) .. bytes_of("uint16_t", low, true)
end

function ENCODERS.zstd(bytes)
  local out = ffi.new("char[?]", #bytes + 999)
  return ffi.string(out, libraries.zstd.spec_zstd(out, #bytes + 999, bytes, #bytes, 1))
end

function ENCODERS.blosc(bytes)
  local out = ffi.new("char[?]", #bytes + 16)
  return ffi.string(out, libraries.blosc.spec_blosc(5, 1, 2, #bytes, bytes, out, #bytes + 16, "lz4", 0, 1))
end

-- Makes the folders on the way. A table is written as JSON.
function zarr.put(path, content)
  for slash in path:gmatch("()/") do lfs.mkdir(path:sub(1, slash)) end
  return files.write(path, type(content) == "table" and dkjson.encode(content) or content)
end

-- Calls `visit` with each corner of a grid of `step` that covers `extent` from `start`, the last of `order` fastest.
local function walk(start, extent, step, order, visit)
  local at = {}
  local function along(place)
    local axis = order[place]
    if not axis then return visit(at) end
    for offset = 0, extent[axis] - 1, step[axis] or 1 do
      at[axis] = (start[axis] or 0) + offset
      along(place + 1)
    end
  end
  along(1)
end

local function named(name, configuration) return { name = name, configuration = configuration } end

local function metadata_of(form, order)
  local endian = named("bytes", { endian = form.big_endian and "big" or "little" })
  if form.version == 2 then
    return {
      zarr_format = 2, shape = form.shape, chunks = form.chunk, dtype = form.big_endian and ">i2" or "<i2",
      order = order[1] == 1 and "C" or "F", compressor = form.codecs[1] and { id = form.codecs[1] } or dkjson.null,
      fill_value = form.fill, filters = dkjson.null, dimension_separator = not form.unstated and form.separator or nil,
    }
  end
  local from_zero, turned = {}, {}
  for place, axis in ipairs(order) do from_zero[place], turned[place] = axis - 1, form.chunk[axis] end
  local codecs, transpose = { endian }, named("transpose", { order = from_zero })
  for _, name in ipairs(form.codecs) do codecs[#codecs + 1] = named(name) end
  if not form.turns_shard then table.insert(codecs, 1, transpose) end
  if form.shard then
    codecs = { named("sharding_indexed", {
      chunk_shape = form.turns_shard and turned or form.chunk, codecs = codecs,
      index_codecs = { endian, named("crc32c") }, index_location = form.index_at_start and "start" or "end",
    }) }
    if form.turns_shard then table.insert(codecs, 1, transpose) end
  end
  return {
    zarr_format = 3, node_type = "array", shape = form.shape, data_type = "int16", fill_value = form.fill,
    chunk_grid = named("regular", { chunk_shape = form.shard or form.chunk }), codecs = codecs,
    chunk_key_encoding = named("default", { separator = form.separator }), attributes = form.attributes,
  }
end

-- An array of int16, whose sample at offsets `at` is `value(at)`. A chunk of only the fill value is left out.
-- `form` has shape, chunk, and perhaps version, codecs, order, big_endian, separator, unstated, fill, attributes,
-- shard, turns_shard and index_at_start.
function zarr.write(folder, form, value)
  form.codecs, form.fill, form.separator = form.codecs or {}, form.fill or 0, form.separator or "/"
  local plain = {}
  for axis = 1, #form.shape do plain[axis] = axis end
  local order, per_file = form.order or plain, form.shard or form.chunk
  local function encode_chunk(corner)
    local samples, is_needed = {}, false
    walk(corner, form.chunk, {}, order, function(at)
      is_needed = is_needed or value(at) ~= form.fill
      samples[#samples + 1] = bytes_of("int16_t", value(at), form.big_endian)
    end)
    local bytes = is_needed and table.concat(samples)
    for _, name in ipairs(form.codecs) do bytes = bytes and ENCODERS[name](bytes) end
    return bytes
  end
  local function encode_shard(corner)
    local chunks, index, body = {}, "", ""
    walk(corner, form.shard, form.chunk, form.turns_shard and order or plain,
      function(at) chunks[#chunks + 1] = encode_chunk(at) end)
    for _, bytes in ipairs(chunks) do
      local position = #body + (form.index_at_start and 16 * #chunks + 4 or 0)
      index = index .. bytes_of("int64_t", bytes and position or -1, form.big_endian)
        .. bytes_of("int64_t", bytes and #bytes or -1, form.big_endian)
      body = body .. (bytes or "")
    end
    index = ENCODERS.crc32c(index)
    return body ~= "" and (form.index_at_start and index .. body or body .. index)
  end
  zarr.put(folder .. (form.version == 2 and "/.zarray" or "/zarr.json"), metadata_of(form, order))
  walk({}, form.shape, per_file, plain, function(corner)
    local key, bytes = { form.version ~= 2 and "c" or nil }, (form.shard and encode_shard or encode_chunk)(corner)
    for axis, offset in ipairs(corner) do key[#key + 1] = offset / per_file[axis] end
    if bytes then zarr.put(folder .. "/" .. table.concat(key, form.separator), bytes) end
  end)
  return folder
end

-- A group of version 3.
function zarr.group(folder, attributes)
  zarr.put(folder .. "/zarr.json", { zarr_format = 3, node_type = "group", attributes = attributes })
  return folder
end

return zarr
