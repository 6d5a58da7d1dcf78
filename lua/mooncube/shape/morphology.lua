---Distances, morphology and medians of volumes.
local calls = require "mooncube.shape.calls"
local check = require "mooncube.core.check"
local native = require "mooncube.core.native"
local volume = require "mooncube.volume.volume"

local C = native.C

---@class mc.Volume
local Volume = volume.methods

local JOB_OPTIONS, DISTANCE_OPTIONS = check.names("async"), check.names("signed", "async")

---Runs a C function of a mask and its affine, whose result holds no labels.
---@param operation string
---@param mask any
---@param options mc.JobOptions
---@param name string
---@param ... any
---@return mc.Volume|mc.Job
local function of_mask(operation, mask, options, name, ...)
  local result = calls.unlabelled_copy(operation, mask)
  return (calls.replace_data(operation, result, options, name, volume.affine_to_c(operation, result.affine), ...))
end

---@class mc.DistanceOptions: mc.JobOptions
---@field signed? boolean negative inside, and outside the distance to the nearest inside sample

---The exact distance in the world from each sample that is not zero to the nearest that is, as float32. It is infinite
---if there is none.
---@param options? mc.DistanceOptions
---@return mc.Volume|mc.Job
function Volume:distance(options)
  options = check.options("distance", options, DISTANCE_OPTIONS)
  return (of_mask("distance", self, options, "mc_mask_distance", check.flag("distance", "signed", options.signed)))
end

---The diameter of the largest ball that fits in the mask and holds each sample, as float32.
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:thickness(options)
  return (of_mask("thickness", self, check.options("thickness", options, JOB_OPTIONS), "mc_mask_thickness"))
end

---@param operation string
---@param code integer
---@param mask any
---@param radius any
---@param options any
---@return mc.Volume|mc.Job
local function morph(operation, code, mask, radius, options)
  volume.check(operation, "the first argument", mask)
  radius, options = check.number(operation, "the radius", radius), check.options(operation, options, JOB_OPTIONS)
  return (of_mask(operation, mask, options, "mc_mask_morph", code, radius))
end

---The bool mask of all samples within `radius` of one that is not zero.
---@param radius number in world units
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:dilate(radius, options) return (morph("dilate", C.MC_DILATE, self, radius, options)) end

---The bool mask of the samples with no zero within `radius`. The border erodes nothing.
---@param radius number in world units
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:erode(radius, options) return (morph("erode", C.MC_ERODE, self, radius, options)) end

---Erodes and then dilates, which removes all that a ball does not fit in.
---@param radius number in world units
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:open(radius, options) return (morph("open", C.MC_OPEN, self, radius, options)) end

---Dilates and then erodes, which fills every gap that a ball does not fit in. It works as if empty space lay around the
---volume, so the border neither eats into an object nor sticks to one.
---@param radius number in world units
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:close(radius, options) return (morph("close", C.MC_CLOSE, self, radius, options)) end

---The median of the cube of `2 * reach + 1` samples a side around each, in the volume's own type. Border samples repeat
---outwards, and NaN counts as greater than any number.
---@param reach integer in samples, from 0 to 10
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:median_filter(reach, options)
  local result = volume.checked_copy("median_filter", "the first argument", self)
  reach = check.integer("median_filter", "the reach", reach)
  options = check.options("median_filter", options, JOB_OPTIONS)
  return (calls.replace_data("median_filter", result, options, "mc_median_filter", reach))
end

return {
  api = { distance = Volume.distance, thickness = Volume.thickness, dilate = Volume.dilate, erode = Volume.erode,
    open = Volume.open, close = Volume.close, median_filter = Volume.median_filter },
}
