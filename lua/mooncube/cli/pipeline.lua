---What `mooncube mesh` does with one input.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local ffi = require "ffi"
local finishing = require "mooncube.cli.finishing"
local flags = require "mooncube.cli.flags"
local levels = require "mooncube.volume.levels"
local mesh = require "mooncube.mesh.mesh"
local mesh_input = require "mooncube.cli.mesh_input"
local native = require "mooncube.core.native"
local samples = require "mooncube.cli.samples"
local shaping = require "mooncube.cli.shaping"
local system = require "mooncube.cli.system"

---@class mc.cli.Files what one mesh is saved as
---@field output string
---@field preview? string
---@field table? string
---@field label? integer
---@field name? string the label's
---@field color? integer[] the label's
---@field status? "done"|"skipped"
---@field vertices? integer
---@field triangles? integer
---@field area? number
---@field volume? number

---@class mc.cli.Result: mc.cli.Files
---@field input string
---@field output? string
---@field status "done"|"skipped"|"failed"
---@field labels? mc.cli.Files[]
---@field parts? table[] of a mesh that stays a scene
---@field unit? string of the areas and volumes
---@field level? any
---@field range? any[] of the samples, if there is no surface
---@field streamed? boolean
---@field index? integer which volume, if the input holds several
---@field count? integer how many
---@field resampled? boolean
---@field stray_images? integer
---@field open? boolean
---@field empty_labels? integer[]
---@field left_out? string[]
---@field notes? string[]
---@field warning? string
---@field error? string
---@field seconds? number

---@class mc.cli.Task
---@field item mc.cli.Item
---@field plan mc.cli.Plan
---@field options table<string, any>
---@field recipe mc.cli.Recipe from when the input is first opened
---@field progress mc.cli.Progress
---@field result mc.cli.Result filled in along the way, so that a failure keeps what was done
---@field receive? fun(surfaces: mc.Mesh[], parts?: table[]) takes the finished meshes, in place of a file

local pipeline = {}

---@param options table<string, any>
---@param item mc.cli.Item
---@param label? string
---@return mc.cli.Files
function pipeline.files(options, item, label)
  local drawn = options.preview and (not label or Plan.holds(options.preview, "label"))
  return {
    output = Plan.path(options.output, item, label),
    preview = drawn and Plan.path(options.preview, item, label) or nil,
    table = options.table and not label and Plan.path(options.table, item) or nil,
  }
end

---@param recipe mc.cli.Recipe
---@param files mc.cli.Files
---@return boolean
function pipeline.is_finished(recipe, files)
  return recipe:has_made(files.output, files.label)
    and (not files.preview or recipe:has_made(files.preview, files.label))
    and (not files.table or recipe:has_made(files.table))
end

---Adds to what the line of a result says.
---@param task mc.cli.Task
---@param text string
function pipeline.note(task, text)
  task.result.notes = task.result.notes or {}
  table.insert(task.result.notes, text)
end

---@param task mc.cli.Task
---@param text string
function pipeline.warn(task, text)
  task.result.warning = task.result.warning and task.result.warning .. "; " .. text or text
end

---@param task mc.cli.Task
---@param count integer the volumes in the input
function pipeline.note_volume(task, count)
  if count == 1 then return end
  local index = task.options.index
  task.result.index, task.result.count = index or 1, count
  pipeline.note(task, ("volume %d of %d%s"):format(index or 1, count, index and "" or " (--index picks another)"))
end

---@param task mc.cli.Task
---@param facts mc.FileInfo of the input
function pipeline.note_slices(task, facts)
  task.result.resampled, task.result.stray_images = facts.resampled, facts.stray_images
  local text = samples.show_slices(facts)
  if text then pipeline.note(task, text) end
end

---@param task mc.cli.Task
function pipeline.note_open(task)
  task.result.open = true
  pipeline.note(task, "open (--closed closes it)")
end

---@param surface mc.Mesh
---@return boolean
local function has_rim(surface)
  local answer = ffi.new("bool[1]")
  mesh.call("mesh", native.C.mc_mesh_has_rim, surface, answer)
  return answer[0]
end

---@param task mc.cli.Task
---@param surfaces mc.Mesh[] which get the colours of `--color-by`, if it was given
function pipeline.color(task, surfaces)
  if not (task.options.color_by and surfaces[1]) then return end
  task.progress:show("colouring", task.item.input)
  if finishing.color(task, surfaces) then
    pipeline.warn(task, ('the surface of "%s" lies outside "%s" or its labels, so it is all grey')
      :format(task.item.input, Plan.path(task.options.color_by, task.item)))
  end
end

---@param task mc.cli.Task
---@param surfaces table<integer, mc.Mesh> by label, if they are labels, which gives them their colours
---@param path string
---@param label? integer
function pipeline.draw(task, surfaces, path, label)
  task.progress:show("drawing", path)
  Plan.make_folder(task.options.preview, path)
  local _, first = next(surfaces)
  local subject = #surfaces == 1 and not task.options.in_parts and first or surfaces
  system.write_undisturbed(path, function()
    mc.render(subject, path, { scalebar = first ~= nil and (first.unit or first.frame) ~= nil })
    task.recipe:record(path, label)
  end)
