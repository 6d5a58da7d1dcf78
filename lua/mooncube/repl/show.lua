---Results as text of bounded size.
local layout = require "mooncube.help.layout"

local show = {}

local MOST_DEPTH, MOST_ENTRIES, MOST_VALUES, MOST_BYTES = 5, 100, 1000, 2000

local ESCAPES = { ["\n"] = "\\n", ["\t"] = "\\t", ["\r"] = "\\r", ['"'] = '\\"', ["\\"] = "\\\\" }

---@param text string
---@return string
local function quoted(text)
  local shown = text:sub(1, MOST_BYTES):gsub('[%c"\\]', function(character)
    return ESCAPES[character] or ("\\x%02x"):format(character:byte())
  end)
  return ('"%s"%s'):format(shown, #text > MOST_BYTES and ("... (%d bytes)"):format(#text) or "")
end

---@param a any
---@param b any
---@return boolean
local function key_order(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  return (type(a) == "number" or type(a) == "string") and a < b
end

---The first keys to show: the list part in order, then the rest sorted.
---@param value table
---@return any[] keys
---@return integer listed how many of them are the list part
---@return integer total
local function keys_of(value)
  local keys, others, total = {}, {}, 0
  while #keys < MOST_ENTRIES and type(rawget(value, #keys + 1)) ~= "nil" do keys[#keys + 1] = #keys + 1 end
  local listed = #keys
  for key in next, value do
    total = total + 1
    local is_listed = type(key) == "number" and keys[key]
    if not is_listed and #others < MOST_VALUES then others[#others + 1] = key end
  end
  table.sort(others, key_order)
  for n = 1, math.min(#others, MOST_ENTRIES - listed) do keys[listed + n] = others[n] end
  return keys, listed, total
end

---@param entries string[]
---@param fill boolean whether several may share a line
---@return string
local function braced(entries, fill)
  local line = table.concat(entries, ", ")
  if #entries == 0 then return "{}" end
  if #line <= layout.WIDTH - 10 and not line:find("\n") then return "{ " .. line .. " }" end
  if fill then return "{\n" .. layout.wrap(line, "  ") .. "\n}" end
  return "{\n  " .. table.concat(entries, ",\n"):gsub("\n", "\n  ") .. "\n}"
end

---@param value any
---@param depth integer
---@param state { open: table<table, true?>, left: integer }
---@return string
local function describe(value, depth, state)
  state.left = state.left - 1
  if type(value) == "string" then return quoted(value) end
  local metatable = debug.getmetatable(value)
  if type(value) ~= "table" or metatable and rawget(metatable, "__tostring") then return tostring(value) end
  if state.open[value] then return "<cycle>" end
  if depth > MOST_DEPTH then return "{...}" end

  state.open[value] = true
  local keys, listed, total = keys_of(value)
  local entries, only_numbers = {}, true
  for n, key in ipairs(keys) do
    if state.left <= 0 then break end
    local label = ""
    if n > listed then
      local is_name = type(key) == "string" and #key <= MOST_BYTES and key:find("^[%a_][%w_]*$")
      label = (is_name and key or "[" .. describe(key, depth + 1, state) .. "]") .. " = "
    end
    entries[n] = label .. describe(rawget(value, key), depth + 1, state)
    only_numbers = only_numbers and n <= listed and type(rawget(value, key)) == "number"
  end
  if #entries < total then entries[#entries + 1] = ("... (%d more)"):format(total - #entries) end
  state.open[value] = nil
  return braced(entries, only_numbers)
end

---@param ... any
---@return string
function show.values(...)
  local texts = {}
  for n = 1, select("#", ...) do texts[n] = describe((select(n, ...)), 1, { open = {}, left = MOST_VALUES }) end
  return table.concat(texts, table.concat(texts):find("\n") and "\n" or "\t")
end

return show
