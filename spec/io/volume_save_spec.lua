local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local tiff = require "spec.support.formats.tiff"

local TYPES = { "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float16",
  "float32", "float64" }
local UPRIGHT = { { 0.5, 0, 0, -3 }, { 0, 1.25, 0, 7 }, { 0, 0, 2, 0.5 } }
local TURNED = { { 0.6, -1.6, 0, 1 }, { 0.8, 1.2, 0, -2 }, { 0, 0, -3, 4 } }
local SHEARED = { { 1, 0.25, 0.5, 1 }, { 0, 2, -0.5, 2 }, { 0, 0, 3, 3 } }
local SHUFFLED = { { 0, 0, -2, 1 }, { 0.5, 0, 0, 2 }, { 0, -1.5, 0, 3 } }
local IN_ANGSTROMS = { [""] = 1, angstrom = 1, nm = 10, um = 1e4, mm = 1e7, cm = 1e8, m = 1e10 }

local function counting(dtype, device)
  return mc.arange(0, 23, 1, { device = device }):reshape({ 2, 3, 4 }):astype(dtype or "int16")
end

local function saved(scan, extension)
  local path = files.temp_dir() .. "/scan" .. extension
  scan:save(path)
  return path
end

local function plain(scan)
  return { data = scan.data:astype("float64"):totable(), affine = scan.affine, frame = scan.frame, unit = scan.unit }
end

-- For each value, the sum of its samples' places in RAS, in units of `scale` angstroms.
local function places(scan, scale)
  local sums = {}
  for i, plane in ipairs(scan.data) do
    for j, row in ipairs(plane) do
      for k, value in ipairs(row) do
        sums[value] = sums[value] or { 0, 0, 0 }
        for axis = 1, 3 do
          local a, sign = scan.affine[axis], scan.frame == "LPS" and axis < 3 and -1 or 1
          local place = a[1] * (i - 1) + a[2] * (j - 1) + a[3] * (k - 1) + a[4]
          sums[value][axis] = sums[value][axis] + sign * place * IN_ANGSTROMS[scan.unit or ""] / scale
        end
      end
    end
  end
  return sums
end

local function assert_same_world(scan, found)
  local scale = IN_ANGSTROMS[scan.unit or ""]
  local expected, got = places(plain(scan), scale), places(found, scale)
  for value in pairs(got) do assert.truthy(expected[value]) end
  for value, sum in pairs(expected) do
    for axis = 1, 3 do assert.near(sum[axis], got[value][axis], 1e-4) end
  end
end

local function assert_refused(scan, extension, cause)
  local folder = files.temp_dir()
  local path = files.write(folder .. "/old" .. extension, "old")
  assert.error_matches(function() scan:save(path) end, cause)
  assert.same({ { "old" .. extension }, "old" }, { files.list(folder), files.read(path) })
end

