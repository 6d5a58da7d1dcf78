---A float32 network of widths 3, 64, 64, 64 and 1, with tanh between its layers. peers/matrix.py has the same.
local expressions = require "bench.expressions"
local mc = require "mooncube"
local measure = require "bench.measure"

local ROWS = { cpu = 2 ^ 18, cuda = 2 ^ 22 }
local WIDTHS = { 3, 64, 64, 64, 1 }

---Multiples of 1/1024 between -0.5 and 0.5, which every library computes alike.
---@param rows integer
---@param columns integer
---@param device string
---@return mc.Array
local function numbers(rows, columns, device)
  local places = mc.arange(0, rows * columns - 1, 1, { dtype = "int32", device = device })
  return ((places % 1021 * 389 % 1021):astype("float32") / 1024 - 0.5):reshape({ rows, columns }):eval()
end

---@param device string
---@return mc.Array x
---@return mc.Layer[]
local function network(device)
  local layers = {}
  for n = 1, #WIDTHS - 1 do
    layers[n] = { weights = numbers(WIDTHS[n + 1], WIDTHS[n], device), activation = n < #WIDTHS - 1 and "tanh" or nil }
  end
  return numbers(ROWS[device], WIDTHS[1], device), layers
end

---@param device string
---@return bench.Job
local function forward(device)
  local x, layers = network(device)
  return {
    run = function() return mc.mlp(x, layers):eval() end,
    release = mc.free,
    inspect = function(result)
      local summary = ("mean size %.3e, probe %.3e"):format(result:abs():mean():item(), result:get(3, 1))
      return { input_bytes = 4 * x.size, output_bytes = 4 * result.size, summary = summary }
    end,
  }
end

---The sum of the squares of the result, and its gradient with respect to the weights.
---@param device string
---@return bench.Job
local function gradient(device)
  local x, layers = network(device)
  local both = mc.value_and_grad(function(own)
    local result = mc.mlp(x, own)
    return (result * result):sum()
  end)
  return {
    run = function()
      local loss, gradients = both(layers)
      local result = { loss:eval() }
      for n, layer in ipairs(gradients) do result[n + 1] = layer.weights:eval() end
      return result
    end,
    release = function(result)
      for _, array in ipairs(result) do array:free() end
    end,
    inspect = function(result)
      local sizes, bytes = {}, 0
      for n, array in ipairs(result) do
        sizes[n], bytes = ("%.2e"):format(array:abs():mean():item()), bytes + 4 * array.size
      end
      local seconds = measure.median_time(function() return mc.mlp(x, layers):eval() end, mc.free)
      return {
        input_bytes = 4 * x.size,
        output_bytes = bytes,
        summary = "mean sizes " .. table.concat(sizes, " "),
        forward_seconds = seconds,
      }
    end,
  }
end

---@type bench.Workload[]
return {
  { name = "matrix/mlp", targets = { cpu = { speedup = 2.4 }, cuda = { speedup = 1.3 } }, prepare = forward },
  { name = "gradient/mlp", targets = expressions.GRADIENT_TARGETS, prepare = gradient },
}
