---Argument checks. Each takes the operation's name, raises at the user's line, and returns the value to use.
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"

local C = native.C
local raise, show = errors.raise, errors.show

local check = {}

---@param ... string
---@return table<string, true>
function check.names(...)
  local set = {}
  for _, name in ipairs({ ... }) do set[name] = true end
  return set
end

local NO_OPTIONS = {}

---@param operation string
---@param options any
---@param known table<string, any> from `check.names`
---@return table
function check.options(operation, options, known)
  if options == nil then return NO_OPTIONS end
  if type(options) ~= "table" then raise(operation, "options must be a table, got %s", show(options)) end
  for name in pairs(options) do
    if known[name] == nil then errors.unknown(operation, "option", name, known) end
  end
  return options
end

---Lua drops a surplus argument in silence, so a call in another library's manner would give a wrong answer.
---@param operation string
---@param surplus any
---@param advice string
function check.no_more(operation, surplus, advice)
  if type(surplus) ~= "nil" then raise(operation, "unexpected argument %s; %s", show(surplus), advice) end
end

---@param operation string
---@param what string
---@param value any
---@return number
function check.number(operation, what, value)
  if type(value) == "number" then return value end
  value = scalar.unwrap(operation, value)
  if type(value) ~= "number" and not scalar.is_wide_integer(value) then
    raise(operation, "%s must be a number, got %s", what, show(value))
  end
  return tonumber(value) --[[@as number]]
end

---@param operation string
---@param what string
---@param value any
---@return number
function check.finite(operation, what, value)
  value = check.number(operation, what, value)
  if value - value ~= 0 then raise(operation, "%s must be finite, got %s", what, show(value)) end
  return value
end

---@param operation string
---@param what string
---@param value any
---@param least? number
---@param most? number
---@return integer
function check.integer(operation, what, value, least, most)
  value = check.number(operation, what, value)
  if value % 1 ~= 0 then raise(operation, "%s must be a whole number, got %s", what, show(value)) end
  least, most = least or -(2 ^ 53), most or (2 ^ 53)
  if value < least then raise(operation, "%s must be at least %.0f, got %s", what, least, show(value)) end
  if value > most then raise(operation, "%s must be at most %.0f, got %s", what, most, show(value)) end
  return value --[[@as integer]]
end

---@param operation string
---@param what string
---@param value any nil counts as false
---@return boolean
function check.flag(operation, what, value)
  if type(value) ~= "boolean" and type(value) ~= "nil" then
    raise(operation, "%s must be true or false, got %s", what, show(value))
  end
  return value or false
end

---A string that C can take whole.
---@param operation string
---@param what string
---@param value any
---@return string
function check.text(operation, what, value)
  if type(value) ~= "string" then raise(operation, "%s must be a string, got %s", what, show(value)) end
  if value:find("%z") then raise(operation, "%s must not hold a zero byte, got %s", what, show(value)) end
  return value
end

---@generic T
---@param operation string
---@param what string
---@param name any
---@param choices table<string, T>
---@return T
function check.choice(operation, what, name, choices)
  if type(name) ~= "string" or choices[name] == nil then errors.unknown(operation, what, name, choices) end
  return choices[name]
end

---An axis from 1, or from the end if negative.
---@param operation string
---@param axis any
---@param ndim integer
---@return integer axis from 1 to `ndim`
function check.axis(operation, axis, ndim)
  axis = check.integer(operation, "the axis", axis)
  if axis == 0 or math.abs(axis) > ndim then raise(operation, "there is no axis %d among %d", axis, ndim) end
  return axis < 0 and axis + ndim + 1 or axis
end

---@param operation string
---@param axes any an axis, a list of axes, or nil for all
---@param ndim integer
---@return table<integer, true> set of axes from 1
function check.axes(operation, axes, ndim)
  local set = {}
  if type(axes) == "nil" then
    for axis = 1, ndim do set[axis] = true end
    return set
  end
  for key, named in pairs(type(axes) == "table" and axes or { axes }) do
    if type(key) ~= "number" then raise(operation, "a list of axes cannot have the key %s", show(key)) end
    local axis = check.axis(operation, named, ndim)
    if set[axis] then raise(operation, "axis %d is named twice", axis) end
    set[axis] = true
  end
  return set
end

---@param operation string
---@param shape any a list of extents, or one extent
---@return any shape a C `mc_shape`
function check.shape(operation, shape)
  if type(shape) ~= "table" then shape = { check.number(operation, "the shape, unless a table,", shape) } end
  if #shape > C.MC_MAX_AXES then raise(operation, "an array has at most %d axes, not %d", C.MC_MAX_AXES, #shape) end
  for key in pairs(shape) do
    if type(key) ~= "number" or key > #shape then
      raise(operation, "a shape is a list of extents, but this one has the key %s", show(key))
    end
  end
  local result = ffi.new("mc_shape", #shape) --[[@as any]]
  for axis = 1, #shape do result.extent[axis - 1] = check.integer(operation, "an extent", shape[axis], 0) end
  return result
end

---Type names by their number in C.
---@type table<integer, mc.Dtype>
check.dtype_names = {}
local dtype_numbers = {}
for number = 0, C.MC_DTYPE_COUNT - 1 do
  local name = ffi.string(C.mc_dtype_name(number))
  check.dtype_names[number], dtype_numbers[name] = name, number
end

---@param operation string
---@param name any
---@return integer dtype its number in C
function check.dtype(operation, name) return check.choice(operation, "dtype", name, dtype_numbers) end

return check
