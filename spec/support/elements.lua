-- Array elements in plain Lua. A float is a number; a uint64 is uint64_t cdata, and any other integer or bool int64_t.
local ffi = require "ffi"
local fields = require "spec.support.fields"
local mc = require "mooncube"

local elements = { DTYPES = fields.DTYPES, INTEGERS = { unpack(fields.DTYPES, 2, 9) } }
elements.FLOATS = { unpack(fields.DTYPES, 10) }
elements.MINUS_ZERO = -1 / math.huge

local int64, uint64 = ffi.typeof("int64_t"), ffi.typeof("uint64_t")

local TYPES = {
  bool = { bits = 8, ctype = "uint8_t", least = 0LL, most = 1LL },
  float16 = { bits = 16, ctype = "uint16_t", float = true, digits = 11, tiniest = 2 ^ -24, most = 65504 },
  float32 = { bits = 32, ctype = "float", float = true, digits = 24, tiniest = 2 ^ -149, most = 2 ^ 128 - 2 ^ 104 },
  float64 = {
    bits = 64, ctype = "double", float = true, digits = 53, tiniest = 5e-324, most = 1.7976931348623157e308,
  },
}
for _, bits in ipairs({ 8, 16, 32, 64 }) do
  local most = bit.rshift(-1LL, 65 - bits)
  TYPES["int" .. bits] = { bits = bits, ctype = "int" .. bits .. "_t", signed = true, least = -most - 1, most = most }
  local box = bits == 64 and uint64 or int64
  TYPES["uint" .. bits] = { bits = bits, ctype = "uint" .. bits .. "_t", least = box(0), most = box(most) * 2 + 1 }
end
for _, type in pairs(TYPES) do
  type.list, type.pointer = ffi.typeof(type.ctype .. "[?]"), ffi.typeof("const " .. type.ctype .. " *")
end
elements.TYPES = TYPES

function elements.is_negative(x) return x < 0 or (x == 0 and type(x) == "number" and 1 / x < 0) end

function elements.round(x, dtype)
  local rounded = fields.round(x, dtype)
  if rounded ~= 0 then return rounded end
  return elements.is_negative(x) and elements.MINUS_ZERO or 0
end

local function wrap(x, dtype)
  if dtype == "uint64" then return uint64(x) end
  local spare = 64 - TYPES[dtype].bits
  return (TYPES[dtype].signed and bit.arshift or bit.rshift)(bit.lshift(int64(x), spare), spare)
end

-- A double that rounds to any narrower float as the integer itself does: the bits it drops become one sticky bit.
local function sticky_double(x)
  local size = uint64(x < 0 and -x or x)
  if size >= 2 ^ 53 and size % 4096 ~= 0 then size = bit.bor(size - size % 4096, 2048) end
  return (x < 0 and -1 or 1) * tonumber(size)
end

-- What `astype` makes of a value of any type.
function elements.cast(x, dtype)
  local to = TYPES[dtype]
  if type(x) == "boolean" then x = x and 1LL or 0LL end
  if dtype == "bool" then return x ~= 0 and 1LL or 0LL end
  if type(x) == "cdata" then
    if not to.float then return wrap(x, dtype) end
    return dtype == "float64" and tonumber(x) or elements.round(sticky_double(x), dtype)
  end
  if to.float then return elements.round(x, dtype) end
  if x ~= x then return wrap(0, dtype) end
  if x <= tonumber(to.least) then return to.least end
  if x >= tonumber(to.most) then return to.most end
  return dtype == "uint64" and uint64(x) or int64(x)
end

-- NumPy's rule: the smallest type that holds both, and float64 where none does.
function elements.promote(a, b)
  local function holds(wide, narrow)
    local w, n = TYPES[wide], TYPES[narrow]
    if wide == narrow or narrow == "bool" then return true end
    if wide == "bool" or (n.signed and not (w.signed or w.float)) or (n.float and not w.float) then return false end
    return w.bits > n.bits
  end
  for _, dtype in ipairs({ "bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64" }) do
    if holds(dtype, a) and holds(dtype, b) then return dtype end
  end
  for _, dtype in ipairs(elements.FLOATS) do
    if holds(dtype, a) and holds(dtype, b) then return dtype end
  end
  return "float64"
end

-- The values of a type at which operations tend to go wrong, the most telling first.
function elements.edges(dtype)
  local type = TYPES[dtype]
  if dtype == "bool" then return { 0LL, 1LL } end
  local list
  if type.float then
    local whole = 2 ^ (type.digits - 1)
    list = {
      0, elements.MINUS_ZERO, 1, -1, 0 / 0, math.huge, -math.huge, 0.5, 2.5, -7, 0.1, 3,
      2, -2.5, 1.5, -0.5, -1.25, 0.5 - 0.25 / whole, 1 - 0.5 / whole, whole - 0.5, whole + 1, 1e-3, -0.3, 20, -20, 87,
      -100, 700, -740, 12345.678, type.most, -type.most, type.tiniest, -type.tiniest, type.tiniest * whole,
    }
  else
    list = {
      0LL, 1LL, -1LL, type.least, type.most, 2LL, -7LL, 7LL, -2LL, type.bits - 1LL, type.bits + 0LL, 3LL,
      type.least + 1, type.most - 1, type.most / 2 + 1, 100LL, -100LL, 64LL, 256LL, 0x1000001LL, 0x20000000000001LL,
    }
  end
  for index, value in ipairs(list) do list[index] = elements.cast(value, dtype) end
  return list
