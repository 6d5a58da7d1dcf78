-- NRRD, MetaImage, legacy VTK and raw files, written here from their specifications.
local files = require "spec.support.files"
local mc = require "mooncube"
local nifti = require "spec.support.formats.nifti"
local process = require "spec.support.process"

-- A grid of 4 x 3 x 2 int16 samples. The first starts with a line end's byte.
local VALUES = {}
for i = 1, 24 do VALUES[i] = 10 + (i - 1) * 301 * (-1) ^ i end
local LITTLE, BIG = nifti.pack("int16_t", VALUES), nifti.pack("int16_t", VALUES, true)
local NUMBERS = table.concat(VALUES, " ") .. "\n"
local HEX = BIG:gsub(".", function(byte) return ("%02X\n"):format(byte:byte()) end)

local function write(name, bytes, others)
  local folder = files.temp_dir()
  for other, content in pairs(others or {}) do files.write(folder .. "/" .. other, content) end
  return files.write(folder .. "/" .. name, bytes)
end

local function in_file_order(scan) return scan.data:permute({ 3, 2, 1 }):flatten():totable() end

local function assert_affine(expected, scan)
  for i, entry in ipairs(expected) do
    assert.near(entry, scan.affine[math.ceil(i / 4)][(i - 1) % 4 + 1], 1e-12)
  end
end

local function refused(cause, path, options)
  local ok, message = pcall(mc.load_volume, path, options)
  assert.is_false(ok)
  assert.matches(cause, message, 1, true)
end

local NRRD = "NRRD0005\ntype: short\ndimension: 3\nsizes: 4 3 2\n"
local RAW_NRRD, GZIP_NRRD = NRRD .. "encoding: raw\nendian: little\n", NRRD .. "encoding: gzip\nendian: little\n"
local META = "ObjectType = Image\nNDims = 3\nDimSize = 4 3 2\nElementType = MET_SHORT\n"
local LOCAL = "ElementDataFile = LOCAL\n"
local function vtk(coding, rest)
  return "# vtk DataFile Version 3.0\ntitle\n" .. coding .. "\nDATASET STRUCTURED_POINTS\nDIMENSIONS 4 3 2\n" .. rest
end
local SCALARS = "POINT_DATA 24\nSCALARS s short\nLOOKUP_TABLE default\n"
local FRONT, BACK = LITTLE:sub(1, 24), LITTLE:sub(25)
local SLICES = { ["s 08.raw"] = FRONT, ["s 09.raw"] = BACK }

