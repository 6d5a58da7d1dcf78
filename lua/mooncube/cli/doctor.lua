---`mooncube doctor`: what this installation can do on this machine.
local mc = require "mooncube"

local ffi = require "ffi"
local native = require "mooncube.core.native"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.core.runtime"

local C = native.C

---@param name string
---@param text string
local function row(name, text) report.say("%-16s %s", name, text) end

---@param device integer
---@return string
local function describe_device(device)
  local info = ffi.new("mc_device_info") --[[@as any]]
  native.call("doctor", C.mc_device_describe, device, info)
  local format = device == C.MC_CPU and "instruction set %s, %.1f GiB" or "%s, %.1f GiB"
  return format:format(ffi.string(info.model), tonumber(info.memory_bytes) / 2 ^ 30)
end

---A GPU that cannot be used stops no command on the CPU, so it is no failure.
---@param device integer
---@return string
local function judge_gpu(device)
  local verdict = ffi.new("mc_gpu_verdict") --[[@as any]]
  if C.mc_gpu_judge(device, verdict) ~= C.MC_OK or C.mc_device_check(device) ~= C.MC_OK then
    return "none: " .. ffi.string(C.mc_last_error())
  end
  return describe_device(device) .. ", " .. ffi.string(verdict.text)
end

---@return string
local function thread_count()
  local count = ffi.new("int[1]")
  native.call("doctor", C.mc_get_threads, count)
  return tostring(count[0])
end

---@return string
local function default_device() return runtime.device_name(runtime.device("doctor")) end

---@return string
local function cache_folder()
  local path = ffi.new("char[4096]")
  if C.mc_cache_folder(path, ffi.sizeof(path)) then return ffi.string(path) end
  return "none; set MOONCUBE_CACHE to keep compiled kernels"
end

---The two programs lie in one folder.
local function print_helpers()
  local path = ffi.new("const char *[1]")
  local status = C.mc_check_dicom_helper(path)
  row("DICOM helper", status == C.MC_OK and ffi.string(path[0]) or "none: " .. ffi.string(C.mc_last_error()))
  local hdf5 = ffi.string(path[0]):gsub("[^/]*$", "mooncube-hdf5", 1)
  local program, problem = io.open(hdf5, "rb")
  if program then program:close() end
  row("HDF5 helper", program and hdf5 or "none: " .. problem)
end

local function print_features()
  report.say("")
  report.say("Optional parts:")
  local index = 0
  while C.mc_optional_feature(index) ~= nil do
    local part = C.mc_optional_feature(index)
    local state = part.present and "yes" or ("no; install %s and build again"):format(ffi.string(part.package))
    report.say("  %-22s %s", ffi.string(part.name), state)
    index = index + 1
  end
end

---@param operands string[]
---@return integer status FAILED if a setting would stop other commands
local function run(operands)
  if #operands > 0 then report.wrong_usage('doctor takes no argument, got "%s"', operands[1]) end
  local status = report.DONE
  local function examine(name, probe, ...)
    local healthy, text = pcall(probe, ...)
    row(name, healthy and text or "error: " .. report.cause(text))
    if not healthy then status = report.FAILED end
  end

  row("mooncube", ("%s on %s, %s"):format(mc.version, jit.version, jit.arch))
  row("library", package.searchpath("libmooncube", package.cpath) or "")
  examine("cpu", describe_device, C.MC_CPU)
  if C.mc_device_count() == 1 then examine("cuda", judge_gpu, C.MC_CUDA) end
  for device = C.MC_CUDA, C.mc_device_count() - 1 do examine(runtime.device_name(device), judge_gpu, device) end
  examine("default device", default_device)
  examine("threads", thread_count)
  row("cache folder", cache_folder())
  print_helpers()
  print_features()
  return status
end

---@type mc.cli.Command
return {
  name = "doctor",
  summary = "List the devices, settings and optional parts",
  operands = "",
  flags = {},
  run = run,
}
