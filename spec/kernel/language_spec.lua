-- Ordinary Lua, written to be awkward to compile: each function must give what it gives in plain Lua.
local devices = require "spec.support.devices"
local mc = require "mooncube"

-- The interpreter is the reference: compiled by LuaJIT, a loop up to NaN runs.
jit.off(true, true)

local INPUTS = { -2.5, -1, 0, 0.5, 1, 2, 3, 7.25 }

local config = { gain = 2, terms = { { weight = 0.5 }, { weight = -3 } }, mode = "fast", steps = { [0] = 4, 5, 6 } }
local Shape = {}
Shape.__index = Shape
function Shape:area(scale) return self.side * self.side * scale end
local square = setmetatable({ side = 3 }, Shape)

local function range(last)
  local n = 0
  return function()
    n = n + 1
    if n <= last then return n end
  end
end

local function sum_of(f, count)
  local sum = 0
  for n = 1, count do sum = sum + f(n) end
  return sum
end

local function one_or_two(x)
  if x > 0 then return 1, 2 end
  return 3
end

local CASES = {}

CASES["loops"] = {
  function(x) -- one that always breaks, inside one that does not
    local sum = 0
    for i = 1, 3 do
      for j = 5, x + 5 do -- luacheck: ignore 512
        sum = sum + i * j
        break
      end
    end
    return sum
  end,
  function(x)
    local sum = 0
    for t = 0, x, 0.1 do sum = sum + t end
    for t = 3, -3, x - 0.25 do sum = sum + t end
    return sum
  end,
  function(x)
    local rounds = 0
    for _ = 1, x * 0 / 0 do rounds = rounds + 1 end
    for n = 1, math.huge do
      if n > x then return n + rounds end
    end
  end,
  function(x)
    local last, sum = 3, 0
    for n = 1, last do last, n, sum = 0, n * x, sum + n end -- luacheck: ignore
    return sum
  end,
  function(x)
    local n = 0
    ::again::
    n = n + 1
    if n < x then goto again end
    repeat
      local done = n > 4
      n = n + 2
    until done
    return n
  end,
  function(x)
    for i = 1, 4 do
      for j = 1, 4 do
        if i * j > x + 4 then
          x = i * 10 + j
          goto found
        end
      end
    end
    ::found::
    return x
  end,
}

CASES["variables that start from whole literals"] = {
  function(x)
    local a, b = 0, 1
    for _ = 1, 100 + x do a, b = b, a + b end
    return a
  end,
  function(x)
    local power = 1
    for _ = 1, 70 + x do power = power * 2 end
    return power
  end,
  function(x)
    local modulus = x > 0 and 200e9 or 70e9
    return modulus * modulus
  end,
  function(x) return 1 / -(x > 0 and 0 or 1) end,
  function(x)
    local state = 12345
    for _ = 1, 5 + x do state = (state * 1103515245 + 12345) % 2 ^ 31 end
    return state
  end,
}

CASES["nil, and and or"] = {
  function(x)
    local best
    for n = 1, x do
      if not best or n * 0.5 > best then best = n * 0.5 end
    end
    return best or -1
  end,
  function(x)
    local first, second = one_or_two(x)
    return first + (second == nil and 10 or second) + (tonumber(second) or 100)
  end,
  function(x) return (x > 0 and x < 2 or x == -1) == (x ~= 0.5) and 1 or 0 end,
  function(x) return x and 0 and 5 or 6 end,
  function(x)
    local hit
    for n = 1, x do
      if hit then x = x + hit.at.y end
      hit = { at = { y = n * x } }
    end
    return hit and hit.at.y or x
  end,
  function(x)
    local sum = 0
    for _, value in ipairs({ 1, x > 0 and 2 or nil, 4 }) do sum = sum + value end
    return sum
  end,
}

