-- Gradients of views, reductions and moves, to the second order.
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local FUNCTIONS = {
  identity = function(a) return a end,
  slices = function(a)
    return a[2], a:slice({}, 2), a:slice({ 2, 1, -1 }, { 1, 3, 2 }, { -1, 1, -2 }), a:slice(1, 2, 3)
  end,
  ["overlapping slices"] = function(a) return a:slice({}, { 1, 2 }) * a:slice({}, { 2, 3 }), a, a:slice({ 2, 1 }) end,
  permutations = function(a) return a:transpose(), a:permute({ 3, 1, 2 }):flip({ 1, 3 }), a:flip():sin() end,
  reshapes = function(a) return a:reshape({ 4, 6 }), a:transpose():flatten(), a[1]:unsqueeze(2):squeeze():sin() end,
  broadcasts = function(a) return a:slice({}, { 2, 2 }):broadcast({ 2, 2, 3, 4 }), a[1] * a:slice({}, {}, { 1, 1 }) end,
  blocks = function(a) return a:block(2, 2, 2, 3):block(1, 2, 2, 1):named("part"):readonly() end,
  copies = function(a) return a:copy(), a:to("cpu"):to(a.device), mc.array(a), mc.float64(a):eval() end,
  sums = function(a) return a:sum(), a:sum(2), a:mean({ 1, 3 }, { keepdims = true }), a:slice({ 2, 1 }):sum(1) end,
  products = function(a) return a:prod(2), a:prod({ 1, 3 }), (a + 1):prod() / 1000, a:slice({}, { 1, 1 }):prod(2) end,
  extremes = function(a) return a:min(), a:max(2), a:max({ 1, 3 }, { keepdims = true }) end,
  spreads = function(a) return a:var(), a:std(3, { ddof = 1 }) end,
  quantiles = function(a) return a:median(), a:median(2), a:quantile({ 0.1, 0.7 }, { 1, 3 }, { keepdims = true }) end,
  ["running sums"] = function(a) return a:cumsum(), a:cumsum(2) end,
  sorting = function(a) return a:sort(), a:sort(2), a:flatten():take(a:flatten():argsort()) end,
  take = function(a)
    return a:take({ 2, 2, 1 }), a:take({ { 4, 1 }, { 1, 1 } }, 3), a:take(a:flatten():argmax() % 3 + 1, 2)
  end,
  joins = function(a) return mc.concat({ a, a:slice({}, { 2, 2 }) * 2 }, 2), mc.stack({ a[1], a[2][3], a[2] }, -1) end,
  rolls = function(a) return a:roll(5), a:roll({ 1, -1 }, { 2, 3 }) end,
  padding = function(a)
    return a:pad({ 1, 0 }, { value = 2 }), a[1]:pad(2, { mode = "edge" }), a[2]:pad({ 1, 2 }, { mode = "reflect" })
  end,
  transform = function(a)
    return mc.transform("mul", a, a:slice(1, 1, 1)), mc.transform("pow", a, a:slice({}, 1), { along = 2 }),
      mc.transform(function(x, s, p) return x * s + p end, a, a:slice(2, 2, 2), { at = { 3, 9, 3 }, params = { 2 } })
  end,
}

devices.each(function(device)
  local function array(values) return mc.array(values, { device = device }) end
  local base = mc.random.uniform({ 2, 3, 4 }, { seed = 3, min = 0.1, device = device })

  for name, fn in pairs(FUNCTIONS) do
    it("differentiates " .. name, function()
      if device ~= "cpu" then return gradients.check(fn, base) end -- a GPU compiles each expression
      gradients.check_twice(fn, base)
      gradients.check(fn, base:permute({ 3, 1, 2 }):copy():reshape({ 4, 3, 2 }):permute({ 3, 2, 1 }):flip(2))
    end)
  end

  it("takes arguments that are broadcast, partial or wrapped as arrays of their own", function()
    local square = mc.grad(function(a) return (a * a):sum() end)
    local row = array({ 1, 2, 3 })
    assert.same({ { 2, 4, 6 }, { 2, 4, 6 } }, square(row:broadcast({ 2, 3 })):totable())
    assert.same({ 6, 2 }, square(row:slice({ 3, 1, -2 })):totable())
    assert.same({ 2, 4, 6 }, square(mc.wrap(row:pointer(), { 3 }, { device = device, owner = row })):totable())
    assert.same({ 0, 3 }, square(mc.zeros({ 0, 3 }, { device = device })).shape)
  end)

  it("shares the gradient of an extreme among ties", function()
    assert.same({ 0.5, 0, 0.5 }, mc.grad(mc.max)(array({ 7, 1, 7 })):totable())
  end)

  it("gives zero for the deviation of constant data", function()
    assert.same({ 0, 0 }, mc.grad(mc.std)(array({ 7, 7 })):totable())
  end)

  it("is right for products with zeros in them", function()
    for _, values in ipairs({ { 2, 0, 3 }, { 0, 0, 3 }, { 0, 0, 0 } }) do
      gradients.check_twice(mc.prod, array(values))
    end
  end)

  it("fuses the backward pass of an expression", function()
    local x = mc.random.uniform({ 5000 }, { device = device }):eval()
    local gradient = mc.grad(function(a) return (mc.tanh(a * a + 0.5) * mc.exp(-a)):sum() end)(x)
    local before = mc.stats().launches
    gradient:eval()
    assert.equal(1, mc.stats().launches - before)
  end)

  it("computes gradients of one shape in one pass, to the same bits", function()
    local function f(a, b, c) return (mc.tanh(a * b) * c + mc.sin(a):stop_gradient() * b):sum() end
    for _, shape in ipairs({ { 1, 7 }, { 301, 262 }, { 1500, 1500 } }) do
      local a = mc.random.normal(shape, { seed = 1, device = device })
      local b = mc.random.normal({ shape[2], shape[1] }, { seed = 2, device = device }):transpose()
      local c = mc.random.normal(shape, { seed = 3, device = device, dtype = "float32" })
      local _, back = mc.vjp(f, a, b:eval(), c:eval())
      local one, before = mc.ones({}, { device = device }):eval(), mc.stats().launches
      local together = { back(one) }
      for _, gradient in ipairs(together) do gradient:eval() end
      assert.is_true(mc.stats().launches - before <= 2)
      for n = 1, 3 do assert.is_true(together[n]:eq(mc.grad(f, { wrt = n })(a, b, c)):all()) end
    end
    local twice, once = mc.grad(function(a, b) return mc.exp(a + 2 * b):sum() end, { wrt = { 2, 1 } })(base, base)
    assert.is_true(mc.allclose(once, mc.exp(3 * base)) and mc.allclose(twice, 2 * mc.exp(3 * base)))
    once, twice = mc.grad(function(a, b) return mc.exp(a + 2 * b):sum() end)(base, base)
    assert.is_true(mc.allclose(once, mc.exp(3 * base)) and mc.allclose(twice, 2 * mc.exp(3 * base)))
  end)

  it("takes memory in step with a loop over rows", function()
    local rows = mc.ones({ 200, 5000 }, { device = device }):eval()
    mc.release_memory()
    local before = mc.stats({ reset_peak = true }).live_bytes
    local gradient = mc.grad(function(a)
      local total = 0
      for n = 1, #a do total = total + n * a[n]:sum() end
      return total
    end)(rows)
    assert.same({ 1, 200 }, { gradient:get(1, 7), gradient:get(200, 5000) })
    assert.is_true(mc.stats().peak_bytes - before < 4 * 8 * rows.size)
  end)
end)
