---Readers for the values of flags. Each gives nil for text that it does not accept.
local values = {}

---@param digits string with no leading zero
---@param most string
---@return boolean
local function at_most(digits, most) return #digits < #most or (#digits == #most and digits <= most) end

---Any number but NaN. A whole number that a Lua number would round comes as a 64-bit integer.
---@param text string
---@return number|ffi.cdata*|nil
function values.number(text)
  local number = tonumber(text)
  if number ~= number then return nil end
  local sign, digits = text:match("^%s*([+-]?)0*(%d+)%s*$")
  if not digits or math.abs(number or 0) < 2 ^ 53 then return number end
  if not at_most(digits, sign == "-" and "9223372036854775808" or "18446744073709551615") then return number end
  local whole = sign == "-" and 0LL or 0ULL
  for digit in digits:gmatch("%d") do whole = whole * 10 + tonumber(sign .. digit) end
  return whole
end

---One positive number for all three axes, or three, parted by commas or spaces.
---@param text string
---@return number[]?
function values.spacing(text)
  local steps = {}
  for word in (text:match("^%s*(.-)%s*$"):gsub("%s*,%s*", ","):gsub("%s+", ",") .. ","):gmatch("(.-),") do
    local step = tonumber(word)
    if not (step and step > 0 and step < math.huge) then return nil end
    steps[#steps + 1] = step
  end
  if #steps == 1 then return { steps[1], steps[1], steps[1] } end
  return #steps == 3 and steps or nil
end

---How many of the words after `position` go on with a list of numbers.
---@param words string[]
---@param position integer
---@return integer
function values.following_numbers(words, position)
  local count = 0
  while tonumber(((words[position + count + 1] or ""):gsub(",$", ""))) do count = count + 1 end
  return count
end

---A reader of the keys of `choices`, in any letter case.
---@param choices table<string, any>
---@return fun(text: string): string?
function values.choice(choices)
  return function(text)
    for name in pairs(choices) do
      if name:lower() == text:lower() then return name end
    end
    return nil
  end
end

---A device's name, whether or not this machine has it.
---@param text string
---@return string?
function values.device(text)
  local name = text:lower()
  return (name == "cpu" or name == "cuda" or name:find("^cuda:%d+$")) and name or nil
end

return values
