---Gradients of the operation table, and of casts and copies.
local elementwise = require "mooncube.array.elementwise"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local tape = require "mooncube.gradient.tape"

local C, call, is_array = native.C, native.call, handle.is_array

local backward = require "mooncube.gradient.partials" {
  apply = function(name, ...) return elementwise.functions[name](...) end,
  is_bool = function(value) return value.dtype == "bool" end,
}

---@param value any
---@param dtype mc.Dtype
---@return any
local function working(value, dtype)
  if is_array(value) then return value.dtype == dtype and value or value:astype(dtype) end
  return type(value) == "boolean" and (value and 1 or 0) or tonumber(value)
end

native.when_tracked[C.mc_apply] = function(operation, op, given, count, out)
  local name, operands, arguments = ffi.string(C.mc_op_describe(op).name), {}, ffi.new("mc_argument[3]")
  ffi.copy(arguments, given, count * ffi.sizeof("mc_argument"))
  for n = 1, count do
    local argument = arguments[n - 1]
    local is_scalar = ffi.cast("void *", argument.array) == nil
    if is_scalar then operands[n] = scalar.read(argument.scalar) else operands[n] = argument.array end
  end
  local function run(x, into)
    for n = 1, count do arguments[n - 1].array = is_array(x[n]) and x[n] or nil end
    call(operation, C.mc_apply, op, arguments, count, into)
    return into
  end
  tape.record(operands, function(x) return run(x, out) end, function(g, x, y, wanted)
    local dtype = y[1].dtype == "float16" and "float32" or y[1].dtype
    for n = name == "where" and 2 or 1, count do x[n] = working(x[n], dtype) end
    return backward(name, working(g[1], dtype), x, working(y[1], dtype), wanted)
  end, function(x) return run(x, handle.new()) end)
end

for _, fn in ipairs({ C.mc_astype, C.mc_to_device }) do
  native.when_tracked[fn] = function(operation, a, target, out)
    tape.record({ a }, function(x)
      call(operation, fn, x[1], target, out)
      return out
    end, tape.pass, function(x)
      local own = handle.new()
      call(operation, fn, x[1], rawequal(fn, C.mc_astype) and C.MC_FLOAT64 or target, own)
      return own
    end)
  end
end
