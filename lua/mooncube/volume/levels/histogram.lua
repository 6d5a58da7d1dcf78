---A histogram without its empty bins, and Otsu's split of it.

local histogram = {}

---@class mc.Histogram
---@field size integer the number of bins
---@field counts integer[]
---@field starts number[] the least value that each bin can hold
---@field ends number[] a bound on the greatest
---@field places integer[] where each bin lies among equal ones, from 1
---@field total integer
---@field least number
---@field most number
---@field is_exact boolean whether each bin holds one value
local Histogram = {}
Histogram.__index = Histogram

---@param bins integer
---@param is_exact boolean
---@param describe fun(bin: integer): integer, integer, number, number its count, place, start and end
---@return mc.Histogram?
local function gather(bins, is_exact, describe)
  local counts, places, starts, ends, size, total, origin = {}, {}, {}, {}, 0, 0, nil
  for bin = 1, bins do
    local count, place, start, finish = describe(bin)
    if count > 0 then
      size, total, origin = size + 1, total + count, origin or place - 1
      counts[size], places[size], starts[size], ends[size] = count, place - origin, start, finish
    end
  end
  return size > 0 and setmetatable({
    size = size, counts = counts, places = places, starts = starts, ends = ends, total = total,
    least = starts[1], most = ends[size], is_exact = is_exact,
  }, Histogram) or nil
end

---@param counts integer[]
---@param first number the value of the first bin; each of the others holds one more
---@return mc.Histogram?
function histogram.of_whole_numbers(counts, first)
  return (gather(#counts, true, function(bin) return counts[bin], bin, first + (bin - 1), first + (bin - 1) end))
end

---@param counts integer[]
---@param edges number[]
---@return mc.Histogram?
function histogram.of_bins(counts, edges)
  return (gather(#counts, false, function(bin) return counts[bin], bin, edges[bin], edges[bin + 1] end))
end

---@param low number
---@param high number
---@return mc.Histogram? # the bins that reach into this range
function Histogram:slice(low, high)
  return (gather(self.size, self.is_exact, function(bin)
    local start, finish = self.starts[bin], self.ends[bin]
    local reaches = start >= low and finish <= high or finish > low and start < high
    return reaches and self.counts[bin] or 0, self.places[bin], start, finish
  end))
end

---@param bin integer
---@return number
function Histogram:middle(bin) return self.starts[bin] / 2 + self.ends[bin] / 2 end

---The samples of the bins whose middles lie from `low` to `high`.
---@param low number
---@param high number
---@return integer count
---@return number mean NaN if there is none
function Histogram:between(low, high)
  local count, mean = 0, 0
  for bin = 1, self.size do
    local value = self:middle(bin)
    if value >= low and value <= high then
      count, mean = count + self.counts[bin], mean + value * (self.counts[bin] / self.total)
    end
  end
  return count, mean * (self.total / count)
end

---@return number mean of the bins' middles
---@return number deviation
function Histogram:mean_and_deviation()
  local _, mean = self:between(-math.huge, math.huge)
  local squares = 0
  for bin = 1, self.size do squares = squares + self.counts[bin] * (self:middle(bin) - mean) ^ 2 end
  return mean, math.sqrt(squares / self.total)
end

---@return integer bin the fullest
function Histogram:mode()
  local fullest = 1
  for bin = 2, self.size do fullest = self.counts[bin] > self.counts[fullest] and bin or fullest end
  return fullest
end

---@param share number
---@return number
function Histogram:quantile(share)
  local bin, count = 1, self.counts[1]
  while count < share * self.total do bin, count = bin + 1, count + self.counts[bin + 1] end
  return (self:middle(bin))
end

local FEWEST_SHADES = 32

---@return boolean # whether there are many bins, and most samples lie in one much like the one before
function Histogram:is_gradual()
  local counts, alike = self.counts, 0
  for bin = 3, self.size do
    if counts[bin] < 2 * counts[bin - 1] and counts[bin - 1] < 2 * counts[bin] then alike = alike + counts[bin] end
  end
  return self.size >= FEWEST_SHADES and alike > 0.9 * (self.total - counts[1])
end

---@class mc.Split
---@field bin integer the first of the upper class
---@field lower integer the number of samples in a class
---@field upper integer
---@field lower_mean number
---@field upper_mean number
---@field contrast number between the means
---@field has_valley boolean whether few samples lie midway. It is false for noise and for a ramp.

---Of the smaller class. Between the halves of a ramp lies 1/3, and between those of Gaussian noise 0.42.
local MOST_IN_VALLEY = 1 / 5

---The split with the greatest variance between its classes (Otsu, 1979). It needs two bins.
---@return mc.Split
function Histogram:split()
  local counts, places, total, moment = self.counts, self.places, self.total, 0
  for bin = 1, self.size do moment = moment + places[bin] * counts[bin] end
  local best, best_variance, lower, lower_moment = self.size, 0, 0, 0
  for bin = 1, self.size - 1 do
    lower, lower_moment = lower + counts[bin], lower_moment + places[bin] * counts[bin]
    local gap = (moment - lower_moment) / (total - lower) - lower_moment / lower
    local variance = lower * (total - lower) * gap * gap
    if variance > best_variance then best, best_variance = bin + 1, variance end
  end
  local below, low = self:between(-math.huge, self:middle(best - 1))
  local above, high = self:between(self:middle(best), math.huge)
  local midway = self:between(low * (2 / 3) + high / 3, low / 3 + high * (2 / 3))
  return {
    bin = best, lower = below, upper = above, lower_mean = low, upper_mean = high, contrast = high - low,
    has_valley = midway < MOST_IN_VALLEY * math.min(below, above),
  }
end

return histogram
