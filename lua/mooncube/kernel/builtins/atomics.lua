---The nine atomics.
local ir = require "mooncube.kernel.ir"
local operands = require "mooncube.kernel.methods.operands"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local methods = values.methods

---By their names in kernels/common/core/atomics.h.
local OPERATIONS = {
  add = "add", sub = "add", min = "min", max = "max", exch = "exch", cas = "cas",
  ["and"] = "band", ["or"] = "bor", xor = "bxor",
}

---@param name string
---@param target any
local function check_target(name, target)
  if not (views.is_view(target) and target.array) then
    ir.refuse("atomic_%s takes an array from outside the kernel, or a shared one, and then indices, not %s", name,
      ir.show(target))
  end
  if target.unwritable then ir.refuse("cannot write to %s", target.unwritable) end
  local dtype, takes_floats = target.array.dtype, not OPERATIONS[name]:find("^b")
  if not (dtype:find("int32") or dtype:find("int64") or (takes_floats and dtype:find("float"))) then
    local wanted = takes_floats and "floats and integers of 32 or 64 bits" or "integers of 32 or 64 bits"
    ir.refuse("atomic_%s works on %s, not on %s", name, wanted, dtype)
  end
end

---The elements that an operand of this shape meets: a sub-array, or a block with its top left at the indices.
---@param target mc.kernel.View
---@param indices any[]
---@param shape integer[]
---@return mc.kernel.View
local function locate(target, indices, shape)
  local ndim = #target.dimensions
  if #indices == ndim - #shape then
    local part = methods.locate(target, indices)
    if views.show_shape(views.shape(part)) ~= views.show_shape(shape) then
      ir.refuse("%s does not match the value's shape %s", ir.show(part), views.show_shape(shape))
    end
    return part
  end
  if #indices ~= ndim or #shape > ndim then ir.refuse("got %d indices for %s", #indices, ir.show(target)) end
  local part = methods.locate(target, { unpack(indices, 1, ndim - #shape) })
  return methods.corner(part, { unpack(indices, ndim - #shape + 1) }, shape)
end

---The values that each type shares with int64.
local RANGES = {
  int32 = { -2 ^ 31, 2 ^ 31 - 1 }, uint32 = { 0, 2 ^ 32 - 1 },
  int64 = { -0x7fffffffffffffffLL - 1, 0x7fffffffffffffffLL }, uint64 = { 0, 0x7fffffffffffffffLL },
}

---An operand in the array's type. A step wraps, so that a negative one lowers an unsigned count; a rival for the least
---or the greatest saturates; and the rest convert as in a store.
---@param name string
---@param value mc.kernel.Scalar
---@param dtype mc.Dtype
---@return mc.kernel.Statement
local function converted(name, value, dtype)
  if dtype:find("float") then return scalars.cast(value, types.of_elements(dtype)) end
  local own = scalars.type(value) --[[@as mc.kernel.Type]]
  if name == "min" or name == "max" then
    local least, most = RANGES[dtype][1], RANGES[dtype][2]
    value = scalars.cast(value, own)
    if own == "uint64" and dtype ~= "uint64" then value = scalars.apply("minimum", value, most) end
    if own ~= "uint64" and types.is_integer(own) then value = scalars.apply("clamp", value, least, most) end
  elseif name ~= "exch" and name ~= "cas" and (own == "whole" or types.is_float(own)) then
    value = scalars.cast(value, "int")
  end
  return scalars.convert(value, dtype)
end

local functions = {}

for name, operation in pairs(OPERATIONS) do
  functions["mc.atomic_" .. name] = function(target, ...)
    check_target(name, target)
    local indices, given, old, dtype = operands.pack(...), {}, {}, target.array.dtype
    for n = name == "cas" and 2 or 1, 1, -1 do given[n] = values.operand(table.remove(indices)) end
    local shape = views.is_view(given[#given]) and views.shape(given[#given]) or {}
    local part = locate(target, indices, shape)
    for n, value in ipairs(given) do
      given[n] = #shape == 0 and { methods.item(value) } or views.elements(methods.broadcast(value, shape))
    end
    views.each(shape, function(offsets, place)
      local args = views.address(part, offsets)
      local fields = { array = target.array, rank = #args, name = operation }
      for _, elements in ipairs(given) do args[#args + 1] = converted(name, elements[place], dtype) end
      local step = args[#args]
      if name == "sub" then args[#args] = scalars.apply("neg", step) --[[@as mc.kernel.Statement]] end
      old[place] = ir.value("atomic", types.of_elements(dtype), args, fields)
      if ir.unit.options.check_floats and operation == "add" then scalars.apply(name, old[place], step) end
    end)
    return views.new(shape, old)
  end
end

return functions
