---Errors that point at the user's line, however deep in the library they are found.
local errors = {}

local library_prefix = debug.getinfo(1, "S").source:gsub("errors%.lua$", "")

---Whether a function is C's or this library's.
---@param info debuginfo with "S"
---@return boolean
function errors.is_built_in(info) return info.what == "C" or info.source:sub(1, #library_prefix) == library_prefix end

---@return integer level the innermost frame of the user's code, counted from this function's caller
local function user_level()
  local level = 2
  while true do
    local frame = debug.getinfo(level, "S")
    if not frame then return 0 end
    if not errors.is_built_in(frame) then return level - 1 end
    level = level + 1
  end
end

---Raises "operation: message".
---@param operation string
---@param format string as for `string.format`
---@param ... any
function errors.raise(operation, format, ...)
  error(operation .. ": " .. format:format(...), user_level())
end

---A value as a message should show it.
---@param value any
---@return string
function errors.show(value)
  local kind = type(value)
  if kind == "string" then return ("%q"):format(#value > 60 and value:sub(1, 57) .. "..." or value) end
  if kind == "table" or kind == "function" then return "a " .. kind end
  return tostring(value):match("^[^\n]*")
end

---Edits between two names; swapping neighbours is one.
---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local before, previous = {}, {}
  for j = 0, #b do previous[j] = j end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], before[j - 2] + 1)
      end
    end
    before, previous = previous, row
  end
  return previous[#b]
end

---Raises for a name that is not a key of any of the `known` tables, and suggests the nearest one.
---@param operation string
---@param what string such as "option"
---@param name any
---@param ... table<string, any> known
function errors.unknown(operation, what, name, ...)
  local wanted, nearest, least = tostring(name):sub(1, 64):lower(), nil, math.huge
  for _, known in ipairs({ ... }) do
    for candidate in pairs(known) do
      if type(candidate) == "string" and candidate:sub(1, 1) ~= "_" then
        local distance = edit_distance(wanted, candidate:lower())
        if distance < least or (distance == least and candidate < nearest) then
          nearest, least = candidate, distance
        end
      end
    end
  end
  local hint = nearest and ('; did you mean "%s"?'):format(nearest) or ""
  errors.raise(operation, "unknown %s %s%s", what, errors.show(name), hint)
end

return errors
