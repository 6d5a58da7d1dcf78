---Equal and nearly equal eigenvalues or singular values. The turn of two vectors into each other has the gradient
---`twist / gap`. If a function treats the two alike, both vanish together, and a rule cannot know their ratio.
local algebra = require "mooncube.gradient.matrices.algebra"
local doubts = require "mooncube.gradient.doubts"
local random = require("mooncube.array.random").api.random
local routine = require "mooncube.matrix.routine"
local tape = require "mooncube.gradient.tape"

local ties = {}

local KEEP = { keepdims = true }

---A decomposition is good to about 64 roundings of its largest value. Within the larger count, dividing by a gap leaves
---under three digits.
local ROUNDINGS, FEW_DIGITS = 64, 2048

---@return mc.Sample? # a kernel's adjoint is compiled once for all points
local function sample() return not routine.tracer and doubts.sample or nil end

---The sum finds the precision, which a kernel's type may not tell.
---@param small mc.Array
---@param scale mc.Array not negative
---@param roundings number
---@return mc.Array
local function is_within(small, scale, roundings) return (scale + small:abs() / roundings):eq(scale) end

---Whether `small` is only rounding beside `scale`.
---@param small mc.Array
---@param scale mc.Array
---@return mc.Array
function ties.is_noise(small, scale) return is_within(small, scale, sample() and 4 * FEW_DIGITS or ROUNDINGS) end

---Whether `small` is beyond the first half of the digits of `scale`, or the first quarter for a `power` of 4.
---@param small mc.Array
---@param scale mc.Array
---@param power? 2|4
---@return mc.Array
local function is_slight(small, scale, power)
  local share = small:mul_or_zero(1 / scale)
  share = share * share
  return ((power == 4 and share * share or share) / 16 + 1):eq(1)
end

---@param a mc.Array
---@return mc.Array
local function any(a) return a:any(-1, KEEP):any(-2, KEEP) end

---@param a mc.Array
---@return mc.Array
local function largest(a) return a:abs():max(-1, KEEP):max(-2, KEEP) end

---The values of one decomposition, and the doubts about its gradient.
---@class mc.Ties
---@field cause string
---@field row mc.Array of the values
---@field scale mc.Array the largest of them
---@field gaps mc.Array value j less value i; infinite on the diagonal
---@field is_tied mc.Array
---@field terms? mc.Array a row: the largest gradient of an element of each vector
local Ties = {}
Ties.__index = Ties

---@param name "eigh"|"svd"
---@param values mc.Array
---@param of_values mc.Array?
---@param ... mc.Array? the gradients of vectors in columns
---@return mc.Ties
function ties.of(name, values, of_values, ...)
  local row = values:unsqueeze(-2)
  local self = setmetatable({ cause = doubts.CAUSES[name], row = row, scale = largest(row) }, Ties)
  self.gaps = self:pair_up(-1)
  self.is_tied = ties.is_noise(self.gaps, self.scale)
  for n = 1, select("#", ...) do
    local own = select(n, ...) and select(n, ...):abs():max(-2, KEEP)
    self.terms = own and self.terms and own + self.terms or own or self.terms
  end
  if of_values then
    local each = of_values:unsqueeze(-2)
    self:note_unless_zero(self.is_tied, each - each:transpose(), each)
  end
  return self
end

---@param sign 1|-1
---@return mc.Array # value j plus `sign` times value i; infinite on the diagonal
function Ties:pair_up(sign)
  local sums = self.row + self.row:transpose() * sign
  return algebra.diagonal(sums):where(math.huge, sums)
end

---Sorted values have a kink where they meet, and singular values one at zero, unless gradients cancel there.
---@param is_kink mc.Array
---@param rest mc.Array what must vanish
---@param of_values mc.Array a row
function Ties:note_unless_zero(is_kink, rest, of_values)
  local cancels = is_within(rest, largest(of_values), FEW_DIGITS)
  local is_left = is_kink:logical_and(rest:isfinite()):logical_and(cancels:eq(0))
  if sample() then doubts.note(self.cause, nil, any(is_left)) else doubts.note(self.cause, any(is_left)) end
end

---`twists / gaps`, and 0 where a gap is only rounding. A zero twist there proves nothing: that of `v log(w) v'` is zero
---at the identity. A tie that outlasts a sample's step needs no ratio, but still a function that treats both alike.
---@param twists mc.Array
---@param gaps mc.Array
---@param terms mc.Array the size of what cancelled to leave the twists
---@return mc.Array
function Ties:divide(twists, gaps, terms)
  local is_tied = ties.is_noise(gaps, self.scale)
  if sample() then
    local is_open = is_tied:logical_and(is_slight(twists, largest(self.terms) * 64):eq(0))
    doubts.note(self.cause, any(is_open:logical_and(twists:isfinite())), any(is_slight(gaps, self.scale)))
  else
    local power = tape.node(self.row) and 4 or 2 -- a second derivative divides by the gap twice
    local has_cancelled = terms:gt(0):logical_and(is_slight(twists, terms, power))
    local is_rough = has_cancelled:logical_and(is_slight(gaps, self.scale, power))
    if not routine.tracer then -- the terms may have cancelled earlier, as in exp(w) - e
      is_rough = is_rough:logical_or(terms:gt(0):logical_and(is_slight(gaps, self.row:abs(), power)))
    end
    local is_lost = is_tied:logical_or(has_cancelled:logical_and(is_within(gaps, self.scale, FEW_DIGITS)))
    doubts.note(self.cause, any(is_lost), any(is_rough))
  end
  return twists:mul_or_zero(1 / is_tied:where(math.huge, gaps))
end

---@param within mc.Array the gradients of vectors, in their own basis
---@param gaps mc.Array
---@return mc.Array # the gradient of each pair's turn, over its gap
function Ties:turns(within, gaps)
  return self:divide(within - within:transpose(), gaps, self.terms + self.terms:transpose())
end

---As a singular value passes through zero, one of its two vectors changes sign.
---@param is_zero mc.Array a row
function Ties:note_zeros(is_zero)
  if not sample() then doubts.note(self.cause, any(is_zero)) end
end

---Random numbers as large as a gradient, which a sample puts wherever a tie has outlasted its step. They cancel on the
---way to the arguments if those cannot part the values. Otherwise they make the samples disagree.
---@param gradient mc.Array
---@return mc.Array? # nil but in a sample
function ties.probe(gradient)
  if not sample() or gradient.size == 0 then return nil end
  local plain = tape.snapshot(gradient)
  local size = plain:isfinite():where(plain:abs(), 0):max():item()
  return random.normal(plain.shape, { seed = sample().probe, device = plain.device }) * (size > 0 and size or 1)
end

---@param probe mc.Array square
---@return mc.Array # symmetric, with no trace in any block of tied values, and zero outside those
function Ties:within_blocks(probe)
  local shifts = self.is_tied:where(probe - probe:transpose(), 0):sum(-1)
  return self.is_tied:where(probe + probe:transpose(), 0) + shifts:diag()
end

return ties
