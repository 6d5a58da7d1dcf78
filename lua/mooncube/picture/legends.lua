---Colour bars and scale bars.
local legends = {}

local SYMBOLS = { um = "µm", micron = "µm", micrometer = "µm", angstrom = "Å", Angstrom = "Å" }
local MOST_LETTERS = 24

---@param most number
---@return number # the greatest 1, 2 or 5 times a power of ten that is at most that
local function round_down(most)
  local power = 10 ^ math.floor(math.log10(most))
  return power * (most >= 5 * power and 5 or most >= 2 * power and 2 or 1)
end

---@param value number
---@param step number the least difference that should show
---@return string
function legends.number(value, step)
  if math.abs(value) < step / 2 or value == 0 then return "0" end
  local magnitude = math.floor(math.log10(math.abs(value)))
  local digits = math.min(math.max(magnitude - math.floor(math.log10(step)) + 1, 1), 17)
  return (("%." .. (magnitude < 7 and math.max(digits, magnitude + 1) or digits) .. "g"):format(value))
end

---@param text string a number
---@param unit? string
---@return string
function legends.with_unit(text, unit) return unit and unit ~= "" and text .. " " .. (SYMBOLS[unit] or unit) or text end

---@class mc.ColorBar
---@field colors integer[][] from the low end
---@field low number
---@field high number
---@field title? string

---@param bar mc.ColorBar
---@param most integer between the ends
---@return { share: number, text: string }[] ticks both ends first
local function ticks_of(bar, most)
  local low, high = bar.low, bar.high
  local half_span = math.abs(high / 2 - low / 2) -- the whole may overflow
  if half_span < 1e-300 then return { { share = 0.5, text = ("%.6g"):format(low) } } end
  local ticks = { { share = 0, text = legends.number(low, half_span / 100) },
    { share = 1, text = legends.number(high, half_span / 100) } }
  local step = round_down(half_span * math.min(4 / (most + 1), 1))
  local first = math.ceil(math.min(low, high) / step)
  for count = 0, 2 * (half_span / step) do
    local value = (first + count) * step
    local share = (value / 2 - low / 2) / (high / 2 - low / 2)
    if share > 0 and share < 1 then ticks[#ticks + 1] = { share = share, text = legends.number(value, step) } end
  end
  return ticks
end

local TICKS = 4

---@param bar mc.ColorBar
---@return string
local function title_of(bar) return SYMBOLS[bar.title] or (bar.title or ""):sub(1, MOST_LETTERS) end

---@param sheet mc.Sheet
---@param bar mc.ColorBar
---@return integer # how much of the right side it takes
function legends.color_bar_width(sheet, bar)
  local width = sheet:width_of(title_of(bar))
  for _, tick in ipairs(ticks_of(bar, TICKS)) do width = math.max(width, sheet:width_of("   " .. tick.text)) end
  return math.ceil(width + 2 * sheet.letter)
end

---@param sheet mc.Sheet
---@param bar mc.ColorBar
---@param middle number of its height
---@param height number
function legends.color_bar(sheet, bar, middle, height)
  local left, rows = sheet.width - legends.color_bar_width(sheet, bar), math.max(math.floor(height), 2)
  local right, top = left + math.floor(2 * sheet.letter), math.floor(middle - rows / 2)
  for row = 0, rows - 1 do
    local share = bar.low == bar.high and 0.5 or 1 - row / (rows - 1)
    sheet:fill(left, top + row, right, top + row + 1, bar.colors[math.floor(share * (#bar.colors - 1) + 1.5)])
  end
  sheet:write(title_of(bar), left, top - 1.2 * sheet.line, 0)
  local taken, thickness = {}, math.max(math.floor(sheet.line / 14), 1)
  for _, tick in ipairs(ticks_of(bar, TICKS)) do
    local y, is_free = top + math.floor((1 - tick.share) * (rows - thickness) + 0.5), true
    for _, other in ipairs(taken) do is_free = is_free and math.abs(y - other) >= sheet.line end
    if is_free then
      taken[#taken + 1] = y
      sheet:fill(right, y, right + sheet.letter / 2, y + thickness, sheet.faint_ink)
      sheet:write(tick.text, right + sheet.letter, y + thickness / 2, 0)
    end
  end
end

---How many lines at the bottom a scale bar takes.
legends.FOOT_LINES = 1.5

---@param sheet mc.Sheet
---@return number y of the middle of the line that a scale bar is on
function legends.foot_line(sheet) return sheet.height - (sheet.has_own_letters and 0.5 or 1) * sheet.line end

---A round length, in the lower left corner.
---@param sheet mc.Sheet
---@param pixel_size number
---@param unit? string
function legends.scale_bar(sheet, pixel_size, unit)
  local length = round_down(pixel_size * math.min(sheet.width / 4, 14 * sheet.line))
  local left, y = math.floor(2 * sheet.letter), legends.foot_line(sheet)
  local right, half = left + length / pixel_size, math.max(math.floor(sheet.line / 9), 1)
  local top, bottom = math.floor(y) - half, math.floor(y) + half
  if sheet.has_own_letters then top, bottom = y, y + sheet.line / 2 end -- a block is half a cell
  sheet:fill(left, top, right, bottom, sheet.ink)
  sheet:write(legends.with_unit(legends.number(length, length), unit), right + sheet.letter, y, 0)
end

return legends
