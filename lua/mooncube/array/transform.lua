---An operation between each element and a scalar: everywhere, at listed positions, or with a scalar for each sub-array.
local access = require "mooncube.array.access"
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local elementwise = require "mooncube.array.elementwise"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local native = require "mooncube.core.native"
local sequence = require "mooncube.array.sequence"
local view = require "mooncube.array.view"

local C, raise = native.C, errors.raise

local api = {}

local NAME = "transform"
local OPTIONS = check.names("out", "at", "along", "params")

---@param shape integer[]
---@return string
local function show_shape(shape) return "{" .. table.concat(shape, ", ") .. "}" end

---@param a mc.Array
---@return integer
local function dtype_of(a)
  return tonumber(handle.describe(NAME, a).dtype) --[[@as integer]]
end

---Lua numbers as an array on the device of `a`, in the type that each would take beside `a` by itself.
---@param a mc.Array
---@param numbers any
---@return mc.Array
local function typed_like(a, numbers)
  local device, dtype = handle.describe(NAME, a).device, dtype_of(a)
  if a.dtype:find("^float") then return (create.from_nested(NAME, numbers, dtype, device)) end
  local given = create.from_nested(NAME, numbers, nil, C.MC_CPU)
  local widened = a.dtype:find("^uint[36]") and dtype or tonumber(C.mc_promote(dtype, C.MC_INT32))
  for _, name in ipairs(given.dtype == "float64" and { check.dtype_names[widened], "int64" } or {}) do
    local integers = given:astype(name)
    if integers:eq(given):all() then return (integers:to(a.device)) end
  end
  return (given:to(a.device))
end

---One scalar for each sub-array that spans the axes `along`, shaped to broadcast against `a`.
---@param a mc.Array
---@param scalars any
---@param along any
---@return mc.Array
local function spread_along(a, scalars, along)
  local spanned, kept, spread, count = check.axes(NAME, along, a.ndim), {}, {}, 1
  for axis, extent in ipairs(a.shape) do
    spread[axis] = spanned[axis] and 1 or extent
    count = count * spread[axis]
    if not spanned[axis] then kept[#kept + 1] = extent end
  end
  if not handle.is_array(scalars) then scalars = typed_like(a, scalars) end
  local given = show_shape(scalars.shape)
  local is_flat_list = scalars.ndim <= 1 and scalars.size == count
  if not is_flat_list and given ~= show_shape(kept) and given ~= show_shape(spread) then
    raise(NAME, "expected scalars of shape %s for the %s, got shape %s", show_shape(kept), handle.show(a), given)
  end
  return (view.reshape(NAME, scalars, spread))
end

---@param a mc.Array
---@param out any
local function check_out(a, out)
  if handle.describe(NAME, out).readonly then raise(NAME, "out, the %s, is read-only", handle.show(out)) end
  if show_shape(out.shape) ~= show_shape(a.shape) then
    raise(NAME, "out, the %s, does not match the %s", handle.show(out), handle.show(a))
  end
  if out.device ~= a.device then raise(NAME, "out is on %s, but the array is on %s", out.device, a.device) end
end

---@param x mc.Array what `op` was given
---@param result any what it gave
---@return mc.Array result of the shape of `x`, perhaps a view of something else
local function checked_result(x, result)
  if type(result) == "number" or type(result) == "boolean" then
    result = type(result) == "number" and typed_like(x, result) or create.api.array(result, { device = x.device })
  end
  if not handle.is_array(result) then raise(NAME, "the operation must give an array, got %s", errors.show(result)) end
  if result.device ~= x.device then raise(NAME, "the result is on %s, not %s", result.device, x.device) end
  local spread = handle.new()
  native.call(NAME, C.mc_broadcast, result, check.shape(NAME, x.shape), spread)
  return spread
end

---What `put` would make of a copy of `a`, with no write that a gradient could not follow.
---@param a mc.Array
---@param at mc.Array
---@param values mc.Array
---@return mc.Array
local function with_entries(a, at, values)
  if at.size == 0 then return a:copy() end
  local options = { dtype = "int64", device = a.device }
  local entries = create.api.zeros(a.shape, options)
  local numbers = sequence.api.arange(1, at.size, 1, options):reshape(at.shape)
  indexing.put(NAME, entries, at, C.MC_FLAT, numbers, false)
  return entries:where(indexing.take(NAME, values, entries:maximum(1), C.MC_FLAT), a)
end

---Applies `op(x, scalar, ...params)` to the elements of `a`. `op` is an elementwise function's name, or a Lua function,
---which is called once, on arrays. The result goes to `out`, which may be `a`, or else to a new array.
---`at` lists flat row-major positions: a repeat applies once, and the other elements stay as they are.
---With `along`, `scalar` holds one value for each sub-array that spans those axes.
---@param op string|function
---@param a mc.Array
---@param scalar mc.Scalar|table
---@param options? { out?: mc.Array, at?: mc.Indices, along?: integer|integer[], params?: any[] }
---@return mc.Array
function api.transform(op, a, scalar, options)
  options = check.options(NAME, options, OPTIONS)
  local fn = type(op) == "function" and op or check.choice(NAME, "operation", op, elementwise.functions)
  local device = handle.describe(NAME, a).device
  local out, at, params = options.out, options.at, options.params == nil and {} or options.params
  local has_out, has_at, has_along = type(out) ~= "nil", type(at) ~= "nil", type(options.along) ~= "nil"
  local param_count = indexing.list_length(NAME, "params", params)
  if has_out then check_out(a, out) end
  if has_along then
    scalar = spread_along(a, scalar, options.along)
  elseif type(scalar) == "table" or (handle.is_array(scalar) and scalar.size ~= 1) then
    raise(NAME, "expected one scalar, got %s; `along` takes one for each sub-array", errors.show(scalar))
  elseif handle.is_array(scalar) then
    scalar = view.reshape(NAME, scalar --[[@as mc.Array]], {})
  end

  local x = a:readonly()
  if has_at then
    at = indexing.as_array(NAME, at, nil, device)
    x = indexing.take(NAME, a, at, C.MC_FLAT)
    if has_along then scalar = indexing.take(NAME, scalar:broadcast(a.shape), at, C.MC_FLAT) end
  end
  local result = checked_result(x, fn(x, scalar, unpack(params, 1, param_count)))

  if has_at and not has_out and (native.is_tracked(a) or native.is_tracked(result)) then
    out = with_entries(a, at --[[@as mc.Array]], result)
  elseif has_at then
    if not has_out then out = a:astype(check.dtype_names[tonumber(C.mc_promote(dtype_of(a), dtype_of(result)))]) end
    indexing.put(NAME, out, at, C.MC_FLAT, result, false)
  elseif has_out then
    access.assign(NAME, out, result)
  else
    out = result:copy()
  end
  return out
end

return { api = api }
