---Masks from values, their connected pieces and their holes.
local calls = require "mooncube.shape.calls"
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local volume = require "mooncube.volume.volume"

local C, raise = native.C, errors.raise

---@class mc.Volume
local Volume = volume.methods

---@param what string
---@param value any
---@return number?
local function threshold_end(what, value)
  if type(value) == "nil" then return nil end
  local number = check.number("threshold", what, value)
  if number ~= number then raise("threshold", "%s cannot be NaN", what) end
  return number
end

---A lazy `bool` mask of the samples from `low` to `high`, both included. Either may be nil. NaN is outside.
---@param low? mc.Scalar
---@param high? mc.Scalar
---@return mc.Volume
function Volume:threshold(low, high)
  local result = calls.unlabelled_copy("threshold", self)
  local least, most = threshold_end("low", low), threshold_end("high", high)
  if least and most and least > most then raise("threshold", "low is %s, which is above high, %s", least, most) end
  local data = result.data
  if least and most then
    result.data = data:ge(low):logical_and(data:le(high))
  elseif most then
    result.data = data:le(high)
  else
    result.data = data:ge(least and low or -math.huge)
  end
  return result
end

---@class mc.ComponentOptions: mc.JobOptions
---@field connectivity? 6|18|26 the neighbours that touch: across faces (the default), also edges, or also corners
---@field min_volume? number in the world's unit cubed; smaller pieces get the label 0

local COMPONENT_OPTIONS = check.names("connectivity", "min_volume", "async")
local CONNECTIVITIES = { [6] = true, [18] = true, [26] = true }

-- Rounding must not cost a piece whose volume is just the least.
local VOLUME_SLACK = 1e-9

---@param options mc.ComponentOptions
---@param affine number[][]
---@return any settings a C `mc_component_options`
local function component_settings(options, affine)
  local settings = ffi.new("mc_component_options") --[[@as any]]
  if type(options.connectivity) ~= "nil" then
    local neighbours = check.number("components", "connectivity", options.connectivity)
    if not CONNECTIVITIES[neighbours] then
      raise("components", "connectivity must be 6, 18 or 26, got %s", neighbours)
    end
    settings.connectivity = neighbours
  end
  if type(options.min_volume) ~= "nil" then
    local least = check.finite("components", "min_volume", options.min_volume)
    if least < 0 then raise("components", "min_volume cannot be negative, got %s", least) end
    settings.min_samples = math.min(math.ceil(least / volume.cell_volume(affine) * (1 - VOLUME_SLACK)), 2 ^ 62)
  end
  return settings
end

---Labels the connected pieces of the samples that are not zero, from 1 and the largest first. Of two pieces of one
---size, the first is that with the lowest sample by z, then y, then x.
---@param options? mc.ComponentOptions
---@return mc.Volume labels int32
---@return integer count
---@overload fun(self: mc.Volume, options: { async: true }): mc.Job
function Volume:components(options)
  local result, count = calls.unlabelled_copy("components", self), ffi.new("int64_t[1]")
  options = check.options("components", options, COMPONENT_OPTIONS)
  local mask, settings = result.data, component_settings(options, result.affine)
  result.data = handle.new()
  if job.is_wanted("components", options) then
    return (job.start("components", function(running)
      native.call("components", C.mc_mask_components_finish, running, result.data, count)
      return result, tonumber(count[0])
    end, C.mc_mask_components_start, mask, settings))
  end
  native.call("components", C.mc_mask_components, mask, settings, result.data, count)
  return result, tonumber(count[0]) --[[@as integer]]
end

local FILL_OPTIONS = check.names("async")

---A `bool` mask with its cavities filled: the outside samples from which no path across faces leads to the border.
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:fill_holes(options)
  options = check.options("fill_holes", options, FILL_OPTIONS)
  return (calls.replace_data("fill_holes", calls.unlabelled_copy("fill_holes", self), options, "mc_mask_fill_holes"))
end

return { api = { threshold = Volume.threshold, components = Volume.components, fill_holes = Volume.fill_holes } }
