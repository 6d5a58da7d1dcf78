---When and how `mooncube mesh` takes an input a few planes at a time.
local Plan = require "mooncube.cli.plan"
local Recipe = require "mooncube.cli.recipe"
local check = require "mooncube.core.check"
local ffi = require "ffi"
local files = require "mooncube.io.files"
local flags = require "mooncube.cli.flags"
local job = require "mooncube.core.job"
local levels = require "mooncube.volume.levels"
local native = require "mooncube.core.native"
local pipeline = require "mooncube.cli.pipeline"
local ranks = require "mooncube.cli.ranks"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.core.runtime"
local slabs = require "mooncube.volume.slabs"
local stream = require "mooncube.io.stream"
local system = require "mooncube.cli.system"

local C = native.C

local streaming = {}

local SMOOTHED_SAMPLE, REFRESH_SECONDS = 8, 0.2 -- float32, and as much again between the axes
local FITS_ANY_GPU = 2 ^ 27 -- bytes
local ZIPPED_OUTPUT = { name = "a 3MF output", needs_in_memory = "mesh" }
local LEVEL_RANGE = { name = "--level LOW:HIGH", needs_in_memory = "volume" }

---@param options table<string, any>
---@return { name: string, needs_in_memory?: string }? flag one that cannot stream
local function obstacle(options)
  for flag in flags.given(options) do
    if flag.needs_in_memory then return flag end
  end
  if type(options.level) == "table" then return LEVEL_RANGE end
  return options.output:lower():find("%.3mf$") and ZIPPED_OUTPUT or nil
end

---@param options table<string, any> `together` says that all ranks share the one input
function streaming.check_usage(options)
  local flag, cause = obstacle(options), options.together and "--mpi on one input" or "--max-memory"
  if flag and (options.max_memory or options.together) then
    report.wrong_usage("%s needs the whole %s in memory, so it does not go with %s", flag.name, flag.needs_in_memory,
      cause)
  end
  local extension = options.output:lower():match("%.%a+$")
  if options.together and (options.ascii or (extension ~= ".ply" and extension ~= ".stl")) then
    report.wrong_usage("%s writes only binary PLY or STL", cause)
  end
end

---Half of this rank's share, on the host or on the device, whichever has less.
---@param options table<string, any>
---@param device_name? string in place of the flag's
---@return number
local function spare_bytes(options, device_name)
  device_name = device_name or options.device
  local host, device = ffi.new("int64_t[1]"), ffi.new("int64_t[1]")
  native.check("mesh", C.mc_usable_memory(C.MC_CPU, host))
  native.check("mesh", C.mc_usable_memory(runtime.device("mesh", device_name), device))
  local sharers = device_name == "cpu" and ranks.local_count
    or math.ceil(ranks.local_count / (C.mc_device_count() - 1))
  return math.min(tonumber(host[0]) / ranks.local_count, tonumber(device[0]) / sharers) / 2
end

---@param input string
---@param options table<string, any>
---@return mc.Slabs
local function open(input, options)
  return slabs.open("mesh", input, files.wanted_volume(input, flags.options_for("load_volume", options)))
end

---@param options table<string, any>
---@return boolean
function streaming.is_possible(options) return not obstacle(options) end

---An input that cannot be opened in slabs is left for loading to try, and to report.
---@param input string
---@param options table<string, any>
---@return boolean
function streaming.is_too_large(input, options)
  local opened, source = pcall(open, input, options)
  if not opened then return false end
  source:close()
  local sample = C.mc_dtype_size(check.dtype("mesh", source.dtype)) + (options.smooth and SMOOTHED_SAMPLE or 0)
  local bytes = source.planes * source.plane_size * sample
  return bytes > spare_bytes(options, bytes <= FITS_ANY_GPU and "cpu" or nil) -- asking a GPU waits for it to start
end

---Whether to stream from the start.
---@param input string
---@param options table<string, any>
---@return boolean
function streaming.is_wanted(input, options)
  if options.max_memory or options.together then return true end
  return not obstacle(options) and streaming.is_too_large(input, options)
