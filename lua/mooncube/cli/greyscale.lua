---Tells a greyscale scan from a segmentation, by how often neighbours that are not 0 are equal.
---
---It looks along evenly spread lines in each direction, and not at every sample.
local greyscale = {}

local SAMPLES_PER_AXIS = 2 ^ 15
local LEAST_CHANGES = 32 -- fewer say nothing
local DOUBLED, LEAST_EQUAL = 0.5, 0.55 -- a scan with every sample doubled has the first
local MOST_SINGLE_STEPS, MOST_SCATTERED = 0.8, 0.05
local FEW_VALUES = 16 -- so few may well be nested layers, or blocks that recur

---@class mc.cli.Tally of one value
---@field equal number pairs of neighbours that both have it
---@field unequal number half of the pairs in which one has
---@field copies number those of `equal` that lie between two planes that are alike throughout
---@field run? integer the run of such planes in which it was first seen, along the present axis
---@field scattered? boolean it lies in several runs

---@param data mc.Array
---@param axis integer
---@return number[][] lines with 0 in place of NaN
local function lines_along(data, axis)
  local length = math.min(data.shape[axis], SAMPLES_PER_AXIS)
  local turned = data:permute({ axis % 3 + 1, (axis + 1) % 3 + 1, axis })
  local rows, columns, wanted = turned.shape[1], turned.shape[2], SAMPLES_PER_AXIS / length
  local row_step = math.ceil(rows / math.max(math.sqrt(wanted), wanted / columns))
  local column_step = math.ceil(columns / math.max(wanted / math.ceil(rows / row_step), 1))
  local chosen = turned:slice({ math.ceil(row_step / 2), rows, row_step },
    { math.ceil(column_step / 2), columns, column_step }, { 1, length }):astype("float64")
  return chosen:isnan():where(0, chosen):reshape({ chosen.size / length, length }):totable()
end

---@param lines number[][]
---@return integer[] runs for each plane, the number of its run of planes that are alike
local function runs_of(lines)
  local differs, runs = {}, { 1 }
  for _, line in ipairs(lines) do
    for at = 2, #line do differs[at] = differs[at] or line[at] ~= line[at - 1] end
  end
  for at = 2, #lines[1] do runs[at] = runs[at - 1] + (differs[at] and 1 or 0) end
  return runs
end

---@param lines number[][]
---@param tallies table<number, mc.cli.Tally> to add to
---@param changes number[] to add to: the two values of each pair of unequal neighbours
local function tally_lines(lines, tallies, changes)
  local runs = runs_of(lines)
  for _, tally in pairs(tallies) do tally.run = nil end
  for _, line in ipairs(lines) do
    for at, value in ipairs(line) do
      if value ~= 0 then
        local tally, before = tallies[value] or { equal = 0, unequal = 0, copies = 0 }, line[at - 1] or 0
        tallies[value], tally.run = tally, tally.run or runs[at]
        tally.scattered = tally.scattered or tally.run ~= runs[at]
        if before == value then
          tally.equal, tally.copies = tally.equal + 1, tally.copies + (runs[at] == runs[at - 1] and 1 or 0)
        elseif before ~= 0 then
          tally.unequal, tallies[before].unequal = tally.unequal + 0.5, tallies[before].unequal + 0.5
          changes[#changes + 1], changes[#changes + 2] = before, value
        end
      end
    end
  end
end

---A value weighs as the root of its number of pairs, so that a flat background or padding cannot hide a scan.
---@param tallies table<number, mc.cli.Tally>
---@param without_copies boolean
---@return number
local function share_equal(tallies, without_copies)
  local sum, weights = 0, 0
  for _, tally in pairs(tallies) do
    local equal = tally.equal - (without_copies and tally.copies or 0)
    local weight = math.sqrt(equal + tally.unequal)
    if weight > 0 then sum, weights = sum + equal / weight, weights + weight end
  end
  return sum / weights
end

---Whether the values rise and fall a step at a time.
---@param values number[] each once
---@param changes number[]
---@return boolean
local function is_smooth(values, changes)
  table.sort(values)
  local ranks, single = {}, 0
  for rank, value in ipairs(values) do ranks[value] = rank end
  for at = 1, #changes, 2 do
    if math.abs(ranks[changes[at]] - ranks[changes[at + 1]]) == 1 then single = single + 1 end
  end
  return single > MOST_SINGLE_STEPS * #changes / 2
end

---@param data mc.Array
---@return table<number, mc.cli.Tally>
---@return number[] changes
local function survey(data)
  local tallies, changes = {}, {}
  for axis = 1, data.size > 0 and 3 or 0 do tally_lines(lines_along(data, axis), tallies, changes) end
  return tallies, changes
end

---The least box that holds all but the zeros, which lines through a large volume may miss.
---@param data mc.Array
---@return mc.Array
local function occupied_box(data)
  for axis = 1, 3 do
    local ranges, first, last = { {}, {}, {} }, nil, nil
    for at, is_occupied in ipairs(data:ne(0):any({ axis % 3 + 1, (axis + 1) % 3 + 1 }):totable()) do
      if is_occupied then first, last = first or at, at end
    end
    ranges[axis] = { first or 1, last or 1 }
    data = data:slice(unpack(ranges))
  end
  return data
end

---@param data mc.Array 3-d
---@return string? sign why it looks like a scan; nil if it does not
function greyscale.sign_in(data)
  if data.dtype == "bool" then return nil end
  local tallies, changes = survey(data)
  if #changes / 2 < LEAST_CHANGES and data.size > SAMPLES_PER_AXIS then
    tallies, changes = survey(occupied_box(data))
  end
  if #changes / 2 < LEAST_CHANGES then return nil end

  local values, scattered = {}, 0
  for value, tally in pairs(tallies) do
    values[#values + 1], scattered = value, scattered + (tally.scattered and 1 or 0)
  end
  -- An atlas of blocks is like an enlarged scan, except that each value has one place.
  local equal, has_one_place = share_equal(tallies, false), scattered <= MOST_SCATTERED * #values
  if equal < (has_one_place and DOUBLED or LEAST_EQUAL) then
    return ("neighbours that are not 0 are equal only %d%% of the time"):format(100 * equal)
  end
  if #values <= FEW_VALUES then return nil end
  if not has_one_place and share_equal(tallies, true) < LEAST_EQUAL then
    return "neighbours are seldom equal except where planes are repeated"
  end
  return is_smooth(values, changes) and "neighbours that differ do so by one step, as on a slope" or nil
end

return greyscale
