---One input of `mooncube view`. It keeps the volume in memory, and takes it through the steps of `mooncube mesh`.
local Model = require "mooncube.cli.view.model"
local Plan = require "mooncube.cli.plan"
local Recipe = require "mooncube.cli.recipe"
local arguments = require "mooncube.cli.arguments"
local flags = require "mooncube.cli.flags"
local mesh_input = require "mooncube.cli.mesh_input"
local pipeline = require "mooncube.cli.pipeline"
local reader = require "mooncube.cli.reader"
local report = require "mooncube.cli.report"
local scan = require "mooncube.cli.view.scan"
local segments = require "mooncube.cli.segments"
local settings = require "mooncube.cli.view.settings"
local system = require "mooncube.cli.system"

---@class mc.cli.Opened
---@field recipe mc.cli.Recipe
---@field settings mc.cli.Settings those that the page starts with
---@field volume? mc.Volume
---@field facts? mc.FileInfo
---@field coarse? mc.Volume for drafts

---@class mc.cli.Source
---@field item mc.cli.Item
---@field plan mc.cli.Plan
---@field is_mesh boolean
---@field given mc.cli.Settings the command's flags that suit it
---@field opened? mc.cli.Opened
local Source = {}
Source.__index = Source

local FORMATS, SCENE_FORMATS = { "stl", "3mf", "glb", "ply", "obj", "off" }, { "glb", "3mf", "obj" }

---What a draft goes without: these take long, or count in samples.
local LEFT_FOR_LATER = { "median", "open", "close", "hollow", "relax", "simplify", "triangles", "error", "color_by" }

---@param key string
---@return boolean
function Source:takes(key) return not (self.is_mesh and mesh_input.misfit(self.item.input, { [key] = true })) end

