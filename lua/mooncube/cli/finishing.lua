---What the flags of `mooncube mesh` ask of a surface, between making it and saving it.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local flags = require "mooncube.cli.flags"
local merge = require "mooncube.mesh.merge"
local mesh = require "mooncube.mesh.mesh"
local system = require "mooncube.cli.system"

local finishing = {}

local BLANK = 128 -- each channel of the grey that `color_by` gives where there is no value

---@param options table<string, any>
---@return any # nil, or as `simplify` takes it
function finishing.simplification(options)
  if options.triangles or options.error then return { triangles = options.triangles, error = options.error } end
  return options.simplify
end

---@param task mc.cli.Task
---@param surface mc.Mesh
---@param share? number its part of `--triangles`, if it is one of several
---@return mc.Mesh
function finishing.clean_up(task, surface, share)
  local options, simplification = task.options, finishing.simplification(task.options)
  if #surface.faces == 0 then return surface end
  if options.largest then surface = surface:largest() end
  if options.relax then
    task.progress:show("relaxing", task.item.input)
    surface = surface:smooth(options.relax)
  end
  if not simplification then return surface end
  if options.triangles and share then simplification.triangles = math.ceil(options.triangles * share) end
  task.progress:show("simplifying", task.item.input)
  return surface:simplify(simplification)
end

---@param task mc.cli.Task
---@return table<integer, mc.Label>? # what `--names` lists
function finishing.names(task)
  return task.options.names and mc.load_labels(Plan.path(task.options.names, task.item))
end

---The input itself is read as the flags say, and any other volume as its header does.
---@param task mc.cli.Task
---@return mc.Volume # that `--color-by` names, on the device
local function color_volume(task)
  local options = task.options
  local path, wanted = Plan.path(options.color_by, task.item), { outside_folder = options.outside_folder }
  if system.resolve(path) == system.resolve(task.item.input) then wanted = flags.options_for("load_volume", options) end
  wanted.device, wanted.crop = options.device, nil
  local source = mc.load_volume(path, wanted)
  source.unit = source.unit or options.unit
  if options.names and not options.labels then source.labels = finishing.names(task) end
  return source
end

---All parts get one scale of colours, from their values together.
---@param task mc.cli.Task
---@param surfaces mc.Mesh[] one or more, which get the `colors`
---@return boolean is_blank whether the volume has no value at any vertex
function finishing.color(task, surfaces)
  local source = color_volume(task)
  local all, first = surfaces[2] and mc.merge(surfaces) or surfaces[1], 1
  local colored = all:color_by(source)
  local colors = colored.colors --[[@as mc.Array]]
  for _, surface in ipairs(surfaces) do
    surface.colors = #surface.vertices > 0 and colors:slice({ first, first + #surface.vertices - 1 }) or nil
    surface.color, surface.color_scale = nil, colored.color_scale
    first = first + #surface.vertices
  end
  return #colors > 0 and colors:eq(BLANK):all() == true
end

---Moves them as one, until the least x, y and z are 0 in the frame that they are saved in.
---@param surfaces mc.Mesh[]
---@param frame mc.Frame?
---@return mc.Mesh[]
function finishing.on_bed(surfaces, frame)
  local moved, least = {}, { math.huge, math.huge, math.huge }
  for position, surface in ipairs(surfaces) do
    local space = mesh.like("mesh", surface)
    space.frame = frame or surface.frame
    moved[position] = merge.converted("mesh", surface, space)
    local low = moved[position]:bounds() or least
    for axis = 1, 3 do least[axis] = math.min(least[axis], low[axis]) end
  end
  if least[1] == math.huge then return moved end
  local shift = { { 1, 0, 0, -least[1] }, { 0, 1, 0, -least[2] }, { 0, 0, 1, -least[3] } }
  for position, surface in ipairs(moved) do moved[position] = surface:transform(shift) end
  return moved
end

return finishing
