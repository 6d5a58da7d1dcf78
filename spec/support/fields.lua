-- Sampled fields held in plain Lua, and the same samples as mooncube arrays in any layout.
local ffi = require "ffi"
local mc = require "mooncube"

local fields = {}

fields.DTYPES = {
  "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64",
}

-- Each lists the axes from slowest to fastest in memory.
fields.ORDERS = { { 1, 2, 3 }, { 3, 2, 1 }, { 1, 3, 2 }, { 2, 1, 3 }, { 2, 3, 1 }, { 3, 1, 2 } }

local C_TYPES = { bool = "uint8_t", float16 = "uint16_t", float32 = "float", float64 = "double" }

local function c_type(dtype) return C_TYPES[dtype] or dtype .. "_t" end

function fields.item_size(dtype) return ffi.sizeof(c_type(dtype)) end

local function round_to_half(x)
  if x ~= x or math.abs(x) >= 65520 then return x * math.huge end
  local _, exponent = math.frexp(x)
  local step = 2 ^ math.max(exponent - 11, -24)
  local steps = math.floor(x / step + 0.5)
  if steps - x / step == 0.5 and steps % 2 == 1 then steps = steps - 1 end
  return steps * step
end

local function half_bits(x)
  if x ~= x then return 0x7e00 end
  local sign, size = x < 0 and 0x8000 or 0, math.abs(x)
  if size == math.huge then return sign + 0x7c00 end
  if size < 2 ^ -14 then return sign + size * 2 ^ 24 end
  local fraction, exponent = math.frexp(size)
  return sign + (exponent + 14) * 1024 + (2 * fraction - 1) * 1024
end

local single = ffi.new("float[1]")

-- The nearest value of a float type; other types leave the number alone.
function fields.round(x, dtype)
  if dtype == "float16" then return round_to_half(x) end
  if dtype ~= "float32" then return x end
  single[0] = x
  return single[0]
end

-- `sample` and the result's `at` take offsets from 0. `at` gives nil beyond the border.
function fields.new(shape, dtype, sample)
  local nx, ny, nz = unpack(shape)
  local values = {}
  for x = 0, nx - 1 do
    for y = 0, ny - 1 do
      for z = 0, nz - 1 do values[(x * ny + y) * nz + z + 1] = fields.round(sample(x, y, z), dtype) end
    end
  end
  local function at(x, y, z)
    if x < 0 or y < 0 or z < 0 or x >= nx or y >= ny or z >= nz then return nil end
    return values[(x * ny + y) * nz + z + 1]
  end
  return { shape = shape, dtype = dtype, at = at }
end

-- `background` everywhere but at the listed { x, y, z, value }.
function fields.spots(shape, dtype, background, spots)
  return fields.new(shape, dtype, function(x, y, z)
    for _, spot in ipairs(spots) do
      if spot[1] == x and spot[2] == y and spot[3] == z then return spot[4] end
    end
    return background
  end)
end

-- A layout has an `order` and, by axis, a `step` between samples, a `skip` before the first and a `flip`.
-- Along the axis `repeated` one sample is stored and broadcast, so the field must be constant there.
function fields.array(field, device, layout)
  layout = layout or {}
  local shape, order = field.shape, layout.order or fields.ORDERS[1]
  local step, skip, flip = layout.step or { 1, 1, 1 }, layout.skip or { 0, 0, 0 }, layout.flip or {}

  local count, stored_shape, axes, ranges, first, stride, size = {}, {}, {}, {}, 0, {}, 1
  for place = 3, 1, -1 do
    local axis = order[place]
    count[axis] = axis == layout.repeated and 1 or shape[axis]
    stored_shape[place], axes[axis] = skip[axis] + count[axis] * step[axis], place
    ranges[axis] = { skip[axis] + 1, stored_shape[place], step[axis] }
    first = first + size * (skip[axis] + (flip[axis] and (count[axis] - 1) * step[axis] or 0))
    stride[axis] = size * step[axis] * (flip[axis] and -1 or 1)
    size = size * stored_shape[place]
  end

  local bytes, buffer = size * fields.item_size(field.dtype), ffi.new(c_type(field.dtype) .. "[?]", size)
  ffi.fill(buffer, bytes, field.dtype == "bool" and 1 or 0x5a) -- a read between the samples must show
  for x = 0, count[1] - 1 do
    for y = 0, count[2] - 1 do
      for z = 0, count[3] - 1 do
        local value = field.at(x, y, z)
        if field.dtype == "float16" then value = half_bits(value) end
        buffer[first + x * stride[1] + y * stride[2] + z * stride[3]] = value
      end
    end
  end

  local array = mc.from_string(ffi.string(buffer, bytes), stored_shape, { dtype = field.dtype, device = device })
  array = array:permute(axes):slice(unpack(ranges))
  for axis = 1, 3 do
    if flip[axis] then array = array:flip(axis) end
  end
  return layout.repeated and array:broadcast(shape) or array
end

return fields
