---Operations on a kernel's scalars: values of the intermediate form, or constants, which stay plain Lua values.
local elementwise = require "mooncube.array.elementwise"
local ffi = require "ffi"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local native = require "mooncube.core.native"
local types = require "mooncube.kernel.types"

local C = native.C

---@alias mc.kernel.Scalar mc.kernel.Statement|number|boolean|ffi.cdata*

local scalars = {}

---@class mc.kernel.Operation
---@field arity integer
---@field rule string
---@field on_floats string
---@field on_integers string

---@type table<string, mc.kernel.Operation>
scalars.operations = {}
for name in pairs(elementwise.functions) do
  local op, code = C.mc_op_find(name), ffi.new("mc_op_code") --[[@as any]]
  native.check("kernel", C.mc_op_get_code(op, code))
  scalars.operations[name] = {
    arity = C.mc_op_describe(op).arity,
    rule = ffi.string(code.rule),
    on_floats = ffi.string(code.on_floats),
    on_integers = ffi.string(code.on_integers),
  }
end

---@param value any
---@return mc.kernel.Type? nil unless it is a scalar
function scalars.type(value) return ir.is_value(value) and value.type or types.of_constant(value) end

---@param scalar mc.kernel.Scalar
---@param kind? mc.kernel.Type its own by default
---@return mc.kernel.Statement
function scalars.cast(scalar, kind)
  local value = (ir.is_value(scalar) and scalar or ir.constant(scalar --[[@as any]])) --[[@as mc.kernel.Statement]]
  if not kind or value.type == kind then return value end
  local constant = value.op == "constant" and type(value.value) == "number"
  if constant and kind ~= "float16" and (types.is_float(kind) or (kind ~= "bool" and types.is_integer(value.type))) then
    if value.type == "number" or types.is_integer(value.type) then return ir.constant(value.value, kind) end
  end
  -- A number argument comes as a float64, whatever the kernel's `number` is.
  return ir.value("cast", kind, { rawget(value, "exact") or value }, { through = kind == "float16" and kind or nil })
end

---By the rules of `astype`, under which a Lua number saturates.
---@param value mc.kernel.Scalar
---@param dtype mc.Dtype|mc.kernel.Type
---@return mc.kernel.Statement
function scalars.convert(value, dtype)
  local is_sized, is_whole = dtype:find("int%d"), scalars.type(value) == "whole"
  local through = is_sized and not dtype:find("64") and dtype or nil
  if not (through or (is_sized and is_whole)) then return scalars.cast(value, dtype --[[@as mc.kernel.Type]]) end
  local fields = { through = through, saturates_to = is_whole and dtype or nil }
  return ir.value("cast", through and "int" or dtype --[[@as mc.kernel.Type]], { scalars.cast(value) }, fields)
end

---The value, with the derivatives of the model in place of its own.
---@param value mc.kernel.Scalar
---@param model mc.kernel.Scalar
---@return mc.kernel.Scalar
function scalars.with_slope_of(value, model)
  if not (ir.is_value(value) and types.is_float(value.type)) then return value end
  return ir.value("with_slope", value.type, { scalars.cast(value), scalars.cast(model, value.type) })
end

---Ends the thread with an error unless the condition holds.
---@param condition mc.kernel.Scalar
---@param describe fun(...: any): string the message, from the values
---@param ... mc.kernel.Scalar
---@return mc.kernel.Statement?
function scalars.check(condition, describe, ...)
  if condition == true then return nil end
  local args = { scalars.cast(condition, "bool") }
  for n, value in ipairs({ ... }) do args[n + 1] = scalars.cast(value) end
  return ir.add("check", args, { describe = describe })
end

---@param name string
---@param result mc.kernel.Statement
---@param operands mc.kernel.Statement[]
function scalars.check_float(name, result, operands)
  scalars.check(scalars.apply("isfinite", result), function(value, ...)
    local shown = { ... }
    for n, operand in ipairs(shown) do shown[n] = tostring(operand) end
    return ("%s(%s) is %s"):format(name, table.concat(shown, ", "), tostring(value))
  end, result, unpack(operands))
