-- What is particular to large matrices: views, tiles, failures, and OpenBLAS as a guest.
local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

local function product_by_sums(a, b) return (a:unsqueeze(-1) * b:unsqueeze(-3)):sum(-2) end

local function assert_close(expected, actual, tolerance)
  assert.same(expected.shape, actual.shape)
  assert.near(0, (expected - actual):abs():max():item(), tolerance)
end

for _, dtype in ipairs({ "float32", "float64" }) do
  devices.each(function(device)
    local where = { dtype = dtype, device = device }
    local tolerance = dtype == "float32" and 1e-4 or 1e-12
    local seed = 0

    -- Small whole numbers, whose products are exact.
    local function whole(...)
      seed = seed + 1
      return mc.random.integers({ ... }, { seed = seed, min = -9, max = 9, device = device }):astype(dtype):eval()
    end

    local function positive_definite(count, n)
      local x = whole(count, n, n)
      return (product_by_sums(x, x:transpose()) / (32 * n) + mc.eye(n, where)):eval()
    end

    describe("a large product in " .. dtype, function()
      it("takes any view", function()
        local views = {
          function(m, n) return whole(m, n) end,
          function(m, n) return whole(n, m):transpose() end,
          function(m, n) return whole(m + 3, n + 5):slice({ 2, m + 1 }, { 3, n + 2 }) end,
          function(m, n) return whole(m, 2 * n):slice({}, { 1, -1, 2 }):flip(1) end,
          function(m, n) return whole(1, n):broadcast({ m, n }) end,
          function(m, n) return whole(3, m, n) end,
          function(m, n) return whole(n, 3, m):permute({ 2, 3, 1 }) end,
          function(m, n) return whole(2, 1, m, n):flip(1) end,
        }
        for _, size in ipairs({ { 11, 13, 17 }, { 1, 40, 35 }, { 35, 40, 1 }, { 1, 40, 1 }, { 35, 1, 40 } }) do
          for _, left in ipairs(views) do
            for _, right in ipairs(views) do
              local a, b = left(size[1], size[2]), right(size[2], size[3])
              assert_close(product_by_sums(a:to("cpu"), b:to("cpu")), mc.matmul(a, b):to("cpu"), 0)
            end
          end
        end
      end)

      it("copies no transposed, block or broadcast view", function()
        local a, b = whole(600, 16):transpose(), whole(4, 700, 20):slice({}, { 1, 600 }, { 1, 16 })
        assert.is_true(cost(function() return mc.matmul(a, b) end).bytes < 16 * 600 * 2)
      end)

      it("is whole when threads share it", function()
        local threads = mc.set_threads(3)
        finally(function() mc.set_threads(threads) end)
        for _, size in ipairs({ { 150, 130, 170 }, { 1100, 1000, 1 }, { 1, 1000, 1100 } }) do
          local a, b = whole(size[2], size[1]):transpose(), whole(size[2], size[3])
          assert_close(product_by_sums(a, b), mc.matmul(a, b), 0)
        end
      end)
    end)

    describe("a large factorisation in " .. dtype, function()
      it("solves alone, in a batch, and with one matrix for a batch", function()
        for _, counts in ipairs({ { 1, 1 }, { 3, 3 }, { 1, 3 } }) do
          local a, b = positive_definite(counts[1], 40), whole(counts[2], 40, 2) / 9
          local l = mc.cholesky(a)
          assert_close(a, product_by_sums(l, l:transpose()), tolerance)
          assert_close(b, product_by_sums(a, mc.cholesky_solve(l, b)), tolerance)
          a = a:flip(2) -- which needs pivoting
          assert_close(b, product_by_sums(a, mc.solve(a, b)), tolerance)
          assert_close(b, product_by_sums(a, product_by_sums(mc.inverse(a), b)), tolerance)
        end
      end)

      it("decomposes tall, wide and symmetric matrices", function()
        for _, a in ipairs({ whole(2, 40, 11) / 9, whole(2, 11, 40) / 9 }) do
          local q, r = mc.qr(a)
          assert_close(a, product_by_sums(q, r), tolerance)
          for k = 1, 11 do assert.is_true(r:get(2, k, k) > 0) end
          local u, s, vt = mc.svd(a)
          assert_close(a, product_by_sums(u * s:unsqueeze(2), vt), tolerance)
        end
        local a = positive_definite(2, 40)
        local spoiled = a:copy()
        spoiled:set(1, 2, 30, mc.nan)
        local values, vectors = mc.eigh(spoiled)
        assert_close(a, product_by_sums(vectors * values:unsqueeze(2), vectors:transpose()), tolerance)
      end)

      it("finds rank-deficient matrices, and not badly scaled ones", function()
        for _, n in ipairs({ 9, 12, 33, 70 }) do
          local deficient = product_by_sums(whole(6, n, n - 1), whole(6, n - 1, n))
          assert.is_false(mc.inverse(deficient, { singular = "zero" }):any())
          local a = positive_definite(1, n)[1]
          local scales = 10 ^ mc.linspace(-12, 12, n, where)
          assert_close(mc.inverse(a), mc.inverse(a * scales) * scales:unsqueeze(2), tolerance)
        end
      end)

      it("zeroes only the matrices that fail, and names the first", function()
        local a = positive_definite(4, 40)
        a[3][7] = 0
        for _, routine in ipairs({ mc.inverse, mc.cholesky }) do
          assert.error_matches(function() routine(a) end, "%f[%d]3%f[%D]")
          local result = routine(a, { singular = "zero" })
          assert.is_false(result[3]:any())
          assert_close(routine(a[4]), result[4], tolerance)
        end
      end)

      it("gives NaN for only the matrices that are not finite", function()
        local a = positive_definite(3, 40)
        a:set(1, 5, 2, mc.nan)
        a:set(3, 5, 2, mc.inf)
        for _, routine in ipairs({ mc.inverse, mc.cholesky, mc.qr, mc.svd, mc.eigh }) do
          for _, result in ipairs({ routine(a) }) do
            assert.is_true(result[1]:isnan():all() and result[2]:isfinite():all() and result[3]:isnan():all())
          end
        end
      end)

      it("keeps a determinant in range on the way", function()
        local large = dtype == "float32" and 2 ^ 100 or 2 ^ 900
        local a = mc.eye(12, where)
        for k = 1, 12 do a:set(k, k, k <= 6 and large or 1 / large) end
        a[1] = a[1] * 3
        assert.equal(3, mc.det(a):item())
        assert.equal(-3, mc.det(a:roll(1, 1)):item())
      end)
    end)
  end)
