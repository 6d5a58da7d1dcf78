-- Whole numbers that nobody asked to be integers, and numbers that loops carry, against plain Lua.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"

-- MOONCUBE_SEEDS=500 makes a long run.
local SEEDS, THREADS, RESULTS = tonumber(os.getenv("MOONCUBE_SEEDS")) or 3, 12, 24

local function shown(number) return number ~= number and "nan" or ("%.17g"):format(number) end

local EXPRESSIONS = {
  "(E + E)", "(E - E)", "(E * E)", "(E * E)", "(E * K)", "(- V)", "(E % E)", "(E % K)", "math.fmod(E, K)",
  "math.abs(E)", "math.min(E, E)", "math.max(E, E)", "(E < E and E or E)", "(V ~= 0 and E % V or E)",
  "math.floor(E / K)", "bit.tobit(E)", "bit.band(E, K)", "bit.bxor(E, E)", "bit.rshift(E, 7)", "(V * V * V * V)",
}
local STATEMENTS = {
  "W = E", "W = E", "W, W = E, E", "if E <= E then S else S end", "if V > K then S end",
  "for k = 1, 40 do W = W * k S end", "for k = i, n, 2 do W = W + k * E end", "for k = 9, i, -3 do S W = W - k end",
  "for k = 0, 1 - i, -2 do W = k * E end", "for _ = 1, 70 do W = W + W end", "for _ = 1, 30 do W = (W * K + K) % K end",
  "do local k = 0 while k < 9 and V < K do k = k + 1 S end W = k * E end",
  "W = W + list[math.abs(bit.tobit(E) % 3) + 1]",
}
local LEAVES = {
  V = { "a", "b", "c", "i", "n", "#list" }, W = { "a", "b", "c" },
  K = { "0", "1", "2", "7", "(-3)", "1000", "65536", "1103515245", "2147483648", "4503599627370497" },
}

local function expand(random, template, depth)
  local same = { V = random:pick(LEAVES.V), W = random:pick(LEAVES.W) }
  return (template:gsub("%u", function(kind)
    if kind == "S" then return expand(random, depth > 0 and random:pick(STATEMENTS) or "W = E", depth - 1) end
    if kind ~= "E" then return same[kind] or random:pick(LEAVES[kind]) end
    local choices = depth >= 0 and random:chance(0.6) and EXPRESSIONS or { "V", "V", "K" }
    return expand(random, random:pick(choices), depth - 1)
  end))
end

