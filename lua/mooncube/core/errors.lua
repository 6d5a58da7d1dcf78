---Errors that point at the user's line, however deep in the library they are found.
local suggest = require "mooncube.core.suggest"

local errors = {}

local library_prefix = debug.getinfo(1, "S").source:gsub("core/errors%.lua$", "")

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

---Raises for a name that is not a key of any of the `known` tables, and suggests what was meant.
---@param operation string
---@param what string such as "option"
---@param name any
---@param ... table<string, any> known
function errors.unknown(operation, what, name, ...)
  local advice = suggest.instead_of(tostring(name), ...)
  errors.raise(operation, "unknown %s %s%s", what, errors.show(name), advice and "; " .. advice or "")
end

return errors
