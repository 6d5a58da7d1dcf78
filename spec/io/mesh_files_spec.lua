local devices = require "spec.support.devices"
local ffi = require "ffi"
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
    assert.matches("\ncomment mooncube SPACE=RAS UNITS=mm *\n", meshes.read_ply(saved(mesh, "a.ply")).header)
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

  it("writes the text formats, from any index base", function()
    local base = 2 ^ 40
    local mesh = mc.mesh({ { 0.1, 0, 250 }, { -1.5, 0, 250 }, { 0.1, 1e-10, 250 } }, { { base + 2, base + 1, base } },
      { index_base = base, frame = "LPS" })
    local ply = saved(mesh, "a.ply", { ascii = true })
    assert.matches("^ply\nformat ascii 1.0\n", ply)
    assert.equal("0.1 0 250\n-1.5 0 250\n0.1 1e-10 250\n3 2 1 0\n", ply:match("end_header\n(.*)"))
    assert.equal("# mooncube SPACE=RAS UNITS=mm\nv -0.1 0 250\nv 1.5 0 250\nv -0.1 -1e-10 250\nf 3 2 1\n",
      saved(mesh, "a.obj", { frame = "RAS" }))
    assert.equal("solid mooncube SPACE=LPS UNITS=mm\nfacet normal 0 0 1\n outer loop\n  vertex 0.1 1e-10 250\n"
      .. "  vertex -1.5 0 250\n  vertex 0.1 0 250\n endloop\nendfacet\nendsolid\n",
      (saved(mesh, "a.stl", { ascii = true }):gsub("%-0 ", "0 ")))
  end)

  it("writes numbers that read back as the same floats, on any number of threads", function()
    local count = 3 * 20000
    local floats = ffi.new("float[?]", count)
    local bits = ffi.cast("uint32_t *", floats)
    local drawn = mc.random.integers({ count }, { seed = 1, min = 0, max = 0x7f7fffff }):totable()
    local special = { 1, 0x7f7fffff }
    for exponent = 1, 254 do
      for step = -1, 1 do special[#special + 1] = exponent * 2 ^ 23 + step end
    end
    for i = 1, count do bits[i - 1] = (special[i] or drawn[i]) + i % 2 * 2 ^ 31 end
    for exponent = -45, 38 do floats[count - 46 - exponent] = 10 ^ exponent end
    local mesh = mc.mesh(mc.from_string(ffi.string(floats, 4 * count), { count / 3, 3 }, { dtype = "float32" }), {})
    local text, read, wrong = saved(mesh, "a.obj"), 0, 0
    for word in text:gmatch(" ([-%d]%S*)") do
      if #word > 15 or tonumber(ffi.new("float", tonumber(word))) ~= floats[read] then wrong = wrong + 1 end
      read = read + 1
    end
    assert.same({ count, 0 }, { read, wrong })
    local previous = mc.set_threads(1)
    finally(function() mc.set_threads(previous) end)
    assert.is_true(text == saved(mesh, "a.obj"))
  end)

  it("writes a decimal point under a locale with a decimal comma", function()
    process.check({ "localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder .. "/comma" })
    local result = process.lua(([[
      local mesh = require("mooncube").mesh({ { 0.5, 1.5, 2.5 } }, { { 1, 1, 1 } })
      assert(os.setlocale("comma"))
      mesh:save("%s/a.obj")
      mesh:save("%s/a.glb")]]):format(folder, folder), { env = { LOCPATH = folder } })
    assert.equal(0, result.status, result.stderr)
    assert.matches("v 0.5 1.5 2.5\n", files.read(folder .. "/a.obj"), 1, true)
    assert.matches('"min":[0.5,1.5,2.5]', files.read(folder .. "/a.glb"), 1, true)
  end)

  it("reads every format alike under a locale with a decimal comma", function()
    process.check({ "localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder .. "/comma" }) -- its I has no small i
    local result = process.lua(([[
      local mc = require "mooncube"
      local mesh = mc.mesh({ { 0.5, 1.5, 2.5 }, { 1e-30, 0.25, 0 }, { 3.5e20, 0, 0.1 } }, { { 1, 2, 3 } },
        { color = { 10, 128, 200 }, colors = { { 1, 2, 3 }, { 40, 50, 60 }, { 7, 8, 255 } }, unit = "inch" })
      local function round_trip(name)
        local path = "%s/" .. name
        mesh:save(path, { ascii = name:find("text") ~= nil })
        local read = mc.load_mesh(path)
        return read.vertices:tobytes() .. (read.colors and read.colors:tobytes() or "") .. tostring(read.unit)
          .. table.concat(read.color or {}, " ")
      end
      for _, name in ipairs({ "text.STL", "text.ply", "a.obj", "a.off", "a.glb", "a.3mf" }) do
        assert(os.setlocale("C"))
        local plain = round_trip(name)
        assert(os.setlocale("comma"))
        assert(round_trip(name) == plain, name)
      end]]):format(folder), { env = { LOCPATH = folder } })
    assert.equal(0, result.status, result.stderr)
  end)

  it("writes GLB with exact bounds and normals of unit length", function()
    local mesh = mc.mesh({ { 1, 2, 3 }, { 4, 0, 6 }, { 7, 8, -0.5 } }, { { 7, 5, 6 } },
      { frame = "RAS", index_base = 5, normals = { { 2, 0, 0 }, { 0, 0, 0 }, { 0, -1, 0 } } })
    local gltf, chunk = meshes.read_glb(saved(mesh, "a.glb", { frame = "LPS" }))
    assert.matches("SPACE=LPS", gltf.asset.generator)
    local positions = gltf.accessors[gltf.meshes[1].primitives[1].attributes.POSITION + 1]
    assert.same({ { -7, -8, -0.5 }, { -1, 0, 6 } }, { positions.min, positions.max })
    local vertices = ffi.new("float[18]", -1, -2, 3, -1, 0, 0, -4, 0, 6, 0, 0, 1, -7, -8, -0.5, 0, 1, 0)
    assert.equal("\84\0\0\0BIN\0" .. ffi.string(vertices, 72) .. ffi.string(ffi.new("uint32_t[3]", 2, 0, 1), 12), chunk)
    assert.equal(84, gltf.buffers[1].byteLength)
  end)

  it("writes GLB without faces as an empty scene", function()
    local gltf, chunk = meshes.read_glb(saved(mc.mesh(corners, {}), "a.glb"))
    assert.same({ { {} }, "" }, { gltf.scenes, chunk })
    assert.is_nil(gltf.buffers)
  end)

  it("writes valid files for an empty mesh, by an extension in any case", function()
    assert.same({}, meshes.read_ply(saved(mc.mesh({}, {}), "a.stl.PLY")).faces)
    assert.same({}, meshes.read_stl(saved(mc.mesh({}, {}), "a.Stl")).triangles)
    assert.equal("solid mooncube\nendsolid\n", saved(mc.mesh({}, {}), "a.stl", { ascii = true }))
    assert.equal("# mooncube\n", saved(mc.mesh({}, {}), "a.OBJ"))
  end)

  it("refuses what it cannot write, and leaves nothing", function()
    local mesh = mc.mesh(corners, sides)
    refuses(".ply, .stl, .obj, .glb", mesh, "a.xyz")
    refuses(".glb file has no ASCII form", mesh, "a.glb", { ascii = true })
    refuses("ascii must be true or false", mesh, "a.ply", { ascii = "yes" })
    refuses("No such file or directory", mesh, "missing/a.ply")
    refuses("the mesh has no frame", mesh, "a.ply", { frame = "LPS" })
    refuses('did you mean "frame"', mesh, "a.ply", { fram = "LPS" })
    mesh.vertices:set(2, 3, 0 / 0)
    for _, name in ipairs({ "a.ply", "a.stl", "a.obj", "a.glb" }) do refuses("vertex 2 is not finite", mesh, name) end
    mesh.faces:set(4, 3, 5)
    refuses("names vertex 5", mesh, "a.stl")
  end)

  it("refuses counts that the format cannot hold, before it takes memory", function()
    local mesh = mc.mesh(corners, sides)
    mesh.faces = mesh.faces[1]:broadcast({ math.ceil((2 ^ 32 - 1024 - 48) / 12), 3 })
    refuses("GLB holds less than 4 GiB", mesh, "a.glb")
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