end

describe("OpenBLAS", function()
  local PRELUDE = [[
    local ffi, mc = require "ffi", require "mooncube"
    local function solves(n)
      local a = mc.random.normal({ n, n }, { seed = 1 })
      return mc.allclose(mc.matmul(a, mc.inverse(a)), mc.eye(n), { atol = 1e-8 })
    end
    local function count_threads()
      local status = assert(io.open("/proc/self/status"))
      local count = status:read("*a"):match("Threads:%s*(%d+)")
      status:close()
      return count
    end
  ]]

  local function output_of(script, env)
    local command = { "sh", "-c", 'ulimit -s 512 && exec "$@" 2>&1', "sh", process.luajit, "-e", PRELUDE .. script }
    return process.check(command, { env = env })
  end

  it("keeps to the thread limit, and leaves the environment alone", function()
    assert.equal("1 8 nil", output_of([[
      mc.set_threads(1)
      assert(solves(300))
      io.write(count_threads(), " ", os.getenv("OPENBLAS_NUM_THREADS"), " ", tostring(os.getenv("OPENBLAS_CORETYPE")))
    ]], { OPENBLAS_NUM_THREADS = "8", OPENBLAS_CORETYPE = false }))
  end)

  it("runs threads from a small stack, and after a fork", function()
    assert.equal("0 true", output_of([[
      ffi.cdef "int fork(void); int waitpid(int, int *, int); void _exit(int); unsigned alarm(unsigned);"
      mc.set_threads(2)
      assert(solves(300))
      local child = ffi.C.fork()
      if child == 0 then
        ffi.C.alarm(30)
        ffi.C._exit(solves(300) and 0 or 1)
      end
      local status = ffi.new("int[1]", -1)
      ffi.C.waitpid(child, status, 0)
      io.write(status[0], " ", tostring(solves(300)))
    ]]))
  end)

  it("uses the processor's best kernels, unless the user chooses", function()
    if not process.check({ "cat", "/proc/cpuinfo" }):find(" avx2 ") then return pending("needs AVX2") end
    local function kernels(chosen)
      local said = output_of("assert(solves(20))", { OPENBLAS_CORETYPE = chosen, OPENBLAS_VERBOSE = "2" })
      return said:match("Core: (%w+)")
    end
    assert.is_true(({ Haswell = true, SkylakeX = true })[kernels(false)])
    assert.equal("Nehalem", kernels("Nehalem"))
  end)

  it("leaves the threads of the host's own OpenBLAS alone #nosanitize", function()
    assert.equal("2", output_of([[
      ffi.cdef "int openblas_get_num_threads(void); void openblas_set_num_threads(int);"
      local own = ffi.load("libopenblas.so.0", true)
      own.openblas_set_num_threads(2)
      assert(solves(300))
      io.write(own.openblas_get_num_threads())
    ]]))
  end)

  it("is named when its module is absent #nosanitize", function()
    local folder = files.temp_dir()
    process.check({ "cp", files.build .. "/libmooncube.so", folder })
    local said = output_of("io.write(select(2, pcall(solves, 20)))", { LUA_CPATH = folder .. "/?.so" })
    assert.matches("install libopenblas-dev", said, 1, true)
  end)
end)
