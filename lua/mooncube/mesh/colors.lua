---Colouring a mesh by numbers.
local check = require "mooncube.core.check"
local colormaps = require "mooncube.mesh.colormaps"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local merge = require "mooncube.mesh.merge"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local volume = require "mooncube.volume.volume"

local C, raise = native.C, errors.raise
local NAME = "color_by"
local OPTIONS = check.names("colormap", "range", "missing")
local GREY = { 128, 128, 128 }

---@class mc.Mesh
local Mesh = mesh.methods

local colors = {}

---The labels that a volume's own samples stand for, by the sample's value, with their fields checked.
---@param operation string
---@param source mc.Volume
---@return table<number, { name?: string, color?: integer[] }>
function colors.labels_by_value(operation, source)
  local labels, found = source.labels or {}, {}
  if type(labels) ~= "table" then errors.raise(operation, "labels must be a table, got %s", errors.show(labels)) end
  for number, label in pairs(labels) do
    if type(label) ~= "table" then errors.raise(operation, "a label must be a table, got %s", errors.show(label)) end
    if not label.index or label.index == (source.index or 1) then
      found[check.integer(operation, "a label's value", label.value or number)] = {
        name = label.name and check.text(operation, "a label's name", label.name),
        color = mesh.checked_color(operation, label.color),
      }
    end
  end
  return found
end

---@param source mc.Volume
---@param self mc.Mesh
---@return mc.Volume # in the mesh's frame and unit, and on its device
local function beside_mesh(source, self)
  local space, affine = mesh.new(), volume.checked_affine(NAME, source.affine)
  space.frame, space.unit = volume.frame_and_unit(NAME, source)
  local conversion = merge.conversion(NAME, space, self)
  for row = 1, 3 do
    local factor = conversion and conversion[row][row] or 1
    for column = 1, 4 do affine[row][column] = affine[row][column] * factor end
  end
  local data, device = source.data, self.vertices.device
  if handle.describe(NAME, data).shape.ndim ~= 3 then
    raise(NAME, "the volume's data must have 3 axes, got an %s", handle.show(data))
  end
  return (volume.derive(source, data.device == device and data or data:to(device), affine))
end

