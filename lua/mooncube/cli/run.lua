---`mooncube run`: a Lua script, with the module loaded.
local mc = require "mooncube"

local report = require "mooncube.cli.report"

---The traceback of an error, down to the script's own main chunk.
---@param problem any
---@return string
local function trace(problem)
  return (debug.traceback(tostring(problem), 2):gsub("^(.*)\n%s*%[C%]: in function 'xpcall'.*$", "%1"))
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
    local finished, traceback = xpcall(script, trace, unpack(words))
    if finished then return report.DONE end
    io.stdout:flush()
    io.stderr:write("mooncube: ", traceback, "\n")
    return traceback:find("^[^\n]*interrupted!\n") and report.INTERRUPTED or report.FAILED
  end,
}
