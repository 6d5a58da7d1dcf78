local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local nifti = require "spec.support.formats.nifti"

local SHAPE = { 5, 4, 3 }

local write = files.temp_file

-- A file whose int16 samples count up from 0.
local function counting(fields)
  fields.shape = fields.shape or SHAPE
  local count, values = 1, {}
  for _, extent in ipairs(fields.shape) do count = count * extent end
  for i = 1, count do values[i] = i - 1 end
  local header, samples = nifti.header(fields), nifti.pack("int16_t", values, fields.big_endian)
  return header .. samples, header, samples
end

local function load(fields, options) return mc.load_volume(write("a.nii", (counting(fields))), options) end

local function assert_counts(scan)
  assert.same(SHAPE, scan.shape)
  local samples = scan.data:permute({ 3, 2, 1 }):flatten()
  for i = 1, 60 do assert.equal(i - 1, samples[i]) end
end

describe("reading NIfTI", function()
  devices.each(function(device)
    it("takes both versions in both byte orders", function()
      for version = 1, 2 do
        for _, big_endian in ipairs({ false, true }) do
          local scan = load({ version = version, big_endian = big_endian, units = { 11 } }, { device = device })
          assert_counts(scan)
          assert.same({ "int16", "um", device }, { scan.data.dtype, scan.unit, scan.data.device:match("%a+") })
        end
      end
    end)
  end)

  it("finds a pair from either file, in any letter case", function()
    local _, header, samples = counting({ pair = true })
    local path = write("a.HDR", header)
    local image = files.write(path:gsub("HDR$", "Img.gz"), nifti.gzip(samples))
    assert_counts(mc.load_volume(path))
    assert_counts(mc.load_volume(image))
    os.remove(image)
    assert.error_matches(function() mc.load_volume(path) end, 'a%.img", is missing')
  end)

  it("takes gzip of several members or with padding, and unaligned samples", function()
    local bytes, _, samples = counting({})
    assert_counts(mc.load_volume(write("a.NII.GZ", nifti.gzip(bytes:sub(1, 99)) .. nifti.gzip(bytes:sub(100)))))
    assert_counts(mc.load_volume(write("a.nii.gz", nifti.gzip(bytes) .. ("\0"):rep(9))))
    local shifted = nifti.header({ shape = SHAPE, vox_offset = { 353 } }) .. "x" .. samples
    assert_counts(mc.load_volume(write("a.nii", shifted)))
  end)

  it("prefers the sform, then the qform, then pixdim", function()
    local function geometry(codes)
      local srow, quaternion = { 0, 0, 7, 1, 8, 0, 0, 2, 0, 9, 0, 3 }, { 0.5, 0.5, 0.5, 10, 20, 30 }
      local scan = load({ form_codes = codes, srow = srow, quaternion = quaternion, pixdim = { -1, 2, 3, 4 } })
      return { scan.affine[1], scan.affine[2], scan.affine[3], scan.frame }
    end
    assert.same({ { 0, 0, 7, 1 }, { 8, 0, 0, 2 }, { 0, 9, 0, 3 }, "RAS" }, geometry({ 1, 1 }))
    assert.same({ { 0, 0, -4, 10 }, { 2, 0, 0, 20 }, { 0, 3, 0, 30 }, "RAS" }, geometry({ 1, 0 }))
    assert.same({ { 2, 0, 0, 0 }, { 0, 3, 0, 0 }, { 0, 0, 4, 0 } }, geometry({ 0, 0 }))
  end)

  it("scales into a type that holds the values", function()
    for _, case in ipairs({
      { { 0, 5 }, "int16", 59 },
      { { 0 / 0, 0 / 0 }, "int16", 59 },
      { { 1, 0 }, "int16", 59 },
      { { 0.5, -1024 }, "float32", -994.5 },
      { { 0.25, 2 ^ 30 }, "float64", 2 ^ 30 + 14.75 },
    }) do
      local data = load({ scaling = case[1] }).data
      assert.same({ case[2], case[3] }, { data.dtype, data:get(5, 4, 3) })
    end
  end)

  it("gives a 2-d file one slice, and counts volumes over further axes", function()
    assert.same({ 5, 4, 1 }, load({ shape = { 5, 4 } }).shape)
    local path = write("a.nii.gz", nifti.gzip((counting({ shape = { 5, 4, 3, 2, 3 } }))))
    assert.equal(6, mc.info(path).count)
    for index = 1, 6 do assert.equal(60 * index - 1, mc.load_volume(path, { index = index }).data:get(5, 4, 3)) end
    assert.error_matches(function() mc.load_volume(path, { index = 7 }) end, "index must be at most 6")
  end)

  it("crops like a slice and keeps the affine true", function()
    local bytes = counting({ big_endian = true, scaling = { 2, 1 } })
    local ranges = { {}, { 2, 3 }, { 2, 2 }, { 1, -1, 2 }, { -1, 1, -1 }, { 3, 1, -2 } }
    for _, path in ipairs({ write("a.nii", bytes), write("a.nii.gz", nifti.gzip(bytes)) }) do
      local whole = mc.load_volume(path).data
      for case = 0, 215 do
        local crop = { ranges[case % 6 + 1], ranges[math.floor(case / 6) % 6 + 1], ranges[math.floor(case / 36) + 1] }
        assert.same(whole:slice(unpack(crop)):totable(), mc.load_volume(path, { crop = crop }).data:totable())
      end
    end
    local part = load({}, { crop = { { 2, 5, 2 }, { -1, 1, -1 }, 3 }, spacing = { 2, 3, 4 }, unit = "nm" })
    assert.same({ { 4, 0, 0, 2 }, { 0, -3, 0, 9 }, { 0, 0, 4, 8 }, { 0, 0, 0, 1 } }, part.affine)
    assert.equal("volume 2 x 4 x 1 int16 on cpu, spacing 4 x 3 x 4 nm", tostring(part:to("cpu")))
    assert.error_matches(function() load({}, { crop = { { 9, 12 } } }) end, "keeps none of the 5 samples")
  end)

  it("names what is wrong with a file, without taking memory", function()
    local bytes = counting({})
    local packed = nifti.gzip(bytes)
    local function claiming(fields) return nifti.header(fields) .. ("\0"):rep(120) end
    for _, case in ipairs({
      { "a.nii", "", "truncated" },
      { "a.nii", bytes:sub(1, -2), "needs 472 bytes but holds 471" },
      { "a.nii", ("text"):rep(100), "not a NIfTI file" },
      { "a.nii", claiming({ shape = { 5, -4, 3 } }), "axis 2 the length %-4" },
      { "a.nii", claiming({ shape = { 2 ^ 40, 2 ^ 40, 2 }, version = 2 }), "no file can hold" },
      { "a.nii", claiming({ shape = SHAPE, datatype = { 128 } }), "RGB24, is not supported" },
      { "a.nii", claiming({ shape = SHAPE, vox_offset = { 0 / 0 } }), "vox_offset" },
      { "a.nii", claiming({ shape = SHAPE, form_codes = { 0, 1 } }), "geometry is unusable" },
      { "a.hdr", claiming({ shape = SHAPE, magic = "ni7" }), "NIfTI mark is damaged" },
      { "a.nii.gz", packed:sub(1, -5), "gzip data is truncated" },
      { "a.nii.gz", packed:sub(1, -9) .. "1234" .. packed:sub(-4), "gzip data is damaged" },
      { "a.nii.gz", nifti.gzip(claiming({ shape = { 30000, 30000, 30000 } })), "gzip can hold" },
      { "a.nii.gz", nifti.gzip(claiming({ shape = { 20, 20, 20 } })), "needs 16352 bytes but holds 472" },
      { "a.txt", bytes, "extension is not one of .*%.nii" },
    }) do
      local path = write(case[1], case[2])
      mc.stats({ reset_peak = true })
      local before = mc.stats().peak_bytes
      assert.error_matches(function() mc.load_volume(path) end, 'load_volume: cannot read ".*' .. case[3])
      assert.is_true(mc.stats().peak_bytes <= before + #bytes)
    end
  end)
end)
