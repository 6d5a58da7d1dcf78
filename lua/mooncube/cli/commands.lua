---Picks the command and turns its outcome into an exit status.
local arguments = require "mooncube.cli.arguments"
local report = require "mooncube.cli.report"

local commands = {}

---They load on use, so that a library that fails to load is reported too.
local LOADERS = {
  mesh = function() return (require "mooncube.cli.mesh") end,
  info = function() return (require "mooncube.cli.info") end,
  check = function() return (require "mooncube.cli.check") end,
  compare = function() return (require "mooncube.cli.compare") end,
  view = function() return (require "mooncube.cli.view") end,
  run = function() return (require "mooncube.cli.run") end,
  repl = function() return (require "mooncube.cli.repl") end,
  doctor = function() return (require "mooncube.cli.doctor") end,
}
local NAMES = { "mesh", "info", "check", "compare", "view", "run", "repl", "doctor" }

---@param name string
---@return mc.cli.Command
local function load_command(name) return LOADERS[name]() end

---@return string
local function overview()
  local lines = { "Usage: mooncube COMMAND [ARGUMENT...]", "", "Commands:" }
  for _, name in ipairs(NAMES) do lines[#lines + 1] = ("  %-12s %s"):format(name, load_command(name).summary) end
  return table.concat(lines, "\n") .. [[


Options:
  -h, --help   Show this help; after a command, show its options
  --version    Show the version

Exit status: 0 done, 1 some input failed or is not printable, 2 wrong usage.
]]
end

---@param command mc.cli.Command
---@param words string[] after its name
---@return integer status
local function run_command(command, words)
  local operands, options = arguments.parse(command, words)
  if not options.help then return command.run(operands, options) end
  io.stdout:write(arguments.help(command))
  return report.DONE
end

---This is known before the words are read, so that only one rank complains about them.
---@param words string[]
---@return boolean
local function asks_for_ranks(words)
  local asks = false
  for _, word in ipairs(words) do
    if word == "--" then break end
    if word == "--help" or word == "-h" then return false end
    asks = asks or word == "--mpi"
  end
  return asks
end

---@param words string[]
---@return integer status
local function dispatch(words)
  local name = words[1]
  if not name then
    io.stderr:write(overview())
    return report.WRONG_USAGE
  elseif name == "--help" or name == "-h" then
    io.stdout:write(overview())
    return report.DONE
  elseif name == "--version" then
    report.say("mooncube %s", require("mooncube").version)
    return report.DONE
  end

  local known = { ["--help"] = true, ["--version"] = true }
  for _, known_name in ipairs(NAMES) do known[known_name] = true end
  if not known[name] then arguments.unknown("command", name, known) end
  local function run() return run_command(load_command(name), { unpack(words, 2) }) end
  return name == "mesh" and asks_for_ranks(words) and require("mooncube.cli.ranks").run(run) or run()
end

---@param words string[] the command line, without the program's name
---@return integer status
function commands.run(words)
  local finished, outcome = pcall(dispatch, words)
  return finished and outcome or report.failure(outcome)
end

return commands
