---Runs peers.py under the interpreter named by $PYTHON.
local quote = require("spec.support.process").quote

local peers = {}

---@class bench.Peer
---@field name string
---@field seconds number
---@field summary string

---The peers that could run each workload. The script names the others on standard error.
---@param script string
---@param device string
---@param threads integer
---@param workloads string[] all in one process, since some peers take long to start
---@return table<string, bench.Peer[]>
function peers.time(script, device, threads, workloads)
  local python, names = os.getenv("PYTHON") or "python3", table.concat(workloads, " ")
  local pipe = assert(io.popen(("%s %s %s %d %s"):format(quote(python), quote(script), device, threads, names)))
  local found = {}
  for _, workload in ipairs(workloads) do found[workload] = {} end
  for line in pipe:lines() do
    local workload, name, seconds, summary = line:match("^(%S+)\t(%S+)\t(%S+)\t(.*)$")
    if workload then table.insert(found[workload], { name = name, seconds = tonumber(seconds), summary = summary }) end
  end
  pipe:close()
  return found
end

return peers
