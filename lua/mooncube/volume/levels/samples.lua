---Passes over a volume's samples. Each gives the same answer however the samples are parted and shared.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local histogram = require "mooncube.volume.levels.histogram"
local view = require "mooncube.array.view"

---One pass: calls `visit` with arrays that together hold each of this process's samples once.
---@alias mc.Pass fun(visit: fun(part: mc.Array))
---Joins a list, place by place, with those of the other processes that share the volume. Each must make the call.
---@alias mc.Merge fun(how: "max"|"sum", values: number[]): number[]

---@class mc.Samples
---@field dtype mc.Dtype
---@field pass mc.Pass
---@field merge mc.Merge
---@field axis? integer if the parts are runs of planes, that along which they are counted
local Samples = {}
Samples.__index = Samples

local LEAST_SAMENESS, LEAST_STEEPNESS = 0.75, 0.1
local FLOAT_BINS, MOST_WHOLE_BINS, MOST_EXACT = 4096, 65536, 2 ^ 52
local MEASURED_AS = { bool = "uint8", float16 = "float32", int64 = "float64", uint64 = "float64" }
---A type this narrow has a bin for each value, so no pass need find its range.
local NARROW = { bool = { 0, 1 }, uint8 = { 0, 255 }, int8 = { -128, 127 }, uint16 = { 0, 65535 },
  int16 = { -32768, 32767 } }
---A range is counted afresh if it holds less than this share of the bins.
local LEAST_SHARE_OF_BINS = 1 / 8

---@param dtype mc.Dtype
---@param pass mc.Pass
---@param merge? mc.Merge
---@param axis? integer
---@return mc.Samples
function Samples.new(dtype, pass, merge, axis)
  merge = merge or function(_, values) return values end
  return setmetatable({ dtype = dtype, pass = pass, merge = merge, axis = axis }, Samples)
end

---Makes an array, takes numbers from it, and frees it: left to the collector, it would keep its part in memory.
---@param array mc.Array
---@param take fun(array: mc.Array): any
---@return any
local function consume(array, take)
  local taken = take(array)
  array:free()
  return taken
end

---@param array mc.Array
---@return number
local function number_of(array) return check.number("level", "a sample", array) end

---@param array mc.Array which it frees
---@param reduction "min"|"max"|"sum"
---@return number
local function reduce(array, reduction)
  return (consume(array, function() return consume(array[reduction](array), number_of) end))
end

---@param data mc.Array
---@param kept mc.Array which it frees
---@param reduction "min"|"max"|"sum"
---@param otherwise number
---@return number
local function reduce_kept(data, kept, reduction, otherwise)
  return (reduce(consume(kept, function() return kept:where(data, otherwise) end), reduction))
end

---@param first mc.Array which it frees
---@param second mc.Array likewise
---@return mc.Array
local function both(first, second)
  return (consume(first, function() return consume(second, function() return first:logical_and(second) end) end))
end

---@param visit fun(data: mc.Array) gets a type whose every value is a Lua number
function Samples:each(visit)
  self.pass(function(part)
    if part.size == 0 then return end
    if MEASURED_AS[part.dtype] then consume(part:astype(MEASURED_AS[part.dtype]), visit) else visit(part) end
  end)
end

---@param data mc.Array
---@param low? number
---@param high? number
---@return number least
---@return number most
local function range_of(data, low, high)
  if not low then
    local least, most = consume(data:min(), number_of), consume(data:max(), number_of)
    if most - least < math.huge then return least, most end
  end
  local function kept() return low and both(data:ge(low), data:le(high)) or data:isfinite() end
  if data.dtype:find("^float") then
    return reduce_kept(data, kept(), "min", math.huge), reduce_kept(data, kept(), "max", -math.huge)
  end
  return unpack(consume(data:astype("float64"), function(real) return { range_of(real, low, high) } end))
end

