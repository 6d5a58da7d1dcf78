---Volumes from formulas.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local sequence = require "mooncube.array.sequence"
local volume = require "mooncube.volume.volume"

local raise = errors.raise

local api = {}

local OPTIONS = check.names("shape", "min", "max", "dtype", "device")

---@param name string
---@param value any a number for all three axes, or one for each
---@param checker fun(operation: string, what: string, value: any, least: number?): number
---@param least? number
---@return number[]
local function triple(name, value, checker, least)
  if handle.is_array(value) and value.ndim > 0 then value = value:totable() end
  if type(value) ~= "table" then value = { value, value, value } end
  if #value ~= 3 then raise("sample", "%s must be a number or three numbers", name) end
  local numbers = {}
  for axis = 1, 3 do numbers[axis] = checker("sample", name, value[axis], least) end
  return numbers
end

---@param axis integer
---@param count integer
---@param first number
---@param last number
---@param placement mc.MakeOptions
---@return mc.Array
local function coordinates(axis, count, first, last, placement)
  local shape = { 1, 1, 1 }
  shape[axis] = count
  return sequence.api.linspace(first, last, count, placement):reshape(shape)
end

---@class mc.SampleOptions
---@field shape integer|integer[] samples along x, y and z
---@field min? number|number[] the first sample's position; 0 by default
---@field max? number|number[] the last sample's position; by default samples are 1 apart
---@field dtype? mc.Dtype float64 by default
---@field device? string

---A volume that holds `fn(x, y, z)`. `fn` is called once, on three arrays of coordinates that broadcast
---against each other. The result stays lazy, so `marching_cubes` can mesh it without storing it.
---@param fn fun(x: mc.Array, y: mc.Array, z: mc.Array): mc.Array|number
---@param options mc.SampleOptions
---@return mc.Volume
function api.sample(fn, options)
  if type(fn) ~= "function" then raise("sample", "expected a function of x, y and z, got %s", errors.show(fn)) end
  options = check.options("sample", options, OPTIONS)
  local shape, low = triple("shape", options.shape, check.integer, 1), triple("min", options.min or 0, check.finite)
  local high = options.max and triple("max", options.max, check.finite)
  local dtype, device = create.placement("sample", { dtype = options.dtype, device = options.device })
  local name = check.dtype_names[dtype]
  local placement = { dtype = name:find("^float") and name or "float64", device = runtime.device_name(device) }

  local axes, affine = {}, { { 0, 0, 0, low[1] }, { 0, 0, 0, low[2] }, { 0, 0, 0, low[3] }, { 0, 0, 0, 1 } }
  for axis, count in ipairs(shape) do
    local last = high and high[axis] or low[axis] + count - 1
    if last == low[axis] and count > 1 then raise("sample", "min and max are both %s on axis %d", last, axis) end
    affine[axis][axis] = count > 1 and (last - low[axis]) / (count - 1) or 1
    axes[axis] = coordinates(axis, count, low[axis], last, placement)
  end

  local field = fn(unpack(axes))
  if type(field) == "number" then field = create.full("sample", shape, field, dtype, device) end
  if not handle.is_array(field) then raise("sample", "the function must give an array, got %s", errors.show(field)) end
  local data = handle.new()
  native.call("sample", native.C.mc_broadcast, field, check.shape("sample", shape), data)
  data = data:astype(options.dtype or data.dtype)
  native.call("sample", native.C.mc_keep_formula, data)
  return volume.new(data, affine)
end

return { api = api }
