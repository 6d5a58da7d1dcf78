local assert_close = require "spec.support.assert_close"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local METHODS, EXACT = { "cg", "bicgstab" }, { tolerance = 1e-13 }

-- Three diagonals, of which the middle one may be an array.
local function band(n, below, middle, above, device)
  local all = mc.arange(1, n, 1, { device = device })
  local first, rest = all:slice({ 1, n - 1 }), all:slice({ 2, n })
  local function part(rows, columns, values) return mc.sparse_matrix(rows, columns, values, { n, n }) end
  return part(rest, first, below) + part(all, all, middle) + part(first, rest, above)
end

local function residual_of(a, x, b)
  return ((b - a:matvec(x:astype("float64"))):length() / b:astype("float64"):length()):item()
end

devices.each(function(device)
  local function array(nested) return mc.array(nested, { device = device }) end
  local function noise(...) return mc.random.normal({ ... }, { seed = 2, device = device }) end
  local function narrow(a) return a:with_values(a.values:astype("float32")) end

  for _, name in ipairs(METHODS) do
    local solve, above = mc[name], name == "cg" and -1 or -0.3
    local function system(n) return band(n, -1, 2.1, above, device), noise(n) end

    describe(name, function()
      it("reports the residual that its result has", function()
        local a, b = system(700)
        for _, case in ipairs({ { a, b, 1e-8 }, { -a, b, 1e-8 }, { narrow(a), b:astype("float32"), 1e-4 } }) do
          local x, report = solve(case[1], case[2])
          assert.same({ case[2].dtype, device, true }, { x.dtype, x.device:match("%a+"), report.converged })
          assert.is_true(report.residual <= case[3] and report.iterations < 100)
          assert.near(residual_of(case[1], x, case[2]), report.residual, report.residual / 100)
        end
      end)

      it("gives a function's system the same bits, in any shape, and leaves it its arguments", function()
        local a, b = system(60)
        local seen, buffer = {}, mc.zeros({ 6, 10 }, { device = device })
        local x = solve(function(v)
          seen[#seen + 1] = { v, v:copy():eval() }
          return buffer:assign(a:matvec(v:flatten()):reshape({ 6, 10 }))
        end, b:reshape({ 6, 10 }))
        assert_close(solve(a, b), x:flatten(), 0)
        assert_close(seen[2][2], seen[2][1], 0)
        assert_close(x:flatten(), solve(a:todense(), b), 1e-7)
      end)

      it("stops after `iterations`, and does nothing once it has converged", function()
        local a, b = system(300)
        local x, report = solve(a, b)
        assert_close(x, solve(a, b, { iterations = report.iterations }), 0)
        local early, short = solve(a, b, { iterations = 5 })
        assert.same({ false, 5 }, { short.converged, short.iterations })
        assert.near(residual_of(a, early, b), short.residual, 1e-12)
        assert.same({ converged = false, iterations = 0, residual = 1 }, select(2, solve(a, b, { iterations = 0 })))
        assert.equal(0, select(2, solve(a, b, { start = x })).iterations)
        assert.is_true(select(2, solve(a, b, { start = early })).iterations < report.iterations)
      end)

      it("needs fewer iterations with each better preconditioner", function()
        local weights = mc.exp(2 * noise(80, 1, 1))
        local chain = band(80, -0.01, 0, -0.01, device)
        local is_diagonal = chain.rows:eq(chain.columns):reshape({ #chain.rows, 1, 1 })
        local own = (1 + weights:take(chain.rows)) * array({ { 10, 9 }, { name == "cg" and 9 or 9.5, 10 } })
        local a = chain:with_values(is_diagonal:where(own, chain.values:reshape(is_diagonal.shape)))
        local b, diagonal, counts = noise(80, 2), a:get_diag():reshape({ 80, 2 }), {}
        for n, preconditioner in ipairs({ false, "jacobi", "block_jacobi", function(r) return r / diagonal end }) do
          local x, report = solve(a, b, { preconditioner = preconditioner or nil })
          assert.is_true(residual_of(a, x:flatten(), b:flatten()) < 1.01e-8)
          counts[n] = report.iterations
        end
        assert.is_true(counts[1] > counts[2] and counts[2] > counts[3], table.concat(counts, " "))
        assert.near(counts[2], counts[4], 1)
      end)

      it("solves for a b of any size, of zeros or of nothing", function()
        local a, b = system(20)
        for _, factor in ipairs({ 2 ^ 900, 2 ^ -900 }) do
          assert_close(solve(a, b), solve(a, b * factor) / factor, 0)
        end
        local x, report = solve(a, b * 0, { start = 1 })
        assert.same({ 0, { converged = true, iterations = 0, residual = 0 } }, { x:abs():max():item(), report })
        assert.same({ 0 }, solve(mc.sparse_matrix({}, {}, array({}), { 0, 0 }), array({})).shape)
        assert.same({ 0.5 }, solve(mc.sparse_matrix(1, 1, array(2), { 1, 1 }), { 1 }):totable())
      end)

      it("does not take a residual that has drifted for the true one", function()
        local a, b = narrow(band(200, -1, 2, -1, device)), noise(200):astype("float32")
        fails("since rounding in float32 allows no better", solve, a, b, { tolerance = 1e-7 })
        local x, report = solve(a, b, { tolerance = 1e-7, iterations = 1e5 })
        assert.is_false(report.converged)
        assert.near(residual_of(a, x, b), report.residual, report.residual / 100)
        a, b = system(20)
        assert.is_true(select(2, solve(a, b, { tolerance = 0, iterations = 1e5 })).residual < 1e-14)
      end)

      it("runs as a job", function()
        local a, b = system(50)
        local expected, report = solve(a, b, { preconditioner = "jacobi", start = 1 })
        local job = solve(a, b, { preconditioner = "jacobi", start = 1, async = true })
        a.values:assign(0)
        assert_close(expected, job:wait(), 0)
        assert.same(report, select(2, job:wait()))
        job = solve(a, b, { async = true })
        fails("broke down", job.wait, job)
        fails("async needs sparse matrices", solve, mc.neg, b, { async = true })
      end)

      it("has gradients for the matrix and b, of the first and second order", function()
        gradients.check_twice(function(middle, b)
          return (solve(band(3, -1, 4 + middle, above, device), b, { tolerance = 1e-13, preconditioner = "jacobi" }))
        end, noise(3), noise(3) + 1)
      end)

      it("has gradients for what a function reads, as that was then", function()
        gradients.check_twice(function(weights, x)
          local own
          local function apply(v) return own * v - v:roll(1) + above * v:roll(-1) end
          for step = 1, 2 do
            own = 3 + step * weights ^ 2
            x = solve(apply, x, { tolerance = 1e-13, preconditioner = function(r) return r / own end })
          end
          return x
        end, noise(3), noise(3) + 1)
      end)

      it("has a converged gradient after a good start", function()
        local a, b = system(40)
        local options = { start = solve(a, b, EXACT), iterations = 1 }
        local gradient = mc.grad(function(own) return solve(a, own, options):sum() end)(b)
        assert_close(solve(a:transpose(), b:ones_like(), EXACT), gradient, 1e-6)
      end)

      it("names what is wrong", function()
        local a, b = system(6)
        fails("b must be one vector of 6", solve, a, noise(6, 2))
        fails("must be square", solve, mc.sparse_matrix(1, 1, array(1), { 6, 2 }), b)
        fails("b holds a NaN or an infinity", solve, a, b / 0)
        fails("holds a NaN or an infinity, or overflows", solve, a * (0 / 0), b)
        fails("the start must have the shape of b", solve, a, b, { start = noise(5) })
        fails("the function must give an array", solve, function() end, b)
        fails("the function's result must have the shape of b", solve, mc.sum, b)
        fails("its own fault", solve, function() error("its own fault") end, b)
        fails('unknown preconditioner "ilu"', solve, a, b, { preconditioner = "ilu" })
        fails("needs a sparse matrix", solve, mc.neg, b, { preconditioner = "jacobi" })
        fails("the diagonal is zero in row 2", solve, band(2, 1, { 1, 0 }, 1, device), { 1, 1 },
          { preconditioner = "jacobi" })
        fails("tolerance must be 0 or more", solve, a, b, { tolerance = -1 })
        fails("broke down after 0 iterations", solve, a * 0, b)
        assert.error_matches(function() solve(band(2, 1, 1, 1, device), { 1, 0 }) end, "broke down.*at a residual of")
      end)
    end)
  end

  it("says when cg's matrix is not of its kind", function()
    fails("symmetric and definite", mc.cg, band(30, -1, 0.5, -1, device), noise(30))
    fails("did not converge to 1e-08 after 300 iterations", mc.cg, band(30, -2, 2.1, 1, device), noise(30))
  end)

  it("restarts BiCGSTAB where its shadow residual fails", function()
    local a, b = band(30, -1, 2, 0, device), mc.zeros({ 30 }, { device = device }):set(1, 1)
    assert_close(0.5 ^ mc.arange(1, 30), mc.bicgstab(a, b, EXACT), 1e-12)
    assert_close(mc.array({ 0, 1 }), mc.bicgstab({ { 0, 1 }, { 1, 0 } }, array({ 1, 0 }), EXACT), 1e-12)
  end)

  it("differentiates through a kernel that is the matrix #nosanitize", function()
    local kernel = mc.kernel(function(weights, v, out)
      local i = mc.tid()
      out[i] = (3 + weights[i] ^ 2) * v[i] - v[i % #v + 1]
    end)
    gradients.check(function(weights, b)
      return (mc.bicgstab(function(v)
        local out = v:zeros_like()
        kernel:launch(#v, weights, v, out)
        return out
      end, b, EXACT))
    end, noise(3), noise(3) + 1)
  end)

  it("gives the bits of the rows when it has repacked a matrix into diagonals", function()
    local n = 4200
    local all, few = mc.arange(1, n, 1, { device = device }), mc.arange(1, n - 300, 1, { device = device })
    local function at(rows, columns, values) return mc.sparse_matrix(rows, columns, values, { n, n }) end
    local far = at(few, few + 300, noise(n - 300) / 8)
    local symmetric = band(n, -1, 4 + noise(n):abs(), -1, device) + far + far:transpose()
    for _, case in ipairs({
      { mc.cg, symmetric }, { mc.cg, narrow(symmetric), at(all, all, 1 + all / n) },
      { mc.bicgstab, symmetric + at(n, n - 300, array(0.5)) }, { mc.bicgstab, band(n, -1, 3, -1, device) + far },
      { mc.bicgstab, symmetric + at(all, all:flip(), 0.1) },
      -- float32 holds the first of these, and all but the last entry of the second
      { mc.cg, band(n, -1, 2.5, -1, device) }, { mc.cg, band(n, -1, 2.5, -1, device) + at(n, n, array(0.1)) },
    }) do
      local solve, a, inverse = unpack(case)
      local function by_rows(matrix) return matrix and function(v) return matrix:matvec(v) end end
      local b, options = noise(n):astype(a.dtype), { tolerance = 0, iterations = 10 }
      options.preconditioner = inverse and narrow(inverse)
      local x, report = solve(a, b, options)
      options.preconditioner = by_rows(options.preconditioner)
      assert.equal(10, report.iterations)
      assert_close(solve(by_rows(a), b, options), x, 0)
    end
  end)

  it("gives the bits of one thread on the CPU", function()
    local a, b = band(70000, -1, 2.5, -1, "cpu"), mc.random.normal(70000, { seed = 1, device = "cpu" })
    for _, name in ipairs(METHODS) do
      local threads = mc.set_threads(1)
      local expected, report = mc[name](a, b)
      mc.set_threads(3)
      local x, other = mc[name](a:to(device), b:to(device))
      mc.set_threads(threads)
      assert_close(expected, x, 0)
      assert.same(report, other)
    end
  end)
end)
