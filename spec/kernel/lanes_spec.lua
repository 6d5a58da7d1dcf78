-- Loops that the CPU runs for many threads at once, against the same function in plain Lua.
local Random = require "spec.support.random"
local mc = require "mooncube"

local SEEDS = tonumber(os.getenv("MOONCUBE_SEEDS")) or 8
local FLOATS = { "a", "b", "v[1]", "v[2]", "start", "scale", "0.75", "(n / 4)", "(j / 8)" }
local CONDITIONS = { "%s < %s", "not (%s >= %s)", "%s > %s and n > 2", "%s <= %s or flag" }

local function random_source(seed)
  local random = Random.new(seed)
  local function float() return random:pick(FLOATS) end
  local function condition()
    return random:pick(CONDITIONS):format(float(), float())
  end
  local function statements(depth)
    local lines = {}
    for line = 1, random:integer(1, 3) do
      local ending = random:pick({ "", "", "", "break", "goto continue" })
      lines[line] = depth > 0 and random:chance(0.6)
        and ("if %s then %s %s else %s end"):format(condition(), statements(depth - 1), ending, statements(depth - 1))
        or random:pick({
          "a = %s * 0.5 + %s", "b = %s / (1 + math.abs(%s))", "v[2] = fold(%s, %s)", "flag = %s < %s", "m = m + n",
          "a, v[1] = math.min(%s, 3), math.sqrt(math.abs(%s))",
        }):format(float(), float())
    end
    return table.concat(lines, " ")
  end
  return ([[
    local mc = ...
    local function fold(x, y) if x > y then return x - y end return y * 0.25 end
    return function(x, rounds, out, scale)
      local i, j = mc.tid()
      local start, last = x[i][j] * scale, rounds[i][j]
      local a, b, v, m, flag = start, 0.5, { start, -1.5 }, i, false
      for n = 1, last do
        do %s end
        ::continue::
      end
      out[i][j] = a + 3 * b + 5 * v[1] + 7 * v[2] + m + (flag and start or 0)
    end]]):format(statements(2))
end

describe("a loop in vector lanes", function()
  for seed = 1, SEEDS do
    it(("gives the bits of plain Lua, for seed %d%s"):format(seed, seed > 2 and " #slow" or ""), function()
      local chunk = assert(load(random_source(seed)))
      local kernel, i, j = mc.kernel(chunk(mc)), 0, 0
      local plain = chunk({ tid = function() return i, j end })
      for _, shape in ipairs({ { 5, 3 }, { 2, 32 }, { 3, 101 } }) do
        local x, out = mc.random.normal(shape, { seed = seed }), mc.zeros(shape)
        local rounds = (mc.random.uniform(shape, { seed = seed + 1000 }) ^ 6 * 60):astype("int64")
        if seed <= 8 then assert.matches("mc_round", kernel:source("cpu", x, rounds, out, 1.5)) end -- a few never loop
        local expected, xs, counts = out:totable(), x:totable(), rounds:totable()
        for position = 0, out.size - 1 do
          i, j = math.floor(position / shape[2]) + 1, position % shape[2] + 1
          plain(xs, counts, expected, 1.5)
        end
        kernel:launch(shape, x, rounds, out, 1.5)
        assert.same(expected, out:totable())
      end
    end)
  end

  it("keeps in 32 bits only the counters that fit #nosanitize", function()
    local count = mc.kernel(function(x, out)
      local value, rounds, large = x[mc.tid()], 0, 0
      while rounds < 20 and value > 1 do value, rounds, large = value / 2, rounds + 1, rounds * 2 ^ 28 end
      out[mc.tid()] = rounds + large
    end)
    local x, out = 2 ^ mc.arange(1, 40), mc.zeros({ 40 })
    assert.matches("mc_short_whole x%d", count:source("cpu", x, out))
    count:launch(40, x, out)
    for n = 1, 40 do assert.equal(math.min(n, 20) + (math.min(n, 20) - 1) * 2 ^ 28, out[n]) end
  end)

  it("leaves out the threads that failed before it", function()
    local out = mc.zeros({ 40 })
    local halve = mc.kernel(function(x)
      local value, steps = x[mc.tid() * 2], 0
      while value > 1 do value, steps = value / 2, steps + 1 end
      out[mc.tid()] = steps + 1
    end)
    local x = 2 ^ mc.arange(1, 50)
    assert.matches("mc_round", halve:source("cpu", x))
    assert.error_matches(function() halve:launch(40, x) end, "index 52 is out of range.*thread 26")
    for n = 1, 40 do assert.equal(n <= 25 and 2 * n + 1 or 0, out[n]) end
  end)
end)
