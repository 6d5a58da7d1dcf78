---Just enough of Lua's lexical rules to tell code from strings and comments.
local tokens = {}

---@param text string
---@param first integer the place of the opening quote
---@return integer? last
local function end_of_quoted(text, first)
  local quote, at = text:sub(first, first), first + 1
  while at <= #text do
    local character = text:sub(at, at)
    if character == quote then return at end
    at = at + (character == "\\" and 2 or 1)
  end
end

---@param text string
---@param first integer
---@return string kind "word", "string", "comment" or "symbol"
---@return integer? last nil if the text ends inside it
local function token_at(text, first)
  local is_comment = text:find("^%-%-", first)
  local level = text:match("^%[(=*)%[", is_comment and first + 2 or first)
  if level then
    local _, last = text:find("]" .. level .. "]", first, true)
    return is_comment and "comment" or "string", last
  end
  if is_comment then return "comment", (text:find("\n", first, true)) end
  if text:find("^[\"']", first) then return "string", end_of_quoted(text, first) end
  local _, last = text:find("^[%w_\128-\255]+", first)
  return last and "word" or "symbol", last or first
end

---@class mc.repl.Token
---@field kind string
---@field text string
---@field first integer
---@field last integer
---@field unfinished boolean

---Everything but spaces and finished comments.
---@param text string
---@return mc.repl.Token[]
function tokens.of(text)
  local list, first = {}, text:find("%S")
  while first do
    local kind, found = token_at(text, first)
    local last = found or #text
    if kind ~= "comment" or not found then
      local part = text:sub(first, last)
      list[#list + 1] = { kind = kind, text = part, first = first, last = last, unfinished = not found }
    end
    first = text:find("%S", last + 1)
  end
  return list
end

return tokens
