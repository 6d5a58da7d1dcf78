---Sparse matrices: a pattern, and a number or a small block for each of its entries.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local join = require "mooncube.array.join"
local pattern = require "mooncube.sparse.pattern"
local routine = require "mooncube.matrix.routine"
local runtime = require "mooncube.core.runtime"
local sequence = require "mooncube.array.sequence"
local view = require "mooncube.array.view"

local raise, is_array = errors.raise, handle.is_array

local MOST_EXTENT = 2 ^ 31 - 2

---A matrix that stores only some entries, by rows and then by columns. It adds to and subtracts from another, and a
---number multiplies or divides it.
---@class mc.SparseMatrix
---@field values mc.Array a number or a block for each entry; writing to it changes the matrix
---@field rows mc.Array a copy of each entry's row, as int32
---@field columns mc.Array
---@field shape integer[] the numbers of rows and of columns, which count blocks
---@field block? integer[] the shape of a block
---@field dtype mc.Dtype float32 or float64
---@field device string
---@field package _pattern mc.SparsePattern
local Sparse = {}

local api = {}
local sparse = { api = api, methods = Sparse }
local metatable = {}

---@param value any
---@return boolean
function sparse.is_sparse(value) return type(value) == "table" and rawequal(getmetatable(value), metatable) end

---@param own mc.SparsePattern
---@param values mc.Array
---@return mc.SparseMatrix
function sparse.new(own, values) return setmetatable({ _pattern = own, values = values }, metatable) end

