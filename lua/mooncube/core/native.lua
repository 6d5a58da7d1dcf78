---Loads libmooncube, turns its statuses into errors, and tells Lua's collector about its memory.
local errors = require "mooncube.core.errors"
local ffi = require "ffi"

local path = package.searchpath("libmooncube", package.cpath)
if not path then error("mooncube: libmooncube.so is not on package.cpath: " .. package.cpath, 0) end

---@type table<string, any>
local C = ffi.load(path)
ffi.cdef "const char *mc_declarations(void);"
ffi.cdef(ffi.string(C.mc_declarations()))

local native = { C = C }

---The gradients' rules: by function, what to call instead. That of a C function is called when an argument is tracked,
---and takes the operation's name first. That of a `differentiable` one takes the plain function first.
---@type table<any, function>
native.when_tracked = {}

---Whether a gradient is being taken.
native.is_recording = false

---A Lua function that gives way to its rule while a gradient is being taken.
---@generic F: function
---@param plain F
---@return F
function native.differentiable(plain)
  local function own(...)
    if native.is_recording then return native.when_tracked[own](plain, ...) end
    return plain(...)
  end
  return own
end

local MIN_GROWTH, PATIENCE, GPU_GROWTH, GPU_SHARE = 64 * 2 ^ 20, 50, 4, 1 / 16
local native_bytes, OK, NO_MEMORY = C.mc_native_bytes, C.MC_OK, C.MC_ERR_MEMORY
local least_bytes, heap_bytes = 0, 0 -- native bytes at their lowest since the last collection; Lua's after it
local kept_bytes, kept_gpu_bytes, patient_until = 0, 0, 0 -- after it

-- Dead small arrays soon outgrow the processor's caches, which costs more than collecting a small heap does.
local SMALL_GROWTH, SMALL_HEAP, HEAP_PER_CALL, FEWEST_CALLS = 2 ^ 20, 8 * 2 ^ 20, 200, 4000
local calls_left = FEWEST_CALLS

local function collect()
  local start = C.mc_clock()
  collectgarbage()
  least_bytes, heap_bytes = native_bytes(), collectgarbage("count") * 1024
  kept_bytes, kept_gpu_bytes, patient_until = least_bytes, C.mc_gpu_bytes(), start + PATIENCE * (C.mc_clock() - start)
  calls_left = heap_bytes < SMALL_HEAP and math.max(heap_bytes / HEAP_PER_CALL, FEWEST_CALLS) or math.huge
end

---A collection costs in proportion to Lua's heap, so a large heap earns a longer wait.
---@param bytes number
---@param before number
---@return boolean
local function has_grown(bytes, before) return bytes - before > math.max(MIN_GROWTH, before / 4, heap_bytes) end

---A loop would otherwise collect on every pass, for little more than the one temporary that is dead at its peak. And a
---GPU makes several times what it holds in less time than a collection takes.
---@param bytes number
---@return boolean
local function can_wait(bytes)
  local most = math.min(GPU_GROWTH * (kept_gpu_bytes - MIN_GROWTH), GPU_SHARE * C.mc_gpu_capacity())
  local spared = math.max(math.min(C.mc_gpu_bytes() - kept_gpu_bytes, most), 0)
  return not has_grown(bytes - spared - (kept_bytes - kept_gpu_bytes) / 4, kept_bytes) and C.mc_clock() <= patient_until
end

---Raises for a failure. Enough for a function that takes no memory, which need not pay for a collection.
---@param operation string
---@param status integer
function native.check(operation, status)
  if status ~= OK then errors.raise(operation, "%s", ffi.string(C.mc_last_error())) end
end

---@param operation string
---@param status integer
---@param fn function
---@param ... any
local function retry_or_raise(operation, status, fn, ...)
  if status == C.MC_ERR_TRACKED and native.when_tracked[fn] then return native.when_tracked[fn](operation, ...) end
  if status == NO_MEMORY then
    collect()
    collect() -- what the first round's finalizers let go
    C.mc_release_cached()
    status = fn(...)
  end
  native.check(operation, status)
end

---Calls a C function that returns a status, and raises "operation: message" if it fails.
---This may collect garbage. So where a struct argument points to an array, keep that array in a local
---variable and do not make this a tail call.
---@param operation string
---@param fn function
---@param ... any
function native.call(operation, fn, ...)
  local bytes = native_bytes()
  calls_left = calls_left - 1
  if bytes < least_bytes then
    least_bytes = bytes
  elseif calls_left < 0 and bytes - least_bytes > SMALL_GROWTH then
    collect()
  elseif has_grown(bytes, least_bytes) and not can_wait(bytes) then
    collect()
  end
  local status = fn(...)
  if status ~= OK then retry_or_raise(operation, status, fn, ...) end
end

---Keeps its arguments alive up to here, which a variable that is not used again does not do in compiled code.
---@param _a any
---@param _b? any
---@param _c? any
function native.keep(_a, _b, _c) end

local array_type, storage = ffi.typeof("mc_array"), ffi.new("mc_storage_info") --[[@as any]]

---Whether a gradient is being taken through an array.
---@param a any
---@return boolean
function native.is_tracked(a)
  return native.is_recording and ffi.istype(array_type, a)
    and C.mc_storage_describe(a, storage) == OK and storage.tag ~= 0
end

return native
