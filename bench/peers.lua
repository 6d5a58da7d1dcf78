---Runs time_peers.py under the interpreter named by $PYTHON.
local folder = require "bench.folder"
local mc = require "mooncube"
local quote = require("spec.support.process").quote

local peers = {}

local PYTHON = os.getenv("PYTHON") or "python3"
local ARE_WANTED = PYTHON ~= "false"

---@class bench.Peer
---@field name string
---@field seconds number
---@field summary string empty if its result cannot be compared

---Writes arrays where the workload's peers load them from.
---@param workload string
---@param inputs table<string, mc.Array>
function peers.hand_over(workload, inputs)
  if not ARE_WANTED then return end
  for name, array in pairs(inputs) do
    mc.save(array, folder.path(("%s.%s.npy"):format(workload:gsub("/", "."), name)))
  end
end

---The peers that could run each workload. The script names the others on standard error.
---@param script string
---@param device string
---@param threads integer
---@param workloads string[] all in one process, since some peers take long to start
---@return table<string, bench.Peer[]>
function peers.time(script, device, threads, workloads)
  local found = {}
  for _, workload in ipairs(workloads) do found[workload] = {} end
  if not ARE_WANTED or #workloads == 0 then return found end

  local pipe = assert(io.popen(("%s %s %s %d %s %s"):format(quote(PYTHON), quote(script), device, threads,
    quote(folder.path()), table.concat(workloads, " "))))
  for line in pipe:lines() do
    local workload, name, seconds, summary = line:match("^(%S+)\t(%S+)\t(%S+)\t(.*)$")
    if workload then table.insert(found[workload], { name = name, seconds = tonumber(seconds), summary = summary }) end
  end
  pipe:close()
  return found
end

return peers
