---The signs of eigenvectors and singular vectors are arbitrary, so a replay gives them those of the first run. Each
---function takes the first results, and then the new ones.
local routine = require "mooncube.matrix.routine"
local tape = require "mooncube.gradient.tape"

local align = {}

---@param first mc.Array square, with vectors in columns
---@param vectors mc.Array
---@return mc.Array signs a row. Where vectors have turned freely, they keep the determinant's sign
local function signs_for(first, vectors)
  local overlaps = first:transpose():matmul(tape.snapshot(vectors))
  if overlaps.size == 0 then return routine.constant(overlaps, { { 1 } }) end
  local own = overlaps:get_diag()
  local is_mirrored = (overlaps:det() * own:sign():prod(-1)):lt(0):unsqueeze(-1)
  local is_loosest = own:abs():argsort(-1):argsort(-1):eq(1)
  return (own:sign() * is_mirrored:logical_and(is_loosest):where(-1, 1)):unsqueeze(-2)
end

function align.eigh(first, values, vectors) return values, vectors * signs_for(first[2], vectors) end

function align.svd(first, u, s, vt)
  local is_wide = u.shape[u.ndim - 1] < vt.shape[vt.ndim]
  local signs = is_wide and signs_for(first[1], u) or signs_for(first[3]:transpose(), vt:transpose())
  return u * signs, s, vt * signs:transpose()
end

return align
