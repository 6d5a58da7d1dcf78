---Chooses how each `whole` is held. It means a Lua number, so it stays an integer only where its range shows that an
---integer gives the same answer. Elsewhere it gets a twin in float64, and pruning drops whichever is not used.
local handle = require "mooncube.core.handle"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local ranges = require "mooncube.kernel.analysis.ranges"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"
local types = require "mooncube.kernel.types"

local whole_numbers = {}

local SHORT = 2 ^ 30 -- well within 32 bits
local ENDLESS, LEAST_CEILING, CEILING_RATIO, PLAIN_BITS = ranges.ENDLESS, 2 ^ 12, 16, 2 ^ 51

---The range that the code takes a word, or the launch's extent along a coordinate, to be in.
---@class mc.kernel.Assumption: mc.kernel.Range
---@field value mc.kernel.Statement

---@param value mc.kernel.Statement a word, or a coordinate, for which this gives the greatest
---@param shape any a C `mc_shape`
---@param found any[]
---@return number
function whole_numbers.at_launch(value, shape, found)
  if value.op == "tid" then return tonumber(shape.extent[value.axis - 1]) --[[@as number]] end
  local array = rawget(value, "array")
  local number = array and handle.describe("launch", found[array.input]).shape.extent[value.axis - 1]
  return tonumber(number or found[value.input]) --[[@as number]]
end

---@param list mc.kernel.Assumption[]
---@param shape any
---@param found any[]
---@return boolean
function whole_numbers.hold(list, shape, found)
  for n = 1, #list do
    local number = whole_numbers.at_launch(list[n].value, shape, found)
    if not (number >= list[n].low and number <= list[n].high) then return false end
  end
  return true
end

---@param value mc.kernel.Statement
---@return mc.kernel.Range
local function in_any_launch(value)
  if value.type ~= "whole" then return ranges.ANY end
  return { low = value.op == "tid" and 1 or value.array and 0 or -ENDLESS, high = ENDLESS }
end

