local devices = require "spec.support.devices"
local fields = require "spec.support.fields"
local mc = require "mooncube"
local process = require "spec.support.process"
local reference = require "spec.support.answers.reference_surface"
local scenes = require "spec.support.formats.scenes"
local topology = require "spec.support.answers.topology"

describe("the reference", function()
  local scene = { field = scenes.noise({ 4, 4, 4 }, "float32", 1), level = 0, normals = true }
  local faults = {
    ["should be %("] = function(plain) plain.vertices[5][1] = plain.vertices[5][1] + 1e-6 end,
    ["no fan fills"] = function(plain) plain.faces[5] = { plain.faces[5][2], plain.faces[5][1], plain.faces[5][3] } end,
    ["faces should be"] = function(plain) table.remove(plain.faces) end,
    ["two vertices"] = function(plain) plain.vertices[2] = plain.vertices[1] end,
    ["the normal"] = function(plain) plain.normals[5] = plain.normals[6] end,
  }

  it("notices a spoilt mesh", function()
    for message, spoil in pairs(faults) do
      local plain = topology.read(scenes.mesh(scene, "cpu"))
      spoil(plain)
      assert.error_matches(function() reference.extract(scene.field, 0, scene):check(plain) end, message)
    end
  end)
end)

devices.each(function(device)
  local function verify(name, scene)
    local ok, result = pcall(scenes.verify, scene, device)
    local field = scene.field
    if not ok then error(("%s, %s %s: %s"):format(name, field.dtype, table.concat(field.shape, "x"), result)) end
    return #result.faces
  end

  describe("marching cubes", function()
    it("agrees with the reference on random shapes, types, layouts and options", function()
      -- On a GPU nearly every scene compiles a kernel of its own.
      local trials, faces = tonumber(os.getenv("MOONCUBE_TRIALS")) or (device == "cpu" and 288 or 24), 0
      for seed = 1, trials do faces = faces + verify("seed " .. seed, scenes.random(seed)) end
      assert.is_true(faces > 50 * trials)
    end)

    it("agrees with it for row lengths around whole words", function()
      for _, length in ipairs({ 1, 2, 31, 32, 33, 62, 63, 64, 65, 66, 126, 127, 128, 129, 130 }) do
        local field = scenes.noise({ 2, 3, length }, "float32", length)
        verify("open", { field = field, level = 0 })
        assert.is_true(verify("closed", { field = field, level = 0, closed = true }) > 0)
      end
    end)

    it("agrees with it across groups of words, for long rows and for short ones", function()
      for _, shape in ipairs({ { 2, 2, 16384 + 70 }, { 3, 300, 3 }, { 300, 2, 2 }, { 12, 13, 131 } }) do
        local field = scenes.noise(shape, "float32", 2)
        assert.is_true(verify("open", { field = field, level = 0.9 }) > 0)
        assert.is_true(verify("closed", { field = field, level = 0.9, closed = true }) > 0)
      end
    end)

    it("finds specks in a volume that is otherwise empty", function()
      local specks = { { 0, 0, 0, 1 }, { 17, 5, 63, 1 }, { 17, 6, 64, 1 }, { 20, 39, 128, 1 }, { 29, 39, 129, 1 } }
      local field = fields.spots({ 30, 40, 130 }, "float32", 0, specks)
      assert.equal(40, verify("specks", { field = field, level = 0.5, closed = true }))
    end)

    it("gives the same triangles, to the bit, for every layout of the same samples", function()
      local scene = {
        field = scenes.noise({ 5, 4, 66 }, "float32", 3),
        level = 0.2,
        affine = { { 0.1, -0.7, 0.05, 3.3 }, { 1.1, 0.2, 0, -9 }, { 0.3, 0.1, -2.7, 0.1 }, { 0, 0, 0, 1 } },
      }
      local function triangles(layout)
        scene.layout = layout
        return topology.triangle_set(topology.read(scenes.mesh(scene, device)))
      end
      local expected = triangles({})
      assert.is_true(#expected > 0)
      for _, order in ipairs(fields.ORDERS) do
        assert.is_true(expected == triangles({ order = order }))
        assert.is_true(expected == triangles({ order = order, flip = { true, false, true } }))
        assert.is_true(expected == triangles({ order = order, step = { 2, 1, 3 }, skip = { 1, 2, 1 } }))
      end
    end)
  end)
end)

-- Large enough to be shared out among threads and blocks.
local function noisy_meshes(device)
  local meshes = {}
  for _, dtype in ipairs({ "float32", "uint8" }) do
    local data = fields.array(scenes.noise({ 61, 67, 131 }, dtype, 4), device)
    local level = dtype == "uint8" and 90 or 0.8
    if dtype == "float32" then data:slice({ 20, 22 }, { 5, 60, 7 }, { 60, 70 }):assign(0 / 0) end
    table.insert(meshes, mc.marching_cubes(data, level))
    table.insert(meshes, mc.marching_cubes(data:permute({ 3, 2, 1 }), level, { closed = true, normals = true }))
  end
  return meshes
end

local function assert_same_bytes(expected, meshes)
  for index, mesh in ipairs(meshes) do
    assert.is_true(mesh.faces.shape[1] > 100000)
    assert.is_nil(topology.difference(expected[index], mesh))
  end
end

describe("the bytes of a mesh", function()
  it("do not depend on the thread count", function()
    local previous = mc.set_threads(1)
    finally(function() mc.set_threads(previous) end)
    local expected = noisy_meshes("cpu")
    for _, threads in ipairs({ 2, 7 }) do
      mc.set_threads(threads)
      assert_same_bytes(expected, noisy_meshes("cpu"))
    end
  end)

  it("are the same from a stored field as from a lazy or masked one, which take the general loops", function()
    local field = mc.random.normal({ 40, 37, 130 }, { seed = 3, dtype = "float32" })
    local function spoilt(above, factor) return mc.where(field:abs():gt(above), field * factor, field):eval() end
    local strided = spoilt(4, 0 / 0):flip(2):slice({ 1, 40 }, { 1, 37 }, { 1, 130, 2 })
    for _, view in ipairs({ spoilt(3.5, mc.inf), strided, (field * 20):astype("int8"):eval() }) do
      for _, closed in ipairs({ false, true }) do
        local options = { normals = true, closed = closed }
        local stored = mc.marching_cubes(view, 0.3, options)
        assert.is_nil(topology.difference(stored, mc.marching_cubes(view * 1, 0.3, options)))
        options.mask = mc.ones(view.shape, { dtype = "bool" })
        assert.is_nil(topology.difference(stored, mc.marching_cubes(view, 0.3, options)))
      end
    end
  end)

  it("are the same from both for thin fields, and for rows longer than a task", function()
    for _, shape in ipairs({ { 3, 4300, 21 }, { 2, 127, 2 }, { 2, 2, 140000 } }) do
      local field = (mc.random.normal(shape, { seed = 4, dtype = "float32" }) - 1.5):eval()
      for _, closed in ipairs({ false, true }) do
        local general = { closed = closed, mask = mc.ones(shape, { dtype = "bool" }) }
        local expected = mc.marching_cubes(field * 1, 0, general)
        assert.is_true(#expected.faces > 50)
        assert.is_nil(topology.difference(expected, mc.marching_cubes(field, 0, { closed = closed })))
      end
    end
  end)

  it("are the same from both for zeros of either sign and tiny levels, with no margin", function()
    local steps = mc.random.integers({ 4, 5, 70 }, { min = -1, max = 1, seed = 1, dtype = "int8" }):eval()
    local signs = mc.random.normal(steps.shape, { seed = 2, dtype = "float32" }):sign()
    for level, data in pairs({ [0] = (steps * signs):eval(), [1e-322] = steps }) do
      local options = { normals = true, margin = 0 }
      local stored = mc.marching_cubes(data, level, options)
      assert.is_nil(topology.difference(stored, mc.marching_cubes(data * 1, level, options)))
    end
  end)

  it("do not depend on the instruction set", function()
    local script = [[
      local scenes = require "spec.support.formats.scenes"
      for seed = 1, 144 do
        local mesh = scenes.mesh(scenes.random(seed), "cpu")
        io.write(mesh.vertices:tobytes(), mesh.faces:tobytes(), mesh.normals and mesh.normals:tobytes() or "")
      end
    ]]
    local function bytes(isa)
      return process.check({ process.luajit, "-e", script }, { env = { MOONCUBE_ISA = isa } })
    end
    local expected = bytes("baseline")
    assert.is_true(#expected > 100000)
    assert.is_true(expected == bytes("avx2"))
    assert.is_true(expected == bytes("avx512"))
  end)
end)

devices.on_gpu("the bytes of a mesh", function(device)
  it("are the CPU's for a large noisy volume", function()
    assert_same_bytes(noisy_meshes("cpu"), noisy_meshes(device))
  end)

  it("are the CPU's where the surface is sparse or flat, or the field thin", function()
    local functions = {
      function(x, y, z) return 0.9 - x * x - y * y - z * z end,
      function(x, y, z) return x + (y + z) / 1e4 end,
      function(x, y, z) return mc.sin(9 * x) * mc.cos(7 * y) + mc.sin(11 * z) end,
    }
    for _, shape in ipairs({ { 50, 70, 320 }, { 33, 45, 449 }, { 60, 200, 5 } }) do
      for _, f in ipairs(functions) do
        local data = mc.sample(f, { shape = shape, min = -1, max = 1, dtype = "float32" }).data:eval()
        for _, options in ipairs({ { normals = true }, { normals = true, closed = true, inside = "below" } }) do
          local expected = mc.marching_cubes(data, 0, options)
          assert.is_true(#expected.faces > 1000)
          assert.is_nil(topology.difference(expected, mc.marching_cubes(data:to(device), 0, options)))
        end
      end
    end
  end)
end)
