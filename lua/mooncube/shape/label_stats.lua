---The measures of each label of a volume.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local volume = require "mooncube.volume.volume"

local C, NAME = native.C, "label_stats"
local OPTIONS = check.names("values", "async")
local COLUMNS = { "label", "count", "centre", "low", "high", "first", "last", "mean", "min", "max" }
local IDENTITY = { { 1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 } }

local api = {}

---Each array has a row for every label.
---@class mc.LabelStats
---@field label mc.Array in rising order
---@field count mc.Array of its samples
---@field volume mc.Array theirs, in the world's unit cubed
---@field centre mc.Array (n, 3) the mean of their positions in the world
---@field low mc.Array (n, 3) the least of those positions
---@field high mc.Array (n, 3) the greatest
---@field first mc.Array (n, 3) their least index on each axis
---@field last mc.Array (n, 3) the greatest
---@field mean? mc.Array of the values
---@field min? mc.Array
---@field max? mc.Array

---Counts and measures the samples of each label. 0 and NaN are the background.
---@param labels mc.Volume|mc.Array whole numbers, of any type
---@param options? { values?: mc.Volume|mc.Array, async?: boolean } `values` has the labels' shape
---@return mc.LabelStats
---@overload fun(labels: mc.Volume|mc.Array, options: { async: true }): mc.Job
function api.label_stats(labels, options)
  options = check.options(NAME, options, OPTIONS)
  if handle.is_array(labels) then labels = volume.new(labels --[[@as mc.Array]], IDENTITY) end
  labels = volume.checked_copy(NAME, "the first argument", labels)
  local values = volume.samples_on_grid(NAME, "values", options.values, labels)
  if type(values) ~= "nil" and not handle.is_array(values) then
    errors.raise(NAME, "values must be a volume or an array, got %s", errors.show(values))
  end
  local affine = volume.affine_to_c(NAME, labels.affine)
  local stats, columns = {}, ffi.new("mc_array *[?]", C.MC_STAT_COLUMNS)
  for _, name in ipairs(COLUMNS) do
    local column = C["MC_STAT_" .. name:upper()]
    if values or column < C.MC_STAT_MEAN then
      stats[name] = handle.new()
      columns[column] = stats[name]
    end
  end
  local cell_volume = volume.cell_volume(labels.affine)
  local function completed()
    stats.volume = stats.count:astype("float64") * cell_volume
    stats.first, stats.last = stats.first + 1, stats.last + 1
    return stats
  end
  if job.is_wanted(NAME, options) then
    return (job.start(NAME, function(running)
      native.call(NAME, C.mc_label_stats_finish, running, columns)
      return completed()
    end, C.mc_label_stats_start, labels.data, values, affine))
  end
  native.call(NAME, C.mc_label_stats, labels.data, values, affine, columns)
  return completed()
end
handle.methods.label_stats = api.label_stats

---@class mc.Volume
local Volume = volume.methods
Volume.label_stats = api.label_stats

return { api = api }
