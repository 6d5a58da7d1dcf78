---The lists of labels that FreeSurfer, ITK-SNAP, 3D Slicer and MRIcron keep beside a segmentation.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local label_rows = require "mooncube.io.label_rows"

local NAME = "load_labels"
local MOST_BYTES, MOST_LINES, LONGEST_LINE = 2 ^ 24, 2 ^ 17, 8192
local PALETTE_BYTES = 3 * 256 -- MRIcron's: all the reds, then the greens, then the blues

local api = {}
local label_lists = { api = api }

---@param path string
---@return string? bytes one more than a list may have, at most
---@return string? problem
local function read(path)
  local file, problem = io.open(path, "rb")
  if not file then return nil, tostring(problem):sub(#path + 3) end
  local bytes, failure = file:read(MOST_BYTES + 1)
  file:close()
  return bytes or not failure and "" or nil, failure
end

---@param text string
---@return boolean
local function is_utf8(text)
  local rest = text:gsub("[\xc2-\xdf][\x80-\xbf]", " "):gsub("[\xe0-\xef][\x80-\xbf][\x80-\xbf]", " ")
    :gsub("[\xf0-\xf4][\x80-\xbf][\x80-\xbf][\x80-\xbf]", " ")
  return not rest:find("[\x80-\xff]")
end

---@param text string
---@param fail fun(format: string, ...: any)
---@return mc.LabelLine[] # but for blank ones and comments
local function lines_of(text, fail)
  if #text > MOST_BYTES then fail("a list of labels has at most %d MiB", MOST_BYTES / 2 ^ 20) end
  if text:find("%z") then fail("it is not ASCII or UTF-8 text; if it is UTF-16, save it as UTF-8") end
  local lines, number = {}, 0
  for line in (text:gsub("^\xef\xbb\xbf", ""):gsub("\r\r?\n", "\n") .. "\n"):gmatch("([^\r\n]*)[\r\n]") do
    number = number + 1
    if number > MOST_LINES then fail("a list of labels has at most %d lines", MOST_LINES) end
    if #line > LONGEST_LINE then fail("line %d is longer than %d bytes", number, LONGEST_LINE) end
    line = line:gsub("\xc2\xa0", " ") -- a no-break space
    local is_failed_cell = line:find("^#N/A") or line:find("^#[%u/0]+[!?]") -- a spreadsheet's, and no comment
    if line:find('[^%s,;|"\x1a]') and (is_failed_cell or not line:find('^%s*"?#')) then
      lines[#lines + 1] = { number = number, text = label_rows.trimmed(line), untrimmed = line }
    end
  end
  return lines
end

---@param text string
---@param least number
---@param most number
---@return integer?
local function whole_number(text, least, most)
  local number = tonumber(text)
  return number and number % 1 == 0 and number >= least and number <= most and number or nil
end

---@param row mc.LabelRow
---@param refuse mc.RefuseLine
---@return mc.Label
local function label_of(row, refuse)
  local label = { index = 1, value = whole_number(row.value, 1 - 2 ^ 53, 2 ^ 53 - 1), color = row.color and {} }
  if not label.value then refuse(row.line, "has no whole number for its label") end
  if row.name and row.name ~= "" then label.name = row.name end
  if not is_utf8(label.name or "") then refuse(row.line, "is not UTF-8; save the file as UTF-8") end
  for channel, text in ipairs(row.color or {}) do
    label.color[channel] = whole_number(text, 0, 255)
      or refuse(row.line, "has a colour that is not three whole numbers from 0 to 255")
  end
  return label
end

---@param text string
---@param fail fun(format: string, ...: any)
---@return table<integer, mc.Label>
local function labels_in(text, fail)
  local function refuse(line, complaint, ...)
    fail('line %d, "%s", %s', line.number, line.text:sub(1, 120):gsub("%s+", " "):gsub("[^ -~]", "?"),
      complaint:format(...))
  end
  local function spelled(label) return ("%s\n%s"):format(label.name, table.concat(label.color or {}, " ")) end
  local labels, line_numbers = {}, {}
  for _, row in ipairs(label_rows.read(lines_of(text, fail), refuse)) do
    local label = label_of(row, refuse)
    if labels[label.value] and spelled(labels[label.value]) ~= spelled(label) then
      refuse(row.line, "lists label %d otherwise than line %d", label.value, line_numbers[label.value])
    end
    labels[label.value], line_numbers[label.value] = label, row.line.number
  end
  if not next(labels) then fail("no line lists a label, as a number and then a name") end
  labels[0] = nil
  return labels
end

---@param bytes string?
---@return boolean
local function is_palette(bytes) return bytes ~= nil and #bytes == PALETTE_BYTES and bytes:find("[%z\xff]") ~= nil end

---Where MRIcron keeps the colours of a list of names.
---@param path string
---@return string?
function label_lists.palette_beside(path)
  local stem, extension = path:match("^(.*)%.([Tt][Xx][Tt])$")
  return stem and stem .. (extension == "TXT" and ".LUT" or ".lut")
end

---The names and colours in a FreeSurfer, ITK-SNAP, 3D Slicer or MRIcron label list, as a table for `volume.labels`.
---Label 0, the background, is left out. Names in `x.txt` that have no colours take those of MRIcron's `x.lut`.
---@param path string
---@return table<integer, mc.Label>
function api.load_labels(path)
  check.text(NAME, "the path", path)
  local function fail(format, ...) errors.raise(NAME, 'cannot read "%s": %s', path, format:format(...)) end
  local bytes, problem = read(path)
  if not bytes then fail("%s", problem) end ---@cast bytes string
  local labels, palette = {}, bytes ---@type table<integer, mc.Label>, string?
  if path:lower():find("%.lut$") and is_palette(bytes) then
    for value = 1, 255 do labels[value] = { index = 1, value = value } end
  else
    local beside = label_lists.palette_beside(path)
    labels, palette = labels_in(bytes, fail), beside and read(beside)
  end
  for value = 1, is_palette(palette) and 255 or 0 do
    local label = labels[value]
    if palette and label and not label.color then
      local red, green, blue = palette:byte(1 + value), palette:byte(257 + value), palette:byte(513 + value)
      -- Black is the background's, and fills the palette's gaps.
      if red + green + blue > 0 then label.color = { red, green, blue } end
    end
  end
  return labels
end

return label_lists
