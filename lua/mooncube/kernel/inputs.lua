---What a kernel takes from outside: arguments, upvalues, globals and the fields of tables among them. Each is a path
---that every launch follows again, with a guard that says whether the compiled code still suits what is there.
local check = require "mooncube.core.check"
local decode = require "mooncube.core.bytecode"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local ir = require "mooncube.kernel.ir"
local ranges = require "mooncube.kernel.analysis.ranges"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

---@class mc.kernel.Input
---@field number integer its place in the list, and in that of the values found
---@field parent? integer
---@field read fun(parent: any, key: any, arguments: any[], found: any[]): any
---@field key any
---@field guard? fun(value: any, found: any[]): boolean set when it is taken

---@class mc.kernel.Array
---@field input integer
---@field is_shared? boolean whether it belongs to a block of threads, and so has no input
---@field dtype mc.Dtype
---@field extents mc.kernel.Integer[]
---@field unit_axis? integer where the stride is 1
---@field describe? fun(): string
---@field bytes? string of a column, as it was last `placed`
---@field placed? mc.Array

---@class mc.kernel.Closure
---@field prototype mc.kernel.Prototype
---@field input integer of the function, or of the outermost one around it
---@field cells? table[] its upvalues, if the kernel made it
---@field is_library? boolean whether it is mooncube's own kernel code, whose lines no message names

local inputs = {}

---A table from outside, which the kernel can only read.
inputs.Outside = { show = function() return "a table" end }
inputs.Closure = { show = function() return "a function" end }

---@param value any
---@return boolean whether it stands for a table or a function from outside
function inputs.is_outside(value)
  local class = type(value) == "table" and getmetatable(value)
  return class == inputs.Outside or (class == inputs.Closure and not value.cells)
end

---Some of LuaJIT's own functions are written in Lua, on no line.
---@param fn function
---@return boolean
local function is_built_in(fn)
  local info = debug.getinfo(fn, "S")
  return errors.is_built_in(info) or info.linedefined < 0
end

---What the launch that is being reported on found at each path.
inputs.reported = {}

---Tables that are taken to stay as they are.
---@type table<table, true>
inputs.libraries = { [math] = true, [bit] = true, [string] = true, [table] = true }

local OWN_NUMBERS = { pi = true, huge = true, inf = true, nan = true }

---An order of keys that is the same in every process, since the generated source must be.
---@param a any
---@param b any
---@return boolean
function inputs.precedes(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  if type(a) == "table" then return a.serial < b.serial end
  if type(a) == "boolean" then return b and not a end
  return a < b
end

---@param map table
---@return any[]
function inputs.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys, inputs.precedes)
  return keys
end

---@type table<string, fun(parent: any, key: any, arguments: any[], found: any[]): any>
local READERS = {
  argument = function(_, key, arguments) return arguments[key] end,
  upvalue = function(fn, key) return (select(2, debug.getupvalue(fn, key))) end,
  global = function(fn, key) return getfenv(fn)[key] end,
  field = function(parent, key) return parent[key] end,
  raw = function(parent, key) return rawget(parent, key) end,
  library = function(_, library) return library end,
  derived = function(parent, derive) return derive(parent) end,
  same = function(parent, other, _, found) return parent == found[other] end,
  length = function(parent) return #parent end,
  keys = function(parent)
    local count = 0
    for _ in pairs(parent) do count = count + 1 end
    return count
  end,
}

inputs.READERS = READERS

---@class mc.kernel.Inputs
---@field list mc.kernel.Input[]
---@field found any[]
---@field arguments any[] the kernel's function is number 0
---@field paths table<string, table<any, integer>>
---@field values table<integer, any> what stands for each in this attempt
---@field arrays mc.kernel.Array[] of this attempt
---@field columns mc.kernel.Array[] likewise, those that a launch makes from lists
---@field metatables table[] likewise
local Inputs = {}
Inputs.__index = Inputs

---@param arguments any[]
---@return mc.kernel.Inputs
function inputs.new(arguments)
  return setmetatable({ list = {}, found = {}, arguments = arguments, paths = {} }, Inputs)
end

function Inputs:begin_attempt() self.values, self.arrays, self.columns, self.metatables = {}, {}, {}, {} end

---@param sample any
---@return fun(value: any): boolean
local function is_exactly(sample)
  if type(sample) ~= "number" then return function(value) return rawequal(value, sample) end end
  return function(value) return type(value) == "number" and value == sample and 1 / value == 1 / sample end
end

---@param value any
---@return boolean
local function is_count(value) return types.of_constant(value) == "whole" and math.abs(value) < ranges.ENDLESS end
inputs.is_count = is_count

---@param input mc.kernel.Input
---@param sample number|ffi.cdata*
---@return any
local function take_number(input, sample)
  local kind, decision = types.of_constant(sample), ir.unit.decisions[input]
  if decision == "constant" and sample == sample and type(sample) == "number" then
    input.guard = is_exactly(sample)
    return sample
  end
  if type(sample) == "cdata" or (decision == "integer" and is_count(sample)) then
    input.guard = kind == "whole" and is_count or function(value) return types.of_constant(value) == kind end
    return ir.free_value("word", kind --[[@as mc.kernel.Type]], { input = input.number, could_be_constant = input })
  end
  input.guard = function(value) return type(value) == "number" end
  local exact = ir.free_value("word", "float64", { input = input.number })
  exact.could_be_integer, exact.could_be_constant = input, input
  return ir.free_value("word", "number", {
    input = input.number, exact = exact, could_be_integer = input, could_be_constant = input,
  })
