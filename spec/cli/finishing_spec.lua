local command = require "spec.support.command"
local files = require "spec.support.files"
local judge = require "spec.support.answers.judge"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local topology = require "spec.support.answers.topology"

describe("the command", function()
  local folder

  local function run(words) return command.run(folder, words) end
  local function record_of(words)
    local result = run(words .. " --json")
    assert.equal(0, result.status, result.stderr)
    return command.records(result.stdout)[1]
  end
  local function at(name) return folder .. "/" .. name end
  local function in_world(data)
    return mc.volume(data, { origin = { -20, 5, 30 }, spacing = 2, frame = "RAS", unit = "mm" })
  end

  -- A ball, and two labelled blocks that share a wall.
  before_each(function()
    folder = files.temp_dir()
    in_world(mc.sample(function(x, y, z) return 1 - (x * x + y * y + z * z) end, { shape = 12, min = -1.2, max = 1.2 })
      .data:astype("float32")):save(at("ball.nii"))
    local labels = mc.zeros({ 12, 12, 12 }, { dtype = "uint8" })
    labels:slice({ 2, 6 }, { 2, 7 }, { 2, 7 }):assign(1)
    labels:slice({ 7, 11 }, { 2, 7 }, { 4, 9 }):assign(7)
    in_world(labels):save(at("parts.nii"))
  end)

  local function ball() return mc.marching_cubes(mc.load_volume(at("ball.nii")), 0) end

  describe("mesh", function()
    it("relaxes and simplifies as the library does, and measures the result", function()
      for flag, expected in pairs({
        ["--relax 5 --triangles 100"] = ball():smooth(5):simplify({ triangles = 100 }),
        ["--error 0.3"] = ball():simplify({ error = 0.3 }),
      }) do
        local record = record_of("mesh ball.nii --level 0 -o a.ply " .. flag)
        assert.is_nil(topology.difference(expected, mc.load_mesh(at("a.ply"))))
        assert.same({ expected:area(), expected:volume(), "mm" }, { record.area, record.volume, record.unit })
      end
    end)

    it("gives an open mesh an area and no volume", function()
      local record = record_of("mesh ball.nii --level 0 --crop :,:,1:6 -o a.ply")
      assert.same({ mc.load_mesh(at("a.ply")):area(), true }, { record.area, record.open, record.volume })
    end)

    it("puts a model on the bed, in the frame that it is saved in", function()
      record_of("mesh ball.nii --level 0 --on-bed --frame LPS -o a.stl")
      local saved = mc.load_mesh(at("a.stl"))
      assert.same({ { 0, 0, 0 }, "LPS" }, { (saved:bounds()), saved.frame })
      assert.near(ball():volume(), saved:volume(), 0.01)
    end)

    it("colours by another volume where the surface was, and again when that changes", function()
      local heights = in_world(mc.arange(1, 12):broadcast({ 12, 12, 12 }):astype("float32"))
      heights:save(at("map.nii"))
      local words = "mesh ball.nii --level 0 --color-by map.nii --on-bed --resume -o a.ply"
      record_of(words)
      assert.equal(ball():color_by(heights).colors:tobytes(), mc.load_mesh(at("a.ply")).colors:tobytes())
      assert.equal("skipped", record_of(words).status)
      mc.volume(heights.data, { origin = 500, frame = "RAS" }):save(at("map.nii"))
      assert.matches('outside "map.nii"', record_of(words).warning)
    end)

    local NAME = '<a href="x">&amp; \\ é'

    for _, format in ipairs({ "glb", "3mf", "obj" }) do
      it("writes labels as one " .. format .. " scene, with names and colours", function()
        files.write(at("names.txt"), ('7 10 20 30 1 1 1 "%s"\n9 1 2 3 1 1 1 "absent"\n'):format(NAME))
        local record = record_of("mesh parts.nii --labels --names names.txt --on-bed -o a." .. format)
        local parts = mc.load_scene(at("a." .. format))
        assert.same({ 2, "1", NAME, { 10, 20, 30 } }, { #parts, parts[1].name, parts[2].name, parts[2].color })
        assert.same({ parts[1].color, 7 }, { record.labels[1].color, record.labels[2].label })
        assert.equal('"names.txt" does not list label 1', record.warning)
        assert.equal(record.volume, record.labels[1].volume + record.labels[2].volume)
        local millimetres = parts[1].unit == "m" and 1000 or 1
        for part, least in ipairs({ { 0, 0, 0 }, { 10, 0, 4 } }) do
          for axis, found in ipairs((parts[part]:bounds())) do assert.near(least[axis], found * millimetres, 1e-4) end
        end
        assert.equal("a." .. format .. ": printable: each of 2 parts\n", run("check a." .. format).stdout)
      end)
    end

    it("relaxes and simplifies labels together", function()
      record_of("mesh parts.nii --labels --relax 5 --simplify 0.5 -o a.3mf")
      local expected = mc.label_meshes(mc.load_volume(at("parts.nii")), { smooth = 5, simplify = 0.5 })
      for position, part in ipairs(mc.load_scene(at("a.3mf"))) do
        judge.assert_printable(part)
        assert.is_nil(topology.difference(expected[({ 1, 7 })[position]], part))
      end
    end)

    it("skips a scene until its names change, and keeps its parts in another format", function()
      files.write(at("names.txt"), "1 one\n7 seven\n")
      local words = "mesh parts.nii --labels --names names.txt --resume -o a.obj --preview a.png"
      assert.matches("^a.obj: %d+ vertices, %d+ triangles, 2 labels,", run(words).stdout)
      assert.equal("a.obj: already there\n", run(words).stdout)
      files.write(at("names.lut"), ("\255"):rep(768))
      assert.same({ 255, 255, 255 }, record_of(words).labels[2].color)
      assert.equal("seven", record_of("mesh a.obj -o b.glb").parts[2].name)
      assert.equal(2, #mc.load_scene(at("b.glb")))
    end)

    it("refuses flags that do not go together, before it writes", function()
      for words, message in pairs({
        ["--simplify 0.5 --error 1 -o a.ply"] = "--simplify does not go with --error",
        ["--names n.txt -o a.ply"] = "--names needs --labels",
        ["--color-by ball.nii -o a.stl"] = "STL cannot hold",
        ["--labels -o a.stl"] = "must hold {label}, or be a .glb",
        ["--labels -o a.glb --preview {label}.png"] = "needs {label} in --output",
        ["--on-bed --max-memory 1G -o a.ply"] = "--on-bed needs the whole mesh",
        ["--color-by absent.nii -o a.ply"] = '--color-by names "absent.nii", which does not exist',
      }) do
        local result = run("mesh parts.nii " .. words)
        assert.same({ 2, true }, { result.status, result.stderr:find(message, 1, true) ~= nil }, result.stderr)
      end
      assert.same({ "ball.nii", "parts.nii" }, files.list(folder))
    end)
  end)

  describe("check", function()
    before_each(function()
      local vertices, faces = meshes.tetrahedron()
      mc.mesh(vertices, faces):save(at("good.stl"))
      faces[4] = nil
      mc.mesh(vertices, faces):save(at("open.off"))
    end)

    it("says what is wrong where, and fails unless every mesh is printable", function()
      assert.equal(0, run("check good.stl").status)
      local result = run("check open.off absent.ply good.stl")
      assert.equal(1, result.status)
      assert.matches("^open.off: not printable: 3 triangles.*\n  3 edges border a hole, the first at %(0.5, 0.5, 0%)\n"
        .. "good.stl: printable: 4 triangles in 1 piece", result.stdout)
      assert.matches("absent.ply", result.stderr)
    end)

    it("gives a line of JSON for each file", function()
      local result = run("check --json good.stl open.off ball.nii")
      local good, open, other = unpack(command.records(result.stdout))
      assert.equal(1, result.status)
      assert.same({ "good.stl", true, 1 / 6 }, { good.input, good.printable, good.volume, good.faults })
      assert.same({ boundary_edges = { faces = { 1, 2, 3 }, position = { 0.5, 0.5, 0 } } }, open.faults)
      assert.same({ false, "string" }, { other.printable, type(other.error) })
    end)

    it("takes closed parts one by one, and open ones as patches of one surface", function()
      local vertices, faces = meshes.tetrahedron()
      local turned = mc.mesh(vertices, mc.array(faces):slice({}, { 3, 1, -1 }), { name = "turned" })
      mc.save_scene({ mc.mesh(vertices, { faces[1] }), turned, mc.mesh(vertices, { unpack(faces, 2) }) }, at("a.obj"))
      assert.matches('^a.obj: not printable: 1 of 2 parts\n  "turned": not printable: [^\n]*\n    1 piece is inside',
        run("check a.obj").stdout)
    end)
  end)
end)
