---What `mooncube mesh --labels` does with one input.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local greyscale = require "mooncube.cli.greyscale"
local json = require "mooncube.cli.json"
local pipeline = require "mooncube.cli.pipeline"
local reader = require "mooncube.cli.reader"
local samples = require "mooncube.cli.samples"

local segments = {}

---@class mc.cli.Segment
---@field surface mc.Mesh
---@field name? string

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
  local data = layer.labels and layer.data.dtype:find("^float") and (layer.data + 0.5):floor() or layer.data
  task.progress:show("meshing", task.item.input)
  local surfaces = mc.label_meshes(mc.volume(data, { affine = layer.affine, frame = layer.frame, unit = layer.unit }))
  if not next(surfaces) then task.result.range = { samples.range(layer.data) } end
  data:free()
  if not rawequal(data, layer.data) then layer.data:free() end
  return surfaces
end

---A value that the table lacks keeps its number, or takes the next after all others if that is in use.
---@param found table<integer, mc.cli.Segment>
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
    found[number] = { surface = entry.surface }
  end
end

---@param task mc.cli.Task
---@param known table<integer, mc.Label>
---@param found table<integer, mc.cli.Segment>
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
---@return table<integer, mc.cli.Segment> by number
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
        found[number] = { surface = surface, name = known[number].name }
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

---The files of each label, in rising order. All are claimed before one is written.
---@param task mc.cli.Task
---@param found table<integer, mc.cli.Segment>
---@return mc.cli.Files[]
local function claim_files(task, found)
  local list = {}
  for label, segment in pairs(found) do
    local files = pipeline.files(task.options, task.item, json.digits(label))
    for _, path in pairs(files) do
      local clash = task.plan:claim(path, task.item)
      if clash then error(clash, 0) end
    end
    files.label, files.name, list[#list + 1] = label, segment.name, files
  end
  table.sort(list, function(a, b) return a.label < b.label end)
  return list
end

---@param surfaces mc.Mesh[] one or more, whose faces count from 1
---@return mc.Mesh
local function join(surfaces)
  local vertices, faces, count = {}, {}, 0
  for position, surface in ipairs(surfaces) do
    vertices[position], faces[position] = surface.vertices, surface.faces:astype("int64") + count
    count = count + #surface.vertices
  end
  return mc.mesh(mc.concat(vertices), mc.concat(faces), { frame = surfaces[1].frame })
end

---@param task mc.cli.Task
---@param volume mc.Volume on the CPU
---@param count integer the volumes in the input
function segments.run(task, volume, count)
  local options, result = task.options, task.result
  pipeline.check_frame(task, volume.frame ~= nil)
  local found = find_segments(task, volume, count)
  local list, range = claim_files(task, found), result.range or {}
  result.range = nil
  if #list == 0 then pipeline.explain_emptiness(task, "no labels", range[1], range[2]) end

  if #list > 0 and options.preview and not Plan.holds(options.preview, "label") then
    result.preview = Plan.path(options.preview, task.item)
  end
  local together = result.preview and not task.recipe:has_made(result.preview) and {} or nil
  local worked = #list == 0 or together ~= nil
  for position, files in ipairs(list) do
    local finished, surface = pipeline.is_finished(task.recipe, files), found[files.label].surface
    found[files.label] = nil
    if together or not finished then surface = pipeline.clean_up(task, surface) end
    if together then together[position] = surface end
    if finished then files.status = "skipped" else pipeline.save(task, surface, files) end
    result.labels[position], worked = files, worked or not finished
  end
  if together then pipeline.draw(task, join(together), result.preview) end
  result.status = worked and "done" or "skipped"
end

return segments
