-- DICOM as scanners and archives export it.
local command = require "spec.support.command"
local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local process = require "spec.support.process"
local zip = require("spec.support.formats.three_mf").zip

local CAPTURE = "1.2.840.10008.5.1.4.1.1.7"

-- Its first sample is `value`.
local function slice(z, value, fields)
  fields = fields or {}
  if fields.position == nil then fields.position = { 10, 20 + z / 4, z } end
  if not fields.pixel_bytes then fields.pixels = fields.pixels or dicom.frames_starting({ value }) end
  return dicom.bytes(fields)
end

local function folder_of(list)
  local folder = files.temp_dir()
  for n, bytes in ipairs(list) do files.write(("%s/%d"):format(folder, 100 - n), bytes) end
  return folder
end

-- The value of each is the square of its height.
local function slices_at(heights, numbers)
  local list = {}
  for n, z in ipairs(heights) do list[n] = slice(z, math.floor(z * z), { instance = numbers and numbers[n] }) end
  return list
end

local function corners(path, options) return mc.load_volume(path, options).data[1][1]:totable() end

local function refuses(message, path, options)
  assert.error_matches(function() mc.load_volume(path, options) end, message, 1, true)
end

local function assert_close(expected, found)
  assert.equal(#expected, #found)
  for n, value in ipairs(expected) do assert.near(value, found[n], 1e-4) end
end

describe("a DICOM series with uneven steps", function()
  it("is interpolated at the finest usual step, along its tilt", function()
    local folder = folder_of(slices_at({ 0, 1, 2, 3, 6, 9 }, { 1, 2, 3, 4, 5, 6 }))
    local scan = mc.load_volume(folder)
    assert.same({ "float32", true }, { scan.data.dtype, mc.info(folder).resampled })
    assert_close({ 0, 1, 4, 9, 18, 27, 36, 51, 66, 81 }, corners(folder))
    assert_close({ 0, 0.25, 1 }, { scan.affine[1][3], scan.affine[2][3], scan.affine[3][3] })
    assert.is_nil(mc.info(folder_of(slices_at({ 0, 1, 2 }))).resampled)
  end)

  it("agrees with plain interpolation in each volume, whole or cropped", function()
    math.randomseed(19)
    for _ = 1, 12 do
      local fine, coarse = math.random(4, 10) / 8, math.random(14, 40) / 8
      local steps = math.random(2) == 1 and { fine, coarse } or { coarse, fine, coarse }
      local heights, values, list = { 0 }, { {}, {} }, {}
      for run, step in ipairs(steps) do
        local change = math.random(2) == 1 and (fine + coarse) / 2 or fine / 2
        if run > 1 then heights[#heights + 1] = heights[#heights] + change end
        for _ = 1, math.random(3, 4) do heights[#heights + 1] = heights[#heights] + step end
      end
      for echo = 1, 2 do
        for n, z in ipairs(heights) do
          values[echo][n] = math.random(-1000, 1000)
          list[#list + 1] = slice(z, values[echo][n], { echo = echo, instance = #list + 1 })
        end
      end
      local folder = folder_of(list)
      local step = mc.info(folder).affine[3][3]
      assert.near(fine, step, fine / 200)
      for echo, known in ipairs(values) do
        local found, n = corners(folder, { index = echo }), 1
        assert.equal(math.floor(heights[#heights] / step + 1e-9) + 1, #found)
        for plane, value in ipairs(found) do
          local z = (plane - 1) * step
          while n + 1 < #heights and heights[n + 1] < z do n = n + 1 end
          local share = (z - heights[n]) / (heights[n + 1] - heights[n])
          assert.near(known[n] + share * (known[n + 1] - known[n]), value, 0.5)
        end
        local first = math.random(#found - 2)
        assert.same({ unpack(found, first, first + 2) },
          corners(folder, { index = echo, crop = { {}, {}, { first, first + 2 } } }))
      end
    end
  end)

  it("is refused where a lone gap or instance numbers show missing slices", function()
    for _, heights in ipairs({ { 0, 1, 2, 4, 5, 6 }, { 0, 1, 2, 3, 5 }, { 0, 2, 3, 5 }, { 0, 1, 2, 5, 9, 10, 11 },
      { 0, 1, 2, 5, 8, 14, 17, 20 } }) do
      refuses("slices are missing: there are", folder_of(slices_at(heights, { 1, 2, 3, 4, 5, 6, 7, 8 })))
    end
    local heights = { 0, 1, 2, 4, 6, 8 }
    refuses('jump from 3 in "97" to 5 in "96"', folder_of(slices_at(heights, { 1, 2, 3, 5, 7, 9 })))
    for _, numbers in ipairs({ { 1, 2, 3, 101, 102, 103 }, { 60, 50, 40, 30, 20, 10 }, { 4, 5, 6, 3, 2, 1 } }) do
      assert.equal(9, mc.info(folder_of(slices_at(heights, numbers))).shape[3])
    end
    refuses("over 32 times as many", folder_of(slices_at({ 0, 1, 2, 1002, 2002 })))
  end)
end)

describe("DICOM slices that share a place", function()
  it("count once if they are copies, under any UID or number", function()
    for _, fields in ipairs({ { instance = 2 }, { instance = 2, uid = "2.25.5" }, { instance = 9 } }) do
      local list = slices_at({ 1, 2, 3 }, { 1, 2, 3 })
      list[4] = slice(2, 4, fields)
      assert.same({ 1, 4, 9 }, corners(folder_of(list)))
    end
    local twice = folder_of(slices_at({ 1, 2, 3, 1, 2, 3 }, { 1, 2, 3, 1, 2, 3 }))
    assert.same({ 1, { 1, 4, 9 } }, { mc.info(twice).count, corners(twice) })
  end)

  it("are volumes by echo time, phase, acquisition or part of the signal, however they are numbered", function()
    for name, two in pairs({ echo_time = { 4.5, 12 }, trigger_time = { 0, 80 }, acquisition = { 3, 4 },
      kind = { "ORIGINAL\\PRIMARY\\M\\ND", "ORIGINAL\\PRIMARY\\P\\ND" } }) do
      local list = {}
      for n, number in ipairs({ 5, 1, 4, 2, 6, 3 }) do
        local z, volume = (n - 1) % 3, math.ceil(n / 3)
        list[n] = slice(z, 10 * volume + z, { [name] = two[volume], instance = number })
      end
      assert.same({ 20, 21, 22 }, corners(folder_of(list), { index = 2 }))
    end
    local per_frame = {}
    for n, time in ipairs({ 9, 4, 4, 9 }) do
      per_frame[n] = { echo_group = { { effective_echo_time = time } },
        position_group = { { position = { 0, 0, math.ceil(n / 2) } } } }
    end
    assert.same({ 2, 3 }, corners(folder_of({
      dicom.bytes({ frames = 4, per_frame = per_frame, pixels = dicom.frames_starting({ 1, 2, 3, 4 }) }) })))
  end)

  it("are volumes by instance number where nothing else is steady, and must then be complete", function()
    local list = {}
    for n = 1, 6 do list[n] = slice((n - 1) % 3 + n * 1e-5, n, { instance = n, trigger_time = 300 - n }) end
    assert.same({ 4, 5, 6 }, corners(folder_of(list), { index = 2 }))
    list[6] = nil
    refuses("make volumes of 3 and 2: slices are missing, or scans overlap", folder_of(list))
  end)
end)

describe("a DICOM series among other things", function()
  it("leaves out a few images of another size, direction or kind, and counts them", function()
    local list = slices_at({ 1, 2, 3, 4, 5, 6, 7 }, { 2, 3, 4, 5, 6, 7, 8 })
    table.insert(list, slice(0, 7, { rows = 3, columns = 2, instance = 1 }))
    table.insert(list, slice(2, 7, { orientation = { 0, 1, 0, 0, 0, 1 } }))
    table.insert(list, slice(3, 7, { class = CAPTURE }))
    table.insert(list, slice(4, 7, { kind = "DERIVED\\SECONDARY\\MIP" }))
    table.insert(list, slice(5, 7, { spacing = { 1, 1 } }))
    table.insert(list, slice(3, 7, { class = CAPTURE, bits = 8, stored = 9 }))
    local folder = folder_of(list)
    assert.same({ 6, { 1, 4, 9, 16, 25, 36, 49 } }, { mc.info(folder).stray_images, corners(folder) })
  end)

  it("never drops a second stack, or a slice whose size is damaged", function()
    local list = slices_at({ 1, 2, 3, 4, 5 })
    list[6] = slice(6, 0, { rows = 30 })
    refuses("claims more pixels than it holds; copy or export it again", folder_of(list))
    for z = 6, 8 do list[z] = slice(z, 0, { rows = 3, columns = 2 }) end
    refuses("differ in size; give each stack its own folder", folder_of(list))
  end)

  it("is not blocked by another series' file that is cut or cannot be decoded", function()
    local folder, other = folder_of(slices_at({ 1, 2, 3 })), slice(1, 0, { series = 7, instance = 1 })
    for length = other:find("2.25.7.7", 1, true) + 30, #other - 1, 9 do
      files.write(folder .. "/other", other:sub(1, length))
      assert.same({ 1, 4, 9 }, corners(folder, { series = 2 }))
      refuses('"other": ', folder, { series = 7 })
    end
    files.write(folder .. "/other", slice(1, 0, { series = 7, syntax = "1.2.840.10008.1.2.4.201" }))
    assert.same({ 1, 4, 9 }, corners(folder, { series = 2 }))
    refuses("HTJ2K, 1.2.840.10008.1.2.4.201; export it uncompressed", folder, { series = 7 })
    assert(lfs.mkdir(folder .. "/elsewhere"))
    files.write(folder .. "/elsewhere/cut", other:sub(1, 150))
    assert.same({ 1, 4, 9 }, corners(folder, { series = 2 }))
  end)

  it("says what a file with no image is", function()
    refuses('is of the kind "RT Structure Set Storage"',
      folder_of({ dicom.bytes({ class = "1.2.840.10008.5.1.4.1.1.481.3", rows = false }) }))
  end)

  it("gives a slope of 0 the others' slope, if they have only one", function()
    local function sloped(a, b) return folder_of({ slice(1, 5, { slope = 0 }), slice(2, 5, a), slice(3, 5, b) }) end
    assert.same({ 5, 5, 5 }, corners(sloped({ slope = 0 }, {})))
    assert.same({ 10, 10, 10 }, corners(sloped({ slope = 2 }, { slope = 2 })))
    refuses("its RescaleSlope is 0", sloped({ slope = 2 }, { slope = 3 }))
  end)
end)

describe("DICOM slices with no position", function()
  local function numbered(numbers, thickness)
    local list = {}
    for n, number in ipairs(numbers) do
      list[n] = slice(0, number or 0,
        { position = false, orientation = false, instance = number, thickness = thickness })
    end
    return folder_of(list)
  end

  it("go by instance number, a thickness apart", function()
    local scan = mc.load_volume(numbered({ 2, 0, 3, 1, 2 }, 0.25))
    assert.same({ { 0, 1, 2, 3 }, { 0.5, 2, 0.25 } }, { scan.data[1][1]:totable(), scan.spacing })
    assert.is_nil(scan.frame)
    refuses("set spacing", numbered({ 1, 2 }))
    assert.same({ 10, 20, 30 }, corners(numbered({ 20, 10, 30 }), { spacing = 2 }))
    refuses("jump from 2", numbered({ 1, 2, 4 }, 1))
    refuses('"98" has no position', numbered({ 1, false, 2 }, 1))
  end)

  it("take their place among the others' if the numbers show it", function()
    local function with_lost(numbers)
      local list = slices_at({ 1, 2, 3, 4 }, numbers)
      list[2] = slice(0, 4, { position = false, instance = numbers[2] })
      return folder_of(list)
    end
    assert.same({ 1, 4, 9, 16 }, corners(with_lost({ 4, 3, 2, 1 })))
    refuses("has no position", with_lost({ 1, 3, 2, 4 }))
  end)
end)

describe("a zip of a study", function()
  local function zip_file(members) return files.write(files.temp_dir() .. "/study.ZIP", zip(members)) end
  local function deflated(folder, flags)
    local path = files.temp_dir() .. "/study.zip"
    process.check("zip -qr " .. (flags or "") .. " " .. process.quote(path) .. " .", { cwd = folder })
    return path
  end

  it("is searched like a folder, past what macOS and viewers add", function()
    local path = zip_file({ { "a/", "" }, { "./a/b/IM1", slice(1, 1) }, { "./a\\b\\IM2", slice(2, 2) },
      { "__MACOSX/a/b/._IM1", "x" }, { "./a/b/._IM3", "x" }, { ".trash/IM3", slice(3, 3) }, { "viewer.exe", "MZ" },
      { "a/c/IM1", slice(1, 8, { series = 5, description = "Lung" }) } })
    refuses('5 "Lung": 1 of 3 x 2', path)
    assert.same({ { 1, 2 }, { 8 } }, { corners(path, { series = 2 }), corners(path, { series = "lung" }) })
    assert.same({ 3, 2, 2 }, mc.info(path, { series = 2 }).shape)
  end)

  it("gives long headers, compressed slices and multi-frame files as their folder does", function()
    local pixels, folder = {}, files.temp_dir()
    for n = 1, 3 * 80 * 90 do pixels[n] = n * n % 3001 end
    for n, flag in ipairs({ "--raw", "--jpegls", "--deflated" }) do
      local plain = files.write(files.temp_dir() .. "/plain", slice(3 * n, 0, { class = CAPTURE .. ".3", rows = 80,
        columns = 90, frames = 3, step = 1, pixels = pixels, private = ("long"):rep(9000 * (n - 1)), slope = n,
        position = { 0, 0, 3 * n } }))
      process.check({ "gdcmconv", flag, plain, folder .. "/" .. n })
    end
    local expected = mc.load_volume(folder).data
    assert.same({ 90, 80, 9 }, expected.shape)
    assert.is_true(mc.load_volume(deflated(folder)).data:eq(expected):all())
    assert.is_true(mc.load_volume(deflated(folder), { crop = { {}, {}, { 8, 2, -3 } } }).data
      :eq(expected:slice({}, {}, { 8, 2, -3 })):all())
  end)

  it("counts a multi-frame file towards the memory of streaming", function()
    local folder = folder_of({ slice(0, 0, { rows = 128, columns = 128, frames = 512, step = 1,
      pixel_bytes = ("\0"):rep(2 ^ 24) }) })
    local output = files.temp_dir() .. "/a.ply"
    local function stream(path) return mc.mesh_to_file(path, 1, output, { max_memory = "12M" }) end
    assert.equal(0, stream(folder).triangles)
    assert.error_matches(function() stream(deflated(folder)) end, "memory limit of 12582912 bytes is too small")
  end)

  it("is refused if it is a bomb, locked, or holds no DICOM", function()
    local filler = ("x"):rep(600000)
    refuses("unpacks to 572 MiB, over 100 times its size; if you trust the zip, unpack it",
      zip_file({ { "IM1", filler, claimed_size = 1000 * #filler } }))
    refuses("is encrypted with a password", deflated(folder_of(slices_at({ 1, 2 })), "-P word"))
    refuses("it is a zip with no DICOM file", zip_file({ { "brain.nii", filler:sub(1, 400) } }))
  end)

  it("is refused if a file in it is too large", function()
    -- Sizes from 4 GiB on are in an extra field.
    local extra = "\1\0\8\0" .. "\1\0\0\0\1\0\0\0"
    local bytes = zip({ { "IM1" .. extra, ("x"):rep(2 ^ 22), claimed_size = 2 ^ 32 - 1 } })
    refuses('"IM1" takes more than 4 GiB', files.write(files.temp_dir() .. "/a.zip",
      (bytes:gsub("\255\255\255\255\15%z%z%z", "\255\255\255\255\3\0\12\0"))))
  end)

  it("never gives other samples when a byte of it is damaged", function()
    local path = deflated(folder_of(slices_at({ 1, 2, 3 })))
    local bytes, refused = files.read(path), 0
    for at = 1, #bytes, 7 do
      files.write(path, bytes:sub(1, at - 1) .. string.char(255 - bytes:byte(at)) .. bytes:sub(at + 1))
      local loaded, found = pcall(corners, path)
      if loaded then assert.same({ 1, 4, 9 }, found) else refused = refused + 1 end
    end
    assert.is_true(refused > #bytes / 14)
  end)

  it("meshes from the command, which says what it did, streamed or not #nosanitize", function()
    local list = slices_at({ 0, 1, 2, 3, 6, 9 })
    list[7] = slice(0, 7, { rows = 3, columns = 2 })
    local folder, outputs = deflated(folder_of(list)):match("(.*)/"), {}
    local NOTES = "uneven slices resampled 1.03 mm apart, 1 stray image left out"
    assert.matches(NOTES, command.run(folder, "mesh . -o a.ply --level 20").stdout, 1, true)
    for n, more in ipairs({ "", " --max-memory 16M" }) do
      local run = command.run(folder, "mesh study.zip -o a.ply --json --level 20" .. more)
      local result = command.records(run.stdout)[1]
      assert.same({ true, 1 }, { result.resampled, result.stray_images })
      outputs[n] = mc.load_mesh(folder .. "/a.ply"):area()
    end
    assert.near(outputs[1], outputs[2], 1e-6)
    assert.matches(NOTES, command.run(folder, "info study.zip").stdout, 1, true)
  end)
end)