describe("samples", function()
  local rows = {}
  for row = 1, 6 do rows["r" .. row] = LITTLE:sub(8 * row - 7, 8 * row) end
  for name, case in pairs({
    ["raw"] = { "a.nrrd", RAW_NRRD .. "\n" .. LITTLE },
    ["big-endian hex"] = { "a.nrrd", NRRD .. "encoding: hex\nendian: big\n\n" .. HEX },
    ["ascii, whatever the endian"] = { "a.nrrd", NRRD .. "encoding: txt\nendian: big\n\n" .. NUMBERS },
    ["gzip in two members"] = { "a.nrrd", GZIP_NRRD .. "\n" .. nifti.gzip(FRONT) .. nifti.gzip(BACK) },
    ["lines skipped before gzip and bytes after"] = {
      "a.nrrd", GZIP_NRRD .. "line skip: 2\nbyte skip: 3\n\ntype: float\n\n" .. nifti.gzip("xyz" .. LITTLE),
    },
    ["at the end"] = { "a.nrrd", RAW_NRRD .. "byte skip: -1\n\nabc" .. LITTLE },
    ["at the end of gzip"] = { "a.nrrd", GZIP_NRRD .. "byteskip: -1\n\n" .. nifti.gzip("abc" .. LITTLE) },
    ["in a gzipped NRRD"] = { "a.nrrd.gz", nifti.gzip(NRRD .. "encoding: ascii\n\n" .. NUMBERS) },
    ["after pairs"] = { "a.nrrd", RAW_NRRD .. "type:=x\nlong:=" .. ("x"):rep(20000) .. "\n\n" .. LITTLE },
    ["detached"] = { "a.nhdr", RAW_NRRD .. "data file: %s%n #1", { ["%s%n #1"] = LITTLE } },
    ["listed"] = { "a.nhdr", RAW_NRRD .. "data file: LIST\ns 08.raw\n\ns 09.raw\n", SLICES },
    ["listed slabs"] = { "a.nhdr", RAW_NRRD .. "data file: LIST 3\nall\n", { all = LITTLE } },
    ["numbered"] = { "a.nhdr", RAW_NRRD .. "data file: s %02d.raw 8 9 1\n", SLICES },
    ["numbered rows"] = { "a.nhdr", RAW_NRRD .. "data file: r%d 1 6 1 1\n", rows },
    ["numbered downwards"] = {
      "a.nhdr", GZIP_NRRD .. "data file: %d%s 5 3 -2\n", { ["5%s"] = nifti.gzip(FRONT), ["3%s"] = nifti.gzip(BACK) },
    },
    ["MetaImage"] = { "a.mha", META .. "ElementByteOrderMSB = True\n" .. LOCAL .. BIG },
    ["MetaImage in zlib"] = {
      "a.mha", META .. "BinaryDataByteOrderMSB = True\nCompressedData = True\n" .. LOCAL .. nifti.zlib(BIG),
    },
    ["MetaImage as text"] = { "a.mha", META .. "BinaryData = False\n" .. LOCAL .. NUMBERS },
    ["after HeaderSize"] = { "a.mhd", META .. "HeaderSize = 3\nElementDataFile = d\n", { d = "abc" .. LITTLE } },
    ["HeaderSize -1"] = { "a.mhd", META .. "HeaderSize = -1\nElementDataFile = d\n", { d = "abc" .. LITTLE } },
    ["MetaImage list"] = { "a.mhd", META .. "ElementDataFile = LIST 2D\ns 08.raw\ns 09.raw", SLICES },
    ["MetaImage pattern"] = { "a.mhd", META .. "ElementDataFile = s %02d.raw 8\n", SLICES },
    ["binary VTK"] = { "a.vtk", vtk("BINARY", SCALARS .. BIG .. "\nVECTORS v float\n") },
    ["VTK with no table"] = { "a.vtk", vtk("BINARY", "POINT_DATA 24\nSCALARS s short 1\n" .. BIG) },
    ["VTK after other arrays"] = {
      "a.vtk",
      vtk("BINARY", "FIELD f 1\ntime 1 1 double\n12345678\nMETADATA\nINFORMATION 0\n\nCELL_DATA 6\nSCALARS c char\n"
        .. "abcdef\nPOINT_DATA 24\nVECTORS v short\n" .. BIG:rep(3) .. "\nSCALARS s short\n" .. BIG),
    },
    ["a VTK field"] = { "a.vtk", vtk("ASCII", "POINT_DATA 24\nFIELD f 1\nv 1 24 short\n" .. NUMBERS) },
    ["gzipped VTK"] = { "a.vtk.gz", nifti.gzip(vtk("BINARY", SCALARS .. BIG)) },
  }) do
    it(name, function()
      local path = write(unpack(case))
      local scan = mc.load_volume(path)
      assert.same({ { 4, 3, 2 }, "int16", VALUES }, { scan.shape, scan.data.dtype, in_file_order(scan) })
      local part = mc.load_volume(path, { crop = { 2, { 2, 3 }, {} } })
      assert.same({ VALUES[6], VALUES[10], VALUES[18], VALUES[22] }, in_file_order(part))
      assert.same({ unpack(VALUES, 13) }, in_file_order(mc.load_volume(path, { crop = { {}, {}, 2 } })))
    end)
  end

  it("keep all 64 bits of a number", function()
    local text = "NRRD0004\ntype: uint64\ndimension: 2\nsizes: 2 1\nencoding: ascii\n\n18446744073709551615, 3.0"
    assert.equal(("\255"):rep(8) .. "\3" .. ("\0"):rep(7), mc.load_volume(write("a.nrrd", text)).data:tobytes())
  end)

  it("of VTK colours in text are bytes", function()
    local path = write("a.vtk", vtk("ASCII", "POINT_DATA 24\nCOLOR_SCALARS c 2\n" .. ("0.00392157 1 "):rep(24)))
    assert.equal(1, mc.load_volume(path).data:get(4, 3, 2))
    assert.equal(255, mc.load_volume(path, { index = 2 }).data:get(4, 3, 2))
  end)

  it("along an axis that is not in space are picked by index", function()
    local start = "NRRD0004\ntype: short\nencoding: ascii\ndimension: 4\nsizes: 2 2 3 2\n"
    local odd = {}
    for i = 1, 12 do odd[i] = VALUES[2 * i] end
    for _, path in ipairs({
      write("a.nrrd", start .. "kinds: list domain domain domain\n\n" .. NUMBERS),
      write("a.nrrd", start .. "spacings: NaN 1 1 1\n\n" .. NUMBERS),
      write("a.nrrd", start .. "space: LPST\nspace directions: (0,0,0,1) (1,0,0,0) (0,1,0,0) (0,0,1,0)\n\n" .. NUMBERS),
      write("a.mha", META:gsub("4 3 2", "2 3 2") .. "ElementNumberOfChannels = 2\n" .. LOCAL .. LITTLE),
    }) do
      assert.same({ { 2, 3, 2 }, 2 }, { mc.info(path).shape, mc.info(path).count })
      assert.same(odd, in_file_order(mc.load_volume(path, { index = 2 })))
    end
  end)

  it("can be mapped when raw", function()
    local header = RAW_NRRD:gsub("4 3 2", "256 256 16") .. "data file: d\n"
    local path = write("a.nhdr", header, { d = ("\1\0"):rep(2 ^ 20) })
    mc.stats({ reset_peak = true })
    local before = mc.stats().peak_bytes
    assert.equal(1, mc.load_volume(path, { map = true }).data:get(256, 256, 16))
    assert.is_true(mc.stats().peak_bytes < before + 2 ^ 18)
  end)
end)

