-- Reading 3MF.
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local three_mf = require "spec.support.formats.three_mf"

local CORNERS, FACES = meshes.tetrahedron()
local assembly, model = three_mf.assembly, three_mf.model

local function tetrahedron(attributes, marks) return three_mf.object(attributes or 'id="1"', CORNERS, FACES, marks) end

local function decode(...) return mc.decode_mesh(three_mf.package(...), "3mf") end

local function load_scene(...)
  local path = files.temp_dir() .. "/scene.3MF"
  files.write(path, three_mf.package(...))
  return mc.load_scene(path)
end

local function names_and_bounds(scene)
  local found = {}
  for n, part in ipairs(scene) do found[n] = { part.name, part:bounds() } end
  return found
end

describe("a 3MF file", function()
  it("reads the same with any spacing, quotes, prefix or encoding", function()
    local text = model(tetrahedron())
    for _, variant in ipairs({
      text,
      "\239\187\191" .. text:gsub("\n", "\r\n"),
      (text:gsub('"', "'")),
      (text:gsub('x="1"', 'x = " +.1E1\t"'):gsub('v2="2"', 'v2=" 2 "'):gsub("<mesh>", "<!-- <vertex/> --><mesh>")),
      (text:gsub("<(/?)(%a)", "<%1c:%2"):gsub("xmlns=", "xmlns:c=")),
      (text:gsub("<triangles>", '<b:more><vertex x="5" y="5" z="5"/></b:more>%0')),
      "\255\254" .. text:gsub("UTF%-8", "UTF-16"):gsub(".", "%0\0"),
    }) do
      local mesh = decode(variant)
      assert.same({ CORNERS, FACES, "mm" }, { mesh.vertices:totable(), mesh.faces:totable(), mesh.unit, mesh.color })
    end
  end)

  it("follows the root relationship, in any letter case and escaped or not", function()
    for _, target in ipairs({ "/a b.model", "A%20B.model" }) do
      local bytes = three_mf.zip({ { "3D/3dmodel.model", "?" }, { "a b.model", model(tetrahedron()) },
        three_mf.relations(target) })
      assert.same(CORNERS, mc.decode_mesh(bytes, "3mf").vertices:totable())
    end
  end)

  it("keeps its unit, but for feet", function()
    for name, expected in pairs({ micron = { "um", 1 }, centimeter = { "cm", 1 }, meter = { "m", 1 }, inch =
      { "inch", 1 },
      foot = { "inch", 12 } }) do
      local mesh = decode(model(tetrahedron(), nil, ('unit="%s"'):format(name)))
      assert.same(expected, { mesh.unit, mesh.vertices:max():item() })
    end
  end)

  it("builds its items from components, outward under a mirror", function()
    local resources = tetrahedron('id="1" name="a &amp; b"') .. tetrahedron('id="2"')
      .. tetrahedron('id="3" name="unused"')
      .. tetrahedron('id="4" type="other"')
      .. assembly('id="5" name="pair"', 'objectid="1" transform="0 2 0 -1 0 0 0 0 1 10 0 0"', 'objectid="2"',
        'objectid="4"')
    local items = '<item objectid="5" transform="1 0 0 0 -1 0 0 0 1 0 0 5"/><item objectid="1"/>'
    local scene = load_scene(model(resources, items))
    assert.same({ { "a & b", { 9, -2, 5 }, { 10, 0, 6 } }, { "pair", { 0, -1, 5 }, { 1, 0, 6 } },
      { "a & b", { 0, 0, 0 }, { 1, 1, 1 } } }, names_and_bounds(scene))
    assert.near(1 / 3, scene[1]:volume(), 1e-12)
  end)

  it("takes objects from other model files, each with its own ids and unit", function()
    local root = model(tetrahedron('id="1" name="here"') .. assembly('id="2"', 'objectid="1"',
      'objectid="1" p:path="/3D/o.model" transform="1 0 0 0 1 0 0 0 1 3 0 0"'),
      '<item objectid="2"/><item objectid="1" p:path="/3D/o.model"/>', 'requiredextensions=" p  m"')
    assert.same({ { "here", { 0, 0, 0 }, { 1, 1, 1 } }, { "there", { 3, 0, 0 }, { 13, 10, 10 } },
      { "there", { 0, 0, 0 }, { 10, 10, 10 } } },
      names_and_bounds(load_scene(root, { "3D/o.model",
        model(tetrahedron('id="1" name="there"'), nil, 'unit="centimeter"') })))
    fails('holds no "3D/o.model"', decode, root)
  end)

  it("colours an object as a whole where its triangles agree, and else by vertex", function()
    local groups = '<basematerials id="7"><base name="a" displaycolor="#010203"/>'
      .. '<base name="b" displaycolor="#fFa000"/>'
      .. '</basematerials><m:colorgroup id="8"><m:color color="#0A000080"/>'
      .. '<m:color color="#000B00FF"/></m:colorgroup>'
      .. '<m:texture2dgroup id="9" texid="3"/>'
    local function paint(attributes, marks)
      local mesh = decode(model(groups .. tetrahedron('id="1" ' .. attributes, marks)))
      assert.is_true(mesh:is_closed())
      return { color = mesh.color, colors = mesh.colors and mesh.colors:totable() }
    end
    local same = 'pid="8" p1="0"'
    assert.same({ color = { 255, 160, 0 } }, paint('pid="7" pindex="1"'))
    assert.same({ color = { 10, 0, 0, 128 } }, paint('pid="7" pindex="1"', { same, same, same, same }))
    assert.same({}, paint('pid="9" pindex="5"'))
    assert.same({ colors = { { 1, 2, 3 }, { 1, 2, 3 }, { 1, 2, 3 }, { 255, 160, 0 } } },
      paint('pid="7" pindex="0"', { [2] = 'p1="1"' }))
    assert.same({ colors = { { 10, 0, 0, 128 }, { 10, 0, 0, 128 }, { 0, 11, 0, 255 }, { 10, 0, 0, 128 } } },
      paint('pid="8" pindex="0"', { 'p1="0" p2="1" p3="0"' }))
    fails("names colour 2 of a group of 2", paint, 'pid="7" pindex="2"')
    fails("names the materials 6", paint, 'pid="6" pindex="0"')
  end)

  it("names what is wrong with it", function()
    local text = model(tetrahedron())
    for message, damaged in pairs({
      ["beamlattice/2017/02"] = model(tetrahedron(), nil, 'requiredextensions="p b"'),
      ["made of a <beamlattice>"] = text:gsub("</mesh>", "<b:beamlattice/>%0"),
      ["made of a <booleanshape>"] = model('<object id="1"><b:booleanshape/></object>'),
      ["DOCTYPE"] = text:gsub("<model", '<!DOCTYPE model [<!ENTITY a "1">]>%0'),
      ['x="1,5" is not a finite number'] = text:gsub('x="1"', 'x="1,5"'),
      ['x="1e39" is not a finite number'] = text:gsub('x="1"', 'x="1e39"'),
      ['lacks its attribute "z"'] = text:gsub('z="1"', ""),
      ["names vertex 4, but there are 4"] = text:gsub('v3="3"', 'v3="4"'),
      ["there is a <Triangle>"] = text:gsub("<triangle ", "<Triangle ", 1),
      ["none of 3MF's units"] = model(tetrahedron(), nil, 'unit="yard"'),
      ["is not 12 finite numbers"] = model(tetrahedron(), '<item objectid="1" transform="1 0 0 0 1 0 0 0 1"/>'),
      ["two resources have the id 1"] = model(tetrahedron() .. tetrahedron()),
      ["names object 2"] = model(tetrahedron(), '<item objectid="2"/>'),
      ["its build uses none"] = model(tetrahedron(), ""),
      ["a component of itself"] = model(assembly('id="1"', 'objectid="2"') .. assembly('id="2"', 'objectid="1"')),
      ["nested more than 256 deep"] = model(("<b:a>"):rep(300)),
      ["the XML is damaged"] = text:sub(1, -30),
    }) do
      fails(message, decode, damaged)
    end
    fails("not a zip file", mc.decode_mesh, text, "3mf")
    fails('holds no "_rels/.rels"', mc.decode_mesh, three_mf.zip({ { "3D/3dmodel.model", text } }), "3mf")
    fails("damaged", mc.decode_mesh, (three_mf.package(text):gsub('x="1"', 'x="2"')), "3mf")
  end)

  it("is refused at once if it nests, copies or unpacks beyond the limits", function()
    local function chain(depth, copies, leaf)
      local resources = { leaf or tetrahedron() }
      for id = 2, depth do
        local component = ('objectid="%d"'):format(id - 1)
        resources[id] = assembly(('id="%d"'):format(id), component, copies == 2 and component or nil)
      end
      return model(table.concat(resources), ('<item objectid="%d"/>'):format(depth))
    end
    assert.equal(4, #decode(chain(64, 1)).faces)
    fails("nested more than 64 deep", decode, chain(65, 1))
    fails("its copies come to 1099511627776 parts", decode, chain(41, 2))
    fails("its copies come to", decode, chain(60, 2, '<object id="1"><components/></object>'))
    fails("it unpacks to", mc.decode_mesh, three_mf.zip({ three_mf.relations("/a"),
      { "a", ("\0"):rep(30000), claimed_size = 3e7 } }), "3mf")
  end)
end)
