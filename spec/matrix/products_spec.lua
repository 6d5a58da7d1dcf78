local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local EPSILON, list, near, product = matrices.EPSILON, matrices.list, matrices.assert_near, matrices.product

local SHAPES = { { 2, 3, 4 }, { 3, 1, 3 }, { 1, 4, 4 }, { 7, 2, 1 }, { 17, 3, 9 }, { 2, 2, 40 } } -- m, n, k
for _, n in ipairs(matrices.SIZES) do SHAPES[#SHAPES + 1] = { n, n, n } end

devices.each(function(device)
  local random
  before_each(function() random = Random.new(5) end)

  local function draw(count, m, n, dtype)
    return matrices.array(list(count, function() return matrices.random(random, m, n) end), dtype, device)
  end

  matrices.each_case(device, SHAPES, function(dtype, shape)
    local m, n, k = unpack(shape)
    it(("multiplies %dx%d by %dx%d in %s"):format(m, k, k, n, dtype), function()
      local count = matrices.batch_for(math.max(m, n, k))
      local a, as = draw(count, m, k, dtype)
      local b, bs = draw(count, k, n, dtype)
      local got = a:matmul(b)
      assert.same({ dtype, a.device }, { got.dtype, got.device })
      near(list(count, function(i) return product(as[i], bs[i]) end), got:totable(), 4 * EPSILON[dtype])
    end)
  end)

  matrices.each_case(device, { 1, 2, 3, 4, 9, 40 }, function(dtype, n)
    it(("measures vectors of %d in %s"):format(n, dtype), function()
      local a, as = matrices.array(matrices.random(random, 37, n), dtype, device)
      local b, bs = matrices.array(matrices.random(random, 37, n), dtype, device)
      local function dot(x, y) return product({ x }, matrices.transpose({ y }))[1][1] end
      local lengths, tolerance = list(37, function(i) return math.sqrt(dot(as[i], as[i])) end), 4 * EPSILON[dtype]
      near(list(37, function(i) return dot(as[i], bs[i]) end), a:dot(b):totable(), tolerance)
      near(lengths, a:length():totable(), tolerance)
      near(matrices.build(37, n, function(i, j) return as[i][j] / lengths[i] end), a:normalize():totable(), tolerance)
      assert.same({ dtype, dtype, dtype }, { a:dot(b).dtype, a:length().dtype, a:normalize().dtype })
    end)
  end)

  it("measures vectors whose squares overflow or vanish, zero and NaN", function()
    for _, case in ipairs({ { "float32", 3, 1e30 }, { "float64", 2, 1e300 }, { "float32", 40, 1e30 },
      { "float64", 40, 1e300 } }) do
      local dtype, n, huge = unpack(case)
      local scales, unit = { huge, 1 / huge, 0, 0 / 0 }, list(n, function(j) return ({ 0.6, -0.8 })[j] or 0 end)
      local v = matrices.array(matrices.build(4, n, function(i, j) return scales[i] * unit[j] end), dtype, device)
      local lengths, directions = v:length():totable(), v:normalize():totable()
      for i = 1, 3 do
        near(scales[i], lengths[i], 4 * EPSILON[dtype])
        near(matrices.scaled({ unit }, i < 3 and 1 or 0)[1], directions[i], 4 * EPSILON[dtype])
      end
      assert.is_true(lengths[4] ~= lengths[4] and directions[4][1] ~= directions[4][1])
    end
  end)

  it("multiplies integers exactly, and wraps them", function()
    for _, n in ipairs({ 3, 9 }) do
      local function whole() return matrices.build(n, n, function() return random:integer(-100, 100) end) end
      local as, bs = whole(), whole()
      for dtype, range in pairs({ int8 = 2 ^ 8, int32 = 2 ^ 32, int64 = 2 ^ 40 }) do
        local exact, a, b = product(as, bs), matrices.array(as, dtype, device), matrices.array(bs, dtype, device)
        local wrapped = matrices.build(n, n, function(i, j) return (exact[i][j] + range / 2) % range - range / 2 end)
        assert.equal(dtype, a:matmul(b).dtype)
        assert.same(wrapped, a:matmul(b):totable())
        assert.same(list(n, function(i) return wrapped[i][i] end), a:dot(b:transpose()):totable())
      end
    end
    local large = mc.array({ 2 ^ 31 + 1 }, { dtype = "int64", device = device })
    assert.is_true(large:dot(large):item() == 0x4000000100000001LL)
  end)

  it("takes a 1-d operand for a vector", function()
    local m, v = mc.array({ { 1, 2 }, { 3, 4 } }, { device = device }), mc.array({ 1, -2 }, { device = device })
    assert.same({ -3, -5 }, m:matmul(v):totable())
    assert.same({ -5, -6 }, v:matmul(m):totable())
    assert.same({ 0, 5 }, { v:matmul(v).ndim, v:matmul(v):item() })
    assert.same({ { 5, 11 }, { 11, 25 } }, m:matvec(m):totable())
    assert.same({ { 7, 10 }, { 15, 22 } }, m:vecmat(m):totable())
  end)

  it("has cross, outer and double-dot products", function()
    local a = mc.array({ { 1, 2, 3 }, { 0, 1, 0 } }, { dtype = "float32", device = device })
    assert.same({ { -3, 6, -3 }, { 6, 0, -4 } }, a:cross({ 4, 5, 6 }):totable())
    assert.equal("float32", a:cross({ 4, 5, 6 }).dtype)
    local whole = a:astype("int16")
    assert.same({ { 0, 0, 0 }, { 3, 0, -1 } }, whole:cross(whole[1]):totable())
    assert.same({ { { 1, -1 }, { 2, -2 }, { 3, -3 } }, { { 0, 0 }, { 1, -1 }, { 0, 0 } } },
      a:outer({ 1, -1 }):totable())
    assert.equal(15, a:ddot(a):item())
  end)
end)