---@param low? number with `high`, the samples to look at; otherwise all that are finite
---@param high? number
---@return number least above `most` if there is none
---@return number most
function Samples:range(low, high)
  local least, most = math.huge, -math.huge
  self:each(function(data)
    local first, last = range_of(data, low, high)
    least, most = math.min(least, first), math.max(most, last)
  end)
  local merged = self.merge("max", { -least, most })
  return -merged[1], merged[2]
end

---@param bins integer
---@param range number[]
---@return integer[]
function Samples:count(bins, range)
  local total = create.api.zeros({ bins }, { dtype = "int64", device = "cpu" })
  self:each(function(data)
    local counts, edges = data:histogram(bins, range)
    edges:free()
    consume(counts:to("cpu"), function(here) consume(total + here, function(sum) total:assign(sum) end) end)
    counts:free()
  end)
  return (self.merge("sum", consume(total, total.totable)))
end

---@param low? number as for `range`
---@param high? number
---@return mc.Histogram? # nothing if there is no such sample
function Samples:histogram(low, high)
  local least, most
  if NARROW[self.dtype] and not low then least, most = unpack(NARROW[self.dtype]) else
    least, most = self:range(low, high)
  end
  if least > most then return nil end
  if least == most then return (histogram.of_whole_numbers({ 1 }, least)) end
  local is_float, span = self.dtype:find("^float"), most - least + 1
  if not is_float and span <= MOST_WHOLE_BINS and math.max(-least, most) < MOST_EXACT then
    return (histogram.of_whole_numbers(self:count(span, { least, most + 1 }), least))
  end
  local bins = is_float and FLOAT_BINS or math.min(span, MOST_WHOLE_BINS)
  local blank = create.api.zeros({ 1 }, { dtype = MEASURED_AS[self.dtype] or self.dtype, device = "cpu" })
  local edges = select(2, blank:histogram(bins, { least, most })):totable()
  return (histogram.of_bins(self:count(bins, { least, most }), edges))
end

---The part of a histogram from `low` to `high`. It costs passes only if too few bins would be left.
---@param counted mc.Histogram
---@param low number
---@param high number
---@return mc.Histogram? # nothing if there is no such sample
function Samples:narrowed(counted, low, high)
  local kept = counted:slice(low, high)
  if not kept or kept.is_exact then return kept end
  if kept.size > 2 and kept.places[kept.size] >= LEAST_SHARE_OF_BINS * FLOAT_BINS then return kept end
  return (self:histogram(math.max(low, kept.least), math.min(high, kept.most)))
end

---@param counted mc.Histogram
---@param bin integer
---@return number below the greatest sample before that bin
---@return number above the least of the others
function Samples:gap_before(counted, bin)
  local cut, below, above = counted.starts[bin], counted.least, counted.most
  if counted.is_exact then return counted.starts[bin - 1], cut end
  self:each(function(data)
    below = math.max(below, reduce_kept(data, data:lt(cut), "max", counted.least))
    above = math.min(above, reduce_kept(data, data:ge(cut), "min", counted.most))
  end)
  local merged = self.merge("max", { below, -above })
  return merged[1], -merged[2]
end

---Whole numbers add up exactly in any order. So a fraction is summed as digits of this base, for up to 2^37 samples.
local DIGIT, DIGITS = 2 ^ 16, 3

---@param array mc.Array which it frees
---@param ... fun(array: mc.Array): mc.Array steps, each of whose results is freed by the next
---@return mc.Array
local function through(array, ...)
  for _, step in ipairs({ ... }) do array = consume(array, step) end
  return array
end

