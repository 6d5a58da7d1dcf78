---The kernels that workloads launch.
local mc = require "mooncube"

local kernels = {}

---The peers contract multiplications and additions, and check no index.
---@type mc.KernelOptions
kernels.LIKE_PEERS = { number = "float32", fast = true, checked = false }

local CUBE_SIDES, MODULUS = { cpu = 256, cuda = 512 }, 1021

---@param out mc.Array
---@param step number
function kernels.mandelbrot(out, step)
  local i, j = mc.tid()
  local cx, cy, x, y, n = (j - 1) * step - 2, (i - 1) * step - 1.5, 0, 0, 0
  while n < 256 and x * x + y * y <= 4 do
    x, y, n = x * x - y * y + cx, 2 * x * y + cy, n + 1
  end
  out[i][j] = n
end

---@param u mc.Array
---@param out mc.Array
function kernels.stencil(u, out)
  local i, j, k = mc.tid()
  local around = u[i][j + 1][k + 1] + u[i + 2][j + 1][k + 1] + u[i + 1][j][k + 1] + u[i + 1][j + 2][k + 1]
  out[i][j][k] = around + u[i + 1][j + 1][k] + u[i + 1][j + 1][k + 2] - 6 * u[i + 1][j + 1][k + 1]
end

---@param bodies mc.Array a position and a mass in each row
---@param pulls mc.Array
function kernels.nbody(bodies, pulls)
  local i, lane, tile = mc.tid(), mc.lane(), mc.shared({ mc.block_dim(), 4 })
  local own, pull = mc.copy(bodies[i]), mc.vec(0, 0, 0)
  for first = 0, #bodies - 1, #tile do
    tile[lane] = bodies[first + lane]
    mc.barrier()
    for k = 1, #tile do
      local x, y, z = tile[k].x - own.x, tile[k].y - own.y, tile[k].z - own.z
      local nearness = 1 / math.sqrt(x * x + y * y + z * z + 0.01)
      pull = pull + mc.vec(x, y, z) * (tile[k].w * nearness * nearness * nearness)
    end
    mc.barrier()
  end
  pulls[i] = pull
end

---@param device string
---@return mc.Array u multiples of 1/1024, which every library computes alike
---@return integer[] shape of the launch and its output
function kernels.stencil_input(device)
  local n = CUBE_SIDES[device]
  local places = mc.arange(0, (n + 2) ^ 3 - 1, 1, { dtype = "int32", device = device })
  local u = (places % MODULUS * 389 % MODULUS):astype("float32") / 1024
  return u:reshape({ n + 2, n + 2, n + 2 }):eval(), { n, n, n }
end

return kernels
