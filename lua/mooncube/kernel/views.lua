---Vectors, matrices and arrays in a kernel. Each is a view: of an array that the launch passes in, or of a variable.
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"

local plus, times = scalars.plus, scalars.times

---@class mc.kernel.Dimension
---@field axis integer of the array that it runs along; 1 for a variable
---@field stride integer along that axis
---@field extent mc.kernel.Integer

---@class mc.kernel.View
---@field array? mc.kernel.Array
---@field variable? mc.kernel.Variable
---@field origin mc.kernel.Integer[] the first element's index along each axis of the array, from 0
---@field dimensions mc.kernel.Dimension[]
---@field unwritable? string what it is, if it cannot be written to
---@field [string] any

local views = { MOST_ELEMENTS = 256 }

---The metatable of views, to which methods.lua adds operators and methods.
views.View = {}

---@param value any
---@return boolean
function views.is_view(value) return type(value) == "table" and getmetatable(value) == views.View end

---@param shape any[]
---@return string
function views.show_shape(shape)
  local extents = {}
  for axis, extent in ipairs(shape) do extents[axis] = ir.is_value(extent) and "?" or tostring(extent) end
  return "{" .. table.concat(extents, ", ") .. "}"
end

---@param view mc.kernel.View
---@return mc.kernel.Integer[]
local function extents_of(view)
  local extents = {}
  for axis, dimension in ipairs(view.dimensions) do extents[axis] = dimension.extent end
  return extents
end

---@param view mc.kernel.View
---@return string
function views.View.show(view)
  local extents = extents_of(view)
  for axis, extent in ipairs(extents) do extents[axis] = type(extent) == "table" and extent.sample or extent end
  return ("%s of shape %s"):format(rawget(view, "array") and "an array" or "a value", views.show_shape(extents))
end

---Another view of the same elements.
---@param view table
---@param origin mc.kernel.Integer[]
---@param dimensions mc.kernel.Dimension[]
---@return mc.kernel.View
function views.derive(view, origin, dimensions)
  local derived = { array = rawget(view, "array"), variable = rawget(view, "variable") }
  derived.origin, derived.dimensions, derived.unwritable = origin, dimensions, rawget(view, "unwritable")
  return setmetatable(derived, views.View)
end

---@param array mc.kernel.Array
---@return mc.kernel.View
function views.of_array(array)
  local origin, dimensions = {}, {}
  for axis, extent in ipairs(array.extents) do
    origin[axis], dimensions[axis] = 0, { axis = axis, stride = 1, extent = extent }
  end
  return views.derive({ array = array }, origin, dimensions)
end

---What a choice between two shared arrays gives. A copy, as of a vector, would miss what threads write later.
views.SHARED_CHOICE = "is one of two shared arrays, depending on a branch, a loop or an index; make them rows of one, "
  .. "as in mc.shared({ 2, n })"

---@param view any
---@return boolean
local function spans_shared_array(view)
  return views.is_view(view) and view.array and view.array.is_shared and #view.dimensions == #view.array.extents
end

---@param a any
---@param b any
---@return boolean
function views.are_two_shared_arrays(a, b)
  return spans_shared_array(a) and spans_shared_array(b) and a.array ~= b.array
end

---Dimensions that lay a shape out along one axis.
---@param shape integer[]
---@param axis integer
---@param stride integer between neighbouring elements
---@return mc.kernel.Dimension[]
function views.row_major(shape, axis, stride)
  local dimensions = {}
  for n = #shape, 1, -1 do
    dimensions[n], stride = { axis = axis, stride = stride, extent = shape[n] }, stride * shape[n]
  end
  return dimensions
end

---@param variable mc.kernel.Variable
---@param shape integer[]
---@return mc.kernel.View
function views.of_variable(variable, shape)
  return views.derive({ variable = variable }, { 0 }, views.row_major(shape, 1, 1))
end

---@param view mc.kernel.View
---@return mc.kernel.Type
function views.type(view) return view.array and types.of_elements(view.array.dtype) or view.variable.type end

