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
---@field [string] any

local views = { MOST_ELEMENTS = 256 }

---The metatable of views, to which methods.lua adds operators and methods.
views.View = {}

---@param value any
---@return boolean
function views.is_view(value) return type(value) == "table" and getmetatable(value) == views.View end

---@param view mc.kernel.View
---@return string
function views.View.show(view)
  local extents = {}
  for n, dimension in ipairs(view.dimensions) do
    extents[n] = type(dimension.extent) == "number" and dimension.extent or "?"
  end
  return ("%s of shape {%s}"):format(rawget(view, "array") and "an array" or "a value", table.concat(extents, ", "))
end

---Another view of the same elements.
---@param view table
---@param origin mc.kernel.Integer[]
---@param dimensions mc.kernel.Dimension[]
---@return mc.kernel.View
function views.derive(view, origin, dimensions)
  local derived = { array = rawget(view, "array"), variable = rawget(view, "variable") }
  derived.origin, derived.dimensions = origin, dimensions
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

---@param variable mc.kernel.Variable
---@param shape integer[]
---@return mc.kernel.View
function views.of_variable(variable, shape)
  local dimensions, stride = {}, 1
  for axis = #shape, 1, -1 do
    dimensions[axis], stride = { axis = 1, stride = stride, extent = shape[axis] }, stride * shape[axis]
  end
  return views.derive({ variable = variable }, { 0 }, dimensions)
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
    size = size * (type(extent) == "number" and extent or rawget(extent, "sample") or 1)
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
  local shape = {}
  for axis, dimension in ipairs(view.dimensions) do shape[axis] = dimension.extent end
  return shape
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
    ir.refuse("this vector or matrix may be the same as another, depending on a branch or a loop; assign it mc.copy(...)")
  end
  variable.written = true
  local joined = types.join(variable.type, kind)
  if not joined then ir.refuse("a vector or matrix cannot hold both booleans and numbers") end
  if joined ~= variable.type and variable.site and ir.unit.decisions[variable.site] ~= joined then
    ir.decide(variable.site, joined)
    ir.restart()
  end
end

---@param view mc.kernel.View
---@param offsets mc.kernel.Integer[]
---@param value mc.kernel.Scalar
function views.write(view, offsets, value)
  local args, kind = views.address(view, offsets), scalars.type(value) --[[@as mc.kernel.Type]]
  if not view.array then
    prepare_to_write(view.variable, kind)
    return ir.set(view.variable, scalars.cast(value, view.variable.type), args[1])
  end
  args[#args + 1] = scalars.cast(value, kind == "number" and view.array.dtype == "float64" and "float64" or kind)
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

---A new vector or matrix; with no axes, the element itself.
---@param shape integer[]
---@param elements mc.kernel.Scalar[] row-major
---@param kind? mc.kernel.Type the join of the elements' by default
---@return any
function views.new(shape, elements, kind)
  if #shape == 0 then return kind and scalars.cast(elements[1], kind) or elements[1] end
  if #elements > views.MOST_ELEMENTS then
    ir.refuse("a vector or matrix has at most %d elements, not %d", views.MOST_ELEMENTS, #elements)
  end
  local joined = kind
  for _, element in ipairs(kind and {} or elements) do
    joined = types.join(joined or scalars.type(element), scalars.type(element))
    if not joined then ir.refuse("a vector or matrix cannot hold both booleans and numbers") end
  end
  local variable = ir.variable((joined == nil or joined == "whole") and "number" or joined, math.max(#elements, 1))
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
  if wanted then value = views.new(views.shape(value), views.elements(value), types.join(wanted, value.variable.type)) end
  value.variable.site = site
  return value
end

---@param view mc.kernel.View
---@return fun(...: any): string # what a message calls it, from its extents
local function namer(view)
  return function(...)
    local extents = { ... }
    for n, extent in ipairs(extents) do extents[n] = tostring(extent) end
    local shape = table.concat(extents, ", ")
    if not view.array then return ("the %s of shape {%s}"):format(#extents == 1 and "vector" or "matrix", shape) end
    local whole = view.array.describe()
    return whole:find("{" .. shape .. "}$") and "the " .. whole or ("a view of shape {%s} into the %s"):format(shape, whole)
  end
end

---An index from 1 as an offset from 0, checked against a dimension.
---@param view mc.kernel.View
---@param axis integer
---@param index any
---@return mc.kernel.Integer
function views.offset(view, axis, index)
  local extents, name = {}, namer(view)
  for n, dimension in ipairs(view.dimensions) do extents[n] = dimension.extent end
  local function describe(fault)
    return function(value, ...)
      return ("index %s %s, on axis %d of %s"):format(value, fault, axis, name(...))
    end
  end
  index = demands.integer(index, "an index", describe("is not a whole number"), unpack(extents))
  local offset, extent = plus(index, -1), extents[axis]
  local is_known = type(offset) == "number" and type(extent) == "number"
  if is_known and offset >= 0 and offset < extent then return offset end
  if ir.unit.options.checked or is_known then
    local within = scalars.apply("lt", scalars.cast(offset, "uint64"), scalars.cast(extent, "uint64"))
    local check = scalars.check(within, describe("is out of range"), index, unpack(extents))
    check.bound = { offset = offset, extent = extent }
  end
  return is_known and 0 or offset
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
function views.unwrap(value) return views.is_view(value) and #value.dimensions == 0 and views.read(value, {}) or value end

return views
