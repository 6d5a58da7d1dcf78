---Metatables in a kernel. Their functions are compiled in place, as any other call is.
local Frame = require "mooncube.kernel.frame"
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local lists = require "mooncube.kernel.lists"
local optional = require "mooncube.kernel.optional"
local tables = require "mooncube.kernel.tables"

local metamethods = {}

---Only a LuaJIT that is built with Lua 5.2's features heeds `__len`, `__pairs` and `__ipairs` on tables.
metamethods.ARE_EXTENDED = #setmetatable({}, { __len = function() return 1 end }) == 1

local LONGEST_CHAIN = 100

---@param value any
---@return table?
function metamethods.metatable(value)
  if lists.is_pick(value) then return lists.metatable(value) end
  if not tables.is_table(value) then return nil end
  if not tables.is_made(value) then return ir.unit.inputs:get("derived", value.input, debug.getmetatable) end
  local metatable = ir.unit.state[value][tables.METATABLE]
  if metatable == nil or tables.is_table(metatable) then return metatable end
  return ir.refuse("which metatable this table has depends on a branch or a loop; give it the same on each path")
end

---Each of a class's functions reaches it by another upvalue. One value must stand for it, or paths could not meet.
---@param outside table
---@return table
local function first_seen(outside)
  local taken = ir.unit.inputs
  for _, earlier in ipairs(taken.metatables) do
    local is_same = rawequal(taken.found[earlier.input], taken.found[outside.input])
    if is_same and taken:get("same", earlier.input, outside.input) then return earlier end
  end
  table.insert(taken.metatables, outside)
  return outside
end

---@param t table
---@param metatable table?
function metamethods.set_metatable(t, metatable)
  tables.put(t, tables.METATABLE, inputs.is_outside(metatable) and first_seen(metatable --[[@as table]]) or metatable)
end

---@param t table
---@param key any
---@return any
function metamethods.raw_field(t, key)
  if not inputs.is_outside(t) or ir.is_value(key) or key == nil then return tables.get(t, key) end
  return ir.unit.inputs:get("raw", t.input, key)
end

---@param value any
---@param event string
---@return any
function metamethods.find(value, event)
  local metatable = metamethods.metatable(optional.is(value) and value.value or value)
  return metatable and metamethods.raw_field(metatable, event)
end

---@param handler any
---@param ... any
---@return any
function metamethods.call(handler, ...)
  local unit, arguments = ir.unit, Frame.pack(...)
  if type(handler) ~= "function" and getmetatable(handler) ~= inputs.Closure then
    ir.refuse("a metamethod must be a function, got %s", ir.show(handler))
  end
  unit.wanted, unit.frame.calls_builtin = 1, false
  return unit.call(handler, arguments)[1]
end

---@param t table
---@return boolean
local function has_numbers_as_keys(t)
  for key in pairs(t) do
    if type(key) == "number" then return true end
  end
  return false
end

---@param t table
---@return boolean
local function is_list(t)
  if tables.is_made(t) then return has_numbers_as_keys(ir.unit.state[t]) end
  return lists.is_pick(t) or ir.unit.inputs:get("derived", t.input, has_numbers_as_keys)
end

---Finds the table or the function that answers for a key, by way of `__index` or `__newindex`.
---@param t any
---@param key any
---@param event string
---@return any target
---@return any handler nil unless it is a function
function metamethods.follow(t, key, event)
  for _ = 1, LONGEST_CHAIN do
    -- Each launch follows `__index` itself, for a constant key of a table from outside.
    local is_followed = event == "__index" and not tables.is_made(t) and not ir.is_value(key)
    local handler = not is_followed and metamethods.find(t, event)
    if not handler then return t end
    -- A key that is only known when the kernel runs goes to the table if that is a list, and else to the handler.
    if ir.is_value(key) and is_list(t) then return t end
    if not ir.is_value(key) then
      local own = metamethods.raw_field(t, key)
      tables.require_present(own)
      if own ~= nil then return t end
    end
    if type(handler) == "function" or getmetatable(handler) == inputs.Closure then return t, handler end
    t = handler
  end
  return ir.refuse("the metatables' %s fields form a loop", event)
end

return metamethods
