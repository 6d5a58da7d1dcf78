-- A seeded stream (Park and Miller's minimal standard) that is the same under every LuaJIT.
local Random = {}
Random.__index = Random

local MODULUS = 2 ^ 31 - 1

function Random.new(seed)
  local random = setmetatable({ state = seed * 7919 % (MODULUS - 1) + 1 }, Random)
  for _ = 1, 4 do random:uniform(0, 1) end -- neighbouring seeds start close together
  return random
end

function Random:uniform(least, most)
  self.state = self.state * 48271 % MODULUS
  return least + (most - least) * self.state / MODULUS
end

function Random:integer(least, most) return math.floor(self:uniform(least, most + 1)) end

function Random:chance(probability) return self:uniform(0, 1) < probability end

function Random:pick(list) return list[self:integer(1, #list)] end

return Random
