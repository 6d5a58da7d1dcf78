---Reads a command's words by its table of flags, and describes that table.
local errors = require "mooncube.core.errors"
local report = require "mooncube.cli.report"

---@class mc.cli.Flag
---@field name string such as "--level"; the value is stored under "level"
---@field short? string such as "-o"
---@field value? string what the help calls its value; a switch has none
---@field read? fun(text: string): any gives nil if the text is not `expects`
---@field expects? string
---@field more? fun(words: string[], position: integer): integer how many further words belong to the value
---@field required? boolean
---@field help string

---@class mc.cli.Command
---@field name string
---@field summary string
---@field operands string what the help calls the words that are not flags
---@field flags mc.cli.Flag[]
---@field operand_ends_flags? boolean the words after the first operand are operands too
---@field run fun(operands: string[], options: table<string, any>): integer gives the exit status

local arguments = {}

---@type mc.cli.Flag
local HELP = { name = "--help", short = "-h", help = "show this help" }

---Refuses a name that is not a key of `known`, and suggests the nearest that is.
---@param what string
---@param name string
---@param known table<string, any>
function arguments.unknown(what, name, known)
  local _, problem = pcall(errors.unknown, "usage", what, name, known)
  report.wrong_usage("%s", report.cause(problem))
end

---@param command mc.cli.Command
---@return mc.cli.Flag[]
local function all_flags(command)
  local flags = { unpack(command.flags) }
  flags[#flags + 1] = HELP
  return flags
end

---@param flag mc.cli.Flag
---@return string
local function key_of(flag) return (flag.name:sub(3):gsub("%-", "_")) end
arguments.key_of = key_of

---@param command mc.cli.Command
---@param name string
---@return mc.cli.Flag?
local function find_flag(command, name)
  for _, flag in ipairs(all_flags(command)) do
    if name == flag.name or name == flag.short then return flag end
  end
  return nil
end

---@param word string
---@return string name
---@return string? value if it is joined on with "="
local function split_flag(word)
  local name, value = word:match("^([^=]+)=(.*)$")
  return name or word, value
end

---Reads the flag at `position`.
---@param command mc.cli.Command
---@param words string[]
---@param position integer
---@param options table<string, any>
---@return integer position of the last word used
local function read_flag(command, words, position, options)
  local name, text = split_flag(words[position])
  local flag = find_flag(command, name)
  if not flag then
    local known = {}
    for _, other in ipairs(all_flags(command)) do known[other.name] = true end
    arguments.unknown("option", name, known)
  end
  ---@cast flag -nil
  if not flag.value then
    if text then report.wrong_usage("%s takes no value", name) end
    options[key_of(flag)] = true
    return position
  end

  if options[key_of(flag)] ~= nil then report.wrong_usage("%s is given twice", flag.name) end
  if not text then
    position = position + 1
    text = words[position]
    if text and (text == "--" or find_flag(command, (split_flag(text)))) then text = nil end
  end
  if not text or text == "" then report.wrong_usage("%s needs a value: %s", name, flag.value) end
  local last = position + (flag.more and flag.more(words, position) or 0)
  text = table.concat({ text, unpack(words, position + 1, last) }, " ")

  local value = text ---@type any
  if flag.read then value = flag.read(text) end
  if value == nil then report.wrong_usage("%s must be %s, got %s", name, flag.expects, errors.show(text)) end
  options[key_of(flag)] = value
  return last
end

---@param flag mc.cli.Flag
---@return string
local function synopsis(flag) return (flag.short or flag.name) .. (flag.value and " " .. flag.value or "") end

---Flags and operands may come in any order; all words after "--" are operands.
---@param command mc.cli.Command
---@param words string[]
---@return string[] operands
---@return table<string, any> options only `help` counts, if it is set
function arguments.parse(command, words)
  local operands, options = {}, {}
  local position, flags_ended = 1, false
  while position <= #words do
    local word = words[position]
    if flags_ended or not word:find("^%-.") then
      operands[#operands + 1] = word
      flags_ended = flags_ended or command.operand_ends_flags == true
    elseif word == "--" then
      flags_ended = true
    else
      position = read_flag(command, words, position, options)
      if options.help then return operands, options end
    end
    position = position + 1
  end
  for _, flag in ipairs(command.flags) do
    if flag.required and options[key_of(flag)] == nil then
      report.wrong_usage('%s needs %s; see "mooncube %s --help"', command.name, synopsis(flag), command.name)
    end
  end
  return operands, options
end

---@param command mc.cli.Command
---@return string
function arguments.help(command)
  local usage, lines = { "Usage: mooncube", command.name }, {}
  if command.operands ~= "" then usage[#usage + 1] = command.operands end
  for _, flag in ipairs(all_flags(command)) do
    if flag.required then usage[#usage + 1] = synopsis(flag) end
    local names = (flag.short and flag.short .. ", " or "    ") .. flag.name
    lines[#lines + 1] = ("  %-25s %s"):format(names .. " " .. (flag.value or ""), flag.help)
  end
  if #command.flags > 0 then usage[#usage + 1] = "[OPTION...]" end
  return ("%s\n\n%s.\n\n%s\n"):format(table.concat(usage, " "), command.summary, table.concat(lines, "\n"))
end

return arguments
