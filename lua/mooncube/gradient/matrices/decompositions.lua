---Gradients of QR (Liao and others, Differentiable programming tensor networks, 2019), of the SVD (Townsend,
---Differentiating the singular value decomposition, 2016) and of eigenvectors.
local algebra = require "mooncube.gradient.matrices.algebra"
local doubts = require "mooncube.gradient.doubts"
local routine = require "mooncube.matrix.routine"
local ties = require "mooncube.gradient.matrices.ties"

local part = algebra.part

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
  local is_dependent = ties.is_noise(r:get_diag():unsqueeze(-2), r:abs():max(-2, KEEP)):any(-1, KEEP)
  if doubts.sample and not routine.tracer then -- they stay dependent, which is harmless only if nothing uses them
    local came = plus(of_q and of_q:abs():sum({ -2, -1 }, KEEP), of_r and of_r:abs():sum({ -2, -1 }, KEEP))
    doubts.note(doubts.CAUSES.qr, is_dependent:logical_and(came:gt(0)), is_dependent)
  else
    doubts.note(doubts.CAUSES.qr, is_dependent)
  end
  return gradient
end

function rules.qr(g, x, y)
  local q, r, m, n = y[1], y[2], algebra.extents(x[1])
  if m >= n then return { through_qr(g[1], g[2], q, r) } end
  local of_rest = g[2] and part(g[2], -1, m + 1, n)
  local of_q = plus(g[1], of_rest and part(x[1], -1, m + 1, n):matmul(of_rest:transpose()))
  local of_square = through_qr(of_q, g[2] and part(g[2], -1, 1, m), q, part(r, -1, 1, m))
  local right = of_rest and q:matmul(of_rest) or routine.constant(q, 0):broadcast(part(x[1], -1, m + 1, n).shape)
  return { routine.concat({ of_square, right }, -1) }
end

function rules.eigh(g, x, y)
  if algebra.extents(x[1]) == 0 then return {} end
  local vectors, tied = y[2], ties.of("eigh", y[1], g[1], g[2])
  local turns = g[2] and tied:turns(vectors:transpose():matmul(g[2]), tied.gaps) / 2
  local left = plus(g[1] and vectors * g[1]:unsqueeze(-2), turns and vectors:matmul(turns))
  local probe = ties.probe(left)
  if probe then left = left + vectors:matmul(tied:within_blocks(probe)) end
  return { algebra.fold_to_lower(left:matmul(vectors:transpose())) }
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
  local tied, m, n = ties.of("svd", s, of_s, of_u, of_v), algebra.extents(u)
  local is_zero, left = ties.is_noise(tied.row, tied.scale), of_s and u * of_s:unsqueeze(-2)
  if of_s then tied:note_unless_zero(is_zero, of_s:unsqueeze(-2), of_s:unsqueeze(-2)) end
  if of_u or of_v then
    local within_u, within_v = of_u and u:transpose():matmul(of_u), of_v and v:transpose():matmul(of_v)
    local together = tied:turns(plus(within_u, within_v), tied.gaps)
    local apart = tied:turns(plus(within_u, within_v and -within_v), tied:pair_up(1))
    left = plus(left, u:matmul((together + apart) / 2))
    if of_u and m > n then left = left + tied:divide(of_u - u:matmul(within_u), tied.row, tied.terms) end
    if of_u and m == n then tied:note_zeros(is_zero) end
  end
  local probe = ties.probe(left)
  if probe then
    local beyond, kept = is_zero:where(probe, 0), is_zero:where(0, u)
    left = left + u:matmul(tied:within_blocks(part(probe, -2, 1, n)))
      + beyond - kept:matmul(kept:transpose():matmul(beyond))
  end
  return left:matmul(v:transpose())
end

function rules.svd(g, x, y)
  local of_v, v, m, n = g[3] and g[3]:transpose(), y[3]:transpose(), algebra.extents(x[1])
  if m * n == 0 then return {} end
  if m >= n then return { through_svd(g[1], g[2], of_v, y[1], y[2], v) } end
  return { through_svd(of_v, g[2], g[1], v, y[2], y[1]):transpose() }
end

return rules
