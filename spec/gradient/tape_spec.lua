-- What grad, value_and_grad and vjp take and give, and what they refuse.
local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local mc = require "mooncube"
local tape = require "mooncube.gradient.tape"

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { device = device, dtype = dtype }) end
  local function product(a, b) return (a * b):sum() end

  it("gives one gradient for each argument, or each position in wrt", function()
    local a, b = array({ 1, 2 }), array({ 3, 4 })
    local value, of_a, of_b = mc.value_and_grad(product)(a, b)
    assert.same({ 11, { 3, 4 }, { 1, 2 } }, { value:item(), of_a:totable(), of_b:totable() })
    assert.same({ 1, 2 }, mc.grad(product, { wrt = 2 })(a, b):totable())
    assert.same({ 3, 4 }, select(2, mc.grad(product, { wrt = { 2, 1 } })(a, b)):totable())
    assert.equal(4, select("#", mc.grad(product)(a, 2, "text", nil)))
    assert.is_nil(select(2, mc.grad(product)(a, array({ 3, 4 }, "int32"))))
    assert.same({ 0, 0 }, mc.grad(function() return 5 end)(a):totable())
  end)

  it("tells apart an array that is passed twice, or also captured", function()
    local a = array({ 1, 2 })
    local first, second = mc.grad(function(x, y) return (x * y * y * a):sum() end)(a, a)
    assert.same({ { 1, 8 }, { 2, 16 } }, { first:totable(), second:totable() })
    first, second = mc.grad(function(x, y) return (x + y):sum() end)(a, a)
    first[1] = 9
    assert.same({ 1, 1 }, second:totable())
  end)

  it("gives a like table for a nested table, and leaves the caller's alone", function()
    local weights, log = array({ 2 }), {}
    local model = { { weights = weights, name = "first" }, scale = 3, unused = array({ 1 }), log = log }
    model.itself = model
    local gradient = mc.grad(function(m)
      table.insert(m.log, m[1].name)
      return m.scale * m[1].weights:sum()
    end)(model)
    assert.same({ { 3 }, { 0 }, { "first" } }, { gradient[1].weights:totable(), gradient.unused:totable(), log })
    assert.is_nil(gradient.scale)
    assert.is_true(rawequal(weights, model[1].weights))
  end)

  it("follows references back to an enclosing table", function()
    local model = { scale = array(2) }
    model.layer = { owner = model }
    assert.equal(4, mc.grad(function(m) return m.layer.owner.scale * m.scale end)(model).scale:item())
    assert.equal(0, mc.grad(function(m) return mc.stop_gradient(m).layer.owner.scale end)(model).scale:item())
    assert.is_true(rawequal(model, model.layer.owner))
  end)

  it("keeps only the rows that it reads of a matrix that is being filled", function()
    local rows = mc.zeros({ 200, 100 }, { device = device })
    local used, gradient = cost(function()
      return mc.grad(function(x)
        for t = 1, #rows do
          rows[t] = (t + 1) / t
          x = x * rows[t]
        end
        return x:sum()
      end)(rows[1] + 1):eval()
    end)
    assert.near(201, gradient[1], 1e-9)
    assert.is_true(used.bytes < 10 * 8 * rows.size)
  end)

  it("computes gradients of several types together, over tiles and ragged ends", function()
    for _, shape in ipairs({ {}, { 1027 }, { 301, 299 }, { 260, 264 } }) do
      local function random(dtype, seed)
        return mc.random.uniform(shape, { dtype = dtype, seed = seed, device = device })
      end
      local a, b, c = random("float16", 1), random("float64", 2), random("float32", 3)
      local factor = #shape == 2 and random("float64", 4):reshape({ shape[2], shape[1] }):transpose() or b
      local found = { mc.grad(function(x, y, z) return (x * y * z * factor):sum() end)(a, b, c) }
      for n, expected in ipairs({ b * c * factor, factor * a * c, a * b * factor }) do
        assert.is_true(mc.allclose(found[n], expected, { rtol = 1e-3, atol = 1e-7 }))
      end
    end
  end)

  it("keeps what vjp saw, and goes back any number of times", function()
    local x, factor = array({ 3 }), array({ 1 })
    local y, back = mc.vjp(function(a) return (a * factor) ^ 2 end, x)
    x[1], y[1] = 100, 100
    factor:free()
    assert.same({ 6 }, back(array({ 1 })):totable())
    assert.same({ 12 }, back({ 2 }):totable())
    assert.error_matches(function() back({ 1, 2 }) end, "shape {1}, but its gradient an array of shape {2}")
    local _, of_table = mc.vjp(function(a) return { twice = 2 * a, { a * a } } end, array({ 3 }))
    assert.same({ 8 }, of_table({ twice = 1, { 1 } }):totable())
    assert.same({ 2 }, of_table({ twice = 1 }):totable())
  end)

  it("nests without confusing the levels", function()
    local function inner(x) return x * mc.grad(function(y) return x + y end)(x) end
    assert.equal(1, mc.grad(inner)(array(5)):item())
    assert.equal(48, mc.grad(mc.grad(mc.grad(function(x) return x ^ 4 end)))(array(2)):item())
    local _, back = mc.vjp(function(x) return x * x end, array(3))
    assert.equal(6, mc.grad(back)(array(1)):item())
  end)

  it("stops at stop_gradient, behind which numbers can be read", function()
    local function f(x) return x * x:stop_gradient() + x * mc.stop_gradient(x):item() end
    assert.equal(6, mc.grad(f)(array(3)):item())
    assert.equal(1, mc.grad(function(x) return tostring(x):find("^3") and x:gt(0):all() and x end)(array(3)):item())
  end)

  it("raises wherever a gradient would be lost", function()
    local other = array({ 0, 0 })
    for message, misuses in pairs({
      ["cannot follow it here"] = {
        function(x) return x[1] end, function(x) return x:sum():item() end, function(x) return x:sum() < 1 end,
        function(x) return x:totable() end, mc.tobytes, mc.pointer, mc.to_dlpack, mc.unique, mc.histogram,
        function(x) return x:bitcast("int64") end, function(x) return other:assign(x) end,
        function(x) return other:put({ 1, 2 }, x) end, function(x) return mc.full({ 2 }, x:sum()) end,
        function(x) return mc.array({ x, x }) end, function(x) return mc.save(x, "/nonexistent/x.npy") end,
        function(x) return mc.transform("add", x, 1, { out = other }) end,
      },
      ["only a kernel may write to it"] = {
        function(x) x[1] = 0 end, function(x) x:flip():assign(other) end, function(x) (x + 1):put(1, 0) end,
      },
    }) do
      for _, misuse in ipairs(misuses) do
        assert.error_matches(function() mc.grad(misuse)(array({ 1, 2 })) end, message)
      end
    end
    assert.same({ 0, 0 }, other:totable())
  end)

  it("refuses bad calls", function()
    assert.error_matches(function() mc.grad(mc.sin)(array({ 1, 2 })) end, "single float, not an array of shape {2}")
    assert.error_matches(function() mc.grad(function() end)(array(1)) end, "single float, not nil")
    for _, given in ipairs({ 3, { slope = 3 }, array({ 1, 2 }, "int32") }) do
      for _, call in ipairs({ mc.grad(product), mc.value_and_grad(product), function(x) mc.vjp(product, x) end }) do
        assert.error_matches(function() call(given) end, "no argument is a float array")
      end
    end
    assert.error_matches(function() mc.grad(product, { wrt = 2 })(array(1), 2) end, "no argument in wrt is a float")
    assert.error_matches(function() mc.grad(3) end, "expected a function")
    assert.error_matches(function() mc.grad(product, { wrt = { 1, 1 } }) end, "argument 1 twice")
    assert.error_matches(function() mc.grad(product, { wrt = 3 })(1, 2) end, "argument 3, but the call has 2")
    assert.error_matches(function() mc.grad(product, { wtr = 1 }) end, 'did you mean "wrt"')
  end)

  it("leaves no tape behind after an error", function()
    local escaped
    mc.release_memory()
    local before, thrown = mc.stats().live_bytes, {}
    assert.equal(thrown, select(2, pcall(mc.grad(function(x)
      escaped = (x:exp():eval() * 0):eval()
      error(thrown)
    end), mc.ones({ 1000 }, { device = device }))))
    assert.is_false(tape.is_any_open())
    escaped[1] = 4
    assert.equal(4, escaped[1])
    escaped:free()
    mc.release_memory()
    assert.equal(before, mc.stats().live_bytes)
  end)

  it("survives frees, and coroutines that take turns", function()
    local function task(factor)
      return coroutine.wrap(function()
        return mc.grad(function(x)
          local square = x * x
          coroutine.yield()
          local result = factor * square
          square:free()
          x:free()
          collectgarbage()
          return result
        end)(array(3)):item()
      end)
    end
    local first, second = task(1), task(10)
    first()
    second()
    assert.same({ 6, 60 }, { first(), second() })
  end)

  it("takes memory in proportion to a loop of takes or slices, for second derivatives too", function()
    local picks = {
      function(a, i) return a:take({ i, i }):sum() / 2 end,
      function(a, i) return a:transpose():take(i, 2):sum() end,
      function(a, i) return a:slice(i):sum() end,
    }
    for _, pick in ipairs(picks) do
      local first = mc.grad(function(a)
        local total, squares = 0, a * a
        for i = 1, #a do total = total + pick(squares, i) * i end
        return total
      end)
      for _, gradient in ipairs({ first, mc.grad(function(a) return first(a):sum() end) }) do
        local a = mc.ones({ 100, 512 }, { device = device }):eval()
        local spent, found = cost(function() return gradient(a):eval() end)
        assert.is_true(spent.bytes < 16 * 8 * a.size, spent.bytes)
        assert.is_true(found:eq(mc.arange(2, 200, 2, { device = device }):unsqueeze(2)):all())
      end
    end
  end)

  it("goes back along a chain of any length", function()
    assert.near(math.exp(1), mc.grad(function(x)
      for _ = 1, 5000 do x = x + x / 5000 end
      return x
    end)(array(1)):item(), 1e-3)
  end)
end)
