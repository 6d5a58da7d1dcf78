---Searches for the level at which a closed mesh encloses a given volume. Volumes are counted in cells.

local enclosure = {}

---One pass: the volume within each level, from the outermost inwards.
---@alias mc.Measure fun(levels: number[]): number[]

---Two levels, between which the wanted volume lies.
---@class mc.Bracket
---@field wanted number
---@field outer number
---@field inner number
---@field most number the volume within `outer`, which is at least `wanted`
---@field least number that within `inner`, which is less
local Bracket = {}
Bracket.__index = Bracket

local TRIED_AT_ONCE = 7

---@param wanted number
---@param outer number
---@param inner number
---@return mc.Bracket
function enclosure.bracket(wanted, outer, inner)
  return setmetatable({ wanted = wanted, outer = outer, inner = inner, most = math.huge, least = 0 }, Bracket)
end

---@param tried number[] from the outermost inwards
---@param sizes number[] the volume within each
function Bracket:take(tried, sizes)
  for n, size in ipairs(sizes) do
    if size < self.wanted then
      self.inner, self.least = tried[n], size
      return
    end
    self.outer, self.most = tried[n], size
  end
end

---@param share number
---@return boolean # whether the two volumes differ by at most this share of the wanted one
function Bracket:is_within(share) return self.most - self.least <= share * self.wanted end

---Closer levels would be the same in float32.
local FINEST = 2 ^ -17

---@param measure mc.Measure
---@param share number as for `is_within`, at which to stop
---@param most_passes integer
function Bracket:narrow(measure, share, most_passes)
  for _ = 1, most_passes do
    local outer, inner, tried = self.outer, self.inner, {}
    local is_finest = self.most < math.huge and math.abs(inner - outer) <= FINEST * math.abs(outer)
    if self:is_within(share) or is_finest then return end
    for n = 1, TRIED_AT_ONCE do tried[n] = outer + (inner / (TRIED_AT_ONCE + 1) - outer / (TRIED_AT_ONCE + 1)) * n end
    self:take(tried, measure(tried))
  end
end

---@return number # where a straight line between the two levels reaches the wanted volume
function Bracket:level()
  return self.inner + (self.outer - self.inner) * ((self.wanted - self.least) / (self.most - self.least))
end

---A mesh encloses about a cell for each sample within it. These multiples of that guess are tried first.
local GUESSES = { 3, 1.3, 1.03, 0.97, 0.8, 0.3 }

---A bracket from all of a histogram's range, narrowed by one pass. Its `most` stays infinite if no level is enough.
---@param wanted number
---@param counted mc.Histogram
---@param is_below boolean
---@param measure mc.Measure
---@return mc.Bracket
function enclosure.first_bracket(wanted, counted, is_below, measure)
  local outer, inner = counted.least, counted.most
  if is_below then outer, inner = inner, outer end
  local tried = { outer }
  for _, multiple in ipairs(GUESSES) do
    local share = math.min(multiple * wanted / counted.total, 1)
    local level = counted:quantile(is_below and share or 1 - share)
    if level ~= tried[#tried] then tried[#tried + 1] = level end
  end
  if inner ~= tried[#tried] then tried[#tried + 1] = inner end
  local bracket = enclosure.bracket(wanted, outer, inner)
  bracket:take(tried, measure(tried))
  return bracket
end

return enclosure
