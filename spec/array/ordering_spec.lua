local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local mc = require "mooncube"

local NAN, INF = 0 / 0, math.huge
local RANGES = {
  bool = { 0, 1 }, int8 = { -128, 127 }, int16 = { -32768, 32767 }, int32 = { -2 ^ 31, 2 ^ 31 - 1 },
  int64 = { -2 ^ 38, 2 ^ 38 }, uint8 = { 0, 255 }, uint16 = { 0, 65535 }, uint32 = { 0, 2 ^ 32 - 1 },
  uint64 = { 0, 2 ^ 38 }, float16 = { -4, 4 }, float32 = { -1e3, 1e3 }, float64 = { -1e3, 1e3 },
}

local function flat(a) return a:astype("float64"):flatten():totable() end

local function assert_list(expected, a, tolerance)
  local got = flat(a)
  assert.equal(#expected, #got)
  for n, want in ipairs(expected) do
    local have = got[n]
    local near = tolerance and math.abs(have - want) <= tolerance * math.max(1, math.abs(want))
    if not (have == want or near or (have ~= have and want ~= want)) then
      error(("%s element %d is %.17g, not %.17g"):format(a.dtype, n, have, want), 2)
    end
  end
end

-- The places first to last of `values`, in stable order.
local function order_of(values, first, last)
  local places = {}
  for place = first, last do places[#places + 1] = place end
  table.sort(places, function(i, j)
    local x, y = values[i], values[j]
    if x < y or (x == x and y ~= y) then return true end
    return i < j and (x == y or (x ~= x and y ~= y))
  end)
  return places
end

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end

  -- Values over the type's range, with repeats; and the same as a Lua list.
  local function sample(dtype, shape, with_specials)
    local count, range, values = 1, RANGES[dtype], {}
    for _, extent in ipairs(shape) do count = count * extent end
    local random, is_float = Random.new(count), dtype:find("float")
    local specials = is_float and with_specials and { NAN, -NAN, INF, -INF, 0, -1 / INF } or range
    for n = 1, count do
      local value = is_float and random:uniform(range[1], range[2]) or random:integer(range[1], range[2])
      values[n] = random:chance(0.1) and random:pick(specials) or value
    end
    local a = array(values):astype(dtype):reshape(shape):eval()
    return a, flat(a)
  end

  local function check_sorting(a, values)
    local length, sorted, places = a.shape[a.ndim], {}, {}
    for start = 0, #values - 1, length do
      for _, place in ipairs(order_of(values, start + 1, start + length)) do
        sorted[#sorted + 1], places[#places + 1] = values[place], place - start
      end
    end
    assert_list(places, a:argsort())
    assert_list(sorted, a:sort())
    assert.equal(a.dtype, a:sort().dtype)
    return sorted
  end

  for dtype in pairs(RANGES) do
    describe(dtype, function()
      it("sorts short and long rows stably", function()
        for _, shape in ipairs({ { 5, 1 }, { 700, 3 }, { 9, 64 }, { 5, 65 }, { 2, 600 }, { 2, 4500 } }) do
          check_sorting(sample(dtype, shape, true))
        end
      end)

      it("finds the distinct values", function()
        local a, values = sample(dtype, { 50, 100 }, true)
        local expected = {}
        for _, place in ipairs(order_of(values, 1, #values)) do
          local value, last = values[place], expected[#expected]
          if value ~= last and last == last then expected[#expected + 1] = value end
        end
        assert_list(expected, a:transpose():unique())
      end)

      local tolerance = ({ float16 = 1e-3, float32 = 1e-7 })[dtype] or 1e-9

      it("interpolates quantiles", function()
        local a, values = sample(dtype, { 3, 500 })
        for _, q in ipairs({ 0, 0.123, 0.5, 0.9, 1 }) do
          local expected = {}
          for row = 1, 3 do
            local places, at = order_of(values, row * 500 - 499, row * 500), 1 + q * 499
            local low, high = values[places[math.floor(at)]], values[places[math.ceil(at)]]
            expected[row] = low + (high - low) * (at % 1)
          end
          assert_list(expected, a:quantile(q, 2), tolerance)
        end
      end)

      it("sums along each axis and along all", function()
        local a, values = sample(dtype, { 3, 700, 3 })
        for axis, stride in pairs({ [0] = 1, 2100, 3, 1 }) do
          local length, expected = a.shape[axis] or a.size, {}
          for n, value in ipairs(values) do
            expected[n] = value + (math.floor((n - 1) / stride) % length > 0 and expected[n - stride] or 0)
          end
          assert_list(expected, a:cumsum(axis > 0 and axis or nil), dtype:find("float") and tolerance)
        end
        local widened = dtype:find("float") and dtype or dtype:find("^u") and "uint64" or "int64"
        assert.equal(widened, a:cumsum().dtype)
      end)

      it("counts against the edges that it gives", function()
        local a, values = sample(dtype, { 60, 50 })
        for _, case in ipairs({ { 7 }, { 30, { min = 0, max = 3 } } }) do
          local counts, edges = a:transpose():flip(1):histogram(case[1], case[2])
          local edge, expected = flat(edges), {}
          for bin = 1, case[1] do
            expected[bin] = 0
            for _, x in ipairs(values) do
              local inside = x >= edge[bin] and (x < edge[bin + 1] or (bin == case[1] and x == edge[bin + 1]))
              if inside then expected[bin] = expected[bin] + 1 end
            end
          end
          assert_list(expected, counts)
          if not case[2] then assert_list(RANGES[dtype], array({ edge[1], edge[#edge] }), 1e-3) end
        end
      end)
    end)
  end

  it("sorts a row that many threads share, most of it one value", function()
    local a = sample("float32", { 400000 }, true)
    a:slice({ 50000, 340000 }):assign(array(7, "float32"))
    local sorted = check_sorting(a, flat(a))
    local finite = a:astype("int16")
    assert.equal(7, finite:median():item())
    assert.equal(sorted[1], a:unique()[1])
  end)

  it("orders 64-bit limits and neighbouring floats, and keeps the signs of zeros", function()
    assert_list({ 2, 4, 3, 1 }, array({ 0x7fffffffffffffffLL, -0x7fffffffffffffffLL - 1, 0, -1 }, "int64"):argsort())
    assert_list({ 3, 2, 1 }, array({ 0xffffffffffffffffULL, 0xfffffffffffffffeULL, 1 }, "uint64"):argsort())
    assert_list({ 4, 2, 5, 3, 1 }, array({ 1e300, 1 + 2 ^ -52, 1 + 2 ^ -51, 1, 1 + 2 ^ -52 }):argsort())
    local zeros = array({ 0, -1 / INF, 0, -1 }):sort()
    assert.same({ INF, -INF, INF }, { 1 / zeros[2], 1 / zeros[3], 1 / zeros[4] })
  end)

  it("works along any axis of any view", function()
    local a = array({ { 3, 9, 1 }, { 2, 4, 8 } })
    assert.same({ { 2, 4, 1 }, { 3, 9, 8 } }, a:sort(1):totable())
    assert.same({ { 1, 2, 2 }, { 2, 1, 1 } }, a:flip(2):argsort(-2):totable())
    assert.same({ 3, 5, 14, 18, 19, 27 }, a:transpose():cumsum():totable())
    assert.same({ 2.5, 6.5, 4.5 }, a:median(1):totable())
    assert.same({ { 3.5 } }, a:median({ keepdims = true }):totable())
    assert.same({ 3, 4 }, a:broadcast({ 5, 2, 3 }):median({ 1, 3 }):totable())
    assert.same({ { { 1 }, { 2 } }, { { 9 }, { 8 } } }, a:quantile({ 0, 1 }, 2, { keepdims = true }):totable())
    assert.same({ { 3, 9, 1 }, { 2, 4, 8 } }, a:totable())
  end)

  it("gives NaN for a quantile of NaN or of nothing, and copes with infinities", function()
    assert_list({ NAN, 2, INF, 0 }, array({ { 1, NAN, 2, 3 }, { 1, 2, 2, INF }, { 1, 2, INF, INF },
      { -1e308, -1e308, 1e308, 1e308 } }):median(2))
    local long = sample("float64", { 5000 })
    long[17] = NAN
    assert_list({ NAN }, long:quantile(0.1))
    assert_list({ NAN, NAN }, mc.zeros({ 2, 0 }, { device = device }):median(2))
  end)

  it("takes empty arrays", function()
    local empty = mc.zeros({ 3, 0 }, { dtype = "int32", device = device })
    assert.same({ { 3, 0 }, { 3, 0 } }, { empty:sort().shape, empty:argsort(1).shape })
    assert.same({ { 0 }, { 0 }, { 0 } }, { empty:unique().shape, empty:cumsum().shape, empty:bincount().shape })
    local counts, edges = empty:histogram(2)
    assert.same({ { 0, 0 }, { 0, 0.5, 1 } }, { counts:totable(), edges:totable() })
  end)

  it("sums float32 accurately, to the same bits on any number of threads", function()
    local tenths = mc.full({ 5e6 }, 0.1, { dtype = "float32", device = device })
    assert.near(5e6 * tenths[1], tenths:cumsum()[5e6], 0.04)
    local a = sample("float64", { 200000 })
    local C, threads = require("mooncube.core.native").C, require("ffi").new("int[1]")
    C.mc_get_threads(threads)
    finally(function() mc.set_threads(threads[0]) end)
    mc.set_threads(1)
    local alone = a:cumsum():tobytes()
    mc.set_threads(5)
    assert.is_true(alone == a:cumsum():tobytes())
  end)

  it("sorts a row that many threads share, however its keys crowd", function()
    local before = mc.set_threads(1)
    finally(function() mc.set_threads(before) end)
    for threads, length in pairs({ [2] = 16385, [16] = 40000, [70] = 90001 }) do
      mc.set_threads(threads)
      local a = (mc.random.normal(length, { seed = threads, device = device }) * 6):round():exp()
      local values, order = a:totable(), a:argsort():totable()
      assert.equal(length, #order)
      for n = 2, length do
        local earlier, later = values[order[n - 1]], values[order[n]]
        if not (earlier < later or earlier == later and order[n - 1] < order[n]) then error("at " .. n) end
      end
    end
  end)

  it("counts the value v in entry v + 1", function()
    assert.same({ 1, 2, 0, 1 }, array({ { 1, 3 }, { 0, 1 } }):bincount():totable())
    assert.same({ 0, 1, 0, 0 }, array({ 1 }, "uint8"):bincount({ minlength = 4 }):totable())
    local a, values = sample("uint16", { 20000 })
    local expected = {}
    for n = 1, 65536 do expected[n] = 0 end
    for _, value in ipairs(values) do expected[value + 1] = expected[value + 1] + 1 end
    assert_list(expected, a:bincount())
  end)

  it("counts a volume where it lies, and skips NaN", function()
    local volume = array({ -5, 0, 0, 5 }, "int16"):broadcast({ 1000, 1000, 4 }):copy():eval()
    collectgarbage()
    local before = mc.stats().live_bytes
    finally(function() mc.set_memory_limit(0) end)
    mc.set_memory_limit(before + 4.5e6)
    local counts = volume:slice({ 1, 600 }):permute({ 3, 1, 2 }):flip(2):histogram(3, { -6, 6 })
    assert.same({ 6e5, 12e5, 6e5 }, counts:totable())
    local of_one, edges = array({ NAN, 2, NAN }):histogram(2)
    assert.same({ { 0, 1 }, { 1.5, 2, 2.5 } }, { of_one:totable(), edges:totable() })
    assert.same({ 1, 2 }, array({ -1e308, 1, 1e308 }):histogram(2):totable())
  end)

  it("names what is wrong", function()
    local a = array({ 1, 2 })
    for message, call in pairs({
      ["sort: there is no axis 2"] = function() a:sort(2) end,
      ["cumsum: expected an array"] = function() mc.cumsum({ 1 }) end,
      ["q must be from 0 to 1, got 50"] = function() a:quantile(50) end,
      ['did you mean "keepdims"'] = function() a:median({ keepdim = true }) end,
      ["holds -3"] = function() array({ 1, -3 }, "int8"):bincount() end,
      ["holds 1000000000000"] = function() array({ 1e12 }, "int64"):bincount() end,
      ["must be whole numbers"] = function() array({ 1, 0.5, NAN }):bincount() end,
      ["bins must be at least 1"] = function() a:histogram(0) end,
      ["bins must be at most"] = function() a:histogram(1e12) end,
      ["min is above max"] = function() a:histogram(2, { min = 3, max = 1 }) end,
      ["holds an infinity"] = function() array({ 1, INF }):histogram() end,
    }) do
      assert.error_matches(call, message, 1, true)
    end
  end)
end)
