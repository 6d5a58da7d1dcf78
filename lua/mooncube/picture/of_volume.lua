---A picture of three slices through a volume.
local check = require "mooncube.core.check"
local colormaps = require "mooncube.mesh.colormaps"
local colors = require "mooncube.mesh.colors"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local legends = require "mooncube.picture.legends"
local native = require "mooncube.core.native"
local slices = require "mooncube.picture.slices"
local volume = require "mooncube.volume.volume"
local window = require "mooncube.picture.window"

local C, raise = native.C, errors.raise

local of_volume = { OPTIONS = { "level", "at", "range", "colormap" }, WIDTH = 1200, HEIGHT = 720 }

local BLACK, CLEAR, CONTOUR = { 0, 0, 0, 255 }, { 0, 0, 0, 0 }, { 255, 150, 40 }

---@param operation string
---@param source mc.Volume
---@param options mc.SliceOptions
---@param survey mc.Array
---@return mc.ColorBar? # nothing for labels
local function choose_colors(operation, source, options, survey)
  local has_range, is_plain = type(options.range) ~= "nil", type(options.colormap) == "nil"
  if rawequal(options.colormap, "labels") then
    if has_range then raise(operation, 'the colormap "labels" takes no range') end
    return nil
  end
  if is_plain and not has_range and (source.labels or window.holds_labels(source.data, survey)) then return nil end
  local map = colormaps.find(operation, is_plain and "gray" or options.colormap)
  local low, high
  if has_range then
    low, high = colors.read_range(operation, options.range)
  else
    low, high = window.range(survey)
    if map.is_centred then low, high = -math.max(-low, high), math.max(-low, high) end
  end
  return { colors = map.colors, low = low, high = high }
end

---@param operation string
---@param source mc.Volume
---@param at any
---@return integer[] indices
local function indices_at(operation, source, at)
  local point = volume.triple(operation, "at", at)
  local indices = slices.indices_at(source, point)
  for axis, extent in ipairs(source.data.shape) do
    if indices[axis] < 1 or indices[axis] > extent or indices[axis] ~= indices[axis] then
      local first, last = slices.point_at(source, { 1, 1, 1 }), slices.point_at(source, source.data.shape)
      local function show(p) return ("(%.6g, %.6g, %.6g)"):format(unpack(p)) end
      raise(operation, "at is the point %s of the world, outside the volume, which runs from %s to %s", show(point),
        show(first), show(last))
    end
  end
  return indices
end

---@class mc.Panel: mc.Slices
---@field values mc.Array of one plane, float64 on the CPU
---@field view mc.SliceView
---@field size number[] its width and height in the world

---@param source mc.Volume
---@param view mc.SliceView
---@param index integer
---@param most integer samples along a side
---@return mc.Panel
local function panel_of(source, view, index, most)
  local panel = slices.stack(source, view, most) --[[@as mc.Panel]]
  panel.values = window.fetch(panel.values[index])
  local rows, columns = unpack(panel.values.shape)
  panel.view, panel.size = view, {}
  for k = 1, 2 do panel.size[k] = columns * math.abs(panel.column_step[k]) + rows * math.abs(panel.row_step[k]) end
  return panel
end

---@class mc.Grid panels at one scale
---@field columns integer
---@field sizes number[][] in the world: of each column, and of each row
---@field scale number pixels to a unit of the world

