-- FreeSurfer's MGH, Analyze 7.5, labels that were saved with a slope, and the files that no format reads.
local command = require "spec.support.command"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local mgh = require "spec.support.mgh"
local nifti = require "spec.support.formats.nifti"

local VALUES = mc.arange(1, 48):totable()
local put = files.temp_file
local function in_order(scan) return scan.data:permute({ 3, 2, 1 }):flatten():totable() end

local function labels_of(meshes)
  local labels = {}
  for label in pairs(meshes) do labels[#labels + 1] = label end
  table.sort(labels)
  return labels
end

describe("MGH", function()
  it("has each type, several frames and a trailer, gzipped or not", function()
    for code, ctype in pairs({ [0] = "uint8_t", "int32_t", [3] = "float", [4] = "int16_t", [10] = "uint16_t" }) do
      local bytes = mgh({ shape = { 4, 3, 2, 2 }, type = code, version = code == 1 and 257 or 1 })
        .. nifti.pack(ctype, VALUES, true) .. ("history"):rep(100)
      for _, path in ipairs({ put("a.mgh", bytes), put("a.MGZ", nifti.gzip(bytes)) }) do
        local scan = mc.load_volume(path, { index = 2 })
        assert.same({ ctype:match("^(.*)_t") or "float32", { 4, 3, 2 }, { unpack(VALUES, 25) } },
          { scan.data.dtype, scan.shape, in_order(scan) })
      end
    end
  end)

  it("is placed around its centre, and is coronal if it states no place", function()
    local function info(place)
      return mc.info(put("a.mgh", mgh({ shape = { 4, 3, 2, 1 }, place = place }) .. ("x"):rep(48)))
    end
    local placed = info({ 0.5, 2, 3, 0, 1, 0, 0, 0, -1, -1, 0, 0, 10, 20, 30 })
    assert.same({ { 0, 0, -3, 13 }, { 0.5, 0, 0, 19 }, { 0, -2, 0, 33 }, { 0, 0, 0, 1 } }, placed.affine)
    assert.same({ "MGH", "RAS", "mm" }, { placed.format, placed.frame, placed.unit })
    assert.same({ { -1, 0, 0, 2 }, { 0, 0, 1, -1 }, { 0, -1, 0, 1.5 }, { 0, 0, 0, 1 } }, info().affine)
  end)

  it("is refused if it is damaged", function()
    for message, header in pairs({
      ["not an MGH file"] = { shape = { 1, 1, 1, 1 }, version = 2 },
      ["axis 2 the length -3"] = { shape = { 4, -3, 2, 1 } },
      ["number 6, is not supported"] = { shape = { 1, 1, 1, 1 }, type = 6 },
      ["needs 332 bytes but holds 286"] = { shape = { 4, 3, 2, 1 } },
      ["no file can hold"] = { shape = { 2 ^ 30, 2 ^ 30, 2 ^ 30, 1 } },
      ["geometry is unusable"] = { shape = { 1, 1, 1, 1 }, place = {} },
    }) do
      fails(message, mc.load_volume, put("a.mgh", mgh(header) .. "xx"))
    end
  end)
end)

describe("Analyze 7.5", function()
  -- SPM's origin lies where NIfTI has its codes, and text where it has its unit.
  local function header(scaling, big_endian)
    return nifti.header({ shape = { 4, 3, 4 }, pair = true, magic = "", pixdim = { 0, -0.5, 1, 2 }, units = { 1 },
      form_codes = { 46, 64 }, scaling = scaling, big_endian = big_endian }):sub(1, 348)
  end

  it("has its spacing and SPM's scale but no frame, by either file, gzipped or not", function()
    for suffix, pack in pairs({ [""] = tostring, [".gz"] = nifti.gzip }) do
      for scaling, last in pairs({ [{ 0, 5 }] = 48, [{ 2, -1 }] = 95, [{ 2, 0 / 0 }] = 96 }) do
        local path = put("a.hdr" .. suffix, pack(header(scaling, suffix == "")))
        local image = files.write(path:gsub("hdr", "img"), pack(nifti.pack("int16_t", VALUES, suffix == "")))
        local scan = mc.load_volume(path)
        assert.same({ { 0.5, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 2, 0 }, { 0, 0, 0, 1 } }, scan.affine)
        assert.same({ last, "mm", "Analyze 7.5" }, { in_order(scan)[48], scan.unit, mc.info(image).format, scan.frame })
      end
    end
  end)

  it("must be a pair", function()
    fails('a.img", is missing', mc.load_volume, put("a.hdr", header()))
    fails("pair of Analyze 7.5", mc.load_volume, put("a.nii", header() .. ("x"):rep(100)))
  end)
end)

describe("labels that were saved with a slope", function()
  -- 0, 1, 2 and 7, spread over all of int16.
  local SCALED = nifti.header({ shape = { 4, 1, 1 }, scaling = { 7 / 65535, 7 * 32768 / 65535 } })
    .. nifti.pack("int16_t", { -32768, -23406, -14044, 32767 })

  devices.each(function(device)
    it("are rounded, unless they are true fractions", function()
      assert.same({ 1, 2, 7 }, labels_of(mc.load_volume(put("a.nii", SCALED), { device = device }):label_meshes()))
      local function meshes(values) return mc.label_meshes(mc.array({ { values } }, { device = device })) end
      assert.same({ 40, 100 }, labels_of(meshes({ 0.01, 40.1, 100 })))
      for _, values in ipairs({ { 0, 0.001, 0.002 }, { 0, 0.9, 2 }, { 0, 1000.25 }, { 0, 100.05, 100.1 } }) do
        fails("labels are whole numbers", meshes, values)
      end
    end)
  end)

  it("name the command's files", function()
    local folder = put("a.nii", SCALED):match("^.*/")
    command.run(folder, "mesh a.nii --labels -o {label}.stl")
    assert.same({ "1.stl", "2.stl", "7.stl", "a.nii" }, files.list(folder))
  end)
end)

describe("a file that no format reads", function()
  it("is named, with what to do", function()
    for name, message in pairs({
      ["a.mnc.gz"] = "a MINC volume; convert it to NIfTI", ["a.PAR"] = "PAR/REC scan; convert", ["a.czi"] = "Zeiss",
      ["a.nd2"] = "Nikon", ["a.lif"] = "Leica", ["a+orig.BRIK.gz"] = "AFNI", ["a.am"] = "Amira",
      ["a.tar.gz"] = "a tar archive; unpack it", ["a.7z"] = "a 7z archive; unpack it",
    }) do
      fails(message, mc.load_volume, put(name, "bytes"))
    end
    local samples = put("a.REC", ("\0"):rep(2000))
    assert.not_matches("Philips", select(2, pcall(mc.info, samples)))
    files.write(samples:gsub("REC$", "PAR"), "")
    fails("Philips PAR/REC", mc.info, samples)
  end)
end)

describe("the outside cases", function()
  local cases = files.shared("cases")
  if not cases then return pending("need the folder of outside test data") end

  it("hold the block", function()
    local block = mc.zeros({ 10, 8, 6 }, { dtype = "bool" })
    block:slice({ 4, 8 }, { 3, 6 }, { 2, 4 }):assign(true)
    for name, dtype in pairs({ slices_png = "uint8", slices_bmp = "uint8", slices_rgb = "uint8",
      ["analyze.hdr"] = "int16", ["channels.ome.tif"] = "uint8" }) do
      local scan = mc.load_volume(cases .. "/" .. name)
      assert.same({ dtype, block:totable() }, { scan.data.dtype, scan.data:gt(0):totable(), scan.frame })
    end
    local channels = mc.info(cases .. "/channels.ome.tif")
    assert.same({ 2, { 0.2, 0.2, 1.5 }, "um" }, { channels.count, channels.spacing, channels.unit })
  end)

  it("hold the cell in HDF5 and OME-Zarr, loaded or streamed", function()
    local streamed = files.temp_dir() .. "/cell.ply"
    for _, name in ipairs({ "/volume.h5", "/volume.ome.zarr" }) do
      local scan = mc.load_volume(cases .. name)
      assert.equal("um", scan.unit)
      mc.mesh_to_file(cases .. name, 100, streamed, { slab_planes = 1 })
      for _, mesh in ipairs({ scan:marching_cubes(100), mc.load_mesh(streamed) }) do
        local low, high = mesh:bounds()
        for axis, size in ipairs({ 1, 0.8, 4.5 }) do assert.near(size, high[axis] - low[axis], 1e-6) end
        assert.equal(1, mesh:check().pieces)
      end
    end
  end)

  it("hold DICOM as it is exported", function()
    local BLOCK, CUBE = { 10, 8, 6 }, { 24, 24, 24 }
    for name, expected in pairs({
      ct_uneven = { { 10, 8, 10 }, 1 }, ct_copied_slice = { BLOCK, 1 }, ["study.zip"] = { BLOCK, 1 },
      ct_beside_registration = { CUBE, 1 }, ct_zero_slope = { CUBE, 1 }, sc_by_instance = { CUBE, 1 },
      ct_beside_htj2k = { CUBE, 1, series = 2 }, mr_two_echoes = { BLOCK, 2 }, ["enhanced_two_times.dcm"] = { CUBE, 2 },
    }) do
      local path, options = cases .. "/" .. name, { series = expected.series }
      assert.same({ unpack(expected) }, { mc.load_volume(path, options).shape, mc.info(path, options).count }, name)
    end
    assert.equal(500, mc.load_volume(cases .. "/mr_two_echoes", { index = 2 }).data:max():item())
    fails("slices are missing", mc.load_volume, files.shared("volumes/dicom/ct_uneven"))
    local function heights(mesh)
      local low, high = mesh:bounds()
      return { low[3], high[3] }
    end
    assert.same({ 0.5, 4.5 }, heights(mc.load_volume(cases .. "/ct_uneven"):marching_cubes(500)))
    for index, expected in ipairs({ { 1, 5 }, { 7, 11 } }) do
      local segment = mc.load_volume(cases .. "/seg_binary.dcm", { index = index })
      assert.same(expected, heights(segment:label_meshes()[1]))
    end
  end)

  it("hold labels", function()
    assert.same({ 1, 2, 7 }, labels_of(mc.load_volume(cases .. "/labels_scaled.nii"):label_meshes()))
    assert.same({ { -1, 0, 0, 5 }, { 0, 0, 1, -3 }, { 0, -1, 0, 4 }, { 0, 0, 0, 1 } },
      mc.info(cases .. "/labels.mgz").affine)
  end)
end)
