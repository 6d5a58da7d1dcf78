-- Elementwise operations as users write them: operators, broadcasting, plain numbers, and the stated edge cases.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local harness = require "spec.support.operation_harness"
local inverse_erf = require "spec.support.answers.inverse_erf"
local mc = require "mooncube"
local reference = require "spec.support.answers.reference_operations"

local NAN = 0 / 0

local function drawn(seed, count, dtype)
  local random, values = Random.new(seed), {}
  for index = 1, count do values[index] = elements.draw(random, dtype) end
  return values
end

describe("on plain numbers", function()
  for _, name in ipairs(harness.names()) do
    local row = reference.rows[name]
    if row and reference.working_type(name, "float64") then
      it(name .. " gives a Lua value, as for float64", function()
        local lists = harness.operands({ unpack({ "float64", "float64", "float64" }, 1, row.arity) })
        local wanted, dtype, ulps = reference.apply(name, "float64", lists)
        for index, value in ipairs(wanted) do
          local operands = {}
          for place, list in ipairs(lists) do operands[place] = list[index] end
          local got = mc[name](unpack(operands))
          if dtype == "bool" and got ~= (value == 1)
            or dtype ~= "bool" and not (type(got) == "number" and elements.agree(got, value, dtype, ulps)) then
            error(("%s(%s) is %s, not %s"):format(name, table.concat(operands, ", "), got, value))
          end
        end
      end)
    end
  end

  it("bit operations take whole numbers, and cdata keeps its digits", function()
    assert.same({ 8, 14, 6, -13, 2 ^ 40, -2 },
      { mc.band(12, 10), mc.bor(12, 10), mc.bxor(12, 10), mc.bnot(12), mc.lshift(1, 40), mc.rshift(-7, 2) })
    assert.error_matches(function() mc.band(1.5, 1) end, "band")
    assert.is_true(mc.add(0x20000000000001LL, 2) == 0x20000000000003LL)
  end)

  it("where takes a Lua boolean, and there are constants", function()
    assert.same({ 1, 2, math.pi, math.huge }, { mc.where(true, 1, 2), mc.where(false, 1, 2), mc.pi, mc.inf })
    assert.is_true(mc.nan ~= mc.nan)
  end)

  it("min and max raise, and name minimum and maximum", function()
    assert.error_matches(function() mc.min(1, 2) end, "minimum")
    assert.error_matches(function() mc.max(1, 2) end, "maximum")
  end)
end)

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end

  describe("operators", function()
    it("take arrays and numbers on either side", function()
      local a, b = array({ -7, 2 }), array({ 2, 4 })
      for wanted, result in pairs({
        [{ -5, 6 }] = a + b, [{ 8, -1 }] = 1 - a, [{ -21, 6 }] = a * 3, [{ -3.5, 0.5 }] = a / b, [{ 4, 2 }] = 8 / b,
        [{ 1, 2 }] = a % b, [{ 1, 3 }] = 7 % b, [{ 49, 4 }] = a ^ 2, [{ 7, -2 }] = -a,
      }) do
        assert.same(wanted, result:totable())
      end
    end)

    it("broadcast from the last axis", function()
      local sum = array({ { { 100 } }, { { 200 } } }) + array({ { 10 }, { 20 } }) + array({ 1, 2, 3 }) + array(0.5)
      assert.same({ { { 111.5, 112.5, 113.5 }, { 121.5, 122.5, 123.5 } },
        { { 211.5, 212.5, 213.5 }, { 221.5, 222.5, 223.5 } } }, sum:totable())
      assert.same({ 0, 3 }, (mc.zeros({ 0, 1 }, { device = device }) + array({ 1, 2, 3 })).shape)
    end)

    it("raise at the caller's line for shapes that do not fit and things that are not numbers", function()
      local a = array({ 1, 2, 3 })
      local _, message = pcall(function() return a + array({ 1, 2 }) end)
      assert.matches("elementwise_spec.lua:%d+: add.*3.*2", message)
      assert.error_matches(function() local _ = a * "2" end, "mul")
      assert.error_matches(function() local _ = a - nil end, "sub")
      assert.error_matches(function() mc.clamp(a, 0) end, "clamp")
      assert.error_matches(function() mc.where(true, a, a) end, "where")
      a:free()
      assert.error_matches(function() local _ = a + 1 end, "free")
    end)

    it("compare and concatenate the value of a one-element array", function()
      local three = array({ 1, 2 }):sum()
      assert.same({ true, false, true, true, false }, { three < 4, three < 3, three <= 3, 2 < three, three >= 3.5 })
      assert.same({ true, false, true, true }, { three == 3, three == 4, three == array({ 3 }), three < array({ 4 }) })
      assert.same({ "sum 3", "3!" }, { "sum " .. three, three .. "!" })
      assert.is_false(array(NAN) <= 1 or array(NAN) >= 1)
    end)

    it("refuse to compare a larger array, but for identity", function()
      local a = array({ 1, 2 })
      assert.error_matches(function() return a < 3 end, "%f[%w]lt%f[%W]")
      assert.error_matches(function() return a < a end, "%f[%w]lt%f[%W]")
      assert.error_matches(function() return a == 1 end, "%f[%w]eq%f[%W]")
      assert.has_error(function() return "a: " .. a end)
      local same = a
      assert.same({ true, false, false }, { a == same, a == array({ 1, 2 }), a == nil })
    end)
  end)

  describe("the stated edge cases hold:", function()
    local function expect(wanted, result) elements.expect("it", result, result.dtype, wanted) end

    it("division comes as a floored and a truncated pair", function()
      for _, dtype in ipairs({ "int32", "float64" }) do
        local a, b = array({ -7, 7, -1 }, dtype), array({ 2, -2, 2 }, dtype)
        assert.same({ { -4, -4, -1 }, { 1, -1, 1 } }, { a:floordiv(b):totable(), (a % b):totable() })
        assert.same({ { -3, -3, 0 }, { -1, 1, -1 } }, { a:truncdiv(b):totable(), a:fmod(b):totable() })
      end
      expect({ 9 }, array({ 1 }):floordiv(0.1))
    end)

    it("no integer operation is undefined", function()
      local least = array({ -2 ^ 31 }, "int32")
      for wanted, result in pairs({
        [{ 0 }] = least:floordiv(0), [{ 0 }] = least % 0, [{ -2 ^ 31 }] = least:floordiv(-1), [{ 0 }] = least % -1,
        [{ -2 ^ 31 }] = least:abs(), [{ 2 ^ 31 - 1 }] = least - 1, [{ 0 }] = least:lshift(32),
        [{ -1 }] = least:rshift(99), [{ -1 }] = least:rshift(-1), [{ 3 }] = array({ 9 }, "int32"):sqrt(),
      }) do
        assert.same(wanted, result:totable())
      end
    end)

    it("NaN is not hidden", function()
      local nan = array({ NAN })
      for _, result in ipairs({ nan:acos(), nan:asin(), nan:clamp(0, 1), mc.smoothstep(0, 1, nan), nan:minimum(1),
        mc.minimum(1, nan), nan:maximum(1), mc.maximum(1, nan), nan:relu() }) do
        expect({ NAN }, result)
      end
    end)

    it("Warp's meanings stay", function()
      local a = array({ -1.25, 0, 2.5 })
      expect({ -1, 1, 1 }, a:sign())
      expect({ 1, 0, 0 }, a:step())
      expect({ -0.25, 0, 0.5 }, a:frac())
      expect({ -1, 0, 3 }, a:round())
      expect({ -1, 0, 2 }, a:rint())
      expect({ 1, 1, 1 }, a:clamp(2, 1))
      assert.equal(0, a:acos()[3])
    end)

    it("a reversed slice clamps to the array", function()
      local a = array({ 1, 2, 3, 4, 5 }) * 1
      assert.same({ 5, 4, 3, 2, 1 }, a:slice({ 6, -9, -1 }):totable())
      assert.same({}, a:slice({ -9, 1, -1 }):totable())
    end)
  end)

  for name, cases in pairs(inverse_erf) do
    it(name .. " is within a few ulp of the true value, tails included", function()
      for _, dtype in ipairs({ "float32", "float64" }) do
        local inputs, wanted = {}, {}
        for _, case in ipairs(cases) do
          if elements.round(case[1], dtype) == case[1] then
            inputs[#inputs + 1], wanted[#wanted + 1] = case[1], elements.round(case[2], dtype)
          end
        end
        assert.is_true(#inputs > 12)
        elements.expect(name, mc[name](elements.array(inputs, dtype, device)), dtype, wanted,
          device == "cpu" and 4 or 6, { inputs })
      end
    end)
  end

  it("keeps float32 tanh within 3 ulp and within 1, from the least number to saturation", function()
    local xs, wanted = {}, {}
    for n = 1, 3000 do
      xs[n] = elements.round((-1) ^ n * (n <= 2700 and n / 230 or 2 ^ (0.9 * (n - 2865))), "float32")
      wanted[n] = elements.round(math.tanh(xs[n]), "float32")
    end
    local got = elements.array(xs, "float32", device):tanh()
    elements.expect("tanh", got, "float32", wanted, 3, { xs })
    assert.equal(1, got:abs():max():item())
  end)

  it("keeps float32 exp within 2 ulp from underflow to overflow, whatever its neighbours", function()
    local xs, wanted = { -math.huge, math.huge, 0 / 0, -1e30, 1e30 }, {}
    for n = #xs + 1, 3000 do xs[n] = elements.round(n / 15 - 108, "float32") end
    for n, x in ipairs(xs) do wanted[n] = elements.round(math.exp(x), "float32") end
    local x = elements.array(xs, "float32", device)
    elements.expect("exp", x:exp(), "float32", wanted, 2, { xs })
    local beside_huge = mc.stack({ x, x:zeros_like() + 1000 }, 2):eval():exp():eval():slice({}, 1)
    assert.is_true(beside_huge:tobytes() == x:exp():tobytes())
  end)

  it("gives an element the same bits at any position and thread count", function()
    local threads = mc.set_threads(1)
    finally(function() mc.set_threads(threads) end)
    for _, dtype in ipairs({ "float32", "float64" }) do
      local function f(x) return (x:sin() * x:exp() + x:abs():log():tanh() + x:abs() ^ x + x:erf():atan2(x)):eval() end
      local row = elements.array(drawn(1, 101, dtype), dtype, device)
      local bytes = f(row):tobytes()
      local long = mc.from_string(row:tobytes():rep(1500), { 101 * 1500 }, { dtype = dtype, device = device })
      for _, count in ipairs({ 1, 2, 5 }) do
        mc.set_threads(count)
        assert.is_true(f(long):tobytes() == bytes:rep(1500))
      end
      assert.is_true(f(row:flip()):flip():tobytes() == bytes)
      for index = 1, 20 do assert.equal(f(row)[index], f(row:slice(index)):item()) end
    end
  end)

  -- Lua's own arithmetic is the reference on each device, so the devices agree bit for bit.
  it("rounds each of + - * / and sqrt on its own in a fused chain", function()
    for _, dtype in ipairs(elements.FLOATS) do
      local xs, ys = drawn(2, 3000, dtype), drawn(3, 3000, dtype)
      local function step(name, ...) return (reference.apply(name, dtype, { ... })) end
      local root = step("sqrt", step("add", step("mul", xs, xs), step("mul", ys, ys)))
      local wanted = step("div", step("sub", step("mul", xs, ys), root), ys)
      local x, y = elements.array(xs, dtype, device), elements.array(ys, dtype, device)
      elements.expect("the chain", (x * y - mc.sqrt(x * x + y * y)) / y, dtype, wanted, 0, { xs, ys })
    end
  end)
end)
