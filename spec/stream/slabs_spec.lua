-- Volumes read slab by slab, against the same volumes loaded, smoothed and levelled whole.
local Random = require "spec.support.random"
local as_ranks = require "spec.support.as_ranks"
local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local levels = require "mooncube.volume.levels"
local mc = require "mooncube"
local mgh = require "spec.support.mgh"
local nifti = require "spec.support.formats.nifti"
local pictures = require "spec.support.pictures"
local runtime = require "mooncube.core.runtime"
local slabs = require "mooncube.volume.slabs"
local three_mf = require "spec.support.formats.three_mf"
local tiff = require "spec.support.formats.tiff"
local volume_files = require "mooncube.io.files"

local function open(path, options) return slabs.open("slabs", path, volume_files.wanted_volume(path, options or {})) end

local function noise(shape, dtype, device)
  return mc.random.uniform(shape, { seed = 7, min = 0, max = 120, device = device }):astype(dtype):eval()
end

-- Reads `size` planes at a time from plane `start`, with `gap` planes between two slabs.
local function assert_slabs(whole, source, size, start, gap)
  local described = volume_files.loaded_volume(whole.data, source.info, {})
  assert.same({ whole.affine, whole.frame, whole.unit }, { described.affine, described.frame, described.unit })
  assert.same({ whole.data.dtype, whole.shape[source.axis] }, { source.dtype, source.planes })
  for first = start or 1, source.planes, size + (gap or 0) do
    local ranges = { {}, {}, {} }
    ranges[source.axis] = { first, math.min(first + size - 1, source.planes) }
    local expected, got = whole.data:slice(unpack(ranges)), source:read(unpack(ranges[source.axis]))
    assert.same({ expected.shape, expected.dtype }, { got.shape, got.dtype })
    assert(expected:tobytes() == got:tobytes(), ("the slab of %d planes from %d differs"):format(size, first))
  end
  source:close()
end

local function assert_streams(path, options, sizes)
  local whole = mc.load_volume(path, options)
  assert.equal(slabs.of_volume("slabs", whole).axis, open(path, options).axis)
  for _, size in ipairs(sizes or { 1, 3, 100 }) do assert_slabs(whole, open(path, options), size) end
  assert_slabs(whole, open(path, options), 2, 3, 1)
end

local function with(options, more)
  local joined = {}
  for _, given in ipairs({ options, more }) do
    for name, value in pairs(given) do joined[name] = value end
  end
  return joined
end

local put = files.temp_file
local function saved(value, name, options)
  local path = files.temp_dir() .. "/" .. name
  mc.save(value, path, options)
  return path
end

-- Two volumes of 5 by 4 by 7 int16 samples, x the fastest.
local SAMPLES = noise({ 2, 7, 4, 5 }, "int16")
local BYTES, FIRST, NUMBERS = SAMPLES:tobytes(), SAMPLES[1]:tobytes(), table.concat(SAMPLES[1]:flatten():totable(), " ")
local SCAN = mc.volume(SAMPLES[1]:permute({ 3, 2, 1 }),
  { spacing = { 1, 2, 3 }, origin = -4, frame = "LPS", unit = "mm" })
local RAW = { shape = { 5, 4, 7, 2 }, dtype = "int16", index = 2 }

local function nrrd(fields, sizes)
  return ("NRRD0005\ntype: short\ndimension: 3\nsizes: %s\nendian: big\n%s\n"):format(sizes or "5 4 7", fields)
end

local function metaimage(fields) return "NDims = 3\nDimSize = 5 4 7\nElementType = MET_SHORT\n" .. fields end

local function hex(bytes) return (bytes:gsub(".", function(byte) return ("%02x "):format(byte:byte()) end)) end

local function beside(path, name, bytes) files.write(path:match("^.*/") .. name, bytes) end

local function nrrd_with_slices(encoding, name, pack)
  local path = put("a.nhdr", nrrd(("encoding: %s\ndata file: %s 1 7 1"):format(encoding, name)))
  for z = 1, 7 do beside(path, name:format(z), pack(SAMPLES[1][z]:tobytes())) end
  return path
