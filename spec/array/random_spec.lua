local devices = require "spec.support.devices"
local ffi = require "ffi"
local mc = require "mooncube"
local process = require "spec.support.process"

local LOW = 0xffffffffULL

local function philox(counter, key)
  local a, b, c, d = counter[1] + 0ULL, counter[2] + 0ULL, counter[3] + 0ULL, counter[4] + 0ULL
  for round = 0, 9 do
    local first, second = a * 0xD2511F53, c * 0xCD9E8D57
    a = bit.band(bit.bxor(bit.rshift(second, 32), b, key[1] + 0x9E3779B9ULL * round), LOW)
    c = bit.band(bit.bxor(bit.rshift(first, 32), d, key[2] + 0xBB67AE85ULL * round), LOW)
    b, d = bit.band(second, LOW), bit.band(first, LOW)
  end
  return { tonumber(a), tonumber(b), tonumber(c), tonumber(d) }
end

local function unit(low, high) return math.floor(high / 32) * 2 ^ -27 + math.floor(low / 64) * 2 ^ -53 end

local function box_muller(u, v, quadrant)
  local radius, angle = math.sqrt(-2 * math.log(u)) * (quadrant % 4 < 2 and 1 or -1), (v - 0.5) * math.pi / 2
  if quadrant % 2 == 1 then return radius * math.sin(angle), radius * math.cos(angle) end
  return radius * math.cos(angle), radius * math.sin(angle)
end