---@param item mc.cli.Item
---@param plan mc.cli.Plan
---@param given mc.cli.Settings
---@return mc.cli.Source
function Source.new(item, plan, given)
  local self = setmetatable({ item = item, plan = plan, is_mesh = mesh_input.is_mesh(item.input, given) }, Source)
  self.given = {}
  for flag, text in flags.given(given) do
    local key = arguments.key_of(flag)
    self.given[key] = (#plan.items == 1 or self:takes(key)) and text or nil
  end
  return self
end

---@param chosen mc.cli.Settings the page's, which replace all the adjustable ones
---@return string[] words
function Source:words(chosen)
  local all = {}
  for key, text in pairs(self.given) do all[key] = not settings.ADJUSTABLE[key] and text or nil end
  for key, text in pairs(chosen) do all[key] = text end
  all.force_labels = all.labels and all.force_labels
  all.names = (all.labels or all.color_by) and all.names
  return settings.words(all)
end

---A mesh gets another name, since the command does not overwrite its input.
---@param format string?
---@return string
function Source:output_name(format)
  for _, known in ipairs(FORMATS) do
    if format == known then
      return self.item.name:gsub("[%c{}]", "_") .. (self.is_mesh and "_edited." or ".") .. format
    end
  end
  return report.wrong_usage("the format must be one of %s", table.concat(FORMATS, ", ")) --[[@as string]]
end

---@param chosen mc.cli.Settings
---@param format string
---@return table<string, any> options
function Source:options_of(chosen, format) return settings.parse(self:words(chosen), self:output_name(format)) end

---A segmentation starts as labels, unless a flag takes it for amounts.
---@param volume mc.Volume?
---@return mc.cli.Settings
function Source:first_settings(volume)
  local chosen, has_amounts = {}, false
  for flag, text in flags.given(self.given) do
    local key = arguments.key_of(flag)
    chosen[key], has_amounts = settings.ADJUSTABLE[key] and text or nil, has_amounts or flag.needs_amounts == true
  end
  local has_own_names = self.given.names and not self.given.color_by and #self.plan.items == 1
  local is_labels = self.given.labels or self.given.force_labels or has_own_names
    or volume and not (has_amounts or chosen.objects) and scan.is_segmentation(volume)
  chosen.labels = is_labels and true or nil
  return chosen
end

---@return mc.cli.Opened
function Source:open()
  if self.opened then return self.opened end
  local options = settings.parse_given(self.given)
  local opened = { recipe = Recipe.new(self.plan, self.item, options) }
  opened.recipe.text = nil -- so that a download leaves no receipt
  if self.is_mesh then
    local complaint = mesh_input.misfit(self.item.input, options)
    if complaint then report.wrong_usage("%s", complaint) end
    if not system.state_of(self.item.input) then mesh_input.load(self.item.input, options) end -- for its error
  else
    opened.volume, opened.facts = reader.start(self.item.input, options)()
  end
  opened.settings = self:first_settings(opened.volume)
  self.opened = opened
  return opened
end

function Source:close() self.opened = nil end

---@return boolean
function Source:has_changed()
  return self.opened ~= nil and not pcall(self.opened.recipe.check_input_unchanged, self.opened.recipe)
end

---What the page needs in order to lay out its controls.
---@return table<string, any>
function Source:describe()
  local opened, rules = self:open(), {}
  for _, flag in ipairs(flags.OF_MESH) do
    local key = arguments.key_of(flag)
    if settings.ADJUSTABLE[key] and self:takes(key) then
      rules[key] = { help = flag.name .. ": " .. flag.help, amounts = flag.needs_amounts, simplifies = flag.simplifies }
    end
  end
  return { settings = opened.settings, rules = rules, scan = opened.volume and scan.describe(opened.volume) }
end

---@param options table<string, any>
---@param progress mc.cli.Progress
---@param volume mc.Volume?
---@param receive? fun(surfaces: mc.Mesh[], parts?: table[])
---@return mc.cli.Result
function Source:run(options, progress, volume, receive)
  local opened, result = self:open(), { input = self.item.input, output = options.output }
  local task = {
    item = self.item, plan = self.plan, options = options, recipe = opened.recipe, progress = progress,
    result = result, receive = receive,
  }
  if volume then
    local steps = options.in_parts and segments or pipeline
    pipeline.note_slices(task, opened.facts)
    steps.run(task, volume:crop(), opened.facts.count) -- a view, since the steps free what they are given
  else
    pipeline.convert(task)
  end
  return result
end

---@param options table<string, any>
---@param progress mc.cli.Progress
---@param as_draft? boolean from fewer samples, and with no slow step
---@return mc.cli.Model
function Source:make(options, progress, as_draft)
  local opened, made = self:open(), { is_from_file = self.is_mesh }
  local volume = opened.volume
  if as_draft and volume then
    opened.coarse = opened.coarse or scan.coarse(volume)
    made.is_draft, volume, options.device = opened.coarse ~= volume, opened.coarse, "cpu"
    for _, key in ipairs(LEFT_FOR_LATER) do made.is_draft, options[key] = made.is_draft or options[key] ~= nil, nil end
  end
  made.result = self:run(options, progress, volume, function(surfaces, parts)
    made.surfaces, made.parts = surfaces, parts
  end)
  made.formats = {}
  for _, format in ipairs(made.parts and volume and SCENE_FORMATS or FORMATS) do
    local is_refused = options.color_by and format == "stl" or options.ascii and (format == "glb" or format == "3mf")
    if not is_refused then table.insert(made.formats, format) end
  end
  return Model.new(made)
end

---Writes the file that the command would.
---@param chosen mc.cli.Settings
---@param path string
---@param progress mc.cli.Progress
function Source:save(chosen, path, progress)
  if self:has_changed() then error(('"%s" has changed; load the page again'):format(self.item.input), 0) end
  local options = settings.parse(self:words(chosen), path)
  Plan.new({ self.item }, options) -- for its checks
  self:run(options, progress, self:open().volume)
end

return Source
