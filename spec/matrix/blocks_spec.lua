-- Batches on a GPU: decompositions with a block for each matrix, and float16 products.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local ffi = require "ffi"
local files = require "spec.support.files"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"
local process = require "spec.support.process"

local EPSILON, near, product = matrices.EPSILON, matrices.assert_near, matrices.product
local transpose, diagonal = matrices.transpose, matrices.diagonal

describe("a block's decompositions, a thread at a time #nosanitize", function()
  -- A loop whose turns depended on each other would give other bits backward.
  local SOURCE = [[
    enum { M = %d, N = %d, HEIGHT = M + M %% 2 + N };
    #define MC_SHORT_BUILD
    #define REAL %s
    #define TYPED(name) name##_%s
    static int backward;
    #define MC_TOGETHER(i, count) for (int i = backward ? (count) - 1 : 0; i >= 0 && i < (count); i += 1 - 2 * backward)
    #define MC_ANYONE(flag) (flag)
    #include "kernels/common/linalg/block_decompositions.h"
    bool decompose_in_block(int routine, int direction, void *a, void *vector, void *b, void *vt) {
      static bool (*const routines[])(mc_block) = {mc_block_geqrf, mc_block_orgqr, mc_block_gesvd, mc_block_syevd};
      static REAL table[HEIGHT][WIDTH];
      static mc_block_notes notes;
      memset(table, -1, sizeof table);
      memset(&notes, -1, sizeof notes);
      backward = direction;
      return routines[routine]((mc_block){a, vector, b, vt, table, &notes});
    }
  ]]
  local GEQRF, ORGQR, GESVD, SYEVD = 0, 1, 2, 3
  ffi.cdef "bool decompose_in_block(int, int, void *, void *, void *, void *);"

  -- Gives a function from a routine, a matrix and a vector to the four operands afterwards.
  local function compile(m, n, dtype)
    local path, real = files.temp_dir() .. "/block", dtype == "float32" and "float" or "double"
    files.write(path .. ".c", SOURCE:format(m, n, real, dtype))
    process.check({ "cc", "-w", "-shared", "-fPIC", "-I.", path .. ".c", "-o", path .. ".so", "-lm" })
    local library = ffi.load(path .. ".so")
    local function run(direction, routine, matrix, given)
      local a, vector, b, vt = unpack(matrices.list(4, function() return ffi.new(real .. "[?]", (m + n) * n) end))
      for place = 0, m * n - 1 do a[place] = matrix[place % m + 1][math.floor(place / m) + 1] end
      for place, value in ipairs(given or {}) do vector[place - 1] = value end
      assert.is_true(library.decompose_in_block(routine, direction, a, vector, b, vt))
      local function read(data, rows)
        return matrices.build(rows, n, function(i, j) return data[(j - 1) * rows + i - 1] end)
      end
      return { read(a, m), read(vector, 1)[1], read(b, m), read(vt, n) }
    end
    return function(...)
      local results = run(0, ...)
      near(results, run(1, ...), 0)
      return unpack(results)
    end
  end

  for _, case in ipairs({ { 17, 17, "float32" }, { 18, 18, "float64" }, { 41, 6, "float32" }, { 3, 12, "float64" } }) do
    local m, n, dtype = unpack(case)
    it(("takes %dx%d in %s, of any rank"):format(m, n, dtype), function()
      local decompose, random, p = compile(m, n, dtype), Random.new(m), math.min(m, n)
      local tolerance = 8 * math.max(m, n) * EPSILON[dtype]
      local function assert_orthonormal(q) near(matrices.identity(n), product(transpose(q), q), tolerance) end
      local function of(fn) return matrices.list(p, fn) end
      for _, values in ipairs({
        matrices.spectrum(p, 10), matrices.spectrum(p, EPSILON[dtype] ^ -2), of(function() return 2 end),
        of(function(i) return i == 1 and 1 or 0 end), of(function(i) return p - i end), of(function() return 0 end),
      }) do
        local a = matrices.with_singular_values(random, m, n, values)
        local packed, scales = decompose(GEQRF, a)
        local r = matrices.build(p, n, function(i, j) return i <= j and packed[i][j] or 0 end)
        near(product(transpose(a), a), product(transpose(r), r), tolerance, values[1] ^ 2)
        if m >= n then
          local q = decompose(ORGQR, packed, scales)
          near(a, product(q, r), tolerance, values[1])
          assert_orthonormal(q)
          local _, s, u, vt = decompose(GESVD, a)
          near(values, s, tolerance)
          near(a, product(u, diagonal(s), vt), tolerance, values[1])
          assert_orthonormal(u)
          assert_orthonormal(vt)
        end
        if m == n then
          local expected = of(function(i) return values[i] * random:pick({ 1, -1 }) end)
          table.sort(expected)
          a = matrices.with_eigenvalues(random, expected)
          local lower = matrices.build(n, n, function(i, j) return j > i and 0 or a[i][j] end)
          local vectors, found = decompose(SYEVD, lower)
          near(expected, found, tolerance)
          near(a, product(vectors, diagonal(found), transpose(vectors)), tolerance, values[1])
          assert_orthonormal(vectors)
        end
      end
    end)
  end
end)