CASES["functions"] = {
  function(x)
    local sum = 0
    for n in range(x) do sum = sum + n * n end
    return sum
  end,
  function(x) return sum_of(function(i) return sum_of(function(j) return i * j * x end, i) end, 3) end,
  function(x)
    local function above(limit) return function(y) return y > limit and y or limit end end
    return above(0.75)(x) + above(x)(2)
  end,
  function(x)
    local function pick(...)
      local scale = x > 0 and 2 or 3
      return scale * select(-1, ...).value + select("#", ...)
    end
    return pick(nil, { value = x })
  end,
  function(x)
    local getters = {}
    for n = 1, 3 do
      local own = n * x
      getters[n] = function()
        own = own + 1
        return own
      end
    end
    return getters[1]() + getters[3]() * getters[3]()
  end,
  function(x) return square:area(x) + (sum_of == range and 1 or 0) + (getfenv == nil and 1 or 0) end,
}

CASES["tables"] = {
  function(x)
    local sum = config.mode == "fast" and config.gain or 0
    for n = 1, #config.terms do sum = sum + config.terms[n].weight * x end
    for _, term in pairs(config.terms) do sum = sum + term.weight end
    return sum + config.steps[x > 0 and 0 or 2] + (config.absent or 0)
  end,
  function(x)
    local list = {}
    for n = 1, 4 do list[#list + 1] = n * x end
    for n = 1, 2 do table.insert(list, 1, n) end
    return #list + list[1] + math.max(unpack(list))
  end,
  function(x)
    local point = { x = x }
    local alias = point
    if x > 0 then alias.x = 9 end
    return point.x + (alias == point and 1 or 0)
  end,
  function(x)
    local point = { x = x, y = 0 }
    for _ = 1, x do
      point = { x = point.y, y = point.x + 1 }
      point.x = point.x * 2
    end
    return point.x - point.y
  end,
  function(x)
    local shared = { value = 1 }
    local holder = { to = shared }
    for _ = 1, x do shared.value, holder = shared.value + 1, { to = shared } end
    return holder.to.value
  end,
  function(x)
    local list = { x, 3, 1, 2 }
    for n = 2, #list do
      local value, place = list[n], n - 1
      while place > 0 and list[place] > value do list[place + 1], place = list[place], place - 1 end
      list[place + 1] = value
    end
    return list[1] * 1000 + list[2] * 100 + list[3] * 10 + list[4]
  end,
  function(x)
    local counts = { 0, 0, 0 }
    for n = 1, 1000 do counts[n % 3 + 1] = counts[n % 3 + 1] + x end
    return counts[1] - counts[2] * 2
  end,
  function(x)
    local fields, sum = { a = 1, b = x, c = 4 }, 0
    for key, value in pairs(fields) do fields[key], sum = nil, sum + value end
    return next(fields) == nil and sum or -1
  end,
}

CASES["math and bit"] = {
  function(x) return x % 2 + x % -0.75 * 10 + math.fmod(x, 2) * 100 end,
  function(x) return x % math.huge end,
  function(x) return 1 / select(2, math.modf(x)) end,
  function(x) return math.floor(x / 2) + math.ceil(x / 2) * 10 + math.modf(x) * 100 + math.ldexp(x, 3) end,
  function(x) return math.deg(x) + math.rad(x) + math.sqrt(x) end,
  function(x) return math.asin(x) == math.asin(x) and 1 or 0 end,
  function(x) return bit.bxor(bit.lshift(x * 4, 29), bit.rshift(-1, x * 4), 0xdeadbeef) end,
  function(x) return bit.tobit(2 ^ 40 + x * 4) + bit.bswap(x * 4) + bit.rol(x * 4, 31) + bit.arshift(x * 4, 33) end,
}

devices.each(function(device)
  describe("a kernel gives what plain Lua does", function()
    for topic, cases in pairs(CASES) do
      it("with " .. topic, function()
        local out = mc.zeros({ #cases, #INPUTS }, { device = device })
        mc.kernel(function(x)
          local i = mc.tid()
          for n, case in ipairs(cases) do out[n][i] = case(x[i]) end
        end):launch({ #INPUTS }, mc.array(INPUTS, { device = device }))
        for n, row in ipairs(out:totable()) do
          for i, got in ipairs(row) do
            local where = ("case %d at %g"):format(n, INPUTS[i])
            assert.equal(("%.17g"):format(cases[n](INPUTS[i])), ("%.17g"):format(got), where)
          end
        end
      end)
    end
  end)
end)