end

function elements.draw(random, dtype)
  if TYPES[dtype].float then return elements.round(random:uniform(-2, 2) * random:pick({ 0.5, 1, 10 }), dtype) end
  if dtype == "bool" then return int64(random:integer(0, 1)) end
  local bits = int64(random:integer(-2 ^ 30, 2 ^ 30)) * 2 ^ 33 + random:integer(0, 2 ^ 30)
  return wrap(bit.arshift(bits, random:integer(0, 62)), dtype)
end

local function to_half(x)
  if x ~= x then return 0x7e00 end
  local sign, size = elements.is_negative(x) and 0x8000 or 0, math.abs(x)
  if size == math.huge then return sign + 0x7c00 end
  if size < 2 ^ -14 then return sign + size * 2 ^ 24 end
  local fraction, exponent = math.frexp(size)
  return sign + (exponent + 13 + 2 * fraction) * 1024
end

local function from_half(bits)
  local exponent, fraction = math.floor(bits / 1024) % 32, bits % 1024
  if exponent == 31 and fraction > 0 then return 0 / 0 end
  local size = exponent == 0 and fraction * 2 ^ -24 or (1024 + fraction) * 2 ^ (exponent - 25)
  if exponent == 31 then size = math.huge end
  if bits < 0x8000 then return size end
  return size == 0 and elements.MINUS_ZERO or -size
end

-- A stored, row-major array of values that the type holds exactly.
function elements.array(list, dtype, device, shape)
  local buffer = TYPES[dtype].list(#list)
  for index, value in ipairs(list) do buffer[index - 1] = dtype == "float16" and to_half(value) or value end
  return mc.from_string(ffi.string(buffer, ffi.sizeof(buffer)), shape or { #list }, { dtype = dtype, device = device })
end

local words, longs = ffi.typeof("const uint32_t *"), ffi.typeof("const uint64_t *")

-- LuaJIT keeps its other types inside NaNs, so one with stray bits must not be loaded as a number.
local function load(data, at, dtype)
  if dtype == "float16" then return from_half(data[at]) end
  if dtype == "float32" then return ffi.cast(words, data)[at] % 2 ^ 31 > 0x7f800000 and 0 / 0 or data[at] end
  if dtype == "float64" then return ffi.cast(longs, data)[at] * 2 > 0xffe0000000000000ULL and 0 / 0 or data[at] end
  return dtype == "uint64" and data[at] or int64(data[at])
end

-- The elements in row-major order.
function elements.read(array)
  local bytes, dtype, list = array:tobytes(), array.dtype, {}
  local data = ffi.cast(TYPES[dtype].pointer, bytes)
  for at = 0, array.size - 1 do list[at + 1] = load(data, at, dtype) end
  assert(#bytes == #list * TYPES[dtype].bits / 8) -- and keeps `bytes` alive
  return list
end

-- Whether `got` is within `ulps` steps of `wanted`. NaN, the infinities and the sign of zero must match.
function elements.agree(got, wanted, dtype, ulps)
  local type = TYPES[dtype]
  if not type.float then return got == wanted end
  if got ~= got or wanted ~= wanted then return got ~= got and wanted ~= wanted end
  if got == wanted then return elements.is_negative(got) == elements.is_negative(wanted) end
  if math.abs(wanted) == math.huge then return false end
  local step = wanted == 0 and 0 or math.ldexp(1, select(2, math.frexp(wanted)) - type.digits)
  return math.abs(got - wanted) <= (ulps or 0) * math.max(step, type.tiniest)
end

function elements.show(x) return type(x) == "number" and ("%.17g"):format(x) or tostring(x) end

-- Raises unless `array` has this type and these values. `inputs`, a list of lists, is shown in the message.
function elements.expect(what, array, dtype, wanted, ulps, inputs)
  if array.dtype ~= dtype then error(("%s gives %s, not %s"):format(what, array.dtype, dtype), 2) end
  local got, faults = elements.read(array), {}
  if #got ~= #wanted then error(("%s gives %d elements, not %d"):format(what, #got, #wanted), 2) end
  for index = 1, #got do
    if #faults < 4 and not elements.agree(got[index], wanted[index], dtype, ulps) then
      local shown = {}
      for place, list in ipairs(inputs or {}) do shown[place] = elements.show(list[index]) end
      table.insert(faults, ("element %d (%s) is %s, not %s"):format(index, table.concat(shown, ", "),
        elements.show(got[index]), elements.show(wanted[index])))
    end
  end
  if #faults > 0 then error(what .. ": " .. table.concat(faults, "; "), 2) end
end

return elements
