---Gradients of reductions and quantiles.
local define = require "mooncube.gradient.rules.define"
local native = require "mooncube.core.native"

local C = native.C

---@param a mc.Array
---@param mask integer
---@return integer[] axes that the mask names
---@return integer[] shape with those axes kept as 1
---@return integer length elements to each result
local function reduced(a, mask)
  local axes, shape, length = {}, a.shape, 1
  for axis, extent in ipairs(shape) do
    if bit.band(mask, bit.lshift(1, axis - 1)) ~= 0 then
      axes[#axes + 1], shape[axis], length = axis, 1, length * extent
    end
  end
  return axes, shape, length
end

---Calls `fn` on a matrix with a row for each result, and puts what that gives back in the elements' places.
---@param a mc.Array not empty
---@param mask integer
---@param fn fun(rows: mc.Array): mc.Array
---@return mc.Array
local function by_rows(a, mask, fn)
  local _, _, length = reduced(a, mask)
  local order, inverse = (reduced(a, bit.bnot(mask))), {}
  for _, axis in ipairs((reduced(a, mask))) do order[#order + 1] = axis end
  for place, axis in ipairs(order) do inverse[axis] = place end
  local moved = a:permute(order)
  return fn(moved:reshape({ -1, length })):reshape(moved.shape):permute(inverse)
end

---The product of the others in each row. It goes pair by pair and never divides, so zeros are like any number.
---@param rows mc.Array
---@return mc.Array
local function product_of_others(rows)
  local count, length = unpack(rows.shape)
  if length == 1 then return rows:ones_like() end
  local twins = rows:pad({ { 0, 0 }, { 0, length % 2 } }, { value = 1 }):reshape({ count, -1, 2 })
  local outer = product_of_others(twins:slice({}, {}, 1) * twins:slice({}, {}, 2))
  return (twins:flip(3) * outer:unsqueeze(3)):reshape({ count, -1 }):slice({}, { 1, length })
end

define(C.mc_reduce, function(g, a, y, kind, mask)
  local axes, shape, length = reduced(a, mask)
  g = g:reshape(shape)
  if kind == C.MC_SUM or a.size == 0 then return g end
  if kind == C.MC_MEAN then return (g:astype("float64") / length):astype(g.dtype) end
  if kind == C.MC_PROD then return g:mul_or_zero(by_rows(a:astype("float64"), mask, product_of_others)) end
  local ties = a:eq(y:reshape(shape)):logical_or(a:isnan())
  return ties:where((g / ties:sum(axes, { keepdims = true })):astype(g.dtype), 0)
end)

---Each element's place in its sorted row, from 0.
---@param rows mc.Array
---@return mc.Array
local function ranks(rows) return rows:argsort():argsort() - 1 end

define(C.mc_quantile, function(g, a, _, fractions, count, mask)
  if a.size == 0 then return a:zeros_like() end
  count = math.abs(count)
  return by_rows(a, mask, function(rows)
    local rank, each, total = ranks(rows):astype("float64"), g:reshape({ count, #rows, 1 }), rows:zeros_like()
    for n = 1, count do total = total + each[n] * (1 - (rank - fractions[n - 1] * (rows.shape[2] - 1)):abs()):relu() end
    return total
  end)
end)
