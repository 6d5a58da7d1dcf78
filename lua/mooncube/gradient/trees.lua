---Arrays in nested tables, such as a network's layers.
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local launch = require "mooncube.kernel.launch"
local spatial_tree = require "mooncube.spatial.tree"
local tape = require "mooncube.gradient.tape"
local volume = require "mooncube.volume.volume"

local trees = {}

local DEEPEST = 64

---A float array, and the keys that lead to it.
---@alias mc.Leaf { array: mc.Array, path: any[] }

---@class mc.Leaves
---@field [integer] mc.Leaf
---@field parents table<table, table<table, true>> for each table of the tree, those that refer to it

---@param a any
---@param b any
---@return boolean
local function comes_before(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  return type(a) == "number" and a < b or type(a) ~= "number" and tostring(a) < tostring(b)
end

---The float arrays of a tree, in the order of their keys. A reference back to an enclosing table is not followed.
---@param operation string
---@param tree any
---@param of_any_type? boolean whether the other arrays count too
---@return mc.Leaves
function trees.leaves(operation, tree, of_any_type)
  local parents = {}
  local leaves, path, entered = { parents = parents }, {}, {}
  local function visit(value)
    if handle.is_array(value) and handle.describe(operation, value) and (of_any_type or tape.is_float(value)) then
      leaves[#leaves + 1] = { array = value, path = { unpack(path) } }
    end
    if type(value) ~= "table" or entered[value] then return end
    if launch.is_kernel(value) or spatial_tree.is_constant(value) then return end
    if #path == DEEPEST then errors.raise(operation, "tables nest more than %d deep", DEEPEST) end
    local keys, before = {}, #leaves
    for key, entry in next, value do
      if type(entry) == "table" or type(entry) == "cdata" then keys[#keys + 1] = key end
      if type(entry) == "table" then
        parents[entry] = parents[entry] or {}
        parents[entry][value] = true
      end
    end
    table.sort(keys, comes_before)
    entered[value] = true
    for _, key in ipairs(keys) do
      path[#path + 1] = key
      visit(rawget(value, key))
      path[#path] = nil
    end
    entered[value] = #leaves == before -- one with no arrays need not be searched again
  end
  visit(tree)
  return leaves
end

---@param tree any
---@param path any[]
---@return any # nil if the path leads nowhere
function trees.at(tree, path)
  for _, key in ipairs(path) do tree = type(tree) == "table" and rawget(tree, key) or nil end
  return tree
end

---@param path any[]
---@return string # such as `[2].weights`
function trees.show(path)
  local steps = {}
  for n, key in ipairs(path) do steps[n] = type(key) == "string" and "." .. key or ("[%s]"):format(tostring(key)) end
  return table.concat(steps)
end

---@param original table
---@return table
local function copy(original)
  local copied = {}
  for key, value in next, original do copied[key] = value end
  return setmetatable(copied, getmetatable(original))
end

---@param tree any
---@param leaves mc.Leaves
---@param values any[]
---@param new_table fun(original: table): table
---@return any
local function rebuild(tree, leaves, values, new_table)
  local root, is_new = { tree }, {}
  for n, leaf in ipairs(leaves) do
    local parent, place, original = root, 1, tree
    for _, key in ipairs(leaf.path) do
      if not is_new[rawget(parent, place)] then rawset(parent, place, new_table(original)) end
      parent, place, original = rawget(parent, place), key, rawget(original, key)
      is_new[parent] = true
    end
    rawset(parent, place, values[n])
  end
  return root[1]
end

---The tree with other values for its leaves. Only the tables that lead to them are copied, also by a reference back.
---@param tree any
---@param leaves mc.Leaves
---@param values any[]
---@return any
function trees.replace(tree, leaves, values)
  local originals, copies, first_copy = {}, {}, {}
  local function new_table(original)
    local copied = copy(original)
    originals[#originals + 1], copies[#copies + 1] = original, copied
    first_copy[original] = first_copy[original] or copied
    return copied
  end
  local root = rebuild(tree, leaves, values, new_table)
  for _, original in ipairs(originals) do
    for parent in pairs(leaves.parents[original] or {}) do
      if not first_copy[parent] then new_table(parent) end
    end
  end
  for _, copied in ipairs(copies) do
    for key, value in next, copied do rawset(copied, key, first_copy[value] or value) end
  end
  return root
end

---The same with nothing but those values, apart from a volume's geometry.
---@param tree any
---@param leaves mc.Leaves
---@param values any[]
---@return any
function trees.like(tree, leaves, values)
  if #leaves == 0 then return type(tree) == "table" and not getmetatable(tree) and {} or nil end
  return rebuild(tree, leaves, values, function(original)
    return volume.is_volume(original) and copy(original) or {}
  end)
end

return trees
