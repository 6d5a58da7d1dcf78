-- A script that makes the library generate every kind of device source. It checks no result.
local ffi = require "ffi"
local mc = require "mooncube"

ffi.cdef "int setenv(const char *, const char *, int); int unsetenv(const char *);"
mc.set_device("cuda")

local cube = mc.ones({ 48, 48, 64 }, { dtype = "float32" }):eval()
cube:slice({}, {}, { 2, -1, 3 }):astype("float16"):astype("int16"):bitcast("uint16"):copy():eval()
mc.empty({ 64, 48, 48 }):assign(cube:permute({ 3, 2, 1 }))
mc.marching_cubes(cube, 0.5)
mc.marching_cubes(cube:astype("int64"), 1, { closed = true, normals = true, mask = cube, index_base = 2 ^ 40 })
mc.grad(function(data) return mc.volume(data, { origin = 65530 }):marching_cubes(0.5).vertices:sum() end)(cube)
mc.marching_cubes(mc.ones({ 2048, 2048, 1024 }, { dtype = "uint8" }), 1, { normals = true })
mc.marching_cubes(cube, 0.5, { halo = 1, closed = true })

-- Every operation, a few to a kernel, on each kind of type that it takes.
for _, dtype in ipairs({ "float32", "float64", "int8", "uint64" }) do
  local x, total = mc.ones({ 8 }, { dtype = dtype }):eval(), 0
  local C = require("mooncube.core.native").C
  for name, fn in pairs(require("mooncube.array.elementwise").functions) do
    local takes_type, result = pcall(fn, unpack({ x, x, x }, 1, C.mc_op_describe(C.mc_op_find(name)).arity))
    if takes_type then total = total + result end
  end
  total:eval()
end

cube:find()
mc.marching_cubes(cube, 0.5, { method = "trilinear" })
cube:take({ 2, 1 }, 2):put({ 1, 1 }, 0)
for _, dtype in ipairs({ "bool", "int16", "int32", "uint64", "float16", "float32", "float64" }) do
  mc.zeros({ 4 }, { dtype = dtype }):put({ 1, 1 }, 1, { add = true })
end

cube:sum()
cube:astype("float16"):mean(1)
cube:astype("int8"):argmax(3)
for _, dtype in ipairs({ "int8", "float16", "float32", "uint64" }) do
  local rows = mc.ones({ 100, 50 }, { dtype = dtype })
  rows:argsort():free()
  rows:unique():free()
  rows:median():free()
  rows:cumsum():free()
  rows:histogram()
end
mc.grad(function(x) return x:cumprod():sum() end)(cube)
cube[1][1]:slice({ 1, 1 }):searchsorted(1) -- in a longer one, the idle driver would find disorder
for _, dtype in ipairs({ "float16", "float64" }) do
  mc.random.uniform(5, { dtype = dtype })
  mc.random.normal(5, { dtype = dtype })
end
mc.random.integers(5, { max = 6, dtype = "int8" })
for _, dtype in ipairs({ "float16", "int16", "float64" }) do
  local scan = mc.volume(mc.ones({ 4, 4, 4 }, { dtype = dtype }))
  scan:smooth(1)
  scan:resample({ spacing = 2 })
  scan:at(1, 1, 1, { nearest = dtype == "int16" })
end

-- Every small matrix routine is parsed for each of these, which cover the ways of moving operands.
local square, vector, turn = mc.ones({ 40, 3, 3 }, { dtype = "float32" }), mc.ones({ 40, 3 }), mc.ones({ 4 })
local quietly = { singular = "zero" }
square:matmul(square:transpose()):inverse(quietly):svd()
vector:astype("int16"):cross(vector:astype("int16"))
mc.ones({ 40, 16, 16 }):qr()
mc.ones({ 4, 9, 9 }, { dtype = "float32" }):svd() -- a block for each
mc.quat.slerp(turn, turn, 0.5)
mc.quat.from_rotation_vector(vector)
mc.quat.to_axis_angle(turn)
square:slogdet()

local function bend(h) return h * h + 2 * h - 1 end
for dtype, width in pairs({ float32 = 20, float64 = 1100 }) do -- in shared memory, and too wide for it
  local weights = mc.ones({ width, 3 }, { dtype = dtype })
  local first = { weights = weights, activation = "tanh" }
  mc.mlp(weights, { first, { weights = weights:transpose(), activation = bend } })
  local narrow = weights:slice({ 1, 20 })
  local layers = { { weights = narrow, activation = "tanh" }, { weights = narrow:transpose(), activation = bend } }
  mc.grad(function(...) return mc.mlp(...):sum() end)(weights, layers)
end

for _, width in ipairs({ 32, 128 }) do -- for tensor cores, in registers and in shared memory
  local tile = mc.ones({ width, width }, { dtype = "float32" })
  mc.grad(function(weights) return mc.mlp(tile, { { weights = weights, activation = "relu" } }):sum() end)(tile)
end

