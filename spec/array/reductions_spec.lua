-- The options, edges and accuracy of reductions.
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local harness = require "spec.support.reduction_harness"
local mc = require "mooncube"

local NAN, INF = 0 / 0, math.huge

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end

  describe("a reduction", function()
    it("takes negative axes, and keeps axes on request", function()
      local a = array({ { 1, 2, 3 }, { 4, 5, 6 } })
      assert.same({ 6, 15 }, mc.sum(a, -1):totable())
      assert.same({ { 6 }, { 15 } }, a:sum(2, { keepdims = true }):totable())
      for _, name in ipairs(harness.NAMES) do assert.same({ 1, 3 }, a[name](a, 1, { keepdims = true }).shape, name) end
      assert.same({ { 21 } }, a:sum(nil, { keepdims = true }):totable())
      assert.same({ { 21 } }, a:sum({ keepdims = true }):totable())
    end)

    it("refuses a bad axis or option", function()
      local a = array({ { 1, 2 } })
      for _, axis in ipairs({ 0, 3, -3, 1.5, { 1, 1 }, { 2, -1 }, "1" }) do
        assert.error_matches(function() a:sum(axis) end, "sum")
      end
      assert.error_matches(function() a:mean(1, { keepdim = true }) end, "keepdims")
    end)

    it("of everything has no axes, and serves as a number", function()
      local a = array({ 3, 1, 2 })
      assert.same({ {}, 6, 5 }, { a:sum().shape, a:sum():item(), array(5):max():item() })
      assert.same({ 1, { 3 }, { 1, -1, 0 } }, { a[a:argmin()], mc.zeros({ a:max() }).shape, (a - a:mean()):totable() })
    end)

    it("of nothing gives its identity, or raises if it has none", function()
      local none = mc.zeros({ 0, 2 }, { device = device })
      assert.same({ 0, 1, false, true }, { none:sum():item(), none:prod():item(), none:any(), none:all() })
      assert.same({ { 0, 0 }, {} }, { none:sum(1):totable(), none:max(2):totable() })
      elements.expect("mean", none:mean(), "float64", { NAN })
      for _, name in ipairs({ "min", "max", "argmin", "argmax" }) do
        assert.error_matches(function() none[name](none) end, name)
        assert.error_matches(function() none[name](none, 1) end, name)
      end
    end)

    it("meets NaN and infinities anywhere", function()
      for _, specials in ipairs({ { NAN, NAN }, { INF, -INF }, { -INF, NAN }, { INF, INF } }) do
        for _, places in ipairs({ { 1, 2 }, { 40000, 17 }, { 513, 39999 } }) do
          local values = {}
          for index = 1, 40000 do values[index] = index % 7 end
          values[places[1]], values[places[2]] = specials[1], specials[2]
          local a = elements.array(values, "float32", device)
          for _, name in ipairs({ "sum", "mean", "min", "max", "argmin", "argmax", "var", "any" }) do
            harness.check(name, a, values, { 1 })
          end
        end
      end
      for _, values in ipairs({ { INF, INF }, { -INF, -INF }, { 0, elements.MINUS_ZERO, 0 } }) do
        for _, name in ipairs({ "min", "max", "argmax" }) do
          harness.check(name, elements.array(values, "float32", device), values, { 1 })
        end
      end
      assert.is_true(array({ NAN }):all())
    end)

    it("does not change when its input is written later", function()
      local a = array({ 1, 2 })
      local sum = a:sum()
      a[1] = 100
      assert.equal(3, sum:item())
    end)

    it("has the same bits for any thread count, fused or not", function()
      local threads = mc.set_threads(1)
      finally(function() mc.set_threads(threads) end)
      local x = mc.arange(1, 600000, 1, { device = device }):reshape({ 600, 1000 }):eval()
      for _, axes in ipairs({ { 1 }, { 2 }, { 1, 2 } }) do
        local bytes = x:sin():eval():sum(axes):tobytes()
        for _, count in ipairs({ 1, 2, 7 }) do
          mc.set_threads(count)
          assert.is_true(bytes == x:sin():sum(axes):tobytes())
        end
      end
    end)
  end)

  describe("accuracy:", function()
    it("10^8 float32 ones sum to 10^8 #slow", function()
      local ones = mc.ones({ 1e8 }, { dtype = "float32", device = device })
      assert.same({ 1e8, 1 }, { ones:sum():item(), ones:mean():item() })
      assert.same({ 5e7, 5e7 }, ones:eval():reshape({ -1, 2 }):sum(1):totable())
      assert.equal(1e8, ones:sum():item())
      ones:free()
    end)

    it("narrow types do not overflow on the way", function()
      assert.equal(255e5, mc.full({ 1e5 }, 255, { dtype = "uint8", device = device }):sum():item())
      assert.equal(1000, mc.full({ 1e5 }, 1000, { dtype = "float16", device = device }):mean():item())
      assert.equal(2 ^ 62, mc.full({ 8 }, 2 ^ 62, { dtype = "int64", device = device }):mean():item())
      assert.equal(200, array({ -200, 200, -200, 200 }, "float16"):std():item())
    end)

    it("var survives a large mean, and takes ddof", function()
      local a = array({ 4, 7, 13, 16 }) + 1e9
      assert.same({ 22.5, 30 }, { a:var():item(), a:var(1, { ddof = 1 }):item() })
      assert.equal(math.sqrt(30), a:std(nil, { ddof = 1 }):item())
    end)
  end)

  it("allclose allows atol + rtol * |b|, and never NaN", function()
    local a = array({ 1, 100, INF })
    assert.same({ true, true, false }, { mc.allclose(a, a), mc.allclose(a, a * (1 + 1e-6)), mc.allclose(a, a * 1.001) })
    assert.is_true(mc.allclose(a, a + 0.5, { atol = 0.5, rtol = 0 }))
    assert.is_true(mc.allclose(array({ 1 }), 2, { atol = 0, rtol = 0.5 }))
    assert.is_false(mc.allclose(2, array({ 1 }), { atol = 0, rtol = 0.5 }))
    assert.same({ false, false }, { mc.allclose(array({ NAN }), array({ NAN })), mc.allclose(array({ 1 }), INF) })
    assert.is_true(mc.allclose(array({ 1 }, "uint8"), array({ 2 }, "uint8"), { atol = 1 }))
  end)
end)