---@param shape any
---@param found any[]
---@param assumed mc.kernel.Assumption[] gains an entry for each value that is asked about
---@return fun(value: mc.kernel.Statement): mc.kernel.Range
local function in_launches_like(shape, found, assumed)
  return function(value)
    local is_whole, ceiling = value.type == "whole", LEAST_CEILING
    local number = (shape or value.op ~= "tid") and whole_numbers.at_launch(value, shape, found)
    if not (number and math.abs(number) < ENDLESS) then return in_any_launch(value) end
    while ceiling < math.abs(number) do ceiling = ceiling * CEILING_RATIO end
    local low = is_whole and number >= 0 and math.min(number, 1) or -ceiling
    assumed[#assumed + 1] = { value = value, low = low, high = ceiling, has_minus_zero = not is_whole }
    return assumed[#assumed]
  end
end

---@param range mc.kernel.Range
---@return boolean
local function fits(range) return ranges.is_within(range, ranges.EXACT) end

---@param found mc.kernel.Ranges
---@return integer
local function count_misfits(found)
  local count = 0
  for s in pairs(found.operands) do count = count + (s.type == "whole" and not fits(found.of[s]) and 1 or 0) end
  return count
end

---@class mc.kernel.Twins
---@field ranges mc.kernel.Ranges
---@field floats table<table, any> the twin of a value or of a variable
---@field replaced table<mc.kernel.Statement, mc.kernel.Statement>
local Twins = {}
Twins.__index = Twins

---@param value mc.kernel.Statement
---@return mc.kernel.Statement
function Twins:float(value) return self.floats[value] or scalars.cast(value, "float64") end

---@param s mc.kernel.Statement
---@return boolean
function Twins:has_fitting_operands(s)
  for n, range in ipairs(self.ranges.operands[s]) do
    if self.floats[s.args[n]] and not fits(range) then return false end
  end
  return true
end

---@param variable mc.kernel.Variable
---@return mc.kernel.Variable?
function Twins:of_variable(variable)
  local range = variable.type == "whole" and self.ranges.of[variable]
  if not range or (fits(range) and not range.has_minus_zero) then return nil end
  self.floats[variable] = self.floats[variable] or ir.variable("float64", variable.size)
  return self.floats[variable]
end

---@param s mc.kernel.Statement a whole
---@return mc.kernel.Statement?
function Twins:make(s)
  if s.op == "get" then return self:of_variable(s.variable) and ir.get(self.floats[s.variable], s.args[1]) end
  if s.op == "cast" then return scalars.cast(s.args[1], "float64") end
  local args = {}
  for n, arg in ipairs(s.args) do args[n] = arg.type == "bool" and arg or self:float(arg) end
  if s.is_operator then return scalars.remainder(args[1], args[2]) --[[@as mc.kernel.Statement]] end
  return ir.value("apply", "float64", args, { name = s.name })
end

---@param s mc.kernel.Statement a whole
function Twins:define(s)
  local range = self.ranges.of[s]
  local is_exact = fits(range) and self:has_fitting_operands(s)
  if is_exact and not range.has_minus_zero then return end
  self.floats[s] = self:make(s)
  if not is_exact then s.op, s.args, s.name, s.variable = "cast", { self.floats[s] }, nil, nil end
end

---@param number number
---@return string
local function describe_misfit(number) return ("%s is no 64-bit integer"):format(number) end

---@param s mc.kernel.Statement the cast of a whole to an integer that the user asked for, or to an index
function Twins:convert(s)
  local value, range = s.args[1], self.ranges.operands[s][1]
  if s.keeps_low_bits and not ranges.is_within(range, PLAIN_BITS) then
    s.args[1] = scalars.low_bits(self:float(value))
  elseif s.saturates_to and not s.keeps_low_bits and not fits(range) then
    s.args[1], s.through = self:float(value), s.saturates_to
  elseif fits(range) or not self.floats[value] then
    local own = not s.keeps_low_bits and ranges.OF_DTYPES[s.saturates_to]
    if own and (range.low < own.low or range.high > own.high) then
      local least, most = math.max(own.low, -ranges.EXACT), math.min(own.high, ranges.EXACT)
      s.args[1] = scalars.cast(scalars.apply("clamp", value, least, most))
    elseif s.type == "int" and not s.through and not self.floats[value] then
      self.replaced[s] = value
    end
  elseif s.is_compared then
    self.floats[s] = self.floats[value]
  elseif s.is_index then
    s.args[1] = scalars.cast(scalars.bounded(self.floats[value]))
  else
    local float = self.floats[value]
    scalars.check(scalars.apply("lt", scalars.apply("abs", float), 2 ^ 63), describe_misfit, float)
  end
end

---Adds what must come before the statement, and changes it to use that.
---@param s mc.kernel.Statement
function Twins:visit(s)
  local args = s.args
  for n, arg in ipairs(args) do args[n] = self.replaced[arg] or arg end
  if s.type == "whole" then return self:define(s) end
  if s.op == "set" then
    s.variable.is_short = s.variable.type == "whole" and ranges.is_within(self.ranges.of[s.variable], SHORT)
    return self:of_variable(s.variable) and ir.set(self.floats[s.variable], self:float(args[2]), args[1])
  elseif s.op == "apply" then
    for n, arg in ipairs(self:has_fitting_operands(s) and {} or args) do args[n] = self:float(arg) end
  elseif s.op == "cast" and args[1].type == "whole" and types.is_integer(s.type) then
    self:convert(s)
  elseif kinds[s.op].takes_any_type then
    for n = (s.rank or 0) + 1, #args do args[n] = self.floats[args[n]] or args[n] end
  end
end

---The sizes of this launch's numbers are taken into account only where that keeps more integers.
---@param region mc.kernel.Region tidied
---@param shape any nil if only the source is wanted
---@param found any[]
---@return mc.kernel.Assumption[]
function whole_numbers.represent(region, shape, found)
  local known, assumed, options = ranges.find(region, in_any_launch), {}, ir.unit.options
  if count_misfits(known) > 0 then
    local closer = ranges.find(region, in_launches_like(shape, found, assumed))
    if count_misfits(closer) < count_misfits(known) then known = closer else assumed = {} end
  end
  local twins = setmetatable({ ranges = known, floats = {}, replaced = {} }, Twins)
  ir.unit.options = setmetatable({ check_floats = false }, { __index = options })
  local function visit(list)
    local old = {}
    for n, s in ipairs(list) do old[n], list[n] = s, nil end
    for _, s in ipairs(old) do
      ir.unit.place = s.place
      ir.within(list, twins.visit, twins, s)
      list[#list + 1] = s
      local float = options.check_floats and s.type == "whole" and twins.floats[s]
      if float and float.op == "apply" then ir.within(list, scalars.check_float, float.name, float, float.args) end
      if s.body then visit(s.body) end
      if s.otherwise then visit(s.otherwise) end
    end
  end
  visit(region)
  ir.unit.options = options
  tidy.prune(region)
  return assumed
end

return whole_numbers
