---When and how `mooncube mesh` takes an input a few planes at a time.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local check = require "mooncube.check"
local ffi = require "ffi"
local files = require "mooncube.files"
local flags = require "mooncube.cli.flags"
local levels = require "mooncube.levels"
local native = require "mooncube.native"
local pipeline = require "mooncube.cli.pipeline"
local ranks = require "mooncube.cli.ranks"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.runtime"
local slabs = require "mooncube.slabs"
local stream = require "mooncube.stream"
local system = require "mooncube.cli.system"

local C = native.C

local streaming = {}

local NEED_THE_WHOLE = { labels = "volume", largest = "mesh", simplify = "mesh", preview = "mesh" }
local SMOOTHED_SAMPLE, REFRESH_SECONDS = 8, 0.2 -- float32, and as much again between the axes

---@param options table<string, any>
---@return string? flag one that cannot stream
local function obstacle(options)
  for _, name in ipairs({ "labels", "largest", "simplify", "preview" }) do
    if options[name] then return name end
  end
  return nil
end

---@param options table<string, any> `together` says that all ranks share the one input
function streaming.check_usage(options)
  local name, cause = obstacle(options), options.together and "--mpi on one input" or "--max-memory"
  if name and (options.max_memory or options.together) then
    report.wrong_usage("--%s needs the whole %s in memory, so it does not go with %s", name, NEED_THE_WHOLE[name],
      cause)
  end
  local extension = options.output:lower():match("%.%a+$")
  if options.together and (options.ascii or (extension ~= ".ply" and extension ~= ".stl")) then
    report.wrong_usage("%s writes only binary PLY or STL", cause)
  end
end

---Half of this rank's share, on the host or on the device, whichever has less.
---@param options table<string, any>
---@return number
local function room(options)
  local host, device = ffi.new("int64_t[1]"), ffi.new("int64_t[1]")
  native.check("mesh", C.mc_usable_memory(C.MC_CPU, host))
  native.check("mesh", C.mc_usable_memory(runtime.device("mesh", options.device), device))
  local sharers = options.device == "cpu" and ranks.local_count
    or math.ceil(ranks.local_count / (C.mc_device_count() - 1))
  return math.min(tonumber(host[0]) / ranks.local_count, tonumber(device[0]) / sharers) / 2
end

---@param input string
---@param options table<string, any>
---@return mc.Slabs
local function open(input, options)
  return slabs.open("mesh", input, files.wanted_volume(input, flags.for_load(options)))
end

---Whether to stream from the start. An input that cannot be opened so is left for loading to try, and to report.
---@param input string
---@param options table<string, any>
---@return boolean
function streaming.is_wanted(input, options)
  if options.max_memory or options.together then return true end
  if obstacle(options) then return false end
  local opened, source = pcall(open, input, options)
  if not opened then return false end
  source:close()
  local sample = C.mc_dtype_size(check.dtype("mesh", source.dtype)) + (options.smooth and SMOOTHED_SAMPLE or 0)
  return source.planes * source.plane_size * sample > room(options)
end

---Whether streaming may succeed where working in memory has failed.
---@param problem any
---@param options table<string, any>
---@return boolean
function streaming.may_help(problem, options)
  return not obstacle(options) and report.cause(problem):find("out of memory", 1, true) ~= nil
end

---This rank's passes over the samples that are to be meshed.
---@param task mc.cli.Task
---@return mc.Pass
---@return mc.Dtype
---@return boolean has_frame
local function passes(task)
  local options = task.options
  local function start()
    local source = open(task.item.input, options)
    return options.smooth and source:smoothed(options.smooth, runtime.device("mesh", options.device)) or source
  end
  local share, shares = options.together and ranks.rank + 1 or 1, options.together and ranks.count or 1
  local first = start()
  first:close()
  local function pass(visit) start():each(visit, options.max_memory or room(options), share, shares) end
  return pass, first.dtype, first.info.frame ~= C.MC_FRAME_NONE
end

---Where a kill would leave a hidden part of the file, a signal cancels the job before it ends the process.
---@param task mc.cli.Task
---@param job mc.Job
---@return mc.MeshSize
local function follow(task, job)
  local size
  repeat
    task.progress:show("streaming", task.item.input, job:progress())
    if system.is_asked_to_end() then job:cancel() end
    size = job:wait(REFRESH_SECONDS)
  until size
  return size
end

---@param task mc.cli.Task
---@param settings mc.StreamOptions
---@return mc.MeshSize
local function write(task, settings)
  local input, level, output = task.item.input, task.result.level, task.result.output --[[@as string]]
  if task.options.together then
    return stream.run(function(a, b, c, d) return C.mc_ranks_mesh_to_file(a, b, c, d, ffi.new("bool[1]")) end,
      input, level, output, settings) --[[@as mc.MeshSize]]
  end
  local size
  settings.async = true
  system.write_whole(output, function() size = follow(task, mc.mesh_to_file(input, level, output, settings)) end)
  return size
end

---@param task mc.cli.Task
function streaming.run(task)
  local options, result = task.options, task.result
  local merge = options.together and ranks.merge or nil
  local settings = flags.for_load(options) --[[@as mc.StreamOptions]]
  for _, name in ipairs({ "device", "inside", "closed", "smooth", "frame", "ascii", "max_memory" }) do
    settings[name] = options[name]
  end
  if ranks.local_count > 1 then settings.max_memory = options.max_memory or room(options) end
  local pass, dtype, has_frame = passes(task)
  pipeline.check_frame(task, has_frame)
  result.level, result.streamed = options.level, true
  if not result.level then
    stream.check(task.item.input, result.output, settings)
    task.progress:show("choosing a level for", result.input)
    result.level = levels.otsu(dtype, pass, merge)
  end

  Plan.make_room(options.output, result.output)
  local size = write(task, settings)
  if size.triangles == 0 then
    local least, most = levels.finite_range(pass, merge)
    pipeline.explain_no_surface(task, least <= most and least or nil, most)
  end
  result.status, result.vertices, result.triangles = "done", size.vertices, size.triangles
end

return streaming
