---Where a sparse matrix has its entries, and the operations on values that lie there. A pattern never changes, so
---matrices share it.
local create = require "mooncube.array.create"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local sequence = require "mooncube.array.sequence"

local C = native.C

---Its arrays hold int32 that count from 0.
---@class mc.SparsePattern
---@field starts mc.Array the first entry of each row, and then their number
---@field rows mc.Array of each entry
---@field columns mc.Array
---@field row_count integer
---@field column_count integer
---@field native any a C `mc_sparse_pattern`
---@field turned? mc.SparsePattern these two are made on first use
---@field turned_order? mc.Array the entry, from 1, that each of `turned` comes from

local pattern = {}

---@param row_count integer
---@param column_count integer
---@param starts mc.Array
---@param rows mc.Array
---@param columns mc.Array
---@return mc.SparsePattern
local function new(row_count, column_count, starts, rows, columns)
  return {
    starts = starts, rows = rows, columns = columns, row_count = row_count, column_count = column_count,
    native = ffi.new("mc_sparse_pattern", starts, rows, columns, row_count, column_count),
  }
end

---@param operation string
---@param rows mc.Array from 1
---@param columns mc.Array of the same shape
---@param row_count integer
---@param column_count integer
---@return mc.SparsePattern entries
---@return mc.SparsePattern repeats with a row for each entry, and a column for each pair of indices that names it
function pattern.arrange(operation, rows, columns, row_count, column_count)
  local entries = new(row_count, column_count, handle.new(), handle.new(), handle.new())
  local repeats = new(0, 0, handle.new(), handle.new(), handle.new())
  native.call(operation, C.mc_sparse_arrange, rows, columns, entries.native, repeats.native)
  repeats.row_count, repeats.column_count = #entries.rows, #repeats.rows
  return entries, repeats
end

---@param count integer
---@param device string
---@return mc.SparsePattern
function pattern.diagonal(count, device)
  local starts = sequence.api.arange(0, count, 1, { dtype = "int32", device = device }):eval()
  local places = starts:slice({ 1, count })
  return new(count, count, starts, places, places)
end

---@param own mc.SparsePattern
---@param device string
---@return mc.SparsePattern
function pattern.to(own, device)
  return new(own.row_count, own.column_count, own.starts:to(device), own.rows:to(device), own.columns:to(device))
end

---@param operation string
---@param own mc.SparsePattern
---@param blocks mc.Array
---@return mc.SparsePattern
---@return mc.Array blocks
function pattern.transpose(operation, own, blocks)
  if not own.turned then
    local turned, sources = pattern.arrange(operation, own.columns + 1, own.rows + 1, own.column_count, own.row_count)
    own.turned, own.turned_order = turned, (sources.columns + 1):eval()
  end
  return own.turned, blocks:transpose():take(own.turned_order)
end

---The product with a dense matrix.
---@type fun(operation: string, own: mc.SparsePattern, blocks: mc.Array, dense: mc.Array): mc.Array
pattern.multiply = native.differentiable(function(operation, own, blocks, dense)
  local out = handle.new()
  native.call(operation, C.mc_sparse_multiply, own.native, blocks, dense, out)
  return out
end)

---Zeros of this shape, but for `values` at distinct `positions` along the first axis.
---@type fun(values: mc.Array, positions: mc.Array, shape: integer[]): mc.Array
pattern.spread = native.differentiable(function(values, positions, shape)
  return create.api.zeros(shape, { dtype = values.dtype, device = values.device }):put(positions, values)
end)

---Every pair of an entry of `left` and an entry in that row of `right` which the first one's column names.
---@param left mc.SparsePattern
---@param right mc.SparsePattern
---@return mc.Array of_left from 1
---@return mc.Array of_right
function pattern.meetings(left, right)
  local firsts = right.starts:take(left.columns + 1)
  local counts = (right.starts:take(left.columns + 2) - firsts):astype("int64")
  local ends, like = counts:cumsum(), { dtype = "int64", device = firsts.device }
  local total = tonumber(counts:sum():item()) --[[@as integer]]
  local passed = create.api.zeros({ total + 1 }, like):put(ends + 1, 1, { add = true })
  local of_left = passed:slice({ 1, total }):cumsum() + 1
  return of_left, (firsts + counts - ends):take(of_left) + sequence.api.arange(1, total, 1, like)
end

return pattern
