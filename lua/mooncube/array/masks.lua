---Arrays of bools as indices: `a[mask]` and `a[mask] = values`.
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local native = require "mooncube.core.native"
local sequence = require "mooncube.array.sequence"

local C, describe = native.C, handle.describe

local masks = {}

---@param key any
---@return boolean
function masks.is_mask(key) return handle.is_array(key) and describe("index", key).dtype == C.MC_BOOL end

---@param a mc.Array
---@param mask mc.Array
---@return integer[] shape of one entry: the axes of `a` after those of the mask
local function entry_shape(a, mask)
  local shape, leading = a.shape, mask.shape
  for axis, extent in ipairs(leading) do
    if shape[axis] ~= extent then
      errors.raise("index", "a mask must have the shape of the %s, or of its first axes, but is an %s", handle.show(a),
        handle.show(mask))
    end
  end
  if mask.device ~= a.device then
    errors.raise("index", "the array is on %s, but the mask is on %s", a.device, mask.device)
  end
  return { unpack(shape, #leading + 1) }
end

---@param a mc.Array
---@param mask mc.Array
---@return mc.Array indices for `take` and `put`
---@return integer axis from 0, or `C.MC_FLAT`
local function locate(a, mask)
  local shape, found, size = entry_shape(a, mask), mask:find(), 1
  if mask.ndim == 1 then return found, 0 end
  if #shape == 0 then return found, C.MC_FLAT end
  for _, extent in ipairs(shape) do size = size * extent end
  local within = sequence.api.arange(1, size, 1, { dtype = "int64", device = a.device })
  return ((found:unsqueeze(2) - 1) * size + within):reshape({ found.size, unpack(shape) }), C.MC_FLAT
end

---@param a mc.Array
---@param mask mc.Array
---@return mc.Array
function masks.pick(a, mask) return (indexing.take("index", a, locate(a, mask))) end

---@param a mc.Array
---@param mask mc.Array
---@param values any
function masks.write(a, mask, values)
  if type(values) == "table" or handle.is_array(values) then
    local indices, axis = locate(a, mask)
    return indexing.put("index", a, indices, axis, values, false)
  end
  -- One number needs no list of positions, which is large and makes a GPU wait.
  for _ in ipairs(entry_shape(a, mask)) do mask = mask:unsqueeze(-1) end
  local target = describe("index", a)
  local value = create.full("index", {}, values, tonumber(target.dtype) --[[@as integer]], target.device)
  native.call("index", C.mc_assign, a, mask:where(value, a))
end

return masks
