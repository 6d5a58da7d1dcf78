---Gradients of sparse matrices. A product and its samples at the entries give each other's.
local handle = require "mooncube.core.handle"
local moves = require "mooncube.gradient.rules.moves"
local native = require "mooncube.core.native"
local pattern = require "mooncube.sparse.pattern"
local tape = require "mooncube.gradient.tape"

---@param own mc.SparsePattern
---@param blocks mc.Array
---@param dense mc.Array
---@return mc.Array
local function multiply_transposed(own, blocks, dense)
  local turned, turned_blocks = pattern.transpose("grad", own, blocks)
  return pattern.multiply("grad", turned, turned_blocks, dense)
end

---The blocks that the product of `left` and the transpose of `right` has at the entries.
---@param own mc.SparsePattern
---@param left mc.Array
---@param right mc.Array
---@param shape integer[] of the blocks
---@return mc.Array
local function sample(own, left, right, shape)
  return (tape.record({ left, right }, function(x)
    local out = handle.new()
    native.call("grad", native.C.mc_sparse_sample, own.native, x[1], x[2], shape[2], shape[3], out)
    return out
  end, function(g, x, _, wanted)
    local of_left = wanted[1] and pattern.multiply("grad", own, g[1], x[2])
    return { of_left, wanted[2] and multiply_transposed(own, g[1], x[1]) }
  end, true))
end

native.when_tracked[pattern.multiply] = function(plain, operation, own, blocks, dense)
  local function run(x) return plain(operation, own, x[1], x[2]) end
  return (tape.record({ blocks, dense }, run, function(g, x, _, wanted)
    return { wanted[1] and sample(own, g[1], x[2], x[1].shape), wanted[2] and multiply_transposed(own, x[1], g[1]) }
  end, true))
end

native.when_tracked[pattern.spread] = function(_, values, positions, shape)
  return moves.scatter(values, positions, 0, shape)
end

return {}
