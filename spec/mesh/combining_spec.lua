-- Colours and names, merging, welding and sampling.
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local Random = require "spec.support.random"
local topology = require "spec.support.answers.topology"

devices.each(function(device)
  local function array(rows, dtype) return mc.array(rows, { device = device, dtype = dtype }) end
  local function corner(options)
    local vertices, faces = meshes.tetrahedron()
    return mc.mesh(array(vertices), faces, options)
  end
  local function noise(seed)
    return mc.marching_cubes(mc.random.uniform({ 8, 8, 8 }, { seed = seed, device = device }), 0.6,
      { closed = true, normals = true })
  end
  -- Each vertex's colour spells its row.
  local function numbered(mesh)
    local rows = {}
    for n = 1, #mesh.vertices do rows[n] = { n % 256, math.floor(n / 256), 7 } end
    mesh.colors = array(rows, "uint8")
    return mesh
  end
  local function origins(mesh)
    local rows = {}
    for n, color in ipairs(mesh.colors:totable()) do rows[n] = color[1] + 256 * color[2] end
    return rows
  end
  local function distance(a, b) return math.sqrt((a[1] - b[1]) ^ 2 + (a[2] - b[2]) ^ 2 + (a[3] - b[3]) ^ 2) end

  describe("colours and names", function()
    it("are copied and checked", function()
      local color, colors = { 1, 2, 3 }, array({ { 0, 1, 2, 3 } }):broadcast({ 4, 4 }):astype("uint8"):copy()
      local mesh = corner({ colors = colors, color = color, name = "tooth" })
      color[1] = 9
      colors:assign(9)
      assert.same({ { 1, 2, 3 }, { 0, 1, 2, 3 }, "tooth" }, { mesh.color, mesh.colors[4]:totable(), mesh.name })
      assert.equal("uint8", corner({ colors = { color, color, color, color } }).colors.dtype)
      for _, bad in ipairs({ 0.5, 256, -1, 0 / 0 }) do
        fails("whole numbers from 0 to 255", corner, { colors = { color, color, color, { 0, 0, bad } } })
      end
      fails("1 colors for 4 vertices", corner, { colors = { color } })
      fails("{n, 3} or {n, 4}", corner, { colors = { { 1 }, { 1 }, { 1 }, { 1 } } })
      fails("3 or 4 numbers", corner, { color = "red" })
      fails("color", corner, { color = { 0.5, 0, 0 } })
      fails("name", corner, { name = 5 })
      mesh.colors = mesh.vertices
      fails("must be uint8", mesh.largest, mesh)
    end)

    it("follow every edit", function()
      local mesh = numbered(noise(1))
      mesh.color, mesh.name = { 4, 5, 6, 7 }, "noise"
      local before = mesh.vertices:totable()
      for moves_by, edits in pairs({
        [0] = { mesh:components()[2], mesh:largest(), mesh:drop_small(1), mesh:weld(0.5), mesh:to("cpu"),
          mesh:transform(mc.eye(4)), mc.merge({ mesh, mesh }), mesh:largest({ async = true }):wait() },
        [0.7] = { mesh:smooth(1) },
        [1] = { mesh:simplify(0.7) },
      }) do
        for _, edited in ipairs(edits) do
          assert.same({ mesh.color, "noise" }, { edited.color, edited.name })
          local after, furthest = edited.vertices:totable(), 0
          assert.equal(#after, #edited.colors)
          for n, row in ipairs(origins(edited)) do furthest = math.max(furthest, distance(after[n], before[row])) end
          assert.is_true(furthest <= moves_by)
        end
      end
    end)

    it("stay with the very vertices that simplifying keeps in place", function()
      for seed = 1, 4 do
        local mesh = numbered(noise(seed))
        local simple, row_at, in_place = mesh:simplify(0.7), {}, 0
        for row, point in ipairs(mesh.vertices:totable()) do row_at[table.concat(point, " ")] = row end
        local rows = origins(simple)
        for n, point in ipairs(simple.vertices:totable()) do
          local row = row_at[table.concat(point, " ")]
          if row then
            assert.equal(row, rows[n])
            in_place = in_place + 1
          end
        end
        assert.is_true(in_place > #rows / 2)
      end
    end)
  end)

  describe("merge", function()
    it("numbers the faces from the first mesh's base", function()
      local other = corner()
      other.faces, other.index_base = other.faces:astype("int64") + 2 ^ 40, 2 ^ 40 + 1
      local merged = mc.merge({ corner(), mc.mesh(array({ { 5, 5, 5 } }), {}), other })
      assert.same({ 9, 8 }, topology.counts(merged))
      assert.same({ { 1, 3, 2 }, { 6, 8, 7 } }, merged.faces:take({ 1, 5 }):totable())
      assert.equal("int32", merged.faces.dtype)
      assert.same({ 2 ^ 40 + 5, 2 ^ 40 + 7, 2 ^ 40 + 6 }, mc.merge({ other, corner() }).faces[5]:totable())
    end)

    it("converts to the first frame and unit that are named", function()
      local normals = { { 1, 0, 0 }, { 0.5, 0.25, 1 }, { 1, 0, 0 }, { 1, 0, 0 } }
      local merged = mc.merge({ corner({ normals = normals }), corner({ normals = normals, frame = "RAS" }),
        corner({ normals = normals, frame = "LPS", unit = "Centimetres" }) })
      assert.same({ "RAS" }, { merged.frame, merged.unit })
      assert.same({ { 1, 0, 0 }, { 1, 0, 0 }, { -10, 0, 0 }, { 0, -10, 0 }, { 0, 0, 10 } },
        merged.vertices:take({ 2, 6, 10, 11, 12 }):totable())
      assert.same({ -0.5, -0.25, 1 }, merged.normals[10]:totable())
      assert.near(1002 / 6, merged:volume(), 1e-9)
      assert.equal("px", mc.merge({ corner({ unit = "px" }), corner({ unit = "px" }) }).unit)
      fails('mesh 2 of 2: cannot convert the unit "px" to "m"', mc.merge,
        { corner({ unit = "m" }), corner({ unit = "px" }) })
      fails("too large for float32", mc.merge,
        { corner({ unit = "pm" }), corner({ unit = "km" }):transform(mc.eye(4):slice({ 1, 3 }) * 1e30) })
    end)

    it("keeps what all have, and turns different colours into those of vertices", function()
      local red = corner({ color = { 255, 0, 0 }, name = "a" })
      local empty = mc.mesh(mc.zeros({ 0, 3 }, { device = device }), {})
      local same = mc.merge({ empty, red, red })
      assert.same({ color = red.color, name = "a" }, { color = same.color, name = same.name, colors = same.colors })
      local mixed = mc.merge({ red, corner(), corner({ color = { 1, 2, 3, 4 } }), numbered(noise(1)) })
      assert.same({}, { mixed.color, mixed.name, mixed.normals })
      assert.same({ { 255, 0, 0, 255 }, { 200, 200, 200, 255 }, { 1, 2, 3, 4 }, { 1, 0, 7, 255 } },
        mixed.colors:take({ 4, 5, 12, 13 }):totable())
      assert.same({ 0, 0 }, topology.counts(mc.merge({ empty })))
    end)

    it("names what is wrong with its list", function()
      local broken = corner()
      broken.faces:set(1, 1, 5)
      fails("mesh 2 of 2: a face names vertex 5", mc.merge, { corner(), broken })
      fails("at least one mesh", mc.merge, {})
      fails("entry 2 is", mc.merge, { corner(), 3 })
      fails("a list of meshes", mc.merge, corner(), corner())
    end)
  end)

  describe("weld", function()
    it("closes loose triangles, and numbers positions as they first appear", function()
      local mesh = noise(2)
      local count = 3 * #mesh.faces
      local loose = mc.mesh(mesh.vertices:take(mesh.faces):reshape({ count, 3 }),
        mc.ones({ count }, { dtype = "int32", device = device }):cumsum():reshape({ count / 3, 3 }))
      local welded = loose:weld()
      assert.same(topology.counts(mesh), topology.counts(welded))
      assert.is_true(welded:is_closed())
      assert.equal(loose.vertices:tobytes(), welded.vertices:take(welded.faces):tobytes())
      local highest = 0
      for _, vertex in ipairs(welded.faces:reshape({ count }):totable()) do
        assert(vertex <= highest + 1)
        highest = math.max(highest, vertex)
      end
      loose.vertices = loose.vertices + mc.random.uniform({ count, 3 }, { seed = 1, max = 1e-5, device = device })
      assert.is_false(loose:weld():is_closed())
      assert.same(topology.counts(mesh), topology.counts(loose:weld(2e-5)))
      assert.is_nil(topology.difference(loose:weld(2e-5), loose:weld(2e-5, { async = true }):wait()))
    end)

    it("takes -0 for 0, drops what collapses, and counts the tolerance itself as near", function()
      local mesh = mc.mesh(array({ { 0, 0, 0 }, { 1, 0, 0 }, { -1 / math.huge, 0, 0 }, { 0, 3, 0 } }),
        { { 1, 2, 3 }, { 3, 2, 4 } })
      assert.same({ { 1, 2, 3 } }, mesh:weld().faces:totable())
      for tolerance, counts in pairs({ [1e-300] = { 3, 1 }, [1e-40] = { 3, 1 }, [0.999] = { 3, 1 }, [1] = { 2, 0 },
        [1e300] = { 1, 0 } }) do
        assert.same(counts, topology.counts(mesh:weld(tolerance)))
      end
      fails("0 or more", mesh.weld, mesh, -1)
    end)

    it("leaves no two vertices near each other, and moves none further than the tolerance", function()
      for seed = 1, 12 do
        local random, points, faces = Random.new(seed), {}, {}
        local scale = 10 ^ random:integer(-12, 12)
        local tolerance, flat = scale * random:pick({ 0.05, 0.25, 0.7 }), random:integer(0, 1)
        for n = 1, 200 do
          local x = seed % 3 == 0 and random:integer(-4, 4) / 4 or random:uniform(-1, 1)
          points[n] = { scale * x, scale * random:uniform(-0.5, 0.5), scale * flat * random:uniform(-0.2, 0.2) }
          faces[n] = { n, 201, 202 }
        end
        points[201], points[202] = { 9 * scale, 0, 0 }, { 0, 9 * scale, 0 }
        local mesh = mc.mesh(array(points), faces)
        local welded = mesh:weld(tolerance)
        local before, after = mesh.vertices:totable(), welded.vertices:totable()
        assert.equal(200, #welded.faces)
        for n, face in ipairs(welded.faces:totable()) do assert(distance(before[n], after[face[1]]) <= tolerance) end
        for i = 1, #after do
          for j = 1, i - 1 do assert(distance(after[i], after[j]) > tolerance) end
        end
      end
    end)

    it("takes few rounds for a crowd, and for a chain", function()
      local count = 20000
      local crowd = mc.random.uniform({ count, 3 }, { seed = 1, device = device })
      local chain = mc.ones({ count, 3 }, { device = device }):cumsum(1)
      for points, tolerance in pairs({ [crowd] = 0.4, [crowd * 0] = 1, [chain] = 2 }) do
        local mesh, before = mc.mesh(points, {}), mc.stats().launches
        assert.is_true(#mesh:weld(tolerance).vertices <= count / 2)
        assert.is_true(mc.stats().launches - before < 300)
      end
    end)
  end)

  describe("sample_points", function()
    -- Of areas 0, 1, 0, 3 and 0.
    local function steps()
      return mc.mesh(array({ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 2, 0 }, { 0, 0, 1 }, { 3, 0, 1 }, { 0, 2, 1 } }),
        { { 1, 1, 2 }, { 1, 2, 3 }, { 4, 4, 4 }, { 4, 5, 6 }, { 2, 3, 3 } })
    end

    it("spreads them evenly by area", function()
      local count, tallies = 16000, {}
      for _, point in ipairs(steps():sample_points(count, { seed = 1 }):totable()) do
        local u, v = point[1] / (1 + 2 * point[3]), point[2] / 2
        assert(u >= 0 and v >= 0 and u + v <= 1 + 1e-6)
        local quarter = 4 * point[3] + (u > 0.5 and 1 or v > 0.5 and 2 or u + v < 0.5 and 3 or 4)
        tallies[quarter] = (tallies[quarter] or 0) + 1
      end
      for quarter = 1, 8 do
        local expected = count / 16 * (quarter > 4 and 3 or 1)
        assert.near(expected, tallies[quarter], 4 * math.sqrt(expected))
      end
    end)

    it("tells where each lies, and follows its seed", function()
      local mesh = noise(3)
      local points, rows, weights = mesh:sample_points(500, { seed = 2, faces = true })
      local rebuilt = (mesh.vertices:take(mesh.faces:take(rows)) * weights:reshape({ 500, 3, 1 })):sum(2)
      assert.is_true((rebuilt - points):abs():max():item() < 1e-5)
      assert.equal(points:slice({ 1, 9 }):tobytes(), mesh:sample_points(9, { seed = 2, async = true }):wait():tobytes())
      assert.is_true(mesh:sample_points(9):tobytes() ~= mesh:sample_points(9):tobytes())
      assert.equal(1, select("#", mesh:sample_points(1)))
    end)

    it("needs an area", function()
      local flat = mc.mesh(array({ { 0, 0, 0 } }), { { 1, 1, 1 } })
      assert.same({ 0, 3 }, flat:sample_points(0).shape)
      fails("no area", flat.sample_points, flat, 1)
    end)
  end)

  it("passes gradients through them all", function()
    local vertices, faces = meshes.tetrahedron()
    local function gradient(fn)
      return mc.grad(function(v) return fn(mc.mesh(v, faces, { unit = "cm" })) end)(array(vertices))
    end
    local plain = gradient(mc.volume)
    assert.is_true((gradient(function(mesh)
      return mc.merge({ corner({ unit = "mm" }), mesh:to(device):weld():drop_small(0.1) }):volume()
    end) - 1000 * plain):abs():max():item() < 1e-3)
    local _, rows, weights = corner():sample_points(1, { seed = 1, faces = true })
    local pulled = gradient(function(mesh) return mesh:sample_points(1, { seed = 1 }):sum() end)
    assert.same(weights[1]:totable(), pulled:take(faces[rows:item()]):slice({}, 1):totable())
  end)
end)
