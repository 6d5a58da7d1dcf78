local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local solids = require "spec.support.solids"

local function assert_same_bits(expected, actual) assert.is_true(expected:tobytes() == actual:tobytes()) end

-- Against solid angles, wherever the point is not on the surface.
local function assert_signs(mesh, points, tree)
  tree = tree or mc.bvh(mesh)
  local expected, windings = solids.windings(mesh, points:totable()), tree:winding(points):totable()
  local signed, distances = tree:signed_distance(points):totable(), tree:closest(points):totable()
  local size, judged = points:abs():max():item(), 0
  for n, distance in ipairs(distances) do
    local is_right = signed[n] == (math.abs(windings[n]) >= 0.5 and -distance or distance)
    if distance > 1e-9 * size then
      is_right, judged = is_right and math.abs(windings[n] - expected[n]) < 1e-8, judged + 1
    end
    if not is_right then error(("point %d: %s, not %s, at %s"):format(n, windings[n], expected[n], signed[n])) end
  end
  assert.is_true(judged > #distances / 4)
end

devices.each(function(device)
  local function array(rows) return mc.array(rows, { device = device }) end
  local function scattered(count, reach, seed)
    return mc.random.uniform({ count, 3 }, { min = -reach, max = reach, seed = seed, device = device })
  end
  local function holed_torus(seed)
    local torus = solids.torus(20, 10, device)
    local kept = mc.random.uniform(#torus.faces, { seed = seed, device = device }):gt(0.3):find()
    return solids.with_faces(torus, torus.faces:take(kept))
  end

  describe("winding numbers and signed distances", function()
    it("give the known answers", function()
      local vertices, faces = meshes.tetrahedron()
      local tetrahedron = mc.bvh(mc.mesh(array(vertices), faces))
      local distances = tetrahedron:signed_distance(array({ { 2, 0, 0 }, { 1, 1, -1 }, { 0.1, 0.1, 0.1 } }))
      assert.is_true(mc.allclose(distances, array({ 1, math.sqrt(1.5), -0.1 })))
      local cube = solids.cube(device)
      assert.equal(1, mc.bvh(cube):winding({ 0.5, 0.5, 0.5 }))
      assert.equal(-0.5, mc.bvh(cube):signed_distance({ 0.5, 0.5, 0.5 }))
      assert.equal(-1, mc.bvh(solids.inside_out(cube)):winding({ 0.5, 0.5, 0.5 }))
      local cup = mc.bvh(solids.with_faces(cube, cube.faces:slice({ 1, 10 })))
      assert.near(5 / 6, cup:winding({ 0.5, 0.5, 0.5 }), 1e-10)
      assert.same({ 0.5, -0.25 }, { cup:winding({ 0.25, 0.375, 1 }), cup:signed_distance({ 0.25, 0.375, 1 }) })
    end)

    it("miss an empty mesh, and bear any point", function()
      local empty = mc.bvh(mc.mesh(mc.zeros({ 0, 3 }, { device = device }), {}))
      assert.same({ 0, math.huge }, { empty:winding({ 0, 0, 0 }), empty:signed_distance({ 0, 0, 0 }) })
      assert.is_true(empty:signed_distance(scattered(20, 1, 1)):eq(math.huge):all())
      local points = array({ { 0 / 0, 0, 0 }, { 0.5, 0.5, -math.huge }, { 0.5, 0.5, -1e300 }, { 0.5, 0.5, -1e-120 },
        { 0.5, 0.5, 1e-120 }, { 0.5, 0.5, 0 } })
      local cube = mc.bvh(solids.cube(device))
      assert.equal("nan 0 0 0 1 1", table.concat(cube:winding(points):totable(), " "))
      assert.equal("nan inf 1e+300 1e-120 -1e-120 0", table.concat(cube:signed_distance(points):totable(), " "))
      assert.same({ 0 }, cube:signed_distance(mc.zeros({ 0, 3 }, { device = device })).shape)
    end)

    it("equal solid angles on closed, open, overlapping and inside-out meshes, at any scale", function()
      local torus = solids.torus(12, 6, device)
      local overlapping = mc.merge({ torus, solids.box({ 0, -1, -2 }, { 4, 2, 2 }, device), torus })
      for seed, mesh in ipairs({ torus, overlapping, solids.inside_out(overlapping), holed_torus(1),
        solids.unwelded(holed_torus(2)), mc.merge({ holed_torus(3), holed_torus(3) }) }) do
        for _, scale in ipairs({ 1e-12, 1, 1e12 }) do
          local points = scattered(120, 4.2 * scale, seed) * array({ 1, 1, 0.4 })
          assert_signs(mc.mesh(mesh.vertices * scale, mesh.faces), points)
        end
      end
    end)

    it("equal them where rays run through vertices, along edges and in the planes of triangles", function()
      local lattice = solids.points_of(mc.volume(mc.zeros({ 7, 7, 7 }, { device = device }), { spacing = 0.5 }))
      for seed = 1, 12 do
        local vertices = mc.random.integers({ 16, 3 }, { min = 0, max = 3, seed = seed, device = device })
        local faces = mc.random.integers({ 4 * seed, 3 }, { max = 16, seed = 100 + seed, device = device })
        assert_signs(mc.mesh(vertices, faces), lattice:reshape({ 343, 3 }))
      end
    end)

    it("count the fine meshes around each sample that they were made from", function()
      local function ball(radius, centre)
        return mc.sample(function(x, y, z) return radius - ((x - centre) ^ 2 + y * y + (z - centre) ^ 2):sqrt() end,
          { shape = 41, min = -20, max = 20, device = device })
      end
      local outer, hollow, across = ball(18.3, 0), ball(12.6, 1), ball(10.4, -9)
      local mesh = mc.merge({ outer:marching_cubes(0), solids.inside_out(hollow:marching_cubes(0)),
        across:marching_cubes(0, { closed = true }) })
      local function inside(field) return field.data:gt(0):astype("float64") end
      local expected = inside(outer) - inside(hollow) + inside(across)
      assert.is_true(mc.bvh(mesh):winding(solids.points_of(outer)):eq(expected):all())
      assert.is_true(mesh:distance_field({ like = outer, band = 1.5 }).data:lt(0):eq(expected:ne(0)):all())
    end)

    it("tell the side of a point that is one rounding from a sloped triangle", function()
      local vertices, faces = meshes.tetrahedron()
      local x = mc.random.integers(200, { max = 2 ^ 52, seed = 1, device = device }) * 2 ^ -54
      local y = mc.random.integers(200, { max = 2 ^ 52, seed = 2, device = device }) * 2 ^ -54 + 0.25
      x = x + 0.25
      local tree, z = mc.bvh(mc.mesh(array(vertices), faces)), (0.5 - x) + (0.5 - y) -- with no rounding
      assert.is_true(tree:winding(mc.stack({ x, y, z - 2 ^ -54 }, 2)):eq(1):all())
      assert.is_true(tree:winding(mc.stack({ x, y, z + 2 ^ -54 }, 2)):eq(0):all())
    end)

    it("follow a refit that opens a mesh and one that closes it", function()
      local soup, points = solids.unwelded(solids.torus(10, 5, device)), scattered(100, 3, 1)
      local torn = mc.mesh(soup.vertices + scattered(#soup.vertices, 0.3, 2), soup.faces)
      local tree = mc.bvh(soup)
      local before = tree:winding(points)
      for _, mesh in ipairs({ torn, soup }) do
        tree:refit(mesh.vertices)
        assert_signs(mesh, points, tree)
      end
      assert_same_bits(before, tree:winding(points))
    end)

    it("have the same bits on arrays, in mc.sample and in a kernel #nosanitize", function()
      local ask = mc.kernel(function(tree, points, distances, windings)
        local n = mc.tid()
        distances[n], windings[n] = tree:signed_distance(points[n]), tree:winding(points[n])
      end)
      local tree = mc.bvh(solids.unwelded(solids.torus(10, 5, device)))
      for round = 1, 2 do
        local grid, points = { shape = 17, min = -4, max = 4, dtype = "float32", device = device }, nil
        local sampled = mc.sample(function(x, y, z)
          points = mc.stack({ x, y, z }, -1)
          return tree:signed_distance(points)
        end, grid).data:eval()
        points = points:reshape({ 17 ^ 3, 3 }):copy():eval()
        local distances, windings = mc.zeros_like(points:slice({}, 1)), mc.zeros_like(points:slice({}, 1))
        ask:launch(#points, tree, points, distances, windings)
        assert_same_bits(distances, sampled)
        assert_same_bits(distances, tree:signed_distance(points))
        assert_same_bits(windings, tree:winding(points))
        assert_same_bits(windings, tree:to("cpu"):winding(points:to("cpu")))
        assert_same_bits(distances, tree:to("cpu"):signed_distance(points:to("cpu")))
        tree:refit(solids.unwelded(solids.torus(10, 5, device)).vertices + scattered(300, 0.2, round))
      end
    end)

    it("need triangles and points", function()
      local cloud = mc.bvh(scattered(5, 1, 1))
      fails("signed_distance: only a tree of triangles has an inside", cloud.signed_distance, cloud, { 0, 0, 0 })
      local cube = mc.bvh(solids.cube(device))
      fails("{..., 3}", cube.winding, cube, mc.zeros({ 4, 2 }, { device = device }))
    end)
  end)

  describe("the gradient of a signed distance", function()
    local cube = solids.cube(device)
    local points = array({ { 0.3, 0.4, 0.9 }, { 0.3, 0.6, 1.5 }, { 1.5, 0.3, -1 }, { -1, -2, 3 } })
    local on_surface = array({ { 0.25, 0.5, 1 }, { 0, 0.25, 0.5 }, { 1, 1, 1 } })
    local ask = mc.kernel(function(tree, at, out) out[mc.tid()] = tree:signed_distance(at[mc.tid()]) end)
    local function on_arrays(tree, at) return tree:signed_distance(at) end
    local function in_kernel(tree, at)
      local out = mc.zeros({ #at }, { device = device })
      ask:launch(#at, tree, at, out)
      return out
    end

    for name, distances in pairs({ ["on arrays"] = on_arrays, ["in a kernel #nosanitize"] = in_kernel }) do
      local function slopes(mesh, at)
        return mc.grad(function(vertices, p)
          return distances(mc.bvh(mc.mesh(vertices, mesh.faces)), p):sum()
        end)(mesh.vertices, at)
      end

      it("goes to the query and the vertices " .. name, function()
        local to_vertices, to_points = slopes(cube, points)
        local away = array({ { 0, 0, 1 }, { 0, 0, 1 }, { 0.5, 0, -1 }, { -1, -2, 2 } }):normalize()
        assert.is_true(mc.allclose(to_points, away))
        local direction = scattered(8, 1, 3)
        local function total(step)
          return mc.bvh(mc.mesh(cube.vertices + step * direction, cube.faces)):signed_distance(points):sum():item()
        end
        assert.near((total(1e-3) - total(-1e-3)) / 2e-3, (to_vertices * direction):sum():item(), 1e-3)
      end)

      it("points outwards on the surface " .. name, function()
        for _, mesh in ipairs({ cube, solids.inside_out(cube) }) do
          local to_vertices, to_points = slopes(mesh, on_surface)
          assert.is_true(mc.allclose(to_points:slice({ 1, 2 }), array({ { 0, 0, 1 }, { -1, 0, 0 } })))
          assert.same({ 0, 0, 1 }, (to_points[3]:sort() + 0):totable())
          assert.is_true(mc.allclose(to_vertices:sum(1), -to_points:sum(1), { atol = 1e-6 }))
        end
      end)
    end

    it("has a gradient of its own", function()
      local tree = mc.bvh(cube)
      gradients.check_twice(function(at) return tree:signed_distance(at) end, points)
    end)
  end)
end)
