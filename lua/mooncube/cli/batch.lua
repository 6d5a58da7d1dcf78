---Takes the inputs of `mooncube mesh` in turn, reading one ahead, and reports on each.
local mc = require "mooncube"

local Progress = require "mooncube.cli.progress"
local json = require "mooncube.cli.json"
local pipeline = require "mooncube.cli.pipeline"
local reader = require "mooncube.cli.reader"
local report = require "mooncube.cli.report"
local samples = require "mooncube.cli.samples"

local batch = {}

---@param files mc.cli.Files
---@param ending string
local function say_files(files, ending)
  if files.status == "skipped" then
    report.say("%s: already there", files.output)
  else
    report.say("%s: %d vertices, %d triangles%s", files.output, files.vertices, files.triangles, ending)
  end
end

---@param result mc.cli.Result
---@param options table<string, any>
local function tell(result, options)
  if options.json then
    report.say("%s", json.encode(result))
  elseif result.labels then
    for _, files in ipairs(result.labels) do say_files(files, "") end
  elseif not result.error then
    local level = result.level and not options.level and ", level " .. samples.show(result.level) or ""
    say_files(result, ("%s, %.2f s"):format(level, result.seconds))
  end
  if result.warning then report.warn("%s", result.warning) end
  if result.error then report.warn("%s", result.error) end
end

---@param result mc.cli.Result
---@param problem any
local function record_failure(result, problem)
  local cause, quoted = report.cause(problem), '"' .. result.input .. '"'
  result.status, result.error = "failed", cause:find(quoted, 1, true) and cause or quoted .. ": " .. cause
  collectgarbage() -- the next input needs the memory that this one held
end

---@param plan mc.cli.Plan
---@param options table<string, any>
---@param progress mc.cli.Progress
---@return mc.cli.Task[] tasks
---@return mc.cli.Task[] queue those whose input must be read
local function make_tasks(plan, options, progress)
  local tasks, queue = {}, {}
  for position, item in ipairs(plan.items) do
    local result = options.labels and { labels = {} } or pipeline.files(options, item) ---@type any
    result.input = item.input
    tasks[position] = { item = item, plan = plan, options = options, progress = progress, result = result }
    if not options.labels and pipeline.is_finished(options, result) then
      result.status = "skipped"
    else
      queue[#queue + 1] = tasks[position]
    end
  end
  return tasks, queue
end

---@param queue mc.cli.Task[]
---@param options table<string, any>
---@return fun(): mc.Volume next_volume waits for an input, and starts on the one after it even if that fails
local function read_ahead(queue, options)
  local position = 0
  local function start_next()
    position = position + 1
    return queue[position] and reader.start(queue[position].item.input, options)
  end
  local wait = start_next()
  return function()
    local loaded, outcome = pcall(wait)
    wait = start_next()
    if not loaded then error(outcome, 0) end
    return outcome
  end
end

---@param plan mc.cli.Plan
---@param options table<string, any>
---@return integer status
function batch.run(plan, options)
  local progress, failures = Progress.new(#plan.items), 0
  local tasks, queue = make_tasks(plan, options, progress)
  local next_volume = read_ahead(queue, options)
  for _, task in ipairs(tasks) do
    local result, start = task.result, mc.clock()
    if result.status ~= "skipped" then
      progress:show("reading", result.input)
      local succeeded, problem = pcall(function() pipeline.run(task, next_volume()) end)
      if not succeeded then
        record_failure(result, problem)
        failures = failures + 1
      end
    end
    result.seconds = math.floor((mc.clock() - start) * 1000 + 0.5) / 1000
    progress:advance(result.status == "skipped")
    tell(result, options)
  end
  if failures > 0 and #tasks > 1 then report.warn("%d of %d inputs failed", failures, #tasks) end
  return failures > 0 and report.FAILED or report.DONE
end

return batch
