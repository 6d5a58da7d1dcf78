local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end

  describe("mc.check_grad", function()
    it("passes right gradients, in float64 whatever it is given", function()
      local x = array({ 0.3, -1, 200 }, "float32")
      local agrees, worst = mc.check_grad(function(a, scale, p)
        assert.equal("float64", a.dtype)
        return (mc.sin(a * scale) * p.w):sum()
      end, x, 2, { w = array(1.5, "float16"), none = mc.zeros({ 0 }, { device = device }) })
      assert.is_true(agrees, worst)
      assert.is_true(worst > 0 and worst <= 1e-5)
      assert.is_true(mc.check_grad(function(a) return (a ^ 3):sum() end, array({ 0, 0 })))
      assert.is_true(mc.check_grad(function(a) return mc.log(a):sum() end, array({ 1e-6, 1e6 })))
      assert.is_true(mc.check_grad(function(a) return mc.exp(a:astype("float32")):sum() end, array({ 0.1, 1 })))
    end)

    it("names the argument, the element and both values", function()
      local wrong = array({ { 0, 0 }, { 1, 0 } })
      local function f(_, p) return (p[1].w * 2 + p[1].w:stop_gradient() * wrong):sum() end
      assert.same({ false, "argument 2[1].w, element (2, 1): the gradient is 2, but central differences give 3" },
        { mc.check_grad(f, nil, { { w = wrong * 0 } }) })
    end)

    it("fails a small error, at any scale", function()
      for _, scale in ipairs({ 1e-20, 1, 1e20 }) do
        local function f(a) return (a * a + a:stop_gradient() * 1e-3) * scale end
        assert.is_false(mc.check_grad(f, array(1)))
      end
      assert.is_false(mc.check_grad(function(a) return (a + a:stop_gradient() / 10):astype("float32") end, array(1)))
      assert.is_false(mc.check_grad(mc.sqrt, array(0)))
      assert.matches("gives nan", select(2, mc.check_grad(mc.sqrt, array(-1))))
    end)

    it("finds one wrong element of many, in few calls", function()
      local x, calls = mc.random.normal({ 100, 200 }, { seed = 3, device = device }), 0
      local function f(a)
        calls = calls + 1
        return mc.sin(a):sum()
      end
      assert.is_true(mc.check_grad(f, x))
      assert.is_true(calls < 400, calls)
      local _, message = mc.check_grad(function(a) return f(a) + a:slice(71, 13):stop_gradient() end, x)
      assert.matches("^argument 1, element %(71, 13%)", message)
    end)

    it("refuses what it cannot check", function()
      assert.error_matches(function() mc.check_grad(3) end, "check_grad: expected a function")
      assert.error_matches(function() mc.check_grad(mc.sin, 3) end, "nothing to check")
      assert.error_matches(function() mc.check_grad(mc.sin, array({ 1, 2 })) end, "check_grad: .*single float")
    end)
  end)
end)
