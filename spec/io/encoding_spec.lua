local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local nifti = require "spec.support.formats.nifti"
local Random = require "spec.support.random"

local function saved(object, name, options)
  local path = files.temp_dir() .. "/" .. name
  object:save(path, options)
  return files.read(path), path
end

local function live_bytes()
  collectgarbage()
  collectgarbage()
  return mc.stats().live_bytes
end

describe("mesh:encode", function()
  devices.each(function(device)
    it("gives the bytes that save writes", function()
      for _, shape in ipairs({ { 1, 1, 1 }, { 3, 3, 3 }, { 30, 28, 26 } }) do
        local scan = mc.volume(mc.random.uniform(shape, { seed = 3, device = device }), { frame = "RAS" })
        local mesh = mc.marching_cubes(scan, 0.5, { normals = true })
        for _, format in ipairs({ "ply", "stl", "obj", "glb" }) do
          for _, options in ipairs({ {}, { frame = "LPS", ascii = format ~= "glb" } }) do
            assert.is_true(saved(mesh, "mesh." .. format, options) == mesh:encode(format, options), format)
          end
          assert.is_true(mesh:encode(format) == mesh:encode(format, { async = true }):wait(), format)
        end
      end
    end)
  end)

  it("names what is wrong", function()
    local mesh = mc.mesh({ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 } }, { { 1, 2, 3 } })
    assert.same({ { 0, 1, 2 } }, meshes.read_ply(mc.encode(mesh, "ply")).faces)
    assert.error_matches(function() mesh:encode("a.stl") end, 'encode: .*"a.stl" is not one of ply, stl, obj, glb')
    assert.error_matches(function() mesh:encode() end, "the format must be a string")
    assert.error_matches(function() mesh:encode("glb", { ascii = true }) end, "no ASCII form")
    assert.error_matches(function() mesh:encode("glb", { frame = "RAS" }) end, "no frame")
    assert.error_matches(function() mesh:encode("glb", { asci = true }) end, "ascii")
    mesh.vertices:set(1, 1, mc.nan)
    assert.error_matches(function() mesh:encode("stl") end, "finite")
  end)

  it("keeps within the memory limit, and keeps nothing", function()
    local mesh = mc.marching_cubes(mc.random.uniform({ 40, 40, 40 }, { seed = 1 }), 0.5)
    local before = live_bytes()
    finally(function() mc.set_memory_limit(nil) end)
    mc.set_memory_limit(before + 6e6)
    assert.error_matches(function() mesh:encode("stl") end, "memory")
    mc.set_memory_limit(nil)
    assert.equal(84 + 50 * #mesh.faces, #mesh:encode("stl"))
    assert.equal(before, mc.stats().live_bytes)
  end)
end)

