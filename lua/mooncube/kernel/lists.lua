---Lists from outside that are indexed as the kernel runs. Their numbers reach it as arrays, one for each field.
local columns = require "mooncube.kernel.columns"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local apply, cast, plus = scalars.apply, scalars.cast, scalars.plus

---One of several tables from outside.
---@class mc.kernel.Pick
---@field members table stands for the column of all of them
---@field offset? mc.kernel.Integer in that column; nil if it has only one
local Pick = { show = function() return "a table that is picked as the kernel runs" end }

local lists = {}

local LONGEST_UNROLLED = 32

---@param value any
---@return boolean
function lists.is_pick(value) return type(value) == "table" and getmetatable(value) == Pick end

---@param members table
---@param offset? mc.kernel.Integer
---@return mc.kernel.Pick
function lists.pick(members, offset) return setmetatable({ members = members, offset = offset }, Pick) end

---@param outside table
---@param derive function
---@return any
local function derived(outside, derive) return ir.unit.inputs:get("derived", outside.input, derive) end

---@param t table from outside, or a pick
---@return mc.kernel.Pick
local function as_pick(t) return lists.is_pick(t) and t or lists.pick(derived(t, columns.of_one)) end

---Whether a table is read from arrays even where unrolling would make its indices constant. Either way suits any later
---launch.
---@param t table from outside
---@return boolean
function lists.is_long(t)
  return #ir.unit.inputs.found[t.input] > LONGEST_UNROLLED and not ir.unit.decisions["unlike " .. t.input]
end

---Refuses entries that differ too much, unless their list can still be tried entry by entry.
---@param column table
---@param format string
---@param ... any
function lists.refuse_unlike(column, format, ...)
  local paths = ir.unit.inputs.list
  local input = paths[column.input]
  while input.key ~= columns.of_one do input = paths[input.parent] end
  if not lists.is_long({ input = input.parent }) then ir.refuse(format, ...) end
  ir.decide("unlike " .. input.parent, true)
  ir.restart()
end

---@param column table
---@param dtype mc.Dtype
---@param offset mc.kernel.Integer
---@return mc.kernel.Statement
local function load(column, dtype, offset)
  local source = derived(column, columns.AS[dtype])
  if not source.array then
    source.array = { input = source.input, dtype = dtype, extents = { false }, unit_axis = 1 }
    table.insert(ir.unit.inputs.columns, source.array)
  end
  return ir.value("load", types.of_elements(dtype), { cast(offset, "int") }, { array = source.array, rank = 1 })
end

---@param column table of whole numbers
---@param offset? mc.kernel.Integer
---@return mc.kernel.Integer
local function count_at(column, offset)
  if not offset then return ir.unit.inputs:get("field", column.input, 1, "integer") end
  return cast(load(column, "int64", offset), "whole")
end

---As with an argument, a use that needs an integer gets one if all the numbers allow it.
---@param column table
---@param offset mc.kernel.Integer
---@return mc.kernel.Integer
local function number_at(column, offset)
  local source = "column " .. column.input
  if ir.unit.decisions[source] and derived(column, columns.has_only_counts) then return count_at(column, offset) end
  local exact = load(column, "float64", offset)
  local number = cast(exact, "number")
  number.exact, number.could_be_integer, exact.could_be_integer = exact, source, source
  return number
end

---@param column table
---@param offset mc.kernel.Integer
---@param what string
---@return any
local function value_at(column, offset, what)
  local kind, value = derived(column, columns.type), nil
  if kind == "nil" then return nil end
  if kind == "number" then
    value = number_at(column, offset)
  elseif kind == "boolean" then
    value = apply("ne", load(column, "int64", offset), 0)
  elseif derived(column, columns.is_constant) then
    value = derived(column, columns.sample)
  elseif kind == "table" then
    value = lists.pick(column, offset)
  else
    lists.refuse_unlike(column, "which %s is meant is not known until the kernel runs, so all must be numbers, "
      .. "all booleans, all tables or all the same; use an array, or a branch for each", what)
  end
  if not derived(column, columns.has_gaps) then return value end
  return optional.new(apply("ne", load(derived(column, columns.presence), "int64", offset), 0) --[[@as any]], value)
