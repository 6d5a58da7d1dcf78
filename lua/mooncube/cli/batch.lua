---Takes the inputs of `mooncube mesh` in turn, reading one ahead, and reports on each.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local Progress = require "mooncube.cli.progress"
local Recipe = require "mooncube.cli.recipe"
local json = require "mooncube.cli.json"
local mesh_input = require "mooncube.cli.mesh_input"
local pipeline = require "mooncube.cli.pipeline"
local ranks = require "mooncube.cli.ranks"
local reader = require "mooncube.cli.reader"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.core.runtime"
local samples = require "mooncube.cli.samples"
local segments = require "mooncube.cli.segments"
local streaming = require "mooncube.cli.streaming"

local batch = {}

---@param files mc.cli.Files
---@param ending string
local function say_files(files, ending)
  local name = files.name and (' "%s"'):format(files.name) or ""
  if files.status == "skipped" then
    report.say("%s%s: already there", files.output, name)
  else
    report.say("%s%s: %d vertices, %d triangles%s", files.output, name, files.vertices, files.triangles, ending)
  end
end

---@param result mc.cli.Result
---@param options table<string, any>
local function tell(result, options)
  local notes = result.notes and table.concat(result.notes, ", ")
  if options.json then
    report.say("%s", json.encode(result))
  elseif Plan.holds(options.output, "label") then
    for _, files in ipairs(result.labels) do say_files(files, "") end
    if notes and not result.error then report.say("%s: %s", result.input, notes) end
  elseif not result.error then
    local level = result.level and options.level_rule and ", level " .. samples.show(result.level) or ""
    say_files(result, ("%s%s, %.2f s"):format(level, notes and ", " .. notes or "", result.seconds))
  end
  if result.warning then report.warn("%s", result.warning) end
  if result.error then report.warn("%s", result.error) end
end

---@param task mc.cli.Task
---@param problem any
local function record_failure(task, problem)
  local result, cause = task.result, report.cause(problem)
  if task.options.together then cause = ranks.agree(cause) or cause end
  result.status, result.error = "failed", report.with_input(result.input, cause)
  collectgarbage() -- the next input needs the memory that this one held
end

---Of ranks that share an input, the first keeps the receipt.
---@param task mc.cli.Task
---@return boolean
local function is_finished(task)
  local options = task.options
  if not options.resume or Plan.holds(options.output, "label") then return false end
  local finished = options.together and ranks.rank > 0
    or pipeline.is_finished(Recipe.new(task.plan, task.item, options), task.result)
  if not options.together then return finished end
  return ranks.merge("max", { finished and 0 or 1 })[1] == 0
end

---Ranks take many inputs in turn, as cards are dealt.
---@param plan mc.cli.Plan
---@param options table<string, any>
---@return mc.cli.Task[] tasks
---@return mc.cli.Task[] queue those whose input must be read
---@return mc.cli.Progress
local function make_tasks(plan, options)
  local first, step = options.together and 1 or ranks.rank + 1, ranks.count
  local tasks, queue, progress = {}, {}, Progress.new(math.ceil((#plan.items - first + 1) / step))
  progress.visible = progress.visible and ranks.rank == 0
  for position = first, #plan.items, step do
    local item = plan.items[position]
    local result = Plan.holds(options.output, "label") and { labels = {} } or pipeline.files(options, item) ---@type any
    result.input = item.input
    tasks[#tasks + 1] = { item = item, plan = plan, options = options, progress = progress, result = result }
    if is_finished(tasks[#tasks]) then result.status = "skipped" else queue[#queue + 1] = tasks[#tasks] end
  end
  return tasks, queue, progress
end

---@param task mc.cli.Task
---@param is_ahead boolean whether the input before it is still in memory
---@return fun(): mc.Volume?, mc.FileInfo? wait gives nothing for a mesh, or an input that is to be streamed
local function start_reading(task, is_ahead)
  local input, options = task.item.input, task.options
  if mesh_input.is_mesh(input, options) or streaming.is_wanted(input, options) then return function() end end
  task.recipe = Recipe.new(task.plan, task.item, options)
  if is_ahead and not streaming.is_possible(options) and streaming.is_too_large(input, options) then
    return function() return reader.start(input, options)() end
  end
  return reader.start(input, options)
end

---`next_volume` waits for an input, and starts on the one after it even if that fails.
---@param queue mc.cli.Task[]
---@return fun(): mc.Volume?, mc.FileInfo? next_volume
local function read_ahead(queue)
  local position, wait = 1, queue[1] and start_reading(queue[1], false)
  return function()
    local loaded, outcome, facts = pcall(wait)
    position = position + 1
    wait = queue[position] and start_reading(queue[position], true)
    if not loaded then error(outcome, 0) end
    return outcome, facts
  end
end

---A header cannot tell how large the mesh will be, or what others have taken of a GPU.
---@param task mc.cli.Task
---@param next_volume fun(): mc.Volume?, mc.FileInfo?
local function work(task, next_volume)
  if mesh_input.is_mesh(task.item.input, task.options) then
    next_volume()
    task.recipe = Recipe.new(task.plan, task.item, task.options)
    return pipeline.convert(task)
  end
  local succeeded, outcome = pcall(function()
    local volume, facts = next_volume()
    local steps = task.options.in_parts and segments or pipeline
    if not (volume and facts) then return false end
    pipeline.note_slices(task, facts)
    steps.run(task, volume, facts.count)
    return true
  end)
  if succeeded and outcome then return end
  if not succeeded then
    if not streaming.may_help(outcome, task.options) then error(outcome, 0) end
    task.result.notes, task.result.warning = nil, nil
    collectgarbage()
  end
  streaming.run(task)
end

---@param task mc.cli.Task
local function warn_of_left_out(task)
  local item = task.item
  task.result.left_out = item.left_out
  if not item.left_out then return end
  pipeline.warn(task, ('only the series of "%s" is taken, not %s; put {name} in --output to mesh each')
    :format(item.input, samples.show_some(item.left_out)))
end

---@param plan mc.cli.Plan
---@param options table<string, any>
---@return integer status
function batch.run(plan, options)
  local tasks, queue, progress = make_tasks(plan, options)
  local next_volume, failures = read_ahead(queue), 0
  runtime.device("mesh", options.device) -- a GPU starts while the first input is read
  for _, task in ipairs(tasks) do
    local result, start = task.result, mc.clock()
    if result.status ~= "skipped" then
      progress:show("reading", result.input)
      local succeeded, problem = pcall(work, task, next_volume)
      if not succeeded then
        record_failure(task, problem)
        failures = failures + 1
      end
    end
    task.recipe = nil -- a folder's is large
    warn_of_left_out(task)
    result.seconds = math.floor((mc.clock() - start) * 1000 + 0.5) / 1000
    progress:advance(result.status == "skipped")
    if ranks.rank == 0 or not options.together then tell(result, options) end
  end
  if options.mpi and not options.together then failures = ranks.merge("sum", { failures })[1] end
  if failures > 0 and #plan.items > 1 and ranks.rank == 0 then
    report.warn("%d of %d inputs failed", failures, #plan.items)
  end
  return failures > 0 and report.FAILED or report.DONE
end

return batch
