---Tables in a kernel. They exist only while it is translated: the fields of one that it makes are part of the state,
---which maps each slot and each such table to what it holds at this point of the code.
local demands = require "mooncube.kernel.demands"
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local tables = { DEEPEST = 8 }

---A table that the kernel makes, or an upvalue that outlives its function.
tables.Made = { show = inputs.Outside.show }
---Its contents, which are replaced and never changed, so that states can share them.
tables.Fields = {}

---@param value any
---@return boolean
function tables.is_made(value) return type(value) == "table" and getmetatable(value) == tables.Made end

---@param value any
---@return boolean
function tables.is_table(value)
  return tables.is_made(value) or (type(value) == "table" and getmetatable(value) == inputs.Outside)
end

---@return table made one that no state holds yet
function tables.identity()
  ir.unit.serial = ir.unit.serial + 1
  return setmetatable({ serial = ir.unit.serial, site = ir.unit.site }, tables.Made)
end

---@param fields table
---@return table
function tables.new(fields)
  local made = tables.identity()
  ir.unit.state[made] = setmetatable(fields, tables.Fields)
  return made
end

---@param fields table
---@return table # a copy that may be changed until a second state holds it
function tables.copy_fields(fields)
  local copy = setmetatable({}, tables.Fields)
  for name, value in pairs(fields) do copy[name] = value end
  return copy
end

---@param entry any of a table that is being measured or gone through
function tables.require_present(entry)
  if not optional.is(entry) then return end
  demands.try_unrolling()
  ir.refuse("which entries this table has depends on a branch or a loop; fill it from the start, or use an array")
end

---@param t table
---@return integer
function tables.length(t)
  if not tables.is_made(t) then return ir.unit.inputs:get("length", t.input, 0, true) end
  local fields, length = ir.unit.state[t], 0
  while fields[length + 1] ~= nil do
    length = length + 1
    tables.require_present(fields[length])
  end
  return length
end

---@param t table
---@return any[]
function tables.keys(t)
  if tables.is_made(t) then return inputs.sorted_keys(ir.unit.state[t]) end
  local outside = ir.unit.inputs.found[t.input]
  ir.unit.inputs:get("keys", t.input, 0, true) -- with a guard on each field that is read, this pins them all
  for key in pairs(outside) do
    if type(key) ~= "string" and type(key) ~= "number" then ir.refuse("a table has the key %s", tostring(key)) end
  end
  return inputs.sorted_keys(outside)
end

---@param key any
local function check_key(key)
  if key == nil or type(key) == "table" or type(key) == "cdata" or type(key) == "function" or key ~= key then
    ir.refuse("%s cannot be a table's key; use a number or a name", ir.show(key))
  end
end

---@param t table
---@param key any
---@return any
local function field(t, key)
  if key == nil or key ~= key then return nil end
  check_key(key)
  if not tables.is_made(t) then return ir.unit.inputs:get("field", t.input, key) end
  local value = ir.unit.state[t][key]
  if type(value) == "table" and rawget(value, "conflict") then ir.refuse("the field %s %s", key, value.conflict) end
  return value
end

---A list of scalars can be indexed by a value that is only known when the kernel runs.
---@param t table
---@return { first: integer, last: integer, [integer]: any }? entries from 0 or 1
local function selectable(t)
  local entries, kind = { first = field(t, 0) == nil and 1 or 0, last = tables.length(t) }, nil
  if entries.last > views.MOST_ELEMENTS then return nil end
  for n = entries.first, entries.last do
    entries[n] = field(t, n)
    local own = scalars.type(entries[n])
    kind = own and types.join(kind or own, own)
    if not kind then return nil end
  end
  return kind and entries or nil
end

---@param index mc.kernel.Statement
---@param entries { first: integer, last: integer }
---@return mc.kernel.Integer
local function checked_index(index, entries)
  local whole, count = demands.integer(index, "a table's index"), entries.last - entries.first + 1
  local within = scalars.apply("lt", scalars.cast(scalars.plus(whole, -entries.first), "uint64"), count)
  scalars.check(within, function(at) return ("a table of %d entries has no index %s"):format(count, at) end, whole)
  return whole
end

---@param key any
---@return any
local function constant_key(key)
  if demands.try_constant(key) then return key end
  return ir.refuse("this key is not known until the kernel runs, so the table must be a filled list of at most %d "
    .. "numbers; use an array", views.MOST_ELEMENTS)
end

---@param t table
---@param key any
---@return any
function tables.get(t, key)
  local entries = ir.is_value(key) and key.type ~= "bool" and selectable(t)
  if not entries then return field(t, constant_key(key)) end
  local index, picked = checked_index(key, entries), entries[entries.first]
  for n = entries.first + 1, entries.last do
    picked = scalars.apply("where", scalars.apply("eq", index, n), entries[n], picked)
  end
  return picked
end

---Whether a store at this key is better unrolled, which lets the list grow.
---@param key mc.kernel.Statement
---@return boolean
local function may_extend(key)
  local base = scalars.without_shift(key)
  return base ~= nil and base.op == "iteration" and demands.could_be_constant(key) or demands.is_free_to_fix(key)
end

---@param t table
---@param key any
---@param value any
function tables.set(t, key, value)
  if not tables.is_made(t) then ir.refuse("a kernel cannot change a table from outside it; write to an array") end
  if t.shares then
    ir.refuse("this table may be the same as another, depending on a branch or a loop; make a new one")
  end
  local fields = tables.copy_fields(ir.unit.state[t])
  local entries = ir.is_value(key) and not may_extend(key) and scalars.type(value) and selectable(t)
  if entries then
    if not types.join(scalars.type(value), scalars.type(entries[entries.first])) then
      ir.refuse("a list that is indexed as the kernel runs cannot hold both booleans and numbers")
    end
    local index = checked_index(key, entries)
    for n = entries.first, entries.last do
      fields[n] = scalars.apply("where", scalars.apply("eq", index, n), value, entries[n])
    end
  else
    check_key(constant_key(key))
    fields[key] = value
  end
  ir.unit.state[t] = fields
end

---Tables as plain Lua tables of a kernel's values, for code that does not know about states.
---@param value any
---@param depth? integer
---@return any
function tables.plain(value, depth)
  if not tables.is_table(value) then return value end
  if depth == tables.DEEPEST then ir.refuse("tables nest more than %d deep", depth) end
  local plain = {}
  for _, key in ipairs(tables.keys(value)) do
    ir.spend()
    plain[key] = tables.plain(optional.value(field(value, key)), (depth or 0) + 1)
  end
  return plain
end

return tables
