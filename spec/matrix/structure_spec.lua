local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.each(function(device)
  for _, dtype in ipairs({ "int16", "float16", "float64" }) do
    it("takes matrices of " .. dtype .. " apart and puts them together", function()
      local a = mc.array({ { 1, 2, 3 }, { 4, 5, 6 } }, { dtype = dtype, device = device })
      local function check(expected, got)
        assert.same({ dtype, a.device, expected }, { got.dtype, got.device, got:totable() })
      end
      check({ 1, 5 }, a:get_diag())
      check({ 1, 5 }, a:transpose():get_diag())
      check({ { { 1, 0 }, { 0, 2 } }, { { 4, 0 }, { 0, 5 } } }, a:slice({}, { 1, 2 }):diag())
      check({ { 0, -3, 2 }, { 3, 0, -1 }, { -2, 1, 0 } }, a:skew()[1])
      check(a:totable(), mc.from_rows(a[1], a[2]))
      check({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, mc.from_columns({ a[1], a[2] }))
      check({ { { 1, 2, 3 }, { 1, 2, 3 } }, { { 4, 5, 6 }, { 1, 2, 3 } } }, mc.from_rows(a, a[1]))
      assert.same({ 6, 15 }, a:diag():trace():totable())
    end)
  end

  it("keeps zeros beside an infinity", function()
    local v = mc.array({ math.huge, 1, 2 }, { device = device })
    assert.same({ math.huge, 0, 0 }, v:diag():totable()[1])
    assert.same({ 0, 0, 0 }, v:skew():get_diag():totable())
  end)
end)
