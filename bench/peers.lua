---Runs peers.py under the interpreter named by $PYTHON.
local peers = {}

---@class bench.Peer
---@field name string
---@field seconds number
---@field summary string

---@param word string
---@return string
local function quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

---The peers that could run a workload, fastest first. The script names the others on standard error.
---@param script string
---@param device string
---@param threads integer
---@param workload string
---@return bench.Peer[]
function peers.time(script, device, threads, workload)
  local python = os.getenv("PYTHON") or "python3"
  local pipe = assert(io.popen(("%s %s %s %d %s"):format(quote(python), quote(script), device, threads, workload)))
  local found = {}
  for line in pipe:lines() do
    local name, seconds, summary = line:match("^(%S+)\t(%S+)\t(.*)$")
    if name then table.insert(found, { name = name, seconds = tonumber(seconds), summary = summary }) end
  end
  pipe:close()
  table.sort(found, function(a, b) return a.seconds < b.seconds end)
  return found
end

return peers