end

---Only JSON shows the area and the volume, so only it pays for them.
---@param task mc.cli.Task
---@param surface mc.Mesh
---@return { vertices: integer, triangles: integer, area?: number, volume?: number }
local function measures_of(task, surface)
  local measures = { vertices = #surface.vertices, triangles = #surface.faces }
  if task.options.json then
    measures.area, measures.volume = surface:area(), not has_rim(surface) and surface:volume() or nil
    task.result.unit = surface.unit
  end
  return measures
end

---@param task mc.cli.Task
---@param surfaces mc.Mesh[] one mesh, or the parts of a scene
---@param files mc.cli.Files which gets their measures together
---@param parts? table[] for a scene, what gets the measures of each part
function pipeline.save(task, surfaces, files, parts)
  if task.receive then return task.receive(surfaces, parts) end
  local options, sums = task.options, { vertices = 0, triangles = 0 }
  if options.on_bed then surfaces = finishing.on_bed(surfaces, options.frame) end
  for position, surface in ipairs(surfaces) do
    for name, value in pairs(measures_of(task, surface)) do
      sums[name] = (sums[name] or 0) + value
      if parts then parts[position][name] = value end
    end
  end
  task.progress:show("writing", files.output)
  Plan.make_folder(options.output, files.output)
  system.write_undisturbed(files.output, function()
    local settings = flags.options_for("save", options)
    if parts then
      mc.save_scene(surfaces, files.output, { frame = settings.frame, unit = settings.unit })
    else
      surfaces[1]:save(files.output, settings)
    end
    task.recipe:record(files.output, files.label)
  end)
  if files.preview then
    pipeline.draw(task, files.label and { [files.label] = surfaces[1] } or surfaces, files.preview, files.label)
  end
  for name, sum in pairs(sums) do files[name] = sum end
  files.status = "done"
end

---@param task mc.cli.Task
---@param lack string
---@param min any of the finite samples, if there are any
---@param max any
function pipeline.explain_emptiness(task, lack, min, max)
  task.result.range = min and { min, max }
  pipeline.warn(task, ('"%s" has %s: %s'):format(task.item.input, lack, samples.show_range(min, max)))
end

---@param task mc.cli.Task
---@param min any of the finite samples, if there are any
---@param max any
function pipeline.explain_no_surface(task, min, max)
  local stage, level = (task.options.smooth or task.options.median) and " after smoothing" or "", task.result.level
  local shown = type(level) == "table" and samples.show(level[1]) .. ":" .. samples.show(level[2])
    or samples.show(level)
  local lack = ("no surface at level %s%s"):format(shown, stage)
  pipeline.explain_emptiness(task, lack, min, max)
end

---Without a cell there is no surface at any level, which an empty mesh would not explain.
---@param task mc.cli.Task
---@param shape integer[]
function pipeline.warn_if_flat(task, shape)
  if task.options.closed or math.min(unpack(shape)) > 1 then return end
  pipeline.warn(task, ("%d x %d x %d samples are too thin for a surface (for a series of slices, name their folder)")
    :format(unpack(shape)))
end

---@param task mc.cli.Task
---@param has_frame boolean whether the input names its own
function pipeline.check_frame(task, has_frame)
  local wanted = task.options.frame
  if not wanted or has_frame then return end
  error(('cannot convert to %s: "%s" does not say which frame it is in'):format(wanted, task.item.input), 0)
end

---Each side of the volume is meshed as a slab of two equal planes, so that it meets the level as the volume does.
---@param data mc.Array
---@param level any
---@return boolean
local function crosses_border(data, level)
  for axis = 1, 3 do
    for _, plane in ipairs({ 1, data.shape[axis] }) do
      local ranges, shape = { {}, {}, {} }, { unpack(data.shape) }
      ranges[axis], shape[axis] = { plane, plane }, 2
      if #mc.marching_cubes(data:slice(unpack(ranges)):broadcast(shape), level).faces > 0 then return true end
    end
  end
  return false
end

---@param task mc.cli.Task
---@param volume mc.Volume on the CPU; its data is freed if it moves
---@return mc.Volume
function pipeline.on_device(task, volume)
  if task.options.device == "cpu" then return volume end
  local moved = volume:to(task.options.device)
  moved.data:eval()
  volume.data:free()
  return moved
end

---Filters the volume, chooses the level and shapes what is inside. It frees the volume's data as soon as it can.
---@param task mc.cli.Task
---@param volume mc.Volume
---@return mc.Volume field
---@return any level at which to mesh that
---@return "above"|"below"? inside
---@return fun() explain_emptiness to call if it has no surface, before its data is freed
function pipeline.field_of(task, volume)
  local options, result, smoothed = task.options, task.result, nil
  local function replace(next_volume)
    volume.data:free()
    volume = next_volume
  end
  if options.median or options.smooth then task.progress:show("smoothing", result.input) end
  if options.median then replace(volume:median_filter(options.median)) end
  if options.smooth then
    smoothed = volume:smooth(options.smooth)
    smoothed.data:eval()
  end
  if options.level_rule then task.progress:show("choosing a level for", result.input) end
  result.level = options.level_rule and levels.of_volume(options.level_rule, volume,
    { inside = options.inside, smooth = options.smooth, smoothed = smoothed }) or options.level
  if smoothed then replace(smoothed) end
  task.progress:show("shaping", result.input)
  local field, level, inside = shaping.apply(volume, result.level, options)
  task.progress:show("meshing", result.input)
  if rawequal(field, volume) then
    return field, level, inside, function() pipeline.explain_no_surface(task, samples.range(field.data)) end
  end
  if shaping.plainly_divides(field, level) then -- which spares a scan of the samples, for the message
    replace(field)
    return field, level, inside, function()
      pipeline.warn(task, ('"%s" has no surface, though it has samples on both sides of the level')
        :format(result.input))
    end
  end
  local min, max = samples.range(volume.data)
  local had_surface = (options.open or options.close or options.fill_holes or options.min_size)
    and not shaping.divides(field, level) and shaping.divides(volume, result.level)
  replace(field)
  return field, level, inside, function()
    if not had_surface then return pipeline.explain_no_surface(task, min, max) end
    pipeline.warn(task, ('"%s" has no surface left after --open, --close, --fill-holes or --min-size')
      :format(result.input))
  end
end

---@param task mc.cli.Task
---@param source mc.Volume whose data is freed
---@return mc.Mesh
---@return boolean? is_open nil if only a pass over the mesh can tell
local function extract(task, source)
  local options, may_lack_samples = task.options, source.data.dtype:find("^float")
  local volume, level, inside, explain_emptiness = pipeline.field_of(task, source)
  local settings = flags.options_for("marching_cubes", options)
  settings.inside = inside
  local surface = mc.marching_cubes(volume, level, settings)
  if #surface.faces == 0 then explain_emptiness() end
  local is_open
  if options.closed or #surface.faces == 0 then
    is_open = false
  elseif not may_lack_samples and options.device == "cpu" then
    is_open = crosses_border(volume.data, level)
  end
  volume.data:free()
  return surface, is_open
end

---@param task mc.cli.Task
---@param volume mc.Volume on the CPU
---@param count integer the volumes in the input
function pipeline.run(task, volume, count)
  local options = task.options
  pipeline.check_frame(task, volume.frame ~= nil)
  pipeline.warn_if_flat(task, volume.data.shape)
  pipeline.note_volume(task, count)
  local surface, is_open = extract(task, pipeline.on_device(task, volume))
  surface = finishing.clean_up(task, surface)
  pipeline.color(task, { surface })
  -- The file is encoded on the host, where the last checks need no kernel compiled.
  if surface.vertices.device ~= "cpu" then surface = surface:to("cpu") end
  if is_open == nil or (is_open and options.largest) then is_open = has_rim(surface) end
  if is_open then pipeline.note_open(task) end
  pipeline.save(task, { surface }, task.result)
end

---Closed parts stay apart if the output can hold them, and no flag changes their shape.
---@param task mc.cli.Task whose input is a mesh of several parts
---@param loaded? mc.Mesh[] those, if they are at hand
---@return mc.Mesh[]?
local function kept_parts(task, loaded)
  local options = task.options
  if options.largest or options.relax or finishing.simplification(options) then return nil end
  local parts = Plan.takes_scene(options.output) and (loaded or mesh_input.load_parts(task.item.input, options)) or nil
  for _, part in ipairs(parts or {}) do
    if has_rim(part) then return nil end
  end
  return parts
end

---@param task mc.cli.Task whose input is a mesh
function pipeline.convert(task)
  local surface, facts, loaded = mesh_input.load(task.item.input, task.options)
  pipeline.check_frame(task, surface.frame ~= nil)
  if #surface.faces == 0 then pipeline.warn(task, ('"%s" has no triangles'):format(task.item.input)) end
  local parts = facts.parts > 1 and kept_parts(task, loaded) or nil
  if facts.parts > 1 then pipeline.note(task, ("%d parts%s"):format(facts.parts, parts and "" or " joined")) end
  if parts then task.result.parts = {} end
  for _, part in ipairs(parts or {}) do table.insert(task.result.parts, { name = part.name, color = part.color }) end
  local surfaces = parts or { finishing.clean_up(task, surface) }
  if has_rim(surfaces[1]) then
    task.result.open = true
    pipeline.note(task, "open")
  end
  pipeline.color(task, surfaces)
  pipeline.save(task, surfaces, task.result, task.result.parts)
end

return pipeline