---@param fraction_of fun(real: mc.Array): mc.Array from 0 to 1 for a finite sample; it frees `real`
---@return number # the mean over the finite samples
function Samples:mean_fraction(fraction_of)
  local sums = { 0, 0, 0, 0 } -- of each digit, and then the count
  self:each(function(data)
    for place = 1, DIGITS do
      -- Made afresh each time: an expression that is used again would be stored.
      local scaled = through(fraction_of(data:astype("float64")), function(a) return a * DIGIT ^ place end, data.floor)
      local digit = place == 1 and scaled or through(scaled, function(a) return a % DIGIT end)
      sums[place] = sums[place] + consume(digit, function() return reduce_kept(digit, data:isfinite(), "sum", 0) end)
    end
    sums[DIGITS + 1] = sums[DIGITS + 1] + reduce(data:isfinite(), "sum")
  end)
  sums = self.merge("sum", sums)
  local total = 0
  for place = DIGITS, 1, -1 do total = (total + sums[place]) / DIGIT end
  return total / sums[DIGITS + 1]
end

---@return number? mean of the finite samples, if there is any
---@return number deviation their standard deviation
function Samples:mean_and_deviation()
  if NARROW[self.dtype] then
    local counted = self:histogram()
    if not counted then return nil, 0 end
    return counted:mean_and_deviation()
  end
  local least, most = self:range()
  if least >= most then return least == most and least or nil, 0 end
  local half_span = most / 2 - least / 2 -- the whole may overflow
  local function place(real)
    return (through(real, function(a) return a * 0.5 end, function(a) return a - least / 2 end,
      function(a) return a / half_span end))
  end
  local mean = self:mean_fraction(place)
  local variance = self:mean_fraction(function(real)
    return (through(place(real), function(a) return a - mean end, function(a) return a * a end))
  end)
  return 2 * (least / 2 + mean * half_span), 2 * (math.sqrt(variance) * half_span)
end

---@param data mc.Array
---@param test fun(here: mc.Array, next: mc.Array): mc.Array
---@return integer # the pairs of neighbours within a plane that pass it
function Samples:count_pairs(data, test)
  local count = 0
  for axis, extent in ipairs(data.shape) do
    if axis ~= self.axis and extent > 1 then
      local here = view.slice("level", data, { [axis] = { 1, -2 } }, axis)
      local following = view.slice("level", data, { [axis] = { 2, -1 } }, axis)
      count = count + reduce(test(here, following), "sum")
      here:free()
      following:free()
    end
  end
  return count
end

---How well the samples from `low` to `high` hold together.
---@param low number
---@param high number
---@return number # about 0 if they are scattered at random, and near 1 for a solid body
function Samples:cohesion(low, high)
  local function is_member(part) return (both(part:ge(low), part:le(high))) end
  local total, members, joined = 0, 0, 0
  self:each(function(data)
    total, members = total + data.size, members + reduce(is_member(data), "sum")
    joined = joined + self:count_pairs(data, function(a, b) return both(is_member(a), is_member(b)) end)
  end)
  total, members, joined = unpack(self.merge("sum", { total, members, joined }))
  local by_chance = members / total
  return (joined / (2 * members) - by_chance) / (1 - by_chance)
end

---@param most number
---@return boolean fills_regions whether most neighbours above 1 are equal, leaving out `most`, which may be saturation
---@return boolean is_steep whether the zeros meet more than 1 along a fair share of their border
function Samples:compare_neighbours(most)
  local function borders(data, least)
    return self:count_pairs(data, function(a, b) return both(a:eq(0), b:ge(least)) end)
      + self:count_pairs(data, function(a, b) return both(b:eq(0), a:ge(least)) end)
  end
  local function is_middling(part) return (both(part:gt(1), part:lt(most))) end
  local equal, all, steep, border = 0, 0, 0, 0
  self:each(function(data)
    equal = equal + self:count_pairs(data, function(a, b) return both(is_middling(a), a:eq(b)) end)
    all = all + self:count_pairs(data, function(a, b) return both(is_middling(a), b:ne(0)) end)
    steep, border = steep + borders(data, 2), border + borders(data, 1)
  end)
  equal, all, steep, border = unpack(self.merge("sum", { equal, all, steep, border }))
  return all == 0 or equal / all > LEAST_SAMENESS, steep / border > LEAST_STEEPNESS
end

return Samples