-- Lua kernels, with every helper that their source may call.
mc.kernel(function(m, out)
  local i, j = mc.tid()
  print(i, mc.rand(1, j), mc.inverse(m[i]), mc.svd(m[i]))
  mc.expect_near(mc.noise(m[i][j]), mc.erfinv(out[i]))
  mc.atomic_add(out, i, mc.atomic_max(m, i, j, 1, 2))
end):launch({ 0, 3 }, square:copy(), mc.zeros({ 40 }, { dtype = "float16" }))

-- Compiles a kernel of points and its adjoint. Meanwhile new memory holds zeros, or a report would hold a fault.
local function differentiate(kernel, result_shape)
  ffi.C.unsetenv("IDLE_DRIVER_ONES")
  mc.grad(function(points)
    local out = mc.zeros(result_shape)
    kernel:launch(1, points, out)
    return out:sum()
  end)(vector)
  ffi.C.setenv("IDLE_DRIVER_ONES", "1", 1)
end

-- A block of threads, and its adjoint, for which shared memory is too small.
differentiate(mc.kernel(function(points, out)
  local row, lane = mc.shared(4000), mc.lane()
  row[lane] = mc.block_sort(mc.block_cumsum(points[1][lane]), mc.block_min(lane)) + mc.randn(1, lane)
  out[1] = mc.block_max(row[points[1][1]])
end, { block = 1 }), { 1 })

-- Intrinsics: several results, stored together and fused; in a kernel, and in its adjoint.
local field = mc.volume(cube)
field:gradient_at(vector)
mc.sample(function(x, y, z) return field:at(field:gradient_at(x, y, z)) end, { shape = 20 }).data:sum()
local probe = mc.kernel(function(points, out) out[1] = field:at(points[1]) * field:gradient_at(points[2]) end)
differentiate(probe, { 1, 3 })

-- Noise, and a compact volume in an expression, at points and in a kernel.
local compact = field:compact()
mc.sample(function(x, y, z) return mc.noise({ x, y, z }) + mc.noise(x:astype("float32"):unsqueeze(-1)) end,
  { shape = 128 }):marching_cubes(0)
compact:marching_cubes(0.5)
compact:gradient_at(vector)
mc.kernel(function(out) out[1] = compact:at(1, 2, 3, { nearest = true }) end):launch(0, turn:copy())

-- A hash grid: lazy counts, and loops that nest, in a kernel and in its adjoint.
local grid = mc.hash_grid(mc.eye(3, { device = "cpu" }), 1):to("cuda")
mc.sample(function(x, y, z) return grid:count({ x, y, z }) end, { shape = 128 }).data:sum()
local gather = mc.kernel(function(points, out)
  for j in grid:near(points[1]) do
    for k in grid:near(points[j]) do mc.atomic_add(out, 1, points[k][1] * grid:count(points[k])) end
  end
end)
differentiate(gather, { 1 })

-- Signs: in bricks, in rows for marching cubes, in a kernel, and in its adjoint.
local sheet = mc.bvh(mc.mesh(mc.eye(3, { device = "cpu" }), { { 1, 2, 3 } })):to("cuda")
local distances = mc.sample(function(x, y, z) return sheet:signed_distance({ x, y, z }) end, { shape = 20 })
distances:marching_cubes(1)
distances.data:eval()
local sign = mc.kernel(function(points, out)
  local n = mc.tid()
  out[n] = sheet:signed_distance(points[n]) + sheet:winding(mc.stop_gradient(points[n]))
end)
differentiate(sign, { 2 })

-- A tree's queries: lazily, in a kernel, and in its adjoint.
local function reach(p) return sheet:closest(p) + sheet:ray(p, { 0, 0, 1 }) end
mc.sample(function(x, y, z) return reach({ x, y, z }) end, { shape = 128 }).data:eval()
local asking = mc.kernel(function(points, out)
  for j in sheet:overlaps(points[1], points[2]) do out[1] = out[1] + reach(points[j]) end
end)
differentiate(asking, { 1 })

-- One whose elements get marks.
mc.kernel(function(a) a[1] = a[1] + bit.tobit(a[2]) end):launch(2, turn:copy())

-- Gradients that share a pass, and an adjoint with a tape.
local power = mc.kernel(function(x, out)
  for _ = 1, mc.tid() do out[mc.tid()] = out[mc.tid()] * x[1] end
end)
mc.grad(function(x, y)
  local out = y:copy()
  power:launch({ 4 }, x, out)
  return (out:sum() + (x * y):sin()):sum()
end)(turn, turn)

-- A formula that is interpreted, with an intrinsic; and pruning, with and without tapes of its own.
local long = mc.sample(function(x, y, z)
  local least = mc.volume(cube):at(x, y, z)
  for n = 1, 1500 do least = mc.where(least:lt(n), least, x:astype("float32") - n) end
  return least
end, { shape = 64 }).data
long:sum()
require("spec.support.pruning").force(0)
local chain = mc.sample(function(x, y, z)
  for n = 1, 200 do x = x:minimum(y * n + z) end
  return x
end, { shape = 64 })
for _, formula in ipairs({ long, chain, mc.sample(function(x, y, z) return x + y * z end, { shape = 64 }) }) do
  mc.marching_cubes(formula, 0, { method = "trilinear" })
end
require("spec.support.pruning").force(nil)