describe("mc.decode_volume", function()
  local samples = mc.random.uniform({ 70, 66, 62 }, { seed = 5, dtype = "float32" })
  local scan = mc.volume(samples, { spacing = { 1, 2, 4 }, origin = 8, frame = "RAS", unit = "mm" })

  devices.each(function(device)
    it("gives what load_volume gives", function()
      for format, source in pairs({ nii = scan, mrc = mc.volume(samples, { spacing = 2 }), npy = samples }) do
        local bytes, path = saved(source, "scan." .. format)
        local loaded = mc.load_volume(path, { device = device })
        for name, given in pairs({ [format] = bytes, [format .. ".gz"] = nifti.gzip(bytes) }) do
          local decoded = mc.decode_volume(given, name, { device = device })
          assert.equal(tostring(loaded), tostring(decoded))
          assert.same(loaded.affine, decoded.affine)
          assert.is_true(samples:tobytes() == decoded.data:tobytes(), name)
          decoded = mc.decode_volume(given, name, { device = device, async = true }):wait()
          assert.equal(tostring(loaded), tostring(decoded))
          assert.is_true(samples:tobytes() == decoded.data:tobytes(), name)
        end
      end
    end)
  end)

  local header = nifti.header({ shape = { 2, 1, 1 }, big_endian = true })
  local small = header .. "\1\2\3\4"

  it("joins gzip members, and leaves the string alone when it swaps bytes", function()
    local joined = nifti.gzip(header) .. nifti.gzip("\1\2\3\4")
    assert.same({ 258, 772 }, mc.decode_volume(joined, "nii.gz").data:flatten():totable())
    assert.same({ 258, 772 }, mc.decode_volume(small, "nii").data:flatten():totable())
    assert.same({ 1, 2, 3, 4 }, { small:byte(-4, -1) })
  end)

  it("holds the string, what it unpacks to and the scaled samples to max_bytes", function()
    local scaled = nifti.header({ shape = { 10, 10, 10 }, datatype = { 2 }, scaling = { 2, 0 } }) .. ("\1"):rep(1000)
    local large = nifti.header({ shape = { 100, 100, 5 } }) .. ("\0"):rep(1e5)
    for _, case in ipairs({
      { small, "nii", #small, "the data takes" },
      { nifti.gzip(large), "nii.gz", #large, "the gzip data unpacks to" },
      { scaled, "nii", 4000, "the samples take" },
    }) do
      local bytes, format, needed, cause = unpack(case)
      mc.decode_volume(bytes, format, { max_bytes = needed })
      assert.error_matches(function() mc.decode_volume(bytes, format, { max_bytes = needed - 1 }) end,
        ("%s more than max_bytes, which is %d"):format(cause, needed - 1))
    end
  end)

  it("stops unpacking at the limit", function()
    local bomb = nifti.gzip(small) .. nifti.gzip(("\0"):rep(2 ^ 22)):rep(50)
    finally(function() mc.set_memory_limit(nil) end)
    mc.set_memory_limit(live_bytes() + 2 ^ 24)
    assert.error_matches(function() mc.decode_volume(bomb, "nii.gz", { max_bytes = 2 ^ 21 }) end, "max_bytes")
  end)

  it("names what is wrong", function()
    for _, case in ipairs({
      { small, "nrrd", '"nrrd" is not one of nii, nii.gz, npy' },
      { small, "nii.gz", "gzip data is damaged" },
      { nifti.gzip(small) .. "more", "nii.gz", "gzip data is damaged" },
      { "", "npy.gz", "gzip data is truncated" },
      { "", "mrc", "truncated" },
      { nifti.header({ shape = { 30000, 30000, 30000 } }), "nii", "truncated or its header is wrong" },
      { nifti.header({ shape = { 1, 1, 1 }, pair = true }), "nii", "pair" },
      { 7, "nii", "the bytes must be a string" },
    }) do
      assert.error_matches(function() mc.decode_volume(case[1], case[2]) end, "decode_volume: .*" .. case[3])
      assert.error_matches(function() mc.decode_volume(case[1], case[2], { async = true }):wait() end,
        "decode_volume: .*" .. case[3])
    end
  end)

  it("refuses every shortened file, survives changed bytes, and keeps nothing", function()
    local random, tiny = Random.new(8), mc.volume(mc.ones({ 2, 3, 2 }, { dtype = "int16" }))
    local before = live_bytes()
    for format, source in pairs({ nii = tiny, mrc = tiny, ["nii.gz"] = tiny, npy = tiny.data }) do
      local bytes = saved(source, "tiny." .. format)
      for length = 0, #bytes - 1 do
        assert.is_false(pcall(mc.decode_volume, bytes:sub(1, length), format), length)
        local changed = bytes:sub(1, length) .. string.char(random:integer(0, 255)) .. bytes:sub(length + 2)
        local ok, result = pcall(mc.decode_volume, changed, format)
        assert.truthy(ok and result.data.size <= #bytes or result:find("decode_volume: "))
      end
    end
    assert.is_true(live_bytes() <= before + 24)
  end)
end)
