---Gradients of noise on arrays.
local create = require "mooncube.array.create"
local elementwise = require "mooncube.array.elementwise"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local noise = require "mooncube.volume.noise"
local tape = require "mooncube.gradient.tape"

native.when_tracked[noise.at] = function(plain, coordinates, seed)
  local fixed, is_tracked = {}, false
  for axis, coordinate in ipairs(coordinates) do
    fixed[axis], is_tracked = tape.snapshot(coordinate), is_tracked or native.is_tracked(coordinate)
  end
  local values = plain(fixed, seed)
  if not is_tracked then return values end
  local algebra = { low_bits = function(bits) return bits:astype("int16") end }
  function algebra.apply(name, ...) return elementwise.functions[name](...) end
  function algebra.cast(value, kind)
    if handle.is_array(value) then return value:astype(kind == "int" and "int64" or kind) end
    return create.api.full({}, value, { dtype = kind, device = values.device })
  end
  return tape.with_slope_of(values, noise.formula(algebra, coordinates, values.dtype, ffi.cast("uint64_t", seed)))
end

return {}
