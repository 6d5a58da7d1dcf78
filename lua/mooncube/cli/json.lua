---Writes JSON on one line.
local json = {}

---The well-formed UTF-8 sequences of two to four bytes, as in table 3-7 of the Unicode Standard.
local SEQUENCES = {
  "^[\xc2-\xdf][\x80-\xbf]",
  "^\xe0[\xa0-\xbf][\x80-\xbf]",
  "^[\xe1-\xec\xee\xef][\x80-\xbf][\x80-\xbf]",
  "^\xed[\x80-\x9f][\x80-\xbf]",
  "^\xf0[\x90-\xbf][\x80-\xbf][\x80-\xbf]",
  "^[\xf1-\xf3][\x80-\xbf][\x80-\xbf][\x80-\xbf]",
  "^\xf4[\x80-\x8f][\x80-\xbf][\x80-\xbf]",
}

---Also escapes the controls beyond ASCII, which a terminal would obey.
---@param run string a byte above 127, and the continuation bytes after it
---@return string
local function replace_malformed(run)
  local good = ""
  for _, sequence in ipairs(SEQUENCES) do good = run:match(sequence) or good end
  if good:find("^\xc2[\x80-\x9f]") then return ("\\u%04x"):format(good:byte(2)) .. ("\\ufffd"):rep(#run - 2) end
  return good .. ("\\ufffd"):rep(#run - #good)
end

---@param character string
---@return string
local function escape(character)
  return character:find("%c") and ("\\u%04x"):format(character:byte()) or "\\" .. character
end

---The fewest digits that read back as the same number.
---@param value number|ffi.cdata* a Lua number or a 64-bit integer
---@return string
function json.digits(value)
  if type(value) == "cdata" then return (tostring(value):gsub("U?LL$", "")) end
  for precision = 15, 16 do
    local text = ("%." .. precision .. "g"):format(value)
    if tonumber(text) == value then return text end
  end
  return ("%.17g"):format(value)
end

---A table with no string keys is a list. Keys are sorted. NaN and the infinities become null.
---@param value any
---@return string
function json.encode(value)
  local kind = type(value)
  if kind == "string" then
    return '"' .. value:gsub('[%c"\\]', escape):gsub("[\x80-\xff][\x80-\xbf]*", replace_malformed) .. '"'
  end
  if kind == "boolean" then return tostring(value) end
  if kind ~= "table" then return value - value == 0 and json.digits(value) or "null" end

  local members = {}
  if type(next(value)) ~= "string" then
    for position, item in ipairs(value) do members[position] = json.encode(item) end
    return "[" .. table.concat(members, ",") .. "]"
  end
  for key, item in pairs(value) do members[#members + 1] = json.encode(key) .. ":" .. json.encode(item) end
  table.sort(members)
  return "{" .. table.concat(members, ",") .. "}"
end

return json
