---What is written and drawn over a picture. Places are in pixels from its top left corner.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local font = require "mooncube.picture.font"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"

local C = native.C

---@class mc.Text
---@field letters string[]
---@field x number of its left end
---@field y number of its middle
---@field color integer[]

---@class mc.Sheet
---@field width integer
---@field height integer
---@field may_shorten boolean whether a drawing that needs less height may lower it
---@field line number the height of a line of text
---@field letter number the width of a letter
---@field background integer[] with its opacity
---@field ink integer[]
---@field faint_ink integer[]
---@field texts mc.Text[]
---@field boxes number[][] as marks
---@field has_own_letters? boolean a terminal writes the texts
local Sheet = {}
Sheet.__index = Sheet

local DARK = { bit.rshift(C.MC_RENDER_BACKGROUND, 16), bit.rshift(C.MC_RENDER_BACKGROUND, 8) % 256,
  C.MC_RENDER_BACKGROUND % 256 }
local BACKGROUNDS = { dark = DARK, black = { 0, 0, 0 }, white = { 255, 255, 255 }, transparent = { 0, 0, 0, 0 } }
local LEAST_LINE, LINES_IN_A_PICTURE = 14, 40

---@param operation string
---@param size any
---@return integer width
---@return integer height
function Sheet.read_size(operation, size)
  if type(size) ~= "table" then size = { size, size } end
  if #size ~= 2 then errors.raise(operation, "size must be a number or {width, height}, got %d numbers", #size) end
  local most = C.MC_RENDER_MOST_SIZE
  return check.integer(operation, "size", size[1], 1, most), check.integer(operation, "size", size[2], 1, most)
end

---@param operation string
---@param width integer
---@param height integer
---@param background any the option
---@return mc.Sheet
function Sheet.new(operation, width, height, background)
  if type(background) == "string" then background = check.choice(operation, "background", background, BACKGROUNDS) end
  local color = mesh.checked_color(operation, type(background) == "nil" and DARK or background) --[=[@as integer[]]=]
  color[4] = color[4] or 255
  local is_light = 0.3 * color[1] + 0.6 * color[2] + 0.1 * color[3] > 128
  local ink = is_light and { 30, 34, 42 } or { 226, 230, 238 }
  local faint_ink = is_light and { 96, 102, 114 } or { 150, 158, 172 }
  if color[4] < 128 then ink, faint_ink = { 128, 132, 140 }, { 128, 132, 140 } end -- it may lie on anything
  local line = math.max(math.floor(math.sqrt(width * height) / LINES_IN_A_PICTURE), LEAST_LINE)
  return setmetatable({
    width = width, height = height, may_shorten = false, line = line, letter = line * font.WIDTH, background = color,
    ink = ink, faint_ink = faint_ink, texts = {}, boxes = {},
  }, Sheet)
end

---Whether what nobody asked for leaves enough of the picture.
---@return boolean
function Sheet:fits_notes() return self.width >= 28 * self.letter and self.height >= 8 * self.line end

---@param text string
---@return number
function Sheet:width_of(text) return #font.letters(text) * self.letter end

---@param text string
---@param x number
---@param y number of its middle
---@param share number of its width that lies to the left of `x`
---@param color? integer[]
function Sheet:write(text, x, y, share, color)
  table.insert(self.texts, { letters = font.letters(text), x = x - share * self:width_of(text), y = y,
    color = color or self.ink })
end

---@param left number
---@param top number
---@param right number
---@param bottom number
---@param color integer[]
function Sheet:fill(left, top, right, bottom, color)
  table.insert(self.boxes, { C.MC_MARK_BOX, left, top, right, bottom, 0, color[1], color[2], color[3] })
end

---@param self mc.Sheet
---@param text mc.Text
---@param marks number[][] to add to
local function add_strokes(self, text, marks)
  local line, red, green, blue = self.line, unpack(text.color)
  for place, letter in ipairs(text.letters) do
    local x, y, kind = text.x + (place - 0.5) * self.letter, text.y, C.MC_MARK_STROKE
    for _, points in ipairs(font.strokes(letter)) do
      for n = 2, #points do
        local from, to = points[n - 1], points[n]
        marks[#marks + 1] = { kind, x + from[1] * line, y + from[2] * line, x + to[1] * line, y + to[2] * line,
          font.RADIUS * line, red, green, blue }
        kind = C.MC_MARK_MORE_STROKE
      end
    end
  end
end

---@return mc.Array? # as `mc_paint_marks` takes them; nothing if there is none
function Sheet:marks()
  local marks = {}
  for place, box in ipairs(self.boxes) do marks[place] = box end
  for _, text in ipairs(self.has_own_letters and {} or self.texts) do add_strokes(self, text, marks) end
  return marks[1] and create.from_nested("render", marks, C.MC_FLOAT32, C.MC_CPU)
end

return Sheet
