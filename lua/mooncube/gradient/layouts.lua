---Where a view's elements lie in its storage. Gradients belong to storages, so views need no rules: only these.
local check = require "mooncube.core.check"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"

jit.off(true, true) -- no two passes through this code are alike, so compiling it costs more than it saves

local C = native.C

---@class mc.Layout
---@field shape integer[]
---@field strides integer[] 0 along an axis of one element
---@field offset integer
---@field __index? mc.Layout itself, in one that is the metatable of those at other offsets

local layouts = {}

local storage = ffi.new("mc_storage_info")

---Describes the storage in a slot that the next call overwrites.
---@param a mc.Array
---@return any info a C `mc_storage_info`
function layouts.storage(a)
  native.check("grad", C.mc_storage_describe(a, storage))
  return storage
end

---@param a mc.Array
---@return mc.Layout
function layouts.of(a)
  local shape, given, strides = handle.shape("grad", a), handle.describe("grad", a).strides, {}
  for axis, extent in ipairs(shape) do strides[axis] = extent > 1 and tonumber(given[axis - 1]) or 0 end
  return { shape = shape, strides = strides, offset = tonumber(layouts.storage(a).offset) }
end

---What views share that differ only in their offsets and elements. It serves as the metatable of their sources.
---@class mc.Form
---@field layout mc.Layout at the offset 0
---@field dtype mc.Dtype
---@field device string
---@field is_float boolean
---@field kind string equal for forms of one shape, type and device
---@field size integer
---@field count integer of elements in the storage

local described, describe_form = ffi.new("mc_form") --[[@as any]], C.mc_form_describe
local key, forms = described.key, setmetatable({}, { __mode = "v" })

---@param a mc.Array
---@return mc.Form form
---@return any info a C `mc_form`, which the next call overwrites
function layouts.form(a)
  native.check("grad", describe_form(a, described))
  local name = ffi.string(key, described.key_size)
  local form = forms[name]
  if not form then
    form = { layout = layouts.of(a), dtype = a.dtype, device = a.device, count = tonumber(key[0]), is_source = true }
    form.size, form.is_float = tonumber(handle.describe("grad", a).size), form.dtype:find("^float") ~= nil
    form.kind = form.dtype .. form.device .. " " .. table.concat(form.layout.shape, " ")
    form.layout.offset, form.layout.__index, form.__index, forms[name] = 0, form.layout, form, form
  end
  return form, described
end

---@param form mc.Form
---@param offset integer
---@return mc.Layout
function layouts.at(form, offset)
  return offset == 0 and form.layout or setmetatable({ offset = offset }, form.layout)
end

---@param count integer
---@return mc.Layout
function layouts.line(count) return { shape = { count }, strides = { count > 1 and 1 or 0 }, offset = 0 } end

---@param a mc.Layout
---@param b mc.Layout
---@return boolean
function layouts.are_equal(a, b)
  if rawequal(a, b) then return true end
  if #a.shape ~= #b.shape or a.offset ~= b.offset then return false end
  for axis, extent in ipairs(a.shape) do
    if extent ~= b.shape[axis] or a.strides[axis] ~= b.strides[axis] then return false end
  end
  return true
end

---Whether it reaches each of a storage's `count` elements once. Only broadcasting repeats an element.
---@param layout mc.Layout
---@param count integer
---@return boolean
function layouts.covers(layout, count)
  local size = 1
  for axis, extent in ipairs(layout.shape) do
    if extent > 1 and layout.strides[axis] == 0 then return false end
    size = size * extent
  end
  return size == count
end

---The least and the greatest offset that it reaches without steps of whole periods.
---@param layout mc.Layout
---@param period integer
---@return integer
---@return integer
local function span(layout, period)
  local low, high = layout.offset, layout.offset
  for axis, extent in ipairs(layout.shape) do
    local reach = layout.strides[axis] % period == 0 and 0 or (extent - 1) * layout.strides[axis]
    low, high = low + math.min(reach, 0), high + math.max(reach, 0)
  end
  return low, high
end

---Whether two views of a storage plainly have no element in common, as two of its rows or two of its columns.
---@param a mc.Layout
---@param b mc.Layout
---@param count integer of elements in the storage
---@return boolean
function layouts.are_apart(a, b, count)
  for _, stride in ipairs({ count, unpack(a.strides) }) do
    local period = math.max(math.abs(stride), 1)
    local low, high = span(a, period)
    local other_low, other_high = span(b, period)
    local distance = (other_low - low) % period
    if distance > high - low and distance + other_high - other_low < period then return true end
  end
  return false
end

---@param values mc.Array of the shape of a layout that covers its storage
---@param layout mc.Layout
---@return mc.Array line the values in the order of memory
function layouts.flatten(values, layout)
  local order, strides = {}, layout.strides
  for axis, stride in ipairs(strides) do
    order[axis], values = axis, stride < 0 and values:flip(axis) or values
  end
  table.sort(order, function(a, b) return math.abs(strides[a]) > math.abs(strides[b]) end)
  return values:permute(order):flatten()
end

---@param line mc.Array a value for each element of a storage
---@param layout mc.Layout
---@return mc.Array
function layouts.view(line, layout)
  local out, strides = handle.new(), ffi.new("int64_t[?]", #layout.strides, layout.strides)
  native.call("grad", C.mc_restride, line, check.shape("grad", layout.shape), strides, layout.offset, out)
  return out
end

---The same values by another layout. `from` covers the storage.
---@param values mc.Array
---@param from mc.Layout
---@param to mc.Layout
---@return mc.Array
function layouts.convert(values, from, to)
  return layouts.are_equal(from, to) and values or layouts.view(layouts.flatten(values, from), to)
end

---Undoes broadcasting: sums the axes that `shape` lacks, or has only one element along.
---@param values mc.Array
---@param shape integer[]
---@return mc.Array
function layouts.sum_to(values, shape)
  local own, summed, differs = values.shape, {}, false
  for axis, extent in ipairs(own) do
    local wanted = shape[axis - #own + #shape]
    if extent ~= 1 and (wanted or 1) == 1 then summed[#summed + 1] = axis end
    differs = differs or extent ~= wanted
  end
  if not differs and #own == #shape then return values end
  if #summed > 0 then values = values:sum(summed, { keepdims = true }) end
  return (#own > #shape and values:reshape({ unpack(values.shape, #own - #shape + 1) }) or values):broadcast(shape)
end

return layouts
