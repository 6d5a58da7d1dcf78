local assert_close = require "spec.support.assert_close"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local cases, seed, NAN, INF = require("spec.support.numpy_cases").new(), 0, mc.nan, mc.inf
local DTYPES = { "bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64" }

local function list(nested, dtype) return mc.array(nested, { dtype = dtype, device = "cpu" }) end

local function noise(...)
  seed = seed + 1
  return mc.random.normal({ ... }, { seed = seed, device = "cpu" })
end

-- With many ties. Negative numbers wrap to the top of an unsigned type.
local function few(dtype, ...) return (noise(...) * 2):astype("int64"):astype(dtype) end

local SPECIAL = list({ 2, 0, -0.0, INF, -3, 2, -INF, NAN, 1, NAN })
local WIDE = list({ -0x7fffffffffffffffLL - 1, -0x20000000000001LL, 0LL, 0x20000000000000LL, 0x20000000000001LL,
  0x7ffffffffffffffeLL, 0x7fffffffffffffffLL })

cases:group("masks")
local function write(a, mask, values)
  a[mask] = values
  return a
end
for n, shapes in ipairs({ { { 40 }, { 40 } }, { { 5, 6 }, { 5, 6 } }, { { 5, 6 }, { 5 } }, { { 3, 4, 2, 2 }, { 3, 4 } },
  { { 3 }, {} }, { {}, {} }, { { 0, 3 }, { 0, 3 } }, { { 4, 2, 0 }, { 4, 2 } }, { { 70, 90 }, { 70, 90 } } }) do
  local a, mask = few(DTYPES[n], unpack(shapes[1])), noise(unpack(shapes[2])):gt(0)
  cases:add("a[b], a[b & ~b]", function(x, m) return x[m], x[m:ne(m)] end, a, mask)
  cases:add("written(a, b, 7)", function(x, m) return write(x, m, 7) end, a, mask)
  cases:add("written(a, b, c)", write, a, mask, few(a.dtype, unpack(a[mask].shape)))
  cases:add("written(a, b, c)", write, a, mask, few(a.dtype, unpack(a[mask].shape, 2)))
end

cases:group("running extremes and whole products")
local function running(a, axis)
  local python = ("(a%s, %d)"):format(axis and "" or ".ravel()", (axis or 1) - 1)
  cases:add("np.minimum.accumulate" .. python .. ", np.maximum.accumulate" .. python,
    function(x) return x:cummin(axis), x:cummax(axis) end, a)
  if a.dtype:find("float") then return end
  cases:add("np.cumprod" .. python, function(x) return x:cumprod(axis) end, a.dtype == "bool" and a or a:bor(1))
end
for n, dtype in ipairs(DTYPES) do running(few(dtype, 3, 70, 33), ({ 1, 2, 3 })[n % 4]) end
for _, a in ipairs({ SPECIAL, WIDE, WIDE:flip():astype("uint64"), noise(), noise(0), noise(40000):cumsum() }) do
  running(a)
end
running(noise(4, 0), 1)
running(mc.concat({ noise(100), SPECIAL, noise(2000) }))

cases:group("running products", 1e-12)
for _, a in ipairs({ 1 + noise(5000) / 50, SPECIAL, noise(0), mc.concat({ list({ 3, 0 }), noise(5000) * 1e30 }),
  noise(2000) * 1e-30, noise(2000) * 1e30, list({ 1e-300, 1e-10, 5 }) }) do
  cases:add("np.cumprod(a)", mc.cumprod, a)
end
for _, dtype in ipairs({ "float16", "float32" }) do
  cases:add("np.cumprod(a, 0, float).astype(a.dtype)", function(a) return a:cumprod(1) end, few(dtype, 40, 9))
end

cases:group("running sums of many rows and of odd lengths")
for _, shape in ipairs({ { 2048, 20 }, { 3, 4100 }, { 3, 2051 }, { 1, 4613 }, { 5, 516 } }) do
  for _, dtype in ipairs({ "int8", "float32", "uint64" }) do
    cases:add("np.cumsum(a, 1)", function(a) return a:cumsum(2) end, few(dtype, unpack(shape)))
  end
end

cases:group("searches")
local SEARCH = "np.searchsorted(a, b) + 1, np.searchsorted(a, b, 'right') + 1"
local function search(a, b) return a:searchsorted(b), a:searchsorted(b, { side = "right" }) end
for n, dtype in ipairs(DTYPES) do
  cases:add(SEARCH, search, few(dtype, n * n):sort(), few(dtype, 7, 5))
  cases:add(SEARCH, search, few(dtype, 30):sort(), few("float32", 20) / 2)