-- Source for a function of a device, which gives the bytes of every kind of draw.
local EVERY_DRAW = [[function(device)
  local mc, parts = require "mooncube", {}
  local function add(name, options)
    options.seed, options.device = 11, device
    parts[#parts + 1] = mc.random[name](70001, options):tobytes()
  end
  for _, dtype in ipairs({ "float16", "float32", "float64" }) do
    add("uniform", { dtype = dtype, min = -0.3, max = 7.1 })
    add("normal", { dtype = dtype, mean = 0.1, std = 3.3 })
  end
  for _, dtype in ipairs({ "int8", "int16", "int32" }) do add("integers", { dtype = dtype, min = -9, max = 99 }) end
  add("integers", { dtype = "uint64", min = 0, max = 3 * 2 ^ 62 })
  return table.concat(parts)
end]]
local every_draw = assert(loadstring("return " .. EVERY_DRAW))()

it("has a reference that gives Philox4x32-10's published answers", function()
  local ones = 0xffffffff
  assert.same({ 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 }, philox({ 0, 0, 0, 0 }, { 0, 0 }))
  assert.same({ 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd }, philox({ ones, ones, ones, ones }, { ones, ones }))
  assert.same({ 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 },
    philox({ 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 }, { 0xa4093822, 0x299f31d0 }))
end)

devices.each(function(device)
  local function draw(name, count, options)
    options.device, options.seed = device, options.seed or 5
    return mc.random[name](count, options)
  end

  it("draws Philox's bits", function()
    local bytes = draw("integers", 200, { seed = 0x299f31d0a4093822ULL, dtype = "uint64", min = 0, max = -1ULL })
    local words, uniform = mc.from_string(bytes:tobytes(), { 100, 4 }, { dtype = "uint32" }), draw("uniform", 200, {})
    for block = 0, 99 do
      assert.same(philox({ block, 0, 0, 0 }, { 0xa4093822, 0x299f31d0 }), words[block + 1]:totable())
      assert.equal(unit(unpack(philox({ block, 0, 0, 1 }, { 5, 0 }))), uniform[2 * block + 1])
    end
  end)

  it("draws normal numbers as the system's own functions would", function()
    local doubles, singles = draw("normal", 2000, {}):totable(), draw("normal", 4000, { dtype = "float32" }):totable()
    for block = 0, 999 do
      local w = philox({ block, 0, 0, 2 }, { 5, 0 })
      local x, y = box_muller(1 - unit(w[1], w[2]), unit(w[3], w[4]), w[3])
      assert.near(0, math.abs(x - doubles[2 * block + 1]) + math.abs(y - doubles[2 * block + 2]), 4e-15)
      local u = ffi.new("float[1]", bit.bor(math.floor(w[3] / 2), 1) * 2 ^ -31)[0]
      x, y = box_muller(u, math.floor(w[4] / 256) * 2 ^ -24, w[4])
      assert.near(0, math.abs(x - singles[4 * block + 3]) + math.abs(y - singles[4 * block + 4]), 2e-6)
    end
  end)

  it("has the moments of each distribution", function()
    local function moment(a, power) return (a:astype("float64") ^ power):mean():item() end
    for _, dtype in ipairs({ "float16", "float32", "float64" }) do
      local z = (draw("normal", 400000, { dtype = dtype, mean = 1, std = 2 }) - 1) / 2
      for power, expected in ipairs({ 0, 1, 0, 3 }) do assert.near(expected, moment(z, power), 0.004 * power ^ 2) end
      assert.near(1, moment(draw("uniform", 400000, { dtype = dtype, min = -1, max = 3 }), 1), 0.008)
    end
  end)

  it("never gives max, nor less than min, where rounding would", function()
    for dtype, ulp in pairs({ float16 = 2 ^ -10, float32 = 2 ^ -23, float64 = 2 ^ -52 }) do
      local a = draw("uniform", 999, { dtype = dtype, min = 1 + 0.6 * ulp, max = 1 + 3 * ulp })
      assert.same({ 1 + ulp, 1 + 2 * ulp }, { a:min():item(), a:max():item() })
    end
  end)

  it("gives integers evenly, both ends included", function()
    local counts = {}
    for _, x in ipairs(draw("integers", 50000, { min = -2, max = 2, dtype = "int8" }):totable()) do
      counts[x + 3] = (counts[x + 3] or 0) + 1
    end
    assert.equal(5, #counts)
    for _, count in pairs(counts) do assert.near(10000, count, 400) end
    -- Without rejection, half of these would be multiples of 3.
    local wide = draw("integers", 30000, { min = 0, max = 3 * 2ULL ^ 62 - 1, dtype = "uint64" })
    assert.near(1 / 3, (wide % 3):eq(0):mean():item(), 0.015)
    assert.same({ 4, 4 }, draw("integers", 2, { min = 4, max = 4, dtype = "float32" }):totable())
  end)

  it("gives a longer array the same start", function()
    local long = draw("normal", { 10, 10 }, { dtype = "float32" }):tobytes()
    for count = 0, 9 do assert.equal(long:sub(1, 4 * count), draw("normal", count, { dtype = "float32" }):tobytes()) end
  end)

  it("gives the bits of the plainest CPU on one thread", function()
    for _, isa in ipairs({ "baseline", "avx2" }) do
      local plain = process.lua(("io.write((%s)('cpu'))"):format(EVERY_DRAW),
        { env = { MOONCUBE_ISA = isa, MOONCUBE_THREADS = "1" } })
      assert.is_true(plain.stdout == every_draw(device), plain.stderr)
    end
  end)
end)

it("gives fresh values without a seed, also after a fork", function()
  local result = process.lua([[
    local ffi, mc = require "ffi", require "mooncube"
    ffi.cdef "int fork(void); int wait(int *);"
    mc.random.uniform(1)
    if ffi.C.fork() > 0 then ffi.C.wait(nil) end
    print(mc.random.uniform(1):item())
  ]])
  local child, parent = result.stdout:match("^(%S+)\n(%S+)\n$")
  assert.not_equal(assert(child, result.output), parent)
end)

it("refuses distributions that make no sense", function()
  assert.error_matches(function() mc.random.uniform(1, { min = 1 }) end, "min must be below max")
  assert.error_matches(function() mc.random.uniform(1, { dtype = "int32" }) end, "must be a float")
  assert.error_matches(function() mc.random.uniform(1, { dtype = "float16", max = 1e5 }) end, "finite in float16")
  assert.error_matches(function() mc.random.uniform(1, { dtype = "float16", min = 1, max = 1.0001 }) end, "too close")
  assert.error_matches(function() mc.random.normal(1, { std = -1 }) end, "negative")
  assert.error_matches(function() mc.random.normal(1, { seed = 0.5 }) end, "whole number")
  assert.error_matches(function() mc.random.integers(1) end, "max must be a number")
  assert.error_matches(function() mc.random.integers(1, { max = 256, dtype = "uint8" }) end, "max, 256, is not among")
  assert.error_matches(function() mc.random.integers(1, { min = 3, max = 2 }) end, "above max")
  assert.error_matches(function() mc.random.unifrom(1) end, 'did you mean "uniform"')
end)
