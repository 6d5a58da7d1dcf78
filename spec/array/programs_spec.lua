-- Nobody can observe laziness: random programs give the same bits however they are evaluated.
local devices = require "spec.support.devices"
local fused = require "spec.support.fused"
local run_program = require "spec.support.programs"

-- Sizes on both sides of those at which evaluation changes its plan: a block, a pass of its own, several threads.
local PLANS = {
  { shape = { 3, 3, 3 }, programs = 60, length = 60 },
  { shape = { 7, 1, 73 }, programs = 15, length = 30 },
  { shape = { 3, 9, 19 }, programs = 15, length = 30, on_gpu = true },
  { shape = { 15, 13, 21 }, programs = 5, length = 25 },
  { shape = { 17, 16, 16 }, programs = 5, length = 25, on_gpu = true },
  { shape = { 7, 31, 151 }, programs = 1, length = 20 },
  { shape = { 33, 33, 34 }, programs = 2, length = 20, on_gpu = true },
}

devices.each(function(device)
  for place, plan in ipairs(PLANS) do
    if device == "cpu" or plan.on_gpu then
      it("runs random programs on " .. table.concat(plan.shape, " x "), function()
        for number = 1, device == "cpu" and plan.programs or 1 do
          local run = number % 2 == 0 and function(...) return fused(run_program, ...) end or run_program
          run(1000 * place + number, plan.shape, plan.length, device)
        end
      end)
    end
  end
end)
