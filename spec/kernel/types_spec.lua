local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end

  -- The values that `fn(...)` gives in one thread, as elements of this type.
  local function results(dtype, fn, options, ...)
    local out, count = mc.zeros({ 8 }, { dtype = dtype, device = device }), array({ 0 })
    mc.kernel(function(...)
      local values = { fn(...) }
      for n, value in ipairs(values) do out[n] = value end
      count[1] = #values
    end, options):launch({ 1 }, ...)
    return out:slice({ 1, count[1] }):totable()
  end

  local function float32(number) return mc.float32(number) end

  describe("integers in a kernel", function()
    it("are elements of integer arrays and int64 values, whose + - * % wrap", function()
      assert.same({ 2LL ^ 53 + 1, 2LL ^ 60 - 1, 2LL ^ 54 + 2, 0, -2LL ^ 63 }, results("int64", function(a)
        return mc.int64(mc.tid()) + 2 ^ 53, a[1] * a[1] - 1, (a[2] * 2 ^ 53 + 2) % (a[1] * a[1]), a[1] * a[1] * a[1],
          mc.int64(2 ^ 62) * (mc.tid() + 1)
      end, nil, array({ 2 ^ 30, 2, 0 }, "int32")))
    end)

    it("stay so in a variable that starts from a literal, whatever the kernel's number is", function()
      local expected = 7LL
      for _, byte in ipairs({ 200, 3, 77, 91, 255 }) do expected = (expected * 1000003 + byte) % 1000000000039LL end
      for _, number in ipairs({ "float32", "float64" }) do
        assert.same({ tonumber(expected), 16777219 * 3 }, results("int64", function(bytes)
          local hash, count = 7, 16777214
          for n = 1, #bytes do hash, count = (hash * 1000003 + bytes[n]) % 1000000000039, count + 1 end
          return hash, count * 3
        end, { number = number }, array({ 200, 3, 77, 91, 255 }, "uint8")))
      end
    end)

    it("floor their quotients and remainders, and give 0 for a divisor of 0", function()
      local out = mc.zeros({ 4, 2 }, { dtype = "int64", device = device })
      mc.kernel(function(a, b)
        local i = mc.tid()
        out[i][1], out[i][2] = mc.floordiv(a[i], b[i]), a[i] % b[i]
      end):launch({ 4 }, array({ -7, 7, -1, 5 }, "int32"), array({ 2, -2, 2, 0 }, "int32"))
      assert.same({ { -4, 1 }, { -4, -1 }, { -1, 1 }, { 0, 0 } }, out:totable())
    end)

    it("give a number under / and ^", function()
      local function divide(a) return a[1] / a[2], (a[2] + 1) ^ -1, a[1] / 0 end
      assert.same({ 1 / 3, 1 / 4, math.huge }, results("float64", divide, nil, array({ 1, 3 }, "int8")))
      assert.equal(float32(1 / 3), results("float64", divide, { number = "float32" }, array({ 1, 3 }, "int8"))[1])
    end)

    it("come from conversions, which truncate and saturate", function()
      assert.same({ -2, 255, 0, float32(0.1) }, results("float64", function(a)
        return mc.int32(a[1]), mc.uint8(a[2]), mc.int64(a[3]), mc.float32(a[4])
      end, nil, array({ -2.9, 300, 0 / 0, 0.1 })))
    end)
  end)

  describe("floats in a kernel", function()
    it("give their type to the literals and number arguments that they meet", function()
      local product = float32(3 * float32(0.1))
      assert.same({ product, product, 1, 3 * 0.1 }, results("float64", function(x, tenth)
        return x[1] * 0.1, x[1] * tenth, x[2] == tenth and 1 or 0, mc.float64(x[1]) * tenth
      end, nil, array({ 3, 0.1 }, "float32"), 0.1))
    end)

    it("meet float64 data with all the digits of a literal or argument, in a float32 kernel", function()
      assert.same({ 3 * 0.1, 3 * 0.1 }, results("float64", function(x, tenth)
        return x[1] * 0.1, x[1] * tenth
      end, { number = "float32" }, array({ 3 }), 0.1))
    end)

    it("join in a variable", function()
      assert.same({ 2 ^ 24, 2 ^ 24 + 2, 1.5 }, results("float64", function(narrow, wide)
        local first, second, third = mc.float32(0), 0, mc.tid()
        for n = 1, #narrow do
          first = first + narrow[n]
          second = second + (n == 1 and narrow[n] or wide[n])
          if n == 3 then third = third + 0.5 end
        end
        return first, second, third
      end, nil, array({ 2 ^ 24, 1, 1 }, "float32"), array({ 0, 1, 1 })))
    end)

    it("compare exactly with integers", function()
      assert.same({ true, false }, results("bool", function(x, n)
        return x[1] < n[1], x[1] == n[1]
      end, nil, array({ 2 ^ 24 }, "float32"), array({ 2 ^ 24 + 1 }, "int32")))
    end)
  end)

  describe("an index", function()
    local a = array({ 10, 20, 30, 40 })

    it("may come from floor, a number argument, or a loop between two", function()
      assert.same({ 30, 40, 50, 1.5 }, results("float64", function(x, shift, first)
        local sum = 0
        for n = first, shift do sum = sum + a[n] end
        return a[math.floor(x[1]) + 1], a[mc.tid() + shift], sum, shift / 2
      end, nil, array({ 2.9 }), 3, 2))
    end)

    it("makes an argument an integer even where numbers are float32", function()
      assert.same({ 20 }, results("float64", function(far)
        return a[far - 2 ^ 30 + mc.tid()]
      end, { number = "float32" }, 2 ^ 30 + 1))
    end)

    it("may be any float that is whole, and no other", function()
      local out = array({ 0 })
      local by_data = mc.kernel(function(x) out[1] = a[x[1] / 2] end)
      local by_argument = mc.kernel(function(n) out[1] = a[n] end)
      by_data:launch({ 1 }, array({ 6 }))
      assert.equal(30, out[1])
      by_argument:launch({ 1 }, 2)
      assert.equal(20, out[1])
      for _, launch in ipairs({
        function() by_data:launch({ 1 }, array({ 3 })) end,
        function() by_argument:launch({ 1 }, 1.5) end,
        function() mc.kernel(function() out[1] = a[1.5] end):launch({ 1 }) end,
      }) do
        assert.error_matches(function()
          launch()
          mc.synchronize()
        end, "types_spec.lua:%d+: index 1.5 is not a whole number")
      end
    end)

    it("is out of range where floor meets NaN", function()
      assert.error_matches(function()
        results("float64", function(x) return a[math.floor(x[1])] end, nil, array({ 0 / 0 }))
      end, "out of range")
    end)
  end)
end)
