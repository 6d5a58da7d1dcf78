---Runs the C calls of this topic, at once or as jobs.
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local volume = require "mooncube.volume.volume"

local C = native.C

local calls = {}

---@param operation string
---@param source any
---@return mc.Volume # of its geometry, for samples that no longer stand for its labels
function calls.unlabelled_copy(operation, source)
  local result = volume.checked_copy(operation, "the first argument", source)
  result.labels = nil
  return result
end

---Replaces the data of `result` by what a C function makes of it. That function takes the data, the other arguments and
---an output, and has twins whose names end in `_start` and `_finish`.
---@param operation string
---@param result mc.Volume from `volume.checked_copy`
---@param options mc.JobOptions
---@param name string of the C function
---@param ... any
---@return mc.Volume|mc.Job
function calls.replace_data(operation, result, options, name, ...)
  local arguments, count, out = { result.data, ... }, select("#", ...) + 1, handle.new()
  result.data = out
  if not job.is_wanted(operation, options) then
    arguments[count + 1] = out
    native.call(operation, C[name], unpack(arguments, 1, count + 1))
    return result
  end
  return (job.start(operation, function(running)
    native.call(operation, C[name .. "_finish"], running, out)
    return result
  end, C[name .. "_start"], unpack(arguments, 1, count)))
end

return calls
