-- Pruning changes no bit, and its cost follows the surface.
local devices = require "spec.support.devices"
local mc = require "mooncube"
local pruning = require "spec.support.pruning"
local Random = require "spec.support.random"
local topology = require "spec.support.answers.topology"

local function ball(x, y, z, centre, radius)
  x, y, z = x - centre[1], y - centre[2], z - centre[3]
  return mc.sqrt(x * x + y * y + z * z) - radius
end

local function point(random) return { random:uniform(-1, 1), random:uniform(-1, 1), random:uniform(-1, 1) } end

local CHOICES = {
  mc.minimum, mc.maximum, mc.minimum,
  function(a, b) return mc.where(a:lt(0.3), b, a - 0.1) end,
  function(a, b) return mc.maximum(a, -b) end,
  function(a, b) return mc.sdf.union(a, b, 0.2) end,
  function(a, b) return mc.lerp(a, b, mc.clamp(0.5 + (a - b) * 3, 0, 1)) end,
  function(a, b) return mc.clamp(a, b - 1, b + 0.2) end,
}

-- Solids that are chosen between, some of them bent by `operation`, and some with NaN or infinities.
local function formula(random, operation, x, y, z)
  local function solid(depth)
    if depth == 0 then return ball(x, y, z, point(random), random:uniform(0.2, 0.7)) end
    return random:pick(CHOICES)(solid(depth - 1), solid(random:integer(0, depth - 1)))
  end
  local operands = { solid(1), random:pick({ x * 2, y + 2, 3, solid(0) }), random:pick({ z, 0.5 }) }
  local takes_floats, bent = pcall(operation.fn, unpack(operands, 1, operation.arity))
  if not takes_floats then bent = operation.fn(unpack({ (operands[1] * 4):astype("int16"), 1 }, 1, operation.arity)) end
  local field = random:pick(CHOICES)(solid(2), bent:astype(x.dtype) - random:pick({ 0, 0.25, 0.5 }))
  if random:chance(0.3) then field = field + 0 * mc.sqrt(ball(x, y, z, point(random), 0.6)) end
  if random:chance(0.2) then field = mc.where(solid(0):lt(0), random:pick({ math.huge, -math.huge, 0 / 0 }), field) end
  return field
end

local function assert_same_mesh(make, level, options, what)
  local stored = make()
  stored.data:eval()
  local expected = mc.marching_cubes(stored, level, options)
  local found, bricks = pruning.count_bricks(mc.marching_cubes, make(), level, options)
  assert.is_nil(topology.difference(expected, found), what)
  return #found.faces, bricks
end

local function union_of_balls(count, radius, shape, device, blend)
  local random = Random.new(count)
  return mc.sample(function(x, y, z)
    local field = ball(x, y, z, point(random), radius)
    for n = 2, count do
      local more = ball(x, y, z, point(random), radius)
      field = n % 2 == 0 and mc.sdf.union(field, more, blend) or mc.sdf.union(more, field, blend)
    end
    return field
  end, { shape = shape, min = -1.1, max = 1.1, dtype = "float32", device = device })
end

