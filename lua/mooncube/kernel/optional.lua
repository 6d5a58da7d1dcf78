---Values that are nil on some paths: `value` where `present` holds.
local scalars = require "mooncube.kernel.scalars"

local optional = {}

local Optional = { show = function() return "a value that may be nil" end }

---@param present mc.kernel.Statement
---@param value any
---@return table
function optional.new(present, value) return setmetatable({ present = present, value = value }, Optional) end

---@param value any
---@return boolean
function optional.is(value) return type(value) == "table" and getmetatable(value) == Optional end

---@param value any
---@param name? string
---@return any # the value itself; where it may be nil, the thread fails if it is
function optional.value(value, name)
  if not optional.is(value) then return value end
  scalars.check(value.present, function() return (name or "a value") .. " is nil" end)
  return value.value
end

return optional
