-- What every volume file can count on: a steady array, a header that stays at home, and no silent misreading.
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local nifti = require "spec.support.formats.nifti"
local npy = require "spec.support.formats.npy"
local private = require "mooncube.io.files"
local slabs = require "mooncube.volume.slabs"

local function tree(entries)
  local root = files.temp_dir()
  for name, content in pairs(entries) do
    for slash in name:gmatch("()/") do lfs.mkdir(root .. "/" .. name:sub(1, slash)) end
    if type(content) == "table" then
      assert(lfs.link(content.link, root .. "/" .. name, true))
    else
      files.write(root .. "/" .. name, (content:gsub("@ROOT@", root)))
    end
  end
  return root .. "/"
end

local function put(name, bytes, others)
  local root = tree(others or {})
  return files.write(root .. name, bytes)
end

local function refused(cause, fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok, cause)
  assert.matches(cause, message, 1, true)
end

local function overwrite(path, bytes)
  local file = assert(io.open(path, "r+b"))
  file:write(bytes)
  file:close()
end

local function stream(path, options) return slabs.open("slabs", path, private.wanted_volume(path, options or {})) end

local function nrrd(sizes, rest, encoding)
  return ("NRRD0005\ntype: uint8\ndimension: %d\nsizes: %s\nencoding: %s\n%s"):format(#sizes, table.concat(sizes, " "),
    encoding or "raw", rest)
end
local function meta(rest) return "NDims = 3\nDimSize = 4 3 2\nElementType = MET_UCHAR\n" .. rest end
local function vtk(array)
  return "# vtk DataFile Version 3.0\nt\nBINARY\nDATASET STRUCTURED_POINTS\nDIMENSIONS 4 3 2\nPOINT_DATA 24\n" .. array
end
local function nii(given)
  given.shape, given.datatype = given.shape or { 4, 3, 2 }, { 2 }
  return nifti.header(given)
end
local GRID, ONES = { 4, 3, 2 }, ("\1"):rep(24)

describe("a loaded array", function()
  local SHAPE, SIZE = { 128, 128, 128 }, 2 ^ 21

  it("keeps its values when its file is rewritten or emptied", function()
    for name, case in pairs({
      ["a.raw"] = { "", { shape = SHAPE, dtype = "uint8" } },
      ["a.nii"] = { nii({ shape = SHAPE }) },
      ["a.npy"] = { npy("|u1", SHAPE), { async = true } },
      ["a.nrrd"] = { nrrd(SHAPE, "\n") },
    }) do
      local path, loaded = put(name, ""), {}
      for n = 1, 3 do
        overwrite(path, case[1] .. string.char(n):rep(SIZE))
        loaded[n] = mc.load_volume(path, case[2])
        loaded[n] = (name == "a.npy" and loaded[n]:wait() or loaded[n]).data
      end
      loaded[4] = name == "a.npy" and mc.load(path) or loaded[3]
      files.write(path, "")
      for n, data in ipairs(loaded) do assert.same({ math.min(n, 3), math.min(n, 3) }, { data:min(), data:max() }) end
    end
  end)

  it("names map and mesh_to_file when it does not fit, and then maps", function()
    local path = put("a.npy", npy("|u1", SHAPE) .. ("\5"):rep(SIZE))
    finally(function() mc.set_memory_limit(nil) end)
    mc.release_memory()
    mc.set_memory_limit(mc.stats().live_bytes + SIZE / 2)
    for _, load in ipairs({ mc.load, mc.load_volume }) do
      refused("map = true", load, path)
      refused("mesh_to_file", load, path)
    end
    assert.equal(5, mc.load(path, { map = true }):get(128, 128, 128))
    assert.equal(5, mc.load_volume(path, { map = true }).data:get(128, 128, 128))
  end)

  it("takes little more memory than its crop", function()
    local shape, body = { 256, 256, 128 }, ("\3"):rep(2 ^ 23)
    local threads = mc.set_threads(2)
    finally(function() mc.set_threads(threads) end)
    for name, bytes in pairs({
      ["a.nii"] = nii({ shape = shape, scaling = { 2, 1 } }) .. body,
      ["a.nii.gz"] = nifti.gzip(nii({ shape = shape }) .. body),
      ["a.nrrd"] = nrrd(shape, "\n", "gzip") .. nifti.gzip(body),
    }) do
      local path = put(name, bytes)
      mc.release_memory()
      local before = mc.stats({ reset_peak = true }).live_bytes
      local part = mc.load_volume(path, { crop = { { 1, 8 }, { 1, -1, 51 }, { -1, 1, -1 } } })
      assert.is_true(mc.stats().peak_bytes - before < 1.25 * 2 ^ 20, name)
      assert.equal((name == "a.nii" and 7 or 3) * 8 * 6 * 128, part.data:sum())
    end
  end)

  it("is the same slice of the array for any crop, however many pieces that takes", function()
    math.randomseed(14)
    for _, shape in ipairs({ { 90, 70, 60 }, { 400, 380, 2 }, { 140000, 2, 2 } }) do
      local data = mc.arange(0, shape[1] * shape[2] * shape[3] - 1, { dtype = "int32" })
      local body = data:tobytes()
      data = data:reshape({ shape[3], shape[2], shape[1] }):permute({ 3, 2, 1 })
      local function header(scaling)
        return nifti.header({ version = 2, shape = shape, datatype = { 8 }, scaling = scaling })
      end
      for path, expected in pairs({
        [put("a.nii", header() .. body)] = data,
        [put("a.nii", header({ 0.5, 3 }) .. body)] = data:astype("float64") * 0.5 + 3,
        [put("a.nii.gz", nifti.gzip(header({ 2, 0 }) .. body))] = data:astype("float64") * 2,
      }) do
        for round = 1, 8 do
          local crop = { {}, {}, {} }
          for axis = 1, round == 1 and 0 or 3 do
            local first, last = math.random(shape[axis]), math.random(shape[axis])
            if math.random(3) == 1 then first, last = shape[axis], 1 end
            if math.random(4) > 1 then crop[axis] = { first, last, math.random(2) * (last < first and -1 or 1) } end
          end
          assert.is_true(mc.load_volume(path, { crop = crop }).data:tobytes() == expected:slice(unpack(crop)):tobytes())
        end
      end
    end
  end)
end)

