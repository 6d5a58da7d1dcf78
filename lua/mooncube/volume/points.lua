---A volume's values and gradients at points of the world, on arrays and in kernels.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local intrinsic = require "mooncube.array.intrinsic"
local lookups = require "mooncube.volume.lookups"
local mc = require "mooncube.core.public"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local volume = require "mooncube.volume.volume"

local C, is_array = native.C, handle.is_array
local Interpolation, NO_AXES, number = ffi.typeof("mc_interpolation"), ffi.new("mc_shape"), ffi.new("double[1]")

---@class mc.Volume
local Volume = volume.methods

local points = {}

---@class mc.InterpolationOptions
---@field nearest? boolean take the nearest sample and keep the type; the default if the volume has `labels`
---@field outside? number|boolean the value more than half a step past the border; NaN, or 0 for an integer result

local AT_OPTIONS, GRADIENT_OPTIONS = check.names("nearest", "outside"), check.names("outside")

---@param operation string
---@param source mc.Volume
---@param options mc.InterpolationOptions
---@return boolean
local function takes_nearest(operation, source, options)
  if type(options.nearest) == "nil" then return source.labels and true or false end
  return check.flag(operation, "nearest", options.nearest)
end

---@param operation string
---@param source mc.Volume
---@param options mc.InterpolationOptions
---@return any how a C `mc_interpolation`
function points.interpolation(operation, source, options)
  local how = Interpolation() --[[@as any]]
  how.nearest, how.has_outside = takes_nearest(operation, source, options), type(options.outside) ~= "nil"
  if how.has_outside then scalar.write(operation, how.outside, options.outside) end
  return how
end

---Takes `x, y, z, options` or `p, options`.
---@param operation string
---@param known table<string, true> the options
---@param device integer?
---@param x any
---@param y any
---@param z any
---@param options any
---@return mc.InterpolationOptions options
---@return any x
---@return any y
---@return any z
local function read_arguments(operation, known, device, x, y, z, options)
  if type(z) == "nil" and (type(y) == "nil" or type(y) == "table") then
    return check.options(operation, y, known), intrinsic.coordinates(operation, x, device)
  end
  return check.options(operation, options, known), x, y, z
end

---@param operation string
---@param fn function
---@param known table<string, true>
---@param source mc.Volume
---@param ... any
---@return mc.Array
---@return boolean has_array whether any coordinate is one
local function look_up(operation, fn, known, source, ...)
  local data = volume.check(operation, "the first argument", source).data
  local device = handle.describe(operation, data).device
  local options, x, y, z = read_arguments(operation, known, device, ...)
  local how, point, out = points.interpolation(operation, source, options), { x, y, z }, handle.new()
  if not known.nearest then how.nearest = false end
  for axis, name in ipairs({ "x", "y", "z" }) do
    if not is_array(point[axis]) then
      number[0], point[axis] = check.number(operation, name, point[axis]), handle.new()
      native.call(operation, C.mc_from_bytes, number, 8, NO_AXES, C.MC_FLOAT64, device, point[axis])
    end
  end
  native.call(operation, fn, data, volume.affine_to_c(operation, source.affine), point[1], point[2], point[3], how, out)
  return out, is_array(x) or is_array(y) or is_array(z)
end

---The value at a point of the world, by trilinear interpolation. It takes `x, y, z`, which broadcast, or points `p` of
---shape (..., 3). Numbers give a number, and arrays a lazy array. More than half a step past the border, the value is
---NaN unless `outside` names another. It works in kernels too. It has gradients with respect to the data and the
---point, which are zero outside. While one is taken through the data, it gives an array.
---@param x number|mc.Array|number[]
---@param y? number|mc.Array|mc.InterpolationOptions
---@param z? number|mc.Array
---@param options? mc.InterpolationOptions
---@return number|mc.Array
function Volume:at(x, y, z, options)
  local out, has_array = look_up("at", C.mc_values_at, AT_OPTIONS, self, x, y, z, options)
  return (has_array or native.is_tracked(out)) and out or out:item()
end

---The derivatives of `at` along the world's x, y and z, on a last axis of 3. It takes points as `at` does, and
---`outside`. On a sample, a derivative is that of the cell after it, if there is one.
---@param x number|mc.Array|number[]
---@param y? number|mc.Array|{ outside?: number }
---@param z? number|mc.Array
---@param options? { outside?: number }
---@return mc.Array
function Volume:gradient_at(x, y, z, options)
  return (look_up("gradient_at", C.mc_gradients_at, GRADIENT_OPTIONS, self, x, y, z, options))
end

local IS_FLOAT = check.names("float16", "float32", "float64")

---@param source mc.Volume
---@return mc.Dtype
local function blended_dtype(source) return source.data.dtype == "float64" and "float64" or "float32" end

---@param value any
---@param is_inside integer
---@param dtype mc.Dtype
---@param outside any
---@return any
local function inside_or(value, is_inside, dtype, outside)
  if outside == nil then outside = IS_FLOAT[dtype] and mc.nan or 0 end
  if type(outside) ~= "number" and type(outside) ~= "boolean" then
    errors.raise("at", "outside must be a number, got %s", errors.show(outside))
  end
  local converted = mc.astype(outside, dtype)
  if not IS_FLOAT[dtype] then
    assert(mc.eq(converted, outside), "at: outside must be a value that the data's type holds")
  end
  return mc.where(is_inside ~= 0, mc.astype(value, dtype), converted)
end

intrinsic.in_kernels[Volume.at] = function(source, ...)
  local dtype = lookups.context_of(source)[1].dtype
  local options, x, y, z = read_arguments("at", AT_OPTIONS, nil, ...)
  local find = IS_FLOAT[dtype] and lookups.nearest_float or lookups.nearest_integer
  if not takes_nearest("at", source, options) then find, dtype = lookups.blend, blended_dtype(source) end
  local value, is_inside = find(source, x, y, z)
  return inside_or(value, is_inside, dtype, options.outside)
end

intrinsic.in_kernels[Volume.gradient_at] = function(source, ...)
  local options, x, y, z = read_arguments("gradient_at", GRADIENT_OPTIONS, nil, ...)
  local along_x, along_y, along_z, is_inside = lookups.slope(source, x, y, z)
  return inside_or(mc.vec(along_x, along_y, along_z), is_inside, blended_dtype(source), options.outside)
end

points.api = { at = Volume.at, gradient_at = Volume.gradient_at }

return points
