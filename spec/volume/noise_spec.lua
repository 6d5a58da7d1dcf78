-- mc.noise on arrays, against the same call in a kernel.
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local pruning = require "spec.support.pruning"

devices.each(function(device)
  local function scattered(count, axes, dtype)
    return mc.random.uniform({ count, axes }, { seed = axes, min = -4, max = 4, dtype = dtype, device = device })
  end

  describe("mc.noise on arrays", function()
    it("gives the bits that a kernel gives #nosanitize", function()
      local of_each_length = mc.kernel(function(points, seed, out)
        local p = points[mc.tid()]
        for axes = 1, 4 do out[mc.tid()][axes] = mc.noise(p:slice({ 1, axes }), seed) end
      end)
      for dtype, seed in pairs({ float32 = -3, float64 = 2 ^ 40 }) do
        local like = { dtype = dtype, device = device }
        local along_a_line = mc.linspace(-2, 2, 401, like):unsqueeze(2) * { 1, 0.1, 0, -0.5 }
        local edges = mc.array({ { -0, 1e30, -1e30, 2 ^ 24 }, { -1e-30, 2 ^ 53, 2 ^ 63, 0.5 } }, like)
        local points = mc.concat({ scattered(300, 4, dtype), along_a_line, edges })
        local expected = mc.zeros(points.shape, like)
        of_each_length:launch(#points, points, seed, expected)
        for axes = 1, 4 do
          assert.is_true(expected:slice({}, axes):tobytes() == mc.noise(points:slice({}, { 1, axes }), seed):tobytes())
        end
      end
    end)

    it("takes lists, numbers and every type", function()
      local p = scattered(50, 2, "float32")
      local values = mc.noise(p, 5)
      assert.same(values:totable(), mc.noise({ p:slice({}, 1), p:slice({}, 2) }, 5):totable())
      assert.near(values[1], mc.noise(p[1]:totable(), 5), 1e-6)
      assert.equal(mc.noise(0.3), mc.noise({ 0.3 }, 0))
      assert.same({ "float32", "float64" }, { mc.noise(p:astype("float16")).dtype, mc.noise(p:astype("int8")).dtype })
      assert.is_true(mc.noise(mc.array({ { 0.5, mc.nan }, { mc.inf, 0.5 } }, { device = device })):isnan():all())
    end)

    it("stays lazy", function()
      local before = mc.stats().live_bytes
      local field = mc.sample(function(x, y, z) return mc.noise(mc.vec(x, y, z) / 8, 2) end,
        { shape = 3000, device = device })
      assert.equal(mc.noise({ 12.5, 250.125, 0.25 }, 2), field.data:get(101, 2002, 3))
      assert.is_true(mc.stats().live_bytes - before < 2 ^ 20)
    end)

    it("has bounds that hold its values, and are close over small boxes", function()
      for axes = 1, 4 do
        for _, span in ipairs({ 0.4, 3, 20 }) do
          local function noise(x, y, z) return mc.noise({ unpack({ x + z, y, z, x - y }, 1, axes) }, axes) end
          local field = mc.sample(noise, { shape = 32, min = -span / 3, max = span * 2 / 3, device = device,
            dtype = axes % 2 == 0 and "float64" or "float32" }).data
          local bounds = pruning.bounds(field)
          local bricks = field:to("cpu"):reshape({ 4, 8, 4, 8, 4, 8 })
          local low, high = bounds:slice({}, 1), bounds:slice({}, 2)
          assert.is_true(low:le(bricks:min({ 2, 4, 6 }):flatten()):all())
          assert.is_true(high:ge(bricks:max({ 2, 4, 6 }):flatten()):all())
          assert.is_true((high - low):max():item() < (span < 1 and 0.8 or 2.001))
          assert.is_false(bounds:slice({}, 3):any())
        end
      end
    end)

    it("has gradients", function()
      gradients.check_twice(function(p) return mc.noise(p, -1) end, scattered(2, 1, "float64"))
      gradients.check(function(p) return mc.noise(p, 7) end, scattered(2, 3, "float64"))
    end)
  end)
end)

describe("mc.noise", function()
  it("names what is wrong", function()
    fails("noise: expected points whose last axis is from 1 to 4", mc.noise, mc.zeros({ 2, 5 }))
    fails("noise: expected from 1 to 4 coordinates, got a list of 0", mc.noise, {})
    fails("noise: the seed must be a whole number", mc.noise, 0.5, 0.5)
  end)
end)
