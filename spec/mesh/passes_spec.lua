-- What passes promise for meshes: right answers at any size, and the same bits however they run.
local C = require("mooncube.core.native").C
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local process = require "spec.support.process"
local Random = require "spec.support.random"
local topology = require "spec.support.answers.topology"

-- Large enough for several tasks in each pass. The vertices and faces of the second are out of order.
local FINGERPRINT = [[
  local mc, device = require "mooncube", ...
  local results = {}
  for _, closed in ipairs({ true, false }) do
    local field = mc.random.uniform({ 26, 26, 26 }, { seed = 1, device = "cpu" })
    local mesh = mc.marching_cubes(field, 0.35, { closed = closed, normals = true })
    if not closed then
      local function shuffle(count) return mc.random.uniform(count, { seed = 2, device = "cpu" }):argsort() end
      local order = shuffle(#mesh.vertices)
      mesh = mc.mesh(mesh.vertices:take(order), order:argsort():take(mesh.faces):take(shuffle(#mesh.faces)))
    end
    mesh = mesh:to(device)
    local low, high = mesh:bounds()
    results[#results + 1] = ("%a %a %a %a %s"):format(mesh:area(), closed and mesh:volume() or 0, low[1], high[3],
      mesh:is_closed())
    for _, made in ipairs({ mesh:largest(), mesh:drop_small(0.1), mc.merge(mesh:components()), mesh:weld(0.3),
      mc.merge({ mesh, mesh }):weld(), mesh:transform({ { 0.1, 2, 0, 1 }, { 3, 0.7, 0, 0 }, { 0, 0.3, 1, 9 } }) }) do
      results[#results + 1] = made.vertices:tobytes() .. made.faces:tobytes()
      results[#results + 1] = made.normals and made.normals:tobytes()
    end
    results[#results + 1] = mesh:sample_points(5000, { seed = 3 }):tobytes()
  end
  return results
]]

local function fingerprint(device, threads)
  local before = mc.set_threads(threads)
  local results = assert(loadstring(FINGERPRINT))(device)
  mc.set_threads(before)
  return results
end

devices.each(function(device)
  it("gives the bits of one thread of the CPU", function()
    local alone = fingerprint("cpu", 1)
    for _, threads in ipairs({ 5, 70 }) do
      local found = fingerprint(device, threads)
      for n, expected in ipairs(alone) do assert(expected == found[n], "result " .. n .. " differs") end
    end
  end)

  it("tells closed meshes as a count of their edges does", function()
    local closed_count = 0
    for seed = 1, 150 do
      -- Tetrahedra on shared vertices have no rim, but may repeat an edge.
      local random, faces, uses, expected = Random.new(seed), {}, {}, true
      local vertex_count, _, sides = random:integer(6, 200), meshes.tetrahedron()
      for _ = 1, random:integer(1, 20) do
        local corners = { 1 }
        for n = seed % 2 + 1, 4 do corners[n] = random:integer(1, vertex_count) end
        for _, side in ipairs(sides) do faces[#faces + 1] = { corners[side[1]], corners[side[2]], corners[side[3]] } end
      end
      if random:chance(0.1) then faces[#faces] = nil end
      for _, face in ipairs(faces) do
        for n = 1, 3 do uses[face[n] * 1000 + face[n % 3 + 1]] = (uses[face[n] * 1000 + face[n % 3 + 1]] or 0) + 1 end
      end
      for edge, count in pairs(uses) do
        local back = edge % 1000 * 1000 + math.floor(edge / 1000)
        expected = expected and count == 1 and uses[back] == 1 and back ~= edge
      end
      assert.equal(expected, mc.mesh(mc.zeros({ vertex_count, 3 }, { device = device }), faces):is_closed())
      closed_count = closed_count + (expected and 1 or 0)
    end
    assert.is_true(closed_count > 20 and closed_count < 130)
  end)

  it("finds a piece that is one point, and leaves out vertices that no face uses", function()
    local vertices = mc.random.uniform({ 7, 3 }, { seed = 1, device = device })
    local pieces = mc.mesh(vertices, { { 2, 2, 2 }, { 6, 6, 6 }, { 7, 6, 3 }, { 4, 4, 5 } }):components()
    assert.same({ { { 2, 2, 2 }, { 3, 2, 1 } }, { { 1, 1, 1 } }, { { 1, 1, 2 } } },
      { pieces[1].faces:totable(), pieces[2].faces:totable(), pieces[3].faces:totable() })
  end)

  it("drops the pieces and cavities that enclose too little, at any scale", function()
    local vertices, faces = meshes.tetrahedron()
    for _, scale in ipairs({ 2 ^ -40, 1, 2 ^ 40 }) do
      local function shell(size, offset)
        return mc.mesh((mc.array(vertices, { device = device }) * size + offset) * scale, faces)
      end
      local mesh = mc.merge({ shell(3, -9), shell(60, 0), shell(-3, 9), shell(-6, 19) })
      for volume, left in pairs({ [0] = 16, [4.5] = 16, [4.6] = 8, [37] = 4, [1e5] = 0 }) do
        assert.same({ left, left }, topology.counts(mesh:drop_small(volume * scale ^ 3)))
      end
      assert.equal(36000 - 36, mesh:drop_small(5 * scale ^ 3, { async = true }):wait():volume() / scale ^ 3)
      assert.equal(12, #mesh:largest().faces)
    end
  end)

  it("stops when interrupted, and leaks nothing", function()
    finally(C.mc_clear_interrupt)
    local vertices, faces = meshes.tetrahedron()
    local mesh = mc.mesh(mc.array(vertices, { device = device }), faces)
    mesh:area()
    mc.release_memory()
    local live = mc.stats().live_bytes
    C.mc_interrupt()
    for _, name in ipairs({ "area", "bounds", "is_closed", "largest", "weld" }) do
      fails("interrupted", mesh[name], mesh)
    end
    assert.equal(live, mc.stats().live_bytes)
  end)
end)

it("gives the same bits without AVX2 #nosanitize", function()
  local script = ("for _, result in ipairs(assert(loadstring(%q))('cpu')) do io.write(result) end"):format(FINGERPRINT)
  local plain = process.check({ process.luajit, "-e", script }, { env = { MOONCUBE_ISA = "baseline" } })
  assert.is_true(plain == table.concat(fingerprint("cpu", 2)))
end)
