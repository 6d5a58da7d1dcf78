---Gradients of iterative solutions, by the adjoint solve. No iteration goes on the tape. The solution gets the slope of
---x + S (b - A x), where S solves with the matrix as it is now. So the gradient reaches whatever the product reads, a
---function's upvalues included. Each such step makes one more order of derivatives exact.
local grad = require "mooncube.gradient.grad"
local native = require "mooncube.core.native"
local solvers = require "mooncube.sparse.solvers"
local sparse = require "mooncube.sparse.matrix"
local tape = require "mooncube.gradient.tape"

---@param problem mc.LinearProblem
---@param change fun(operator: any): any
---@return mc.LinearProblem
local function with_operators(problem, change)
  local other = {}
  for key, value in pairs(problem) do other[key] = value end
  other.system, other.preconditioner = change(problem.system), change(problem.preconditioner)
  return other
end

---@param operator any
---@return any # the same, with values that are untracked and that later writes do not change
local function fixed(operator)
  if not sparse.is_sparse(operator) then return operator end
  return sparse.new(sparse.open("grad", operator), tape.snapshot(operator.values))
end

---A function's transpose is recorded now, since its upvalues may have changed when the gradient is wanted.
---@param problem mc.LinearProblem untracked
---@param like mc.Array
---@return mc.LinearProblem
local function transposed(problem, like)
  return with_operators(problem, function(operator)
    if sparse.is_sparse(operator) then return operator:transpose() end
    if type(operator) ~= "function" then return operator end
    return (select(2, grad.api.vjp(operator, like:zeros_like())))
  end)
end

---The inverse of a constant matrix, times `g`.
---@param problem mc.LinearProblem untracked
---@param g mc.Array
---@return mc.Array
local function divide(problem, g)
  return (tape.record({ g }, function(x) return (tape.paused(solvers.solve, problem, x[1])) end, function(h)
    return { divide(tape.paused(transposed, problem, h[1]), h[1]) }
  end))
end

---@param problem mc.LinearProblem
---@param x mc.Array
---@return mc.Array
local function product_of(problem, x)
  local system = problem.system
  if type(system) == "function" then return system(x:copy()) end
  return system:matvec(x:flatten()):reshape(x.shape)
end

native.when_tracked[solvers.solve] = function(plain, problem, b, start)
  if problem.async then return plain(problem, b, start) end
  local constant = with_operators(problem, fixed)
  local solution, report = tape.paused(plain, constant, tape.snapshot(b), start and tape.snapshot(start))
  local x, adjoint = solution, nil
  for _ = 1, tape.count_open() do
    local residual = b - product_of(problem, x)
    if not native.is_tracked(residual) then break end
    if not adjoint then
      adjoint = tape.paused(transposed, constant, solution)
      adjoint.operation, adjoint.must_converge = "the gradient of " .. problem.operation, report.converged
      -- A good start may have saved iterations that the adjoint needs.
      if report.converged then adjoint.iterations = math.max(adjoint.iterations, solvers.default_iterations(b)) end
    end
    x = tape.record({ x, residual }, function() return tape.snapshot(solution) end, function(g)
      return { g[1], divide(adjoint, g[1]) }
    end)
  end
  return x, report
end

return {}
