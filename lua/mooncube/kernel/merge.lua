---Where paths meet. What differs among their states goes through variables, which each path sets.
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local lists = require "mooncube.kernel.lists"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local tables = require "mooncube.kernel.tables"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

---@alias mc.kernel.State table<integer|table, any>

---@class mc.kernel.Edge
---@field state mc.kernel.State
---@field region mc.kernel.Region takes the assignments
---@field exit? mc.kernel.Statement
---@field results? integer how many it returns, if it does

---What several values have in common. The kinds are: `same` (one `value`), `scalar`, `window` (a view that only moves
---within its array), `small` (a vector or matrix), `table`, `fields`, `pick` (among the same `members`),
---`optional` (`inner` or nil), and `conflict`.
---@class mc.kernel.Form
---@field kind string
---@field [string] any

local merge = {}

---@param a any
---@param b any
---@return boolean
local function is_same(a, b)
  if type(a) == "number" and type(b) == "number" then return (a == b and 1 / a == 1 / b) or (a ~= a and b ~= b) end
  return rawequal(a, b)
end

---@param shown string
---@param value any
---@return mc.kernel.Form
local function conflict(shown, value)
  local text = "holds %s on one path and %s on another; give each type a variable of its own"
  if shown == "false" or value == false then text = text .. ", or use nil for nothing" end
  if shown == ir.show(value) then text = "holds %s that depends on a branch or a loop; use it inside each branch" end
  return { kind = "conflict", message = text:format(shown, ir.show(value)) }
end

---@param view mc.kernel.View
---@return mc.kernel.Form
local function small_form(view)
  if not views.is_small(view) then return conflict(ir.show(view), view) end
  return { kind = "small", shape = views.shape(view), type = views.type(view), shown = ir.show(view) }
end

---The narrowest form that has room for other values too.
---@param value any
---@param state mc.kernel.State
---@param depth? integer given where the tables in a table must be copied too, since they may exist on this path only
---@return mc.kernel.Form
local function widen(value, state, depth)
  local shown = ir.show(value)
  ir.spend()
  if value == nil then return { kind = "optional" } end
  if optional.is(value) then return { kind = "optional", inner = widen(value.value, state, depth) } end
  if scalars.type(value) then return { kind = "scalar", type = scalars.type(value), shown = shown } end
  if views.is_view(value) then return value.array and { kind = "window", view = value } or small_form(value) end
  if lists.is_pick(value) then return { kind = "pick", members = value.members, shown = shown } end
  if tables.is_made(value) then
    if depth == tables.DEEPEST then return conflict(shown, value) end
    return { kind = "table", inner = widen(state[value], state, depth and depth + 1), shown = shown }
  end
  if type(value) ~= "table" or getmetatable(value) ~= tables.Fields then
    return { kind = "conflict", message = type(value) == "table" and value.conflict or nil, shown = shown }
  end
  local fields = {}
  for key, field in pairs(value) do
    local inner = optional.is(field) and field.value or field
    if depth and tables.is_made(inner) then
      fields[key] = widen(field, state, depth)
    elseif depth and getmetatable(field) == inputs.Closure and field.cells then
      fields[key] = conflict(ir.show(field), field)
    else
      fields[key] = { kind = "same", value = field, state = state }
    end
  end
  return { kind = "fields", fields = fields }
end

---@param a mc.kernel.View
---@param b any
---@return boolean
local function differ_only_in_origin(a, b)
  if not views.is_view(b) or a.array ~= b.array or #a.dimensions ~= #b.dimensions then return false end
  for n, mine in ipairs(a.dimensions) do
    local other = b.dimensions[n]
    if mine.axis ~= other.axis or mine.stride ~= other.stride or mine.extent ~= other.extent then return false end
  end
  return true
end

---@param a mc.kernel.Form
---@param b mc.kernel.Form
---@return mc.kernel.Type? nil unless both are scalars, or vectors or matrices of one shape
local function common_type(a, b)
  local is_alike = a.kind == b.kind and table.concat(a.shape or {}, ",") == table.concat(b.shape or {}, ",")
  local joined = ir.unit.is_carrying and types.join_carried or types.join
  return is_alike and a.type and joined(a.type, b.type, ir.unit.options.number) or nil
end

local join

