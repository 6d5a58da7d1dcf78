---Gradients of QR (Liao and others, Differentiable programming tensor networks, 2019), of the SVD (Townsend,
---Differentiating the singular value decomposition, 2016) and of eigenvectors. They are NaN where a factor that has a
---gradient is not determined by the matrix.
local algebra = require "mooncube.gradient.matrices.algebra"
local guards = require "mooncube.gradient.matrices.guards"
local routine = require "mooncube.matrix.routine"

local part, is_noise, nan_where = algebra.part, guards.is_noise, guards.nan_where

local KEEP = { keepdims = true }

---@type table<string, mc.Rule>
local rules = {}

---The sum of those that are there.
---@param a any
---@param b any
---@return any
local function plus(a, b) return a and b and a + b or a or b end

---@param of_q mc.Array?
---@param of_r mc.Array?
---@param q mc.Array
---@param r mc.Array square
---@return mc.Array
local function through_qr(of_q, of_r, q, r)
  local mixed = plus(of_r and r:matmul(algebra.upper(of_r):transpose()), of_q and -of_q:transpose():matmul(q))
  local symmetric = routine.lower_triangle(r, (algebra.extents(r))):where(mixed, mixed:transpose())
  local gradient = algebra.run("solve_upper", r, plus(of_q, q:matmul(symmetric)):transpose()):transpose()
  local is_dependent = is_noise(r:get_diag():unsqueeze(-2), r:abs():max(-2, KEEP))
  return nan_where(is_dependent:any(-1, KEEP), gradient)
end

function rules.qr(g, x, y)
  local q, r, m, n = y[1], y[2], algebra.extents(x[1])
  if m >= n then return { through_qr(g[1], g[2], q, r) } end
  local of_rest = g[2] and part(g[2], -1, m + 1, n)
  local of_q = plus(g[1], of_rest and part(x[1], -1, m + 1, n):matmul(of_rest:transpose()))
  local of_square = through_qr(of_q, g[2] and part(g[2], -1, 1, m), q, part(r, -1, 1, m))
  local right = of_rest and q:matmul(of_rest) or routine.constant(q, 0):broadcast(part(x[1], -1, m + 1, n).shape)
  return { algebra.concat({ of_square, right }, -1) }
end

---Divides, with NaN in the columns that a gradient came to wherever the divisor is lost.
---@param a mc.Array
---@param divisor mc.Array
---@param is_lost mc.Array
---@param came any a row
---@return mc.Array
local function divide(a, divisor, is_lost, came)
  return nan_where(is_lost:logical_and(came), a:mul_or_zero(1 / nan_where(is_lost, divisor)))
end

---For each pair i, j of different values, value j plus `sign` times value i.
---@param values mc.Array
---@param sign 1|-1
---@return mc.Array gaps infinite on the diagonal
---@return mc.Array is_lost
local function pair_up(values, sign)
  local row = values:unsqueeze(-2)
  local gaps = row + values:unsqueeze(-1) * sign
  gaps = algebra.diagonal(gaps):where(math.huge, gaps)
  return gaps, is_noise(gaps, row:abs():max(-1, KEEP))
end

function rules.eigh(g, _, y)
  local vectors, gaps, is_tied = y[2], pair_up(y[1], -1)
  local turns = g[2] and divide(vectors:transpose():matmul(g[2]), gaps, is_tied, guards.came(g[2], -2))
  local left = plus(g[1] and vectors * g[1]:unsqueeze(-2), turns and vectors:matmul(turns))
  local gradient = algebra.fold_to_lower(left:matmul(vectors:transpose()))
  return { g[1] and guards.without_slope(gradient, 2, is_tied:any(-1, KEEP):any(-2, KEEP), g[1], 1) or gradient }
end

---For a matrix that is not wide.
---@param of_u mc.Array?
---@param of_s mc.Array?
---@param of_v mc.Array?
---@param u mc.Array
---@param s mc.Array
---@param v mc.Array
---@return mc.Array
local function through_svd(of_u, of_s, of_v, u, s, v)
  local row, m, n = s:unsqueeze(-2), algebra.extents(u)
  local gaps, is_tied = pair_up(s, -1)
  local is_zero, left = is_noise(row, part(row, -1, 1)), of_s and u * of_s:unsqueeze(-2)
  if of_u or of_v then
    local within_u, within_v = of_u and u:transpose():matmul(of_u), of_v and v:transpose():matmul(of_v)
    local came_u, came_v = of_u and guards.came(of_u, -2), of_v and guards.came(of_v, -2)
    local came, sums, are_zeros = came_u and came_v and came_u:logical_or(came_v) or came_u or came_v, pair_up(s, 1)
    local together = divide(plus(within_u, within_v), gaps, is_tied, came)
    local apart = divide(plus(within_u, within_v and -within_v), sums, are_zeros, came)
    left = plus(left, u:matmul((together + together:transpose() + apart - apart:transpose()) / 2))
    if of_u and m > n then left = left + divide(of_u - u:matmul(within_u), row, is_zero, came_u) end
  end
  local gradient, is_loose = left:matmul(v:transpose()), is_tied:any(-2, KEEP)
  if m > n then is_loose = is_loose:logical_or(is_zero) end
  return of_s and guards.without_slope(gradient, 2, is_loose:any(-1, KEEP), of_s, 1) or gradient
end

function rules.svd(g, x, y)
  local of_v, v, m, n = g[3] and g[3]:transpose(), y[3]:transpose(), algebra.extents(x[1])
  if m >= n then return { through_svd(g[1], g[2], of_v, y[1], y[2], v) } end
  return { through_svd(of_v, g[2], g[1], v, y[2], y[1]):transpose() }
end

return rules
