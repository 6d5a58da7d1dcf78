---The least and the greatest number that each value and variable can hold. A variable has one range for the whole
---kernel; a value's range narrows inside a branch that has compared it.
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"

local huge, max, min = math.huge, math.max, math.min

---@class mc.kernel.Range
---@field low number
---@field high number
---@field has_nan? boolean
---@field has_minus_zero? boolean

---More than any thread lives to count, so small steps never carry a counter past it. No true bound has a fraction.
local ENDLESS = 2 ^ 48 + 0.5
local SMALL_STEP = 16

local ranges = { ENDLESS = ENDLESS, EXACT = 2 ^ 53 }

local ANY = { low = -huge, high = huge, has_nan = true, has_minus_zero = true }
local ANY_INTEGER = { low = -2 ^ 63, high = 2 ^ 64 }
local OF_DTYPES = { bool = { low = 0, high = 1 } }
for _, bits in ipairs({ 8, 16, 32, 64 }) do
  OF_DTYPES["int" .. bits] = { low = -2 ^ (bits - 1), high = 2 ^ (bits - 1) - 1 }
  OF_DTYPES["uint" .. bits] = { low = 0, high = 2 ^ bits - 1 }
end
ranges.ANY, ranges.OF_DTYPES = ANY, OF_DTYPES

---@param range mc.kernel.Range
---@return number
local function size(range) return max(-range.low, range.high) end

---@param range mc.kernel.Range
---@param limit number
---@return boolean
function ranges.is_within(range, limit) return not range.has_nan and size(range) < limit end

---@param range mc.kernel.Range
---@return boolean
local function has_zero(range) return range.low <= 0 and range.high >= 0 end

---@param range mc.kernel.Range
---@return boolean?
local function has_sign(range) return range.low < 0 or range.has_minus_zero end

---@param a mc.kernel.Range
---@param b mc.kernel.Range
---@return mc.kernel.Range
local function union(a, b)
  return {
    low = min(a.low, b.low), high = max(a.high, b.high),
    has_nan = a.has_nan or b.has_nan, has_minus_zero = a.has_minus_zero or b.has_minus_zero,
  }
end

---@param range mc.kernel.Range
---@param low number
---@param high number
---@return mc.kernel.Range part with no NaN
local function between(range, low, high)
  low, high = max(range.low, low), min(range.high, high)
  return { low = min(low, high), high = high, has_minus_zero = range.has_minus_zero and low <= 0 and high >= 0 }
end

---@param a number
---@param b number
---@return number
local function add_bounds(a, b)
  if math.abs(b) == ENDLESS then a, b = b, a end
  return math.abs(a) == ENDLESS and math.abs(b) <= SMALL_STEP and a or a + b
end

---The range of each operation, from finite ranges of its operands. Nothing means that it is unknown.
---@type table<string, fun(a: mc.kernel.Range, b: mc.kernel.Range, c: mc.kernel.Range): mc.kernel.Range?>
local rules = {}

function rules.pos(a) return a end
function rules.neg(a) return { low = -a.high, high = -a.low, has_minus_zero = has_zero(a) } end
function rules.abs(a) return { low = max(a.low, -a.high, 0), high = size(a) } end
function rules.sub(a, b) return rules.add(a, rules.neg(b, b, b) or ANY, b) end

function rules.add(a, b)
  local has_minus_zero = a.has_minus_zero and b.has_minus_zero
  return { low = add_bounds(a.low, b.low), high = add_bounds(a.high, b.high), has_minus_zero = has_minus_zero }
end

function rules.mul(a, b)
  local p, q, r, s = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
  local has_minus_zero = (has_zero(a) and has_sign(b)) or (has_zero(b) and has_sign(a))
  has_minus_zero = has_minus_zero or a.has_minus_zero or b.has_minus_zero
  return { low = min(p, q, r, s), high = max(p, q, r, s), has_minus_zero = has_minus_zero }
end

function rules.div(a, b)
  if has_zero(b) then return nil end
  local p, q, r, s = a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high
  return { low = min(p, q, r, s), high = max(p, q, r, s), has_minus_zero = has_sign(a) or has_sign(b) }
end

---Lua's formula is exact only while the multiple that it takes off is.
function rules.mod(a, b)
  if has_zero(b) or size(a) + size(b) >= ranges.EXACT then return nil end
  return { low = min(b.low + 1, 0), high = max(b.high - 1, 0) }
end

function rules.fmod(a, b)
  if has_zero(b) then return nil end
  return { low = a.low < 0 and -size(b) or 0, high = size(b), has_minus_zero = has_sign(a) }
end

function rules.floor(a)
  return { low = math.floor(a.low), high = math.ceil(a.high), has_minus_zero = has_sign(a) and a.high > -1 }
end
rules.ceil, rules.trunc, rules.round, rules.rint = rules.floor, rules.floor, rules.floor, rules.floor

function rules.floordiv(a, b)
  local quotient = rules.div(a, b, b)
  return quotient and rules.floor(quotient, b, b)
