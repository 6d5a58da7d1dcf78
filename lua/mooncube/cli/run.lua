---`mooncube run`: a Lua script, with the module loaded.
local mc = require "mooncube"

local job = require "mooncube.core.job"
local report = require "mooncube.cli.report"

---The traceback of an error, down to the script's own main chunk.
---@param problem any
---@return string
local function trace(problem)
  return (debug.traceback(tostring(problem), 2):gsub("^(.*)\n%s*%[C%]: in function 'xpcall'.*$", "%1"))
end

---@param fn function
---@param ... any
---@return integer status
---@return any result
local function attempt(fn, ...)
  local finished, outcome = xpcall(fn, trace, ...)
  io.stdout:flush()
  if finished then return report.DONE, outcome end
  io.stderr:write("mooncube: ", outcome, "\n")
  if not outcome:find("^[^\n]*interrupted!\n") then return report.FAILED end
  job.cancel_files()
  return report.INTERRUPTED
end

---@type mc.cli.Command
return {
  name = "run",
  summary = "Run a Lua script with the module loaded as mc",
  operands = "SCRIPT [ARG...]",
  flags = {},
  operand_ends_flags = true,
  run = function(words)
    local path = table.remove(words, 1)
    if not path then report.wrong_usage('run needs a SCRIPT; see "mooncube run --help"') end
    local script, problem = loadfile(path ~= "-" and path or nil)
    if not script then
      report.warn("%s", problem)
      return report.FAILED
    end
    words[0] = path
    rawset(_G, "arg", words)
    rawset(_G, "mc", mc)
    local status = attempt(script, unpack(words))
    local ending, saved = attempt(job.finish_files)
    return math.max(status, ending, saved and report.DONE or report.FAILED)
  end,
}
