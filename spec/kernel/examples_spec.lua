local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

-- The example's first frame, from array operations.
local function gray_scott(size)
  local line = mc.arange(1, size) - size / 2
  local x, y, z = mc.meshgrid(line, line, line)
  local is_inside = (x * x + y * y + z * z):lt(7 ^ 2)
  local u, v = is_inside:where(0.5, 1), is_inside:where(0.5 * mc.random.uniform(x.shape, { seed = 1 }), 0)
  local function laplacian(a)
    local sum = -6 * a
    for axis = 1, 3 do sum = sum + a:roll(1, axis) + a:roll(-1, axis) end
    return sum
  end
  for _ = 1, 400 do
    local eaten = u * v * v
    u = (u + 0.12 * laplacian(u) - eaten + 0.037 * (1 - u)):eval()
    v = (v + 0.06 * laplacian(v) + eaten - 0.097 * v):eval()
  end
  return v
end

devices.each(function(device)
  local function run(name, ...)
    return process.check({ process.luajit, "examples/" .. name, ... }, { env = { MOONCUBE_DEVICE = device } })
  end

  it("grows and meshes a pattern in examples/reaction_diffusion.lua", function()
    local frames = {}
    for path, triangles, mean in run("reaction_diffusion.lua", files.temp_dir(), "20", "2"):gmatch(
      "([^\n]+): (%d+) triangles, mean concentration (%S+)") do
      assert.equal(84 + 50 * triangles, #files.read(path))
      frames[#frames + 1] = { triangles = tonumber(triangles), mean = tonumber(mean) }
    end
    local v = gray_scott(20)
    assert.equal(2, #frames)
    assert.is_true(frames[1].triangles > 1000)
    assert.near(v:mean():item(), frames[1].mean, 1e-5)
    assert.near(#mc.marching_cubes(v, 0.2, { closed = true }).faces, frames[1].triangles, 20)
  end)

  it("keeps the energy while two clusters fall together in examples/nbody.lua #blocks #nosanitize", function()
    local gaps, energies = {}, {}
    for gap, energy in run("nbody.lua", "300", "150"):gmatch("are (%S+) apart, energy (%S+)") do
      gaps[#gaps + 1], energies[#energies + 1] = tonumber(gap), tonumber(energy)
    end
    assert.equal(6, #gaps)
    -- As two points would, with a mass of 1 between them, that pass each other at 0.3.
    assert.near((1 / gaps[1] ^ 2 - 0.3 ^ 2 / gaps[1]) * 1.5 ^ 2 / 2, gaps[1] - gaps[6], 0.08)
    assert.is_true(energies[1] < -0.1)
    assert.near(energies[1], energies[6], 2e-4)
  end)

  it("nears the exact solution in examples/finite_elements.lua, as the square of the spacing", function()
    local errors = {}
    for found in run("finite_elements.lua"):gmatch("largest error (%S+)") do errors[#errors + 1] = tonumber(found) end
    assert.is_true(errors[3] < 0.005)
    assert.near(4, errors[1] / errors[2], 0.4)
    assert.near(4, errors[2] / errors[3], 0.2)
  end)
end)