devices.on_gpu("a batch", function(device)
  local function on_host(...)
    if ... then return (...):to("cpu"):astype("float64"), on_host(select(2, ...)) end
  end

  local function assert_small(difference, tolerance) assert.is_true(difference:abs():le(tolerance):all()) end

  local function assert_orthonormal(q, tolerance)
    assert_small(q:transpose():matmul(q) - mc.eye(q.shape[3], { device = "cpu" }), tolerance)
  end

  -- Tables that just fit in shared memory, and that do not.
  for _, case in ipairs({ { 64, 64, "float32" }, { 75, 75, "float64" }, { 11, 250, "float32" } }) do
    local m, n, dtype = unpack(case)
    it(("of %dx%d in %s is decomposed at once, and a NaN spoils only its own matrix"):format(m, n, dtype), function()
      local a = mc.random.uniform({ 9, m, n }, { seed = m, dtype = dtype, device = "cpu" }) - 0.5
      a[2] = 1
      if m == n then a = (a + a:transpose()):eval() end
      local given, tolerance = a:copy(), 8 * n * EPSILON[dtype]
      given:set(9, 2, 1, mc.nan)
      given, a = given:to(device), a:slice({ 1, 8 }):astype("float64")
      local function finite(...)
        if not ... then return end
        assert.is_true((...)[9]:isnan():all())
        return (...):slice({ 1, 8 }), finite(select(2, ...))
      end
      local expected = select(2, a:svd())
      local scaled = tolerance * expected:slice({}, { 1, 1 }):unsqueeze(3)

      local u, s, vt = finite(on_host(given:svd()))
      assert_small((s - expected):unsqueeze(3), scaled)
      assert_small((u * s:unsqueeze(2)):matmul(vt) - a, scaled)
      assert_orthonormal(u, tolerance)
      assert_orthonormal(vt:transpose(), tolerance)
      local q, r = finite(on_host(given:qr()))
      assert_small(q:matmul(r) - a, scaled)
      assert_orthonormal(q, tolerance)
      assert.is_true(r:get_diag():ge(0):all())
      if m ~= n then return end
      local values, vectors = finite(on_host(given:eigh()))
      assert_small((values - a:eigh()):unsqueeze(3), scaled)
      assert_small((vectors * values:unsqueeze(2)):matmul(vectors:transpose()) - a, scaled)
      assert_orthonormal(vectors, tolerance)
    end)
  end

  it("of 40 matrices of side 300 is factored and solved", function()
    local x = mc.random.normal({ 40, 300, 300 }, { seed = 1, device = device })
    local identity = mc.eye(300, { device = device })
    local a = (x:matmul(x:transpose()) / 300 + identity):eval()
    assert_small(a:matmul(a:inverse()) - identity, 1e-11)
    assert_small(a:matmul(a:cholesky():cholesky_solve(x)) - x, 1e-11)
  end)

  -- Sums of small whole numbers are exact in float32, but not in float16.
  it("of float16 products is rounded once, in any view", function()
    local function integers(...)
      return mc.random.integers({ ... }, { seed = ..., min = 0, max = 3, device = "cpu" }):astype("float16"):to(device)
    end
    for _, pair in ipairs({
      { integers(64, 4096), integers(4096, 72) },
      { integers(8, 16384), integers(16384, 8) }, -- which cuBLAS splits along the sum
      { integers(9, 16390), integers(16390, 3) },
      { integers(3, 1501, 17):transpose(), integers(2, 1, 19, 1501):transpose() },
      { integers(5, 12, 1503):slice({}, { 2, 12 }, { 2, 1502 }), integers(1501, 13) },
      { integers(1, 3001), integers(3001, 33) },
      { integers(33, 3001), integers(4, 3001, 1) },
    }) do
      local found, expected = mc.matmul(pair[1], pair[2]), mc.matmul(on_host(unpack(pair))):astype("float16")
      assert.equal("float16", found.dtype)
      assert.same(expected:totable(), found:totable())
    end
  end)

  it("of short rows is summed, whatever their length", function()
    for _, length in ipairs({ 4, 8, 16, 20, 36, 68, 132 }) do
      local rows = mc.random.integers({ 1001, length }, { seed = length, max = 99, device = "cpu" }):astype("float32")
      assert.same(rows:sum(2):totable(), rows:to(device):sum(2):totable())
    end
  end)
end)