describe("a file that changes while it is read", function()
  local TWOS = ("\2"):rep(24)
  local function aged(path)
    assert(lfs.touch(path, 1e9))
    return path
  end

  it("is an error, wherever its samples lie", function()
    for _, case in ipairs({
      { "a.nii", nii({}) .. ONES, "a.nii", nii({}) .. TWOS },
      { "a.nii.gz", nifti.gzip(nii({}) .. ONES), "a.nii.gz", nifti.gzip(nii({}) .. TWOS) },
      { "a.nrrd", nrrd(GRID, "\n", "hex") .. ("01"):rep(24), "a.nrrd", nrrd(GRID, "\n", "hex") .. ("02"):rep(24) },
      { "a.mhd", meta("ElementDataFile = d\n"), "d", TWOS, { d = ONES } },
      { "a.mhd", meta("ElementDataFile = s%d\n"), "s2", TWOS:sub(13), { s1 = ONES:sub(13), s2 = ONES:sub(13) } },
    }) do
      local path = put(case[1], case[2], case[5])
      local changed = aged(path:match(".*/") .. case[3])
      local source = stream(path)
      assert.equal(12, source:read(1, 1):sum())
      overwrite(changed, case[4])
      refused("changed while it was being read", source.read, source, 2, 2)
    end
  end)

  it("is read to its end if another only takes its name", function()
    local path = put("a.nii", nii({}) .. ONES)
    local source = stream(path)
    mc.volume(mc.zeros({ 9, 9, 9 })):save(path)
    assert.equal(24, source:read(1, 2):sum())
  end)
end)

