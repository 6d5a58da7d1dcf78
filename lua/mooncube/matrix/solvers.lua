---Determinants, linear systems and decompositions.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local least_squares = require "mooncube.matrix.least_squares"
local native = require "mooncube.core.native"
local routine = require "mooncube.matrix.routine"

local methods, raise = handle.methods, errors.raise

---@class mc.SolveOptions: mc.JobOptions
---@field singular? "error"|"zero" whether a singular matrix raises, as by default, or gives zeros

local OPTIONS, JOB_OPTIONS = check.names("singular", "async"), check.names("async")

---The routine of the same name, on one matrix.
---@param name string
---@param a mc.Operand
---@param options any
---@param known table<string, true>
---@return mc.Array ...
local function run(name, a, options, known)
  return routine.run(name, name, routine.options(name, options, known), routine.operands(name, a))
end

---The determinant.
---@param a mc.Operand
---@param options? mc.JobOptions
---@return mc.Array
function methods.det(a, options) return run("det", a, options, JOB_OPTIONS) end

---The determinant's sign and the logarithm of its magnitude, which do not overflow. A singular matrix gives 0 and
---minus infinity.
---@param a mc.Operand
---@param options? mc.JobOptions
---@return mc.Array sign
---@return mc.Array logarithm
function methods.slogdet(a, options) return run("slogdet", a, options, JOB_OPTIONS) end

---The inverse. A singular matrix raises an error that names its place in the batch.
---@param a mc.Operand
---@param options? mc.SolveOptions
---@return mc.Array
function methods.inverse(a, options) return run("inverse", a, options, OPTIONS) end

---The lower triangular `l` with `l l' = a`. Only the lower triangle of `a` is read. Raises unless `a` is positive
---definite.
---@param a mc.Operand
---@param options? mc.SolveOptions
---@return mc.Array
function methods.cholesky(a, options) return run("cholesky", a, options, OPTIONS) end

