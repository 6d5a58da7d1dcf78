local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local EPSILON, list, near, product = matrices.EPSILON, matrices.list, matrices.assert_near, matrices.product

devices.each(function(device)
  local random
  before_each(function() random = Random.new(7) end)

  local function batch(n, dtype, make) return matrices.array(list(matrices.batch_for(n), make), dtype, device) end
  local function conditioned(n, dtype, condition, scale)
    return batch(n, dtype, function()
      return matrices.scaled(matrices.with_singular_values(random, n, n, matrices.spectrum(n, condition)), scale or 1)
    end)
  end

  -- The residual of a backward stable method.
  local function assert_solves(as, x, bs, dtype)
    assert.equal(dtype, x.dtype)
    for i, xs in ipairs(x:totable()) do
      near(bs[i], product(as[i], xs), 4 * #xs * EPSILON[dtype], matrices.largest(as[i]) * matrices.largest(xs))
    end
  end

  local function assert_inverts(a, as)
    assert_solves(as, a:inverse(), list(#as, function() return matrices.identity(#as[1]) end), a.dtype)
  end

  matrices.each_case(device, matrices.SIZES, function(dtype, n)
    it(("inverts and solves %dx%d in %s, also when ill-conditioned"):format(n, n, dtype), function()
      for _, condition in ipairs({ 3, ({ float16 = 10, float32 = 1e5, float64 = 1e11 })[dtype] }) do
        local a, as = conditioned(n, dtype, condition)
        local b, bs = batch(n, dtype, function() return matrices.random(random, n, n % 2 == 0 and 1 or 3) end)
        assert_inverts(a, as)
        assert_solves(as, a:solve(b), bs, dtype)
      end
    end)

    it(("finds determinants of %dx%d in %s"):format(n, n, dtype), function()
      local expected = {}
      local a = batch(n, dtype, function(i)
        local values = list(n, function() return random:uniform(0.8, 1.25) * random:pick({ 1, -1 }) end)
        expected[i] = 1
        for _, value in ipairs(values) do expected[i] = expected[i] * value end
        return matrices.with_eigenvalues(random, values)
      end)
      near(expected, a:det():totable(), 8 * n * EPSILON[dtype])
    end)
  end)

  matrices.each_case(device, { 3, 4, 9, 40 }, function(dtype, n)
    it(("scales %dx%d to the ends of %s"):format(n, n, dtype), function()
      for _, scale in ipairs(({ float16 = { 100 }, float32 = { 1e12, 1e30 }, float64 = { 1e300 } })[dtype]) do
        assert_inverts(conditioned(n, dtype, 10, scale))
        assert_inverts(conditioned(n, dtype, 10, 1 / scale))
      end
    end)
  end)

  it("keeps a determinant in range while it can", function()
    local whole = { { 2, -1, 0 }, { -1, 2, -1 }, { 0, -1, 2 } }
    local function scaled(rows, columns) return product(matrices.diagonal(rows), whole, matrices.diagonal(columns)) end
    local one = { 1, 1, 1 }
    local got = matrices.array({ whole, scaled({ 1e30, 1e30, 1e-30 }, one), scaled(one, { 1e-12, 1e-12, 1e12 }),
      scaled({ 1e30, 1e30, 1 }, one), { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } } }, "float32", device):det():totable()
    assert.same({ 4, math.huge, 0 }, { got[1], got[4], got[5] })
    near(4e30, got[2], 1e-6)
    near(4e-12, got[3], 1e-6)
  end)

  it("inverts a float32 matrix that is one rounding from singular", function()
    local a = matrices.array({ { 1, 1 }, { 1, 1 + 2 ^ -23 } }, "float32", device)
    assert.same({ { 2 ^ 23 + 1, -2 ^ 23 }, { -2 ^ 23, 2 ^ 23 } }, a:inverse():totable())
  end)

  it("counts integers as float64", function()
    local inverse = matrices.array({ { 1, 2 }, { 3, 4 } }, "int8", device):inverse()
    assert.equal("float64", inverse.dtype)
    near({ { -2, 1 }, { 1.5, -0.5 } }, inverse:totable(), 1e-15)
  end)

  it("finds a matrix singular whose last pivot is only rounding", function()
    local a = matrices.array({ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }, "float32", device)
    matrices.assert_raises("inverse: the matrix is singular", mc.inverse, a)
  end)

  matrices.each_case(device, { 3, 4, 5, 8 }, function(dtype, n)
    it(("misses under 1%% of the %dx%d of %s that lack one rank"):format(n, n, dtype), function()
      local function whole(...) return mc.random.integers({ ... }, { min = -9, max = 9, seed = n, device = "cpu" }) end
      local a = whole(2000, n, n - 1):matmul(whole(2001, n - 1, n):slice({ 2, -1 })):astype(dtype):to(device)
      assert.is_true(a:inverse({ singular = "zero" }):to("cpu"):ne(0):any({ 2, 3 }):sum():item() < 20)
    end)
  end)

  matrices.each_case(device, { 3, 4, 9, 17 }, function(dtype, n)
    it(("names the first singular %dx%d of %s, or gives zeros"):format(n, n, dtype), function()
      local twice, zeros = matrices.scaled(matrices.identity(n), 2), matrices.scaled(matrices.identity(n), 0)
      local repeated, with_nan = matrices.identity(n), matrices.identity(n)
      repeated[n], with_nan[1][1] = repeated[1], 0 / 0
      local odd_ones = { [3] = with_nan, [35] = repeated, [38] = zeros }
      local a = matrices.array(list(39, function(i) return odd_ones[i] or twice end), dtype, device)
      local ones = list(n, function() return 1 end)
      matrices.assert_raises("inverse: matrix 35 of the batch of shape {39} is singular", mc.inverse, a)
      matrices.assert_raises("solve: matrix {3, 9} of the batch of shape {3, 13} is singular", mc.solve,
        a:reshape({ 3, 13, n, n }), ones)
      local inverses = a:inverse({ singular = "zero" }):totable()
      local solutions = a:solve(ones, { singular = "zero" }):totable()
      for i = 4, 39 do
        assert.same(odd_ones[i] and zeros or matrices.scaled(twice, 0.25), inverses[i])
        assert.same(list(n, function() return odd_ones[i] and 0 or 0.5 end), solutions[i])
      end
      assert.is_true(inverses[3][1][1] ~= inverses[3][1][1] and solutions[3][1] ~= solutions[3][1])
      local determinants = a:det():totable()
      assert.is_true(determinants[3] ~= determinants[3] and determinants[35] == 0 and determinants[38] == 0)
    end)
  end)
end)
