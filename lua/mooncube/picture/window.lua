---Which values a picture of samples should run between, and whether they are labels. Only a bounded part of the
---samples is read, so a huge lazy or mapped volume costs no more than a small one.
local Samples = require "mooncube.volume.levels.samples"
local ct = require "mooncube.volume.levels.ct"

local window = {}

local MOST_SURVEYED = 2 ^ 19
---The share of the samples that may be too dark to tell apart, and the share that may be too bright.
local CLIPPED = 0.003

---@param data mc.Array
---@return mc.Array # the same numbers, stored on the CPU as float64
function window.fetch(data) return (data:stop_gradient():astype("float64"):to("cpu"):eval()) end

---Evenly spread samples. A short axis leaves its share to the others.
---@param data mc.Array that is not empty
---@return mc.Array samples float64 on the CPU, with the same number of axes
---@return integer[][] ranges which they are, as `slice` takes them
function window.survey(data)
  local shape, order, ranges, left = data.shape, {}, {}, MOST_SURVEYED
  for axis = 1, #shape do order[axis] = axis end
  table.sort(order, function(a, b) return shape[a] < shape[b] or (shape[a] == shape[b] and a < b) end)
  for place, axis in ipairs(order) do
    local step = math.ceil(shape[axis] / left ^ (1 / (#shape - place + 1)))
    ranges[axis], left = { math.ceil(step / 2), shape[axis], step }, left / math.ceil(shape[axis] / step)
  end
  return window.fetch(data:slice(unpack(ranges))), ranges
end

---@param survey mc.Array
---@return mc.Histogram? # of the finite samples that are not a CT's padding; nothing if there is none
local function content_of(survey)
  local samples = Samples.new("float64", function(visit) visit(survey) end)
  local counted = samples:histogram()
  return counted and counted.size > 1 and ct.without_padding(samples, counted) or counted
end

---The values to show as black and as white. It leaves out NaN, a CT's padding and a few wild samples.
---@param survey mc.Array from `window.survey`
---@return number low
---@return number high above `low`
function window.range(survey)
  local content = content_of(survey)
  if not content then return 0, 1 end
  local sorted = survey:flatten():sort()
  local function count(is_before) return (tonumber(is_before:sum():item())) end
  local first, last = count(sorted:lt(content.least)) + 1, count(sorted:le(content.most))
  local least, most = sorted:get(first), sorted:get(last)
  if least == most then return math.min(least, 0), least == 0 and 1 or math.max(least, 0) end
  -- A flat background lies at one end, and says nothing of the other, however much of the volume it fills.
  local low = sorted:get(first + math.floor(CLIPPED * (count(sorted:lt(most)) - first)))
  local high = sorted:get(last - math.floor(CLIPPED * (last - count(sorted:le(least)))))
  if low >= high then return least, most end
  return low, high
end

local PLANES, MOST_SIDE, FEW_LABELS = 6, 512, 16

---Whether the samples are whole numbers that each fill a region, with 0 around them. A mask's two are not.
---@param data mc.Array 3-d
---@param survey mc.Array from `window.survey`
---@return boolean
function window.holds_labels(data, survey)
  if survey:min():item() ~= 0 or not survey:floor():eq(survey):all() then return false end
  local present, shape, ranges = survey:unique(), data.shape, {}
  if #present < 3 then return false end
  for axis = 1, 2 do
    local first = math.max(math.floor((shape[axis] - MOST_SIDE) / 2), 0) + 1
    ranges[axis] = { first, math.min(first + MOST_SIDE - 1, shape[axis]) }
  end
  local step, most = math.ceil(shape[3] / PLANES), present:get(#present)
  local planes = window.fetch(data:slice(ranges[1], ranges[2], { math.ceil(step / 2), shape[3], step }))
  local samples = Samples.new("float64", function(visit) visit(planes) end, nil, 3)
  local fills_regions, is_steep = samples:compare_neighbours(most)
  return fills_regions and (most <= FEW_LABELS or is_steep)
end

return window
