---The page's settings are flags of `mooncube mesh`. They stay text until that command's own parser reads them, so the
---page, its download and the command line that it shows cannot differ.
local arguments = require "mooncube.cli.arguments"
local check = require "mooncube.core.check"
local flags = require "mooncube.cli.flags"
local json = require "mooncube.cli.json"
local mesh_command = require "mooncube.cli.mesh"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.core.runtime"

---@alias mc.cli.Settings table<string, string|boolean> by a flag's key, its text, or true for a switch

local settings = {}

---All that a request can set. None of them names a file.
settings.ADJUSTABLE = check.names("level", "inside", "method", "closed", "smooth", "median", "open", "close",
  "fill_holes", "min_size", "hollow", "labels", "objects", "omit", "largest", "relax", "simplify", "triangles", "error")

---@param flag mc.cli.Flag
---@return mc.cli.Flag # one that checks its value, but keeps the text
local function keeping_text(flag)
  local read = flag.read and function(text) return flag.read(text) ~= nil and text or nil end
  return setmetatable({ read = read }, { __index = flag })
end

---Those that `view` takes: what shapes a model, and not where or how it is written.
---@type mc.cli.Flag[]
settings.FLAGS = {}
local OWN_SAY = { ["--device"] = true, ["--force-labels"] = true, ["--omit"] = false }
for _, flag in ipairs(flags.OF_MESH) do
  local is_taken = OWN_SAY[flag.name]
  if is_taken == nil then is_taken = not flag.leaves_bytes end
  if is_taken then table.insert(settings.FLAGS, keeping_text(flag)) end
end

---@param query table<string, string> of a request, whose other keys are passed over
---@return mc.cli.Settings
function settings.from_query(query)
  local chosen = {}
  for _, flag in ipairs(flags.OF_MESH) do
    local key = arguments.key_of(flag)
    if settings.ADJUSTABLE[key] and query[key] then chosen[key] = not flag.value or query[key] end
  end
  return chosen
end

---@param chosen mc.cli.Settings
---@return string[] words
function settings.words(chosen)
  local words = {}
  for flag, text in flags.given(chosen) do
    local is_joined = flag.value and text:find("^%-") and not tonumber(text) -- or it could pass for a flag
    words[#words + 1] = is_joined and flag.name .. "=" .. text or flag.name
    if flag.value and not is_joined then words[#words + 1] = text end
  end
  return words
end

---@param words string[]
---@param output string
---@return table<string, any> options as the steps of `mesh` read them
function settings.parse(words, output)
  local _, options = arguments.parse(mesh_command, { "--output=" .. output, unpack(words) })
  flags.settle(options)
  options.device = runtime.device_name(runtime.device("view", options.device))
  return options
end

---Checks the command's own flags. `--names` may wait for the labels that an input turns out to have.
---@param given mc.cli.Settings
---@return table<string, any> options
function settings.parse_given(given)
  local others = setmetatable({ names = false }, { __index = given })
  local options = settings.parse(settings.words(others), "model.glb")
  options.names = given.names
  return options
end

---@param byte string
---@return string
local function in_octal(byte) return ("\\%03o"):format(byte:byte()) end

---What a page cannot show or copy, such as a line end or bytes that are not UTF-8, is spelled as `$'...'` takes it.
---@param word string
---@return string
local function shell_word(word)
  if word:find("^[%w_%-+.,/:@][%w_%-+.,/:@=]*$") then return word end
  if report.one_line(word) ~= word or json.encode(word):find("\\ufffd", 1, true) then
    return "$'" .. word:gsub("[%c\x80-\xff'\\]", in_octal) .. "'"
  end
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param path string
---@return string
local function unlike_a_flag(path) return (path:gsub("^%-", "./-")) end

---@param input string
---@param words string[]
---@param output string
---@return string # for a shell
function settings.command_line(input, words, output)
  local line = { "mooncube", "mesh", shell_word(unlike_a_flag(input)) }
  for _, word in ipairs(words) do line[#line + 1] = shell_word(word) end
  return table.concat(line, " ") .. " -o " .. shell_word(unlike_a_flag(output))
end

return settings
