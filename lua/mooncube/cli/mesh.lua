---`mooncube mesh`: from volume or mesh files to mesh files.
local Plan = require "mooncube.cli.plan"
local batch = require "mooncube.cli.batch"
local flags = require "mooncube.cli.flags"
local inputs = require "mooncube.cli.inputs"
local mesh_input = require "mooncube.cli.mesh_input"
local ranks = require "mooncube.cli.ranks"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.core.runtime"
local streaming = require "mooncube.cli.streaming"
local system = require "mooncube.cli.system"

---Among volumes, a mesh that a flag does not suit fails alone.
---@param items mc.cli.Item[]
---@param options table<string, any>
local function check_meshes(items, options)
  for _, item in ipairs(items) do
    if options.omit and not (options.in_parts or mesh_input.is_mesh(item.input, options)) then
      report.wrong_usage("--omit needs --labels, --objects or a mesh of several parts")
    end
  end
  for _, item in ipairs(items) do
    if not mesh_input.is_mesh(item.input, options) then return end
  end
  local complaint = mesh_input.misfit(items[1].input, options)
  if complaint then report.wrong_usage("%s", complaint) end
end

---@param words string[]
---@param options table<string, any>
---@return integer status
local function run(words, options)
  if #words == 0 then report.wrong_usage('mesh needs an INPUT; see "mooncube mesh --help"') end
  flags.settle(options)
  system.die_on_interrupt()
  local items = inputs.find(words, Plan.holds(options.output, "name"), options)
  options.together = options.mpi and #items == 1
  check_meshes(items, options)
  streaming.check_usage(options)
  local plan = Plan.new(items, options)
  if options.mpi then options.device = runtime.device_name(ranks.device(options.device)) end
  options.device = options.device or runtime.device_name(runtime.device("mesh"))
  return batch.run(plan, options)
end

---@type mc.cli.Command
return {
  name = "mesh",
  summary = "Extract the surface of each volume, or convert each mesh, and save it",
  operands = "INPUT...",
  flags = flags.OF_MESH,
  run = run,
}
