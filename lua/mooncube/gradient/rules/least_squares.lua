---The gradient of least squares at a fixed rank (Golub and Pereyra, 1973). It needs none of the singular vectors.
local guards = require "mooncube.gradient.matrices.guards"
local least_squares = require "mooncube.matrix.least_squares"
local native = require "mooncube.core.native"
local routine = require "mooncube.matrix.routine"
local tape = require "mooncube.gradient.tape"

---@param inverse mc.PseudoInverse
---@return mc.PseudoInverse
local function transposed(inverse) return { u = inverse.v, v = inverse.u, reciprocals = inverse.reciprocals } end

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

---@param inverse mc.PseudoInverse of `a`, untracked
---@param a mc.Array
---@param b mc.Array
---@param cut mc.CutOff
---@param is_turned? boolean whether `a` is the transpose of the matrix that the cut-off is for
---@return mc.Array
local function solve(inverse, a, b, cut, is_turned)
  local function run(x) return least_squares.apply(inverse, x[2]) end
  local function again(x)
    local plain = tape.snapshot(x[1])
    local own = least_squares.invert(is_turned and plain:transpose() or plain, cut)
    return solve(is_turned and transposed(own) or own, x[1], x[2], cut, is_turned)
  end
  return (tape.record({ a, b }, run, guards.rule(function(g, x, y, wanted)
    local matrix, turned, back, solution = x[1], x[1]:transpose(), transposed(inverse), y[1]
    local of_b = solve(back, turned, g[1], cut, not is_turned)
    if not wanted[1] then return { nil, of_b } end
    local residual = x[2] - matrix:matmul(solution)
    local of_a = guards.times_transpose(solve(inverse, matrix, of_b, cut, is_turned), residual, matrix)
      + guards.times_transpose(g[1] - turned:matmul(of_b), solve(back, turned, solution, cut, not is_turned), matrix)
    of_a = of_a:transpose() - guards.times_transpose(of_b, solution, matrix)
    if cut.cuts_values then of_a = of_a + from_cut_values(g[1], matrix, x[2], inverse.reciprocals:eq(0)) end
    return { of_a, of_b }
  end, { 2, 2 }), again))
end

native.when_tracked[least_squares.solve] = function(plain, a, b, cut)
  if not (tape.node(a) or tape.node(b)) then return plain(a, b, cut) end
  return solve(least_squares.invert(tape.snapshot(a), cut), a, b, cut)
end
