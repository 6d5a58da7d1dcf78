---The gradient of the determinant, which is the cofactors that a singular matrix has too, and of its logarithm.
local algebra = require "mooncube.gradient.matrices.algebra"
local routine = require "mooncube.matrix.routine"

local KEEP = { keepdims = true }

---Up to this extent a determinant for each element is cheap enough.
local MOST_FOR_MINORS = 4

---@param a mc.Array
---@param n integer
---@return mc.Array
local function by_minors(a, n)
  if n == 3 then return a:take({ 2, 3, 1 }, -2):cross(a:take({ 3, 1, 2 }, -2)) end
  local positions, signs, shape = {}, {}, a.shape
  for i = 1, n do
    signs[i] = {}
    for j = 1, n do
      signs[i][j] = (-1) ^ (i + j)
      for place = 0, n * n - 1 do
        if math.floor(place / n) + 1 ~= i and place % n + 1 ~= j then positions[#positions + 1] = place + 1 end
      end
    end
  end
  local picked = a:reshape({ -1, n * n }):take(positions, -1)
  local minors = n == 2 and picked or picked:reshape({ -1, n - 1, n - 1 }):det()
  return minors:reshape(shape) * routine.constant(a, signs)
end

---It never divides, so it is accurate at any rank.
---@param a mc.Array
---@return mc.Array
local function by_singular_values(a)
  local u, s, vt = a:svd()
  local diagonal, row = algebra.diagonal(a), s:unsqueeze(-2)
  local others = diagonal:where(1, row):prod(-1) * (u:det() * vt:det()):sign():unsqueeze(-1)
  return (u * others:unsqueeze(-2)):matmul(vt)
end

---The inverse times the determinant, unless cancellation has taken half of the latter's digits.
---@param a mc.Array
---@param n integer
---@param det mc.Array
---@return mc.Array
local function by_inverse(a, n, det)
  local inverse = algebra.run("inverse", a):transpose()
  local loss = ((a * inverse):abs():sum(-1, KEEP):sum(-2, KEEP) / n) ^ 2
  local is_accurate = loss:gt(0):logical_and((loss + 1):gt(loss)):logical_and(det:ne(0)):logical_and(det:isfinite())
  if not routine.tracer and is_accurate:all() then return det * inverse end
  return is_accurate:where(det * inverse, by_singular_values(a))
end

---@type table<string, mc.Rule>
local rules = {}

function rules.det(g, x, y)
  local each, n = g[1]:unsqueeze(-1):unsqueeze(-1), algebra.extents(x[1])
  if n <= 1 then return { each } end
  if n <= MOST_FOR_MINORS then return { each * by_minors(x[1], n) } end
  return { each * by_inverse(x[1], n, y[1]:unsqueeze(-1):unsqueeze(-1)) }
end

---A matrix that `inverse` finds singular has none.
function rules.slogdet(g, x)
  if not g[2] then return {} end
  local inverse = algebra.run("inverse", x[1]):transpose()
  local is_regular = inverse:ne(0):any(-1, KEEP):any(-2, KEEP)
  return { g[2]:unsqueeze(-1):unsqueeze(-1) * is_regular:where(inverse, 0 / 0) }
end

return rules
