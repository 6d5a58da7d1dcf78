-- Operands of different types: arrays, Lua numbers and 64-bit cdata.
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local harness = require "spec.support.operation_harness"
local mc = require "mooncube"
local reference = require "spec.support.answers.reference_operations"

local COMPARISONS = { lt = { -1 }, le = { -1, 0 }, gt = { 1 }, ge = { 0, 1 }, eq = { 0 }, ne = { -1, 1, "unordered" } }

-- The exact order of an integer and an integer or a number.
local function order(a, b)
  if b ~= b then return "unordered" end
  if type(b) == "number" then
    if b >= 2 ^ 64 or b < -2 ^ 63 then return b > 0 and -1 or 1 end
    local below = order(a, elements.cast(math.floor(b), b < 0 and "int64" or "uint64"))
    return below == 0 and b ~= math.floor(b) and -1 or below
  end
  if (a < 0) ~= (b < 0) then return a < 0 and -1 or 1 end
  return a < b and -1 or a > b and 1 or 0
end

local function compared(name, left, right, reversed)
  local wanted = {}
  for index, a in ipairs(left) do
    local found = order(a, type(right) == "table" and right[index] or right)
    if reversed and found ~= "unordered" then found = -found end
    wanted[index] = (found == COMPARISONS[name][1] or found == COMPARISONS[name][2] or found == COMPARISONS[name][3])
      and 1LL or 0LL
  end
  return wanted
end