---@param operation string
---@param values mc.Array
---@param row_count integer
---@param column_count integer
local function check_blocks(operation, values, row_count, column_count)
  local shape = values.shape
  local height, width = shape[#shape - 1], shape[#shape]
  if height == 0 or width == 0 then raise(operation, "the blocks of the %s are empty", handle.show(values)) end
  if math.max(height * row_count, width * column_count, height, width) > MOST_EXTENT then
    raise(operation, "a sparse matrix spans at most %d numbers each way", MOST_EXTENT)
  end
end

---@param values mc.Array
---@return mc.Array # as float32 or float64
function sparse.as_real(values)
  local dtype = values.dtype
  if dtype == "float32" or dtype == "float64" then return values end
  return values:astype(dtype == "float16" and "float32" or "float64")
end

---Checks a matrix, whose values the user may have replaced.
---@param operation string
---@param self any
---@return mc.SparsePattern
---@return mc.Array blocks with three axes, also for numbers
function sparse.open(operation, self)
  if not sparse.is_sparse(self) then
    raise(operation, "expected a sparse matrix, got %s; call it as matrix:%s()", errors.show(self), operation)
  end
  local own, values = self._pattern, rawget(self, "values")
  local shape, count = handle.shape(operation, values), #own.rows
  if shape[1] ~= count or (#shape ~= 1 and #shape ~= 3) then
    raise(operation, "expected a number or a block for each of %d entries, got the %s", count, handle.show(values))
  end
  if values.device ~= own.rows.device then
    raise(operation, "the matrix is on %s, but its values are on %s", own.rows.device, values.device)
  end
  if #shape == 3 then check_blocks(operation, values, own.row_count, own.column_count) end
  return own, sparse.as_real(#shape == 3 and values or values:reshape({ count, 1, 1 }))
end

---@type table<string, fun(self: mc.SparseMatrix): any>
local FIELDS = {
  rows = function(self) return self._pattern.rows + 1 end,
  columns = function(self) return self._pattern.columns + 1 end,
  shape = function(self) return { self._pattern.row_count, self._pattern.column_count } end,
  block = function(self) return self.values.ndim == 3 and { unpack(self.values.shape, 2) } or nil end,
  dtype = function(self) return self.values.dtype end,
  device = function(self) return self._pattern.rows.device end,
}

function metatable.__index(self, name)
  if FIELDS[name] then return FIELDS[name](self) end
  return Sparse[name] or errors.unknown("sparse_matrix", "method or field", name, Sparse, FIELDS, { values = true })
end

function metatable.__newindex(_, name)
  raise("sparse_matrix", "%s cannot be set; write to its values, or make a new matrix", errors.show(name))
end

---@param self mc.SparseMatrix
---@return string
function metatable.__tostring(self)
  local blocks = self.block and (" blocks of {%d, %d}"):format(unpack(self.block)) or " entries"
  return ("sparse matrix of shape {%d, %d} on %s, with %d%s in %s"):format(self.shape[1], self.shape[2], self.device,
    #self.values, blocks, self.dtype)
end

---@param operation string
---@param rows mc.Array
---@param columns mc.Array
---@param values mc.Array
---@param has_blocks boolean
---@return integer[] shape that the indices and the values, without their blocks, broadcast to
local function common_shape(operation, rows, columns, values, has_blocks)
  local places = view.joined_shape(rows.shape, columns.shape)
  local shape = places and view.joined_shape(places, { unpack(values.shape, 1, values.ndim - (has_blocks and 2 or 0)) })
  if not shape then
    raise(operation, "rows of shape {%s}, columns of shape {%s} and values of shape {%s} do not go together",
      table.concat(rows.shape, ", "), table.concat(columns.shape, ", "), table.concat(values.shape, ", "))
  end
  return shape --[=[@as integer[]]=]
end

---@param operation string
---@param rows mc.Array
---@param columns mc.Array
---@param values mc.Array
---@param row_count integer
---@param column_count integer
---@return mc.SparseMatrix
local function assemble(operation, rows, columns, values, row_count, column_count)
  local extra = values.ndim - math.max(rows.ndim, columns.ndim)
  if extra > 0 and extra ~= 2 then
    raise(operation, "values must have the axes of the indices, or two more for blocks, but are the %s",
      handle.show(values))
  end
  if extra == 2 then check_blocks(operation, values, row_count, column_count) end
  local shape = common_shape(operation, rows, columns, values, extra == 2)
  local own, repeats = pattern.arrange(operation, rows:broadcast(shape), columns:broadcast(shape), row_count,
    column_count)

  local block, count = extra == 2 and { unpack(values.shape, values.ndim - 1) } or {}, repeats.column_count
  for _, extent in ipairs(block) do table.insert(shape, extent) end
  local given = sparse.as_real(values):broadcast(shape):reshape({ count, (block[1] or 1) * (block[2] or 1) })
  local ones = create.api.ones({ count, 1, 1 }, { dtype = given.dtype, device = given.device })
  return sparse.new(own, pattern.multiply(operation, repeats, ones, given):reshape({ #own.rows, unpack(block) }))
end

---A matrix with `values` at `rows` and `columns`, which broadcast together. Values at one place add up, in the order
---given. With two more axes than the indices they are blocks, which the indices and the shape then count.
---@param rows mc.Indices
---@param columns mc.Indices
---@param values mc.Operand
---@param shape integer[] the numbers of rows and of columns
---@return mc.SparseMatrix
function api.sparse_matrix(rows, columns, values, shape, surplus)
  local operation = "sparse_matrix"
  check.no_more(operation, surplus, "it has the type and the device of its arguments")
  if type(shape) ~= "table" or indexing.list_length(operation, "the shape", shape) ~= 2 then
    raise(operation, "the shape must be {rows, columns}, got %s", errors.show(shape))
  end
  local like = is_array(values) and values or is_array(rows) and rows or is_array(columns) and columns
  local device = like and handle.describe(operation, like).device or runtime.device(operation)
  return assemble(operation, indexing.as_array(operation, rows, nil, device),
    indexing.as_array(operation, columns, nil, device), indexing.as_array(operation, values, nil, device),
    check.integer(operation, "the number of rows", shape[1], 0, MOST_EXTENT),
    check.integer(operation, "the number of columns", shape[2], 0, MOST_EXTENT))
end

---A matrix with the same entries and a copy of other values, which spares the sorting.
---@param values mc.Array|table a number or a block for each entry
---@return mc.SparseMatrix
function Sparse:with_values(values)
  local own, blocks = sparse.open("with_values", self)
  local other = sparse.new(own, sparse.as_real(select(2, routine.operands("with_values", blocks, values))):copy())
  sparse.open("with_values", other)
  return other
end

---@param operation string
---@param own mc.SparsePattern
---@param blocks mc.Array
---@param vectors mc.Array
---@param core integer the axes of one vector: 1, or 2 with a row for each block
---@return mc.Array
local function times_vectors(operation, own, blocks, vectors, core)
  local shape, height, count = { unpack(vectors.shape, 1, vectors.ndim - core) }, blocks.shape[2], 1
  for _, extent in ipairs(shape) do count = count * extent end
  local columns = vectors:reshape({ count, own.column_count * blocks.shape[3] }):transpose()
  table.insert(shape, core == 2 and own.row_count or own.row_count * height)
  shape[#shape + 1] = core == 2 and height or nil
  return pattern.multiply(operation, own, blocks, columns):transpose():reshape(shape)
end

---The product with each vector along the last axis of `v`. With blocks, a vector may also be two axes, with a row for
---each column of blocks; the result then has a row for each row of blocks.
---@param v mc.Operand
---@return mc.Array
function Sparse:matvec(v, surplus)
  local own, blocks = sparse.open("matvec", self)
  check.no_more("matvec", surplus, "a sparse product takes no options")
  local vectors = select(2, routine.operands("matvec", blocks, v))
  local shape, width = vectors.shape, blocks.shape[3]
  local is_split = self.block and shape[#shape] == width and shape[#shape - 1] == own.column_count
  if not is_split and shape[#shape] ~= own.column_count * width then
    raise("matvec", "expected vectors of %d for the %s, got the %s", own.column_count * width, self,
      handle.show(vectors))
  end
  return times_vectors("matvec", own, blocks, vectors, is_split and 2 or 1)
end

---@param left mc.SparseMatrix
---@param right mc.SparseMatrix
---@return mc.SparseMatrix
local function sparse_product(left, right)
  local first, first_blocks = sparse.open("matmul", left)
  local second, second_blocks = sparse.open("matmul", right)
  if first.column_count ~= second.row_count or first_blocks.shape[3] ~= second_blocks.shape[2] then
    raise("matmul", "cannot multiply the %s by the %s", left, right)
  end
  local of_left, of_right = pattern.meetings(first, second)
  local values = (left.block or right.block) and first_blocks:take(of_left):matmul(second_blocks:take(of_right))
    or (first_blocks:take(of_left) * second_blocks:take(of_right)):flatten()
  return assemble("matmul", left.rows:take(of_left), right.columns:take(of_right), values, first.row_count,
    second.column_count)
end

---The product with a vector or with dense matrices, which is dense, or with another sparse matrix, which is sparse.
---@param b mc.Operand|mc.SparseMatrix
---@return mc.Array|mc.SparseMatrix
function Sparse:matmul(b, surplus)
  local own, blocks = sparse.open("matmul", self)
  check.no_more("matmul", surplus, "a sparse product takes no options")
  if sparse.is_sparse(b) then return sparse_product(self, b --[[@as mc.SparseMatrix]]) end
  local dense, length = select(2, routine.operands("matmul", blocks, b)), own.column_count * blocks.shape[3]
  if dense.shape[math.max(dense.ndim - 1, 1)] ~= length then
    raise("matmul", "expected %d rows for the %s, got the %s", length, self, handle.show(dense))
  end
  if dense.ndim == 2 then return pattern.multiply("matmul", own, blocks, dense) end
  if dense.ndim == 1 then return times_vectors("matmul", own, blocks, dense, 1) end
  return times_vectors("matmul", own, blocks, dense:transpose(), 1):transpose()
end

---The transpose, as a copy.
---@return mc.SparseMatrix
function Sparse:transpose(surplus)
  local turned, blocks = pattern.transpose("transpose", sparse.open("transpose", self))
  check.no_more("transpose", surplus, "it swaps rows and columns")
  return sparse.new(turned, self.block and blocks or blocks:flatten())
end

---Where each of the values lies in the dense matrix, from 0.
---@param own mc.SparsePattern
---@param blocks mc.Array
---@return mc.Array rows of the shape of `blocks`
---@return mc.Array columns
local function dense_places(own, blocks)
  local shape, like = blocks.shape, { dtype = "int64", device = blocks.device }
  local down, across = sequence.api.arange(0, shape[2] - 1, 1, like), sequence.api.arange(0, shape[3] - 1, 1, like)
  return (own.rows:reshape({ shape[1], 1, 1 }) * shape[2] + down:unsqueeze(-1)):broadcast(shape),
    (own.columns:reshape({ shape[1], 1, 1 }) * shape[3] + across):broadcast(shape)
end

---The diagonal of the dense matrix.
---@return mc.Array
function Sparse:get_diag(surplus)
  local own, blocks = sparse.open("get_diag", self)
  check.no_more("get_diag", surplus, "it gives the main diagonal")
  local rows, columns = dense_places(own, blocks)
  local found = rows:eq(columns):find()
  local length = math.min(own.row_count * blocks.shape[2], own.column_count * blocks.shape[3])
  return pattern.spread(blocks:flatten():take(found), rows:flatten():take(found) + 1, { length })
end

---The matrix as an array of two axes.
---@return mc.Array
function Sparse:todense()
  local own, blocks = sparse.open("todense", self)
  local rows, columns = dense_places(own, blocks)
  local height, width = own.row_count * blocks.shape[2], own.column_count * blocks.shape[3]
  return pattern.spread(blocks, rows * width + columns + 1, { height * width }):reshape({ height, width })
end

---A copy of the matrix on `device`.
---@param device string
---@return mc.SparseMatrix
function Sparse:to(device)
  local own = sparse.open("to", self)
  local values = self.values:to(device)
  return sparse.new(values.device == self.device and own or pattern.to(own, device), values)
end

---@param operation string
---@param a any
---@param b any
---@param sign integer
---@return mc.SparseMatrix
local function add(operation, a, b, sign)
  if not (sparse.is_sparse(a) and sparse.is_sparse(b)) then
    raise(operation, "expected two sparse matrices, got %s and %s", errors.show(a), errors.show(b))
  end
  local first, second = sparse.open(operation, a), sparse.open(operation, b)
  local function form(m) return table.concat(m.shape, " ") .. ":" .. table.concat(m.block or {}, " ") .. m.device end
  if form(a) ~= form(b) then raise(operation, "the %s and the %s do not go together", a, b) end
  if first == second then return sparse.new(first, a.values + sign * b.values) end
  local concat = join.api.concat
  return assemble(operation, concat({ a.rows, b.rows }), concat({ a.columns, b.columns }),
    concat({ a.values, sign * b.values }), first.row_count, first.column_count)
end

---@param operation "mul"|"div"
---@param matrix any
---@param factor any
---@return mc.SparseMatrix
local function scale(operation, matrix, factor)
  if not (sparse.is_sparse(matrix) and (type(factor) == "number" or is_array(factor) and factor.ndim == 0)) then
    raise(operation, "a sparse matrix is scaled only by one number; for the matrix product use matmul")
  end
  return sparse.new(sparse.open(operation, matrix), handle.methods[operation](matrix.values, factor))
end

function metatable.__add(a, b) return add("add", a, b, 1) end

function metatable.__sub(a, b) return add("sub", a, b, -1) end

function metatable.__unm(a) return scale("mul", a, -1) end

function metatable.__mul(a, b) return sparse.is_sparse(a) and scale("mul", a, b) or scale("mul", b, a) end

function metatable.__div(a, b) return scale("div", a, b) end

return sparse
