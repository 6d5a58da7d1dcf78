---Making arrays.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local scalar = require "mooncube.core.scalar"

local C, call, raise = native.C, native.call, errors.raise

---@alias mc.Shape integer[]|integer
---@alias mc.MakeOptions { dtype?: mc.Dtype, device?: string }

local api = {}
local create = { api = api }

local OPTIONS = check.names("dtype", "device")

---The type and device that `options` asks for, as their numbers in C.
---@param operation string
---@param options any
---@param dtype? integer unless it names one; float64 by default
---@param device? integer unless it names one; the default device by default
---@return integer dtype
---@return integer device
function create.placement(operation, options, dtype, device)
  options = check.options(operation, options, OPTIONS)
  if options.dtype ~= nil then dtype = check.dtype(operation, options.dtype) end
  if options.device ~= nil or not device then device = runtime.device(operation, options.device) end
  return dtype or C.MC_FLOAT64, device
end

---@param operation string
---@param shape mc.Shape
---@param value mc.Scalar
---@param dtype integer
---@param device integer
---@return mc.Array
function create.full(operation, shape, value, dtype, device)
  local out = handle.new()
  local element = scalar.write(operation, scalar.slot(), value)
  call(operation, C.mc_full, check.shape(operation, shape), element, dtype, device, out)
  return out
end

---@param path integer[]
---@param depth integer
---@return string
local function show_place(path, depth) return "[" .. table.concat(path, "][", 1, depth) .. "]" end

