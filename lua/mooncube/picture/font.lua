---A font of strokes, in which every letter has the same width.
---
---Spaces part a glyph's strokes. A point is two hexadecimal digits: x from 0 to 6, and y, with the baseline at 3, small
---letters up to 9 and capitals up to c. A stroke bends towards a point that follows a full stop, without reaching it.
local font = {}

local RING, LEFT_BOWL, RIGHT_BOWL = "3c.6c6867.6333.030708.0c3c", "67.5939.09.0333.5365", "07.1939.69.6333.1305"
local ARCH, LOOP = "07.1939.696763", "030c3c.6c.673707"

local GLYPHS = {
  ["0"] = "3c.6c.63.03.0c3c", ["1"] = "1a3c33 1353", ["2"] = "0a.1c3c.6c6a.68470363",
  ["3"] = "0b.1c3c.6c6a.6828.6865.6333.1304", ["4"] = "535c0666", ["5"] = "6c1c08.2939.6966.6333.1304",
  ["6"] = "5c.0c06.0333.6366.6939.0906", ["7"] = "0c6c23", ["8"] = "38.686a.6c3c.0c0a.0838.6865.6333.0305.0838",
  ["9"] = "13.6369.6c3c.0c09.0636.6669",
  A = "033c63 1656", B = "030c3c.6c6a.6838 0838.6865.633303", C = "6b.5c3c.0c0807.0333.5364",
  D = "030c2c.6c6867.632303", E = "6c0c0363 0858", F = "6c0c03 0858", G = "6b.5c3c.0c0807.0333.63656737",
  H = "030c 636c 0868", I = "1c5c 3c33 1353", J = "2c5c56.5323.1304", K = "030c 6c06 2863", L = "0c0363",
  M = "030c376c63", N = "030c636c", O = RING, P = LOOP, Q = RING .. " 3662", R = LOOP .. " 3763",
  S = "6b.5c3c.0c0a.0838.6765.6333.1304", T = "0c6c 3c33", U = "0c06.0333.63666c", V = "0c336c", W = "0c1338536c",
  X = "036c 0c63", Y = "0c376c 3733", Z = "0c6c0363",
  a = "18.2939.696763 6636.06.0323.5365", b = "030c " .. RIGHT_BOWL, c = "68.5939.09.0333.5364",
  d = "636c " .. LEFT_BOWL, e = "0666.6939.09.0333.5364", f = "6c.2c2923 0959", g = "6963.6030.2011 " .. LEFT_BOWL,
  h = "030c " .. ARCH, i = "193933 1353 3c3c", j = "294942.4010 4c4c", k = "030c 5905 2663", l = "1c3c35.3353",
  m = "0309 07.09.393733 37.39.696763", n = "0309 " .. ARCH, o = "39.69.63.03.0939", p = "0009 " .. RIGHT_BOWL,
  q = "6069 " .. LEFT_BOWL, r = "1319 16.2949.5968", s = "68.5939.0908.0636.6664.6333.1304", t = "2b25.2353 0959",
  u = "0905.0333.5365 6963", v = "093369", w = "0913375369", x = "0369 0963", y = "0933 6921.2000", z = "09690363",
  [" "] = "", ["."] = "3333 3434", [","] = "3421", [":"] = "3333 3838", [";"] = "3421 3838", ["-"] = "1757",
  ["+"] = "0767 343a", ["="] = "0868 0565", ["_"] = "0161", ["/"] = "125c", ["\\"] = "1c52", ["|"] = "313d",
  ["("] = "4d.0741", [")"] = "2d.6721", ["["] = "4d2d2141", ["]"] = "2d4d4121", ["{"] = "5d.3d.3717.37.3151",
  ["}"] = "1d.3d.3757.37.3111", ["<"] = "6a0764", [">"] = "0a6704", ["!"] = "3c36 3333",
  ["?"] = "0a.1c3c.6c6a.68.3836 3333", ["'"] = "3c39", ['"'] = "2c29 4c49", ["`"] = "2c4a", ["^"] = "193c59",
  ["~"] = "07.2937.4567", ["*"] = "3b35 0a66 066a", ["#"] = "132c 435c 0969 0666", ["%"] = "036c 1b1a 5554",
  ["&"] = "63.19.1c3c.5c.59.07.0323.5367", ["$"] = "5b.0c.08.67.6314 313d", ["@"] = "46.49.28.2546.6568.6c.0c.0353",
  ["µ"] = "0009 05.0333.5365 6963", ["Å"] = "033b63 1656 3c.5c.5f.1f.1c3c", ["°"] = "3c.5c.59.19.1c3c",
  ["²"] = "1b.3d.5b2858", ["³"] = "1c.5d3a.5a.5718",
}
GLYPHS["μ"] = GLYPHS["µ"]

---The sizes of a letter's cell and of its strokes, in lines.
font.WIDTH, font.RADIUS = 0.5, 0.04

local UNIT_X, UNIT_Y, MIDDLE_Y, STEPS = 0.053, 1 / 16, 7.5, 5

---@param text string
---@return number[][] points along the stroke: to the right of the cell's middle and below it, in lines
local function trace(text)
  local given, points = {}, {}
  for bend, x, y in text:gmatch("(%.?)(%x)(%x)") do
    given[#given + 1] = { (tonumber(x, 16) - 3) * UNIT_X, (MIDDLE_Y - tonumber(y, 16)) * UNIT_Y, bends = bend ~= "" }
  end
  for place, point in ipairs(given) do
    if point.bends then
      local from, to = points[#points], given[place + 1]
      if to.bends then to = { (point[1] + to[1]) / 2, (point[2] + to[2]) / 2 } end
      for step = 1, STEPS do
        local t = step / STEPS
        local function blend(k) return (1 - t) ^ 2 * from[k] + 2 * t * (1 - t) * point[k] + t ^ 2 * to[k] end
        points[#points + 1] = { blend(1), blend(2) }
      end
    else
      points[#points + 1] = point
    end
  end
  return points
end

---@param text string in UTF-8
---@return string[] letters with a question mark for each that the font lacks
function font.letters(text)
  local letters = {}
  for letter in text:gmatch(".[\x80-\xbf]*") do letters[#letters + 1] = GLYPHS[letter] and letter or "?" end
  return letters
end

---@param letter string one of `font.letters`
---@return number[][][] strokes
function font.strokes(letter)
  local strokes = {}
  for text in GLYPHS[letter]:gmatch("%S+") do strokes[#strokes + 1] = trace(text) end
  return strokes
end

return font
