---Arrays as PNG images.
local check = require "mooncube.core.check"
local colors = require "mooncube.mesh.colors"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local window = require "mooncube.picture.window"

local NAME = "save_image"
local OPTIONS = check.names("range")
---The values never decide, or the frames of one film could get different rules.
local HOLDS_SHADES = check.names("bool", "uint8", "uint16", "float16", "float32", "float64")

---Writes an array as a PNG image, which appears whole or not at all. Its axes are rows from the top, columns, and
---perhaps channels: grey, grey and alpha, RGB or RGBA. uint8 and uint16 stay as they are, and floats run from 0 (black)
---to 1 (white). `range = "auto"` chooses a window that shows the values, as a scan needs; other integers get that.
---@param a mc.Array
---@param path string ends in ".png"
---@param options? { range?: number[]|"auto" } the values that are black and white
function handle.methods.save_image(a, path, options)
  local range = check.options(NAME, options, OPTIONS).range
  path = check.text(NAME, "the path", path)
  local is_image = handle.check(NAME, a).size > 0 and (a.ndim == 2 or a.ndim == 3)
  if is_image and (type(range) ~= "nil" or not HOLDS_SHADES[a.dtype]) then
    local low, high
    if type(range) == "nil" or rawequal(range, "auto") then
      low, high = window.range((window.survey(a)))
    else
      low, high = colors.read_range(NAME, range)
    end
    a = (a:astype("float64") * 0.5 - low / 2) / (high / 2 - low / 2) -- in halves, so that no difference overflows
  end
  native.call(NAME, native.C.mc_save_image, a, path)
end

return {}
