local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"

local function shifted(rows, by)
  local result = {}
  for i, row in ipairs(rows) do result[i] = { row[1] + by, row[2] + by, row[3] + by } end
  return result
end

local function plain_is_closed(faces)
  local uses = {}
  for _, face in ipairs(faces) do
    for side = 1, 3 do
      local edge = face[side] .. " " .. face[side % 3 + 1]
      if uses[edge] or face[side] == face[side % 3 + 1] then return false end
      uses[edge] = true
    end
  end
  for edge in pairs(uses) do
    if not uses[edge:gsub("(%d+) (%d+)", "%2 %1")] then return false end
  end
  return true
end

local function shuffle(list)
  for i = #list, 2, -1 do
    local j = math.random(i)
    list[i], list[j] = list[j], list[i]
  end
  return list
end

describe("a mesh", function()
  local corners, sides = meshes.tetrahedron()

  devices.each(function(device)
    local function make(vertices, faces, options)
      return mc.mesh(mc.array(vertices, { device = device }), faces, options)
    end

    it("has float32 vertices and int32 faces on its arrays' device", function()
      local mesh = make(corners, sides)
      assert.same({ "float32", "int32" }, { mesh.vertices.dtype, mesh.faces.dtype })
      assert.equal(mesh.vertices.device, mesh.faces.device)
      assert.same(corners, mesh.vertices:totable())
      assert.same(sides, mesh.faces:totable())
      assert.same({ 1 }, { mesh.index_base, mesh.normals, mesh.frame, mesh.unit })
    end)

    it("measures a tetrahedron, whatever its first index", function()
      for _, base in ipairs({ 0, 1, 7, 2 ^ 31 - 4, 2 ^ 31 - 3, 2 ^ 40 }) do
        local mesh = make(corners, shifted(sides, base - 1), { index_base = base })
        assert.equal(base + 3 < 2 ^ 31 and "int32" or "int64", mesh.faces.dtype)
        assert.near(1.5 + math.sqrt(3) / 2, mesh:area(), 1e-15)
        assert.equal(1 / 6, mesh:volume())
        assert.same({ { 0, 0, 0 }, { 1, 1, 1 } }, { mesh:bounds() })
        assert.is_true(mesh:is_closed())
      end
    end)

    it("reads any view, and has a negative volume when it faces inwards", function()
      local mesh = make(corners, sides)
      mesh.faces = mesh.faces:flip(2)
      mesh.vertices = mesh.vertices:astype("float64"):transpose():copy():transpose()
      assert.equal(-1 / 6, mesh:volume())
      assert.is_true(mesh:is_closed())
    end)

    it("refuses a bad index that was written later", function()
      for _, bad in ipairs({ 0, 5, -1, 2 ^ 31 - 1, -2 ^ 31 }) do
        local mesh = make(corners, sides)
        mesh.faces:set(4, 2, bad)
        for _, name in ipairs({ "area", "volume", "is_closed" }) do
          fails(("%s: a face names vertex %d, but there are 4"):format(name, bad), mesh[name], mesh)
        end
      end
    end)
  end)

  it("keeps its volume far from the origin", function()
    assert.equal(1 / 6, mc.mesh(shifted(corners, 2 ^ 23 + 1), sides):volume())
    local vertices, faces = meshes.torus(40, 20)
    local far = mc.mesh(shifted(vertices, 1e5), faces)
    local near = mc.mesh(shifted(far.vertices:totable(), -1e5), faces)
    assert.near(near:volume(), far:volume(), 1e-8)
  end)

  it("has no volume if it has a hole or a face that is turned over", function()
    local function refuses(mesh) fails("volume: the mesh is not closed", mesh.volume, mesh) end
    refuses(mc.mesh(corners, { sides[1], sides[2], sides[3] }))
    refuses(mc.mesh(corners, { sides[1], sides[2], sides[3], { 2, 4, 3 } }))
    -- The two holes of a tube cancel in every sum of areas or volumes.
    local tube = mc.sample(function(x, y) return x * x + y * y end, { shape = { 5, 5, 3 }, min = -2, max = 2 })
    refuses(tube:marching_cubes(2.5, { inside = "below" }))
    for code = 1, 254 do
      local cell = mc.band(mc.full({ 2, 2, 2 }, code, { dtype = "uint8" }),
        mc.array({ 1, 2, 4, 8, 16, 32, 64, 128 }, { dtype = "uint8" }):reshape({ 2, 2, 2 })):gt(0)
      refuses(mc.volume(cell, { origin = -1, spacing = 2 }):marching_cubes(0.5))
    end
  end)

  it("has a volume if its triangles meet by position alone, or four at an edge", function()
    local loose, faces = {}, {}
    for n, side in ipairs(sides) do
      for _, vertex in ipairs(side) do loose[#loose + 1] = corners[vertex] end
      faces[n] = { 3 * n - 2, 3 * n - 1, 3 * n }
    end
    local mesh = mc.mesh(loose, faces)
    mesh.vertices:set(1, 1, -1 / math.huge)
    assert.same({ false, 1 / 6 }, { mesh:is_closed(), mesh:volume() })
    local pair = mc.mesh(mc.concat({ mc.array(corners), mc.array({ { -1, 0, 0 }, { 0, -1, 0 } }) }),
      mc.concat({ mc.array(sides), mc.array({ { 1, 6, 5 }, { 1, 5, 4 }, { 1, 4, 6 }, { 5, 6, 4 } }) }))
    assert.same({ false, 1 / 3 }, { pair:is_closed(), pair:volume() })
  end)

  it("may be empty", function()
    local mesh = mc.mesh({}, {})
    assert.same({ { 0, 3 }, { 0, 3 } }, { mesh.vertices.shape, mesh.faces.shape })
    assert.same({ 0, 0, true }, { mesh:area(), mesh:volume(), mesh:is_closed() })
    assert.is_nil(mesh:bounds())
  end)

  it("shows a NaN in its bounds", function()
    local min, max = mc.mesh({ { 1, 2, 3 }, { 0 / 0, 5, 0 }, { 2, 2, 2 } }, {}):bounds()
    assert.is_true(min[1] ~= min[1] and max[1] ~= max[1])
    assert.same({ 2, 0, 5, 3 }, { min[2], min[3], max[2], max[3] })
  end)

  it("copies the arrays that it is made from", function()
    local vertices = mc.array(corners, { dtype = "float32" })
    local mesh = mc.mesh(vertices, sides)
    vertices:set(2, 1, 9)
    assert.equal(1 / 6, mesh:volume())
  end)

  it("describes itself", function()
    assert.equal("mesh of 4 vertices and 1 triangles on cpu, with normals, frame LPS",
      tostring(mc.mesh(corners, { sides[1] }, { normals = corners, frame = "LPS" })))
  end)

  it("names what is wrong with its input", function()
    fails("vertices must have the shape {n, 3}, got {1, 2}", mc.mesh, { { 1, 2 } }, sides)
    fails("faces must be an array or a list of triples, got nil", mc.mesh, corners)
    fails("whole numbers", mc.mesh, corners, { { 1, 2, 2.5 } })
    fails("whole numbers", mc.mesh, corners, { { 1, 2, 0 / 0 } })
    fails("names vertex 0", mc.mesh, corners, shifted(sides, -1))
    fails("names vertex 4294967297", mc.mesh, corners, { { 1, 2, 2 ^ 32 + 1 } })
    fails("1 normals for 4 vertices", mc.mesh, corners, sides, { normals = { { 0, 0, 1 } } })
    fails("index_base must be at least 0", mc.mesh, corners, sides, { index_base = -1 })
    fails('did you mean "RAS"', mc.mesh, corners, sides, { frame = "ras" })
  end)

  it("names a mistaken use", function()
    local mesh = mc.mesh(corners, sides)
    fails('did you mean "is_closed"', function() return mesh:isclosed() end)
    fails("call it as mesh:area", mesh.area)
    mesh.faces = mesh.faces:astype("float32")
    fails("faces must be int32 or int64, got float32", mesh.area, mesh)
    mesh.vertices = corners
    fails("vertices must be an array", mesh.bounds, mesh)
    fails("vertices must be an array", tostring, mesh)
    fails('did you mean "frame"', function() mesh.fram = "RAS" end)
  end)

  describe("is closed", function()
    it("exactly when each directed edge and its reverse are used once", function()
      math.randomseed(1)
      local outcomes = { [true] = 0, [false] = 0 }
      for _ = 1, 600 do
        local faces, labels = {}, { 1, 2, 3, 4, 5, 6, 7 }
        for _ = 1, math.random(2) do
          shuffle(labels)
          for _, side in ipairs(sides) do faces[#faces + 1] = { labels[side[1]], labels[side[2]], labels[side[3]] } end
        end
        if math.random(3) == 1 then faces[math.random(#faces)][math.random(3)] = math.random(7) end
        local expected = plain_is_closed(faces)
        assert.equal(expected, mc.mesh(mc.zeros({ 7, 3 }), faces):is_closed())
        outcomes[expected] = outcomes[expected] + 1
      end
      assert.is_true(outcomes[true] > 50 and outcomes[false] > 50)
    end)

    it("not with a triangle that repeats a vertex", function()
      assert.is_false(mc.mesh(corners, { { 1, 1, 2 } }):is_closed())
      assert.is_false(mc.mesh(corners, { { 1, 1, 2 }, { 1, 1, 3 } }):is_closed())
    end)

    it("with 50,000 triangles round one vertex", function()
      local count, faces = 50000, {}
      for i = 0, count - 1 do
        local here, after = i + 3, (i + 1) % count + 3
        faces[2 * i + 1], faces[2 * i + 2] = { 1, here, after }, { 2, after, here }
      end
      assert.is_true(mc.mesh(mc.zeros({ count + 2, 3 }), faces):is_closed())
    end)
  end)

  describe("of many blocks", function()
    local vertices, faces = meshes.torus(700, 200)
    local torus = mc.mesh(vertices, faces)

    it("has the measures of its shape, to the bit on any number of threads", function()
      local previous = mc.set_threads(1)
      finally(function() mc.set_threads(previous) end)
      local function measures() return { torus:area(), torus:volume(), torus:is_closed(), torus:bounds() } end
      local alone = measures()
      assert.near(12 * math.pi ^ 2, alone[1], 0.02)
      assert.near(6 * math.pi ^ 2, alone[2], 0.02)
      assert.same({ true, { -4, -4, -1 }, { 4, 4, 1 } }, { unpack(alone, 3) })
      for _, threads in ipairs({ 2, 3, 7 }) do
        mc.set_threads(threads)
        assert.same(alone, measures())
      end
    end)

    it("finds one turned face anywhere, in any order of faces", function()
      math.randomseed(2)
      for _, mesh in ipairs({ torus, mc.mesh(torus.vertices, shuffle(faces)) }) do
        for _, face in ipairs({ 1, 65536, 65537, 200000, #faces }) do
          mesh.faces[face]:assign(mesh.faces[face]:flip(1))
          assert.is_false(mesh:is_closed())
          mesh.faces[face]:assign(mesh.faces[face]:flip(1))
        end
        assert.is_true(mesh:is_closed())
      end
    end)
  end)
end)
