local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fields = require "spec.support.fields"
local mc = require "mooncube"

local NAN, INF = 0 / 0, math.huge

-- A nested table of the given shape whose elements count up from 1.
local function counting(shape)
  local count = 0
  local function build(axis)
    if axis > #shape then
      count = count + 1
      return count
    end
    local list = {}
    for i = 1, shape[axis] do list[i] = build(axis + 1) end
    return list
  end
  return build(1)
end

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end

  describe("making an array", function()
    it("takes its shape from nested tables, and float64 by default", function()
      local a = array({ { 1, 2, 3 }, { 4, 5, 6.5 } })
      assert.same({ { 2, 3 }, "float64", 2, 6, 2 }, { a.shape, a.dtype, a.ndim, a.size, #a })
      assert.matches("^" .. device, a.device)
      assert.same({ { 1, 2, 3 }, { 4, 5, 6.5 } }, a:totable())
      assert.is_true(mc.is_array(a))
      assert.is_false(mc.is_array({ 1 }) or mc.is_array(1LL) or mc.is_array(nil))
    end)

    it("fills it", function()
      local options = { dtype = "int16", device = device }
      assert.same({ { 0, 0 } }, mc.zeros({ 1, 2 }, options):totable())
      assert.same({ 1, 1 }, mc.ones({ 2 }, options):totable())
      assert.same({ -7, -7 }, mc.full({ 2 }, -7, options):totable())
      local model = mc.empty({ 2, 1 }, options)
      assert.same({ { 0 }, { 0 } }, mc.zeros_like(model):totable())
      local ones = mc.ones_like(model)
      assert.same({ { { 1 }, { 1 } }, "int16", model.device }, { ones:totable(), ones.dtype, ones.device })
    end)

    it("gives zeros also in memory that was used before", function()
      for _, size in ipairs({ 100, 300000 }) do
        mc.full({ size }, 255, { dtype = "uint8", device = device }):eval():free()
        assert.is_true(mc.zeros({ size }, { dtype = "uint8", device = device }):tobytes() == ("\0"):rep(size))
      end
    end)

    it("allows no axes, no elements and eight axes", function()
      local single = mc.full({}, 3, { device = device })
      assert.same({ {}, 0, 1, 3 }, { single.shape, single.ndim, single.size, single:item() })
      local none = mc.zeros({ 2, 0 }, { device = device })
      assert.same({ 0, "", { {}, {} } }, { none.size, none:tobytes(), none:totable() })
      local deep = counting({ 2, 1, 2, 1, 2, 1, 2, 2 })
      assert.same(deep, array(deep):totable())
    end)

    it("keeps the bytes of every type", function()
      for _, dtype in ipairs(fields.DTYPES) do
        local bytes = ("\1\0\0\1\1\0"):rep(fields.item_size(dtype))
        local a = mc.from_string(bytes, { 2, 3 }, { dtype = dtype, device = device })
        assert.same({ dtype, bytes }, { a.dtype, a:tobytes() })
      end
    end)

    it("refuses what has no shape, or too much of one", function()
      local cycle = {}
      cycle[1] = cycle
      local tables = { { { 1, 2 }, { 3 } }, { { 1 }, { 2, 3 } }, { 1, { 2 } }, { { 1 }, 2 }, { "1" }, cycle }
      for _, nested in ipairs(tables) do
        assert.error_matches(function() array(nested) end, "array: ")
      end
      local shapes = { { -1 }, { 1.5 }, { NAN }, { 1, 1, 1, 1, 1, 1, 1, 1, 1 }, { 2 ^ 32, 2 ^ 32 }, { 2 ^ 53, 256 } }
      for _, shape in ipairs(shapes) do
        assert.error_matches(function() mc.zeros(shape, { device = device }) end, "zeros: ")
      end
      assert.error_matches(function() mc.from_string("abc", { 2 }, { dtype = "int16", device = device }) end, "3")
    end)
  end)

  describe("elements", function()
    it("hold the ends of every integer range", function()
      for dtype, ends in pairs({
        int8 = { -128, 127 },
        int16 = { -32768, 32767 },
        int32 = { -2 ^ 31, 2 ^ 31 - 1 },
        int64 = { -2 ^ 53, 2 ^ 53 },
        uint8 = { 0, 255 },
        uint16 = { 0, 65535 },
        uint32 = { 0, 2 ^ 32 - 1 },
        bool = { false, true },
      }) do
        assert.same(ends, array(ends, dtype):totable())
      end
    end)

    it("come as cdata beyond 2^53", function()
      local signed = array({ 9007199254740993LL, -9223372036854775807LL }, "int64")
      assert.same({ "9007199254740993LL", "-9223372036854775807LL" }, { tostring(signed[1]), tostring(signed[2]) })
      assert.equal("18446744073709551615ULL", tostring(array({ 0xffffffffffffffffULL }, "uint64"):totable()[1]))
    end)

    it("round to the nearest float16 or float32, ties to even", function()
      local random = Random.new(1)
      local values = { 2049, 2051, 65519, 65520, 2 ^ -25, 3 * 2 ^ -25, 1 + 2 ^ -11 + 2 ^ -40, -INF }
      for _ = 1, 500 do table.insert(values, random:uniform(-1, 1) * 2 ^ random:integer(-28, 18)) end
      for _, dtype in ipairs({ "float16", "float32" }) do
        local expected = {}
        for i, value in ipairs(values) do expected[i] = fields.round(value, dtype) end
        assert.same(expected, array(values, dtype):totable())
        assert.same(expected, array(values):astype(dtype):totable())
      end
    end)

    it("are read and written by index, from 1", function()
      local a = array({ { 1, 2 }, { 3, 4 }, { 5, 6 } })
      assert.same({ 3, 6, { 3, 4 } }, { a[2][1], a:get(3, 2), a[2]:totable() })
      a[1][2] = 20
      a:set(2, 1, 30)
      a[3] = 0
      assert.same({ { 1, 20 }, { 30, 4 }, { 0, 0 } }, a:totable())
      assert.equal(4, mc.get(a, 2, 2))
    end)

    it("are not reached by any other index", function()
      local a = array({ 1, 2, 3 })
      for _, index in ipairs({ 1.999, 0, 4, -1, NAN, INF, 2 ^ 32 + 1 }) do
        assert.has_error(function() return a[index] end)
        assert.has_error(function() a[index] = 9 end)
        assert.has_error(function() a:get(index) end)
        assert.has_error(function() a:set(index, 9) end)
      end
      assert.has_error(function() a:get(1, 1) end)
      assert.has_error(function() a:item() end)
      assert.has_error(function() a[1] = "9" end)
      assert.same({ 1, 2, 3 }, a:totable())
    end)

    it("are shown by tostring, which cuts a large array short", function()
      assert.matches("1%.5.*%-2.*30.*4", tostring(array({ { 1.5, -2 }, { 30, 4 } })))
      assert.is_true(#tostring(mc.zeros({ 300, 300 }, { device = device })) < 3000)
    end)
  end)

  describe("a view", function()
    it("slices with both ends included, clamped like string.sub", function()
      local text = "\1\2\3\4\5"
      local a = mc.from_string(text, { 5 }, { dtype = "uint8", device = device })
      for first = -7, 7 do
        for last = -7, 7 do assert.equal(text:sub(first, last), a:slice({ first, last }):tobytes()) end
      end
    end)

    it("slices with steps, also backwards", function()
      local a = array({ 1, 2, 3, 4, 5 })
      assert.same({ 1, 3, 5 }, a:slice({ 1, -1, 2 }):totable())
      assert.same({ 5, 3, 1 }, a:slice({ -1, 1, -2 }):totable())
      assert.same({ 5, 4, 3, 2, 1 }, a:slice({ 6, -9, -1 }):totable())
      assert.same({}, a:slice({ -9, 1, -1 }):totable())
      assert.error_matches(function() a:slice({ 1, 5, 0 }) end, "step")
      assert.same({ 3, 6 }, array(counting({ 2, 3 })):slice({}, -1):totable())
    end)

    it("rearranges axes", function()
      local a = array(counting({ 2, 3 }))
      assert.same({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, a:transpose():totable())
      assert.same({ { 3, 2, 1 }, { 6, 5, 4 } }, a:flip(-1):totable())
      assert.same({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, a:reshape({ 3, 2 }):totable())
      assert.same({ 1, 4, 2, 5, 3, 6 }, a:transpose():flatten():totable())
      assert.same({ { 2, 1, 3 }, { 2, 3, 1 } }, { a:unsqueeze(2).shape, a:unsqueeze(-1).shape })
      assert.same({ 2, 3 }, a:unsqueeze(1):unsqueeze(3):squeeze().shape)
      assert.same({ { 1, 2, 3 }, { 1, 2, 3 } }, a[1]:broadcast({ 2, 3 }):totable())
      assert.same({ 4, 2, 3 }, array(counting({ 2, 3, 4 })):permute({ 3, 1, 2 }).shape)
      assert.error_matches(function() a:permute({ 1, 1 }) end, "permute: ")
      assert.error_matches(function() a:reshape({ 4 }) end, "reshape: ")
      assert.error_matches(function() a:broadcast({ 3, 3 }) end, "broadcast: ")
      assert.error_matches(function() a:flip(3) end, "flip: ")
    end)

    it("holds the same elements in any order, with any steps and flips", function()
      for seed = 1, device == "cpu" and 60 or 6 do
        local random = Random.new(seed)
        local shape = { random:integer(1, 5), random:integer(1, 40), random:integer(1, 70) }
        local dtype = random:pick({ "uint8", "int16", "float32", "int64" })
        local field = fields.new(shape, dtype, function() return random:integer(0, 255) end)
        local view = fields.array(field, device, {
          order = fields.ORDERS[seed % 6 + 1],
          step = { random:integer(1, 2), random:integer(1, 2), random:integer(1, 3) },
          flip = { random:chance(0.5), random:chance(0.5), random:chance(0.5) },
        })
        local expected = fields.array(field, "cpu"):tobytes()
        assert.is_true(view:tobytes() == expected and view:copy():tobytes() == expected, "seed " .. seed)
        assert.equal(field.at(shape[1] - 1, 0, shape[3] - 1), view:get(shape[1], 1, shape[3]))
      end
    end)

    it("shares its parent's memory both ways", function()
      local a = array(counting({ 2, 3 }))
      local turned, flat = a:transpose():flip(1), a:flatten()
      turned:set(1, 2, 60)
      a:set(1, 1, 10)
      assert.same({ 60, 10, { 10, 2, 3, 4, 5, 60 } }, { a:get(2, 3), turned:get(3, 1), flat:totable() })
    end)

    it("refuses writes when read-only, broadcast or a reshaped copy", function()
      local a = array(counting({ 2, 3 }))
      for _, view in ipairs({ a:readonly()[1], a:transpose():flatten(), a[1]:slice({ 1, 1 }):broadcast({ 3 }) }) do
        assert.error_matches(function() view[1] = 9 end, "read%-only")
        assert.error_matches(function() view:assign(9) end, "read%-only")
      end
      assert.same(counting({ 2, 3 }), a:totable())
    end)

    it("passes a label on to errors", function()
      local row = array(counting({ 2, 3 })):named("100%s density")[1]
      assert.error_matches(function() return row[4] end, "100%s density", 1, true)
    end)

    it("outlives its parent, collected or freed", function()
      local parent = array(counting({ 2, 3 }))
      local views = { parent[2], array(counting({ 2, 3 }))[2] }
      parent:free()
      mc.release_memory()
      array({ { 0, 0, 0 }, { 0, 0, 0 } }):eval()
      for _, view in ipairs(views) do assert.same({ 4, 5, 6 }, view:totable()) end
    end)
  end)

  describe("assign", function()
    it("broadcasts and casts", function()
      local a = mc.zeros({ 2, 3 }, { dtype = "int16", device = device })
      a:assign(array({ 1.9, -2.9, 3 }))
      a:slice({}, 3):assign(7)
      assert.same({ { 1, -2, 7 }, { 1, -2, 7 } }, a:totable())
      assert.error_matches(function() a:assign(array({ 1, 2 })) end, "assign: ")
    end)

    it("reads all of an overlapping source before it writes", function()
      local a = array(counting({ 5000 }))
      a:slice({ 2, -1 }):assign(a:slice({ 1, -2 }))
      a:assign(a:flip(1))
      for i, value in ipairs(a:totable()) do assert(value == math.max(5000 - i, 1), i) end
      local square = array(counting({ 2, 2 }))
      square:assign(square:transpose())
      assert.same({ { 1, 3 }, { 2, 4 } }, square:totable())
    end)
  end)

  describe("a conversion", function()
    it("never aliases, whichever side is written", function()
      local a = array({ 1, 2 })
      local results = { a:copy(), a:astype("float64"), a:to(device), a:to("cpu") }
      a[1] = 9
      for _, result in ipairs(results) do
        result[2] = 7
        assert.same({ 1, 7 }, result:totable())
      end
      assert.same({ 9, 2 }, a:totable())
      assert.is_true(rawequal(a, a:eval()))
    end)

    it("truncates and saturates from float to integer, with 0 for NaN", function()
      local a = array({ 1.9, -1.9, 1e30, -1e30, INF, NAN })
      assert.same({ 1, -1, 127, -128, 127, 0 }, a:astype("int8"):totable())
      assert.same({ 1, 0, 2 ^ 32 - 1, 0, 2 ^ 32 - 1, 0 }, a:astype("uint32"):totable())
      local wide = a:astype("int64")
      assert.same({ "9223372036854775807LL", "-9223372036854775808LL" }, { tostring(wide[3]), tostring(wide[4]) })
      assert.same({ true, false, true }, array({ 0.5, 0, NAN }):astype("bool"):totable())
    end)

    it("wraps from integer to integer", function()
      assert.same({ 0, 255, 44 }, array({ 256, -1, 300 }, "int32"):astype("uint8"):totable())
    end)

    it("keeps the bits in bitcast", function()
      assert.same({ 0x3f800000, 0xc0000000 }, array({ 1, -2 }, "float32"):bitcast("uint32"):totable())
      assert.error_matches(function() array({ 1 }):bitcast("int32") end, "bitcast: ")
    end)
  end)

  it("raises for an array used after free, which may be called twice", function()
    local a = array({ 1, 2 })
    a:free()
    a:free()
    for _, use in ipairs({
      function() return a[1] end,
      function() a[1] = 0 end,
      function() return a.shape end,
      function() return #a end,
      function() a:totable() end,
      function() a:copy() end,
      function() a:flip(1) end,
      function() array({ 1, 2 }):assign(a) end,
    }) do
      assert.error_matches(use, "free")
    end
  end)
end)
