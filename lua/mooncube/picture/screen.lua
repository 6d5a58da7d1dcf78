---Pictures on the standard output: as pixels or coloured blocks on a terminal, and otherwise as plain text.
local Sheet = require "mooncube.picture.sheet"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"

local C = native.C

local screen = {}

local MOST_COLUMNS, MOST_ROWS, LEAST_ROWS, SPARED_ROWS = 200, 60, 8, 2
---From the least ink to the most.
local RAMP = " .:-=+*#%@"

---@return any described a C `mc_screen`
local function describe()
  local described = ffi.new("mc_screen")
  native.check("show", C.mc_screen_describe(described))
  return described
end

---Whether the standard output can show more than text.
---@return boolean
function screen.has_colors() return describe().kind ~= C.MC_SHOWS_TEXT end

---@param color integer[]
---@return integer
local function packed(color) return (color[1] * 256 + color[2]) * 256 + color[3] end

---@param described any
---@param sheet mc.Sheet
---@param visit fun(column: integer, row: integer, letter: string, color: integer[]) counts from 0
local function each_letter(described, sheet, visit)
  for _, text in ipairs(sheet.has_own_letters and sheet.texts or {}) do
    local first, row = math.floor(text.x / sheet.letter + 0.5), math.floor(text.y / sheet.line)
    for place, letter in ipairs(text.letters) do
      local column = first + place - 1
      if column >= 0 and column < described.columns and row >= 0 and row < described.rows then
        visit(column, row, letter, text.color)
      end
    end
  end
end

---@param described any
---@param picture mc.Array
---@param sheet mc.Sheet
---@return string
local function as_text(described, picture, sheet)
  local contrast = picture:zeros_like({ dtype = "float32" }):slice({}, {}, 1)
  for channel, share in ipairs({ 0.3, 0.6, 0.1 }) do
    contrast = contrast + share * (picture:slice({}, {}, channel):astype("float32") - sheet.background[channel])
  end
  local cells = contrast:reshape({ described.rows, sheet.line, described.columns, sheet.letter }):mean({ 2, 4 })
  if sheet.ink[1] < 128 then cells = cells:neg() end
  local lines = (cells:maximum(0) / math.max(cells:max():item(), 1) * (#RAMP - 1) + 1.5):floor():totable()
  for _, line in ipairs(lines) do
    for column, place in ipairs(line) do line[column] = RAMP:sub(place, place) end
  end
  each_letter(described, sheet, function(column, row, letter) lines[row + 1][column + 1] = letter end)
  for row, line in ipairs(lines) do lines[row] = table.concat(line):gsub(" +$", "") end
  return table.concat(lines, "\n")
end

---@param described any
---@param picture mc.Array
---@param sheet mc.Sheet
---@return string
local function as_escapes(described, picture, sheet)
  local letters, bytes = {}, handle.new()
  each_letter(described, sheet, function(column, row, letter, color)
    local first, second = letter:byte(1, 2) -- none of the font's is longer
    local code = second and first % 32 * 64 + second % 64 or first
    letters[#letters + 1] = { column, row, code, packed(color), packed(sheet.background) }
  end)
  native.call("show", C.mc_screen_encode, described, picture, ffi.new("mc_letter[?]", #letters, letters), #letters,
    bytes)
  return bytes:tobytes()
end

---@param options { size?: any, background?: any }
---@param widest number the most width for each unit of height, unless a size is named
---@param draw fun(sheet: mc.Sheet): mc.Array
function screen.show(options, widest, draw)
  local described = describe() --[[@as any]]
  local letter, line = described.cell_width, described.cell_height
  local columns = math.min(described.columns, MOST_COLUMNS)
  local rows = math.min(math.max(described.rows - SPARED_ROWS, LEAST_ROWS), MOST_ROWS)
  if type(options.size) == "nil" then
    columns = math.min(columns, math.ceil(widest * rows * line / letter))
  else
    local width, height = Sheet.read_size("show", options.size)
    local shrinking = math.min(described.columns * letter / width, 1)
    columns, rows = math.max(math.floor(width * shrinking / letter), 1), math.ceil(height * shrinking / line)
  end
  local sheet = Sheet.new("show", columns * letter, rows * line, options.background)
  sheet.may_shorten, sheet.has_own_letters = type(options.size) == "nil", described.kind ~= C.MC_SHOWS_PIXELS
  sheet.line, sheet.letter = line, sheet.has_own_letters and letter or sheet.letter * line / sheet.line
  local picture = draw(sheet)
  described.columns, described.rows = columns, sheet.height / line
  local encode = described.kind == C.MC_SHOWS_TEXT and as_text or as_escapes
  io.stdout:write(encode(described, picture, sheet), "\n")
  io.stdout:flush()
end

return screen
