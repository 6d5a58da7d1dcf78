local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local check, check_twice, weighted, quat = gradients.check, gradients.check_twice, gradients.weighted, mc.quat

-- For each routine: a call that reaches it, and its operands' shapes without a batch.
local function triangular(side) return function(a, b) return mc.solve_triangular(a, b, { [side] = true }) end end
local ROUTINES = {
  matmul = { mc.matmul, { 2, 3 }, { 3, 2 } },
  dot = { mc.dot, { 3 }, { 3 } },
  cross = { mc.cross, { 3 }, { 3 } },
  length = { mc.length, { 3 } },
  normalize = { mc.normalize, { 3 } },
  det = { mc.det, { 3, 3 } },
  slogdet = { mc.slogdet, { 3, 3 } },
  inverse = { mc.inverse, { 3, 3 } },
  solve = { mc.solve, { 3, 3 }, { 3, 2 } },
  solve_lower = { triangular("lower"), { 3, 3 }, { 3, 2 } },
  solve_upper = { triangular("upper"), { 3, 3 }, { 3, 2 } },
  cholesky = { mc.cholesky, { 3, 3 } },
  cholesky_solve = { mc.cholesky_solve, { 3, 3 }, { 3, 2 } },
  qr = { mc.qr, { 3, 3 } },
  svd = { mc.svd, { 3, 3 } },
  eigh = { mc.eigh, { 3, 3 } },
  transform_point = { mc.transform_point, { 4, 4 }, { 3 } },
  transform_vector = { mc.transform_vector, { 4, 4 }, { 3 } },
  compose = { mc.compose, { 3 }, { 4 }, { 3 } },
  quat_from_axis_angle = { quat.from_axis_angle, { 3 }, {} },
  quat_from_rotation_vector = { quat.from_rotation_vector, { 3 } },
  quat_from_matrix = { quat.from_matrix, { 3, 3 } },
  quat_to_matrix = { quat.to_matrix, { 4 } },
  quat_to_axis_angle = { quat.to_axis_angle, { 4 } },
  quat_mul = { quat.mul, { 4 }, { 4 } },
  quat_inverse = { quat.inverse, { 4 } },
  quat_rotate = { quat.rotate, { 4 }, { 3 } },
  quat_slerp = { quat.slerp, { 4 }, { 4 }, {} },
}

it("has a rule and a case for every routine", function()
  for name in pairs(require("mooncube.matrix.routine").rows) do
    assert.is_function(require("mooncube.gradient.matrices")[name], name)
    assert.is_table(ROUTINES[name], name)
  end
end)

local array, eye, seed = mc.array, mc.eye, 0

local function random(...)
  seed = seed + 1
  return mc.random.uniform({ ... }, { seed = seed, min = -1, max = 1 })
end

