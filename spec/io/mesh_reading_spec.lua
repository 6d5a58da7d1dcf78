local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local ffi = require "ffi"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"

local function packed(c_type, ...)
  local numbers = ffi.new(c_type .. "[?]", select("#", ...), { ... })
  return ffi.string(numbers, ffi.sizeof(numbers))
end

-- The positions of the corners, which no numbering changes.
local function corners_of(mesh) return mesh.vertices:take(mesh.faces, 1):tobytes() end

local function everything(mesh)
  return { mesh.vertices:totable(), mesh.faces:totable(), mesh.normals and mesh.normals:totable() or false,
    mesh.colors and mesh.colors:totable() or false, name = mesh.name, color = mesh.color, frame = mesh.frame,
    unit = mesh.unit }
end

local function tetrahedron(options)
  local vertices, faces = meshes.tetrahedron()
  return mc.mesh(vertices, faces, options)
end

local SQUARE = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
local OBJ_SQUARE = SQUARE:gsub("[^\n]+", "v %0")
local XYZ = "property float x\nproperty float y\nproperty float z\n"
local function ply(vertices, rest, body)
  return ("ply\nformat ascii 1.0\nelement vertex %d\n%s%send_header\n%s"):format(vertices, XYZ, rest, body)
end
local ONE_FACE = "element face 1\nproperty list uchar int vertex_indices\n"

