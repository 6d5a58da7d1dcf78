---Reads entries, runs them and prints their results.
local ctrl_c = require "mooncube.repl.ctrl_c"
local input = require "mooncube.repl.input"
local job = require "mooncube.core.job"
local mc = require "mooncube"
local report = require "mooncube.cli.report"
local scope = require "mooncube.repl.scope"
local show = require "mooncube.repl.show"

local loop = {}

local MOST_FRAMES = 10

---The message, then the calls in the user's own files that led to it.
---@param problem any
---@return string
local function describe(problem)
  local message = type(problem) == "string" and problem or show.values(problem)
  local lines = { (message:gsub("^[^\n]-cli/session%.lua:%d+: ", "")) } -- a tail call is blamed on this file
  for level = 2, 100 do
    local frame = debug.getinfo(level, "Sl")
    if not frame or #lines > MOST_FRAMES then break end
    local place = ("%s:%d"):format(frame.short_src, frame.currentline)
    local is_new = not (lines[1]:find(place .. ":", 1, true) or lines[#lines] == "  from " .. place)
    if frame.source:find("^@") and not ctrl_c.is_library(frame.source) and is_new then
      lines[#lines + 1] = "  from " .. place
    end
  end
  return table.concat(lines, "\n")
end

---@param problem string
---@param entry string
local function complain(problem, entry)
  if not entry:find("\n") then problem = problem:gsub("^" .. scope.CHUNK .. ":1: ", "") end
  io.stdout:flush()
  io.stderr:write("error: ", problem, "\n")
end

---@param ... any
local function print_results(...)
  if select("#", ...) == 0 then return end
  io.stdout:write(show.values(...), "\n")
  scope.declare("_", (...))
end

---@param chunk function
---@param entry string
---@return integer status
local function run(chunk, entry)
  local problem, interrupted = ctrl_c.run(function() print_results(chunk()) end, describe)
  io.stdout:flush()
  if interrupted then
    io.stderr:write(problem and "\ninterrupted\n" or "\n")
    return report.INTERRUPTED
  end
  if problem then complain(problem, entry) end
  return problem and report.FAILED or report.DONE
end

---@return integer status
local function take_entries()
  local source = input.open()
  rawset(_G, "mc", mc)
  if source.interactive then report.say("mooncube %s. Try mc.help(); Ctrl-D leaves.", mc.version) end

  local status, entry, problem, unfinished = report.DONE, "", nil, nil
  while source.interactive or status ~= report.INTERRUPTED do
    io.stdout:flush()
    local line, dropped = source.read(unfinished and ">> " or "> ")
    if line then
      entry = unfinished and entry .. "\n" .. line or line
      local chunk
      chunk, problem, unfinished = scope.compile(entry)
      if not unfinished then
        source.remember(entry)
        if problem then complain(problem, entry) end
        status = math.max(status, chunk and run(chunk, entry) or report.FAILED)
      end
    elseif source.interactive then
      io.stderr:write("\n")
      if not dropped and not unfinished then return report.DONE end
      unfinished = false
    elseif dropped then
      return report.INTERRUPTED
    else
      if unfinished then complain(tostring(problem), entry) end
      return unfinished and report.FAILED or status
    end
  end
  return status
end

---@return integer status
function loop.run()
  ctrl_c.install()
  local status, saved = take_entries(), false
  if status == report.INTERRUPTED or select(2, ctrl_c.run(function() saved = job.finish_files() end, tostring)) then
    job.cancel_files()
    return report.INTERRUPTED
  end
  return saved and status or report.FAILED
end

return loop
