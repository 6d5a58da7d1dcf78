---The table of `mooncube mesh --table`.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local json = require "mooncube.cli.json"
local system = require "mooncube.cli.system"

local measures = {}

---@class mc.cli.SampleMeasures
---@field count integer
---@field volume number
---@field centre number[]

---By mesh, those of the samples that it was made from.
---@type table<mc.Mesh, mc.cli.SampleMeasures>
local of_samples = setmetatable({}, { __mode = "k" })

local NAMES = { "label", "name", "samples", "volume", "mesh_volume", "area", "centre_x", "centre_y", "centre_z",
  "low_x", "low_y", "low_z", "high_x", "high_y", "high_z", "unit" }

---Measures the samples of each mesh, if a table is wanted.
---@param task mc.cli.Task
---@param labels mc.Volume
---@param surfaces table<integer, mc.Mesh> by label
function measures.take(task, labels, surfaces)
  if not task.options.table then return end
  local stats = mc.label_stats(labels)
  local counts, volumes, centres = stats.count:totable(), stats.volume:totable(), stats.centre:totable()
  for row, label in ipairs(stats.label:totable()) do
    local surface = surfaces[label]
    if surface then of_samples[surface] = { count = counts[row], volume = volumes[row], centre = centres[row] } end
  end
end

---@param edited mc.Mesh
---@param source mc.Mesh
---@return mc.Mesh edited which now stands for the samples of `source`
function measures.carry(edited, source)
  of_samples[edited] = of_samples[source]
  return edited
end

---@param task mc.cli.Task
---@param numbers integer[]
---@param surfaces mc.Mesh[] of each, all closed
function measures.save(task, numbers, surfaces)
  local path, columns = Plan.path(task.options.table, task.item), {}
  task.result.table = path
  if task.recipe:has_made(path) then return end
  task.progress:show("measuring", task.item.input)
  for _, name in ipairs(NAMES) do columns[name] = {} end
  for row, surface in ipairs(surfaces) do
    local samples, low, high = of_samples[surface], surface:bounds()
    ---@cast low number[]
    ---@cast high number[]
    local x, y, z = unpack(samples.centre)
    local cells = { numbers[row], surface.name or json.digits(numbers[row]), samples.count, samples.volume,
      surface:volume(), surface:area(), x, y, z, low[1], low[2], low[3], high[1], high[2], high[3], surface.unit or "" }
    for place, name in ipairs(NAMES) do columns[name][row] = cells[place] end
  end
  Plan.make_folder(task.options.table, path)
  system.write_undisturbed(path, function()
    mc.save_csv(columns, path, { names = NAMES })
    task.recipe:record(path)
  end)
  task.result.status = "done"
end

return measures
