-- The adjoints of Lua kernels, against finite differences.
local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

-- Each takes x (4, 3), w (3) and out (4, 3), which starts as zeros; four threads run it.
local BODIES = {
  ["branches and early returns"] = function(x, w, out)
    local i = mc.tid()
    local a = x[i][1]
    if a > 0.5 then a = a * w[1] elseif x[i][2] > 0.5 then a = math.sin(a) else out[i][2] = a * a return end
    out[i][1] = a > w[2] and a * a or math.exp(a)
  end,
  ["loops with run-time bounds, break and reassigned locals"] = function(x, w, out)
    local i = mc.tid()
    local a, b = x[i][1], w[1]
    for n = 1, i + 1 do
      for k = 1, 3 do
        if x[i][k] > 0.8 then break end
        a, b = math.sin(b * n) + x[i][k], a * w[k]
      end
      if n == 4 then out[i][3] = b return end
    end
    while a < 4 do a = 1.5 * math.abs(a) + w[2] end
    out[i][1], out[i][2] = a, b
  end,
  ["small matrices and their element writes"] = function(x, w, out)
    local i = mc.tid()
    local m = mc.outer(x[i], w) + 2 * mc.eye(3)
    m[1][2] = m[2][1] * m[1][2]
    for n = 1, i do m[n % 3 + 1] = m[n % 3 + 1] * w + mc.normalize(mc.matvec(m, x[i])) end
    out[i] = mc.solve(m, w) * mc.det(m) + mc.cross(x[i], w)
  end,
  ["decompositions and rotations"] = function(x, w, out)
    local i = mc.tid()
    local turn = mc.quat.from_axis_angle(w, x[i][1])
    local m = mc.matmul(mc.quat.to_matrix(turn), mc.diag(x[i] + mc.vec(0, 1, 2))) + mc.skew(w)
    local u, s, vt = mc.svd(m)
    out[i] = s + mc.matvec(mc.matmul(u, vt), w) + mc.eigh(m) + mc.quat.rotate(turn, x[i])
  end,
  ["stores that are read back and overwritten"] = function(x, w, out)
    local i = mc.tid()
    out[i] = x[i]
    for k = 1, 3 do out[i][k % 3 + 1] = out[i][k] * out[i][k % 3 + 1] + w[k] end
    out[i][1] = w[1] * w[2]
  end,
  ["indices that only running shows to be a thread's own"] = function(x, w, out)
    local i = mc.tid()
    local row = i * 3 % 4 + 1
    out[row] = x[math.floor(x[i][1] * 4) + 1] * w
    out[row][2] = out[row][1] ^ 2
  end,
  ["atomic sums"] = function(x, w, out)
    local i = mc.tid()
    for k = 1, i do mc.atomic_add(out, k, x[i] * w) end
    mc.atomic_sub(out, 1, 1, x[i][2] ^ 2)
  end,
  ["atomic maxima"] = function(x, w, out)
    local i = mc.tid()
    for k = 1, 3 do mc.atomic_max(out, i % 2 + 1, k, x[i][k] * w[k]) end
  end,
  ["neighbours, with a border"] = function(x, w, out)
    local i = mc.tid()
    if i > 1 then out[i][1] = x[i - 1][2] * x[i][1] end
    out[i][2] = (i < 4 and x[i + 1][2] or w[1]) * x[i][3]
  end,
  ["a network, noise and random numbers"] = function(x, w, out)
    local i = mc.tid()
    local layers = { { weights = x, activation = "tanh" }, { weights = x:transpose(), bias = w } }
    out[i] = mc.mlp(x[i], layers) * mc.noise(3 * w) + mc.rand(1, i) * x[i]
  end,
}

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { device = device, dtype = dtype }) end
  local function zeros(shape, dtype) return mc.zeros(shape, { device = device, dtype = dtype }) end
  local function random(shape, seed) return mc.random.uniform(shape, { seed = seed or 5, device = device }) end
  local function summed(f) return mc.grad(function(...) return f(...):sum() end) end

  -- A function that launches `body` on its arguments and a new output of this shape.
  local function launcher(body, threads, shape, options)
    local kernel = mc.kernel(body, options)
    return function(...)
      local arguments = { ... }
      arguments[#arguments + 1] = zeros(shape, arguments[1].dtype)
      kernel:launch(threads, unpack(arguments))
      return arguments[#arguments]
    end
  end

  for name, body in pairs(BODIES) do
    it("differentiates " .. name, function()
      gradients.check(launcher(body, { 4 }, { 4, 3 }), random({ 4, 3 }), array({ 0.7, 0.4, 0.9 }))
    end)
  end

  it("follows a local through a loop whose length is an argument, and compiles the adjoint only when asked", function()
    local f = launcher(function(x, n, y)
      local s = 5
      for _ = 1, n do s = s + 2 end
      y[1] = 2 * x[1] * s + 0 * 0.123456789
    end, { 1 }, { 1 })
    local x = array({ 1 })
    local _, back = mc.vjp(f, x, 3)
    assert.equal(22, back({ 1 })[1])
    local before = mc.stats().compilations
    assert.equal(26, summed(f)(x, 4)[1])
    assert.is_true(device ~= "cpu" or before == mc.stats().compilations)
  end)

  it("goes through updates in place, and through steps within one array", function()
    local update = mc.kernel(function(a, rate) local i = mc.tid() a[i] = a[i] * a[i] + rate end)
    local first = mc.kernel(function(a) a[1] = 3 end)
    local step = mc.kernel(function(from, to) local i = mc.tid() to[i] = math.sin(from[i % #from + 1]) + to[i] end)
    gradients.check(function(x, rate)
      local a, history = x:copy(), zeros({ 3, 4 })
      local earlier, view = a * 2, a:flip()
      for _ = 1, 2 do update:launch({ 2 }, a, rate) end
      first:launch({ 1 }, a)
      step:launch({ 3 }, a, history:slice({}, 1))
      for t = 1, 3 do step:launch({ 3 }, history:slice({}, t), history:slice({}, t + 1)) end
      return earlier, view, history
    end, random({ 3 }), array(0.3))
  end)

  local sine = mc.kernel(function(from, to) local i = mc.tid() to[i] = math.sin(from[i]) end)

  it("takes memory in proportion to a history that steps read and fill, by rows or by columns", function()
    local steps, width = 200, 100
    local function stepped(x)
      local rows = { x:sin() }
      for t = 1, steps do rows[t + 1] = (rows[t]:sin():sin() + rows[t] / 2):sin() end
      return mc.stack(rows)
    end
    for _, history in ipairs({ zeros({ steps + 1, width }), zeros({ width, steps + 1 }):transpose() }) do
      local used, found = cost(function()
        return summed(function(x)
          local half = zeros({ width })
          sine:launch({ width }, x, history:slice(1))
          for t = 1, steps do
            sine:launch({ width }, history:slice(t), half)
            sine:launch({ width }, half:sin() + history:slice(t) / 2, history:slice(t + 1))
          end
          return history
        end)(random({ width })):eval()
      end)
      assert.is_true(used.bytes < 30 * 8 * history.size)
      assert.is_true(mc.allclose(found, summed(stepped)(random({ width }))))
    end
  end)

  it("tells columns apart without a pass over their array", function()
    local history = zeros({ 1000, 100 })
    local function launches(from, to)
      local _, back = mc.vjp(function(a)
        sine:launch({ 2 }, a:slice(unpack(from)), a:slice(unpack(to)))
        return a
      end, history)
      return cost(function() back(1) end).launches
    end
    assert.equal(launches({ 1, { 1, 2 } }, { 2, { 1, 2 } }), launches({ { 1, 2 }, 1 }, { { 1, 2 }, 2 }))
    assert.error_matches(function() launches({ { 1, 2 }, 1 }, { 2, { 1, 2 } }) end, "overlaps another")
  end)

  it("takes one array as input and output, also after a launch on two views of one", function()
    local rows = zeros({ 2, 3 })
    sine:launch({ 3 }, rows[1], rows[2])
    gradients.check(function(x)
      sine:launch({ 3 }, x, x)
      return x
    end, random({ 3 }))
  end)

  it("shares a gradient among values that tie for an atomic minimum, and with the value before", function()
    local least = mc.kernel(function(x, out) mc.atomic_min(out, 1, x[mc.tid()]) end)
    local both = summed(function(x, out)
      least:launch({ #x }, x, out)
      return out
    end)
    local of_x, of_out = both(array({ 2, 5, 2, 2 }), array({ 2, 9 }))
    assert.same({ { 0.25, 0, 0.25, 0.25 }, { 0.25, 1 } }, { of_x:totable(), of_out:totable() })
  end)

  it("gives a stencil's gradient as the same slices do", function()
    local function stencil(u, out)
      local i, j, k = mc.tid()
      out[i][j][k] = u[i][j + 1][k] * u[i + 2][j][k + 1] - 6 * u[i + 1][j + 1][k + 2]
    end
    for _, n in ipairs({ 1, 3, 45 }) do
      local u = random({ n + 3, n + 1, n + 2 })
      local function part(a, i, j, k) return a:slice({ i, i + n - 1 }, { j, j + n - 1 }, { k, k + n - 1 }) end
      local function sliced(a) return part(a, 1, 2, 1) * part(a, 3, 1, 2) - 6 * part(a, 2, 2, 3) end
      local found = mc.grad(gradients.weighted(launcher(stencil, { n, n, n }, { n, n, n }, { fast = true })))(u)
      assert.is_true(mc.allclose(found, mc.grad(gradients.weighted(sliced))(u), { rtol = 1e-12, atol = 1e-12 }))
    end
  end)

  it("gives the gradient of a long line that is read at one side only", function()
    local n = 70000
    local function ahead(u, out) out[mc.tid()] = u[mc.tid() + 3] * u[mc.tid() + 5] end
    local function sliced(a) return a:slice({ 4, n + 3 }) * a:slice({ 6, n + 5 }) end
    for _, spare in ipairs({ 0, 9 }) do
      local u = random({ n + 5 + spare })
      local found = mc.grad(gradients.weighted(launcher(ahead, { n }, { n })))(u)
      assert.is_true(mc.allclose(found, mc.grad(gradients.weighted(sliced))(u), { rtol = 1e-12, atol = 1e-12 }))
    end
  end)

  it("computes a short lazy gradient where it reads it, and stores a longer one #nosanitize", function()
    local shape = { 41, 39, 70 }
    local u, target, weights = random({ 42, 39, 71 }):eval(), random(shape):flip(2), random({ 39, 1 })
    local difference = launcher(function(a, out)
      local i, j, k = mc.tid()
      out[i][j][k] = a[i + 1][j][k] - 3 * a[i][j][k + 1]
    end, shape, shape)
    local function sliced(a) return a:slice({ 2, 42 }, {}, { 1, 70 }) - 3 * a:slice({ 1, 41 }, {}, { 2, 71 }) end
    local function arrays_taken(loss)
      collectgarbage()
      local taken, found = cost(function() return mc.grad(function(a) return loss(difference(a)) end)(u) end)
      local expected = mc.grad(function(a) return loss(sliced(a)) end)(u)
      assert.is_true(mc.allclose(found, expected, { rtol = 1e-12, atol = 1e-12 }))
      return math.floor(taken.bytes / (8 * target.size))
    end
    assert.equal(2, arrays_taken(function(y) return (weights * (y - target) ^ 2):mean() end))
    assert.equal(3, arrays_taken(function(y) return y:sin():sum() end))
    local function squares(y) return (y ^ 2):sum() end
    assert.equal(2, arrays_taken(squares))
    u = u:copy():set(5, 5, 5, mc.nan):eval()
    assert.equal(2, arrays_taken(function(y) return squares(y) * array(0) end))
  end)

  it("sums accurately what many threads give one float32 or float16", function()
    local scale = launcher(function(x, factor, out) local i = mc.tid() out[i] = x[i] * factor end, { 3e5 }, { 3e5 })
    local _, of_factor = summed(scale)(mc.full({ 3e5 }, 0.1, { dtype = "float32", device = device }),
      array(2, "float32"))
    assert.near(3e4, of_factor:item(), 0.01)
    local of_x, of_half = summed(scale)(mc.full({ 3e5 }, 2 ^ -4, { dtype = "float16", device = device }),
      array(2, "float16"))
    assert.same({ 2, 18752 }, { of_x[7], of_half:item() })
  end)

  it("gives each thread of many blocks its own tape, and sums what they give a few weights", function()
    local looped = launcher(function(x, w, out)
      local i, j = mc.tid()
      local value = x[i][j]
      for k = 1, #w do value = math.sin(value * w[k]) end
      out[i][j] = value
    end, { 50, 41 }, { 50, 41 })
    local function chained(x, w)
      for k = 1, #w do x = (x * w:slice(k)):sin() end
      return x
    end
    local x, w = random({ 50, 41 }), array({ 1.5, -2, 0.7 })
    local found = { mc.grad(gradients.weighted(looped))(x, w) }
    for n, expected in ipairs({ mc.grad(gradients.weighted(chained))(x, w) }) do
      assert.is_true(mc.allclose(found[n], expected, { rtol = 1e-10, atol = 1e-12 }))
    end
  end)

  it("gives zero through a branch that is not taken", function()
    local f = launcher(function(x, out) local i = mc.tid() out[i] = math.max(math.sqrt(x[i]), 1) end, { 2 }, { 2 })
    assert.same({ 0, 0.25 }, summed(f)(array({ 0, 4 })):totable())
  end)

  it("raises where threads are not independent", function()
    for message, bodies in pairs({
      ["no two threads may use one element"] = {
        function(x, out) out[1] = x[mc.tid()] end,
        function(x, out) local i = mc.tid() out[i % 2 + 1] = x[i] end,
      },
      ["kernels_spec.lua:%d+: each float array must be only read"] = {
        function(x, out) mc.atomic_add(out, 1, x[1] * out[2]) end,
        function(x, out) mc.atomic_add(out, 1, x[1]) mc.atomic_max(out, 1, x[2]) end,
        function(x, out) mc.atomic_exch(out, 1, x[1]) end,
      },
      ["depends on the order of the threads"] = {
        function(x, out) mc.atomic_add(out, 2, mc.atomic_add(out, 1, x[1])) end,
      },
    }) do
      for _, body in ipairs(bodies) do
        local _, back = mc.vjp(launcher(body, { 3 }, { 3 }), random({ 3 }))
        assert.error_matches(function() back(1) end, message)
      end
    end
  end)

  it("raises for overlapping views, shared memory, failed launches and nesting", function()
    local square = mc.kernel(function(x, out) local i = mc.tid() out[i] = x[i] * x[i] end)
    local function run(x, out, count)
      square:launch({ count or 2 }, x, out)
      return out
    end
    local function refuses(message, f) assert.error_matches(function() summed(f)(random({ 3 })) end, message) end
    refuses("overlaps another", function(x) return run(x:slice({ 1, 2 }), x:slice({ 2, 3 })) end)
    refuses("does not nest through kernels", summed(function(x) return run(x, zeros({ 2 })) end))
    local exported = zeros({ 2 })
    exported:pointer()
    refuses("memory others share", function(x) return run(x, exported) end)
    refuses("its launch failed", function(x)
      local out = zeros({ 2 })
      pcall(run, x, out, 3)
      return out
    end)
  end)
end)
