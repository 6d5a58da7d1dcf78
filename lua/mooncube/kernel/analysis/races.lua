---Finds threads that meet at an element of an array which the kernel both reads and stores to. Where the indices do not
---show that they cannot, the launch runs with a mark beside each element that says who has used it.
local Program = require "mooncube.kernel.backend.program"
local clone = require "mooncube.kernel.clone"
local create = require "mooncube.array.create"
local elementwise = require "mooncube.array.elementwise"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local runtime = require "mooncube.core.runtime"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"
local types = require "mooncube.kernel.types"
local whole_numbers = require "mooncube.kernel.analysis.whole_numbers"
local with_unit = require "mooncube.kernel.unit"

local races = {}

---Whether each launch axis has an axis of the array on which every access is at that coordinate plus one constant.
---@param accesses mc.kernel.Statement[] of one array
---@param axes integer of the launch
---@return boolean
function races.is_own(accesses, axes)
  local covered = {}
  for axis = 1, accesses[1].rank do
    local base, shift = scalars.without_shift(accesses[1].args[axis])
    local agrees = base and base.op == "tid"
    for _, access in ipairs(agrees and accesses or {}) do
      local other, other_shift = scalars.without_shift(access.args[axis])
      agrees = agrees and other == base and other_shift == shift
    end
    if base and agrees then covered[base.axis] = true end
  end
  for axis = 1, axes do
    if not covered[axis] then return false end
  end
  return true
end

---An index in one launch: a number from `low` to `high`, plus each coordinate times the entry for its axis.
---@class mc.kernel.Line
---@field low number
---@field high number
---@field [integer] number

---@param a mc.kernel.Line
---@param b mc.kernel.Line
---@param factor number
---@return mc.kernel.Line # a + b * factor
local function combine(a, b, factor)
  local low, high = b.low * factor, b.high * factor
  local sum = { low = a.low + math.min(low, high), high = a.high + math.max(low, high) }
  for axis = 1, 4 do sum[axis] = a[axis] + b[axis] * factor end
  return sum
end

---@param low number
---@param high? number
---@return mc.kernel.Line
local function level(low, high) return { 0, 0, 0, 0, low = low, high = high or low } end

---@param line mc.kernel.Line|false
---@return number? nil unless it is the same in every thread and round
local function number_of(line)
  local is_flat = line and line[1] == 0 and line[2] == 0 and line[3] == 0 and line[4] == 0
  return line and is_flat and line.low == line.high and line.low or nil
end

---@param value mc.kernel.Statement
---@param line_of fun(value: mc.kernel.Statement): mc.kernel.Line|false
---@return mc.kernel.Line?
local function follow(value, line_of)
  local operands = value.op == "iteration" and rawget(value, "span") or value.args
  local name, lines, numbers, is_uniform = rawget(value, "name"), {}, {}, true
  if #operands == 0 or not (kinds[value.op].is_arithmetic or value.op == "iteration") then return nil end
  for n, operand in ipairs(operands) do
    lines[n] = line_of(operand)
    if not lines[n] then return nil end
    numbers[n] = number_of(lines[n])
    is_uniform = is_uniform and numbers[n] ~= nil
  end
  if value.op == "iteration" then
    local last = numbers[3] and combine(lines[2], lines[1], -1)
    local is_known = last and number_of(last) and numbers[3] ~= 0
    return last and is_known and level(0, math.max(math.floor(last.low / numbers[3]), 0)) or nil
  elseif value.op == "cast" then
    local is_kept = types.is_integer(operands[1].type) or (is_uniform and numbers[1] % 1 == 0)
    return is_kept and types.is_integer(value.type) and not value.through and lines[1] or nil
  elseif not types.is_integer(value.type) then
    return nil
  end
  if name == "add" or name == "sub" then return combine(lines[1], lines[2], name == "add" and 1 or -1) end
  if name == "neg" then return combine(level(0), lines[1], -1) end
  if name == "mul" and (numbers[1] or numbers[2]) then
    return combine(level(0), lines[numbers[1] and 2 or 1], numbers[1] or numbers[2])
  end
  local result = is_uniform and elementwise.functions[name](unpack(numbers))
  return type(result) == "number" and math.abs(result) < 2 ^ 53 and level(result) or nil
end

