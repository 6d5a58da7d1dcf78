local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local process = require "spec.support.process"

local function slice(k, fields)
  fields = fields or {}
  fields.position = fields.position or { 10, 20 + k / 4, 3 * k }
  fields.pixels = fields.pixels or { k, 2, 3, 4, 5, -6 }
  return dicom.bytes(fields)
end

-- Names run against the positions.
local function series(heights, fields_of, folder)
  folder = folder or files.temp_dir()
  for _, k in ipairs(heights) do files.write(folder .. "/s" .. 9 - k, slice(k, fields_of and fields_of(k))) end
  return folder
end

local function file_of(bytes) return files.write(files.temp_dir() .. "/image.dcm", bytes) end
local function in_file_order(scan) return scan.data:permute({ 3, 2, 1 }):flatten():totable() end
local function corners(scan) return scan.data[1][1]:totable() end

local function refuses(message, path, options)
  assert.error_matches(function() mc.load_volume(path, options) end, message, 1, true)
end

describe("DICOM", function()
  it("orders slices by position, and takes the step and the tilt from it", function()
    local scan = mc.load_volume(series({ 1, 2, 3 }))
    assert.same({ { 3, 2, 3 }, "int16", "LPS", "mm" }, { scan.shape, scan.data.dtype, scan.frame, scan.unit })
    assert.same({ { 0.5, 0, 0, 10 }, { 0, 2, 0.25, 20.25 }, { 0, 0, 3, 3 }, { 0, 0, 0, 1 } }, scan.affine)
    assert.same({ 1, 2, 3, 4, 5, -6, 2, 2, 3, 4, 5, -6, 3, 2, 3, 4, 5, -6 }, in_file_order(scan))
  end)

  it("scales each slice by its own numbers, also in a crop", function()
    local folder = series({ 1, 2, 3 }, function(k) return { slope = " +" .. k .. ".5E0", intercept = -k } end)
    assert.same({ 0.5, 3, 7.5 }, corners(mc.load_volume(folder)))
    assert.same({ 7.5, 3 }, corners(mc.load_volume(folder, { crop = { { 1, 2 }, {}, { 3, 2, -1 } } })))
  end)

  it("ignores the bits above those stored", function()
    local pixels = { 0xf001, 0x0fff, 0x0800, 0x17ff, 0, 0 }
    local function read(signed)
      return in_file_order(mc.load_volume(file_of(slice(1, { stored = 12, signed = signed, pixels = pixels }))))
    end
    assert.same({ 1, -1, -2048, 2047, 0, 0 }, read(1))
    assert.same({ 1, 4095, 2048, 2047, 0, 0 }, read(0))
  end)

  it("finds the series among stray files, reports, localisers and subfolders", function()
    local root = files.temp_dir()
    assert(lfs.mkdir(root .. "/images"))
    series({ 1, 2 }, nil, root .. "/images")
    files.write(root .. "/README.txt", ("words "):rep(100))
    files.write(root .. "/empty.dcm", "")
    files.write(root .. "/DICOMDIR", dicom.bytes({ class = "1.2.840.10008.1.3.10", rows = false }))
    files.write(root .. "/report", dicom.bytes({ class = "1.2.840.10008.5.1.4.1.1.88.11", rows = false, series = 9 }))
    files.write(root .. "/capture", dicom.bytes({ series = 8, pixels = { 0, 0, 0, 0, 0, 0 } }))
    for number = 1, 2 do
      files.write(root .. "/scout" .. number, slice(7, { series = number, kind = "ORIGINAL\\PRIMARY\\LOCALIZER" }))
    end
    assert.same({ 1, 2 }, corners(mc.load_volume(root)))
    assert.same({ 7 }, corners(mc.load_volume(root .. "/", { series = 1 })))
  end)

  it("lists several series, and picks one by number, description or UID", function()
    local folder = series({ 1, 2, 3, 4, 5 }, function(k) return k > 3 and { series = 10, description = "Lung" } end)
    local listing = '\n  2 "Bone": 3 of 3 x 2, UID 2.25.7.2\n  10 "Lung": 2 of 3 x 2, UID 2.25.7.10'
    refuses("several series; set series to a number, description or UID from these:" .. listing, folder)
    refuses(listing, folder, { series = 3 })
    assert.matches(listing, process.run({ files.root .. "/bin/mooncube", "info", folder }).stderr, 1, true)
    for _, name in ipairs({ 10, "010", "lung", "2.25.7.10" }) do
      assert.same({ 4, 5 }, corners(mc.load_volume(folder, { series = name })))
    end
    assert.same({ 3, 2, 3 }, mc.info(folder, { series = 2 }).shape)
  end)

  it("refuses slices that form no regular grid", function()
    local gap = '4, from "s8" to "s4", as little as 3000 um apart, but 6000 um between "s7" and "s5"'
    refuses(gap, series({ 1, 2, 4, 5 }))
    local folder = series({ 1, 2 })
    for message, bytes in pairs({
      ['"extra" and "s7" differ, but have the same place'] = slice(2, { pixels = dicom.frames_starting({ 7 }) }),
      ["differ in size"] = slice(3, { rows = 1, frames = 2, step = 3 }),
      ["differ in orientation"] = slice(3, { orientation = { 0, 1, 0, 1, 0, 0 }, frames = 2, step = 3,
        pixels = dicom.frames_starting({ 3, 4 }) }),
      ["differ in pixel spacing"] = slice(3, { spacing = { 1, 1 }, frames = 2, step = 3,
        pixels = dicom.frames_starting({ 3, 4 }) }),
      ["unevenly placed"] = slice(3, { position = { 50, 20, 9 } }),
      ['"extra": its PixelSpacing is not 2 numbers'] = slice(3, { spacing = { "0,5", "0,5" } }),
    }) do
      files.write(folder .. "/extra", bytes)
      refuses(message, folder)
    end
  end)

  it("refuses an end slice that is cut short anywhere after its marker, whatever its name", function()
    local folder, bytes = series({ 1, 2 }), slice(3)
    for length = 132, #bytes - 1 do
      files.write(folder .. "/cut", bytes:sub(1, length))
      refuses('"cut": ', folder)
    end
  end)

  it("refuses an end slice that is empty, cut in its preamble, or zeros from anywhere in its header", function()
    local folder, bytes = series({ 1, 2 }), slice(3)
    for _, length in ipairs({ 0, 1, 128, 131 }) do
      files.write(folder .. "/s6", bytes:sub(1, length))
      refuses('"s6" is named like a slice, but is empty, cut short or filled with zeros', folder)
    end
    for length = 0, #bytes - 16, 3 do
      files.write(folder .. "/s6", bytes:sub(1, length) .. ("\0"):rep(#bytes - length))
      refuses('"s6"', folder)
    end
  end)

  it("tells a lost slice from an unrelated file by its name", function()
    for _, case in ipairs({
      { "IM9", "IM10", lost = { "IM11", "im0" }, unrelated = { "LOCK", "notes.txt", "IM11.jpg", "IM" } },
      { "a3f1.dcm", "07be.dcm", lost = { "c9d2.DCM" }, unrelated = { "c9d2.json", "done" } },
      { "A3F1", "07BE", lost = { "C9D2" }, unrelated = { "DONE", "log2.txt" } },
      { "1.2.840.7", "1.2.840.8", lost = { "1.2.840.10" }, unrelated = { "VERSION", "1.2.840.7.xml" } },
    }) do
      local folder = files.temp_dir()
      for k = 1, 2 do files.write(folder .. "/" .. case[k], slice(k)) end
      for _, name in ipairs(case.unrelated) do files.write(folder .. "/" .. name, "") end
      assert.same({ 1, 2 }, corners(mc.load_volume(folder)))
      for _, name in ipairs(case.lost) do
        local lost = files.write(folder .. "/" .. name, "")
        refuses(('"%s" is named like a slice'):format(name), folder)
        os.remove(lost)
      end
    end
  end)

  it("refuses a page of text, a broken link or an image with no position in place of a slice", function()
    local folder = series({ 1, 2 })
    files.write(folder .. "/s6", ("<p>Not found</p>"):rep(20))
    refuses('"s6" is named like a slice, but is not DICOM', folder)
    files.write(folder .. "/s6", dicom.bytes({ pixels = dicom.frames_starting({ 3 }) }))
    refuses('"s6" has no position', folder)
    os.remove(folder .. "/s6")
    assert(lfs.link("absent", folder .. "/s6", true))
    refuses('"s6" is named like a slice, but is a link to nothing', folder)
  end)

  it("minds a folder that it does not search only if the series is spread over folders", function()
    local root = series({ 1, 2 })
    assert(lfs.link(series({ 4 }), root .. "/linked", true))
    assert.same({ 1, 2 }, corners(mc.load_volume(root)))
    assert(lfs.mkdir(root .. "/more"))
    series({ 3 }, nil, root .. "/more")
    refuses('"linked" may hold more of the series', root)
  end)

  it("is not troubled by a report that is cut anywhere after its class, or a dose with no grid", function()
    local folder = series({ 1, 2 })
    files.write(folder .. "/dose",
      dicom.bytes({ class = "1.2.840.10008.5.1.4.1.1.481.2", rows = false, histograms = {} }))
    files.write(folder .. "/registration", dicom.bytes({ class = "1.2.840.10008.5.1.4.1.1.66.1", rows = false }))
    local bytes = dicom.bytes({ class = "1.2.840.10008.5.1.4.1.1.88.11", rows = false, series = 9 })
    for length = bytes:find("ORIGINAL") + 22, #bytes, 7 do
      files.write(folder .. "/report", bytes:sub(1, length))
      assert.same({ 1, 2 }, corners(mc.load_volume(folder)))
    end
  end)

  it("refuses a series whose counts or instance numbers show that an end is missing", function()
    local function counted(name, count, maker)
      return series({ 1, 2, 3 }, function(k)
        return { instance = k, [name] = count, manufacturer = maker or "GE MEDICAL SYSTEMS" }
      end)
    end
    refuses("its NumberOfSlices is 4, but there are 3", counted("slice_count", 4))
    refuses("its ImagesInAcquisition is 5, but there are only instances 1 to 3", counted("in_acquisition", 5))
    refuses("split over 4 files, but only 3 are here", counted("in_concatenation", 4))
    for _, name in ipairs({ "slice_count", "in_acquisition", "in_concatenation" }) do
      assert.same({ 1, 2, 3 }, corners(mc.load_volume(counted(name, 3))))
    end
    assert.same({ 1, 2, 3 }, corners(mc.load_volume(counted("in_acquisition", 6))), "one echo of two")
    assert.same({ 1, 2, 3 }, corners(mc.load_volume(counted("in_acquisition", 5, "GENERIC"))), "one series of two")
    assert.same({ 1 }, corners(mc.load_volume(counted("slice_count", 3) .. "/s8")))

    local function numbered(numbers) return series({ 1, 2, 3, 4 }, function(k) return { instance = numbers[k] } end) end
    refuses("the instance numbers run from 1 to 5, but there are 4 files", numbered({ 1, 4, 2, 5 }))
    for _, numbers in ipairs({ { 1, 3, 2, 4 }, { 1, 2, 4, 5 }, { 2, 6, 4, 8 }, { 101, 201, 102, 202 } }) do
      assert.same({ 1, 2, 3, 4 }, corners(mc.load_volume(numbered(numbers))))
    end
  end)

  it("makes a volume of each time or echo, and refuses one that lacks a slice", function()
    for _, name in ipairs({ "echo", "time", "image_index" }) do
      local folder = files.temp_dir()
      for n = 1, 6 do
        local k, volume = (n - 1) % 3 + 1, math.ceil(n / 3)
        files.write(folder .. "/" .. 7 - n, slice(k, { [name] = name == "image_index" and n or volume,
          slice_count = 3, pixels = dicom.frames_starting({ 10 * volume + k }) }))
      end
      assert.equal(2, mc.info(folder).count)
      assert.same({ 11, 12, 13 }, corners(mc.load_volume(folder)))
      assert.same({ 21, 22, 23 }, corners(mc.load_volume(folder, { index = 2 })))
      os.remove(folder .. "/1")
      refuses('slices are missing: the time or echo of "6" has 3, but that of "3" has 2', folder)
    end
    assert.same({ 1, 2, 3 }, corners(mc.load_volume(series({ 1, 2, 3 }, function(k) return { time = -k % 4 } end))))
  end)

  it("never passes over a multi-frame volume beside a series", function()
    local folder = series({ 1, 2 })
    files.write(folder .. "/stack",
      dicom.bytes({ series = 5, frames = 2, step = 1, pixels = dicom.frames_starting({ 8, 9 }) }))
    refuses("it holds several series", folder)
    assert.same({ 8, 9 }, corners(mc.load_volume(folder, { series = 5 })))
  end)

  it("refuses a file that claims more than it holds", function()
    refuses("claims more pixels than it holds", file_of(slice(1, { rows = 65535, columns = 65535 })))
    refuses("claims more pixels than it holds", file_of(slice(1, { frames = 2000000000 })))
    local bytes = slice(1, { private = "mark" }):gsub("\4%z%z%zmark", "\0\0\0\127mark")
    refuses("an element claims more than the file holds", file_of(bytes))
    refuses("not a DICOM file", file_of(("text "):rep(100)))
  end)

  for _, flag in ipairs({ "--implicit", "--deflated", "--rle", "--jpeg", "--jpegls", "--j2k" }) do
    describe("written by gdcmconv " .. flag, function()
      local pixels, path = {}, nil
      for n = 1, 3 * 20 * 24 do pixels[n] = n * n % 3001 - 1000 end
      setup(function()
        path = files.temp_dir() .. "/converted"
        local multi_frame = "1.2.840.10008.5.1.4.1.1.7.3"
        local plain = slice(1, { class = multi_frame, rows = 20, columns = 24, frames = 3, step = 1,
          pixels = pixels })
        process.check({ "gdcmconv", flag, file_of(plain), path })
      end)

      it("gives the same frames", function() assert.same(pixels, in_file_order(mc.load_volume(path))) end)

      it("neither stops the process nor prints when damaged #nosanitize", function()
        local script = [[
          local mc, path, refused = require "mooncube", os.getenv("SOURCE"), 0
          local bytes = io.open(path, "rb"):read("*a")
          math.randomseed(1)
          for trial = 1, 80 do
            local at, file = math.random(133, #bytes), io.open(path .. ".dcm", "wb")
            file:write(bytes:sub(1, at - 1), string.char(math.random(0, 255)))
            if trial % 4 > 0 then file:write(bytes:sub(at + 1)) end
            file:close()
            if not pcall(mc.load_volume, path .. ".dcm") then refused = refused + 1 end
          end
          io.write(tostring(refused >= 18))]]
        assert.equal("true", process.check({ "sh", "-c", 'SOURCE="$1" luajit -e "$2" 2>&1', "sh", path, script }))
      end)
    end)
  end
end)
