local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local process = require "spec.support.process"

local function assert_line(output, title, expected, tolerance)
  local numbers = {}
  for word in assert(output:match(title .. ": ([^\n]+)"), output):gmatch("%-?[%d.]+") do
    numbers[#numbers + 1] = tonumber(word)
  end
  matrices.assert_near(expected, numbers, tolerance, 1)
end

devices.each(function(device)
  local function run(name)
    return process.check({ process.luajit, "examples/" .. name }, { env = { MOONCUBE_DEVICE = device } })
  end

  it("finds the plane in examples/pca.lua", function()
    local output = run("pca.lua")
    assert_line(output, "Deviations", { 3, 1, 0.05, 0.05, 0.05 }, 0.04)
    assert_line(output, "true axes", { 1, 1 }, 0.001)
    assert_line(output, "two components", { 0.05 * math.sqrt(3) }, 0.002)
  end)

  it("finds the motion in examples/align.lua, and never a reflection", function()
    local output = run("align.lua")
    assert_line(output, "Paired", { 130, 1, 4, -1, 0.5 }, 0.001)
    assert_line(output, "Unpaired", { 12, 1, 4, -1, 0.5 }, 0.001)
    assert_line(output, "Mirrored", { 130, 1, 4, -1, 0.5 }, 1.5) -- the thin axis is given up
  end)
end)
