-- The adjoints of random kernels, against finite differences. MOONCUBE_SEEDS asks for more of them.
local devices = require "spec.support.devices"
local effort = require "spec.support.effort"
local gradients = require "spec.support.gradients"
local kernels = require "spec.support.kernels"
local mc = require "mooncube"

local THREADS, SEEDS = 4, tonumber(os.getenv("MOONCUBE_SEEDS")) or 4

effort.optimise_kernels_less()

devices.each(function(device)
  for seed = 1, SEEDS + math.ceil(SEEDS / 2) do
    local options = seed <= SEEDS and { smooth = true, bodies = 2 } or { smooth = true, bodies = 1, block = THREADS }
    local tags = (seed > 1 and " #slow" or "") .. (options.block and " #blocks #nosanitize" or "")
    it("differentiates the random kernel of seed " .. seed .. tags, function()
      local fn, placed = kernels.load(kernels.source(seed, options), mc), { device = device }
      local kernel = mc.kernel(fn, { block = options.block })
      local x, w, start, scale, count = kernels.arguments(seed, THREADS, options)
      gradients.check(function(rows, weights, before)
        local out = before:copy()
        kernel:launch({ THREADS }, rows, weights, out, scale, count)
        return out
      end, mc.array(x, placed), mc.array(w, placed), mc.array(start, placed) + 0.3)
    end)
  end
end)
