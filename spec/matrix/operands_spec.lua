-- Layouts, batches, empty operands and refusals.
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local near, raises = matrices.assert_near, matrices.assert_raises

-- Each gives count x n x n matrices, from 2 count x 2n x 2n.
local VIEWS = {
  block = function(a, count, n) return a:slice({ 2, count + 1 }, { 2, n + 1 }, { 2, n + 1 }) end,
  strided = function(a) return a:slice({ 1, -1, 2 }, { 1, -1, 2 }, { 1, -1, 2 }) end,
  transposed = function(a, count, n) return a:slice({ 1, count }, { 1, n }, { 1, n }):copy():eval():transpose() end,
  flipped = function(a, count, n) return a:slice({ 1, count }, { 1, n }, { 1, n }):flip(2):flip(3) end,
  backwards = function(a, count, n) return a:slice({ 1, count }, { 1, n }, { 1, n }):copy():eval():flip(1) end,
  repeated = function(a, count, n) return a:slice(1, { 1, n }, { 1, n }):copy():eval():broadcast({ count, n, n }) end,
  lazy = function(a, count, n) return a:slice({ 1, count }, { 1, n }, { 1, n }) * 2 end,
}

local CALLS = {
  function(a) return a:matmul(a) end, mc.inverse, mc.det, mc.cholesky, mc.length, mc.eigh,
  function(a) return a:solve(a:slice({}, {}, { 1, 1 })) end, function(a) return select(2, a:svd()) end,
  function(a) return select(2, a:qr()) end,
}

devices.each(function(device)
  local function zeros(...) return mc.zeros({ ... }, { device = device }) end
  local function uniform(...) return mc.random.uniform({ ... }, { seed = 3, device = device }) end

  for name, view in pairs(VIEWS) do
    it(("reads %s operands as it does their copies, and leaves them alone"):format(name), function()
      for _, n in ipairs({ 3, 17 }) do
        local count = matrices.batch_for(n)
        local parent = (uniform(2 * count, 2 * n, 2 * n) + n * mc.eye(2 * n, 2 * n, { device = device })):eval()
        local numbers = view(parent, count, n):totable()
        for _, call in ipairs(CALLS) do
          local a = view(parent, count, n)
          near(call(mc.array(numbers, { device = device })):totable(), call(a):totable(), n <= 8 and 0 or 1e-13)
          near(numbers, a:totable(), 0)
        end
      end
    end)
  end

  it("broadcasts batches", function()
    for _, n in ipairs({ 2, 17 }) do
      local a, b = uniform(3, 1, n, n) + n * mc.eye(n, n, { device = device }), uniform(13, n, 1)
      local as, bs, products, solutions = a:totable(), b:totable(), a:matmul(b):totable(), a:solve(b):totable()
      near(matrices.build(3, 13, function(i, j) return matrices.product(as[i][1], bs[j]) end), products, 1e-14)
      local restored = matrices.build(3, 13, function(i, j) return matrices.product(as[i][1], solutions[i][j]) end)
      near({ bs, bs, bs }, restored, 1e-14)
    end
  end)

  it("finds the first singular matrix of a large batch", function()
    local count = 300007
    local numbers = mc.arange(1, count, 1, { device = device })
    local a = (numbers % 100000):reshape({ count, 1, 1 }) * mc.eye(4, 4, { device = device })
    raises("matrix 100000 of the batch of shape {300007} is singular", mc.inverse, a)
    assert.is_true(a:inverse({ singular = "zero" }):eq(a:eq(0):where(0, 1 / a)):all())
  end)

  it("gives a result too large for the cache the bits of its matrices alone", function()
    for _, case in ipairs({ { 2, "float32" }, { 3, "float32" }, { 4, "float32" }, { 2, "float64" } }) do
      local n, dtype = unpack(case)
      local few = mc.random.normal({ 3, n, n }, { seed = n, dtype = dtype, device = device })
      local copies = math.ceil(2 ^ 24 / #few:tobytes()) + 1
      local many = few:broadcast({ copies, 3, n, n }):copy():eval()
      assert.is_true(many:inverse():eq(few:inverse()):all())
    end
  end)

  it("takes empty batches and empty matrices", function()
    for _, shape in ipairs({ { 0, 3, 3 }, { 0, 17, 17 }, { 2, 0, 0 } }) do
      local a = zeros(unpack(shape))
      for _, result in ipairs({ a:matmul(a), a:inverse(), a:solve(a), a:cholesky(), a:cholesky_solve(a), a:normalize(),
        a:solve_triangular(a), a:lstsq(a), (a:qr()), (a:svd()), (select(2, a:eigh())), a:get_diag():diag() }) do
        assert.same(shape, result.shape)
      end
    end
    assert.same({ { 0, 0 } }, zeros(1, 0):matmul(zeros(0, 2)):totable())
    assert.same({ 0, 0 }, zeros(0, 2):lstsq(zeros(0)):totable())
    local none = zeros(0, 0)
    assert.same({ 1, 0, 0 }, { none:det():item(), none:trace():item(), none:ddot(none):item() })
    assert.equal(0, zeros(0):length():item())
    local u, s, vt = zeros(3, 0):svd()
    assert.same({ { 3, 0 }, { 0 }, { 0, 0 } }, { u.shape, s.shape, vt.shape })
  end)

  it("names both shapes of a mismatch", function()
    for _, name in ipairs({ "matmul", "matvec", "vecmat", "dot", "cross", "ddot", "solve", "cholesky_solve", "lstsq",
      "solve_triangular", "transform_point", "transform_vector", "from_rows", "from_columns" }) do
      raises("{3, 3} and {4, 5}", mc[name], zeros(3, 3), zeros(4, 5))
      raises(name .. ": ", mc[name], zeros(3, 3), zeros(4, 5))
    end
    for _, name in ipairs({ "matmul", "dot", "cross", "outer", "ddot", "solve", "lstsq", "from_rows" }) do
      raises("{2, 3, 3} and {4, 3, 3}", mc[name], zeros(2, 3, 3), zeros(4, 3, 3))
    end
    for _, name in ipairs({ "det", "inverse", "cholesky", "eigh" }) do
      raises(name .. ": expected shape {..., n, n}, got {2, 3}", mc[name], zeros(2, 3))
    end
    for _, name in ipairs({ "qr", "svd", "trace", "get_diag", "skew" }) do raises("{4}", mc[name], zeros(4)) end
  end)

  it("refuses unknown options and what is no array", function()
    local a = mc.eye(2, 2, { device = device })
    raises("singular", mc.inverse, a, { singular = "nan" })
    raises("tf23", mc.matmul, a, a, { tf23 = true })
    raises("rcond must not be negative", mc.lstsq, a, a, { rcond = -1 })
    raises("takes no options", mc.dot, a, a, 1)
    raises("expected an array as argument 2, got nil", mc.solve, a)
    raises("matmul: ", mc.matmul, a, "b")
  end)
end)

devices.on_gpu("with a GPU", function(device)
  it("refuses operands on two devices", function()
    raises("cuda", mc.matmul, mc.eye(2, 2, { device = "cpu" }), mc.eye(2, 2, { device = device }))
  end)
end)
