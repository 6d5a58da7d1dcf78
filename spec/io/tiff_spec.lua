local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local tiff = require "spec.support.formats.tiff"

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

  it("takes a pixel size from resolution tags only where they state one", function()
    local function size(resolution, unit, software)
      local info = mc.info(write(small(2, { resolution = resolution, tags = { [296] = { unit }, [305] = software } })))
      return { info.spacing, info.unit }
    end
    assert.same({ { 0.002, 0.002, 0.002 }, "mm" }, size({ 5000, 1 }, 3))
    assert.same({ { 0.5, 0.5, 0.5 }, "mm" }, size({ 508, 10 }, 2))
    for _, nominal in ipairs({ { { 300, 1 }, 2 }, { { 2835, 100 }, 3 }, { { 118, 1 }, 3 }, { { 1, 1 }, 2 },
      { { 0, 1 }, 3 }, { { 50, 1 }, 1 }, { { 5, 1 }, 2, "tifffile.py\0" } }) do
      assert.same({ { 1, 1, 1 } }, size(unpack(nominal)))
    end
    local page = { description = "ImageJ=1\nunit=um", resolution = { 5000, 1 }, tags = { [296] = { 3 } } }
    assert.same({ 2, 2, 1 }, mc.info(write(small(2, page))).spacing)
  end)

  it("places the samples as the orientation tag shows them", function()
    -- Where the first sample, and the last of the first row, appear in a picture of 3 by 2.
    for orientation, expected in ipairs({ { 0, 0, 2, 0 }, { 2, 0, 0, 0 }, { 2, 1, 0, 1 }, { 0, 1, 2, 1 },
      { 0, 0, 0, 2 }, { 1, 0, 1, 2 }, { 1, 2, 1, 0 }, { 0, 2, 0, 0 } }) do
      local scan = mc.load_volume(write(small(2, { packbits = true, tags = { [274] = { orientation } } })))
      local x, y = scan.affine[1], scan.affine[2]
      assert.same(expected, { x[4], y[4], x[4] + 2 * x[1], y[4] + 2 * y[1] })
      assert_counts({ 3, 2, 2 }, scan)
    end
    local y = mc.info(write(small(2, { description = "ImageJ=1\ninverty=true", resolution = { 2, 1 } }))).affine[2]
    assert.same({ 0, -0.5, 0, 0.5 }, y)
  end)

  it("keeps the numbers of a mask whose zero is shown white", function()
    assert_counts({ 3, 2, 2 }, mc.load_volume(write(small(2, { packbits = true, tags = { [262] = { 0 } } }))))
  end)

  it("needs an index for colour, whether interleaved or in planes", function()
    for _, packbits in ipairs({ false, true }) do
      local tags = { [256] = { 2 }, [262] = { 2 }, [277] = { 3 } }
      local path = write(small(2, { width = 6, height = 1, packbits = packbits, tags = tags }), { big_endian = true })
      assert.error_matches(function() mc.load_volume(path) end, "3 colour channels")
      assert.same({ { 2, 8 }, { 5, 11 } }, mc.load_volume(path, { index = 2 }).data:slice({}, 1, {}):totable())
      tags[257], tags[284] = { 1 }, { 2 }
      path = write(small(2, { width = 2, height = 3, rows = 1, packbits = packbits, tags = tags }))
      assert.same({ { 3, 9 }, { 4, 10 } }, mc.load_volume(path, { index = 2 }).data:slice({}, 1, {}):totable())
    end
  end)

  it("applies ImageJ's density calibration", function()
    local function values(lines, ctype, stored)
      local page = { width = #stored, height = 1, ctype = ctype, values = stored, description = "ImageJ=1\n" .. lines }
      return mc.load_volume(write({ page, page }, { big_endian = true })).data:slice({}, 1, 2):totable()
    end
    local SIGNED = "cf=0\nc0=-32768.0\nc1=1.0\nvunit=Gray Value"
    assert.same({ -1000, 1000 }, values(SIGNED, "uint16_t", { 31768, 33768 }))
    assert.same({ -1000, 1000 }, values(SIGNED, "int16_t", { -1000, 1000 }))
    assert.same({ -1000, 1000 }, values(SIGNED, "float", { -1000, 1000 }))
    assert.same({ 0, 0, 7 }, values("cf=0\nc0=-3\nc1=2\nzeroclip=true", "uint8_t", { 0, 1, 5 }))
    for number, formula in pairs({
      function(x) return 2 + 0.01 * x + 3 * x ^ 2 end,
      [3] = function(x) return 2 + 0.01 * x + 3 * x ^ 2 + 40 * x ^ 3 + 5 * x ^ 4 end,
      [4] = function(x) return 2 * math.exp(0.01 * x) end,
      [5] = function(x) return 2 * x ^ 0.01 end,
      [7] = function(x) return 40 + (2 - 40) / (1 + (x / 3) ^ 0.01) end,
      [11] = function(x) return 2 * math.exp(-0.01 * x) + 3 end,
      [12] = function(x) return 2 + (0.01 - 2) * math.exp(-(x - 3) ^ 2 / (2 * 40 ^ 2)) end,
      [13] = function(x) return 2 * (1 - math.exp(-0.01 * x)) + 3 end,
    }) do
      local stored = { 0, 7, 300 }
      for i, value in ipairs(values(("cf=%d\nc0=2\nc1=0.01\nc2=3\nc3=40\nc4=5"):format(number), "uint16_t", stored)) do
        assert.near(formula(stored[i]), value, 1e-6 * math.abs(value))
      end
    end
    assert_refused(write(small(1, { description = "ImageJ=1\ncf=21" })), "function 21 is not supported")
    assert_refused(write(small(1, { description = "ImageJ=1\ncf=1\nc0=1\nc1=1" })), "needs 3 coefficients")
  end)

  it("takes a lone axis of channels or frames for z, unless the description bears its name out", function()
    for lines, count in pairs({
      ["1.11a\nchannels=3\nhyperstack=true\nmode=grayscale"] = 1,
      ["1.54f\nchannels=3\nmode=grayscale\nspacing=2"] = 1,
      ["1.54f\nframes=3"] = 1,
      ["1.54f\nchannels=3\nmode=composite"] = 3,
      ["1.54f\nchannels=3\nmode=grayscale"] = 3,
      ["1.54f\nframes=3\nfinterval=0.5"] = 3,
      ["1.11a\nframes=3\nhyperstack=true"] = 3,
    }) do
      local info = mc.info(write(small(3, { description = "ImageJ=" .. lines })))
      assert.same({ lines, count, 3 / count }, { lines, info.count, info.shape[3] })
    end
  end)

  it("follows a hyperstack's order", function()
    local path = write(small(6, { description = "ImageJ=1\nchannels=2\nslices=3\norder=zct" }))
    assert_counts({ 3, 2, 3 }, mc.load_volume(path, { index = 2 }), 19)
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
    local scan = mc.load_volume(path, { map = true })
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
    assert_refused(write(small(1, { tags = { [277] = { 3000 } } })), "truncated or its header is wrong")
    assert_refused(write(small(2, { description = "ImageJ=1\norder=zzt" })), "order=zzt")
    assert_refused(write({ small(1)[1], small(1, { tags = { [274] = { 4 } } })[1] }), "slice 2 has orientation 4")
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

    it("are as deep as their pixels are wide, unless the slices say otherwise", function()
      for lines, depth in pairs({ ["unit=mm"] = 0.02, ["unit=mm\nspacing=3\nimages=900\nslices=900"] = 3 }) do
        local pages = small(2, { description = "ImageJ=1.54f\n" .. lines, resolution = { 50, 1 } })
        local info = mc.info(folder_of({ "1.tif", "2.tif" }, pages))
        assert.same({ { 0.02, 0.02, depth }, "mm", { 3, 2, 2 } }, { info.spacing, info.unit, info.shape })
        pages[2].resolution = { 25, 1 }
        assert_refused(folder_of({ "1.tif", "2.tif" }, pages), '"2.tif": its pixel size differs')
        pages[2].description = "ImageJ=1\ncf=0\nc0=1\nc1=2"
        assert_refused(folder_of({ "1.tif", "2.tif" }, pages), '"2.tif": its values are not calibrated as')
      end
    end)

    it("give a volume for each channel of their slices", function()
      local folder, pages = files.temp_dir(), small(4, { description = "ImageJ=1\nchannels=2\nmode=composite" })
      files.write(folder .. "/1.tif", tiff.encode({ pages[3], pages[1] }))
      files.write(folder .. "/2.tif", tiff.encode({ pages[4], pages[2] }))
      assert.equal(2, mc.info(folder).count)
      assert_counts({ 3, 2, 2 }, mc.load_volume(folder, { index = 2 }))
    end)

    it("leave out stacks with other names, and never stand for one of several stacks", function()
      local folder, stacks = folder_of({ "z1.tif", "z2.tif" }), files.temp_dir()
      for _, name in ipairs({ "a1.tif", "a2.tif", "a3.tif", "b.tif" }) do
        files.write(folder .. "/" .. name, tiff.encode(small(3)))
        files.write(stacks .. "/" .. name, tiff.encode(small(3)))
      end
      assert_counts({ 3, 2, 2 }, mc.load_volume(folder))
      files.write(stacks .. "/preview.tif", tiff.encode(small(1)))
      assert_refused(stacks, "it holds stacks")
      files.write(folder .. "/z3.tif", tiff.encode(small(3)))
      assert_refused(folder, '"z3.tif" is a stack, but is numbered among')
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
