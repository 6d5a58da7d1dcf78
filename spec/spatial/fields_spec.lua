local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local solids = require "spec.support.solids"

-- Against `closest` and the full sum of `winding`, which ask for each point by itself, on the CPU.
local function assert_exact(mesh, field, band)
  local tree, points = mc.bvh(mesh:to("cpu")), solids.points_of(field):to("cpu")
  local distances = tree:closest(points):minimum(band or math.huge)
  local expected = mc.where(tree:winding(points):abs():ge(0.5), 0 - distances, distances):astype("float32")
  assert.is_true(expected:tobytes() == field.data:tobytes())
end

local function waves(x, y, z) return mc.sin(x) * mc.cos(y) + mc.sin(z + x) end

devices.each(function(device)
  local function grid(shape, options) return mc.volume(mc.zeros(shape, { device = device }), options) end

  describe("mesh:distance_field", function()
    it("covers the mesh, in its frame and unit", function()
      local cube = solids.cube(device)
      cube.frame, cube.unit = "LPS", "cm"
      local field = cube:distance_field({ spacing = { 0.5, 0.25, 0.4 }, pad = 1 })
      assert.same({ { 7, 13, 9 }, "LPS", "cm", "float32" }, { field.shape, field.frame, field.unit, field.data.dtype })
      assert.same({ -0.5, 0 }, { cube:distance_field({ spacing = 0.5 }):at(0.5, 0.5, 0.5), field:at(1, 1, 1) })
      assert.near(math.sqrt(3), field.data:get(1, 1, 1), 1e-7)
      local banded = cube:distance_field({ band = 0.25, spacing = 1 / 16 }).data
      assert.same({ -0.25, 0.25, 0.25 }, { banded:min():item(), banded:max():item(), banded:slice(1):min():item() })
    end)

    it("converts the mesh to the frame and unit of `like`", function()
      local cube = solids.cube(device)
      cube.frame, cube.unit = "LPS", "cm"
      local field = cube:distance_field({ like = grid({ 2, 1, 1 }, { origin = { -5, -5, 4 }, spacing = 7, frame = "RAS",
        unit = "mm" }) })
      assert.same({ { -4, 2 }, "RAS", "mm" }, { field.data:flatten():totable(), field.frame, field.unit })
    end)

    it("is exact on any grid, for closed, open and overlapping meshes of any size and place", function()
      local torus = solids.torus(16, 8, device)
      local open = solids.with_faces(torus, torus.faces:slice({ 1, 200 }))
      local needles = mc.mesh(torus.vertices * mc.array({ 1, 1e-6, 1 }, { device = device }), torus.faces)
      local overlapping = solids.inside_out(mc.merge({ torus, solids.box({ 0, -1, -2 }, { 4, 2, 2 }, device) }))
      local skew = { { 0.4, 0.1, 0, -5 }, { -0.1, 0.3, 0.2, -4 }, { 0, 0.1, -0.2, 0.5 } }
      local upright = { { 0.5, 0, 0, -5 }, { 0, 0.5, 0, -4 }, { 0, 0, 0.25, -2 } }
      for n, case in ipairs({ { torus, 1, 0 }, { open, 1, 0 }, { overlapping, 1, 0 }, { needles, 1, 0 },
        { torus, 1e-12, 0 }, { open, 1e12, 0 }, { torus, 1, 1e5 }, { overlapping, 1e-20, 0 } }) do
        local scale, shift, affine = case[2], case[3], {}
        local mesh = mc.mesh(case[1].vertices * scale + shift, case[1].faces)
        for _, band in ipairs({ false, 0.3 * scale }) do
          for axis, row in ipairs((n % 2 == 0) == (not band) and skew or upright) do
            affine[axis] = { row[1] * scale, row[2] * scale, row[3] * scale, row[4] * scale + shift }
          end
          local like = grid({ 21, 17, 18 }, { affine = affine })
          assert_exact(mesh, mesh:distance_field({ like = like, band = band or nil }), band or nil)
        end
      end
    end)

    it("is exact where whole bricks lie beyond the band, beside a hole too", function()
      local cube = solids.cube(device)
      for _, mesh in ipairs({ cube, solids.with_faces(cube, cube.faces:slice({ 3, 12 })) }) do
        assert_exact(mesh, mesh:distance_field({ spacing = 1 / 32, band = 0.05, pad = 0.25 }), 0.05)
      end
    end)

    it("has the signs of the samples that marching cubes made the mesh from", function()
      local noise = mc.volume(mc.random.uniform({ 11, 12, 13 }, { seed = 1, device = device }))
      local mesh = noise:marching_cubes(0.5, { closed = true })
      for _, band in ipairs({ 0.01, 3 }) do
        assert.is_true(mesh:distance_field({ like = noise, band = band }).data:lt(0):eq(noise.data:ge(0.5)):all())
      end
      mesh = noise:marching_cubes(0.5)
      assert_exact(mesh, mesh:distance_field({ like = noise }))
    end)

    it("has the signs of the full sum beside a long boundary, on its own grid and off it", function()
      local mesh = mc.sample(waves, { shape = 24, min = 0, max = 11.5, device = device }):marching_cubes(0.1)
      local skew = { { 0.11, 0.02, 0, -0.6 }, { -0.02, 0.1, 0.03, 5 }, { 0, 0.01, -0.12, 12 } }
      for _, like in ipairs({ grid({ 16, 8, 16 }, { spacing = 0.5, origin = { -1, 2, 0 } }),
        grid({ 8, 16, 16 }, { affine = skew }) }) do
        assert_exact(mesh, mesh:distance_field({ like = like, band = 0.3 }), 0.3)
      end
    end)

    it("stores nothing for a crop", function()
      local field = solids.cube(device):distance_field({ spacing = 2 ^ -14, pad = 0.5 }) -- 128 TiB
      local corner = field:crop({ 8185, 8201 }, { 8185, 8201 }, { 8185, 8201 })
      assert.equal(-2 ^ -11, corner.data:min():item())
      assert.equal(-0.5, field.data:get(16385, 16385, 16385))
      assert.is_true(#corner:marching_cubes(2 ^ -15, { inside = "below" }).faces > 0)
    end)

    it("meshes as the stored field does", function()
      local torus = solids.torus(16, 8, device)
      local function field() return torus:distance_field({ spacing = { 0.5, 0.4, 0.03 }, band = 0.7, pad = 0.1 }) end
      local stored = field()
      stored.data:eval()
      local mask = mc.random.uniform(stored.shape, { seed = 1, device = device }):gt(0.1)
      for _, options in ipairs({ {}, { inside = "below", closed = true }, { mask = mask, normals = true } }) do
        local expected, lazy = stored:marching_cubes(0.2, options), field():marching_cubes(0.2, options)
        assert.is_true(#lazy.faces > 1000 and expected.vertices:tobytes() == lazy.vertices:tobytes())
        assert.is_true(expected.faces:tobytes() == lazy.faces:tobytes())
      end
    end)

    it("has a gradient", function()
      local cube, like = solids.cube(device), grid({ 2, 1, 1 }, { origin = { 1.25, 0.5, 0.25 } })
      local slopes = mc.grad(function(vertices)
        return mc.mesh(vertices, cube.faces):distance_field({ like = like, band = 1 }).data:sum()
      end)(cube.vertices)
      assert.is_true(mc.allclose(slopes:sum(1), mc.array({ -1, 0, 0 }, { device = device })))
    end)

    it("refuses what makes no grid", function()
      local cube, like = solids.cube(device), grid({ 2, 2, 2 })
      fails("give like, or spacing and pad, but not both", cube.distance_field, cube, { like = like, spacing = 1 })
      fails("band must be above 0", cube.distance_field, cube, { band = 0 })
      fails("pad cannot be negative", cube.distance_field, cube, { pad = -1 })
      fails("samples along an axis", cube.distance_field, cube, { spacing = 1e-30 })
      local empty = mc.mesh(mc.zeros({ 0, 3 }, { device = device }), {})
      fails("the mesh is empty", empty.distance_field, empty)
      assert.is_true(empty:distance_field({ like = like, band = 2 }).data:eq(2):all())
    end)
  end)

  describe("mesh:offset", function()
    it("grows and shrinks a cube, whichever way it faces", function()
      local cube = solids.cube(device)
      local grown = solids.inside_out(cube):offset(0.25, { spacing = 0.04 })
      assert.is_true(grown:is_closed())
      assert.near(1 + 6 * 0.25 + 3 * math.pi * 0.25 ^ 2 + 4 / 3 * math.pi * 0.25 ^ 3, grown:volume(), 0.005)
      assert.near(0.125, cube:offset(-0.25, { spacing = 0.04 }):volume(), 0.003)
      assert.equal(0, #cube:offset(-0.6, { spacing = 0.1 }).faces)
    end)

    it("shows no inner wall of bodies that overlap or touch", function()
      for _, start in ipairs({ 0.55, 1 }) do
        local both = mc.merge({ solids.cube(device), solids.box({ start, 0, 0 }, { 2, 1, 1 }, device) })
        local shrunk = both:offset(-0.2, { spacing = 0.05 })
        assert.same({ 1, true }, { #shrunk:components(), shrunk:is_closed() })
        assert.near(1.6 * 0.6 * 0.6, shrunk:volume(), 0.01)
      end
    end)

    it("makes a solid of a sheet, and carries its fields along", function()
      local sheet = mc.mesh(mc.array({ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 } }, { device = device }), { { 0, 1, 2 } }, {
        colors = { { 0, 0, 9 }, { 200, 0, 9 }, { 0, 100, 9 } }, name = "fin", color = { 1, 2, 3 }, frame = "RAS",
        unit = "mm", index_base = 0,
      })
      local solid = sheet:offset(0.05)
      assert.same({ true, "fin", { 1, 2, 3 }, "RAS", "mm", 0 },
        { solid:is_closed(), solid.name, solid.color, solid.frame, solid.unit, solid.index_base })
      local _, _, foot = mc.bvh(sheet):closest(solid.vertices)
      local expected = foot:to("cpu") * mc.array({ 200, 100, 0 }) + mc.array({ 0, 0, 9 })
      assert.is_true((solid.colors:to("cpu") - expected):abs():max():item() < 0.501)
      assert.is_true((mc.bvh(sheet):closest(solid.vertices) - 0.05):abs():max():item() < 0.001)
    end)
  end)

  it("cuts a guide that clears the bone in examples/drill_guide.lua #nosanitize", function()
    local words = { process.luajit, "examples/drill_guide.lua", files.temp_dir() .. "/guide.stl", "-", "96" }
    local output = process.check(words, { env = { MOONCUBE_DEVICE = device } })
    assert.matches("triangles, closed", output)
    assert.near(0.3, tonumber(output:match("gap to the bone: (%S+)")), 0.1) -- a tenth of this grid's step
  end)
end)
