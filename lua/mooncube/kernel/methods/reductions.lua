---Reductions in a kernel. What is reduced may have any size, since a long axis becomes a loop.
local check = require "mooncube.core.check"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local operands = require "mooncube.kernel.methods.operands"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local apply, cast = scalars.apply, scalars.cast

---@param view mc.kernel.View
---@param kind mc.kernel.Type
---@param start mc.kernel.Scalar
---@param step string|fun(total: mc.kernel.Statement, element: mc.kernel.Statement): mc.kernel.Scalar
---@return mc.kernel.Statement
local function fold(view, kind, start, step)
  local total = ir.variable(kind)
  ir.set(total, cast(start, kind))
  views.loop_over(view, function(element)
    local before, value = ir.get(total), cast(views.read(element, {}), kind)
    ir.set(total, cast(type(step) == "string" and apply(step, before, value) or step(before, value), kind))
  end)
  return ir.get(total)
end

---@param view mc.kernel.View
---@return mc.kernel.Integer
local function count_of(view)
  local count = 1 ---@type mc.kernel.Integer
  for _, dimension in ipairs(view.dimensions) do count = scalars.times(dimension.extent, count) end
  return count
end

---An array's floats add up in float64, as they do outside a kernel; the few of a vector need only float32.
---@param view mc.kernel.View
---@return mc.kernel.Type working
---@return mc.kernel.Type result
local function real_types(view)
  local kind = types.join(views.type(view), "number") or "number"
  return view.array and "float64" or kind == "float16" and "float32" or kind, kind
end

---Each reduces a whole view.
---@type table<string, fun(view: mc.kernel.View, options: table): mc.kernel.Scalar>
local reducers = {}

function reducers.any(view) return fold(view, "bool", false, "logical_or") end
function reducers.all(view) return fold(view, "bool", true, "logical_and") end

for name, row in pairs({ sum = { "add", 0 }, prod = { "mul", 1 } }) do
  reducers[name] = function(view)
    local kind = types.join(views.type(view), "whole") or "int"
    return cast(fold(view, types.is_float(kind) and real_types(view) or kind, row[2], row[1]), kind)
  end
end

---@param view mc.kernel.View
---@return mc.kernel.Scalar
local function wide_mean(view) return apply("div", fold(view, real_types(view), 0, "add"), count_of(view)) end

function reducers.mean(view) return cast(wide_mean(view), (select(2, real_types(view)))) end

for name, finish in pairs({ var = "pos", std = "sqrt" }) do
  reducers[name] = function(view, options)
    local mean, working, kind = wide_mean(view), real_types(view)
    local squares = fold(view, working, 0, function(total, value) return total + apply("pow", value - mean, 2) end)
    local ddof = check.finite(name, "ddof", demands.constant(options.ddof or 0, "ddof"))
    return cast(apply(finish, apply("div", squares, apply("maximum", apply("sub", count_of(view), ddof), 0))), kind)
  end
end

---@param name string
---@param view mc.kernel.View
---@return mc.kernel.Statement
local function first_element(name, view)
  scalars.check(apply("gt", count_of(view), 0), function() return ("there is no %s of no elements"):format(name) end)
  return views.read(view, {})
end

for name, beats in pairs({ min = "lt", max = "gt" }) do
  reducers[name] = function(view) return fold(view, views.type(view), first_element(name, view), name .. "imum") end

  reducers["arg" .. name] = function(view)
    local seen, place = ir.variable("int"), ir.variable("int")
    ir.set(seen, cast(0, "int"))
    ir.set(place, cast(1, "int"))
    fold(view, views.type(view), first_element("arg" .. name, view), function(best, value)
      local is_first_nan = apply("gt", apply("isnan", value), apply("isnan", best))
      local wins = apply("logical_or", apply(beats, value, best), is_first_nan)
      ir.set(seen, ir.get(seen) + 1)
      ir.set(place, cast(apply("where", wins, ir.get(seen), ir.get(place)), "int"))
      return apply("where", wins, value, best)
    end)
    return cast(ir.get(place), "whole")
  end
end

---@param view mc.kernel.View
---@param reduced table<integer, true>
---@param keeps boolean whether reduced axes stay, with one element
---@param reduce fun(part: mc.kernel.View): mc.kernel.Scalar
---@return any
local function along(view, reduced, keeps, reduce)
  local outer, inner, results = {}, {}, {}
  for axis, dimension in ipairs(view.dimensions) do
    table.insert(reduced[axis] and inner or outer, dimension)
    if reduced[axis] and keeps then table.insert(outer, { axis = 1, stride = 0, extent = 1 }) end
  end
  local by_result = views.derive(view, view.origin, outer)
  local shape = views.shape(by_result)
  views.each(shape, function(offsets, place)
    results[place] = reduce(views.derive(view, views.at(by_result, offsets).origin, inner))
  end)
  return views.new(shape, results)
end

---Whether a call is in the manner of `math.min`.
---@param value any
---@param axes any
---@return boolean
local function is_pair(value, axes)
  if scalars.type(value) or views.is_view(axes) or not demands.try_constant(axes) then return true end
  if type(axes) ~= "number" then return false end
  return axes == 0 or axes % 1 ~= 0 or math.abs(axes) > #operands.as_view(value).dimensions
end

local OPTIONS, SPREAD_OPTIONS = check.names("keepdims"), check.names("keepdims", "ddof")

---@type table<string, function>
local methods = {}

for name, reducer in pairs(reducers) do
  methods[name] = function(value, axes, options)
    if (name == "min" or name == "max") and is_pair(value, axes) then
      ir.refuse("%s reduces one vector; to compare two values use %simum", name, name)
    end
    if operands.is_list(axes) and type((next(axes))) == "string" then axes, options = nil, axes end
    options = check.options(name, options, (name == "var" or name == "std") and SPREAD_OPTIONS or OPTIONS)
    local view, keeps = operands.as_view(value), check.flag(name, "keepdims", options.keepdims)
    local function reduce(part) return reducer(part, options) end
    return along(view, operands.axes(name, axes, #view.dimensions), keeps, reduce)
  end
end

return methods