---@param form mc.kernel.Form
---@param value any
---@param state mc.kernel.State
---@param depth integer
---@return mc.kernel.Form
local function join_optional(form, value, state, depth)
  local inner = form.kind ~= "optional" and form or form.inner
  if optional.is(value) then value = value.value end
  if value ~= nil then inner = join(inner or widen(value, state, 0), value, state, depth) end
  if inner.kind ~= "conflict" then return { kind = "optional", inner = inner } end
  return inner.message and inner or conflict(inner.shown, nil)
end

---@param form mc.kernel.Form
---@param value table
---@param state mc.kernel.State
---@param depth integer
---@return mc.kernel.Form
local function join_fields(form, value, state, depth)
  local fields = {}
  for key, field in pairs(form.fields) do fields[key] = join(field, value[key], state, depth + 1) end
  for key, field in pairs(value) do fields[key] = fields[key] or join({ kind = "same" }, field, state, depth + 1) end
  return { kind = "fields", fields = fields }
end

---@param form mc.kernel.Form
---@param value any
---@param state mc.kernel.State
---@param depth integer
---@return mc.kernel.Form
function join(form, value, state, depth)
  if form.kind == "same" then
    if is_same(form.value, value) then return form end
    form = widen(form.value, form.state)
  end
  if form.kind == "fields" then return join_fields(form, value, state, depth) end
  if form.kind == "conflict" then return form.message and form or conflict(form.shown, value) end
  if type(value) == "table" and getmetatable(value) == nil and value.conflict then return widen(value, state) end
  if form.kind == "optional" or value == nil or optional.is(value) then
    return (form.kind == "optional" and value == nil) and form or join_optional(form, value, state, depth)
  end
  if form.kind == "pick" and lists.is_pick(value) and value.members == form.members then return form end
  if form.kind == "window" then
    if differ_only_in_origin(form.view, value) then return form end
    if views.are_two_shared_arrays(form.view, value) then
      return { kind = "conflict", message = views.SHARED_CHOICE }
    end
    if #form.view.dimensions > 0 then return join(small_form(form.view), value, state, depth) end
    form = { kind = "scalar", type = views.type(form.view), shown = "a number" }
  end
  if form.kind == "table" and tables.is_made(value) and depth < tables.DEEPEST then
    local inner = join(form.inner, state[value], state, depth)
    return { kind = "table", inner = inner, shown = form.shown, shares = form.shares }
  end
  local other = views.is_view(value) and small_form(value) or widen(value, state)
  if other.kind == "small" and #other.shape == 0 then other.kind = "scalar" end
  local kind = common_type(form, other)
  if not kind then return conflict(form.shown, value) end
  return { kind = form.kind, type = kind, shape = form.shape, shown = form.shown, shares = form.shares }
end

---Widens a form towards what it came to when the same loop was last translated. That had other values, which must not
---get into this one.
---@param form mc.kernel.Form
---@param last mc.kernel.Form?
---@return mc.kernel.Form
local function resume(form, last)
  if not last or last.kind == "same" or last.kind == "conflict" then return form end
  local wide = form.kind == "same" and widen(form.value, form.state) or form
  if wide.kind == "window" and last.kind == "small" then wide = small_form(wide.view) end
  if last.kind == "optional" then
    local inner = wide.kind ~= "optional" and wide or wide.inner
    inner = inner and resume(inner, last.inner) or (last.inner.type and last.inner)
    return inner and inner.kind ~= "conflict" and { kind = "optional", inner = inner } or form
  end
  if wide.kind ~= last.kind then return form end
  wide.type, wide.shares = common_type(wide, last) or wide.type, wide.shares or last.shares
  wide.inner = wide.inner and resume(wide.inner, last.inner)
  for key, field in pairs(wide.fields and last.fields or {}) do
    local resumed = resume(wide.fields[key] or { kind = "same" }, field)
    if resumed.kind ~= "same" then wide.fields[key] = resumed end
  end
  return wide
end

