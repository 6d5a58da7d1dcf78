---A float32 network of widths 3, 64, 64, 64 and 1, with tanh between its layers. peers.py builds the same inputs.
local mc = require "mooncube"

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
---@return bench.Job
local function prepare(device)
  local x, layers = numbers(ROWS[device], WIDTHS[1], device), {}
  for n = 1, #WIDTHS - 1 do
    layers[n] = { weights = numbers(WIDTHS[n + 1], WIDTHS[n], device), activation = n < #WIDTHS - 1 and "tanh" or nil }
  end
  return {
    run = function() return mc.mlp(x, layers):eval() end,
    release = mc.free,
    inspect = function(result)
      local summary = ("mean size %.3e, probe %.3e"):format(result:abs():mean():item(), result:get(3, 1))
      return { input_bytes = 4 * x.size, output_bytes = 4 * result.size, summary = summary }
    end,
  }
end

---@type bench.Workload[]
return { { name = "matrix/mlp", targets = { cpu = { speedup = 1 }, cuda = { speedup = 1 } }, prepare = prepare } }