devices.each(function(device)
  describe("a pruned field", function()
    after_each(function() pruning.force(nil) end)

    it("gives the bytes of the stored one, for random formulas over every operation and option", function()
      local surfaces, skipping = 0, 0
      for seed, operation in ipairs(pruning.operations) do
        local choices = Random.new(-seed)
        local shape = { choices:integer(9, 40), choices:integer(9, 40), choices:integer(9, 40) }
        shape[seed % 3 + 1] = choices:pick({ 63, 64, 65, 140 })
        if seed % 5 == 0 then shape[(seed + 1) % 3 + 1] = 130 end
        local dtype, order = choices:pick({ "float32", "float32", "float64" }),
          choices:pick({ { 1, 2, 3 }, { 3, 1, 2 } })
        local result_type = choices:pick({ dtype, dtype, dtype, "float16", "int16", "uint8", "int64" })
        local function make()
          local data = mc.sample(function(x, y, z) return formula(Random.new(seed), operation, x, y, z) end,
            { shape = shape, min = -1.6, max = 1.6, dtype = dtype, device = device }).data
          return mc.volume((data * 8 + (result_type == "uint8" and 3 or 0)):astype(result_type):permute(order),
            { origin = 3 })
        end
        local options = {
          closed = choices:chance(0.5), normals = choices:chance(0.5), inside = choices:pick({ "above", "below" }),
          index_base = choices:pick({ 0, 1, 2 ^ 40 }),
            method = choices:pick({ "classic", "classic", "classic", "trilinear" }),
        }
        if choices:chance(0.3) then
          options.mask = mc.random.uniform(shape, { seed = seed, device = device }):lt(0.98):permute(order)
        end
        pruning.force(choices:pick({ 1, 2e5, 0 }))
        local level = result_type == "uint8" and 3 or choices:pick({ 0, 0, 0.5 })
        local faces, bricks = assert_same_mesh(make, level, options, operation.name)
        surfaces = surfaces + (faces > 0 and bricks > 0 and 1 or 0)
        skipping = skipping + (faces > 0 and bricks * 512 < shape[1] * shape[2] * shape[3] and 1 or 0)
      end
      assert.is_true(surfaces > 50 and skipping > 15, surfaces .. " surfaces, and " .. skipping .. " that skip bricks")
    end)

    it("gives the other methods the same bytes in tiers as unpruned", function()
      local compared = 0
      for seed = 1, 24 do
        local random = Random.new(seed)
        local shape = { random:integer(25, 45), random:integer(20, 30), random:integer(20, 30) }
        shape[seed % 2 + 2] = random:pick({ 30, 66, 135 })
        local function make()
          local field = mc.sample(function(x, y, z)
            return formula(Random.new(seed), pruning.operations[seed], x, y, z)
          end, { shape = shape, min = -1.2, max = 1.2, dtype = "float32", device = device })
          return seed % 6 == 0 and field:compact() or field -- which has only samples
        end
        local options = {
          method = seed % 4 == 1 and "trilinear" or "dual", closed = random:chance(0.6), normals = random:chance(0.5),
          inside = random:pick({ "above", "below" }), halo = random:pick({ 0, 0, 2 }),
          index_base = random:pick({ 0, 1, 2 ^ 40 }),
          mask = random:chance(0.3) and mc.random.uniform(shape, { seed = seed, device = device }):lt(0.98) or nil,
        }
        pruning.force(nil)
        local expected, unasked = pruning.count_bricks(mc.marching_cubes, make(), 0, options)
        pruning.force(1)
        local found, bricks = pruning.count_bricks(mc.marching_cubes, make(), 0, options)
        assert.is_nil(topology.difference(expected, found), seed)
        compared = compared + (unasked == 0 and bricks > 0 and #found.faces > 0 and 1 or 0)
      end
      assert.is_true(compared > 12, compared)
    end)

    it("is the same where its tapes stay too long for each box to have its own", function()
      pruning.force(0)
      for side, dtype in pairs({ [80] = "float32", [123] = "float64" }) do
        local function make()
          return mc.sample(function(x, y, z)
            local sum = mc.sin(9 * x) + y * z
            for n = 1, 70 do sum = sum + x * y / (n * 50) end
            for n = 1, 4 do sum = sum:minimum(ball(x, y, z, { n / 5, 0, 1 }, 0.1) + 9) end
            return sum
          end, { shape = side, min = -1, max = 1, dtype = dtype, device = device })
        end
        local faces, bricks = assert_same_mesh(make, 0, { closed = dtype == "float64" }, side)
        assert.is_true(faces > 0 and bricks > 0)
      end
    end)

    it("is cropped to a small surface, and to all that a closed one goes around", function()
      pruning.force(3e5)
      for _, case in ipairs({ { "below", false }, { "below", true }, { "above", true }, { "below", false, 2 } }) do
        local function make()
          return mc.sample(function(x, y, z) return ball(x, y, z, { 20, 137.5, 135 }, 10) end,
            { shape = { 70, 200, 200 }, dtype = "float32", device = device })
        end
        local options = { inside = case[1], closed = case[2], halo = case[3], normals = true }
        local faces, bricks = assert_same_mesh(make, 0, options, case[1])
        assert.is_true(faces > 1000 and bricks > 0 and bricks < 400)
      end
    end)

    it("is the same where few words of long rows are near the surface, also at their seams", function()
      for seed = 1, 8 do
        local function make()
          local random = Random.new(seed)
          return mc.sample(function(x, y, z)
            local field = mc.abs(z + (seed % 3 - 1) * (x - 2 * y) - 4095.5) - 192
            for _ = 1, 8 do
              local centre = { random:integer(0, 26), random:integer(0, 19), 64 * random:integer(0, 68) }
              for axis = 1, 3 do centre[axis] = centre[axis] + random:uniform(-4, 4) end
              field = mc.minimum(field, ball(x, y, z, centre, random:uniform(1, 6)))
            end
            return field
          end, { shape = { 26, 19, 4345 + seed }, dtype = "float32", device = device })
        end
        pruning.force(seed % 2)
        local options = { inside = seed > 4 and "above" or "below", normals = seed % 4 < 2 }
        local faces, bricks = assert_same_mesh(make, 0, options)
        assert.is_true(faces > 1000 and bricks > 0)
      end
    end)

    it("has the same gradient, and streams to the same file", function()
      local function field(radius)
        return mc.sample(function(x, y, z) return mc.minimum(ball(x, y, z, { 9, 20, 30 }, radius),
          ball(x, y, z, { 25, 9, 9 }, 8)) end,
          { shape = { 40, 40, 50 }, device = device })
      end
      local function results()
        local path = os.tmpname()
        mc.mesh_to_file(field(12), 0, path .. ".ply", { normals = true, slab_planes = 13, device = device })
        local file = assert(io.open(path .. ".ply", "rb"))
        local bytes = file:read("*a")
        file:close()
        os.remove(path .. ".ply")
        os.remove(path)
        local slope = mc.grad(function(radius) return field(radius):marching_cubes(0).vertices:sum() end)
        return { bytes, slope(mc.full({ 1 }, 12, { device = device })):item() }
      end
      local expected, bricks = pruning.count_bricks(results)
      assert.equal(0, bricks)
      pruning.force(1)
      local found, pruned_bricks = pruning.count_bricks(results)
      assert.is_true(pruned_bricks > 0 and expected[1] == found[1])
      assert.near(expected[2], found[2], 1e-9 * math.abs(expected[2]))
    end)

    it("may look into volumes and measure distances to meshes", function()
      local scan = mc.volume(mc.random.uniform({ 6, 6, 6 }, { seed = 2, device = device }),
        { spacing = 0.2, origin = -0.5 })
      local tree = mc.bvh(scan:marching_cubes(0.5, { closed = true }))
      pruning.force(0)
      local _, bricks = assert_same_mesh(function()
        return mc.sample(function(x, y, z)
          local p = mc.stack({ x, y, z }, -1)
          return mc.minimum(tree:signed_distance(p - { 0.6, 0, 0 }) - 0.05,
            0.4 - scan:at(x + 0.6, y, z, { outside = 0 }))
        end, { shape = { 56, 32, 32 }, min = -1.4, max = 1.4, dtype = "float32", device = device })
      end, 0, { normals = true })
      assert.is_true(bricks > 0 and bricks < 7 * 4 * 4)
    end)

    it("is pruned unasked if it is a long chain of unions, sharp or blended", function()
      for _, blend in ipairs({ 0, 0.05 }) do
        local faces, bricks = assert_same_mesh(function() return union_of_balls(330, 0.05, 48, device, blend) end, 0,
          {})
        assert.is_true(faces > 1000 and bricks > 0)
      end
    end)

    it("costs a small part of a huge grid #nosanitize", function()
      local field = mc.sample(function(x, y, z) return mc.length(mc.stack({ x, y, z }, -1) - { 3000, 900,
        2000 }) - 30 end,
        { shape = 4096, dtype = "float32", device = device })
      for method, most in pairs({ classic = 32e6, trilinear = 80e6, dual = 80e6 }) do
        mc.release_memory()
        local before = mc.stats({ reset_peak = true }).live_bytes
        local options = { inside = "below", method = method, closed = method == "dual" }
        local mesh, bricks = pruning.count_bricks(mc.marching_cubes, field, 0, options)
        local bytes = mc.stats().peak_bytes - before
        assert.is_true(bricks > 0 and bricks < 1000 and bytes < most, bricks .. " bricks in " .. bytes .. " bytes")
        assert.near(4 / 3 * math.pi * 30 ^ 3, mesh:volume(), 300)
      end
    end)

    it("returns its memory when a limit stops it at any stage", function()
      local field, stops = union_of_balls(6, 0.3, 40, device), 0
      pruning.force(1)
      local mesh = mc.marching_cubes(field, 0) -- this stores the formula's small parts
      mesh.vertices:free()
      mesh.faces:free()
      mc.release_memory()
      local before = mc.stats().live_bytes
      finally(function() mc.set_memory_limit(nil) end)
      for step = 1, 60 do
        mc.set_memory_limit(before + 200 * 1.17 ^ step)
        local succeeds, outcome = pcall(mc.marching_cubes, field, 0)
        if succeeds then break end
        assert.matches("memory", outcome)
        assert.equal(before, mc.stats().live_bytes)
        stops = stops + 1
      end
      assert.is_true(stops > 20 and stops < 60)
    end)
  end)

  describe("a long formula", function()
    local function line(fn, shape)
      return mc.sample(fn, { shape = shape, dtype = "float32", device = device }).data
    end

    it("stays lazy for 100,000 operations, also in a job #nosanitize", function()
      mc.release_memory()
      local before = mc.stats({ reset_peak = true }).live_bytes
      local field = line(function(x, y, z)
        local sum = x + y + z
        for _ = 1, 25000 do sum = (sum + sum + 2) / 2 - 0.5 end
        return sum
      end, 128)
      assert.is_true(mc.stats().peak_bytes - before < 1e5)
      local corner = field:slice({ 1, 2 }, { 1, 1 }, { 5, 6 }):copy()
      assert.same({ { { 12504, 12505 } }, { { 12505, 12506 } } }, corner:eval({ async = true }):wait():totable())
    end)

    it("stays lazy in vectors, and beside a stored array", function()
      local stored = mc.ones({ 64, 64, 64 }, { dtype = "float32", device = device }):eval()
      local turn = mc.array({ 0, 0, 1, 0 }, { dtype = "float32", device = device }) -- half a turn about z
      mc.release_memory()
      local before = mc.stats({ reset_peak = true }).live_bytes
      local field = line(function(x, y, z)
        local p = mc.stack({ x, y, z }, -1)
        for _ = 1, 150 do p = mc.quat.rotate(turn, p) + { 0, 0, 1 } end
        return mc.length(p - { 0, 0, 150 })
      end, 64) + stored
      assert.is_true(mc.stats().peak_bytes - before < 2e5)
      assert.same({ 6, 14 }, field:slice(4, 5, { 1, 13, 12 }):copy():totable())
    end)

    it("is an error past 2^20 operations #slow #nosanitize", function()
      local sum = line(function(x, y, z) return x + y + z end, 128)
      assert.error_matches(function() for _ = 1, 2 ^ 20 do sum = sum + 1 end end, "more than 1048576 operations")
    end)

    it("is stored once it keeps many stored arrays alive", function()
      local sum = line(function(x, y, z) return x + y + z end, 48)
      for _ = 1, 3000 do sum = sum + 1 end
      mc.release_memory()
      local before = mc.stats().live_bytes
      for _ = 1, 600 do sum = sum + mc.ones({ 48, 48, 1 }, { dtype = "float32", device = device }):eval() end
      mc.release_memory()
      assert.is_true(mc.stats().live_bytes - before < 4 * 4 * 48 ^ 3)
      assert.equal(3600 + 3 * 47, sum:max())
    end)
  end)
end)