end
for _, pair in ipairs({ { SPECIAL:sort(), SPECIAL }, { WIDE, WIDE }, { noise(0), noise(3) }, { noise(1), noise(0, 2) },
  { noise(999):sort(), noise() } }) do
  cases:add(SEARCH, search, unpack(pair))
end

cases:group("distinct values and weighted counts", 1e-15)
local function distinct(a) return a:unique({ counts = true, inverse = true }) end
local DISTINCT = "(lambda u, i, n: (u, i.reshape(a.shape) + 1, n))(*np.unique(a, False, True, True))"
for _, dtype in ipairs(DTYPES) do cases:add(DISTINCT, distinct, few(dtype, 9, 11)) end
for _, a in ipairs({ SPECIAL, WIDE, noise(0, 2), noise() }) do cases:add(DISTINCT, distinct, a) end
cases:add("np.unique(a, return_counts=True)", function(a) return a:unique({ counts = true }) end, SPECIAL)
local function weigh(a, b) return a:bincount({ weights = b, minlength = 3 }) end
cases:add("np.bincount(a.ravel(), b.ravel(), 3)", weigh, few("int8", 6, 7):abs(), noise(6, 7))
cases:add("np.bincount(a, b, 3).astype('f4')", weigh, list({ 255, 0, 255 }, "uint8"), few("float32", 3))
cases:add("np.bincount(a, b, 3).astype('i8')", weigh, few("bool", 30), few("int8", 30))
cases:add("np.zeros(3)", weigh, few("int8", 0), noise(0))

cases:group("differences")
for n, dtype in ipairs(DTYPES) do
  cases:add(("np.diff(a), np.diff(a, %d, 0)"):format(n - 1), function(a) return a:diff(), a:diff(1, { n = n - 1 }) end,
    few(dtype, 7, 5))
end
for _, a in ipairs({ SPECIAL, WIDE, noise(0), noise(1) }) do cases:add("np.diff(a)", mc.diff, a) end

cases:group("interpolation", 1e-14)
for _, operands in ipairs({
  { noise(9, 8) * 2, noise(12):sort(), noise(12) }, { few("int8", 40), few("int32", 9):sort(), few("uint16", 9) },
  { SPECIAL, list({ -3, 0, 2 }), noise(3) }, { noise(5), noise(1), noise(1) }, { noise(0), noise(2):sort(), noise(2) },
  { mc.arange(0, 7, 0.5), mc.arange(1, 6), list({ 1, INF, INF, 2, NAN, 3 }) }, { noise(), list({ -9, 9 }), noise(2) },
}) do
  cases:add("np.interp(a, b, c), np.interp(a, b, c, -5, np.nan)",
    function(a, b, c) return a:interp(b, c), a:interp(b, c, { left = -5, right = NAN }) end, unpack(operands))
end
cases:add("np.interp(a, b, c, period=1.5)", function(a, b, c) return a:interp(b, c, { period = 1.5 }) end,
  noise(30) * 3, noise(5), noise(5))

cases:group("convolutions", 1e-14)
local CONVOLVE = "tuple(np.convolve(a, b, mode) for mode in ('full', 'same', 'valid'))"
local function convolve(a, b)
  return a:convolve(b), a:convolve(b, { mode = "same" }), a:convolve(b, { mode = "valid" })
end
for _, lengths in ipairs({ { 1, 1 }, { 9, 1 }, { 9, 2 }, { 4, 9 }, { 3, 8 }, { 6, 6 }, { 5000, 7 }, { 300, 290 } }) do
  cases:add(CONVOLVE, convolve, noise(lengths[1]), noise(lengths[2]))
end
for n = 2, #DTYPES do cases:add(CONVOLVE, convolve, few(DTYPES[n], 20), few(DTYPES[n], 5)) end
cases:add(CONVOLVE, convolve, WIDE, few("int8", 3))
cases:add(CONVOLVE, convolve, noise(6), list({ INF, 1, 2 }))
cases:add(CONVOLVE, convolve, SPECIAL, noise(2))

