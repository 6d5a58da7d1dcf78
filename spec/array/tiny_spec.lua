-- Tiny arrays are computed at once, and loops that read their state store it.
local cost_of = require "spec.support.cost"
local devices = require "spec.support.devices"
local elementwise = require "mooncube.array.elementwise"
local fused = require "spec.support.fused"
local mc = require "mooncube"
local native = require "mooncube.core.native"

local CPU = { device = "cpu" }

local function is_stored(a) return cost_of(function() a:eval() end).launches == 0 end

describe("tiny arrays", function()
  local DTYPES = { "bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64" }
  local VIEWS = {
    function(a) return a end,
    function(a) return a:flip(2) end,
    function(a) return a:transpose():copy():eval():transpose() end,
    function(a) return a[1] end,
    function(a) return a:slice({}, { 1, 1 }) end,
    function(a) return a:slice(1, 1) end,
    function(a) return a:get(1, 1) end,
  }
  local SHAPES = { { 1, 1 }, { 5, 6 }, { 2, 16 }, { 3, 11 }, { 16, 16 } }

  local state = 1
  local function pick(list, count)
    state = state * 48271 % 2147483647
    return list[state % (count or #list) + 1]
  end

  local function operand(shape, may_be_number)
    local values = mc.random.normal(shape, { std = 3, seed = state, device = "cpu" }):astype(pick(DTYPES)):eval()
    return pick(VIEWS, may_be_number and #VIEWS or #VIEWS - 1)(values)
  end

  local function outcome(fn, ...)
    local finished, a = pcall(fn, ...)
    if not finished then return a end
    local strides = require("mooncube.gradient.layouts").of(a).strides
    return { a.dtype, a.shape, strides, mc.where(a:isnan(), a:zeros_like(), a):tobytes(), a:isnan():tobytes() }
  end

  it("get the bits, types and layouts of the fused path from every operation", function()
    for op = 0, math.huge do
      local info = native.C.mc_op_describe(op)
      if info == nil then break end
      local name = require("ffi").string(info.name)
      for _ = 1, 12 do
        local shape, operands = pick(SHAPES), {}
        for n = 1, info.arity do operands[n] = operand(shape, n > 1) end
        local fn = elementwise.functions[name]
        assert.same(fused(outcome, fn, unpack(operands)), outcome(fn, unpack(operands)), name)
      end
    end
    for _ = 1, 200 do
      local a, dtype = operand(pick(SHAPES)), pick(DTYPES)
      assert.same(fused(outcome, mc.astype, a, dtype), outcome(mc.astype, a, dtype))
    end
  end)

  it("get those of its sums and dot products", function()
    for _, count in ipairs({ 1, 8, 9, 30, 32, 513, 2 ^ 15, 2 ^ 15 + 1 }) do
      for _, dtype in ipairs({ "float32", "float64" }) do
        local pair = mc.random.normal({ 2, count }, { seed = count, dtype = dtype, device = "cpu" })
        for _, call in ipairs({ { mc.sum, pair[2] }, { mc.mean, pair, nil, { keepdims = true } },
          { mc.dot, pair[1], pair[2] } }) do
          assert.same(fused(outcome, unpack(call, 1, 4)), outcome(unpack(call, 1, 4)))
        end
      end
    end
  end)

  it("are stored as they are made, unlike larger ones and the parts of a formula", function()
    assert.is_true(is_stored(mc.ones(256, CPU) * 2))
    assert.is_true(is_stored(mc.ones({ 4, 3, 3 }, CPU) * 2))
    assert.is_false(is_stored(mc.ones(257, CPU):eval() * 2))
    mc.sample(function(x, y, z)
      assert.is_false(is_stored(x * 2))
      assert.is_false(is_stored(mc.length(mc.stack({ x, y, z }, -1) - mc.ones(3, CPU) * 2)))
      return x
    end, { shape = 32, device = "cpu" })
  end)
end)

devices.each(function(device)
  describe("a loop that reads its state in every round", function()
    local function step(p, v)
      v = v - 0.01 * p
      return p + 0.01 * v, v
    end

    for name, read in pairs({ sum = function(p) return p:dot(p):item() end, element = function(p) return p[7] end }) do
      it("stores it as eval would, by " .. name, function()
        local p, v = mc.ones(5000, { device = device }), mc.ones(5000, { device = device })
        local x, speed = 1, 1
        for round = 1, 12 do
          x, speed = step(x, speed)
          p, v = step(p, v)
          local cost, seen = cost_of(function() return read(p) end)
          assert.near(name == "sum" and 5000 * x * x or x, seen, 1e-9)
          if round > 6 then
            assert.same({ 0, true, true }, { cost.compilations, is_stored(p), is_stored(v) })
            assert(cost.launches <= 3)
          end
        end
      end)
    end

    it("is not seen in reads that only share their inputs", function()
      local x = mc.arange(1, 5000, 1, { device = device })
      local scaled = x * 2
      for _ = 1, 2 do assert.equal(1, cost_of(function() return (scaled * 3):sum() end).launches) end
      for _ = 1, 5 do assert.equal(1, cost_of(function() return (x * 3):sum() end).launches) end
    end)
  end)
end)