end
rules.truncdiv = rules.floordiv

function rules.sqrt(a)
  return a.low >= 0 and { low = math.sqrt(a.low), high = math.sqrt(a.high), has_minus_zero = a.has_minus_zero } or nil
end

function rules.minimum(a, b) return between(union(a, b), -huge, min(a.high, b.high)) end
function rules.maximum(a, b) return between(union(a, b), max(a.low, b.low), huge) end
function rules.clamp(a, b, c) return union(between(a, b.low, c.high), union(b, c)) end
function rules.relu(a) return between(union(a, OF_DTYPES.bool), 0, huge) end
function rules.sign() return { low = -1, high = 1 } end
function rules.step() return OF_DTYPES.bool end
rules.nonzero = rules.step

function rules.band(a, b)
  local high = min(a.low >= 0 and a.high or huge, b.low >= 0 and b.high or huge)
  return high < huge and { low = 0, high = high } or nil
end

function rules.rshift(a, b) return a.low >= 0 and b.low >= 0 and { low = 0, high = a.high / 2 ^ b.low } or nil end

---Those that also hold for infinite operands.
local PICKS = { minimum = true, maximum = true, clamp = true }
local ON_INTEGERS = { mod = true, band = true, rshift = true }

---@class mc.kernel.Ranges
---@field of table<table, mc.kernel.Range> values where they are made, and variables
---@field operands table<mc.kernel.Statement, mc.kernel.Range[]> those of its arguments, where a statement uses them
---@field leaf fun(value: mc.kernel.Statement): mc.kernel.Range of a word or a coordinate
---@field narrowed table<mc.kernel.Statement, mc.kernel.Range>
---@field undo any[] values and what they were narrowed to before, in turn
---@field pass integer
---@field has_grown boolean
local Ranges = {}
Ranges.__index = Ranges

---@param value mc.kernel.Statement
---@return mc.kernel.Range
function Ranges:at(value)
  local range = self.narrowed[value] or self.of[value]
  if range then return range end
  if value.op == "constant" then
    local number = value.value == true and 1 or tonumber(value.value) or 0
    range = number ~= number and ANY or { low = number, high = number, has_minus_zero = 1 / number == -huge }
  elseif value.op == "iteration" then
    range = { low = 0, high = ENDLESS }
  elseif value.op == "lane" then
    range = { low = 1, high = value.last }
  else
    range = (value.op == "word" or value.op == "tid") and self.leaf(value) or ANY
  end
  self.of[value] = range
  return range
end

---@param value mc.kernel.Statement
---@param low number
---@param high number
function Ranges:narrow(value, low, high)
  if value.op == "constant" then return end
  local count = #self.undo
  self.undo[count + 1], self.undo[count + 2] = value, self.narrowed[value] or false
  self.narrowed[value] = between(self:at(value), low, high)
  local base, shift = scalars.without_shift(value)
  if base and base ~= value and value.type == "whole" and ranges.is_within(self:at(base), ranges.EXACT / 2) then
    self:narrow(base, add_bounds(low, -shift), add_bounds(high, -shift))
  elseif value.op == "cast" and value.args[1].type == "whole" and (value.type == "float64" or value.is_compared) then
    self:narrow(value.args[1], low, high)
  end
end

---@param mark integer the length that `undo` had
function Ranges:restore(mark)
  local undo = self.undo
  for n = #undo - 1, mark + 1, -2 do self.narrowed[undo[n]], undo[n], undo[n + 1] = undo[n + 1] or nil, nil, nil end
end

---Whether each comparison swaps its operands to become "less", and whether it is strict.
local ORDERS = { lt = { false, true }, le = { false, false }, gt = { true, true }, ge = { true, false } }

---@param condition mc.kernel.Statement
---@param holds boolean
function Ranges:assume(condition, holds)
  local name, a, b = condition.op == "apply" and condition.name, condition.args[1], condition.args[2]
  if name == "logical_not" then return self:assume(a, not holds) end
  if name == (holds and "ne" or "eq") and types.is_integer(a.type) and size(self:at(b)) == 0 then
    local range = self:at(a)
    return range.low == 0 and not range.has_nan and self:narrow(a, 1, huge) or nil
  end
  if not ORDERS[name] or a.type == "uint64" then return end
  local swaps, is_strict = unpack(ORDERS[name])
  if not holds then
    if self:at(a).has_nan or self:at(b).has_nan then return end
    swaps, is_strict = not swaps, not is_strict
  end
  if swaps then a, b = b, a end
  local gap, least, greatest = is_strict and types.is_integer(a.type) and 1 or 0, self:at(a).low, self:at(b).high
  self:narrow(a, -huge, add_bounds(greatest, -gap))
  self:narrow(b, add_bounds(least, gap), huge)
end

---@param s mc.kernel.Statement a `where`
---@param given mc.kernel.Range[]
---@return mc.kernel.Range
function Ranges:choice(s, given)
  for n = 2, 3 do
    local mark = #self.undo
    self:assume(s.args[1], n == 2)
    given[n] = self:at(s.args[n])
    self:restore(mark)
  end
  return union(given[2], given[3])