describe("a header's data files", function()
  local HALF = ONES:sub(13)
  local function nhdr(name) return nrrd(GRID, "data file: " .. name .. "\n") end

  it("lie outside its folder only on request", function()
    local root = tree({
      ["scans2/d"] = ONES, ["s1"] = HALF, ["s2"] = HALF, ["scans/s1"] = HALF,
      ["scans/d"] = { link = "../scans2/d" }, ["scans/away"] = { link = "../scans2" },
      ["scans/p.img"] = { link = "../scans2/d" }, ["scans/p.hdr"] = nii({ pair = true }),
      ["scans/1.nhdr"] = nhdr("../scans2/d"), ["scans/2.nhdr"] = nhdr("@ROOT@/scans2/d"),
      ["scans/3.nhdr"] = nhdr("d"), ["scans/4.nhdr"] = nhdr("away/d"), ["scans/5.nhdr"] = nhdr("LIST\ns1\n../s2"),
      ["scans/6.nhdr"] = nhdr("../s%d 1 2 1"), ["scans/7.mhd"] = meta("ElementDataFile = away/../s%d\n"),
    })
    for _, name in ipairs({ "1.nhdr", "2.nhdr", "3.nhdr", "4.nhdr", "5.nhdr", "6.nhdr", "7.mhd", "p.hdr" }) do
      local path = root .. "scans/" .. name
      for _, read in ipairs({ mc.load_volume, mc.info, stream }) do
        refused("outside_folder = true, or the flag --outside-folder", read, path)
      end
      assert.equal(24, mc.load_volume(path, { outside_folder = true }).data:sum())
    end
  end)

  it("are refused alike whether or not they exist out there", function()
    for _, name in ipairs({ "../none", "../none/d", "@ROOT@/none/d" }) do
      refused("outside its folder", mc.info, tree({ ["scans/a.nhdr"] = nhdr(name) }) .. "scans/a.nhdr")
    end
    for _, name in ipairs({ "none", "none/d" }) do refused("No such file", mc.info, put("a.nhdr", nhdr(name))) end
  end)

  it("may be reached by any way that ends in the folder, or be linked as the header is", function()
    local root = tree({
      ["scans/raw/d"] = ONES, ["scans/e"] = { link = "raw/d" }, ["alias"] = { link = "scans" },
      ["scans/1.nhdr"] = nhdr("raw/d"), ["scans/2.nhdr"] = nhdr("../scans/e"),
      ["scans/3.nhdr"] = nhdr("@ROOT@/scans/e"), ["scans/4.nhdr"] = nhdr("e"),
      ["staged/4.nhdr"] = { link = "../scans/4.nhdr" }, ["staged/e"] = { link = "../scans/e" },
      [".git/annex/objects/x/K1/K1"] = nhdr("d"), [".git/annex/objects/y/K2/K2"] = ONES,
      ["set/a.nhdr"] = { link = "../.git/annex/objects/x/K1/K1" }, ["set/b.nhdr"] = nhdr("d"),
      ["set/d"] = { link = "../.git/annex/objects/y/K2/K2" },
    })
    for name in ("scans/1 scans/2 scans/3 alias/1 alias/3 staged/4 set/a set/b"):gmatch("%S+") do
      assert.equal(24, mc.load_volume(root .. name .. ".nhdr").data:sum())
    end
  end)

  it("can be listed", function()
    local root = tree({ ["a.nhdr"] = nhdr("s%d 1 2 1"), s1 = HALF, s2 = HALF, ["p.hdr"] = nii({ pair = true }),
      ["p.img"] = ONES, ["a.nii"] = nii({}) .. ONES })
    assert.same({ root .. "s1", root .. "s2" }, private.data_files(root .. "a.nhdr"))
    assert.same({ root .. "p.img" }, private.data_files(root .. "p.hdr"))
    assert.same({ root .. "p.hdr" }, private.data_files(root .. "p.img"))
    assert.same({}, private.data_files(root .. "a.nii"))
  end)
end)

