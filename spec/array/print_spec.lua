-- Arrays as text.
local cost_of = require "spec.support.cost"
local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end
  local function body(a) return tostring(a):match("\n(.*)") end

  describe("tostring", function()
    it("starts with the label, shape, type and device", function()
      local a = array({ 1, 2 }, "int16"):named("pair")
      assert.equal(('array "pair" of shape {2}, int16, %s\n{1, 2}'):format(a.device), tostring(a))
      assert.equal(("2.5 (float64, %s)"):format(a.device), tostring(array(2.5)))
      assert.equal("{}", body(mc.zeros({ 3, 0 }, { device = device })))
    end)

    it("lines up the decimal points", function()
      assert.equal("{{  1.5 , -20   },\n {100   ,   0.25}}", body(array({ { 1.5, -20 }, { 100, 0.25 } })))
    end)

    it("spells booleans, 64-bit integers and non-finite numbers", function()
      assert.equal("{true, false}", body(array({ 1, 0 }):gt(0)))
      assert.equal("{18446744073709551615}", body(array({ 0xffffffffffffffffULL }, "uint64")))
      assert.equal("{inf, -inf, nan, 0.1}", body(array({ 1, -1, 0, 1 }, "float32") / array({ 0, 0, 0, 10 }, "float32")))
    end)

    it("shows the corners of a huge lazy array without computing the rest", function()
      local line = mc.arange(1, 1e5, 1, { dtype = "int64", device = device })
      local cost, text = cost_of(function() return body(line:unsqueeze(2) * line) end)
      assert.is_true(#text < 1000 and cost.bytes < 1e7)
      assert.matches("^{{ +1, +2, +3, %.%.%., +99998,.*\n %.%.%.,\n.* 10000000000}}$", text)
    end)

    it("wraps long rows", function()
      for line in body(mc.arange(1, 200, 1, { device = device })):gmatch("[^\n]+") do assert.is_true(#line <= 80) end
    end)
  end)
end)
