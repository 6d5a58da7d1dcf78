---The nine atomics.
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local methods = values.methods

---By their names in kernels/common/atomics.h.
local OPERATIONS = {
  add = "add", sub = "add", min = "min", max = "max", exch = "exch", cas = "cas",
  ["and"] = "band", ["or"] = "bor", xor = "bxor",
}

---@param name string
---@param target any
local function check_target(name, target)
  if not (views.is_view(target) and target.array) then
    ir.refuse("atomic_%s works on an array from outside the kernel, not on %s", name, ir.show(target))
  end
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
    if #shape > 0 and table.concat(views.shape(part), ",") ~= table.concat(shape, ",") then
      ir.refuse("%s does not match the value's shape {%s}", ir.show(part), table.concat(shape, ", "))
    end
    return part
  end
  if #indices ~= ndim or #shape > ndim then ir.refuse("got %d indices for %s", #indices, ir.show(target)) end
  local part = methods.locate(target, { unpack(indices, 1, ndim - #shape) })
  return methods.corner(part, { unpack(indices, ndim - #shape + 1) }, shape)
end

local functions = {}

for name, operation in pairs(OPERATIONS) do
  functions["mc.atomic_" .. name] = function(target, ...)
    check_target(name, target)
    local indices, operands, old = { ... }, {}, {}
    for n = name == "cas" and 2 or 1, 1, -1 do operands[n] = values.as_view(table.remove(indices)) end
    local shape, kind = views.shape(operands[#operands]), types.of_elements(target.array.dtype)
    local part = locate(target, indices, shape)
    for n, operand in ipairs(operands) do operands[n] = views.elements(methods.broadcast(operand, shape)) end
    views.each(shape, function(offsets, place)
      local args = views.address(part, offsets)
      local rank = #args
      for _, elements in ipairs(operands) do
        local value = scalars.cast(elements[place], kind)
        args[#args + 1] = name == "sub" and scalars.apply("neg", value) or value
      end
      old[place] = ir.value("atomic", kind, args, { array = target.array, rank = rank, name = operation })
    end)
    return views.new(shape, old)
  end
end

return functions
