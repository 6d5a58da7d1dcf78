---Blocks of threads: shared arrays, barriers, and sums, scans and sorts across a block.
local check = require "mooncube.core.check"
local collectives = require "mooncube.kernel.collectives"
local ir = require "mooncube.kernel.ir"
local native = require "mooncube.core.native"
local operands = require "mooncube.kernel.methods.operands"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local C, cast = native.C, scalars.cast

---A view of a shared array is read before the first barrier, since other threads may write to it after that.
local copy = require("mooncube.kernel.methods").methods.copy

---@type table<string, function> each takes its own name first
local own = {}

function own.lane() return collectives.lane() end
function own.barrier(name) collectives.barrier(name) end

function own.shared(name, shape, dtype)
  local extents = operands.extents("shared", shape, 1)
  if #extents > C.MC_MAX_AXES then ir.refuse("an array has at most %d axes, not %d", C.MC_MAX_AXES, #extents) end
  dtype = dtype == nil and ir.unit.options.number or dtype
  check.dtype("shared", dtype)
  local array = { is_shared = true, dtype = dtype, extents = extents }
  function array.describe() return "shared array of shape " .. views.show_shape(extents) end
  if ir.unit.loop_depth > 0 then collectives.barrier(name) end
  collectives.clear(array, name)
  collectives.barrier(name)
  return views.of_array(array)
end

---The types in which values travel between threads. A whole is a Lua number, so its sums must not wrap.
local CARRIERS = { whole = "float64", bool = "int", float16 = "float32" }

---@param value mc.kernel.Scalar
---@return mc.kernel.Statement
local function carried(value) return cast(value, CARRIERS[scalars.type(value)]) end

for suffix, operation in pairs({ sum = "add", cumsum = "add", min = "minimum", max = "maximum" }) do
  own["block_" .. suffix] = function(name, ...)
    if select("#", ...) ~= 1 then ir.refuse("%s takes one value from each thread, got %d", name, select("#", ...)) end
    return operands.map(function(value)
      local kind, given = scalars.type(value), carried(value)
      local result = collectives.scan(operation, given, suffix ~= "cumsum", name)
      result = cast(result, operation == "add" and kind == "bool" and "whole" or kind)
      if ir.unit.options.check_floats and operation == "add" and types.is_float(kind) then
        scalars.check_float(name, result, { given })
      end
      return result
    end, copy(...))
  end
end

function own.block_sort(name, ...)
  local given = operands.pack(...)
  for n, value in ipairs(given) do given[n] = copy(value) end
  if not scalars.type(given[1]) then ir.refuse("%s takes a number as its key, got %s", name, ir.show(given[1])) end
  local rank = collectives.rank(carried(given[1]), name)
  local function move(value) return cast(collectives.exchange(carried(value), rank), scalars.type(value)) end
  for n, value in ipairs(given) do given[n] = operands.map(move, value) end
  return unpack(given)
end

local functions = {}
for key, fn in pairs(own) do
  local name = "mc." .. key
  functions[name] = function(...)
    if not ir.unit.options.block then
      ir.refuse("%s needs blocks of threads; make the kernel with mc.kernel(fn, { block = n })", name)
    end
    return fn(name, ...)
  end
end
return functions
