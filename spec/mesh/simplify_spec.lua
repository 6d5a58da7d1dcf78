local devices = require "spec.support.devices"
local files = require "spec.support.files"
local judge = require "spec.support.answers.judge"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local topology = require "spec.support.answers.topology"

local VESSELS = files.shared("volumes/nifti/CT_AVM.nii.gz")

local function pick(report, ...)
  local picked = {}
  for _, key in ipairs({ ... }) do picked[key] = report[key] end
  return picked
end

local function kept_by(report) return pick(report, "printable", "pieces", "cavities", "euler") end

-- By the independent judge for the result, which is small. Gives the result.
local function assert_stays_sound(mesh, limit, context)
  local simple = mesh:simplify(limit)
  assert.same(kept_by(mesh:check()), kept_by(judge.assert_printable(simple, context)), context)
  return simple
end

local function furthest(from, to) return mc.bvh(to):closest(from.vertices):max():item() end

local function moved(mesh, scale, x, y, z)
  return mesh:transform({ { scale, 0, 0, x }, { 0, scale, 0, y or 0 }, { 0, 0, scale, z or 0 } })
end

local function turned_over(mesh) return mc.mesh(mesh.vertices, mesh.faces:flip(2)) end

describe("simplify", function()
  devices.each(function(device)
    local function noise(side, level, seed, options)
      local samples = mc.random.uniform({ side, side, side }, { seed = seed, device = device })
      return samples:marching_cubes(level, options or { closed = true })
    end
    local function ball(side, options)
      return mc.sample(function(x, y, z) return 1 - mc.sqrt(x * x + y * y + z * z) end,
        { shape = { side, side, side }, min = -1.1, max = 1.1, device = device }):marching_cubes(0, options)
    end
    local function block(...) return mc.ones({ ... }, { device = device }):marching_cubes(0.5, { closed = true }) end
    local function on_device(vertices, faces) return mc.mesh(vertices, faces):to(device) end

    it("leaves a ball of samples whole, with no flat triangle", function()
      local steps = mc.sample(function(x, y, z) return (x * x + y * y + z * z):le(49) end,
        { shape = { 17, 17, 17 }, min = -8, max = 8, device = device }):marching_cubes(0.5)
      for _, fraction in ipairs({ 0.5, 0.1 }) do
        local simple = assert_stays_sound(steps, fraction)
        assert.equal(2 * math.ceil(fraction * #steps.faces / 2), #simple.faces)
        assert.near(1, simple:volume() / steps:volume(), 0.002)
      end
    end)

    it("turns no piece of noise inside out", function()
      for seed = 1, 200 do assert_stays_sound(noise(8, 0.7, seed):largest(), 0.02, "seed " .. seed) end
    end)

    it("keeps every piece, cavity and handle of noise, and lands on a count that those allow", function()
      for seed, level in ipairs({ 0.15, 0.3, 0.5, 0.7, 0.2, 0.5 }) do
        local mesh = noise(9, level, seed)
        local count = 2 * math.floor(0.2 * #mesh.faces)
        assert.equal(count, #assert_stays_sound(mesh, { triangles = count }, "seed " .. seed).faces)
        local least = assert_stays_sound(mesh, 0.01, "seed " .. seed)
        assert.is_true(#least.faces < 0.3 * #mesh.faces)
        assert.is_nil(topology.manifold_defect(topology.weld(topology.read(least))))
      end
      assert.equal(4, #on_device(meshes.tetrahedron()):simplify(0.01).faces)
    end)

    it("keeps a thin shell from crossing itself, and specks on their own side of a wall", function()
      local outer = ball(20)
      assert_stays_sound(mc.merge({ outer, turned_over(moved(outer, 0.99, 0)) }), 0.05)
      local speck, all = moved(on_device(meshes.tetrahedron()), 1e-3, 0), { outer }
      for n, at in ipairs(outer:sample_points(60, { seed = 1 }):totable()) do
        local radius, own = n % 2 == 0 and 1.01 or 0.985, n % 2 == 0 and speck or turned_over(speck)
        all[n + 1] = moved(own, 1, radius * at[1], radius * at[2], radius * at[3])
      end
      local simple = assert_stays_sound(mc.merge(all), { triangles = 4 * 60 + 40 })
      assert.is_true(#simple.faces < 0.4 * #outer.faces)
    end)

    it("keeps the vessels of a scan in one piece", function()
      if not VESSELS then return pending("needs the shared volumes") end
      local scan = mc.load_volume(VESSELS, { device = device })
      local tree = scan:marching_cubes(150, { closed = true }):largest()
      local simple = tree:simplify(0.25)
      assert.same({ printable = true, pieces = 1, cavities = 0, euler = tree:check().euler }, kept_by(simple:check()))
      assert.near(#tree.faces / 4, #simple.faces, 1)
      local middle = scan.data:slice({ 105, 150 }, { 100, 145 }, { 50, 90 }):marching_cubes(150, { closed = true })
      assert.is_true(#middle.faces > 3000)
      assert_stays_sound(middle, 0.1)
    end)

    it("stays as near a sphere as even triangles of that count would", function()
      local simple = ball(64):simplify({ triangles = 1000 })
      local off = (simple:sample_points(4000, { seed = 1 }):length() - 1):abs():mean():item()
      -- A mesh of equal sides s, with its vertices on the sphere, is s^2 / 8 inside it on average.
      local side_square = 4 * math.pi / 1000 / (math.sqrt(3) / 4)
      assert.is_true(off < 0.5 * side_square / 8, off)
    end)

    it("keeps sharp edges and corners, and takes flat parts first", function()
      local bevelled = block(30, 20, 10)
      for _, limit in ipairs({ { triangles = 44 }, { error = 0 } }) do
        local simple = assert_stays_sound(bevelled, limit)
        assert.equal(44, #simple.faces)
        assert.near(0, furthest(bevelled, simple), 1e-6)
      end
    end)

    it("keeps each vertex of either surface within an error of the other", function()
      for mesh, errors in pairs({ [noise(10, 0.4, 1)] = { 0.05, 0.6 }, [ball(32)] = { 0.003, 0.05 } }) do
        local count = #mesh.faces
        for _, bound in ipairs(errors) do
          local simple = assert_stays_sound(mesh, { error = bound })
          local worst = math.max(furthest(mesh, simple), furthest(simple, mesh))
          assert.is_true(worst <= bound and worst > bound / 2 and #simple.faces < count)
          count = #simple.faces
        end
        assert.is_true(count < #mesh.faces / 2)
        assert.equal(#mesh.faces - 10, #mesh:simplify({ error = errors[2], triangles = #mesh.faces - 10 }).faces)
      end
    end)

    it("leaves a border as it is", function()
      local function border(mesh)
        local plain, edges, list = topology.read(mesh), {}, {}
        local function name(vertex) return table.concat(plain.vertices[vertex], " ") end
        for _, face in ipairs(plain.faces) do
          for n = 1, 3 do edges[name(face[n]) .. "," .. name(face[n % 3 + 1])] = true end
        end
        for edge in pairs(edges) do list[edge] = not edges[edge:gsub("(.*),(.*)", "%2,%1")] or nil end
        return list
      end
      local open = noise(9, 0.5, 1, {})
      local simple = open:simplify(0.6)
      assert.near(0.6 * #open.faces, #simple.faces, 2)
      assert.same(border(open), border(simple))
      local keys = { "manifold", "pieces", "euler", "crossings", "degenerate" }
      assert.same(pick(open:check(), unpack(keys)), pick(judge.verdict(simple), unpack(keys)))
    end)

    it("simplifies an unsound mesh, and makes it no worse", function()
      local sound, small = ball(12), ball(4)
      local corners = small.vertices:take(small.faces:reshape({ 3 * #small.faces }))
      local rounded = mc.mesh((sound.vertices * 8):round(), sound.faces)
      for name, case in pairs({
        overlapping = { mc.merge({ sound, moved(sound, 1, 0.6) }), 0.5 },
        nested = { mc.merge({ sound, moved(sound, 0.5, 0) }), 0.3 },
        ["inside out"] = { turned_over(sound), 0.3 },
        flattened = { rounded, 0.9 },
        branching = { noise(5, 0.5, 1):weld(0.3), 0.9 },
        doubled = { mc.merge({ small, small }), 1 },
        loose = { mc.mesh(corners, mc.arange(1, #corners, { device = device }):reshape({ #small.faces, 3 })), 1 },
      }) do
        local simple = case[1]:simplify(0.3)
        local before, after = judge.verdict(case[1]), judge.verdict(simple)
        assert.is_true(not before.printable and #simple.faces <= case[2] * #case[1].faces + 2, name)
        assert.same(pick(before, "pieces", "euler", "closed"), pick(after, "pieces", "euler", "closed"), name)
        for _, fault in ipairs(judge.FAULTS) do assert.is_true(after[fault] <= before[fault], name .. ": " .. fault) end
      end
    end)

    it("drops unused vertices and faces that repeat one", function()
      local vertices, faces = meshes.tetrahedron()
      vertices[5], faces[5] = { 9, 9, 9 }, { 5, 5, 1 }
      assert.same({ 4, 4 }, topology.counts(on_device(vertices, faces):simplify(1)))
      assert.same({ 0, 0 }, topology.counts(on_device(vertices, { { 1, 1, 2 } }):simplify({ error = 1 })))
    end)

    describe("around vertices of huge valence", function()
      local function cone(sides)
        local vertices, faces = { { 0, 0, 1 }, { 0, 0, 0 } }, {}
        for n = 1, sides do
          vertices[n + 2] = { math.cos(2 * math.pi * n / sides), math.sin(2 * math.pi * n / sides), 0 }
          faces[2 * n - 1], faces[2 * n] = { 1, n + 2, n % sides + 3 }, { 2, n % sides + 3, n + 2 }
        end
        return on_device(vertices, faces)
      end

      it("thins out the fans", function()
        local simple = assert_stays_sound(cone(4000), { triangles = 100 })
        assert.equal(100, #simple.faces)
        assert.near(math.pi / 3, simple:volume(), 5e-3)
      end)

      it("finds the few triangles that cross", function()
        local mesh, angle = cone(2000), 2 * math.pi * 700.5 / 2000
        local x, y = math.cos(angle) / 2, math.sin(angle) / 2
        local needle = on_device({ { x, y, -1 }, { x, y, 2 }, { 1.0001 * x, 1.0001 * y, 2 } }, { { 1, 2, 3 } })
        assert.equal(3, mc.merge({ mesh, needle }):check().crossings)
        -- A corner of the rim goes past the next, and three triangles of the base then overlap.
        angle = 2 * math.pi * 301.5 / 2000
        mesh.vertices[302]:assign(mc.array({ math.cos(angle) / 2, math.sin(angle) / 2, 0 }, { device = device }))
        local base = mc.mesh(mesh.vertices, mesh.faces:slice({ 2, 4000, 2 }))
        assert.equal(3, base:check().crossings)
      end)
    end)

    it("works at any scale, and on parts far apart", function()
      local sound = ball(24)
      local apart = mc.merge({ sound, moved(sound, 1e9, 1e12) })
      for _, mesh in ipairs({ moved(sound, 1e-30, 0), moved(sound, 1e30, 0), apart }) do
        local simple = mesh:simplify({ triangles = 300 })
        assert.same({ 300, true }, { #simple.faces, simple:check().printable })
      end
    end)

    it("carries colours, and finds normals anew", function()
      local mesh = ball(24, { normals = true })
      mesh.colors = ((mesh.vertices + 1) * 127):astype("uint8")
      local simple = mesh:simplify(0.2)
      assert.is_true((simple.colors:astype("float32") / 127 - 1 - simple.vertices):abs():max():item() < 0.25)
      assert.is_true((simple.normals - simple.vertices):abs():max():item() < 0.15)
    end)

    it("gives the same bits on any device and thread count, and as a job", function()
      local mesh, threads = noise(16, 0.45, 3), mc.set_threads(1)
      finally(function() mc.set_threads(threads) end)
      for _, limit in ipairs({ { triangles = 4000 }, { error = 0.2 } }) do
        mc.set_threads(1)
        local expected = mesh:to("cpu"):simplify(limit)
        mc.set_threads(3)
        limit.async = true
        local found = mesh:simplify(limit):wait()
        assert.is_true(expected.vertices:tobytes() == found.vertices:tobytes())
        assert.is_true(expected.faces:tobytes() == found.faces:tobytes())
      end
    end)

    it("takes under 200 bytes a triangle", function()
      local flat, rough = block(60, 60, 60), noise(14, 0.5, 1)
      for limit, mesh in pairs({ [0.1] = flat, [{ error = 0.05 }] = rough, [{ error = 0.3 }] = rough }) do
        mesh.vertices:eval()
        collectgarbage()
        local before = mc.stats({ reset_peak = true }).live_bytes
        mesh:simplify(limit)
        local bytes = (mc.stats().peak_bytes - before) / #mesh.faces
        assert.is_true(bytes < 200, bytes)
      end
    end)
  end)

  it("names what is wrong with a limit", function()
    local mesh = mc.mesh(meshes.tetrahedron())
    for limit, message in pairs({
      [0] = "above 0 and at most 1", [1.5] = "above 0 and at most 1", half = "the fraction kept",
      [{}] = "a fraction, a count of triangles or an error", [{ triangle = 5 }] = "did you mean",
      [{ triangles = 0 }] = "triangles", [{ triangles = 2.5 }] = "triangles",
      [{ error = -1 }] = "error must be 0 or more", [{ error = 0 / 0 }] = "error",
    }) do
      assert.error_matches(function() mesh:simplify(limit) end, message)
    end
    assert.error_matches(function() mesh:simplify() end, "the fraction kept")
  end)
end)
