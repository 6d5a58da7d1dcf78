---What the command line says, and the status it ends with.
local wording = require "mooncube.cli.wording"

local report = { DONE = 0, FAILED = 1, WRONG_USAGE = 2, INTERRUPTED = 130 }

---@param bytes string
---@return string
local function escape(bytes) return (bytes:gsub(".", function(byte) return ("\\x%02x"):format(byte:byte()) end)) end

---The names of files and segments may hold line ends and terminal escapes, also those that UTF-8 has beyond ASCII.
---@param text string
---@return string
function report.one_line(text) return (text:gsub("%c", escape):gsub("\xc2[\x80-\x9f]", escape)) end

---What takes the line of progress out of the way.
function report.before_printing() end

---Prints a line of results at once, so that a kill loses none.
---@param format string
---@param ... any
function report.say(format, ...)
  report.before_printing()
  local written, reason = io.stdout:write(report.one_line(format:format(...)), "\n")
  if written then written, reason = io.stdout:flush() end
  if not written then error("cannot write to the standard output: " .. tostring(reason), 0) end
end

---Prints a line to the standard error. Indented lines, as in a list of series, may follow it.
---@param format string
---@param ... any
function report.warn(format, ...)
  report.before_printing()
  local text = report.one_line(format:format(...)):gsub("\\x0a  ", "\n  ")
  io.stderr:write("mooncube: ", text, "\n")
end

---Ends the command because of how it was called.
---@param format string
---@param ... any
function report.wrong_usage(format, ...) error({ usage = format:format(...) }) end

---The message of a Lua error, without the place in the source and the name of the library's function.
---@param problem any
---@return string
function report.cause(problem)
  return wording.for_flags((tostring(problem):gsub("^[^\n]-%.lua:%d+: ", ""):gsub("^[%l_]+: ", "")))
end

---@param problem any what a command raised
---@return string
function report.message(problem) return type(problem) == "table" and problem.usage or report.cause(problem) end

---The cause, with the input's name unless it has that.
---@param input string
---@param cause string
---@return string
function report.with_input(input, cause)
  local quoted = '"' .. input .. '"'
  return cause:find(quoted, 1, true) and cause or quoted .. ": " .. cause
end

---Prints what ended a command.
---@param problem any what it raised
---@return integer status
function report.failure(problem)
  if type(problem) == "table" and problem.usage then
    report.warn("%s", problem.usage)
    return report.WRONG_USAGE
  end
  local cause = report.cause(problem)
  report.warn("%s", cause)
  return cause == "interrupted!" and report.INTERRUPTED or report.FAILED -- LuaJIT's word for Ctrl-C
end

return report
