---Work on volumes: smoothing, cropping, compacting, resampling, probing and choosing a level.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local levels = require "mooncube.volume.levels"
local native = require "mooncube.core.native"
local points = require "mooncube.volume.points"
local view = require "mooncube.array.view"
local volume = require "mooncube.volume.volume"

local C, raise, checked_copy = native.C, errors.raise, volume.checked_copy

---@class mc.Volume
local Volume = volume.methods

---@param affine number[][]
---@param axis integer
---@param factor number
local function scale_axis(affine, axis, factor)
  for row = 1, 3 do affine[row][axis] = affine[row][axis] * factor end
end

---Blurs with a Gaussian, cut off at 4 sigma. Border samples repeat outwards, and NaN and infinities stay as they are
---and are left out of their neighbours' means. Float64 stays float64; every other type gives float32.
---@param sigma number|number[] in world units: one number, or one for each of the volume's axes
---@return mc.Volume
function Volume:smooth(sigma)
  local result, out = checked_copy("smooth", "the first argument", self), handle.new()
  local in_samples = volume.sigma_in_samples("smooth", sigma, result.spacing)
  native.call("smooth", C.mc_smooth, result.data, in_samples, out)
  result.data, result.labels = out, nil
  return result
end

---A view of part of the volume, whose samples keep their place in the world. The ranges are for x, y and z, as `slice`
---takes them, but one index keeps its axis. A missing range keeps its axis whole.
---@param ... mc.Range
---@return mc.Volume
function Volume:crop(...)
  local result, ranges = checked_copy("crop", "the first argument", self), { ... }
  if select("#", ...) > 3 then raise("crop", "a volume takes 3 ranges, not %d", select("#", ...)) end
  for axis, extent in ipairs(result.shape) do
    if type(ranges[axis]) == "nil" then ranges[axis] = {} end
    if type(ranges[axis]) ~= "table" then
      local index = view.offset("crop", result.data, axis, extent, ranges[axis], true) + 1
      ranges[axis] = { index, index }
    end
    local first, count, step = view.resolve("crop", ranges[axis] --[[@as table]], extent)
    if count == 0 then raise("crop", "the crop keeps none of the %d samples on axis %d", extent, axis) end
    for row = 1, 3 do result.affine[row][4] = result.affine[row][4] + first * result.affine[row][axis] end
    if count > 1 then scale_axis(result.affine, axis, step) end
  end
  result.data = view.slice("crop", result.data, ranges, 3)
  return result
end

local COMPACT_OPTIONS = check.names("async")

---The same samples, with each constant block of 8 by 8 by 8 stored as one number. The result is read-only, and works
---wherever a volume does. A lazy volume is never stored whole on the way.
---@param options? mc.JobOptions
---@return mc.Volume|mc.Job
function Volume:compact(options)
  local result, out = checked_copy("compact", "the first argument", self), handle.new()
  local data = result.data
  result.data = out
  if not job.is_wanted("compact", check.options("compact", options, COMPACT_OPTIONS)) then
    native.call("compact", C.mc_field_compact, data, out)
    return result
  end
  return (job.start("compact", function(running)
    native.call("compact", C.mc_field_compact_finish, running, out)
    return result
  end, C.mc_field_compact_start, data))
end

-- Rounding must not cost the last sample of a grid that ends where the volume does.
local GRID_SLACK = 1e-6

---The grid that starts at the same sample and stays within the volume.
---@param source mc.Volume
---@param spacing number[]
---@return integer[] shape
---@return number[][] affine
local function grid_with_spacing(source, spacing)
  local shape, affine = source.data.shape, volume.checked_affine("resample", source.affine)
  for axis, step in ipairs(source.spacing) do
    shape[axis] = math.floor(math.max(shape[axis] - 1, 0) * step / spacing[axis] + GRID_SLACK) + 1
    scale_axis(affine, axis, spacing[axis] / step)
  end
  return shape, affine
end

---Restates `source`, in place, in the frame of `like`.
---@param source mc.Volume
---@param like mc.Volume
local function share_world(source, like)
  if source.unit and like.unit and source.unit ~= like.unit then
    raise("resample", "the volume's unit is %q, but that of like is %q", source.unit, like.unit)
  end
  if source.frame and like.frame and source.frame ~= like.frame then
    for row = 1, 2 do
      for column = 1, 4 do source.affine[row][column] = -source.affine[row][column] end
    end
  end
  source.frame, source.unit = like.frame or source.frame, like.unit or source.unit
  source.space = like.space or source.space
end

---@class mc.ResampleOptions: mc.InterpolationOptions
---@field spacing? number|number[] of a grid that starts at the first sample and stays within the volume
---@field like? mc.Volume whose grid to take, wherever it lies and in whichever frame

local RESAMPLE_OPTIONS = check.names("spacing", "like", "nearest", "outside")

---The volume on another grid, by trilinear interpolation: float64 stays, and every other type gives float32.
---@param options mc.ResampleOptions
---@return mc.Volume
function Volume:resample(options)
  local source, out = checked_copy("resample", "the first argument", self), handle.new()
  options = check.options("resample", options, RESAMPLE_OPTIONS)
  if (type(options.spacing) == "nil") == (type(options.like) == "nil") then
    raise("resample", "give either spacing or like")
  end
  local shape, affine
  if type(options.like) == "nil" then
    shape, affine = grid_with_spacing(source, volume.check_spacing("resample", options.spacing))
  else
    local like = checked_copy("resample", "like", options.like)
    share_world(source, like)
    shape, affine = like.shape, like.affine
  end
  local from, to = volume.affine_to_c("resample", source.affine), volume.affine_to_c("resample", affine)
  local grid, how = check.shape("resample", shape), points.interpolation("resample", source, options)
  native.call("resample", C.mc_resample, source.data, from, grid, to, how, out)
  if not how.nearest then source.labels = nil end
  return (volume.derive(source, out, affine))
end

---The level that best splits the samples in two, by Otsu's method: those `>=` it, and the rest. It lies halfway across
---the gap between the two classes. NaN and infinities are ignored.
---@return number
function Volume:otsu()
  local samples = checked_copy("otsu", "the first argument", self).data
  if samples.size == 0 then raise("otsu", "the volume has no samples") end
  return (levels.otsu(samples.dtype, function(visit) visit(samples) end))
end

local LEVEL_OPTIONS = check.names("inside", "smooth")

---The level that a rule chooses. `"auto"`, which the command takes, finds the object: it is Otsu's level without a CT's
---padding and a few wild samples. `"skin"` and `"bone"` are for a CT in Hounsfield units. `{sigma = 3}` is so many
---standard deviations above the mean, and at `{volume = v}` the closed mesh encloses `v`. With `smooth`, it is the
---level for `volume:smooth(smooth)`.
---@param rule? "auto"|"skin"|"bone"|{ sigma: number }|{ volume: number }
---@param options? { inside?: "above"|"below", smooth?: number|number[] }
---@return number
function Volume:level(rule, options)
  local scan = checked_copy("level", "the first argument", self)
  return (levels.of_volume(rule, scan, check.options("level", options, LEVEL_OPTIONS)))
end

return {
  api = { smooth = Volume.smooth, crop = Volume.crop, resample = Volume.resample, otsu = Volume.otsu,
    level = Volume.level, compact = Volume.compact },
}
