local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local judge = require "spec.support.answers.judge"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local topology = require "spec.support.answers.topology"

local CUBE_FACES = { { 1, 2, 4 }, { 1, 4, 3 }, { 5, 7, 8 }, { 5, 8, 6 }, { 1, 5, 6 }, { 1, 6, 2 }, { 3, 4, 8 },
  { 3, 8, 7 }, { 1, 3, 7 }, { 1, 7, 5 }, { 2, 6, 8 }, { 2, 8, 4 } }

-- Each cube is { x, y, z, side }, and faces inwards if its side is negative.
local function cubes(list)
  local vertices, faces = {}, {}
  for _, cube in ipairs(list) do
    local side, first = math.abs(cube[4]), #vertices
    for _, face in ipairs(CUBE_FACES) do
      local second = cube[4] > 0 and 2 or 3
      faces[#faces + 1] = { first + face[1], first + face[second], first + face[5 - second] }
    end
    for n = 0, 7 do
      local x, y, z = math.floor(n / 4), math.floor(n / 2) % 2, n % 2
      vertices[#vertices + 1] = { cube[1] + x * side, cube[2] + y * side, cube[3] + z * side }
    end
  end
  return vertices, faces
end

local function rows_of(report, kind) return report.faults[kind] and report.faults[kind].faces:totable() or {} end

local function agrees_with_judge(mesh, context)
  local report, verdict = mesh:check(), judge.verdict(mesh)
  local found, expected = {}, {}
  for _, name in ipairs({ "printable", "closed", "manifold", "pieces", "euler", "outward", "cavities" }) do
    local needs_nesting = name == "outward" or name == "cavities"
    if not (needs_nesting and verdict.crossings > 0) then found[name], expected[name] = report[name], verdict[name] end
  end
  for _, kind in ipairs(judge.FAULTS) do
    if kind ~= "inverted_pieces" or verdict.crossings == 0 then
      found[kind] = report[kind] .. " in " .. table.concat(rows_of(report, kind), " ")
      expected[kind] = verdict[kind] .. " in " .. table.concat(verdict.faces[kind], " ")
    end
  end
  assert.same(expected, found, context)
  return report
end

devices.each(function(device)
  local function make(vertices, faces, options) return mc.mesh(vertices, faces, options):to(device) end
  local function check(...) return make(...):check() end

  describe("check", function()
    it("passes a cube, and measures it", function()
      local vertices, faces = cubes({ { 1, 2, 3, 2 } })
      local report = check(vertices, faces, { unit = "mm" })
      assert.same({
        printable = true, closed = true, manifold = true, outward = true, triangles = 12, pieces = 1, cavities = 0,
        euler = 2, area = 24, volume = 8, unit = "mm", boundary_edges = 0, branching_edges = 0, flipped_edges = 0,
        pinches = 0, inverted_pieces = 0, crossings = 0, degenerate = 0, faults = {},
      }, report)
      assert.equal("printable: 12 triangles in 1 piece, area 24 mm^2, volume 8 mm^3", tostring(report))
      assert.equal(0, check(meshes.torus(8, 6)).euler)
    end)

    it("does not pass a mesh with no triangles", function()
      local report = check({ { 1, 2, 3 } }, {})
      assert.same({ false, 0, 0, 0 }, { report.printable, report.pieces, report.euler, report.volume })
      assert.equal("not printable: there are no triangles", tostring(report))
    end)

    it("tells where a hole is, and gives no volume", function()
      local vertices, faces = meshes.tetrahedron()
      faces[4] = nil
      local report = check(vertices, faces)
      assert.same({ false, true, 3 }, { report.closed, report.manifold, report.boundary_edges })
      assert.is_nil(report.volume)
      assert.same({ 1, 2, 3 }, rows_of(report, "boundary_edges"))
      assert.equal("not printable: 3 triangles in 1 piece, area 1.5\n"
        .. "  3 edges border a hole, the first at (0.5, 0.5, 0)", tostring(report))
    end)

    it("finds cubes that touch, whether or not they share numbers", function()
      local at_corner = make(cubes({ { 0, 0, 0, 1 }, { 1, 1, 1, 1 } }))
      local at_edge = make(cubes({ { 0, 0, 0, 1 }, { 1, 1, 0, 1 } }))
      local apart, pinched = agrees_with_judge(at_corner), agrees_with_judge(at_corner:weld())
      assert.same({ false, true, 12 }, { apart.printable, apart.manifold, apart.crossings })
      assert.same({ true, false, 1, 0 }, { pinched.closed, pinched.manifold, pinched.pinches, pinched.crossings })
      assert.same({ 1, 1, 1 }, pinched.faults.pinches.position)
      local branching = agrees_with_judge(at_edge:weld())
      assert.same({ false, 1, 0 }, { branching.manifold, branching.branching_edges, branching.pinches })
      assert.same({ 1, 1, 0.5 }, branching.faults.branching_edges.position)
    end)

    it("takes loose triangles that meet exactly as open, and not as crossing", function()
      local ring = make(meshes.torus(8, 6))
      local loose = mc.mesh(ring.vertices:take(ring.faces:reshape({ 288 }), 1),
        mc.arange(1, 288, { device = device }):reshape({ 96, 3 }))
      local report = agrees_with_judge(loose)
      assert.same({ 288, 96, 0 }, { report.boundary_edges, report.pieces, report.crossings })
    end)

    it("knows which way nested pieces must face", function()
      for turned = 0, 15 do
        local list, wrong = {}, 0
        for depth = 0, 3 do
          local is_turned = bit.band(turned, 2 ^ depth) ~= 0
          list[depth + 1] = { depth, depth, depth, (8 - 2 * depth) * (-1) ^ depth * (is_turned and -1 or 1) }
          wrong = wrong + (is_turned and 1 or 0)
        end
        local report = agrees_with_judge(make(cubes(list)))
        assert.same({ turned == 0, 2, wrong }, { report.outward, report.cavities, report.inverted_pieces })
      end
      assert.is_false(check(cubes({ { 0, 0, 0, 4 }, { 0, 0, 5, -1 } })).outward)
      assert.matches("in 1 body and 1 cavity,", tostring(check(cubes({ { 0, 0, 0, 4 }, { 1, 1, 1, -1 } }))))
    end)

    it("takes overlapping bodies as crossing, and not as inside out", function()
      local report = check(cubes({ { 0, 0, 0, 4 }, { 1, 1, 1, 4 } }))
      assert.same({ false, true, 0 }, { report.printable, report.outward, report.cavities })
    end)

    it("decides crossings and flatness by the last bit", function()
      local tiny = 2 ^ -149
      for height, crosses in pairs({ [tiny] = 0, [0] = 2, [-tiny] = 2 }) do
        local vertices = { { -1e30, -1e30, 0 }, { 1e30, 0, 0 }, { 0, 1e30, 0 }, { 1, 1, height },
          { 2, 1, 1 }, { 1, 2, 1 } }
        assert.equal(crosses, agrees_with_judge(make(vertices, { { 1, 2, 3 }, { 4, 5, 6 } })).crossings)
        local wing = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 3, 5, height } }
        assert.equal(height == 0 and 2 or 0, check(wing, { { 1, 2, 3 }, { 2, 1, 4 } }).crossings)
        local line = { { -1e30, -1e30, 0 }, { 1e30, 1e30, 0 }, { height, 0, 0 } }
        assert.equal(height == 0 and 1 or 0, check(line, { { 1, 2, 3 } }).degenerate)
      end
    end)

    it("agrees with brute force on pairs of triangles, at any scale", function()
      for seed, scale in ipairs({ 1, 1, 0.1, 1e-42, 1e-14, 1e19, 3e34 }) do
        local random, vertices, faces, count = Random.new(seed), {}, {}, scale == 1 and 1500 or 150
        for pair = 1, count do
          local first, is_planar = #vertices, random:chance(0.4)
          for n = 1, 6 do
            local x, y = random:integer(0, 3), random:integer(0, 3)
            local z = is_planar and (pair % 2) * (x - y) or random:integer(0, 2)
            vertices[first + n] = { (x + 4 * pair) * scale, y * scale, z * scale }
          end
          local other = { 4, 5, 6 }
          for n = 1, pair % 3 do other[n] = (n + pair + seed) % 3 + 1 end
          local turn = random:integer(1, 3)
          other[1], other[turn] = other[turn], other[1]
          faces[#faces + 1] = { first + 1, first + 2, first + 3 }
          faces[#faces + 1] = { first + other[1], first + other[2], first + other[3] }
        end
        local crossings = agrees_with_judge(make(vertices, faces), "seed " .. seed).crossings
        assert.is_true(crossings > 0.1 * count and crossings < 1.5 * count)
      end
    end)

    it("agrees with brute force on soups that repeat points, vertices and faces", function()
      for seed = 1, 150 do
        local random, vertices, faces = Random.new(seed), {}, {}
        for n = 1, random:integer(1, 12) do
          vertices[n] = { random:integer(0, 3), random:integer(0, 3), random:integer(0, seed % 3) }
        end
        local function any() return random:integer(0, #vertices - 1) end
        for n = 1, random:integer(1, 14) do faces[n] = { any(), any(), any() } end
        agrees_with_judge(make(vertices, faces, { index_base = 0 }), "seed " .. seed)
      end
    end)

    it("agrees with brute force on surfaces of noise, whole and spoiled", function()
      local cavities = 0
      for seed = 1, 4 do
        local noise = mc.random.uniform({ 7, 6, 6 }, { seed = seed, device = device })
        local mesh = mc.marching_cubes(noise, seed % 2 == 0 and 0.12 or 0.7, { closed = true })
        local report = agrees_with_judge(mesh, "seed " .. seed)
        assert.same({ true, mesh:area(), mesh:volume() }, { report.printable, report.area, report.volume })
        cavities = cavities + report.cavities

        local random, plain = Random.new(seed), topology.read(mesh)
        for _ = 1, 5 do
          local face, vertex = random:pick(plain.faces), random:pick(plain.vertices)
          face[1], face[2], vertex[1] = face[2], face[1], vertex[1] + random:uniform(-2, 2)
          random:pick(plain.faces)[3] = random:integer(1, #plain.vertices)
        end
        assert.is_true(agrees_with_judge(make(plain.vertices, plain.faces), "spoiled " .. seed).crossings > 0)
        mesh.vertices = (mesh.vertices * 2):round()
        assert.is_true(agrees_with_judge(mesh, "rounded " .. seed).degenerate > 0)
      end
      assert.is_true(cavities > 0)
    end)

    local function cone(count)
      local vertices, faces = { { 0, 0, 1 }, { 0, 0, 0 } }, {}
      for n = 1, count do
        vertices[n + 2] = { math.cos(2 * math.pi * n / count), math.sin(2 * math.pi * n / count), 0 }
        faces[2 * n - 1], faces[2 * n] = { 1, n + 2, n % count + 3 }, { 2, n % count + 3, n + 2 }
      end
      return vertices, faces
    end

    it("finds one crossing among many long triangles", function()
      local vertices, faces = cone(600)
      assert.is_true(check(vertices, faces).printable)
      for _, point in ipairs({ { 0.9, 0.004, -0.01 }, { 0.9, 0.005, 0.01 }, { 0.91, 0.005, 0.01 } }) do
        table.insert(vertices, point)
      end
      table.insert(faces, { 603, 604, 605 })
      assert.same({ 1200, 1201 }, rows_of(check(vertices, faces), "crossings"))
    end)

    it("flags all of a heap, and all that only the heap crosses", function()
      local vertices, faces, heap, needles = { { 0, 0, 0 }, { 100, 0, 0 }, { 0, 100, 0 } }, {}, 20000, 400
      for n = 1, heap do faces[n] = { 1, 2, 3 } end
      for n = 1, needles do
        local x, y, foot = 50 + n % 20, 5 + math.floor(n / 20), n % 2 == 0 and -1 or 0.5
        for _, point in ipairs({ { x, y, foot }, { x + 0.5, y, 1 }, { x, y + 0.5, 1 } }) do
          table.insert(vertices, point)
        end
        faces[heap + n] = { #vertices - 2, #vertices - 1, #vertices }
      end
      assert.equal(heap + needles / 2, check(vertices, faces).crossings)
    end)

    it("runs as a job, which can be cancelled", function()
      local mesh = make(cubes({ { 0, 0, 0, 4 }, { 1, 1, 1, 1 } }))
      local report = mesh:check({ async = true }):wait()
      assert.equal(tostring(mesh:check()), tostring(report))
      assert.same({ 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24 }, rows_of(report, "inverted_pieces"))
      local slow = make(cone(150000)):check({ async = true })
      assert.is_nil((slow:wait(0.15)))
      slow:cancel()
      assert.error_matches(function() slow:wait(5) end, "cancelled")
    end)

    it("refuses a vertex that is not finite, and a face that names none", function()
      local mesh = make(meshes.tetrahedron())
      mesh.vertices[2][1] = 0 / 0
      assert.error_matches(function() mesh:check() end, "check: vertex 2 is not finite")
      mesh.faces[1][1] = 9
      assert.error_matches(function() mesh:check() end, "check: .*9")
    end)
  end)
end)
