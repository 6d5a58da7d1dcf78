local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local SKEWED = { { 0, 0.5, 0.1, 3 }, { 2, 0, 0, -4 }, { 0.3, 0, 1.5, 7 } }

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end
  local function noise(shape, seed) return mc.random.normal(shape, { seed = seed or 1, device = device }) end
  local function placed(data) return mc.volume(data, { affine = SKEWED }) end

  describe("the gradient of volume:at", function()
    -- Inside, in the half step past the border, and outside.
    local function points()
      local offsets = array({ { 0.3, 1.2, 0.6 }, { 0.9, 0.4, 0.1 }, { -0.3, 1.7, 1.2 }, { 0.5, 2.8, 0.5 } })
      return offsets:pad({ { 0, 0 }, { 0, 1 } }, { value = 1 }):matmul(array(SKEWED):transpose())
    end

    it("reaches the data and the position, twice", function()
      for _, nearest in ipairs({ false, true }) do
        gradients.check_twice(function(data, p)
          return placed(data):at(p:slice({}, 1), p:slice({}, 2), p:slice({}, 3), { nearest = nearest, outside = 2 })
        end, noise({ 2, 3, 2 }), points())
      end
    end)

    it("takes numbers, broadcasts, any layout, integers and thin volumes", function()
      local x, y = array({ { 0.2 }, { 1.6 } }), array({ 0.3, 0.8, 1.1 })
      local function at(data, ...) return mc.volume(data):at(...) end
      gradients.check(at, noise({ 2, 3, 3 }):permute({ 3, 2, 1 }):flip(1), x, y, 0.4)
      gradients.check(at, noise({ 3, 3, 1 }), x, y, array(0.2))
      gradients.check(at, noise({ 3, 3, 3 }), x:slice({ 1, 0 }), y, 1)
      local ramp = array({ { { 200 } }, { { 10 } } }, "uint8")
      assert.same({ -190 }, select(2, mc.grad(at)(ramp, array({ 0.5 }, "float32"), 0, 0)):totable())
      assert.same({ 0.75, 0.25 }, mc.grad(at)(ramp:astype("float16"), 0.25, 0, 0):flatten():totable())
    end)

    it("is zero outside and never NaN, and one-sided on a sample", function()
      local data = array({ { { 1, 0 / 0 } }, { { 3, 0 / 0 } }, { { 7, 1 / 0 } } })
      local x = array({ 0, 1, 2, 2.25, -1, 1e300, 1 / 0, 0 / 0, 0.5 })
      local z = array({ 0, 0, 0, 0, 0, 0, 0, 0, 0.5 })
      local by_data, by_x, by_z = mc.grad(function(samples, u, w)
        local values = mc.volume(samples):at(u, 0, w)
        return values:isfinite():where(values, 0):sum()
      end)(data, x, z)
      assert.same({ 1, 0, 1, 0, 2, 0 }, by_data:flatten():totable())
      assert.same({ 2, 4, 4, 0, 0, 0, 0, 0, 0 }, by_x:totable())
      assert.is_false(by_z:any())
      local _, backward = mc.vjp(function(samples, u) return mc.volume(samples):at(u, 0, 0) end, data, array({ 9 }))
      for _, gradient in ipairs({ backward(0 / 0) }) do assert.is_false(gradient:any()) end
    end)
  end)

  describe("the gradient of a volume's data", function()
    it("goes through a smooth that leaves missing samples out, twice", function()
      local is_missing = noise({ 3, 4, 3 }, 2):gt(0.6)
      local function blurred(data, gap) return placed(is_missing:where(gap, data)):smooth({ 1.5, 0.4, 1 }).data end
      for _, gap in ipairs({ mc.nan, mc.inf }) do
        gradients.check_twice(function(data) return is_missing:where(0, blurred(data, gap)) end, noise({ 3, 4, 3 }))
      end
      local holed = is_missing:where(mc.nan, noise({ 3, 4, 3 }))
      local slopes = mc.grad(function(data) return (placed(data):smooth(1).data ^ 2):sum() end)(holed)
      assert.same(is_missing:totable(), slopes:eq(0):totable())
      assert.is_true(slopes:isfinite():all())
    end)

    it("carries a slope that is not finite to every sample that it depends on", function()
      local weights = mc.ones({ 1, 1, 9 }, { device = device }):set(1, 1, 5, mc.nan)
      local slopes = mc.grad(function(data) return (mc.volume(data):smooth(0.5).data * weights):sum() end)
      assert.equal(5, slopes(noise({ 1, 1, 9 })):isnan():sum():item())
    end)

    it("goes through smooth", function()
      local function smooth(data, sigma) return placed(data):smooth(sigma).data end
      gradients.check_twice(smooth, noise({ 2, 4, 1 }), 0.7)
      gradients.check(smooth, noise({ 3, 2, 9 }):permute({ 2, 3, 1 }), { 0, 0.3, 1000 })
    end)

    it("goes through resample", function()
      local like = mc.volume(noise({ 3, 3, 2 }), { spacing = { 0.6, 0.9, 1.1 }, origin = { 3.1, -4.2, 7.3 } })
      for _, nearest in ipairs({ false, true }) do
        gradients.check_twice(function(data)
          return placed(data):resample({ like = like, nearest = nearest, outside = 1 }).data
        end, noise({ 2, 3, 2 }))
      end
      gradients.check(function(data) return placed(data):resample({ spacing = 0.5 }).data end, noise({ 2, 3, 2 }))
    end)

    it("is the transpose of a large float32 resampling and smoothing", function()
      local data = noise({ 20, 21, 22 }):astype("float32")
      local result, backward = mc.vjp(function(volume) return volume:resample({ spacing = 0.45 }):smooth(1).data end,
        mc.volume(data))
      local weights = noise(result.shape, 2)
      assert.is_true(result.size > 2 ^ 16)
      assert.near((result * weights):sum():item(), (backward(weights).data * data):sum():item(), 1e-3)
    end)

    it("goes through crop and to", function()
      gradients.check_twice(function(data) return placed(data):crop({ 3, 1, -2 }, 2):to("cpu"):to(device).data end,
        noise({ 3, 2, 2 }))
    end)

    it("raises for what has none", function()
      local data = noise({ 2, 2, 2 })
      for _, f in ipairs({
        function(a) return mc.volume(data * a):otsu() end,
        function(a) return mc.volume(data):smooth(a).data:sum() end,
        function(a) return mc.volume(data, { spacing = a }).data:sum() end,
        function(a) return mc.volume(data):at(9, 9, 9, { outside = a }) end,
      }) do
        assert.error_matches(function() mc.grad(f)(array(1)) end, "a gradient is being taken")
      end
    end)
  end)
end)