end

local function pages(count, page)
  return tiff.counting(count, with({ width = 5, height = 4, ctype = "int16_t" }, page))
end

local function folder_of(name, slice)
  local folder = files.temp_dir()
  for z = 1, 7 do files.write(folder .. "/" .. name:format(z), slice(z)) end
  return folder
end

local SCALED = nifti.header({ shape = { 5, 4, 7, 2 }, scaling = { 0.3, -7 }, big_endian = true })
local HYPERSTACK = "ImageJ=1\nimages=14\nchannels=2\nslices=7\nunit=mm\nspacing=2\n"

-- A name, a function that writes the file, and perhaps `options`, and whether it is read `forwards` only.
local SOURCES = {
  { "NIfTI", function() return saved(SCAN, "a.nii") end },
  { "gzipped NIfTI", function() return saved(SCAN, "a.nii.gz") end, forwards = true },
  { "scaled big-endian NIfTI", function() return put("a.nii", SCALED .. BYTES) end, options = { index = 2 } },
  { "NIfTI in two gzip members", function() return put("a.nii.gz", nifti.gzip(SCALED) .. nifti.gzip(BYTES)) end,
    forwards = true },
  { "MRC", function() return saved(SCAN, "a.mrc") end, options = { spacing = { 3, 2, 1 } } },
  { "NPY in C order", function() return saved(SCAN.data:flatten():reshape({ 5, 4, 7 }), "a.npy") end },
  { "NPY of bools in Fortran order", function() return saved(SCAN.data:gt(60), "a.npy") end },
  { "NPY whose volumes interleave", function() return saved(SAMPLES:reshape({ 5, 4, 7, 2 }), "a.npy") end,
    options = { index = 2 } },
  { "NPZ", function() return saved({ a = SCAN.data }, "a.npz") end, forwards = true },
  { "deflated NPZ", function() return saved({ a = SCAN.data }, "a.npz", { compress = true }) end, forwards = true },
  { "raw samples at an odd offset", function() return put("a.raw", "abc" .. BYTES) end,
    options = with(RAW, { offset = 3, endian = "big" }) },
  { "gzipped raw samples", function() return put("a.raw.gz", nifti.gzip(BYTES)) end, options = RAW, forwards = true },
  { "raw NRRD", function() return put("a.nrrd", nrrd("encoding: raw\n") .. FIRST) end },
  { "gzip NRRD", function() return put("a.nrrd", nrrd("encoding: gzip\n") .. nifti.gzip(FIRST)) end, forwards = true },
  { "gzip NRRD with its samples at the end", function()
    return put("a.nrrd", nrrd("encoding: gzip\nbyte skip: -1\n") .. nifti.gzip("abc" .. FIRST) .. nifti.gzip(FIRST))
  end, forwards = true },
  { "hex NRRD", function() return put("a.nrrd", nrrd("encoding: hex\n") .. hex(FIRST)) end, forwards = true },
  { "gzipped text NRRD", function() return put("a.nrrd.gz", nifti.gzip(nrrd("encoding: ascii\n") .. NUMBERS)) end,
    forwards = true },
  { "NRRD with raw slices", function() return nrrd_with_slices("raw", "%d.raw", tostring) end },
  { "NRRD with gzipped raw slices", function() return nrrd_with_slices("raw", "%d.gz", nifti.gzip) end,
    forwards = true },
  { "NRRD with gzip slices", function() return nrrd_with_slices("gzip", "%d.gz", nifti.gzip) end, forwards = true },
  { "detached MetaImage", function()
    local path = put("a.mhd", metaimage("HeaderSize = -1\nElementDataFile = a.raw\n"))
    beside(path, "a.raw", "lead" .. FIRST)
    return path
  end },
  { "compressed MetaImage", function()
    return put("a.mha", metaimage("CompressedData = True\nElementDataFile = LOCAL\n") .. nifti.zlib(FIRST))
  end, forwards = true },
  { "plain TIFF", function() return put("a.tif", tiff.encode(pages(7, {}), { big_endian = true })) end },
  { "packed TIFF", function() return put("a.tif", tiff.encode(pages(7, { rows = 3, packbits = true }), {})) end },
  { "tiled hyperstack", function()
    return put("a.tif", tiff.encode(pages(14, { tile = 16, description = HYPERSTACK }), {}))
  end, options = { index = 2 } },
  { "TIFF folder", function()
    return folder_of("s%d.tif", function(z) return tiff.encode({ pages(7, {})[z] }, {}) end)
  end },
  { "zip of a DICOM series with uneven steps", function()
    local members = {}
    for n, z in ipairs({ 0, 1, 2, 4, 6 }) do
      local pixels = {}
      for place = 1, 20 do pixels[place] = place * place * n % 31 end
      members[n] = { "IM" .. n, dicom.bytes({ rows = 4, columns = 5, position = { 0, 0, z }, pixels = pixels }) }
    end
    return files.write(files.temp_dir() .. "/study.zip", three_mf.zip(members))
  end },
  { "PNG folder", function()
    return folder_of("s%d.png", function(z) return pictures.png(SAMPLES[1][z]:totable(), { bits = 16 }) end)
  end },
  { "BMP folder in colour", function()
    return folder_of("s%d.bmp", function(z) return pictures.bmp(noise({ 7, 4, 15 }, "uint8")[z]:totable()) end)
  end, options = { index = 2 } },
  { "MGZ", function() return put("a.mgz", nifti.gzip(mgh({ shape = { 5, 4, 7, 2 } }) .. BYTES .. "history")) end,
    options = { index = 2 }, forwards = true },
  { "DICOM series", function()
    return folder_of("%d.dcm", function(z)
      local pixels = SAMPLES[1][z]:flatten():totable()
      return dicom.bytes({ rows = 4, columns = 5, position = { 0, 0, -z }, slope = z, intercept = -3, pixels = pixels })
    end)
  end },
}
for kind, samples in pairs({ BINARY = FIRST, ASCII = NUMBERS }) do
  local header = "# vtk DataFile Version 3.0\nspec\n%s\nDATASET STRUCTURED_POINTS\nDIMENSIONS 5 4 7\nSPACING 1 2 3\n"
    .. "ORIGIN 0 1 2\nPOINT_DATA 140\nSCALARS s short 1\nLOOKUP_TABLE default\n"
  local function write() return put("a.vtk", header:format(kind) .. samples) end
  SOURCES[#SOURCES + 1] = { kind .. " VTK", write, forwards = kind == "ASCII" }
end

local CROPS = {
  {}, { {}, {}, { 2, 6 } }, { { 2, 4 }, { 4, 1, -2 }, { 1, 7, 3 } }, { { 5, 1, -1 }, 2 }, { 3, {}, { 7, 1, -2 } },
  { {}, {}, 4 }, { 1, 1, 1 },
}

local function read_all(path, options) open(path, options):each(function() end, 0) end

local function message_of(fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok)
  return message:match("cannot read .*")
end

describe("the slabs of a file", function()
  for _, source in ipairs(SOURCES) do
    it("match the loaded " .. source[1], function()
      local path, options = source[2](), source.options or {}
      local slowest = open(path, options).axis
      for _, crop in ipairs(CROPS) do assert_streams(path, with(options, { crop = crop })) end
      local reversed = with(options, { crop = { [slowest] = { -1, 1, -1 } } })
      if source.forwards then
        assert.error_matches(function() open(path, reversed) end, "only be read forwards, so a crop that reverses z")
      else
        assert_streams(path, reversed)
      end
    end)
  end

  it("match in planes and rows that take several pieces", function()
    local bytes = noise({ 3 * 2 * 140000 }, "int16"):tobytes()
    for _, shape in ipairs({ { 140000, 2, 3 }, { 700, 400, 3 }, { 100, 100, 84 } }) do
      local file = nifti.header({ version = 2, shape = shape, scaling = { 2, 1 } }) .. bytes
      for _, path in ipairs({ put("a.nii", file), put("a.nii.gz", nifti.gzip(file)) }) do
        assert_streams(path, { crop = { { -1, 1, -3 }, { -1, 1, -1 } } }, { 60 })
      end
    end
  end)

  it("match in TIFF pages so large that few are decoded at once", function()
    local page = { width = 2048, height = 1024, ctype = "uint8_t" }
    local slices = noise({ 7, page.height, page.width }, "uint8")
    local path = folder_of("%d.tif", function(z)
      local tags = { [256] = { page.width }, [257] = { page.height }, [278] = { page.height }, [273] = { 4096 },
        [279] = { page.width * page.height } }
      local head = tiff.encode(pages(1, { ctype = page.ctype, tags = tags }), {})
      return head .. ("\0"):rep(4096 - #head) .. slices[z]:tobytes()
    end)
    assert.is_true(open(path):read(1, 7):permute({ 3, 2, 1 }):eq(slices):all())
  end)

  it("match in coded data that is longer than a decoder's window", function()
    local samples = noise({ 30 * 40 * 50 }, "int16")
    local bytes = samples:tobytes()
    local coded = {
      ascii = table.concat(samples:totable(), ", "), hex = hex(bytes),
      gzip = nifti.gzip(bytes:sub(1, 100001)) .. nifti.gzip(bytes:sub(100002)),
    }
    for encoding, data in pairs(coded) do
      local path = put("a.nrrd", nrrd("encoding: " .. encoding .. "\n", "30 40 50"):gsub("big", "little") .. data)
      assert_streams(path, {}, { 7 })
      assert.is_true(mc.load_volume(path).data:permute({ 3, 2, 1 }):tobytes() == bytes)
    end
  end)

  it("give the loader's error for damaged data, even beyond the crop", function()
    local function spoil(bytes, back)
      return bytes:sub(1, -back - 1) .. string.char(255 - bytes:byte(-back)) .. bytes:sub(1 - back)
    end
    local gzipped, gzip_nrrd = nifti.gzip(SCALED .. BYTES .. ("padding"):rep(20000)), nrrd("encoding: gzip\n")
    local slices = nrrd_with_slices("gzip", "%d.gz", function(bytes) return spoil(nifti.gzip(bytes), 6) end)
    for cause, path in pairs({
      ["gzip data is damaged: incorrect data check"] = put("a.nii.gz", spoil(gzipped, 6)),
      ["gzip data is truncated"] = put("a.nii.gz", gzipped:sub(1, -6)),
      ["needs 912 bytes but holds 632"] = put("a.nii.gz", nifti.gzip(SCALED .. FIRST)),
      ["needs 912 bytes but holds 911"] = put("a.nii", SCALED .. BYTES:sub(2)),
      ["compressed data is damaged"] = put("a.nrrd", gzip_nrrd .. spoil(nifti.gzip(FIRST), 6)),
      ["compressed data is truncated"] = put("a.nrrd", gzip_nrrd .. nifti.gzip(FIRST):sub(1, -20)),
      ["needs 140 samples but holds 139"] = put("a.nrrd", gzip_nrrd .. nifti.gzip(FIRST:sub(2))),
      ["more than the 140 numbers"] = put("a.nrrd", nrrd("encoding: ascii\n") .. NUMBERS .. " 1"),
      ["not a hexadecimal digit"] = put("a.nrrd", nrrd("encoding: hex\n") .. hex(FIRST):sub(1, -3) .. "x"),
      ["1.gz\": the compressed data is damaged"] = slices,
    }) do
      for _, options in ipairs({ {}, { crop = { {}, {}, { 1, 2 } } } }) do
        local message = message_of(read_all, path, options)
        assert.matches(cause, message, 1, true)
        assert.equal(message_of(mc.load_volume, path, options), message)
      end
    end
  end)

  it("check the sum of an NPZ member", function()
    local bytes = files.read(saved({ a = SCAN.data }, "a.npz"))
    local at = assert(bytes:find(FIRST, 1, true))
    assert.matches("CRC", message_of(read_all, put("a.npz", bytes:sub(1, at - 1) .. "\255" .. bytes:sub(at + 1))))
  end)

  it("report a file that shrinks while it is read", function()
    local path = saved(SCAN, "a.nii")
    local source = open(path)
    files.write(path, "")
    assert.error_matches(function() source:read(1, 7) end, "changed while it was being read")
  end)

  it("refuse planes that a stream has passed or does not have", function()
    local source = open(saved(SCAN, "a.nii.gz"))
    source:read(2, 3)
    for _, range in ipairs({ { 3, 4 }, { 5, 8 }, { 5, 4 } }) do
      assert.error_matches(function() source:read(unpack(range)) end, "not among the last 4 of 7")
    end
    source:close()
    assert.error_matches(function() source:read(4, 4) end, "have been closed")
  end)

  it("take no more memory than their planes and what they declare", function()
    local scan = mc.volume(noise({ 64, 256, 256 }, "int16"):permute({ 3, 2, 1 }):band(3))
    local scaled = nifti.header({ shape = scan.shape, scaling = { 2, 1 } }) .. scan.data:tobytes()
    local packed = put("a.nrrd", nrrd("encoding: gzip\n", "256 256 64") .. nifti.gzip(scan.data:tobytes()))
    local threads = mc.set_threads(2)
    finally(function() mc.set_threads(threads) end)
    for _, path in ipairs({ saved(scan, "a.nii"), saved(scan, "a.nii.gz"), packed, put("a.nii", scaled) }) do
      for _, options in ipairs({ {}, { crop = { { 1, 9 }, {}, { 1, -1, 2 } } } }) do
        for _, source in ipairs({ open(path, options), open(path, options):smoothed(1, 0) }) do
          local bytes = cost(function()
            for first = 1, source.planes, 8 do source:read(first, first + 7):free() end
          end).bytes
          assert.is_true(source.own_bytes < 5 * 2 ^ 20)
          assert.is_true(bytes <= source.own_bytes + 8 * source.plane_size * (source.dtype == "int16" and 2 or 4))
        end
      end
    end
  end)

  local listing = files.shared("volumes/expected.tsv")
  it("match real files #slow", function()
    if not listing then return pending("needs the folder of outside test data") end
    for name in files.read(listing):gmatch("\n([^\t]+)") do
      assert_streams(files.shared("volumes/" .. name), {}, { 5 })
    end
  end)

  it("match real files in chunks", function()
    if not listing then return pending("needs the folder of outside test data") end
    for _, name in ipairs({
      "hdf5/sample_ovule_output.h5", "zarr/sharded_index_start.zarr", "zarr/v0.4.ome.zarr", "zarr/v0.5.ome.zarr",
    }) do
      assert_streams(files.shared("volumes/" .. name), {}, { 5 })
    end
  end)
end)

devices.each(function(device)
  local c_device = runtime.device("slabs", device)

  local function gyroid(side)
    return mc.sample(function(x, y, z) return mc.sin(x) * mc.cos(y) + mc.sin(z) end,
      { shape = { side, side, side }, min = -3, max = 3, dtype = "float32", device = device })
  end

  describe("the slabs of an array", function()
    it("lie along its slowest axis, and show it as it was", function()
      for slowest, axes in ipairs({ { 1, 2, 3 }, { 2, 1, 3 }, { 3, 2, 1 } }) do
        local data = noise({ 6, 5, 4 }, "float32", device):permute(axes):flip(2)
        local source, before = slabs.of_volume("slabs", mc.volume(data)), mc.volume(data:copy():eval())
        data:assign(0)
        assert.equal(slowest, source.axis)
        assert_slabs(before, source, 4)
      end
    end)

    it("never store a lazy field, however often it is read", function()
      local field = gyroid(64)
      local bytes = cost(function()
        for _ = 1, 6 do slabs.of_volume("slabs", field):each(function() end, 0) end
      end).bytes
      assert.is_true(bytes < 64 ^ 3)
      assert_slabs(gyroid(64), slabs.of_volume("slabs", field), 9)
    end)
  end)

  describe("smoothed slabs", function()
    local function smoothed(scan, sigma) return slabs.of_volume("slabs", scan):smoothed(sigma, c_device) end

    it("have the bits of the volume smoothed whole", function()
      local random = Random.new(9)
      for _ = 1, 60 do
        local shape = { random:integer(1, 14), random:integer(1, 9), random:integer(1, 9) }
        local data = noise(shape, random:pick({ "uint8", "float32", "float64" }), device)
        local scan = mc.volume(data:permute(random:pick({ { 1, 2, 3 }, { 3, 2, 1 }, { 2, 3, 1 } })),
          { spacing = { 1, 2, 0.7 } })
        local sigma = { random:uniform(0, 3), random:pick({ 0, 1.5 }), random:uniform(0, 3) }
        assert_slabs(scan:smooth(sigma), smoothed(scan, sigma), random:integer(1, 6), random:integer(1, 4),
          random:integer(0, 3))
      end
    end)

    it("keep those bits as the window moves and jumps", function()
      local scan = mc.volume(noise({ 40, 130, 130 }, "float64", device))
      for _, sigma in ipairs({ 0.3, 1.6 }) do
        local whole = scan:smooth(sigma)
        for _, walk in ipairs({ { 1 }, { 7 }, { 40 }, { 2, 9, 4 }, { 3, 2, 15 } }) do
          assert_slabs(whole, smoothed(scan, sigma), unpack(walk))
        end
      end
    end)

    it("keep those bits where only some slabs have missing samples", function()
      local data = noise({ 30, 130, 130 }, "float64", device)
      data:set(4, 1, 7, mc.inf):set(20, 77, 130, -mc.inf)
      local scan = mc.volume(data)
      for _, planes in ipairs({ 1, 7 }) do assert_slabs(scan:smooth(0.7), smoothed(scan, 0.7), planes) end
    end)

    it("come from a packed file or a lazy field", function()
      local path = saved(SCAN, "a.nii.gz")
      assert_slabs(mc.load_volume(path, { device = device }):smooth(2), open(path):smoothed(2, c_device), 1, 2)
      assert_slabs(gyroid(20):smooth(0.4), smoothed(gyroid(20), 0.4), 3)
    end)

    it("start in the middle at no more cost than near the start", function()
      local ramp = mc.volume(mc.arange(1, 4096, 1,
        { device = device }):reshape({ 4096, 1, 1 }):broadcast({ 4096, 64, 64 }))
      local function read(plane) return cost(function() return smoothed(ramp, 1):read(plane, plane) end) end
      local near, middle, planes = read(9), read(2000)
      assert.equal(near.launches, middle.launches)
      assert.near(2000, planes:get(1, 4, 4), 1e-9)
    end)

    it("refuse what smooth refuses", function()
      assert.error_matches(function() smoothed(SCAN, -1) end, "sigma cannot be negative")
      assert.error_matches(function() smoothed(SCAN, 1e12) end, "sigma along x must be from 0")
    end)
  end)

  describe("Otsu's level over slabs", function()
    local function shared_levels(scan, shares)
      return as_ranks(shares, function(share, merge)
        local function pass(visit) slabs.of_volume("otsu", scan):each(visit, 0, share, shares) end
        return levels.otsu(scan.data.dtype, pass, merge)
      end)
    end

    it("is that of the whole, however the planes are shared", function()
      local values = noise({ 5, 9, 8 }, "float64", device)
      local holed = values:gt(110):where(mc.inf, values:lt(9):where(mc.nan, values))
      holed[2]:assign(mc.nan)
      for _, data in ipairs({
        values:gt(60), values:astype("uint8"), (values * 1e6):astype("int64"), values:astype("float16"),
        holed:astype("float32"), holed,
      }) do
        local scan = mc.volume(data)
        for _, shares in ipairs({ 1, 2, 7 }) do
          local found = shared_levels(scan, shares)
          for share = 1, shares do assert.equal(scan:otsu(), found[share]) end
        end
      end
    end)

    it("holds one slab at a time", function()
      local field = gyroid(128)
      local spent, level = cost(function()
        return levels.otsu("float32", function(visit) slabs.of_volume("otsu", field):each(visit, 2 ^ 19) end)
      end)
      assert.is_true(spent.bytes < 2 ^ 21)
      assert.equal(gyroid(128):otsu(), level)
    end)
  end)
end)
