---Gradients of running sums, products and extremes. Nothing here divides by an element, so zeros are like any number.
local define = require "mooncube.gradient.rules.define"
local handle = require "mooncube.core.handle"
local join = require "mooncube.array.join"
local native = require "mooncube.core.native"
local tape = require "mooncube.gradient.tape"

local C = native.C

define(C.mc_cumsum, function(g, a, _, axis)
  axis = axis == C.MC_FLATTENED and 1 or axis + 1
  return g:flip(axis):cumsum(axis):flip(axis):reshape(a.shape)
end)

---The product, in which a zero on either side outweighs an infinity.
---@param a mc.Array
---@param b mc.Array
---@return mc.Array
local function times(a, b) return b:eq(0):where(b:mul_or_zero(a), a:mul_or_zero(b)) end

---@param lines mc.Array with three axes, as all here have; the lines run along the second
---@param first number
---@return mc.Array # moved on by one place
local function delayed(lines, first)
  return lines:slice({}, { 1, -2 }):pad({ { 0, 0 }, { 1, 0 }, { 0, 0 } }, { value = first })
end

---The s with `s[i] = terms[i] + factors[i] * s[i - 1]`. Joining the steps in pairs halves the problem.
---@param terms mc.Array
---@param factors mc.Array
---@return mc.Array
local function recur(terms, factors)
  local outer, length, inner = unpack(terms.shape)
  if length == 1 then return terms end
  local function odd_and_even(lines)
    lines = lines:pad({ { 0, 0 }, { 0, length % 2 }, { 0, 0 } })
    return lines:slice({}, { 1, -1, 2 }), lines:slice({}, { 2, -1, 2 })
  end
  local odd_terms, even_terms = odd_and_even(terms)
  local odd_factors, even_factors = odd_and_even(factors)
  local even = recur(even_terms + times(even_factors, odd_terms), times(even_factors, odd_factors)):eval()
  local odd = odd_terms + times(odd_factors, delayed(even, 0))
  return join.api.stack({ odd, even }, 3):reshape({ outer, -1, inner }):slice({}, { 1, length })
end

---The s with `s[i] = terms[i] + factors[i + 1] * s[i + 1]`.
---@param terms mc.Array
---@param factors mc.Array
---@return mc.Array
local function recur_backwards(terms, factors) return recur(terms:flip(2), delayed(factors:flip(2), 0)):flip(2) end

---Each result's gradient goes in equal shares to the elements so far that tie with it.
---@param g mc.Array
---@param a mc.Array
---@param y mc.Array
---@return mc.Array
local function among_ties(g, a, y)
  local ties, earlier = a:eq(y):logical_or(a:isnan()), delayed(y, 0)
  local stays, seen = y:eq(earlier):logical_or(earlier:isnan()), ties:cumsum(2)
  local sharing = seen - stays:where(0, seen - 1):cummax(2)
  return ties:where(recur_backwards(g / sharing, stays:astype("float64")), 0)
end

---The running products of `factors`, differentiated along each of `directions`; with `weights`, the gradient of their
---weighted sum. Its own derivatives are of the same kind, so at no order does a partial product overflow.
---@param factors mc.Array
---@param weights mc.Array|false
---@param directions mc.Array[]
---@return mc.Array
local function product_derivative(factors, weights, directions)
  local function run(x)
    local out, stacked = handle.new(), x[3] and join.api.stack({ unpack(x, 3) }, 1)
    native.call("cumprod", C.mc_cumprod_derivative, x[1], x[2] or nil, stacked, out)
    return out
  end
  return (tape.record({ factors, weights, unpack(directions) }, run, function(g, x, _, wanted)
    local gradients = {}
    for n in pairs(wanted) do
      local along = { unpack(x, 3) }
      if n > 2 then table.remove(along, n - 2) end
      if x[2] then along[#along + 1] = g[1] end
      gradients[n] = product_derivative(x[1], n ~= 2 and (x[2] or g[1]), along)
    end
    return gradients
  end, true))
end

define(C.mc_accumulate, function(g, a, y, kind, axis)
  if a.size == 0 then return a:zeros_like() end
  local shape = { 1, 1, 1 }
  for n, extent in ipairs(a.shape) do
    local place = (axis == C.MC_FLATTENED or n == axis + 1) and 2 or n <= axis and 1 or 3
    shape[place] = shape[place] * extent
  end
  g = g:astype("float64"):reshape(shape)
  if kind ~= C.MC_CUMPROD then return among_ties(g, a:reshape(shape), y:reshape(shape)):reshape(a.shape) end
  return product_derivative(a:reshape(shape), g, {}):reshape(a.shape)
end)
