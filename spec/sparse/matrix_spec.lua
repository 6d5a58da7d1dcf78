local Random = require "spec.support.random"
local assert_close = require "spec.support.assert_close"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end
  local function noise(...) return mc.random.normal({ ... }, { seed = 5, device = device }) end

  -- Small whole numbers, so that every sum is exact.
  local function integers(random, ...)
    return mc.random.integers({ ... }, { min = -4, max = 4, seed = random:integer(1, 1e6), device = device })
      :astype("float64")
  end

  -- A sparse matrix, and the same added up in plain Lua.
  local function random_pair(random, m, n, count, block)
    local height, width = block and block[1] or 1, block and block[2] or 1
    local rows = matrices.list(count, function() return random:chance(0.3) and m or random:integer(1, m) end)
    local columns = matrices.list(count, function() return random:integer(1, n) end)
    local values = integers(random, count, height, width)
    local dense = matrices.build(m * height, n * width, function() return 0 end)
    for entry, numbers in ipairs(values:totable()) do
      for i = 1, height do
        for j = 1, width do
          local line, column = dense[(rows[entry] - 1) * height + i], (columns[entry] - 1) * width + j
          line[column] = line[column] + numbers[i][j]
        end
      end
    end
    return mc.sparse_matrix(rows, columns, block and values or values:flatten(), { m, n }), array(dense)
  end

  local function product(a, b) return (a:unsqueeze(-1) * b:unsqueeze(-3)):sum(-2) end

  for seed, case in ipairs({
    { 1, 1, 3 }, { 7, 4, 0 }, { 9, 13, 20 }, { 520, 40, 3000 }, { 3, 2500, 6000 }, { 5, 5, 12, { 2, 2 } },
    { 100, 6, 200, { 3, 3 } }, { 4, 7, 15, { 3, 2 } }, { 6, 3, 9, { 1, 4 } }, { 2, 2, 0, { 2, 2 } },
  }) do
    local m, n, count, block = unpack(case)
    it(("is like the dense %dx%d of %d %s"):format(m, n, count, block and "blocks" or "values"), function()
      local random = Random.new(seed)
      local a, dense = random_pair(random, m, n, count, block)
      local height, width = unpack(dense.shape)
      assert.same({ { m, n }, block, device, "float64" }, { a.shape, a.block, a.device:match("%a+"), a.dtype })
      assert_close(dense, a:todense(), 0)
      assert_close(dense:transpose(), a:transpose():todense(), 0)
      assert_close(dense:get_diag(), a:get_diag(), 0)

      local wide = integers(random, 2, 6, 2 * width):slice({}, {}, { -1, 1, -2 }):transpose()
      local expected, narrow = product(dense, wide), a:with_values(a.values:astype("float32"))
      assert_close(expected, a:matmul(wide), 0)
      assert_close(expected[2], mc.matmul(a, wide[2]), 0)
      assert_close(expected:transpose(), a:matvec(wide:transpose()), 0)
      for _, matrix in ipairs({ a, narrow }) do
        local got = matrix:matvec(wide:slice(1, {}, 3):astype("float32"))
        assert.equal(matrix.dtype, got.dtype)
        assert_close(expected:slice(1, {}, 3), got, 0)
      end
      assert.same({ height, 0 }, a:matmul(integers(random, width, 0)).shape)

      local b, other = random_pair(random, n, 3, 8, block and { block[2], 2 })
      assert_close(product(dense, other), a:matmul(b):todense(), 0)
      b, other = random_pair(random, m, n, 5, block)
      assert_close(2 * dense - other / 4, (2 * a - b / 4):todense(), 0)
      assert_close(2 * dense, (a * array(3) + -a):todense(), 0)
      assert_close(dense, a:to("cpu"):to(device):todense(), 0)
    end)
  end

  it("lists its entries in order, and adds repeats in the order given", function()
    local values = array({ 1e20, 1e20, 1, -1e20, -1e20, 1, 5 })
    local a = mc.sparse_matrix({ 2, 1, 2, 2, 1, 1, 2 }, { 1, 3, 1, 1, 3, 3, 2 }, values, { 2, 3 })
    assert.same({ { 1, 2, 2 }, { 3, 1, 2 }, { 1, 0, 5 } },
      { a.rows:totable(), a.columns:totable(), a.values:totable() })
    assert.matches("^sparse matrix of shape {2, 3} on %S+, with 3 entries in float64$", tostring(a))
  end)

  it("broadcasts indices and values of any type", function()
    local nodes, spring = array({ { 1, 2 }, { 2, 3 } }, "uint8"), array({ { 1, -1 }, { -1, 1 } }, "int8")
    local a = mc.sparse_matrix(nodes:unsqueeze(-1), nodes:unsqueeze(-2), spring, { 3, 3 })
    assert.same({ { 1, -1, 0 }, { -1, 2, -1 }, { 0, -1, 1 } }, a:todense():totable())
    assert.equal("float64", a.dtype)
    assert.equal("float32", mc.sparse_matrix(nodes, nodes, array(1, "float16"), { 3, 3 }).dtype)
    assert.same({ 1, 2, 1 }, mc.sparse_matrix(nodes, nodes, 1, { 3, 3 }):get_diag():totable())
  end)

  it("takes vectors with a row for each block", function()
    local a = mc.sparse_matrix({ 3 }, { 2 }, array({ { { 1, 2 }, { 3, 4 } } }), { 3, 2 })
    assert.same({ { 0, 0 }, { 0, 0 }, { 21, 43 } }, a:matvec({ { 7, 7 }, { 1, 10 } }):totable())
  end)

  it("may have no rows or no columns", function()
    local a = mc.sparse_matrix({}, {}, array({}), { 0, 3 })
    assert.same({ { 0 }, { 0, 3 }, { 0 } }, { a:matvec({ 1, 2, 3 }).shape, a:todense().shape, a:get_diag().shape })
    assert.same({ 0, 0, 0 }, a:transpose():matvec(array({})):totable())
  end)

  it("owns its values, and follows writes to them", function()
    local values = array({ 1, 2 })
    local a = mc.sparse_matrix({ 1, 2 }, { 2, 1 }, values, { 2, 2 })
    local turned, other = a:transpose(), a:with_values(values)
    values[1], a.values[2] = 8, 9
    assert.same({ { 1, 9 }, { 2, 1 }, { 1, 2 } },
      { a.values:totable(), turned.values:totable(), other.values:totable() })
    assert.same({ 9, 1 }, a:transpose():matvec({ 1, 1 }):totable())
  end)

  it("has gradients for values and operands", function()
    local rows, columns = { 1, 3, 1, 2, 1 }, { 2, 1, 2, 2, 1 }
    gradients.check_twice(function(values, x)
      local a = mc.sparse_matrix(rows, columns, values, { 3, 2 })
      return a:matmul(x), a:matvec(x[1]), a:get_diag(), (a:transpose():matmul(a) * x[1]:sum()):todense()
    end, noise(5), noise(2, 2))
    gradients.check(function(values, x)
      local a = mc.sparse_matrix(rows, columns, values, { 3, 2 })
      return a:matvec(x), a:transpose():todense(), a:get_diag(), a:to("cpu").values:to(device)
    end, noise(5, 2, 3), noise(2, 3))
  end)

  it("is an argument with a gradient for its values", function()
    local a = mc.sparse_matrix({ 1, 2 }, { 2, 1 }, array({ 1, 2 }), { 2, 2 })
    assert.same({ 7, 5 }, mc.grad(function(own) return own:matvec({ 5, 7 }):sum() end)(a).values:totable())
  end)

  it("names what is wrong", function()
    local one = array({ 1 })
    fails("index 3 is out of range, on axis 1 of shape {2, 4}", mc.sparse_matrix, { 3 }, { 1 }, one, { 2, 4 })
    fails("index 0 is out of range, on axis 2", mc.sparse_matrix, { 1 }, { 0 }, one, { 2, 4 })
    fails("index 1.5 is not a whole number", mc.sparse_matrix, { 1.5 }, { 1 }, one, { 2, 4 })
    fails("do not go together", mc.sparse_matrix, { 1, 2 }, { 1, 2, 3 }, one, { 2, 4 })
    fails("or two more for blocks", mc.sparse_matrix, { 1 }, { 1 }, noise(2, 2), { 2, 4 })
    fails("the shape must be {rows, columns}", mc.sparse_matrix, { 1 }, { 1 }, one)
    fails("the number of rows must be at most", mc.sparse_matrix, { 1 }, { 1 }, one, { 2 ^ 31, 1 })
    fails("at most 2147483646 numbers each way", mc.sparse_matrix, { 1 }, { 1 }, noise(1, 2, 2), { 1, 2 ^ 30 })
    fails("at most 2147483646 rows, columns and values", mc.sparse_matrix, one:broadcast({ 2 ^ 31 }), 1, 1, { 1, 1 })

    local a = mc.sparse_matrix({ 1 }, { 1 }, one, { 2, 4 })
    fails("expected vectors of 4 for the sparse matrix of shape {2, 4}", a.matvec, a, { 1, 2 })
    fails("expected 4 rows", a.matmul, a, noise(2, 4))
    fails("cannot multiply", a.matmul, a, a)
    fails("for the matrix product use matmul", function() return a * a end)
    fails("do not go together", function() return a + a:transpose() end)
    fails('"shape" cannot be set', function() a.shape = { 1, 1 } end)
    a.values = noise(3)
    fails("a number or a block for each of 1 entries", a.todense, a)
  end)
end)