end

---@param input mc.kernel.Input
---@param sample mc.Array
---@return mc.kernel.View
function Inputs:take_array(input, sample)
  for _, earlier in ipairs(self.arrays) do
    if rawequal(self.found[earlier.input], sample) then
      input.guard = function(value, found) return rawequal(value, found[earlier.input]) end
      return self.values[earlier.input]
    end
  end
  local shape, info = handle.shape("kernel", sample), handle.describe("kernel", sample)
  local dtype, ndim, number, fixed = tonumber(info.dtype), #shape, input.number, {}
  local unit_axis = ndim > 0 and info.strides[ndim - 1] == 1 and ndim or nil
  local array = { input = number, dtype = check.dtype_names[dtype], extents = {}, unit_axis = unit_axis }
  function array.describe() return handle.show(inputs.reported[number]) end
  for axis, extent in ipairs(shape) do
    local source = ("extent %d %d"):format(number, axis)
    if ir.unit.decisions[source] then fixed[#fixed + 1] = axis end
    array.extents[axis] = ir.unit.decisions[source] and extent
      or ir.free_value("word", "whole", { array = array, axis = axis, sample = extent, could_be_constant = source })
  end
  function input.guard(value)
    if not handle.is_array(value) then return false end
    local now = handle.describe("launch", value)
    if now.dtype ~= dtype or now.shape.ndim ~= ndim then return false end
    for n = 1, #fixed do
      if now.shape.extent[fixed[n] - 1] ~= shape[fixed[n]] then return false end
    end
    return ndim == 0 or (now.strides[ndim - 1] == 1) == (unit_axis ~= nil)
  end
  table.insert(self.arrays, array)
  return views.of_array(array)
end

---Another closure of the same code will do, since its upvalues are read afresh.
---@param input mc.kernel.Input
---@param sample function
---@return mc.kernel.Closure
local function take_function(input, sample)
  local prototype, code = decode.prototype(sample), string.dump(sample)
  if not prototype then ir.refuse("this LuaJIT (%s) has a bytecode format that kernels do not know", jit.version) end
  local seen = setmetatable({ [sample] = true }, { __mode = "k" })
  function input.guard(value)
    if type(value) ~= "function" then return false end
    seen[value] = seen[value] or (debug.getinfo(value, "S").what ~= "C" and string.dump(value) == code)
    return seen[value]
  end
  return setmetatable({ prototype = prototype, input = input.number }, inputs.Closure)
end

---@param input mc.kernel.Input
---@return any
function Inputs:take(input)
  local sample, kind = self.found[input.number], type(self.found[input.number])
  if handle.is_array(sample) then return self:take_array(input, sample) end
  if kind ~= "boolean" and types.of_constant(sample) then return take_number(input, sample) end
  if kind == "function" and not is_built_in(sample) then return take_function(input, sample) end
  if kind == "table" and not inputs.libraries[sample] then
    input.guard = function(value) return type(value) == "table" and not inputs.libraries[value] end
    return setmetatable({ input = input.number }, inputs.Outside)
  end
  if kind == "cdata" or kind == "userdata" or kind == "thread" then
    ir.refuse("a kernel cannot use %s; pass numbers and arrays, and wrap memory with mc.wrap", tostring(sample))
  end
  input.guard = is_exactly(sample)
  return sample
end

---What stands for the value at a path.
---@param how "argument"|"upvalue"|"global"|"field"|"raw"|"column"|"library"|"derived"|"same"|"length"|"keys"
---@param parent integer?
---@param key any
---@param decision? "constant"|"integer" what a number there is taken as
---@return any
function Inputs:get(how, parent, key, decision)
  local path = how .. (parent or "")
  self.paths[path] = self.paths[path] or {}
  local number = self.paths[path][key]
  if not number then
    number = #self.list + 1
    self.found[number] = READERS[how](self.found[parent], key, self.arguments, self.found)
    self.list[number] = { number = number, parent = parent, read = READERS[how], key = key }
    self.paths[path][key] = number
  end
  local input = self.list[number]
  if decision and ir.unit.decisions[input] ~= "constant" then ir.decide(input, decision) end
  if self.values[number] == nil then self.values[number] = self:take(input) end
  return self.values[number]
end

---A library's own functions and numbers are taken as they are. What a user has added to it is read at each launch.
---@param library table
---@param key any
---@return any
function Inputs:from_library(library, key)
  local value = library[key]
  local is_own = inputs.libraries[value] or OWN_NUMBERS[key] or (type(value) == "function" and is_built_in(value))
  if is_own then return value end
  self:get("library", nil, library)
  return self:get("field", self.paths.library[library], key)
end

---One of mooncube's own functions, as code to translate.
---@param fn function
---@return mc.kernel.Closure
function Inputs:library_function(fn)
  self:get("library", nil, fn)
  local closure = { prototype = decode.prototype(fn), input = self.paths.library[fn], is_library = true }
  return setmetatable(closure, inputs.Closure)
end

---Follows the paths for a launch.
---@param list mc.kernel.Input[]
---@param arguments any[]
---@return any[]? found nil if a guard fails
function inputs.follow(list, arguments)
  local found = {}
  for number = 1, #list do
    local input = list[number]
    local value = input.read(found[input.parent], input.key, arguments, found)
    if not input.guard(value, found) then return nil end
    found[number] = value
  end
  return found
end

return inputs
