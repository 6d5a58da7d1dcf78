---Describes a volume's samples to people.
local mc = require "mooncube"

local json = require "mooncube.cli.json"

local samples = {}

---@param data mc.Array
---@return mc.Array
function samples.as_numbers(data) return data.dtype == "bool" and data:bitcast("uint8") or data end

---The least and the greatest finite sample, or nothing if none is finite.
---@param data mc.Array
---@return any min
---@return any max
function samples.range(data)
  data = samples.as_numbers(data)
  if not data.dtype:find("^float") then return data:min():item(), data:max():item() end
  local min = mc.where(data:isfinite(), data, mc.inf):min():item()
  if min == mc.inf then return nil, nil end
  return min, mc.where(data:isfinite(), data, -mc.inf):max():item()
end

---Integers get bins of a whole width: otherwise some bins would hold more values than others.
---@param data mc.Array
---@param min any as `range` gives it
---@param max any
---@param most_bins integer
---@return { counts: integer[], edges: number[] }
function samples.histogram(data, min, max, most_bins)
  min, max = tonumber(min), tonumber(max)
  local bins = min == max and 1 or most_bins
  if not data.dtype:find("^float") and math.max(-min, max) < 2 ^ 52 then
    local width = math.ceil((max - min + 1) / most_bins)
    bins = math.ceil((max - min + 1) / width)
    max = min + bins * width
  end
  local counts, edges = samples.as_numbers(data):histogram(bins, { min = min, max = max })
  return { counts = counts:astype("float64"):totable(), edges = edges:totable() }
end

---Whole numbers in full, and others to seven digits.
---@param value any
---@return string
function samples.show(value)
  return (type(value) == "cdata" or value % 1 == 0) and json.digits(value) or ("%.7g"):format(value)
end

local MOST_SHOWN = 8

---The start of a list of numbers or texts.
---@param list any[]
---@return string
function samples.show_some(list)
  local shown = {}
  for position = 1, math.min(#list, MOST_SHOWN) do
    local item = list[position]
    shown[position] = type(item) == "string" and '"' .. item .. '"' or samples.show(item)
  end
  return table.concat(shown, ", ") .. (#list > #shown and (" and %d more"):format(#list - #shown) or "")
end

---@param min any
---@param max any
---@return string
function samples.show_range(min, max)
  if not min then return "no sample is finite" end
  if min == max then return "every finite sample is " .. samples.show(min) end
  return ("the samples range from %s to %s"):format(samples.show(min), samples.show(max))
end

---@param facts mc.FileInfo
---@return string? # what reading has done to a series' slices, if anything
function samples.show_slices(facts)
  local done, strays = {}, facts.stray_images
  if facts.resampled then
    done[1] = ("uneven slices resampled %.3g%s apart"):format(facts.spacing[3], facts.unit and " " .. facts.unit or "")
  end
  if strays then done[#done + 1] = ("%d stray image%s left out"):format(strays, strays > 1 and "s" or "") end
  return done[1] and table.concat(done, ", ")
end

return samples
