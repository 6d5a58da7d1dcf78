---Gradients of linear systems (Giles, An extended collection of matrix derivative results, 2008) and of Cholesky's
---factor (Murray, Differentiation of the Cholesky decomposition, 2016). A matrix that gave zeros gets zeros.
local algebra = require "mooncube.gradient.matrices.algebra"
local guards = require "mooncube.gradient.matrices.guards"

local run, lower = algebra.run, algebra.lower

---@type table<string, mc.Rule>
local rules = {}

function rules.inverse(g, _, y)
  local back = y[1]:transpose()
  return { -back:matmul(g[1]):matmul(back) }
end

---The inverse eliminates as `solve` did. Eliminating the transpose could disagree on whether the matrix is singular.
function rules.solve(g, x, y, wanted)
  local of_b = run("inverse", x[1]):transpose():matmul(g[1])
  return { wanted[1] and -guards.times_transpose(of_b, y[1], x[1]), of_b }
end

for name, side in pairs({ solve_lower = { "solve_upper", lower }, solve_upper = { "solve_lower", algebra.upper } }) do
  local transposed, triangle = side[1], side[2]
  rules[name] = function(g, x, y, wanted)
    local of_b = run(transposed, x[1]:transpose(), g[1])
    return { wanted[1] and triangle(-guards.times_transpose(of_b, y[1], x[1])), of_b }
  end
end

function rules.cholesky_solve(g, x, y, wanted)
  local of_b = run("cholesky_solve", x[1], g[1])
  if not wanted[1] then return { nil, of_b } end
  local of_product = -guards.times_transpose(of_b, y[1], x[1])
  return { lower((of_product + of_product:transpose()):matmul(lower(x[1]))), of_b }
end

function rules.cholesky(g, _, y)
  local upper = y[1]:transpose()
  local halfway = run("solve_upper", upper, algebra.lower_half(upper:matmul(lower(g[1]))))
  return { algebra.fold_to_lower(run("solve_upper", upper, halfway:transpose())) }
end

return rules
