---What a method in a kernel makes of its arguments: scalars, views and plain nested tables, which broadcast.
local check = require "mooncube.core.check"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local views = require "mooncube.kernel.views"

local joined_shape = require("mooncube.array.view").joined_shape

local operands = {}

---@param value any
---@return boolean
function operands.is_list(value) return type(value) == "table" and not getmetatable(value) end

---The arguments as a list, which a nil would cut short.
---@param ... any
---@return any[]
function operands.pack(...)
  for n = 1, select("#", ...) do
    if select(n, ...) == nil then ir.refuse("an argument is nil") end
  end
  return { ... }
end

---@param value any
---@return mc.kernel.View
function operands.as_view(value)
  if views.is_view(value) then return value end
  local kind = scalars.type(value)
  if kind then
    local variable = ir.variable(kind)
    ir.set(variable, scalars.cast(value, kind))
    return views.of_variable(variable, {})
  end
  if not operands.is_list(value) or #value == 0 then
    ir.refuse("expected a number, a vector or a matrix, got %s", ir.show(value))
  end
  return operands.stack(value, 1)
end

---@param value any
---@return any # a scalar, or a view with at least one axis
function operands.operand(value) return scalars.type(value) and value or views.unwrap(operands.as_view(value)) end

---@param operation string
---@param axis any
---@param ndim integer
---@return integer
function operands.axis(operation, axis, ndim) return check.axis(operation, demands.constant(axis, "an axis"), ndim) end

---@param operation string
---@param axes any an axis, a list of them, or nil for all
---@param ndim integer
---@return table<integer, true>
function operands.axes(operation, axes, ndim)
  for _, axis in pairs(operands.is_list(axes) and axes or { axes }) do demands.constant(axis, "an axis") end
  return check.axes(operation, axes, ndim)
end

---@param operation string
---@param shape any a list of extents, or one
---@param least integer
---@return integer[]
function operands.extents(operation, shape, least)
  local extents = {}
  if shape == nil then ir.refuse("%s takes a shape, got nil", operation) end
  for axis, extent in ipairs(operands.is_list(shape) and shape or { shape }) do
    extents[axis] = check.integer(operation, "an extent", demands.constant(extent, "an extent"), least)
  end
  return extents
end

---@param shapes integer[][]
---@return integer[]
function operands.broadcast_shape(shapes)
  local joined = {}
  for _, shape in ipairs(shapes) do
    local both = joined_shape(joined, shape)
    if not both then
      ir.refuse("shapes %s and %s do not broadcast", views.show_shape(joined), views.show_shape(shape))
    end
    joined = assert(both)
  end
  return joined
end

---@param value any
---@param shape integer[]
---@return mc.kernel.View
function operands.broadcast(value, shape)
  local view, dimensions = operands.as_view(value), {}
  local own, wanted = views.shape(view), operands.extents("broadcast", shape, 0)
  if views.show_shape(operands.broadcast_shape({ own, wanted })) ~= views.show_shape(wanted) then
    ir.refuse("shape %s does not broadcast to %s", views.show_shape(own), views.show_shape(wanted))
  end
  for axis, extent in ipairs(wanted) do
    local old = view.dimensions[axis - #wanted + #own]
    dimensions[axis] = old and old.extent == extent and old or { axis = 1, stride = 0, extent = extent }
  end
  local repeated = views.derive(view, view.origin, dimensions)
  if views.size(wanted) > views.size(own) then repeated.unwritable = "a broadcast, whose elements repeat" end
  return repeated
end

---Calls a function of scalars on each element of operands that broadcast.
---@param fn function
---@param ... any
---@return any
function operands.map(fn, ...)
  local given, shapes, elements = { ... }, {}, {}
  for n = 1, select("#", ...) do
    given[n] = operands.operand(given[n])
    if views.is_view(given[n]) then shapes[#shapes + 1] = views.shape(given[n]) end
  end
  local shape = operands.broadcast_shape(shapes)
  views.check_size(views.size(shape))
  for n, value in ipairs(given) do given[n] = views.is_view(value) and operands.broadcast(value, shape) or value end
  views.each(shape, function(offsets, place)
    local arguments = {}
    for n, value in ipairs(given) do arguments[n] = views.is_view(value) and views.read(value, offsets) or value end
    elements[place] = fn(unpack(arguments))
  end)
  return views.new(shape, elements)
end

---@param list any[] values of one shape
---@param axis? integer
---@return mc.kernel.View
function operands.stack(list, axis)
  local pieces, shapes, elements = {}, {}, {}
  if not operands.is_list(list) or #list == 0 then ir.refuse("expected a list, got %s", ir.show(list)) end
  for n = 1, table.maxn(list) do
    pieces[n] = operands.operand(list[n])
    shapes[n] = views.is_view(pieces[n]) and views.shape(pieces[n]) or {}
    local first, own = views.show_shape(shapes[1]), views.show_shape(shapes[n])
    if own ~= first then ir.refuse("cannot stack shapes %s and %s", first, own) end
  end
  local shape = { unpack(shapes[1]) }
  local along = operands.axis("stack", axis or 1, #shape + 1)
  table.insert(shape, along, #pieces)
  views.check_size(views.size(shape))
  views.each(shape, function(offsets, place)
    local piece = pieces[table.remove(offsets, along) + 1]
    elements[place] = views.is_view(piece) and views.read(piece, offsets) or piece
  end)
  return views.new(shape, elements)
end

return operands
