local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local process = require "spec.support.process"

describe("mesh:save", function()
  local corners, sides = meshes.tetrahedron()
  local folder
  before_each(function() folder = files.temp_dir() end)

  local function saved(mesh, name, options)
    mesh:save(folder .. "/" .. name, options)
    return files.read(folder .. "/" .. name)
  end

  local function refuses(text, mesh, name, options)
    assert.error_matches(function() mesh:save(folder .. "/" .. name, options) end, text, 1, true)
    assert.same({}, files.list(folder))
  end

  devices.each(function(device)
    local vertices = mc.array(corners, { device = device })

    it("writes PLY with faces from 0, and normals if there are any", function()
      local normals = { { 0, 0, 1 }, { 0, 1, 0 }, { 1, 0, 0 }, { 0, 0, -1 } }
      local ply = meshes.read_ply(saved(mc.mesh(vertices, sides, { normals = normals }), "a.ply"))
      assert.same(corners, ply.vertices)
      assert.same(normals, ply.normals)
      assert.same({ { 0, 2, 1 }, { 0, 1, 3 }, { 0, 3, 2 }, { 1, 2, 3 } }, ply.faces)

      local base = 2 ^ 40
      ply = meshes.read_ply(saved(mc.mesh(vertices, { { base + 3, base, base + 1 } }, { index_base = base }), "a.ply"))
      assert.same({ { 3, 0, 1 } }, ply.faces)
      assert.is_nil(ply.normals)
      assert.not_matches("SPACE", ply.header)
    end)

    it("writes STL with unit normals, zero for a triangle of no area", function()
      local stl = meshes.read_stl(saved(mc.mesh(vertices, { sides[1], sides[4], { 1, 2, 2 } }), "a.stl"))
      assert.not_matches("^solid", stl.header)
      assert.same({ corners[1], corners[3], corners[2] }, stl.triangles[1])
      assert.same({ 0, 0, -1 }, stl.normals[1])
      for axis = 1, 3 do assert.near(1 / math.sqrt(3), stl.normals[2][axis], 1e-7) end
      assert.same({ 0, 0, 0 }, stl.normals[3])
    end)
  end)

  it("keeps the rows of a large mesh in order on any number of threads", function()
    local vertices, faces = meshes.torus(400, 100)
    local mesh = mc.mesh(vertices, faces)
    local previous = mc.set_threads(1)
    finally(function() mc.set_threads(previous) end)
    local ply_bytes, stl_bytes = saved(mesh, "a.ply"), saved(mesh, "a.stl")
    local ply, stl = meshes.read_ply(ply_bytes), meshes.read_stl(stl_bytes)
    vertices = mesh.vertices:totable()
    assert.same({ #vertices, #faces, #faces }, { #ply.vertices, #ply.faces, #stl.triangles })
    local wrong = 0
    for i, face in ipairs(faces) do
      for corner, vertex in ipairs(face) do
        for axis, value in ipairs(vertices[vertex]) do
          local in_ply, in_stl = ply.vertices[ply.faces[i][corner] + 1][axis], stl.triangles[i][corner][axis]
          if in_ply ~= value or in_stl ~= value then wrong = wrong + 1 end
        end
      end
    end
    assert.equal(0, wrong)
    mc.set_threads(5)
    assert.is_true(ply_bytes == saved(mesh, "a.ply") and stl_bytes == saved(mesh, "a.stl"))
  end)

  it("names the mesh's frame in the file", function()
    local mesh = mc.mesh(corners, sides, { frame = "RAS" })
    assert.matches("\ncomment SPACE=RAS\n", meshes.read_ply(saved(mesh, "a.ply")).header)
    assert.matches("SPACE=RAS", meshes.read_stl(saved(mesh, "a.stl")).header)
    assert.equal(saved(mesh, "a.ply"), saved(mesh, "b.ply", { frame = "RAS" }))
  end)

  it("turns positions and normals into the other frame, and keeps the winding", function()
    local points, turned = { { 1, 2, 3 }, { 4, 0, 6 }, { 7, 8, 0 } }, { { -1, -2, 3 }, { -4, 0, 6 }, { -7, -8, 0 } }
    for from, to in pairs({ RAS = "LPS", LPS = "RAS" }) do
      local mesh = mc.mesh(points, { { 1, 2, 3 } }, { frame = from, normals = points })
      local expected = mc.mesh(turned, { { 1, 2, 3 } }, { frame = to, normals = turned })
      assert.same(meshes.read_ply(saved(expected, "a.ply")), meshes.read_ply(saved(mesh, "b.ply", { frame = to })))
      assert.same(meshes.read_stl(saved(expected, "a.stl")), meshes.read_stl(saved(mesh, "b.stl", { frame = to })))
      assert.same(points, mesh.vertices:totable())
    end
  end)

  it("writes valid files for an empty mesh, by an extension in any case", function()
    assert.same({}, meshes.read_ply(saved(mc.mesh({}, {}), "a.stl.PLY")).faces)
    assert.same({}, meshes.read_stl(saved(mc.mesh({}, {}), "a.Stl")).triangles)
  end)

  it("refuses what it cannot write, and leaves nothing", function()
    local mesh = mc.mesh(corners, sides)
    refuses(".ply, .stl", mesh, "a.xyz")
    refuses("No such file or directory", mesh, "missing/a.ply")
    refuses("the mesh has no frame", mesh, "a.ply", { frame = "LPS" })
    refuses('did you mean "frame"', mesh, "a.ply", { fram = "LPS" })
    mesh.faces:set(4, 3, 5)
    refuses("names vertex 5", mesh, "a.stl")
  end)

  it("refuses counts that the format cannot hold, before it takes memory", function()
    local mesh = mc.mesh(corners, sides)
    mesh.faces = mesh.faces[1]:broadcast({ 2 ^ 32, 3 })
    refuses("STL holds at most 4294967295 triangles", mesh, "a.stl")
    mesh.vertices = mesh.vertices[1]:broadcast({ 2 ^ 32 + 1, 3 })
    refuses("PLY holds at most 4294967296 vertices", mesh, "a.ply")
  end)

  it("keeps the old file when a write fails half way", function()
    local path = files.write(folder .. "/a.stl", "old")
    local script = ([[
      local mc = require "mooncube"
      mc.mesh(mc.zeros({ 1, 3 }), mc.ones({ 200000, 3 })):save(%q)]]):format(path)
    local result = process.run(("ulimit -f 4096; %s -e %s"):format(process.luajit, process.quote(script)))
    assert.matches("File too large", result.stderr)
    assert.same({ "a.stl" }, files.list(folder))
    assert.equal("old", files.read(path))
  end)
end)
