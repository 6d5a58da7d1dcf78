---Devices, threads, memory and time.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local native = require "mooncube.core.native"

local C = native.C

---The public functions.
local api = {}
local runtime = { api = api }

local default_device ---@type integer?

---@param operation string
---@param name any
---@return integer
local function parse_device(operation, name)
  if name == "cpu" then return C.MC_CPU end
  local ordinal = name == "cuda" and 0 or type(name) == "string" and tonumber(name:match("^cuda:(%d%d?%d?)$"))
  if not ordinal then
    errors.raise(operation, 'unknown device %s; the devices are "cpu", "cuda" and "cuda:N"', errors.show(name))
  end
  native.call(operation, C.mc_device_check, C.MC_CUDA + ordinal)
  return C.MC_CUDA + ordinal
end

---The number in C of a usable device.
---@param operation string
---@param name any nil for the default device
---@return integer
function runtime.device(operation, name)
  if type(name) ~= "nil" then return parse_device(operation, name) end
  if not default_device then
    local wanted = (os.getenv("MOONCUBE_DEVICE") or ""):match("%S.-%f[%s%z]") or "cpu"
    default_device = parse_device(operation .. ": MOONCUBE_DEVICE", wanted:lower())
  end
  return default_device
end

---@param device integer
---@return string
function runtime.device_name(device) return ffi.string(C.mc_device_name(device)) end

---The names of the usable devices, "cpu" first.
---@return string[]
function api.devices()
  local names, verdict = { "cpu" }, ffi.new("mc_gpu_verdict")
  for device = C.MC_CUDA, C.mc_device_count() - 1 do
    if C.mc_gpu_judge(device, verdict) == C.MC_OK then names[#names + 1] = runtime.device_name(device) end
  end
  return names
end

---Sets the device that new arrays go to unless told otherwise.
---@param name string
function api.set_device(name) default_device = parse_device("set_device", name) end

---Sets how many CPU threads a call may use, and gives the number before.
---@param count integer
---@return integer previous
function api.set_threads(count)
  local previous = ffi.new("int[1]", 1)
  C.mc_get_threads(previous) -- fails only on a bad MOONCUBE_THREADS, which this call overrides
  native.call("set_threads", C.mc_set_threads, check.integer("set_threads", "the count", count, 1, 1024))
  return previous[0]
end

---Waits for the work queued on every GPU in use.
function api.synchronize() native.check("synchronize", C.mc_synchronize()) end

---Seconds on a monotonic wall clock.
---@return number
function api.clock() return C.mc_clock() end

---Bounds the bytes that arrays and scratch may take on all devices together. nil, 0 or `math.huge` lifts it.
---@param bytes? number
function api.set_memory_limit(bytes)
  if type(bytes) == "nil" or rawequal(bytes, math.huge) then bytes = 0 end
  bytes = math.ceil(check.finite("set_memory_limit", "the limit", bytes))
  native.call("set_memory_limit", C.mc_set_memory_limit, check.integer("set_memory_limit", "the limit", bytes, 0))
end

---Collects garbage and returns the memory kept for reuse to the system.
function api.release_memory()
  collectgarbage()
  collectgarbage()
  C.mc_release_cached()
end

---@class mc.Stats
---@field live_bytes integer array data and scratch, on all devices
---@field peak_bytes integer the most that `live_bytes` has been
---@field cached_bytes integer freed, and kept for reuse
---@field launches integer passes over data on the CPU, kernel launches on a GPU
---@field compilations integer run-time compilations; a cache hit is not one

local STATS_OPTIONS = check.names("reset_peak")

---Counters for the whole process. With `reset_peak`, the peak starts again after this reading.
---@param options? { reset_peak?: boolean }
---@return mc.Stats
function api.stats(options)
  options = check.options("stats", options, STATS_OPTIONS)
  local counters, stats = ffi.new("mc_stats"), {}
  C.mc_get_stats(counters)
  for _, name in ipairs({ "live_bytes", "peak_bytes", "cached_bytes", "launches", "compilations" }) do
    stats[name] = tonumber(counters[name])
  end
  if check.flag("stats", "reset_peak", options.reset_peak) then C.mc_reset_peak() end
  return stats
end

return runtime