end

---@param rule string
---@param args mc.kernel.Scalar[]
---@return mc.kernel.Type
local function working_type(rule, args)
  if rule == "LOGICAL" then return "bool" end
  local kind, has_integer = nil, false
  for n = rule == "SELECT" and 2 or 1, #args do
    local own = scalars.type(args[n]) --[[@as mc.kernel.Type]]
    has_integer = has_integer or (type(args[n]) == "table" and types.is_integer(own))
    kind = types.join(kind or own, own) or (own == "bool" and kind or own)
  end
  ---@cast kind mc.kernel.Type
  if rule == "COMPARE" and has_integer and types.is_float(kind) then return "float64" end
  if rule == "REAL" and not types.is_float(kind) then return "number" end
  if rule == "BITS" or rule == "SHIFT" then return (kind == "whole" or types.is_float(kind)) and "int" or kind end
  return kind == "bool" and rule == "ARITHMETIC" and "int" or kind
end

---A float as an integer, which it must equal.
---@param value mc.kernel.Scalar
---@param describe fun(value: number, ...: any): string
---@param ... mc.kernel.Scalar more for the message
---@return mc.kernel.Scalar
function scalars.whole(value, describe, ...)
  if not types.is_float(scalars.type(value)) then return value end
  local integer = scalars.cast(value, "int")
  scalars.check(scalars.apply("eq", integer, value), describe, value, ...)
  return integer
end

local CHECKED_RULES = { ARITHMETIC = true, REAL = true }
local UNCHECKED = { neg = true, leaky_min = true, leaky_max = true }

---A row of the operation table.
---@param name string
---@param ... mc.kernel.Scalar
---@return mc.kernel.Scalar
function scalars.apply(name, ...)
  local args, rule, is_constant = { ... }, scalars.operations[name].rule, true
  for _, arg in ipairs(args) do is_constant = is_constant and type(arg) ~= "table" end
  local checks = ir.unit.options.check_floats and CHECKED_RULES[rule] and not UNCHECKED[name]
  if is_constant then
    local result = elementwise.functions[name](...)
    if not checks or elementwise.functions.isfinite(result) then return result end
  end
  if name == "where" and type(args[1]) == "boolean" then
    return scalars.cast(args[args[1] and 2 or 3], working_type(rule, args))
  end
  if name == "pow" and args[2] == 2 then
    local base = scalars.cast(args[1], working_type(rule, args))
    return scalars.apply("mul", base, base)
  end

  local kind = working_type(rule, args)
  if name == "bnot" and kind == "bool" then return scalars.apply("logical_not", ...) end
  for n, arg in ipairs(args) do
    if rule == "BITS" or rule == "SHIFT" then
      arg = scalars.whole(arg, function(value) return ("%s takes whole numbers, got %s"):format(name, value) end)
    end
    args[n] = scalars.cast(arg, rule == "SELECT" and n == 1 and "bool" or kind)
    if rule == "COMPARE" and args[n] ~= arg and types.is_integer(kind) then args[n].is_compared = true end
  end
  local is_rounded = kind == "float16" and rule ~= "COMPARE"
  local result_type = rule == "COMPARE" and "bool" or is_rounded and "float32" or kind
  local result = ir.value("apply", result_type, args, { name = name })
  if is_rounded then result = scalars.cast(result, "float16") end
  if checks and types.is_float(kind) then scalars.check_float(name, result, args) end
  return result
end

---Lua's `%`, by its own formula for floats.
---@param a mc.kernel.Scalar
---@param b mc.kernel.Scalar
---@return mc.kernel.Scalar
function scalars.remainder(a, b)
  if type(a) == "number" and type(b) == "number" then return a % b end
  local apply, kind = scalars.apply, types.join(scalars.type(a), scalars.type(b))
  local is_float = types.is_float(kind)
  local result = is_float and apply("sub", a, apply("mul", apply("floor", apply("div", a, b)), b)) or apply("mod", a, b)
  if type(result) == "table" then
    result.is_operator, result.whole_with = true, is_float and { scalars.cast(a, kind), scalars.cast(b, kind) } or nil
  end
  return result
