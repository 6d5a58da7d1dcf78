local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local process = require "spec.support.process"

local function wave(h) return mc.sin(3 * h) + h / 2 end
local function softmax(h) return mc.exp(h) / mc.exp(h):sum(-1, { keepdims = true }) end

-- The same network from ordinary operations in float64.
local function by_matmul(x, layers)
  for _, layer in ipairs(layers) do
    x = x:astype("float64"):matmul(layer.weights:astype("float64"):transpose()) + (layer.bias or 0)
    local activation = type(layer.activation) == "string" and mc[layer.activation] or layer.activation
    if activation then x = activation(x) end
  end
  return x
end

local function assert_close(expected, actual, tolerance)
  assert.same(expected.shape, actual.shape)
  if expected.size == 0 then return end
  expected = expected:astype("float64")
  assert.near(0, ((actual - expected):abs():max() / (expected:abs():max() + 1e-30)):item(), tolerance)
end

devices.each(function(device)
  local seed = 0
  local function numbers(shape, dtype, scale)
    seed = seed + 1
    return (mc.random.uniform(shape, { min = -1, max = 1, seed = seed, device = device }) * (scale or 1))
      :astype(dtype or "float64"):eval()
  end

  local function make(widths, activations, dtype)
    local layers = {}
    for n = 1, #widths - 1 do
      layers[n] = {
        weights = numbers({ widths[n], widths[n + 1] }, dtype, 2 / math.sqrt(widths[n] + 1)):transpose(),
        bias = n ~= 3 and numbers({ widths[n + 1] }, dtype) or nil,
        activation = activations[n] or nil,
      }
    end
    return layers
  end

  local function compare(batch, widths, activations, dtype)
    local shape, layers = { unpack(batch) }, make(widths, activations, dtype)
    shape[#shape + 1] = widths[1]
    local x, tolerance = numbers(shape, dtype), ({ float16 = 3e-3, float32 = 3e-5, float64 = 1e-12 })[dtype]
    local of_x, of_layers = mc.grad(gradients.weighted(mc.mlp))(x, layers)
    local expected_x, expected = mc.grad(gradients.weighted(by_matmul))(x, layers)
    assert.same({ dtype, dtype }, { of_x.dtype, of_layers[1].weights.dtype })
    assert_close(expected_x, of_x, tolerance)
    for n, layer in ipairs(expected) do
      for key, gradient in pairs(layer) do assert_close(gradient, of_layers[n][key], tolerance) end
    end
  end

  -- A function of x and of two layers' arrays, for finite differences.
  local function two_layers(first, second)
    return function(x, w1, b1, w2, b2)
      local hidden = { weights = w1, bias = b1, activation = first }
      return mc.mlp(x, { hidden, { weights = w2, bias = b2, activation = second } })
    end, numbers({ 3, 2 }), numbers({ 3, 2 }), numbers({ 3 }), numbers({ 2, 3 }), numbers({ 2 })
  end

  describe("the gradient of mlp", function()
    it("agrees with finite differences, and so does its own", function()
      gradients.check_twice(two_layers("tanh", wave))
      gradients.check_twice(two_layers(nil, "softplus"))
      gradients.check_twice(two_layers(softmax, nil))
    end)

    for _, dtype in ipairs({ "float32", "float64" }) do
      it("agrees with matrix products in " .. dtype, function()
        compare({ 331 }, { 3, 64, 64, 64, 1 }, { "tanh", "tanh", "tanh" }, dtype)
        compare({ 200 }, { 32, 32, 16, 3 }, { "tanh", "relu" }, dtype)
        compare({ 5, 15 }, { 7, 33, 2, 100, 13 }, { "relu", false, wave, "sigmoid" }, dtype)
        compare({ 70 }, { 17, 61, 9, 2, 5 }, { "relu", false, wave, "sigmoid" }, dtype)
        compare({ 70 }, { 3, 128, 128, 1 }, { "tanh", "tanh" }, dtype)
        compare({ 70 }, { 130, 170, 1, 5 }, { "sin", "exp", wave }, dtype)
        compare({ 300 }, { 1, 20 }, {}, dtype)
        compare({ 9 }, { 2, 300, 3, 4 }, { "tanh", false, wave }, dtype) -- too wide for a GPU's tiles
      end)
    end

    it("takes one vector, float16, empty batches and widths of zero", function()
      compare({}, { 5, 9, 4 }, { "tanh" }, "float16")
      compare({ 0 }, { 3, 4, 2 }, { "tanh" }, "float32")
      compare({ 3 }, { 0, 2 }, { "tanh" }, "float32")
      compare({ 3 }, { 3, 0, 2, 2 }, { "tanh", wave }, "float32")
    end)

    it("has the slope of every named activation #slow", function()
      local x = numbers({ 5, 2 }, "float64", 0.2)
      local layers = { { weights = numbers({ 3, 2 }), bias = { 0.5, 0.5, 0.5 } } }
      for name, fn in pairs(require("mooncube.matrix.network").ACTIVATIONS) do
        if name ~= "bnot" then
          layers[1].activation = name
          local fused = mc.grad(gradients.weighted(function(own) return mc.mlp(own, layers) end))(x)
          layers[1].activation = nil
          assert_close(mc.grad(gradients.weighted(function(own) return fn(mc.mlp(own, layers)) end))(x), fused, 1e-12)
        end
      end
    end)

    it("gives each gradient alone as it does among the others", function()
      local f, x, w1, b1, w2, b2 = two_layers("relu", "tanh")
      local loss = gradients.weighted(f)
      for position, expected in ipairs({ mc.grad(loss)(x, w1, b1, w2, b2) }) do
        assert_close(expected, mc.grad(loss, { wrt = position })(x, w1, b1, w2, b2), 1e-14)
      end
    end)

    it("follows arrays that an activation uses, and weights that layers share", function()
      local x, weights, slopes = numbers({ 4, 3 }), numbers({ 3, 3 }), numbers({ 3 })
      local function leaky(own_slopes, own_weights)
        local layer = { weights = own_weights or weights }
        function layer.activation(h) return h:gt(0):where(h, h * own_slopes) end
        return mc.mlp(x, { layer, { weights = layer.weights, activation = "tanh" }, layer })
      end
      gradients.check_twice(leaky, slopes)
      gradients.check_twice(leaky, slopes, weights)
      gradients.check(function(own) return leaky(slopes, own) end, weights)
    end)

    it("keeps the activation as it was in the forward pass", function()
      local scale, x = 2, numbers({ 3, 1 })
      local _, pull = mc.vjp(mc.mlp, x, { { weights = { { 1 } }, activation = function(h) return h * scale end } })
      scale = 5
      assert.same({ { 2 }, { 2 }, { 2 } }, pull(x:ones_like()):totable())
    end)

    it("can be differentiated with respect to the incoming gradient", function()
      local _, pull = mc.vjp(two_layers("tanh", wave))
      gradients.check(pull, numbers({ 3, 2 }))
    end)

    it("gives nothing from rows whose gradient is zero, whatever their values", function()
      local x = mc.array({ { 4 }, { 0 }, { -1 } }, { device = device })
      local layers = { { weights = x:slice({ 1, 1 }) / 4, activation = "sqrt" }, { weights = x:slice({ 1, 1 }) } }
      local function loss(own_x, own_layers) return x:gt(0):where(mc.mlp(own_x, own_layers), 0):sum() end
      local function check()
        local of_x, of_layers = unpack(mc.stop_gradient({ mc.grad(loss)(x, layers) }))
        assert.same({ { 1 }, { 0 }, { 0 } }, of_x:totable())
        assert.same({ 4, 2 }, { of_layers[1].weights:item(), of_layers[2].weights:item() })
        return 0
      end
      check()
      mc.grad(function(own)
        layers = own
        return check()
      end)(layers)
    end)

    it("keeps infinite gradients, and rows without one, apart from the rest in wide layers", function()
      for _, width in ipairs({ 64, 128 }) do
        local layers = make({ width, width, width }, {}, "float32")
        for _, layer in ipairs(layers) do layer.weights = (layer.weights:abs() + 0.01):eval() end
        local x, incoming = numbers({ 70, width }, "float32"), numbers({ 70, width }, "float32")
        incoming[9]:assign(0)
        local function pull() return select(2, mc.vjp(mc.mlp, x, layers))(incoming) end
        local expected_x, expected = pull()
        x[9]:assign(mc.inf)
        assert_close(expected[1].weights, select(2, pull())[1].weights, 1e-5)
        incoming[70]:assign(mc.inf)
        local of_x = pull()
        assert.is_true(of_x[70]:eq(mc.inf):all())
        assert_close(expected_x:slice({ 1, 69 }), of_x:slice({ 1, 69 }), 1e-5)
      end
    end)

    it("overflows to the infinity with the right sign in wide layers", function()
      local function huge(shape) return ((numbers(shape, "float32") + 2) * 1e25):eval() end
      for _, width in ipairs({ 64, 128 }) do
        local layers = make({ width, width, width }, {}, "float32")
        for _, layer in ipairs(layers) do layer.weights = (layer.weights:abs() + 0.01):eval() end
        layers[2].weights = huge({ width, width })
        local of_x, of_layers = select(2, mc.vjp(mc.mlp, huge({ 70, width }), layers))(huge({ 70, width }))
        assert.is_true(of_x:eq(mc.inf):all())
        assert.is_true(of_layers[2].weights:eq(mc.inf):all())
      end
    end)

    it("sums millions of rows accurately in float32, and stores no hidden values", function()
      local rows, layers = 3e6, make({ 1, 16, 1 }, { "tanh" }, "float32")
      local function gradient(count)
        local x = mc.full({ count, 1 }, 0.3, { dtype = "float32", device = device })
        return mc.grad(function(own) return mc.mlp(x, own):sum() end)(layers)
      end
      local spent, many = cost(function() return gradient(rows) end)
      assert.is_true(spent.bytes < 4 * 4 * rows)
      for n, layer in ipairs(gradient(1)) do
        for key, one in pairs(layer) do assert_close(one:astype("float64") * rows, many[n][key], 5e-6) end
      end
    end)

    it("adds up chunks of rows where it cannot fuse #slow", function()
      local x, layers = numbers({ 20000, 2 }, "float32"), make({ 2, 1000, 1 }, { "relu" }, "float32")
      local result, pull = mc.vjp(mc.mlp, x, layers)
      local expected_x, expected = pull(result)
      mc.vjp(function(g)
        local of_x, of_layers = pull(g)
        assert_close(expected_x, mc.stop_gradient(of_x), 3e-5)
        for n, layer in ipairs(mc.stop_gradient(of_layers)) do
          for key, gradient in pairs(layer) do assert_close(expected[n][key], gradient, 3e-5) end
        end
      end, result)
    end)

    it("does not depend on the thread count", function()
      local x, layers = numbers({ 20000, 3 }), make({ 3, 40, 40, 2 }, { "tanh", wave })
      local gradient = mc.grad(function(own) return mc.mlp(x, own):sum() end)
      local function bytes() return gradient(layers)[2].weights:tobytes() end
      local threads = mc.set_threads(3)
      finally(function() mc.set_threads(threads) end)
      local expected = bytes()
      mc.set_threads(1)
      assert.is_true(expected == bytes())
    end)

    it("fits a torus in examples/fit_distance.lua #slow", function()
      local options = { env = { MOONCUBE_DEVICE = device } }
      local output = process.check({ process.luajit, "examples/fit_distance.lua" }, options)
      local function figure(title) return tonumber((assert(output:match(title .. " ([%d.-]+)"), output))) end
      assert.matches("closed true, pieces 1, holes 1", output, 1, true)
      assert.near(1, figure("volume") / (2 * math.pi ^ 2 * 0.6 * 0.25 ^ 2), 0.05)
      assert.near(1, figure("area") / (4 * math.pi ^ 2 * 0.6 * 0.25), 0.05)
      assert.is_true(figure("at most") < 0.04)
    end)
  end)
end)
