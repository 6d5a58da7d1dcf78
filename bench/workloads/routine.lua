---Single calls on a GPU that PyTorch has too. peers/routine.py builds the same inputs.
local expressions = require "bench.expressions"
local mc = require "mooncube"

local MODULUS = 1021

---@param device string
---@return mc.Array
local function square(device) return (expressions.inputs(device)) end

---@param device string
---@return mc.Array
local function line(device) return square(device):reshape({ -1 }) end

---Numbers with few repeats, so that a sort must look at all their bits.
---@param device string
---@return mc.Array
local function scattered(device)
  local places = mc.arange(0, 2 ^ 26 - 1, 1, { dtype = "int64", device = device })
  return (places * 2654435761 % 2 ^ 24):astype("float32") / 2 ^ 24 - 0.25
end

---@param count integer
---@param side integer
---@return fun(device: string): mc.Array
local function matrices(count, side)
  return function(device)
    local places = mc.arange(0, count * side * side - 1, 1, { dtype = "int64", device = device })
    return ((places * places % MODULUS * places % MODULUS):astype("float32") / 1024):reshape({ count, side, side })
  end
end

---@param array mc.Array
---@return integer
local function bytes_of(array) return array.size * tonumber(array.dtype:match("%d+")) / 8 end

---@param name string
---@param input fun(device: string): mc.Array
---@param call fun(x: mc.Array): mc.Array[] whose first result is compared with the peer's
---@return bench.Workload
local function routine(name, input, call)
  local function prepare(device)
    local x = input(device):eval()
    return {
      run = function()
        local results = call(x)
        for _, result in ipairs(results) do result:eval() end
        return results
      end,
      release = function(results)
        for _, result in ipairs(results) do result:free() end
      end,
      inspect = function(results)
        local bytes = 0
        for _, result in ipairs(results) do bytes = bytes + bytes_of(result) end
        local summary = ("mean size %.2e"):format(results[1]:astype("float64"):abs():mean():item())
        return { input_bytes = bytes_of(x), output_bytes = bytes, summary = summary }
      end,
    }
  end
  return { name = "routine/" .. name, targets = { cuda = {} }, prepare = prepare }
end

---@type bench.Workload[]
return {
  routine("sort", scattered, function(x) return { x:sort() } end),
  routine("sort-rows", function(device) return scattered(device):reshape({ -1, 1024 }) end,
    function(x) return { x:sort(2) } end),
  routine("cumsum", line, function(x) return { x:cumsum(1) } end),
  routine("cumsum-rows", square, function(x) return { x:cumsum(2) } end),
  routine("cumsum-columns", square, function(x) return { x:cumsum(1) } end),
  routine("sum-rows", square, function(x) return { x:sum(2) } end),
  routine("sum-columns", square, function(x) return { x:sum(1) } end),
  routine("sum-short-rows", function(device) return square(device):reshape({ -1, 16 }) end,
    function(x) return { x:sum(2) } end),
  routine("matmul16", function(device) return matrices(1, 4096)(device)[1]:astype("float16") end,
    function(x) return { x:matmul(x) } end),
  routine("eigh", matrices(4096, 16), function(x) return { x:eigh() } end),
  routine("svd", matrices(256, 64), function(x)
    local u, s, vt = x:svd()
    return { s, u, vt }
  end),
}