local OBLIQUE = { 0, -1.5, 0, 1.25, 0.5, 0, 0, -2, 0, 0, 2.5, 3 }
local OBLIQUE_FILES = {
  ["a.nrrd"] = {
    RAW_NRRD .. "space: left-posterior-superior\nspace directions: (0,0.5,0) (-1.5,0,0) (0,0,2.5)\n"
      .. "space origin: (1.25,-2,3)\n", "\n", LITTLE,
  },
  ["a.mha"] = {
    META .. "TransformMatrix = 0 1 0 -1 0 0 0 0 1\nElementSize = 0.5 1.5 2.5\nPosition = 1.25 -2 3\n", LOCAL, LITTLE,
  },
  ["a.vtk"] = {
    vtk("BINARY", "ORIGIN 1.25 -2 3\nDIRECTION 0 -1 0 1 0 0 0 0 1\nSPACING 0.5 1.5 2.5\n")
      .. "POINT_DATA 24\nSCALARS s short\n", "LOOKUP_TABLE default\n", BIG,
  },
}

describe("geometry", function()
  local function nrrd(fields) return mc.load_volume(write("a.nrrd", RAW_NRRD .. fields .. "\n\n" .. LITTLE)) end

  it("turns LAS into RAS, and units into the first", function()
    local scan = nrrd('space: LAS\nspace directions: (2,0,0) (0,3,0) (0,0,4)\nspace origin: (5,6,7)\n'
      .. 'space units: "microns" "um" "mm"')
    assert_affine({ -2, 0, 0, -5, 0, 3, 0, 6, 0, 0, 4000, 7000 }, scan)
    assert.same({ "RAS", "um" }, { scan.frame, scan.unit })
  end)

  it("knows the units that the other formats know", function()
    local scan = nrrd('space: RAS\nspace directions: (2,0,0) (0,3,0) (0,0,4)\nspace units: "mm" "inches" "km"')
    assert_affine({ 2, 0, 0, 0, 0, 76.2, 0, 0, 0, 0, 4e6, 0 }, scan)
  end)

  it("follows axis mins, maxs and centers", function()
    local scan = nrrd("axis mins: 0 10 nan\naxis maxs: 8 16 nan\ncenters: cell node ???")
    assert_affine({ 2, 0, 0, 1, 0, 3, 0, 10, 0, 0, 1, 0 }, scan)
    assert.is_nil(scan.frame)
  end)

  it("gives a slice its normal", function()
    local scan = nrrd("space: LPS\nspace directions: (0,2,0) none (0,0,3)")
    assert.same({ { 4, 2, 1 }, "LPS" }, { scan.shape, scan.frame })
    assert_affine({ 0, 0, 1, 0, 2, 0, 0, 0, 0, 3, 0, 0 }, scan)
  end)

  it("puts VTK's cell data at the cells' centres", function()
    local scan = mc.load_volume(write("a.vtk", vtk("ASCII", "SPACING 2 4 6\nCELL_DATA 6\nSCALARS c int\n1 2 3 4 5 6")))
    assert.same({ 3, 2, 1 }, scan.shape)
    assert_affine({ 2, 0, 0, 1, 0, 4, 0, 2, 0, 0, 6, 3 }, scan)
  end)
end)

