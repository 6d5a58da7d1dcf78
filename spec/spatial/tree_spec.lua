-- Trees on arrays, against brute force.
local Random = require "spec.support.random"
local brute_force = require "spec.support.answers.brute_force"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local trees = require "spec.support.trees"

local INF, NAN = math.huge, 0 / 0

local function expect_near(expected, actual, tolerance)
  if expected ~= actual and not (math.abs(expected - actual) <= tolerance) then -- luacheck: ignore 581
    error(("expected %.17g, got %.17g"):format(expected, actual), 2)
  end
end

local function vectors(count, draw)
  local list = {}
  for n = 1, count do list[n] = trees.vector(draw) end
  return list
end

local function tables(first, ...)
  if first then return first:totable(), tables(...) end
end

-- Points and boxes are measured by the same arithmetic as brute force, so their indices must agree too.
local function check_closest(tree, items, points, scale)
  local distances, indices, positions = tables(tree:closest(points))
  for n, p in ipairs(points) do
    local least, index = brute_force.least(items, function(item) return brute_force.distance(p, item) end)
    local tolerance = 1e-12 * (scale + least)
    expect_near(least, distances[n], tolerance)
    expect_near(least, brute_force.distance(p, items[indices[n]]), tolerance)
    expect_near(least, brute_force.between(p, positions[n]), tolerance)
    expect_near(0, brute_force.distance(positions[n], items[indices[n]]), tolerance)
    if tree.kind ~= "triangles" then expect_near(index, indices[n], 0) end
  end
end

local function check_rays(tree, items, origins, directions, min, scale)
  local times, indices, us, vs = tables(tree:ray(origins, directions, { min = min }))
  local _, blockers = tables(tree:ray(origins, directions, { min = min, any = true }))
  local hits = 0
  for n, origin in ipairs(origins) do
    local function time(item) return brute_force.time(origin, directions[n], min, item) end
    local least, item = brute_force.least(items, time), items[indices[n]]
    expect_near(least, times[n], 1e-9)
    expect_near(least, item and time(item) or INF, 1e-9)
    assert(least < INF and time(items[blockers[n]]) < INF or least == INF and blockers[n] == 0)
    if item and item[3] then
      local at = brute_force.along(item[1], us[n], brute_force.minus(item[2], item[1]))
      at = brute_force.along(at, vs[n], brute_force.minus(item[3], item[1]))
      expect_near(0, brute_force.between(at, brute_force.along(origin, least, directions[n])), 1e-9 * scale)
    end
    hits = hits + (item and 1 or 0)
  end
  return hits
end

