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

  it("is led to our name for it, and never to a far one", function()
    local a = mc.ones({ 2, 2 })
    local function advice(fn) return select(2, pcall(fn)):match("unknown [^;]*;? ?(.*)") end
    assert.equal('did you mean "clamp"?', advice(function() return mc.clip end))
    assert.equal('did you mean "length"?', advice(function() return a.norm end))
    assert.equal('did you mean "transpose"?', advice(function() return a.T end))
    assert.equal('did you mean "normal"?', advice(function() return mc.random.randn end))
    assert.equal('did you mean "float64"?', advice(function() return a:astype("double") end))
    assert.matches("argument before the options", advice(function() return a:sum({ axis = 1 }) end))
    assert.matches('^the choices are "device", "dtype"$', advice(function() return mc.ones(1, { order = "F" }) end))
    for _, name in ipairs({ "schur", "kron", "x", "polyfit" }) do
      assert.equal("", advice(function() return mc[name] end))
    end
  end)
end)

describe("a table with a gap", function()
  it("is refused wherever the nil is, however it was built", function()
    for length = 2, 20 do
      for gap = 1, length - 1 do
        local texts, filled = {}, {}
        for n = 1, length do texts[n], filled[n] = n == gap and "nil" or n, n end
        filled[gap] = nil
        for _, list in ipairs({ filled, assert(loadstring("return {" .. table.concat(texts, ",") .. "}"))() }) do
          assert.error_matches(function() mc.array(list) end, ("at %%[%d%%], got nil"):format(gap))
          assert.error_matches(function() mc.array({ list, list }) end, ("at %%[1%%]%%[%d%%], got nil"):format(gap))
        end
      end
    end
  end)

  it("is refused if it counts from 0, but not for a named field", function()
    assert.error_matches(function() mc.array({ [0] = 1, 2, 3 }) end, "counts from 1, but has an entry at %[0%]")
    assert.same({ 1, 2 }, mc.array({ 1, 2, n = 2 }):totable())
  end)
end)

describe("a comparison of arrays", function()
  local function sampled(body)
    local source = "local mc, lt = ... local function below(v) return v:lt(1) end return function(x, y, no) %s end"
    local formula = assert(loadstring(source:format(body)))(mc, mc.lt)
    return mc.sample(function(x, y) return (formula(x, y, false)) end, { shape = { 3, 1, 1 } }).data:flatten():totable()
  end

  for _, body in ipairs({
    "return x:lt(1) and 1 or 0",
    "return x:gt(0) and x:lt(1)",
    "return x:gt(1) or x:gt(0)",
    "return mc.where(not x:isnan(), 1, 0)",
    "if mc.logical_and(x, y) then return 1 end return 0",
    "if not lt(x, 1) then return 1 end return 0",
    "if y and below(x) then return 1 end return 0",
    "local a, b = x:gt(0), x:lt(1)\nlocal c = x + 1\nreturn a and b",
    "local m m = x:sum():lt(0)\nif m then return 1 end",
    "while x:sum():gt(9) do return 1 end",
    "assert(x:gt(5)) return x",
    "assert(x:gt(5), 'too small') return x",
  }) do
    it("is refused in: " .. body, function()
      assert.error_matches(function() sampled(body) end, "any array as true.*where.*logical_and")
    end)
  end

  for _, body in ipairs({
    "return x:lt(1)",
    "return y and x:lt(1) or x:gt(1)",
    "return no and x:gt(1) or x:lt(1)",
    "local m = y and x:lt(1) if m then return m end",
    "local m if y then m = x:lt(1) end return m or 0",
    "local m = x:lt(1) m = m:any() return m and x:lt(1) or 0",
    "if x:lt(1):any() and mc.gt(2, 1) then return x:lt(1) end",
    "return assert(x:lt(1))",
  }) do
    it("works in: " .. body, function() assert.same({ true, false, false }, sampled(body)) end)
  end
end)