describe("bytes after the samples", function()
  local SCALARS = "SCALARS s unsigned_char\nLOOKUP_TABLE default\n"
  local function hex(body) return (body:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)) end
  for name, write in pairs({
    ["NIfTI"] = function(body) return put("a.nii", nii({}) .. body) end,
    ["gzipped NIfTI"] = function(body) return put("a.nii.gz", nifti.gzip(nii({}) .. body)) end,
    ["a NIfTI pair"] = function(body) return put("a.hdr", nii({ pair = true }), { ["a.img"] = body }) end,
    ["NPY"] = function(body) return put("a.npy", npy("|u1", GRID, true) .. body) end,
    ["NRRD"] = function(body) return put("a.nrrd", nrrd(GRID, "\n") .. body) end,
    ["NRRD in gzip"] = function(body) return put("a.nrrd", nrrd(GRID, "\n", "gzip") .. nifti.gzip(body)) end,
    ["NRRD in hex"] = function(body) return put("a.nrrd", nrrd(GRID, "\n", "hex") .. hex(body)) end,
    ["a data file"] = function(body) return put("a.mhd", meta("ElementDataFile = d\n"), { d = body }) end,
    ["a gzipped data file"] = function(body)
      return put("a.mhd", meta("ElementDataFile = d.gz\n"), { ["d.gz"] = nifti.gzip(body) })
    end,
    ["one of several data files"] = function(body)
      return put("a.mhd", meta("ElementDataFile = s%d\n"), { s1 = body:sub(13), s2 = body:sub(1, 12) })
    end,
    ["one of several gzipped files"] = function(body)
      return put("a.mhd", meta("ElementDataFile = %d.gz\n"),
        { ["1.gz"] = nifti.gzip(body:sub(13)), ["2.gz"] = nifti.gzip(body:sub(1, 12)) })
    end,
    ["MetaImage in zlib"] = function(body)
      return put("a.mha", meta("CompressedData = True\nElementDataFile = LOCAL\n") .. nifti.zlib(body))
    end,
    ["VTK"] = function(body) return put("a.vtk", vtk(SCALARS) .. body) end,
    ["gzipped VTK"] = function(body) return put("a.vtk.gz", nifti.gzip(vtk(SCALARS) .. body)) end,
  }) do
    it("show a wrong type or shape in " .. name, function()
      for _, surplus in ipairs({ 24, 25, 12 }) do
        local path = write(("\1"):rep(24 + surplus))
        refused("type or shape is wrong", mc.load_volume, path)
        refused("type or shape is wrong", mc.load_volume, path, { crop = { 1, 1, 1 } })
        refused("type or shape is wrong", function() stream(path):read(1, 2) end)
      end
      for _, tail in ipairs({ "\r\n", "\0\0\0\0\0" }) do
        assert.equal(24, mc.load_volume(write(ONES .. tail)).data:sum())
      end
    end)
  end

  it("may be padding, another VTK array, or the rest of a file that a skip picks from", function()
    local shape, body = { 50, 50, 9 }, ("\1"):rep(22500)
    assert.equal(22500, mc.load_volume(put("a.nii", nii({ shape = shape }) .. body .. ("\0"):rep(1724))).data:sum())
    refused("type or shape", mc.load_volume, put("a.nii", nii({ shape = shape }) .. ("\1"):rep(55 * 55 * 9)))
    local two = vtk(SCALARS) .. ONES .. "\n" .. SCALARS .. ONES
    assert.equal(24, mc.load_volume(put("a.vtk", two)).data:sum())
    assert.equal(24, mc.load_volume(put("a.vtk.gz", nifti.gzip(two))).data:sum())
    local function skipping(skip, size)
      return put("a.nhdr", nrrd(GRID, ("byte skip: %d\ndata file: d\n"):format(skip)), { d = ("\1"):rep(size) })
    end
    for skip, size in pairs({ [5] = 100, [24] = 72, [-1] = 100 }) do mc.load_volume(skipping(skip, size)) end
    for skip, size in pairs({ [5] = 53, [-1] = 96 }) do
      refused("type or shape", mc.load_volume, skipping(skip, size))
    end
  end)

  it("are refused in an array file too", function()
    local one = npy("|u1", GRID) .. ONES
    refused("type or shape is wrong", mc.load, put("a.npy", one .. one))
  end)
end)

describe("an array of more than three axes", function()
  local function numbered(shape)
    local size = 1
    for _, extent in ipairs(shape) do size = size * extent end
    return mc.arange(1, size, { dtype = "int32" }):reshape(shape)
  end
  -- As NPY in both orders, and as NPZ.
  local function saved(a)
    local folder, reversal = files.temp_dir(), {}
    for axis = 1, a.ndim do reversal[axis] = a.ndim + 1 - axis end
    local paths = { folder .. "/c.npy", folder .. "/f.npy", folder .. "/a.npz" }
    mc.save(a, paths[1])
    files.write(paths[2], npy("<i4", a.shape, true) .. a:permute(reversal):tobytes())
    mc.save({ a = a }, paths[3])
    assert.same({ a.shape, a.shape }, { mc.load(paths[2]).shape, mc.load(paths[3]).a.shape })
    return paths
  end

  it("loses its axes of length 1", function()
    for _, case in ipairs({
      { { 1, 5, 6, 7 }, { 5, 6, 7 } }, { { 1, 1, 2, 6, 7 }, { 2, 6, 7 } }, { { 5, 1, 6, 7 }, { 5, 6, 7 } },
      { { 1, 5, 6, 1 }, { 5, 6, 1 } }, { { 1, 5, 6 }, { 1, 5, 6 } },
    }) do
      for _, path in ipairs(saved(numbered(case[1]))) do
        assert.same(numbered(case[2]):totable(), mc.load_volume(path).data:totable())
      end
    end
  end)

  it("needs an index along a short first axis", function()
    local expected = numbered({ 3, 5, 6, 7 }):totable()
    for _, shape in ipairs({ { 3, 5, 6, 7 }, { 1, 3, 5, 6, 7 } }) do
      for _, path in ipairs(saved(numbered(shape))) do
        local info = mc.info(path)
        assert.same({ { 5, 6, 7 }, 3, true }, { info.shape, info.count, info.needs_index })
        for _, read in ipairs({ mc.load_volume, stream }) do refused("3 volumes along its first axis", read, path) end
        for index = 1, 3 do assert.same(expected[index], mc.load_volume(path, { index = index }).data:totable()) end
      end
    end
    local bytes = files.read(saved(numbered({ 3, 5, 6, 7 }))[1])
    refused("pick one with index", mc.decode_volume, bytes, "npy")
    refused("not among its 3 volumes", mc.decode_volume, bytes, "npy", { index = 4 })
    assert.same(expected[1], mc.decode_volume(bytes, "npy", { index = 1 }).data:totable())
    assert.same(expected[2], mc.decode_volume(bytes, "npy", { index = 2, async = true }):wait().data:totable())
  end)

  it("is otherwise a series along its last", function()
    for _, shape in ipairs({ { 5, 6, 7, 3 }, { 4, 6, 7, 4 }, { 5, 2, 2, 6 } }) do
      local a = numbered(shape)
      for _, path in ipairs(saved(a)) do
        assert.same(a:slice({}, {}, {}, 1):totable(), mc.load_volume(path).data:totable())
      end
    end
  end)
end)

