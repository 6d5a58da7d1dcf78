local Random = require "spec.support.random"
local command = require "spec.support.command"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local streams = require "spec.support.streams"

describe("HDF5", function()
  local folder = files.temp_dir()
  local python = os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3"
  local written = process.run({ python, files.root .. "/spec/support/python/write_hdf5.py", folder })
  if written.status == 127 or written.output:find("No module named") then return pending("needs Python with h5py") end
  assert(written.status == 0, written.output)

  local function path_of(name) return ("%s/in/%s.h5"):format(folder, name) end
  local function samples(name, options) return mc.load_volume(path_of(name), options).data:totable() end
  local counting = mc.arange(0, 479):reshape({ 6, 8, 10 }):permute({ 3, 2, 1 }):astype("int16")

  for name, dtype in pairs({ plain = "int16", swapped = "float32", half = "float16", gzip = "int16" }) do
    it("reads, crops and streams the only volume: " .. name, function()
      local scan = mc.load_volume(path_of(name))
      assert.same({ counting:totable(), dtype, { 0.5, 0.25, 1.5 }, "um" },
        { scan.data:totable(), scan.data.dtype, scan.spacing, scan.unit })
      local crop = { { 9, 2, -3 }, { 2, 7 }, { 6, 1, -2 } }
      assert.same(counting:slice(unpack(crop)):totable(), samples(name, { crop = crop }))
      scan:marching_cubes(200.5):save(folder .. "/loaded.ply")
      mc.mesh_to_file(path_of(name), 200.5, folder .. "/streamed.ply", { slab_planes = 1 })
      streams.assert_same_file(folder .. "/loaded.ply", folder .. "/streamed.ply")
    end)
  end

  it("unpacks Blosc, Zstandard and LZF, and refuses a chunk that comes out short", function()
    for _, name in ipairs({ "blosc", "zstd", "lzf" }) do
      assert.same(counting:totable(), samples(name, { dataset = "sound" }))
      fails("damaged", samples, name, { dataset = "short" })
    end
    assert.same(counting:totable(), samples("twice_packed"))
  end)

  it("reads a large dataset with several helpers #nosanitize", function()
    local script = "local data = require('mooncube').load_volume(%q).data "
      .. "io.write(table.concat(data:slice(6, 4):totable(), ' '), ' ', tonumber(data:sum():item()))"
    local output = process.check({ "luajit", "-e", script:format(path_of("large")) },
      { env = { MOONCUBE_THREADS = "4" } })
    assert.equal(table.concat(mc.arange(0, 129):totable(), " ") .. " 8385", output)
  end)

  it("has its helper named by doctor, which sees that it is missing #nosanitize", function()
    assert.matches("HDF5 helper +/[^\n]*/mooncube%-hdf5\n", command.run(folder, "doctor").stdout)
    local bare = files.temp_dir()
    process.check({ "cp", files.build .. "/libmooncube.so", bare })
    assert.matches("HDF5 helper +none: [^\n]*/mooncube%-hdf5: No such file",
      command.run(folder, "doctor", { MOONCUBE_BUILD = bare }).stdout)
  end)

  it("lists several volumes, and reads the one named", function()
    local path = path_of("several")
    fails("set dataset to one of these:\n  colours: 6 x 8 x 10 x 3\n  mask: 6 x 8 x 10", mc.info, path)
    fails('no dataset "g/masks"', mc.info, path, { dataset = "g/masks" })
    assert.same(counting:gt(100):totable(), samples("several", { dataset = "mask" }))
    assert.same((-counting):totable(), samples("several", { dataset = "tagged", index = 2 }))
    local info = mc.info(path, { dataset = "colours" })
    assert.same({ true, "nm", { 4, 0, 0, 12 }, { 0, 0, 40, 80 } },
      { info.needs_index, info.unit, info.affine[1], info.affine[3] })
    fails("complex numbers", mc.info, path, { dataset = "records" })
    fails("filter 32004", mc.info, path, { dataset = "plugin" })
  end)

  it("reads only a crop's chunks", function()
    fails("damaged", samples, "damaged")
    assert.same(counting:slice({ 1, 5 }):totable(), samples("damaged", { crop = { { 1, 5 } } }))
  end)

  for _, kind in ipairs({ "link", "virtual", "storage" }) do
    it("follows a name of another file only within the folder: " .. kind, function()
      assert.same(counting:totable(), samples(kind .. "_inside", { dataset = "data" }))
      fails("outside its folder", samples, kind .. "_outside", { dataset = "data" })
      fails("outside its folder", samples, kind .. "_absolute", { dataset = "data" })
      assert.same(counting:totable(), samples(kind .. "_outside", { dataset = "data", outside_folder = true }))
    end)
  end

  it("makes up no samples for a file that is missing or short", function()
    fails('"absent.h5" is missing', samples, "virtual_missing")
    fails('"short.raw" is truncated', samples, "storage_short")
  end)

  it("outlives any damage", function()
    local bytes, random = files.read(path_of("gzip")), Random.new(1)
    fails("not an HDF5 file", mc.info, files.write(path_of("broken"), ("text"):rep(999)))
    fails("truncated", mc.info, files.write(path_of("broken"), bytes:sub(1, -100)))
    for _ = 1, 8 do
      local at = random:integer(520, 3000)
      files.write(path_of("broken"), bytes:sub(1, at) .. ("\127"):rep(40) .. bytes:sub(at + 41))
      local loaded, outcome = pcall(mc.load_volume, path_of("broken"))
      assert.is_true(loaded and outcome.data.size > 0 or outcome:find("cannot read", 1, true) ~= nil)
    end
  end)
end)
