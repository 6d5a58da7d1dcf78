---Products of vectors and matrices.
local check = require "mooncube.core.check"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local routine = require "mooncube.matrix.routine"
local view = require "mooncube.array.view"

local methods = handle.methods

---@class mc.ProductOptions: mc.JobOptions
---@field tf32? boolean lets a GPU round the factors of large float32 products to 11 bits, which is faster

local OPTIONS = check.names("tf32", "async")

---Whether each is one vector or matrix, and they fit together.
---@param operation string
---@param a mc.Array
---@param a_core integer
---@param b mc.Array
---@param b_core integer
---@return boolean
local function are_single(operation, a, a_core, b, b_core)
  local shape = handle.describe(operation, a).shape
  local inner = shape.ndim == a_core and tonumber(shape.extent[a_core - 1])
  shape = handle.describe(operation, b).shape
  return shape.ndim == b_core and tonumber(shape.extent[0]) == inner
end

---@param operation string
---@param a mc.Array
---@param a_core integer 1 for vectors, 2 for matrices
---@param b mc.Array
---@param b_core integer
---@param options any
---@return mc.Array
local function multiply(operation, a, a_core, b, b_core, options)
  if type(options) == "nil" and not routine.tracer and are_single(operation, a, a_core, b, b_core) then
    local left = a_core == 1 and view.as_matrix(operation, a, false) or a
    local product = routine.run(operation, "matmul", nil, left, b_core == 1 and view.as_matrix(operation, b, true) or b)
    if b_core == 1 then product = view.entry(operation, product, 0, 2) end
    return a_core == 1 and view.entry(operation, product, 0, 1) or product
  end
  local left, right = a.shape, b.shape
  if #left < a_core or #right < b_core or left[#left] ~= right[#right - b_core + 1] then
    local wanted = { "{..., k} and ", "{..., m, k} and " }
    routine.refuse(operation, wanted[a_core] .. (b_core == 1 and "{..., k}" or "{..., k, n}"), a, b)
  end
  routine.check_batches(operation, a, a_core, b, b_core)
  if a_core == 1 then a = a:unsqueeze(-2) end
  if b_core == 1 then b = b:unsqueeze(-1) end
  local product = routine.run(operation, "matmul", routine.options(operation, options, OPTIONS), a, b)
  if a_core == 1 then product = job.after(product, "squeeze", -2) end
  return b_core == 1 and job.after(product, "squeeze", -1) or product
end

---The matrix product. An operand with one axis is a vector; leading axes are a batch, and broadcast.
---@param a mc.Operand
---@param b mc.Operand
---@param options? mc.ProductOptions
---@return mc.Array
function methods.matmul(a, b, options)
  a, b = routine.operands("matmul", a, b)
  return multiply("matmul", a, a.ndim == 1 and 1 or 2, b, b.ndim == 1 and 1 or 2, options)
end

---Matrices times column vectors: the last axis of `v` is a vector, whatever its batch.
---@param m mc.Operand
---@param v mc.Operand
---@param options? mc.ProductOptions
---@return mc.Array
function methods.matvec(m, v, options)
  m, v = routine.operands("matvec", m, v)
  return multiply("matvec", m, 2, v, 1, options)
end

---Row vectors times matrices.
---@param v mc.Operand
---@param m mc.Operand
---@param options? mc.ProductOptions
---@return mc.Array
function methods.vecmat(v, m, options)
  v, m = routine.operands("vecmat", v, m)
  return multiply("vecmat", v, 1, m, 2, options)
end

---The sum of products along the last axis. For the matrix product use `matmul`.
---@param a mc.Operand
---@param b mc.Operand
---@return mc.Array
function methods.dot(a, b, ...) return routine.plain("dot", ..., a, b) end

---The cross product of vectors of three.
---@param a mc.Operand
---@param b mc.Operand
---@return mc.Array
function methods.cross(a, b, ...) return routine.plain("cross", ..., a, b) end

---The matrix whose element i, j is `a[i] * b[j]`.
---@param a mc.Operand
---@param b mc.Operand
---@return mc.Array
function methods.outer(a, b, ...)
  check.no_more("outer", ..., "it works on the last axis")
  a, b = routine.operands("outer", a, b)
  if a.ndim == 0 or b.ndim == 0 then routine.refuse("outer", "{..., m} and {..., n}", a, b) end
  routine.check_batches("outer", a, 1, b, 1)
  return a:unsqueeze(-1) * b:unsqueeze(-2)
end

---@param a mc.Array
---@return mc.Array
local function as_vectors(a)
  local shape = a.shape
  local columns = table.remove(shape)
  shape[#shape] = shape[#shape] * columns
  return a:reshape(shape)
end

---The sum of the products of two matrices' elements.
---@param a mc.Operand
---@param b mc.Operand
---@return mc.Array
function methods.ddot(a, b, ...)
  check.no_more("ddot", ..., "it works on the last two axes")
  a, b = routine.operands("ddot", a, b)
  local left, right = a.shape, b.shape
  if #left < 2 or #right < 2 or left[#left] ~= right[#right] or left[#left - 1] ~= right[#right - 1] then
    routine.refuse("ddot", "{..., m, n} and {..., m, n}", a, b)
  end
  routine.check_batches("ddot", a, 2, b, 2)
  return routine.run("ddot", "dot", nil, as_vectors(a), as_vectors(b))
end

---The Euclidean length along the last axis. It overflows only if the result does.
---@param v mc.Operand
---@return mc.Array
function methods.length(v, ...) return routine.plain("length", ..., v) end

---Each vector over its length. A zero vector stays zero.
---@param v mc.Operand
---@return mc.Array
function methods.normalize(v, ...) return routine.plain("normalize", ..., v) end

return {}
