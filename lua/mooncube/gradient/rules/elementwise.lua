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

---@param name string
---@return mc.Recipe
local function recipe_of(name)
  local function rule(g, x, y, wanted)
    local own = y[1].dtype
    local dtype = own == "float16" and "float32" or own
    for n = name == "where" and 2 or 1, #x do x[n] = working(x[n], dtype) end
    return backward(name, working(g[1], dtype), x, own == dtype and y[1] or y[1]:astype(dtype), wanted)
  end
  return { rule = rule, again = function(x) return elementwise.functions[name](unpack(x)) end }
end

local recipes, apply, Address = {}, C.mc_apply, ffi.typeof("void *")

native.when_tracked[apply] = function(operation, op, arguments, count, out)
  recipes[op] = recipes[op] or recipe_of(ffi.string(C.mc_op_describe(op).name))
  local operands = {}
  for n = 1, count do
    local argument = arguments[n - 1]
    local array = argument.array
    if ffi.cast(Address, array) == nil then operands[n] = scalar.read(argument.scalar) else operands[n] = array end
  end
  tape.record_by(recipes[op], operands, function(x)
    for n = 1, count do
      if is_array(x[n]) then arguments[n - 1].array = x[n] end
    end
    call(operation, apply, op, arguments, count, out)
    return out
  end)
end

for _, fn in ipairs({ C.mc_astype, C.mc_to_device }) do
  local recipe = { rule = tape.pass }
  function recipe.again(x)
    local own = handle.new()
    call("grad", fn, x[1], rawequal(fn, C.mc_astype) and C.MC_FLOAT64 or x[2], own)
    return own
  end
  native.when_tracked[fn] = function(operation, a, target, out)
    tape.record_by(recipe, { a, target }, function(x)
      call(operation, fn, x[1], target, out)
      return out
    end)
  end
end
