---A shaded picture of one mesh or several.
local check = require "mooncube.core.check"
local colormaps = require "mooncube.mesh.colormaps"
local colors = require "mooncube.mesh.colors"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local join = require "mooncube.array.join"
local legends = require "mooncube.picture.legends"
local merge = require "mooncube.mesh.merge"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"

local C, raise = native.C, errors.raise

local of_meshes = { OPTIONS = { "view", "opacity" }, WIDTH = C.MC_RENDER_DEFAULT_SIZE }

local VIEWS = {
  oblique = C.MC_VIEW_OBLIQUE, front = C.MC_VIEW_FRONT, back = C.MC_VIEW_BACK, left = C.MC_VIEW_LEFT,
  right = C.MC_VIEW_RIGHT, top = C.MC_VIEW_TOP, bottom = C.MC_VIEW_BOTTOM,
}

---@param operation string
---@param settings any a C `mc_render_options`
---@param view any
local function read_view(operation, settings, view)
  if handle.is_array(view) and view.size == 3 then view = view:totable() end
  if type(view) == "string" then
    settings.view = check.choice(operation, "view", view, VIEWS)
  elseif type(view) == "table" and #view == 3 then
    settings.view = C.MC_VIEW_DIRECTION
    for axis = 1, 3 do settings.direction[axis - 1] = check.finite(operation, "the view's direction", view[axis]) end
  else
    raise(operation, "view must be a name or a direction of three numbers, got %s", errors.show(view))
  end
end

---@param operation string
---@param opacity any
---@return number
local function read_opacity(operation, opacity)
  opacity = check.number(operation, "opacity", opacity)
  if opacity < 0 or opacity > 1 or opacity ~= opacity then
    raise(operation, "opacity must be from 0 to 1, got %s", errors.show(opacity))
  end
  return opacity
end

---@param operation string
---@param source mc.Mesh
---@param color? integer[] if it has none of its own
---@param opacity number
---@return mc.Mesh # on the CPU, with only what is drawn
local function prepared(operation, source, color, opacity)
  mesh.describe(operation, source, ffi.new("mc_mesh"))
  local part = mesh.like(operation, source)
  for _, name in ipairs({ "vertices", "faces", "colors" }) do
    local array = source[name]
    part[name] = array and (array.device == "cpu" and array or array:to("cpu"))
  end
  part.color = part.color or color
  if opacity == 1 then return part end
  if part.color then part.color[4] = math.floor(opacity * (part.color[4] or 255) + 0.5) end
  local own = part.colors
  if own and own.ndim == 2 and own.dtype == "uint8" then
    local before = own.shape[2] == 4 and own:slice({}, { 4, 4 }) or own:slice({}, { 1, 1 }):zeros_like() + 255
    local after = (before:astype("float32") * opacity + 0.5):astype("uint8")
    part.colors = join.api.concat({ own:slice({}, { 1, 3 }), after }, 2)
  end
  return part
end

---@param operation string
---@param scene table<any, mc.Mesh>
---@param opacities table<any, number>
---@return mc.Mesh # of all parts. Each that has no colour gets that of its number.
local function joined(operation, scene, opacities)
  local parts = {}
  for key in pairs(opacities) do
    if not scene[key] then raise(operation, "opacity names the mesh %s, but there is none", errors.show(key)) end
  end
  for place, key in ipairs(merge.sorted_keys(operation, scene)) do
    local color = colormaps.of_label(type(key) == "number" and key - key == 0 and key or place)
    local opacity = type(opacities[key]) == "nil" and 1 or read_opacity(operation, opacities[key])
    parts[place] = prepared(operation, scene[key], color, opacity)
  end
  if parts[2] then return (merge.join(parts)) end
  return parts[1] or prepared(operation, mesh.api.mesh({}, {}), nil, 1)
end

---@param scene table<any, mc.Mesh>
---@return mc.ColorScale? # the one that all meshes with a scale have
local function shared_scale(scene)
  local shared
  for _, part in pairs(scene) do
    local scale = part.colors and part.color_scale
    shared = shared or scale
    if scale and not colors.are_same_scale(scale, shared) then return nil end
  end
  return shared
