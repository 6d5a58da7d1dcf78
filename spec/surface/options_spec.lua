local devices = require "spec.support.devices"
local fields = require "spec.support.fields"
local mc = require "mooncube"
local reference = require "spec.support.answers.reference_surface"
local scenes = require "spec.support.formats.scenes"
local topology = require "spec.support.answers.topology"

devices.each(function(device)
  local function noise(shape, seed) return fields.array(scenes.noise(shape, "float32", seed), device) end

  -- One sample of 1 among zeros. At level 1 its six vertices are `margin` away from it.
  local function speck() return fields.array(fields.spots({ 3, 3, 3 }, "float32", 0, { { 1, 1, 1, 1 } }), device) end

  describe("margin", function()
    local function along_y(volume, options)
      return 1 - topology.bounds(topology.read(mc.marching_cubes(volume, 1, options)))[1][2]
    end

    it("is 1/1024 near the origin, or what is asked for", function()
      assert.equal(1 / 1024, along_y(speck()))
      for _, margin in ipairs({ 0, 0.125, 0.5 }) do assert.equal(margin, along_y(speck(), { margin = margin })) end
    end)

    it("grows with the float32 step where the edge lies", function()
      assert.equal(2 / 128, along_y(mc.volume(speck(), { origin = { 100000, 0, 0 } })))
      assert.equal(2 / 128, along_y(mc.volume(speck(), { origin = { 0, 0, -100000 } })))
      assert.equal(2 / 128, along_y(mc.volume(speck(), { origin = { 65535, 0, 0 } })))
      assert.equal(1 / 128, along_y(mc.volume(speck(), { origin = { 65534, 0, 0 } })))
      assert.equal(8 / 128, along_y(mc.volume(speck(), { origin = { 100000, 0, 0 }, spacing = { 0.25, 1, 1 } })))
      assert.equal(1 / 4, along_y(mc.volume(speck(), { origin = { 1.5e6, 0, 0 } })))
    end)

    it("keeps the vertices of tied samples apart under a far, sheared affine", function()
      local affine = { { 0.5, 0.3, 0, 20000 }, { -0.2, 0.4, 0.1, -9000 }, { 0, 0.3, -0.6, 3000 }, { 0, 0, 0, 1 } }
      local field = scenes.noise({ 6, 6, 6 }, "float32", 5)
      local tied = fields.new(field.shape, "float32", function(...) return math.floor(field.at(...)) end)
      assert.is_true(reference.default_margin(affine, { 0, 0, 0 }, { 1, 0, 0 }) > 1 / 256)
      local plain = scenes.verify({ field = tied, level = 0, closed = true, affine = affine }, device)
      assert.equal(#plain.vertices, #topology.weld(plain).vertices)
    end)

    it("raises where the default would pass 1/4, and says what to do", function()
      local far = mc.volume(speck(), { origin = { 3e6, 0, 0 } })
      assert.error_matches(function() mc.marching_cubes(far, 1) end, "origin.*margin")
      assert.equal(0.125, along_y(far, { margin = 0.125 }))
    end)
  end)

  describe("index_base", function()
    it("shifts the faces, which turn int64 just when the largest number needs it", function()
      local expected = topology.read(mc.marching_cubes(speck(), 0.5))
      local dtypes = { [0] = "int32", [2 ^ 31 - 6] = "int32", [2 ^ 31 - 5] = "int64", [2 ^ 40] = "int64" }
      for base, dtype in pairs(dtypes) do
        local mesh = mc.marching_cubes(speck(), 0.5, { index_base = base })
        assert.equal(dtype, mesh.faces.dtype)
        assert.same(expected, topology.read(mesh, base))
        assert.near(1 / 6, mesh:volume(), 1e-9)
        assert.is_true(mesh:is_closed())
      end
    end)
  end)

  describe("out", function()
    it("is updated and returned as the surface grows, shrinks and vanishes", function()
      local data, out = noise({ 9, 8, 70 }, 6), mc.marching_cubes(speck(), 0.5)
      for _, step in ipairs({ { 0.9 }, { 0, true }, { 0.5, true }, { 0.7 }, { 2 }, { 0.1 } }) do
        assert.is_true(rawequal(out, mc.marching_cubes(data, step[1], { out = out, normals = step[2] })))
        local fresh = mc.marching_cubes(data, step[1], { normals = step[2] })
        assert.is_nil(topology.difference(fresh, out))
        assert.equal(fresh:area(), out:area())
      end
    end)

    it("takes no new memory for a surface that fits", function()
      local data = noise({ 30, 30, 64 }, 7)
      local out = mc.marching_cubes(data, 0)
      mc.release_memory()
      local before = mc.stats({ reset_peak = true }).live_bytes
      mc.marching_cubes(data, 0.1, { out = out })
      assert.is_true(mc.stats().peak_bytes - before < out.vertices.size * 4 / 2)
    end)

    it("takes on another width and base of index", function()
      local out = mc.marching_cubes(speck(), 0.5)
      for _, base in ipairs({ 2 ^ 40, 0 }) do
        mc.marching_cubes(speck(), 0.5, { out = out, index_base = base })
        assert.is_nil(topology.difference(mc.marching_cubes(speck(), 0.5, { index_base = base }), out))
        assert.near(1 / 6, out:volume(), 1e-9)
      end
    end)

    it("does not change an earlier copy of its arrays", function()
      local out = mc.marching_cubes(speck(), 0.5)
      local copy, bytes = out.vertices:copy(), out.vertices:tobytes()
      mc.marching_cubes(speck(), 0.25, { out = out })
      assert.is_true(copy:tobytes() == bytes and out.vertices:tobytes() ~= bytes)
    end)

    it("is left as it was by a call that fails", function()
      local data, out = noise({ 30, 30, 64 }, 7), mc.marching_cubes(speck(), 0.5)
      assert.has_error(function() mc.marching_cubes(data, 0 / 0, { out = out }) end)
      mc.release_memory()
      finally(function() mc.set_memory_limit(nil) end)
      mc.set_memory_limit(mc.stats().live_bytes + 1.5e6) -- room for the vertices, but not for the faces too
      assert.error_matches(function() mc.marching_cubes(data, 0, { out = out }) end, "memory")
      assert.is_nil(topology.difference(mc.marching_cubes(speck(), 0.5), out))
    end)
  end)

  describe("a wrong call", function()
    local function refuses(pattern, data, level, options)
      local line = debug.getinfo(1, "l").currentline + 1
      local ok, message = pcall(function() return (mc.marching_cubes(data, level, options)) end)
      assert.is_false(ok)
      assert.matches("options_spec.lua:" .. line .. ": marching_cubes: ", message, 1, true)
      assert.matches(pattern, message:match("marching_cubes: (.*)"))
      assert.same({ 6, 8 }, topology.counts(mc.marching_cubes(speck(), 0.5)))
    end

    it("names a wrong rank or a field that is no array", function()
      for _, shape in ipairs({ {}, { 4 }, { 4, 4 }, { 2, 2, 2, 2 } }) do
        refuses("3", mc.zeros(shape, { dtype = "float32", device = device }), 0)
      end
      refuses("array", { { { 1 } } }, 0)
      refuses("nil", nil, 0)
      local freed = speck()
      freed:free()
      refuses("free", freed, 0)
    end)

    it("names a level that is NaN or no number", function()
      refuses("NaN", speck(), 0 / 0)
      refuses("NaN", mc.zeros({ 2, 2, 2 }, { dtype = "uint8", device = device }), 0 / 0)
      refuses("level", speck(), nil)
      refuses("level", speck(), "0.5")
    end)

    it("names a bad option", function()
      refuses('"close".*"closed"', speck(), 0, { close = true })
      refuses('"belwo".*"below"', speck(), 0, { inside = "belwo" })
      refuses("closed", speck(), 0, { closed = "yes" })
      refuses("normals", speck(), 0, { normals = 1 })
      refuses("options", speck(), 0, true)
      refuses("out", speck(), 0, { out = speck() })
      refuses("mask", speck(), 0, { mask = true })
      refuses("mask", speck(), 0, { mask = mc.ones({ 3, 3, 4 }, { dtype = "float32", device = device }) })
      for _, margin in ipairs({ -0.1, 0.6, 0 / 0, "wide" }) do refuses("margin", speck(), 0, { margin = margin }) end
      for _, base in ipairs({ -1, 0.5, math.huge }) do refuses("index_base", speck(), 0, { index_base = base }) end
    end)

    it("names a mask that lies elsewhere in the world", function()
      local scan = mc.volume(speck(), { origin = 5, frame = "RAS" })
      local function mask(x, y, frame)
        local affine = { { x[1], 0, 0, x[2] }, { 0, y[1], 0, y[2] }, { 0, 0, 1, 5 } }
        return { mask = mc.volume(mc.ones({ 3, 3, 3 }, { device = device }), { affine = affine, frame = frame }) }
      end
      refuses("affine.*mask%.data", scan, 0.5, mask({ -1, 7 }, { 1, 5 }, "RAS"))
      refuses("affine.*mask%.data", scan, 0.5, mask({ 1, 5 }, { 1, 5 }, "LPS"))
      local map = mc.volume(scan.data, { affine = scan.affine })
      refuses("affine.*mask%.data", map, 0.5, mask({ 1, 6 }, { 1, 5 }))
      for _, kept in ipairs({ mask({ 1, 5 }, { 1, 5 }).mask, mc.volume(mask({ 1, 6 }, { 1, 5 }).mask.data) }) do
        assert.equal(#map:marching_cubes(0.5).faces, #map:marching_cubes(0.5, { mask = kept }).faces)
      end
      assert.equal(8, #mc.marching_cubes(scan, 0.5, mask({ 1, 5.001 }, { 1, 5 }, "RAS")).faces)
      assert.equal(8, #mc.marching_cubes(scan, 0.5, mask({ -1, -5 }, { -1, -5 }, "LPS")).faces)
      assert.equal(8, #mc.marching_cubes(scan, 0.5, mask({ 1, 0 }, { 1, 0 }, nil)).faces)
    end)

    it("names a frame that was set wrongly", function()
      local scan = mc.volume(speck())
      scan.frame = "ras"
      refuses('"ras".*"RAS"', scan, 0.5)
    end)

    if device ~= "cpu" then
      it("names a mask on another device", function()
        refuses("cpu", speck(), 0, { mask = mc.ones({ 3, 3, 3 }, { device = "cpu" }) })
      end)
    end
  end)

  it("is a method of arrays and volumes", function()
    assert.same({ 6, 8 }, topology.counts(speck():marching_cubes(0.5)))
    assert.same({ 1, 1, 1 }, (speck():volume({ spacing = 2 }):marching_cubes(0.5):bounds()))
  end)

  it("takes the level as a 0-d array", function()
    local level = mc.full({}, 0.25, { dtype = "float32", device = device })
    assert.is_nil(topology.difference(mc.marching_cubes(speck(), 0.25), mc.marching_cubes(speck(), level)))
  end)
end)
