local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local EPSILON, list, near, product = matrices.EPSILON, matrices.list, matrices.assert_near, matrices.product
local transpose, diagonal = matrices.transpose, matrices.diagonal

local SHAPES = { { 5, 2 }, { 2, 5 }, { 17, 9 }, { 3, 40 }, { 32, 8 }, { 16, 16 } }
for _, n in ipairs(matrices.SIZES) do SHAPES[#SHAPES + 1] = { n, n } end

-- Descending values: spread, graded past the precision, repeated, of rank one, with one zero, all zero, huge and tiny.
local function spectra(n, dtype)
  local huge = ({ float16 = 100, float32 = 1e30, float64 = 1e300 })[dtype]
  local function of(fn) return list(n, fn) end
  return {
    matrices.spectrum(n, 10), matrices.spectrum(n, EPSILON[dtype] ^ -2), of(function() return 2 end),
    of(function(i) return i == 1 and 1 or 0 end), of(function(i) return n - i end), of(function() return 0 end),
    of(function(i) return huge / i end), of(function(i) return (1 + 1 / i) / huge end),
  }
end

local function assert_orthonormal(q, tolerance) near(matrices.identity(#q[1]), product(transpose(q), q), tolerance) end

local function assert_svd(a, as, tolerance)
  local u, s, vt = a:svd()
  assert.same({ a.dtype, a.dtype, a.dtype }, { u.dtype, s.dtype, vt.dtype })
  u, s, vt = u:totable(), s:totable(), vt:totable()
  for i, matrix in ipairs(as) do
    near(matrix, product(u[i], diagonal(s[i]), vt[i]), tolerance, s[i][1])
    assert_orthonormal(u[i], tolerance)
    assert_orthonormal(transpose(vt[i]), tolerance)
    for j, value in ipairs(s[i]) do assert.is_true(value >= (s[i][j + 1] or 0)) end
  end
  return s
end

devices.each(function(device)
  matrices.each_case(device, SHAPES, function(dtype, shape)
    local m, n = unpack(shape)
    local p, most = math.min(m, n), math.max(m, n)
    local kinds, count = spectra(p, dtype), m * n <= 256 and 35 or 8
    local tolerance = (dtype == "float16" and 4 or 8 * most) * EPSILON[dtype]
    local function values_of(i) return kinds[(i - 1) % #kinds + 1] end

    it(("gives the SVD and QR of %dx%d in %s, of any rank and scale"):format(m, n, dtype), function()
      local random = Random.new(m + n)
      local a, as = matrices.array(list(count, function(i)
        return matrices.with_singular_values(random, m, n, values_of(i))
      end), dtype, device)
      local s, q, r = assert_svd(a, as, tolerance), a:qr()
      q, r = q:totable(), r:totable()
      for i = 1, count do
        near(values_of(i), s[i], tolerance)
        near(as[i], product(q[i], r[i]), tolerance, values_of(i)[1])
        assert_orthonormal(q[i], tolerance)
        assert.equal(p, #r[i])
        for row = 1, p do
          assert.is_true(r[i][row][row] >= 0 and matrices.largest({ unpack(r[i][row], 1, row - 1) }) == 0)
        end
      end
    end)

    if m == n then
      it(("gives the eigenvectors of %dx%d in %s, from the lower triangle"):format(n, n, dtype), function()
        local random, expected, whole = Random.new(n), {}, {}
        local a = matrices.array(list(count, function(i)
          expected[i] = list(n, function(j) return values_of(i)[j] * random:pick({ 1, -1 }) end)
          table.sort(expected[i])
          whole[i] = matrices.with_eigenvalues(random, expected[i])
          return matrices.build(n, n, function(row, column) return column > row and 0 / 0 or whole[i][row][column] end)
        end), dtype, device)
        local values, vectors = a:eigh()
        values, vectors = values:totable(), vectors:totable()
        for i = 1, count do
          near(expected[i], values[i], tolerance)
          near(whole[i], product(vectors[i], diagonal(values[i]), transpose(vectors[i])), tolerance, values_of(i)[1])
          assert_orthonormal(vectors[i], tolerance)
        end
      end)
    end
  end)

  it("gives the SVD of a quarter turn, -I, diag(1, -1) and 2I", function()
    local cases = { { { 0, -1 }, { 1, 0 } }, diagonal({ -1, -1 }), diagonal({ 1, -1 }), diagonal({ 2, 2 }) }
    for _, dtype in ipairs({ "float32", "float64" }) do
      local s = assert_svd(matrices.array(cases, dtype, device), cases, 4 * EPSILON[dtype])
      assert.same({ { 1, 1 }, { 1, 1 }, { 1, 1 }, { 2, 2 } }, s)
    end
  end)

  it("gives NaN for a matrix that is not finite, and spares its neighbours", function()
    for _, n in ipairs({ 3, 17 }) do
      local as = list(3, function() return matrices.identity(n) end)
      as[1][n][1], as[3][1][1] = 0 / 0, math.huge
      local a = matrices.array(as, "float32", device)
      local ones = list(n, function() return 1 end)
      for _, values in ipairs({ (select(2, a:svd())), (a:eigh()), select(2, a:qr()):get_diag() }) do
        assert.same({ true, false, true }, values:isfinite():logical_not():any(-1):totable())
        near(ones, values:totable()[2], 1e-6)
      end
    end
  end)

  it("decomposes a batch of matrices with over a million rows, or columns #slow", function()
    local rows = 2 ^ 20 + 3
    local a = mc.random.normal({ 2, rows, 3 }, { seed = 5, device = device })
    local function is_small(difference) assert.is_true(difference:abs():max() < 1e-9) end
    local identity = mc.eye(3, { device = device })
    local q, r = a:qr()
    is_small(q:matmul(r) - a)
    is_small(q:transpose():matmul(q) - identity)
    is_small(r:slice({}, 3, { 1, 2 }))
    for _, matrix in ipairs({ a, a:transpose() }) do
      local u, s, vt = matrix:svd()
      is_small((u * s:unsqueeze(-2)):matmul(vt) - matrix)
      is_small(u:transpose():matmul(u) - identity)
      is_small(vt:matmul(vt:transpose()) - identity)
    end
  end)

  describe("lstsq", function()
    local function places(count, dtype) return mc.arange(0, count - 1, 1, { dtype = dtype, device = device }) end

    local function fit(columns, y)
      local a = mc.stack(columns, 2)
      local x = a:lstsq(y)
      assert.equal(y.dtype, x.dtype)
      if #y < 1e6 then assert.same(x:totable(), a:lstsq(y, { async = true }):wait():totable()) end
      return x:totable()
    end

    for count, offset in pairs({ [3000] = 500, [9e6] = 5 }) do
      it(("fits a line to %d points in float32%s"):format(count, count > 1e6 and " #slow" or ""), function()
        local x = places(count, "float32")
        near({ 2, offset }, fit({ x, x:ones_like() }, 2 * x + offset), 1e-6)
      end)
    end

    it("does not depend on the units of the columns", function()
      local x = places(6, "float64")
      local found = fit({ x * 1e-30, x * x * 1e30, x:ones_like() }, 3 * x + x * x - 2)
      near({ 3, 1, -2 }, { found[1] * 1e-30, found[2] * 1e30, found[3] }, 1e-12)
    end)

    it("gives the shortest solution where columns depend on each other to within rounding", function()
      for dtype, tolerance in pairs({ float32 = 1e-5, float64 = 1e-9 }) do
        for _, count in ipairs({ 5, 1e5 }) do
          local x = (places(count, dtype) * 0.37):sin()
          local one, is_up = x:ones_like(), x:gt(0.5):astype(dtype)
          near({ 1, 0.3, 4, 0 }, fit({ x, x * 0.3, one, one * 0 }, 1.09 * x + 4), tolerance)
          near({ 2, 3, -1 }, fit({ one, is_up, 1 - is_up }, 1 + 4 * is_up), tolerance)
        end
      end
    end)
  end)

  for _, shape in ipairs({ { 5, 2, 2 }, { 2, 5, 2 }, { 4, 4, 2 }, { 40, 9, 9 }, { 17, 40, 5 } }) do
    local m, n, rank = unpack(shape)
    it(("gives the shortest least-squares solution of %dx%d of rank %d"):format(m, n, rank), function()
      local random, values = Random.new(m), matrices.spectrum(rank, 100)
      local u, v = matrices.orthonormal(random, m, rank), matrices.orthonormal(random, n, rank)
      local a = matrices.array(product(u, diagonal(values), transpose(v)), "float64", device)
      local b = matrices.random(random, m, 1)
      local function solution(cutoff)
        local reciprocals = list(rank, function(i) return values[i] > cutoff and 1 / values[i] or 0 end)
        return product(v, diagonal(reciprocals), transpose(u), b)
      end
      near(solution(0), a:lstsq(b):totable(), 1e-11)
      near(transpose(solution(0.02))[1], a:lstsq(transpose(b)[1], { rcond = 0.02 }):totable(), 1e-11)
    end)
  end
end)