---@param form mc.kernel.Form?
---@return string
local function signature(form)
  if not form then return "" end
  local texts = { form.kind, form.type or "", tostring(form.shares), signature(form.inner) }
  for _, key in ipairs(inputs.sorted_keys(form.fields or {})) do
    texts[#texts + 1] = tostring(key) .. signature(form.fields[key])
  end
  return "(" .. table.concat(texts, " ") .. ")"
end

---The variables behind a form. `put` reads a value and lists the assignments, which wait until all are read.
---@class mc.kernel.Holder
---@field put fun(value: any, transfer: mc.kernel.Transfer)
---@field get fun(state: mc.kernel.State): any

---@class mc.kernel.Transfer
---@field state mc.kernel.State
---@field sets { [1]: mc.kernel.Variable, [2]: mc.kernel.Statement, [3]: integer }[]
---@field copies { source: table, copy: table, form: mc.kernel.Form }[] of vectors and tables, which Lua would share

---@type table<string, fun(form: mc.kernel.Form, site: string): mc.kernel.Holder>
local holders = {}

---@param form mc.kernel.Form
---@param site string
---@return mc.kernel.Holder
local function hold(form, site) return holders[form.kind](form, site) end

function holders.same(form)
  return { put = function() end, get = function() return form.value end }
end

function holders.conflict(form) return holders.same({ kind = "same", value = { conflict = form.message } }, "") end

function holders.scalar(form)
  local variable = ir.variable(form.type)
  return {
    put = function(value, transfer)
      table.insert(transfer.sets, { variable, scalars.cast(views.unwrap(value), form.type), 0 })
    end,
    get = function() return ir.get(variable) end,
  }
end

function holders.window(form, site)
  local axes = {}
  for axis in ipairs(form.view.origin) do axes[axis] = hold({ kind = "scalar", type = "int" }, site) end
  return {
    put = function(view, transfer)
      for axis, holder in ipairs(axes) do holder.put(view.origin[axis], transfer) end
    end,
    get = function(state)
      local origin = {}
      for axis, holder in ipairs(axes) do origin[axis] = holder.get(state) end
      return views.derive(form.view, origin, form.view.dimensions)
    end,
  }
end

function holders.pick(form, site)
  local offset = hold({ kind = "scalar", type = "int" }, site)
  return {
    put = function(pick, transfer) offset.put(pick.offset, transfer) end,
    get = function(state) return lists.pick(form.members, offset.get(state)) end,
  }
end

function holders.small(form, site)
  local kind = types.join(form.type, ir.unit.decisions[site] or form.type) or form.type
  local variable = ir.variable(kind, math.max(1, views.size(form.shape)))
  variable.site, variable.shares = site, form.shares
  return {
    put = function(view, transfer)
      for place, element in ipairs(views.elements(view)) do
        table.insert(transfer.sets, { variable, scalars.cast(element, kind), place - 1 })
      end
      table.insert(transfer.copies, { source = view.variable or { shares = true }, copy = variable, form = form })
    end,
    get = function() return views.of_variable(variable, form.shape) end,
  }
end

function holders.fields(form, site)
  local keys, fields = inputs.sorted_keys(form.fields), {}
  for _, key in ipairs(keys) do fields[key] = hold(form.fields[key], site .. "." .. tostring(key)) end
  return {
    put = function(value, transfer)
      for _, key in ipairs(keys) do fields[key].put(value[key], transfer) end
    end,
    get = function(state)
      local merged = setmetatable({}, tables.Fields)
      for _, key in ipairs(keys) do merged[key] = fields[key].get(state) end
      return merged
    end,
  }
end

function holders.table(form, site)
  local made, contents = tables.identity(), hold(form.inner, site)
  made.shares, made.site = form.shares, site
  return {
    put = function(value, transfer)
      contents.put(transfer.state[value], transfer)
      table.insert(transfer.copies, { source = value, copy = made, form = form })
    end,
    get = function(state)
      state[made] = contents.get(state)
      return made
    end,
  }
end

function holders.optional(form, site)
  local present, inner = hold({ kind = "scalar", type = "bool" }, site), hold(form.inner, site)
  return {
    put = function(value, transfer)
      local is_optional = optional.is(value)
      present.put(is_optional and value.present or value ~= nil, transfer)
      if is_optional then value = value.value end
      if value ~= nil then inner.put(value, transfer) end
    end,
    get = function(state) return optional.new(present.get(state), inner.get(state)) end,
  }
end

---Notes the variables and tables that a value leads to.
---@param value any
---@param reached table<table, true>
---@param enter fun(made: table) goes on to a table's contents
local function reach(value, reached, enter)
  if optional.is(value) then return reach(value.value, reached, enter) end
  if views.is_view(value) then reached[value.variable or value] = true end
  if type(value) ~= "table" or reached[value] then return end
  reached[value] = true
  if tables.is_made(value) then enter(value) end
  for _, cell in ipairs(getmetatable(value) == inputs.Closure and value.cells or {}) do reach(cell, reached, enter) end
end

---One meeting of paths.
---@class mc.kernel.Meeting
---@field forms table<integer|table, mc.kernel.Form>
---@field keys (integer|table)[]
---@field site string
---@field holders table<integer|table, mc.kernel.Holder>
local Meeting = {}
Meeting.__index = Meeting

---@param state mc.kernel.State of the first path
---@param slots integer[] those that are still needed, in order
---@param site string
---@return mc.kernel.Meeting
function merge.meeting(state, slots, site)
  local forms, reached = {}, {}
  local function enter(made)
    for _, field in pairs(state[made] or {}) do reach(field, reached, enter) end
  end
  for _, slot in ipairs(slots) do
    forms[slot] = { kind = "same", value = state[slot], state = state }
    reach(state[slot], reached, enter)
  end
  for key in pairs(reached) do
    if state[key] then forms[key] = { kind = "same", value = state[key], state = state } end
  end
  return setmetatable({ forms = forms, keys = inputs.sorted_keys(forms), site = site }, Meeting)
end

---Gives a slot a variable from the start, if it holds a scalar.
---@param slot integer
function Meeting:expect_changes(slot)
  local form = self.forms[slot]
  if form and form.kind == "same" and scalars.type(form.value) then self.forms[slot] = widen(form.value, form.state) end
end

---@return table<integer|string, mc.kernel.Form> forms by slot, or by where a table was made
function Meeting:summary()
  local forms = {}
  for _, key in ipairs(self.keys) do forms[type(key) == "number" and key or key.site] = self.forms[key] end
  return forms
end

---@param summary table<integer|string, mc.kernel.Form> of an earlier meeting at the same place
function Meeting:resume(summary)
  for _, key in ipairs(self.keys) do
    self.forms[key] = resume(self.forms[key], summary[type(key) == "number" and key or key.site])
  end
end

---@param state mc.kernel.State of another path
function Meeting:admit(state)
  ir.spend(#self.keys)
  for _, key in ipairs(self.keys) do
    local form = self.forms[key]
    if type(key) == "number" or state[key] then self.forms[key] = join(form, state[key], state, 0) end
  end
end

---@return string # changes whenever a form does
function Meeting:signature()
  local texts = {}
  for n, key in ipairs(self.keys) do texts[n] = signature(self.forms[key]) end
  return table.concat(texts)
end

function Meeting:allocate()
  self.holders = {}
  for _, key in ipairs(self.keys) do
    self.holders[key] = hold(self.forms[key], self.site .. "/" .. (type(key) == "number" and key or "table"))
  end
end

---Where Lua would leave two names on one vector or table, and this has copied it, neither may be written any more.
---@param transfer mc.kernel.Transfer
function Meeting:mark_sharing(transfer)
  if #transfer.copies == 0 then return end
  local kept, copied = {}, {}
  local function keep(form)
    if not form then return end
    if form.kind ~= "same" then
      for _, part in pairs(form.fields or { form.inner }) do keep(part) end
    end
    local values = form.kind == "same" and getmetatable(form.value) == tables.Fields and form.value or { form.value }
    for _, value in pairs(values) do reach(value, kept, function(made) keep(self.forms[made]) end) end
  end
  for _, key in ipairs(self.keys) do keep(type(key) == "number" and self.forms[key] or nil) end
  for _, entry in ipairs(transfer.copies) do copied[entry.source] = (copied[entry.source] or 0) + 1 end
  for _, entry in ipairs(transfer.copies) do
    if entry.source.shares or kept[entry.source] or copied[entry.source] > 1 then
      entry.source.shares, entry.copy.shares, entry.form.shares = true, true, true
    end
  end
end

---@param edge mc.kernel.Edge
function Meeting:arrive(edge)
  local transfer = { state = edge.state, sets = {}, copies = {} }
  ir.within(edge.region, function()
    for _, key in ipairs(self.keys) do
      if type(key) == "number" or edge.state[key] then self.holders[key].put(edge.state[key], transfer) end
    end
    for _, set in ipairs(transfer.sets) do ir.set(unpack(set)) end
  end)
  self:mark_sharing(transfer)
end

---@return mc.kernel.State
function Meeting:depart()
  local state = {}
  for _, key in ipairs(self.keys) do state[key] = self.holders[key].get(state) end
  return state
end

---@param edges mc.kernel.Edge[]
---@param slots integer[]
---@param site string
---@return mc.kernel.State
function merge.edges(edges, slots, site)
  if #edges == 1 then return edges[1].state end
  local meeting = merge.meeting(edges[1].state, slots, site)
  for n = 2, #edges do meeting:admit(edges[n].state) end
  meeting:allocate()
  for _, edge in ipairs(edges) do meeting:arrive(edge) end
  return meeting:depart()
end

return merge
