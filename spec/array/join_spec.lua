local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"
local plain = require "spec.support.plain"

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end

  describe("concat and stack", function()
    it("join any layouts along any axis", function()
      local p, q = plain.random(Random.new(1), { 2, 3 }), plain.random(Random.new(2), { 2, 3 })
      local pieces = { plain.array(p, device, "uint8", "strided"), plain.array(q, device, "int8", "column-major") }
      for axis, shape in ipairs({ { 2, 2, 3 }, { 2, 2, 3 }, { 2, 3, 2 } }) do
        local expected = plain.new(shape, function(at) return plain.get(table.remove(at, axis) == 1 and p or q, at) end)
        assert.same(expected, plain.of(mc.stack(pieces, axis)))
      end
      for axis, shape in ipairs({ { 4, 3 }, { 2, 6 } }) do
        assert.same(plain.new(shape, function(at)
          if at[axis] <= p.shape[axis] then return plain.get(p, at) end
          at[axis] = at[axis] - p.shape[axis]
          return plain.get(q, at)
        end), plain.of(mc.concat(pieces, axis - 3)))
      end
      assert.equal("int16", mc.concat(pieces).dtype)
    end)

    it("take thousands of pieces, some empty", function()
      local pieces, expected, whole = {}, {}, mc.arange(1, 5000, 1, { device = device }):eval()
      for n = 1, 5000 do
        pieces[n] = whole:slice({ n, n - n % 2 })
        if n % 2 == 0 then expected[n / 2] = n end
      end
      assert.same(expected, mc.concat(pieces):totable())
    end)

    it("broadcast the pieces of a stack", function()
      local stacked = mc.stack({ array(9), array({ 1, 2 }), array({ { 3 }, { 4 } }) }, -1)
      assert.same({ { { 9, 1, 3 }, { 9, 2, 3 } }, { { 9, 1, 4 }, { 9, 2, 4 } } }, stacked:totable())
    end)

    it("do not store the coordinates of a field", function()
      local x = mc.arange(1, 512, 1, { device = device }):eval()
      local pieces = { x:reshape({ 512, 1, 1 }), x:unsqueeze(2), x }
      local before = mc.stats().live_bytes
      local points = mc.stack(pieces, -1)
      x[7] = 0
      assert.same({ { 512, 512, 512, 3 }, { 7, 300, 512 } }, { points.shape, points[7][300][512]:totable() })
      assert.is_true(mc.stats().live_bytes - before < 2 ^ 20)
    end)

    it("give a lazy result that acts as a stored one", function()
      local row = mc.arange(1, 600, 1, { device = device, dtype = "int32" })
      local joined = mc.concat({ row:broadcast({ 5, 600 }), array(0.5):broadcast({ 4, 600 }) })
      local expected = plain.new({ 9, 600 }, function(at) return at[1] <= 5 and at[2] or 0.5 end)
      assert.same(expected, plain.of(joined))
      joined:flatten()[601], expected.values[601] = -1, -1
      assert.same(expected, plain.of(joined))
    end)

    it("refuse what does not fit", function()
      local a = array({ { 1, 2 } })
      fails('"odd" of shape {1, 1} does not match', mc.concat, { a, array({ { 1 } }):named("odd") })
      fails("{3} does not match the pieces before it, of shape {1, 2}", mc.stack, { a, array({ 1, 2, 3 }) })
      fails("at least one", mc.stack, {})
      fails("entry 2 is 5", mc.concat, { a, 5 })
      fails("without gaps", mc.concat, { a, nil, a })
      fails("no axis 4", mc.stack, { a }, 4)
    end)
  end)

  it("pads in each mode, also wider than the array", function()
    local p = plain.random(Random.new(3), { 3, 3 }, 99)
    for mode, sources in pairs({
      constant = { 0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0 },
      edge = { 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3 },
      reflect = { 2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3 },
      symmetric = { 2, 3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1 },
      wrap = { 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1 },
    }) do
      local options = { mode = mode, value = mode == "constant" and -7 or nil }
      local expected = plain.new({ 12, 4 }, function(at)
        local i, j = sources[at[1]], sources[at[2] + 5]
        return i * j == 0 and -7 or plain.get(p, { i, j })
      end)
      for _, layout in ipairs(plain.LAYOUTS) do
        assert.same(expected, plain.of(plain.array(p, device, "int16", layout):pad({ { 5, 4 }, { 0, 1 } }, options)))
      end
    end
    assert.same({ 4, 4, 4 }, array({ 4 }):pad(1, { mode = "reflect" }):totable())
    assert.same({ 0, 0, 0 }, array({}):pad({ 1, 2 }):totable())
    fails("only with a constant", mc.pad, array({}), 1, { mode = "edge" })
    fails("at least 0", mc.pad, array({ 1 }), -1)
    fails('did you mean "reflect"', mc.pad, array({ 1 }), 1, { mode = "reflekt" })
    fails("2 pairs", mc.pad, array({ 1 }), { { 1, 1 }, { 1, 1 } })
  end)

  it("rolls along axes or in row-major order", function()
    local a = array({ { 1, 4 }, { 2, 5 }, { 3, 6 } }):transpose()
    assert.same({ { 3, 1, 2 }, { 6, 4, 5 } }, a:roll(7, 2):totable())
    assert.same({ { 5, 6, 4 }, { 2, 3, 1 } }, a:roll({ 1, -1 }, { 1, -1 }):totable())
    assert.same({ { 6, 1, 2 }, { 3, 4, 5 } }, a:roll(1):totable())
    assert.same({ a:totable(), {} }, { a:roll(0, 1):totable(), array({}):roll(3):totable() })
    fails("2 shifts for 1 axes", mc.roll, a, { 1, 2 }, 1)
  end)
end)
