---Times the workloads beside their peers and the memory floor, and prints one table.
---usage: luajit bench/run.lua cpu|cuda|threads|targets [WORKLOAD_PREFIX...]
local root = (arg[0]:match("^(.*)/[^/]*$") or ".") .. "/.."
package.path = ("%s/?.lua;%s/lua/?.lua;%s/lua/?/init.lua;%s"):format(root, root, root, package.path)
package.cpath = ("%s/?.so;%s"):format(os.getenv("MOONCUBE_BUILD") or root .. "/build", package.cpath)

local folder = require "bench.folder"
local mc = require "mooncube"
local measure = require "bench.measure"
local peers = require "bench.peers"
local report = require "bench.report"
local scaling = require "bench.scaling"
local system = require "mooncube.cli.system"

---Each figure that is given must hold.
---@class bench.Target
---@field speedup? number at least this many times the fastest peer's speed
---@field floor? number at most this many times the memory floor
---@field forward? number at most this many times the outcome's `forward_seconds`
---@field microseconds? number at most this long
---@field milliseconds? number the same

---@class bench.Outcome
---@field input_bytes integer
---@field output_bytes integer
---@field summary string a peer that does the same work prints the same
---@field fault? string what is wrong with the result
---@field note? string printed below the table
---@field forward_seconds? number of the function whose gradient this is
---@field twin? bench.Peer another way to the same result in mooncube itself

---@class bench.Job
---@field run fun(): any the timed call
---@field calls? integer how many times `run` repeats the work, if more than once
---@field inspect fun(result: any): bench.Outcome
---@field release fun(result: any)
---@field finish? fun() called after the last run
---@field peer_inputs? table<string, mc.Array> what its peers load, by name

---@class bench.Workload
---@field name string
---@field targets table<string, bench.Target> the devices that it runs on, and what it must reach there
---@field scratch_limit? number bytes
---@field prepare fun(device: string): bench.Job?, string? nil and the reason if its input is absent

local device, prefixes = arg[1] == "threads" and "cpu" or arg[1], { unpack(arg, 2) }

---@param name string
---@return boolean
local function is_wanted(name)
  for _, prefix in ipairs(prefixes) do
    if name:sub(1, #prefix) == prefix then return true end
  end
  return #prefixes == 0
end

local workloads = {} ---@type bench.Workload[]
for _, path in ipairs(system.list(root .. "/bench/workloads")) do
  local file = path:match("([^/]+)%.lua$")
  for _, workload in ipairs(file and require("bench.workloads." .. file) or {}) do
    local applies = arg[1] == "targets" or workload.targets[device or ""]
    if applies and is_wanted(workload.name) then table.insert(workloads, workload) end
  end
end
if #workloads == 0 then
  io.stderr:write("no such workload\nusage: luajit bench/run.lua cpu|cuda|threads|targets [WORKLOAD_PREFIX...]\n")
  os.exit(2)
end

if arg[1] == "targets" then return report.print_targets(workloads) end

local threads = mc.set_threads(1)
mc.set_threads(threads)
if arg[1] == "threads" then
  scaling.print(workloads, threads)
  folder.remove()
  return
end

local copy_rate = measure.copy_rate(device)

---@param workload bench.Workload
---@return bench.Row?
local function row_of(workload)
  local job, reason = workload.prepare(device)
  if not job then
    io.stderr:write(("# %s is left out: %s\n"):format(workload.name, reason))
    return nil
  end
  local timing = measure.job(job)
  if job.finish then job.finish() end
  peers.hand_over(workload.name, job.peer_inputs or {})
  local floor = (timing.outcome.input_bytes + timing.outcome.output_bytes) / copy_rate
  return { workload = workload, timing = timing, floor = floor, peers = {} }
end

---@return bench.Row[]
local function time_all()
  local rows, names = {}, {}
  for _, workload in ipairs(workloads) do
    rows[#rows + 1] = row_of(workload)
    mc.release_memory()
  end
  for n, row in ipairs(rows) do names[n] = row.workload.name end

  local timed = peers.time(root .. "/bench/time_peers.py", device, threads, names)
  for _, row in ipairs(rows) do
    row.peers = timed[row.workload.name]
    row.peers[#row.peers + 1] = row.timing.outcome.twin
    table.sort(row.peers, function(a, b) return a.seconds < b.seconds end)
  end
  return rows
end

local finished, rows = xpcall(time_all, debug.traceback)
folder.remove()
if not finished then error(rows, 0) end

local where = device == "cpu" and ("cpu, %d threads"):format(threads) or device
print(("mooncube %s on %s, copying at %.1f GB/s (read + written)\n"):format(mc.version, where, copy_rate / 1e9))
local passed, without_peer = report.print(rows, device)
local unjudged = without_peer + #workloads - #rows
if unjudged > 0 then print(("\nNot judged, for want of a peer or an input: %d"):format(unjudged)) end
os.exit(not passed and 1 or unjudged > 0 and 3 or 0)