describe("the reference", function()
  it("promotes as NumPy 2 does", function()
    for pair, wanted in pairs({
      ["int8 uint8"] = "int16", ["uint32 int8"] = "int64", ["uint64 int8"] = "float64", ["uint8 float16"] = "float16",
      ["int16 float16"] = "float32", ["int32 float32"] = "float64", ["bool uint16"] = "uint16",
      ["uint16 float32"] = "float32", ["uint8 uint64"] = "uint64", ["int64 float16"] = "float64",
    }) do
      assert.equal(wanted, elements.promote(pair:match("(%S+) (%S+)")), pair)
    end
  end)

  it("has no operation that the library lacks", function()
    local names = {}
    for name in pairs(reference.rows) do names[#names + 1] = name end
    local library = harness.names()
    table.sort(names)
    table.sort(library)
    assert.same(names, library)
  end)
end)

devices.each(function(device)
  local function one(dtype) return mc.ones({ 2 }, { dtype = dtype, device = device }) end

  -- Calls `body` for the pairs of types whose values are checked: on a GPU a sample, as each costs a kernel.
  local function each_pair(dtypes, body)
    for i, a in ipairs(dtypes) do
      for j, b in ipairs(dtypes) do
        if device == "cpu" or (i + 2 * j) % 7 == 0 or (a == "int64" and b == "uint64") then
          local lists = harness.operands({ a, b })
          body(a, b, lists, elements.array(lists[1], a, device), elements.array(lists[2], b, device))
        end
      end
    end
  end

  describe("two arrays", function()
    it("give the promoted type in every operation", function()
      for name, row in pairs(reference.rows) do
        for _, a in ipairs(row.arity == 2 and elements.DTYPES or {}) do
          for _, b in ipairs(elements.DTYPES) do
            local working = reference.working_type(name, elements.promote(a, b))
            local done, result = pcall(mc[name], one(a), one(b))
            local wanted = working and row.rule == "test" and "bool" or working or "an error"
            assert.equal(wanted, done and result.dtype or "an error", ("%s(%s, %s)"):format(name, a, b))
          end
        end
      end
    end)

    it("are converted before the operation", function()
      each_pair(elements.DTYPES, function(a, b, lists, x, y)
        for _, name in ipairs({ "sub", "maximum" }) do
          local wanted, dtype = reference.apply(name, elements.promote(a, b), lists)
          elements.expect(("%s(%s, %s)"):format(name, a, b), mc[name](x, y), dtype, wanted, 0, lists)
        end
      end)
    end)

    it("of integers compare exactly", function()
      each_pair(elements.INTEGERS, function(a, b, lists, x, y)
        for name in pairs(device == "cpu" and COMPARISONS or { lt = true, eq = true }) do
          elements.expect(("%s(%s, %s)"):format(name, a, b), mc[name](x, y), "bool", compared(name, unpack(lists)), 0,
            lists)
        end
      end)
    end)

    it("promote in where, whatever the condition's type", function()
      local condition = mc.array({ 0 / 0, 0, 1e-300 }, { device = device })
      local chosen = mc.where(condition, one("int8"):slice(1) * one("int8"):slice(1), mc.full({ 3 }, 200, {
        dtype = "uint8", device = device,
      }))
      assert.same({ "int16", { 1, 200, 1 } }, { chosen.dtype, chosen:totable() })
    end)
  end)

  describe("a Lua number", function()
    it("takes a float array's type, and is rounded to it first", function()
      for _, dtype in ipairs(elements.FLOATS) do
        local tenth = mc.full({ 1 }, 0.1, { dtype = dtype, device = device })
        for _, result in ipairs({ tenth + 1, 2.5 * tenth, tenth / 3, 2 ^ tenth, tenth % 1e300, tenth:clamp(0, 1) }) do
          assert.equal(dtype, result.dtype)
        end
        assert.same({ 0, true }, { (tenth - 0.1):item(), tenth:eq(0.1):item() })
      end
    end)

    it("gives at least int32 with integers when whole, and float64 when not", function()
      local WIDENED = { uint32 = "int64", int64 = "int64", uint64 = "uint64" }
      for _, dtype in ipairs({ "bool", unpack(elements.INTEGERS) }) do
        local a = one(dtype)
        assert.equal(WIDENED[dtype] or "int32", (a + 100).dtype, dtype)
        assert.equal(dtype == "uint64" and dtype or "int64", (2 ^ 40 * a).dtype, dtype)
        for _, result in ipairs({ a + 0.5, a / 2, a ^ 2, a * math.huge, a - 0 / 0, a + 1e30, a:sqrt() }) do
          assert.equal("float64", result.dtype, dtype)
        end
      end
      assert.same({ -99, -99 }, (one("uint8") - 100):totable())
      assert.same({ 2 ^ 40 + 1, 2 ^ 40 + 1 }, (one("int16") + 2 ^ 40):totable())
    end)

    it("leaves the type alone in bit operations, which refuse a fraction", function()
      for _, dtype in ipairs(elements.INTEGERS) do
        for _, name in ipairs({ "band", "bor", "bxor", "lshift", "rshift" }) do
          assert.equal(dtype, mc[name](one(dtype), 3).dtype)
          assert.error_matches(function() mc[name](one(dtype), 0.5) end, name)
        end
      end
      assert.same({ 128, 0, 0 }, { one("uint8"):lshift(7)[1], one("uint8"):lshift(8)[1], one("uint8"):lshift(256)[1] })
    end)

    it("or 64-bit cdata compares exactly with integers, on either side", function()
      local numbers = {
        0, -1, 0.5, -0.5, 127, 255.5, 256, -129, 2 ^ 31, 2 ^ 32, 2 ^ 53, 2 ^ 63, -2 ^ 63, 2 ^ 64, -1e300, math.huge,
        0 / 0, 0x20000000000001LL, -1LL, 0xffffffffffffffffULL, 0x7fffffffffffffffLL, 0x8000000000000000ULL,
      }
      for _, dtype in ipairs(device == "cpu" and elements.INTEGERS or { "uint8", "int64", "uint64" }) do
        local values = elements.edges(dtype)
        local a = elements.array(values, dtype, device)
        for name in pairs(device == "cpu" and COMPARISONS or { le = true }) do
          for _, number in ipairs(numbers) do
            local what = ("%s of %s and %s"):format(name, dtype, elements.show(number))
            elements.expect(what, mc[name](a, number), "bool", compared(name, values, number), 0, { values })
            elements.expect(what .. ", swapped", mc[name](number, a), "bool", compared(name, values, number, true), 0,
              { values })
          end
        end
      end
    end)
  end)

  it("keeps every digit of 64-bit cdata", function()
    assert.is_true((one("int64") + 0x20000000000001LL)[1] == 0x20000000000002LL)
    assert.is_true((one("uint64") + 0xfffffffffffffff0ULL)[1] == 0xfffffffffffffff1ULL)
    assert.is_true(mc.sub(0x20000000000002LL, one("int8"))[1] == 0x20000000000001LL)
  end)

  it("rounds float16 after every operation of a chain", function()
    local big = mc.full({ 1 }, 2048, { dtype = "float16", device = device }):eval()
    assert.same({ 2048, math.huge }, { (big + 1 + 1):item(), (big * 32 / 32):item() })
  end)
end)
