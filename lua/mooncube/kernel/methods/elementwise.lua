---The operation table and the casts, on a kernel's scalars, vectors and matrices.
local check = require "mooncube.core.check"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local operands = require "mooncube.kernel.methods.operands"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local map = operands.map

---@type table<string, function>
local methods = {}

for name, operation in pairs(scalars.operations) do
  local function on_scalars(...) return demands.after_rounding(name, scalars.apply(name, ...)) end
  methods[name] = function(...)
    if select("#", ...) ~= operation.arity then
      ir.refuse("%s takes %d arguments, got %d", name, operation.arity, select("#", ...))
    end
    return map(on_scalars, ...)
  end
end

---@param value any
---@param dtype mc.Dtype|mc.kernel.Type
---@return any
function methods.astype(value, dtype)
  if dtype ~= "number" and dtype ~= "int" and dtype ~= "whole" then check.dtype("astype", dtype) end
  return map(function(element)
    views.check_narrowing(element, dtype)
    return scalars.convert(element, dtype)
  end, value)
end

---@param value any
---@return any
function methods.copy(value) return map(function(element) return element end, value) end

---@param value any
---@return any
function methods.stop_gradient(value)
  return map(function(element) return scalars.with_slope_of(element, 0) end, value)
end

---@param name string of a C function
---@param kind mc.kernel.Type
---@param argument mc.kernel.Statement
---@return mc.kernel.Statement
local function call(name, kind, argument) return ir.value("call", kind, { argument }, { name = name }) end

---A kernel's integers are all 64 bits wide, so one gives as many of its low bits as the new type has.
---@param element mc.kernel.Scalar
---@param dtype mc.Dtype
---@return mc.kernel.Statement
local function bitcast(element, dtype)
  local kind = scalars.type(element) --[[@as mc.kernel.Type]]
  local from = kind == "float16" and "float16" or types.stored(kind, ir.unit.options.number)
  if kind == "bool" or dtype == "bool" or (types.is_float(kind) and from:match("%d+") ~= dtype:match("%d+")) then
    ir.refuse("bitcast needs numbers of the same size, not %s and %s", from, dtype)
  end
  local own = scalars.cast(element, kind == "whole" and "int" or kind)
  if from == dtype then return own end
  local bits = call(from == "float16" and "mc_float_to_half" or "mc_word_of_" .. from, "uint64", own)
  if dtype:find("int") then return scalars.convert(bits, dtype) end
  local name = dtype == "float16" and "mc_half_to_float" or ("mc_%s_of_word"):format(dtype)
  return call(name, types.of_elements(dtype), bits)
end

---@param value any
---@param dtype mc.Dtype
---@return any
function methods.bitcast(value, dtype)
  check.dtype("bitcast", dtype)
  return map(function(element) return bitcast(element, dtype) end, value)
end

return methods
