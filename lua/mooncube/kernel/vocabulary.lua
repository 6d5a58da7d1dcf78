---The functions that are there for kernels. The compiler knows them by name; those that can also work outside a kernel
---do, so that one Lua function serves both.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local join = require "mooncube.array.join"
local routine = require "mooncube.matrix.routine"
local scalar = require "mooncube.core.scalar"

local api, methods = {}, handle.methods

---@param name string
---@param ... any the arguments, which only a kernel uses
---@return any
local function only_in_kernels(name, ...)
  return errors.raise(name, "it works only inside a kernel; see mc.kernel", ...)
end

---In a kernel, the thread's coordinates: one for each extent of the launch, from 1.
---@return integer ...
function api.tid() return only_in_kernels("tid") end

---In a kernel, the threads in a block: its option `block`, or else 1 on the CPU.
---@return integer
function api.block_dim() return only_in_kernels("block_dim") end

---In a kernel with the option `block`, the thread's place in its block, from 1.
---@return integer
function api.lane() return only_in_kernels("lane") end

---In a kernel with the option `block`, waits for all threads of the block, so that each sees what the others have
---written to shared arrays.
function api.barrier() only_in_kernels("barrier") end

---In a kernel with the option `block`, an array of zeros that the threads of a block share.
---@param shape mc.Shape
---@param dtype? mc.Dtype the kernel's `number` by default
---@return mc.Array
function api.shared(shape, dtype) return only_in_kernels("shared", shape, dtype) end

for _, name in ipairs({ "block_sum", "block_min", "block_max", "block_cumsum" }) do
  ---In a kernel with the option `block`, combines a number, a vector or a matrix from each thread of the block. All get
  ---the same sum, least or greatest; `block_cumsum` gives each the sum up to its own lane.
  ---@param value mc.Operand|boolean
  ---@return any
  api[name] = function(value) return only_in_kernels(name, value) end
end

---In a kernel with the option `block`, sorts a key from each thread: lane 1 gets the least. Ties keep their order, and
---NaN comes last.
---@param key number
---@param ... mc.Operand values that move with the key
---@return number key
---@return any ...
function api.block_sort(key, ...) return only_in_kernels("block_sort", key, ...) end

---In a kernel, a uniform number from 0 to below 1: element `counter` of `mc.random.uniform` with this seed.
---@param seed integer
---@param counter integer
---@return number
function api.rand(seed, counter) return only_in_kernels("rand", seed, counter) end

---In a kernel, a standard normal number: element `counter` of `mc.random.normal` with this seed.
---@param seed integer
---@param counter integer
---@return number
function api.randn(seed, counter) return only_in_kernels("randn", seed, counter) end

---In a kernel, writes to standard output as C's printf does, once the launch has ended.
---@param format string
---@param ... any
function api.printf(format, ...) only_in_kernels("printf", format, ...) end

---In a kernel, makes the launch raise unless two numbers, vectors or matrices are equal. NaN equals nothing.
---@param a mc.Operand
---@param b mc.Operand
function api.expect_eq(a, b) only_in_kernels("expect_eq", a, b) end

---In a kernel, makes the launch raise if two numbers, vectors or matrices are equal in every element.
---@param a mc.Operand
---@param b mc.Operand
function api.expect_neq(a, b) only_in_kernels("expect_neq", a, b) end

---In a kernel, makes the launch raise if any two elements differ by more than `tolerance`. NaN is near nothing.
---@param a mc.Operand
---@param b mc.Operand
---@param tolerance? number 1e-6 by default
function api.expect_near(a, b, tolerance) only_in_kernels("expect_near", a, b, tolerance) end

for _, name in ipairs({ "add", "sub", "min", "max", "and", "or", "xor", "exch", "cas" }) do
  ---In a kernel, updates an element with no other thread between, and gives its old value. A vector or matrix goes
  ---with its top left at the indices. The bitwise ones take integers of 32 or 64 bits, and the rest floats too.
  ---@param a mc.Array
  ---@param ... mc.Operand the indices, then the value; `atomic_cas` takes the value that it expects before that
  ---@return mc.Operand old
  methods["atomic_" .. name] = function(a, ...) return only_in_kernels("atomic_" .. name, a, ...) end
end

for _, dtype in pairs(check.dtype_names) do
  ---Converts a number, an array or a kernel's value to the type of this name, as `astype` does.
  ---@param value mc.Operand|boolean
  ---@return any
  api[dtype] = function(value)
    if handle.is_array(value) or type(value) == "table" then return create.convert(dtype, value, { dtype = dtype }) end
    return scalar.unwrap(dtype, create.convert(dtype, value, { dtype = dtype, device = "cpu" }))
  end
end

---@param operation string
---@param ... any several values, or one list of them
---@return mc.Array[]
local function listed(operation, ...)
  local only = select("#", ...) == 1 and ...
  if type(only) == "table" then return { routine.operands(operation, unpack(only)) } end
  return { routine.operands(operation, ...) }
end

---A vector of these numbers. In a kernel, a vector among them gives its elements. Outside one, arrays broadcast and
---give a batch of vectors.
---@param ... mc.Operand
---@return mc.Array
function api.vec(...) return join.api.stack(listed("vec", ...), -1) end

---A matrix from its rows: vectors, or lists of numbers.
---@param ... mc.Operand
---@return mc.Array
function api.mat(...)
  local rows = { ... } ---@type any[]
  if #rows == 1 and type(rows[1]) == "table" then rows = { unpack(rows[1]) } end
  for n, row in ipairs(rows) do rows[n] = type(row) == "table" and api.vec(row) or row end
  return methods.from_rows(rows)
end

return { api = api }
