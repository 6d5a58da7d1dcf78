---Gradients of Fourier transforms. The transpose of each is its inverse, apart from a factor for each term.
local define = require "mooncube.gradient.rules.define"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local sequence = require "mooncube.array.sequence"

local C = native.C

local INVERSES = { [C.MC_FFT] = C.MC_IFFT, [C.MC_IFFT] = C.MC_FFT, [C.MC_RFFT] = C.MC_IRFFT, [C.MC_IRFFT] = C.MC_RFFT }

---How many terms of the whole spectrum each term of a half stands for.
---@param half mc.Array
---@param settings any
---@return mc.Array
local function multiplicities(half, settings)
  local terms, shape = half.shape[settings.halved + 1], {}
  for axis = 1, half.ndim - settings.halved do shape[axis] = axis == 1 and terms or 1 end
  local twice = 2 * sequence.api.arange(0, terms - 1, 1, { device = half.device })
  return twice:eq(0):logical_or(twice:eq(tonumber(settings.length))):where(1, 2):astype(half.dtype):reshape(shape)
end

define(C.mc_fourier, function(g, a, y, settings)
  local kind, points, back = tonumber(settings.kind), 1, handle.new()
  for axis, extent in ipairs((kind == C.MC_IRFFT and y or a).shape) do
    if bit.band(settings.axes, bit.lshift(1, axis - 1)) ~= 0 then points = points * extent end
  end
  if kind == C.MC_RFFT then g = g / multiplicities(g, settings) end
  local inverse = ffi.new("mc_fourier_options", INVERSES[kind], settings.axes, settings.halved, settings.length)
  native.call("grad", C.mc_fourier, g, inverse, back)
  if kind == C.MC_IRFFT then back = back * multiplicities(back, settings) end
  return (kind == C.MC_FFT or kind == C.MC_RFFT) and back * points or back / points
end)

return {}
