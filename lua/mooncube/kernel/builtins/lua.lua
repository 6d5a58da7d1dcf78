---Lua's basic functions in a kernel.
local demands = require "mooncube.kernel.demands"
local inputs = require "mooncube.kernel.inputs"
local instructions = require "mooncube.kernel.instructions"
local ir = require "mooncube.kernel.ir"
local lists = require "mooncube.kernel.lists"
local metamethods = require "mooncube.kernel.metamethods"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local tables = require "mooncube.kernel.tables"
local views = require "mooncube.kernel.views"

---@type table<string|function, function>
local lua = {}

---@param name string
---@param value any
local function require_table(name, value)
  if name:find("pairs") and metamethods.ARE_EXTENDED and metamethods.find(value, "__" .. name) then
    ir.refuse("a kernel does not call __%s; call that function yourself", name)
  end
  if tables.is_table(value) then return end
  local advice = views.is_view(value) and "; write `for i = 1, #a do`" or ""
  ir.refuse("%s takes only a table of fixed form in a kernel, not %s%s", name, ir.show(value), advice)
end

---An entry as `ipairs` and `unpack` read it, with no regard to `__index`.
---@param t table
---@param index integer
---@return any
local function own_entry(t, index)
  if tables.is_made(t) or not metamethods.metatable(t) then return tables.get(t, index) end
  if lists.is_pick(t) and index > tables.length(t) then return nil end
  return metamethods.raw_field(t, index)
end

---@param t table
---@param index integer
---@return any
---@return any
local function next_entry(t, index)
  local value = own_entry(t, index + 1)
  if optional.is(value) then return optional.new(value.present, index + 1), value.value end
  if value ~= nil then return index + 1, value end
end

---@param t table
---@param previous any
---@return any
---@return any
local function next_field(t, previous)
  local keys, place = tables.keys(t), 1
  -- The previous key may have been set to nil since.
  while previous ~= nil and keys[place] ~= nil and not inputs.precedes(previous, keys[place]) do place = place + 1 end
  local value = tables.get(t, keys[place])
  tables.require_present(value)
  return keys[place], value
end

lua[next_entry], lua[next_field], lua[lists.next] = next_entry, next_field, lists.next

function lua.next(t, previous)
  require_table("next", t)
  return next_field(t, demands.constant(previous, "the key given to next"))
end

lua["table.insert"] = function(t, ...)
  require_table("table.insert", t)
  local last, count = tables.length(t) + 1, select("#", ...)
  local place = count == 2 and demands.constant((...), "the place in table.insert") or last
  if (count ~= 1 and count ~= 2) or scalars.type(place) ~= "whole" or place < 1 or place > last then
    ir.refuse("table.insert takes a table, perhaps a place in it, and a value")
  end
  for n = last, place + 1, -1 do tables.set(t, n, tables.get(t, n - 1)) end
  tables.set(t, place, (select(count, ...)))
end

function lua.ipairs(t)
  require_table("ipairs", t)
  return not tables.is_made(t) and lists.is_rolled(t) and lists.next or next_entry, t, 0
end

function lua.getmetatable(value)
  if type(value) == "string" or views.is_view(value) then require_table("getmetatable", value) end
  local shown = metamethods.find(value, "__metatable")
  if shown ~= nil then return shown end
  return metamethods.metatable(optional.value(value))
end

function lua.setmetatable(t, metatable)
  require_table("setmetatable", t)
  if metatable ~= nil then require_table("setmetatable", metatable) end
  if metamethods.find(t, "__metatable") ~= nil then ir.refuse("cannot change a protected metatable") end
  metamethods.set_metatable(t, metatable)
  return t
end

function lua.rawget(t, key)
  require_table("rawget", t)
  if lists.is_pick(t) and lists.metatable(t) then ir.refuse("rawget cannot take %s", ir.show(t)) end
  return metamethods.raw_field(t, views.unwrap(key))
end

function lua.rawset(t, key, value)
  require_table("rawset", t)
  tables.set(t, views.unwrap(key), value)
  return t
end

function lua.pairs(t)
  require_table("pairs", t)
  return next_field, t, nil
end

---An index that is only known when the kernel runs is taken to be that of a loop, which is unrolled.
function lua.select(which, ...)
  local count = select("#", ...)
  which = demands.constant(which, "the first argument of select")
  if which ~= "#" and (scalars.type(which) ~= "whole" or which == 0 or which < -count) then
    ir.refuse('select takes "#" or the place of an argument, got %s', ir.show(which))
  end
  local last = count > 0 and select(count, ...)
  if (which == "#" or which < 0) and optional.is(last) and last.may_be_absent then
    ir.refuse("the number of these values depends on a branch; return as many on each path")
  end
  return select(which, ...)
end

function lua.unpack(t, first, last)
  if not views.is_view(t) then require_table("unpack", t) end
  local values = {}
  first = demands.constant(first or 1, "a bound of unpack")
  last = last or (views.is_view(t) and t.dimensions[1].extent or tables.length(t))
  last = demands.constant(last, "a bound of unpack")
  if last - first >= views.MOST_ELEMENTS then ir.refuse("unpack gives at most %d values", views.MOST_ELEMENTS) end
  for n = first, last do
    if views.is_view(t) then values[n] = views.unwrap(views.index(t, n)) else values[n] = own_entry(t, n) end
  end
  return unpack(values, first, last)
end

lua["table.unpack"] = lua.unpack

function lua.type(value)
  if optional.is(value) then ir.refuse("the type of this value depends on a branch; compare it with nil") end
  if ir.is_value(value) then return value.type == "bool" and "boolean" or "number" end
  if views.is_view(value) then return "cdata" end
  return getmetatable(value) == inputs.Closure and "function" or type(value)
end

function lua.tonumber(value, base)
  if optional.is(value) then
    local number = lua.tonumber(value.value, base)
    return number and optional.new(value.present, number)
  end
  value = views.unwrap(value)
  if not ir.is_value(value) then return tonumber(value, demands.constant(base, "the base")) end
  if base ~= nil then ir.refuse("tonumber takes no base for a number") end
  if value.type == "int" then return scalars.cast(scalars.cast(value, "float64"), "whole") end
  return value.type ~= "bool" and (value.type:find("int64") and scalars.cast(value, "number") or value) or nil
end

function lua.assert(condition, ...)
  local message = type((...)) == "string" and ... or "assertion failed"
  scalars.check(instructions.truth(condition), function() return message end)
  return optional.is(condition) and condition.value or condition, ...
end

function lua.error(message) lua.assert(false, type(message) == "string" and message or "error was called") end

return lua
