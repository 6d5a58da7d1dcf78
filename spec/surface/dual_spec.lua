-- method = "dual" is manifold, keeps sharp edges, and is no worse than classic on smooth fields.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local judge = require "spec.support.answers.judge"
local mc = require "mooncube"
local topology = require "spec.support.answers.topology"

local DUAL, CLASSIC = { method = "dual", inside = "below" }, { inside = "below" }
local HALF = { 0.55, 0.45, 0.35 }

local function turn(x, y, z, a, b)
  x, y = x * math.cos(a) - y * math.sin(a), x * math.sin(a) + y * math.cos(a)
  return x, y * math.cos(b) - z * math.sin(b), y * math.sin(b) + z * math.cos(b)
end

local function box(a, b)
  return function(x, y, z) return mc.sdf.box({ turn(x, y, z, a, b) }, { 2 * HALF[1], 2 * HALF[2], 2 * HALF[3] }) end
end

-- How far the corner that is worst off lies from a vertex.
local function worst_corner(mesh, a, b)
  local p = { turn(mesh.vertices:slice({}, 1), mesh.vertices:slice({}, 2), mesh.vertices:slice({}, 3), a, b) }
  local worst = 0
  for corner = 0, 7 do
    local squares = 0
    for axis = 1, 3 do squares = squares + (p[axis] - HALF[axis] * (-1) ^ math.floor(corner / 2 ^ (axis - 1))) ^ 2 end
    worst = math.max(worst, math.sqrt(squares:min():item()))
  end
  return worst
end

local function misses(distance, points)
  local found = distance(points:slice({}, 1), points:slice({}, 2), points:slice({}, 3)):abs()
  return found:mean():item(), found:max():item()
end

