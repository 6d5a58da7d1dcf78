local Random = require "spec.support.random"
local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local mc = require "mooncube"
local plain = require "spec.support.plain"

local function each(fn)
  return function(sums)
    for n, sum in ipairs(sums) do sums[n] = fn(sum, n) end
    return sums
  end
end

local function total(sums)
  local sum = 0
  for _, value in ipairs(sums) do sum = sum + value end
  return sum
end

-- An activation for mooncube, and the same on one row in plain Lua.
local NONE, TANH = {}, { "tanh", each(math.tanh) }
local RELU = { "relu", each(function(v) return math.max(v, 0) end) }
local WAVE = { function(h) return mc.sin(3 * h) + h / 2 end, each(function(v) return math.sin(3 * v) + v / 2 end) }

local function forward(x, layers)
  local shape, values = { unpack(x.shape) }, {}
  local width, rows = table.remove(shape), 1
  for _, extent in ipairs(shape) do rows = rows * extent end
  for row = 0, rows - 1 do
    local h = { unpack(x.values, row * width + 1, (row + 1) * width) }
    for _, layer in ipairs(layers) do
      local sums = {}
      for o = 1, layer.weights.shape[1] do
        sums[o] = layer.bias and layer.bias.values[o] or 0
        for k = 1, #h do sums[o] = sums[o] + layer.weights.values[(o - 1) * #h + k] * h[k] end
      end
      h = layer.activation and layer.activation(sums) or sums
    end
    for _, value in ipairs(h) do values[#values + 1] = value end
  end
  shape[#shape + 1] = layers[#layers].weights.shape[1]
  return { shape = shape, values = values }
end

local function fails(text, ...)
  local ok, message = pcall(mc.mlp, ...)
  assert.is_false(ok)
  assert.matches(text, message, 1, true)
end

devices.each(function(device)
  local random = Random.new(5)

  -- Every float type holds these exactly.
  local function numbers(shape, scale)
    return plain.new(shape, function() return random:integer(-16, 16) / 16 * scale end)
  end

  local function array(p, dtype)
    return plain.array(p, device, dtype, #p.values > 0 and random:pick(plain.LAYOUTS) or nil)
  end

  local function make(widths, activations, dtype)
    local layers, reference = {}, {}
    for n = 1, #widths - 1 do
      local weights = numbers({ widths[n + 1], widths[n] }, 2 ^ -math.floor(math.log(widths[n] + 1, 4)))
      local bias, activation = n % 3 ~= 0 and numbers({ widths[n + 1] }, 1) or nil, activations[n] or NONE
      layers[n] = { weights = array(weights, dtype), bias = bias and array(bias, dtype), activation = activation[1] }
      reference[n] = { weights = weights, bias = bias, activation = activation[2] }
    end
    return layers, reference
  end

  local function compare(batch, widths, activations, dtype)
    local layers, reference = make(widths, activations, dtype)
    local shape = { unpack(batch) }
    shape[#shape + 1] = widths[1]
    local x = numbers(shape, 1)
    local given = array(x, dtype)
    local result, expected = mc.mlp(given, layers), forward(x, reference)
    assert.same({ dtype, given.device, expected.shape }, { result.dtype, result.device, result.shape })
    local worst = 0
    for n, value in ipairs(plain.of(result).values) do
      local miss = math.abs(value - expected.values[n]) / (1 + math.abs(value))
      worst = miss == miss and math.max(worst, miss) or math.huge
    end
    assert.near(0, worst, ({ float16 = 5e-4, float32 = 1e-5, float64 = 1e-13 })[dtype])
  end

  describe("mlp", function()
    for _, dtype in ipairs({ "float32", "float64" }) do
      it("agrees with a plain loop in " .. dtype, function()
        compare({ 131 }, { 3, 64, 64, 64, 1 }, { TANH, TANH, TANH }, dtype)
        compare({ 5, 15 }, { 7, 33, 2, 100, 13 }, { RELU, NONE, WAVE, TANH }, dtype)
        compare({ 70 }, { 17, 61, 20, 9, 64, 6 }, { RELU, NONE, WAVE, TANH }, dtype)
        compare({ 9 }, { 2, 500, 3 }, { TANH }, dtype)
        compare({ 35 }, { 2, 1100, 3, 520 }, { TANH, RELU }, dtype)
      end)
    end

    it("takes one vector, float16, and many layers", function()
      compare({}, { 5, 9, 4 }, { TANH }, "float16")
      local widths, activations = { 4 }, {}
      for n = 1, 200 do widths[n + 1], activations[n] = 4, n % 2 == 0 and TANH or RELU end
      compare({ 3 }, widths, activations, "float64")
    end)

    it("takes empty batches and widths of zero", function()
      compare({ 0 }, { 3, 4, 2 }, { TANH }, "float32")
      compare({ 3 }, { 3, 4, 0 }, { TANH, TANH }, "float32")
      compare({ 3 }, { 0, 2 }, { TANH }, "float32")
      compare({ 3 }, { 3, 0, 2 }, { TANH, TANH }, "float32")
    end)

    it("promotes types, and takes tables", function()
      local x = mc.array({ { 1, 2 } }, { dtype = "int32", device = device })
      local result = mc.mlp(x, { { weights = { { 0.5, 2 } }, bias = { 1 } } })
      assert.same({ "float64", { { 5.5 } } }, { result.dtype, result:totable() })
      assert.equal("float64", mc.mlp(x, { { weights = x } }).dtype)
      assert.equal("float32", mc.mlp(x:astype("float32"), { { weights = { { 1, 2 } } } }).dtype)
      assert.equal("float64", mc.mlp(x:astype("float32"), { { weights = x:astype("float64") } }).dtype)
    end)

    it("fuses an activation with a number for each output", function()
      local slopes, calls = mc.arange(1, 11, 1, { device = device }) / 8, 0
      local function leaky(h)
        calls = calls + 1
        return mc.where(h:gt(0), h, h * slopes)
      end
      compare({ 70 }, { 3, 11, 2 }, { { leaky, each(function(v, n) return v > 0 and v or v * n / 8 end) } }, "float32")
      assert.equal(1, calls)
    end)

    it("stays right when an activation is not elementwise", function()
      local function reversed(sums) return each(function(_, n) return sums[#sums + 1 - n] end)({ unpack(sums) }) end
      local function centred(sums)
        local mean = total(sums) / #sums
        return each(function(v) return v - mean end)(sums)
      end
      for _, activation in ipairs({
        { function(h) return h - h:mean(-1, { keepdims = true }) end, centred },
        { function(h) return h:slice({}, { -1, 1, -1 }) end, reversed },
        { function(h) return mc.tanh(h):eval() end, TANH[2] },
      }) do
        compare({ 2 }, { 3, 4, 4 }, { activation, activation }, "float32")
      end

      local x = mc.array({ { 1 }, { 2 }, { 4 } }, { device = device })
      local function through(fn) return mc.mlp(x, { { weights = { { 2 } }, activation = fn } }):flatten():totable() end
      assert.same({ 0, 2, 6 }, through(function(h) return h - h[1] end))
      assert.same({ -2, 0, 4 }, through(function(h) return h - h:get(2, 1) end))
      assert.same({ 3, 6, 12 }, through(function(h) return h + x end))
    end)

    it("gives an activation that asks for the size of the batch the true one", function()
      local x = mc.ones({ 8, 1 }, { device = device })
      for _, count in ipairs({ function(h) return #h end, function(h) return (h * 2).size end }) do
        local layers = { { weights = { { 3 } }, activation = function(h) return h / count(h) end } }
        assert.equal(3, mc.mlp(x, layers):sum():item())
        assert.equal(3, mc.grad(function(own) return mc.mlp(own, layers):sum() end)(x):sum():item())
      end
    end)

    it("gives a row the same bits wherever it is", function()
      local layers = make({ 3, 40, 5 }, { TANH, WAVE }, "float32")
      local x = mc.sin(mc.arange(1, 60000, 1, { dtype = "float32", device = device })):reshape({ 20000, 3 }):eval()
      local whole, threads = mc.mlp(x, layers), mc.set_threads(1)
      finally(function() mc.set_threads(threads) end)
      assert.is_true(whole:slice({ 38, -1 }):tobytes() == mc.mlp(x:slice({ 38, -1 }), layers):tobytes())
      assert.same(whole[777]:totable(), mc.mlp(x[777], layers):totable())
    end)

    describe("with 64 inputs and outputs in float32", function()
      local function uniform(shape, seed)
        return mc.random.uniform(shape, { min = -1, max = 1, seed = seed, dtype = "float32", device = device }):eval()
      end

      it("is as accurate as a chain of roundings, at any scale", function()
        for _, scale in ipairs({ 1, 1e-25, 1e25 }) do
          local x, weights = uniform({ 100, 64 }, 1) * scale, uniform({ 64, 64 }, 2) / scale
          local exact = mc.mlp(x:astype("float64"), { { weights = weights } })
          local miss = mc.mlp(x, { { weights = weights } }) - exact
          assert.near(0, math.sqrt((miss * miss):sum():item() / (exact * exact):sum():item()), 2e-7)
        end
      end)

      it("overflows to the infinity with the right sign", function()
        local function huge(shape, seed) return (uniform(shape, seed) + 2) * 1e25 end
        assert.is_true(mc.mlp(huge({ 20, 64 }, 1), { { weights = huge({ 64, 64 }, 2) } }):eq(math.huge):all())
      end)

      it("keeps huge, infinite and NaN rows apart from the rest", function()
        local x, layers = uniform({ 20, 64 }, 1), { { weights = uniform({ 64, 64 }, 2):abs() + 0.01 } }
        local before = mc.mlp(x, layers)
        for row, value in ipairs({ 1e37, -math.huge, 0 / 0 }) do x:slice({ row, row }, { 11, 11 }):assign(value) end
        local after = mc.mlp(x, layers)
        assert.near(0, (after[1] / layers[1].weights:transpose()[11] / 1e37 - 1):abs():max():item(), 1e-6)
        assert.is_true(after[2]:eq(-math.huge):all())
        assert.is_true(mc.isnan(after[3]):all())
        assert.is_true(before:slice({ 4, -1 }):tobytes() == after:slice({ 4, -1 }):tobytes())
      end)
    end)

    it("stores neither a field's coordinates nor hidden values", function()
      -- |x| + |y| + |z|, from pairs of ramps.
      local ramps = { { 1, 0, 0 }, { -1, 0, 0 }, { 0, 1, 0 }, { 0, -1, 0 }, { 0, 0, 1 }, { 0, 0, -1 } }
      local layers = { { weights = ramps, activation = "relu" }, { weights = { { 1, 1, 1, 1, 1, 1 } } } }
      local grid = { shape = { 65, 33, 129 }, min = -1, max = 1, dtype = "float32", device = device }
      local spent, field = cost(function()
        return mc.sample(function(x, y, z) return mc.mlp(mc.stack({ x, y, z }, -1), layers):squeeze(4) end, grid)
      end)
      assert.is_true(spent.bytes < 1.5 * 4 * field.data.size)
      local expected = mc.sample(function(x, y, z) return mc.abs(x) + mc.abs(y) + mc.abs(z) end, grid)
      assert.is_true(field.data:eq(expected.data):all())
    end)

    it("names the layer at fault", function()
      local x = mc.ones({ 5, 2 }, { device = device })
      local good = { weights = { { 1, 2 } } }
      fails("layer 2: weights of shape {1, 2} take (..., 2), but the input has shape {5, 1}", x, { good, good })
      fails("layer 1: weights of shape {5, 2} need a bias of shape {5}, not {2}", x, { { weights = x, bias = x[1] } })
      fails("layer 1: the weights must be (outputs, inputs)", x, { { weights = x[1] } })
      fails('layer 2: unknown key "weight"; did you mean "weights"?', x, { good, { weight = x } })
      fails('did you mean "relu"?', x, { { weights = x, activation = "rleu" } })
      fails("pow takes several arguments", x, { { weights = x, activation = "pow" } })
      fails("layer 1: the activation must give an array", x, { { weights = x, activation = function() end } })
      fails("mine", x, { { weights = x, activation = function() error("mine") end } })
      fails("the input has shape {}", x:sum(), { good })
      fails("at least one layer", x, {})
      fails("must be a list", x, good)
    end)
  end)
end)