---Steps towards the samples around a point, the straight ones first, and their length in samples.
local NUDGES, NUDGE = {}, 0.75
for axis = 1, 3 do
  for sign = -1, 1, 2 do NUDGES[#NUDGES + 1] = { [axis] = sign } end
end
for corner = 0, 7 do
  NUDGES[#NUDGES + 1] = { corner % 2 * 2 - 1, math.floor(corner / 2) % 2 * 2 - 1, math.floor(corner / 4) * 2 - 1 }
end

---A label's surface lies between it and the background, so the nearest sample alone would leave much of it blank.
---@param source mc.Volume
---@param points mc.Array
---@return mc.Array labels float64
local function labels_near(source, points)
  local function look(nudge)
    local affine = volume.checked_affine(NAME, source.affine)
    for axis, sign in pairs(nudge) do
      for row = 1, 3 do affine[row][4] = affine[row][4] + NUDGE * sign * affine[row][axis] end
    end
    local found = volume.new(source.data, affine):at(points, { nearest = true }):astype("float64")
    return found:isnan():where(0, found)
  end
  local labels = look({})
  for _, nudge in ipairs(NUDGES) do labels = labels:eq(0):where(look(nudge), labels) end
  return labels
end

---@param rows integer[][]
---@param missing integer[]
---@param place mc.Array each vertex's row, from 1, or 0 for `missing`
---@return mc.Array
local function look_up(rows, missing, place)
  local channels, palette = #missing, {}
  for _, color in ipairs(rows) do channels = math.max(channels, #color) end
  for row = 0, #rows do
    local color = rows[row] or missing
    palette[row + 1] = { color[1], color[2], color[3], channels == 4 and (color[4] or 255) or nil }
  end
  local device = handle.describe(NAME, place).device
  return create.from_nested(NAME, palette, C.MC_UINT8, device):take(place:astype("int32") + 1)
end

---@param values mc.Array float64, with one axis
---@param named table<number, { color?: integer[] }>
---@param missing integer[]
---@return mc.Array
function colors.of_labels(values, named, missing)
  values = values:isfinite():where(values, 0):eval()
  local present, rows = values:unique(), {}
  for row, label in ipairs(present:totable()) do
    if label % 1 ~= 0 then raise(NAME, "labels must be whole numbers, got %s", label) end
    rows[row] = named[label] and named[label].color or label == 0 and missing or colormaps.of_label(label)
  end
  local place, step = values:zeros_like({ dtype = "int32" }) + 1, 1
  while 2 * step < #rows do step = 2 * step end
  while step >= 1 do -- a binary search
    local further = (place + step):minimum(#rows)
    place, step = present:take(further):le(values):where(further, place), step / 2
  end
  return look_up(rows, missing, place)
end

---@param operation string
---@param range any
---@return number low
---@return number high
function colors.read_range(operation, range)
  if handle.is_array(range) and range.size == 2 then range = range:flatten():totable() end
  if type(range) ~= "table" or #range ~= 2 then
    raise(operation, "range must be {low, high}, got %s", errors.show(range))
  end
  local low, high = check.finite(operation, "range", range[1]), check.finite(operation, "range", range[2])
  if low == high then raise(operation, "the ends of the range must differ, but both are %s", low) end
  return low, high
end

---@param values mc.Array
---@param is_centred boolean?
---@return number low
---@return number high
local function finite_range(values, is_centred)
  if values.size == 0 then return 0, 0 end
  local finite = values:isfinite()
  local low, high = finite:where(values, math.huge):min():item(), finite:where(values, -math.huge):max():item()
  if low > high then return 0, 0 end
  if is_centred then return -math.max(-low, high), math.max(-low, high) end
  return low, high
end

---@param values mc.Array float64, with one axis
---@param shades integer[][] from `low` to `high`
---@param low number
---@param high number
---@param missing integer[]
---@return mc.Array
function colors.of_numbers(values, shades, low, high, missing)
  -- In halves, so that no difference overflows. Where the range is one value, that is the middle of the map.
  local share = low == high and values - low + 0.5 or (values * 0.5 - low / 2) / (high / 2 - low / 2)
  local place = (share:clamp(0, 1) * (#shades - 1)):round() + 1
  return look_up(shades, missing, values:isnan():where(0, place))
end

---@class mc.ColorScale
---@field range number[] the values at the two ends
---@field colormap? string|integer[][]|mc.Array as `color_by` takes it

---@param a mc.ColorScale
---@param b mc.ColorScale
---@return boolean
function colors.are_same_scale(a, b)
  return a.range[1] == b.range[1] and a.range[2] == b.range[2] and rawequal(a.colormap, b.colormap)
end

---@param source any
---@param points mc.Array
---@return mc.Array
local function listed_values(source, points)
  if not handle.is_array(source) and (type(source) ~= "table" or getmetatable(source)) then
    raise(NAME, "expected a volume, or a number for each vertex, got %s", errors.show(source))
  end
  local values = indexing.as_array(NAME, source, C.MC_FLOAT64, handle.describe(NAME, points).device)
  if values.ndim ~= 1 or #values ~= #points then
    raise(NAME, "expected a number for each of the %d vertices, got an %s", #points, handle.show(values))
  end
  return values.device == points.device and values or values:to(points.device)
end

---@class mc.ColorOptions
---@field colormap? string|integer[][]|mc.Array "ocean", "heat", "rainbow", "diverging", "gray", "labels" or colours
---@field range? number[] the values at the map's two ends; by default the least and the greatest at the vertices
---@field missing? integer[] the colour of NaN, of label 0 and outside the volume; grey by default

---A copy of the mesh whose `colors` show a volume's values at its vertices, or one number for each vertex. The
---volume's frame and unit are converted. One with `labels` gives their colours, unless a colormap or a range is named.
---@param source mc.Volume|mc.Array|number[]
---@param options? mc.ColorOptions
---@return mc.Mesh
function Mesh:color_by(source, options)
  mesh.describe(NAME, self, ffi.new("mc_mesh"))
  options = check.options(NAME, options, OPTIONS)
  local missing = mesh.checked_color(NAME, options.missing) or GREY
  local scan = volume.is_volume(source) and beside_mesh(source --[[@as mc.Volume]], self) or nil
  local has_range, is_plain = type(options.range) ~= "nil", type(options.colormap) == "nil"
  local as_labels = rawequal(options.colormap, "labels") or (scan and scan.labels and is_plain and not has_range)
  if as_labels and has_range then raise(NAME, 'the colormap "labels" takes no range') end

  local result = mesh.like(NAME, self)
  result.color_scale = nil
  if as_labels then
    local values = scan and labels_near(scan, self.vertices) or listed_values(source, self.vertices):astype("float64")
    result.colors = colors.of_labels(values, scan and colors.labels_by_value(NAME, scan) or {}, missing)
  else
    local values = (scan and scan:at(self.vertices) or listed_values(source, self.vertices)):astype("float64")
    local map = colormaps.find(NAME, options.colormap)
    local low, high
    if has_range then
      low, high = colors.read_range(NAME, options.range)
    else
      low, high = finite_range(values:eval(), map.is_centred)
    end
    result.colors = colors.of_numbers(values, map.colors, low, high, missing)
    result.color_scale = { range = { low, high }, colormap = options.colormap }
  end
  result.vertices, result.faces = self.vertices:copy(), self.faces:copy()
  result.normals = self.normals and self.normals:copy()
  return result
end

return colors
