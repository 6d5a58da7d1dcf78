---Calls the rows of the routine table, and prepares their operands.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local join = require "mooncube.array.join"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C, raise, is_array = native.C, errors.raise, handle.is_array

---An array, or numbers or nested tables, which take the device and the float type of the array beside them.
---@alias mc.Operand mc.Array|table|number

local routine = {}

---While a kernel is translated, its own `operands`, `constant` and `run`: so the same code serves its values.
---@type table<string, function>?
routine.tracer = nil

---@class mc.Routine
---@field number integer in C
---@field outputs integer
---@field cores integer[] how many last axes of each input are a vector or matrix

---@type table<string, mc.Routine>
routine.rows = {}
for number = 0, math.huge do
  local info = C.mc_routine_describe(number)
  if info == nil then break end
  local given, made = ffi.string(info.signature):match("(.*)>(.*)")
  local row = { number = number, outputs = select(2, made:gsub(",", "")) + 1, cores = {} }
  for letters in (given .. ","):gmatch("(%w*),") do table.insert(row.cores, #letters) end
  routine.rows[ffi.string(info.name)] = row
end

---Each argument as an array.
---@param operation string
---@param ... any
---@return mc.Array ...
function routine.operands(operation, ...)
  if routine.tracer then return routine.tracer.operands(operation, ...) end
  local a, b = ...
  if is_array(a) and select("#", ...) == 1 then return a end
  if is_array(a) and select("#", ...) == 2 and is_array(b) then return a, b end
  local values, count, dtype, device = { ... }, select("#", ...), nil, nil
  for n = 1, count do
    if is_array(values[n]) then
      local info = handle.describe(operation, values[n])
      device = device or info.device
      if info.dtype >= C.MC_FLOAT16 then dtype = math.max(dtype or 0, tonumber(info.dtype) or 0) end
    elseif type(values[n]) == "nil" or (type(values[n]) == "table" and getmetatable(values[n])) then
      raise(operation, "expected an array as argument %d, got %s", n, tostring(values[n]))
    end
  end
  for n = 1, count do
    if not is_array(values[n]) then
      values[n] = create.from_nested(operation, values[n], dtype, device or runtime.device(operation))
    end
  end
  return unpack(values, 1, count)
end

---Nested tables as an array on the device of `like`.
---@param like mc.Array
---@param nested table|number
---@param dtype? mc.Dtype that of `like` by default
---@return mc.Array
function routine.constant(like, nested, dtype)
  if routine.tracer then return routine.tracer.constant(like, nested, dtype) end
  return create.convert("array", nested, { dtype = dtype or like.dtype, device = like.device })
end

---@param like mc.Array
---@param n integer
---@return mc.Array rows the number of each element's row
---@return mc.Array columns
local function places(like, n)
  local numbers = {}
  for index = 1, n do numbers[index] = index end
  local line = routine.constant(like, numbers, "int32")
  return line:unsqueeze(-1), line
end

---A square of bools, true on the diagonal.
---@param like mc.Array
---@param n integer
---@return mc.Array
function routine.identity(like, n)
  local rows, columns = places(like, n)
  return rows:eq(columns)
end

---A square of bools, true on the diagonal and below.
---@param like mc.Array
---@param n integer
---@return mc.Array
function routine.lower_triangle(like, n)
  local rows, columns = places(like, n)
  return rows:ge(columns)
end

---@param list mc.Array[] of one batch
---@param axis integer
---@return mc.Array
function routine.concat(list, axis) return (routine.tracer and list[1] or join.api).concat(list, axis) end

---@param ... mc.Array
---@return mc.Dtype
local function promoted_type(...)
  local promoted = C.MC_BOOL
  for _, a in ipairs({ ... }) do promoted = C.mc_promote(promoted, check.dtype("promote", a.dtype)) end
  return check.dtype_names[tonumber(promoted)]
end

---The float type that arrays combine in.
---@param ... mc.Array
---@return mc.Dtype
function routine.real_type(...)
  local dtype = promoted_type(...)
  return dtype:find("^float") and dtype or "float64"
end

---@param ... mc.Array
---@return mc.Dtype dtype of a sum of their products, as `matmul` has it
---@return mc.Dtype working that it is computed in
function routine.product_types(...)
  local dtype = promoted_type(...)
  if dtype == "bool" then dtype = "int32" end
  return dtype, dtype == "float16" and "float32" or dtype
end

---Raises unless the last axes of `a` are a vector (1) or a matrix (2).
---@param operation string
---@param a mc.Array
---@param least integer
---@return integer[] shape
function routine.shape(operation, a, least)
  local shape = a.shape
  if #shape < least then
    local kind = least == 1 and "vectors" or "matrices"
    raise(operation, "expected %s, got shape {%s}", kind, table.concat(shape, ", "))
  end
  return shape
end

---@param operation string
---@param wanted string such as "{..., m, n} and {..., n}"
---@param a mc.Array
---@param b mc.Array
function routine.refuse(operation, wanted, a, b)
  local first, second = table.concat(a.shape, ", "), table.concat(b.shape, ", ")
  raise(operation, "expected shapes %s, got {%s} and {%s}", wanted, first, second)
end

---Raises unless the shapes broadcast, apart from their last `a_core` and `b_core` axes.
---@param operation string
---@param a mc.Array
---@param a_core integer
---@param b mc.Array
---@param b_core integer
function routine.check_batches(operation, a, a_core, b, b_core)
  local first, second = a.shape, b.shape
  for back = 0, math.min(#first - a_core, #second - b_core) - 1 do
    local left, right = first[#first - a_core - back], second[#second - b_core - back]
    if left ~= right and left ~= 1 and right ~= 1 then
      routine.refuse(operation, "whose leading axes broadcast", a, b)
    end
  end
end

---@class mc.RoutineOptions
---@field zero_if_singular? boolean
---@field tf32? boolean
---@field async? boolean

local SINGULAR, DEFAULTS = { error = false, zero = true }, {}

---@param operation string
---@param options any
---@param known table<string, true>
---@return mc.RoutineOptions
function routine.options(operation, options, known)
  if type(options) == "nil" then return DEFAULTS end
  options = check.options(operation, options, known)
  local async = job.is_wanted(operation, options)
  if async and routine.tracer then raise(operation, "a kernel cannot start a job") end
  return {
    zero_if_singular = options.singular ~= nil and check.choice(operation, "singular", options.singular, SINGULAR),
    tf32 = check.flag(operation, "tf32", options.tf32),
    async = async,
  }
end

-- Slots that each call overwrites. Nothing here loops or makes a table, so that LuaJIT compiles it.
local inputs, outputs = ffi.new("const mc_array *[3]"), ffi.new("mc_array *[3]")
local settings, apply = ffi.new("mc_matrix_options", { index_base = 1 }) --[[@as any]], C.mc_routine_apply

---@param operation string
---@param row mc.Routine
---@return mc.Job
local function start(operation, row)
  return job.start(operation, function(running)
    local results = { handle.new(), handle.new(), handle.new() }
    native.check(operation, C.mc_routine_finish(running, ffi.new("mc_array *[3]", results)))
    return unpack(results, 1, row.outputs)
  end, C.mc_routine_start, row.number, inputs, settings)
end

---@param operation string for messages
---@param name string in the table
---@param options mc.RoutineOptions?
---@param ... mc.Array
---@return any ... arrays, or a job that gives them
function routine.run(operation, name, options, ...)
  if routine.tracer then return routine.tracer.run(operation, name, options, ...) end
  local row, a, b, c = routine.rows[name], ...
  settings.zero_if_singular = options and options.zero_if_singular or false
  settings.tf32 = options and options.tf32 or false
  inputs[0], inputs[1], inputs[2] = a, b, c
  if options and options.async then
    local started = start(operation, row)
    native.keep(a, b, c)
    return started
  end
  local x, y, z = handle.new(), row.outputs > 1 and handle.new() or nil, row.outputs > 2 and handle.new() or nil
  outputs[0], outputs[1], outputs[2] = x, y, z
  native.call(operation, apply, row.number, inputs, settings, outputs)
  native.keep(a, b, c)
  if z then return x, y, z end
  if y then return x, y end
  return x
end

---The routine of the same name as the operation, on operands of any kind.
---@param operation string such as "quat.mul"
---@param surplus any the argument after the last
---@param ... mc.Operand
---@return mc.Array ...
function routine.plain(operation, surplus, ...)
  check.no_more(operation, surplus, "it takes no options, and works on the last axes")
  local name = operation:sub(1, 5) == "quat." and "quat_" .. operation:sub(6) or operation
  return routine.run(operation, name, nil, routine.operands(operation, ...))
end

return routine
