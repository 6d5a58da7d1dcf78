---Multilayer perceptrons.
local access = require "mooncube.array.access"
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local elementwise = require "mooncube.array.elementwise"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local native = require "mooncube.core.native"

local C, call, raise = native.C, native.call, errors.raise

local api = {}

local network = { api = api }

---@class mc.Layer
---@field weights mc.Array|number[][] (outputs, inputs)
---@field bias? mc.Array|number[] (outputs)
---@field activation? string|fun(sums: mc.Array): mc.Array

---@class mc.CheckedLayer
---@field name string
---@field weights mc.Array
---@field bias? mc.Array
---@field activation? fun(sums: mc.Array): mc.Array
---@field operation? string the activation's name, if it was given by one

---A layer as the fused passes take it.
---@class mc.TracedLayer
---@field name string
---@field weights mc.Array
---@field bias? mc.Array
---@field probe? mc.Array
---@field expression? mc.Array the activation, of the probe
---@field activation? fun(sums: mc.Array): mc.Array which gave that
---@field slope? mc.Array its derivative, if a gradient is being taken
---@field slope_of? fun(result: mc.Array): mc.Array if set, the slope is this function of the probe

---What the gradient's rule gives a run, to put it on the tapes.
---@class mc.NetworkRecorder
---@field count_tapes fun(x: mc.Array, layers: mc.CheckedLayer[]): integer gradients being taken through the network
---@field is_tracked fun(a: mc.Array): any
---@field differentiate fun(layer: mc.CheckedLayer, probe: mc.Array): mc.Array, mc.Array, function?
---@field fuse fun(x: mc.Array, layers: mc.TracedLayer[], dtype: mc.Dtype): mc.Array

local KEYS, ACTIVATIONS = check.names("weights", "bias", "activation"), {}
network.KEYS, network.ACTIVATIONS = KEYS, ACTIVATIONS
for name, fn in pairs(elementwise.functions) do
  if C.mc_op_describe(C.mc_op_find(name)).arity == 1 then ACTIVATIONS[name] = fn end
end

---Nested tables go to the device of `x`, and take its type if that is a float.
---@param operation string
---@param what string
---@param value any
---@param x mc.Array
---@return mc.Array
local function parameter(operation, what, value, x)
  if handle.is_array(value) then return value end
  if type(value) ~= "table" then raise(operation, "%s must be an array or table, got %s", what, errors.show(value)) end
  local info = handle.describe("mlp", x)
  local dtype = info.dtype >= C.MC_FLOAT16 and tonumber(info.dtype) or C.MC_FLOAT64
  return create.from_nested(operation, value, dtype --[[@as integer]], info.device)
end

---@param x mc.Array
---@param layer any
---@param name string
---@return mc.CheckedLayer
local function check_layer(x, layer, name)
  local operation = "mlp: " .. name
  if type(layer) ~= "table" then raise(operation, "expected a table with weights, got %s", errors.show(layer)) end
  for key in pairs(layer) do
    if not KEYS[key] then errors.unknown(operation, "key", key, KEYS) end
  end
  local activation = layer.activation
  if type(activation) ~= "nil" and type(activation) ~= "function" then
    if elementwise.functions[activation] and not ACTIVATIONS[activation] then
      raise(operation, "%s takes several arguments; call it from a function of one", activation)
    end
    activation = check.choice(operation, "activation", activation, ACTIVATIONS)
  end
  return {
    name = name,
    weights = parameter(operation, "the weights", layer.weights, x),
    bias = type(layer.bias) ~= "nil" and parameter(operation, "the bias", layer.bias, x) or nil,
    activation = activation,
    operation = type(layer.activation) == "string" and layer.activation or nil,
  }
end

---@param probe mc.Array
---@param expression mc.Array
---@return boolean
local function can_fuse(probe, expression)
  local answer = ffi.new("bool[1]")
  call("mlp", C.mc_mlp_can_fuse, probe, expression, answer)
  return answer[0]
end

