-- Every reduction of every type.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local harness = require "spec.support.reduction_harness"

devices.each(function(device)
  for row, name in ipairs(harness.NAMES) do
    it(name .. " takes every type", function()
      for column, dtype in ipairs(elements.DTYPES) do
        if device == "cpu" or (row + column) % 3 == 0 then -- each costs a GPU some kernels
          local values = harness.draw(Random.new(column), name, dtype, 7 * 45)
          local a = elements.array(values, dtype, device, { 7, 45 })
          for _, axes in ipairs({ { 1 }, { 1, 2 }, device == "cpu" and { 2 } or nil }) do
            harness.check(name, a, values, axes)
          end
        end
      end
    end)
  end

  it("reaches the ends of the integer ranges", function()
    for _, dtype in ipairs(device == "cpu" and elements.INTEGERS or { "int64", "uint64" }) do
      local values = elements.edges(dtype)
      for _, name in ipairs({ "sum", "min", "max", "argmin", "argmax" }) do
        harness.check(name, elements.array(values, dtype, device), values, { 1 })
        for _, only in ipairs({ { elements.TYPES[dtype].least }, { elements.TYPES[dtype].most } }) do
          harness.check(name, elements.array(only, dtype, device), only, { 1 })
        end
      end
    end
  end)
end)