describe("mc.load_mesh", function()
  it("reads the outside files as their table says", function()
    if not files.shared("meshes") then return pending("there is no folder of outside meshes") end
    local rows = 0
    for line in files.read(files.shared("meshes/expected.tsv")):gmatch("\n([^\n]+)") do
      local path, triangles, vertices, area, volume, bounds, closed, note = line:match(("([^\t]*)\t"):rep(7) .. "(.*)")
      local mesh = mc.load_mesh(files.shared("meshes/" .. path))
      area = tonumber(note:match("true area is ([%d.]+)") or area)
      -- The table takes fans, which reach across the 2 x 5 notch in each of two walls, and back.
      if path == "obj/wallhole.obj" then area, closed = area - 2 * 2 * 10, "yes" end
      if path == "ply/suzanne.ply" then area = area - 2 * 0.000621375 end -- likewise for two concave quadrilaterals
      -- The table counts positions in float64; in float32 this file's patches meet, as its note says.
      if path == "gltf/mode5.gltf" then vertices, closed = note:match("(%d+) positions once rounded"), "yes" end
      if path:find("^gltf") or path:find("^3mf") then
        assert.equal(({ ["-"] = "m", millimeter = "mm", inch = "inch" })[note:match("[^\t]*")], mesh.unit, path)
      end
      assert.same({ tonumber(triangles), tonumber(vertices) }, { #mesh.faces, #mesh.vertices }, path)
      assert.near(area, mesh:area(), 1e-5 * area, path)
      assert.equal(closed == "yes", #mesh.faces > 0 and mesh:is_closed(), path)
      if closed == "yes" then assert.near(tonumber(volume), mesh:volume(), 1e-5 * volume, path) end
      local sides, found = { mesh:bounds() }, 0
      for number in bounds:gmatch("%S+") do
        assert.near(tonumber(number), sides[math.floor(found / 3) + 1][found % 3 + 1], 2e-5, path)
        found = found + 1
      end
      rows = rows + 1
    end
    assert.is_true(rows >= 26)
  end)

  devices.each(function(device)
    it("reads back a large mesh, in many pieces", function()
      local noise = mc.random.uniform({ 28, 28, 28 }, { seed = 3, device = "cpu" })
      local mesh, folder = mc.marching_cubes(noise, 0.5, { closed = true }), files.temp_dir()
      assert.is_true(#mesh.faces > 2 ^ 16)
      for _, name in ipairs({ "a.stl", "a.ply", "a.obj", "a.off", "text.STL", "text.ply" }) do
        mesh:save(folder .. "/" .. name, { ascii = name:find("text") ~= nil })
        local read = mc.load_mesh(folder .. "/" .. name, { device = device, async = name == "a.obj" })
        read = name == "a.obj" and read:wait() or read
        assert.matches("^" .. device, read.faces.device)
        assert.equal(#mesh.vertices, #read.vertices, name)
        assert.is_true(corners_of(mesh) == corners_of(read), name)
      end
    end)
  end)

  it("says what to use for a volume, and for a mesh", function()
    local folder = files.temp_dir()
    fails("load_volume", mc.load_mesh, folder .. "/a.nii.gz")
    fails("load_mesh", mc.load_volume, files.write(folder .. "/a.obj", OBJ_SQUARE))
    fails(".ply, .stl, .obj", mc.load_mesh, folder .. "/a.fbx")
    fails('cannot read "' .. folder .. '/b.stl": No such file', mc.load_mesh, folder .. "/b.stl")
  end)
end)

describe("a mesh that was written", function()
  local COLORS = { { 0, 0, 0, 0 }, { 1, 2, 3, 4 }, { 255, 128, 127, 255 }, { 9, 8, 7, 6 } }
  local NAME = ' a "b"\nend_header\r\nv 9 9 9 # SPACE=LPS, 100% \u{2028}é\\'

  it("keeps its frame, unit, normals, colours and name", function()
    for _, options in ipairs({
      { frame = "LPS", unit = "mm", name = NAME, color = { 255, 0, 9 } },
      { unit = "um", colors = COLORS, name = "liver" },
      { colors = { { 0, 0, 0 }, { 0, 0, 1 }, { 1, 0, 0 }, { 0, 1, 0 } }, color = { 1, 2, 3, 4 } },
    }) do
      for _, format in ipairs({ "off", "ply", "obj" }) do
        options.normals = format ~= "off" and meshes.tetrahedron() or nil
        local mesh = tetrahedron(options)
        for _, ascii in ipairs({ false, true }) do
          assert.same(everything(mesh), everything(mc.decode_mesh(mesh:encode(format, { ascii = ascii }), format)))
        end
      end
    end
    for _, ascii in ipairs({ false, true }) do
      local read = mc.decode_mesh(tetrahedron({ frame = "RAS", unit = "cm" }):encode("stl", { ascii = ascii }), "stl")
      assert.same({ "RAS", "mm", 1000 / 6 }, { read.frame, read.unit, read:volume(), read.name })
    end
  end)

  it("keeps a name within its line", function()
    local mesh = tetrahedron({ name = NAME })
    assert.equal(1, select(2, mesh:encode("ply"):gsub("end_header", "")))
    assert.equal(4, select(2, mesh:encode("obj"):gsub("[\r\n]v ", "")))
    mesh.name = ("é"):rep(300)
    assert.equal(("é"):rep(127), mc.decode_mesh(mesh:encode("ply"), "ply").name)
  end)

  it("may be empty, or only points", function()
    for _, format in ipairs({ "stl", "ply", "obj", "off" }) do
      assert.same({ 0, 3 }, mc.decode_mesh(mc.mesh({}, {}):encode(format, { ascii = true }), format).vertices.shape)
      local points = mc.mesh({ { 1, 2, 3 }, { 1, 2, 3 } }, {}):encode(format)
      assert.equal(format == "stl" and 0 or 2, #mc.decode_mesh(points, format).vertices)
    end
  end)

  it("comes back from an OBJ scene", function()
    local path = files.temp_dir() .. "/scene.obj"
    local scene = {
      tetrahedron({ name = "twin", color = { 1, 2, 3 } }), mc.mesh({ { 5, 5, 5 } }, {}, { name = "point" }),
      tetrahedron({ name = "twin", normals = meshes.tetrahedron() }), tetrahedron({ name = NAME, colors = COLORS }),
    }
    mc.save_scene(scene, path)
    local read = mc.load_scene(path, { async = true }):wait()
    assert.equal(#scene, #read)
    for n, mesh in ipairs(scene) do assert.same(everything(mesh), everything(read[n])) end
    local joined = mc.load_mesh(path)
    assert.same({ 13, true, { 1, 2, 3, 255 } }, { #joined.vertices, joined:is_closed(), joined.colors:totable()[1] })
  end)

  it("reads the same with any line end, case, spacing or byte-order mark", function()
    local mesh = tetrahedron({ frame = "RAS" }):transform({ { 1.5e20, 0, 0, 0 }, { 0, 0.1, 0, 0 }, { 0, 0, 3, 0 } })
    for _, format in ipairs({ "stl", "ply", "obj", "off" }) do
      local text = mesh:encode(format, { ascii = true })
      for n, variant in ipairs({
        (text:gsub("\n", "\r\n")), (text:gsub("\n", "\r")), text:upper(), text:lower(), "\xef\xbb\xbf" .. text,
        (text:gsub(" ", " \t "):gsub("\n", " \n\n  ")), text:sub(1, -2), "\xff\xfe" .. text:gsub(".", "%0\0"),
      }) do
        assert.same(everything(mc.decode_mesh(text, format)), everything(mc.decode_mesh(variant, format)), format .. n)
      end
      fails("decimal point", mc.decode_mesh, text:gsub("0%.1", "0,1"), format)
    end
  end)

  it("is refused when it is cut", function()
    for _, case in ipairs({ { "stl", false, 1 }, { "stl", true, 2 }, { "ply", false, 1 }, { "ply", true, 3 },
      { "off", true, 3 } }) do
      local bytes = tetrahedron():encode(case[1], { ascii = case[2] })
      for size = 0, #bytes - case[3] do
        assert.is_false((pcall(mc.decode_mesh, bytes:sub(1, size), case[1])), case[1] .. " of " .. size)
      end
    end
  end)
end)

describe("mc.decode_mesh", function()
  it("rounds numbers as the C library does", function()
    pcall(ffi.cdef, "float strtof(const char *, char **);")
    local random, lines, wanted = Random.new(1), {}, {}
    local texts = { "16777217", "16777217.0000000000000000001", "1.00000005960464477539062", "1e-45", "-.5", "+5.",
      "3.4028235e38", "0e999", "0.000000000000000000000000000000123456789" }
    while #texts < 3000 do
      local low = ffi.new("float[2]", random:uniform(-1, 1) * 10 ^ random:integer(-40, 37))
      low[1] = low[0]
      ffi.cast("int32_t *", low)[1] = ffi.cast("int32_t *", low)[0] + 1
      texts[#texts + 1] = ("%." .. random:integer(1, 24) .. "g"):format((low[0] + low[1]) / 2)
    end
    for n, text in ipairs(texts) do
      lines[n], wanted[n] = "v 0 0 " .. text, { 0, 0, ffi.C.strtof(text, nil) }
    end
    assert.same(wanted, mc.decode_mesh(table.concat(lines, "\n"), "obj").vertices:totable())
  end)

  it("refuses a count that the file cannot hold, and more than max_bytes", function()
    fails("truncated", mc.decode_mesh, ("\0"):rep(80) .. "\255\255\255\255", "stl")
    fails("cannot hold 2000000000 vertices", mc.decode_mesh, ply(2e9, "", SQUARE), "ply")
    fails("cannot hold 9000000000 faces", mc.decode_mesh, "OFF 4 9000000000 0\n" .. SQUARE, "off")
    fails("lacks a number", mc.decode_mesh, ply(4, ONE_FACE, SQUARE .. "2000000000 0 1 2"), "ply")
    fails("the data takes more than max_bytes", mc.decode_mesh, OBJ_SQUARE, "obj", { max_bytes = 10 })
    fails("the mesh takes more than max_bytes", mc.decode_mesh, OBJ_SQUARE, "obj", { max_bytes = 40 })
  end)

  it("names the line and the cause of a fault", function()
    fails('line 5, "f 1 2 5", names a vertex', mc.decode_mesh, OBJ_SQUARE .. "f 1 2 5\nf 1 2 6", "obj")
    fails("names a vertex", mc.decode_mesh, OBJ_SQUARE .. "f 0 1 2", "obj")
    fails("names a normal", mc.decode_mesh, OBJ_SQUARE .. "vn 0 0 1\nf 1//1 2//1 3//2", "obj")
    fails("fewer than three", mc.decode_mesh, OBJ_SQUARE .. "f 1 2", "obj")
    fails("free-form", mc.decode_mesh, OBJ_SQUARE .. "surf 0 1 0 1 1 2 3 4", "obj")
    fails("not a statement", mc.decode_mesh, "<html>", "obj")
    fails("no-break space", mc.decode_mesh, "v 1\u{a0}2 3", "obj")
    fails("zero byte", mc.decode_mesh, OBJ_SQUARE .. "\0\0", "obj")
    fails("(1 inf 0) is not finite", mc.decode_mesh, "v 1 1e39 0", "obj")
    fails("more than the header counts", mc.decode_mesh, ply(3, "", SQUARE), "ply")
    fails("more than the header lists", mc.decode_mesh, ply(1, "", "1 2 3 4"), "ply")
    fails("more than its header says", mc.decode_mesh, tetrahedron():encode("stl") .. ("x"):rep(50), "stl")
    fails("is not one of", mc.decode_mesh, "", "nii")
    local faulty = mc.decode_mesh("f 1 2 3", "obj", { async = true })
    fails("names a vertex", faulty.wait, faulty)
  end)

  it("welds what is open as numbered, unless told not to", function()
    local stl = tetrahedron():encode("stl")
    assert.equal(4, #mc.decode_mesh(stl, "stl").vertices)
    assert.equal(12, #mc.decode_mesh(stl, "stl", { weld = false }).vertices)
    local text = tetrahedron():encode("stl", { ascii = true })
    assert.equal(8, #mc.decode_mesh(text .. text, "stl").vertices)
    local patches = mc.decode_mesh(text:gsub("endfacet\n", "%0endsolid\nsolid next\n", 2), "stl")
    assert.is_true(#patches.vertices == 4 and patches:is_closed())
    local folded = mc.decode_mesh("v 0 0 0\nv 1 0 0\nv 0 1 0\nv -0 0 0\nv 0 0 1\nvn 0 0 1\nvn 0 1 0\n"
      .. "f 1//1 2//1 3//1\nf 4//2 5//2 2//2", "obj")
    assert.same({ { 1, 2, 3 }, { 1, 4, 2 } }, folded.faces:totable())
    assert.near(math.sqrt(0.5), folded.normals:get(1, 2), 1e-6)
  end)

  it("knows the colours of binary STL, whatever its title starts with", function()
    local function read(title, first, second)
      local face = packed("float", 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0)
      return mc.decode_mesh(title .. (" "):rep(80 - #title) .. packed("uint32_t", 2) .. face
        .. packed("uint16_t", first) .. face .. packed("uint16_t", second), "stl", { weld = false })
    end
    assert.same({ 0, 0, 255 }, read("solid a", 0x801f, 0x801f).color)
    assert.is_nil(read("solid a", 0x001f, 0).color)
    assert.same({ 1, 2, 3 }, read("COLOR=\1\2\3\255", 0, 0).color)
    local colors = read("COLOR=\1\2\3\255", 0x001f, 0x8000).colors:totable()
    assert.same({ { 255, 0, 0 }, { 1, 2, 3 } }, { colors[1], colors[4] })
  end)

  it("reads PLY with any types, order and elements", function()
    for order, turn in pairs({ little = function(bytes) return bytes end, big = string.reverse }) do
      local function number(c_type, value) return turn(packed(c_type, value)) end
      local bytes = ("ply\nformat binary_%s_endian 1.0\n"):format(order)
        .. "element face 1\nproperty list uchar float texcoord\nproperty list ushort uint8 vertex_index\n"
        .. "element camera 1\nproperty double zoom\nelement vertex 3\nproperty double z\nproperty short y\n"
        .. "property float red\nproperty float green\nproperty float blue\nproperty char x\nend_header\n"
        .. "\1" .. number("float", 9) .. number("uint16_t", 3) .. "\2\1\0" .. number("double", 9)
      for n = 1, 3 do
        bytes = bytes .. number("double", n / 4) .. number("int16_t", -300 * n) .. number("float", 0.2):rep(3)
          .. number("int8_t", -n)
      end
      local mesh = mc.decode_mesh(bytes, "ply")
      assert.same({ { -2, -600, 0.5 }, { { 3, 2, 1 } }, { 51, 51, 51 } },
        { mesh.vertices:totable()[2], mesh.faces:totable(), mesh.colors:totable()[1] })
    end
    local strips = ply(4, ONE_FACE:gsub("face", "tristrips"), SQUARE .. "9 0 1 3 2 2 -1 0 1 2")
    assert.same({ { 1, 2, 4 }, { 4, 2, 3 }, { 1, 2, 3 } }, mc.decode_mesh(strips, "ply").faces:totable())
  end)

  it("reads the forms of OFF", function()
    for _, start in ipairs({ "OFF\n# note\n4 1 0\n", "OFF 4 1 0\n", "OFF4 1 0\n", "4 1\n", "nOFF\n3\n4 1 0\n" }) do
      local mesh = mc.decode_mesh(start .. SQUARE .. "4 0 1 2 3 1.0 0.2 0\n", "off")
      assert.same({ 1, { 255, 51, 0 } }, { mesh:area(), mesh.color })
    end
    local mesh = mc.decode_mesh("STCN4OFF 1 0 0\n2 4 6 2  0 0 1  9 8 7 128  0.5 0.5", "off")
    assert.same({ { { 1, 2, 3 } }, {}, { { 0, 0, 1 } }, { { 9, 8, 7, 128 } } }, everything(mesh))
  end)

  it("reads the forms of OBJ's faces", function()
    for _, face in ipairs({ "1 2 3 4", "1/1 2/1 3/1 4/1", "-4//-1 -3//1 \\\r\n -2//1 -1//1 #", "1/1/1 2// 3/1/ 4" }) do
      local mesh = mc.decode_mesh(OBJ_SQUARE .. "vt 0 0\nvn 0 0 1\ns off\nf " .. face .. "\nv 9 9 9", "obj")
      assert.same({ { 1, 2, 3 }, { 1, 3, 4 } }, mesh.faces:totable())
    end
  end)

  -- With every triangle turning the polygon's way, equal areas mean that they cover it once.
  local function check_polygon(points)
    local lines, numbers, twice_area = {}, {}, 0
    for n, p in ipairs(points) do
      local q = points[n % #points + 1]
      lines[n], numbers[n] = ("v %d 7 %d"):format(p[1], p[2]), n
      twice_area = twice_area + p[1] * q[2] - p[2] * q[1]
    end
    local mesh = mc.decode_mesh(table.concat(lines, "\n") .. "\nf " .. table.concat(numbers, " "), "obj")
    assert.same({ #points - 2, math.abs(twice_area) / 2 }, { #mesh.faces, mesh:area() })
  end

  it("gives a concave polygon its true area", function()
    check_polygon({ { 4, 0 }, { 1, 1 }, { 0, 4 }, { 0, 0 } })
    check_polygon({ { 0, 0 }, { 9, 0 }, { 9, 9 }, { 0, 9 }, { 0, 0 },
      { 3, 3 }, { 3, 6 }, { 6, 6 }, { 6, 3 }, { 3, 3 } })
    for seed = 1, 150 do
      local random, points = Random.new(seed), {}
      local columns, sense = random:integer(2, 25), random:pick({ -1, 1 })
      for x = 1, columns do -- a skyline above and below, with repeated and collinear corners
        local top, bottom = random:integer(1, 4), random:integer(-4, -1)
        for _, side in ipairs({ x, x + 1 }) do
          table.insert(points, { sense * side, bottom })
          table.insert(points, 1, { sense * side, top })
        end
      end
      check_polygon(points)
    end
  end)

  it("cuts a huge slanting comb and a huge spiral within the limit of steps", function()
    local comb, spiral, back = { { 60000, 59999 }, { 0, -1 } }, {}, {}
    for x = 0, 60000 do comb[#comb + 1] = { x, x + x % 2 * 1000 } end
    for n = 1, 5000 do
      local x, y = ({ 1, -1, -1, 1 })[n % 4 + 1], ({ 1, 1, -1, -1 })[n % 4 + 1]
      spiral[n], back[n] = { x * (n + 1), y * (n + 1) }, { x * n, y * n }
    end
    for n = #back, 1, -1 do spiral[#spiral + 1] = back[n] end
    check_polygon(comb)
    check_polygon(spiral)
  end)
end)

describe("OBJ's groups and materials", function()
  local GROUPS = OBJ_SQUARE .. "v 5 5 0\ng left\nusemtl red\nf 1 2 3\ng right\nusemtl glass\nf 1 3 4\n"
    .. "g left\nusemtl red\nf 2 5 3\n"
  local MATERIALS = "newmtl red\r\nKd 1 0 0.2\r\nnewmtl glass\r\nkd 0\r\nd 0.2\r\n"

  it("are one surface in a mesh, and apart in a scene", function()
    local folder = files.temp_dir()
    files.write(folder .. "/my colours.mtl", MATERIALS)
    local path = files.write(folder .. "/a.obj", "mtllib my colours.mtl\n" .. GROUPS)
    local mesh, scene = mc.load_mesh(path, { weld = false }), mc.load_scene(path)
    assert.same({ { 1, 2, 3 }, { 1, 3, 4 }, { 2, 5, 3 } }, mesh.faces:totable())
    assert.same({ { 255, 0, 51, 255 }, { 0, 0, 0, 51 } }, { mesh.colors:totable()[1], mesh.colors:totable()[4] })
    assert.same({ 2, "left", { 255, 0, 51 }, 2, "right", { 0, 0, 0, 51 }, 0.5 },
      { #scene, scene[1].name, scene[1].color, #scene[1].faces, scene[2].name, scene[2].color, scene[2]:area() })
  end)

  it("come only from the file's own folder", function()
    local outside = files.write(files.temp_dir() .. "/a.mtl", MATERIALS)
    local text = ("mtllib %s\n"):format(outside) .. GROUPS
    local path = files.write(files.temp_dir() .. "/a.obj", text)
    fails("outside its folder", mc.load_mesh, path)
    assert.same({ 5, 4 }, mc.load_mesh(path, { outside_folder = true }).colors.shape)
    assert.is_nil(mc.decode_mesh(text, "obj").colors)
    assert.is_nil(mc.load_mesh(files.write(path, "mtllib lost.mtl\n" .. GROUPS)).colors)
  end)
end)