end

---A word whose low half is what `bit.tobit` makes of a float. LuaJIT adds this constant and looks at the sum's bits.
---@param x mc.kernel.Scalar
---@return mc.kernel.Statement
function scalars.low_bits(x)
  local sum = ir.value("apply", "float64", { scalars.cast(x, "float64"), ir.constant(2 ^ 52 + 2 ^ 51, "float64") },
    { name = "add" })
  return ir.value("call", "uint64", { sum }, { name = "mc_word_of_float64", is_rounding = true })
end

local FARTHEST = 2 ^ 62

---Bounds a float so that it fits an integer, with room to add to it. NaN goes to the lower bound.
---@param x mc.kernel.Scalar
---@return mc.kernel.Scalar
function scalars.bounded(x)
  local above = scalars.apply("where", scalars.apply("gt", x, -FARTHEST), x, -FARTHEST)
  return scalars.apply("minimum", above, FARTHEST)
end

---@alias mc.kernel.Integer mc.kernel.Statement|integer

---Arithmetic on indices, which leaves out what changes nothing.
---@param a mc.kernel.Integer
---@param b mc.kernel.Integer
---@return mc.kernel.Integer
function scalars.plus(a, b)
  if a == 0 or b == 0 then return a == 0 and b or a end
  if type(a) == "number" then a, b = b, a end
  local base, shift = scalars.without_shift(a)
  if type(b) == "number" and base and shift ~= 0 then return scalars.plus(base, shift + b) end
  return scalars.apply("add", a, b) --[[@as mc.kernel.Integer]]
end

---@param a mc.kernel.Integer
---@param factor mc.kernel.Integer
---@return mc.kernel.Integer
function scalars.times(a, factor)
  if factor == 1 or factor == 0 then return factor == 1 and a or 0 end
  return scalars.apply("mul", a, factor) --[[@as mc.kernel.Integer]]
end

---An integer that arithmetic on indices can use. A whole that is too large, or NaN, lies outside every array.
---@param value mc.kernel.Statement of an integer type
---@return mc.kernel.Integer
function scalars.index(value)
  if value.type ~= "whole" then return scalars.cast(value, "int") end
  local base, shift = scalars.without_shift(value)
  if not base or #base.args == 0 then return value end
  return scalars.plus(ir.value("cast", "int", { base }, { is_index = true }), shift)
end

---Takes an integer apart into a value and a constant that is added to it.
---@param value mc.kernel.Integer
---@return mc.kernel.Statement? base nil if it is all constant
---@return integer shift
function scalars.without_shift(value)
  if type(value) ~= "table" then return nil, value --[[@as integer]] end
  if value.op == "constant" and type(value.value) == "number" then return nil, value.value end
  if value.op ~= "apply" or not (value.name == "add" or value.name == "sub") or not types.is_integer(value.type) then
    return value, 0
  end
  local rest, constant = value.args[1], value.args[2]
  if value.name == "add" and rest.op == "constant" then rest, constant = constant, rest end
  if constant.op ~= "constant" or type(constant.value) ~= "number" then return value, 0 end
  local base, shift = scalars.without_shift(rest)
  shift = shift + (value.name == "add" and constant.value or -constant.value)
  if math.abs(shift) < 2 ^ 52 then return base, shift end
  return value, 0
end

---Whether two integers are computed in the same way from the same values and elements.
---@param a mc.kernel.Integer
---@param b mc.kernel.Integer
---@return boolean
function scalars.are_alike(a, b)
  if rawequal(a, b) or type(a) ~= "table" or type(b) ~= "table" then return rawequal(a, b) end
  if a.op == "constant" then return b.op == "constant" and a.value == b.value end
  if not kinds[a.op].is_arithmetic and a.op ~= "load" then return false end
  ir.spend()
  for _, key in ipairs({ "op", "type", "name", "through", "array" }) do
    if rawget(a, key) ~= rawget(b, key) then return false end
  end
  for n, arg in ipairs(a.args) do
    if not scalars.are_alike(arg, b.args[n]) then return false end
  end
  return true
end

return scalars
