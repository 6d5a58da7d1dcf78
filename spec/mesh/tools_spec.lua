local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local topology = require "spec.support.answers.topology"

devices.each(function(device)
  local function noise(seed)
    return mc.marching_cubes(mc.random.uniform({ 10, 10, 10 }, { seed = seed, device = device }), 0.5,
      { closed = true, normals = true })
  end
  -- Four nested spheres, of radius 8, 6, 4 and 2, that face out and in by turns.
  local function onion(top)
    return mc.marching_cubes(mc.sample(function(x, y, z)
      local r = mc.sqrt(x * x + y * y + z * z)
      return mc.abs(mc.abs(r - 5) - 2)
    end, { shape = { 40, 40, 40 }, min = -9, max = { 9, 9, top }, device = device }), 1, { inside = "below" })
  end
  local function ball(radius) return 4 / 3 * math.pi * radius ^ 3 end

  it("lists components, largest first", function()
    local pieces = onion(9):components()
    assert.equal(4, #pieces)
    for i, radius in ipairs({ 8, -6, 4, -2 }) do
      assert.near(1, pieces[i]:volume() / ball(radius), 0.05)
      assert.is_nil(topology.manifold_defect(topology.read(pieces[i])))
      assert.equal(pieces[1].faces.device, mc.zeros({ 1 }, { device = device }).device)
    end
  end)

  it("keeps the largest piece's own cavity and no other, also when it is cut open", function()
    for _, top in ipairs({ 9, 7, 5 }) do
      local whole = onion(top)
      local pieces = whole:components()
      assert.equal(#pieces[1].faces + #pieces[2].faces, #mc.largest(whole).faces)
    end
  end)

  it("keeps the surface of the largest body that a flood fill finds", function()
    local function surface(samples) return mc.marching_cubes(samples, 0.5, { closed = true }) end
    for seed = 1, 6 do
      local solid = mc.random.uniform({ 14, 14, 14 }, { seed = seed, device = device }):lt(0.52 + 0.06 * seed)
      local left, best = solid:astype("uint8"):totable(), {}
      local function fill(i, j, k, body)
        if not (left[i] and left[i][j] and left[i][j][k] == 1) then return body end
        left[i][j][k], body[#body + 1] = 0, { i, j, k }
        for step = -1, 1, 2 do fill(i + step, j, k, fill(i, j + step, k, fill(i, j, k + step, body))) end
        return body
      end
      for n = 0, 14 ^ 3 - 1 do
        local body = fill(n % 14 + 1, math.floor(n / 14) % 14 + 1, math.floor(n / 14 ^ 2) + 1, {})
        if #body > #best then best = body end
      end
      for _, at in ipairs(best) do left[at[1]][at[2]][at[3]] = 1 end
      local expected, found = surface(mc.array(left, { device = device })), surface(solid:astype("uint8")):largest()
      assert.same(topology.counts(expected), topology.counts(found))
      assert.near(expected:volume(), found:volume(), 1e-6)
    end
  end)

  it("keeps the cavities of long pieces, where rays along them would meet many walls", function()
    -- A rod of cells. Each has a cavity, and in that floats an island with a cavity of its own.
    local cell = mc.ones({ 8, 9, 9 }, { dtype = "uint8", device = device })
    for depth = 1, 3 do
      cell:slice({ depth + 1, 9 - depth }, { depth + 1, 9 - depth }, { depth + 1, 9 - depth }):assign((depth + 1) % 2)
    end
    local hollow = cell:copy()
    hollow:slice({ 2, 8 }, { 2, 8 }, { 2, 8 }):assign(0)
    local function rod(of, order, spacing, closed)
      local cells = mc.concat({ of:broadcast({ 150, 8, 9, 9 }):reshape({ 1200, 9, 9 }), of:slice({ 1, 1 }) })
      local data = cells:pad({ { closed and 1 or 0, 1 }, { 1, 1 }, { 1, 1 } }):permute(order)
      return mc.volume(data, { spacing = spacing }):marching_cubes(0.5)
    end
    for _, closed in ipairs({ true, false }) do
      -- Squeezed, the rod is shortest along its row of cells.
      for order, spacing in pairs({ [{ 1, 2, 3 }] = { 1e-3, 1, 1 }, [{ 2, 3, 1 }] = 1 }) do
        local expected, found = rod(hollow, order, spacing, closed), rod(cell, order, spacing, closed):largest()
        assert.equal(expected.vertices:tobytes(), found.vertices:tobytes())
      end
    end
  end)

  it("keeps a cavity that has many walls around it on every axis", function()
    local corners, sides = meshes.tetrahedron()
    local function shell(size, faces) return mc.mesh((mc.array(corners) - 0.25) * size, faces) end
    local inwards = mc.array(sides):flip(2)
    -- Each face of the body is there 400 times.
    local body, cavity = shell(10, mc.array(sides):broadcast({ 400, 4, 3 }):reshape({ 1600, 3 })), shell(1, inwards)
    local mesh = mc.mesh(mc.concat({ body.vertices, cavity.vertices, cavity.vertices + 6 }):to(device),
      mc.concat({ body.faces, cavity.faces + 4, cavity.faces + 8 }):to(device))
    assert.equal(1604, #mesh:largest().faces)
  end)

  it("smooths without shrinking, and leaves borders", function()
    local rough = onion(9):largest()
    local smooth = mc.smooth(rough, 20)
    assert.equal("vertices", topology.difference(rough, smooth))
    assert.near(1, smooth:volume() / rough:volume(), 0.01)
    local tent = mc.mesh({ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0.25, 0.25, 0.1 } },
      { { 1, 2, 4 }, { 2, 3, 4 }, { 3, 1, 4 } })
    local moved = tent:smooth(1).vertices:totable()
    assert.near(0.1 * (1 - 0.55) * (1 + 0.55), table.remove(moved)[3], 1e-6)
    assert.same({ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 } }, moved)
  end)

  it("mirrors with faces and normals outward", function()
    local vertices, faces = meshes.tetrahedron()
    local normals = { { 1, 0, 0 }, { 3, 4, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }
    local mesh = mc.mesh(mc.array(vertices, { device = device }), faces, { normals = normals, frame = "RAS" })
    local moved = mc.transform(mesh, { { -3, 0, 0, 1 }, { 0, 4, 0, 0 }, { 0, 0, 1, 0 } })
    assert.near(2, moved:volume(), 1e-6)
    assert.same({ -2, 0, 0 }, moved.vertices[2]:totable())
    assert.near(-math.sqrt(0.5), moved.normals:get(2, 1), 1e-6)
    assert.equal("RAS", moved.frame)
    assert.error_matches(function() mesh:transform(mc.eye(3)) end, "4x4 or 3x4")
  end)

  it("gives the same results for any index base and type of faces", function()
    local usual = noise(2)
    for _, base in ipairs({ 0, 2 ^ 40 }) do
      local other = mc.mesh(usual.vertices, usual.faces, { normals = usual.normals })
      other.faces, other.index_base = usual.faces:astype("int64") + (base - 1), base
      for _, tool in ipairs({
        function(mesh) return mesh:components()[2] end,
        function(mesh) return mesh:largest() end,
        function(mesh) return mesh:smooth(2) end,
        function(mesh) return mesh:simplify(0.4) end,
        function(mesh) return mesh:transform({ { 0, 1, 0, 0 }, { 1, 0, 0, 0 }, { 0, 0, 1, 0 } }) end,
      }) do
        local expected, found = tool(usual), tool(other)
        assert.equal(base, found.index_base)
        assert.same(expected.faces:totable(), (found.faces - (base - 1)):totable())
        assert.same(expected.vertices:totable(), found.vertices:totable())
      end
    end
  end)

  it("refuses a vertex that is not finite", function()
    local mesh = noise(1)
    mesh.vertices:set(7, 2, 0 / 0)
    for name, argument in pairs({ components = 0, largest = {}, smooth = 1, simplify = 0.5, transform = mc.eye(4),
      weld = 0.1, drop_small = 1, sample_points = 1, render = files.temp_dir() .. "/a.png" }) do
      assert.error_matches(function() mesh[name](mesh, argument) end, "vertex 7 is not finite")
    end
  end)

  it("frames a picture by the faces, not by vertices that none uses", function()
    local path = files.temp_dir() .. "/a.png"
    local function draw(vertices, faces)
      mc.mesh(vertices, faces):render(path, { size = 32 })
      return files.read(path)
    end
    local vertices, faces = meshes.tetrahedron()
    local expected = draw(vertices, faces)
    vertices[5] = { 1e30, 50, 0 }
    assert.is_true(expected == draw(vertices, faces))
    assert.is_true(draw({}, {}) == draw(vertices, {}))
  end)

  it("draws a crease as if its sides were apart, and a gentle bend smoothly", function()
    local path = files.temp_dir() .. "/a.png"
    local function draw(turn, ridge)
      local drop = -math.tan(math.rad(turn / 2))
      local vertices = { { 0, -1, 0 }, { 0, 1, 0 }, { 0, -1, 0 }, { 0, 1, 0 }, { -1, 0, drop }, { 1, 0, drop } }
      mc.mesh(vertices, { { 1, 2, 5 }, { ridge + 1, ridge, 6 } }):render(path, { view = "top", size = 32 })
      return files.read(path)
    end
    assert.is_true(draw(62, 1) == draw(62, 3))
    assert.is_false(draw(40, 1) == draw(40, 3))
  end)

  it("takes an empty mesh", function()
    local empty = mc.mesh({}, {}, { normals = {} })
    assert.same({}, empty:components())
    assert.same({ 0, 0 }, topology.counts(empty:largest():smooth():simplify(0.5):transform(mc.eye(4))))
  end)

  it("draws the side that a view names", function()
    finally(files.clean_up)
    local mesh, path = noise(1), files.temp_dir() .. "/a.png"
    local function draw(frame, view)
      mesh.frame = frame
      mesh:render(path, { view = view, size = { 40, 30 } })
      return files.read(path)
    end
    assert.equal("IHDR\0\0\0\40\0\0\0\30", draw():sub(13, 24))
    assert.is_true(draw("RAS", "front") == draw(nil, { 0, 1, 0 }))
    assert.is_true(draw("LPS", "left") == draw(nil, { 1, 0, 0 }))
    assert.is_false(draw(nil, "front") == draw(nil, "back"))
    assert.error_matches(function() draw(nil, { 0, 0, 0 }) end, "not zero")
  end)
end)
