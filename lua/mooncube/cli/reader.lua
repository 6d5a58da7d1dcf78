---Reads a volume on another thread, while this one meshes the volume before it.
local files = require "mooncube.files"
local flags = require "mooncube.cli.flags"

local reader = {}

---@param path string
---@param options table<string, any>
---@return fun(): mc.Volume wait call it once; it raises whatever went wrong, also at the start
function reader.start(path, options)
  local wanted = flags.for_load(options)
  wanted.async = true
  ---@type boolean, any
  local started, job = pcall(files.api.load_volume, path, wanted)
  return function()
    if not started then error(job, 0) end
    local volume = job:wait()
    job = nil -- it would keep the volume alive
    return volume
  end
end

return reader
