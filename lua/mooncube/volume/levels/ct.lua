---What a histogram says of a CT: whether it is in Hounsfield units, and which samples only pad its field of view.

local ct = {}

local HUGE = math.huge
-- In Hounsfield units. Air is -1000, and with its noise and the lungs it spans AIR.
local AIR, BETWEEN_AIR_AND_FAT, SOFT_TISSUE = { -1150, -700 }, { -650, -200 }, { -200, 150 }
local LEAST_HIGH_PADDING, LEAST_CONTRAST = 2000, 200
---Where soft tissue ends in Hounsfield units, where it ends as stored with air at 0, and where 12 bits end.
local TOPS = { 500, 1600, 4096 }

---@param counted mc.Histogram
---@return boolean
function ct.is_in_hounsfield_units(counted)
  local function count(range) return (counted:between(range[1], range[2])) end
  local air, between, tissue = count(AIR), count(BETWEEN_AIR_AND_FAT), count(SOFT_TISSUE)
  local has_peak = air > 1.5 * between or tissue > 3 * math.max(between, count({ SOFT_TISSUE[2], TOPS[1] }))
  local is_clamped_alike = math.abs(counted.least + counted.most) < 1 -- a truncated distance field
  return air > counted.total / 100 and air > count({ -HUGE, AIR[1] }) and has_peak and not is_clamped_alike
end

---Skin lies halfway from air to soft tissue. Bone lies above all soft tissue, and takes in the spongy kind.
ct.LEVELS = { skin = -500, bone = 300 }
---Fat lies below this, and so does the noise of a CT's water.
local PLAINLY_NEGATIVE = -20

---It doubts only what is plain, since a part of a CT may show no air.
---@param counted mc.Histogram without padding
---@param tissue "skin"|"bone"
---@return string? sign that these are other units
function ct.why_not_hounsfield_units(counted, tissue)
  local least, most = counted.least, counted.most
  local range = ("the samples range from %.6g to %.6g"):format(least, most)
  local is_centred = least > AIR[2] and math.abs(least + most) <= most / 100
  if least > PLAINLY_NEGATIVE or is_centred or (tissue == "skin" and least >= ct.LEVELS.skin) then
    return range .. ", and air would be -1000"
  end
  local too_low = counted:slice(-HUGE, AIR[1])
  if too_low and too_low.total - too_low.counts[too_low:mode()] > counted.total / 5 then
    return range .. ", and many lie far below air at -1000"
  end
  return nil
end

---@param counted mc.Histogram
---@return number # samples for each unit of value, in the densest quarter that is not the last
local function peak_density(counted)
  local width = HUGE
  for eighth = 0, 4 do width = math.min(width, counted:quantile((eighth + 2) / 8) - counted:quantile(eighth / 8)) end
  return counted.total / 4 / width
end

---One flat or noisy body with nothing in it was cut out of a constant background, which is then no padding.
---@param counted mc.Histogram
---@return boolean
local function holds_an_object(counted)
  if counted.size == 1 then return false end
  local split, mode = counted:split(), counted:mode()
  if split.has_valley or counted:middle(mode) < AIR[2] then return true end
  if counted.counts[mode] > counted.total / 2 then return mode < split.bin end
  return split.contrast > LEAST_CONTRAST
end

---@param counted mc.Histogram
---@param may_pad fun(bin: integer): boolean
---@return integer? bin one of those, that holds much of them and more than a few samples
---@return integer rim the samples in the others
local function find_padding(counted, may_pad)
  local fullest, most, all = nil, 0, 0
  for bin, count in ipairs(counted.counts) do
    if may_pad(bin) then
      all = all + count
      if count > most then fullest, most = bin, count end
    end
  end
  return most >= math.max(all / 10, counted.total / 1000, 8) and fullest or nil, all - most
end

---Low padding is one value that is emptier than air. Resampling adds a thin rim of all the values in between.
---@param samples mc.Samples
---@param counted mc.Histogram
---@return mc.Histogram?
local function without_low_padding(samples, counted)
  local padding, rim = find_padding(counted, function(bin) return counted.ends[bin] < AIR[1] end)
  if not padding then return nil end
  local rest = samples:narrowed(counted, AIR[1], counted.most)
  local rim_density = rim / (AIR[1] - counted.starts[padding])
  return rest and peak_density(rest) > 4 * rim_density and holds_an_object(rest) and rest or nil
end

---@param counted mc.Histogram
---@return boolean
local function shows_air_and_body(counted)
  if counted.size == 1 then return false end
  local split = counted:split()
  local air, contrast = split.lower_mean, split.contrast
  local is_rescaled = air > AIR[1] and air < AIR[2] and contrast > 2 * LEAST_CONTRAST
  local is_as_stored = math.abs(air - 100) < 200 and math.abs(contrast - 1000) < 250
  return split.has_valley and (is_rescaled or is_as_stored)
end

---The blurred edge between two plateaus has as many samples near one as near the other.
---@param counted mc.Histogram
---@param rest mc.Histogram its lower part
---@param padding number
---@return boolean
local function is_only_an_edge(counted, rest, padding)
  local split = rest:split()
  local function around(value) return (counted:between(value - split.contrast / 4, value + split.contrast / 4)) end
  return around(split.upper_mean) < 1.5 * around(padding - split.contrast)
end

---High padding is one value above bone. Saturation looks the same, so what lies below must be a CT by itself.
---@param samples mc.Samples
---@param counted mc.Histogram
---@return mc.Histogram?
local function without_high_padding(samples, counted)
  local padding = find_padding(counted, function(bin) return counted.starts[bin] >= LEAST_HIGH_PADDING end)
  if not padding then return nil end
  local value = counted.starts[padding]
  for _, top in ipairs(TOPS) do
    top = math.min(top, value - LEAST_CONTRAST)
    local below = counted:slice(-HUGE, top)
    local rest = below and below.most - below.least > LEAST_CONTRAST and samples:narrowed(counted, counted.least, top)
    if rest and shows_air_and_body(rest) and not is_only_an_edge(counted, rest, value) then return rest end
  end
  return nil
end

---@param samples mc.Samples
---@param counted mc.Histogram
---@return mc.Histogram? # nothing if there is no padding
function ct.without_padding(samples, counted)
  return without_low_padding(samples, counted) or without_high_padding(samples, counted)
end

return ct
