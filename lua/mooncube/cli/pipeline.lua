---What `mooncube mesh` does with one input.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local json = require "mooncube.cli.json"
local samples = require "mooncube.cli.samples"
local system = require "mooncube.cli.system"

---@class mc.cli.Files what one mesh is saved as
---@field output string
---@field preview? string
---@field label? integer
---@field status? "done"|"skipped"
---@field vertices? integer
---@field triangles? integer

---@class mc.cli.Result: mc.cli.Files
---@field input string
---@field output? string
---@field status "done"|"skipped"|"failed"
---@field labels? mc.cli.Files[]
---@field level? any
---@field range? any[] of the samples, if there is no surface
---@field streamed? boolean
---@field warning? string
---@field error? string
---@field seconds? number

---@class mc.cli.Task
---@field item mc.cli.Item
---@field plan mc.cli.Plan
---@field options table<string, any>
---@field progress mc.cli.Progress
---@field result mc.cli.Result filled in along the way, so that a failure keeps what was done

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
  }
end

---Files appear whole or not at all, so one that is there is finished.
---@param options table<string, any>
---@param path? string
---@return boolean
local function is_wanted(options, path)
  if not path then return false end
  return not options.resume or not system.exists(path) or system.is_folder(path)
end

---@param options table<string, any>
---@param files mc.cli.Files
---@return boolean
function pipeline.is_finished(options, files)
  return not is_wanted(options, files.output) and not is_wanted(options, files.preview)
end

---@param task mc.cli.Task
---@param surface mc.Mesh
---@return mc.Mesh
local function clean_up(task, surface)
  if #surface.faces == 0 then return surface end
  if task.options.largest then surface = surface:largest() end
  if not task.options.simplify then return surface end
  task.progress:show("simplifying", task.item.input)
  return surface:simplify(task.options.simplify)
end

---@param task mc.cli.Task
---@param surface mc.Mesh
---@param path string
local function draw(task, surface, path)
  task.progress:show("drawing", path)
  Plan.make_room(task.options.preview, path)
  system.write_whole(path, function() surface:render(path) end)
end

---A mesh whose preview is missing is saved again, so that the two always agree.
---@param task mc.cli.Task
---@param surface mc.Mesh
---@param files mc.cli.Files
local function save(task, surface, files)
  local options = task.options
  task.progress:show("writing", files.output)
  Plan.make_room(options.output, files.output)
  system.write_whole(files.output, function()
    surface:save(files.output, { frame = options.frame, ascii = options.ascii })
  end)
  if files.preview then draw(task, surface, files.preview) end
  files.status, files.vertices, files.triangles = "done", #surface.vertices, #surface.faces
end

---@param result mc.cli.Result
---@param lack string
---@param min any of the finite samples, if there are any
---@param max any
local function explain_emptiness(result, lack, min, max)
  result.range = min and { min, max }
  result.warning = ('"%s" has %s: %s'):format(result.input, lack, samples.show_range(min, max))
end

---@param task mc.cli.Task
---@param min any of the finite samples, if there are any
---@param max any
function pipeline.explain_no_surface(task, min, max)
  local stage = task.options.smooth and " after smoothing" or ""
  explain_emptiness(task.result, ("no surface at level %s%s"):format(samples.show(task.result.level), stage), min, max)
end

---@param task mc.cli.Task
---@param volume mc.Volume
local function mesh_level(task, volume)
  local options, result = task.options, task.result
  if options.smooth then
    task.progress:show("smoothing", result.input)
    local smoothed = volume:smooth(options.smooth)
    smoothed.data:eval()
    volume.data:free()
    volume = smoothed
  end
  task.progress:show("meshing", result.input)
  result.level = options.level or volume:otsu()
  local surface = mc.marching_cubes(volume, result.level, { inside = options.inside, closed = options.closed })
  if #surface.faces == 0 then pipeline.explain_no_surface(task, samples.range(volume.data)) end
  volume.data:free()
  save(task, clean_up(task, surface), result)
end

---@param parts mc.Mesh[] one or more, whose faces count from 1
---@return mc.Mesh
local function join(parts)
  local vertices, faces, count = {}, {}, 0
  for position, part in ipairs(parts) do
    vertices[position], faces[position] = part.vertices, part.faces:astype("int64") + count
    count = count + #part.vertices
  end
  return mc.mesh(mc.concat(vertices), mc.concat(faces), { frame = parts[1].frame })
end

---The files of each label, in rising order. All are claimed before one is written.
---@param task mc.cli.Task
---@param surfaces table<any, mc.Mesh>
---@return mc.cli.Files[]
local function claim_labels(task, surfaces)
  local list = {}
  for label in pairs(surfaces) do
    local files = pipeline.files(task.options, task.item, json.digits(label))
    for _, path in pairs(files) do
      local clash = task.plan:claim(path, task.item)
      if clash then error(clash, 0) end
    end
    files.label, list[#list + 1] = label, files
  end
  table.sort(list, function(a, b) return a.label < b.label end)
  return list
end

---@param task mc.cli.Task
---@param volume mc.Volume
local function mesh_labels(task, volume)
  local options, result = task.options, task.result
  task.progress:show("meshing", result.input)
  local surfaces = mc.label_meshes(volume)
  local list = claim_labels(task, surfaces)
  if #list == 0 then explain_emptiness(result, "no labels", samples.range(volume.data)) end
  volume.data:free()

  if #list > 0 and options.preview and not Plan.holds(options.preview, "label") then
    result.preview = Plan.path(options.preview, task.item)
  end
  local together = is_wanted(options, result.preview) and {} or nil
  local worked = #list == 0 or together ~= nil
  for position, files in ipairs(list) do
    local finished, surface = pipeline.is_finished(options, files), surfaces[files.label]
    surfaces[files.label] = nil
    if together or not finished then surface = clean_up(task, surface) end
    if together then together[position] = surface end
    if finished then files.status = "skipped" else save(task, surface, files) end
    result.labels[position], worked = files, worked or not finished
  end
  if together then draw(task, join(together), result.preview) end
  result.status = worked and "done" or "skipped"
end

---@param task mc.cli.Task
---@param has_frame boolean whether the input names its own
function pipeline.check_frame(task, has_frame)
  local wanted = task.options.frame
  if not wanted or has_frame then return end
  error(('cannot convert to %s: "%s" does not say which frame it is in'):format(wanted, task.item.input), 0)
end

---Frees the volume's data as soon as it can.
---@param task mc.cli.Task
---@param volume mc.Volume on the CPU
function pipeline.run(task, volume)
  local options = task.options
  pipeline.check_frame(task, volume.frame ~= nil)
  if options.device ~= "cpu" then
    local moved = volume:to(options.device)
    moved.data:eval()
    volume.data:free()
    volume = moved
  end
  if options.labels then mesh_labels(task, volume) else mesh_level(task, volume) end
end

return pipeline