describe("colour", function()
  local RGB = ("\1\2\3"):rep(24)
  local DIRECTIONS = "space: RAS\nspace directions: none (1,0,0) (0,1,0) (0,0,1)\n"
  local function with_kind(kind, rest)
    return nrrd({ 3, 4, 3, 2 }, ("kinds: %s space space space\n%s\n"):format(kind, rest))
  end

  it("needs an index", function()
    local vectors = nii({ shape = { 4, 3, 2, 1, 3 } })
    for _, path in ipairs({
      put("a.mha", meta("ElementNumberOfChannels = 3\nElementDataFile = LOCAL\n") .. RGB),
      put("a.nrrd", with_kind("RGB-color", "") .. RGB),
      put("a.nrrd", with_kind("vector", DIRECTIONS) .. RGB),
      put("a.vtk", vtk("COLOR_SCALARS c 3\n") .. RGB),
      put("a.vtk", vtk("SCALARS c unsigned_char 3\n") .. RGB),
      put("a.nii", vectors:sub(1, 68) .. nifti.pack("int16_t", { 2003 }) .. vectors:sub(71) .. ONES .. ("\2"):rep(48)),
    }) do
      assert.same({ 3, true }, { mc.info(path).count, mc.info(path).needs_index })
      refused("3 colour channels or vector components: pick one with index", mc.load_volume, path)
      for index = 1, 2 do assert.equal(24 * index, mc.load_volume(path, { index = index }).data:sum()) end
    end
  end)

  it("is not a series, which gives its first", function()
    for _, path in ipairs({
      put("a.mha", meta("ElementNumberOfChannels = 2\nElementDataFile = LOCAL\n") .. ("\1\2"):rep(24)),
      put("a.nrrd", with_kind("list", DIRECTIONS) .. RGB),
      put("a.nrrd", with_kind("time", "") .. RGB),
      put("a.nii", nii({ shape = { 4, 3, 2, 3 } }) .. ONES .. ("\2"):rep(48)),
    }) do
      assert.equal(24, mc.load_volume(path).data:sum())
    end
  end)
end)

describe("a MetaImage", function()
  local function load(fields)
    return mc.load_volume(put("a.mha", meta(fields .. "ElementDataFile = LOCAL\n") .. ONES))
  end

  it("has its intensity function applied", function()
    local function_fields = "ElementToIntensityFunctionSlope = 2.5\nElementToIntensityFunctionOffset = -1024\n"
    assert.equal(-1021.5, load(function_fields).data:get(4, 3, 2))
    refused("must be finite, and not 0", load, "ElementToIntensityFunctionSlope = 0\n")
  end)

  it("is described with a given spacing", function()
    local path = put("a.mha", meta("ElementSpacing = 1 1 0\nElementDataFile = LOCAL\n") .. ONES)
    assert.same({ 1, 2, 3 }, mc.info(path, { spacing = { 1, 2, 3 } }).spacing)
  end)

  it("has no frame if only its letters say that its axes are turned", function()
    assert.is_nil(load("AnatomicalOrientation = ASL\n").frame)
    assert.equal("LPS", load("AnatomicalOrientation = RAI\n").frame)
    assert.equal("LPS", load("AnatomicalOrientation = LPI\nTransformMatrix = -1 0 0 0 -1 0 0 0 1\n").frame)
  end)
end)