end

---@param pick mc.kernel.Pick
---@param key any a constant
---@return any
function lists.field(pick, key)
  return value_at(ir.unit.inputs:get("column", pick.members.input, key), pick.offset, "field " .. ir.show(key))
end

---@param pick mc.kernel.Pick
---@return table? # its metatable, which all that it might be must share
function lists.metatable(pick)
  local metatables = derived(pick.members, columns.metatables)
  if derived(metatables, columns.type) == "nil" then return nil end
  if derived(metatables, columns.has_gaps) or not derived(metatables, columns.is_constant) then
    lists.refuse_unlike(metatables, "the tables to pick among have different metatables; use a branch for each")
  end
  return derived(metatables, columns.sample)
end

---@param t table from outside, or a pick
---@return mc.kernel.Integer # a constant for picks that all have one length
function lists.length(t)
  local pick = as_pick(t)
  local lengths = derived(pick.members, columns.lengths)
  if not (pick.offset and derived(lengths, columns.is_constant)) then return count_at(lengths, pick.offset) end
  return ir.unit.inputs:get("derived", lengths.input, columns.sample, "constant")
end

---@param pick mc.kernel.Pick
---@return table # a table from outside with the keys of each that it might be
function lists.model(pick)
  if not derived(derived(pick.members, columns.key_lists), columns.is_constant) then
    lists.refuse_unlike(pick.members, "the tables to pick among have different keys; name the fields that you need")
  end
  return derived(pick.members, columns.sample)
end

---@param t table
---@param index mc.kernel.Integer
---@param is_there? mc.kernel.Scalar false where the index is beyond the list, and any entry will do
---@return any
local function entry(t, index, is_there)
  local pick = as_pick(t)
  local entries = derived(pick.members, columns.entries)
  local offset = plus(cast(index, "int"), count_at(ir.unit.inputs:get("field", entries.input, "starts"), pick.offset))
  if is_there then offset = cast(apply("where", is_there, offset, 0)) end
  return value_at(entries, offset, "entry")
end

---Ends the thread unless a list has this index.
---@param key mc.kernel.Statement
---@param first mc.kernel.Integer
---@param last mc.kernel.Integer
---@return mc.kernel.Integer
function lists.checked_index(key, first, last)
  local index, count = demands.integer(key, "a table's index"), plus(apply("sub", last, first) --[[@as any]], 1)
  local within = apply("lt", cast(apply("sub", index, first), "uint64"), cast(count, "uint64"))
  scalars.check(within, function(size, at) return ("a table of %s entries has no index %s"):format(size, at) end, count,
    index)
  return index
end

---@param t table from outside, or a pick
---@param key mc.kernel.Statement
---@return any
function lists.get(t, key)
  local pick = as_pick(t)
  local first = count_at(derived(pick.members, columns.firsts), pick.offset)
  return entry(t, lists.checked_index(key, first, lists.length(t)))
end

---The iterator of `ipairs`, for a loop that is not unrolled.
---@param t table
---@param previous mc.kernel.Integer
---@return any index
---@return any value
function lists.next(t, previous)
  local index = plus(previous, 1)
  local is_there = cast(apply("le", index, lists.length(t)), "bool")
  local value = entry(t, index, is_there)
  if optional.is(value) then is_there, value = cast(apply("logical_and", is_there, value.present)), value.value end
  if value ~= nil then return optional.new(is_there, index), value end
end

---Whether a loop over it is not to be unrolled.
---@param t table from outside, or a pick
---@return boolean
function lists.is_rolled(t)
  if not lists.is_pick(t) then return lists.is_long(t) or #ir.unit.inputs.found[t.input] > views.MOST_ELEMENTS end
  local length = lists.length(t)
  return type(length) ~= "number" or length > LONGEST_UNROLLED
end

return lists
