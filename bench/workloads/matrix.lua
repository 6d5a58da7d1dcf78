---Millions of small float32 matrices, and one large product. peers/matrix.py builds the same inputs.
local mc = require "mooncube"

local BATCHES, SIDES = { cpu = 2 ^ 20, cuda = 2 ^ 24 }, { cpu = 2048, cuda = 4096 }
local MODULUS = 1021

---Multiples of 1/1024 between 0 and 1, which every library computes alike.
---@param count integer
---@param n integer
---@param step integer
---@param device string
---@return mc.Array
local function squares(count, n, step, device)
  local places = mc.arange(0, count * n * n - 1, 1, { dtype = "int32", device = device })
  return ((places % MODULUS * step % MODULUS):astype("float32") / 1024):reshape({ count, n, n })
end

---@param fn fun(...: mc.Array): mc.Array
---@param ... mc.Array
---@return bench.Job
local function job(fn, ...)
  local inputs, input_bytes = { ... }, 0
  for _, input in ipairs(inputs) do input_bytes = input_bytes + 4 * input:eval().size end
  return {
    run = function() return fn(unpack(inputs)):eval() end,
    release = mc.free,
    inspect = function(result)
      local summary = ("mean %.3e, probe %.3e"):format(result:mean():item(), result:get(#result, 2, 3))
      return { input_bytes = input_bytes, output_bytes = 4 * result.size, summary = summary }
    end,
  }
end

---@param count integer
---@param n integer
---@param device string
---@return bench.Job
local function product(count, n, device)
  return job(mc.matmul, squares(count, n, 389, device), squares(count, n, 613, device))
end

---@type bench.Workload[]
return {
  {
    name = "matrix/product3",
    targets = { cpu = { speedup = 6 }, cuda = { floor = 1.2 } },
    prepare = function(device) return product(BATCHES[device], 3, device) end,
  },
  {
    name = "matrix/inverse4",
    targets = { cpu = { speedup = 2 }, cuda = { floor = 1.5 } },
    prepare = function(device)
      local identity = mc.eye(4, 4, { dtype = "float32", device = device })
      return job(mc.inverse, squares(BATCHES[device], 4, 389, device) + 4 * identity)
    end,
  },
  {
    name = "matrix/gemm",
    targets = { cpu = { speedup = 0.9 }, cuda = { speedup = 0.95 } },
    prepare = function(device) return product(1, SIDES[device], device) end,
  },
}
