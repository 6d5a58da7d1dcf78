---Pictures of meshes and volumes, in a file or in the terminal.
local Sheet = require "mooncube.picture.sheet"
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local of_meshes = require "mooncube.picture.of_meshes"
local of_volume = require "mooncube.picture.of_volume"
local screen = require "mooncube.picture.screen"
local volume = require "mooncube.volume.volume"

---@class mc.Mesh
local Mesh = mesh.methods
---@class mc.Volume
local Volume = volume.methods

local api = {}

---@class mc.PictureOptions
---@field size? integer|integer[] a side in pixels, or {width, height}
---@field background? string|integer[] "dark" (the default), "black", "white", "transparent", or a colour
---@field scalebar? boolean a bar of a round length, with its unit

---@class mc.RenderOptions: mc.PictureOptions, mc.JobOptions
---@field view? string|number[]|mc.Array "oblique", "front", "back", "left", "right", "top", "bottom" or a direction
---@field opacity? number|table<any, number> from 0 to 1: for all, or by the keys of the meshes
---@field colorbar? boolean|{ range?: number[], colormap?: any, title?: string } by default, that of `color_by`

---@class mc.SliceOptions: mc.PictureOptions
---@field level? number|string|table whose contour to draw: a number, or a rule of `volume:level`
---@field at? number[] the point of the world that the slices pass through; by default the middle of the content
---@field range? number[] the values that are black and white
---@field colormap? string|integer[][] as for `color_by`; by default "gray", or "labels" for labels
---@field colorbar? boolean

---@param own string[]
---@param ... string
---@return table<string, true>
local function options_with(own, ...)
  local names = check.names("size", "background", "colorbar", "scalebar", ...)
  for _, name in ipairs(own) do names[name] = true end
  return names
end

local MESH_OPTIONS, MESH_FILE_OPTIONS = options_with(of_meshes.OPTIONS), options_with(of_meshes.OPTIONS, "async")
local VOLUME_OPTIONS = options_with(of_volume.OPTIONS)

---@param options mc.PictureOptions
---@param width integer by default
---@param height integer
---@return mc.Sheet
local function sheet_for(options, width, height)
  if type(options.size) ~= "nil" then width, height = Sheet.read_size("render", options.size) end
  local sheet = Sheet.new("render", width, height, options.background)
  sheet.may_shorten = type(options.size) == "nil"
  return sheet
end

---@param operation string
---@param subject any
local function check_subject(operation, subject)
  if type(subject) == "table" and (mesh.is_mesh(subject) or not getmetatable(subject)) then return end
  errors.raise(operation, "expected a mesh, a table of meshes or a volume, got %s", errors.show(subject))
end

---Draws a mesh, a table of meshes or a volume into a PNG file, with no display or GPU. Meshes are shaded, in their own
---colours, and those of a table that have none get one each. The views are the patient's sides if there is a frame, and
---a direction is from the mesh towards the eye. For a volume, see `volume:render`.
---@param subject mc.Mesh|table<any, mc.Mesh>|mc.Volume
---@param path string
---@param options? mc.RenderOptions
---@return mc.Job? job with `async`
function api.render(subject, path, options)
  if volume.is_volume(subject) then return Volume.render(subject --[[@as mc.Volume]], path, options --[[@as any]]) end
  check_subject("render", subject)
  options = check.options("render", options, MESH_FILE_OPTIONS)
  local sheet = sheet_for(options, of_meshes.WIDTH, of_meshes.WIDTH)
  return (of_meshes.save(subject, check.text("render", "the path", path), options, sheet))
end

---Draws three slices into a PNG file, at true proportions and the right way up, with the patient's sides if the volume
---has a frame. Labels have their colours. It reads or computes only the slices and a thin spread of other samples.
---@param path string
---@param options? mc.SliceOptions
function Volume:render(path, options)
  volume.check("render", "the receiver", self)
  options = check.options("render", options, VOLUME_OPTIONS)
  check.text("render", "the path", path)
  local picture = of_volume.draw("render", self, options, sheet_for(options, of_volume.WIDTH, of_volume.HEIGHT))
  native.call("render", native.C.mc_save_image, picture, path)
end

---The width of a picture of meshes in a terminal, for each unit of its height.
local MESH_ASPECT = 1.6

---Prints the picture that `render` would write, with the same options, to fit the terminal. It is made of pixels where
---the terminal can show them, or else of coloured blocks. If the standard output is no terminal, it is plain text.
---@param subject mc.Mesh|table<any, mc.Mesh>|mc.Volume
---@param options? mc.RenderOptions|mc.SliceOptions
function api.show(subject, options)
  local is_volume = volume.is_volume(subject)
  if not is_volume then check_subject("show", subject) end
  options = check.options("show", options, is_volume and VOLUME_OPTIONS or MESH_OPTIONS)
  local draw = (is_volume and of_volume or of_meshes).draw ---@type function
  screen.show(options, is_volume and math.huge or MESH_ASPECT, function(sheet)
    return (draw("show", subject, options, sheet))
  end)
end

Mesh.render, Mesh.show, Volume.show = api.render, api.show, api.show

return { api = api }
