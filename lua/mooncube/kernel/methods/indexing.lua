---Parts of a kernel's value: picking, reading, writing and joining them.
local check = require "mooncube.core.check"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local operands = require "mooncube.kernel.methods.operands"
local scalars = require "mooncube.kernel.scalars"
local views = require "mooncube.kernel.views"

local apply, plus, times, as_view = scalars.apply, scalars.plus, scalars.times, operands.as_view

local methods = {}

---@param view mc.kernel.View
---@param axis integer
---@param offset mc.kernel.Integer
---@param extent? mc.kernel.Integer what is left of the axis; nil drops it
---@param step? integer
---@return mc.kernel.View
local function narrow(view, axis, offset, extent, step)
  local origin, dimensions = { unpack(view.origin) }, { unpack(view.dimensions) }
  local old = table.remove(dimensions, axis)
  if old.stride ~= 0 then origin[old.axis] = plus(origin[old.axis], times(offset, old.stride)) end
  if extent then
    table.insert(dimensions, axis, { axis = old.axis, stride = old.stride * (step or 1), extent = extent })
  end
  return views.derive(view, origin, dimensions)
end

local FARTHEST = 2 ^ 53

---@param index any
---@param extent mc.kernel.Integer
---@return any
local function from_either_end(index, extent)
  if type(index) == "number" then index = math.max(-FARTHEST, math.min(index, FARTHEST)) end
  index = demands.integer(views.unwrap(index), "a bound")
  if type(index) == "number" then return index < 0 and plus(extent, index + 1) or index end
  return apply("where", apply("lt", index, 0), plus(plus(index, extent), 1), index)
end

---Each bound is clamped on both sides, so that their difference cannot overflow.
---@param view mc.kernel.View
---@param axis integer
---@param range table
---@return mc.kernel.View
local function take_range(view, axis, range)
  local extent = view.dimensions[axis].extent
  if next(range) == nil then return view end
  for key in pairs(range) do
    if key ~= 1 and key ~= 2 and key ~= 3 then ir.refuse("a range is {first, last, step}, with no key %s", key) end
  end
  local step = check.integer("slice", "the step", demands.constant(range[3] or 1, "a step"))
  if step == 0 then ir.refuse("the step must not be 0") end
  local low = apply("clamp", from_either_end(range[step > 0 and 1 or 2] or 1, extent), 1, plus(extent, 1))
  local high = apply("clamp", from_either_end(range[step > 0 and 2 or 1] or -1, extent), 0, extent)
  local count = apply("maximum", apply("add", apply("floordiv", apply("sub", high, low), math.abs(step)), 1), 0)
  local first = (step > 0 and low or high) --[[@as mc.kernel.Integer]]
  return narrow(view, axis, plus(first, -1), count --[[@as mc.kernel.Integer]], step)
end

---@param value any
---@param ... any
---@return any
function methods.slice(value, ...)
  local unsliced, ranges = as_view(value), operands.pack(...)
  local view = unsliced
  if #ranges > #view.dimensions then ir.refuse("%d ranges are too many for %s", #ranges, ir.show(view)) end
  for axis = #ranges, 1, -1 do
    local range, extent = ranges[axis], view.dimensions[axis].extent
    if operands.is_list(range) then
      view = take_range(view, axis, range)
    else
      view = narrow(view, axis, views.offset(unsliced, axis, from_either_end(range, extent), views.unwrap(range)))
    end
  end
  return view
end

---@param value any
---@param axes? integer|integer[]
---@return mc.kernel.View
function methods.flip(value, axes)
  local view = as_view(value)
  local named = operands.axes("flip", axes, #view.dimensions)
  for axis, dimension in ipairs(view.dimensions) do
    if named[axis] then view = narrow(view, axis, plus(dimension.extent, -1), dimension.extent, -1) end
  end
  return view
end

---Part of the last axes, which must fit.
---@param view mc.kernel.View
---@param firsts any[]
---@param counts any[]
---@return mc.kernel.View
function methods.corner(view, firsts, counts)
  local part = view
  for n = 1, #counts do
    local axis = #view.dimensions - #counts + n
    local count = demands.integer(views.unwrap(counts[n]), "the size of a block")
    part = narrow(part, axis, views.span(view, axis, views.unwrap(firsts[n]), count), count)
  end
  return part
end

---@param value any
---@param row any
---@param column any
---@param rows any
---@param columns any
---@return mc.kernel.View
function methods.block(value, row, column, rows, columns)
  local view = as_view(value)
  if #view.dimensions < 2 then ir.refuse("cannot take a block of %s, which has fewer than two axes", ir.show(view)) end
  return methods.corner(view, { row, column }, operands.pack(rows, columns))
end

---@param view mc.kernel.View
---@param indices any[]
---@return mc.kernel.View
function methods.locate(view, indices)
  local offsets = {}
  if #indices > #view.dimensions then ir.refuse("got %d indices for %s", #indices, ir.show(view)) end
  for axis, index in ipairs(indices) do offsets[axis] = views.offset(view, axis, views.unwrap(index)) end
  return views.at(view, offsets)
end

---@param value any
---@param ... any
---@return any
function methods.get(value, ...) return views.unwrap(methods.locate(as_view(value), operands.pack(...))) end

---@param value any
---@return any
function methods.item(value)
  if scalars.type(value) then return value end
  local elements = views.elements(as_view(value))
  if #elements ~= 1 then ir.refuse("expected a single value, got %s", ir.show(value)) end
  return elements[1]
end

---The source is read whole before anything is written.
---@param target any
---@param source any
---@return any
function methods.assign(target, source)
  if not views.is_view(target) then ir.refuse("cannot assign to %s", ir.show(target)) end
  source = operands.operand(source)
  if scalars.type(source) then
    views.loop_over(target, function(element) views.write(element, {}, source) end)
    return target
  end
  local shape = views.shape(target)
  local elements = views.elements(operands.broadcast(source, shape))
  views.each(shape, function(offsets, place) views.write(target, offsets, elements[place]) end)
  return target
end

---@param target any
---@param ... any indices, then the value
---@return any
function methods.set(target, ...)
  if not views.is_view(target) then ir.refuse("cannot assign to %s", ir.show(target)) end
  local indices = operands.pack(...)
  local source = table.remove(indices)
  methods.assign(methods.locate(target, indices), source)
  return target
end

---@param list any[]
---@param axis? integer
---@return mc.kernel.View
function methods.concat(list, axis)
  local slices = {}
  if not operands.is_list(list) then ir.refuse("expected a list, got %s", ir.show(list)) end
  for n = 1, table.maxn(list) do
    local view = as_view(list[n])
    local along = operands.axis("concat", axis or 1, #view.dimensions)
    for offset = 0, views.shape(view)[along] - 1 do slices[#slices + 1] = narrow(view, along, offset) end
  end
  return operands.stack(slices, axis)
end

---@param value any
---@param indices any a list or a vector
---@param axis? integer
---@return mc.kernel.View
function methods.take(value, indices, axis)
  local view, slices = as_view(value), {}
  local along = operands.axis("take", axis or 1, #view.dimensions)
  if views.is_view(indices) and #indices.dimensions == 1 then indices = views.elements(indices) end
  if not operands.is_list(indices) then ir.refuse("take needs a vector of indices, got %s", ir.show(indices)) end
  for n = 1, table.maxn(indices) do slices[n] = narrow(view, along, views.offset(view, along, indices[n])) end
  return operands.stack(slices, along)
end

return methods