devices.each(function(device)
  -- Cells are 0.1 wide.
  local function sampled(fn, dtype)
    return mc.sample(fn, { shape = 21, min = -1, max = 1, dtype = dtype, device = device })
  end

  it("is closed and manifold on every pattern of two cells, along each axis", function()
    local patterns = mc.arange(0, 4095, 1, { dtype = "int32", device = device }):reshape({ -1, 1, 1, 1 })
    local bits = mc.arange(0, 11, 1, { dtype = "int32", device = device }):reshape({ 3, 2, 2 })
    local field = mc.zeros({ 4096, 4, 2, 2 }, { dtype = "uint8", device = device })
    field:slice({}, { 1, 3 }):assign(patterns:rshift(bits):band(1))
    field = field:reshape({ -1, 2, 2 })
    for _, order in ipairs({ { 1, 2, 3 }, { 2, 1, 3 }, { 3, 2, 1 } }) do
      local mesh = field:permute(order):marching_cubes(0.5, { method = "dual", closed = true })
      assert.is_true(mesh:is_closed() and mesh:volume() > 0)
      if order[1] == 1 then assert.is_true(mesh:check().manifold) end
    end
  end)

  it("is manifold on noise, and leaves no pinch or unused vertex at a border or a hole", function()
    for seed, shape in ipairs({ { 9, 10, 11 }, { 4, 5, 130 }, { 66, 5, 4 } }) do
      local noise = mc.random.uniform(shape, { seed = seed, device = device }):eval()
      local mask = mc.random.uniform(shape, { seed = 9, device = device }):gt(0.03)
      local closed = noise:marching_cubes(0.4, { method = "dual", closed = true, mask = mask })
      assert.is_nil(topology.manifold_defect(topology.read(closed)))
      for _, options in ipairs({ { method = "dual" }, { method = "dual", mask = mask } }) do
        local open = noise:marching_cubes(0.4, options)
        local report = open:check()
        assert.same({ true, 0, #open.vertices }, { report.manifold, report.flipped_edges, #open.faces:unique() })
      end
    end
  end)

  it("puts a vertex on each corner of a turned box, and its faces on the box's", function()
    for n = 0, 11 do
      local a, b = 0.37 * n, 0.61 * n
      local mesh = sampled(box(a, b), n % 2 == 0 and "float32" or "float64"):marching_cubes(0, DUAL)
      assert.near(0, worst_corner(mesh, a, b), 0.001, "box " .. n)
      assert.near(8 * HALF[1] * HALF[2] * HALF[3], mesh:volume(), 2e-4, "box " .. n)
      if n < 2 then assert.equal(0, judge.assert_printable(mesh).genus) end
    end
  end)

  it("keeps the edges of a box whose faces pass through samples", function()
    local function cube(x, y, z) return x:abs():maximum(y:abs()):maximum(z:abs()) - 3 end
    local field = mc.sample(cube, { shape = 11, min = -5, device = device })
    for _, mesh in ipairs({ field:marching_cubes(0, DUAL), (-field.data):marching_cubes(0, { method = "dual" }) }) do
      assert.near(216, mesh:volume(), 0.3)
      assert.is_true(mesh:check().printable)
    end
  end)

  describe("after other uses of a formula", function()
    local function drum(x, y, z) return (mc.sqrt(x * x + y * y) - 0.63):maximum(z:abs() - 0.42) end

    it("finds the same edges", function()
      local path = files.temp_dir() .. "/drum.ply"
      local expected = sampled(drum):marching_cubes(0, DUAL)
      for name, use in pairs({
        classic = function(field) field:marching_cubes(0, CLASSIC) end,
        streaming = function(field) mc.mesh_to_file(field, 0, path) end,
        reduction = function(field) field.data:min() end,
        printing = function(field) return tostring(field.data) end,
        lookup = function(field) field:at(0, 0, 0) end,
        arithmetic = function(field) for n = 1, 5 do (field.data * n):eval() end end,
      }) do
        local used = sampled(drum)
        use(used)
        assert.is_nil(topology.difference(expected, used:marching_cubes(0, DUAL)), name)
        local derived = mc.volume(used.data + 0, { like = used })
        local job = derived:marching_cubes(0, { inside = "below", method = "dual", async = true })
        assert.is_nil(topology.difference(expected, job:wait()), name)
        mc.mesh_to_file(used, 0, path, DUAL)
        assert.near(expected:volume(), mc.load_mesh(path):volume(), 1e-9, name)
      end
    end)

    local function overuse(field)
      for _ = 1, 5 do field.data:min() end
      field:smooth(0.1)
    end

    it("finds them in a long formula, in one that looks up much, in a small one and in a derived one", function()
      local function long(x, y, z)
        local round = mc.sqrt(x * x + y * y) - 0.63
        for n = 1, 700 do round = round:minimum((x - n / 700):abs() + 2) end
        return round:maximum(z:abs() - 0.42)
      end
      local heights = mc.sample(function(_, _, z) return z - 0.2 end,
        { shape = 40, min = -2, max = 2, device = device })
      heights.data:eval()
      local options = { shape = 34, min = -1, max = 1, device = device }
      for name, make in pairs({
        long = function() return mc.sample(long, options) end,
        lookup = function()
          return mc.sample(function(x, y, z) return drum(x, y, z):maximum(heights:at(x, y, z)) end, options)
        end,
        small = function() return mc.sample(drum, { shape = 12, min = -1, max = 1, device = device }) end,
        derived = function()
          local first = mc.sample(drum, options)
          return mc.volume(first.data:maximum(mc.sample(box(0.5, 0.7), options).data), { like = first })
        end,
      }) do
        local expected, used = make():marching_cubes(0, DUAL), make()
        overuse(used)
        assert.is_nil(topology.difference(expected, used:marching_cubes(0, DUAL)), name)
        assert.is_nil(topology.difference(expected, mc.volume(used.data + 0, { like = used }):marching_cubes(0, DUAL)))
        local stored = make()
        stored.data:eval()
        used.data:eval()
        assert.is_nil(topology.difference(stored:marching_cubes(0, DUAL), used:marching_cubes(0, DUAL)), name)
        assert.is_not_nil(topology.difference(expected, used:marching_cubes(0, DUAL)), name)
      end
    end)

    it("finds them in what is computed from a formula, whichever of them reads have stored", function()
      for name, derive in pairs({
        array = function(data) return data + 0.05 end,
        volume = function(data) return mc.volume(data + 0.05).data end,
        choice = function(data, read) return read(data:gt(-0.1)):where(data, -0.1) end,
        long = function(data)
          for _ = 1, 60 do data = data * 1.01 + 0.001 end
          return data
        end,
        loop = function(data, read)
          for _ = 1, 5 do data = read(data + 0.01) end
          return data
        end,
      }) do
        local function mesh(read)
          local field = mc.sample(drum, { shape = 33, min = -1, max = 1, device = device })
          return read(derive(read(field.data), read)):marching_cubes(0, DUAL)
        end
        assert.is_nil(topology.difference(mesh(function(data) return data end), mesh(function(data)
          for _ = 1, 5 do data:min() end
          return data
        end)), name)
      end
    end)

    it("keeps no history in a loop that looks up its last result, or adds that to it", function()
      local options = { shape = 32, min = -1, max = 1, device = device }
      for _, adds in ipairs({ false, true }) do
        collectgarbage()
        local before, field = mc.stats().live_bytes, mc.sample(drum, options)
        for _ = 1, 20 do
          local last = field
          field = mc.sample(function(x, y, z)
            return adds and last:at(0.99 * x, y, z) + last.data or last:at(0.99 * x, y, z)
          end, options)
        end
        collectgarbage()
        assert.is_true(mc.stats().live_bytes - before < 3 * 8 * field.data.size)
      end
    end)

    it("meshes what has been written to it", function()
      for _, is_read_first in ipairs({ false, true }) do
        local field = sampled(drum)
        if is_read_first then field:at(0, 0, 0) end
        field.data:slice({ 1, -2 }):assign(1)
        assert.equal(0, #field:marching_cubes(0, DUAL).faces)
      end
    end)
  end)

  it("gives a long formula the bytes of the short one that it comes to", function()
    local plane = mc.volume(mc.sample(function(_, _, z) return z - 0.2 end,
      { shape = 3, min = -2, max = 2, device = device }).data:eval(), { origin = -2, spacing = 2 })
    local function short(x, y, z) return box(0.5, 0.7)(x, y, z):maximum(plane:at(x, y, z)) end
    local function long(x, y, z)
      local field = short(x, y, z)
      for n = 1, 100 do field = field:minimum(mc.sdf.sphere({ x - n / 100, y, z }, 0.5) + 2) end
      return field
    end
    local options = { shape = 40, min = -1, max = 1, device = device }
    assert.is_nil(topology.difference(mc.sample(short, options):marching_cubes(0, DUAL),
      mc.sample(long, options):marching_cubes(0, DUAL)))
  end)

  it("comes nearer to a stored box than classic does", function()
    local field = sampled(box(0.5, 0.7))
    field.data:eval()
    local function miss(options) return worst_corner(field:marching_cubes(0, options), 0.5, 0.7) end
    assert.is_true(miss(DUAL) < miss(CLASSIC))
  end)

  it("is no worse than classic on smooth fields, stored or not, and its normals face outward", function()
    local function ball(x, y, z) return mc.sqrt(x * x + y * y + z * z) - 0.73 end
    local function ring(x, y, z) return mc.sqrt((mc.sqrt(x * x + y * y) - 0.58) ^ 2 + z * z) - 0.31 end
    for _, distance in ipairs({ ball, ring }) do
      local stored = sampled(distance)
      stored.data:eval()
      local function errors(mesh)
        local mean, most = misses(distance, mesh.vertices)
        return { mean, most, misses(distance, (mesh:sample_points(3000, { seed = 1 }))) }
      end
      local classic = errors(stored:marching_cubes(0, CLASSIC))
      for _, field in ipairs({ stored, sampled(distance) }) do
        local mesh = field:marching_cubes(0, { method = "dual", inside = "below", normals = true })
        for n, miss in ipairs(errors(mesh)) do assert.is_true(miss <= classic[n], "measure " .. n) end
        local beyond = mesh.vertices + 0.1 * mesh.normals
        assert.near(0.1, distance(beyond:slice({}, 1), beyond:slice({}, 2), beyond:slice({}, 3)):min():item(), 0.003)
      end
    end
  end)

  it("follows a formula that jumps, and one with NaN", function()
    local function ball(x, y, z) return mc.sqrt(x * x + y * y + z * z) - 0.73 end
    local jump = sampled(function(x, y, z) return ball(x, y, z):lt(0):where(-1, 1):astype("float64") end)
    assert.near(0, select(2, misses(ball, jump:marching_cubes(0, DUAL).vertices)), 0.006)
    local dome = sampled(function(x, y, z) return ball(x, y, z) + 0 * mc.sqrt(z + 0.03) end)
    local mesh = dome:marching_cubes(0, { method = "dual", inside = "below", closed = true })
    assert.is_true(mesh:is_closed())
    assert.near(-0.05, mesh:bounds()[3], 1e-3)
  end)

  it("closes a solid block with sharp corners, and keeps a given margin from the cells' sides", function()
    local block = mc.ones({ 2, 3, 4 }, { device = device }):eval()
    assert.near(24, block:marching_cubes(0.5, { method = "dual", closed = true }):volume(), 0.05)
    local field = mc.sample(function(x, y, z) return box(0.5, 0.7)(x / 10 - 1, y / 10 - 1, z / 10 - 1) end,
      { shape = 21, device = device })
    local vertices = field:marching_cubes(0, { method = "dual", margin = 0.125 }).vertices
    assert.equal(0.375, (vertices % 1 - 0.5):abs():max():item())
  end)

  it("raises for the gradient of its vertices", function()
    local noise = mc.random.uniform({ 5, 5, 5 }, { seed = 1, device = device })
    local slope = mc.grad(function(field) return field:marching_cubes(0.5, DUAL).vertices:sum() end)
    assert.error_matches(function() slope(noise) end, "the vertices of the dual method have no gradient")
  end)
end)
