-- Implicit fields: mc.sample, and meshing one without storing it.
local Random = require "spec.support.random"
local cost_of = require "spec.support.cost"
local devices = require "spec.support.devices"
local mc = require "mooncube"
local topology = require "spec.support.answers.topology"

local function gyroid(x, y, z) return mc.sin(x) * mc.cos(y) + mc.sin(y) * mc.cos(z) + mc.sin(z) * mc.cos(x) end

local function hundred_balls(x, y, z)
  local random, nearest = Random.new(1), math.huge
  for _ = 1, 100 do
    local dx, dy, dz = x - random:uniform(-4, 4), y - random:uniform(-4, 4), z - random:uniform(-4, 4)
    nearest = mc.minimum(nearest, mc.sqrt(dx * dx + dy * dy + dz * dz) - random:uniform(0.2, 0.7))
  end
  return nearest
end

devices.each(function(device)
  local function sample(fn, shape, dtype)
    return mc.sample(fn, { shape = shape, min = -5, max = 5, dtype = dtype or "float32", device = device })
  end

  describe("sample", function()
    it("calls the function once, on coordinates that include both ends", function()
      local calls = 0
      local volume = mc.sample(function(x, y, z)
        calls = calls + 1
        assert.same({ 3, 2, 5 }, { x.size, y.size, z.size })
        return 100 * x + 10 * y + z
      end, { shape = { 3, 2, 5 }, min = { 1, -1, 0 }, max = { 2, 3, 1 }, device = device })
      assert.same({ 1, "float64", { 3, 2, 5 } }, { calls, volume.data.dtype, volume.shape })
      assert.same({ 90, 180.25, 231 }, { volume.data:get(1, 1, 1), volume.data:get(2, 2, 2), volume.data:get(3, 2, 5) })
      assert.same({ { 0.5, 0, 0, 1 }, { 0, 4, 0, -1 }, { 0, 0, 0.25, 0 }, { 0, 0, 0, 1 } }, volume.affine)
    end)

    it("agrees with the same function on numbers", function()
      assert.near(gyroid(-3, 0, 4), sample(gyroid, { 11, 11, 11 }, "float64").data:get(3, 6, 10), 1e-14)
    end)

    it("fills the grid when the function ignores some coordinates", function()
      assert.same({ { { -5, -5 }, { 5, 5 } }, { { -5, -5 }, { 5, 5 } } },
        sample(function(_, y) return y end, { 2, 2, 2 }).data:totable())
      assert.equal(7 * 24, sample(function() return 7 end, { 2, 3, 4 }).data:sum():item())
    end)

    it("refuses bad arguments by name", function()
      local function with(options) return function() mc.sample(gyroid, options) end end
      assert.error_matches(with({ shape = { 4, 4 }, min = 0, max = 1 }), "shape")
      assert.error_matches(with({ min = 0, max = 1 }), "shape")
      assert.error_matches(with({ shape = { 4, 4, 4 }, min = 0 / 0, max = 1 }), "min")
      assert.error_matches(with({ shape = { 4, 4, 4 }, min = 0, max = { 1, 2 } }), "max")
      assert.error_matches(with({ shape = { 4, 4, 4 }, min = 0, max = 1, dtpye = "float32" }), "dtype")
      assert.error_matches(function() sample(5, { 4, 4, 4 }) end, "function")
      assert.error_matches(function() sample(function() end, { 4, 4, 4 }) end, "sample.*nil")
    end)
  end)

  describe("the mesh of a lazy field", function()
    local function expect_as_stored(fn, shape, dtype, level, options)
      local volume = sample(fn, shape, dtype)
      volume.data:eval()
      local wanted = mc.marching_cubes(volume, level, options)
      assert.is_true(#wanted.faces > 100)
      assert.is_nil(topology.difference(wanted, mc.marching_cubes(sample(fn, shape, dtype), level, options)))
    end

    it("is that of the stored field, with any options", function()
      local shape = { 37, 29, 131 }
      local mask = sample(function(x, y, z) return mc.lt(x + y, z) end, shape).data
      for _, options in ipairs({
        {}, { normals = true }, { closed = true, inside = "below" }, { mask = mask, margin = 0.2 },
        { mask = mask, closed = true, normals = true, index_base = 2 ^ 40 },
      }) do
        expect_as_stored(gyroid, shape, "float32", 0.1, options)
      end
    end)

    it("is that of the stored field, in any type and with NaN", function()
      local shape, options = { 70, 9, 64 }, { closed = true, normals = true }
      expect_as_stored(gyroid, shape, "float64", 0, options)
      expect_as_stored(gyroid, shape, "float16", 0, options)
      expect_as_stored(function(x, y, z) return mc.sqrt(gyroid(x, y, z)) end, shape, "float32", 0.7, options)
      expect_as_stored(function(x, y, z) return (gyroid(x, y, z) * 50):astype("int8") end, shape, "float32", 3, options)
    end)

    for name, fn in pairs({ ["a gyroid"] = gyroid, ["a union of 100 balls"] = hundred_balls }) do
      it("takes under 1/8 of the field's memory for " .. name .. " #slow", function()
        local shape = { 256, 256, 256 }
        local cost, mesh = cost_of(function() return mc.marching_cubes(sample(fn, shape), 0, { inside = "below" }) end)
        local scratch = cost.bytes - 4 * (mesh.vertices.size + mesh.faces.size)
        assert(scratch < 4 * 256 ^ 3 / 8, ("it took %.0f bytes"):format(scratch))
        local volume = sample(fn, shape)
        volume.data:eval()
        assert.is_true(#mesh.faces > 10000)
        assert.is_nil(topology.difference(mesh, mc.marching_cubes(volume, 0, { inside = "below" })))
      end)
    end
  end)
end)
