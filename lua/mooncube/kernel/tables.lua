---Tables in a kernel. They exist only while it is translated: the fields of one that it makes are part of the state,
---which maps each slot and each such table to what it holds at this point of the code.
local choices = require "mooncube.kernel.choices"
local demands = require "mooncube.kernel.demands"
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local lists = require "mooncube.kernel.lists"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local tables = { DEEPEST = 8 }

---A table that the kernel makes, or an upvalue that outlives its function.
tables.Made = { show = inputs.Outside.show }
---Its contents, which are replaced and never changed, so that states can share them.
tables.Fields = {}
---The key of a metatable among them.
tables.METATABLE = { serial = 0 }
---By the fields of a table that a constructor has filled with constants, the bytecode's own table of those.
tables.literals = setmetatable({}, { __mode = "k" })

---@param value any
---@return boolean
function tables.is_made(value) return type(value) == "table" and getmetatable(value) == tables.Made end

---@param value any
---@return boolean
function tables.is_table(value)
  local class = type(value) == "table" and getmetatable(value)
  return class == tables.Made or class == inputs.Outside or lists.is_pick(value)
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
  if lists.is_pick(t) then return demands.constant(lists.length(t), "the length of this table") end
  if not tables.is_made(t) then return ir.unit.inputs:get("length", t.input, 0, "constant") end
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
  if lists.is_pick(t) then return tables.keys(lists.model(t)) end
  if tables.is_made(t) then
    local keys = inputs.sorted_keys(ir.unit.state[t])
    if keys[#keys] == tables.METATABLE then keys[#keys] = nil end
    return keys
  end
  local outside = ir.unit.inputs.found[t.input]
  ir.unit.inputs:get("keys", t.input, 0, "constant") -- with a guard on each field that is read, this pins them all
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
  if lists.is_pick(t) then return lists.field(t, key) end
  if not tables.is_made(t) then return ir.unit.inputs:get("field", t.input, key) end
  local value = ir.unit.state[t][key]
  if type(value) == "table" and rawget(value, "conflict") then ir.refuse("the field %s %s", key, value.conflict) end
  return value
end

---@param t table
---@return mc.kernel.Entries # from 0 or 1
local function entries_of(t)
  local entries = { first = field(t, 0) == nil and 1 or 0, last = tables.length(t) }
  for n = entries.first, entries.last do entries[n] = field(t, n) end
  return entries
end

---@param t table
---@return mc.kernel.Entries? # nil unless it is a list of scalars
local function selectable(t)
  if not (scalars.type(field(t, 1)) or scalars.type(field(t, 0))) then return nil end
  local entries = entries_of(t)
  for n = entries.first, entries.last do
    if entries[n] == nil then return nil end
  end
  return choices.all(entries, choices.is_scalar_like) ~= nil and entries or nil
end

---@param key any
---@return any
local function constant_key(key)
  if demands.try_constant(key) then return key end
  return ir.refuse("this key is not known until the kernel runs, so the table must be a filled list, and to be written "
    .. "it must hold numbers; use an array")
end

---Lua would give one of the tables itself. This is a copy, so from now on neither may be written.
---@param index mc.kernel.Integer
---@param entries mc.kernel.Entries
---@param depth integer
---@return any
local function pick(index, entries, depth)
  return choices.pick(index, entries, function(present)
    if depth == tables.DEEPEST or not choices.all(present, tables.is_table) then return nil end
    local keys, fields = {}, {}
    local contents = choices.map(present, function(t)
      local own = tables.is_made(t) and ir.unit.state[t] or {}
      if tables.is_made(t) then
        t.shares = true
      elseif lists.is_pick(t) or ir.unit.inputs:get("derived", t.input, debug.getmetatable) then
        ir.refuse("a list that is made in the kernel and indexed as it runs can hold only plain tables from outside")
      else
        for _, key in ipairs(tables.keys(t)) do own[key] = field(t, key) end
      end
      for key in pairs(own) do keys[key] = true end
      return own
    end)
    for _, key in ipairs(inputs.sorted_keys(keys)) do
      local column = { first = entries.first, last = entries.last }
      for n = column.first, column.last do column[n] = (contents[n] or {})[key] end
      fields[key] = pick(index, column, depth + 1)
    end
    local copy = tables.new(fields)
    copy.shares, copy.is_picked = true, true
    return copy
  end)
end

---@param t table
---@return table? # a table from outside that stands for it, if it is a long list of constants
local function as_long_literal(t)
  local literal = tables.literals[ir.unit.state[t]]
  local outside = literal and #literal > views.MOST_ELEMENTS and ir.unit.inputs:get("library", nil, literal)
  return outside or nil
end

---A key that is only known when the kernel runs becomes a constant if it can, unless the list is long or of scalars.
---@param t table
---@param key any
---@return any
function tables.get(t, key)
  if not ir.is_value(key) or key.type == "bool" then return field(t, constant_key(key)) end
  if lists.is_pick(t) then
    if demands.is_free_to_fix(key) then demands.try_constant(key) end
    return lists.get(t, key)
  end
  local long = tables.is_made(t) and as_long_literal(t) or not tables.is_made(t) and lists.is_long(t) and t
  local entries = not long and selectable(t)
  if not (long or entries) then demands.try_constant(key) end
  if long or not (entries or tables.is_made(t)) then return lists.get(long or t, key) end
  entries = entries or entries_of(t)
  if entries.last < entries.first then constant_key(key) end
  local picked = pick(lists.checked_index(key, entries.first, entries.last), entries, 0)
  if type(picked) == "table" and rawget(picked, "conflict") then ir.refuse("this entry %s", picked.conflict) end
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
---@return table fields a copy, which becomes the table's own
local function open_to_write(t)
  if not tables.is_made(t) then ir.refuse("a kernel cannot change a table from outside it; write to an array") end
  if t.shares then
    ir.refuse("this table may be the same as another, depending on a branch, a loop or an index; make a new one")
  end
  ir.unit.state[t] = tables.copy_fields(ir.unit.state[t])
  return ir.unit.state[t]
end

---@param t table
---@param key any a constant, which is not checked
---@param value any
function tables.put(t, key, value) open_to_write(t)[key] = value end

---@param t table
---@param key any
---@param value any
function tables.set(t, key, value)
  local fields = open_to_write(t)
  local entries = ir.is_value(key) and not may_extend(key) and scalars.type(value) and selectable(t)
  if entries then
    if not types.join(scalars.type(value), scalars.type(entries[entries.first])) then
      ir.refuse("a list that is indexed as the kernel runs cannot hold both booleans and numbers")
    end
    local index = lists.checked_index(key, entries.first, entries.last)
    for n = entries.first, entries.last do
      fields[n] = scalars.apply("where", scalars.apply("eq", index, n), value, entries[n])
    end
  else
    check_key(constant_key(key))
    fields[key] = value
  end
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
