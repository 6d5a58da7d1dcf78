-- Some of each kind of work, each checked against a formula. `n` is a small whole number that sets the answers, so
-- that one thread's results cannot pass for another's. All are large enough to use the library's own threads.
local mc = require "mooncube"

local workloads = {}

local function near(expected, found, tolerance)
  if math.abs(found - expected) <= (tolerance or 1e-9) * math.max(1, math.abs(expected)) then return end
  error(("expected %.17g, found %.17g"):format(expected, found), 2)
end

local function ball(radius)
  local x = mc.linspace(-31.5, 31.5, 64, { dtype = "float32" })
  local squares = x * x
  return radius - mc.sqrt(squares:reshape({ 64, 1, 1 }) + squares:reshape({ 64, 1 }) + squares)
end

local function ball_volume(radius) return 4 / 3 * math.pi * radius ^ 3 end

function workloads.expressions(n)
  local count = 300000
  local x = mc.arange(1, count, { dtype = "float64" })
  local y = (mc.sin(x) ^ 2 + mc.cos(x) ^ 2 + x * n):eval()
  near(count + n * count * (count + 1) / 2, y:sum():item())
  near(1 + n * count, y:reshape({ 500, 600 }):max(1)[600])
  near(1 + n, y:flip(1):sort()[1])
  near(n, mc.random.normal({ count }, { seed = n }):mean():item() + n, 0.02)
end

function workloads.errors(n)
  local _, message = pcall(mc.reshape, mc.zeros(7), { 100 + n })
  assert(message:find(100 + n), message)
end

function workloads.matrices(n)
  for _, shape in ipairs({ { 20000, 3, 3 }, { 1, 300, 300 } }) do
    local size = shape[2]
    local a = mc.ones(shape) + mc.eye(size) * n
    near(1, a:matmul(a:inverse()):sum():item() / size / shape[1], 1e-6)
  end
  near(40 + n, (mc.ones({ 40, 40 }) + mc.eye(40) * n):eigh()[40], 1e-6)
end

local scale = mc.kernel(function(factor, x, y)
  local i = mc.tid()
  y[i] = factor * x[i] * x[i]
end)

function workloads.kernels(n)
  local y = mc.zeros(200000)
  scale:launch({ 200000 }, n + 0.5, mc.full(200000, 2), y)
  near(800000 * (n + 0.5), y:sum():item())
end

function workloads.gradients(n)
  local function loss(x)
    local y = mc.zeros(100000)
    scale:launch({ 100000 }, n + 0.5, x * 3, y)
    return y:sum()
  end
  near(18 * (n + 0.5) * 2, mc.grad(loss)(mc.full(100000, 2)):mean():item())
end

function workloads.meshes(n)
  local mesh = mc.marching_cubes(ball(20 + n), 0)
  assert(mesh:is_closed())
  near(ball_volume(20 + n), mesh:volume(), 0.01)
  near(ball_volume(20 + n), mesh:smooth():largest():volume(), 0.02)
end

function workloads.files(n, folder)
  local field, stem = ball(20 + n), ("%s/%d."):format(folder, n)
  for _, extension in ipairs({ "nii.gz", "nrrd", "mrc" }) do
    mc.volume(field):save(stem .. extension)
    assert(mc.load_volume(stem .. extension).data:eq(field):all())
  end
  mc.save({ field = field }, stem .. "npz")
  assert(mc.load(stem .. "npz").field:eq(field):all())
  local mesh = mc.marching_cubes(field, 0)
  for _, extension in ipairs({ "obj", "glb", "stl" }) do mesh:save(stem .. extension) end
  local file = assert(io.open(stem .. "stl"))
  assert(file:seek("end") == 84 + 50 * #mesh.faces)
  file:close()

  -- All threads replace one file, and each reads a whole one.
  mc.save(mc.full(200000, n), folder .. "/shared.npy")
  local shared = mc.load(folder .. "/shared.npy")
  assert(shared:eq(shared[1]):all())
end

function workloads.jobs(n, folder)
  local ASYNC, stem = { async = true }, ("%s/job%d."):format(folder, n)
  local field, matrix = ball(20 + n):eval(), (mc.ones({ 200, 200 }) + mc.eye(200) * n):eval()
  mc.volume(field):save(stem .. "nii.gz")
  local lazy = matrix * 2
  local meshing, doubling = mc.marching_cubes(field, 0, ASYNC), lazy:eval(ASYNC)
  local inverting, cancelled = matrix:inverse(ASYNC), matrix:matmul(matrix, ASYNC)
  local loading = mc.load_volume(stem .. "nii.gz", ASYNC)
  cancelled:cancel()
  near(400 * (200 + n), lazy:sum():item())
  matrix:assign(0)
  field:free()

  local mesh = meshing:wait()
  local saving = mesh:save(stem .. "ply", ASYNC)
  near(ball_volume(20 + n), mesh:volume(), 0.01)
  near(400 * (200 + n), doubling:wait():sum():item())
  near(200 / (200 + n), inverting:wait():sum():item(), 1e-6)
  assert(loading:wait().data:eq(ball(20 + n)):all())
  saving:wait()
  assert(saving:progress() == 1)
  local finished, result = pcall(cancelled.wait, cancelled)
  assert(finished and result:get(1, 2) == 200 + 2 * n or result:find("cancel"), result)
end

function workloads.streams(n, folder)
  local stem, field = ("%s/stream%d."):format(folder, n), ball(20 + n)
  local triangles = #mc.marching_cubes(field, 0).faces
  mc.volume(field):save(stem .. "nii.gz")
  assert(mc.mesh_to_file(field, 0, stem .. "stl", { slab_planes = 5 }).triangles == triangles)
  assert(mc.mesh_to_file(stem .. "nii.gz", 0, stem .. "glb", { slab_planes = 5, async = true }):wait().triangles
    == triangles)
end

return workloads
