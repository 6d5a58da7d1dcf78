---A value and all its gradients, beside the time for the value alone. peers/gradient.py takes the same ones.
local expressions = require "bench.expressions"
local kernels = require "bench.kernels"
local mc = require "mooncube"
local measure = require "bench.measure"

---@param results mc.Array[]
local function release(results)
  for _, result in ipairs(results) do result:free() end
  collectgarbage() -- what the function made on the way
end

---@param f function
---@param ... mc.Array
---@return bench.Job
local function job(f, ...)
  local inputs, both, bytes = { ... }, mc.value_and_grad(f), 0
  for _, input in ipairs(inputs) do bytes = bytes + 4 * input.size end
  local function forward() return { f(unpack(inputs)) } end
  return {
    run = function()
      local results = { both(unpack(inputs)) }
      for _, result in ipairs(results) do result:eval() end
      return results
    end,
    release = release,
    inspect = function(results)
      local probe = results[2]:flatten()[math.floor(inputs[1].size / 7) + 1]
      local summary = ("value %.2e, probe %.3e"):format(results[1]:item(), probe)
      release(forward())
      local seconds = measure.median_time(forward, release)
      return { input_bytes = bytes, output_bytes = bytes, summary = summary, forward_seconds = seconds }
    end,
  }
end

---@type bench.Workload[]
return {
  {
    name = "gradient/chain",
    targets = expressions.GRADIENT_TARGETS,
    prepare = function(device)
      return job(function(x, y) return expressions.chain(x, y):sum() end, expressions.inputs(device))
    end,
  },
  {
    name = "gradient/stencil",
    targets = expressions.GRADIENT_TARGETS,
    prepare = function(device)
      local kernel, input, shape = mc.kernel(kernels.stencil, kernels.LIKE_PEERS), kernels.stencil_input(device)
      return job(function(u)
        local out = mc.empty(shape, { dtype = "float32", device = device })
        kernel:launch(shape, u, out)
        return (out ^ 2):sum()
      end, input)
    end,
  },
}
