---Memory shared with other code: raw pointers and DLPack.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C, call, raise = native.C, native.call, errors.raise

local api = {}

---What each loan of memory keeps alive, and what to call when it ends.
---@type table<ffi.cdata*, { keep: any[], tensor?: any }>
local loans = {}
local watching = false

---The tensors that arrays have taken over. A light userdata is only an address, which a later tensor may have.
local taken = setmetatable({}, { __mode = "k" })

local function watch_loans() end

---C cannot call Lua, so each garbage collection looks for loans that have ended.
local function reclaim()
  local tensors = {}
  for loan, lent in pairs(loans) do
    if C.mc_loan_reclaim(loan) then
      loans[loan] = nil
      if lent.tensor then tensors[#tensors + 1] = lent end
      if lent.tensor and type(lent.keep[1]) == "userdata" then taken[lent.keep[1]] = nil end
    end
  end
  watching = false
  if next(loans) then watch_loans() end
  for _, lent in ipairs(tensors) do lent.tensor.release(lent.tensor.context) end
end
jit.off(reclaim) -- a tensor's deleter may be an FFI callback, which compiled code must not reach

function watch_loans()
  if watching then return end
  watching = true
  getmetatable(newproxy(true)).__gc = reclaim
end

---@param operation string
---@param memory any a C `mc_foreign`
---@param lent { keep: any[], tensor?: any }
---@return mc.Array
local function borrow(operation, memory, lent)
  local out, loan = handle.new(), ffi.new("mc_loan *[1]")
  call(operation, C.mc_wrap_on_loan, memory, loan, out)
  loans[loan[0]] = lent
  watch_loans()
  return out
end

---The view behind each pointer that `pointer` gave, which lives as long as the pointer does.
---@type table<ffi.cdata*, mc.Array>
local pointed_at = setmetatable({}, { __mode = "k" })

local C_TYPES = { bool = "bool", float16 = "uint16_t", float32 = "float", float64 = "double" }
---Types by LuaJIT's own spelling of their elements.
local DTYPES = { ["signed char"] = "int8" }
for number = 0, C.MC_DTYPE_COUNT - 1 do
  local dtype = check.dtype_names[number]
  C_TYPES[dtype] = C_TYPES[dtype] or dtype .. "_t"
  if dtype ~= "float16" then DTYPES[tostring(ffi.typeof(C_TYPES[dtype])):match("<(.*)>")] = dtype end
end

---@param operation string
---@param pointer any
---@return any address a `void *`
local function address_of(operation, pointer)
  local kind = type(pointer)
  if kind == "userdata" or (kind == "cdata" and not handle.is_array(pointer)) then
    local ok, address = pcall(ffi.cast, "void *", pointer)
    if ok then return address end
  end
  return raise(operation, "expected a pointer, got %s", errors.show(pointer))
end

---What the C type of a pointer or C array says about the memory.
---@param pointer any
---@return mc.Dtype? dtype
---@return boolean constant
---@return integer? bytes known only for a C array
local function inspect(pointer)
  local element, rest = tostring(pointer):match("^cdata<([%w_ ]-) ?([^%w_ ].*)$")
  if not element then return nil, false, nil end
  local name, constants = element:gsub("volatile ", ""):gsub("const ", "")
  local is_c_array = rest:sub(1, 1) == "["
  local holds_elements = is_c_array or not rest:find("%*.*[*[]")
  return holds_elements and DTYPES[name] or nil, constants > 0, is_c_array and ffi.sizeof(pointer) or nil
end

---@param memory any a C `mc_foreign`
---@param strides any
local function set_strides(memory, strides)
  local ndim = memory.shape.ndim
  if type(strides) ~= "table" or #strides ~= ndim then
    raise("wrap", "strides must be a list of %d numbers, one for each axis, got %s", ndim,
      type(strides) == "table" and #strides or errors.show(strides))
  end
  for axis = 1, ndim do memory.strides[axis - 1] = check.integer("wrap", "a stride", strides[axis]) end
  memory.strided = true
end

---@param memory any a C `mc_foreign` over a C array
---@param bytes integer the size of that array
local function check_within(memory, bytes)
  if memory.device ~= C.MC_CPU then
    raise("wrap", "a C array is on the CPU, not on %s", runtime.device_name(memory.device))
  end
  local first, last, count = 0, 0, 1
  for axis = memory.shape.ndim - 1, 0, -1 do
    local extent = tonumber(memory.shape.extent[axis])
    local reach = (extent - 1) * (memory.strided and tonumber(memory.strides[axis]) or count)
    first, last, count = first + math.min(reach, 0), last + math.max(reach, 0), count * extent
  end
  local size = C.mc_dtype_size(memory.dtype)
  if count > 0 and (first < 0 or (last + 1) * size > bytes) then
    raise("wrap", "the shape and strides reach from byte %.0f to %.0f of a C array of %.0f bytes", first * size,
      (last + 1) * size, bytes)
  end
end

---@class mc.WrapOptions
---@field dtype? mc.Dtype by default, what the pointer points to
---@field strides? integer[] in elements, of any sign; row-major by default
---@field device? string where the memory is; "cpu" by default, whatever the default device
---@field owner? any kept alive, like the pointer itself, while anything uses the memory
---@field readonly? boolean
---@field frozen? boolean promises that nothing else writes the memory, so that operations can stay lazy

local WRAP_OPTIONS = check.names("dtype", "strides", "device", "owner", "readonly", "frozen")

---An array over memory that something else owns, with no copy. Operations on it evaluate at once.
---@param pointer ffi.cdata*|userdata the address of the first element
---@param shape mc.Shape
---@param options? mc.WrapOptions
---@return mc.Array
function api.wrap(pointer, shape, options)
  options = check.options("wrap", options, WRAP_OPTIONS)
  local memory = ffi.new("mc_foreign", address_of("wrap", pointer), check.shape("wrap", shape)) --[[@as any]]
  local dtype, constant, bytes = inspect(pointer)
  local source, device = pointed_at[pointer], "cpu"
  if source then dtype, device = source.dtype, source.device end
  if not (options.dtype or dtype) then
    raise("wrap", "%s does not say what type it points to; name a dtype", errors.show(pointer))
  end
  memory.dtype = check.dtype("wrap", options.dtype or dtype)
  memory.device = runtime.device("wrap", options.device or device)
  memory.readonly = check.flag("wrap", "readonly", options.readonly) or constant
  memory.frozen = check.flag("wrap", "frozen", options.frozen)
  if type(options.strides) ~= "nil" then set_strides(memory, options.strides) end
  if bytes then check_within(memory, bytes) end
  return (borrow("wrap", memory, { keep = { pointer, options.owner } }))
end

---A typed pointer to the first element, on the array's device; `const` if the array is read-only. The memory
---never moves again, and lasts while this pointer or any view does. Operations on it now evaluate at once.
---@param a mc.Array
---@return ffi.cdata*
function handle.methods.pointer(a)
  local data, view = ffi.new("void *[1]"), handle.new()
  call("pointer", C.mc_pointer, handle.check("pointer", a), data)
  call("pointer", C.mc_slice, a, nil, 0, view)
  local qualifier = handle.describe("pointer", a).readonly and "const " or ""
  local pointer = ffi.cast(qualifier .. C_TYPES[a.dtype] .. " *", data[0])
  pointed_at[pointer] = view
  return pointer
end

---The distance in elements between neighbours along each axis, for use with `pointer`.
---@param a mc.Array
---@return integer[]
function handle.methods.strides(a)
  local described, strides = handle.describe("strides", a), {}
  for axis = 1, described.shape.ndim do strides[axis] = tonumber(described.strides[axis - 1]) end
  return strides
end

---Shares the array as a pointer to a `DLManagedTensor`. Whoever receives it must call its deleter, once.
---@param a mc.Array
---@return ffi.cdata* tensor a `void *`
function handle.methods.to_dlpack(a)
  local tensor = ffi.new("void *[1]")
  call("to_dlpack", C.mc_to_dlpack, handle.check("to_dlpack", a), tensor)
  return tensor[0]
end

---An array over the memory of a `DLManagedTensor`, whose deleter is called when nothing uses it any more.
---@param tensor ffi.cdata*|userdata
---@return mc.Array
function api.from_dlpack(tensor)
  local address, memory = address_of("from_dlpack", tensor), ffi.new("mc_foreign")
  if taken[tensor] then raise("from_dlpack", "the tensor has been taken over already") end
  call("from_dlpack", C.mc_dlpack_describe, address, memory)
  local out = borrow("from_dlpack", memory, { keep = { tensor }, tensor = memory })
  taken[tensor] = true
  return out
end

return { api = api }