---@param shape integer[]
---@return integer
function views.size(shape)
  local size = 1
  for _, extent in ipairs(shape) do size = size * extent end
  return size
end

---Whether the extents can be fixed, which specialises the kernel on them, and are small enough to unroll.
---@param view mc.kernel.View
---@return boolean
function views.is_small(view)
  local size = 1
  for _, dimension in ipairs(view.dimensions) do
    local extent = dimension.extent
    size = size * (type(extent) == "table" and (rawget(extent, "sample") or 1) or extent)
  end
  if size > views.MOST_ELEMENTS then return false end
  for _, dimension in ipairs(view.dimensions) do
    if not demands.try_constant(dimension.extent) then return false end
  end
  return true
end

---@param view mc.kernel.View
---@return integer[]
function views.shape(view)
  if not views.is_small(view) then
    local advice = "a vector or matrix has a fixed shape and at most %d elements; index it, or loop over it"
    ir.refuse("cannot compute with %s: " .. advice, ir.show(view), views.MOST_ELEMENTS)
  end
  return extents_of(view) --[[@as integer[] ]]
end

---@param view mc.kernel.View
---@param offsets mc.kernel.Integer[] along each dimension, from 0
---@return mc.kernel.Integer[] along each axis of the array
local function position(view, offsets)
  local indices = { unpack(view.origin) }
  for n, offset in ipairs(offsets) do
    local dimension = view.dimensions[n]
    if dimension.stride ~= 0 then
      indices[dimension.axis] = plus(indices[dimension.axis], times(offset, dimension.stride))
    end
  end
  return indices
end

