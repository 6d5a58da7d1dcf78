---Readers for the values of flags. Each gives nil for text that it does not accept.
local C = require("mooncube.core.native").C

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
  local exact = sign == "-" and 0LL or 0ULL
  for digit in digits:gmatch("%d") do exact = exact * 10 + tonumber(sign .. digit) end
  return exact
end

---@param accepts fun(number: number): boolean
---@return fun(text: string): number?
local function finite_number(accepts)
  return function(text)
    local number = tonumber(text)
    return number and math.abs(number) < math.huge and accepts(number) and number or nil
  end
end

---@param least integer
---@return fun(text: string): number?
local function whole_number(least)
  return finite_number(function(number) return number >= least and number < 2 ^ 53 and number % 1 == 0 end)
end

values.length = finite_number(function(number) return number >= 0 end)
values.fraction = finite_number(function(number) return number > 0 and number <= 1 end)
values.count = whole_number(0)
values.ordinal = whole_number(1)
local positive = finite_number(function(number) return number > 0 end)

local finite = finite_number(function() return true end)

---@param text string in lower case
---@return string|table|nil rule as `volume:level` takes it
function values.level_rule(text)
  if text == "auto" or text == "skin" or text == "bone" then return text end
  local sigma, volume = finite(text:match("^(.*)sigma$") or ""), positive(text:match("^volume:(.*)$") or "")
  return sigma and { sigma = sigma } or volume and { volume = volume }
end

---A number, the two ends of a range, or the text of a rule.
---@param text string
---@return number|ffi.cdata*|number[]|string|nil
function values.level(text)
  if values.level_rule(text:lower()) then return text:lower() end
  local low, high = text:match("^(.*):(.*)$")
  if not low then return values.number(text) end
  local least, most = finite(low), finite(high)
  return least and most and least <= most and { least, most } or nil
end

---Reads a list parted by commas or spaces.
---@param text string
---@param read fun(word: string): any
---@return any[]?
local function list(text, read)
  local items = {}
  for word in (text:match("^%s*(.-)%s*$"):gsub("%s*,%s*", ","):gsub("%s+", ",") .. ","):gmatch("(.-),") do
    local item = read(word)
    if not item then return nil end
    items[#items + 1] = item
  end
  return items
end

---One positive number for all three axes, or three.
---@param text string
---@return number[]?
function values.spacing(text)
  local steps = list(text, positive) or {}
  if #steps == 1 then return { steps[1], steps[1], steps[1] } end
  return #steps == 3 and steps or nil
end

---Two or more extents, which "x" may also part.
---@param text string
---@return integer[]?
function values.shape(text)
  local extents = list((text:gsub("[xX]", ",")), values.ordinal) or {}
  return #extents >= 2 and extents or nil
end

---FIRST:LAST or FIRST:LAST:STEP, any of which may be left out, or the number of one sample.
---@param word string
---@return table? range as `slice` takes it
local function range(word)
  local bounds, count = {}, 0
  for part in (word .. ":"):gmatch("(.-):") do
    count = count + 1
    if part ~= "" then
      if not values.ordinal(part:match("^[+-]?(%d+)$") or "") then return nil end
      bounds[count] = tonumber(part)
    end
  end
  if count == 1 then return bounds[1] and { bounds[1], bounds[1] } end
  return count <= 3 and bounds or nil
end

---A range each for x, y and z.
---@param text string
---@return table[]?
function values.crop(text)
  local ranges = list(text, range) or {}
  return #ranges == 3 and ranges or nil
end

local integer = whole_number(1 - 2 ^ 53)

---Whole numbers, and ranges FIRST:LAST of them.
---@param text string
---@return integer[][]? ranges the first and last of each
function values.number_ranges(text)
  return list(text, function(word)
    local from, to = word:match("^(.*):(.*)$")
    local first, last = integer(from or word), integer(to or word)
    return first and last and first <= last and { first, last }
  end)
end

---@param ranges integer[][]? as `number_ranges` gives them
---@param number integer
---@return boolean
function values.is_among(ranges, number)
  for _, ends in ipairs(ranges or {}) do
    if number >= ends[1] and number <= ends[2] then return true end
  end
  return false
end

---How many of the words after `position` go on with a list of three numbers or ranges.
---@param words string[]
---@param position integer
---@return integer
function values.rest_of_triple(words, position)
  local count, items = 0, select(2, words[position]:gsub("[^,%s]+", ""))
  while items < 3 do
    local word = words[position + count + 1] or ""
    if not (tonumber((word:gsub(",$", ""))) or word:find("^[%d,-]*:[%d:,-]*$")) then break end
    count, items = count + 1, items + select(2, word:gsub("[^,]+", ""))
  end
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

---@param text string
---@return string?
function values.unit(text) return C.mc_unit_check(text) == C.MC_OK and text or nil end

---A device's name, whether or not this machine has it.
---@param text string
---@return string?
function values.device(text)
  local name = text:lower()
  return (name == "cpu" or name == "cuda" or name:find("^cuda:%d+$")) and name or nil
end

return values
