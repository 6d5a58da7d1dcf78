---`mc.mlp` on one vector. Layers are loops, and the weights stay in their arrays.
local check = require "mooncube.core.check"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local network = require "mooncube.matrix.network"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local WIDEST = 4096

---@param name string
---@param activation any
---@param sum mc.kernel.Statement
---@return mc.kernel.Scalar
local function activate(name, activation, sum)
  if activation == nil then return sum end
  if type(activation) == "string" then
    check.choice("mlp: " .. name, "activation", activation, network.ACTIVATIONS)
    return scalars.apply(activation, sum)
  end
  local result = views.unwrap(ir.unit.call(activation, { sum, n = 1 })[1])
  if not scalars.type(result) then ir.refuse("mlp: %s: the activation must take a number and give one", name) end
  return result
end

---@param view mc.kernel.View
---@return integer[]
local function widths(view)
  local shape = {}
  for axis, dimension in ipairs(view.dimensions) do
    if type(dimension.extent) == "table" and (dimension.extent.sample or 0) > WIDEST then
      ir.refuse("a layer in a kernel is at most %d wide", WIDEST)
    end
    shape[axis] = demands.constant(dimension.extent, "the width of a layer")
  end
  return shape
end

---@param x mc.kernel.View
---@param layer any
---@param name string
---@return mc.kernel.View
local function run_layer(x, layer, name)
  check.options("mlp: " .. name, layer, network.KEYS)
  local weights, bias = values.as_view(layer.weights), layer.bias and values.as_view(layer.bias)
  local shape, given = widths(weights), table.concat(widths(x), ", ")
  if #shape ~= 2 or tostring(shape[2]) ~= given then
    ir.refuse("mlp: %s: weights of shape %s do not fit a vector of shape {%s}", name, views.show_shape(shape), given)
  end
  if bias and table.concat(widths(bias), ", ") ~= tostring(shape[1]) then
    ir.refuse("mlp: %s: %s cannot be the bias of %d outputs", name, ir.show(bias), shape[1])
  end
  local kind = "number"
  for _, view in ipairs({ x, weights, bias }) do kind = types.join(kind, views.type(view)) or kind end
  kind = kind == "float16" and "float32" or kind

  local outputs, sum = ir.variable(kind, math.max(shape[1], 1)), ir.variable(kind)
  ir.repeat_times(ir.constant(shape[1]), function(row)
    ir.set(sum, scalars.cast(bias and views.read(bias, { row }) or 0, kind))
    ir.repeat_times(ir.constant(shape[2]), function(column)
      ir.set(sum, ir.get(sum) + scalars.cast(views.read(weights, { row, column }), kind) * views.read(x, { column }))
    end)
    ir.set(outputs, scalars.cast(activate(name, layer.activation, ir.get(sum)), kind), row)
  end)
  return views.of_variable(outputs, { shape[1] })
end

return {
  ["mc.mlp"] = function(x, layers)
    if type(layers) ~= "table" or #layers == 0 then
      ir.refuse("mlp takes a list of layers, got %s", ir.show(layers))
    end
    x = values.as_view(x)
    for n, layer in ipairs(layers) do x = run_layer(x, layer, "layer " .. n) end
    return x
  end,
}
