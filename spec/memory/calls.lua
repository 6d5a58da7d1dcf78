-- The main calls, by group. Each is a function of a scale and an empty folder. It makes fresh inputs, and gives
-- the call and then whatever the call reads or writes. Sizes grow with the scale; at 1 they are tiny.
local dicom = require "spec.support.formats.dicom"
local ffi = require "ffi"
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local three_mf = require "spec.support.formats.three_mf"
local pictures = require "spec.support.pictures"
local tiff = require "spec.support.formats.tiff"

local function noise(...) return mc.random.uniform({ ... }, { seed = 7 }):eval() end
local function rows(scale) return noise(6 * scale ^ 3, 40) end
local function cube(scale) return noise(6 * scale, 5 * scale, 7 * scale) end
local function scan(scale) return mc.volume((cube(scale) * 100):astype("int16"):eval(), { spacing = { 1, 2, 3 } }) end
local function small(scale) return (noise(5 * scale ^ 3, 3, 3) + 3 * mc.eye(3)):eval() end

local function surface(scale)
  return mc.marching_cubes(cube(scale), scale > 1 and 0.95 or 0.6, { closed = true, normals = true })
end

local function dense(scale)
  local a = noise(20 + 20 * scale, 20 + 20 * scale)
  return (a + a:transpose() + #a * mc.eye(#a)):eval()
end

-- The call `use(input, folder)`, on an input from `make(scale)`.
local function on(make, use)
  return function(scale, folder)
    local input = make(scale)
    return function() return use(input, folder) end, input
  end
end

local function method(make, name, ...)
  local arguments = { ... }
  return on(make, function(input) return { input[name](input, unpack(arguments)) } end)
end

local calls = {}

calls.arrays = {
  making = on(tonumber, function(scale)
    return { mc.array({ { 1, 2 }, { 3, 4 } }), mc.zeros({ scale, 3 }), mc.eye(3), mc.linspace(0, 1, 5),
      mc.from_string("abcd", { 4 }, { dtype = "uint8" }), mc.random.normal(5, { seed = 1 }) }
  end),
  ["a mapped block"] = on(tonumber, function() return mc.full({ 2 ^ 21 }, 3, { dtype = "uint8" }):eval()[2 ^ 21] end),
  views = on(rows, function(a) return a:transpose():flatten():slice({ 2, -1, 3 }):named("third") end),
  expression = on(rows, function(a) return mc.where(a:gt(0.5), a:sin() * 2, a[1]:exp()):astype("float32") end),
  ["a long chain"] = on(rows, function(a)
    for _ = 1, 12 do a = a * a:cos() end
    return a
  end),
  reading = on(rows, function(a) return { (a + 1):get(2, 3), (a[1] * 2):totable(), tostring(a[2] - 1) } end),
  tiny = on(function() return noise(12) end, function(a) return { (a * 2 + a:flip()):sum(), a:dot(a) } end),
  ["overlapping assign"] = on(rows, function(a) a:assign(a:flip(1) * 2) end),
  ["a write to a held array"] = function(scale)
    local a = rows(scale)
    return function() a:set(1, 1, 9) end, a, a + 1
  end,
  ["a write to an expression"] = on(function(scale) return rows(scale) + 1 end, function(a) a[2] = 5 end),
  transform = on(rows, function(a) mc.transform("add", a, 2, { at = { 1, 5, 5 }, out = a }) end),
  ["foreign memory"] = on(tonumber, function()
    local owner = ffi.new("double[4]", 1, 2, 3, 4)
    return mc.wrap(owner, { 4 }, { owner = owner, device = "cpu" }) + 1
  end),
  dlpack = function(scale)
    local tensor = rows(scale):to_dlpack()
    return function() return mc.from_dlpack(tensor) end
  end,
}

-- The call `use(matrix, vector)`, on a diagonal matrix.
local function on_sparse(count, use)
  return function()
    local nodes = mc.arange(1, count):eval()
    local a = mc.sparse_matrix(nodes, nodes, nodes, { count, count })
    return function() return (use(a, nodes)) end, a.values, nodes
  end
end

calls.sparse = {
  assembly = on(function(scale) return mc.arange(1, 4 * scale ^ 3):eval() end, function(nodes)
    return mc.sparse_matrix(nodes, 1, nodes, { #nodes, 1 }).values
  end),
  cg = on(rows, function(b) return (mc.cg(mc.neg, b)) end),
  ["cg on diagonals"] = on_sparse(2 ^ 12, function(a, b) return mc.cg(a, b, { iterations = 7 }) end),
  bicgstab = on_sparse(2, function(a, b) return mc.bicgstab(a, b, { preconditioner = a }) end),
  transpose = on_sparse(2, function(a, b) return a:transpose():matvec(b) end),
  ["a job"] = on_sparse(2, function(a, b) return mc.cg(a, b, { async = true }):wait() end),
  fourier = on(rows, function(a) return a:rfft(1) end),
  ["inverse fourier"] = on(function() return noise(3, 2, 2) end, function(z) return z:ifft():irfft({ length = 5 }) end),
}

calls.reductions = {
  sum = on(rows, function(a) return (a * a):sum() end),
  ["sum on threads"] = on(function() return noise(2 ^ 18) end, function(a) return (a * 2):sum() end),
  columns = method(rows, "mean", 1),
  argmax = method(rows, "argmax", 2),
  std = method(rows, "std", 1),
  cumsum = method(rows, "cumsum", 1),
  cumprod = method(rows, "cumprod"),
  allclose = on(rows, function(a) return mc.allclose(a, a + 1e-12) end),
}

calls.indexing = {
  take = method(rows, "take", { 3, 1, 3 }, 2),
  put = on(rows, function(a) a:put({ 2, 1, 2 }, a:slice({ 3, 5 })) end),
  ["put that adds"] = on(rows, function(a) a:put({ 2, 1, 2 }, 1, { add = true }) end),
  find = on(rows, function(a) return a:gt(0.5):find() end),
  mask = on(small, function(a) return a[a:sum(3):gt(4)] end),
  ["a write through a mask"] = on(small, function(a) a[a:gt(1)] = 0 end),
  concat = on(rows, function(a) return mc.concat({ a, a + 1 }, 2) end),
  stack = on(rows, function(a) return mc.stack({ a, a }) end),
  pad = method(rows, "pad", 2, { mode = "edge" }),
  roll = method(rows, "roll", 2, 1),
}

calls.sorting = {
  sort = method(rows, "sort", 1),
  ["sort on threads"] = method(function(scale) return noise(2 ^ 17 * scale):astype("float32") end, "sort"),
  argsort = on(rows, function(a) return a:flatten():argsort() end),
  unique = on(scan, function(v) return v.data:unique() end),
  searchsorted = on(rows, function(a) return a[1]:sort():searchsorted(a * 2) end),
  ["unique with counts"] = method(small, "unique", { inverse = true, counts = true }),
  interp = on(small, function(a) return a:interp({ 0, 1, 4 }, { 1, 3, 2 }) end),
  convolve = on(small, function(a) return a:flatten():convolve({ 1, 2 }) end),
  median = method(rows, "median"),
  quantile = method(rows, "quantile", 0.3, 2),
  histogram = method(rows, "histogram", 8),
  bincount = on(scan, function(v) return v.data:flatten():bincount() end),
}

calls["small matrices"] = {
  matmul = on(small, function(m) return m:matmul(m:transpose()) end),
  inverse = method(small, "inverse"),
  svd = method(small, "svd"),
  ["full svd"] = method(function() return noise(3, 2) end, "svd", { full = true }),
  pinv = method(function() return noise(3, 2) end, "pinv"),
  einsum = on(small, function(m) return mc.einsum("bij,bkj,bii->ik", m, m, m) end),
  solve = on(small, function(m) return m:solve(m[1][1]) end),
  rotate = on(small, function(m) return mc.quat.rotate(mc.quat.from_axis_angle({ 0, 0, 1 }, 1), m) end),
}

calls["dense matrices"] = {
  matmul = on(dense, function(m) return m:matmul(m + 1) end),
  solve = on(dense, function(m) return m:solve(m[1]) end),
  lstsq = on(dense, function(m) return mc.lstsq(m:slice({}, { 1, 20 }), m[1]) end),
  batch = on(dense, function(m) return mc.stack({ m, m }):inverse() end),
}
for _, name in ipairs({ "det", "slogdet", "cholesky", "qr", "svd", "eigh" }) do
  calls["dense matrices"][name] = method(dense, name)
end

local function network(scale)
  local first = { weights = noise(8, 40), bias = noise(8), activation = "tanh" }
  return { rows(scale), { first, { weights = noise(2, 8), activation = function(h) return h * h + 1 end } } }
end

calls.networks = {
  mlp = on(network, function(net) return mc.mlp(net[1], net[2]) end),
  gradient = on(network, function(net)
    return { mc.grad(function(...) return mc.mlp(...):sum() end)(net[1], net[2]) }
  end),
}

local square = mc.kernel(function(x, out)
  local i, j = mc.tid()
  out[i][j] = x[i][j] * x[i][j]
end)

local function squared(x)
  local out = mc.zeros_like(x)
  square:launch(x.shape, x, out)
  return out
end

local function gradient(make, f) return on(make, mc.grad(f)) end

calls.kernels = { launch = on(rows, squared), adjoint = gradient(rows, function(x) return squared(x):sum() end) }

-- Each kernel has new source, and so is compiled or read from the disk cache.
local serial = 0
calls.compilation = {
  kernel = function()
    serial = serial + 1
    local source = "local mc = ... return function(x) x[mc.tid()] = mc.minimum(mc.tid(), %d) end"
    local kernel = mc.kernel(assert(loadstring(source:format(100 + serial)))(mc))
    local out = mc.zeros({ 4 }):eval()
    return function() kernel:launch({ 4 }, out) end, out
  end,
}

calls.gradients = {
  expression = gradient(rows, function(x) return (x:sin() * x[1]):max(2):mean() end),
  take = gradient(rows, function(x) return x:take({ 1, 1, 2 }):sum() end),
  custom = gradient(small, mc.custom_grad(function(x) return x:sum() end, function(g, x) return g * x end)),
  matrices = gradient(small, function(m) return m:inverse():sum() end),
  smooth = gradient(cube, function(x) return mc.volume(x):smooth(1).data:sum() end),
  surface = gradient(cube, function(x) return mc.marching_cubes(x, 0.5).vertices:sum() end),
}

calls.volumes = {
  smooth = method(scan, "smooth", 2),
  resample = method(scan, "resample", { spacing = 1.5 }),
  at = on(scan, function(v) return v:at(mc.linspace(0, 4, 9), 2, 3) end),
  gradient_at = on(scan, function(v) return v:gradient_at(mc.linspace(0, 4, 9), 2, 3) end),
  lazy_vectors = on(scan, function(v)
    local line = mc.linspace(0, 4, 64)
    return v:at(mc.stack({ line:unsqueeze(-1), line, line }, -1):cross({ 1, 0, 0 }), { outside = 0 })
  end),
  compact = on(scan, function(v)
    local compact = v:compact()
    return { compact:to("cpu").data, compact:at(1, 2, 3), compact:resample({ spacing = 1.5 }) }
  end),
  noise = on(small, function(p) return mc.noise(p, 1) end),
  components = on(scan, function(v) return v:threshold(55):components().data end),
  fill_holes = on(scan, function(v) return v:threshold(20):fill_holes().data end),
  label_stats = on(scan, function(v)
    local stats = mc.label_stats(v, { values = v.data })
    return { stats.label, stats.centre, stats.mean, stats.max }
  end),
  otsu = method(scan, "otsu"),
  level = method(scan, "level"),
}

calls.surfaces = {
  plain = method(cube, "marching_cubes", 0.5),
  ["every option"] = on(cube, function(a)
    local options = { closed = true, normals = true, mask = a:lt(0.9), inside = "below", index_base = 2 ^ 40 }
    return mc.marching_cubes(a:flip(2), 0.5, options)
  end),
  ["into a smaller mesh"] = function(scale)
    local field = cube(scale)
    local out = mc.marching_cubes(field, 0.99, { normals = true })
    return function() mc.marching_cubes(field, 0.5, { normals = true, out = out }) end, field, out
  end,
  ["into a larger mesh"] = function(scale)
    local field, out = cube(scale), surface(scale)
    return function() mc.marching_cubes(field, 0.97, { normals = true, out = out }) end, field, out
  end,
  ["a lazy field"] = on(tonumber, function(scale)
    local field = mc.sample(function(x, y, z) return x * x + y * y + z:sin() end,
      { shape = { 128, 128, 64 * scale }, min = -9, max = 9, dtype = "float32" })
    return mc.marching_cubes(field, 0, { normals = true })
  end),
  labels = on(cube, function(a) return mc.label_meshes((a * 3):astype("uint8")) end),
  ["smooth labels"] = on(cube, function(a) return mc.label_meshes((a * 3):astype("uint8"), { smooth = 2 }) end),
}

calls.meshes = {
  making = on(surface, function(m) return mc.mesh(m.vertices, m.faces) end),
  measures = on(surface, function(m) return { m:area(), m:volume(), m:is_closed(), m:bounds() } end),
  components = on(function() return surface(1) end, function(m) return m:components() end),
  largest = method(surface, "largest"),
  ["largest with cavities"] = on(cube, function(a) return mc.marching_cubes(a, 0.2):largest() end),
  check = method(surface, "check"),
  ["check with faults"] = on(surface, function(m)
    local patch = mc.mesh(m.vertices, m.faces:slice({ 1, 20 }))
    return mc.merge({ patch, patch }):check()
  end),
  drop_small = method(surface, "drop_small", 1),
  weld = method(surface, "weld", 0.4),
  merge = on(surface, function(m) return mc.merge({ m, m:to("cpu") }) end),
  sample_points = on(surface, function(m) return { m:sample_points(50, { seed = 1, faces = true }) } end),
  color_by = on(surface, function(m) return m:color_by(m.vertices:slice({}, 1)) end),
  smooth = method(surface, "smooth", 2),
  simplify = method(surface, "simplify", 0.5),
  ["simplify within an error"] = method(surface, "simplify", 0.99, { error = 1 }),
  transform = method(surface, "transform", { { -1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 2, 1 } }),
}

-- Saves over an older file.
local function saving(make, name, save)
  return function(scale, folder)
    local input, path = make(scale), files.write(folder .. "/" .. name, "older")
    return function() save(input, path) end, input
  end
end

local function save_with(options) return function(input, path) input:save(path, options) end end
local function columns() return { name = { "a", "007" }, size = noise(2) } end
local function named_arrays(scale) return { a = rows(scale), b = cube(scale):flip(1) } end

calls.saving = {
  npy = saving(function(scale) return rows(scale):flip(2) + 1 end, "a.npy", mc.save),
  npz = saving(named_arrays, "a.npz", mc.save),
  ["deflated npz"] = saving(named_arrays, "a.npz", function(t, path) mc.save(t, path, { compress = true }) end),
  csv = saving(columns, "a.csv", mc.save_csv),
  png = saving(rows, "a.png", mc.save_image),
  render = saving(surface, "a.png", function(m, path) m:render(path, { size = 32 }) end),
  ["ascii ply"] = saving(surface, "a.ply", save_with({ ascii = true })),
}
for _, name in ipairs({ "ply", "stl", "obj", "glb" }) do
  calls.saving[name] = saving(surface, "a." .. name, save_with())
end
for _, name in ipairs({ "nii", "nii.gz", "nrrd", "mrc" }) do
  calls.saving[name] = saving(scan, "a." .. name, save_with())
end

local function drawing(make, options) return saving(make, "a.png", function(x, path) x:render(path, options) end) end

calls.pictures = {
  opacity = drawing(surface, { size = 8, opacity = 0.5, scalebar = true }),
  slices = drawing(scan, { size = 12, level = 50, range = { 0, 99 }, at = { 1, 1, 1 },
    colormap = { { 0, 0, 0 }, { 9, 9, 9 } } }),
}

-- Reads what `write(path, scale)` wrote.
local function reading(name, write, read, options)
  return function(scale, folder)
    local path = folder .. "/" .. name
    write(path, scale)
    return function() return (read or mc.load_volume)(path, options) end
  end
end

local function painted_scene(scale) return { surface(scale):color_by(cube(scale):volume()), named = surface(1) } end
for _, name in ipairs({ "glb", "3mf" }) do
  calls.saving[name .. " scene"] = saving(painted_scene, "a." .. name, mc.save_scene)
end

local function save_scan(path, scale) scan(scale):save(path) end
local function save_arrays(path, scale) mc.save({ a = cube(scale), b = noise(3) }, path, { compress = true }) end
local function holding(bytes) return function(path) files.write(path, bytes) end end

local function slices(extension, bytes_of)
  return function(path)
    lfs.mkdir(path)
    for n = 1, 3 do files.write(("%s/%d.%s"):format(path, n, extension), bytes_of(n)) end
  end
end

local BYTES, NUMBERS = ("0123456789ab"):rep(4), ("1 -2 3.5 4\n"):rep(6)
local NRRD = "NRRD0005\ntype: short\ndimension: 3\nsizes: 4 3 2\nendian: big\n"
local META = "NDims = 3\nDimSize = 3 4 2\nElementType = MET_SHORT\nCompressedData = True\nElementDataFile = LOCAL\n"
local VTK = "# vtk DataFile Version 3.0\nt\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 2 3 4\nPOINT_DATA 24\n"
  .. "SCALARS s float\nLOOKUP_TABLE default\n"
local PAGES = tiff.counting(3, { width = 4, height = 3, ctype = "int16_t", rows = 2, packbits = true,
  resolution = { 3, 2 } }) -- with a description, libtiff 4.5 itself crashes when one of its allocations fails
local SLICE = tiff.encode(tiff.counting(1, { width = 4, height = 3, ctype = "int16_t" }))

calls.reading = {
  ["a crop"] = reading("a.nii.gz", save_scan, nil, { crop = { { 2, 4 }, {}, { 2, 3 } } }),
  info = reading("a.nrrd", save_scan, mc.info),
  npy = reading("a.npy", function(path, scale) mc.save(rows(scale), path) end, mc.load),
  npz = reading("a.npz", save_arrays, mc.load),
  ["a volume in npz"] = reading("a.npz", save_arrays),
  raw = reading("a.raw", holding(BYTES), nil, { shape = { 2, 3, 4 }, dtype = "int16", endian = "big" }),
  ["detached nrrd"] = reading("a.nhdr", function(path)
    files.write(path, NRRD .. "encoding: raw\ndata file: a.nhdr.%d 1 2 1\n")
    for n = 1, 2 do files.write(path .. "." .. n, BYTES:sub(1, 24)) end
  end),
  metaimage = reading("a.mha", holding(META .. "\120\1\1\48\0\207\255" .. ("\0"):rep(48) .. "\0\48\0\1")),
  vtk = reading("a.vtk", holding(VTK .. NUMBERS)),
  tiff = reading("a.tif", holding(tiff.encode(PAGES))),
  ["tiff slices"] = reading("slices", slices("tif", function() return SLICE end)),
  ["png slices"] = reading("pngs", slices("png", function(n)
    return pictures.png({ { n, n, n } }, { channels = 3 })
  end)),
  jpeg = reading("a.jpg", holding(pictures.jpeg({ { 1, 2, 3 } }, { channels = 3 })), mc.load_image),
  dicom = reading("series", slices("dcm", function(n)
    return dicom.bytes({ position = { 0, 0, n }, pixels = { 1, 2, 3, 4, 5, n }, slope = 2 })
  end)),
  ["dicom zip"] = reading("a.zip", function(path)
    local members = {}
    for n, z in ipairs({ 0, 1, 2, 2, 4, 6 }) do
      members[n] = { "IM" .. n, dicom.bytes({ position = { 0, 0, z }, pixels = { 1, 2, 3, 4, 5, z } }) }
    end
    files.write(path, three_mf.zip(members))
  end),
  csv = reading("a.csv", holding("Sizes\nname;size\na;1,5\n"), mc.load_csv),
  glob = reading("a.raw", holding(BYTES), function(path) return #mc.glob(path .. "*") end),
}
for _, name in ipairs({ "nii", "nii.gz", "nrrd", "mrc" }) do calls.reading[name] = reading("a." .. name, save_scan) end

for _, name in ipairs({ "stl", "ply", "obj", "off" }) do
  calls.reading[name] = reading("a." .. name, function(path, scale) surface(scale):save(path) end, mc.load_mesh)
end
for name, read in pairs({ ["obj groups"] = mc.load_mesh, ["obj scene"] = mc.load_scene }) do
  calls.reading[name] = reading("a.obj", function(path)
    files.write(path .. ".mtl", "newmtl m\nKd 1 0 0\n")
    files.write(path, "mtllib a.obj.mtl\nvn 0 0 1\nvn 0 1 0\n" .. ("v 4 0 0\nv 1 1 0\nv 0 4 0\nv 0 0 0\ng a\n"
      .. "f -4//1 -3//1 -2//2 -1//1\nusemtl m\n"):rep(2))
  end, read)
end

for _, name in ipairs({ "glb", "3mf" }) do
  local function save(path, scale) mc.save_scene(painted_scene(scale), path) end
  calls.reading[name] = reading("a." .. name, save, mc.load_mesh)
end

local function streaming(name, options)
  return function(scale, folder)
    save_scan(folder .. "/a.nii.gz", scale)
    local path = files.write(folder .. "/" .. name, "older")
    return function()
      local job = mc.mesh_to_file(folder .. "/a.nii.gz", 60, path, options)
      if options.async then job:wait() end
    end
  end
end

calls.streaming = {
  ply = streaming("a.ply", { closed = true, normals = true }),
  ["a job"] = streaming("a.stl", { async = true }),
}

local function open_surface(scale) return mc.marching_cubes(cube(scale), scale > 1 and 0.97 or 0.8) end

calls.fields = {
  distance_field = on(open_surface, function(m) return m:distance_field({ spacing = 4, band = 1 }).data:eval() end),
  offset = on(tonumber, function()
    local sheet = mc.mesh(mc.eye(3), { { 1, 2, 3 } })
    return { sheet:offset(0.5, { spacing = 0.4 }), sheet:offset(-0.1, { spacing = 0.4 }) }
  end),
}

local function tree(scale) return mc.bvh(surface(scale)) end
local function strays(scale) return mc.concat({ noise(70 * scale ^ 3, 3), noise(1, 3) * 1e30 }):eval() end

-- The call `use(tree, points)`.
local function asking(use)
  return function(scale)
    local own, points = tree(scale), noise(8 * scale ^ 3, 3)
    return function() return { use(own, points) } end, points
  end
end

calls.trees = {
  of_mesh = on(surface, function(m) return { mc.bvh(m):refit(m.vertices + 1):closest(m.vertices) } end),
  of_points = on(strays, function(points) return { mc.bvh(points):closest(points) } end),
  ray = asking(function(own, points) return own:ray(points, { 1, 2, 3 }, { max = points:slice({}, 1) * 9 }) end),
  job = asking(function(own, points) return own:closest(points, { async = true }):wait() end),
}

local function particles(scale) return noise(40 * scale ^ 3, 3) end

local function gridded(use)
  return function(scale)
    local points = particles(scale)
    local grid = mc.hash_grid(points, 0.3 / scale)
    return function() return use(grid, points) end, points
  end
end

calls["hash grids"] = {
  build = on(particles, function(points) return mc.hash_grid(points * 2, 0.01, { period = 1 }).order end),
  ["a job"] = on(particles, function(points) return mc.hash_grid(points, 0.2, { async = true }):wait().order end),
  update = gridded(function(grid, points) return grid:update(points:flip(1)):to(points.device).order end),
  count = gridded(function(grid, points) return { grid:count(points + 0.1), grid:near(points[1])() } end),
}

calls.strings = {
  encode = method(surface, "encode", "glb"),
  decode = function(scale, folder)
    save_scan(folder .. "/a.nii.gz", scale)
    local bytes = files.read(folder .. "/a.nii.gz")
    return function() return mc.decode_volume(bytes, "nii.gz") end
  end,
}

local ASYNC = { async = true }

calls.jobs = {
  eval = on(rows, function(a) return (a:sin() + a[1]):eval(ASYNC):wait() end),
  matmul = on(dense, function(m) return mc.matmul(m, m + 1, ASYNC):wait() end),
  inverse = on(small, function(m) return m:inverse(ASYNC):wait() end),
  marching_cubes = on(cube, function(a) return mc.marching_cubes(a * 2, 1, ASYNC):wait() end),
  load_volume = reading("a.nii.gz", save_scan, function(path) return mc.load_volume(path, ASYNC):wait() end),
  save_scene = saving(painted_scene, "a.3mf", function(scene, path) mc.save_scene(scene, path, ASYNC):wait() end),
  save = saving(surface, "a.ply", function(m, path) m:save(path, ASYNC):wait() end),
}

return calls
