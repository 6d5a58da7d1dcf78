local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"
local plain = require "spec.support.plain"

local function affine(x, gain, bias) return x * gain + bias end

local SHAPE = { 2, 3, 4 }
local OPERATIONS = {
  { op = affine, params = { 0.5 }, plain = affine },
  { op = "sub", plain = function(x, s) return x - s end },
  { op = "clamp", params = { 7 }, plain = function(x, s) return math.min(math.max(x, s), 7) end },
}
local FORMS = {
  everywhere = {},
  ["at positions"] = { at = { 24, 1, 7, 7, 14, 24 } },
  ["at no position"] = { at = {} },
  ["along an axis"] = { along = -2, kept = { 1, 3 }, scalars = { { 1, 2, 3, 4 }, { 5, 6, 0, 2 } } },
  ["along two axes"] = { along = { 3, 1 }, kept = { 2 }, scalars = { 3, 1, 2 } },
  ["along an axis at positions"] = { along = { 2, 3 }, kept = { 1 }, scalars = { 2, 5 }, at = { 13, 12, 12 } },
}

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end

  local function verify(operation, form, layout, target)
    local p, old = plain.random(Random.new(1), SHAPE), plain.random(Random.new(2), SHAPE)
    local a, out, listed = plain.array(p, device, "float32", layout), nil, {}
    if target == "in place" then out = a end
    if target == "in place" or target == "new" then old = p else out = plain.array(old, device, "float32", target) end
    for _, position in ipairs(form.at or {}) do listed[position] = true end
    local expected = plain.new(SHAPE, function(at, n)
      local scalar = form.scalars or 3
      for _, axis in ipairs(form.kept or {}) do scalar = scalar[at[axis]] end
      if form.at and not listed[n] then return old.values[n] end
      return operation.plain(p.values[n], scalar, unpack(operation.params or {}))
    end)
    local options = { out = out, at = form.at, along = form.along, params = operation.params }
    local result = mc.transform(operation.op, a, form.scalars or 3, options)
    assert.same({ expected, "float32" }, { plain.of(result), result.dtype }, layout .. " to " .. target)
    assert.is_true(target == "new" or rawequal(result, out))
    if target ~= "in place" then assert.same(p, plain.of(a)) end
  end

  describe("transform", function()
    for name, form in pairs(FORMS) do
      it("agrees with plain loops " .. name, function()
        for _, operation in ipairs({ unpack(OPERATIONS, 1, device == "cpu" and #OPERATIONS or 1) }) do
          for _, layout in ipairs(plain.LAYOUTS) do
            for _, target in ipairs({ "new", "in place", unpack(plain.LAYOUTS) }) do
              verify(operation, form, layout, target)
            end
          end
        end
      end)
    end

    it("calls a function once, and never aliases its input", function()
      local a, calls = array({ 1, 2 }), 0
      local result = mc.transform(function(x)
        calls = calls + 1
        return x
      end, a, 0)
      result[1] = 9
      assert.same({ 1, { 1, 2 } }, { calls, a:totable() })
    end)

    it("types a list of scalars as it would each of them", function()
      local a = array({ { 1 }, { 2 } }, "uint8")
      for dtype, scalar in pairs({ int32 = 300, int64 = 2 ^ 40, float64 = 0.5 }) do
        local result = mc.transform("sub", a, { scalar, 1 }, { along = 2 })
        assert.same({ dtype, { { 1 - scalar }, { 1 } } }, { result.dtype, result:totable() })
      end
    end)

    it("does nothing to an empty array", function()
      local a = mc.zeros({ 0, 3 }, { device = device })
      assert.same({ 0, 3 }, mc.transform("add", a, {}, { along = 2, out = a }).shape)
      assert.same({ 0, 3 }, mc.transform("add", a, { 1, 2, 3 }, { along = 1, at = {} }).shape)
    end)

    it("reaches positions past 32 bits", function()
      local a = mc.empty({ 2 ^ 16 + 1, 2 ^ 16 }, { dtype = "uint8", device = device })
      a:set(2 ^ 16 + 1, 2 ^ 16, 5)
      mc.transform("add", a:transpose(), 2, { at = { a.size }, out = a:transpose() })
      assert.equal(7, a:get(2 ^ 16 + 1, 2 ^ 16))
    end)

    it("changes nothing when it fails", function()
      local a = array({ { 1, 2, 3 }, { 4, 5, 6 } }):named("grid")
      fails('transform: index 7 is out of range, as a flat position in the array "grid" of shape {2, 3}',
        mc.transform, "add", a, 1, { at = { 1, 7 }, out = a })
      fails("expected scalars of shape {2}", mc.transform, "add", a, { 1, 2, 3 }, { along = 2, out = a })
      fails("expected one scalar", mc.transform, "add", a, a[1], { out = a })
      fails("does not match", mc.transform, "add", a[1], 1, { out = a })
      fails("read-only", mc.transform, "add", a, 1, { out = a:readonly() })
      fails('did you mean "add"', mc.transform, "addd", a, 1, { out = a })
      fails("must give an array", mc.transform, function() end, a, 1, { out = a })
      fails("does not broadcast", mc.transform, function(x) return x:transpose() end, a, 1, { out = a })
      assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, a:totable())
    end)
  end)
end)
