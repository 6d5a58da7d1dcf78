-- Models have their true size and stand upright.
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local streams = require "spec.support.streams"

describe("the unit of a mesh file", function()
  local POINTS = { { 1, 2, 3 }, { 4, 0, 6 }, { 7, 8, -0.5 } }
  local METRES = { km = 1e3, m = 1, inch = 0.0254, cm = 1e-2, mm = 1e-3, um = 1e-6, nm = 1e-9, angstrom = 1e-10 }
  local folder
  before_each(function() folder = files.temp_dir() end)

  local function triangle(frame, unit)
    return mc.mesh(POINTS, { { 1, 2, 3 } }, { frame = frame, unit = unit, normals = mc.eye(3, 3, { device = "cpu" }) })
  end

  local function text_rows(bytes, pattern)
    local rows = {}
    for x, y, z in bytes:gmatch(pattern) do rows[#rows + 1] = { tonumber(x), tonumber(y), tonumber(z) } end
    return rows
  end

  -- Where a reader finds the vertices, and the unit in the header.
  local function read(bytes, format, ascii)
    local unit = bytes:sub(1, 120):match("UNITS=([%w_]+)")
    if format == "glb" then return meshes.glb_positions(bytes), unit end
    if format == "obj" then return text_rows(bytes, "\nv (%S+) (%S+) (%S+)"), unit end
    if ascii and format == "stl" then return text_rows(bytes, "vertex (%S+) (%S+) (%S+)"), unit end
    if ascii then return text_rows(bytes:match("end_header(.*)"), "\n(%S+) (%S+) (%S+) %S+ %S+ %S+"), unit end
    return format == "stl" and meshes.read_stl(bytes).triangles[1] or meshes.read_ply(bytes).vertices, unit
  end

  local function assert_scaled(expected, scale, found, what)
    assert.equal(#expected, #found, what)
    for n, point in ipairs(expected) do
      for axis = 1, 3 do assert.near(point[axis], found[n][axis] / scale, 1e-6, what) end
    end
  end

  local function assert_written(mesh, format, options, scale, unit)
    local points = POINTS
    if format == "glb" and mesh.frame then -- the patient's left, top and front
      local sign = mesh.frame == "RAS" and -1 or 1
      points = {}
      for n, p in ipairs(POINTS) do points[n] = { sign * p[1], p[3], -sign * p[2] } end
    end
    local found, named = read(mesh:encode(format, options), format, options.ascii)
    local what = ("%s as %s"):format(mesh, format)
    assert_scaled(points, scale, found, what)
    assert.equal(unit, named, what)
  end

  it("is millimetres for a mesh with a frame, and in GLB metres with the head up", function()
    for _, frame in ipairs({ "RAS", "LPS" }) do
      for unit, metres in pairs({ m = 1, mm = 1e-3, um = 1e-6, [false] = 1e-3 }) do
        local mesh = triangle(frame, unit or nil)
        for _, format in ipairs({ "stl", "ply", "obj" }) do
          for _, ascii in ipairs({ false, true }) do
            assert_written(mesh, format, { ascii = ascii }, metres * 1e3, "mm")
          end
        end
        for _, to in ipairs({ "RAS", "LPS" }) do assert_written(mesh, "glb", { frame = to }, metres, "m") end
      end
    end
  end)

  it("is, with no frame, the format's own for units from mm to km, and otherwise the mesh's", function()
    for unit, metres in pairs(METRES) do
      local mesh, converts = triangle(nil, unit), metres >= 1e-3
      assert_written(mesh, "stl", {}, converts and metres * 1e3 or 1, converts and "mm" or unit)
      assert_written(mesh, "glb", {}, converts and metres or 1, converts and "m" or unit)
      for _, format in ipairs({ "ply", "obj" }) do assert_written(mesh, format, {}, 1, unit) end
    end
    for _, format in ipairs({ "stl", "ply", "obj", "glb" }) do
      assert_written(triangle(), format, {}, 1, nil)
      assert_written(triangle(nil, "parsec"), format, {}, 1, "parsec")
      assert_written(triangle(nil, "Microns"), format, {}, 1, "um")
    end
  end)

  it("is the one that is asked for, and leaves normals alone", function()
    for _, format in ipairs({ "stl", "ply", "obj", "glb" }) do
      assert_written(triangle(nil, "um"), format, { unit = "Millimetres" }, 1e-3, "mm")
      assert_written(triangle("RAS"), format, { unit = "inch" }, 1 / 25.4, "inch")
      assert_written(triangle("LPS", "m"), format, { unit = "m" }, 1, "m")
    end
    local mesh = triangle("RAS", "m")
    assert.same(mesh.normals:totable(), meshes.read_ply(mesh:encode("ply")).normals)
    assert.same(meshes.read_stl(triangle():encode("stl")).normals, meshes.read_stl(mesh:encode("stl")).normals)
  end)

  it("stays one word of the header, whatever it holds", function()
    local mesh = triangle(nil, '"\n SPACE=RAS \\ and much more besides')
    assert.matches("^# mooncube UNITS=___SPACE_RAS___\nv ", mesh:encode("obj"))
    assert.equal("mooncube UNITS=___SPACE_RAS___", meshes.read_glb(mesh:encode("glb")).asset.generator)
  end)

  it("is refused if it is unknown, or if the mesh has none to convert from", function()
    local function refuses(text, mesh, options)
      assert.error_matches(function() mesh:save(folder .. "/a.stl", options) end, text, 1, true)
      assert.same({}, files.list(folder))
    end
    refuses('the unit "furlong"; use km, m, inch', triangle(nil, "mm"), { unit = "furlong" })
    refuses('the unit ""', triangle(nil, "mm"), { unit = "" })
    refuses("unit must be a string", triangle(nil, "mm"), { unit = 1000 })
    refuses("no unit to convert from", triangle(), { unit = "mm" })
    refuses('the mesh\'s unit "pixel"', triangle(nil, "pixel"), { unit = "mm" })
    refuses('the mesh\'s unit "pixel"', triangle("RAS", "pixel"))
    refuses("range of float32", mc.mesh({ { 0, -1e36, 0 } }, {}, { unit = "m" }))
    local far = mc.volume(mc.ones({ 2, 2, 2 }), { spacing = 1e36, unit = "m" })
    assert.error_matches(function() far:mesh_to_file(0.5, folder .. "/a.stl") end, "range of float32")
    assert.error_matches(function() far:mesh_to_file(0.5, folder .. "/a.stl", { unit = "m" }) end, "output_unit")
  end)

  it("is the same from jobs, which keep their own copies of the names", function()
    local mesh = triangle(nil, ("INCHES"):lower())
    local expected = mesh:encode("ply", { unit = "cm" })
    local encoding = mesh:encode("ply", { unit = ("Centimetres"):upper(), async = true })
    local saving = mesh:save(folder .. "/a.ply", { unit = ("Centimeter"):upper(), async = true })
    mesh.unit = nil
    collectgarbage()
    assert.equal(expected, encoding:wait())
    saving:wait()
    assert.equal(expected, files.read(folder .. "/a.ply"))
  end)

  -- Samples 3-7, 2-5 and 1-3 of a grid, which are 2.5 by 2 by 6 mm.
  local function block_file(unit, scale)
    local data = mc.zeros({ 10, 8, 6 }, { dtype = "uint8" })
    data:slice({ 4, 8 }, { 3, 6 }, { 2, 4 }):assign(1)
    local path = ("%s/in_%s.nii"):format(folder, unit)
    mc.volume(data, { spacing = { 0.5 * scale, 0.5 * scale, 2 * scale }, frame = "RAS", unit = unit }):save(path)
    return path
  end

  local function size_of(points)
    local low, high = mc.mesh(points, {}):bounds()
    return { { high[1] - low[1], high[2] - low[2], high[3] - low[3] } }
  end

  it("gives a scan its true size, whatever the file's unit", function()
    for unit, scale in pairs({ mm = 1, m = 1e-3 }) do
      local mesh = mc.load_volume(block_file(unit, scale)):marching_cubes(0.5)
      assert_scaled({ { 2.5, 6, 2 } }, 1e-3, size_of(meshes.glb_positions(mesh:encode("glb"))), unit)
      local corners = mc.array(meshes.read_stl(mesh:encode("stl")).triangles):reshape({ 3 * #mesh.faces, 3 })
      assert_scaled({ { 2.5, 2, 6 } }, 1, size_of(corners), unit)
    end
  end)

  it("is the same when streamed, from a file or a volume", function()
    local path = block_file("m", 1e-3)
    for _, format in ipairs({ "stl", "ply", "obj", "glb" }) do
      local expected, actual = folder .. "/whole." .. format, folder .. "/streamed." .. format
      for _, case in ipairs({ {}, { to = "inch" }, { from = "cm" }, { from = "microns", to = "nm", async = true } }) do
        local scan = mc.load_volume(path, { unit = case.from })
        scan:marching_cubes(0.5):save(expected, { unit = case.to, frame = "LPS" })
        for _, source in ipairs({ path, scan }) do
          local result = mc.mesh_to_file(source, 0.5, actual, {
            unit = source == path and case.from or nil, output_unit = case.to, frame = "LPS", async = case.async,
          })
          if case.async then result:wait() end
          streams.assert_same_file(expected, actual)
        end
      end
    end
  end)

  it("comes through every edit", function()
    local scan = mc.load_volume(block_file("um", 1))
    local mesh = scan:marching_cubes(0.5)
    for _, made in ipairs({
      mesh:largest(), mesh:components()[1], mesh:smooth(1), mesh:simplify(0.5), mesh:transform(mc.eye(4, 4)),
      scan:label_meshes()[1], scan:marching_cubes(0.5, { async = true }):wait(),
    }) do
      assert.same({ "RAS", "um" }, { made.frame, made.unit })
    end
  end)
end)
