-- The derivative of every row of the operation table, on arrays and in kernels.
local C = require("mooncube.core.native").C
local devices = require "spec.support.devices"
local elementwise = require "mooncube.array.elementwise"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

-- Operands in every order, at no kink, and inside every domain but those that `ANY_SIGN` rules out.
local OPERANDS = {
  { 0.31, 0.27, 0.58, 0.83, 0.62, 0.91 }, { 0.53, 0.87, 0.23, 0.19, 0.93, 0.43 },
  { 0.79, 0.41, 0.95, 0.47, 0.13, 0.17 },
}
local POSITIVE = { sqrt = true, log = true, log2 = true, log10 = true, pow = true, erfcinv = true }

local names = {}
for name, fn in pairs(elementwise.functions) do
  local arity, x = C.mc_op_describe(C.mc_op_find(name)).arity, mc.ones({ 1 })
  local takes_floats, result = pcall(fn, unpack({ x, x, x }, 1, arity))
  if takes_floats and result.dtype == "float64" then names[#names + 1] = { name = name, arity = arity } end
end
table.sort(names, function(a, b) return a.name < b.name end)

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { device = device, dtype = dtype }) end
  local function operand(name, n)
    local x = array(OPERANDS[n])
    return POSITIVE[name] and x or mc.concat({ x, x * (n == 2 and 1 or -1) })
  end
  local function slopes(f, ...)
    local arguments = { ... }
    for n, values in ipairs(arguments) do arguments[n] = array(values) end
    local found = { mc.grad(function(...) return f(...):sum() end)(unpack(arguments)) }
    for n, gradient in ipairs(found) do found[n] = gradient:totable() end
    return found
  end

  for _, row in ipairs(names) do
    it("gives the derivatives of " .. row.name, function()
      local name, fn = row.name, mc[row.name]
      local operands = { unpack({ operand(name, 1), operand(name, 2), operand(name, 3) }, 1, row.arity) }
      if name:find("^leaky") then -- whose leak is not a derivative
        return gradients.check(function(a, b) return fn(a, b, 0) end, operands[1], operands[2])
      end
      if name == "where" then operands[1] = operands[1]:gt(0) end
      local check = device == "cpu" and gradients.check_twice or gradients.check -- a GPU compiles each expression
      check(fn, unpack(operands))
      for number = 1, device == "cpu" and row.arity > 1 and name ~= "where" and row.arity or 0 do
        local mixed = { unpack(operands) }
        mixed[number] = 0.45
        gradients.check(fn, unpack(mixed))
      end
    end)
  end

  it("gives the same derivatives in a kernel", function()
    local function all(a, b, c)
      local results = {}
      for n, row in ipairs(names) do results[n] = mc[row.name](unpack({ a, b, c }, 1, row.arity)) end
      return mc.stack(results, -1)
    end
    local kernel = mc.kernel(function(a, b, c, out)
      local i = mc.tid()
      out[i] = all(a[i], b[i], c[i])
    end)
    local a, b, c = array(OPERANDS[1]), array(OPERANDS[2]), array(OPERANDS[3])
    local expected = { mc.grad(gradients.weighted(all))(a, b, c) }
    local found = { mc.grad(gradients.weighted(function(x, y, z)
      local out = mc.empty({ #x, #names }, { device = device })
      kernel:launch({ #x }, x, y, z, out)
      return out
    end))(a, b, c) }
    for n = 1, 3 do assert.is_true(mc.allclose(found[n], expected[n], { rtol = 1e-10 })) end
  end)

  it("credits the operand that is returned at a kink", function()
    assert.same({ { 1, 0, 0 }, { 0, 1, 1 } }, slopes(mc.minimum, { 1, 2, 3 }, { 2, 2, 2 }))
    assert.same({ { 0, 0, 1 }, { 1, 1, 0 } }, slopes(mc.maximum, { 1, 2, 3 }, { 2, 2, 2 }))
    assert.same({ { 0, 1, 1, 0, 0 }, { 1, 0, 0, 0, 0 }, { 0, 0, 0, 1, 1 } },
      slopes(mc.clamp, { 0, 1, 2, 3, 0 }, { 1, 1, 1, 1, 5 }, { 2, 2, 2, 2, 2 }))
    assert.same({ { -1, 1, 1 } }, slopes(mc.abs, { -1, 0, 1 }))
    assert.same({ { 0, 0, 1 } }, slopes(mc.relu, { -1, 0, 1 }))
    assert.same({ { 0, 0, 0 }, { 0, 1, 0 } }, slopes(mc.heaviside, { -1, 0, 1 }, { 5, 5, 5 }))
    assert.same({ { 1, 0.25, 0.25 }, { 0, 1, 1 }, { 0, 0, 0 } },
      slopes(mc.leaky_min, { 1, 2, 3 }, { 2, 2, 2 }, { 0.25, 0.25, 0.25 }))
    assert.same({ { 0.25, 0.25, 1 }, { 1, 1, 0 } },
      slopes(function(a, b) return mc.leaky_max(a, b, 0.25) end, { 1, 2, 3 }, { 2, 2, 2 }))
  end)

  it("is finite at the edges of domains", function()
    assert.same({ { 0, 0, 0, 0 } }, slopes(mc.asin, { -2, -1, 1, 2 }))
    assert.same({ { 0, 0, 0, 0 } }, slopes(mc.acos, { -2, -1, 1, 2 }))
    assert.same({ { 0 }, { 0 } }, slopes(mc.atan2, { 0 }, { 0 }))
    assert.same({ { 0, 1 }, { 0, 0 } }, slopes(mc.pow, { 0, 0 }, { 2, 1 }))
    assert.same({ { 0, 0 } }, slopes(function(x) return x ^ 0 end, { 0, 3 }))
    assert.same({ { -4, 0 } }, slopes(function(x) return x ^ 2 end, { -2, 0 }))
    assert.same({ { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }, slopes(mc.smoothstep, { 1, 1, 1 }, { 1, 2, 2 }, { 1, 1, 3 }))
  end)

  it("gives zero, not NaN, through a branch that is not taken", function()
    local length = function(x, y) return mc.maximum(mc.sqrt(x ^ 2 + y ^ 2), 1e-10) end
    local found = slopes(length, { 0, 3 }, { 0, 4 })
    assert.same({ 0, 0 }, { found[1][1], found[2][1] })
    assert.near(0.6, found[1][2], 1e-15)
    assert.near(0.8, found[2][2], 1e-15)
    assert.same({ { 0, 0, 0.5 } }, slopes(function(x) return x:gt(0):where(x:log(), 0) end, { -1, 0, 2 }))
    assert.same({ { 0, 0.25 } }, slopes(function(x) return x:relu():sqrt() end, { -1, 4 }))
  end)

  it("keeps each argument's type, and works in float32 for float16", function()
    local half, single = array({ 50 }, "float16"), array({ 2 }, "float32")
    local function f(a, b) return (mc.smoothstep(0, 100, a) + b:astype("float64") ^ 2):sum() end
    local of_half, of_single = mc.grad(f)(half, single)
    assert.same({ "float16", "float32" }, { of_half.dtype, of_single.dtype })
    assert.near(0.015, of_half[1], 1e-5)
    assert.equal(4, of_single[1])
    assert.same({ { 3 } }, slopes(function(x) return x * x:astype("int32") end, { 3.5 }))
  end)
end)
