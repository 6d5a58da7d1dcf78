---Arrays to other types and devices, and to Lua values.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local scalar = require "mooncube.core.scalar"

local C, call = native.C, native.call
local methods, evaluate = handle.methods, C.mc_eval

local MOST_STRING_BYTES = 0x7fffff00 - 1 -- LuaJIT's limit
local MOST_TABLE_ENTRIES = 2 ^ 27

---A copy as another type. From float to integer it truncates and saturates, and NaN gives 0.
---@param a mc.Array
---@param dtype mc.Dtype
---@return mc.Array
function methods.astype(a, dtype, ...)
  check.no_more("astype", ..., "it takes only a type")
  local out = handle.new()
  call("astype", C.mc_astype, handle.check("astype", a), check.dtype("astype", dtype), out)
  return out
end

---A copy on another device, or on the same one.
---@param a mc.Array
---@param device string
---@return mc.Array
function methods.to(a, device)
  local out = handle.new()
  call("to", C.mc_to_device, handle.check("to", a), runtime.device("to", check.text("to", "the device", device)), out)
  return out
end

---A copy that later writes to `a` do not change.
---@param a mc.Array
---@return mc.Array
function methods.copy(a, ...)
  check.no_more("copy", ..., "astype changes the type, to the device, and assign writes into an array")
  local out = handle.new()
  call("copy", C.mc_copy, handle.check("copy", a), out)
  return out
end

local EVAL_OPTIONS = check.names("async")

---@param a mc.Array
---@return number? # equal for the views of one storage; nil for a freed array
local function identity(a)
  local info = ffi.new("mc_storage_info") --[[@as any]]
  return C.mc_storage_describe(a, info) == C.MC_OK and tonumber(info.identity) or nil
end

---@param a mc.Array
---@return mc.Job # which gives `a` or, if that is written or freed meanwhile, the array that it was
local function start_eval(a)
  return job.start("eval", function(running)
    local out = handle.new()
    native.check("eval", C.mc_eval_finish(running, out))
    if identity(out) ~= identity(a) then return out end
    out:free()
    return a
  end, C.mc_eval_start, a)
end

---Computes and stores a lazy array now, and waits for its device.
---@param a mc.Array
---@param options? mc.JobOptions
---@return mc.Array a or a job
function methods.eval(a, options)
  if type(options) ~= "nil" and job.is_wanted("eval", check.options("eval", options, EVAL_OPTIONS)) then
    return start_eval(handle.check("eval", a)) --[[@as any]]
  end
  call("eval", evaluate, handle.check("eval", a))
  return a
end

---Lets go of the memory without waiting for the collector. Views and expressions keep what they use.
---@param a mc.Array
function methods.free(a) C.mc_array_release(handle.check("free", a)) end

---Row-major elements in host memory outside Lua's heap, which some hosts limit to 2 GB.
---@param operation string
---@param a mc.Array
---@return ffi.cdata* data
---@return mc.Array holder free it when done with the data
local function to_host(operation, a)
  local info, holder, data = handle.describe(operation, a), handle.new(), ffi.new("void *[1]")
  local bytes = info.size * C.mc_dtype_size(info.dtype)
  call(operation, C.mc_empty, ffi.new("mc_shape", info.shape), info.dtype, C.MC_CPU, holder)
  call(operation, C.mc_borrow, holder, data)
  call(operation, C.mc_to_bytes, a, data[0], bytes)
  return data[0], holder
end

---The elements in row-major order, in the machine's byte order.
---@param a mc.Array
---@return string
function methods.tobytes(a)
  local info = handle.describe("tobytes", a)
  local bytes = tonumber(info.size) * C.mc_dtype_size(info.dtype)
  if bytes > MOST_STRING_BYTES then errors.raise("tobytes", "%.0f bytes are too many for a Lua string", bytes) end
  local data, holder = to_host("tobytes", a)
  local text = ffi.string(data, bytes)
  holder:free()
  return text
end

local INFINITY_BITS = 0x7ff0000000000000ULL
local doubles = ffi.typeof("double *")

---@param elements any
---@param at integer
---@return any
local function read_integer(elements, at) return scalar.narrow(elements[at]) end

---LuaJIT keeps its other types inside NaNs, so loading one with stray bits could forge an object.
---@param elements any the bits of doubles
---@param at integer
---@return number
local function read_double(elements, at)
  if elements[at] * 2 > INFINITY_BITS * 2 then return 0 / 0 end
  return ffi.cast(doubles, elements)[at]
end

---@type table<string, { [1]: ffi.ctype*, [2]: fun(elements: any, at: integer): any }>
local READERS = {
  bool = { ffi.typeof("uint8_t *"), function(elements, at) return elements[at] ~= 0 end },
  int64 = { ffi.typeof("int64_t *"), read_integer },
  uint64 = { ffi.typeof("uint64_t *"), read_integer },
  float64 = { ffi.typeof("uint64_t *"), read_double },
}

---The elements as nested tables; an array with no axes gives its value.
---@param a mc.Array
---@return any
function methods.totable(a)
  local shape, entries = handle.shape("totable", a), 1
  for _, extent in ipairs(shape) do
    entries = entries * extent
    if entries > MOST_TABLE_ENTRIES then errors.raise("totable", "the %s is too large for a table", handle.show(a)) end
  end
  local source = READERS[a.dtype] and a or a:astype("float64")
  local reader = READERS[source.dtype]
  local data, holder = to_host("totable", source)
  if not rawequal(source, a) then source:free() end

  local elements, read, position = ffi.cast(reader[1], data), reader[2], 0
  local function build(axis)
    local list = {}
    if axis < #shape then
      for index = 1, shape[axis] do list[index] = build(axis + 1) end
    else
      for index = 1, shape[axis] do list[index] = read(elements, position + index - 1) end
      position = position + shape[axis]
    end
    return list
  end
  local result = #shape > 0 and build(1) or read(elements, 0)
  holder:free()
  return result
end

return {}