---Notes the launch axes along which a step moves an index further than all else can bring it back.
---@param lines mc.kernel.Line[] the index of each access along one axis of an array
---@param counts number[] of threads along each launch axis
---@param covered table<integer, true>
local function cover(lines, counts, covered)
  local first, low, high, order = lines[1], math.huge, -math.huge, {}
  for _, line in ipairs(lines) do
    low, high = math.min(low, line.low), math.max(high, line.high)
    for axis in ipairs(counts) do
      if line[axis] ~= first[axis] then return end
    end
  end
  for axis, count in ipairs(counts) do order[#order + 1] = count > 1 and first[axis] ~= 0 and axis or nil end
  table.sort(order, function(a, b) return math.abs(first[a]) < math.abs(first[b]) end)
  local spread = high - low
  for _, axis in ipairs(order) do
    local step = math.abs(first[axis])
    if step <= spread or step >= 2 ^ 53 then return end
    spread = spread + step * (counts[axis] - 1)
  end
  for _, axis in ipairs(order) do covered[axis] = true end
end

---@param accesses mc.kernel.Statement[] of one array
---@param counts number[]
---@param line_of fun(value: mc.kernel.Statement): mc.kernel.Line|false
---@return boolean
local function may_meet(accesses, counts, line_of)
  local covered = {}
  for axis = 1, accesses[1].rank do
    local lines = {}
    for _, access in ipairs(accesses) do lines[#lines + 1] = line_of(access.args[axis]) or nil end
    if #lines == #accesses then cover(lines, counts, covered) end
  end
  for axis, count in ipairs(counts) do
    if count > 1 and not covered[axis] then return true end
  end
  return false
end

---Stands in for a kernel's program, and launches that or one with marks.
---@class mc.kernel.Watch
---@field plain mc.kernel.Program
---@field source mc.kernel.Source
---@field written table<mc.kernel.Array, true>
---@field region mc.kernel.Region
---@field settings mc.kernel.Settings
---@field suspects mc.kernel.Statement[][] the accesses of each array in doubt
---@field programs table<string, mc.kernel.Program> by which arrays have marks
---@field assumptions? mc.kernel.Assumption[] the numbers from which `marked` was found
---@field marked mc.kernel.Array[]
---@field marks table<mc.kernel.Array, mc.Array> weak, and good for any later launch
---@field stamp number above all that earlier launches have left in marks
local Watch = {}
Watch.__index = Watch

local MOST_STAMPS = 2 ^ 52

---@param shape any a C `mc_shape`
---@param found any[]
function Watch:judge(shape, found)
  local lines, counts, assumptions = {}, {}, {}
  local function read(value)
    local number = whole_numbers.at_launch(value, shape, found)
    assumptions[#assumptions + 1] = { value = value, low = number, high = number }
    return number
  end
  local function line_of(value)
    if lines[value] ~= nil then return lines[value] end
    local number = value.op == "constant" and value.value or value.op == "word" and read(value)
    lines[value] = type(number) == "number" and math.abs(number) < 2 ^ 53 and level(number) or value.op == "tid"
      and level(0) or follow(value, line_of) or false
    if value.op == "tid" then lines[value][value.axis] = 1 end
    return lines[value]
  end
  for axis = 1, shape.ndim do counts[axis] = read({ op = "tid", axis = axis }) end
  self.marked = {}
  for _, accesses in ipairs(self.suspects) do
    if may_meet(accesses, counts, line_of) then table.insert(self.marked, accesses[1].array) end
  end
  self.assumptions = assumptions
end

---@param s mc.kernel.Statement a load or a store
---@param marks mc.kernel.Array
local function claim(s, marks)
  local args, array = { unpack(s.args, 1, s.rank) }, s.array
  args[s.rank + 1] = ir.free_value("word", "int", { input = "stamp" })
  args[s.rank + 2], args[s.rank + 3] = ir.free_value("position", "int"), ir.constant(s.op == "store")
  local is_free = ir.value("claim", "bool", args, { array = marks, rank = s.rank })
  scalars.check(is_free, function(...)
    return ("element %s of the %s is written by one thread and used by another; use mc.atomic_add or another atomic, "
      .. "or write to a second array"):format(ir.show_offsets(...), array.describe())
  end, unpack(args, 1, s.rank))
end

---@return mc.kernel.Program
function Watch:build()
  local settings, marks = self.settings, {}
  local unit = { options = settings.options, decisions = {} }
  for _, array in ipairs(self.marked) do
    marks[array] = { input = "marks " .. array.input, dtype = "int64", extents = array.extents }
  end
  with_unit(settings.name, unit, function()
    unit.region = clone.region(self.region)
    tidy.rewrite(unit.region, function(s)
      if not marks[s.array] or s.op == "atomic" then return nil end
      local list = {}
      unit.place = s.place
      ir.within(list, claim, s, marks[s.array])
      list[#list + 1] = s
      return list
    end)
  end)
  return Program.new(unit.region, setmetatable({ is_serial = true }, { __index = settings }))
end

---@param shape any a C `mc_shape`
---@param found any[]
function Watch:launch(shape, found)
  if not (self.assumptions and whole_numbers.hold(self.assumptions, shape, found)) then self:judge(shape, found) end
  if #self.marked == 0 then return self.plain:launch(shape, found) end
  local given, key, threads = setmetatable({}, { __index = found }), "", 1
  for axis = 1, shape.ndim do threads = threads * tonumber(shape.extent[axis - 1]) end
  if self.stamp > MOST_STAMPS then self.stamp, self.marks = 0, setmetatable({}, { __mode = "v" }) end
  for _, array in ipairs(self.marked) do
    local marks, extents = self.marks[array], found[array.input].shape
    if not marks or table.concat(marks.shape, " ") ~= table.concat(extents, " ") then
      marks = create.api.zeros(extents, { dtype = "int64", device = runtime.device_name(self.settings.device) })
    end
    self.marks[array], given["marks " .. array.input], key = marks, marks, key .. " " .. array.input
  end
  self.programs[key] = self.programs[key] or self:build()
  given.stamp, self.stamp = self.stamp + 1, self.stamp + threads + 1
  self.programs[key]:launch(shape, given)
end

---@param region mc.kernel.Region
---@param settings mc.kernel.Settings
---@return mc.kernel.Program|mc.kernel.Watch
function races.program(region, settings)
  local plain, lists, by_array, suspects = Program.new(region, settings), {}, {}, {}
  ir.walk(settings.options.checked and region or {}, function(s)
    if (s.op ~= "load" and s.op ~= "store") or s.array.is_shared then return end
    if not by_array[s.array] then by_array[s.array] = {} table.insert(lists, by_array[s.array]) end
    table.insert(by_array[s.array], s)
    by_array[s.array][s.op] = true
  end)
  for _, list in ipairs(lists) do
    if list.load and list.store and not races.is_own(list, settings.axes) then table.insert(suspects, list) end
  end
  if #suspects == 0 then return plain end
  return setmetatable({
    plain = plain, source = plain.source, written = plain.written, region = region, settings = settings,
    suspects = suspects, programs = {}, marks = setmetatable({}, { __mode = "v" }), stamp = 0,
  }, Watch)
end

return races