---Drops the first dimensions, with no check.
---@param view mc.kernel.View
---@param offsets mc.kernel.Integer[]
---@return mc.kernel.View
function views.at(view, offsets)
  return views.derive(view, position(view, offsets), { unpack(view.dimensions, #offsets + 1) })
end

---The arguments that name an element in a load, a store or an atomic.
---@param view mc.kernel.View
---@param offsets mc.kernel.Integer[]
---@return mc.kernel.Statement[]
function views.address(view, offsets)
  local indices = position(view, offsets)
  for axis, index in ipairs(indices) do indices[axis] = scalars.cast(index, "int") end
  return indices
end

---@param view mc.kernel.View
---@param offsets mc.kernel.Integer[]
---@return mc.kernel.Statement
function views.read(view, offsets)
  local address = views.address(view, offsets)
  if not view.array then return ir.get(view.variable, address[1]) end
  return ir.value("load", views.type(view), address, { array = view.array, rank = #address })
end

---A variable takes the join of what is assigned to it, so a wider value sends the translation back to its creation.
---@param variable mc.kernel.Variable
---@param kind mc.kernel.Type
local function prepare_to_write(variable, kind)
  if variable.shares then
    local advice = "assign it mc.copy(...)"
    ir.refuse("this vector or matrix may be the same as another, depending on a branch or a loop; %s", advice)
  end
  variable.written = true
  local is_carried = ir.unit.loop_depth > variable.loop_depth
  local joined = (is_carried and types.join_carried or types.join)(variable.type, kind, ir.unit.options.number)
  if not joined then ir.refuse("a vector or matrix cannot hold both booleans and numbers") end
  if joined ~= variable.type and variable.site and ir.unit.decisions[variable.site] ~= joined then
    ir.decide(variable.site, joined)
    ir.restart()
  end
end

---With `check_floats`, ends the thread if a finite value is too large for a float type.
---@param value mc.kernel.Scalar
---@param dtype mc.Dtype|mc.kernel.Type
function views.check_narrowing(value, dtype)
  if not ir.unit.options.check_floats or (dtype ~= "float16" and dtype ~= "float32") then return end
  if scalars.type(value) == dtype or scalars.type(value) == "float16" then return end
  local fits = scalars.apply("isfinite", scalars.convert(value, dtype))
  local function describe(number) return ("%s is too large for %s"):format(number, dtype) end
  scalars.check(scalars.apply("eq", fits, scalars.apply("isfinite", value)), describe, value)
end

---@param view mc.kernel.View
---@param offsets mc.kernel.Integer[]
---@param value mc.kernel.Scalar
function views.write(view, offsets, value)
  if view.array and view.array.dtype:find("int") and scalars.type(value) == "whole" then
    value = ir.value("cast", view.array.dtype == "uint64" and "uint64" or "int", { scalars.cast(value) },
      { saturates_to = view.array.dtype })
  end
  local args = views.address(view, offsets)
  local kind = scalars.type(value) --[[@as mc.kernel.Type]]
  if view.unwritable then ir.refuse("cannot write to %s; use mc.copy", view.unwritable) end
  if not view.array then
    prepare_to_write(view.variable, kind)
    return ir.set(view.variable, scalars.cast(value, view.variable.type), args[1])
  end
  views.check_narrowing(value, view.array.dtype)
  -- Literals and arguments are not rounded to the kernel's `number` on their way to another type.
  args[#args + 1] = scalars.cast(value, kind == "number" and view.array.dtype ~= "float32" and "float64" or kind)
  ir.add("store", args, { array = view.array, rank = #args - 1 })
end

---Calls `visit(offsets, position)` for each element in row-major order; positions count from 1.
---@param shape integer[]
---@param visit fun(offsets: integer[], position: integer)
function views.each(shape, visit)
  for place = 0, views.size(shape) - 1 do
    local offsets, rest = {}, place
    for axis = #shape, 1, -1 do
      offsets[axis], rest = rest % shape[axis], math.floor(rest / shape[axis])
    end
    visit(offsets, place + 1)
  end
end

---The same for any extents: those that are not fixed and small get loops.
---@param view mc.kernel.View
---@param visit fun(element: mc.kernel.View) takes a view with no dimensions
function views.loop_over(view, visit)
  local extent = view.dimensions[1] and view.dimensions[1].extent
  if not extent then return visit(view) end
  local function enter(offset) views.loop_over(views.at(view, { offset }), visit) end
  if type(extent) == "table" or extent > 16 then return ir.repeat_times(scalars.cast(extent, "int"), enter) end
  for offset = 0, extent - 1 do enter(offset) end
end

---@param view mc.kernel.View
---@return mc.kernel.Statement[]
function views.elements(view)
  local elements = {}
  views.each(views.shape(view), function(offsets, place) elements[place] = views.read(view, offsets) end)
  return elements
end

---@param size integer
function views.check_size(size)
  if size <= views.MOST_ELEMENTS then return end
  ir.refuse("a vector or matrix has at most %d elements, not %.0f", views.MOST_ELEMENTS, size)
end

---A new vector or matrix; with no axes, the element itself.
---@param shape integer[]
---@param elements mc.kernel.Scalar[] row-major
---@param kind? mc.kernel.Type the join of the elements' by default
---@return any
function views.new(shape, elements, kind)
  if #shape == 0 then return kind and scalars.cast(elements[1], kind) or elements[1] end
  views.check_size(#elements)
  local joined, is_literal = kind, true
  for _, element in ipairs(kind and {} or elements) do
    local own = scalars.type(element) --[[@as mc.kernel.Type]]
    joined, is_literal = types.join(joined or own, own), is_literal and type(element) == "number"
    if not joined then ir.refuse("a vector or matrix cannot hold both booleans and numbers") end
  end
  if joined == nil or (joined == "whole" and is_literal and not kind) then joined = "number" end
  local variable = ir.variable(joined --[[@as mc.kernel.Type]], math.max(#elements, 1))
  for place, element in ipairs(elements) do ir.set(variable, scalars.cast(element, variable.type), place - 1) end
  return views.of_variable(variable, shape)
end

---Marks what an instruction has made with its site, and widens it if a later write has asked for that.
---@param value any
---@param site string
---@return any
function views.settle(value, site)
  if not views.is_view(value) or value.array or value.variable.site then return value end
  local wanted = ir.unit.decisions[site]
  if wanted then
    value = views.new(views.shape(value), views.elements(value), types.join(wanted, value.variable.type))
  end
  value.variable.site = site
  return value
end

---What a message calls a dimension. One that is a whole axis of an array goes by that.
---@param view mc.kernel.View
---@param axis integer
---@return fun(...: any): string name
---@return mc.kernel.Integer[] sent what the thread must send for it
local function namer(view, axis)
  local array, dimension = view.array, view.dimensions[axis]
  if array and dimension.stride == 1 and dimension.extent == array.extents[dimension.axis] then
    return function() return ("axis %d of the %s"):format(dimension.axis, array.describe()) end, {}
  end
  return function(...)
    local shape = views.show_shape({ ... })
    if array then return ("axis %d of a view of shape %s into the %s"):format(axis, shape, array.describe()) end
    return ("axis %d of the %s of shape %s"):format(axis, select("#", ...) == 1 and "vector" or "matrix", shape)
  end, extents_of(view)
end

---Ends the thread unless the offset is from 0 to below the extent.
---@param offset mc.kernel.Integer
---@param extent mc.kernel.Integer
---@param describe fun(...: any): string
---@param ... mc.kernel.Scalar
local function require_below(offset, extent, describe, ...)
  if type(offset) == "number" and type(extent) == "number" then
    if offset >= 0 and offset < extent then return end
  elseif not ir.unit.options.checked then
    return
  end
  local within = scalars.apply("lt", scalars.cast(offset, "uint64"), scalars.cast(extent, "uint64"))
  scalars.check(within, describe, ...).bound = { offset = offset, extent = extent }
end

---@param view mc.kernel.View
---@param axis integer
---@param index any
---@return mc.kernel.Integer
local function whole_index(view, axis, index)
  local name, sent = namer(view, axis)
  local function describe(value, ...) return ("index %s is not a whole number, on %s"):format(value, name(...)) end
  return demands.integer(index, "an index", describe, unpack(sent))
end

---An index from 1 as an offset from 0, checked against a dimension.
---@param view mc.kernel.View
---@param axis integer
---@param index any
---@param written? mc.kernel.Scalar the index as the user gave it, if that differs
---@return mc.kernel.Integer
function views.offset(view, axis, index, written)
  local name, sent = namer(view, axis)
  local function describe(value, ...) return ("index %s is out of range, on %s"):format(value, name(...)) end
  local whole, extent = whole_index(view, axis, index), view.dimensions[axis].extent
  local offset = plus(whole, -1)
  require_below(offset, extent, describe, written or index, unpack(sent))
  local is_outside = type(offset) == "number" and type(extent) == "number" and (offset < 0 or offset >= extent)
  return is_outside and 0 or offset
end

---The same for the first of `count` elements, which must all fit.
---@param view mc.kernel.View
---@param axis integer
---@param first any
---@param count mc.kernel.Integer
---@return mc.kernel.Integer
function views.span(view, axis, first, count)
  local name, sent = namer(view, axis)
  local offset, extent = plus(whole_index(view, axis, first), -1), view.dimensions[axis].extent
  local function describe(size, index, ...)
    return ("a block of size %s does not fit at index %s, on %s"):format(size, index, name(...))
  end
  local function require_fit(low, high) require_below(low, high, describe, count, first, unpack(sent)) end
  if type(count) == "number" and count < 0 then ir.refuse("a block cannot have the size %.0f", count) end
  if type(count) == "number" and count > 0 then
    require_fit(offset, extent)
    require_fit(plus(offset, count - 1), extent)
  else
    require_fit(count, plus(extent, 1))
    require_fit(offset, plus(plus(extent, 1), times(count, -1)))
  end
  return offset
end

---`view[index]`, as a view even where no dimension is left.
---@param view mc.kernel.View
---@param index any
---@return mc.kernel.View
function views.index(view, index)
  if #view.dimensions == 0 then ir.refuse("an array with no axes cannot be indexed; use item") end
  return views.at(view, { views.offset(view, 1, index) })
end

---A view with no dimensions is read; anything else stays as it is.
---@param value any
---@return any
function views.unwrap(value)
  return views.is_view(value) and #value.dimensions == 0 and views.read(value, {}) or value
end

return views