end

---Whether streaming may succeed where working in memory has failed.
---@param problem any
---@param options table<string, any>
---@return boolean
function streaming.may_help(problem, options)
  return not obstacle(options) and report.cause(problem):find("out of memory", 1, true) ~= nil
end

---How this rank takes its share of the samples.
---@param options table<string, any>
---@return table settings of `levels.of_slabs`
local function sharing(options)
  return {
    inside = options.inside, smooth = options.smooth, device = runtime.device("mesh", options.device),
    max_bytes = options.max_memory or spare_bytes(options), merge = options.together and ranks.merge or nil,
    share = options.together and ranks.rank + 1 or 1, shares = options.together and ranks.count or 1,
  }
end

---@param task mc.cli.Task
local function explain_no_surface(task)
  local how = sharing(task.options)
  local least, most = levels.finite_range(function(visit)
    local source = open(task.item.input, task.options)
    if how.smooth then source = source:smoothed(how.smooth, how.device) end
    source:each(visit, how.max_bytes, how.share, how.shares)
  end, how.merge)
  pipeline.explain_no_surface(task, least <= most and least or nil, most)
end

---Where a kill would leave a hidden part of the file, a signal cancels the job before it ends the process.
---@param task mc.cli.Task
---@param meshing mc.Job
local function follow(task, meshing)
  repeat
    task.progress:show("streaming", task.item.input, meshing:progress())
    if system.is_asked_to_end() then meshing:cancel() end
  until meshing:wait(REFRESH_SECONDS)
end

---@param task mc.cli.Task
---@param settings mc.StreamOptions
---@return mc.MeshSize
---@return boolean is_open
local function write(task, settings)
  local has_rim = ffi.new("bool[1]")
  local function write_together(source, options, output, size)
    local status = C.mc_ranks_mesh_to_file(source, options, output, size, has_rim)
    if status == C.MC_OK and ranks.rank == 0 then task.recipe:record(output) end
    return status
  end
  local function write_alone(source, options, output, size)
    local function finish(running)
      native.check("mesh", C.mc_stream_with_rim_finish(running, size, has_rim))
      return true
    end
    system.write_undisturbed(output, function()
      follow(task, job.start("mesh", finish, C.mc_stream_with_rim_start, source, options, output))
      task.recipe:record(output)
    end)
    return C.MC_OK
  end
  local size = stream.run(task.options.together and write_together or write_alone, task.item.input, task.result.level,
    task.result.output, settings)
  return size --[[@as mc.MeshSize]], has_rim[0]
end

---@param task mc.cli.Task
local function look_at_header(task)
  local source = open(task.item.input, task.options)
  source:close()
  local facts = files.info_from_c(source.info)
  pipeline.note_slices(task, facts)
  pipeline.check_frame(task, facts.frame ~= nil)
  pipeline.warn_if_flat(task, facts.shape)
  pipeline.note_volume(task, facts.count)
end

---@param task mc.cli.Task
function streaming.run(task)
  local input, options, result = task.item.input, task.options, task.result
  local settings = flags.options_for("mesh_to_file", options)
  if ranks.local_count > 1 then settings.max_memory = options.max_memory or spare_bytes(options) end
  task.recipe = Recipe.new(task.plan, task.item, options)
  look_at_header(task)
  result.level, result.streamed = not options.level_rule and options.level or nil, true
  if options.level_rule then
    stream.check(input, result.output, settings)
    task.progress:show("choosing a level for", input)
    result.level = levels.of_slabs(options.level_rule, function() return open(input, options) end, sharing(options))
  end
  task.recipe:check_input_unchanged()

  Plan.make_folder(options.output, result.output)
  local size, is_open = write(task, settings)
  if size.triangles == 0 then explain_no_surface(task) end
  if is_open then pipeline.note_open(task) end
  result.status, result.vertices, result.triangles = "done", size.vertices, size.triangles
end

return streaming
