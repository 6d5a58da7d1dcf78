---Fused float32 expressions, and the fixed cost of one operation. peers/array.py builds the same inputs.
local expressions = require "bench.expressions"
local mc = require "mooncube"

local SMALL_CALLS, LOOP_STEPS = 200000, 10000

---@param result mc.Array
---@return string
local function summarize(result)
  if result.ndim == 0 then return ("%.3e"):format(result:item()) end
  return ("mean %.3e, probe %.3e"):format(result:mean():item(), result:get(3, 8))
end

---@param name string
---@param fn fun(x: mc.Array, y: mc.Array): mc.Array
---@param speedup number required on the CPU
---@return bench.Workload
local function fused(name, fn, speedup)
  return {
    name = "array/" .. name,
    targets = { cpu = { speedup = speedup }, cuda = { floor = 1.25 } },
    prepare = function(device)
      local x, y = expressions.inputs(device)
      return {
        run = function() return fn(x, y):eval() end,
        release = mc.free,
        inspect = function(result)
          return { input_bytes = 4 * (x.size + y.size), output_bytes = 4 * result.size, summary = summarize(result) }
        end,
      }
    end,
  }
end

---@type bench.Workload[]
return {
  fused("axpy", function(x, y) return 2.5 * x + y end, 2),
  fused("chain", expressions.chain, 2),
  fused("distance", function(x, y) return ((x - y) * (x - y)):sum() end, 0.85),
  fused("transposed", function(x, y) return x + y:transpose() end, 4),
  {
    name = "array/fft",
    targets = { cpu = { speedup = 0.7 }, cuda = { speedup = 0.9 } },
    prepare = function(device)
      local field = mc.random.uniform({ 256, 256, 256 }, { seed = 1, dtype = "float32", device = device }):eval()
      return {
        run = function() return field:rfft():eval() end,
        release = mc.free,
        inspect = function(terms)
          local summary = ("probe %.3e"):format(terms[3][8][2]:length():item())
          return { input_bytes = 4 * field.size, output_bytes = 4 * terms.size, summary = summary }
        end,
        peer_inputs = { field = field },
      }
    end,
  },
  {
    name = "array/small",
    targets = { cpu = { microseconds = 3 } },
    prepare = function(device)
      local x = mc.arange(1, 16, 1, { dtype = "float32", device = device }):eval()
      local y = (x * x):eval()
      return {
        calls = SMALL_CALLS,
        run = function()
          local result
          for _ = 1, SMALL_CALLS do result = (x + y):eval() end
          collectgarbage() -- so that freeing the results is timed too
          return result
        end,
        release = mc.free,
        inspect = function(result)
          return { input_bytes = 128, output_bytes = 64, summary = summarize(result:sum()) }
        end,
      }
    end,
  },
  {
    name = "array/loop",
    targets = { cpu = { speedup = 0.6 } },
    prepare = function(device)
      return {
        run = function()
          local p, v = mc.ones(30, { device = device }), mc.ones(30, { device = device })
          local energy
          for _ = 1, LOOP_STEPS do
            v = v - 0.01 * p
            p = p + 0.01 * v
            energy = p:dot(p):item()
          end
          collectgarbage()
          return energy
        end,
        release = function() end,
        inspect = function(energy)
          return { input_bytes = 480 * LOOP_STEPS, output_bytes = 480 * LOOP_STEPS, summary = ("%.6f"):format(energy) }
        end,
      }
    end,
  },
}
