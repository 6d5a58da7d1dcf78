-- The adjoints of random kernels, against finite differences. MOONCUBE_SEEDS asks for more of them.
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local kernels = require "spec.support.kernels"
local mc = require "mooncube"

local THREADS, OPTIONS = 4, { smooth = true, bodies = 2 }

devices.each(function(device)
  for seed = 1, tonumber(os.getenv("MOONCUBE_SEEDS")) or 4 do
    it("differentiates the random kernel of seed " .. seed .. (seed > 1 and " #slow" or ""), function()
      local kernel, placed = mc.kernel(kernels.load(kernels.source(seed, OPTIONS), mc)), { device = device }
      local x, w, start, scale, count = kernels.arguments(seed, THREADS, OPTIONS)
      gradients.check(function(rows, weights, before)
        local out = before:copy()
        kernel:launch({ THREADS }, rows, weights, out, scale, count)
        return out
      end, mc.array(x, placed), mc.array(w, placed), mc.array(start, placed) + 0.3)
    end)
  end
end)
