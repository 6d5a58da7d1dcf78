---What Tab offers. It looks names up, and never runs a call that was typed.
local comments = require "mooncube.help.comments"
local kinds = require "mooncube.help.kinds"
local mc = require "mooncube"
local scope = require "mooncube.repl.scope"
local tokens = require "mooncube.repl.tokens"

local complete = {}

local MOST_PARENTS = 16

---@param value any
---@param only_methods boolean
---@param found table<string, true>
local function add_members(value, only_methods, found)
  local kind = kinds.of(value)
  if kind and not only_methods then
    for _, field in ipairs(comments.fields(kind.class)) do found[field.name:gsub("%?$", "")] = true end
  end
  if kind then value = kind.methods end
  for _ = 1, MOST_PARENTS do
    for key, member in next, type(value) == "table" and value or {} do
      local is_name = type(key) == "string" and key:find("^[%a_][%w_]*$") and not key:find("^__")
      if is_name and (not only_methods or type(member) == "function") then found[key] = true end
    end
    local metatable = debug.getmetatable(value)
    value = metatable and rawget(metatable, "__index")
  end
end

---@param line string
---@return string typed
---@return string[] choices
local function names(line)
  local chain = line:match("[%w_.:]*$"):gsub("^.*%.%.", "")
  local path, separator, typed = chain:match("^(.*)([.:])([%w_]*)$")
  local found = {}
  if path then
    local value = scope.names
    for name in (path .. "."):gmatch("(.-)%.") do value = value[name] end
    add_members(value, separator == ":", found)
  else
    typed = chain
    add_members(scope.names, false, found)
    add_members(_G, false, found)
  end
  local choices = {}
  for name in pairs(found) do
    if name:sub(1, #typed) == typed then choices[#choices + 1] = name end
  end
  return typed, choices
end

---@param literal string an unfinished string, with its quote
---@return string typed
---@return string[] choices
local function files(literal)
  local quote, path = literal:sub(1, 1), literal:sub(2):gsub("\\(.)", "%1")
  local choices = {}
  for n, match in ipairs(mc.glob(path:gsub("[%[%]*?\\{}~]", "\\%0") .. "*")) do
    local folder = io.open(match .. "/.")
    if folder then folder:close() end
    local name = match:match("[^/]*$"):gsub("[\\" .. quote .. "]", "\\%0")
    name = name:gsub("%c", function(control) return ("\\%03d"):format(control:byte()) end)
    choices[n] = name .. (folder and "/" or "")
  end
  return literal:sub(2):match("[^/]*$"), choices
end

---@param choices string[]
---@return string
local function common_start(choices)
  local common = choices[1]
  for _, choice in ipairs(choices) do
    while choice:sub(1, #common) ~= common do common = common:gsub("[^\128-\191]?[\128-\191]*$", "", 1) end
  end
  return common
end

---@param line string the text before the cursor
---@return string addition what all the choices go on with
---@return string[] choices
function complete.line(line)
  local last = table.remove(tokens.of(line)) ---@type mc.repl.Token?
  local in_quotes = last and last.unfinished and last.text:find("^[\"']")
  if not last or not in_quotes and (last.unfinished or last.last < #line) then return "  ", {} end
  local looked_up, typed, choices = pcall(in_quotes and files or names, in_quotes and last.text or line)
  if not looked_up or #choices == 0 or typed == "" and not in_quotes and not line:find("[.:]$") then return "", {} end
  return common_start(choices):sub(#typed + 1), choices
end

return complete
