local command = require "spec.support.command"
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"

describe("the command, with meshes as inputs", function()
  local folder

  before_each(function()
    folder = files.temp_dir()
    local vertices, faces = meshes.tetrahedron()
    mc.mesh(vertices, faces, { frame = "RAS", name = "tip" }):save(folder .. "/a.ply")
  end)

  it("shows a mesh's measures", function()
    local facts = command.records(command.run(folder, "info a.ply --json").stdout)[1]
    assert.same({ "PLY", 4, 4, true, 1 / 6, { 1, 1, 1 }, "RAS", "mm", "tip" }, { facts.format, facts.vertices,
      facts.triangles, facts.closed, facts.volume, facts.max, facts.frame, facts.unit, facts.name })
    assert.matches("size +1 x 1 x 1 cm\n.*closed +yes", command.run(folder, "info a.ply --unit cm").stdout)
  end)

  it("converts, cleans up and draws", function()
    local result = command.run(folder, "mesh a.ply --unit cm --frame LPS --largest -o b.stl --preview b.png")
    assert.matches("^b.stl: 4 vertices, 4 triangles", result.stdout .. result.stderr)
    local read = mc.load_mesh(folder .. "/b.stl")
    assert.same({ "LPS", "mm", { -10, -10, 0 } }, { read.frame, read.unit, (read:bounds()) })
    assert.is_true(files.exists(folder .. "/b.png"))
  end)

  it("refuses the flags of volumes, and fails only the mesh in a mixed batch", function()
    for _, words in ipairs({ "mesh a.ply --smooth 1 -o b.stl", "info a.ply --index 1" }) do
      local result = command.run(folder, words)
      assert.equal(2, result.status)
      assert.matches('is for volumes, and "a.ply" is a mesh', result.stderr)
    end
    mc.save(mc.ones({ 2, 2, 2 }), folder .. "/b.npy")
    assert.matches("3MF output needs the whole mesh", command.run(folder, "mesh b.npy --max-memory 1G -o b.3mf").stderr)
    local result = command.run(folder, "mesh a.ply b.npy --level 1 --closed --json -o {name}.stl")
    local records = command.records(result.stdout)
    assert.same({ "failed", "done" }, { records[1].status, records[2].status })
  end)

  it("takes a folder of meshes, and resumes until a material changes", function()
    assert(lfs.mkdir(folder .. "/in") and os.rename(folder .. "/a.ply", folder .. "/in/a.ply"))
    files.write(folder .. "/in/b.obj", "mtllib b.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    local env = { MOONCUBE_CACHE = files.temp_dir() .. "/cache" }
    local function statuses()
      local records = command.records(command.run(folder, "mesh in --resume --json -o out/{name}.ply", env).stdout)
      return { records[1].status, records[2].status, records[2].open }
    end
    assert.same({ "done", "done", true }, statuses())
    files.write(folder .. "/in/b.mtl", "newmtl m\nKd 1 0 0\n")
    assert.same({ "skipped", "done", true }, statuses())
    assert.same({ 255, 0, 0 }, mc.load_mesh(folder .. "/out/b.ply").color)
  end)
end)
