---Multilayer perceptrons.
local check = require "mooncube.check"
local create = require "mooncube.array.create"
local elementwise = require "mooncube.array.elementwise"
local errors = require "mooncube.errors"
local ffi = require "ffi"
local handle = require "mooncube.array.handle"
local indexing = require "mooncube.array.indexing"
local native = require "mooncube.native"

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
  }
end

---The activation as an expression of a probe; nothing if it is not elementwise. One that fails on the probe may
---still suit the real batch.
---@param layer mc.CheckedLayer
---@param dtype integer
---@return mc.Array? probe
---@return mc.Array? expression
local function trace(layer, dtype)
  local probe, can_fuse = handle.new(), ffi.new("bool[1]")
  local info = handle.describe("mlp", layer.weights)
  call("mlp", C.mc_mlp_probe, info.shape.extent[0], dtype, info.device, probe)
  local ok, expression = pcall(layer.activation, probe)
  if not ok or not handle.is_array(expression) or handle.is_freed(probe) then return end
  expression = expression:copy() -- the function may write to it later
  call("mlp", C.mc_mlp_can_fuse, probe, expression, can_fuse)
  if can_fuse[0] then return probe, expression end
end

---@param layer mc.CheckedLayer
---@param sums mc.Array
---@return mc.Array
local function activate_whole(layer, sums)
  local dtype, result = sums.dtype, layer.activation(sums)
  if not handle.is_array(result) then
    raise("mlp", "%s: the activation must give an array, got %s", layer.name, errors.show(result))
  end
  return result:astype(dtype)
end

---Fuses each run of layers that ends at an activation which is not elementwise, or at the last layer.
---@param x mc.Array
---@param layers mc.CheckedLayer[]
---@return mc.Array
function network.run(x, layers)
  local list, types = ffi.new("mc_layer[?]", #layers), ffi.new("mc_dtype[2]")
  for n, layer in ipairs(layers) do
    list[n - 1].weights, list[n - 1].bias, list[n - 1].name = layer.weights, layer.bias, layer.name
  end
  call("mlp", C.mc_mlp_dtype, x, list, #layers, types, types + 1)
  local dtype, working = check.dtype_names[tonumber(types[0])], tonumber(types[1]) --[[@as integer]]

  local first, held = 1, {} -- what `list` points to must outlive the calls
  for n, layer in ipairs(layers) do
    local probe, expression
    if layer.activation then probe, expression = trace(layer, working) end
    held[n] = { probe = probe, expression = expression }
    list[n - 1].probe, list[n - 1].activation = probe, expression
    local splits = layer.activation and not probe
    if splits or n == #layers then
      if splits or first > 1 then x = x:astype(check.dtype_names[working]) end
      local out = handle.new()
      call("mlp", C.mc_mlp, x, list + (first - 1), n - first + 1, out)
      for done = first, n do
        if held[done].probe then held[done].expression:free() end
      end
      x, first = splits and activate_whole(layer, out) or out, n + 1
      if n == #layers and not splits and out.dtype == dtype then return out end
    end
  end
  local result = create.api.empty(x.shape, { dtype = dtype, device = x.device })
  result:assign(x)
  return result
end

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
