---What the viewer shows of a volume itself: its histogram and its slices.
local samples = require "mooncube.cli.samples"
local slices = require "mooncube.picture.slices"
local window = require "mooncube.picture.window"

local scan = {}

local BINS, MOST_SLICE_SIDE, MOST_DRAFT_SAMPLES = 160, 1024, 1.5e6

---@param volume mc.Volume
---@return boolean
function scan.is_segmentation(volume)
  return volume.labels ~= nil or window.holds_labels(volume.data, (window.survey(volume.data)))
end

---Every so many samples along each axis, about equally far apart in the world.
---@param volume mc.Volume
---@return mc.Volume # the same one if it is small
function scan.coarse(volume)
  if volume.data.size <= MOST_DRAFT_SAMPLES then return volume end
  local shape, spacing, steps = volume.data.shape, volume.spacing, { 1, 1, 1 }
  local function count(axis) return math.ceil(shape[axis] / steps[axis]) end
  local function next_gap(axis) return count(axis) > 4 and (steps[axis] + 1) * spacing[axis] or math.huge end
  while count(1) * count(2) * count(3) > MOST_DRAFT_SAMPLES do
    local finest = next_gap(1) <= next_gap(2) and 1 or 2
    if next_gap(3) < next_gap(finest) then finest = 3 end
    steps[finest] = steps[finest] + 1
  end
  local coarse = volume:crop({ 1, -1, steps[1] }, { 1, -1, steps[2] }, { 1, -1, steps[3] })
  coarse.data = coarse.data:copy():eval()
  return coarse
end

---@param volume mc.Volume
---@return table<string, any>
function scan.describe(volume)
  local survey, ranges = window.survey(volume.data)
  local low, high = window.range(survey)
  local min, max = samples.range(volume.data)
  local views = slices.views(volume) --[=[@as table[]]=]
  for _, view in ipairs(views) do
    local stack = slices.stack(volume, view, MOST_SLICE_SIDE)
    view.rows, view.columns = unpack(stack.values.shape, 2)
    view.row_step, view.column_step = stack.row_step, stack.column_step
  end
  return {
    shape = volume.data.shape, affine = volume.affine, window = { low, high }, views = views,
    middle = slices.middle(survey:gt(low + (high - low) / 10), ranges),
    range = { tonumber(min) or 0, tonumber(max) or 0 },
    histogram = min and samples.histogram(volume.data, min, max, BINS),
  }
end

---@param volume mc.Volume
---@return mc.Array[] stacks for each view, (planes, rows, columns) of the stored samples
function scan.stacks(volume)
  local stacks = {}
  volume.data:eval()
  for number, view in ipairs(slices.views(volume)) do
    stacks[number] = slices.stack(volume, view, MOST_SLICE_SIDE).values
  end
  return stacks
end

return scan