describe("mc.bvh", function()
  devices.each(function(device)
    local function array(rows, dtype) return mc.array(rows, { device = device, dtype = dtype }) end

    for _, kind in ipairs(trees.KINDS) do
      it("equals brute force on scattered " .. kind .. " of any number and scale", function()
        local hits = 0
        for seed, case in ipairs({ { 1, 1 }, { 4, 1 }, { 5, 1e-30 }, { 17, 1e30 }, { 90, 1e-12 }, { 200, 1e12 } }) do
          local random, count, scale = Random.new(seed), unpack(case)
          local items = trees.scattered(kind, count, random, scale)
          local tree = trees.of(items, device)
          local function draw() return random:uniform(-1.5, 1.5) * scale end
          assert.same({ kind, count }, { tree.kind, tree.count })
          check_closest(tree, items, vectors(30, draw), scale)
          if kind ~= "points" then
            hits = hits + check_rays(tree, items, vectors(40, draw), vectors(40, draw), 0, scale)
          end
        end
        assert.is_true(kind == "points" or hits > 15)
      end)

      it("equals brute force on repeated and flat " .. kind, function()
        local random = Random.new(7)
        local items = trees.on_lattice(kind, 250, random)
        local tree = trees.of(items, device)
        local function draw() return random:integer(-8, 8) / 2 end
        check_closest(tree, items, vectors(60, draw), 1)
        if kind == "points" then return end
        local directions = vectors(80, function() return random:pick({ -2, -1, 0, 0, 1, 2 }) end)
        for _, direction in ipairs(directions) do direction[random:integer(1, 3)] = random:pick({ -2, 2 }) end
        assert.is_true(check_rays(tree, items, vectors(80, draw), directions, -0.3, 1) > 30)
      end)

      it("stays exact after a refit that scatters its " .. kind, function()
        local random = Random.new(3)
        local tree = trees.of(trees.on_lattice(kind, 100, random), device)
        local items = trees.scattered(kind, 100, random, 50)
        assert.equal(tree, tree:refit(trees.source(items, device)))
        check_closest(tree, items, vectors(30, function() return random:uniform(-60, 60) end), 50)
      end)

      it("copes with " .. kind .. " at every scale at once", function()
        local random = Random.new(4)
        local function size(n) return 2 ^ (n % 120 - 60) end
        local items = trees.items(kind, 360, function(n)
          return { n % 3 == 0 and size(n) or 0, n % 3 == 1 and size(n) or 0, size(n) }
        end, function(n) return size(n) * random:uniform(-0.1, 0.1) end)
        local tree = trees.of(items, device)
        for n = 1, 120, 17 do
          check_closest(tree, items, vectors(3, function() return random:uniform(0, size(n)) end), size(n))
        end
      end)
    end

    it("prunes nothing that one tree for each triangle would find, and gives ties to the lowest index", function()
      local random = Random.new(5)
      local items = trees.on_lattice("triangles", 60, random)
      local points = array(vectors(300, function() return random:integer(-40, 40) / 10 end))
      local directions = array(vectors(300, function() return random:integer(-3, 3) end)) - points
      local distances, times = {}, {}
      for n, item in ipairs(items) do
        local alone = trees.of({ item }, device)
        distances[n], times[n] = select(3, alone:closest(points)) - points, alone:ray(points, directions)
      end
      local gaps = mc.stack(distances):permute({ 3, 1, 2 })
      local x, y, z = gaps[1], gaps[2], gaps[3]
      local squares, tree = x * x + y * y + z * z, trees.of(items, device)
      local distance, index = tree:closest(points)
      assert.equal(trees.bytes(squares:min(1):sqrt(), squares:argmin(1)), trees.bytes(distance, index))
      local all, t, first = mc.stack(times), tree:ray(points, directions)
      assert.equal(trees.bytes(all:min(1), all:min(1):lt(INF):where(all:argmin(1), 0)), trees.bytes(t, first))
    end)

    it("stays within its depth where each cut splits off one item", function()
      local corners = { { 2 ^ 16, 2 ^ 16, 2 ^ 16 } }
      for n = 0, 47 do
        corners[n + 2] = { 0, 0, 0 }
        corners[n + 2][n % 3 + 1] = 2 ^ math.floor(n / 3)
      end
      corners[50] = { 0, 0, 0 }
      local low, items = mc.concat({ array(corners), mc.zeros({ 20000, 3 }, { device = device }) }), {}
      for n, p in ipairs(corners) do items[n] = { p, { p[1] + 0.25, p[2] + 0.25, p[3] + 0.25 } } end
      setmetatable(items, { __index = function(_, n) return n > 50 and items[50] or nil end }) -- for the copies
      local tree, random = mc.bvh(low, low + 0.25), Random.new(8)
      local parents, depth = tree._state.nodes:slice({}, 31):totable(), 0
      local node = #parents - 1
      while node > 0 do node, depth = parents[node + 1], depth + 1 end
      assert.equal(21, depth)
      check_closest(tree, items, vectors(40, function() return 2 ^ random:uniform(-3, 6) - 1 end), 1)
      local origins, directions = vectors(20, function() return -2 ^ random:uniform(0, 6) end), {}
      for n, origin in ipairs(origins) do directions[n] = brute_force.minus({ 0.1, 0.1, 0.1 }, origin) end
      assert.equal(20, check_rays(tree, items, origins, directions, 0, 1))
    end)

    it("names the first of the triangles around a vertex", function()
      local ball = trees.ball(10, device)
      local first = {}
      for n, face in ipairs(ball.faces:totable()) do
        for _, vertex in ipairs(face) do first[vertex] = first[vertex] or n end
      end
      local distance, index = mc.bvh(ball):closest(ball.vertices)
      assert.same({ 0, first }, { distance:max():item(), index:totable() })
    end)

    it("names the first of hundreds of triangles that tie", function()
      local items = {}
      for n = 1, 600 do
        local function rim(turn) return { math.cos(turn * math.pi / 300), math.sin(turn * math.pi / 300), -1 } end
        items[n] = { { 0, 0, 0 }, rim(n * 7 + 100), rim(n * 7 + 101) }
      end
      local tree, above = trees.of(items, device), {}
      for n = 1, 40 do above[n] = { 0, 0, n / 8 } end
      local distances, indices = tree:closest(array(above))
      assert.is_true(indices:eq(1):all() and distances:eq(array(above):slice({}, 3)):all())
      assert.is_true(tree:signed_distance(array(above)):eq(distances):all())
    end)

    it("lets no ray out through a vertex or an edge", function()
      for _, scale in ipairs({ 1e-12, 1, 1e12 }) do
        local ball = trees.ball(16, device)
        ball.vertices = ball.vertices * scale
        local tree, corners = mc.bvh(ball), ball.vertices:astype("float64"):take(ball.faces:transpose())
        local targets = mc.concat({ corners[1], (corners[1] + corners[2]) / 2, (2 * corners[2] + corners[3]) / 3 })
        for _, inside in ipairs({ { 0, 0, 0 }, { 0.11, -0.07, 0.05 } }) do
          local origin = array(inside) * scale
          assert.is_true(tree:ray(origin, targets - origin):max():item() < 1 + 1e-9)
          assert.is_true(tree:ray(targets * 1e6, origin - targets * 1e6):max():item() < 1)
        end
      end
    end)

    it("gives the known answers", function()
      local cube = mc.bvh(trees.cube(device))
      assert.same({ 1, 1, 0.5, 0 }, { cube:ray({ 0, 0.5, -1 }, { 0, 0, 1 }) })
      assert.equal(0.25, (cube:ray({ 0.5, 0.5, 0.5 }, { 0, -2, 0 })))
      local sliver = mc.bvh(mc.mesh(array({ { 0, 0, 0 }, { 1, 0, 0 }, { 0.5, 1e-6, 0 } }), { { 1, 2, 3 } }))
      assert.equal(1, (sliver:closest({ 0.5, 0, 1 })))
      local vertices, faces = meshes.tetrahedron()
      local tetrahedron = mc.bvh(mc.mesh(array(vertices), faces))
      local distances = tetrahedron:closest({ { 2, 0, 0 }, { 1, 1, -1 }, { 0.1, 0.1, 0.1 } })
      assert.same({ 1, math.sqrt(1.5), 0.1 }, distances:totable())
    end)

    it("includes its limits, which may be arrays", function()
      local cube = mc.bvh(trees.cube(device))
      local distances = cube:closest({ { 0.5, 0.2, 3 } }, { max = array({ 1.999, 2, INF, NAN }) })
      assert.same({ INF, 2, 2, INF }, distances:totable())
      local times = cube:ray({ { 0.3, 0.2, -1 } }, { 0, 0, 1 }, { min = array({ 1, 1.5, 2.5 }), max = 2 })
      assert.same({ 1, 2, INF }, times:totable())
      assert.equal(-0.25, (cube:ray({ 0.3, 0.2, 0.25 }, { 0, 0, 1 }, { min = -INF })))
    end)

    it("answers from far away, and misses what is not finite", function()
      local cube = mc.bvh(trees.cube(device))
      for _, far in ipairs({ 1e9, 1e30, 1e200, 1.7e308 }) do
        local distance, _, position = cube:closest({ -far / 2, far / 2, far / 2 })
        assert.near(math.sqrt(0.75 - 2 / far), distance / far, 1e-15)
        assert.same({ 0, 1, 1 }, position:totable())
      end
      assert.equal(1e30, (cube:ray({ 0.3, 0.2, -1e30 }, { 0, 0, 1 })))
      local odd = { { NAN, 0, 0 }, { 0.5, INF, 0.5 }, { 0.5, 0.5, -INF } }
      local distance, index, position = cube:closest(odd)
      assert.same({ { INF, INF, INF }, { 0, 0, 0 } }, { tables(distance, index) })
      assert.is_true(position:isnan():all())
      assert.same({ { INF, INF, INF }, { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 } }, { tables(cube:ray(odd, { 0, 0, 1 })) })
      odd[4] = { 0, 0, 0 }
      assert.same({ 0, 0, 0, 0 }, select(2, cube:ray({ 0.5, 0.5, 0.5 }, odd)):totable())
    end)

    it("misses everything when it is empty, and takes no queries", function()
      local none = mc.zeros({ 0, 3 }, { device = device })
      for _, tree in ipairs({ mc.bvh(mc.mesh(none, {})), mc.bvh(none, none), mc.bvh(none):refit(none) }) do
        assert.same({ INF, 0 }, { unpack({ tree:closest({ 0, 0, 0 }) }, 1, 2) })
        assert.is_true(tree.kind == "points" or tree:ray({ 0, 0, 0 }, { 1, 0, 0 }) == INF)
      end
      assert.same({ 0, 3 }, select(3, mc.bvh(trees.cube(device)):closest(none)).shape)
    end)

    it("keeps float64 points exactly, and gives results in the queries' type and shape", function()
      local points = mc.random.uniform({ 200, 3 }, { seed = 1, device = device }) * 1e-3 + 5e6
      local distance, index = mc.bvh(points):closest(points)
      assert.same({ 0, mc.arange(1, 200):totable() }, { distance:max():item(), index:totable() })
      distance, index, points = mc.bvh(points):closest(mc.zeros({ 2, 4, 3 }, { dtype = "float32", device = device }))
      assert.same({ "float32", "int64" }, { distance.dtype, index.dtype })
      assert.same({ { 2, 4 }, { 2, 4, 3 } }, { index.shape, points.shape })
    end)

    it("gives the same bits sorted, unsorted, lazily and on the CPU", function()
      local tree = mc.bvh(trees.ball(20, device))
      local points = mc.random.normal({ 9000, 3 }, { seed = 2, dtype = "float32", device = device })
      local function answers(own, p)
        local distance, index, position = own:closest(p, { max = 1 })
        local t, blocker = own:ray(p, p:flip(-1) * 0.3 - p, { any = true })
        return { distance, index, position, t, blocker, own:ray(p, -p) }
      end
      local sorted = answers(tree, points)
      local halves = { answers(tree, points:slice({ 1, 4500 })), answers(tree, points:slice({ 4501, -1 })) }
      for n, result in ipairs(sorted) do assert.equal(trees.bytes(halves[1][n], halves[2][n]), trees.bytes(result)) end
      for _, own in ipairs({ tree:to("cpu"), mc.bvh(trees.ball(20, "cpu")) }) do
        assert.equal(trees.bytes(unpack(sorted)), trees.bytes(unpack(answers(own, points:to("cpu")))))
      end
      mc.sample(function(x, y, z)
        local p, before = mc.stack({ x, y, z }, -1), mc.stats().live_bytes
        local lazy = answers(tree, p)
        assert.is_true(mc.stats().live_bytes - before < 2 ^ 20)
        for n, result in ipairs(answers(tree, p:slice(40):copy():eval())) do
          assert.equal(trees.bytes(result), trees.bytes(lazy[n]:slice(40)))
        end
        return 0
      end, { shape = { 1024, 32, 32 }, min = -0.6, max = 0.6, device = device })
    end)

    it("does not see later writes, and a lazy result does not see a refit", function()
      local cube, points = trees.cube(device), array({ { 1, 2, 3 } })
      local of_cube, of_points, moved = mc.bvh(cube), mc.bvh(points), cube.vertices + 10
      local function distance(x, y, z) return (of_cube:closest({ x, y, z })) end
      local field = mc.sample(distance, { shape = 128, device = device })
      cube.vertices:assign(NAN)
      cube.faces:assign(1e9)
      points:free()
      assert.same({ 1, 3 }, { of_cube:closest({ 2, 1, 1 }), (of_points:closest({ 1, 2, 0 })) })
      assert.equal(1, (of_cube:refit(moved):closest({ 12, 11, 11 })))
      collectgarbage()
      assert.equal(2, field.data:get(4, 1, 1))
      fails("cannot be set", function() of_cube.count = 5 end)
    end)

    it("works as a job", function()
      local cube, p = trees.cube(device), array({ { 0.5, 0.25, 3 } })
      local building = mc.bvh(cube, { async = true })
      cube.vertices:assign(cube.vertices * 2)
      local tree = building:wait()
      local asking = tree:closest(p, { async = true, max = array({ 5 }) })
      assert.equal(tree, tree:refit(cube, { async = true }):wait())
      assert.same({ { 2 }, { 3 }, { { 0.5, 0.25, 1 } } }, { tables(asking:wait()) })
      assert.equal(1, (tree:ray({ 0.5, 0.25, 3 }, { 0, 0, -1 }, { async = true }):wait()))
      fails("point 1 is not finite", function() mc.bvh(p / 0, { async = true }):wait() end)
    end)

    it("names the cause of bad input, and keeps the tree after a bad refit", function()
      local cube = trees.cube(device)
      local tree, vertices = mc.bvh(cube), cube.vertices:copy()
      cube.vertices:set(3, 2, INF)
      fails("bvh: vertex 3 is not finite", mc.bvh, cube)
      fails("refit: vertex 3 is not finite", tree.refit, tree, cube.vertices)
      fails("has 8 vertices, but got 7", tree.refit, tree, vertices:slice({ 1, 7 }))
      fails("has 12 triangles, but got 8 boxes", tree.refit, tree, vertices, vertices)
      assert.equal(1, (tree:closest({ 2, 1, 1 })))
      cube.faces:set(1, 1, 9)
      fails("names vertex 9", mc.bvh, cube)
      fails("point 2 is beyond the range of float32", mc.bvh, array({ { 0, 0, 0 }, { 1e39, 0, 0 } }))
      fails("box 1 has a low above its high", mc.bvh, vertices, vertices - 1)
      fails("8 low corners and 7 high", mc.bvh, vertices, vertices:slice({ 1, 7 }))
      fails("must have the shape {n, 3}", mc.bvh, array({ 1, 2, 3 }))
      fails("at most 268435455 points", mc.bvh, mc.zeros({ 2 ^ 28, 3 }, { device = device }))
      fails("expected a mesh, points, or", mc.bvh, "cube.stl")
      fails("shape {..., 3}", tree.closest, tree, array({ 1, 2 }))
      fails("unknown option", tree.closest, tree, vertices, { min = 1 })
      fails("max must not be NaN", tree.closest, tree, vertices, { max = NAN })
      fails("call it as tree:ray", tree.ray, vertices, vertices)
      fails("cannot hit points", function() mc.bvh(vertices):ray(vertices, vertices) end)
      fails("only inside a kernel", tree.overlaps, tree, vertices, vertices)
    end)

    it("takes under 100 bytes a triangle", function()
      local ball = trees.ball(40, device)
      collectgarbage()
      collectgarbage()
      local before = mc.stats().live_bytes
      local tree = mc.bvh(ball)
      assert.is_true(mc.stats().live_bytes - before < 100 * tree.count)
    end)
  end)

  devices.on_gpu("across devices", function(gpu)
    it("refuses queries from another", function()
      local tree = mc.bvh(trees.cube("cpu")):to(gpu)
      fails("move one with `to`", tree.closest, tree, mc.zeros({ 3 }, { device = "cpu" }))
      assert.equal(1, (tree:refit(trees.cube(gpu).vertices * 2):closest({ 3, 1, 1 })))
    end)
  end)
end)
