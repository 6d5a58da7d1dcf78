-- What mesh_to_file refuses, and what it leaves when it fails.
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local streams = require "spec.support.streams"

describe("mc.mesh_to_file", function()
  local folder, out, scan

  before_each(function()
    folder, scan = files.temp_dir(), streams.scan({ 30, 30, 30 })
    out = folder .. "/out.ply"
  end)

  local function refuses(text, ...)
    local succeeded, problem = pcall(mc.mesh_to_file, ...)
    assert.is_false(succeeded)
    assert.matches("mesh_to_file: .*" .. text, problem)
  end

  it("refuses what cannot stream, and bad arguments, before any work", function()
    local launches = mc.stats().launches
    refuses("largest needs the whole mesh", scan, 0, out, { largest = true })
    refuses('"max_memory"', scan, 0, out, { max_memroy = 1 })
    for _, size in ipairs({ 0, -1, 0 / 0, "", "M", "1.2.3G", "12X", true }) do
      refuses("max_memory must be", scan, 0, out, { max_memory = size })
    end
    refuses("1024 bytes is too small: the fewest planes of this volume need %d+M", scan, 0, out, { max_memory = "1K" })
    refuses("slab_planes", scan, 0, out, { slab_planes = 0 })
    refuses("crop says how to read a file", scan, 0, out, { crop = {} })
    refuses("must be a path, a volume or an array", 5, 0, out)
    refuses("must have 3 axes", scan.data[1], 0, out)
    refuses("the level is NaN", scan, mc.nan, out)
    refuses("the mask has shape", scan, 0, out, { mask = scan.data:slice({ 1, 2 }) })
    refuses("no frame to convert from", scan.data, 0, out, { frame = "LPS" })
    refuses("extension", scan, 0, folder .. "/out.xyz")
    refuses("no ASCII form", scan, 0, folder .. "/out.glb", { ascii = true })
    refuses("No such file", scan, 0, folder .. "/absent/out.ply")
    refuses("No such file", folder .. "/absent.nii", 0, out)
    assert.same({}, files.list(folder))
    process.check({ "mkfifo", out })
    refuses("a pipe or a device", scan, 0, out)
    assert.equal(launches, mc.stats().launches)
  end)

  it("refuses a mesh that its format cannot hold as soon as it has counted so far #slow", function()
    local board = mc.sample(function(x, y, z) return (x + y + z) % 2 end, {
      shape = { 200, 1000, 1000 }, dtype = "float32", device = "cpu",
    })
    refuses("after 60 of 200 planes, GLB holds less than 4 GiB", board, 0.5, folder .. "/out.glb", {
      slab_planes = 60, max_memory = "1G",
    })
    assert.same({}, files.list(folder))
  end)

  it("keeps the old file when the input ends early", function()
    local path = folder .. "/scan.nii.gz"
    scan:save(path)
    files.write(path, files.read(path):sub(1, -9000))
    files.write(out, "old")
    refuses("scan.nii.gz", path, 0, out, { slab_planes = 2 })
    assert.same({ { "out.ply", "scan.nii.gz" }, "old" }, { files.list(folder), files.read(out) })
  end)

  it("refuses a gzip file that is cut anywhere in its checksum or length, as loading does", function()
    local path = folder .. "/scan.nii.gz"
    for _, side in ipairs({ 30, 64 }) do
      streams.scan({ side, side, side }):save(path)
      local whole = files.read(path)
      for cut = 1, 8 do
        files.write(path, whole:sub(1, -1 - cut))
        refuses("truncated", path, 1e9, out)
        assert.error_matches(function() mc.load_volume(path) end, "truncated")
      end
    end
    assert.same({ "scan.nii.gz" }, files.list(folder))
  end)

  it("leaves nothing when the disk takes no more, at any stage", function()
    scan:save(folder .. "/scan.nii")
    local size = mc.mesh_to_file(scan, 0, files.temp_dir() .. "/whole.ply")
    for _, bytes in ipairs({ 0, 6 * size.vertices, 12 * size.triangles, 6 * size.vertices + 13 * size.triangles }) do
      local script = 'return require("mooncube").mesh_to_file("scan.nii", 0, "out.ply", { slab_planes = 2 })'
      local line = ("(ulimit -f %d; %s -e %s) 2>&1 | cat"):format(bytes / 512, process.luajit, process.quote(script))
      assert.matches('cannot write "out.ply": File too large', process.run(line, { cwd = folder }).output, 1, true)
      assert.same({ "scan.nii" }, files.list(folder))
    end
  end)

  describe("as a job", function()
    it("writes the samples as they were at the start", function()
      local mask = scan.data:lt(150):eval()
      mc.marching_cubes(scan, 0, { mask = mask }):save(folder .. "/whole.ply")
      local job = mc.mesh_to_file(scan, 0, out, { async = true, slab_planes = 1, mask = mask })
      scan.data:assign(0)
      mask:assign(false)
      assert.is_true(job:wait().triangles > 0)
      assert.equal(1, job:progress())
      streams.assert_same_file(folder .. "/whole.ply", out)
    end)

    it("tells of a failure when it is waited for", function()
      local job = mc.mesh_to_file(folder .. "/absent.nii", 0, out, { async = true })
      assert.error_matches(function() job:wait() end, "mesh_to_file: .*absent.nii")
    end)

    it("shows progress by planes, and leaves nothing when it is cancelled", function()
      local rod = mc.sample(function(x, y, z) return y * y + z * z + 0 * x end, {
        shape = { 2 ^ 20, 256, 256 }, min = { 0, -1, -1 }, max = { 2 ^ 20, 1, 1 }, dtype = "float32", device = "cpu",
      })
      local job = mc.mesh_to_file(rod, 0.001, out, { async = true, slab_planes = 4, margin = 0 })
      while job:progress() == 0 do assert.is_nil((job:wait(0.001))) end
      job:cancel()
      assert.error_matches(function() job:wait() end, "cancelled")
      assert.is_true(job:progress() < 0.5)
      assert.same({}, files.list(folder))
    end)
  end)
end)
