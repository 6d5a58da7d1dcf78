---Solves Poisson's equation in a cube that repeats. Each wave is its own Laplacian but for a factor, so the solver is
---one division between two Fourier transforms. The source is chosen so that the answer is known.
---Usage: luajit examples/poisson.lua
local mc = require "mooncube"

local SIDE = 2 * math.pi

---The function with a mean of zero whose Laplacian is `source`.
---@param source mc.Array three axes, with a mean of zero
---@param spacing number
---@return mc.Array
local function solve_poisson(source, spacing)
  local shape, grid = source.shape, { spacing = spacing }
  local fx, fy, fz = mc.meshgrid(mc.fftfreq(shape[1], grid), mc.fftfreq(shape[2], grid), mc.rfftfreq(shape[3], grid))
  local factors = -(2 * math.pi) ^ 2 * (fx * fx + fy * fy + fz * fz)
  local inverses = factors:eq(0):where(0, 1 / factors)
  return (source:rfft() * inverses:unsqueeze(-1)):irfft({ length = shape[3] })
end

for _, samples in ipairs({ 9, 18, 36 }) do
  local line = mc.arange(0, samples - 1) * (SIDE / samples)
  local x, y, z = mc.meshgrid(line, line, line)
  local exponent = x:sin() + y:cos() + z:sin()
  local exact = exponent:exp()
  local source = (x:cos() ^ 2 + y:sin() ^ 2 + z:cos() ^ 2 - exponent) * exact
  local worst = (solve_poisson(source, SIDE / samples) - (exact - exact:mean())):abs():max()
  print(("%d samples a side: largest error %.2e"):format(samples, worst:item()))
end
