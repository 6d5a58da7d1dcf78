local devices = require "spec.support.devices"
local mc = require "mooncube"

-- The paper's algorithm, on one number.
local function reference(x, slope, steps, rate_at, beta1, beta2, epsilon)
  local mean, square = 0, 0
  for step = 1, steps do
    local g = slope(x)
    mean, square = beta1 * mean + (1 - beta1) * g, beta2 * square + (1 - beta2) * g * g
    x = x - rate_at(step) * mean / (1 - beta1 ^ step) / (math.sqrt(square / (1 - beta2 ^ step)) + epsilon)
  end
  return x
end

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end

  describe("mc.adam", function()
    it("follows the paper, in place, with a rate that changes", function()
      local x = array({ 1, -2, 0.3 })
      local optimiser = mc.adam(x, { rate = 0.1, beta1 = 0.8, beta2 = 0.9, epsilon = 0.01 })
      local gradient = mc.grad(function(a) return mc.sin(a):sum() end)
      for step = 1, 20 do
        assert.is_true(rawequal(x, step % 2 == 0 and optimiser:step(gradient(x)) or optimiser(gradient(x))))
        optimiser.rate = 0.1 / (step + 1)
      end
      for n, start in ipairs({ 1, -2, 0.3 }) do
        assert.near(reference(start, math.cos, 20, function(step) return 0.1 / step end, 0.8, 0.9, 0.01), x[n], 1e-12)
      end
    end)

    it("moves every float array of a tree, views too, and a shared one once", function()
      local whole, shared = array({ 1, 2, 3 }), array({ 1 })
      local tree = { { w = whole:slice({ 2, 3 }), name = "relu" }, a = shared, b = shared, n = array({ 4 }, "int32") }
      local gradient = mc.grad(function(p) return p[1].w:sum() + (p.a - 3 * p.b):sum() end)
      assert.equal(tree, mc.adam(tree)(gradient(tree)))
      assert.is_true(whole:allclose(array({ 1, 1.999, 2.999 }), { rtol = 0, atol = 1e-9 }))
      assert.near(1.001, shared[1], 1e-9)
      assert.equal(4, tree.n[1])
    end)

    it("keeps float32 moments for float16, whose squares would vanish or overflow", function()
      local x = array({ 1, 1, 1 }, "float16")
      mc.adam(x, { rate = 0.25 })(array({ 1e-4, -6e4, 0 }, "float16"))
      assert.same({ "float16", { 0.75, 1.25, 1 } }, { x.dtype, x:totable() })
    end)

    it("changes nothing when the gradients do not match", function()
      local tree, one = { a = array({ 1 }), b = { array({ 1, 2 }) } }, array({ 1 })
      local optimiser, two = mc.adam(tree, { rate = 0.5 }), array({ 1, 1 })
      for message, gradients in pairs({
        ["gradients.b%[1%] must be a float array of shape {2}.*got nil"] = { a = -one },
        ["gradients.b%[1%] must be.*got an array of shape {1}"] = { a = -one, b = { one } },
        ["gradients.b%[1%] must be.*of int32"] = { a = -one, b = { two:astype("int32") } },
        ["gradients.c has no parameter"] = { a = -one, b = { two }, c = one },
        ["gradients.a must be"] = one,
      }) do
        assert.error_matches(function() optimiser(gradients) end, message)
      end
      local good = { a = one, b = { two } }
      assert.error_matches(function() optimiser(one, good) end, "only the parameters' gradients")
      assert.error_matches(function() optimiser.step(good) end, "optimiser:step")
      assert.error_matches(function() mc.grad(optimiser.step, { wrt = 2 })(optimiser, good) end, "step outside")
      assert.same({ 1, 1, 2 }, { tree.a[1], tree.b[1][1], tree.b[1][2] })
      assert.near(0.5, optimiser(good).a[1], 1e-7)
    end)

    it("refuses bad parameters and settings", function()
      local x = array({ 1 })
      assert.error_matches(function() mc.adam({ 1, 2 }) end, "expected a float array")
      assert.error_matches(function() mc.adam({ w = x:readonly() }) end, "parameters.w is read%-only")
      assert.error_matches(function() mc.adam(x, { rat = 1 }) end, 'did you mean "rate"')
      assert.error_matches(function() mc.adam(x, { beta2 = 1 }) end, "beta2 must be below 1")
      assert.error_matches(function() mc.adam(x, { epsilon = 0 }) end, "epsilon must be above 0")
      local optimiser = mc.adam(x)
      assert.error_matches(function() optimiser.rat = 1 end, 'did you mean "rate"')
      optimiser.rate = -1
      assert.error_matches(function() optimiser(x) end, "rate cannot be negative")
    end)

    it("keeps memory flat over 10,000 steps #slow", function()
      local tree, target = { w = mc.zeros({ 100 }, { device = device }) }, mc.linspace(-1, 1, 100, { device = device })
      local optimiser = mc.adam(tree, { rate = 0.01 })
      local gradient = mc.grad(function(p) return ((p.w - target) ^ 2):sum() end)
      local function usage_after(steps)
        for _ = 1, steps do optimiser(gradient(tree)) end
        jit.flush() -- traces count as heap
        for _ = 1, 4 do collectgarbage() end
        return tonumber(require("mooncube.core.native").C.mc_native_bytes()), collectgarbage("count")
      end
      local bytes, heap = usage_after(1000)
      local later_bytes, later_heap = usage_after(9000)
      assert.is_true(later_bytes < bytes + 1024, later_bytes - bytes)
      assert.is_true(later_heap < heap + 128, later_heap - heap)
      assert.is_true(tree.w:allclose(target, { atol = 0.01 }))
    end)
  end)
end)
