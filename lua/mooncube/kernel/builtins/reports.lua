---Printing and expectations. Threads only send numbers: the host does the formatting, so no text becomes code.
local ir = require "mooncube.kernel.ir"
local operands = require "mooncube.kernel.methods.operands"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local methods = values.methods

---@param shape integer[]
---@param axis integer
---@param take fun(): any
---@return string
local function nested(shape, axis, take)
  if axis > #shape then return tostring(take()) end
  local entries = {}
  for n = 1, shape[axis] do entries[n] = nested(shape, axis + 1, take) end
  return "{" .. table.concat(entries, ", ") .. "}"
end

---The scalars that a thread must send for these values, and a function from those to a list with an entry for each.
---@param ... any
---@return mc.kernel.Statement[]
---@return fun(...: any): table
local function sendable(...)
  local given, count, sent, shapes = { ... }, select("#", ...), {}, {}
  for n = 1, count do
    local value = given[n]
    if operands.is_list(value) and #value > 0 and scalars.type(value[1]) then value = values.as_view(value) end
    if views.is_view(value) or ir.is_value(value) then
      shapes[n] = value.shape
      local elements = ir.is_value(value) and { value } or views.elements(value)
      for _, element in ipairs(elements) do sent[#sent + 1] = element end
    elseif type(value) == "table" then
      given[n] = ir.show(value)
    end
  end
  for n in pairs(shapes) do given[n] = nil end
  return sent, function(...)
    local received, taken, list = { ... }, 0, { n = count }
    local function take()
      taken = taken + 1
      return received[taken]
    end
    for n = 1, count do
      if not shapes[n] then
        list[n] = given[n]
      elseif #shapes[n] == 0 then
        list[n] = take()
      else
        list[n] = nested(shapes[n], 1, take)
      end
    end
    return list
  end
end

local functions = {}

function functions.print(...)
  local sent, rebuild = sendable(...)
  ir.add("print", sent, {
    describe = function(...)
      local list = rebuild(...)
      for n = 1, list.n do list[n] = tostring(list[n]) end
      print(unpack(list, 1, list.n))
    end,
  })
end

---@param format string
---@param list table
---@return string
local function formatted(format, list)
  local n = 0
  return (format:gsub("%%([-+ #0-9.]*)[hlz]*(.?)", function(flags, conversion)
    if conversion == "%" then return "%" end
    n = n + 1
    local value = list[n]
    if type(value) == "table" and conversion ~= "s" then value = value.value end
    if type(value) == "boolean" and conversion ~= "s" then value = value and 1 or 0 end
    if type(value) == "cdata" and not conversion:find("[diuxXo]") then value = tonumber(value) end
    if n > list.n then error(("the format needs more than %d arguments"):format(list.n), 0) end
    return ("%" .. flags .. conversion):format(conversion == "s" and tostring(value) or value)
  end))
end

functions["mc.printf"] = function(format, ...)
  if type(format) ~= "string" then ir.refuse("printf takes a format string first, got %s", ir.show(format)) end
  local sent, rebuild = sendable(...)
  local zeros = {}
  for n = 1, #sent do zeros[n] = 0 end
  local is_valid, problem = pcall(formatted, format, rebuild(unpack(zeros)))
  if not is_valid then ir.refuse("printf: %s", (tostring(problem):gsub("^.-:%d+: ", ""))) end
  ir.add("print", sent, { describe = function(...) io.write(formatted(format, rebuild(...))) end })
end

---@param condition any
---@param format string
---@param ... any
local function expect(condition, format, ...)
  local sent, rebuild = sendable(...)
  scalars.check(condition, function(...)
    local list = rebuild(...)
    return format:format(tostring(list[1]), tostring(list[2]), tostring(list[3]))
  end, unpack(sent))
end

---@param truths any
---@return mc.kernel.Scalar
local function all(truths) return views.is_view(truths) and methods.all(truths) or truths end

functions["mc.expect_eq"] = function(a, b)
  a, b = values.operand(a), values.operand(b)
  expect(all(methods.eq(a, b)), "expect_eq failed: %s is not %s", a, b)
end

functions["mc.expect_neq"] = function(a, b)
  a, b = values.operand(a), values.operand(b)
  expect(methods.logical_not(all(methods.eq(a, b))), "expect_neq failed: %s equals %s", a, b)
end

---An infinity is near itself, and the gap between two integers may need all 64 bits.
---@param a mc.kernel.Scalar
---@param b mc.kernel.Scalar
---@param tolerance mc.kernel.Scalar
---@return mc.kernel.Scalar
local function is_near(a, b, tolerance)
  local is_equal = methods.eq(a, b)
  local high, low = methods.where(is_equal, 0, methods.maximum(a, b)), methods.where(is_equal, 0, methods.minimum(a, b))
  local gap = methods.sub(high, low)
  return methods.le(ir.is_value(gap) and types.is_integer(gap.type) and scalars.cast(gap, "uint64") or gap, tolerance)
end

functions["mc.expect_near"] = function(a, b, tolerance)
  a, b, tolerance = values.operand(a), values.operand(b), values.operand(tolerance or 1e-6)
  local message = "expect_near failed: %s and %s differ by more than %s"
  expect(all(values.map(is_near, a, b, tolerance)), message, a, b, tolerance)
end

return functions
