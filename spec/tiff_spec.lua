local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local tiff = require "spec.support.tiff"

local function small(count, extra)
  local page = { width = 3, height = 2, ctype = "uint16_t" }
  for key, value in pairs(extra or {}) do page[key] = value end
  return tiff.counting(count, page)
end

local function write(pages, options) return files.write(files.temp_dir() .. "/a.tif", tiff.encode(pages, options)) end

local function assert_counts(shape, scan, first)
  assert.same(shape, scan.shape)
  for i, value in ipairs(scan.data:permute({ 3, 2, 1 }):flatten():totable()) do
    if value ~= (first or 1) + i - 1 then error(("sample %d is %s"):format(i, value)) end
  end
end

local function folder_of(names, pages)
  local folder = files.temp_dir()
  for index, page in ipairs(pages or small(#names)) do
    files.write(folder .. "/" .. names[index], tiff.encode({ page }, { big_endian = index % 2 == 0 }))
  end
  return folder
end

local function assert_refused(path, cause) assert.error_matches(function() mc.info(path) end, cause) end

describe("TIFF", function()
  it("reads strips and tiles, in either byte order, BigTIFF too", function()
    local types = { { "int16_t", "int16" }, { "uint32_t", "uint32" }, { "float", "float32" }, { "double", "float64" } }
    for kind, options in ipairs({ {}, { big_endian = true }, { big = true }, { big = true, big_endian = true } }) do
      for form, page in ipairs({ {}, { rows = 4 }, { rows = 5, packbits = true }, { tile = 16 } }) do
        local type = types[(kind + form) % 4 + 1]
        page.width, page.height, page.ctype = 19, 17, type[1]
        local path = write(tiff.counting(3, page), options)
        assert.equal(type[2], mc.info(path).dtype)
        assert_counts({ 19, 17, 3 }, mc.load_volume(path))
        assert_counts({ 19, 2, 1 }, mc.load_volume(path, { crop = { {}, { 2, 3 }, 2 } }), 19 * 18 + 1)
      end
    end
  end)

  it("gives 1-bit samples as 0 and 1", function()
    local page = { width = 2, height = 1, ctype = "uint8_t", values = { 0xa0, 0x80 } }
    page.tags = { [256] = { 9 }, [258] = { 1 } }
    assert.same({ 1, 0, 1, 0, 0, 0, 0, 0, 1 }, mc.load_volume(write({ page })).data:flatten():totable())
  end)

  it("passes over a thumbnail", function()
    local pages = small(2)
    table.insert(pages, 2, { width = 1, height = 1, ctype = "uint8_t", values = { 9 }, tags = { [254] = { 1 } } })
    assert_counts({ 3, 2, 2 }, mc.load_volume(write(pages)))
  end)

  it("takes ImageJ's calibration, however it is typed, and no printer's", function()
    for _, text in ipairs({
      "ImageJ=1.54\nimages=2\nunit=micron\nspacing=2.5\nyorigin=4\n",
      "ImageJ=1.54\nimages=2\nunit=Micrometres\nspacing=2.5\nyorigin=4\n",
      "imagej=1.54\r\n\r\n Images = 2 \r\nUNIT=\\u00B5m\r\nzunit=nm\r\nspacing=2.5e3\r\nyorigin=4",
    }) do
      local info = mc.info(write(small(2, { description = text, resolution = { 4, 1 } })))
      assert.same({ { 0.25, 0.25, 2.5 }, -1, "um" }, { info.spacing, info.affine[2][4], info.unit })
    end
    assert.same({ 1, 1, 1 }, mc.info(write(small(2, { resolution = { 72, 1 } }))).spacing)
  end)

  it("counts a hyperstack's channels, then its frames", function()
    for _, packbits in ipairs({ false, true }) do
      local text = "ImageJ=1\nimages=12\nchannels=2\nslices=3\nframes=2"
      local path = write(small(12, { description = text, packbits = packbits }))
      assert.equal(4, mc.info(path).count)
      for index, page in ipairs({ 0, 1, 6, 7 }) do
        local data = mc.load_volume(path, { index = index }).data
        assert.same({ 6 * page + 1, 6 * page + 13, 6 * page + 25 }, data:slice(1, 1, {}):totable())
      end
    end
    assert_counts({ 3, 2, 4 }, mc.load_volume(write(small(4, { description = "ImageJ=1\nimages=4\nchannels=4" }))))
  end)

  it("reads and maps an ImageJ stack that has one directory", function()
    local pages = small(5, { description = "ImageJ=1\nimages=5\nslices=5" })
    assert_counts({ 3, 2, 5 }, mc.load_volume(write(pages, { listed = 1, big_endian = true })))

    local head = tiff.encode(small(1, { description = "ImageJ=1\nimages=400000", tags = { [273] = { 512 } } }))
    local path = files.write(files.temp_dir() .. "/a.tif", head .. ("\0"):rep(512 - #head) .. ("\7\0"):rep(2400000))
    collectgarbage()
    local before = mc.stats().live_bytes
    local scan = mc.load_volume(path)
    assert.is_true(mc.stats().live_bytes - before < 65536)
    assert.equal(7, scan.data:get(3, 2, 400000))
  end)

  it("refuses from the header what is wrong or unsupported", function()
    local huge = { [256] = { 100000 }, [257] = { 100000 } }
    assert_refused(write(small(1, { tags = huge })), "truncated or its header is wrong")
    assert_refused(write(small(1, { tags = huge, packbits = true })), "truncated or its header is wrong")
    assert_refused(write(small(1, { description = "ImageJ=1\nimages=1000000" })), "claims 1000000 images")
    assert_refused(write(small(4, { description = "ImageJ=1\nchannels=3" })), "4 images are not 3 channels")
    assert_refused(write(small(2, { description = "ImageJ=1\nspacing=1,5" })), "spacing=1,5")
    assert_refused(write(small(4, { description = '<OME><Pixels SizeZ="2"/></OME>' })), "2 slices in 4 pages")
    assert_refused(write(small(1, { tags = { [277] = { 3 } } })), "3 samples in a pixel")
    assert_refused(write(small(1, { tags = { [258] = { 12 } } })), "12 bits")
    assert_refused(write({ small(1)[1], small(1, { width = 4 })[1] }), "slice 2 is 4 by 2 uint16")
  end)

  it("puts libtiff's messages into the error, and prints nothing", function()
    local undecodable = write(small(2, { tags = { [259] = { 8 }, [300] = { 1 } } }))
    for _, path in ipairs({ undecodable, files.write(files.temp_dir() .. "/a.tif", "not a picture") }) do
      local result = process.lua(("print(pcall(require('mooncube').load_volume, %q))"):format(path))
      assert.equal("", result.stderr)
      assert.matches(path == undecodable and "Decoding error" or "bad magic number", result.stdout)
    end
  end)

  describe("folders", function()
    it("sort by number, and ignore strays", function()
      local folder = folder_of({ "s2_z8_c1.tif", "S2_Z9_C1.TIF", "s2_z10_c1.tiff", "s2_z011_c1.tif" })
      for _, stray in ipairs({ "notes.txt", "preview.tif", "dark_1.tif", "._s2_z8_c1.tif", "._s2_z9_c1.tif" }) do
        files.write(folder .. "/" .. stray, "stray")
      end
      assert_counts({ 3, 2, 4 }, mc.load_volume(folder))
      assert_counts({ 3, 2, 2 }, mc.load_volume(folder .. "/", { crop = { {}, {}, { 3, 4 } } }), 13)
    end)

    it("report gaps, repeats, other series and slices that differ", function()
      assert_refused(folder_of({ "1.tif", "2.tif", "4.tif" }), 'missing between "2.tif" and "4.tif"')
      assert_refused(folder_of({ "1.tif", "01.tif", "2.tif" }), "have the same number")
      assert_refused(folder_of({ "a1.tif", "a2.tif", "a3.tif", "b1.tif", "b2.tif" }), '3 from "a1.tif" and 2 from')
      local folder = folder_of({ "1.tif", "2.tif" }, { small(1)[1], small(1, { ctype = "uint8_t" })[1] })
      assert_refused(folder, '"2.tif": slice 2 is 3 by 2 uint8')
      files.write(folder .. "/2.tif", tiff.encode(small(2)))
      assert_refused(folder, '"2.tif": it is a stack')
    end)
  end)
end)
