local devices = require "spec.support.devices"
local process = require "spec.support.process"

devices.each(function(device)
  it("turns a ball into a brick in examples/fit_shape.lua", function()
    local output = process.check({ process.luajit, "examples/fit_shape.lua" }, { env = { MOONCUBE_DEVICE = device } })
    local function measures(title)
      local distance, volume, area = output:match(title .. ": RMS distance (%S+), volume (%S+), area (%S+)")
      return tonumber(distance), tonumber(volume), tonumber(area)
    end
    -- Steiner's formulas, for a box that is grown by r.
    local a, b, c, r = 1.4, 0.9, 0.5, 0.1
    local faces, edges = 2 * (a * b + b * c + c * a), math.pi * (a + b + c)
    local distance, volume, area = measures("After")
    assert.is_true(measures("Before") > 0.1 and distance < 0.005, output)
    assert.near(a * b * c + faces * r + edges * r ^ 2 + 4 / 3 * math.pi * r ^ 3, volume, 0.02)
    assert.near(faces + 2 * edges * r + 4 * math.pi * r ^ 2, area, 0.15)
  end)
end)
