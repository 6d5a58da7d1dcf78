---Gives the Lua numbers that an unrolled loop carries the types that they would have in a rolled one, where they do
---not yield to narrower floats. They may be in variables, in tables' fields, or in vectors.
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local tables = require "mooncube.kernel.tables"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local carried = {}

---A slot, and then the keys that lead from it to a number.
---@class mc.kernel.Path
---@field type mc.kernel.Type that the number must have
---@field [integer] any

---@param value any
---@return any
local function present(value) return optional.is(value) and value.value or value end

---@param state mc.kernel.State
---@param value any
---@return table? # a table's fields, or the upvalues that a closure has made
local function contents(state, value)
  if tables.is_made(value) then return state[value] end
  return getmetatable(value) == inputs.Closure and value.cells or nil
end

---@param value any
---@param path mc.kernel.Path
---@param depth integer of `value` on the path
---@return any
local function widened(value, path, depth)
  if optional.is(value) then
    local inner = widened(value.value, path, depth)
    return rawequal(inner, value.value) and value or optional.new(value.present, inner)
  end
  if depth == #path then
    local kind = types.join(scalars.type(value), path.type)
    return kind and scalars.cast(value, kind) or value
  end
  local state, key = ir.unit.state, path[depth + 1]
  local old = contents(state, value)
  local field = old and widened(old[key], path, depth + 1)
  if old and tables.is_made(value) and not rawequal(field, old[key]) then
    state[value] = tables.copy_fields(old)
    state[value][key] = field
  end
  return value
end

---Widens what earlier attempts have found to need it.
---@param site string of the loop
function carried.widen(site)
  local state = ir.unit.state
  for _, path in ipairs(ir.unit.decisions[site] or {}) do state[path[1]] = widened(state[path[1]], path, 1) end
end

---@param old mc.kernel.Type?
---@param new mc.kernel.Type?
---@return mc.kernel.Type? nil unless the old one has yielded
local function kept_type(old, new)
  local kind = types.join_carried(old, new, ir.unit.options.number)
  return kind ~= types.join(old, new) and kind or nil
end

---@param before mc.kernel.State
---@param after mc.kernel.State
---@return boolean # false if tables have at most gained fields, so that none needs a visit
local function replaces_a_field(before, after)
  for key, fields in pairs(before) do
    local later = after[key]
    if later and not rawequal(later, fields) and tables.is_made(key) then
      for name, old in pairs(fields) do
        if not rawequal(old, later[name]) then return true end
      end
    end
  end
  return false
end

---Asks for another attempt if a round has narrowed a number.
---@param site string
---@param slots integer[]
---@param before mc.kernel.State
---@param after mc.kernel.State
function carried.compare(site, slots, before, after)
  local decisions, keys, seen = ir.unit.decisions, {}, {}
  local has_replaced = replaces_a_field(before, after)
  local function visit(key, old, new)
    old, new, keys[#keys + 1] = present(old), present(new), key
    local kind, fields = kept_type(scalars.type(old), scalars.type(new)), contents(before, old)
    local variable = views.is_view(old) and views.is_view(new) and old.variable
    if kind then
      decisions[site] = decisions[site] or {}
      table.insert(decisions[site], { type = kind, unpack(keys) })
      ir.restart_later()
    elseif variable and variable.site then
      kind = kept_type(variable.type, views.type(new))
      if kind and decisions[variable.site] ~= kind then
        ir.decide(variable.site, kind)
        ir.restart_later()
      end
    elseif fields and not seen[old] and (has_replaced or not rawequal(old, new)) then
      local later = contents(after, new) or {}
      seen[old] = true
      for _, name in ipairs(inputs.sorted_keys(fields)) do
        if type(later[name]) == "table" then visit(name, fields[name], later[name]) end
      end
    end
    keys[#keys] = nil
  end
  for _, slot in ipairs(slots) do visit(slot, before[slot], after[slot]) end
end

return carried
