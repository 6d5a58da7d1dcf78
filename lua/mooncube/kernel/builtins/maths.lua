---`math` and `bit` in a kernel, with the meanings that LuaJIT gives them.
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local apply, cast, methods = scalars.apply, scalars.cast, values.methods

---@type table<string, function> on scalars
local of_math, of_bit = {}, {}

for name in ("abs ceil floor sqrt exp log10 sin cos tan atan atan2 sinh cosh tanh pow fmod"):gmatch("%S+") do
  of_math[name] = methods[name]
end
of_math.deg, of_math.rad = methods.degrees, methods.radians

for _, name in ipairs({ "asin", "acos" }) do
  of_math[name] = function(x) return apply(name, apply("where", apply("gt", apply("abs", x), 1), 0 / 0, x)) end
end

function of_math.log(x, base)
  if base == nil then return apply("log", x) end
  return apply("mul", apply("log2", x), apply("div", 1, apply("log2", base)))
end

function of_math.ldexp(x, exponent) return apply("mul", x, apply("pow", 2, apply("trunc", exponent))) end

---With NaN the later argument wins, as in LuaJIT.
for name, keeps in pairs({ min = "lt", max = "gt" }) do
  of_math[name] = function(best, ...)
    for _, other in ipairs({ ... }) do best = apply("where", apply(keeps, best, other), best, other) end
    return best
  end
end

---@param x mc.kernel.Scalar
---@return boolean
local function is_wide(x) return scalars.type(x) == "int64" or scalars.type(x) == "uint64" end

---@param x mc.kernel.Scalar
---@return mc.kernel.Statement
local function tobit(x)
  local bits = scalars.convert(types.is_float(scalars.type(x)) and scalars.low_bits(x) or x, "int32")
  bits.keeps_low_bits = true
  return bits
end

---@param x mc.kernel.Scalar
---@return mc.kernel.Scalar
local function narrowed(x) return is_wide(x) and x or tobit(x) end

of_bit.tobit = tobit
function of_bit.bnot(x) return apply("bnot", narrowed(x)) end

for _, name in ipairs({ "band", "bor", "bxor" }) do
  of_bit[name] = function(...)
    local wide, result = false, nil
    for _, x in ipairs({ ... }) do wide = wide or is_wide(x) end
    for _, x in ipairs({ ... }) do
      x = wide and (is_wide(x) and x or cast(x, "int64")) or tobit(x)
      result = result and apply(name, result, x) or x
    end
    return result
  end
end

---Each takes the bits unsigned, and a count below the width.
---@type table<string, fun(bits: any, count: any, width: integer, x: any): any>
local SHIFTS = {
  lshift = function(bits, count) return apply("lshift", bits, count) end,
  rshift = function(bits, count) return apply("rshift", bits, count) end,
  arshift = function(_, count, _, x) return apply("rshift", cast(narrowed(x), "int"), count) end,
  rol = function(bits, count, width)
    return apply("bor", apply("lshift", bits, count), apply("rshift", bits, apply("sub", width, count)))
  end,
  ror = function(bits, count, width)
    return apply("bor", apply("rshift", bits, count), apply("lshift", bits, apply("sub", width, count)))
  end,
  bswap = function(bits, _, width)
    local swapped = 0 ---@type mc.kernel.Scalar
    for place = 0, width - 8, 8 do
      local byte = apply("band", apply("rshift", bits, place), 255)
      swapped = apply("bor", swapped, apply("lshift", byte, width - 8 - place))
    end
    return swapped
  end,
}
for name, shift in pairs(SHIFTS) do
  of_bit[name] = function(x, count)
    local width = is_wide(x) and 64 or 32
    local bits = is_wide(x) and cast(x, "uint64") or scalars.convert(tobit(x), "uint32")
    local result = shift(bits, apply("band", tobit(count or 0), width - 1), width, x)
    return is_wide(x) and cast(result, scalars.type(x)) or tobit(result)
  end
end

for name, on_scalars in pairs(of_bit) do
  of_bit[name] = function(...)
    local result = on_scalars(...)
    return is_wide(result) and result or cast(rawget(result, "through") and result or tobit(result), "whole")
  end
end

local functions = {}

---On constants LuaJIT's own function gives the answer. It also says whether there are enough arguments.
for prefix, library in pairs({ math = { math, of_math }, bit = { bit, of_bit } }) do
  for name, on_scalars in pairs(library[2]) do
    local own = library[1][name]
    functions[prefix .. "." .. name] = function(...)
      local samples, is_constant = { ... }, not ir.unit.options.check_floats
      for n = 1, select("#", ...) do
        local value = samples[n]
        if not views.is_view(value) and (scalars.type(value) or "bool") == "bool" then
          ir.refuse("%s.%s takes numbers, got %s", prefix, name, ir.show(value))
        end
        if type(value) == "table" then samples[n], is_constant = 1, false end
      end
      if #samples == 0 or not pcall(own, unpack(samples)) then
        ir.refuse("%s.%s needs more arguments", prefix, name)
      end
      if is_constant then return own(...) end
      local arity = scalars.operations[name] and on_scalars == methods[name] and scalars.operations[name].arity
      return values.map(on_scalars, unpack({ ... }, 1, arity or #samples))
    end
  end
end

functions["math.modf"] = function(x)
  local whole = methods.trunc(x)
  local signed_zero = methods.mul(methods.clamp(x, -1, 1), 0)
  return whole, methods.where(methods.eq(x, whole), signed_zero, methods.sub(x, whole))
end

return functions
