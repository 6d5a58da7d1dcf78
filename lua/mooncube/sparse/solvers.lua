---Iterative solvers of linear systems, whose matrix is sparse or is known only by its products.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local pattern = require "mooncube.sparse.pattern"
local routine = require "mooncube.matrix.routine"
local sparse = require "mooncube.sparse.matrix"

local C, raise, is_array = native.C, errors.raise, handle.is_array

---A square sparse matrix, a dense one, or a linear function from an array of the shape of `b` to another.
---@alias mc.LinearOperator mc.SparseMatrix|mc.Array|fun(x: mc.Array): mc.Array

---@class mc.SolverOptions: mc.JobOptions
---@field tolerance? number the largest residual; by default 1e-8, or 1e-4 in float32
---@field iterations? integer the most to take; if it is named, not converging is no error
---@field start? mc.Operand the first guess; zeros by default
---@field preconditioner? "jacobi"|"block_jacobi"|mc.LinearOperator one that is near the inverse

---@class mc.SolverReport
---@field converged boolean
---@field iterations integer
---@field residual number the length of b - A x over that of b, computed from the result

---@class mc.LinearProblem
---@field operation string
---@field method integer
---@field system mc.SparseMatrix|function
---@field preconditioner? string|mc.SparseMatrix|function
---@field tolerance number
---@field iterations integer
---@field must_converge boolean
---@field async? boolean

local api = {}
local solvers = { api = api }

local OPTIONS = check.names("tolerance", "iterations", "start", "preconditioner", "async")
local TOLERANCES = { float32 = 1e-4, float64 = 1e-8 }
local ROUNDS_PER_UNKNOWN, LEAST_DEFAULT_ROUNDS = 10, 100
local USES_BLOCKS = { jacobi = false, block_jacobi = true }

---@param b mc.Array
---@return integer
function solvers.default_iterations(b) return math.max(ROUNDS_PER_UNKNOWN * b.size, LEAST_DEFAULT_ROUNDS) end

