---Picks an entry of a short list by an index that is only known when the kernel runs, with a chain of `where`.
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local apply = scalars.apply

local choices = {}

---@alias mc.kernel.Entries { first: integer, last: integer, [integer]: any }

---@param entries mc.kernel.Entries
---@param change fun(entry: any): any
---@return mc.kernel.Entries # with nil left as it is
function choices.map(entries, change)
  local changed = { first = entries.first, last = entries.last }
  for n = entries.first, entries.last do
    if entries[n] ~= nil then changed[n] = change(entries[n]) end
  end
  return changed
end

---@param entries mc.kernel.Entries
---@param test fun(entry: any, sample: any): any
---@return any sample the first that is not nil, if all of those pass the test
function choices.all(entries, test)
  local sample
  for n = entries.first, entries.last do
    if sample == nil then sample = entries[n] end
    if entries[n] ~= nil and not test(entries[n], sample) then return nil end
  end
  return sample
end

---@param entry any
---@param sample any
---@return any
function choices.is_scalar_like(entry, sample) return types.join(scalars.type(entry), scalars.type(sample)) end

---@param entry any
---@param sample any
---@return boolean
local function is_vector_like(entry, sample)
  return views.is_view(entry) and views.is_small(entry) and types.join(views.type(entry), views.type(sample)) ~= nil
    and views.show_shape(views.shape(entry)) == views.show_shape(views.shape(sample))
end

---@param entry any
---@param sample any
---@return boolean
local function is_another_shared_array(entry, sample)
  return rawequal(entry, sample) or views.are_two_shared_arrays(entry, sample)
end

---@param index mc.kernel.Integer
---@param entries mc.kernel.Entries of scalars
---@return mc.kernel.Scalar
local function pick_scalar(index, entries)
  local picked
  for n = entries.first, entries.last do
    if entries[n] ~= nil then
      picked = picked == nil and scalars.cast(entries[n]) or apply("where", apply("eq", index, n), entries[n], picked)
    end
  end
  return picked
end

---Lua would give one of the vectors itself. This is a copy, so from now on neither may be written.
---@param index mc.kernel.Integer
---@param entries mc.kernel.Entries
---@param shape integer[]
---@return mc.kernel.View
local function pick_vector(index, entries, shape)
  local elements = {}
  views.each(shape, function(offsets, place)
    elements[place] = pick_scalar(index, choices.map(entries, function(view)
      if view.variable then view.variable.shares = true end
      return views.read(view, offsets)
    end))
  end)
  local copy = views.new(shape, elements)
  if views.is_view(copy) then copy.variable.shares = true end
  return copy
end

local CONFLICT = "is picked by an index that is not known until the kernel runs, so the list must hold only numbers, "
  .. "only booleans, only tables or only vectors of one shape; use an array"

---@param index mc.kernel.Integer
---@param entries mc.kernel.Entries
---@param pick_other fun(entries: mc.kernel.Entries): any gives nil if they are not tables either
---@return any # a value with a `conflict` if they have nothing in common
function choices.pick(index, entries, pick_other)
  local presence, is_certain = { first = entries.first, last = entries.last }, true
  for n = entries.first, entries.last do
    presence[n] = optional.is(entries[n]) and entries[n].present or entries[n] ~= nil
    is_certain = is_certain and presence[n] == true
  end
  entries = choices.map(entries, function(entry)
    if optional.is(entry) then return entry.value end
    return entry
  end)
  local picked = choices.all(entries, rawequal)
  if picked == nil and choices.all(entries, is_another_shared_array) then return { conflict = views.SHARED_CHOICE } end
  local vector = picked == nil and choices.all(entries, is_vector_like)
  if choices.all(entries, choices.is_scalar_like) ~= nil then
    picked = pick_scalar(index, entries)
  elseif picked == nil then
    picked = vector and pick_vector(index, entries, views.shape(vector)) or pick_other(entries)
  end
  if picked == nil then return { conflict = CONFLICT } end
  return is_certain and picked or optional.new(pick_scalar(index, presence) --[[@as any]], picked)
end

return choices
