-- Writing 3MF, names and colours in GLB, and scenes.
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local process = require "spec.support.process"

local FORMATS = { "glb", "3mf" }

local function tetrahedron(fields)
  local mesh = mc.mesh(meshes.tetrahedron())
  for key, value in pairs(fields or {}) do mesh[key] = value end
  return mesh
end

-- Off the origin, and different along each axis.
local function ring(around, across)
  return mc.mesh(meshes.torus(around, across)):transform({ { 1, 0, 0, 20 }, { 0, 2, 0, -3 }, { 0, 0, 3, 0.1 } })
end

local function all_levels(count, channels)
  return ((mc.arange(1, count * channels) * 7) % 256):astype("uint8"):reshape({ count, channels })
end

local function through(format, mesh, options) return mc.decode_mesh(mesh:encode(format, options), format) end

local function saved_scene(format, scene, options)
  local path = files.temp_dir() .. "/scene." .. format
  mc.save_scene(scene, path, options)
  return mc.load_scene(path)
end

describe("a mesh as GLB or 3MF", function()
  it("reads back with its frame, unit and place", function()
    local mesh = ring(5, 4)
    for _, case in ipairs({ {}, { "RAS", "mm" }, { "LPS", "mm" }, { "LPS", "um", 1e-3 }, { "RAS", "m", 1e3 },
      { nil, "mm" },
      { nil, "inch", 25.4 }, { nil, "km", 1e6 }, { nil, "um" }, { nil, "angstrom" }, { nil, "px" } }) do
      mesh.frame, mesh.unit = case[1], case[2]
      local scene, printed = through("glb", mesh), through("3mf", mesh)
      assert.same({ mesh.frame, mesh.unit, mesh.vertices:totable(), mesh.faces:totable() },
        { scene.frame, scene.unit, scene.vertices:totable(), scene.faces:totable() })
      assert.same({ mesh.frame, case[3] and "mm" or mesh.unit, mesh.faces:totable() },
        { printed.frame, printed.unit, printed.faces:totable() })
      assert.is_true(mc.allclose(printed.vertices, mesh.vertices * (case[3] or 1),
        { rtol = case[3] and 1e-6 or 0, atol = 0 }))
    end
  end)

  it("is converted to the frame and unit that are named", function()
    local mesh = tetrahedron({ frame = "RAS" })
    local scene, printed = through("glb", mesh, { frame = "LPS", unit = "cm" }),
      through("3mf", mesh, { frame = "LPS", unit = "um" })
    assert.same({ "LPS", "mm", { -1, -1, 0 }, { 0, 0, 1 } }, { scene.frame, scene.unit, scene:bounds() })
    assert.same({ "LPS", "um", { -1000, -1000, 0 }, { 0, 0, 1000 } }, { printed.frame, printed.unit, printed:bounds() })
  end)

  devices.each(function(device)
    it("keeps every level of colour, over many runs of rows", function()
      local mesh = ring(130, 128):to(device)
      for channels = 3, 4 do
        mesh.colors = all_levels(#mesh.vertices, channels):to(device)
        local format = FORMATS[channels - 2]
        local read = through(format, mesh)
        for _, field in ipairs({ "vertices", "faces", "colors" }) do
          assert.is_true(mesh[field]:tobytes() == read[field]:tobytes(), format .. " " .. field)
        end
      end
    end)
  end)

  it("keeps a colour for the whole, unless its vertices have their own", function()
    for _, format in ipairs(FORMATS) do
      for _, color in ipairs({ { 0, 1, 255 }, { 200, 100, 50, 25 } }) do
        assert.same(color, through(format, tetrahedron({ color = color })).color)
        local painted = tetrahedron({ color = color, colors = all_levels(4, #color) })
        assert.same(painted.colors:totable(), through(format, painted).colors:totable())
      end
    end
  end)

  it("keeps its name as text, whatever bytes that holds", function()
    local markup, unknown = [["}],"a":"\' </object><!-- &amp; %s ]] .. "é肝🫀", "\239\191\189"
    for _, format in ipairs(FORMATS) do
      assert.equal(markup, through(format, tetrahedron({ name = markup })).name)
      assert.equal("a" .. unknown:rep(6) .. "z",
        through(format, tetrahedron({ name = "a\255\192\175\237\160\128z" })).name)
      assert.equal(4, #through(format, tetrahedron({ name = ('"'):rep(5000) })).faces)
    end
    assert.equal("a\1\nz", meshes.read_glb(tetrahedron({ name = "a\1\nz" }):encode("glb")).nodes[1].name)
    assert.equal("a" .. unknown .. " z", through("3mf", tetrahedron({ name = "a\1\nz" })).name)
  end)

  it("has the same bytes saved, encoded and as a job", function()
    local mesh, path = tetrahedron({ name = "a", colors = all_levels(4, 3) }), files.temp_dir() .. "/a.3MF"
    mesh:save(path)
    assert.equal(files.read(path), mesh:encode("3mf"))
    assert.equal(files.read(path), mesh:encode("3mf", { async = true }):wait())
  end)

  it("leaves out of 3MF a triangle that repeats a vertex, which the format forbids", function()
    local vertices, faces = meshes.tetrahedron()
    assert.same(faces, through("3mf", mc.mesh(vertices, { { 1, 1, 2 }, unpack(faces) })).faces:totable())
  end)

  it("cannot be 3MF as text, or slab by slab", function()
    local folder = files.temp_dir()
    fails("no ASCII form", mc.save, tetrahedron(), folder .. "/a.3mf", { ascii = true })
    fails("3MF cannot be written slab by slab", mc.mesh_to_file, mc.zeros({ 3, 3, 3 }), 0.5, folder .. "/a.3mf")
    assert.same({}, files.list(folder))
  end)
end)

describe("mc.save_scene", function()
  for _, format in ipairs(FORMATS) do
    it("keeps each part of a " .. format .. ", in the first frame and unit", function()
      local found = {}
      for n, part in ipairs(saved_scene(format, {
        tetrahedron({ name = "plain", normals = mc.ones({ 4, 3 }) }),
        mc.mesh({}, {}),
        tetrahedron({ frame = "LPS", color = { 1, 2, 3 } }),
        tetrahedron({ frame = "RAS", unit = "cm", name = "plain", colors = all_levels(4, 4) }),
      })) do
        found[n] = { part.frame, part.unit, { part:bounds() }, name = part.name, color = part.color,
          colors = part.colors and part.colors:totable() }
      end
      assert.same({
        { "LPS", "mm", { { 0, 0, 0 }, { 1, 1, 1 } }, name = "plain" },
        { "LPS", "mm", { { 0, 0, 0 }, { 1, 1, 1 } }, color = { 1, 2, 3 } },
        { "LPS", "mm", { { -10, -10, 0 }, { 0, 0, 10 } }, name = "plain", colors = all_levels(4, 4):totable() },
      }, found)
      assert.same({}, saved_scene(format, {}))
    end)
  end

  it("takes what label_meshes gives, in the order of the labels", function()
    local scan = mc.volume(mc.array({ { { 12, 0, 3, 0, 100 } } }))
    scan.labels = { [12] = { name = "liver", color = { 221, 130, 101 } } }
    local scene = saved_scene("glb", scan:label_meshes())
    assert.same({ "3", "liver", "100", { 221, 130, 101 } },
      { scene[1].name, scene[2].name, scene[3].name, scene[2].color })
  end)

  it("as a job, writes the meshes as they were at its start", function()
    local folder, scene = files.temp_dir(), { first = ring(8, 8), second = tetrahedron({ colors = all_levels(4, 3) }) }
    mc.save_scene(scene, folder .. "/now.3mf")
    local running = mc.save_scene(scene, folder .. "/later.3mf", { async = true })
    scene.first.vertices:assign(0)
    scene.second = nil
    collectgarbage()
    running:wait()
    assert.equal(files.read(folder .. "/now.3mf"), files.read(folder .. "/later.3mf"))
  end)

  it("names what it refuses, and leaves the old file", function()
    local folder, broken = files.temp_dir(), tetrahedron()
    local path = folder .. "/a.glb"
    files.write(path, "old")
    broken.vertices:assign(mc.nan)
    fails("mesh 2 of 2: vertex 1 is not finite", mc.save_scene, { tetrahedron(), broken }, path)
    fails('cannot convert the mesh\'s unit "px"', mc.save_scene,
      { tetrahedron({ unit = "mm" }), tetrahedron({ unit = "px" }) }, path)
    fails("entry 2 is not a mesh", mc.save_scene, { tetrahedron(), 5 }, path)
    fails("expected a list or a table of meshes", mc.save_scene, tetrahedron(), path)
    fails("a scene format's extension", mc.save_scene, { tetrahedron() }, folder .. "/a.stl")
    assert.same({ { "a.glb" }, "old" }, { files.list(folder), files.read(path) })
  end)

  for reader, format in pairs({ trimesh = "glb", lib3mf = "3mf" }) do
    it("writes what " .. reader .. " reads alike #nosanitize", function()
      local path = files.temp_dir() .. "/scene." .. format
      mc.save_scene({ tetrahedron({ name = "<a> & 'b' \"c\"", color = { 255, 0, 255 }, frame = "RAS", unit = "cm" }),
        tetrahedron({ name = "b", frame = "LPS", colors =
          mc.array({ { 255, 0, 0 }, { 0, 255, 0 }, { 0, 0, 255 }, { 255, 0, 0 } }, { dtype = "uint8" }) }) }, path)
      local result = process.run({ os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3",
        "spec/support/python/read_scene.py", reader, path })
      if result.status == 3 or result.status == 127 then return pending("needs the Python module " .. reader) end
      assert.equal(0, result.status, result.stderr)
      -- In millimetres, with glTF's axes to the patient's left, top and front.
      local upright = format == "glb"
      assert.same({
        ["<a> & 'b' \"c\""] = { colors = { { 255, 0, 255 } }, sum = upright and { -10, 10, 10 } or { 10, 10, 10 } },
        b = { colors = { { 255, 0, 0 }, { 0, 255, 0 }, { 0, 0, 255 }, { 255, 0, 0 } }, sum =
          upright and { 1, 1, -1 } or { -1, -1, 1 } },
      }, require("dkjson").decode(result.stdout))
    end)
  end
end)
