---How everything is timed: wall clock around a finished call that allocates its output, the median after a warm-up.
local mc = require "mooncube"

local measure = {}

local LEAST_RUNS, MOST_RUNS, ENOUGH_SECONDS = 3, 15, 1
-- LuaJIT compiles during the first few dozen calls, which would show in a call of under a millisecond.
local LEAST_SECONDS = 0.05

---The caller does the warm-up.
---@param run fun(): any
---@param release fun(result: any) not timed
---@return number seconds
function measure.median_time(run, release)
  local times, total = {}, 0
  while #times < LEAST_RUNS or total < (#times < MOST_RUNS and ENOUGH_SECONDS or LEAST_SECONDS) do
    mc.synchronize()
    local start = mc.clock()
    local result = run()
    mc.synchronize()
    local seconds = mc.clock() - start
    release(result)
    times[#times + 1], total = seconds, total + seconds
  end
  table.sort(times)
  return (times[math.floor((#times + 1) / 2)] + times[math.ceil((#times + 1) / 2)]) / 2
end

---Bytes read plus bytes written a second, when copying an array far larger than any cache.
---@param device string
---@return number
function measure.copy_rate(device)
  local bytes = device == "cpu" and 2 ^ 29 or 2 ^ 32
  local source = mc.ones({ bytes / 4 }, { dtype = "float32", device = device }):eval()
  local function copy() return source:copy():eval() end
  copy():free()
  local seconds = measure.median_time(copy, mc.free)
  source:free()
  mc.release_memory()
  return 2 * bytes / seconds
end

---@param run fun(): any
---@return any result
---@return integer bytes the most memory in use during the call, above what was before
function measure.peak(run)
  mc.release_memory()
  local before = mc.stats({ reset_peak = true }).live_bytes
  local result = run()
  mc.synchronize()
  return result, mc.stats().peak_bytes - before
end

---@class bench.Timing
---@field seconds number
---@field scratch_bytes integer the most memory in use during a call, less its input and output
---@field outcome bench.Outcome

---@param job bench.Job
---@return bench.Timing
function measure.job(job)
  local result, taken = measure.peak(job.run)
  local outcome = job.inspect(result)
  job.release(result)

  return {
    seconds = measure.median_time(job.run, job.release) / (job.calls or 1),
    scratch_bytes = taken - outcome.output_bytes,
    outcome = outcome,
  }
end

return measure
