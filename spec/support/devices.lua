-- Runs the same specs on the CPU and on a GPU.
local busted = require "busted"
local mc = require "mooncube"

local devices = { has_gpu = #mc.devices() > 1 }

-- A describe block tagged #cuda. Without a GPU it is pending, or a failure if MOONCUBE_REQUIRE_GPU is 1.
function devices.on_gpu(name, body)
  busted.describe(name .. " #cuda", function()
    if devices.has_gpu then
      body("cuda")
    elseif os.getenv("MOONCUBE_REQUIRE_GPU") == "1" then
      busted.it("finds a GPU", function() mc.zeros({ 1 }, { device = "cuda" }) end)
    else
      busted.pending("needs a GPU")
    end
  end)
end

-- Calls `body(device)` in one describe block for "cpu" and one for "cuda".
function devices.each(body)
  busted.describe("on cpu", function() body("cpu") end)
  devices.on_gpu("on cuda", body)
end

return devices