-- Positive definite from either triangle, with values that lie apart.
local function regular(n, ...)
  local shape = { ... }
  shape[#shape + 1], shape[#shape + 2] = n, n
  return random(unpack(shape)) / n + mc.linspace(1.5, 3, n):diag()
end

local function operands(case, batches)
  return matrices.list(#case - 1, function(n)
    local core, shape = case[n + 1], { unpack(batches[n] or {}) }
    if #core == 2 and core[1] == core[2] then return regular(core[1], unpack(shape)) end
    for _, extent in ipairs(core) do shape[#shape + 1] = extent end
    return random(unpack(shape))
  end)
end

local function assert_near(expected, got, tolerance)
  matrices.assert_near(expected:totable(), got:totable(), tolerance or 1e-12, 1 + expected:abs():max():item())
end

-- Finite differences along one direction, where every element would take too long.
local function check_along(f, ...)
  local loss, given = weighted(f), { ... }
  local directions = matrices.list(#given, function(n) return random(unpack(given[n].shape)) end)
  local function along(t)
    return loss(unpack(matrices.list(#given, function(n) return given[n] + directions[n] * t end)))
  end
  check_twice(along, array(0))
end

-- The rules are the same on every device. A GPU compiles each distinct expression, and the CPU's cases have over a
-- thousand, so it only repeats a batch of each routine.
devices.on_gpu("on cuda", function(device)
  before_each(function() seed = 0 end)

  for name, case in pairs(ROUTINES) do
    it("gives the CPU's gradients of " .. name, function()
      local given, seeds = operands(case, { { 5 }, { 5 }, { 5 } }), {}
      local function gradients_on(place)
        local moved = matrices.list(#given, function(n) return given[n]:to(place) end)
        local results, backward = mc.vjp(function(...) return { case[1](...) } end, unpack(moved))
        for n, result in ipairs(results) do -- in step with the result, since a vector's sign is free
          seeds[n] = seeds[n] or random(unpack(result.shape))
          results[n] = (seeds[n] * result:to("cpu")):to(place)
        end
        return { backward(results) }
      end
      local expected = gradients_on("cpu")
      for n, gradient in ipairs(gradients_on(device)) do
        assert.matches(device, gradient.device)
        assert_near(expected[n], gradient, 1e-9)
      end
    end)
  end
end)

describe("on cpu", function()
  before_each(function() seed = 0 end)

  for name, case in pairs(ROUTINES) do
    local f = case[1]
    describe(name, function()
      it("has first and second derivatives", function() check_twice(f, unpack(operands(case, {}))) end)

      it("sums over batches that broadcast", function()
        check_along(f, unpack(operands(case, { { 2, 1 }, { 3 }, {} })))
        if #case > 2 then check_along(f, unpack(operands(case, { {}, { 2 }, { 3, 1 } }))) end
      end)

      it("keeps narrow types", function()
        for dtype, tolerance in pairs({ float32 = 2e-5, float16 = 4e-3 }) do
          local narrow = matrices.list(#case - 1, function(n) return operands(case, {})[n]:astype(dtype) end)
          local wide = matrices.list(#narrow, function(n) return narrow[n]:astype("float64") end)
          local expected = { mc.grad(weighted(f))(unpack(wide)) }
          for n, gradient in ipairs({ mc.grad(weighted(f))(unpack(narrow)) }) do
            assert.equal(dtype, gradient.dtype)
            assert_near(expected[n], gradient, tolerance)
          end
        end
      end)

      it("gives nothing to a problem that is not used, even if it holds NaN", function()
        local function first_only(...)
          local results = { f(...) }
          for n, result in ipairs(results) do results[n] = result:slice(1) end
          return unpack(results)
        end
        local given = operands(case, {})
        local expected = { mc.grad(weighted(f))(unpack(given)) }
        for spoilt = 1, #given do
          local pair = { unpack(given) }
          pair[spoilt] = mc.stack({ given[spoilt], given[spoilt] * mc.nan })
          for n, gradient in ipairs({ mc.grad(weighted(first_only))(unpack(pair)) }) do
            assert_near(n == spoilt and mc.stack({ expected[n], expected[n] * 0 }) or expected[n], gradient)
          end
        end
      end)
    end)
  end

  describe("products", function()
    it("take vectors", function()
      check(mc.matmul, random(3), random(3))
      check(mc.matmul, random(3), random(2, 3, 2))
      check(mc.matmul, random(2, 2, 3), random(3))
      check(mc.matvec, random(2, 3), random(4, 3))
      check(mc.vecmat, random(4, 2), random(2, 3))
    end)

    it("take either factor transposed, small and dense", function()
      for _, size in ipairs({ { 2, 3, 4 }, { 9, 12, 10 } }) do
        local m, k, n = unpack(size)
        check_along(mc.matmul, random(m, k), random(k, n))
        check_along(function(a, b) return a:transpose():matmul(b) end, random(k, m), random(k, n))
        check_along(function(a, b) return a:matmul(b:transpose()) end, random(m, k), random(n, k))
        check_along(function(a, b) return a:transpose():matmul(b:transpose()) end, random(k, m), random(n, k))
      end
    end)

    it("take integers, one array twice, and nothing", function()
      local whole = mc.array({ { 1, 2, 3 }, { 4, -5, 6 } }, { dtype = "int8" })
      check_twice(mc.matmul, whole, random(3, 2))
      check_twice(quat.rotate, random(4), whole)
      check_twice(function(a) return a:matmul(a) end, random(2, 2))
      local _, of_b = mc.grad(function(a, b) return a:matmul(b):sum() end)(random(0, 2), random(2, 1))
      assert.same({ { 0 }, { 0 } }, of_b:totable())
    end)

    it("ignore rows that are masked out", function()
      local rows = array({ { 1, 2 }, { mc.nan, mc.inf }, { 3, 4 } })
      local gradient = mc.grad(function(w) return rows:isfinite():where(rows:matmul(w), 0):sum() end)(random(2, 2))
      assert.same({ { 4, 4 }, { 6, 6 } }, gradient:totable())
    end)

    it("store no matrix for each vector that shares one", function()
      local m, vectors = random(200, 200), random(2000, 200)
      local before = mc.stats().peak_bytes
      local gradient = mc.grad(function(a) return a:matvec(vectors):sum() end)(m)
      assert_near(vectors:sum(1):broadcast({ 200, 200 }), gradient)
      assert.is_true(mc.stats().peak_bytes - before < 2000 * 200 * 200)
    end)

    it("give a zero vector no gradient from its length or direction", function()
      for _, f in ipairs({ mc.length, mc.normalize }) do
        assert.same({ 0, 0, 0 }, mc.grad(weighted(f))(array({ 0, 0, 0 })):totable())
      end
      assert_near(array({ 0.6, 0.8 }), mc.grad(mc.length)(array({ 3e200, 4e200 })))
    end)
  end)

  it("follows dense problems", function()
    for _, f in ipairs({ mc.length, mc.normalize }) do check_along(f, random(2, 40)) end
    check_along(mc.dot, random(2, 40), random(40))
    check_along(function(a) return (a / 2):det() end, regular(9))
    for _, f in ipairs({ mc.inverse, mc.cholesky, mc.qr }) do check_along(f, regular(9, 2)) end
    for _, name in ipairs({ "solve", "solve_lower", "solve_upper", "cholesky_solve" }) do
      check_along(ROUTINES[name][1], regular(9), random(2, 9, 3))
      check_along(ROUTINES[name][1], regular(9, 2), random(9))
    end
    for _, f in ipairs({ mc.svd, mc.eigh }) do -- squared, since the signs of vectors may jump
      check_along(function(a) return unpack(matrices.list(f == mc.svd and 3 or 2, function(n)
        return select(n, f(a)) ^ 2
      end)) end, regular(9))
    end
  end)

  it("follows the functions that are made of others", function()
    check_twice(mc.outer, random(2, 2), random(3))
    check_twice(mc.ddot, random(2, 2, 3), random(2, 3))
    for _, f in ipairs({ mc.trace, mc.get_diag, mc.diag, mc.skew }) do check_twice(f, random(2, 3)) end
    for _, f in ipairs({ mc.from_rows, mc.from_columns }) do check_twice(f, random(3), random(2, 3)) end
    check_twice(mc.compose, random(3), random(4), random())
  end)

  describe("det", function()
    local function cofactors(a)
      local n = #a
      return array(matrices.build(n, n, function(i, j)
        local changed = a:astype("float64")
        changed[i] = mc.eye(n)[j]
        return changed:det():item()
      end))
    end

    it("gives cofactors at every size and rank", function()
      assert.same({ 0, 0 }, mc.grad(mc.det)(random(0, 0)).shape)
      for _, n in ipairs({ 1, 2, 3, 4, 5, 9 }) do
        check_along(mc.det, eye(n))
        for rank = math.max(n - 2, 0), n do
          local a = random(n, rank):matmul(random(rank, n))
          assert_near(cofactors(a), mc.grad(mc.det)(a), 1e-9)
          assert_near(cofactors(a), mc.grad(mc.det)(a:astype("float32")), 1e-3)
        end
      end
    end)

    it("has second derivatives where it is singular", function()
      for n = 2, 5 do check_along(mc.det, mc.stack({ random(n, n - 1):matmul(random(n - 1, n)), eye(n) })) end
      check_along(mc.det, array({ 1, 1, 0, 0 }):diag())
      check_along(mc.det, array({ 1, 2, 3, 0, 0 }):diag())
    end)
  end)

  describe("solvers", function()
    it("give zeros for a matrix that gave zeros", function()
      local pair, zero = array({ { { 2, 1 }, { 1, 3 } }, { { 1, 0 }, { 2, 0 } } }), { singular = "zero" }
      for _, f in ipairs({
        function(a) return a:inverse(zero) end,
        function(a) return a:cholesky(zero) end,
        function(a) return a:solve({ 1, 2 }, zero) end,
        function(a) return a:cholesky_solve({ 1, 2 }, zero) end,
        function(a) return a:solve_triangular({ 1, 2 }, { singular = "zero", lower = true }) end,
      }) do
        local alone = mc.grad(weighted(f))(pair[1])
        assert_near(mc.stack({ alone, alone * 0 }), mc.grad(weighted(f))(pair))
      end
      matrices.assert_raises("is singular", mc.grad(weighted(mc.inverse)), pair)
    end)

    it("ignore what is in the triangle that they do not read", function()
      local a, b = regular(3), random(3)
      local spoilt = array({ { 1, 0, 0 }, { 1, 1, 0 }, { 1, 1, 1 } }):where(a, mc.nan)
      for _, f in ipairs({ mc.cholesky_solve, triangular("lower"), function(m) return m:cholesky(), m:eigh() end }) do
        assert_near(mc.grad(weighted(f))(a, b), (mc.grad(weighted(f))(spoilt, b)))
      end
    end)

    it("let a diagonal matrix grow into either triangle", function()
      local upper = array({ { 1, 1 }, { 0, 1 } })
      for _, mask in ipairs({ upper, upper:transpose() }) do
        check_twice(function(a, b) return mask:where(a, 0):solve_triangular(b) end, eye(2), random(2))
      end
    end)
  end)

  describe("lstsq", function()
    it("follows tall, wide and batched systems, and repeated values", function()
      check_twice(mc.lstsq, random(4, 2), random(4))
      check_twice(mc.lstsq, random(2, 3), random(2, 2))
      check_twice(mc.lstsq, eye(3), random(3))
      check_along(mc.lstsq, random(2, 1, 4, 2), random(3, 4, 2))
      check_along(mc.lstsq, random(12, 9), random(2, 12, 1))
    end)

    it("follows a matrix that keeps a lower rank", function()
      check(function(l, r, b) return l:matmul(r):lstsq(b, { rcond = 1e-9 }) end, random(4, 2), random(2, 3), random(4))
      local column, b = random(3, 1), random(3)
      check_twice(function(c) return mc.concat({ c, c * 0 }, 2):lstsq(b) end, column)
    end)

    it("follows the values that rcond cuts", function()
      local function cut(a, b) return a:lstsq(b, { rcond = 0.3 }) end
      local a = array({ { 2, 0, 0 }, { 0, 1, 0 }, { 0, 0, 0.3 }, { 0, 0, 0 } }) + random(4, 3) / 20
      check_along(cut, a, random(2, 4, 2))
      check_along(cut, a:transpose(), random(3))
      check_along(cut, eye(3), random(3))
      check(cut, array({ 1, 1, 0.1, 0.1 }):diag(), random(4))
    end)
  end)

  describe("decompositions", function()
    local function only(n, f) return function(a) return (select(n, f(a))) end end
    local function cubes(f) return function(a) return (f(a) ^ 3):sum() end end
    local eigenvalues, eigenvectors, singular_values = only(1, mc.eigh), only(2, mc.eigh), only(2, mc.svd)

    local function turned(values)
      local q = random(#values, #values):qr()
      return q:matmul(array(values):diag()):matmul(q:transpose())
    end

    it("follow wide and tall matrices, and each result alone", function()
      for _, shape in ipairs({ { 4, 2 }, { 2, 4 }, { 1, 3 }, { 3, 1 }, { 1, 1 } }) do
        for _, f in ipairs({ mc.qr, only(1, mc.qr), only(2, mc.qr), mc.svd, only(1, mc.svd), singular_values,
          only(3, mc.svd) }) do
          check_along(f, random(2, unpack(shape)))
        end
      end
      for _, f in ipairs({ eigenvalues, eigenvectors }) do check_along(f, regular(3)) end
      for _, shape in ipairs({ { 11, 9 }, { 9, 11 } }) do
        check_along(mc.qr, random(unpack(shape)))
        check_along(function(a) return only(1, mc.svd)(a):matmul(only(3, mc.svd)(a)) end, random(unpack(shape)))
      end
    end)

    it("follow values that repeat, and the vectors of the others", function()
      for _, a in ipairs({ eye(3), turned({ 1, 1, 2 }), eye(3) * 0 }) do
        check(cubes(eigenvalues), a)
        check(cubes(singular_values), a)
      end
      check(function(a) return eigenvectors(a):slice({}, 3) ^ 2 end, turned({ 1, 1, 2 }))
      check(function(a) return only(1, mc.svd)(a):slice({}, 1) ^ 2 end, turned({ 2, 0, 0 }):slice({}, { 1, 2 }))
    end)

    it("give zeros where nothing uses them, in second derivatives too", function()
      for _, f in ipairs({ mc.qr, mc.svd, eigenvectors }) do
        check_along(function(a) return f(mc.stack({ a, eye(3) * a:slice(1, 1) * 0 })):slice(1) ^ 2 end, regular(3))
      end
    end)
  end)

  describe("quaternions", function()
    it("come from any matrix, by each of the four rows", function()
      for _, diagonal in ipairs({ { 1, 1, 1 }, { 1, -1, -1 }, { -1, 1, -1 }, { -1, -1, 1 } }) do
        local noise = random(3, 3) / 3
        check_along(quat.from_matrix, array(diagonal):diag() + mc.stack({ noise, -noise }))
      end
    end)

    it("interpolate between equal, opposite and close turns, and beyond them", function()
      local q = random(4)
      for _, other in ipairs({ q, -q, q * 3, q + random(4) * 1e-9, q + random(4) * 1e-3, q + random(4) * 0.1 }) do
        check_along(quat.slerp, q, other, array({ 0, 0.3, 1, -2.5 }))
      end
    end)

    it("turn by no angle, and give a zero axis no gradient", function()
      check_twice(quat.from_axis_angle, random(3), array(0))
      assert.same({ 0, 0, 0 }, mc.grad(weighted(quat.from_axis_angle))(array({ 0, 0, 0 }), array(1)):totable())
    end)
  end)
end)
