local devices = require "spec.support.devices"
local mc = require "mooncube"
local native = require "mooncube.core.native"

local function bytes_in_use()
  collectgarbage()
  collectgarbage()
  return 1024 * collectgarbage("count") + native.C.mc_native_bytes() - mc.stats().live_bytes
end

devices.each(function(device)
  describe("a gradient's tape", function()
    local OPERATIONS = 1500
    for name, case in pairs({
      ["tiny arrays"] = { 30, function(y, x) return (y * x):sin() + 1 end },
      ["lazy arrays"] = { 300, function(y, x) return (y * x):sin() + x end },
      ["sums and products"] = { 30, function(y, x) return y:dot(x) * x:mean() end },
    }) do
      it("takes under 1 KB an operation beside the elements, for " .. name, function()
        local taken
        mc.grad(function(x)
          local y, before = x, bytes_in_use()
          for _ = 1, OPERATIONS / 3 do y = case[2](y.ndim == 0 and x or y, x) end
          taken = bytes_in_use() - before
          return x:sum()
        end)(mc.full(case[1], 0.5, { device = device }))
        assert(taken < 1000 * OPERATIONS, ("%.0f bytes"):format(taken / OPERATIONS))
      end)
    end
  end)
end)