cases:run()

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end
  local function random(...) return mc.random.normal({ ... }, { seed = #{ ... } + ..., device = device }) end
  local function slope(f, ...) return mc.grad(function(...) return f(...):sum() end, { wrt = 1 })(...):totable() end

  it("writes through a view, from tables, and with a mask that is the array", function()
    local a, flags = array({ { 1, 2, 3 }, { 4, 5, 6 } }), array({ true, false })
    local before, column = a + 0, a:slice({}, 2)
    column[column:gt(3)] = 0
    a[flags] = a[flags] * { 1, 1, 10 }
    a[a:eq(4)] = { 9 }
    flags[flags] = false
    assert.same({ { 1, 2, 30 }, { 9, 0, 6 } }, a:totable())
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, before:totable())
    assert.same({ false, false }, flags:totable())
  end)

  it("orders the zeros as minimum and maximum do", function()
    assert.same({ INF, -INF, -INF }, (1 / array({ 0, -0.0, 0 }):cummin()):totable())
    assert.same({ -INF, INF, INF }, (1 / array({ -0.0, 0, -0.0 }):cummax()):totable())
    assert.same({ -INF, INF }, (1 / array({ -0.0, -2 }):cumprod()):totable())
  end)

  it("lets a running product come back into range", function()
    local halves = mc.full(3000, 0.5, { device = device })
    assert.equal(1, mc.concat({ halves, 1 / halves }):cumprod()[6000])
  end)

  it("sums long rows of a tall array, and gives the same bits wherever a line starts", function()
    local ones = mc.ones({ 2048, device == "cpu" and 8 or 2600 }, { dtype = "float32", device = device })
    assert.is_true(ones:cumsum(2):eq(mc.arange(1, ones.shape[2], 1, { device = device })):all())
    local line = random(5001):eval():slice({ 2, -1 })
    assert_close(array(line:totable()):cumsum(), line:cumsum(), 0)
  end)

  it("compares 64-bit integers exactly with other types", function()
    local wide = WIDE:to(device)
    assert.same({ 5, 8, 2 }, wide:searchsorted({ 2 ^ 53, 2 ^ 63, -(2 ^ 63) }, { side = "right" }):totable())
    assert.same({ 7, 8 }, wide:searchsorted({ 0x7fffffffffffffffULL, 0x8000000000000000ULL }):totable())
    assert.equal(0x20000000000002LL, array({ 0, 0 }):bincount({ weights = { 0x20000000000001LL, 1LL } })[1])
  end)

  it("interpolates at Lua's positions, not rounded to the type of a narrow array", function()
    local narrow = mc.array({ 0, 2 ^ 24 }, { dtype = "float32", device = device })
    local middle = mc.interp(1e9 + 0.5, { 1e9, 1e9 + 1 }, narrow)
    assert.same({ 2 ^ 23, "float32" }, { middle:item(), middle.dtype })
  end)

  it("keeps float types, counts bools as int32, and convolves nothing into nothing", function()
    local single = array({ 0.1, 0.2 }, "float32")
    assert.equal(2, single:searchsorted(0.1, { side = "right" }):item())
    assert.equal("float32", mc.interp(0.15, single, { 1, 2 }).dtype)
    assert.same({ 1, 2, 1 }, array({ true, true }):convolve({ true, true }):totable())
    assert.same({ 0 }, single:convolve(random(0)).shape)
  end)

  it("names the cause of bad input", function()
    local a = array({ { 1, 2, 3 }, { 4, 5, 6 } })
    fails("a mask must have the shape", function() return a[a[1]:gt(1)] end)
    fails("a mask must have the shape", function() a[1][a:gt(1)] = 0 end)
    fails("do not broadcast", function() a[a:gt(1)] = { 1, 2 } end)
    fails("read-only", function() a:readonly()[a:gt(1)] = 0 end)
    fails("must have one axis", mc.searchsorted, a, 1)
    fails('unknown side "up"', mc.searchsorted, a[1], 1, { side = "up" })
    fails("entry 3 is below", mc.interp, a, { 1, 3, 2 }, { 1, 2, 3 })
    fails("must be finite", mc.interp, a, { 1, NAN }, { 1, 2 })
    fails("no points", mc.interp, a, {}, {})
    fails("{n} and {n}", mc.interp, a, { 1, 2 }, { 1 })
    fails("{m} and {n}", mc.convolve, a, { 1 })
    fails("no axis 3", mc.diff, a, 3)
    fails("weights must have the shape", mc.bincount, a, { weights = { 1, 2, 3 } })
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, a:totable())
  end)

  it("has gradients, and gradients of those", function()
    local a, check = random(3, 5), gradients.check_twice
    local mask, bins = a:gt(0), array({ 2, 0, 2, 5 })
    check(function(x) return x[mask], x[mask:slice({}, 1)], x:diff(1), x:diff({ n = 2 }) end, a)
    check(function(x) return x:cummin(1), x:transpose():cummax(), x:cummax(2) end, a)
    check(function(x) return x:cumprod(1), x:cumprod(2), x:cumprod() end, a)
    check(mc.cumprod, array({ 2, 0, 1.5, 0, -1, 0, 3 }))
    check(function(w) return bins:bincount({ weights = w }) end, random(4))
    check(function(x, xp, fp, left) return x:interp(xp, fp, { left = left }), x:interp(xp, fp, { period = 2 }) end,
      array({ -3, -0.6, 0.1, 0.8, 4.2 }), array({ -1.1, 0, 0.5, 1.3 }), random(4), array(2))
    for _, lengths in ipairs({ { 5, 2 }, { 3, 4 }, { 1, 1 } }) do
      check(convolve, random(lengths[1]), random(lengths[2]))
    end
    assert.same({}, slope(mc.cumprod, random(0)))
  end)

  it("has the gradients of products whose parts leave the range of floats", function()
    local function last(x) return x:cumprod():slice(-1) end
    local up, down = 2 ^ 600, 2 ^ -600
    assert.same({ down, down, up, up }, slope(last, array({ up, up, down, down })))
    assert.same({ up, up, down, down }, slope(last, array({ down, down, up, up })))
    assert.same({ 0, 0, 1, 0, 0 }, slope(last, array({ up, up, 0, down, down })))
    assert.same({ INF, INF, INF }, slope(last, array({ up, up, up })))
    local function weighed(x) return x:cumprod() * { 0, 2 ^ -1000, 0, 0 } end
    assert.same({ 2 ^ -400, 2 ^ -400, 0, 0 }, slope(weighed, array({ up, up, up, up })))
    local function first_slope(x) return mc.grad(last)(x):slice(1) end
    assert.same({ 0, down, down, up, up }, slope(first_slope, array({ 0, up, up, down, down })))
    local line = mc.concat({ mc.full(1100, 4, { device = device }), mc.full(1100, 0.25, { device = device }) })
    assert.same((1 / line):totable(), slope(last, line))
    gradients.check_twice(mc.grad(function(x) return x:cumprod(1):sin():sum() end), random(3, 2))
    gradients.check_twice(function(x) return x:cumprod(2) end, 1 + random(2, 35, 2) / 8)
  end)

  it("refuses to search what is not sorted, and scans a stored array once until it is written", function()
    fails("entry 3 belongs before entry 2", mc.searchsorted, array({ 1, 3, 2, 1 }), 2)
    fails("entry 2 belongs before entry 1", mc.searchsorted, array({ NAN, 1 }), 2)
    fails("is not sorted", mc.searchsorted, array({ 0x20000000000001LL, 0x20000000000000LL }, "int64"), 2)
    local rows, value = mc.arange(1, 200, 1, { device = device }):reshape({ 2, 100 }):eval(), array(40.5):eval()
    local function launches(line)
      local before = mc.stats().launches
      line:searchsorted(value)
      return mc.stats().launches - before
    end
    local checking = launches(rows[1])
    assert.equal(checking, launches(rows[2]))
    for _, line in ipairs({ rows[1], rows[2], rows[1]:slice({ 5, 60, 2 }) }) do
      assert.equal(checking - 1, launches(line))
    end
    fails("is not sorted", mc.searchsorted, rows[1]:flip(), value)
    fails("is not sorted", mc.searchsorted, -rows[1], value)
    for _, place in ipairs({ 33, 34, 100 }) do
      rows[2][place] = 0
      fails(("entry %d belongs"):format(place), mc.searchsorted, rows[2], value)
      rows[2][place] = 100 + place
      assert.equal(1, rows[2]:searchsorted(value):item())
    end
  end)

  it("shares the gradient of a running extreme among ties, and keeps a zero gradient zero", function()
    local function weighed(x) return x:cummax() * { 1, 1, 1, 2, 1 } end
    assert.same({ 1, 3, 0, 1, 1 }, slope(weighed, array({ 1, 3, 2, 3, 4 })))
    assert.same({ 1, 2, 0 }, slope(mc.cummin, array({ 1, NAN, 0 })))
    assert.same({ 3, 2, 0, 0 }, slope(function(x) return x:cumprod():slice(2) end, array({ 2, 3, INF, NAN })))
    assert.same({ 2, 0 }, slope(function(x) return x:convolve({ 2, INF }):slice(1) end, array({ 1, 1 })))
    assert.same({ 5, 0 }, slope(function(x) return x:interp({ 0, 1, 2 }, { 0, 1, 6 }) end, array({ 1, 2 })))
  end)
end)

describe("searchsorted", function()
  it("checks memory that others may write in every call", function()
    local line = list({ 1, 2, 3 })
    assert.equal(2, line:searchsorted(2):item())
    local elements = line:pointer()
    assert.equal(2, line:searchsorted(2):item())
    elements[0] = 9
    fails("is not sorted", mc.searchsorted, line, 2)
  end)

  it("frees what it knows of a small array with that array", function()
    local function bytes_after_a_search()
      local line = list({ 1, 2, 3 }) + 1
      line:searchsorted(2):free()
      line:free()
      collectgarbage()
      return require("mooncube.core.native").C.mc_native_bytes()
    end
    collectgarbage()
    local least = bytes_after_a_search()
    assert.is_true(bytes_after_a_search() <= least)
  end)
end)
