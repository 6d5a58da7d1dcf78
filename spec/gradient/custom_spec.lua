local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"

devices.each(function(device)
  local function array(values) return mc.array(values, { device = device }) end

  describe("mc.custom_grad", function()
    -- It reads numbers, which grad cannot follow.
    local cube = mc.custom_grad(function(x)
      local cubes = x:totable()
      for n, value in ipairs(cubes) do cubes[n] = value ^ 3 end
      return array(cubes)
    end, function(g, x, y) return g * 3 * y / x end)
    local function total(x) return (2 * cube(x)):sum() end

    it("gives the function's value, and the gradient of backward", function()
      assert.same({ 1, 8 }, cube(array({ 1, 2 })):totable())
      local value, gradient = mc.value_and_grad(total)(array({ 1, 2 }))
      assert.same({ 18, { 6, 24 } }, { value:item(), gradient:totable() })
      local rounded = mc.custom_grad(function(x) return x:round() end, function(g) return g end)
      assert.same({ 2, 6 }, mc.grad(function(x) return (rounded(x) ^ 2):sum() end)(array({ 1.2, 2.7 })):totable())
    end)

    it("nests, through the arguments and the result", function()
      local second = mc.grad(function(x) return mc.grad(total)(x):sum() end)
      assert.same({ 12, 24 }, second(array({ 1, 2 })):totable())
    end)

    it("takes tables, views and other values, as they were at the call", function()
      local split = mc.custom_grad(function(pair, picks, scale)
        return { picked = pair.a:take(picks) * scale, other = pair.b * 1 }
      end, function(g, pair, picks, scale)
        assert.same({ 0, 0 }, g.other:totable())
        return { a = mc.arange(1, #pair.a, 1, { device = device }):eq(picks) * g.picked * scale, b = 0 }
      end)
      local gradient = mc.grad(function(x)
        local pair, picks = { a = x:flip(), b = x }, array({ 1 }):astype("int32")
        local result = split(pair, picks, 5)
        pair.a, picks[1] = nil, 2
        return result.picked:sum()
      end)
      assert.same({ 0, 5 }, gradient(array({ 1, 2 })):totable())
    end)

    it("lets backward use one array again and again", function()
      local scratch = array({ 0 })
      local double = mc.custom_grad(function(x) return 2 * x end, function(g) return scratch:assign(2 * g) end)
      assert.equal(8, mc.grad(function(x) return double(x) + 3 * double(x) end)(array({ 1 }))[1])
    end)

    it("raises where a gradient would be lost or misplaced", function()
      local function through(f, backward)
        local function loss(x) return mc.custom_grad(function(y) return f(y, x) end, backward)(x):sum() end
        return mc.grad(loss)(array({ 1, 2 }))
      end
      local function same(y) return y end
      fails("for argument 1, but gave nil", through, same, function() end)
      fails("but gave an array of shape {}", through, same, function(g) return g:sum() end)
      fails("none of its arguments", through, mc.mul, same)
      fails("read-only", through, function(y) return y:assign(0) end, same)
      fails("must give a float array", through, function() return 1 end, same)
      fails("expected two functions", mc.custom_grad, same)
    end)
  end)
end)
