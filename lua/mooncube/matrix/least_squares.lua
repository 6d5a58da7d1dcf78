---Least squares by the SVD. It has a gradient of its own (Golub and Pereyra, 1973), since that of the singular vectors
---does not exist where values repeat.
local guards = require "mooncube.gradient.matrices.guards"
local handle = require "mooncube.array.handle"
local job = require "mooncube.job"
local native = require "mooncube.native"
local routine = require "mooncube.matrix.routine"
local tape = require "mooncube.gradient.tape"

local EPSILON = { float32 = 2 ^ -23, float64 = 2 ^ -52 }

---The pseudo-inverse `v diag(reciprocals) u'`. No gradient goes through it.
---@class mc.PseudoInverse
---@field u mc.Array
---@field v mc.Array
---@field reciprocals mc.Array as a column; 0 for the values that are cut
---@field cuts_values boolean whether those may be more than rounding

---@param inverse mc.PseudoInverse
---@return mc.PseudoInverse
local function transposed(inverse)
  return { u = inverse.v, v = inverse.u, reciprocals = inverse.reciprocals, cuts_values = inverse.cuts_values }
end

---What the gradient of `a` gains because the values that are cut are not zero.
---@param g mc.Array
---@param a mc.Array
---@param b mc.Array
---@param is_cut mc.Array a column
---@return mc.Array
local function from_cut_values(g, a, b, is_cut)
  local u, s, vt = routine.run("lstsq", "svd", nil, a)
  local is_across, kept = is_cut:transpose():gt(is_cut), s:unsqueeze(-1)
  local ratio = s:unsqueeze(-2) / kept
  local weight = is_across:where(ratio / (kept * kept * (1 - ratio * ratio)), 0)
  local own_weight = weight:mul_or_zero(ratio)
  local crossed = guards.times_transpose(vt:matmul(g), u:transpose():matmul(b), a)
  local within = (own_weight + own_weight:transpose()) * crossed:transpose() + (weight + weight:transpose()) * crossed
  return u:matmul(within):matmul(vt)
end

---@param inverse mc.PseudoInverse of `a`
---@param a mc.Array
---@param b mc.Array
---@return mc.Array
local function solve(inverse, a, b)
  local function run(x) return inverse.v:matmul(inverse.reciprocals * inverse.u:transpose():matmul(x[2])) end
  if routine.tracer then return run({ a, b }) end
  return (tape.record({ a, b }, run, guards.rule(function(g, x, y, wanted)
    local matrix, turned, back, solution = x[1], x[1]:transpose(), transposed(inverse), y[1]
    local of_b = solve(back, turned, g[1])
    if not wanted[1] then return { nil, of_b } end
    local of_a = guards.times_transpose(solve(inverse, matrix, of_b), x[2] - matrix:matmul(solution), matrix)
      + guards.times_transpose(g[1] - turned:matmul(of_b), solve(back, turned, solution), matrix)
    of_a = of_a:transpose() - guards.times_transpose(of_b, solution, matrix)
    if inverse.cuts_values then of_a = of_a + from_cut_values(g[1], matrix, x[2], inverse.reciprocals:eq(0)) end
    return { of_a, of_b }
  end, { 2, 2 })))
end

---@param running ffi.cdata*
---@return mc.Array
local function finish(running)
  local x = handle.new()
  native.check("lstsq", native.C.mc_least_squares_finish(running, x))
  return x
end

---@param a mc.Array float32 or float64
---@param b mc.Array columns, of the same type
---@param rcond number?
---@param async boolean?
---@return mc.Array|mc.Job
return function(a, b, rcond, async)
  local shape = a.shape
  local rounding = EPSILON[a.dtype] * math.max(shape[#shape], shape[#shape - 1])
  if async then return job.start("lstsq", finish, native.C.mc_least_squares_start, a, b, rcond or rounding) end
  local u, s, vt = routine.run("lstsq", "svd", nil, routine.tracer and a or tape.snapshot(a))
  local is_cut = s.size == 0 and s or s:le(s:max(-1, { keepdims = true }) * (rcond or rounding))
  local reciprocals = is_cut:where(0, 1 / is_cut:where(1, s)):unsqueeze(-1)
  return solve({ u = u, v = vt:transpose(), reciprocals = reciprocals, cuts_values = (rcond or 0) > rounding }, a, b)
end
