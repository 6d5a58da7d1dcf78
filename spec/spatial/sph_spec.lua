local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

devices.each(function(device)
  it("breaks a dam in examples/sph.lua #nosanitize", function()
    local output = process.check({ process.luajit, "examples/sph.lua", files.temp_dir(), "7", "3" },
      { env = { MOONCUBE_DEVICE = device } })
    local fronts, heights = { 0.5 }, { 0.25 } -- the column is a cube of half a metre, which holds 125 litres
    for path, seconds, front, height in output:gmatch("([^\n]+): (%S+) s, [^\n]* front at (%S+) m, centre (%S+) m") do
      local water = mc.load_mesh(path, { device = "cpu" })
      assert.is_true(water:is_closed())
      assert.near(0.125, water:volume(), 0.035)
      assert.is_true(tonumber(front) < 0.5 + 2 * math.sqrt(9.81 * 0.5) * seconds) -- Ritter's, for shallow water
      assert.is_true(tonumber(front) > fronts[#fronts] and tonumber(height) < heights[#heights])
      fronts[#fronts + 1], heights[#heights + 1] = tonumber(front), tonumber(height)
    end
    assert.equal(4, #fronts)
    assert.is_true(fronts[4] > 0.9)
  end)
end)
