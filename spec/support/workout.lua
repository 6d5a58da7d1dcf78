-- Runs inside a host: one use of each part of mooncube, against formulas. Gives "ok", or raises.
local mc = require "mooncube"

local function near(what, expected, actual, tolerance)
  if math.abs(actual - expected) <= tolerance then return end
  error(("%s: expected %s, got %s"):format(what, expected, actual), 2)
end

local function expressions(on)
  local n = 300000
  local angle = mc.arange(1, n, 1, on):astype("float64")
  near("an identity", n, (angle:sin() ^ 2 + angle:cos() ^ 2):sum():item(), 1e-6)
  near("a job", n * (n + 1), (angle * 2):eval({ async = true }):wait():sum():item(), 0)
  local deep = mc.zeros({ 4 }, on)
  for _ = 1, 2000 do deep = deep + 1 end
  near("a long chain", 2000, deep[4], 0)
  near("a median", (n + 1) / 2, angle:flip(1):median():item(), 0)
end

-- Several, because a host that reaps the compiler does so only now and then.
local function kernels(on)
  local before, out = mc.stats().compilations, mc.zeros({ 1000 }, on)
  for name, body in pairs({
    square = function(i) return i * i end,
    root = function(i) return math.sqrt(i) end,
    collatz = function(i)
      local steps = 0
      while i > 1 do i, steps = i % 2 == 0 and i / 2 or 3 * i + 1, steps + 1 end
      return steps
    end,
  }) do
    mc.kernel(function(a) a[mc.tid()] = body(mc.tid()) end):launch({ #out }, out)
    for i, value in ipairs(out:totable()) do near(name, body(i), value, 0) end
  end
  assert(mc.stats().compilations >= before + 3, "the kernels were not compiled here")
  local ok, message = pcall(function()
    mc.kernel(function(a) a[1001] = 1 end):launch({ 1 }, out)
    mc.synchronize()
  end)
  assert(not ok and message:find("workout%.lua:%d+: index 1001 is out of range"), message)
end

local function matrices(on)
  near("small determinants", -2 * 50, mc.array({ { 1, 2 }, { 3, 4 } }, on):broadcast({ 50, 2, 2 }):det():sum():item(),
    1e-9)

  -- The matrix of min(i, j) is L L' for L the lower triangle of ones, and its eigenvalues are known.
  local n = 300
  local index = mc.arange(1, n, 1, on):astype("float64")
  local a, lower = mc.minimum(index, index:unsqueeze(2)), index:le(index:unsqueeze(2)):astype("float64")
  local largest = 0.25 / math.sin(math.pi / (4 * n + 2)) ^ 2
  near("matmul", 0, (lower:matmul(lower:transpose()) - a):abs():max():item(), 0)
  near("cholesky", 0, (a:cholesky() - lower):abs():max():item(), 1e-9)
  near("solve", 0, (a:solve(a:sum(2)) - 1):abs():max():item(), 1e-6)
  near("solve in a job", 0, (a:solve(a:sum(2), { async = true }):wait() - 1):abs():max():item(), 1e-6)
  near("eigh", largest, a:eigh()[n], 1e-6)
  near("svd", largest, select(2, a:svd())[1], 1e-6)
  near("qr", 1, select(2, lower:qr()):get_diag():abs():prod():item(), 1e-6)
end

local function gradients(on)
  local cube = mc.kernel(function(x, y) y[mc.tid()] = x[mc.tid()] ^ 3 end)
  local gradient = mc.grad(function(x)
    local y = mc.zeros_like(x)
    cube:launch({ #x }, x, y)
    return y:sum() + x:sin():sum() + x:diag():det()
  end)(mc.array({ 1, 2, 3 }, on))
  for x = 1, 3 do near("a gradient", 3 * x * x + math.cos(x) + 6 / x, gradient[x], 1e-9) end
end

local function meshes(on)
  local ball = mc.sample(function(x, y, z) return 1 - mc.sqrt(x * x + y * y + z * z) end,
    { shape = { 64, 64, 64 }, min = -1.2, max = 1.2, device = on.device })
  for _, mesh in ipairs({ mc.marching_cubes(ball, 0), mc.marching_cubes(ball, 0, { async = true }):wait() }) do
    assert(mesh:is_closed(), "the ball is open")
    near("a ball's volume", 4 / 3 * math.pi, mesh:volume(), 0.01)
    near("a cleaned ball's area", 4 * math.pi, mesh:largest():smooth(2):simplify(0.5):area(), 0.1)
    near("an STL's size", 84 + 50 * #mesh.faces, #mesh:encode("stl"), 0)
  end
end

-- In Tarantool, without GC64, a Lua state holds under 2 GB in all, but arrays are not in it.
local function large_arrays()
  local huge = mc.empty({ 3, 2 ^ 30 }, { dtype = "uint8", device = "cpu" })
  huge:set(3, 2 ^ 30, 7)
  near("a far element", 7, huge:get(3, 2 ^ 30), 0)
  huge:free()
end

return function(device)
  for _, part in ipairs({ expressions, kernels, matrices, gradients, meshes }) do part({ device = device }) end
  if package.loaded.tarantool then large_arrays() end
  return "ok"
end