describe("saving a volume", function()
  for _, extension in ipairs({ ".nii", ".NII.GZ", ".nrrd", ".mrc", ".map.gz" }) do
    devices.each(function(device)
      it("keeps every type, view, frame and unit as " .. extension, function()
        local affines = { UPRIGHT, SHEARED, SHUFFLED, not extension:find("%.m") and TURNED or nil }
        for index, dtype in ipairs(TYPES) do
          local data = counting(dtype, device)
          local views = { data, data:permute({ 3, 2, 1 }), data:slice({}, { 3, 1, -1 }, { 1, 4, 2 }) }
          local scan = mc.volume(views[index % 3 + 1], {
            affine = affines[index % #affines + 1],
            frame = index % 5 < 2 and "RAS" or "LPS",
            unit = ({ "mm", "nm", "cm", "m", "angstrom" })[index % 5 + 1],
          })
          assert_same_world(scan, plain(mc.load_volume(saved(scan, extension))))
        end
      end)
    end)
  end

  it("gives back the same volume where the format can hold it", function()
    for extension, unit in pairs({ [".nii"] = "um", [".nrrd"] = "nm", [".mrc"] = "angstrom" }) do
      local scan = mc.volume(counting(), { affine = UPRIGHT, frame = "RAS", unit = unit })
      local path = files.temp_dir() .. "/scan" .. extension
      mc.save(scan, path)
      assert.same(plain(scan), plain(mc.load_volume(path)))
      assert.equal("int16", mc.info(path).dtype)
    end
  end)

  it("gives a volume with no frame back from NIfTI with none, unless it names a space", function()
    local far = { { 1, 0, 0, 1e7 + 0.25 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 } }
    for _, affine in ipairs({ UPRIGHT, SHEARED, SHUFFLED, far }) do
      local scan = mc.volume(counting(), { affine = affine, unit = "um" })
      local loaded = mc.load_volume(saved(scan, ".nii"))
      assert.same(plain(scan), plain(loaded))
      assert.is_nil(loaded.space)
      scan.space = "mni"
      loaded = mc.load_volume(saved(scan, ".nii"))
      assert.same({ "RAS", "mni" }, { loaded.frame, loaded.space })
    end
  end)

  it("uses NIfTI-2 only for a long axis or an origin that float32 would move", function()
    local function format(shape, origin)
      local info = mc.info(saved(mc.volume(mc.zeros(shape, { dtype = "uint8" }), { origin = origin }), ".nii"))
      assert.same({ shape, origin }, { info.shape, info.affine[1][4] })
      return info.format
    end
    assert.equal("NIfTI-1", format({ 32767, 1, 2 }, 1))
    assert.equal("NIfTI-2", format({ 32768, 1, 2 }, 1))
    assert.equal("NIfTI-2", format({ 2, 2, 2 }, 1e7 + 0.25))
  end)

  it("gzips data that outgrows its buffers", function()
    local scan = mc.volume(mc.random.uniform({ 40, 40, 40 }, { seed = 1 }))
    assert.is_true(process.check({ "gzip", "-dc", saved(scan, ".nii.gz") }) == files.read(saved(scan, ".nii")))
  end)

  it("writes NRRD and reads ImageJ's numbers under a locale with a decimal comma", function()
    local folder = files.temp_dir()
    process.check({ "localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder .. "/comma" })
    local page = { width = 1, height = 1, ctype = "uint8_t", description = "ImageJ=1\nspacing=2.5" }
    files.write(folder .. "/a.tif", tiff.encode(tiff.counting(2, page)))
    local script = 'assert(os.setlocale("comma")) require("mooncube").load_volume("a.tif"):save("a.nrrd")'
    process.check({ process.luajit, "-e", script }, { cwd = folder, env = { LOCPATH = folder } })
    assert.matches("(0,0,2.5)", files.read(folder .. "/a.nrrd"), 1, true)
  end)

  it("refuses what a format cannot hold, and leaves the old file", function()
    assert_refused(mc.volume(counting(), { affine = TURNED }), ".mrc", "rotated affine")
    assert_refused(mc.volume(counting(), { origin = 1e7 + 0.25 }), ".mrc", "would move the samples")
    assert_refused(mc.volume(counting("float64") / 10), ".mrc", "no float64.*astype")
    assert_refused(mc.volume(counting("int32") + 2 ^ 24), ".mrc", "no int32")
    assert_refused(mc.volume(mc.full({ 1, 1, 1 }, 2LL ^ 60 + 1, { dtype = "int64" })), ".mrc", "no int64")
    assert_refused(mc.volume(counting(), { unit = "furlong" }), ".nii", 'cannot hold the unit "furlong"')
    assert_refused(mc.volume(counting(), { unit = 'x"\nencoding: gz' }), ".nrrd", "printable ASCII")
    assert_refused(mc.volume(counting()), ".npy", "saved as .nii")
    assert_refused(mc.volume(mc.zeros({ 2, 0, 2 })), ".nii", "none empty")
  end)
end)

describe("independent readers", function()
  local python = os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3"
  local turning = { UPRIGHT, TURNED, SHEARED, SHUFFLED }
  for _, peer in ipairs({
    { "nibabel", ".nii", turning, { frame = "LPS", unit = "cm" } },
    { "nibabel", ".nii.gz", { { { 1, 0, 0, 1e7 + 0.25 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 } }, TURNED } },
    { "nrrd", ".nrrd", turning, { frame = "LPS", unit = "mm" } },
    { "nrrd", ".nrrd", turning },
    { "mrcfile", ".mrc", { UPRIGHT, SHUFFLED }, { unit = "nm" } },
    { "vtkmodules", ".nii.gz", turning, { frame = "LPS" } },
    { "vtkmodules", ".nrrd", { UPRIGHT }, { frame = "RAS" } },
    { "vtkmodules", ".mrc", { UPRIGHT, SHUFFLED } },
  }) do
    local reader, extension, affines, options = peer[1], peer[2], peer[3], peer[4] or {}
    it(("%s agrees with %s in %s #nosanitize"):format(reader, extension, options.frame or "no frame"), function()
      local scans, command = {}, { python, "spec/support/python/read_volumes.py", reader }
      for index, dtype in ipairs(TYPES) do
        options.affine = affines[index % #affines + 1]
        -- VTK takes a first axis shorter than 10 in NRRD for a pixel's components.
        scans[index] = mc.volume(mc.arange(0, 59):reshape({ 10, 3, 2 }):astype(dtype), options)
        command[#command + 1] = saved(scans[index], extension)
      end
      local result = process.run(command)
      if result.status == 3 or result.status == 127 then return pending("needs a recent Python module " .. reader) end
      assert.equal(0, result.status, result.stderr)
      local found = assert(loadstring(result.stdout))()
      for index, scan in ipairs(scans) do assert_same_world(scan, found[index]) end
    end)
  end
end)
