---What `mooncube mesh --labels` and `--objects` do with one input.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local colormaps = require "mooncube.mesh.colormaps"
local finishing = require "mooncube.cli.finishing"
local greyscale = require "mooncube.cli.greyscale"
local json = require "mooncube.cli.json"
local measures = require "mooncube.cli.measures"
local objects = require "mooncube.cli.objects"
local pipeline = require "mooncube.cli.pipeline"
local reader = require "mooncube.cli.reader"
local samples = require "mooncube.cli.samples"
local values = require "mooncube.cli.values"

local segments = {}

---@param known table<integer, mc.Label> a file's own table
---@return table<integer, table<integer, integer>> numbers by layer and stored value
---@return integer[] layers in rising order
local function by_layer(known)
  local numbers, layers = {}, {}
  for number, label in pairs(known) do
    if not numbers[label.index] then numbers[label.index], layers[#layers + 1] = {}, label.index end
    numbers[label.index][label.value] = number
  end
  table.sort(layers)
  return numbers, layers
end

---A file that lists its segments says itself that it is no scan. If it holds fractions, each segment ends at a half.
---@param task mc.cli.Task
---@param layer mc.Volume on the CPU; its data is freed
---@return table<integer, mc.Mesh> by stored value
local function mesh_layer(task, layer)
  local sign = not layer.labels and not task.options.force_labels and greyscale.sign_in(layer.data)
  if sign then
    error(('"%s" looks like a greyscale scan, not labels: %s; mesh it without --labels, or insist with --force-labels')
      :format(task.item.input, sign), 0)
  end
  layer = pipeline.on_device(task, layer)
  local data = layer.labels and layer.data.dtype:find("^float") and (layer.data + 0.5):floor() or layer.data
  task.progress:show("meshing", task.item.input)
  local labels = mc.volume(data, { affine = layer.affine, frame = layer.frame, unit = layer.unit })
  local surfaces =
    mc.label_meshes(labels, { smooth = task.options.relax, simplify = finishing.simplification(task.options) })
  measures.take(task, labels, surfaces)
  if not next(surfaces) then task.result.range = { samples.range(layer.data) } end
  data:free()
  if not rawequal(data, layer.data) then layer.data:free() end
  return surfaces
end

---A value that the table lacks keeps its number, or takes the next after all others if that is in use.
---@param found table<integer, mc.Mesh>
---@param known table<integer, mc.Label>
---@param unlisted { value: integer, layer: integer, surface: mc.Mesh }[]
local function number_unlisted(found, known, unlisted)
  table.sort(unlisted, function(a, b) return a.layer < b.layer or (a.layer == b.layer and a.value < b.value) end)
  local highest = 0
  for number in pairs(known) do highest = math.max(highest, number) end
  for _, entry in ipairs(unlisted) do highest = math.max(highest, entry.value) end
  for _, entry in ipairs(unlisted) do
    local number = entry.value
    if known[number] or found[number] then number, highest = highest + 1, highest + 1 end
    found[number] = entry.surface
  end
end

---@param task mc.cli.Task
---@param known table<integer, mc.Label>
---@param found table<integer, mc.Mesh>
local function note_empty(task, known, found)
  local empty = {}
  for number, label in pairs(known) do
    local was_read = label.index == (task.options.index or label.index)
    if was_read and label.value ~= 0 and not found[number] then empty[#empty + 1] = number end
  end
  if #empty == 0 then return end
  table.sort(empty)
  task.result.empty_labels = empty
  pipeline.note(task, "no sample has label " .. samples.show_some(empty))
end

---Reads every layer that the file's table names, unless `--index` has picked one.
---@param task mc.cli.Task
---@param first mc.Volume
---@param count integer the volumes in the input
---@return table<integer, mc.Mesh> by number
local function find_segments(task, first, count)
  local options, known, found, unlisted = task.options, first.labels or {}, {}, {}
  local numbers, layers = by_layer(known)
  if options.index or #layers == 0 then layers = { options.index or 1 } end
  if layers[1] ~= (options.index or 1) then table.insert(layers, 1, 1) end
  for position, index in ipairs(layers) do
    local layer = position == 1 and first or reader.start(task.item.input, options, index)()
    for value, surface in pairs(mesh_layer(task, layer)) do
      local number = numbers[index] and numbers[index][value]
      if number then
        found[number], surface.name, surface.color = surface, known[number].name, known[number].color
      else
        unlisted[#unlisted + 1] = { value = value, layer = index, surface = surface }
      end
    end
  end
  if #layers > 1 then task.recipe:check_input_unchanged() else pipeline.note_volume(task, count) end
  if #layers > 1 and #layers < count then
    pipeline.note(task, ("%d of %d volumes: the rest list no segment"):format(#layers, count))
  end
  number_unlisted(found, known, unlisted)
  note_empty(task, known, found)
  return found
end

---@param task mc.cli.Task
---@param names table<integer, mc.Label>
---@param found table<integer, mc.Mesh>
---@param numbers integer[] its keys
local function give_names(task, names, found, numbers)
  local unlisted = {}
  for _, number in ipairs(numbers) do
    local surface, label = found[number], names[number]
    if label then
      surface.name, surface.color = label.name or surface.name, label.color or surface.color
    else
      unlisted[#unlisted + 1] = number
    end
  end
  if #unlisted == 0 then return end
  pipeline.warn(task, ('"%s" does not list label %s'):format(Plan.path(task.options.names, task.item),
    samples.show_some(unlisted)))
end

---@param task mc.cli.Task
---@param numbers integer[]
---@param surfaces mc.Mesh[] of each
local function save_scene(task, numbers, surfaces)
  local parts, noun = {}, task.options.objects and "object" or "label"
  for position, surface in ipairs(surfaces) do
    parts[position] = { label = numbers[position], name = surface.name }
    surface.name = surface.name or json.digits(numbers[position])
    if not surface.colors then surface.color = surface.color or colormaps.of_label(numbers[position]) end
    parts[position].color = surface.color
  end
  pipeline.note(task, ("%d %s%s"):format(#parts, noun, #parts == 1 and "" or "s"))
  pipeline.save(task, surfaces, task.result, parts)
  task.result.labels = parts
end

---All files are claimed before one is written.
---@param task mc.cli.Task
---@param numbers integer[]
---@param surfaces mc.Mesh[] of each
local function save_each(task, numbers, surfaces)
  local options, result, list = task.options, task.result, {}
  for position, number in ipairs(numbers) do
    local files = pipeline.files(options, task.item, json.digits(number))
    for _, path in pairs(files) do
      local clash = task.plan:claim(path, task.item)
      if clash then error(clash, 0) end
    end
    list[position], files.label = files, number
    files.name, files.color = surfaces[position].name, surfaces[position].color
  end
  local worked = #list == 0
  for position, files in ipairs(list) do
    local finished = pipeline.is_finished(task.recipe, files)
    if finished then files.status = "skipped" else pipeline.save(task, { surfaces[position] }, files) end
    result.labels[position], worked = files, worked or not finished
  end
  if #list > 0 and options.preview and not Plan.holds(options.preview, "label") then
    result.preview = Plan.path(options.preview, task.item)
    local is_drawn = task.recipe:has_made(result.preview)
    local by_label = {}
    for position, number in ipairs(numbers) do by_label[number] = surfaces[position] end
    if not is_drawn then pipeline.draw(task, by_label, result.preview) end
    worked = worked or not is_drawn
  end
  result.status = worked and "done" or "skipped"
end

---@param task mc.cli.Task
---@param volume mc.Volume on the CPU
---@param count integer the volumes in the input
function segments.run(task, volume, count)
  local options, names = task.options, finishing.names(task)
  pipeline.check_frame(task, volume.frame ~= nil)
  local found, numbers, surfaces = (options.objects and objects.find or find_segments)(task, volume, count), {}, {}
  for number in pairs(found) do
    if not values.is_among(options.omit, number) then numbers[#numbers + 1] = number end
  end
  if #numbers == 0 and next(found) then error("--omit leaves no label", 0) end
  table.sort(numbers)
  if options.labels then
    local range = task.result.range or {}
    task.result.range = nil
    if #numbers == 0 then pipeline.explain_emptiness(task, "no labels", range[1], range[2]) end
  end
  if names then give_names(task, names, found, numbers) end
  for position, number in ipairs(numbers) do
    local surface = found[number]
    surfaces[position], found[number] = options.largest and measures.carry(surface:largest(), surface) or surface, nil
  end
  pipeline.color(task, surfaces)
  local save = Plan.holds(options.output, "label") and save_each or save_scene
  save(task, numbers, surfaces)
  if options.table then measures.save(task, numbers, surfaces) end
end

return segments
