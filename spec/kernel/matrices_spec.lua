-- Small vectors and matrices inside a kernel, against the same Lua function run on arrays.
local devices = require "spec.support.devices"
local effort = require "spec.support.effort"
local fails = require "spec.support.fails"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local near, raises = matrices.assert_near, matrices.assert_raises

local BATCH = 5

local function as_table(value)
  if type(value) == "boolean" then return value and 1 or 0 end
  return mc.is_array(value) and value:astype("float64"):totable() or value
end

effort.optimise_kernels_less()

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end
  local function zeros(shape, dtype) return mc.zeros(shape, { dtype = dtype, device = device }) end
  local function launch(fn, ...)
    mc.kernel(fn):launch(1, ...)
    mc.synchronize()
  end
  local function random(dtype, ...)
    local seed = tonumber(table.concat({ ... }))
    return mc.random.uniform({ BATCH, ... }, { seed = seed, min = -2, max = 2, dtype = dtype, device = "cpu" })
  end

  -- `fn` takes one problem from each of up to three batches, and gives a list of results.
  local function compare(fn, tolerance, a, b, c, options)
    b, c = b or a, c or a
    local wanted, outs = {}, {}
    for i = 1, BATCH do
      for n, result in ipairs(fn(a[i], b[i], c[i])) do
        outs[n] = outs[n] or zeros({ BATCH, unpack(mc.is_array(result) and result.shape or {}) })
        wanted[n] = wanted[n] or {}
        wanted[n][i] = as_table(result)
      end
    end
    mc.kernel(function(first, second, third)
      local i = mc.tid()
      for n, result in ipairs(fn(first[i], second[i], third[i])) do
        mc.expect_eq(mc.flatten(result).size, outs[n].size / BATCH)
        outs[n][i] = result
      end
    end, options):launch(BATCH, a:to(device), b:to(device), c:to(device))
    for n, out in ipairs(outs) do
      local agrees, problem = pcall(near, wanted[n], out:totable(), tolerance)
      assert(agrees, ("result %d of %s: %s"):format(n, a.dtype, problem))
    end
  end

  for _, dtype in ipairs({ "float16", "float32", "float64" }) do
    local tolerance = 8 * matrices.EPSILON[dtype]

    it("multiplies and builds " .. dtype, function()
      compare(function(m, u, v)
        if dtype == "float16" then return { u * v - 1, u:dot(v), u:normalize(), m:matvec(v), u:skew() } end
        return {
          m * m - 2 / (m * m + 1) + -m * u, m ^ 2 % 0.75, u:dot(v), mc.cross(u, v), u:outer(v), m:ddot(m:transpose()),
          u:length(), u:normalize(), m:matmul(m), m:matmul(u), mc.matmul(u, m), m:matvec(v), mc.vecmat(v, m),
          m:trace(), u:diag(), m:get_diag(), u:skew(), mc.from_rows(u, v), mc.from_columns({ u, v }),
          mc.lerp(u, v, 0.25), mc.where(u:gt(v), u, 0), m:dot(u), mc.cross(m, v), m:matvec({ 1, 2, 3 }),
          mc.vec(u[2], 1, v[1]), mc.mat(u, { 1, 2, v[3] }), mc.stack({ u, v }, 2), mc.concat({ m, m * 2 }, 2),
          m + mc.eye(3), mc.zeros_like(u) + mc.ones({ 3 }), mc.full({ 2 }, u[1]),
        }
      end, tolerance, random(dtype, 3, 3), random(dtype, 3), random(dtype, 3):flip(1))
    end)

    it("reduces " .. dtype, function()
      compare(function(m, long)
        return {
          m:sum(), m:sum(1), m:mean(2), m:mean(), m:prod(-1), m:min(), m:max(1, { keepdims = true }), m:sum({ 1, 2 }),
          m:argmin(), m:argmax(2), m:var(), m:std(1, { ddof = 1 }), m:gt(1):any(2), m:lt(3):all(), m:gt(0):sum(),
          (m * 2):sum(), (m * 2):mean(1), (m * 2):argmax(), m:slice({}, 2):max(),
          long:sum(), long:mean(), long:max(), long:argmin(), long:std(), long:slice({ 2, -2, 3 }):sum(),
        }
      end, math.max(tolerance, 1e-13), random(dtype, 2, 4), random(dtype, 5000))
    end)
  end

  for _, dtype in ipairs({ "float32", "float64" }) do
    local tolerance = 200 * matrices.EPSILON[dtype]

    it("turns and transforms in " .. dtype, function()
      local quat = mc.quat
      compare(function(p, q, v)
        local m = mc.compose(v, q, 2)
        return {
          quat.from_axis_angle(v, p[1]), quat.to_matrix(q), quat.from_matrix(quat.to_matrix(q)), quat.mul(p, q),
          quat.inverse(q), quat.rotate(q, v), quat.slerp(p, q, 0.3), quat.rotate(q, { 0, 0, 1 }), m,
          mc.compose(v, p), mc.compose({ 1, 2, 3 }, p, v), m:transform_point(v), mc.transform_vector(m, v),
          quat.from_rotation_vector(v), quat.from_euler(v), quat.from_euler({ v[1], 0.5 }, "ZX"),
          quat.mul(p, quat.identity({ dtype = dtype })), quat.identity(), quat.to_axis_angle(q),
        }
      end, tolerance, random(dtype, 4), random(dtype, 4):flip(1), random(dtype, 3))
    end)

    for _, n in ipairs(dtype == "float32" and { 3 } or { 2, 7 }) do
      it(("solves and decomposes %d by %d in %s%s"):format(n, n, dtype, n > 3 and " #slow #thorough" or ""), function()
        local a = random(dtype, n, n) + 3 * n * mc.eye(n, { dtype = dtype })
        compare(function(m, v, tall)
          local l = m:cholesky()
          local q, r = tall:qr()
          local u, s, vt = tall:svd()
          local values, vectors = m:eigh()
          return {
            m:det(), m:inverse(), m:solve(v), m:solve(tall:transpose()), l, l:cholesky_solve(v), l:solve_triangular(v),
            m:solve_triangular(v, { upper = true }), q, r, s, (u * s):matmul(vt), values, vectors:abs(),
            tall:transpose():lstsq(v), mc.lstsq(v:outer({ 1, 0 }), v), m:slogdet(),
          }
        end, tolerance, a, random(dtype, n), random(dtype, n + 1, n), { check_floats = n == 2 })
      end)
    end
  end

  it("takes pseudo-inverses and full decompositions #nosanitize", function()
    local function both(tall) return { tall:pinv(), tall:svd({ full = true }):abs() } end
    compare(both, 1e-10, random("float64", 3, 2))
  end)

  it("keeps products of integers exact", function()
    local a = mc.random.integers({ BATCH, 3, 3 }, { seed = 1, min = -999, max = 999, dtype = "int32", device = "cpu" })
    compare(function(m)
      return { m:matmul(m), m[1]:dot(m[2]), m[1]:cross(m[3]), m:trace(), m[2]:skew(), m:sum(1), m:min(), m % 7, m / 4 }
    end, 0, a)
    compare(function(m) return { m:det(), m:inverse(), m[1]:length(), m:mean() } end, 1e-12, a)
  end)

  it("takes slices, blocks and other views", function()
    compare(function(m, cube)
      return {
        m:slice(2), m:slice({}, -1), m:slice({ 2, -1 }, { -1, 1, -2 }), m:slice({ 0, 99 }, { 2, math.huge }),
        m:slice({ 9, -9, -1 }, 1), m:block(2, 3, 2, 3), m:block(1, 2, 4, 4):block(2, 2, 2, 1), m:transpose(),
        m:flip(), m:flip(2):slice({ 1, 2 }), m:reshape({ 2, -1 }), m:flatten(), m:transpose():flatten(),
        m[2]:slice({ 1, 4 }):flip():reshape({ 2, 2 }), (m * 2):reshape({ 5, 4 }), m:unsqueeze(2), m:get(2, 3),
        m:slice({ 2, 2 }):squeeze(), m:take({ 4, 1, 1 }), m:take({ 5, 2 }, 2), m[1]:broadcast({ 2, 5 }),
        cube:permute({ 3, 1, 2 }), cube:block(2, 1, 2, 2), cube:slice(1, 2, 2):item(), cube:sum({ 1, 3 }),
      }
    end, 1e-15, random("float64", 4, 5), random("float64", 2, 3, 2))
  end)

  it("slices with bounds that each thread computes", function()
    local a, out = array({ 1, 2, 4, 8, 16 }), zeros({ 15, 15, 2 })
    mc.kernel(function()
      local i, j = mc.tid()
      out[i][j] = { a:slice({ i - 8, j - 8 }):sum(), a:slice({ i - 8, j - 8, -2 }):sum() }
    end):launch({ 15, 15 })
    local plain = a:to("cpu")
    assert.same(matrices.build(15, 15, function(i, j)
      return { plain:slice({ i - 8, j - 8 }):sum():item(), plain:slice({ i - 8, j - 8, -2 }):sum():item() }
    end), out:totable())
  end)

  it("raises on a singular matrix, unless zeros are asked for", function()
    local a, out = array({ { 1, 2 }, { 2, 4 } }), mc.ones({ 3, 2, 2 }, { device = device })
    fails("inverse: the matrix is singular, in thread 1", launch, function() out[1] = mc.float32(a):inverse() end)
    fails("cholesky: the matrix is not positive definite", launch, function() out[1] = (-a):cholesky() end)
    local zero = { singular = "zero" }
    launch(function() out[1], out[2], out[3] = a:inverse(zero), a:solve(a, zero), (-a):cholesky(zero) end)
    assert.equal(0, out:abs():sum():item())
  end)

  it("decomposes a quarter turn, -I, a reflection and 2I", function()
    local a = array({ { 0, -1, 1, 0 }, { -1, 0, 0, -1 }, { 1, 0, 0, -1 }, { 2, 0, 0, 2 } }):reshape({ 4, 2, 2 })
    local out = zeros({ 4, 3, 2, 2 })
    mc.kernel(function()
      local i = mc.tid()
      local u, s, vt = mc.svd(a[i])
      out[i] = { u:matmul(u:transpose()), vt:matmul(vt:transpose()), u:matmul(mc.diag(s)):matmul(vt) }
    end):launch(4)
    local identity = matrices.identity(2)
    for i, m in ipairs(a:totable()) do near({ identity, identity, m }, out[i]:totable(), 1e-15) end
  end)

  it("computes a store's right side first", function()
    local m, v = array({ { { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 3, 4 } } }), array({ { 1, 2, 3, 4 }, { 1, 2, 3, 4 } })
    local out = zeros({ 3 })
    launch(function()
      m[1] = m[1]:transpose()
      m[2] = m[2]:matmul(m[2])
      v[1]:slice({ 2, 4 }):assign(v[1]:slice({ 1, 3 }))
      v[2] = v[2] / v[2][2]
      local own = mc.vec(1, 2, 3)
      own:assign(own:flip())
      out:assign(own)
    end)
    assert.same({ { { 1, 3 }, { 2, 4 } }, { { 7, 10 }, { 15, 22 } } }, m:totable())
    assert.same({ { 1, 1, 2, 3 }, { 0.5, 1, 1.5, 2 } }, v:totable())
    assert.same({ 3, 2, 1 }, out:totable())
  end)

  it("writes through views, and not through copies", function()
    local a, out, long = zeros({ 3, 4 }), zeros({ 2 }), zeros({ 2, 1000 })
    launch(function()
      local view, copy = a[1], mc.copy(a[1])
      view[1], copy[2] = 5, 6
      out[1], out[2] = view[1] + view[2], copy[1] + copy[2]
      a[2]:reshape({ 2, 2 })[2] = { 7, 8 }
      a:block(2, 1, 2, 2):assign({ { 1, 2 }, { 3, 4 } })
      a:set(3, 4, 9)
      long[2] = 1
    end)
    assert.same({ { 5, 0, 0, 0 }, { 1, 2, 7, 8 }, { 3, 4, 0, 9 } }, a:totable())
    assert.same({ { 5, 6 }, { 0, 1000 } }, { out:totable(), long:sum(2):totable() })
    raises("cannot write to the copy that reshape", launch, function() a:transpose():flatten()[1] = 1 end)
    raises("cannot write to a broadcast", launch, function() a[1]:broadcast({ 2, 4 })[1][1] = 1 end)
  end)

  it("fills local vectors and matrices by index, and widens them to what they are given", function()
    local out, table_of = zeros({ 4, 3 }), zeros({ 4, 3, 3 })
    mc.kernel(function()
      local i = mc.tid()
      local v, m = mc.vec(i, i, i), mc.zeros({ 3, 3 })
      for _ = 1, i do v = v + 1 end
      v[i % 3 + 1] = 0.5
      for row = 1, 3 do
        for column = 1, row do m[row][column] = m[row][column] + i * row + column / 4 end
      end
      out[i], table_of[i] = v, m
    end):launch(4)
    assert.same({ { 2, 0.5, 2 }, { 4, 4, 0.5 }, { 0.5, 6, 6 }, { 8, 0.5, 8 } }, out:totable())
    assert.same({ { 2.25, 0, 0 }, { 4.25, 4.5, 0 }, { 6.25, 6.5, 6.75 } }, table_of[2]:totable())
  end)

  it("gathers rows by a vector of indices, and finds the first NaN", function()
    local points, faces = array({ { 0, 1 }, { 2, 3 }, { 0 / 0, 0 / 0 } }), array({ { 2, 1 } }, "int32")
    local out = zeros({ 3, 2 })
    launch(function()
      out:block(1, 1, 2, 2):assign(points:take(faces[1]))
      out[3] = { points:argmax(), points:argmin() }
    end)
    assert.same({ { 2, 3 }, { 0, 1 }, { 5, 5 } }, out:totable())
  end)

  it("runs a network on one vector", function()
    for _, dtype in ipairs({ "float32", "float64" }) do
      local function weights(...) return random(dtype, ...)[1]:to(device) / 4 end
      local layers = {
        { weights = weights(300, 3), bias = weights(300), activation = "tanh" },
        { weights = weights(5, 300), activation = function(h) return mc.where(h:gt(0), h, 0.1 * h) end },
        { weights = weights(5, 4):transpose(), activation = mc.sigmoid },
        { weights = { { 1, 2, 3, 4 }, { 0, -1, 0, 1 } }, bias = { 0.5, 1 } },
      }
      local x, out = random(dtype, 3):to(device), zeros({ BATCH, 2 }, dtype)
      mc.kernel(function() out[mc.tid()] = mc.mlp(x[mc.tid()], layers) end):launch(BATCH)
      near(mc.mlp(x, layers):totable(), out:totable(), 100 * matrices.EPSILON[dtype])
      raises("layer 1: weights of shape {300, 3} do not fit", launch, function() mc.mlp(out[1], layers) end)
    end
  end)

  it("refuses what does not fit, with the line", function()
    local a, wide = zeros({ 2, 3 }), zeros({ 2, 300 })
    for text, fn in pairs({
      ["shapes {3} and {2} do not broadcast"] = function() a[1] = a[1] + mc.vec(1, 2) end,
      ["shapes {2} and {3} do not broadcast"] = function() a[1] = mc.vec(1, 2) end,
      ["got {2, 3} and {2, 3}"] = function() a:matmul(a) end,
      ["at most 256 elements"] = function() a[1][1] = wide[1]:dot(wide[2]) end,
      ["cannot stack shapes {2} and {1}"] = function() mc.mat({ 1, 2 }, { 3 }) end,
      ["transpose takes at most 1 arguments"] = function() a:transpose(1, 2) end,
      ["an argument is nil"] = function(missing) a:set(1, 2, missing) end,
      ["an extent must be at least 0"] = function() mc.zeros({ -1 }) end,
      ["must not depend on the thread"] = function() mc.zeros({ mc.tid() }) end,
      ["does not have the elements of shape {4}"] = function() a:reshape({ 4 }) end,
      ["there is no max of no elements"] = function() a[1][1] = wide[1]:slice({ mc.tid() + 1, 1 }):max() end,
    }) do
      raises(text, launch, fn)
      raises("matrices_spec.lua:" .. debug.getinfo(fn, "S").linedefined .. ": ", launch, fn)
    end
  end)
end)