end

local BAR_FIELDS = check.names("range", "colormap", "title")

---@param operation string
---@param scene table<any, mc.Mesh>
---@param wanted any the option
---@param sheet mc.Sheet
---@return mc.ColorBar?
local function color_bar_of(operation, scene, wanted, sheet)
  local scale = shared_scale(scene)
  if type(wanted) == "nil" then wanted = scale ~= nil and sheet:fits_notes() end
  if type(wanted) ~= "table" and not check.flag(operation, "colorbar", wanted) then return nil end
  local given = check.options(operation, wanted ~= true and wanted or nil, BAR_FIELDS)
  if not (scale or given.range) then
    raise(operation, "a colour bar needs a range: colour all meshes on one scale with color_by, or give colorbar = %s",
      "{ range = { low, high }, colormap = ... }")
  end
  local bar = { colors = colormaps.find(operation, given.colormap or scale and scale.colormap).colors }
  bar.title = type(given.title) ~= "nil" and check.text(operation, "the colour bar's title", given.title) or nil
  if given.range then
    bar.low, bar.high = colors.read_range(operation, given.range)
  else
    ---@cast scale -nil
    bar.low, bar.high = scale.range[1], scale.range[2]
  end
  return bar
end

---Writes the legends on the sheet.
---@param operation string
---@param subject any a mesh, or a table of them
---@param options mc.RenderOptions
---@param sheet mc.Sheet
---@return mc.Mesh all
---@return any camera a C `mc_camera`
local function arrange(operation, subject, options, sheet)
  local is_one, opacity = mesh.is_mesh(subject), options.opacity
  local opacities = not is_one and type(opacity) == "table" and opacity or nil
  local all = is_one and prepared(operation, subject, nil, 1) or joined(operation, subject, opacities or {})
  local bar = color_bar_of(operation, is_one and { subject } or subject, options.colorbar, sheet)
  local has_scale_bar = check.flag(operation, "scalebar", options.scalebar)

  local settings, camera = ffi.new("mc_render_options") --[[@as any]], ffi.new("mc_camera") --[[@as any]]
  settings.width, settings.height = sheet.width, sheet.height
  if type(options.view) ~= "nil" then read_view(operation, settings, options.view) end
  mesh.call(operation, C.mc_camera_aim, all, settings, bar and legends.color_bar_width(sheet, bar) or 0,
    has_scale_bar and math.floor(legends.FOOT_LINES * sheet.line) or 0, camera)
  camera.background = sheet.background
  if type(opacity) ~= "nil" and not opacities then camera.opacity = read_opacity(operation, opacity) end

  if bar then legends.color_bar(sheet, bar, sheet.height / 2, sheet.height / 2) end
  if has_scale_bar and #all.faces > 0 then
    legends.scale_bar(sheet, camera.pixel_size, all.unit or all.frame and "mm")
  end
  return all, camera
end

---@param operation string
---@param subject any
---@param options mc.RenderOptions
---@param sheet mc.Sheet
---@return mc.Array picture
function of_meshes.draw(operation, subject, options, sheet)
  local all, camera = arrange(operation, subject, options, sheet)
  local picture = handle.new()
  mesh.call(operation, C.mc_mesh_draw, all, camera, sheet:marks(), nil, picture)
  return picture
end

---@param running ffi.cdata*
local function finish(running) native.check("render", C.mc_mesh_draw_finish(running)) end

---@param subject any
---@param path string
---@param options mc.RenderOptions
---@param sheet mc.Sheet
---@return mc.Job? job with `async`
function of_meshes.save(subject, path, options, sheet)
  local all, camera = arrange("render", subject, options, sheet)
  if job.is_wanted("render", options) then
    return (job.start_by(mesh.call, "render", finish, C.mc_mesh_draw_start, all, camera, sheet:marks(), path))
  end
  mesh.call("render", C.mc_mesh_draw, all, camera, sheet:marks(), path, nil)
end

return of_meshes