---The inverse of a matrix's diagonal, or of the blocks on it.
---@param operation string
---@param matrix mc.SparseMatrix
---@param uses_blocks boolean
---@return mc.SparseMatrix
local function inverse_diagonal(operation, matrix, uses_blocks)
  local own, blocks = sparse.open(operation, matrix)
  local diagonal
  if uses_blocks then
    local found = own.rows:eq(own.columns):find()
    diagonal = pattern.spread(blocks:take(found), own.rows:take(found) + 1, { own.row_count, unpack(blocks.shape, 2) })
  else
    diagonal = matrix:get_diag():unsqueeze(-1):unsqueeze(-1)
  end
  local inverses = diagonal:inverse({ singular = "zero" })
  local failed = inverses:eq(0):all({ 2, 3 }):find()
  if #failed > 0 then
    local fault = uses_blocks and "the diagonal's block in row %d is singular" or "the diagonal is zero in row %d"
    raise(operation, "cannot precondition: " .. fault, tonumber(failed[1]))
  end
  return sparse.new(pattern.diagonal(#inverses, inverses.device), inverses)
end

local REQUIREMENTS = {
  [C.MC_CG] = "the matrix and any preconditioner must be symmetric and definite, or else use bicgstab",
  [C.MC_BICGSTAB] = "the matrix must not be singular, and may need a better preconditioner",
}

---@param problem mc.LinearProblem
---@param x mc.Array
---@param found any a C `mc_solver_report`
---@return mc.Array x
---@return mc.SolverReport
local function conclude(problem, x, found)
  local operation, outcome, rounds = problem.operation, tonumber(found.outcome), tonumber(found.rounds)
  local when = ("after %d iteration%s"):format(rounds, rounds == 1 and "" or "s")
  local state = ("%s, at a residual of %.3g"):format(when, found.residual)
  if outcome == C.MC_SOLVER_NOT_FINITE then
    raise(operation, "a product with the matrix holds a NaN or an infinity, or overflows, %s", when)
  elseif outcome == C.MC_SOLVER_BROKE_DOWN then
    raise(operation, "broke down %s; %s", state, REQUIREMENTS[problem.method])
  elseif outcome == C.MC_SOLVER_STALLED and problem.must_converge then
    raise(operation, "stalled %s, since rounding in %s allows no better%s; raise the tolerance of %.3g%s", state,
      x.dtype, type(problem.system) == "function" and " or the function is not linear" or "", problem.tolerance,
      x.dtype == "float32" and ", or use float64" or "")
  elseif outcome == C.MC_SOLVER_OUT_OF_ROUNDS and problem.must_converge then
    raise(operation, "did not converge to %.3g %s; more iterations may help, but %s", problem.tolerance, state,
      REQUIREMENTS[problem.method])
  end
  return x, { converged = outcome == C.MC_SOLVER_CONVERGED, iterations = rounds, residual = found.residual }
end

---@param problem mc.LinearProblem
---@param solver ffi.cdata*
---@param operators table<integer, function>
---@return mc.Array x
---@return any found
local function run_to_end(problem, solver, operators)
  local found, product = ffi.new("mc_solver_report") --[[@as any]], nil
  while true do
    local vector = handle.new()
    native.call(problem.operation, C.mc_solver_advance, solver, product, found, vector)
    if found.outcome ~= C.MC_SOLVER_WAITS then return vector, found end
    product = operators[found.awaited](vector)
    if not is_array(product) then
      local name = found.awaited == C.MC_SYSTEM and "function" or "preconditioner"
      raise(problem.operation, "the %s must give an array, got %s", name, errors.show(product))
    end
  end
end

---@param problem mc.LinearProblem
---@param operators table<integer, mc.SparseMatrix|function>
---@param b mc.Array
---@param start? mc.Array
---@return ffi.cdata* system which keeps the arrays that it points to alive
local function describe(problem, operators, b, start)
  local system, arrays = ffi.new("mc_linear_system", problem.method) --[[@as any]], { b = b, start = start }
  system.b, system.start, system.tolerance, system.most_rounds = b, start, problem.tolerance, problem.iterations
  for which, operator in pairs(operators) do
    local described = system.operators[which]
    described.kind = type(operator) == "function" and C.MC_CALLERS_OPERATOR or C.MC_SPARSE_OPERATOR
    if type(operator) ~= "function" then
      local own, blocks = sparse.open(problem.operation, operator)
      described.starts, described.columns, described.values, arrays[blocks] = own.starts, own.columns, blocks, own
    end
  end
  return ffi.gc(system, function() return arrays end)
end

---@type fun(problem: mc.LinearProblem, b: mc.Array, start?: mc.Array): any, mc.SolverReport?
solvers.solve = native.differentiable(function(problem, b, start)
  local operation, preconditioner = problem.operation, problem.preconditioner
  if type(preconditioner) == "string" then
    preconditioner = inverse_diagonal(operation, problem.system --[[@as any]], USES_BLOCKS[preconditioner])
  end
  local operators = { [C.MC_SYSTEM] = problem.system, [C.MC_PRECONDITIONER] = preconditioner }
  local system = describe(problem, operators, b, start)
  if problem.async then
    return job.start(operation, function(running)
      local x, found = handle.new(), ffi.new("mc_solver_report")
      native.check(operation, C.mc_solver_finish(running, found, x))
      return conclude(problem, x, found)
    end, C.mc_solver_start, system)
  end
  local made = ffi.new("mc_solver *[1]")
  native.call(operation, C.mc_solver_make, system, made)
  local solver = ffi.gc(made[0], C.mc_solver_free)
  local x, found = run_to_end(problem, solver, operators)
  C.mc_solver_free(ffi.gc(solver, nil))
  return conclude(problem, x, found)
end)

---@param operation string
---@param what string
---@param operator any
---@param b mc.Array
---@return mc.SparseMatrix|function
local function read_operator(operation, what, operator, b)
  local shape = b.shape
  if type(operator) == "function" then return operator end
  if is_array(operator) then
    if operator.ndim ~= 2 or #shape ~= 1 or operator.shape[1] ~= shape[1] or operator.shape[2] ~= shape[1] then
      routine.refuse(operation, "{n, n} and {n}", operator, b)
    end
    return function(x) return operator:matvec(x) end
  end
  if not sparse.is_sparse(operator) then
    raise(operation, "%s must be a sparse matrix, an array or a function, got %s", what, errors.show(operator))
  end
  local own, blocks = sparse.open(operation, operator)
  local count, side = own.row_count, blocks.shape[2]
  if count ~= own.column_count or side ~= blocks.shape[3] then
    raise(operation, "%s must be square, as must any blocks, but is a %s", what, operator)
  end
  if not (#shape == 1 and shape[1] == count * side or #shape == 2 and shape[1] == count and shape[2] == side) then
    raise(operation, "b must be one vector of %d for the %s, but is the %s", count * side, operator, handle.show(b))
  end
  return operator
end

---@param operation string
---@param method integer
---@param system any
---@param b any
---@param options any
---@return any x or a job
---@return any report
local function solve(operation, method, system, b, options)
  options = check.options(operation, options, OPTIONS)
  if type(system) == "table" and not getmetatable(system) then system, b = routine.operands(operation, system, b) end
  local like = sparse.is_sparse(system) and select(2, sparse.open(operation, system)) or is_array(system) and system
  if like then
    b = select(2, routine.operands(operation, like, b))
    local dtype = routine.real_type(like, b)
    b = b.dtype == dtype and b or b:astype(dtype)
  elseif not is_array(b) then
    b = select(2, routine.operands(operation, 0, b))
  end
  b = sparse.as_real(b)

  ---@type mc.LinearProblem
  local problem = {
    operation = operation, method = method, system = read_operator(operation, "the matrix", system, b),
    tolerance = TOLERANCES[b.dtype], iterations = solvers.default_iterations(b),
    must_converge = type(options.iterations) == "nil", async = job.is_wanted(operation, options),
  }
  if type(options.tolerance) ~= "nil" then
    problem.tolerance = check.finite(operation, "tolerance", options.tolerance)
  end
  if problem.tolerance < 0 then raise(operation, "tolerance must be 0 or more, got %s", problem.tolerance) end
  if not problem.must_converge then
    problem.iterations = check.integer(operation, "iterations", options.iterations, 0)
  end
  if type(options.preconditioner) == "string" then
    check.choice(operation, "preconditioner", options.preconditioner, USES_BLOCKS)
    if not sparse.is_sparse(system) then
      raise(operation, "%q needs a sparse matrix; pass a function that divides by the diagonal", options.preconditioner)
    end
    problem.preconditioner = options.preconditioner
  elseif type(options.preconditioner) ~= "nil" then
    problem.preconditioner = read_operator(operation, "the preconditioner", options.preconditioner, b)
  end
  local start = type(options.start) ~= "nil" and select(2, routine.operands(operation, b, options.start)) or nil
  return solvers.solve(problem, b, start and start.ndim == 0 and start:broadcast(b.shape) or start)
end

---Solves `a x = b` by conjugate gradients, for a symmetric matrix that is positive or negative definite. Breaking down
---is an error. So is not converging, unless `iterations` is named.
---@param a mc.LinearOperator
---@param b mc.Operand
---@param options? mc.SolverOptions
---@return mc.Array x of the shape of `b`
---@return mc.SolverReport report
function api.cg(a, b, options) return solve("cg", C.MC_CG, a, b, options) end

---Solves `a x = b` by BiCGSTAB, for a matrix that need not be symmetric. Each iteration takes two products. Breaking
---down is an error. So is not converging, unless `iterations` is named.
---@param a mc.LinearOperator
---@param b mc.Operand
---@param options? mc.SolverOptions
---@return mc.Array x of the shape of `b`
---@return mc.SolverReport report
function api.bicgstab(a, b, options) return solve("bicgstab", C.MC_BICGSTAB, a, b, options) end

return solvers
