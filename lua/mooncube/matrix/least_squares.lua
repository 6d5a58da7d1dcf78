---Least squares by the SVD, in float64. By default the rank is that of the matrix with columns of length 1 (van der
---Sluis, Condition numbers and equilibration of matrices, 1969), so that their units do not matter.
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local routine = require "mooncube.matrix.routine"

local least_squares = {}

local KEEP = { keepdims = true }

---Which singular values count as zero.
---@class mc.CutOff
---@field rcond number those up to this times the largest
---@field scales_columns boolean
---@field cuts_values boolean whether they may be more than rounding

---The pseudo-inverse `v diag(reciprocals) u'`.
---@class mc.PseudoInverse
---@field u mc.Array
---@field v mc.Array
---@field reciprocals mc.Array as a column; 0 for the values that are cut

---Rounding the elements of p unit columns moves a singular value by at most sqrt(p) roundings, however many rows there
---are. Only the error of the decomposition itself grows with those, and it is float64's.
---@param a mc.Array
---@param dtype mc.Dtype that the problem came in
---@param rcond number? the user's
---@return mc.CutOff
function least_squares.cut_off(a, dtype, rcond)
  local m, n = unpack(a.shape, a.ndim - 1)
  local epsilon = dtype == "float64" and 2 ^ -52 or 2 ^ -23
  local rounding = epsilon * math.sqrt(math.min(m, n)) + 2 ^ -50 * math.sqrt(math.max(m, n))
  local cuts_values = (rcond or 0) > 2 ^ -52 * math.max(m, n)
  return { rcond = rcond or rounding, scales_columns = not rcond, cuts_values = cuts_values }
end

---Scaling the columns changes which solution is the shortest. That one lies in the span of the unscaled rows.
---@param v mc.Array the right singular vectors of the scaled matrix
---@param lengths mc.Array of its columns before, as a column
---@param is_cut mc.Array
---@return mc.Array # the pseudo-inverse of the transpose of `lengths v`, in the columns that are kept
local function shortest_basis(v, lengths, is_cut)
  local cut_columns = is_cut:unsqueeze(-2)
  local q, r = routine.run("lstsq", "qr", nil, cut_columns:where(0, v * lengths))
  local padded = cut_columns:where(is_cut:unsqueeze(-1):where(1, r), r)
  return routine.run("lstsq", "solve_upper", { zero_if_singular = true }, padded, q:transpose()):transpose()
end

---@param a mc.Array float64
---@param cut mc.CutOff
---@return mc.PseudoInverse
function least_squares.invert(a, cut)
  local m, n = unpack(a.shape, a.ndim - 1)
  local is_empty = not routine.tracer and a.size == 0
  local lengths = cut.scales_columns and not is_empty and a:transpose():length():unsqueeze(-1)
  local divisors = lengths and lengths:eq(0):where(1, lengths)
  local u, s, vt = routine.run("lstsq", "svd", nil, divisors and a / divisors:transpose() or a)
  local is_cut, v = is_empty and s or s:le(s:max(-1, KEEP) * cut.rcond), vt:transpose()
  if lengths and m < n then
    v = shortest_basis(v, lengths, is_cut)
  elseif lengths and (routine.tracer or a.device ~= "cpu" or is_cut:any()) then
    v = is_cut:any(-1, KEEP):unsqueeze(-1):where(shortest_basis(v, lengths, is_cut), v / divisors)
  elseif lengths then
    v = v / divisors
  end
  return { u = u, v = v, reciprocals = is_cut:where(0, 1 / is_cut:where(1, s)):unsqueeze(-1) }
end

---@param inverse mc.PseudoInverse
---@param b mc.Array columns
---@return mc.Array
function least_squares.apply(inverse, b)
  return inverse.v:matmul(inverse.reciprocals * inverse.u:transpose():matmul(b))
end

---@type fun(a: mc.Array, b: mc.Array, cut: mc.CutOff): mc.Array
least_squares.solve = native.differentiable(function(a, b, cut)
  return least_squares.apply(least_squares.invert(a, cut), b)
end)

---@param running ffi.cdata*
---@return mc.Array
local function finish(running)
  local x = handle.new()
  native.check("lstsq", native.C.mc_least_squares_finish(running, x))
  return x
end

---@param a mc.Array
---@param b mc.Array
---@param cut mc.CutOff
---@return mc.Job
function least_squares.start(a, b, cut)
  return job.start("lstsq", finish, native.C.mc_least_squares_start, a, b, cut.rcond, cut.scales_columns)
end

return least_squares
