---The temporary folder of a run, for the files that workloads and their peers read.
local process = require "spec.support.process"

local folder = {}

local path ---@type string?

---Makes the folder on first use.
---@param name? string of a file in it
---@return string
function folder.path(name)
  path = path or process.check({ "mktemp", "-d", "-t", "mooncube-bench.XXXXXX" }):match("[^\n]+")
  return name and path .. "/" .. name or path
end

function folder.remove()
  if path then process.check({ "rm", "-rf", "--", path }) end
  path = nil
end

return folder