---Adds the activation as an expression of a probe, unless it is not elementwise or asks for the size of the batch.
---One that fails on the probe may still suit the real batch.
---@param layer mc.CheckedLayer
---@param dtype integer
---@param needs_slope boolean
---@param traced mc.TracedLayer
---@param recorder mc.NetworkRecorder?
local function trace(layer, dtype, needs_slope, traced, recorder)
  local probe, info = handle.new(), handle.describe("mlp", layer.weights)
  call("mlp", C.mc_mlp_probe, info.shape.extent[0], dtype, info.device, probe)
  local watching, is_measured = access.on_measure, false
  function access.on_measure(a)
    local is_of_batch = handle.describe("mlp", a).shape.ndim > 1
    is_measured = is_measured or (is_of_batch and not errors.is_built_in(debug.getinfo(3, "S")))
  end
  local ok, expression, slope, slope_of = pcall(function()
    if recorder and needs_slope then return recorder.differentiate(layer, probe) end
    return (layer.activation(probe))
  end)
  access.on_measure = watching
  if not ok or is_measured or not handle.is_array(expression) or handle.is_freed(probe) then return end
  if recorder and recorder.is_tracked(expression) then return end -- it uses a tracked array of its own
  expression = expression:copy() -- the function may write to it later
  if can_fuse(probe, expression) and (not slope or can_fuse(probe, slope)) then
    traced.probe, traced.expression, traced.slope, traced.slope_of = probe, expression, slope, slope_of
    traced.activation = layer.activation
  end
end

---@param layer mc.CheckedLayer
---@param sums mc.Array
---@return mc.Array
local function activate_unfused(layer, sums)
  local dtype, result = sums.dtype, layer.activation(sums)
  if not handle.is_array(result) then
    raise("mlp", "%s: the activation must give an array, got %s", layer.name, errors.show(result))
  end
  return result:astype(dtype)
end

---The list points to the layers' arrays, and does not keep them alive.
---@param layers (mc.TracedLayer|mc.CheckedLayer)[]
---@return ffi.cdata*
function network.list(layers)
  local list = ffi.new("mc_layer[?]", #layers)
  for n, layer in ipairs(layers) do
    local entry = list[n - 1]
    entry.weights, entry.bias, entry.name = layer.weights, layer.bias, layer.name
    entry.probe, entry.activation = layer.probe, layer.expression
  end
  return list
end

---@param x mc.Array
---@param layers mc.TracedLayer[]
---@return mc.Array
function network.fuse(x, layers)
  local out = handle.new()
  call("mlp", C.mc_mlp, x, network.list(layers), #layers, out)
  return out
end

---Stored and row-major.
---@type fun(x: mc.Array, dtype: mc.Dtype): mc.Array
network.store = native.differentiable(function(x, dtype)
  return create.api.empty(x.shape, { dtype = dtype, device = x.device }):assign(x)
end)

---Fuses each run of layers that ends at an activation which cannot be fused, or at the last layer. None can where
---gradients nest, since the fused backward pass has no gradient of its own.
---@param x mc.Array
---@param layers mc.CheckedLayer[]
---@param recorder? mc.NetworkRecorder
---@return mc.Array
local function run_layers(x, layers, recorder)
  local types = ffi.new("mc_dtype[2]")
  call("mlp", C.mc_mlp_dtype, x, network.list(layers), #layers, types, types + 1)
  local dtype, working = check.dtype_names[tonumber(types[0])], tonumber(types[1]) --[[@as integer]]

  local run, tapes = {}, recorder and recorder.count_tapes(x, layers) or 0
  for n, layer in ipairs(layers) do
    local traced = { name = layer.name, weights = layer.weights, bias = layer.bias }
    if layer.activation and tapes < 2 then trace(layer, working, tapes > 0, traced, recorder) end
    run[#run + 1] = traced
    local splits = layer.activation and not traced.probe
    if splits or n == #layers then
      if splits or #run < n then x = x:astype(check.dtype_names[working]) end
      local out = (recorder and tapes > 0 and recorder or network).fuse(x, run, check.dtype_names[working])
      for _, done in ipairs(run) do
        if done.expression then done.expression:free() end
        if done.slope then done.slope:free() end
      end
      if not splits and out.dtype == dtype then return out end
      x, run = splits and activate_unfused(layer, out) or out, {}
      if recorder and recorder.is_tracked(x) then x:eval() end -- the backward pass reads it again
      if recorder and tapes < 2 then tapes = recorder.count_tapes(x, layers) end
    end
  end
  return network.store(x, dtype)
end
network.run = native.differentiable(run_layers)

---Takes `x`, of shape (..., inputs), through a list of layers `{weights = , bias = , activation = }`, each of which
---gives `activation(weights x + bias)`. Weights are (outputs, inputs). An activation is the name of an elementwise
---function, or a Lua function. Hidden values are never stored, and neither is a lazy `x`.
---@param x mc.Array|table
---@param layers mc.Layer[]
---@return mc.Array
function api.mlp(x, layers)
  if type(x) == "table" then x = create.convert("mlp", x) end
  handle.check("mlp", x)
  local checked = {}
  for n = 1, indexing.list_length("mlp", "the layers", layers) do
    checked[n] = check_layer(x, layers[n], "layer " .. n)
  end
  return (network.run(x, checked))
end

return network
