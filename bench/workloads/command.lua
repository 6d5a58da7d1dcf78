---The whole command, from starting the process to a PLY file, beside merely unpacking its input.
local folder = require "bench.folder"
local geometry = require "bench.geometry"
local mc = require "mooncube"
local measure = require "bench.measure"
local quote = require("spec.support.process").quote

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

---@type bench.Workload[]
return {
  {
    name = "command/mri",
    targets = { cpu = { speedup = 0.5 } },
    prepare = function()
      local reason = geometry.why_no_mri()
      if reason then return nil, reason end
      local output = folder.path("mri.ply")
      local line = ("%s mesh %s --level %s --device cpu -o %s >/dev/null 2>&1"):format(
        quote(PROGRAM), quote(MRI), LEVEL, quote(output))
      return {
        run = function() execute(line) end,
        inspect = function() return inspect(output) end,
        release = function() os.remove(output) end,
      }
    end,
  },
}
