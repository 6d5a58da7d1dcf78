---The operators and methods of a kernel's values: those of arrays, as far as they make sense on a few elements.
local handle = require "mooncube.core.handle"
local ir = require "mooncube.kernel.ir"
local operands = require "mooncube.kernel.methods.operands"
local views = require "mooncube.kernel.views"

---Each takes scalars, views and plain nested tables of them.
---@type table<string, function>
local methods = { broadcast = operands.broadcast, stack = operands.stack }

for _, family in ipairs({
  (require "mooncube.kernel.methods.elementwise"),
  (require "mooncube.kernel.methods.shapes"),
  (require "mooncube.kernel.methods.indexing"),
  (require "mooncube.kernel.methods.reductions"),
}) do
  for name, method in pairs(family) do methods[name] = method end
end

---@type table<string, fun(value: any): any>
local FIELDS = {
  shape = function(value) return views.is_view(value) and views.shape(value) or {} end,
  ndim = function(value) return views.is_view(value) and #value.dimensions or 0 end,
  dtype = function(value) return views.is_view(value) and views.type(value) or value.type end,
}

---What is not among the methods here is the array's own, which for matrices works on a kernel's values too.
---@param value any
---@param key string
---@return any
local function look_up(value, key) return FIELDS[key] and FIELDS[key](value) or methods[key] or handle.methods[key] end

for _, class in ipairs({ ir.Scalar, views.View }) do
  class.__index = look_up
  for _, name in ipairs({ "add", "sub", "mul", "div", "pow" }) do class["__" .. name] = methods[name] end
  function class.__unm(value) return methods.neg(value) end
end

return {
  methods = methods,
  map = operands.map,
  as_view = operands.as_view,
  operand = operands.operand,
  broadcast_shape = operands.broadcast_shape,
}
