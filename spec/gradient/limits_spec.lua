-- Gradients where eigenvalues or singular values repeat, against closed forms and central differences.
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local check, weighted, quat, raises = gradients.check, gradients.weighted, mc.quat, matrices.assert_raises

local function polar(a)
  local u, _, vt = a:svd()
  return u:matmul(vt)
end

local function of_matrix(f)
  return function(a)
    local w, v = a:eigh()
    return (v * f(w):unsqueeze(-2)):matmul(v:transpose())
  end
end

local function singular_values(a) return (select(2, a:svd())) end
local function eigenvectors(a) return (select(2, a:eigh())) end
local function misfit(a) return ((a - polar(a)) ^ 2):sum() end

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { device = device, dtype = dtype }) end
  local function eye(m, n) return mc.eye(m, n or m, { device = device }) end
  local function random(seed, ...)
    return mc.random.uniform({ ... }, { seed = seed, min = -1, max = 1, device = device })
  end

  local function turned(values)
    local q = random(9, #values, #values):qr()
    return q:matmul(array(values):diag()):matmul(q:transpose())
  end

  local function assert_near(expected, got, tolerance)
    matrices.assert_near(expected:totable(), got:totable(), tolerance or 1e-9, expected:abs():max():item() + 1e-3)
  end

  -- The gradient of the sum of `c` times a symmetric matrix, for its lower triangle.
  local function folded(c)
    local places = mc.arange(1, #c, 1, { device = device })
    return places:unsqueeze(2):gt(places):where(c + c:transpose(), c * eye(#c))
  end

  local function second(f, a, direction) return mc.grad(function(x) return (mc.grad(f)(x) * direction):sum() end)(a) end

  describe("the polar factor", function()
    it("has its gradient at a multiple of the identity, of any shape, size and type", function()
      for _, a in ipairs({ eye(2), eye(3), eye(4, 2), eye(2, 4), eye(10) }) do
        assert_near(a * 2, mc.grad(misfit)(a * 2))
        local narrow = mc.grad(misfit)((a * 2):astype("float32"))
        assert.equal("float32", narrow.dtype)
        assert_near(a * 2, narrow, 1e-6)
      end
      assert_near(eye(3) * 2, mc.grad(misfit)((eye(3) * 2):astype("float16")), 1e-3)
      assert_near(eye(3) * 2e20, mc.grad(misfit)(eye(3) * 1e20))
    end)

    it("keeps its digits as the values part", function()
      local c = random(1, 3, 3)
      local function loss(a) return (polar(a) * c):sum() end
      for _, gap in ipairs({ 0, 1e-14, 1e-11, 1e-7, 1e-5, 1e-3 }) do
        local s, q = array({ 1, 1 + gap, 2 }), random(9, 3, 3):qr()
        local within = q:transpose():matmul(c):matmul(q)
        local expected = q:matmul((within - within:transpose()) / (s + s:unsqueeze(2))):matmul(q:transpose())
        assert_near(expected, mc.grad(loss)(turned(s:totable())), 1e-8)
        assert_near(expected, mc.grad(loss)(turned(s:totable()):astype("float32")), 5e-4)
      end
    end)

    it("follows a batch in which some matrices are degenerate, at several scales", function()
      local batch = mc.stack({ random(1, 3, 3), eye(3), turned({ 2, 2, 5 }) * 1e3, random(2, 3, 3) })
      assert_near(2 * (batch - polar(batch)), mc.grad(misfit)(batch))
      check(polar, batch:take({ 1, 2 }))
    end)

    it("is flat at a minimum, and has its curvature there", function()
      local d = random(1, 3, 3)
      assert_near(eye(3) * 0, mc.grad(misfit)(eye(3)))
      assert_near(eye(3) * 0, mc.grad(function(a) return ((a - polar(a)) ^ 4):sum() end)(eye(3)))
      assert_near(eye(3) * 0, mc.grad(function(a) return (polar(a) ^ 2):sum() end)(eye(3)), 1e-8)
      assert_near(d + d:transpose(), second(misfit, eye(3), d), 1e-7)
      assert_near(2 * d - (d - d:transpose()) / 2, second(misfit, eye(3) * 2, d), 1e-7)
    end)

    it("follows the nearest rotation to a flat matrix, but not a factor that flips there", function()
      local function rotation(a)
        local u, _, vt = a:svd()
        return (u * mc.concat({ array({ 1, 1 }), u:matmul(vt):det():reshape({ 1 }) })):matmul(vt)
      end
      check(rotation, turned({ 2, 1, 0 }))
      raises("there is no gradient here", mc.grad(weighted(polar)), turned({ 2, 1, 0 }))
    end)
  end)

  describe("a function of a symmetric matrix", function()
    local c = random(1, 3, 3)
    local function loss(f) return function(a) return (of_matrix(f)(a) * c):sum() end end

    it("has the slope of the function, also where no gradient reaches the vectors", function()
      assert_near(folded(c) * math.exp(2), mc.grad(loss(mc.exp))(eye(3) * 2))
      assert_near(folded(c), mc.grad(loss(mc.exp))(eye(3) * 0))
      assert_near(folded(c) / 4, mc.grad(loss(mc.sqrt))(turned({ 4, 4, 4 })))
      local function corner(a) return of_matrix(mc.log)(a):slice(2, 1) end
      assert_near(array({ { 0, 0 }, { 1, 0 } }), mc.grad(corner)(eye(2)))
      check(of_matrix(mc.exp), turned({ 1, 1, 2 }))
    end)

    it("may bend sharply", function()
      local sharp = loss(function(w) return (w + 1e-5) ^ -0.5 end)
      local a = array({ 0, 0, 1 }):diag()
      assert_near(folded(c):block(1, 1, 2, 2) * -0.5 * 1e-5 ^ -1.5, mc.grad(sharp)(a):block(1, 1, 2, 2), 1e-6)
    end)

    it("may take its values from the matrix again", function()
      assert_near(folded(c), mc.grad(function(lower)
        local a = lower:mul_or_zero(folded(eye(3) * 0 + 1):ne(0))
        a = a + a:transpose() - a * eye(3)
        local v = eigenvectors(a)
        return ((v * (v * a:matmul(v)):sum(1)):matmul(v:transpose()) * c):sum()
      end)(eye(3)))
    end)

    it("follows values that the arguments cannot part, or can hardly", function()
      check(function(x) return of_matrix(mc.exp)(x * eye(3)) end, array(0.5))
      check(function(x) return of_matrix(mc.exp)(x:outer(x)) end, random(2, 4))
      check(function(x) return eigenvectors(x:outer(x)):slice({}, 4) ^ 2 end, random(2, 4))
      check(function(l, r) return singular_values(l:matmul(r)):sum() end, random(2, 4, 1), random(3, 1, 3))
      for _, size in ipairs({ 0, 1e-20, 1e-9 }) do
        assert_near(folded(c), mc.grad(function(x) return loss(mc.log)(eye(3) + x) end)(random(2, 3, 3) * size), 1e-8)
      end
    end)

    it("has second derivatives, mixed ones too", function()
      local d = random(2, 3, 3)
      local function symmetric(a) return (a + a:transpose()) / 2 end
      local function by_values(a) return loss(function(w) return w ^ 3 end)(symmetric(a)) end
      local function by_products(a) return (symmetric(a):matmul(symmetric(a)):matmul(symmetric(a)) * c):sum() end
      for _, a in ipairs({ eye(3), turned({ 1, 1, 2 }), turned({ 1, 1 + 1e-6, 2 }) }) do
        assert_near(second(by_products, a, d), second(by_values, a, d), 1e-7)
      end
      local function slope(k) return (mc.grad(loss(function(w) return (w * k):exp() end))(eye(3)) * d):sum() end
      assert_near((folded(c) * d):sum() * 2 * math.exp(1), mc.grad(slope)(array(1)), 1e-7)
    end)
  end)

  it("gives sums over the values their first and second derivatives", function()
    local d = random(1, 3, 3)
    local function squares(f) return function(a) return ((f(a) - 1) ^ 2):sum() end end
    local function nuclear(a) return singular_values(a):sum() end
    assert_near(eye(3), mc.grad(function(a) return a:eigh():sum() end)(turned({ 2, 2, 2 })))
    assert_near(eye(4, 3), mc.grad(nuclear)(eye(4, 3)))
    assert_near(folded(eye(3) * 0 + 1) * d * 2, second(squares(mc.eigh), eye(3), d), 1e-7)
    assert_near(d + d:transpose(), second(squares(singular_values), eye(3), d), 1e-7)
    assert_near((d - d:transpose()) / 4, second(nuclear, eye(3) * 2, d), 1e-7)
    for _, f in ipairs({ singular_values, function(a) return (select(2, a:qr())) end }) do
      assert_near(2 * d, second(function(a) return (f(a) ^ 2):sum() end, eye(3) * 0, d), 1e-7)
    end
  end)

  it("raises where there is no derivative", function()
    for _, a in ipairs({ eye(3), turned({ 1, 1, 1 }), turned({ 1, 1, 1 }):astype("float32"), eye(10) }) do
      raises("eigenvalues of eigh repeat", mc.grad(function(x) return eigenvectors(x):slice(1, -1) ^ 2 end), a)
      raises("singular values of svd", mc.grad(weighted(function(x) return (x:svd()) end)), a)
    end
    raises("eigh", mc.grad(function(a) return a:eigh():slice(3) end), turned({ 1, 2, 2 }))
    raises("eigh", mc.grad(function(a)
      local w, v = a:eigh()
      return (w * v:slice(1) ^ 4):sum() - (v:slice(1) ^ 4):sum() -- its slope depends on the direction
    end), eye(2))
    for _, a in ipairs({ turned({ 2, 1, 0 }), eye(3, 2) * 0 }) do
      raises("svd", mc.grad(function(x) return singular_values(x):sum() end), a)
    end
    local dependent = random(1, 3, 1):matmul(random(2, 1, 2))
    raises("svd", mc.grad(weighted(polar)), dependent)
    for _, a in ipairs({ dependent, dependent * 0 }) do raises("qr are dependent", mc.grad(weighted(mc.qr)), a) end
    local function top_squared(a) return a:eigh():slice(2) ^ 2 end
    assert_near(eye(2) * 0, mc.grad(top_squared)(eye(2) * 0))
    raises("eigh", second, top_squared, eye(2) * 0, random(1, 2, 2))
  end)

  it("keeps the kinks of other arguments, and names a value that is not finite", function()
    local of_a, of_p = mc.grad(function(a, p) return misfit(a) + p:abs():sum() end)(eye(2) * 2, array({ 0, -1 }))
    assert_near(eye(2) * 2, of_a)
    assert_near(array({ 1, -1 }), of_p)
    raises("the function gives nan", mc.grad(misfit), mc.stack({ eye(2), eye(2) * mc.nan }))
  end)

  it("calls the function once, and lets the result of vjp be used again", function()
    local calls = 0
    local _, back = mc.vjp(function(a)
      calls = calls + 1
      return { polar(a), a:sum() }
    end, eye(3))
    for seed = 1, 2 do
      local c = random(seed, 3, 3)
      assert_near((c - c:transpose()) / 2 + 1, back({ c, 1 }))
    end
    assert.equal(1, calls)
  end)

  it("takes a limit through networks, least squares and indexing", function()
    local layers = { { weights = random(1, 4, 3), activation = "tanh" }, { weights = random(2, 2, 4) } }
    check(function(a, b)
      local r = polar(a:take({ 2, 1, 3 }):roll(1, 2))
      return mc.mlp(r, layers), mc.concat({ r, a }):lstsq(b), r:flatten():cumsum()
    end, eye(3), random(3, 6))
  end)

  it("takes a limit through volumes, but not through a mesh", function()
    local field = random(1, 4, 4, 4)
    check(function(a, data)
      local r, scan = polar(a), mc.volume(data * a:sum())
      local p = r:matvec({ 1.2, 1.4, 0.7 })
      return scan:smooth(0.7):at(p:slice(1), p:slice(2), p:slice(3)), scan:resample({ spacing = 1.5 }).data
    end, eye(3), field:slice({ 1, 3 }, { 1, 3 }, { 1, 2 }))
    raises("cannot pass through a mesh", mc.grad(function(a)
      return mc.marching_cubes(field + polar(a):sum() / 9, 0):area()
    end), eye(3))
  end)

  describe("in a kernel", function()
    local energy = mc.kernel(function(a, scale, total)
      local m = a[mc.tid()]
      local u, _, vt = m:svd()
      local rest = m - u:matmul(vt)
      mc.atomic_add(total, 1, scale * rest:ddot(rest))
    end)
    local function total(a)
      local sum = mc.zeros({ 1 }, { dtype = a.dtype, device = device })
      energy:launch({ #a }, a, 0.5, sum)
      return sum:sum()
    end

    it("the polar factor has its gradient", function()
      local batch = mc.stack({ eye(2) * 2, random(1, 2, 2), eye(2) })
      assert_near(batch - polar(batch), mc.grad(total)(batch))
      assert_near(batch - polar(batch), mc.grad(total)(batch:astype("float32")), 1e-6)
    end)

    it("a vector that is not determined raises", function()
      local corner = mc.kernel(function(a, out) out[1] = select(2, a:eigh())[1][1] end)
      raises("eigenvalues of eigh repeat", mc.grad(function(a)
        local out = array({ 0 })
        corner:launch({ 1 }, a, out)
        return out:sum()
      end), eye(2))
    end)

    it("a rotation vector has its gradient at zero, either way", function()
      local turn = mc.kernel(function(w, out)
        out[1], out[2] = quat.from_rotation_vector(w), quat.from_axis_angle(w, w:length())
      end)
      for _, w in ipairs({ array({ 0, 0, 0 }), random(1, 3) }) do
        check(function(x)
          local out = mc.zeros({ 2, 4 }, { device = device })
          turn:launch({ 1 }, x, out)
          return out
        end, w)
      end
    end)
  end)

  it("follows a turn through no turn at all", function()
    local zero = array({ 0, 0, 0 })
    for _, w in ipairs({ zero, random(1, 3) * 1e-9, random(1, 3) * 0.2, random(1, 3) * 9 }) do
      gradients.check_twice(quat.from_rotation_vector, w)
    end
    for _, axis in ipairs({ mc.pos, mc.normalize }) do
      local function turn(w) return quat.from_axis_angle(axis(w), w:length()) end
      assert_near(mc.grad(weighted(quat.from_rotation_vector))(zero), mc.grad(weighted(turn))(zero))
    end
    raises("from_rotation_vector", mc.grad(weighted(quat.from_axis_angle)), zero, array(0))
  end)
end)
