-- Reading glTF and GLB.
local Gltf = require "spec.support.formats.gltf"
local Random = require "spec.support.random"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"

local CORNERS, FACES = meshes.tetrahedron()

local function decode(gltf) return mc.decode_mesh(gltf:glb(), "glb", { weld = false }) end

local function load_scene(gltf)
  local path = files.temp_dir() .. "/scene.glb"
  files.write(path, gltf:glb())
  return mc.load_scene(path)
end

-- Gives the file, its one primitive and its node.
local function tetrahedron()
  local gltf = Gltf.new()
  local primitive = gltf:primitive(CORNERS, FACES)
  return gltf, primitive, gltf:show_primitives(primitive)
end

local function assert_rows(expected, found)
  assert.same({ #expected, #expected[1] }, found.shape)
  assert.is_true(mc.allclose(found, mc.array(expected), { atol = 1e-5, rtol = 1e-5 }), tostring(found))
end

describe("a glTF file", function()
  it("reads alike as GLB and as JSON, with any index type and stride, in metres", function()
    for _, index_type in ipairs({ "uint8_t", "uint16_t", "uint32_t" }) do
      for _, stride in ipairs({ 12, 20 }) do
        local gltf = Gltf.new()
        gltf:show_primitives(gltf:primitive(CORNERS, FACES, index_type, stride))
        local text = "\239\187\191" .. gltf:text():gsub("\n", "\r\n")
        for _, mesh in ipairs({ decode(gltf), mc.decode_mesh(text, "gltf"), mc.decode_mesh(text, "glb") }) do
          assert.same({ CORNERS, FACES, "m" }, { mesh.vertices:totable(), mesh.faces:totable(), mesh.unit, mesh.frame })
        end
      end
    end
  end)

  it("moves a mesh by all the nodes above it, and keeps it outward under mirrors", function()
    local random = Random.new(5)
    local function triple(...) return { random:uniform(...), random:uniform(...), random:uniform(...) } end
    for _ = 1, 10 do
      local gltf, expected, size = Gltf.new(), mc.array(CORNERS), 1 / 6
      local node = { mesh = gltf:add("meshes", { primitives = { gltf:primitive(CORNERS, FACES) } }) }
      for level = 1, 3 do
        local shift, scale, axis, angle = triple(-2, 2), triple(0.5, 2), mc.array(triple(-1, 1)), random:uniform(0, 6)
        scale[level] = random:pick({ -1, 1 }) * scale[level]
        axis = axis / axis:length()
        local function moved(points) -- by Rodrigues' formula
          points = points * mc.array(scale)
          local along = (points * axis):sum(2, { keepdims = true }) * axis
          return along + (points - along) * math.cos(angle) + mc.cross(axis, points) * math.sin(angle) + mc.array(shift)
        end
        expected, size = moved(expected), size * math.abs(scale[1] * scale[2] * scale[3])
        if random:chance(0.5) then
          node.translation, node.scale, node.rotation = shift, scale, (axis * math.sin(angle / 2)):totable()
          node.rotation[4] = math.cos(angle / 2)
        else
          local x, y, z = unpack((moved(mc.eye(3, { dtype = "float64" })) - mc.array(shift)):totable())
          node.matrix = { x[1], x[2], x[3], 0, y[1], y[2], y[3], 0, z[1], z[2], z[3], 0, shift[1], shift[2], shift[3],
            1 }
        end
        node = { children = { gltf:add("nodes", node) } }
      end
      gltf:show(node)
      local mesh = decode(gltf)
      assert_rows(expected:totable(), mesh.vertices)
      assert.near(size, mesh:volume(), 1e-4 * size)
    end
  end)

  it("keeps normals at right angles to the surface, and outward", function()
    local gltf, primitive, node = tetrahedron()
    primitive.attributes.NORMAL = gltf:accessor("float", { { 0.6, 0.8, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } })
    node.scale = { -3, 4, 1 }
    assert_rows({ { -0.5 ^ 0.5, 0.5 ^ 0.5, 0 }, { -1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }, decode(gltf).normals)
  end)

  it("gives a named part for each node of its default scene, and each instance", function()
    local gltf, _, node = tetrahedron()
    gltf.root.meshes[1].name, node.name = "shared", "first"
    gltf:show({ mesh = 0, scale = { 2, 2, 2 }, extensions = {
      EXT_mesh_gpu_instancing = { attributes = { TRANSLATION = gltf:accessor("float", { { 5, 0, 0 }, { 0, 7, 0 } }) } },
    } })
    gltf:add("scenes", { nodes = { gltf:add("nodes", { mesh = 0, name = "other" }) } })
    local found = {}
    for n, part in ipairs(load_scene(gltf)) do found[n] = { part.name, part:bounds() } end
    assert.same({ { "first", { 0, 0, 0 }, { 1, 1, 1 } }, { "shared", { 10, 0, 0 }, { 12, 2, 2 } },
      { "shared", { 0, 14, 0 }, { 2, 16, 2 } } }, found)
    gltf.root.scene = 1
    assert.equal("other", decode(gltf).name)
    gltf.root.scene, gltf.root.scenes = nil, nil
    assert.equal(4, #load_scene(gltf))
    gltf.root.nodes = nil
    assert.equal(1, #load_scene(gltf))
  end)

  it("unrolls strips and fans, and keeps the vertices of points and lines", function()
    local square = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 1, 1, 0 } }
    for _, case in ipairs({
      { mode = 5, faces = { { 1, 2, 3 }, { 2, 4, 3 } } },
      { mode = 5, indices = { 0, 1, 2, 2, 1, 1, 2, 3 }, faces = { { 1, 2, 3 }, { 2, 4, 3 } } },
      { mode = 6, indices = { 0, 1, 3, 2 }, faces = { { 1, 2, 4 }, { 1, 4, 3 } } },
      { mode = 0, faces = {} },
      { mode = 3, indices = { 3, 2, 1, 0 }, faces = {} },
    }) do
      local gltf = Gltf.new()
      gltf:show_primitives({ mode = case.mode, attributes = { POSITION = gltf:accessor("float", square) },
        indices = case.indices and gltf:accessor("uint8_t", case.indices) })
      local mesh = decode(gltf)
      assert.same({ square, case.faces }, { mesh.vertices:totable(), mesh.faces:totable() })
    end
  end)

  it("takes from a shared accessor only what each primitive uses, and welds them into one part", function()
    local gltf = Gltf.new()
    local first = gltf:primitive({ { 9, 9, 9 }, unpack(CORNERS) }, { { 2, 4, 3 }, { 2, 3, 5 } })
    gltf:show_primitives(first, { attributes = first.attributes, indices =
      gltf:accessor("uint8_t", { 1, 4, 3, 2, 3, 4 }) })
    assert.equal(8, #decode(gltf).vertices)
    local scene = load_scene(gltf)
    assert.same({ 1, 4, true }, { #scene, #scene[1].vertices, scene[1]:is_closed() })
    assert.near(1 / 6, scene[1]:volume(), 1e-12)
  end)

  it("reads quantised and sparse accessors", function()
    local gltf, primitive = tetrahedron()
    gltf.root.extensionsRequired = { "KHR_mesh_quantization", "KHR_materials_unlit" }
    for c_type, most in pairs({ int8_t = 127, uint8_t = 255, int16_t = 32767, uint16_t = 65535 }) do
      local least = c_type:find("^u") and 0 or -most - 1
      local rows = { { least, 0, 0 }, { most, 0, 0 }, { 0, 51, 0 }, { 0, 0, most } }
      primitive.attributes.POSITION = gltf:accessor(c_type, rows, { stride = 8 })
      assert.same(rows, decode(gltf).vertices:totable())
      primitive.attributes.POSITION = gltf:accessor(c_type, rows, { normalized = true })
      assert_rows({ { least < 0 and -1 or 0, 0, 0 }, { 1, 0, 0 }, { 0, 51 / most, 0 }, { 0, 0, 1 } },
        decode(gltf).vertices)
    end
    primitive.attributes.POSITION = 0
    local accessor = gltf.root.accessors[1]
    accessor.sparse = { count = 2, indices = { bufferView = gltf:view("uint8_t", { 1, 3 }), componentType = 5121 },
      values = { bufferView = gltf:view("float", { { 2, 0, 0 }, { 0, 0, 3 } }) } }
    assert.same({ { 0, 0, 0 }, { 2, 0, 0 }, { 0, 1, 0 }, { 0, 0, 3 } }, decode(gltf).vertices:totable())
    accessor.bufferView = nil
    assert.same({ { 0, 0, 0 }, { 2, 0, 0 }, { 0, 0, 0 }, { 0, 0, 3 } }, decode(gltf).vertices:totable())
    accessor.sparse.indices.bufferView = gltf:view("uint8_t", { 3, 1 })
    fails("sparse indices do not rise", decode, gltf)
  end)

  it("turns linear colours into sRGB", function()
    local gltf, primitive = tetrahedron()
    local material = { pbrMetallicRoughness = { baseColorFactor = { 0.5, 1, 0.001, 0.2 } } }
    primitive.material = gltf:add("materials", material)
    assert.same({ 188, 255, 3 }, decode(gltf).color)
    material.alphaMode = "BLEND"
    assert.same({ 188, 255, 3, 51 }, decode(gltf).color)
    material.alphaMode = nil
    primitive.attributes.COLOR_0 = gltf:accessor("float", { { 1, 1, 1 }, { 0.5, 0.5, 0 }, { 0, 0.2, 0 }, { 9, -1, 0 } })
    assert.same({ { 188, 255, 3 }, { 137, 188, 0 }, { 0, 124, 0 }, { 255, 0, 0 } }, decode(gltf).colors:totable())

    primitive.attributes.COLOR_0 = nil
    table.insert(gltf.root.meshes[1].primitives, gltf:primitive(CORNERS, FACES))
    local colors = decode(gltf).colors:totable()
    assert.same({ { 188, 255, 3 }, { 255, 255, 255 } }, { colors[4], colors[5] })
  end)

  it("applies default morph weights, and then the skin", function()
    local gltf, primitive, node = tetrahedron()
    local lift = { POSITION = gltf:accessor("float", { { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 4 } }) }
    primitive.targets = { lift, lift }
    assert.same({ 0, 0, 1 }, decode(gltf).vertices:totable()[4])
    gltf.root.meshes[1].weights = { 0.5, 0.25 }
    gltf:show({ mesh = 0, weights = { 0, 1 } })
    assert.same({ { 0, 0, 4 }, { 0, 0, 5 } }, decode(gltf).vertices:take({ 4, 8 }):totable())

    gltf.root.scenes[1].nodes = { 0 }
    gltf:show({ translation = { 10, 0, 0 }, children = { gltf:add("nodes", { scale = { 3, 3, 3 } }) } })
    local function moved_in_z(z) return { 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, z, 1 } end
    node.translation = { 99, 99, 99 }
    node.skin = gltf:add("skins", { joints = { 3, 2 }, inverseBindMatrices =
      gltf:accessor("float", { moved_in_z(0), moved_in_z(-1) }) })
    primitive.attributes.JOINTS_0 = gltf:accessor("uint8_t",
      { { 0, 9, 0, 0 }, { 1, 0, 0, 0 }, { 0, 0, 0, 0 }, { 0, 1, 0, 0 } })
    primitive.attributes.WEIGHTS_0 = gltf:accessor("float",
      { { 1, 0, 0, 0 }, { 1, 0, 0, 0 }, { 1, 0, 0, 0 }, { 0.5, 0.5, 0, 0 } })
    assert_rows({ { 10, 0, 0 }, { 13, 0, -3 }, { 10, 1, 0 }, { 10, 0, 6.5 } }, decode(gltf).vertices)
    gltf.root.skins[1].joints = { 3 }
    fails("follows joint 1, but its skin has 1", decode, gltf)
  end)

  it("finds a buffer in a file within its folder, and nowhere else", function()
    local gltf, folder = tetrahedron(), files.temp_dir()
    assert(require("lfs").mkdir(folder .. "/in"))
    files.write(folder .. "/in/a b%.bin", gltf.bytes)
    files.write(folder .. "/out.bin", gltf.bytes)
    local function load(uri)
      files.write(folder .. "/in/model.gltf", gltf:text(uri))
      return mc.load_mesh(folder .. "/in/model.gltf")
    end
    for _, uri in ipairs({ "a%20b%25.bin", "./a b%.bin" }) do assert.same(CORNERS, load(uri).vertices:totable()) end
    for _, uri in ipairs({ "../out.bin", "%2e%2e%2fout.bin", folder .. "/out.bin" }) do fails("outside", load, uri) end
    fails("only files beside the model", load, "file://" .. folder .. "/out.bin")
    fails("zero byte", load, "a b%.bin%00.txt")
    fails("absent.bin", load, "absent.bin")
    fails("not valid base64", load, "data:;base64,AA*A")
    fails("claims 72 bytes, but has 3", load, "data:;base64,AAAA")
    fails("a b%.bin", mc.decode_mesh, gltf:text(folder .. "/in/a b%.bin"), "gltf")
  end)

  it("names what is wrong with it", function()
    for message, damage in pairs({
      ['requires the extension "KHR_draco_mesh_compression"'] = function(root)
        root.extensionsRequired = { "KHR_draco_mesh_compression" }
      end,
      ['need the extension "KHR_draco_mesh_compression"'] = function(root, primitive)
        root.accessors[1].bufferView, primitive.extensions = nil, { KHR_draco_mesh_compression = { bufferView = 0 } }
      end,
      ["it is glTF 1.0"] = function(root) root.asset.version = "1.0" end,
      ["accessor 0: it claims 2000000000 rows"] = function(root) root.accessors[1].count = 2e9 end,
      ["ends at byte 1048 of a buffer of 72"] = function(root) root.bufferViews[1].byteOffset = 1000 end,
      ["their stride is 4"] = function(root) root.bufferViews[1].byteStride = 4 end,
      ["names vertex 3, but there are 3"] = function(root) root.accessors[1].count = 3 end,
      ["no multiple of 3"] = function(root) root.accessors[2].count = 11 end,
      ["names accessor 7"] = function(_, primitive) primitive.indices = 7 end,
      ['"NORMAL" has 1 numbers to a row'] = function(_, primitive) primitive.attributes.NORMAL = 1 end,
      ["node 0: it is its own ancestor"] = function(root) root.nodes[1].children = { 0 } end,
      ["a node is its own ancestor"] = function(root) root.scenes, root.nodes[1].children = nil, { 0 } end,
      ['"scale" is not a list of 3'] = function(root) root.nodes[1].scale = { 1, 2 } end,
      ["its scene shows no vertex"] = function(root) root.nodes[1].mesh = nil end,
      ["nested more than 1024 deep"] = function(root)
        for n = 1, 1024 do root.nodes[n].children, root.nodes[n + 1] = { n }, { name = "" } end
      end,
    }) do
      local gltf, primitive = tetrahedron()
      damage(gltf.root, primitive)
      fails(message, decode, gltf)
    end
    local bytes = tetrahedron():glb()
    for length = 0, #bytes - 1, 17 do assert.has_error(function() mc.decode_mesh(bytes:sub(1, length), "glb") end) end
    fails("truncated", mc.decode_mesh, bytes:sub(1, -2), "glb")
  end)

  it("is refused before memory is taken if its copies come to far more than it holds", function()
    local gltf, _, node = tetrahedron()
    local zeros = gltf:add("accessors", { componentType = 5126, type = "VEC3", count = 1e6 })
    node.extensions = { EXT_mesh_gpu_instancing = { attributes = { TRANSLATION = zeros } } }
    fails("its copies come to 1000000 parts with 8000000 vertices and triangles", decode, gltf)

    gltf = Gltf.new()
    gltf:show_primitives(gltf:primitive(meshes.torus(50, 50)))
    for _ = 1, 5000 do gltf:show({ mesh = 0 }) end
    fails("its copies come to 5001 parts", decode, gltf)
  end)

  it("keeps the frame and place that it had before nodes stood patients upright", function()
    local gltf = tetrahedron()
    for title, frame in pairs({ mooncube = false, ["mooncube SPACE=RAS"] = "RAS", ["mooncube SPACE=LPS"] = "LPS" }) do
      gltf.root.asset.generator = title
      local mesh = decode(gltf)
      assert.same({ CORNERS, frame, false }, { mesh.vertices:totable(), mesh.frame or false, mesh.unit or false })
    end
  end)
end)