local function random_body(seed)
  local random, lines = Random.new(seed), { "local results = { list[n % 3 + 1] }" }
  for place = 2, RESULTS - 2, 3 do
    lines[#lines + 1] = expand(random, "do local a, b, c = i, K, i - 5 S S", 1)
      .. (" results[%d], results[%d], results[%d] = a, b, c end"):format(place, place + 1, place + 2)
  end
  return table.concat(lines, "\n") .. "\nreturn unpack(results)"
end

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end
  local function zeros(shape, dtype) return mc.zeros(shape, { dtype = dtype, device = device }) end

  -- `fn(i, n, list)` gives the same bits in each thread as in LuaJIT's interpreter, for each `n`.
  local function assert_as_lua(fn, ns, options)
    jit.off(fn, true)
    local list = { 3, 1, 2 }
    local kernel = mc.kernel(function(out, ...)
      for place, value in ipairs({ fn(mc.tid(), ...) }) do out[mc.tid()][place] = value end
    end, options)
    for _, n in ipairs(ns) do
      local out = zeros({ THREADS, RESULTS })
      kernel:launch(THREADS, out, n, array(list))
      for i, row in ipairs(out:totable()) do
        for place, expected in ipairs({ fn(i, n, list) }) do
          assert.equal(shown(expected), shown(row[place]), ("result %d of thread %d, with %s"):format(place, i, n))
        end
      end
    end
  end

  describe("a whole number in a kernel", function()
    it("does not wrap in the series of the exponential", function()
      local out = zeros({ 1 })
      mc.kernel(function()
        local f, s = 1, 1
        for k = 1, 60 do
          f = f * k
          s = s + 20 ^ k / f
        end
        out[1] = s
      end):launch(1)
      assert.near(math.exp(20), out[1], 1e-3)
    end)

    it("is Lua's in products, hashes, remainders and zeros with a sign", function()
      for _, number in ipairs({ "float64", "float32" }) do
        assert_as_lua(function(i, _, list)
          local big, hash, a, b = i * 1000003, 2166136261, 0, 1
          for k = 1, 100 do hash, a, b = bit.bxor(hash, k + i) * 16777619, b, a + b end
          return big * big * big * big, big * big * big % 1000, hash, bit.tobit(hash), a, -(i - 1), (i - 2) * (i - 5),
            7 % (i - 1), math.fmod(-i, 3), #list * big * big * big, i + 2 ^ 53, math.min(a, i), a > hash and 1 or 0
        end, { 0 }, { number = number })
      end
    end)

    it("is Lua's for an argument or a floor that also feeds an index, whatever its size in a later launch", function()
      assert_as_lua(function(i, n, list)
        local cell = math.floor(n * 1e9 / i)
        return list[n % 3 + 1], n * n * n * i, i % n, list[math.min(math.max(cell, 1), 3)], cell * cell, cell % 7, -cell
      end, { 2, 4000, 0, -5, 3e6, 2 ^ 47 + 1, 2 ^ 52, 7 })
    end)

    it("is Lua's in a vector, and in a loop whose bounds come from an integer array", function()
      local out, bounds = zeros({ 4 }), array({ 1, 25 }, "int64")
      mc.kernel(function()
        local v, f = mc.vec(mc.tid() * 2 ^ 40, #out * 2 ^ 40), 1
        for k = bounds[1], bounds[2] do f = f * k end
        out[1], out[2], out[3], out[4] = v:dot(v), v:prod(), (v * v)[2], f
      end):launch(1)
      assert.same({ 17 * 2 ^ 80, 2 ^ 82, 2 ^ 84 }, out:slice({ 1, 3 }):totable())
      assert.near(1.5511210043330986e25, out[4], 1e11)
    end)

    it("raises where it must be an integer and is too large for one", function()
      local out = zeros({ 2 }, "int64")
      local kernel = mc.kernel(function(way)
        local f = 1
        for k = 1, 64 do f = f * 2 + k * 0 end
        if way == 1 then mc.atomic_add(out, 1, f) end
        if way == 2 then out[1] = out[2] + f end
        if way == 3 then out[1] = mc.rand(1, f) end
        if way == 4 then out[f + 1] = 1 end
        if way == 5 then out[1] = out[2] < f and 1 or 2 end
      end)
      for way = 1, 3 do fails("1.8446744073709552e+19 is no 64-bit integer", kernel.launch, kernel, 1, way) end
      fails("index 1.8446744073709552e+19 is out of range", kernel.launch, kernel, 1, 4)
      kernel:launch(1, 5)
      assert.same({ 1, 0 }, out:totable())
    end)

    it("saturates in a store or a conversion, as it does outside a kernel", function()
      local function store(i, out)
        local big = i * 2 ^ 40
        out[i][1], out[i][2], out[i][3], out[i][4], out[i][5] = 300, -i, big, big * big, 5 % (i - 1)
        out[i][6], out[i][7] = mc.uint8(i * 200), mc.int32(-big * big)
      end
      for _, dtype in ipairs({ "uint8", "int32", "int64", "uint64" }) do
        local compiled, plain = zeros({ 3, 7 }, dtype), zeros({ 3, 7 }, dtype)
        mc.kernel(function(out) store(mc.tid(), out) end):launch(3, compiled)
        for i = 1, 3 do store(i, plain) end
        assert.same(plain:slice({}, { 1, 6 }):totable(), compiled:slice({}, { 1, 6 }):totable())
        if dtype == "int32" then assert.equal(-2 ^ 31, compiled[1][7]) end
      end
    end)

    it("stays an integer in indices and counters", function()
      local kernel = mc.kernel(function(a, out, width)
        local i, count = mc.tid(), 0
        for k = 1, #out, 2 do
          if a[(i - 1) * width + k] > 0 then count = count + 1 end
        end
        out[(i + count) % #out + 1] = count * 3
      end)
      kernel:launch(4, zeros({ 64 }, "int32"), zeros({ 9 }, "int32"), 9)
      assert.is_nil(kernel.variants[1].program.source.text:find("double"))
    end)

    for seed = 1, SEEDS do
      it(("is Lua's in a random program, for seed %d%s"):format(seed, seed > 1 and " #slow" or ""), function()
        assert_as_lua(assert(loadstring("local i, n, list = ...\n" .. random_body(seed))), { 11, 0, -4 })
      end)
    end
  end)

  describe("a number that a loop carries", function()
    it("counts 25 million float32 ones", function()
      local ones, out = array({ 1 }, "float32"):broadcast({ 25e6 }), zeros({ 2 })
      mc.kernel(function()
        local s, narrow = 0, mc.float32(0)
        for n = 1, #ones do s, narrow = s + ones[n], narrow + ones[n] end
        out[1], out[2] = s, narrow
      end):launch(1)
      assert.same({ 25e6, 2 ^ 24 }, out:totable())
    end)

    it("stays wide in a branch, a table, a vector, an unrolled loop and a gradient", function()
      local x = array({ 2 ^ 24, 1, 1 }, "float32")
      local kernel = mc.kernel(function(from, out)
        local guarded, t, v, w, unrolled = 0.0, { sum = 0 }, mc.zeros({ 2 }), mc.vec(0, 0), 0
        for n = 1, #from do
          if from[n] > 0 then guarded = guarded + from[n] end
          t.sum, v, w[2] = t.sum + from[n], v + from[n], w[2] + from[n]
        end
        for _, value in ipairs({ from[1], from[2], from[3] }) do unrolled = unrolled + value end
        out[1], out[2], out[3], out[4], out[5] = guarded, t.sum, v[1], w[2], unrolled
      end)
      local out = zeros({ 5 })
      kernel:launch(1, x, out)
      for n = 1, 5 do assert.equal(2 ^ 24 + 2, out[n]) end
      assert.same({ 5, 5, 5 }, mc.grad(function(from)
        local sums = zeros({ 5 })
        kernel:launch(1, from, sums)
        return sums:sum()
      end)(x):totable())
    end)

    it("stays wide in the fields, vectors and upvalues that an unrolled loop carries", function()
      local function adder(sum) return function(value) sum = sum + value return sum end end
      local out = zeros({ 8 })
      mc.kernel(function(from)
        local t, renewed, v, w = { sum = 0, inner = { 0, v = mc.zeros({ 2 }) } }, { 0 }, mc.zeros({ 2 }), mc.vec(0, 0)
        local add, narrow = adder(0), { mc.float32(0) }
        for _, value in ipairs({ from[1], from[2], from[3] }) do
          t.sum, t.inner[1], t.inner.v = t.sum + value, t.inner[1] + value, t.inner.v + value
          renewed, v, w[2], narrow[1] = { renewed[1] + value }, v + value, w[2] + value, narrow[1] + value
          add(value)
        end
        out:assign({ t.sum, t.inner[1], t.inner.v[2], renewed[1], v[1], w[2], add(0), narrow[1] })
      end):launch(1, array({ 2 ^ 24, 1, 1 }, "float32"))
      for n = 1, 8 do assert.equal(2 ^ 24 + (n < 8 and 2 or 0), out[n]) end
    end)
  end)

  it("takes a gradient through a product of counters that passes 2^63", function()
    local kernel = mc.kernel(function(x, out)
      local f, power, s = 1, 1, 1
      for k = 1, 60 do
        f, power = f * k, power * x[1]
        s = s + power / f
      end
      out[1] = s
    end)
    assert.near(math.exp(20), mc.grad(function(x)
      local out = zeros({ 1 })
      kernel:launch(1, x, out)
      return out:sum()
    end)(array({ 20 }))[1], 1e-2)
  end)
end)
