---Loading 1 GiB of Zarr from the page cache. Its 512 chunks of 128 x 128 x 64 uint16 are links to one file.
local ffi = require "ffi"
local folder = require "bench.folder"
local mc = require "mooncube"

ffi.cdef([[
int bench_link(const char *, const char *) __asm__("link");
int bench_mkdir(const char *, unsigned) __asm__("mkdir");
size_t bench_zstd(void *, size_t, const void *, size_t, int) __asm__("ZSTD_compress");
int bench_blosc(int, int, size_t, size_t, const void *, void *, size_t, const char *, size_t, int)
  __asm__("blosc_compress_ctx");
]])
local system = ffi.C --[[@as any]]

local CHUNKS_ALONG = 8
local METADATA = '{"zarr_format": 2, "shape": [512, 1024, 1024], "chunks": [64, 128, 128], "dtype": "<u2",'
  .. ' "order": "C", "fill_value": 0, "filters": null, "compressor": {"id": "%s"}}'

---@param path string
---@param bytes string
local function write(path, bytes)
  local file = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  assert(file:close())
end

---@param codec string
---@param library any
---@param bytes string
---@return string
local function compress(codec, library, bytes)
  local capacity = 2 * #bytes
  local out = ffi.new("char[?]", capacity)
  return ffi.string(out, codec == "zstd" and library.bench_zstd(out, capacity, bytes, #bytes, 3)
    or library.bench_blosc(5, 1, 2, #bytes, bytes, out, capacity, "lz4", 0, 1))
end

---@param codec string
---@return bench.Workload
local function loading(codec)
  local function prepare()
    local found, library = pcall(ffi.load, codec)
    if not found then return nil, "no lib" .. codec end
    local noise = mc.random.uniform({ 64, 128, 128 }, { seed = 1, device = "cpu" })
    local chunk = (mc.linspace(0, 3000, 128, { device = "cpu" }) + 40 * noise):astype("uint16"):eval()
    local path, expected = folder.path(codec .. ".zarr"), chunk:get(64, 128, 128)
    system.bench_mkdir(path, tonumber("755", 8))
    write(path .. "/.zarray", METADATA:format(codec))
    write(path .. "/0.0.0", compress(codec, library, chunk:tobytes()))
    for n = 1, CHUNKS_ALONG ^ 3 - 1 do
      system.bench_link(path .. "/0.0.0", path .. ("%03o"):format(n):gsub("(.)(.)(.)", "/%1.%2.%3"))
    end

    local function inspect(scan)
      local last = scan.data:get(1024, 1024, 512)
      return {
        input_bytes = 2 ^ 30, output_bytes = 2 ^ 30, summary = ("last sample %d"):format(last),
        fault = last ~= expected and "it is not the volume that was written" or nil,
      }
    end
    return {
      run = function() return mc.load_volume(path, { device = "cpu" }) end,
      release = function(scan) scan.data:free() end, inspect = inspect,
    }
  end
  return { name = "zarr/" .. codec, targets = { cpu = { speedup = 1 } }, prepare = prepare }
end

---@type bench.Workload[]
return { loading("blosc"), loading("zstd") }
