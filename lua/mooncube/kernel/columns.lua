---What a launch reads from tables that threads pick among. A column has one value for each of those tables, in a Lua
---list with a count `n`. lists.lua asks for these functions' results as inputs, so each launch runs them again.
local create = require "mooncube.array.create"
local ffi = require "ffi"
local inputs = require "mooncube.kernel.inputs"
local runtime = require "mooncube.core.runtime"

---@alias mc.kernel.Column { n: integer, [integer]: any }

local columns = {}

---Stands where the table itself is missing, so that no thread can come to the value.
local UNREACHED = {}

---@param read fun(member: any, key: any): any
---@return fun(members: mc.kernel.Column, key: any): mc.kernel.Column
local function for_each(read)
  return function(members, key)
    local column = { n = members.n }
    for m = 1, members.n do
      local member = members[m]
      if member == nil or rawequal(member, UNREACHED) then column[m] = UNREACHED else column[m] = read(member, key) end
    end
    return column
  end
end

---@param list table
---@return integer
local function first_of(list) return rawget(list, 0) == nil and 1 or 0 end

columns.field = for_each(function(t, key) return t[key] end)
columns.metatables = for_each(debug.getmetatable)
columns.lengths = for_each(function(t) return #t end)
columns.firsts = for_each(first_of)
columns.presence = for_each(function() return true end)

inputs.READERS.column = columns.field

columns.key_lists = for_each(function(t)
  local names = {}
  for key in pairs(t) do names[#names + 1] = type(key) .. tostring(key) end
  table.sort(names)
  return table.concat(names, "\0")
end)

---@param t table
---@return mc.kernel.Column
function columns.of_one(t) return { t, n = 1 } end

---The entries of all the lists, one list after another.
---@param lists mc.kernel.Column
---@return mc.kernel.Column entries with `starts`, the offset at which each list's entry 0 is or would be
function columns.entries(lists)
  local entries, starts, count = {}, { n = lists.n }, 0
  for m = 1, lists.n do
    local list = lists[m] or UNREACHED
    local first = first_of(list)
    starts[m] = count - first
    for index = first, #list do entries[count + index - first + 1] = list[index] end
    count = count + #list - first + 1
  end
  entries.n, entries.starts = count, starts
  return entries
end

---@param column mc.kernel.Column
---@return any
function columns.sample(column)
  for m = 1, column.n do
    if column[m] ~= nil and not rawequal(column[m], UNREACHED) then return column[m] end
  end
  return nil
end

---@param column mc.kernel.Column
---@param test fun(value: any, sample: any): boolean
---@return boolean # whether all that are there pass it
local function all(column, test)
  local sample = columns.sample(column)
  for m = 1, column.n do
    local value = column[m]
    if value ~= nil and not rawequal(value, UNREACHED) and not test(value, sample) then return false end
  end
  return true
end

---@param column mc.kernel.Column
---@return boolean
function columns.is_constant(column) return all(column, rawequal) end

---@param column mc.kernel.Column
---@return boolean
function columns.has_only_counts(column) return all(column, inputs.is_count) end

---@param value any
---@param sample any
---@return boolean
local function has_type_of(value, sample) return type(value) == type(sample) and not inputs.libraries[value] end

---@param column mc.kernel.Column
---@return string # a Lua type, or "mixed"
function columns.type(column) return all(column, has_type_of) and type(columns.sample(column)) or "mixed" end

---@param column mc.kernel.Column
---@return boolean
function columns.has_gaps(column)
  for m = 1, column.n do
    if column[m] == nil then return true end
  end
  return false
end

---An input of its own for each type of array, since the launch replaces its value by that array.
columns.AS = { float64 = function(column) return column end, int64 = function(column) return column end }

local BUFFERS = { float64 = ffi.typeof("double[?]"), int64 = ffi.typeof("int64_t[?]") }

---Turns the columns that the code reads into arrays. One that has not changed keeps its array.
---@param arrays mc.kernel.Array[]
---@param found any[]
---@param device integer
function columns.place(arrays, found, device)
  for _, array in ipairs(arrays) do
    local column = found[array.input]
    local buffer = BUFFERS[array.dtype](column.n)
    for m = 1, column.n do buffer[m - 1] = type(column[m]) == "number" and column[m] or column[m] == true and 1 or 0 end
    local bytes = ffi.string(buffer, ffi.sizeof(buffer))
    if bytes ~= array.bytes then
      local options = { dtype = array.dtype, device = runtime.device_name(device) }
      array.placed, array.bytes = create.api.from_string(bytes, { column.n }, options), bytes
    end
    found[array.input] = array.placed
  end
end

return columns
