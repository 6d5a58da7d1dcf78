-- What each elementwise operation should give, worked out with Lua, 64-bit cdata and the C library.
local elements = require "spec.support.elements"
local ffi = require "ffi"

local C, TYPES, is_negative = ffi.C, elements.TYPES, elements.is_negative
local NAN, INF, ROOT_PI = 0 / 0, math.huge, math.sqrt(math.pi)
local LIBRARY_ULPS = 6 -- the bound that vector maths libraries and CUDA state for their worst function

local FROM_LIBM = { "cbrt", "exp", "log", "log2", "log10", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "erf",
  "erfc" }
for _, name in ipairs({ "log1p", "round", "rint", "trunc", "floor", "ceil", unpack(FROM_LIBM) }) do
  ffi.cdef(("double %s(double);"):format(name))
end
ffi.cdef "double pow(double, double), fmod(double, double), atan2(double, double), copysign(double, double);"

-- A row has an `arity`, a `rule` for its types (see `working_type`), and the value: `any` for every type, or `float`
-- and `integer`. After the operands, `float` gets a function that rounds and `integer` the type's description.
local rows = {}
local reference = { rows = rows }

local function define(rule, arity, named)
  for name, row in pairs(named) do
    rows[name] = type(row) == "function" and { any = row } or row
    rows[name].rule, rows[name].arity = rule, arity
  end
end

local function truncated_pair(a, b, type)
  if b == 0 then return 0LL, 0LL end
  if type.signed and b == -1 then return -a, 0LL end
  return a / b, a % b
end

local function floored_pair(a, b, type)
  local quotient, rest = truncated_pair(a, b, type)
  if rest ~= 0 and (rest < 0) ~= (b < 0) then return quotient - 1, rest + b end
  return quotient, rest
end

local function float_pair(a, b, round, floored)
  local rest = C.fmod(a, b)
  if b == 0 then return a / b, rest end
  local quotient = C.rint(round(round(a - rest) / b))
  if floored and rest ~= 0 and (rest < 0) ~= (b < 0) then quotient, rest = quotient - 1, rest + b end
  if floored and rest == 0 then rest = C.copysign(0, b) end
  return quotient == 0 and C.copysign(0, a / b) or quotient, rest
end

local function minimum(a, b)
  if a ~= a or b ~= b then return NAN end
  return (a < b or (a == b and is_negative(a))) and a or b
end

local function maximum(a, b)
  if a ~= a or b ~= b then return NAN end
  return (a > b or (a == b and is_negative(b))) and a or b
end

local function clamp(x, low, high) return minimum(maximum(x, low), high) end

-- Newton's method on erf, which is well conditioned for |x| <= 1/2.
local function central_erfinv(x)
  if math.abs(x) < 1e-9 then return x * (ROOT_PI / 2) end
  local y = x
  for _ = 1, 8 do y = y - (C.erf(y) - x) * ROOT_PI / 2 * math.exp(y * y) end
  return y
end

local function log_erfc(y)
  if y < 26 then return math.log(C.erfc(y)) end
  local u = 1 / (2 * y * y)
  return -y * y - math.log(y * ROOT_PI) + C.log1p(-u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u * (1 - 9 * u)))))
end

local function erfcinv(x)
  if not (x >= 0 and x <= 2) then return NAN end
  if x > 1.5 then return -erfcinv(2 - x) end
  if x >= 0.5 then return central_erfinv(1 - x) end
  if x == 0 then return INF end
  local low, high = 0.4, 28
  for _ = 1, 64 do
    local middle = (low + high) / 2
    if log_erfc(middle) > math.log(x) then low = middle else high = middle end
  end
  return low
end

local function erfinv(x)
  return math.abs(x) <= 0.5 and central_erfinv(x) or C.copysign(erfcinv(1 - math.abs(x)), x)
end

define("arithmetic", 2, {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  floordiv = { integer = floored_pair, float = function(a, b, r) return (float_pair(a, b, r, true)) end, ulps = 1 },
  truncdiv = { integer = truncated_pair, float = function(a, b, r) return (float_pair(a, b, r)) end, ulps = 1 },
  mod = {
    integer = function(a, b, type) return select(2, floored_pair(a, b, type)) end,
    float = function(a, b, round) return select(2, float_pair(a, b, round, true)) end,
  },
  fmod = {
    integer = function(a, b, type) return select(2, truncated_pair(a, b, type)) end,
    float = function(a, b) return C.fmod(a, b) end,
  },
  heaviside = function(x, at_zero) return x ~= x and NAN or x == 0 and at_zero or x > 0 and 1 or 0 end,
})
define("arithmetic", 1, {
  neg = function(x) return -x end,
})

define("same", 1, {
  abs = function(x) return is_negative(x) and -x or x end,
  nonzero = function(x) return x == 0 and 0 or 1 end,
  pos = function(x) return x end,
  sign = function(x) return x < 0 and -1 or 1 end,
  step = function(x) return x < 0 and 1 or 0 end,
  relu = function(x) return maximum(x, 0) end,
})
for _, name in ipairs({ "round", "rint", "trunc", "floor", "ceil" }) do
  define("same", 1, { [name] = { integer = function(x) return x end, float = function(x) return C[name](x) end } })
