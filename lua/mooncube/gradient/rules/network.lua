---The gradient of a run of fused layers.
local elementwise = require "mooncube.array.elementwise"
local ffi = require "ffi"
local grad = require("mooncube.gradient.grad").api
local handle = require "mooncube.core.handle"
local join = require "mooncube.array.join"
local native = require "mooncube.core.native"
local network = require "mooncube.matrix.network"
local tape = require "mooncube.gradient.tape"

local C, call = native.C, native.call

local recorder = { is_tracked = tape.node }

local CHUNK_ELEMENTS = 2 ^ 24 -- of hidden values, where they must be stored
local FIELDS = { "weights", "bias", "probe", "expression", "slope" }

---With a gradient of 1, this gives the slope itself, and spends no step on the product.
local backward = require "mooncube.gradient.partials" {
  apply = function(name, a, ...)
    if name == "mul_or_zero" and rawequal(a, 1) then return ... end
    return elementwise.functions[name](a, ...)
  end,
  is_bool = function(value) return value.dtype == "bool" end,
}

---@param operation string
---@return boolean # whether its derivative needs only its result
local function slope_takes_result(operation)
  local code = ffi.new("mc_op_code") --[[@as any]]
  native.check("mlp", C.mc_op_get_code(C.mc_op_find(operation), code))
  return not ffi.string(code.derivatives):find("%f[%w_]a%f[^%w_]")
end

---A layer's activation on a probe, and then its `slope` and `slope_of`, as in `mc.TracedLayer`.
---@param layer mc.CheckedLayer
---@param probe mc.Array
---@return mc.Array expression
---@return mc.Array slope
---@return function? slope_of
function recorder.differentiate(layer, probe)
  local operation = layer.operation
  if operation and slope_takes_result(operation) then
    local function slope_of(y)
      local slope = backward(operation, 1, { y }, y, { true })[1] or 0
      return handle.is_array(slope) and slope:copy() or y:zeros_like() + slope
    end
    return layer.activation(probe), slope_of(probe), slope_of
  end
  local function activate(sums) return layer.activation(sums):astype(probe.dtype) end
  local expression, pull = grad.vjp(activate, probe)
  return expression, pull(1), nil
end

---Gradients, or whether they are wanted: `x`, and a table with `weights` and `bias` for each layer.
---@alias mc.NetworkParts { x: any, [integer]: { weights: any, bias: any } }

---@param x mc.Array
---@param layers mc.TracedLayer[]
---@return boolean
local function fits_tiles(x, layers)
  local widest = C.mc_mlp_gradient_widest(handle.describe("mlp", x).device)
  for _, layer in ipairs(layers) do
    if layer.weights.size == 0 or math.max(unpack(layer.weights.shape)) > widest then return false end
  end
  return true
end

