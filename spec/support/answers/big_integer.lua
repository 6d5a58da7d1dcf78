-- Whole numbers of any size, with +, - and *. Digits come lowest first, and have signs of their own: each is at most
-- half the base in size, so the highest gives the sign of the number.
local Big = {}

local BASE = 2 ^ 22

local function carried(digits)
  local carry, place = 0, 1
  while digits[place] or carry ~= 0 do
    local digit = (digits[place] or 0) + carry
    carry = math.floor(digit / BASE + 0.5)
    digits[place], place = digit - carry * BASE, place + 1
  end
  while digits[#digits] == 0 do digits[#digits] = nil end
  return setmetatable(digits, Big)
end

local function sum(a, b, factor)
  local digits = {}
  for place = 1, math.max(#a, #b) do digits[place] = (a[place] or 0) + factor * (b[place] or 0) end
  return carried(digits)
end

function Big.__add(a, b) return sum(a, b, 1) end

function Big.__sub(a, b) return sum(a, b, -1) end

function Big.__mul(a, b)
  local digits = {}
  for place = 1, #a + #b do digits[place] = 0 end
  for i = 1, #a do
    for j = 1, #b do digits[i + j - 1] = digits[i + j - 1] + a[i] * b[j] end
  end
  return carried(digits)
end

local big_integer = {}

-- From a Lua number that is whole, however large.
function big_integer.of(number)
  assert(number == math.floor(number))
  local digits = {}
  while number ~= 0 do
    local digit = math.fmod(number, BASE)
    digits[#digits + 1], number = digit, (number - digit) / BASE
  end
  return carried(digits)
end

-- Of either kind of number.
function big_integer.sign(value)
  local top = type(value) == "number" and value or value[#value] or 0
  return top > 0 and 1 or top < 0 and -1 or 0
end

return big_integer
