local Random = require "spec.support.random"
local command = require "spec.support.command"
local dkjson = require "dkjson"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local io_files = require "mooncube.io.files"
local lfs = require "lfs"
local mc = require "mooncube"
local slabs = require "mooncube.volume.slabs"
local streams = require "spec.support.streams"
local zarr = require "spec.support.formats.zarr"

local C = require("mooncube.core.native").C

local function fresh() return files.temp_dir() .. "/a.zarr" end

-- By offsets along the last three axes, and any before them.
local function counting(at) return 1 + at[#at] + 20 * at[#at - 1] + 400 * at[#at - 2] + 5000 * (at[#at - 3] or 0) end

local function table_of(shape, value)
  local rows = {}
  for x = 1, shape[3] do
    rows[x] = {}
    for y = 1, shape[2] do
      rows[x][y] = {}
      for z = 1, shape[1] do rows[x][y][z] = value({ z - 1, y - 1, x - 1 }) end
    end
  end
  return rows
end

local function cube(folder, form)
  form = form or {}
  form.shape, form.chunk = { 4, 4, 4 }, { 2, 2, 2 }
  return zarr.write(folder or fresh(), form, counting)
end

local function edit(path, change)
  local value = dkjson.decode(files.read(path))
  change(value)
  zarr.put(path, value)
end

local function random_form(random)
  local form = { version = random:integer(2, 3), shape = {}, chunk = {}, fill = random:pick({ 0, -259 }) }
  form.big_endian, form.separator, form.unstated = random:chance(0.5), random:pick({ ".", "/" }), random:chance(0.5)
  form.shard = form.version == 3 and random:chance(0.6) and {} or nil
  for axis = 1, 3 do
    form.shape[axis], form.chunk[axis] = random:integer(1, 9), random:integer(2, 4)
    if form.shard then form.shard[axis] = form.chunk[axis] * random:integer(1, 2) end
  end
  form.turns_shard, form.index_at_start = form.shard and random:chance(0.5), random:chance(0.5)
  if form.version == 2 then
    form.order = random:pick({ { 1, 2, 3 }, { 3, 2, 1 } })
    form.codecs = random:pick({ {}, { "zlib" }, { "blosc" }, { "zstd" } })
  else
    form.order = random:pick({ { 1, 2, 3 }, { 2, 3, 1 }, { 3, 1, 2 }, { 1, 3, 2 } })
    form.codecs = random:pick({ {}, { "crc32c" }, { "gzip" }, { "crc32c", "zstd" }, { "blosc", "crc32c" } })
  end
  return form
end

local function random_crop(random, shape)
  local crop = {}
  for axis = 1, 3 do
    local first, last = random:integer(1, shape[axis]), random:integer(1, shape[axis])
    local step = random:pick({ 1, 1, 2, 3, 5 }) * (last < first and -1 or 1)
    crop[axis] = random:chance(0.3) and {} or { first, last, step }
  end
  return crop
end

describe("Zarr", function()
  it("gives the samples in any layout: whole, cropped, and streamed in any memory", function()
    for seed = 1, 40 do
      local random = Random.new(seed)
      local form = random_form(random)
      local function value(at) return at[1] < 4 and at[2] >= 4 and form.fill or counting(at) end
      local path = zarr.write(fresh(), form, value)
      local expected = mc.array(table_of(form.shape, value), { dtype = "int16" })
      assert.same(expected:totable(), mc.load_volume(path).data:totable(), seed)
      for _ = 1, 4 do
        local options = { crop = random_crop(random, expected.shape) }
        local part = expected:slice(unpack(options.crop))
        assert.same(part:totable(), mc.load_volume(path, options).data:totable(), seed)
        local source = slabs.open("spec", path, io_files.wanted_volume(path, options))
        C.mc_slabs_allow(source:checked_pointer(), random:pick({ 0, 60, 200, 500, 1e6 }))
        local first = 1
        while first <= source.planes do
          local ranges, last = { {}, {}, {} }, math.min(first + random:integer(0, 2), source.planes)
          ranges[source.axis] = { first, last }
          assert.same(part:slice(unpack(ranges)):totable(), source:read(first, last):totable(), seed)
          first = last + 1
        end
        source:close()
      end
    end
  end)

  it("reads only a crop's chunks, and names a damaged one", function()
    for _, codec in ipairs({ "crc32c", "gzip", "zstd", "blosc" }) do
      local path = cube(nil, { codecs = { codec } })
      local bytes = files.read(path .. "/c/1/0/1")
      for _, damaged in ipairs({ "", bytes:sub(1, -2), ("x"):rep(#bytes), bytes:rep(999) }) do
        files.write(path .. "/c/1/0/1", damaged)
        fails('its chunk "c/1/0/1"', mc.load_volume, path)
      end
      assert.equal(1201, mc.load_volume(path, { crop = { { 1, 2 } } }).data:get(1, 1, 4))
    end
    local path = cube(nil, { shard = { 4, 4, 4 } })
    local bytes = files.read(path .. "/c/0/0/0")
    files.write(path .. "/c/0/0/0", bytes:sub(1, -9) .. "\1" .. bytes:sub(-7))
    fails("checksum is wrong", mc.load_volume, path)
    files.write(path .. "/c/0/0/0", bytes:sub(-132))
    fails("points outside its chunks", mc.load_volume, path)
  end)

  it("decodes a layer of chunks once while memory allows", function()
    local path = cube()
    local source = slabs.open("spec", path, io_files.wanted_volume(path, {}))
    C.mc_slabs_allow(source:checked_pointer(), 1e6)
    source:read(1, 1)
    files.write(path .. "/c/0/0/0", "")
    assert.equal(401, source:read(2, 2):get(1, 1, 1))
    source:close()
  end)

  it("takes every kind of fill value", function()
    for _, case in ipairs({
      { "<f4", '"-Infinity"', "-inf" }, { ">f8", '"NaN"', "nan" }, { "<f4", '"0x3fc00000"', "1.5" },
      { "<f2", "null", "0" }, { "|b1", "true", "true" }, { ">u8", "18446744073709551613", "18446744073709551613ULL" },
    }) do
      local path = fresh()
      zarr.put(path .. "/.zarray", ('\239\187\191{"zarr_format": 2, "shape": [2, 2, 2], "chunks": [1, 2, 2],\r\n'
        .. '"order": "C", "dtype": "%s", "fill_value": %s}'):format(case[1], case[2]))
      zarr.put(path .. "/.zattrs", '{"least": NaN, "most": -Infinity}')
      assert.equal(case[3], tostring(mc.load_volume(path).data:get(2, 1, 2)))
    end
  end)

  it("refuses what it cannot read, by name", function()
    for complaint, change in pairs({
      ["complex64"] = function(array) array.data_type = "complex64" end,
      ['"bz2"'] = function(array) array.codecs[3] = { name = "numcodecs.bz2" } end,
      ["more than 1024 MiB"] = function(array) array.chunk_grid.configuration.chunk_shape = { 1e4, 1e4, 1e4 } end,
      ["no file can hold"] = function(array) array.shape = { 1e9, 1e9, 1e9 } end,
      ["fill_value"] = function(array) array.fill_value = 40000 end,
      ["transpose"] = function(array) array.codecs[1].configuration.order = { 0, 0, 1 } end,
    }) do
      local path = cube()
      edit(path .. "/zarr.json", change)
      fails(complaint, mc.info, path)
    end
    fails("a Zarr is a folder", mc.info, files.write(fresh(), "PK"))
    fails("only one resolution", mc.info, cube(), { resolution = 2 })
  end)

  it("keeps paths within the input", function()
    local outside, path = cube(), cube()
    assert(os.remove(path .. "/c/0/0/0") and lfs.link(outside .. "/c/1/1/1", path .. "/c/0/0/0", true))
    fails("outside its folder", mc.load_volume, path)
    assert.equal(843, mc.load_volume(path, { outside_folder = true }).data:get(1, 1, 1))
    assert(os.remove(path .. "/c/0/0/0") and lfs.link("absent", path .. "/c/0/0/0", true))
    fails("cannot be followed", mc.load_volume, path)
    local image = zarr.group(fresh(), { ome = { multiscales = { { datasets = { { path = "../b.zarr" } } } } } })
    cube(image .. "/../b.zarr")
    fails("outside its folder", mc.info, image)
  end)

  it("takes the only volume of a group, and lists several", function()
    local path = zarr.group(fresh())
    cube(zarr.group(path .. "/volumes") .. "/raw", { attributes = { voxel_size = { 40, 8, 4 }, units = "nm" } })
    assert.same({ { 4, 8, 40 }, "nm" }, { mc.info(path).spacing, mc.info(path).unit })
    cube(path .. "/mask", { attributes = { axes = { "x", "y", "z" } } })
    fails("set dataset to one of these:\n  mask\n  volumes/raw", mc.info, path)
    assert.equal(401, mc.load_volume(path, { dataset = "/mask", async = true }):wait().data:get(2, 1, 1))
    fails('no dataset "masks"', mc.info, path, { dataset = "masks" })
  end)
end)

describe("OME-Zarr", function()
  local function image(path)
    local function level(name, step)
      return { path = name, coordinateTransformations = {
        { type = "scale", scale = { 1, 500 * step, step, 2 * step } },
        { type = "translation", translation = { 0, 1000, 2, 3 } },
      } }
    end
    zarr.write(path .. "/s0", { shape = { 2, 4, 6, 8 }, chunk = { 2, 3, 3, 3 } }, counting)
    zarr.write(path .. "/s1", { shape = { 2, 2, 3, 4 }, chunk = { 1, 3, 3, 3 } }, counting)
    return zarr.group(path, { ome = { multiscales = { {
      axes = {
        { name = "c", type = "channel" }, { name = "z", type = "space", unit = "nanometer" },
        { name = "y", type = "space", unit = "micrometer" }, { name = "x", type = "space", unit = "micrometer" },
      },
      datasets = { level("s0", 1), level("s1", 2) },
      coordinateTransformations = { { type = "scale", scale = { 1, 1, 1, 10 } } },
    } } } })
  end

  it("gives a level's geometry, however it is named, and a channel by index", function()
    local path = image(fresh())
    local info = mc.info(path)
    assert.same({ { 8, 6, 4 }, 2, 2, "um" }, { info.shape, info.count, info.resolutions, info.unit })
    for _, scan in ipairs({
      mc.load_volume(path, { resolution = 2, index = 2 }), mc.load_volume(path, { dataset = "s1", index = 2 }),
      mc.load_volume(path .. "/s1/", { index = 2 }),
    }) do
      assert.same({ { 40, 0, 0, 30 }, { 0, 2, 0, 2 }, { 0, 0, 1, 1 }, { 0, 0, 0, 1 } }, scan.affine)
      assert.equal(5444, scan.data:get(4, 3, 2))
    end
    fails("not among the 2", mc.info, path, { resolution = 3 })
  end)

  it("is saved with each sample in its place, its frame and its labels", function()
    local data = (mc.arange(1, 130 * 3 * 35) % 9):astype("uint16"):reshape({ 3, 130, 35 }):eval()
    data:slice({}, {}, { 33, 35 }):assign(0)
    local affine = { { 0, 0.5, 0, 1 }, { -2, 0, 0, 7 }, { 0, 0, 3, -4 }, { 0, 0, 0, 1 } }
    local scan, path = mc.volume(data, { affine = affine, frame = "LPS", unit = "mm" }), fresh()
    scan.space = "mni"
    scan.labels = {
      [2] = { name = 'a "NaN"\n', index = 1, value = 2 }, [7] = { color = { 1, 2, 3 }, index = 1, value = 7 },
    }
    scan:save(path)
    local back = mc.load_volume(path)
    assert.same({ { 0.5, 0, 0, 1 }, { 0, 2, 0, 3 }, { 0, 0, 3, -4 }, { 0, 0, 0, 1 } }, back.affine)
    assert.same({ "LPS", "mm", "mni", scan.labels }, { back.frame, back.unit, back.space, back.labels })
    assert.equal(data:slice({ 3, 1, -1 }):permute({ 2, 1, 3 }):tobytes(), back.data:tobytes())
    assert.same({ ".zarray", "0" }, files.list(path .. "/0"))
    local attributes = dkjson.decode(files.read(path .. "/.zattrs"))
    assert.same({ name = "x", type = "space", unit = "millimeter" }, attributes.multiscales[1].axes[3])
  end)

  it("replaces only a Zarr, and refuses a turned affine", function()
    local path, scan = image(fresh()), mc.volume(mc.ones({ 2, 2, 2 }))
    for _, stranger in ipairs({ "/notes.txt", "/1", "/s0/c/0/mesh.stl" }) do
      files.write(path .. stranger, "kept")
      fails("is no part of a Zarr", scan.save, scan, path)
      assert(os.remove(path .. stranger))
    end
    fails("rotated", scan.save, streams.scan({ 3, 3, 3 }), path)
    local sheared =
      mc.volume(scan.data, { affine = { { 1, 1, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 }, { 0, 0, 0, 1 } } })
    fails("sheared", scan.save, sheared, path)
    assert.equal(2, mc.info(path).count)
    scan:save(path)
    assert.same({ { "a.zarr" }, { ".zattrs", ".zgroup", "0" } }, { files.list(path .. "/.."), files.list(path) })
    fails("it is a file", scan.save, scan, files.write(fresh(), "kept"))
  end)

  it("replaces one array, but never a group's other datasets", function()
    local scan, group, labelled = mc.volume(mc.ones({ 2, 2, 2 })), zarr.group(fresh()), image(fresh())
    for path, dataset in pairs({ [group] = "raw", [labelled] = "labels/s0" }) do
      zarr.group(path .. "/labels")
      cube(path .. "/" .. dataset)
      fails(dataset .. '" would be lost', scan.save, scan, path)
      assert.equal(401, mc.load_volume(path, { dataset = dataset }).data:get(1, 1, 2))
    end
    for _ = 1, 2 do scan:save(group .. "/../b.zarr") end
    local array = cube()
    scan:save(array)
    assert.same({ 2, 2, 2 }, mc.info(array).shape)
  end)

  it("is one input of the command, which streams it and resumes until a chunk changes", function()
    local folder = files.temp_dir()
    local path = image(folder .. "/in/cell.ome.zarr")
    image(folder .. "/in/other.zarr")
    local function run(words)
      local result = command.run(folder, words .. " --json")
      assert.equal(0, result.status, result.output)
      return command.records(result.stdout)
    end
    assert.same({ 4, 3, 2 }, run("info in/cell.ome.zarr --resolution 2")[1].shape)
    local words = "mesh in --level 600 --max-memory 4M --resume -o {name}.ply"
    assert.equal(2, #run(words))
    mc.load_volume(path):marching_cubes(600, { normals = false }):save(folder .. "/loaded.ply")
    assert.same(mc.load_mesh(folder .. "/loaded.ply").vertices:totable(),
      mc.load_mesh(folder .. "/cell.ply").vertices:totable())
    assert(os.remove(path .. "/s0/c/0/0/0/0"))
    local records = run(words)
    assert.same({ "done", "skipped" }, { records[1].status, records[2].status })
  end)
end)
