---Colour maps. They are laid out in Björn Ottosson's Oklab (https://bottosson.github.io/posts/oklab/), in which equal
---steps look equal, by lightness, chroma and hue in degrees.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local mesh = require "mooncube.mesh.mesh"

local colormaps = {}

---@param lightness number
---@param chroma number
---@param hue number
---@return number[] linear red, green and blue
local function linear_light(lightness, chroma, hue)
  local a, b = chroma * math.cos(math.rad(hue)), chroma * math.sin(math.rad(hue))
  local long = (lightness + 0.3963377774 * a + 0.2158037573 * b) ^ 3
  local medium = (lightness - 0.1055613458 * a - 0.0638541728 * b) ^ 3
  local short = (lightness - 0.0894841775 * a - 1.2914855480 * b) ^ 3
  return {
    4.0767416621 * long - 3.3077115913 * medium + 0.2309699292 * short,
    -1.2684380046 * long + 2.6097574011 * medium - 0.3413193965 * short,
    -0.0041960863 * long - 0.7034186147 * medium + 1.7076147010 * short,
  }
end

---A colour that a screen cannot show keeps its lightness and hue, and loses chroma.
---@param lightness number between 0 and 1
---@param chroma number
---@param hue number
---@return integer[] color
local function srgb(lightness, chroma, hue)
  local color = linear_light(lightness, chroma, hue)
  while math.min(unpack(color)) < 0 or math.max(unpack(color)) > 1 do
    chroma = chroma * 0.995
    color = linear_light(lightness, chroma, hue)
  end
  for channel, value in ipairs(color) do
    color[channel] = math.floor(255 * (value <= 0.0031308 and 12.92 * value or 1.055 * value ^ (1 / 2.4) - 0.055) + 0.5)
  end
  return color
end

---@param stops number[][] evenly spaced
---@param make fun(...: number): integer[] takes the blended entries
---@return integer[][] colors 256 or more, among which are the stops
local function blend(stops, make)
  local steps, colors = math.ceil(255 / (#stops - 1)), {}
  for n = 0, steps * (#stops - 1) do
    local before = math.floor(n / steps) + 1
    local from, to, blended = stops[before], stops[before + 1] or stops[before], {}
    for k, value in ipairs(from) do blended[k] = value + (to[k] - value) * (n % steps) / steps end
    colors[n + 1] = make(unpack(blended))
  end
  return colors
end

---@param ... number
---@return integer[]
local function rounded(...)
  local color = { ... }
  for channel, value in ipairs(color) do color[channel] = math.floor(value + 0.5) end
  return color
end

local GOLDEN_ANGLE = 137.50776405

---A colour for a label that has none. Those of near numbers differ much.
---@param label number
---@return integer[] color
function colormaps.of_label(label)
  return srgb(({ 0.62, 0.72, 0.82 })[math.floor(label % 3) + 1], 0.14, (label * GOLDEN_ANGLE - 110) % 360)
end

---@class mc.Colormap
---@field colors integer[][]
---@field is_centred? boolean on zero, unless a range is named

---@type table<string, { stops: number[][], make: function, is_centred?: boolean, colors?: integer[][] }>
local MAPS = {
  ocean = { make = srgb, stops = { { 0.30, 0.13, 285 }, { 0.51, 0.09, 230 }, { 0.72, 0.14, 160 },
    { 0.93, 0.17, 105 } } },
  heat = { make = srgb, stops = { { 0.22, 0.09, -55 }, { 0.47, 0.18, 0 }, { 0.72, 0.18, 50 }, { 0.97, 0.10, 105 } } },
  rainbow = {
    make = srgb,
    stops = { { 0.42, 0.19, 275 }, { 0.70, 0.13, 220 }, { 0.80, 0.18, 145 }, { 0.84, 0.16, 88 }, { 0.56, 0.21, 28 } },
  },
  diverging = {
    make = function(lightness, chroma) return srgb(lightness, math.abs(chroma), chroma < 0 and 260 or 27) end,
    stops = { { 0.45, -0.18 }, { 0.95, 0 }, { 0.45, 0.18 } },
    is_centred = true,
  },
  gray = { make = rounded, stops = { { 0, 0, 0 }, { 255, 255, 255 } } },
}
MAPS.grey = MAPS.gray

---@param operation string
---@param wanted any a name, or a list or an array of colours; nil for the default
---@return mc.Colormap
function colormaps.find(operation, wanted)
  if handle.is_array(wanted) and wanted.ndim == 2 then wanted = wanted:totable() end
  if type(wanted) ~= "table" then
    local map = check.choice(operation, "colormap", type(wanted) == "nil" and "ocean" or wanted, MAPS)
    map.colors = map.colors or blend(map.stops, map.make)
    return map
  end
  if #wanted < 2 then errors.raise(operation, "a colormap needs two colours or more, got %d", #wanted) end
  local stops = {}
  for n, color in ipairs(wanted) do
    stops[n] = mesh.checked_color(operation, color)
    if #stops[n] ~= #stops[1] then errors.raise(operation, "only some colours of the colormap have an opacity") end
  end
  return { colors = blend(stops, rounded) }
end

return colormaps
