---Lua's basic functions in a kernel.
local demands = require "mooncube.kernel.demands"
local inputs = require "mooncube.kernel.inputs"
local instructions = require "mooncube.kernel.instructions"
local ir = require "mooncube.kernel.ir"
local merge = require "mooncube.kernel.merge"
local scalars = require "mooncube.kernel.scalars"
local tables = require "mooncube.kernel.tables"
local views = require "mooncube.kernel.views"

---@type table<string|function, function>
local lua = {}

---@param name string
---@param value any
local function require_table(name, value)
  if tables.is_table(value) then return end
  local advice = views.is_view(value) and "; write `for i = 1, #a do`" or ""
  ir.refuse("%s takes only a table of fixed form in a kernel, not %s%s", name, ir.show(value), advice)
end

---@param t table
---@param index integer
---@return integer?
---@return any
local function next_entry(t, index)
  local value = tables.get(t, index + 1)
  if merge.is_optional(value) then ir.refuse("the length of this table depends on a branch or a loop; use an array") end
  if value ~= nil then return index + 1, value end
end

---@param t table
---@param previous any
---@return any
---@return any
local function next_field(t, previous)
  local keys, place = tables.keys(t), 1
  for n, key in ipairs(keys) do
    if key == previous then place = n + 1 end
  end
  local value = tables.get(t, keys[place])
  if merge.is_optional(value) then ir.refuse("the fields of this table depend on a branch or a loop") end
  return keys[place], value
end

lua[next_entry], lua[next_field] = next_entry, next_field

function lua.ipairs(t)
  require_table("ipairs", t)
  return next_entry, t, 0
end

function lua.pairs(t)
  require_table("pairs", t)
  return next_field, t, nil
end

function lua.select(which, ...) return select(demands.constant(which, "the first argument of select"), ...) end

function lua.unpack(t, first, last)
  if not views.is_view(t) then require_table("unpack", t) end
  local values = {}
  first = demands.constant(first or 1, "a bound of unpack")
  last = demands.constant(last or (views.is_view(t) and t.dimensions[1].extent or tables.length(t)), "a bound of unpack")
  if last - first >= views.MOST_ELEMENTS then ir.refuse("unpack gives at most %d values", views.MOST_ELEMENTS) end
  for n = first, last do
    if views.is_view(t) then values[n] = views.unwrap(views.index(t, n)) else values[n] = tables.get(t, n) end
  end
  return unpack(values, first, last)
end

function lua.type(value)
  if merge.is_optional(value) then ir.refuse("the type of this value depends on a branch; compare it with nil") end
  if ir.is_value(value) then return value.type == "bool" and "boolean" or "number" end
  if views.is_view(value) then return "cdata" end
  return getmetatable(value) == inputs.Closure and "function" or type(value)
end

function lua.tonumber(value)
  value = views.unwrap(value)
  if not ir.is_value(value) then return tonumber(value) end
  return value.type ~= "bool" and (value.type:find("int64") and scalars.cast(value, "number") or value) or nil
end

function lua.assert(condition, message, ...)
  scalars.check(instructions.truth(condition), function() return type(message) == "string" and message or "assertion failed" end)
  return merge.is_optional(condition) and condition.value or condition, message, ...
end

function lua.error(message)
  lua.assert(false, message)
end

return lua
