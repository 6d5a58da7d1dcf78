local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.each(function(device)
  local function on(dtype) return { device = device, dtype = dtype } end

  it("makes identity matrices", function()
    assert.same({ { 1, 0 }, { 0, 1 } }, mc.eye(2, on()):totable())
    assert.same({ { true, false }, { false, true }, { false, false } }, mc.eye(3, 2, on("bool")):totable())
    assert.same({ 0, 0 }, mc.eye(0, on()).shape)
  end)

  it("counts like a for loop", function()
    for _, range in ipairs({ { 1, 5, 1 }, { 5, 1, -2 }, { 1, 0, 1 }, { 3, 3, -1 }, { 0, 1.2, 0.25 }, { 1, 0.5, 1 } }) do
      local expected = {}
      for x = range[1], range[2], range[3] do expected[#expected + 1] = x end
      assert.same(expected, mc.arange(range[1], range[2], range[3], on()):totable())
    end
    assert.same({ -1, 0, 1 }, mc.arange(-1, 1, on("int8")):totable())
    assert.is_true(mc.arange(2ULL ^ 64 - 1, 2ULL ^ 64 - 3, -1, on("uint64"))[3] == 2ULL ^ 64 - 3)
    assert.is_true(mc.arange(2LL ^ 62, 2LL ^ 62 + 1, on("int64"))[2] == 2LL ^ 62 + 1)
  end)

  it("ends exactly on the last value under a decimal step", function()
    for tenths = 1, 200 do
      for _, first in ipairs({ 0, -7, 10001 }) do
        local last = (first + tenths) / 10
        local a = mc.arange(first / 10, last, 0.1, on())
        assert.same({ tenths + 1, last }, { #a, a[#a] })
      end
    end
    assert.equal(3, #mc.arange(0, 0.3 - 1e-12, 0.1, on()))
    assert.equal(99999 * 0.1, mc.arange(0, 1e4, 0.1, on())[100000])
  end)

  it("spaces values evenly between exact ends", function()
    local a = mc.linspace(0.1, 0.7, 50, on()):totable()
    assert.same({ 0.1, 0.7 }, { a[1], a[50] })
    for n = 1, 50 do assert.near(0.1 + 0.6 * (n - 1) / 49, a[n], 1e-15) end
    assert.equal(mc.array(a, on("float32")):tobytes(), mc.linspace(0.1, 0.7, 50, on("float32")):tobytes())
    assert.same({ -1.5e308, 0, 1.5e308 }, mc.linspace(-1.5e308, 1.5e308, 3, on()):totable())
    assert.same({ { 2 }, {} }, { mc.linspace(2, 3, 1, on()):totable(), mc.linspace(2, 3, 0, on()):totable() })
    assert.same({ -1, -1, 0, 0, 1 }, mc.linspace(-1, 1, 5, on("int32")):totable())
  end)

  it("makes grids whose axes follow the arguments", function()
    local line = mc.array({ 1, 2 }, on())
    local x, y = mc.meshgrid(line, { 7, 8, 9 }, on())
    line[1] = 0
    assert.same({ { 1, 1, 1 }, { 2, 2, 2 } }, x:totable())
    assert.same({ { 7, 8, 9 }, { 7, 8, 9 } }, y:totable())
  end)
end)

it("refuses sequences that cannot be made", function()
  assert.error_matches(function() mc.arange(1, 2, 0) end, "arange: the step cannot be 0")
  assert.error_matches(function() mc.arange(5) end, "the last value must be a number")
  assert.error_matches(function() mc.arange(0, 1, 1e-300) end, "too small")
  assert.error_matches(function() mc.arange(0, 256, { dtype = "uint8" }) end, "uint8 does not hold")
  assert.error_matches(function() mc.linspace(0, math.huge, 3) end, "must be finite")
  assert.error_matches(function() mc.meshgrid(mc.eye(2)) end, "argument 1 must have one axis")
end)
