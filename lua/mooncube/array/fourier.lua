---Discrete Fourier transforms. A complex array has a last axis of 2: the real and the imaginary part.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local sequence = require "mooncube.array.sequence"
local view = require "mooncube.array.view"

local C, raise, methods = native.C, errors.raise, handle.methods

local api = {}

---@class mc.RealFourierOptions: mc.JobOptions
---@field length? integer of the real array along the halved axis; what is given is cut to fit, or zeros are added

local OPTIONS, REAL_OPTIONS = check.names("async"), check.names("async", "length")

---@param operation string
---@param a mc.Array
---@param is_complex boolean
---@return integer[] shape without any complex axis
local function shape_of(operation, a, is_complex)
  local shape = handle.shape(operation, a)
  if is_complex and table.remove(shape) ~= 2 then
    raise(operation, "expected a last axis of 2, for the real and the imaginary part, got the %s; %s", handle.show(a),
      "for real numbers use rfft, or mc.stack({a, a:zeros_like()}, -1)")
  end
  if #shape == C.MC_MAX_AXES then raise(operation, "the %s leaves no axis for the imaginary part", handle.show(a)) end
  return shape
end

---Drops terms from the end of an axis, or adds zeros there.
---@param operation string
---@param a mc.Array
---@param axis integer
---@param terms integer
---@return mc.Array
local function with_terms(operation, a, axis, terms)
  local missing, widths = terms - a.shape[axis], {}
  if missing <= 0 then return view.slice(operation, a, { [axis] = { 1, terms } }, axis) end
  for n = 1, a.ndim do widths[n] = { 0, n == axis and missing or 0 } end
  return a:pad(widths)
end

---@param operation string
---@param kind integer
---@param a any
---@param axes any
---@param options any
---@return any # an array, or a job
local function transform(operation, kind, a, axes, options)
  if type(options) == "nil" and type(axes) == "table" and type((next(axes))) == "string" then
    axes, options = nil, axes
  end
  local is_real = kind == C.MC_RFFT or kind == C.MC_IRFFT
  options = check.options(operation, options, is_real and REAL_OPTIONS or OPTIONS)
  if type(a) == "table" and not getmetatable(a) then
    a = create.from_nested(operation, a, nil, runtime.device(operation))
  end
  local shape, mask = shape_of(operation, a, kind ~= C.MC_RFFT), 0
  for axis in pairs(check.axes(operation, axes, #shape)) do mask = mask + bit.lshift(1, axis - 1) end
  local settings = ffi.new("mc_fourier_options", kind, mask) --[[@as any]]

  if is_real then
    if mask == 0 then raise(operation, "there is no axis to transform in the %s", handle.show(a)) end
    local halved = check.axis(operation, type(axes) == "table" and axes[#axes] or axes or -1, #shape)
    local length = shape[halved]
    if type(options.length) ~= "nil" then
      length = check.integer(operation, "length", options.length, 0)
      a = with_terms(operation, a, halved, kind == C.MC_RFFT and length or math.min(length, math.floor(length / 2) + 1))
    elseif kind == C.MC_IRFFT and length > 1 then
      length = 2 * (length - 1)
    end
    settings.halved, settings.length = halved - 1, length
  end

  local out = handle.new()
  if job.is_wanted(operation, options) then
    return job.start(operation, function(running)
      native.check(operation, C.mc_fourier_finish(running, out))
      return out
    end, C.mc_fourier_start, a, settings)
  end
  native.call(operation, C.mc_fourier, a, settings, out)
  return out
end

---The discrete Fourier transform of a complex array, whose last axis holds the real and the imaginary part.
---@param a mc.Array|table
---@param axes? mc.Axes among the others; all of them by default
---@param options? mc.JobOptions
---@return mc.Array
function methods.fft(a, axes, options) return transform("fft", C.MC_FFT, a, axes, options) end

---The inverse of `fft`.
---@param a mc.Array|table
---@param axes? mc.Axes
---@param options? mc.JobOptions
---@return mc.Array
function methods.ifft(a, axes, options) return transform("ifft", C.MC_IFFT, a, axes, options) end

---The discrete Fourier transform of a real array, with a new last axis for the real and the imaginary part. Along the
---last of `axes`, n numbers give floor(n / 2) + 1 terms, since the others mirror them.
---@param a mc.Array|table
---@param axes? mc.Axes all by default
---@param options? mc.RealFourierOptions
---@return mc.Array
function methods.rfft(a, axes, options) return transform("rfft", C.MC_RFFT, a, axes, options) end

---The inverse of `rfft`. An odd length must be named.
---@param a mc.Array|table
---@param axes? mc.Axes
---@param options? mc.RealFourierOptions
---@return mc.Array
function methods.irfft(a, axes, options) return transform("irfft", C.MC_IRFFT, a, axes, options) end

---@class mc.FrequencyOptions
---@field spacing? number between two samples; 1 by default
---@field dtype? mc.Dtype
---@field device? string

local FREQUENCY_OPTIONS = check.names("spacing", "dtype", "device")

---@param operation string
---@param n any
---@param options any
---@param is_halved boolean
---@return mc.Array
local function frequencies(operation, n, options, is_halved)
  n, options = check.integer(operation, "the length", n, 1), check.options(operation, options, FREQUENCY_OPTIONS)
  local spacing = type(options.spacing) == "nil" and 1 or check.finite(operation, "spacing", options.spacing)
  if spacing == 0 then raise(operation, "spacing must not be 0") end
  local dtype, device = create.placement(operation, { dtype = options.dtype, device = options.device })
  if dtype < C.MC_FLOAT16 then raise(operation, "frequencies need a float type, not %s", options.dtype) end
  local cycles = sequence.api.arange(0, is_halved and n / 2 or n - 1, 1, { device = runtime.device_name(device) })
  if not is_halved then cycles = cycles:lt(n / 2):where(cycles, cycles - n) end
  return (cycles / (n * spacing)):astype(check.dtype_names[dtype])
end

---The frequency of each term that `fft` gives for `n` samples, in cycles per unit: from 0 up, and then the negative.
---@param n integer
---@param options? mc.FrequencyOptions
---@return mc.Array
function api.fftfreq(n, options) return frequencies("fftfreq", n, options, false) end

---The frequency of each term along the axis that `rfft` halves, for `n` samples.
---@param n integer
---@param options? mc.FrequencyOptions
---@return mc.Array
function api.rfftfreq(n, options) return frequencies("rfftfreq", n, options, true) end

return { api = api }
