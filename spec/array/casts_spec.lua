-- Every cast, against the same conversion in plain Lua.
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local harness = require "spec.support.operation_harness"

-- Ends of ranges, and values that a conversion in two steps would round twice.
local AWKWARD = {
  127.9, 128, -128.9, -129, 255.5, 256, -0.9, 32767.5, 32768, -32769, 65519.99, 65520, 65536, 2 ^ 31, -2 ^ 31 - 1,
  2 ^ 31 - 0.5, 2 ^ 32, 2 ^ 63, -2 ^ 63, 2 ^ 63 - 1024, 2 ^ 64, 2 ^ 64 - 2048, 1 + 2 ^ -11, 1 + 2 ^ -11 + 2 ^ -40,
  1 + 3 * 2 ^ -11, 1 + 2 ^ -24, 2 ^ -25, 2 ^ -25 + 2 ^ -60, 1e-50, -1e-50, 2049LL, 2051LL, 0x4000004000000001LL,
}

devices.each(function(device)
  for _, from in ipairs(elements.DTYPES) do
    it("casts " .. from .. " to every type", function()
      local values = harness.operands({ from })[1]
      for _, value in ipairs(AWKWARD) do values[#values + 1] = elements.cast(value, from) end
      local source = elements.array(values, from, device)
      for _, to in ipairs(elements.DTYPES) do
        local wanted = {}
        for index, value in ipairs(values) do wanted[index] = elements.cast(value, to) end
        elements.expect(from .. " as " .. to, source:astype(to), to, wanted, 0, { values })
      end
    end)
  end
end)