describe("a header reads the same", function()
  for habit, retype in pairs({
    ["when clean"] = function(head, last) return head .. last end,
    ["with CRLF"] = function(head, last) return (head .. last):gsub("\n", "\r\n") end,
    ["with a byte-order mark"] = function(head, last) return "\xef\xbb\xbf" .. head .. last end,
    ["in capitals"] = function(head, last) return (head .. last):upper() end,
    ["in small letters"] = function(head, last) return (head .. last):lower() end,
    ["with odd spacing"] = function(head, last)
      return head:gsub("[ :=,()]", " \t%0  "):gsub("\n", " \t\n  ") .. last
    end,
    ["with blank lines"] = function(head, last) return head:gsub("\n(.)", "\n\n \n%1") .. last end,
    ["with comments"] = function(head, last) return head:gsub("\n", " # why\n# a: b = c\n") .. last end,
  }) do
    it(habit, function()
      for name, file in pairs(OBLIQUE_FILES) do
        local scan = mc.load_volume(write(name, retype(file[1], file[2]) .. file[3]))
        assert.same(VALUES, in_file_order(scan))
        assert_affine(OBLIQUE, scan)
      end
    end)
  end

  it("under a locale with a decimal comma", function()
    local folder = files.temp_dir()
    process.check({ "localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder .. "/comma" }) -- its I has no small i
    local source = [[local mc = require "mooncube"
      assert(os.setlocale("comma"))
      local ffi = require "ffi"
      ffi.cdef "double atof(const char *)"
      assert(ffi.C.atof("0,5") == 0.5)]]
    for name, file in pairs(OBLIQUE_FILES) do
      local path = write(name, file[1]:upper() .. file[2] .. file[3])
      source = source .. ("\nprint(mc.load_volume(%q).affine[1][2])"):format(path)
    end
    local path = write("a.vtk", vtk("ASCII", "POINT_DATA 24\nSCALARS s float\n" .. ("-1.5 "):rep(24)))
    source = source .. ("\nprint(mc.load_volume(%q).data:get(4, 3, 2))"):format(path)
    assert.equal(("-1.5\n"):rep(4), process.lua(source, { env = { LOCPATH = folder } }).output)
  end)
end)

describe("a bad file is refused:", function()
  local packed = nifti.zlib(LITTLE)
  local ZLIB = META .. "CompressedData = True\n" .. LOCAL
  for cause, case in pairs({
    ["not an NRRD file"] = { "a.nrrd", "" },
    ["not ASCII or UTF-8"] = { "a.mhd", (META:gsub(".", "%0\0")) },
    ['lacks the field "endian"'] = { "a.nrrd", NRRD .. "encoding: raw\n\n" .. LITTLE },
    ['line 7, "spacing: 1 1 2", is not a field'] = { "a.nrrd", RAW_NRRD .. "spacing: 1 1 2\n\n" .. LITTLE },
    ["contradicts line 4"] = { "a.nrrd", RAW_NRRD .. "sizes: 2 3 4\n\n" .. LITTLE },
    ["use raw, gzip, ascii or hex"] = { "a.nrrd", NRRD .. "encoding: bzip2\n\n" },
    ["numbers like 1.5"] = { "a.mha", META .. "ElementSpacing = 0,5 0,5 1\n" .. LOCAL .. LITTLE },
    ["a vector like"] = { "a.nrrd", RAW_NRRD .. "space: RAS\nspace directions: (0,5,0,0) (0,1,0) (0,0,1)\n\n" },
    ["not a comma"] = { "a.vtk", vtk("ASCII", "POINT_DATA 24\nSCALARS s float\n" .. ("1,5 "):rep(24)) },
    ['sample 1, "40000"'] = { "a.nrrd", NRRD .. "encoding: ascii\n\n40000 " .. NUMBERS },
    ["needs 24 samples but holds 23"] = { "a.nrrd", NRRD .. "encoding: ascii\n\n" .. NUMBERS:sub(3) },
    ["unclear where the samples start"] = { "a.nrrd", RAW_NRRD .. "\n\n" .. LITTLE },
    ["compressed data is truncated"] = { "a.mha", ZLIB .. packed:sub(1, -3) },
    ["compressed data is damaged"] = { "a.mha", ZLIB .. packed:sub(1, -2) .. "?" },
    ["3 data files for 2 slices"] = { "a.nhdr", RAW_NRRD .. "data file: s%d 1 3 1\n" },
    ['s 10.raw": No such file'] = { "a.nhdr", RAW_NRRD .. "data file: s %02d.raw 9 10 1\n", SLICES },
    ["must come before ElementDataFile"] = { "a.mhd", META .. "ElementDataFile = d\nOffset = 1 2 3\n", { d = LITTLE } },
    ["no other kind is a volume"] = { "a.vtk", (vtk("ASCII", ""):gsub("STRUCTURED_POINTS", "POLYDATA")) },
    ["does not fit a grid"] = { "a.vtk", vtk("ASCII", SCALARS:gsub("24", "25") .. NUMBERS) },
  }) do
    it(cause, function() refused(cause, write(unpack(case))) end)
  end

  it("a false claim, before memory is taken", function()
    local filler = LITTLE:rep(100)
    for _, case in ipairs({
      { "a.nrrd", RAW_NRRD .. "\n" .. filler },
      { "a.nrrd", GZIP_NRRD .. "\n" .. nifti.gzip(filler) },
      { "a.nrrd", NRRD .. "encoding: ascii\n\n" .. NUMBERS },
      { "a.nhdr", RAW_NRRD .. "data file: s %02d.raw 8 9 1\n", SLICES },
      { "a.mha", ZLIB .. nifti.zlib(filler) },
    }) do
      local path = write(case[1], case[2]:gsub("4 3 2", "1000 1000 2", 1), case[3])
      mc.stats({ reset_peak = true })
      local before = mc.stats().peak_bytes
      refused("truncated or its header is wrong", path)
      assert.is_true(mc.stats().peak_bytes < before + 2 ^ 16)
    end
  end)
end)

describe("raw data", function()
  it("is read from a file of any name", function()
    local options = { shape = { 4, 3, 2 }, dtype = "int16" }
    assert.same(VALUES, in_file_order(mc.load_volume(write("a.nii", LITTLE), options)))
    assert.same(VALUES, in_file_order(mc.load_volume(write("a.raw.gz", nifti.gzip(LITTLE)), options)))
    options.endian, options.offset = "big", 3
    local path = write("scan", "\x1f\x8b\b" .. BIG .. "more")
    assert.same(VALUES, in_file_order(mc.load_volume(path, options)))
    assert.equal("raw", mc.info(path, options).format)
  end)

  it("needs a description that fits", function()
    local path = write("a.raw", LITTLE)
    refused("give its shape and dtype", path)
    refused("needs both shape and dtype", path, { shape = { 4, 3, 2 } })
    refused("needs 24 bytes but the file holds 48", path, { shape = { 4, 3, 2 }, dtype = "uint8" })
    refused("needs 49 bytes but holds 48", path, { shape = { 4, 3, 2 }, dtype = "int16", offset = 1 })
  end)
end)
