-- Makes the library prune where that does not pay, and makes random formulas to try it on.
require "mooncube"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"

local C = native.C
local pruning = {}

-- With no `window_bytes`, the choices are the library's again.
function pruning.force(window_bytes)
  C.mc_choose_pruning(ffi.new("mc_pruning_choices", { window_bytes ~= nil, window_bytes or 0 }))
end

-- Calls `fn`, and gives its result and the number of bricks that were computed for pruned fields.
function pruning.count_bricks(fn, ...)
  local before = C.mc_count_of_pruned_bricks()
  local result = fn(...)
  return result, tonumber(C.mc_count_of_pruned_bricks() - before)
end

-- A row of low, high, may be NaN and may be -0 for each brick of 8^3 samples.
function pruning.bounds(field)
  local rows = handle.new()
  native.call("bounds", C.mc_bound_bricks, field, rows)
  return rows
end

-- Each has a name, a function and an arity.
pruning.operations = {}
for name, fn in pairs(require("mooncube.array.elementwise").functions) do
  table.insert(pruning.operations, { name = name, fn = fn, arity = C.mc_op_describe(C.mc_op_find(name)).arity })
end
table.sort(pruning.operations, function(a, b) return a.name < b.name end)

return pruning
