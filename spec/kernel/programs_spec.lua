local devices = require "spec.support.devices"
local kernels = require "spec.support.kernels"
local mc = require "mooncube"

-- MOONCUBE_SEEDS=500 makes a long run.
local SEEDS = tonumber(os.getenv("MOONCUBE_SEEDS")) or 6

devices.each(function(device)
  describe("random kernels", function()
    for seed = 1, SEEDS do
      it(("give the bits of plain Lua, for seed %d%s"):format(seed, seed > 2 and " #slow" or ""), function()
        kernels.compare(mc, seed, device)
      end)
    end

    for seed = 1, math.ceil(SEEDS / 6) do
      it(("in blocks give the bits of plain Lua, for seed %d #blocks #nosanitize"):format(seed), function()
        kernels.compare(mc, seed, device, { block = ({ 40, 7, 64, 4, 100 })[(seed - 1) % 5 + 1], bodies = 1 })
      end)
    end

    it("that are smooth give moderate values, which a small change of the input changes little #slow", function()
      local options, placed = { smooth = true, bodies = 2 }, { device = device }
      for seed = 1, math.ceil(SEEDS / 4) do
        local kernel = mc.kernel(kernels.load(kernels.source(seed, options), mc))
        local x, w, zeros, scale, count = kernels.arguments(seed, 8, options)
        local function run(shift)
          local out = mc.array(zeros, placed)
          kernel:launch({ 8 }, mc.array(x, placed) + shift, mc.array(w, placed) + shift, out, scale, count)
          return out
        end
        local out = run(0)
        assert.is_true(out:abs():lt(100):all())
        assert.is_true(mc.allclose(run(1e-9), out, { atol = 1e-5, rtol = 0 }))
      end
    end)
  end)
end)
