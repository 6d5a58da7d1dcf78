---A few samples far from all others are either wild or a tiny object. Values cannot tell which; neighbours can.

local outliers = {}

local HUGE = math.huge
local MOST_SHARE, MOST_SHARE_IN_A_LUMP = 1 / 100, 1 / 1000
local FAR = 8 -- times the contrast between Otsu's classes; in Gaussian noise, 13 sigma
local ABSURDLY_FAR = 100 -- times the range of the others
local TOO_FEW_FOR_A_WIRE = 8
-- Cohesions: that of two touching samples; more than noise has; and more than lightly filtered noise has.
local PAIR, PATTERN, BODY = 0.25, 0.1, 0.5

---@class mc.Outliers
---@field count integer
---@field low number
---@field high number
---@field is_high boolean
---@field is_class boolean whether Otsu's split sets them apart

---@param counted mc.Histogram
---@param split mc.Split
---@return mc.Outliers?
local function nominate(counted, split)
  local function beyond(cut, is_high, is_class)
    local far = is_high and counted:slice(cut, HUGE) or not is_high and counted:slice(-HUGE, cut)
    return far and far.total <= MOST_SHARE * counted.total
      and { count = far.total, low = far.least, high = far.most, is_high = is_high, is_class = is_class } or nil
  end
  return beyond(counted:middle(split.bin), true, true) or beyond(counted:middle(split.bin - 1), false, true)
    or beyond(split.upper_mean + FAR * split.contrast, true, false)
    or beyond(split.lower_mean - FAR * split.contrast, false, false)
end

---@param samples mc.Samples
---@param counted mc.Histogram
---@param far mc.Outliers
---@return mc.Histogram?
local function others(samples, counted, far)
  local first, last = 1, counted.size
  while far.is_high and counted.starts[last] >= far.low do last = last - 1 end
  while not far.is_high and counted.ends[first] <= far.high do first = first + 1 end
  return (samples:narrowed(counted, counted.starts[first], counted.ends[last]))
end

---@param samples mc.Samples
---@param counted mc.Histogram
---@param split mc.Split
---@return number # that of the smaller class
local function cohesion_of(samples, counted, split)
  if split.upper <= split.lower then return (samples:cohesion(counted.starts[split.bin], counted.most)) end
  return (samples:cohesion(counted.least, counted.ends[split.bin - 1]))
end

---@param samples mc.Samples
---@param counted mc.Histogram with two bins or more
---@return mc.Histogram? rest without the wild samples, if there are any
---@return number? level of a tiny object that Otsu's split would lose in the noise
function outliers.judge(samples, counted)
  if counted.is_exact and counted.size == 2 then return nil end
  local split = counted:split()
  local far = nominate(counted, split)
  if not far then return nil end
  local is_lump = samples:cohesion(far.low, far.high) > PAIR
  if is_lump and far.is_class and far.count > math.max(MOST_SHARE_IN_A_LUMP * counted.total, 32) then return nil end
  local rest = others(samples, counted, far)
  if not rest or rest.size == 1 then return nil end
  if not is_lump and far.count <= TOO_FEW_FOR_A_WIRE then return rest end

  local inner = rest:split()
  local cohesion = cohesion_of(samples, rest, inner)
  if not is_lump and cohesion > PATTERN then return rest end
  if not is_lump and math.min(inner.lower, inner.upper) <= MOST_SHARE * rest.total then return rest end
  local distance = far.is_high and far.low - rest.most or rest.least - far.high
  local stands_out = inner.has_valley or distance > ABSURDLY_FAR * (rest.most - rest.least) or not far.is_class
  if cohesion > BODY and stands_out and math.min(inner.lower, inner.upper) > far.count then return rest end
  if far.is_class then return nil end
  return nil, select(2, counted:between(far.low, far.high)) / 2 + rest:quantile(0.5) / 2
end

return outliers
