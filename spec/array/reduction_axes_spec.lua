-- Reductions along any axes of any layout.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local fields = require "spec.support.fields"
local harness = require "spec.support.reduction_harness"

local AXES = { { 1 }, { 2 }, { 3 }, { 1, 2 }, { 3, 1 }, { 2, 3 }, { 1, 2, 3 } }
local SHAPES = {
  { 3, 4, 5 }, { 1, 1, 1 }, { 2, 1, 513 }, { 4097, 1, 3 }, { 17, 33, 9 }, { 2, 700, 3 }, { 1, 2, 33000 },
  { 35, 31, 37 }, { 11000, 3, 2 },
}

devices.each(function(device)
  for row, name in ipairs(harness.NAMES) do
    it(name .. " agrees with a loop", function()
      local random = Random.new(row)
      for _, shape in ipairs(SHAPES) do
        local size = shape[1] * shape[2] * shape[3]
        if device == "cpu" or random:chance(0.5) then
          local dtype = random:pick({ "float32", "float64" })
          local values = harness.draw(random, name, dtype, size)
          local a = elements.array(values, dtype, device, shape)
          for _ = 1, device ~= "cpu" and 1 or size < 6000 and 12 or 3 do
            local view = harness.rearranged(a, random:pick(fields.ORDERS), random:pick({ 1, 1, -1, 2 }))
            harness.check(name, view, values, random:pick(AXES))
          end
        end
      end
    end)
  end

  it("reduces a broadcast, and eight axes", function()
    local a = elements.array({ 1, 5, 2 }, "float64", device, { 3, 1 }):broadcast({ 2, 3, 2 })
    for _, name in ipairs({ "sum", "argmax" }) do
      for _, axes in ipairs(AXES) do harness.check(name, a, { 1, 1, 5, 5, 2, 2, 1, 1, 5, 5, 2, 2 }, axes) end
    end
    local values = harness.draw(Random.new(1), "sum", "float64", 256)
    harness.check("sum", elements.array(values, "float64", device, { 2, 2, 2, 2, 2, 2, 2, 2 }), values, { 1, 3, 5, 7 })
  end)
end)