---Checks a system, and gives its right-hand sides as columns.
---@param operation string
---@param a mc.Array
---@param b mc.Array
---@param is_square boolean
---@return mc.Array
local function as_columns(operation, a, b, is_square)
  local left, right = a.shape, b.shape
  local core, rows = #right == 1 and 1 or 2, left[#left - 1]
  if not rows or (is_square and rows ~= left[#left]) or right[#right - core + 1] ~= rows then
    local wanted = is_square and "{..., n, n} and {..., n, k} or {n}" or "{..., m, n} and {..., m, k} or {m}"
    routine.refuse(operation, wanted, a, b)
  end
  routine.check_batches(operation, a, 2, b, core)
  return core == 1 and b:unsqueeze(-1) or b
end

---@param operation string
---@param name string
---@param settings mc.RoutineOptions
---@param a mc.Array
---@param b mc.Array
---@return mc.Array
local function solve(operation, name, settings, a, b)
  local x = routine.run(operation, name, settings, a, as_columns(operation, a, b, true))
  return b.ndim == 1 and job.after(x, "squeeze", -1) or x
end

---The `x` with `a x = b`. `b` is a vector if it has one axis, else matrices whose columns are right-hand sides.
---@param a mc.Operand
---@param b mc.Operand
---@param options? mc.SolveOptions
---@return mc.Array
function methods.solve(a, b, options)
  return solve("solve", "solve", routine.options("solve", options, OPTIONS), routine.operands("solve", a, b))
end

---The `x` with `l l' x = b`, where `l` comes from `cholesky`.
---@param l mc.Operand
---@param b mc.Operand
---@param options? mc.SolveOptions
---@return mc.Array
function methods.cholesky_solve(l, b, options)
  local name = "cholesky_solve"
  return solve(name, name, routine.options(name, options, OPTIONS), routine.operands(name, l, b))
end

---@param a mc.Array
---@return string routine that reads the triangle in use
local function find_triangle(a)
  local entries, lower = a:ne(0), routine.lower_triangle(a, a.shape[a.ndim])
  local function has_any_outside(triangle) return entries:logical_and(triangle:logical_not()):any() end
  if not has_any_outside(lower) then
    -- A diagonal matrix may grow into either triangle, so both get a gradient.
    return native.is_tracked(a) and not has_any_outside(lower:transpose()) and "solve" or "solve_lower"
  end
  if has_any_outside(lower:transpose()) then
    raise("solve_triangular", "there are entries on both sides of the diagonal; say {lower = true} or {upper = true}")
  end
  return "solve_upper"
end

---@class mc.TriangularOptions: mc.SolveOptions
---@field lower? boolean read only the lower triangle
---@field upper? boolean read only the upper triangle

local TRIANGULAR_OPTIONS = check.names("singular", "lower", "upper", "async")

---The `x` with `a x = b`, for a triangular `a`. Unless an option names the triangle, the other must be zero.
---@param a mc.Operand
---@param b mc.Operand
---@param options? mc.TriangularOptions
---@return mc.Array
function methods.solve_triangular(a, b, options)
  local name = "solve_triangular"
  local settings, named = routine.options(name, options, TRIANGULAR_OPTIONS), options or {}
  local lower, upper = check.flag(name, "lower", named.lower), check.flag(name, "upper", named.upper)
  if named.lower ~= nil and named.upper == named.lower then raise(name, "lower and upper cannot both be %s", lower) end
  a, b = routine.operands(name, a, b)
  if named.lower ~= nil then
    upper = not lower
  elseif named.upper == nil then
    as_columns(name, a, b, true)
    return solve(name, find_triangle(a), settings, a, b)
  end
  return solve(name, upper and "solve_upper" or "solve_lower", settings, a, b)
end

---The thin QR decomposition: `q` has orthonormal columns, and `r` is upper triangular with no negative diagonal entry.
---@param a mc.Operand
---@param options? mc.JobOptions
---@return mc.Array q
---@return mc.Array r
function methods.qr(a, options) return run("qr", a, options, JOB_OPTIONS) end

---Adds orthonormal columns until there are as many as rows. They are the last ones of the block reflection that takes
---`u` to the first axes (Sun and Bischof, A basis-kernel representation of orthogonal matrices, 1995), which costs the
---columns of `u` for each element, where a QR of the square would cost its rows.
---@param u mc.Array with orthonormal columns
---@return mc.Array
local function complete(u)
  local m, n = unpack(u.shape, u.ndim - 1)
  if m == n then return u end
  local wide = u.dtype == "float16" and u:astype("float32") or u
  local top, rest = wide:block(1, 1, n, n), wide:block(n + 1, 1, m - n, n)
  local q, r = routine.run("svd", "qr", nil, top)
  local kernel = routine.identity(r, n):where(r + 1, r):transpose()
  local shares = routine.run("svd", "solve_lower", { zero_if_singular = true }, kernel, rest:transpose())
  local reflected = routine.concat({ top + q, rest }, -2):matmul(shares)
  local others = routine.identity(u, m):block(1, n + 1, m, m - n):where(1 - reflected, 0 - reflected)
  return routine.concat({ u, others:astype(u.dtype) }, -1)
end

---@param u mc.Array
---@param s mc.Array
---@param vt mc.Array
---@return mc.Array u
---@return mc.Array s
---@return mc.Array vt
local function complete_svd(u, s, vt) return complete(u), s, complete(vt:transpose()):transpose() end

local SVD_OPTIONS = check.names("full", "async")

---The thin singular value decomposition: `a` is `u diag(s) vt`, and `s` descends. With `full`, `u` and `vt` are square.
---@param a mc.Operand
---@param options? { full?: boolean, async?: boolean }
---@return mc.Array u
---@return mc.Array s
---@return mc.Array vt
function methods.svd(a, options)
  if not check.flag("svd", "full", check.options("svd", options, SVD_OPTIONS).full) then
    return run("svd", a, options, SVD_OPTIONS)
  end
  return job.continue(complete_svd, run("svd", a, options, SVD_OPTIONS))
end

---The eigenvalues of a symmetric matrix, ascending, and its eigenvectors in columns. Only the lower triangle is read.
---@param a mc.Operand
---@param options? mc.JobOptions
---@return mc.Array values
---@return mc.Array vectors
function methods.eigh(a, options) return run("eigh", a, options, JOB_OPTIONS) end

local LSTSQ_OPTIONS = check.names("rcond", "async")

---@param operation string
---@param options any
---@return number? rcond
---@return function solver of `mooncube.matrix.least_squares`, which may give a job
local function least_squares_options(operation, options)
  local async = routine.options(operation, options, LSTSQ_OPTIONS).async
  local rcond = options and options.rcond and check.finite(operation, "rcond", options.rcond)
  if rcond and rcond < 0 then raise(operation, "rcond must not be negative, got %s", rcond) end
  return rcond, async and least_squares.start or least_squares.solve
end

---The `x` that brings `a x` nearest to `b`, and the shortest such if there are several. Columns count as dependent only
---if rounding their elements could make them so, whatever their units. With `rcond`, singular values up to that times
---the largest count as zero instead.
---@param a mc.Operand
---@param b mc.Operand
---@param options? { rcond?: number, async?: boolean }
---@return mc.Array x
function methods.lstsq(a, b, options)
  local rcond, solver = least_squares_options("lstsq", options)
  a, b = routine.operands("lstsq", a, b)
  local columns, dtype = as_columns("lstsq", a, b, false), routine.real_type(a, b)
  local cut, wide_a, wide_b = least_squares.cut_off(a, dtype, rcond), a:astype("float64"), columns:astype("float64")
  local x = job.after(solver(wide_a, wide_b, cut), "astype", dtype)
  return b.ndim == 1 and job.after(x, "squeeze", -1) or x
end

---The pseudo-inverse. Singular values up to `rcond` times the largest count as zero; by default, those that rounding
---the elements could explain.
---@param a mc.Operand
---@param options? { rcond?: number, async?: boolean }
---@return mc.Array
function methods.pinv(a, options)
  local rcond, solver = least_squares_options("pinv", options)
  a = routine.operands("pinv", a)
  local m, n = unpack(routine.shape("pinv", a, 2), a.ndim - 1)
  local dtype, wide = routine.real_type(a), a:astype("float64")
  local cut = least_squares.cut_off(a, dtype, rcond)
  cut.scales_columns = false
  local identity = routine.identity(wide, math.min(m, n)):astype("float64") -- the smaller one
  if m <= n then return job.after(solver(wide, identity, cut), "astype", dtype) end
  return job.after(job.after(solver(wide:transpose(), identity, cut), "transpose"), "astype", dtype)
end

return {}
