---Keeps the entry of an ordinary operation in little memory: one list, with its arrays on a shelf in C.
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local new_list = require "table.new"

jit.off(true, true) -- no two passes through this code are alike, so compiling it costs more than it saves

local C, is_array = native.C, handle.is_array
local shelve, take, free = C.mc_shelve, C.mc_shelf_take, C.mc_shelf_free
local Pointers, made = ffi.typeof("mc_array *[?]"), ffi.new("mc_shelf *[1]")
local ConstantPointers = ffi.typeof("const mc_array *[?]")

---What the entries of one kind of operation share.
---@class mc.Recipe
---@field rule mc.Rule
---@field again? fun(x: any[], y: mc.Array[]): mc.Array, ... the operation on other operands, which are tracked and may
---be float64, for a replay; `y` are the first results

---After the four fields below come the operands and then the results: each a source, UNTRACKED or a plain value.
---@alias mc.PackedEntry any[]

local USERS, RECIPE, SHELF, OPERANDS, FIELDS = 0, 1, 2, 3, 3
local UNTRACKED = {}

local entries = { USERS = USERS }

---@param recipe mc.Recipe
---@param values any[] the operands and then the results; no array is pinned
---@param count integer of the operands
---@param sources table<integer, mc.Source> by place in `values`
---@return mc.PackedEntry
function entries.pack(recipe, values, count, sources)
  local packed, pointers, arrays = new_list(FIELDS + #values, 0), ConstantPointers(#values), 0
  for n, value in ipairs(values) do
    packed[FIELDS + n] = value
    if is_array(value) then
      pointers[arrays], arrays, packed[FIELDS + n] = value, arrays + 1, sources[n] or UNTRACKED
    end
  end
  native.call("grad", shelve, pointers, arrays, made)
  packed[USERS], packed[RECIPE], packed[SHELF], packed[OPERANDS] = 0, recipe, ffi.gc(made[0], free), count
  return packed
end

---@param packed mc.PackedEntry
---@return mc.Recipe recipe
---@return any[] values with new handles
---@return integer count
---@return table<integer, mc.Source> sources
function entries.unpack(packed)
  local values, sources, pointers, arrays = {}, {}, Pointers(#packed), 0
  for n = 1, #packed - FIELDS do
    local item = packed[FIELDS + n]
    local model = type(item) == "table" and getmetatable(item)
    sources[n], values[n] = model and model.is_source and item or nil, item
    if sources[n] or rawequal(item, UNTRACKED) then
      values[n] = handle.new()
      pointers[arrays], arrays = values[n], arrays + 1
    end
  end
  native.call("grad", take, packed[SHELF], pointers)
  return packed[RECIPE], values, packed[OPERANDS], sources
end

---@param packed mc.PackedEntry
function entries.free(packed)
  free(ffi.gc(packed[SHELF], nil))
  packed[SHELF] = false
end

return entries
