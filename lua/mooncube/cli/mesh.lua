---`mooncube mesh`: from volume files to mesh files.
local Plan = require "mooncube.cli.plan"
local batch = require "mooncube.cli.batch"
local flags = require "mooncube.cli.flags"
local inputs = require "mooncube.cli.inputs"
local ranks = require "mooncube.cli.ranks"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.core.runtime"
local streaming = require "mooncube.cli.streaming"
local system = require "mooncube.cli.system"

---@param words string[]
---@param options table<string, any>
---@return integer status
local function run(words, options)
  if #words == 0 then report.wrong_usage('mesh needs an INPUT; see "mooncube mesh --help"') end
  options.labels = options.labels or options.force_labels
  flags.check(options)
  if options.level == "auto" then options.level = nil end
  if options.smooth == 0 then options.smooth = nil end
  system.die_on_interrupt()
  local items = inputs.find(words, Plan.holds(options.output, "name"), options)
  options.together = options.mpi and #items == 1
  streaming.check_usage(options)
  local plan = Plan.new(items, options)
  options.device = runtime.device_name(options.mpi and ranks.device(options.device)
    or runtime.device("mesh", options.device))
  return batch.run(plan, options)
end

---@type mc.cli.Command
return {
  name = "mesh",
  summary = "Extract the surface of each volume, and save it as a mesh",
  operands = "INPUT...",
  flags = flags.OF_MESH,
  run = run,
}
