---The whole command, from starting the process to a PLY file, beside merely unpacking its input or, on a
---GPU, beside the CPU.
local folder = require "bench.folder"
local geometry = require "bench.geometry"
local mc = require "mooncube"
local measure = require "bench.measure"
local process = require "spec.support.process"

local quote = process.quote
local MRI, LEVEL = geometry.MRI, geometry.LEVEL
local PROGRAM = debug.getinfo(1, "S").source:match("^@(.*)/") .. "/../../bin/mooncube"

---@param line string
local function execute(line)
  local status = os.execute(line)
  assert(status == 0 or status == true, line .. " failed")
end

---@param path string
---@return string
local function take(path)
  local file = assert(io.open(path, "rb"))
  local bytes = file:read("*a")
  file:close()
  os.remove(path)
  return bytes
end

---@param device string
---@param output string
---@param cache? string the folder of compiled kernels
local function mesh_mri(device, output, cache)
  execute(("%s %s mesh %s --level %s --device %s -o %s >/dev/null 2>&1"):format(
    cache and "MOONCUBE_CACHE=" .. quote(cache) or "", quote(PROGRAM), quote(MRI), LEVEL, device, quote(output)))
end

---@param bytes number
---@return string
local function summarize(bytes) return ("%.1f MB unpacked"):format(bytes / 1e6) end

---@return bench.Peer
local function time_zcat()
  local counter = assert(io.popen("zcat " .. quote(MRI) .. " | wc -c")) -- also the warm-up
  local bytes = counter:read("*n")
  counter:close()
  local function unpack_only() execute("zcat " .. quote(MRI) .. " >/dev/null") end
  return { name = "zcat", seconds = measure.median_time(unpack_only, function() end), summary = summarize(bytes) }
end

---@param output string
---@return bench.Outcome
local function inspect(output)
  local written, scan = take(output), mc.load_volume(MRI, { device = "cpu" })
  mc.marching_cubes(scan, LEVEL):save(output)
  return {
    input_bytes = scan.data.size + #written,
    output_bytes = 0, -- the other process takes none of this one's memory
    summary = summarize(scan.data.size),
    fault = written ~= take(output) and "mesh:save writes another file" or nil,
    twin = time_zcat(),
  }
end

---The command on a GPU, beside the same on the CPU.
---@param name string
---@param is_cold boolean whether each run starts with no compiled kernel
---@return bench.Workload
local function on_gpu(name, is_cold)
  local function prepare(device)
    local reason = geometry.why_no_mri()
    if reason then return nil, reason end
    local output, cache = folder.path("mri.ply"), folder.path(name .. "-cache")
    local function on_cpu() mesh_mri("cpu", output) end
    return {
      run = function() mesh_mri(device, output, cache) end,
      inspect = function()
        local written, seconds = take(output), measure.median_time(on_cpu, function() end)
        local summary = ("%.1f MB written"):format(#written / 1e6)
        return {
          input_bytes = #written,
          output_bytes = 0,
          summary = summary,
          fault = written ~= take(output) and "the CPU writes another file" or nil,
          twin = { name = "--device cpu", seconds = seconds, summary = summary },
        }
      end,
      release = function()
        os.remove(output)
        if is_cold then process.check({ "rm", "-rf", "--", cache }) end
      end,
    }
  end
  return { name = "command/" .. name, targets = { cuda = {} }, prepare = prepare }
end

---@type bench.Workload[]
return {
  {
    name = "command/mri",
    targets = { cpu = { speedup = 0.5 } },
    prepare = function()
      local reason = geometry.why_no_mri()
      if reason then return nil, reason end
      local output = folder.path("mri.ply")
      return {
        run = function() mesh_mri("cpu", output) end,
        inspect = function() return inspect(output) end,
        release = function() os.remove(output) end,
      }
    end,
  },
  on_gpu("cold", true),
  on_gpu("warm", false),
}
