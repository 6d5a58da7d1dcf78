---Reads what threads have sent to the host: printed lines, and the first fault.
---kernels/common/kernel/thread.h has the layout.
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local inputs = require "mooncube.kernel.inputs"
local scalar = require "mooncube.core.scalar"

local reports = {}

---Arrays that the launch provides itself.
reports.REPORT = { dtype = "int64", extents = { false } }
reports.LOG = { dtype = "int64", extents = { false, false } }

local FAULT, LOGGED, HEADER_WORDS, RECORD_START = 0, 1, 4, 2
local LOG_WORDS = 2 ^ 21

---A received number, which shows with the digits of its own type.
local Received = {}

---@param received { value: any, dtype: mc.Dtype, is_exact: boolean }
---@return string
function Received.__tostring(received)
  local value = received.value
  if type(value) == "cdata" then return (tostring(value):gsub("U?LL$", "")) end
  if received.dtype:find("int") then return ("%.0f"):format(value) end
  local is_single = received.dtype == "float32"
  if not (is_single or received.is_exact) then return tostring(value) end
  local digits = is_single and 6 or 15
  local text
  repeat
    text, digits = ("%%.%dg"):format(digits):format(value), digits + 1
  until value ~= value or ffi.new(is_single and "float[1]" or "double[1]", tonumber(text) or 0)[0] == value
  return text
end

local INFINITY_BITS = { float32 = 0x7f800000ULL, float64 = 0x7ff0000000000000ULL }

---@param word any a pointer to it
---@param dtype mc.Dtype
---@param is_exact boolean whether it must show every digit that tells it from its neighbours
---@return any
local function receive(word, dtype, is_exact)
  local value
  if dtype == "bool" then return word[0] ~= 0 end
  if dtype:find("int") then
    value = scalar.narrow(ffi.cast(dtype .. "_t *", word)[0])
  else
    -- LuaJIT keeps its other types inside NaNs, so none is loaded as it is.
    local magnitude = bit.band(word[0], dtype == "float32" and 0x7fffffffULL or 0x7fffffffffffffffULL)
    local pointer = ffi.cast(dtype == "float32" and "float *" or "double *", word)
    value = magnitude > INFINITY_BITS[dtype] and 0 / 0 or pointer[0]
  end
  return setmetatable({ value = value, dtype = dtype, is_exact = is_exact }, Received)
end

---@param sites mc.kernel.Statement[]
---@param record any a pointer to its words
---@return mc.kernel.Statement site
---@return any result of its `describe`
local function describe(sites, record)
  local site, values = sites[tonumber(record[0])], {}
  for n, dtype in ipairs(site.sent) do values[n] = receive(record + RECORD_START + n - 1, dtype, site.op == "check") end
  return site, site.describe(unpack(values, 1, #site.sent))
end

---@param sites mc.kernel.Statement[]
---@param op string
---@return integer
local function longest_record(sites, op)
  local most = 0
  for _, site in ipairs(sites) do most = math.max(most, site.op == op and #site.sent or 0) end
  return RECORD_START + most
end

---@param sites mc.kernel.Statement[]
---@return integer[]
function reports.shape(sites) return { HEADER_WORDS + longest_record(sites, "check") } end

---@param sites mc.kernel.Statement[]
---@return integer[]
function reports.log_shape(sites)
  local width = longest_record(sites, "print")
  return { math.floor(LOG_WORDS / width), width }
end

---In the order of the threads' positions, and for one thread in its own.
---@param sites mc.kernel.Statement[]
---@param log mc.Array
---@param count integer
local function print_lines(sites, log, count)
  local kept, width, order = math.min(count, #log), log.shape[2], {}
  local bytes = log:slice({ 1, kept }):tobytes()
  local words = ffi.cast("const uint64_t *", bytes)
  local positions = {}
  for row = 1, kept do order[row], positions[row] = row, tonumber(words[(row - 1) * width + 1]) end
  table.sort(order, function(a, b) return positions[a] < positions[b] or (positions[a] == positions[b] and a < b) end)
  for _, row in ipairs(order) do describe(sites, ffi.cast("const uint64_t *", bytes) + (row - 1) * width) end
  if count > kept then print(("(%.0f more lines were printed than a launch keeps)"):format(count - kept)) end
end

---@param position number
---@param shape any a C `mc_shape`
---@return string
local function show_thread(position, shape)
  local coordinates = {}
  for axis = shape.ndim, 1, -1 do
    local extent = tonumber(shape.extent[axis - 1])
    coordinates[axis], position = ("%.0f"):format(position % extent + 1), math.floor(position / extent)
  end
  return shape.ndim == 1 and coordinates[1] or "(" .. table.concat(coordinates, ", ") .. ")"
end

---Prints and raises as the threads asked, and leaves the report clear for the next launch.
---@param name string of the kernel, as an operation
---@param sites mc.kernel.Statement[]
---@param report mc.Array
---@param log mc.Array?
---@param shape any
---@param found any[]
function reports.deliver(name, sites, report, log, shape, found)
  if not log and report[FAULT + 1] == 0 then return end
  local bytes = report:tobytes()
  local words = ffi.new("uint64_t[?]", #bytes / 8)
  ffi.copy(words, bytes, #bytes)
  report:assign(0)
  if log then print_lines(sites, log, tonumber(words[LOGGED]) --[[@as integer]]) end
  if words[FAULT] == 0 then return end
  inputs.reported = found
  local site, message = describe(sites, words + HEADER_WORDS)
  inputs.reported = {}
  local thread = show_thread(tonumber(words[HEADER_WORDS + 1]) --[[@as number]], shape)
  errors.raise(name, "%s: %s, in thread %s", site.place, message, thread)
end

return reports
