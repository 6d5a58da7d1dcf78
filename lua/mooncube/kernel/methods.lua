---The operators and methods of a kernel's values: those of arrays, as far as they make sense on a few elements.
local check = require "mooncube.check"
local demands = require "mooncube.kernel.demands"
local handle = require "mooncube.array.handle"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local apply, plus, times = scalars.apply, scalars.plus, scalars.times

---Each takes scalars, views and plain nested tables of them.
---@type table<string, function>
local methods = {}

---@param list any[]
---@param axis integer
---@return mc.kernel.View
local function stack(list, axis) return methods.stack(list, axis) end

---@param value any
---@return mc.kernel.View
local function as_view(value)
  if views.is_view(value) then return value end
  if scalars.type(value) then
    local variable = ir.variable(scalars.type(value))
    ir.set(variable, scalars.cast(value, variable.type))
    return views.of_variable(variable, {})
  end
  if type(value) ~= "table" or getmetatable(value) or #value == 0 then
    ir.refuse("expected a number, a vector or a matrix, got %s", ir.show(value))
  end
  return stack(value, 1)
end

---@param value any
---@return any
local function operand(value) return scalars.type(value) and value or views.unwrap(as_view(value)) end

---@param shapes integer[][]
---@return integer[]
local function broadcast_shape(shapes)
  local joined = {}
  for _, shape in ipairs(shapes) do
    while #joined < #shape do table.insert(joined, 1, 1) end
    for back = 0, #shape - 1 do
      local mine, extent = joined[#joined - back], shape[#shape - back]
      if mine ~= extent and mine ~= 1 and extent ~= 1 then
        ir.refuse("shapes {%s} and {%s} do not broadcast", table.concat(joined, ", "), table.concat(shape, ", "))
      end
      joined[#joined - back] = mine == 1 and extent or mine
    end
  end
  return joined
end

---@param value any
---@param shape integer[]
---@return mc.kernel.View
function methods.broadcast(value, shape)
  local view, dimensions = as_view(value), {}
  local own = views.shape(view)
  for axis, extent in ipairs(shape) do shape[axis] = demands.constant(extent, "an extent") end
  if table.concat(broadcast_shape({ own, shape }), ",") ~= table.concat(shape, ",") then
    ir.refuse("shape {%s} does not broadcast to {%s}", table.concat(own, ", "), table.concat(shape, ", "))
  end
  for axis, extent in ipairs(shape) do
    local dimension = view.dimensions[axis - #shape + #own]
    dimensions[axis] = dimension and dimension.extent == extent and dimension or { axis = 1, stride = 0, extent = extent }
  end
  return views.derive(view, view.origin, dimensions)
end

---Calls a function of scalars on each element of operands that broadcast.
---@param fn function
---@param ... any
---@return any
local function map(fn, ...)
  local operands, shapes, count, elements = { ... }, {}, select("#", ...), {}
  for n = 1, count do
    operands[n] = operand(operands[n])
    if views.is_view(operands[n]) then shapes[#shapes + 1] = views.shape(operands[n]) end
  end
  local shape = broadcast_shape(shapes)
  for n, value in ipairs(operands) do operands[n] = views.is_view(value) and methods.broadcast(value, shape) or value end
  views.each(shape, function(offsets, place)
    local arguments = {}
    for n, value in ipairs(operands) do arguments[n] = views.is_view(value) and views.read(value, offsets) or value end
    elements[place] = fn(unpack(arguments))
  end)
  return views.new(shape, elements)
end

for name, operation in pairs(scalars.operations) do
  local function on_scalars(...) return demands.after_rounding(name, apply(name, ...)) end
  methods[name] = function(...)
    if select("#", ...) ~= operation.arity then
      ir.refuse("%s takes %d arguments, got %d", name, operation.arity, select("#", ...))
    end
    return map(on_scalars, ...)
  end
end

---@param value any
---@param dtype string
---@return any
function methods.astype(value, dtype)
  if dtype ~= "number" and dtype ~= "int" and dtype ~= "whole" then check.dtype("astype", dtype) end
  return map(function(element) return scalars.convert(element, dtype) end, value)
end

---@param value any
---@return any
function methods.copy(value) return map(function(element) return element end, value) end

---@param value any
---@return any
function methods.item(value)
  if scalars.type(value) then return value end
  local elements = views.elements(as_view(value))
  if #elements ~= 1 then ir.refuse("expected a single value, got %s", ir.show(value)) end
  return elements[1]
end

---@param operation string
---@param axis any
---@param ndim integer
---@return integer
local function read_axis(operation, axis, ndim) return check.axis(operation, demands.constant(axis, "an axis"), ndim) end

---@param value any
---@param axes integer[]
---@return mc.kernel.View
function methods.permute(value, axes)
  local view, dimensions = as_view(value), {}
  local ndim = #view.dimensions
  if type(axes) ~= "table" or #axes ~= ndim then ir.refuse("permute takes a list of %d axes", ndim) end
  for place, axis in ipairs(axes) do dimensions[place] = view.dimensions[read_axis("permute", axis, ndim)] end
  check.axes("permute", axes, ndim)
  return views.derive(view, view.origin, dimensions)
end

---@param value any
---@return mc.kernel.View
function methods.transpose(value)
  local view = as_view(value)
  local dimensions = { unpack(view.dimensions) }
  if #dimensions < 2 then ir.refuse("cannot transpose %s, which has fewer than two axes", ir.show(view)) end
  table.insert(dimensions, #dimensions - 1, view.dimensions[#dimensions])
  table.remove(dimensions)
  return views.derive(view, view.origin, dimensions)
end

---@param value any
---@param axis integer
---@return mc.kernel.View
function methods.unsqueeze(value, axis)
  local view = as_view(value)
  local dimensions = { unpack(view.dimensions) }
  table.insert(dimensions, read_axis("unsqueeze", axis, #dimensions + 1), { axis = 1, stride = 0, extent = 1 })
  return views.derive(view, view.origin, dimensions)
end

---@param value any
---@param axis? integer
---@return any
function methods.squeeze(value, axis)
  local view, dimensions = as_view(value), {}
  local shape = views.shape(view)
  axis = axis and read_axis("squeeze", axis, #shape)
  if axis and shape[axis] ~= 1 then ir.refuse("axis %d of %s is not of length 1", axis, ir.show(view)) end
  for n, extent in ipairs(shape) do
    if extent ~= 1 or (axis and n ~= axis) then dimensions[#dimensions + 1] = view.dimensions[n] end
  end
  return views.unwrap(views.derive(view, view.origin, dimensions))
end

---@param value any
---@param shape integer[]|integer
---@return any copy
function methods.reshape(value, shape)
  local view, extents, free, known = as_view(value), {}, nil, 1
  local elements = views.elements(view)
  for axis, extent in ipairs(scalars.type(shape) and { shape } or shape --[[@as integer[] ]]) do
    extents[axis] = check.integer("reshape", "an extent", demands.constant(extent, "an extent"), -1)
    if extent == -1 and not free then free = axis else known = known * extents[axis] end
  end
  if free then extents[free] = math.floor(#elements / known) end
  if known < 0 or views.size(extents) ~= #elements then
    ir.refuse("%s does not have the elements of shape {%s}", ir.show(view), table.concat(extents, ", "))
  end
  return views.new(extents, elements, views.type(view))
end

---@param value any
---@return any
function methods.flatten(value) return methods.reshape(value, -1) end

---@param view mc.kernel.View
---@param axis integer
---@param offset mc.kernel.Integer
---@param dimension mc.kernel.Dimension? what becomes of the axis; nil drops it
---@return mc.kernel.View
local function narrow(view, axis, offset, dimension)
  local origin, dimensions, old = { unpack(view.origin) }, { unpack(view.dimensions) }, view.dimensions[axis]
  if old.stride ~= 0 then origin[old.axis] = plus(origin[old.axis], times(offset, old.stride)) end
  table.remove(dimensions, axis)
  if dimension then table.insert(dimensions, axis, dimension) end
  return views.derive(view, origin, dimensions)
end

---@param index any
---@param extent mc.kernel.Integer
---@return any
local function from_either_end(index, extent)
  if type(index) == "number" then return index < 0 and plus(extent, index + 1) or index end
  index = demands.integer(index, "a bound")
  return apply("where", apply("lt", index, 0), plus(plus(index, extent), 1), index)
end

---@param view mc.kernel.View
---@param axis integer
---@param range table
---@return mc.kernel.View
local function take_range(view, axis, range)
  local old = view.dimensions[axis]
  if next(range) == nil then return view end
  local step = check.integer("slice", "the step", demands.constant(range[3] or 1, "a step"))
  if step == 0 then ir.refuse("the step must not be 0") end
  local low, high = range[step > 0 and 1 or 2], range[step > 0 and 2 or 1]
  low = apply("maximum", demands.integer(from_either_end(low or 1, old.extent), "a bound"), 1)
  high = apply("minimum", demands.integer(from_either_end(high or -1, old.extent), "a bound"), old.extent)
  local count = apply("maximum", plus(apply("floordiv", apply("sub", high, low), math.abs(step)), 1), 0)
  local first = plus(step > 0 and low or high --[[@as mc.kernel.Integer]], -1)
  return narrow(view, axis, first, { axis = old.axis, stride = old.stride * step, extent = count })
end

---@param value any
---@param ... any
---@return any
function methods.slice(value, ...)
  local view, ranges = as_view(value), { ... }
  local whole = view
  if #ranges > #view.dimensions then ir.refuse("%d ranges are too many for %s", #ranges, ir.show(view)) end
  for axis = #ranges, 1, -1 do
    local range, extent = ranges[axis], view.dimensions[axis].extent
    if type(range) == "table" and not getmetatable(range) then
      view = take_range(view, axis, range)
    else
      view = narrow(view, axis, views.offset(whole, axis, from_either_end(views.unwrap(range), extent)))
    end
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
    local axis, count = #view.dimensions - #counts + n, demands.integer(views.unwrap(counts[n]), "the size of a block")
    scalars.check(apply("ge", count, 1), function(size) return ("a block cannot have the size %s"):format(size) end, count)
    local offset, old = views.offset(view, axis, views.unwrap(firsts[n])), view.dimensions[axis]
    views.offset(view, axis, plus(offset, count))
    part = narrow(part, axis, offset, { axis = old.axis, stride = old.stride, extent = count })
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
  return methods.corner(view, { row, column }, { rows or false, columns or false })
end

---@param value any
---@param axis? integer
---@return mc.kernel.View
function methods.flip(value, axis)
  local view = as_view(value)
  for flipped in ipairs(view.dimensions) do
    if check.axes("flip", axis, #view.dimensions)[flipped] then view = take_range(view, flipped, { -1, 1, -1 }) end
  end
  return view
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
function methods.get(value, ...) return views.unwrap(methods.locate(as_view(value), { ... })) end

---The source is read whole before anything is written.
---@param target any
---@param source any
---@return any
function methods.assign(target, source)
  if not views.is_view(target) then ir.refuse("cannot assign to %s", ir.show(target)) end
  source = operand(source)
  if scalars.type(source) then
    views.loop_over(target, function(element) views.write(element, {}, source) end)
    return target
  end
  local shape = views.shape(target)
  local elements = views.elements(methods.broadcast(source, shape))
  views.each(shape, function(offsets, place) views.write(target, offsets, elements[place]) end)
  return target
end

---@param target any
---@param ... any indices, then the value
---@return any
function methods.set(target, ...)
  local indices = { ... }
  local source = table.remove(indices)
  methods.assign(methods.locate(as_view(target), indices), source)
  return target
end

---@param list any[]
---@param axis? integer
---@return mc.kernel.View
function methods.stack(list, axis)
  local pieces, shapes, elements = {}, {}, {}
  if type(list) ~= "table" or getmetatable(list) or #list == 0 then ir.refuse("expected a list, got %s", ir.show(list)) end
  for n, piece in ipairs(list) do
    pieces[n] = operand(piece)
    shapes[n] = views.is_view(pieces[n]) and views.shape(pieces[n]) or {}
    if table.concat(shapes[n], ",") ~= table.concat(shapes[1], ",") then
      ir.refuse("cannot stack shapes {%s} and {%s}", table.concat(shapes[1], ", "), table.concat(shapes[n], ", "))
    end
  end
  local shape = { unpack(shapes[1]) }
  axis = read_axis("stack", axis or 1, #shape + 1)
  table.insert(shape, axis, #pieces)
  views.each(shape, function(offsets, place)
    local piece = pieces[table.remove(offsets, axis) + 1]
    elements[place] = views.is_view(piece) and views.read(piece, offsets) or piece
  end)
  return views.new(shape, elements)
end

---@param list any[]
---@param axis? integer
---@return mc.kernel.View
function methods.concat(list, axis)
  local slices = {}
  for _, piece in ipairs(list) do
    local view = as_view(piece)
    local along = read_axis("concat", axis or 1, #view.dimensions)
    for offset = 0, views.shape(view)[along] - 1 do slices[#slices + 1] = narrow(view, along, offset) end
  end
  return stack(slices, axis or 1)
end

---@param value any
---@param indices any[]
---@param axis? integer
---@return mc.kernel.View
function methods.take(value, indices, axis)
  local view, slices = as_view(value), {}
  axis = read_axis("take", axis or 1, #view.dimensions)
  for n, index in ipairs(views.is_view(indices) and views.elements(indices) or indices) do
    slices[n] = narrow(view, axis, views.offset(view, axis, index))
  end
  return stack(slices, axis)
end

---@type table<string, { [1]: string, [2]: any, [3]: any }> the operation, and where it starts on floats and integers
local REDUCTIONS = {
  sum = { "add", 0, 0 },
  prod = { "mul", 1, 1 },
  min = { "minimum", math.huge, 0x7fffffffffffffffLL },
  max = { "maximum", -math.huge, -0x7fffffffffffffffLL - 1 },
  any = { "logical_or" },
  all = { "logical_and" },
}

---@param name string
---@param view mc.kernel.View
---@return any
local function reduce_all(name, view)
  local operation, on_floats, on_integers = unpack(REDUCTIONS[name])
  local kind, start = views.type(view), name == "all"
  if on_floats then
    kind, start = kind == "bool" and "int" or kind, types.is_float(kind) and on_floats or on_integers
    if kind == "uint64" and type(start) == "cdata" then start = name == "min" and -1ULL or 0 end
  end
  local total = ir.variable(on_floats and kind or "bool")
  ir.set(total, scalars.cast(start, total.type))
  views.loop_over(view, function(element)
    ir.set(total, scalars.cast(apply(operation, ir.get(total), views.read(element, {})), total.type))
  end)
  return ir.get(total)
end

for name in pairs(REDUCTIONS) do
  methods[name] = function(value, axis, options)
    if scalars.type(value) and (name == "min" or name == "max") or views.is_view(axis) then
      ir.refuse("%s reduces one vector; to compare two values use %simum", name, name)
    end
    if type(axis) == "table" and not getmetatable(axis) and type((next(axis))) == "string" then axis, options = nil, axis end
    local view, keeps = as_view(value), check.options(name, options, { keepdims = true }).keepdims
    if axis == nil and not keeps then return reduce_all(name, view) end
    local shape, results = views.shape(view), {}
    local reduced = check.axes(name, demands.constant(axis, "an axis"), #shape)
    local outer, inner, kept = {}, {}, {}
    for n, dimension in ipairs(view.dimensions) do
      table.insert(reduced[n] and inner or outer, dimension)
      if keeps or not reduced[n] then kept[#kept + 1] = reduced[n] and 1 or shape[n] end
    end
    local by_result = views.derive(view, view.origin, outer)
    views.each(views.shape(by_result), function(offsets, place)
      results[place] = reduce_all(name, views.derive(view, views.at(by_result, offsets).origin, inner))
    end)
    return views.new(kept, results)
  end
end

---@param value any
---@param ... any
---@return any
function methods.mean(value, ...)
  local view, sum, count = as_view(value), methods.sum(value, ...), 1
  for _, dimension in ipairs(view.dimensions) do count = times(count, dimension.extent) end
  return methods.div(sum, views.is_view(sum) and count / views.size(views.shape(sum)) or count)
end

for name, beats in pairs({ argmin = "lt", argmax = "gt" }) do
  methods[name] = function(value, ...)
    check.no_more(name, ..., "in a kernel it takes no axis")
    local elements = views.elements(as_view(value))
    local best, place = elements[1], scalars.cast(1, "int")
    for n = 2, #elements do
      local is_first_nan = apply("gt", apply("isnan", elements[n]), apply("isnan", best))
      local wins = apply("logical_or", apply(beats, elements[n], best), is_first_nan)
      best, place = apply("where", wins, elements[n], best), apply("where", wins, n, place)
    end
    return place
  end
end

---@type table<string, fun(value: any): any>
local FIELDS = {
  shape = function(value) return views.is_view(value) and views.shape(value) or {} end,
  ndim = function(value) return views.is_view(value) and #value.dimensions or 0 end,
  dtype = function(value) return views.is_view(value) and views.type(value) or value.type end,
}

---What is not among the methods here is the array's own, which for matrices works on a kernel's values too.
for _, class in ipairs({ ir.Scalar, views.View }) do
  function class.__index(value, key) return FIELDS[key] and FIELDS[key](value) or methods[key] or handle.methods[key] end
  for _, name in ipairs({ "add", "sub", "mul", "div", "pow" }) do class["__" .. name] = methods[name] end
  function class.__unm(value) return methods.neg(value) end
end

return { methods = methods, map = map, as_view = as_view, operand = operand, broadcast_shape = broadcast_shape }