---The shape that the first entries at each depth imply, and the very first entry.
---@param operation string
---@param nested any
---@return integer[] shape
---@return any first
local function implied_shape(operation, nested)
  local shape = {}
  while true do
    if handle.is_array(nested) then nested = nested:totable() end
    if type(nested) ~= "table" then return shape, nested end
    if #shape == C.MC_MAX_AXES then raise(operation, "tables nest deeper than the %d axes of an array", #shape) end
    shape[#shape + 1] = #nested
    nested = nested[1]
  end
end

---`#` may stop at any nil, and so leave out the entries after it.
---@param operation string
---@param list table
---@param path integer[]
---@param depth integer
local function check_no_stray(operation, list, path, depth)
  local length = #list
  for key in pairs(list) do
    if type(key) ~= "number" and length == 0 then
      raise(operation, "expected a list, got a table with the key %s", errors.show(key))
    elseif type(key) == "number" and (key > length or key < 1 or key % 1 ~= 0) then
      local after_nil = key > length and key % 1 == 0
      path[depth + 1] = after_nil and length + 1 or key
      local format = after_nil and "expected an entry at %s, got nil" or "a list counts from 1, but has an entry at %s"
      raise(operation, format, show_place(path, depth + 1))
    end
  end
end

---Calls `store(position, value)` for each element in row-major order, checking that the tables are regular.
---@param operation string
---@param nested any
---@param shape integer[]
---@param store fun(position: integer, value: any): boolean whether it is a valid element
local function each_element(operation, nested, shape, store)
  local position, path = 0, {}
  local function visit(entry, depth)
    if handle.is_array(entry) then entry = entry:totable() end
    local extent = shape[depth + 1]
    if extent and type(entry) == "table" then check_no_stray(operation, entry, path, depth) end
    if not extent then
      if not store(position, entry) then
        local place = depth > 0 and " at " .. show_place(path, depth) or ""
        raise(operation, "expected a number%s, got %s", place, errors.show(entry))
      end
      position = position + 1
    elseif type(entry) ~= "table" or #entry ~= extent then
      local found = type(entry) == "table" and #entry .. " entries" or errors.show(entry)
      raise(operation, "ragged table: expected %d entries at %s, got %s", extent, show_place(path, depth), found)
    else
      for index = 1, extent do
        path[depth + 1] = index
        visit(entry[index], depth + 1)
      end
    end
  end
  visit(nested, 0)
end

---Sets the elements that a double cannot hold.
---@param operation string
---@param a mc.Array
---@param values table<integer, ffi.cdata*> by row-major position from 0
local function set_wide_integers(operation, a, values)
  local flat, index, element = a:flatten(), ffi.new("int64_t[1]"), scalar.slot()
  for position, value in pairs(values) do
    index[0] = position
    call(operation, C.mc_set, flat, index, scalar.write(operation, element, value))
  end
  flat:free()
end

local SHORT_LIST = 256
local short_numbers, short_shape = ffi.new("double[?]", SHORT_LIST), ffi.new("mc_shape", 1) --[[@as any]]

---A number or a few, as a loop makes them again and again, with no closure to keep LuaJIT from compiling it.
---@param operation string
---@param list any
---@return mc.Array? # float64 on the CPU; nil for anything else
local function from_short_list(operation, list)
  local count = type(list) == "table" and #list or 1
  if type(list) == "number" then
    short_numbers[0], short_shape.ndim = list, 0
  elseif type(list) == "table" and count <= SHORT_LIST then
    local found = 0
    for key, value in next, list do
      found = found + 1
      if key ~= found or found > count or type(value) ~= "number" then return nil end
      short_numbers[found - 1] = value
    end
    short_shape.ndim, short_shape.extent[0] = 1, found
    if found ~= count then return nil end
  else
    return nil
  end
  local out = handle.new()
  call(operation, C.mc_from_bytes, short_numbers, 8 * count, short_shape, C.MC_FLOAT64, C.MC_CPU, out)
  return out
end

---@param operation string
---@param nested any
---@param dtype integer? by default bool for booleans, the type of leading 64-bit cdata, else float64
---@param device integer
---@return mc.Array
function create.from_nested(operation, nested, dtype, device)
  local short = device == C.MC_CPU and (dtype or C.MC_FLOAT64) == C.MC_FLOAT64 and from_short_list(operation, nested)
  if short then return short end
  local shape, first = implied_shape(operation, nested)
  local out, data = handle.new(), ffi.new("void *[1]")
  call(operation, C.mc_empty, check.shape(operation, shape), C.MC_FLOAT64, C.MC_CPU, out)
  call(operation, C.mc_borrow, out, data)

  local numbers, wide, seen = ffi.cast("double *", data[0]), {}, {}
  each_element(operation, nested, shape, function(position, value)
    local kind = type(value)
    seen[kind] = true
    if kind == "number" then
      numbers[position] = value
    elseif kind == "boolean" then
      numbers[position] = value and 1 or 0
    elseif scalar.is_wide_integer(value) then
      numbers[position], wide[position] = 0, value
    else
      return false
    end
    return true
  end)

  if not dtype and seen.boolean and not (seen.number or seen.cdata) then dtype = C.MC_BOOL end
  if not dtype and scalar.is_wide_integer(first) and not seen.number then
    dtype = ffi.istype("int64_t", first) and C.MC_INT64 or C.MC_UINT64
  end
  if dtype and dtype ~= C.MC_FLOAT64 then call(operation, C.mc_astype, out, dtype, out) end
  if seen.cdata then set_wide_integers(operation, out, wide) end
  if device ~= C.MC_CPU then call(operation, C.mc_to_device, out, device, out) end
  call(operation, C.mc_eval, out)
  return out
end

---@param operation string
---@param nested table|mc.Scalar
---@param options? mc.MakeOptions
---@return mc.Array
function create.convert(operation, nested, options)
  if not handle.is_array(nested) then
    local dtype, device = create.placement(operation, options)
    return create.from_nested(operation, nested, options and options.dtype and dtype, device)
  end
  local out, model = handle.new(), handle.describe(operation, nested)
  local dtype, device = create.placement(operation, options, tonumber(model.dtype), model.device)
  call(operation, C.mc_astype, nested, dtype, out)
  if device ~= handle.describe(operation, out).device then call(operation, C.mc_to_device, out, device, out) end
  return out
end

---An array from nested tables of numbers or booleans, from one number, or as a copy of another array.
---@param nested table|mc.Scalar
---@param options? mc.MakeOptions
---@return mc.Array
function api.array(nested, options) return create.convert("array", nested, options) end

---An array with every element equal to `value`.
---@param shape mc.Shape
---@param value mc.Scalar
---@param options? mc.MakeOptions
---@return mc.Array
function api.full(shape, value, options)
  value = scalar.unwrap("full", value)
  local dtype = type(value) ~= "number" and tonumber(scalar.write("full", scalar.slot(), value).dtype) or nil
  return create.full("full", shape, value, create.placement("full", options, dtype --[[@as integer?]]))
end

---An array of zeros.
---@param shape mc.Shape
---@param options? mc.MakeOptions
---@return mc.Array
function api.zeros(shape, options) return create.full("zeros", shape, 0, create.placement("zeros", options)) end

---An array of ones.
---@param shape mc.Shape
---@param options? mc.MakeOptions
---@return mc.Array
function api.ones(shape, options) return create.full("ones", shape, 1, create.placement("ones", options)) end

---An array whose elements are unspecified until they are written.
---@param shape mc.Shape
---@param options? mc.MakeOptions
---@return mc.Array
function api.empty(shape, options)
  local out, dtype, device = handle.new(), create.placement("empty", options)
  call("empty", C.mc_empty, check.shape("empty", shape), dtype, device, out)
  return out
end

---@param operation string
---@param a mc.Array
---@param value number
---@param options? mc.MakeOptions
---@return mc.Array
local function full_like(operation, a, value, options)
  local model = handle.describe(operation, a)
  local dtype, device = create.placement(operation, options, tonumber(model.dtype), model.device)
  return create.full(operation, handle.shape(operation, a), value, dtype, device)
end

---Zeros with the shape, type and device of `a`.
---@param a mc.Array
---@param options? mc.MakeOptions
---@return mc.Array
function handle.methods.zeros_like(a, options) return full_like("zeros_like", a, 0, options) end

---Ones with the shape, type and device of `a`.
---@param a mc.Array
---@param options? mc.MakeOptions
---@return mc.Array
function handle.methods.ones_like(a, options) return full_like("ones_like", a, 1, options) end

---An array from row-major bytes in the machine's byte order, as `tobytes` gives them.
---@param bytes string
---@param shape mc.Shape
---@param options? mc.MakeOptions
---@return mc.Array
function api.from_string(bytes, shape, options)
  if type(bytes) ~= "string" then raise("from_string", "expected a string of bytes, got %s", errors.show(bytes)) end
  local out, dtype, device = handle.new(), create.placement("from_string", options)
  call("from_string", C.mc_from_bytes, bytes, #bytes, check.shape("from_string", shape), dtype, device, out)
  return out
end

return create
