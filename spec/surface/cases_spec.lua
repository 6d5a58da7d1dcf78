-- Small inputs whose right mesh is known by hand, each of a kind that other extractors have got wrong.
local bit = require "bit"
local devices = require "spec.support.devices"
local ffi = require "ffi"
local fields = require "spec.support.fields"
local files = require "spec.support.files"
local mc = require "mooncube"
local scenes = require "spec.support.formats.scenes"
local topology = require "spec.support.answers.topology"

local NAN, INF = 0 / 0, math.huge

local function counts(plain) return { #plain.vertices, #plain.faces } end

local function constant(shape, value) return fields.spots(shape, "float32", value, {}) end

local function read_stl(path)
  local bytes, soup = files.read(path), { vertices = {}, faces = {} }
  local corners = ffi.new("float[9]")
  for face = 1, (#bytes - 84) / 50 do
    ffi.copy(corners, bytes:sub(47 + 50 * face, 82 + 50 * face), 36)
    for at = 0, 6, 3 do table.insert(soup.vertices, { corners[at], corners[at + 1], corners[at + 2] }) end
    soup.faces[face] = { 3 * face - 2, 3 * face - 1, 3 * face }
  end
  return soup
end

-- All 4096 sign patterns of a block of 12 samples, side by side with a wall of -1 around each.
local function every_pattern(block, inside)
  local a, b, c = block[1] + 1, block[2] + 1, block[3] + 1
  return fields.new({ 16 * a + 1, 16 * b + 1, 16 * c + 1 }, "float32", function(x, y, z)
    local i, j, k = x % a - 1, y % b - 1, z % c - 1
    if i < 0 or j < 0 or k < 0 then return -1 end
    local pattern = math.floor(x / a) * 256 + math.floor(y / b) * 16 + math.floor(z / c)
    return bit.band(bit.rshift(pattern, (i * block[2] + j) * block[3] + k), 1) == 1 and inside or -1
  end)
end

devices.each(function(device)
  local function verify(field, level, scene)
    scene = scene or {}
    scene.field, scene.level = field, level
    return scenes.verify(scene, device)
  end

  describe("the shape of a surface", function()
    it("wraps a block of 3x3x3 samples", function()
      local plain, mesh = verify(fields.new({ 5, 5, 5 }, "float32", function(x, y, z)
        return math.min(x, y, z) >= 1 and math.max(x, y, z) <= 3 and 1 or -1
      end), 0)
      assert.same({ 54, 104 }, counts(plain))
      assert.is_nil(topology.manifold_defect(plain))
      assert.near(139 / 6, topology.signed_volume(plain), 1e-9)
      assert.same({ { 0.5, 0.5, 0.5 }, { 3.5, 3.5, 3.5 } }, topology.bounds(plain))
      assert.is_true(mesh:is_closed())
      assert.near(139 / 6, mesh:volume(), 1e-9)
      assert.same({ { 0.5, 0.5, 0.5 }, { 3.5, 3.5, 3.5 } }, { mesh:bounds() })
      assert.same({ "float32", "int32" }, { mesh.vertices.dtype, mesh.faces.dtype })
      assert.matches("^" .. device, mesh.vertices.device)
      assert.matches("^" .. device, mesh.faces.device)
    end)

    for _, block in ipairs({ { 3, 2, 2 }, { 2, 3, 2 }, { 2, 2, 3 } }) do
      it("is manifold for every pattern of a block of " .. table.concat(block, "x"), function()
        local mesh = mc.marching_cubes(fields.array(every_pattern(block, 1), device), 0)
        local plain = topology.read(mesh)
        assert.is_true(#plain.vertices > 4095 * 6)
        assert.is_nil(topology.manifold_defect(plain))
        local tied = mc.marching_cubes(fields.array(every_pattern(block, 0), device), 0)
        assert.is_true(tied.faces:tobytes() == mesh.faces:tobytes())
        assert.is_true(select(2, topology.area(topology.read(tied))) > 0)
      end)
    end

    it("follows the face rule in each of the 256 cases of a cell", function()
      local field = fields.new({ 32, 32, 2 }, "float32", function(x, y, z)
        local case = math.floor(x / 2) * 16 + math.floor(y / 2)
        return bit.band(bit.rshift(case, x % 2 + y % 2 * 2 + z * 4), 1) * 3 - 1
      end)
      for _, order in ipairs(fields.ORDERS) do verify(field, 0, { layout = { order = order } }) end
      verify(field, 0, { inside = "below" })
    end)

    it("keeps inside corners apart across a diagonal, whichever side is inside", function()
      local field = fields.spots({ 2, 2, 2 }, "float32", -1, { { 0, 0, 0, 100 }, { 1, 1, 0, 100 } })
      assert.same({ 6, 2 }, counts(verify(field, 0)))
      assert.same({ 6, 4 }, counts(verify(field, 0, { inside = "below" })))
    end)

    it("meshes the last layer of cells on every axis", function()
      for axis = 1, 3 do
        for _, extent in ipairs({ 2, 3, 64, 65 }) do
          local shape = { 3, 3, 3 }
          shape[axis] = extent
          local plain = verify(fields.new(shape, "float32", function(...) return (select(axis, ...)) end), extent - 1.5)
          assert.same({ 9, 8 }, counts(plain))
          assert.equal(4, (topology.area(plain)))
        end
      end
    end)

    it("puts a sample at origin + spacing * offset", function()
      local data = fields.array(fields.spots({ 3, 4, 5 }, "float32", 0, { { 1, 2, 3, 1 } }), device)
      local bare = mc.marching_cubes(data, 0.5)
      assert.same({ { 0.5, 1.5, 2.5 }, { 1.5, 2.5, 3.5 } }, topology.bounds(topology.read(bare)))
      local mesh = mc.marching_cubes(mc.volume(data, { spacing = { 2, 4, 8 }, origin = { 10, 20, -30 } }), 0.5)
      assert.same({ { 11, 26, -10 }, { 13, 30, -2 } }, topology.bounds(topology.read(mesh)))
    end)

    it("faces outward under every mirroring", function()
      for signs = 0, 7 do
        local affine = { { 1, 0, 0, 0 }, { 0, 2, 0, 0 }, { 0, 0, 3, 0 }, { 0, 0, 0, 1 } }
        for axis = 1, 3 do affine[axis][axis] = bit.band(signs, 2 ^ (axis - 1)) > 0 and -axis or axis end
        local field = fields.spots({ 3, 3, 3 }, "float32", 0, { { 1, 1, 1, 1 } })
        local plain = verify(field, 0.5, { affine = affine, normals = true })
        assert.same({ 6, 8 }, counts(plain))
        assert.near(1, topology.signed_volume(plain), 1e-9)
        for _, face in ipairs(plain.faces) do
          for _, vertex in ipairs(face) do
            assert.is_true(topology.dot(plain.normals[vertex], topology.face_normal(plain, face)) > 0)
          end
        end
      end
    end)

    it("gives a ball its area, volume and radial normals", function()
      local ball = fields.new({ 24, 24, 24 }, "float32", function(x, y, z)
        return math.sqrt((x - 11.5) ^ 2 + (y - 11.5) ^ 2 + (z - 11.5) ^ 2) - 10
      end)
      local plain = verify(ball, 0, { inside = "below", normals = true })
      assert.equal(2, #plain.vertices - #plain.faces / 2)
      assert.near(1, topology.area(plain) / (400 * math.pi), 0.01)
      assert.near(1, topology.signed_volume(plain) / (4000 / 3 * math.pi), 0.01)
      for index, v in ipairs(plain.vertices) do
        local radius = { v[1] - 11.5, v[2] - 11.5, v[3] - 11.5 }
        assert.near(1, topology.dot(plain.normals[index], radius) / math.sqrt(topology.dot(radius, radius)), 1e-4)
      end
    end)
  end)

  describe("the border", function()
    it("is open unless closed is asked for", function()
      assert.same({ 0, 0 }, counts(verify(constant({ 2, 2, 2 }, 1), 0.5)))
      local plain = verify(constant({ 2, 2, 2 }, 1), 0.5, { closed = true })
      assert.same({ 24, 44 }, counts(plain))
      assert.near(17 / 3, topology.signed_volume(plain), 1e-9)
      assert.same({ { -0.5, -0.5, -0.5 }, { 1.5, 1.5, 1.5 } }, topology.bounds(plain))
    end)

    it("counts as outside also when inside is below", function()
      assert.same({ 24, 44 }, counts(verify(constant({ 2, 2, 2 }, 0), 0.5, { closed = true, inside = "below" })))
      assert.same({ 0, 0 }, counts(verify(constant({ 2, 2, 2 }, 1), 0.5, { closed = true, inside = "below" })))
    end)

    it("leaves no cell along an axis of length 1, unless closed", function()
      for _, shape in ipairs({ { 1, 4, 4 }, { 4, 1, 4 }, { 4, 4, 1 }, { 1, 1, 9 } }) do
        assert.same({ 0, 0 }, counts(verify(scenes.noise(shape, "float32", 1), 0)))
        assert.is_true(#verify(scenes.noise(shape, "float32", 1), 0, { closed = true }).faces > 0)
      end
      assert.same({ 6, 8 }, counts(verify(constant({ 1, 1, 1 }, 1), 0, { closed = true })))
    end)

    it("gives an empty mesh for an empty grid", function()
      for _, shape in ipairs({ { 0, 4, 4 }, { 4, 0, 4 }, { 4, 4, 0 }, { 0, 0, 0 } }) do
        for _, closed in ipairs({ false, true }) do
          local data = mc.zeros(shape, { dtype = "float32", device = device })
          local mesh = mc.marching_cubes(data, -1, { closed = closed, normals = true })
          assert.same({ { 0, 3 }, { 0, 3 }, { 0, 3 } }, { mesh.vertices.shape, mesh.faces.shape, mesh.normals.shape })
        end
      end
    end)
  end)

  describe("samples equal to the level", function()
    it("are inside, and a whole field of them has no surface", function()
      local field = constant({ 8, 8, 8 }, 2)
      assert.same({ 0, 0 }, counts(verify(field, 2)))
      assert.equal(384, #verify(field, 2, { closed = true }).vertices)
      assert.same({ 0, 0 }, counts(verify(field, 2, { closed = true, inside = "below" })))
    end)

    it("give an STL that welds back to the same closed mesh", function()
      local field = fields.spots({ 4, 4, 3 }, "float32", 0, { { 1, 1, 1, 1 }, { 2, 1, 1, 1 }, { 1, 2, 1, 1 } })
      local path = files.temp_dir() .. "/ties.stl"
      select(2, verify(field, 1)):save(path)
      local welded = topology.weld(read_stl(path))
      assert.same({ 14, 24 }, counts(welded))
      assert.is_nil(topology.manifold_defect(welded))
      assert.is_true(select(2, topology.area(welded)) > 0)
    end)
  end)

  describe("missing samples", function()
    local corner = fields.spots({ 2, 2, 2 }, "float32", -1, { { 0, 0, 0, 1 } })

    it("remove a cell that has any one corner masked out or NaN", function()
      assert.same({ 3, 1 }, counts(verify(corner, 0)))
      assert.same({ 3, 1 }, counts(verify(corner, 0, { mask = fields.spots({ 2, 2, 2 }, "bool", 1, {}) })))
      for index = 0, 7 do
        local x, y, z = index % 2, math.floor(index / 2) % 2, math.floor(index / 4)
        local mask = fields.spots({ 2, 2, 2 }, "bool", 1, { { x, y, z, 0 } })
        assert.same({ 0, 0 }, counts(verify(corner, 0, { mask = mask })))
        local holed = fields.spots({ 2, 2, 2 }, "float32", -1, { { x, y, z, NAN }, { 0, 0, 0, 1 } })
        assert.same({ 0, 0 }, counts(verify(holed, 0)))
        assert.same({ 0, 0 }, counts(verify(holed, 0, { inside = "below" })))
      end
    end)

    it("leave the cells that do not touch them", function()
      local plain = verify(fields.new({ 3, 2, 2 }, "float32", function(x, y, z)
        return x == 2 and y == 0 and z == 0 and NAN or y - 0.5
      end), 0)
      assert.same({ 4, 2 }, counts(plain))
      assert.equal(1, (topology.area(plain)))
    end)

    it("leave no unused vertex on either side of a word's end", function()
      for z = 61, 66 do
        verify(fields.new({ 3, 3, 68 }, "float32", function(i, j, k)
          return i == 1 and j == 1 and k == z and NAN or (i + j + k) % 2 - 0.25
        end), 0)
      end
    end)

    it("become cavities when closed, with walls halfway to them", function()
      local solid = verify(constant({ 3, 3, 3 }, 1), 0, { closed = true })
      local holed = verify(fields.spots({ 3, 3, 3 }, "float32", 1, { { 1, 1, 1, NAN } }), 0, { closed = true })
      assert.near(1 / 6, topology.signed_volume(solid) - topology.signed_volume(holed), 1e-9)
      local mask = fields.spots({ 3, 3, 3 }, "bool", 1, { { 1, 1, 1, 0 } })
      assert.same(holed, (verify(constant({ 3, 3, 3 }, 1), 0, { closed = true, mask = mask })))
    end)

    it("give an empty mesh when they are all there is", function()
      assert.same({ 0, 0 }, counts(verify(constant({ 3, 3, 3 }, NAN), 0, { closed = true, inside = "below" })))
    end)
  end)

  describe("extreme values", function()
    -- Where the surface cuts the edges from a plane of `a` to a plane of `b`, or nil.
    local function cut(dtype, a, b, level, options)
      local field = fields.new({ 2, 2, 2 }, dtype, function(x) return x == 0 and a or b end)
      local first = topology.read(mc.marching_cubes(fields.array(field, device), level, options)).vertices[1]
      return first and first[1]
    end

    it("cut an edge that ends in an infinity halfway", function()
      for _, ends in ipairs({ { INF, -1 }, { 7, -INF }, { -INF, INF } }) do
        assert.equal(0.5, cut("float32", ends[1], ends[2], 0))
      end
      assert.equal(0.5, cut("float32", 1, INF, INF))
      assert.is_nil(cut("float32", 1, -INF, -INF))
    end)

    it("neither overflow nor vanish", function()
      assert.equal(0.25, cut("float32", -2 ^ 126, 3 * 2 ^ 126, 0))
      assert.equal(0.25, cut("float32", -2 ^ -149, 3 * 2 ^ -149, 0))
      assert.equal(0.25, cut("float64", -2 ^ 1022, 3 * 2 ^ 1022, 0))
      assert.equal(0.75, cut("float64", -2 ^ 1023, 2 ^ 1023, 2 ^ 1022))
      assert.equal(0.75, cut("float64", -3 * 2 ^ 1022, 2 ^ 1022, 0))
      assert.near(5 / 6, cut("float64", -3 * 2 ^ 1022, 3 * 2 ^ 1022, 2 ^ 1023), 1e-7)
      assert.equal(0.25, cut("float64", -2 ^ -1074, 3 * 2 ^ -1074, 0))
    end)

    it("count minus zero as zero", function()
      assert.is_nil(cut("float32", -1 / INF, 1, 0))
      assert.is_nil(cut("float16", -1 / INF, 1, 0))
    end)

    it("round the level to a float field's type", function()
      assert.is_true(fields.round(0.7, "float32") < 0.7 and fields.round(0.1, "float16") < 0.1)
      assert.equal(1 - 1 / 1024, cut("float32", 0, 0.7, 0.7))
      assert.equal(1 - 1 / 1024, cut("float16", 0, 0.1, 0.1))
      assert.is_nil(cut("float64", 0, 0.7, 0.7 + 2 ^ -53))
    end)

    it("do not wrap or round a level for integers", function()
      for _, level in ipairs({ 300, -200, 256, 255.5, 0, -0.5, 1e300, -INF, INF }) do
        assert.is_nil(cut("uint8", 0, 255, level))
      end
      assert.equal(0.25, cut("uint8", 0, 1, 0.25))
      assert.equal(1 - 1 / 1024, cut("uint8", 0, 255, 255))
      assert.is_number(cut("uint8", 0, 0, -200, { closed = true }))
      assert.is_nil(cut("uint8", 255, 255, 300, { closed = true }))
    end)

    it("compare 64-bit integers exactly", function()
      local big, top = 0x4000000000000000LL, 0xffffffffffffffffULL
      assert.near(0.5, cut("int64", big - 1, big, 2 ^ 62), 0.5)
      assert.is_nil(cut("int64", big, big + 1, 2 ^ 62))
      assert.near(0.5, cut("int64", big, big + 1, big + 1), 0.5)
      assert.is_nil(cut("int64", big, big + 1, big + 2))
      assert.is_nil(cut("int64", 0, 0x7fffffffffffffffLL, 2 ^ 63))
      assert.is_nil(cut("int64", -1, 1, top))
      assert.near(0.5, cut("uint64", top - 1, top, top), 0.5)
      assert.is_nil(cut("uint64", 0, top, 2 ^ 64))
      assert.is_nil(cut("uint64", 0, top, -1LL))
      assert.equal(0.5, cut("uint64", 0, top, 2 ^ 63))
    end)
  end)
end)
