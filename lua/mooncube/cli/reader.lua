---Reads a volume on another thread, while this one meshes the volume before it.
local Progress = require "mooncube.cli.progress"
local ffi = require "ffi"
local files = require "mooncube.io.files"
local flags = require "mooncube.cli.flags"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"

local C = native.C
local NAME = "load_volume"

local reader = {}

---The job of `load_volume`, which also describes the input without a second look at its header.
---@param path string
---@param options mc.LoadVolumeOptions
---@return mc.Job
local function start_job(path, options)
  return job.start(NAME, function(running)
    local data, info, labels = handle.new(), ffi.new("mc_volume_info") --[[@as any]], handle.new()
    native.check(NAME, C.mc_load_labelled_finish(running, data, info, labels))
    return files.loaded_volume(data, info, options, labels), files.info_from_c(info)
  end, C.mc_load_volume_start, path, files.wanted_volume(path, options))
end

---@param path string
---@param options table<string, any>
---@param index? integer in place of the flag's
---@return fun(): mc.Volume, mc.FileInfo wait call it once; it raises whatever went wrong, also at the start
function reader.start(path, options, index)
  local wanted = flags.options_for("load_volume", options)
  wanted.index = index or wanted.index
  ---@type boolean, any
  local started, loading = pcall(start_job, path, wanted)
  return function()
    if not started then error(loading, 0) end
    local volume, facts = Progress.wait(loading)
    loading = nil -- it would keep the volume alive
    return volume, facts
  end
end

return reader