end

---@param s mc.kernel.Statement
---@param given mc.kernel.Range[]
---@return mc.kernel.Range?
function Ranges:operation(s, given)
  if s.name == "where" then return self:choice(s, given) end
  if not rules[s.name] or (ON_INTEGERS[s.name] and types.is_float(s.type)) then return nil end
  for _, range in ipairs(given) do
    if range.has_nan or (size(range) == huge and not PICKS[s.name]) then return nil end
  end
  local range, span = rules[s.name](given[1], given[2], given[3]), rawget(s, "span")
  if not (range and span) then return range end
  -- A counter goes at most one step beyond its limit.
  local first, limit = self:at(span[1]), self:at(span[2])
  local farthest = limit.has_nan and huge or size(first) + size(limit) + size(given[2])
  return between(range, -farthest, farthest)
end

---@param s mc.kernel.Statement
---@param range mc.kernel.Range of its operand
---@return mc.kernel.Range?
local function converted(s, range)
  local from, own = s.args[1].type, OF_DTYPES[s.saturates_to or s.through]
  if s.type == "whole" and not types.is_float(from) then return between(range, -ENDLESS, ENDLESS) end
  if s.type == "whole" or types.is_float(s.type) then return range end
  if range.has_nan then return own end
  range = { low = math.floor(range.low), high = range.high }
  return own and (range.low < own.low or range.high > own.high) and own or range
end

---@param s mc.kernel.Statement
---@param given mc.kernel.Range[]
---@return mc.kernel.Range
function Ranges:result(s, given)
  if s.type == "bool" then return OF_DTYPES.bool end
  if s.op == "get" then return self.of[s.variable] or OF_DTYPES.bool end
  local range = s.op == "apply" and self:operation(s, given) or s.op == "cast" and converted(s, given[1])
    or s.array and OF_DTYPES[s.array.dtype]
  if s.type == "whole" or types.is_float(s.type) then
    local is_bounded = range and s.type ~= "float16" and (size(range) <= 2 ^ 64 or s.op ~= "apply" or PICKS[s.name]
      or s.name == "where")
    return is_bounded and range or ANY
  end
  local wraps = not range or size(range) >= 2 ^ 63 or (s.type == "uint64" and range.low < 0)
  return wraps and ANY_INTEGER or { low = range.low, high = range.high }
end

local STOPS = { 0, 2 ^ 8, 2 ^ 13, 2 ^ 17, 2 ^ 21, 2 ^ 26, 2 ^ 32, 2 ^ 40, ENDLESS, huge }

---@param bound number
---@return number
local function next_stop(bound)
  local n = 1
  while STOPS[n] < bound do n = n + 1 end
  return STOPS[n]
end

---After the first pass a bound moves in great strides, so that few passes are needed.
---@param variable mc.kernel.Variable
---@param range mc.kernel.Range
function Ranges:admit(variable, range)
  local old = self.of[variable]
  local new = union(old or range, range)
  if old and self.pass > 1 then
    new.low = new.low < old.low and (new.low >= 1 and 1 or -next_stop(-new.low)) or old.low
    new.high = new.high > old.high and next_stop(new.high) or old.high
  end
  self.of[variable] = new
  self.has_grown = self.has_grown or not old or new.low ~= old.low or new.high ~= old.high
    or not new.has_nan ~= not old.has_nan or not new.has_minus_zero ~= not old.has_minus_zero
end

---@param region mc.kernel.Region
---@return boolean
local function exits(region) return #region > 0 and region[#region].op == "exit" end

---@param region mc.kernel.Region
---@param condition? mc.kernel.Statement
---@param holds? boolean
function Ranges:visit(region, condition, holds)
  local mark = #self.undo
  if condition then self:assume(condition, holds or false) end
  for _, s in ipairs(region) do
    local given = {}
    for n, arg in ipairs(s.args) do given[n] = self:at(arg) end
    self.operands[s] = given
    if s.type then
      self.of[s] = self:result(s, given)
    elseif s.op == "set" then
      self:admit(s.variable, given[2])
    elseif s.op == "if" then
      self:visit(s.body, s.args[1], true)
      self:visit(s.otherwise, s.args[1], false)
      if exits(s.body) ~= exits(s.otherwise) then self:assume(s.args[1], exits(s.otherwise)) end
    elseif s.body then
      self:visit(s.body)
    end
  end
  self:restore(mark)
end

---@param region mc.kernel.Region
---@param leaf fun(value: mc.kernel.Statement): mc.kernel.Range
---@return mc.kernel.Ranges
function ranges.find(region, leaf)
  local self = setmetatable({ of = {}, operands = {}, leaf = leaf, narrowed = {}, undo = {}, pass = 0 }, Ranges)
  repeat
    self.pass, self.has_grown = self.pass + 1, false
    self:visit(region)
  until not self.has_grown
  return self
end

return ranges
