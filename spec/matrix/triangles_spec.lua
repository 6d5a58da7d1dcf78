local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local EPSILON, list, near, product = matrices.EPSILON, matrices.list, matrices.assert_near, matrices.product

local function fill_above(a, value)
  return matrices.build(#a, #a, function(i, j) return j > i and value or a[i][j] end)
end

devices.each(function(device)
  matrices.each_case(device, device == "cpu" and matrices.SIZES or { 1, 3, 4, 8, 9, 17, 40 }, function(dtype, n)
    it(("factors and substitutes %dx%d in %s, from one triangle"):format(n, n, dtype), function()
      local random, count, tolerance = Random.new(n), matrices.batch_for(n), 8 * n * EPSILON[dtype]
      local function array(make) return matrices.array(list(count, make), dtype, device) end
      local _, as = array(function() return matrices.with_eigenvalues(random, matrices.spectrum(n, 4)) end)
      local b, bs = array(function() return matrices.random(random, n, 2) end)
      local ls = array(function(i) return fill_above(as[i], 0 / 0) end):cholesky():totable()
      local l = array(function(i) return fill_above(ls[i], 0 / 0) end)
      local both = l:cholesky_solve(b):totable()
      local lower = l:solve_triangular(b, { lower = true }):totable()
      local upper = l:transpose():solve_triangular(b, { upper = true }):totable()
      for i = 1, count do
        assert.same(fill_above(ls[i], 0), ls[i])
        assert.is_true(ls[i][n][n] > 0)
        near(as[i], product(ls[i], matrices.transpose(ls[i])), tolerance)
        near(bs[i], product(as[i], both[i]), tolerance)
        near(bs[i], product(ls[i], lower[i]), tolerance)
        near(bs[i], product(matrices.transpose(ls[i]), upper[i]), tolerance)
      end
    end)
  end)

  matrices.each_case(device, { 4, 17 }, function(dtype, n)
    it(("names the %dx%d of %s that is not positive definite, or singular"):format(n, n, dtype), function()
      local corners = { [2] = 0 / 0, [34] = -1, [36] = 0 }
      local function with_corner(corner, rest)
        return matrices.diagonal(list(n, function(j) return j == n and corner or rest end))
      end
      local a = matrices.array(list(37, function(i) return with_corner(corners[i] or 4, 4) end), dtype, device)
      matrices.assert_raises("cholesky: matrix 34 of the batch of shape {37} is not positive definite", mc.cholesky, a)
      local factors = a:cholesky({ singular = "zero" }):totable()
      for i = 3, 37 do assert.same(with_corner(nil, corners[i] and 0 or 2), factors[i]) end
      assert.is_true(factors[2][n][n] ~= factors[2][n][n])
      local ones, zeros = list(n, function() return 1 end), list(n, function() return 0 end)
      for _, name in ipairs({ "solve_triangular", "cholesky_solve" }) do
        matrices.assert_raises(name .. ": matrix 36 of the batch of shape {37} is singular", mc[name], a, ones)
        assert.same(zeros, mc[name](a, ones, { singular = "zero" }):totable()[36])
      end
    end)
  end)

  it("finds the triangle, or asks for it", function()
    local l, b = mc.array({ { 2, 0 }, { 1, 4 } }, { device = device }), { 4, 8 }
    assert.same({ 2, 1.5 }, l:solve_triangular(b):totable())
    assert.same({ 1, 2 }, l:transpose():solve_triangular(b):totable())
    assert.same({ 2, 2 }, l:solve_triangular(b, { lower = false }):totable())
    assert.same({ 2, 1.5 }, l:solve_triangular(b, { upper = false }):totable())
    matrices.assert_raises("both sides of the diagonal", mc.solve_triangular, l + 1, b)
    matrices.assert_raises("cannot both be true", mc.solve_triangular, l, b, { lower = true, upper = true })
  end)
end)
