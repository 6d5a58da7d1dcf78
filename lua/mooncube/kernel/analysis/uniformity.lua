---Finds what is the same in all threads of a block, and refuses a barrier that only some of them may reach.
local find_contested = require "mooncube.kernel.analysis.sharing"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"

---Why threads go different ways: the test at `place` depends on `source`.
---@class mc.kernel.Parting
---@field place string
---@field source string

---@class mc.kernel.Uniformity
---@field is_uniform table<table, boolean> statements that all threads run, with one outcome
---@field contested table<mc.kernel.Statement, true> accesses of shared arrays at which threads may meet
---@field sources table<table, string> what makes a value or a variable differ between threads
---@field slopes table<mc.kernel.Statement, integer> of integers that differ only by so many times the lane
---@field partings table<mc.kernel.Statement, mc.kernel.Parting> of loops that threads leave at different times
---@field target mc.kernel.Target
---@field has_changed boolean
local Uniformity = {}
Uniformity.__index = Uniformity

local SOURCES = {
  atomic = "the result of an atomic", scan = "mc.block_cumsum", rank = "mc.block_sort", exchange = "mc.block_sort",
}

---@param value mc.kernel.Statement
---@return string? # nil if the value is uniform
function Uniformity:source_of(value)
  if value.op == "lane" then return "mc.lane()" end
  if value.op == "position" or (value.op == "tid" and value.axis == self.target.axes) then return "mc.tid()" end
  return self.sources[value]
end

---@param value mc.kernel.Statement
---@return integer?
function Uniformity:slope_of(value)
  if not self:source_of(value) then return 0 end
  return (value.op == "lane" or value.op == "tid") and 1 or self.slopes[value]
end

---@param value mc.kernel.Statement
---@return mc.kernel.Statement
local function before_widening(value)
  local is_exact = value.op == "cast" and not value.through and types.is_integer(value.args[1].type)
  return is_exact and value.args[1] or value
end

---Whether a block's dividends, plus `shift`, all lie from one multiple of the divisor to below the next.
---@param division mc.kernel.Statement
---@param shift integer
---@return boolean
local function keeps_blocks_whole(division, shift)
  local base, own_shift = scalars.without_shift(before_widening(division.args[1]))
  local varying, divisor = scalars.without_shift(division.args[2])
  local block = ir.unit.options.block
  return base ~= nil and base.op == "tid" and not varying and divisor > 0 and divisor % block == 0
    and (1 + own_shift + shift) % block == 0
end

---Whether it is the block's number, as `math.ceil(i / n)` and `math.floor((i - 1) / n)` are.
---@param s mc.kernel.Statement
---@return boolean
local function counts_blocks(s)
  local quotient, options = s.name == "floordiv" and s or s.args[1], ir.unit.options
  local is_rounded = (s.name == "floor" or s.name == "ceil") and quotient.op == "apply" and quotient.name == "div"
  if not (is_rounded or quotient == s) or types.stored(s.type, options.number) == "float32" then return false end
  return keeps_blocks_whole(quotient, s.name == "ceil" and -1 or 0)
end

---@param s mc.kernel.Statement with an argument that differs between threads
---@return integer?
function Uniformity:find_slope(s)
  if s.op == "apply" and counts_blocks(s) then return 0 end
  if not (kinds[s.op].is_arithmetic and types.is_integer(s.type)) then return nil end
  if s.op == "cast" then return before_widening(s) ~= s and self:slope_of(s.args[1]) or nil end
  if s.name == "mod" and keeps_blocks_whole(s, 0) then return 1 end
  if s.name ~= "add" and s.name ~= "sub" then return nil end
  local first, second = self:slope_of(s.args[1]), self:slope_of(s.args[2])
  return first and second and first + (s.name == "add" and second or -second)
end

---@param s mc.kernel.Statement one that all threads run, and that holds no other
---@return string?
function Uniformity:find_source(s)
  if s.op == "scan" and s.is_total then return nil end
  if not (kinds[s.op].is_pure or s.variable or s.op == "load" or s.op == "check") then
    return SOURCES[s.op] or "what an iterator finds"
  end
  if s.variable and self.sources[s.variable] then return self.sources[s.variable] end
  for _, arg in ipairs(s.args) do
    if self:source_of(arg) then
      self.slopes[s] = self:find_slope(s)
      return self.slopes[s] ~= 0 and self:source_of(arg) or nil
    end
  end
  if self.contested[s] then return "a shared array that threads may be writing to, with no barrier between" end
  local may_change = kinds[s.op].reads and not (s.array.is_shared or self.target.is_constant[s.array])
  return may_change and "an array that the kernel writes to, or one that overlaps it" or nil
end

---@param s mc.kernel.Statement
---@param parting mc.kernel.Parting
local function refuse(s, parting)
  ir.unit.place = s.place
  ir.refuse("every thread of a block must reach %s, but only some may, as the test at %s depends on %s; move the call "
    .. "out of that branch or loop, and let no thread return before it", s.caller or "a barrier", parting.place,
    parting.source)
end

---@param s mc.kernel.Statement
---@param parting mc.kernel.Parting? nil if all threads come here together
---@param left mc.kernel.Departures gains the blocks that only some threads leave
function Uniformity:statement(s, parting, left)
  if s.op == "if" then
    local source = not parting and not s.is_uniform and self:source_of(s.args[1])
    parting = source and { place = s.place, source = source } or parting
    self:visit(s.body, parting, left)
    self:visit(s.otherwise, parting, left)
  elseif s.op == "block" then
    self:visit(s.body, parting, left, s)
    return
  elseif s.op == "loop" then
    parting = parting or self.partings[s]
    self.sources[s.iteration] = parting and parting.source
    local found = self:visit(s.body, parting, left)
    if found and not parting then self.partings[s], self.has_changed = found, true end
  elseif s.op == "exit" then
    if parting then table.insert(left, { target = s.target, parting = parting }) end
  else
    if parting and kinds[s.op].is_collective then refuse(s, parting) end
    self.slopes[s] = nil
    self.sources[s] = parting and parting.source or self:find_source(s)
    if s.op == "set" and self.sources[s] and not self.sources[s.variable] then
      self.sources[s.variable], self.has_changed = self.sources[s], true
    end
  end
  self.is_uniform[s] = not parting and not self.sources[s]
end

---@alias mc.kernel.Departures { target: mc.kernel.Statement, parting: mc.kernel.Parting }[]

---@param region mc.kernel.Region
---@param parting mc.kernel.Parting?
---@param outer mc.kernel.Departures
---@param block? mc.kernel.Statement whose body it is, so that threads which have left it meet again
---@return mc.kernel.Parting? # why some threads have left early, if any have
function Uniformity:visit(region, parting, outer, block)
  local left, seen = {}, {}
  for _, s in ipairs(region) do self:statement(s, parting or left[1] and left[1].parting, left) end
  for _, departure in ipairs(left) do
    if departure.target ~= block and not seen[departure.target] then table.insert(outer, departure) end
    seen[departure.target] = true
  end
  return left[1] and left[1].parting
end

---A branch that is marked `is_uniform` is taken to be so.
---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Uniformity
return function(region, target)
  local self = setmetatable({
    is_uniform = {}, contested = find_contested(region), sources = {}, slopes = {}, partings = {}, target = target,
  }, Uniformity)
  repeat
    self.has_changed = false
    self:visit(region, nil, {})
  until not self.has_changed
  return self
end
