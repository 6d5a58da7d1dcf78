local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local raises = matrices.assert_raises

devices.each(function(device)
  local function zeros(shape, dtype) return mc.zeros(shape, { dtype = dtype, device = device }) end

  it("draws the stream of mc.random.uniform", function()
    for _, dtype in ipairs({ "float32", "float64" }) do
      local out = zeros({ 1001 }, dtype)
      local draw = mc.kernel(function(seed) out[mc.tid()] = mc.rand(seed, mc.tid()) end, { number = dtype })
      for _, seed in ipairs({ 0, 7, 2 ^ 40 + 1 }) do
        draw:launch(#out, seed)
        assert.same(mc.random.uniform(#out, { seed = seed, dtype = dtype, device = "cpu" }):totable(), out:totable())
      end
      raises("the seed must be whole, got 0.5", function()
        draw:launch(1, 0.5)
        mc.synchronize()
      end)
    end
  end)

  local sample = mc.kernel(function(points, seed, out) out[mc.tid()] = mc.noise(points[mc.tid()], seed) end)
  local function noise(points, seed)
    local out = zeros({ #points })
    sample:launch(#points, points, seed or 0, out)
    return out
  end

  for axes = 1, 4 do
    it(("has Perlin noise in %d dimensions"):format(axes), function()
      local points = mc.random.uniform({ 20000, axes }, { seed = axes, min = -500, max = 500, device = device })
      local values, lattice = noise(points), points:floor()
      assert.is_true(values:abs():max():item() <= math.sqrt(axes) / 2)
      assert.is_true(values:std():item() > 0.1 and math.abs(values:mean():item()) < 0.02)
      assert.equal(0, noise(lattice):abs():max():item())
      assert.is_true(math.abs((values * noise(points, 1)):mean():item()) < 0.1 * values:var():item())

      -- A step or a kink, inside a cell or at its wall, would make a second difference large.
      local step = 1e-3
      for _, centres in ipairs({ points, mc.where(mc.eye(1, axes, { device = device }), lattice, points) }) do
        local bend = noise(centres + step) - 2 * noise(centres) + noise(centres - step)
        assert.is_true(bend:abs():max():item() < 30 * axes * step ^ 2)
      end
    end)
  end

  it("takes noise of a number, a list or float32, and of nothing longer", function()
    local out = zeros({ 4 })
    mc.kernel(function(x)
      out:assign({ mc.noise(x), mc.noise({ x }, 0), mc.noise({ x, 2.5 }), mc.noise(mc.float32(mc.vec(x, 2.5))) })
    end):launch(1, 1.25)
    assert.is_true(out[1] == out[2] and out[1] ~= 0 and out[3] ~= 0)
    assert.near(out[3], out[4], 1e-6)
    raises("a vector of up to four", noise, zeros({ 1, 5 }))
  end)

  it("knows the size of a block", function()
    local out = zeros({ 1 })
    mc.kernel(function() out[1] = mc.block_dim() end):launch(1)
    assert.equal(device == "cpu" and 1 or 256, out[1])
  end)
end)
