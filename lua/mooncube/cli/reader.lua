---Reads a volume on another thread, while this one meshes the volume before it.
local ffi = require "ffi"
local files = require "mooncube.files"
local flags = require "mooncube.cli.flags"
local handle = require "mooncube.array.handle"
local native = require "mooncube.native"

local C = native.C

local reader = {}

---@param path string
---@param options table<string, any> outlives the job, which points to the text of its `series`
---@return fun(): mc.Volume wait call it once; it raises whatever went wrong, also at the start
function reader.start(path, options)
  local out = ffi.new("mc_job *[1]")
  local started, problem = pcall(function()
    native.call("load_volume", C.mc_load_volume_start, path, files.wanted_volume(path, flags.for_load(options)), out)
  end)
  if not started then return function() error(problem, 0) end end
  local job = ffi.gc(out[0], C.mc_job_free)
  return function()
    local data, info = handle.new(), ffi.new("mc_volume_info")
    native.call("load_volume", C.mc_load_volume_finish, job, data, info)
    C.mc_job_free(ffi.gc(job, nil))
    return files.loaded_volume(data, info, options.unit)
  end
end

return reader
