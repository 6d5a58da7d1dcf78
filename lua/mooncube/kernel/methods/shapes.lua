---The same elements of a kernel's value under other axes.
local ir = require "mooncube.kernel.ir"
local operands = require "mooncube.kernel.methods.operands"
local views = require "mooncube.kernel.views"

local as_view = operands.as_view

local methods = {}

---@param value any
---@param axes integer[]
---@return mc.kernel.View
function methods.permute(value, axes)
  local view, dimensions = as_view(value), {}
  local ndim = #view.dimensions
  if not operands.is_list(axes) or #axes ~= ndim then ir.refuse("permute takes a list of %d axes", ndim) end
  operands.axes("permute", axes, ndim)
  for place, axis in ipairs(axes) do dimensions[place] = view.dimensions[operands.axis("permute", axis, ndim)] end
  return views.derive(view, view.origin, dimensions)
end

---@param value any
---@return mc.kernel.View
function methods.transpose(value)
  local view = as_view(value)
  local dimensions, ndim = { unpack(view.dimensions) }, #view.dimensions
  if ndim < 2 then ir.refuse("cannot transpose %s, which has fewer than two axes", ir.show(view)) end
  dimensions[ndim - 1], dimensions[ndim] = dimensions[ndim], dimensions[ndim - 1]
  return views.derive(view, view.origin, dimensions)
end

---@param value any
---@param axis integer
---@return mc.kernel.View
function methods.unsqueeze(value, axis)
  local view = as_view(value)
  local dimensions = { unpack(view.dimensions) }
  table.insert(dimensions, operands.axis("unsqueeze", axis, #dimensions + 1), { axis = 1, stride = 0, extent = 1 })
  return views.derive(view, view.origin, dimensions)
end

---@param value any
---@param axes? integer|integer[]
---@return any
function methods.squeeze(value, axes)
  local view, dimensions = as_view(value), {}
  local named = operands.axes("squeeze", axes, #view.dimensions)
  for axis, extent in ipairs(views.shape(view)) do
    if axes and named[axis] and extent ~= 1 then ir.refuse("axis %d of %s is not of length 1", axis, ir.show(view)) end
    if extent ~= 1 or not named[axis] then dimensions[#dimensions + 1] = view.dimensions[axis] end
  end
  return views.unwrap(views.derive(view, view.origin, dimensions))
end

---@param view mc.kernel.View of a fixed shape
---@return mc.kernel.Dimension? # the one line that its elements lie on in row-major order, if there is one
local function as_line(view)
  local line = { axis = 1, stride = 0, extent = 1 }
  for _, dimension in ipairs(view.dimensions) do
    if dimension.extent ~= 1 then
      local continues = line.axis == dimension.axis and line.stride == dimension.stride * dimension.extent
      if line.extent ~= 1 and not continues then return nil end
      line = { axis = dimension.axis, stride = dimension.stride, extent = line.extent * dimension.extent }
    end
  end
  return line
end

---As with arrays, a view where it can be, and otherwise a copy that cannot be written to.
---@param value any
---@param shape integer[]|integer
---@return any
function methods.reshape(value, shape)
  local view, extents = as_view(value), operands.extents("reshape", shape, -1)
  local size, free = views.size(views.shape(view)), {}
  for axis, extent in ipairs(extents) do free[#free + 1] = extent == -1 and axis or nil end
  if #free == 1 then extents[free[1]] = math.floor(size / -views.size(extents)) end
  if #free > 1 or views.size(extents) ~= size then
    ir.refuse("%s does not have the elements of shape %s", ir.show(view), views.show_shape(extents))
  end
  local line = as_line(view)
  if not line then
    local copy = views.new(extents, views.elements(view), views.type(view))
    copy.unwritable = "the copy that reshape or flatten had to make"
    return copy
  end
  return views.unwrap(views.derive(view, view.origin, views.row_major(extents, line.axis, line.stride)))
end

---@param value any
---@return any
function methods.flatten(value) return methods.reshape(value, -1) end

return methods
