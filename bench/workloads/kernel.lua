---Kernels written in Lua, and what it costs to launch and to compile one. peers/kernel.py builds the same inputs.
local kernels = require "bench.kernels"
local mc = require "mooncube"
local measure = require "bench.measure"

local IMAGE_SIDES, BODIES, LAUNCHES = { cpu = 1024, cuda = 8192 }, 65536, 100000

local function keep() end

---@param device string
---@return bench.Job
local function prepare_mandelbrot(device)
  local side, kernel = IMAGE_SIDES[device], mc.kernel(kernels.mandelbrot, kernels.LIKE_PEERS)
  local image = mc.empty({ side, side }, { dtype = "int32", device = device })
  return {
    run = function() kernel:launch({ side, side }, image, 3 / side) end,
    release = keep,
    inspect = function()
      return { input_bytes = 4 * image.size, output_bytes = 0, summary = ("mean %.2e"):format(image:mean():item()) }
    end,
  }
end

---@param device string
---@return bench.Job
local function prepare_nbody(device)
  local places = mc.arange(0, 4 * BODIES - 1, 1, { dtype = "int64", device = device })
  local bodies = ((places * places * 389 % 1000003):astype("float32") / 2 ^ 20):reshape({ BODIES, 4 }):eval()
  local pulls = mc.empty({ BODIES, 3 }, { dtype = "float32", device = device })
  local kernel = mc.kernel(kernels.nbody, { number = "float32", fast = true, block = 256 })
  return {
    run = function() kernel:launch(BODIES, bodies, pulls) end,
    release = keep,
    inspect = function()
      local summary = ("mean size %.3e"):format(pulls:abs():mean():item())
      return { input_bytes = 4 * (bodies.size + pulls.size), output_bytes = 0, summary = summary }
    end,
  }
end

---@param device string
---@param options mc.KernelOptions
---@return bench.Job
local function prepare_stencil(device, options)
  local u, shape = kernels.stencil_input(device)
  local out, kernel = mc.empty(shape, { dtype = "float32", device = device }), mc.kernel(kernels.stencil, options)
  return {
    run = function() kernel:launch(shape, u, out) end,
    release = keep,
    inspect = function()
      local summary = ("mean size %.3e, probe %.3e"):format(out:abs():mean():item(), out:get(3, 8, 5))
      return { input_bytes = 4 * (u.size + out.size), output_bytes = 0, summary = summary }
    end,
  }
end

---@param device string
---@return bench.Job
local function prepare_checked(device)
  local job = prepare_stencil(device, { number = "float32", fast = true })
  local inspect, unchecked = job.inspect, prepare_stencil(device, kernels.LIKE_PEERS)
  function job.inspect(result)
    local outcome, summary = inspect(result), unchecked.inspect(unchecked.run()).summary
    outcome.twin = { name = "unchecked", seconds = measure.median_time(unchecked.run, keep), summary = summary }
    return outcome
  end
  return job
end

---@param device string
---@param calls integer
---@param next_kernel fun(): mc.Kernel
---@return bench.Job
local function prepare_saxpy(device, calls, next_kernel)
  local x, y = mc.ones({ 16 }, { device = device }), mc.zeros({ 16 }, { device = device })
  return {
    calls = calls,
    run = function()
      for _ = 1, calls do next_kernel():launch({ 16 }, 2, x, y) end
    end,
    release = keep,
    inspect = function()
      local fault = y[16] < 2 * calls and "the kernel did not run every time" or nil
      return { input_bytes = 3 * 8 * x.size, output_bytes = 0, summary = "16 threads", fault = fault }
    end,
  }
end

---The literal makes a kernel that no cache has seen.
---@return mc.Kernel
local function new_saxpy()
  local source = "local mc = ... return function(a, x, y) local i = mc.tid() y[i] = a * x[i] + y[i] + %.17g end"
  return mc.kernel(assert(load(source:format(mc.clock() % 1)))(mc))
end

---@type bench.Workload[]
return {
  {
    name = "kernel/mandelbrot",
    targets = { cpu = { speedup = 2.8 }, cuda = { speedup = 0.95 } },
    prepare = prepare_mandelbrot,
  },
  {
    name = "kernel/stencil",
    targets = { cpu = { speedup = 0.95 }, cuda = { floor = 2 } },
    prepare = function(device) return prepare_stencil(device, kernels.LIKE_PEERS) end,
  },
  {
    name = "kernel/checked",
    targets = { cpu = { speedup = 0.77 }, cuda = { speedup = 0.77 } },
    prepare = prepare_checked,
  },
  {
    name = "kernel/nbody",
    targets = { cuda = { speedup = 0.9 } },
    prepare = prepare_nbody,
  },
  {
    name = "kernel/launch",
    targets = { cpu = { microseconds = 5 }, cuda = { microseconds = 15 } },
    prepare = function(device)
      local saxpy = new_saxpy()
      return prepare_saxpy(device, LAUNCHES, function() return saxpy end)
    end,
  },
  {
    name = "kernel/compile",
    targets = { cpu = { milliseconds = 500 }, cuda = { milliseconds = 500 } },
    prepare = function(device) return prepare_saxpy(device, 1, new_saxpy) end,
  },
}