---The arrangement that shows the panels largest.
---@param panels mc.Panel[]
---@param space number[] width and height in pixels
---@param border number[] what each panel adds to those
---@param fewest_columns integer
---@return mc.Grid
local function arrange(panels, space, border, fewest_columns)
  local best
  for columns = #panels, fewest_columns, -1 do
    local grid = { columns = columns, sizes = { {}, {} }, scale = math.huge }
    for k, sizes in ipairs(grid.sizes) do
      local total = 0
      for place, panel in ipairs(panels) do
        local cell = (k == 1 and (place - 1) % columns or math.floor((place - 1) / columns)) + 1
        sizes[cell] = math.max(sizes[cell] or 0, panel.size[k])
      end
      for _, size in ipairs(sizes) do total = total + size end
      grid.scale = math.min(grid.scale, math.max(space[k] - #sizes * border[k], 1) / total)
    end
    if not best or grid.scale > best.scale then best = grid end
  end
  return best
end

---@param grid mc.Grid
---@param k integer 1 across, 2 down
---@param border number
---@return number[] middles of the columns or rows, in pixels
---@return number extent
local function spread(grid, k, border)
  local middles, extent = {}, 0
  for cell, size in ipairs(grid.sizes[k]) do
    middles[cell], extent = extent + (size * grid.scale + border) / 2, extent + size * grid.scale + border
  end
  return middles, extent
end

---@param panel mc.Panel
---@param x number of its middle
---@param y number
---@param scale number
---@return any placement a C `mc_slice_placement`
local function place(panel, x, y, scale)
  local placement = ffi.new("mc_slice_placement") --[[@as any]]
  local width, height = panel.size[1] * scale, panel.size[2] * scale
  placement.left, placement.top = math.floor(x - width / 2), math.floor(y - height / 2)
  placement.width, placement.height = math.ceil(width) + 1, math.ceil(height) + 1
  local a, b = panel.column_step[1] * scale, panel.row_step[1] * scale
  local c, d = panel.column_step[2] * scale, panel.row_step[2] * scale
  for axis, row in ipairs({ { d, -b }, { -c, a } }) do
    local across, down = row[1] / (a * d - b * c), row[2] / (a * d - b * c)
    placement.to_plane[axis - 1] = { across, down, (panel.values.shape[3 - axis] - 1) / 2 - across * x - down * y }
  end
  return placement
end

---@param operation string
---@param source mc.Volume
---@param values mc.Array
---@param bar? mc.ColorBar
---@return mc.Array colors with opacity, which NaN lacks
local function colors_of(operation, source, values, bar)
  values = values:flatten()
  if bar then return (colors.of_numbers(values, bar.colors, bar.low, bar.high, CLEAR)) end
  local painted = colors.of_labels((values + 0.5):floor(), colors.labels_by_value(operation, source), BLACK)
  return (values:isnan():reshape({ #values, 1 }):where(0, painted))
end

---@param sheet mc.Sheet
---@param panel mc.Panel
---@param x number of its middle
---@param y number
---@param scale number
local function mark_sides(sheet, panel, x, y, scale)
  local sides = panel.view.sides
  local across, down = panel.size[1] * scale / 2 + sheet.letter, panel.size[2] * scale / 2 + sheet.line / 2
  local offsets = { left = { -across, 0 }, right = { across, 0 }, top = { 0, -down }, bottom = { 0, down } }
  for side, offset in pairs(offsets) do
    if sides[side] then sheet:write(sides[side], x + offset[1], y + offset[2], 0.5) end
  end
end

---@param source mc.Volume
---@param view mc.SliceView
---@param indices integer[]
---@return string[] captions the longest first
local function captions_of(source, view, indices)
  local step = math.min(unpack(volume.spacing_of(source.affine))) / 10
  local coordinate = legends.number(slices.point_at(source, indices)[view.world_axis], step)
  local where = ("%s = %s"):format(("xyz"):sub(view.world_axis, view.world_axis), coordinate)
  return source.frame and { view.name .. ", " .. where, where } or { where }
end

---@param operation string
---@param source mc.Volume
---@param level any
---@return number?
local function read_level(operation, source, level)
  if type(level) == "nil" then return nil end
  if type(level) == "string" or type(level) == "table" then level = source:level(level) end
  return (check.finite(operation, "level", level))
end

---@param operation string
---@param source mc.Volume
---@param options mc.SliceOptions
---@param sheet mc.Sheet which gets the letters and legends
---@return mc.Array picture
function of_volume.draw(operation, source, options, sheet)
  local data, views, unit = source.data, slices.views(source), select(2, volume.frame_and_unit(operation, source))
  if handle.describe(operation, data).shape.ndim ~= 3 or data.size == 0 then
    raise(operation, "the volume's data must have 3 axes and a sample, got an %s", handle.show(data))
  end
  local level, survey, ranges = read_level(operation, source, options.level), window.survey(data)
  local bar = choose_colors(operation, source, options, survey)
  local indices = type(options.at) ~= "nil" and indices_at(operation, source, options.at)
    or slices.middle(bar and survey:ge(level or bar.low / 2 + bar.high / 2) or survey:ne(0), ranges)
  local panels = {}
  for n, view in ipairs(views) do
    panels[n] = panel_of(source, view, indices[view.axis], math.max(sheet.width, sheet.height))
  end

  local has_notes = sheet:fits_notes()
  local function is_wanted(name)
    if type(options[name]) == "nil" then return has_notes end
    return check.flag(operation, name, options[name])
  end
  local shown_bar, has_scale_bar = is_wanted("colorbar") and bar, is_wanted("scalebar")
  local foot = (has_scale_bar or level and has_notes) and legends.FOOT_LINES * sheet.line or 0
  local space = { sheet.width - (shown_bar and legends.color_bar_width(sheet, shown_bar) + sheet.letter or 0),
    sheet.height - foot }
  local border = has_notes and { 5 * sheet.letter, 3.5 * sheet.line } or { 2, 2 }
  local grid = arrange(panels, space, border, sheet.may_shorten and #panels or 1)
  local xs, width = spread(grid, 1, border[1])
  local ys, height = spread(grid, 2, border[2])
  if sheet.may_shorten then
    local lines = math.ceil(math.max(height + foot, 8 * sheet.line) / sheet.line)
    sheet.height = math.min(lines * sheet.line, sheet.height)
    space[2] = sheet.height - foot
  end

  local channels = sheet.background[4] < 255 and 4 or 3
  local picture = create.api.empty({ sheet.height, sheet.width, channels }, { dtype = "uint8", device = "cpu" })
  picture:assign(create.from_nested(operation, { unpack(sheet.background, 1, channels) }, C.MC_UINT8, C.MC_CPU))
  for n, panel in ipairs(panels) do
    local column, row = (n - 1) % grid.columns + 1, math.floor((n - 1) / grid.columns) + 1
    local x, y = (space[1] - width) / 2 + xs[column], (space[2] - height) / 2 + ys[row]
    if has_notes then
      y = y + sheet.line * 0.6
      mark_sides(sheet, panel, x, y, grid.scale)
      local captions = captions_of(source, panel.view, indices)
      local fits = sheet:width_of(captions[1]) < grid.sizes[1][column] * grid.scale + border[1]
      sheet:write(captions[fits and 1 or #captions], x, y - grid.sizes[2][row] * grid.scale / 2 - 1.55 * sheet.line,
        0.5, sheet.faint_ink)
    end
    local placement = place(panel, x, y, grid.scale)
    placement.nearest, placement.level, placement.line_color = not bar, level or 0, CONTOUR
    placement.line_radius = level and (sheet.has_own_letters and sheet.letter / 5 or sheet.line / 28) or 0
    native.call(operation, C.mc_paint_slice, picture, panel.values, colors_of(operation, source, panel.values, bar),
      placement)
  end

  if shown_bar then legends.color_bar(sheet, shown_bar, space[2] / 2 + sheet.line / 2, 0.6 * height) end
  if has_scale_bar then legends.scale_bar(sheet, 1 / grid.scale, unit or source.frame and "mm") end
  if level and has_notes then
    sheet:write(("level %.6g"):format(level), sheet.width - 2 * sheet.letter, legends.foot_line(sheet), 1, CONTOUR)
  end
  local marks = sheet:marks()
  if marks then native.call(operation, C.mc_paint_marks, picture, marks) end
  return picture
end

return of_volume