end
define("same", 2, { minimum = minimum, maximum = maximum })
define("same", 3, { clamp = clamp })
define("choice", 3, { where = function(condition, a, b) return condition ~= 0 and a or b end })

local function approximate(fn) return { any = fn, ulps = LIBRARY_ULPS } end

for _, name in ipairs(FROM_LIBM) do define("real", 1, { [name] = approximate(function(x) return C[name](x) end) }) end
define("real", 1, {
  sqrt = function(x) return math.sqrt(x) end,
  frac = function(x) return x - C.trunc(x) end,
  degrees = function(x) return x * (180 / math.pi) end,
  radians = function(x) return x * (math.pi / 180) end,
  asin = approximate(function(x) return math.asin(clamp(x, -1, 1)) end),
  acos = approximate(function(x) return math.acos(clamp(x, -1, 1)) end),
  erfinv = approximate(erfinv),
  erfcinv = approximate(erfcinv),
  sigmoid = approximate(function(x) return x < 0 and C.exp(x) / (1 + C.exp(x)) or 1 / (1 + C.exp(-x)) end),
  softplus = approximate(function(x) return maximum(x, 0) + C.log1p(C.exp(-math.abs(x))) end),
})
define("real", 2, {
  div = function(a, b) return a / b end,
  mul_or_zero = function(a, b) return a == 0 and 0 or a * b end,
  pow = approximate(function(a, b) return C.pow(a, b) end),
  atan2 = approximate(function(y, x) return C.atan2(y, x) end),
})
define("real", 3, {
  leaky_min = function(a, b) return minimum(a, b) end,
  leaky_max = function(a, b) return maximum(a, b) end,
  lerp = { float = function(a, b, t, round) return round(a * round(1 - t)) + round(b * t) end },
  smoothstep = {
    ulps = 2,
    float = function(from, to, x, round)
      if from == to and x == x then return x < from and 0 or 1 end
      local t = clamp(round(round(x - from) / round(to - from)), 0, 1)
      return round(t * t) * round(3 - 2 * t)
    end,
  },
})

define("test", 1, {
  isnan = function(x) return x ~= x end,
  isinf = function(x) return type(x) == "number" and math.abs(x) == INF end,
  isfinite = function(x) return type(x) ~= "number" or math.abs(x) < INF end,
  logical_not = function(x) return x == 0 end,
})
define("test", 2, {
  lt = function(a, b) return a < b end,
  le = function(a, b) return a <= b end,
  gt = function(a, b) return a > b end,
  ge = function(a, b) return a >= b end,
  eq = function(a, b) return a == b end,
  ne = function(a, b) return a ~= b end,
  logical_and = function(a, b) return a ~= 0 and b ~= 0 end,
  logical_or = function(a, b) return a ~= 0 or b ~= 0 end,
})

define("bits", 1, { bnot = function(x, type) return type == TYPES.bool and 1 - x or bit.bnot(x) end })
define("bits", 2, {
  band = function(a, b) return bit.band(a, b) end,
  bor = function(a, b) return bit.bor(a, b) end,
  bxor = function(a, b) return bit.bxor(a, b) end,
})
define("shift", 2, {
  lshift = function(x, count, type) return (count < 0 or count >= type.bits) and 0LL or bit.lshift(x, count) end,
  rshift = function(x, count, type)
    if count < 0 or count >= type.bits then return x < 0 and -1LL or 0LL end
    return (type.signed and bit.arshift or bit.rshift)(x, count)
  end,
})

-- The type that an operation works in when its operands have `dtype`, or nil if it refuses them.
function reference.working_type(name, dtype)
  local rule, is_float = rows[name].rule, TYPES[dtype].float
  if (rule == "bits" or rule == "shift") and is_float then return nil end
  if rule == "real" and not is_float then return "float64" end
  return (rule == "arithmetic" or rule == "shift") and dtype == "bool" and "int32" or dtype
end

local function to_single(x) return elements.round(x, "float32") end
local function unchanged(x) return x end

-- The results for lists of operands that promote to `dtype`; then their type, and the error allowed in ulps.
function reference.apply(name, dtype, lists)
  local row, working = rows[name], reference.working_type(name, dtype)
  local type, result = TYPES[working], row.rule == "test" and "bool" or working
  local round = working == "float64" and unchanged or to_single
  local fn, values, operands = row.any or type.float and row.float or row.integer, {}, {}
  operands[row.arity + 1] = type.float and round or type
  for index = 1, #lists[1] do
    for place = 1, row.arity do operands[place] = elements.cast(lists[place][index], working) end
    local value = fn(unpack(operands))
    values[index] = elements.cast(TYPES[result].float and round(value) or value, result)
  end
  return values, result, row.ulps and (working == "float16" and 1 or row.ulps)
end

return reference