---@param g mc.Array
---@param x mc.Array
---@param layers mc.TracedLayer[]
---@param wanted mc.NetworkParts
---@return mc.NetworkParts
local function pull_fused(g, x, layers, wanted)
  local list, gradients = ffi.new("mc_layer_gradient[?]", #layers), { x = wanted.x and handle.new() }
  for n, layer in ipairs(layers) do
    local own = { weights = wanted[n].weights and handle.new(), bias = wanted[n].bias and handle.new() }
    local entry = list[n - 1]
    entry.slope, entry.slope_takes_result = layer.slope, layer.slope_of ~= nil
    entry.weights, entry.bias, gradients[n] = own.weights, own.bias, own
  end
  call("mlp", C.mc_mlp_gradient, x, network.list(layers), list, #layers, g, gradients.x)
  return gradients
end

---@param g mc.Array of a layer's sums, (rows, outputs)
---@param inputs mc.Array (rows, inputs)
---@return mc.Array
local function weights_gradient(g, inputs)
  local gradient = g:transpose():matmul(inputs)
  if not tape.snapshot(gradient):isnan():any() then return gradient end
  local counts = g:ne(0):any(2, { keepdims = true }):logical_or(inputs:isfinite()) -- rows without a gradient add none
  return g:transpose():matmul(counts:where(inputs, 0))
end

---Layer by layer, in operations that have gradients themselves. Only `g` may be tracked if there is an activation.
---@param g mc.Array (rows, outputs)
---@param x mc.Array (rows, inputs)
---@param layers mc.TracedLayer[]
---@param wanted mc.NetworkParts
---@return mc.NetworkParts
local function pull_rows(g, x, layers, wanted)
  local values, gradients = { x }, {}
  for n, layer in ipairs(layers) do
    if n < #layers or layer.slope_of then values[n + 1] = recorder.fuse(values[n], { layer }, x.dtype) end
  end
  for n = #layers, 1, -1 do
    local layer = layers[n]
    if layer.slope_of then
      g = g:mul_or_zero(layer.slope_of(values[n + 1])):eval()
    elseif layer.slope then
      local sloped = setmetatable({ expression = layer.slope }, { __index = layer })
      g = g:mul_or_zero(network.fuse(values[n], { sloped })):eval()
    end
    local weights = wanted[n].weights and weights_gradient(g, values[n])
    gradients[n] = { weights = weights, bias = wanted[n].bias and g:sum(1) }
    if n > 1 or wanted.x then g = g:matmul(layer.weights:astype(g.dtype)) end
  end
  gradients.x = wanted.x and g
  return gradients
end

---@param g mc.Array
---@param x mc.Array
---@param layers mc.TracedLayer[]
---@param wanted mc.NetworkParts
---@param dtype mc.Dtype
---@return mc.NetworkParts
local function pull_in_chunks(g, x, layers, wanted, dtype)
  local shape, rows, width, pieces, totals = x.shape, g.size / g.shape[g.ndim], 1, {}, nil
  for _, layer in ipairs(layers) do width = width + #layer.weights end
  g, x = g:astype(dtype):reshape({ rows, -1 }), x:astype(dtype):reshape({ rows, shape[#shape] })
  local step = math.ceil(CHUNK_ELEMENTS / width)
  for first = 1, rows, step do
    local range = { first, first + step - 1 }
    local part = pull_rows(g:slice(range), x:slice(range), layers, wanted)
    for n, earlier in ipairs(totals or {}) do
      for key, total in pairs(earlier) do part[n][key] = (total:astype("float64") + part[n][key]):eval() end
    end
    totals, pieces[#pieces + 1] = part, part.x
  end
  ---@cast totals -nil
  if wanted.x then totals.x = (#pieces > 1 and join.api.concat(pieces, 1) or pieces[1]):reshape(shape) end
  return totals
end

---Like `network.fuse`, on the tapes.
---@param x mc.Array
---@param layers mc.TracedLayer[] with no activation, if more than one tape tracks them
---@param dtype mc.Dtype the working type
---@return mc.Array
function recorder.fuse(x, layers, dtype)
  local operands, places, models = { x }, {}, {} -- the models hold a layer's other fields
  for n, layer in ipairs(layers) do
    places[n], models[n] = {}, { __index = {} }
    for _, key in ipairs({ "name", "slope_of", "activation" }) do models[n].__index[key] = layer[key] end
    for _, field in ipairs(FIELDS) do
      operands[#operands + 1] = layer[field]
      places[n][field] = layer[field] and #operands
    end
  end
  ---Arranges what is listed like the operands by layer and field.
  local function by_layer(list)
    local arranged = { x = list[1] }
    for n, own in ipairs(places) do
      arranged[n] = setmetatable({}, models[n])
      for field, place in pairs(own) do arranged[n][field] = list[place] end
    end
    return arranged
  end
  local function run(own) return network.fuse(own[1], by_layer(own)) end
  return (tape.record(operands, run, function(g, own, _, wanted)
    local saved, is_tracked = by_layer(own), tape.node(g[1])
    for _, operand in ipairs(own) do is_tracked = is_tracked or tape.node(operand) end
    local pull = not is_tracked and fits_tiles(own[1], saved) and pull_fused or pull_in_chunks
    local pulled = pull(g[1], own[1], saved, by_layer(wanted), dtype)
    local gradients = { pulled.x }
    for n in ipairs(places) do
      for field, gradient in pairs(pulled[n]) do gradients[places[n][field]] = gradient end
    end
    return gradients
  end, function(own)
    local given = by_layer(own)
    local values = given.x
    for _, layer in ipairs(given) do
      values = layer.weights:astype("float64"):matvec(values) + (layer.bias or 0)
      if layer.activation then values = layer.activation(values) end
    end
    return values
  end))
end

---@param x mc.Array
---@param layers mc.CheckedLayer[]
---@return integer
function recorder.count_tapes(x, layers)
  local sources, count = { x = tape.source(x) }, 0
  for n, layer in ipairs(layers) do sources[n], sources[-n] = tape.source(layer.weights), tape.source(layer.bias) end
  for _ in pairs(tape.tracking(sources)) do count = count + 1 end
  return count
end

native.when_tracked[network.run] = function(plain, x, layers) return plain(x, layers, recorder) end

native.when_tracked[network.store] = function(plain, x, dtype)
  if not tape.node(x) then return plain(x, dtype) end
  return (tape.record({ x }, function(own) return plain(own[1], dtype) end, tape.pass, function(own) return own[1] end))
end
