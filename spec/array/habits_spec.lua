-- Calls in the manner of NumPy, Torch7 or Lua's `math` either work or say what to write.
local mc = require "mooncube"

describe("a habit from another library", function()
  it("is refused where a surplus argument would be dropped", function()
    local a = mc.ones({ 1, 3, 1 })
    for _, case in ipairs({
      { "transpose", "permute", 1, 2 },
      { "flatten", "reshape", 2 },
      { "reshape", "one list", 3, 1 },
      { "broadcast", "one list", 3, 3 },
      { "flip", "one list", 1, 2 },
      { "squeeze", "one list", 1, 3 },
      { "readonly", "copy", false },
      { "astype", "only a type", "int8", { device = "cpu" } },
      { "copy", "assign", mc.zeros({ 1, 3, 1 }) },
    }) do
      local expected = case[1] .. ": unexpected argument .*" .. case[2]
      assert.error_matches(function() mc[case[1]](a, unpack(case, 3)) end, expected)
    end
  end)

  it("points from max and min of two values to maximum and minimum", function()
    local total = mc.ones({ 3 }):sum()
    assert.error_matches(function() mc.max(total, 1) end, "use maximum")
    assert.error_matches(function() mc.min(total, total) end, "use minimum")
    assert.error_matches(function() mc.min(mc.ones({ 3 }), 255) end, "no axis 255 among 1.*use minimum")
  end)

  it("assigns a source that has more axes, if those have length 1", function()
    local a = mc.array({ { 1, 2 }, { 3, 4 } })
    a[1] = a:sum(1, { keepdims = true })
    assert.same({ { 4, 6 }, { 3, 4 } }, a:totable())
    assert.error_matches(function() a[1] = a end, "shape {2, 2} does not broadcast to {2}")
  end)
end)
