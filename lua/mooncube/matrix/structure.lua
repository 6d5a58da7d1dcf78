---Matrices from their parts, and their parts. These only move elements, so they are made of array operations.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local join = require "mooncube.array.join"
local routine = require "mooncube.matrix.routine"

local methods, raise = handle.methods, errors.raise

---Elements of matrices by their row-major positions, in any shape.
---@param a mc.Array
---@param core integer how many axes one operand of the batch has
---@param positions integer[]
---@param ... integer the extents of one result
---@return mc.Array
local function pick(a, core, positions, ...)
  local shape, size = a.shape, 1
  for _ = 1, core do size = size * table.remove(shape) end
  local batch = #shape
  shape[batch + 1] = size
  local picked = a:reshape(shape):take(positions, -1)
  shape[batch + 1] = nil
  for n, extent in ipairs({ ... }) do shape[batch + n] = extent end
  return picked:reshape(shape)
end

---@param operation string
---@param m any
---@param surplus any
---@return mc.Array
local function diagonal(operation, m, surplus)
  check.no_more(operation, surplus, "it works on the last two axes")
  m = routine.operands(operation, m)
  local shape, positions = routine.shape(operation, m, 2), {}
  local columns = shape[#shape]
  for n = 1, math.min(shape[#shape - 1], columns) do positions[n] = (n - 1) * columns + n end
  return pick(m, 2, positions, #positions)
end

---A copy of the diagonal of each matrix.
---@param m mc.Operand
---@return mc.Array
function methods.get_diag(m, ...) return diagonal("get_diag", m, ...) end

---The sum of the diagonal.
---@param m mc.Operand
---@return mc.Array
function methods.trace(m, ...) return diagonal("trace", m, ...):sum(-1) end

---The matrix with each vector on its diagonal. For the diagonal of a matrix use `get_diag`.
---@param v mc.Operand
---@return mc.Array
function methods.diag(v, ...)
  check.no_more("diag", ..., "it works on the last axis")
  v = routine.operands("diag", v)
  local shape = routine.shape("diag", v, 1)
  return routine.identity(v, shape[#shape]):where(v:unsqueeze(-2), 0):astype(v.dtype)
end

---The matrix that takes the cross product with each vector: `matvec(skew(a), b)` is `cross(a, b)`.
---@param v mc.Operand
---@return mc.Array
function methods.skew(v, ...)
  check.no_more("skew", ..., "it works on the last axis")
  v = routine.operands("skew", v)
  local shape = v.shape
  if shape[#shape] ~= 3 then raise("skew", "expected shape {..., 3}, got {%s}", table.concat(shape, ", ")) end
  local picked = pick(v, 1, { 1, 3, 2, 3, 1, 1, 2, 1, 1 }, 3, 3)
  local signs = routine.constant(v, { { 0, -1, 1 }, { 1, 0, -1 }, { -1, 1, 0 } }, "int8")
  local signed = signs * picked
  return signs:eq(0):where(0, signed):astype(signed.dtype)
end

---@param operation string
---@param axis integer
---@param ... any
---@return mc.Array
local function from_vectors(operation, axis, ...)
  local only = select("#", ...) == 1 and type(...) == "table" and ...
  local vectors
  if only and type(only[1]) ~= "number" then
    indexing.list_length(operation, "the vectors", only)
    vectors = { routine.operands(operation, unpack(only)) }
  else
    vectors = { routine.operands(operation, ...) }
  end
  if #vectors == 0 then raise(operation, "expected at least one vector") end
  local first = routine.shape(operation, vectors[1], 1)
  for _, vector in ipairs(vectors) do
    local shape = vector.shape
    if shape[#shape] ~= first[#first] then routine.refuse(operation, "{..., n} and {..., n}", vectors[1], vector) end
    routine.check_batches(operation, vectors[1], 1, vector, 1)
  end
  return join.api.stack(vectors, axis)
end

---Matrices with these vectors as their rows. The vectors may also come in one list, and their batches broadcast.
---@param ... mc.Operand
---@return mc.Array
function methods.from_rows(...) return from_vectors("from_rows", -2, ...) end

---Matrices with these vectors as their columns.
---@param ... mc.Operand
---@return mc.Array
function methods.from_columns(...) return from_vectors("from_columns", -1, ...) end

return {}
