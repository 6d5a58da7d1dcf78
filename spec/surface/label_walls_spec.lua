-- label_meshes with `smooth` or `simplify`.
local C = require("mooncube.core.native").C
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local judge = require "spec.support.answers.judge"
local mc = require "mooncube"
local topology = require "spec.support.answers.topology"

local ATLAS = "/usr/share/mricron/templates/aal.nii.gz"
local MIRRORED = { { 0, -2, 0.5, 3 }, { -1, 0, 0, -4 }, { 0, 0.25, 1.5, 7 }, { 0, 0, 0, 1 } }

-- The triangles that no other part has the other way round, as one mesh.
local function outside_of(parts)
  local numbers, points, open = {}, {}, {}
  local function key(a, b, c) return a < b and a < c and table.concat({ a, b, c }, " ") or key(b, c, a) end
  for _, part in pairs(parts) do
    local own = {}
    for n, point in ipairs(part.vertices:totable()) do
      local name = ("%a %a %a"):format(unpack(point))
      if not numbers[name] then points[#points + 1], numbers[name] = point, #points + 1 end
      own[n] = numbers[name]
    end
    for _, face in ipairs(part.faces:totable()) do
      local a, b, c = own[face[1]], own[face[2]], own[face[3]]
      assert(not open[key(a, b, c)], "two parts are on one side of a triangle")
      if open[key(a, c, b)] then open[key(a, c, b)] = nil else open[key(a, b, c)] = { a, b, c } end
    end
  end
  local faces = {}
  for _, face in pairs(open) do faces[#faces + 1] = face end
  return mc.mesh(points, faces)
end

local function count_faces(parts)
  local count = 0
  for _, part in pairs(parts) do count = count + #part.faces end
  return count
end

local function assert_volumes_kept(data, options, context)
  for label, part in pairs(mc.label_meshes(data, options)) do
    assert.is_true(part:check().printable, context)
    assert.near(1, part:volume() / data:eq(label):sum():item(), 0.03, context)
  end
end

describe("labels with shared walls", function()
  devices.each(function(device)
    local function sample(side, formula)
      return mc.sample(formula, { shape = side, min = 0, max = side - 1, device = device }).data:astype("int16")
    end
    local function onion()
      return sample(27, function(x, y, z)
        return mc.maximum(0, 3 - ((((x - 13) ^ 2 + (y - 13) ^ 2 + (z - 13) ^ 2):sqrt() + 2.5) / 5):floor())
      end)
    end

    it("makes printable parts of random labels, which meet exactly and hold their samples", function()
      for seed = 1, 16 do
        local context, least = "seed " .. seed, seed % 2
        local data = mc.random.integers({ 4, 3, 4 }, { seed = seed, min = least, max = 1 + seed % 7, device = device })
        data = data:permute(({ { 1, 2, 3 }, { 2, 1, 3 }, { 3, 1, 2 } })[seed % 3 + 1])
        local affine = seed % 4 < 2 and MIRRORED or mc.eye(4):totable()
        local simplify = seed > 12 and 0.5 or nil
        local parts = mc.volume(data, { affine = affine }):label_meshes({ smooth = 3 * seed, simplify = simplify })
        for _, label in ipairs(data:unique():totable()) do
          if label ~= 0 then judge.assert_printable(parts[label], context) end
        end
        local outside = judge.assert_printable(outside_of(parts), context)
        if least > 0 then assert.same({ 1, 2 }, { outside.pieces, outside.euler }, context) end
        if not simplify and seed % 4 >= 2 then
          local places = mc.stack({ mc.unravel_index(data:ge(0):find(), data.shape) }, 2):astype("float64") - 1
          for label, part in pairs(parts) do
            local inside = mc.bvh(part):winding(places):gt(0.5)
            assert.same(data:flatten():eq(label):totable(), inside:totable(), context)
          end
        end
      end
    end)

    it("is sound for thousands of ways that four labels can fill a cell", function()
      local count = 4 ^ 7
      local numbers = mc.arange(0, count - 1, 1, { device = device }):reshape({ count, 1 })
      local digits = (numbers / mc.array({ 1, 4, 16, 64, 256, 1024, 4096, 1 }, { device = device })):floor() % 4
      local data = mc.zeros({ count, 3, 2, 2 }, { dtype = "uint8", device = device })
      data:slice({}, { 1, 2 }):assign(digits:reshape({ count, 2, 2, 2 }))
      local picked = data:slice({ 1, -1, 7 })
      local parts = picked:reshape({ 3 * picked.shape[1], 2, 2 }):label_meshes({ smooth = 8 })
      assert.equal(3, #parts)
      for _, part in ipairs(parts) do assert.is_true(part:check().printable) end
    end)

    it("keeps the volumes of parts that are five samples thick", function()
      local function blocks(x, y, z) return 1 + (x / 5):floor() + 2 * (y / 5):floor() + 4 * (z / 5):floor() end
      local function checkers(x, y, z) return ((x / 5):floor() + (y / 5):floor() + (z / 5):floor()) % 2 end
      local cube = mc.ones({ 5, 5, 5 }, { device = device })
      for n, data in ipairs({ cube, onion(), sample(10, blocks), sample(15, checkers) }) do
        assert_volumes_kept(data, { smooth = 16 }, n)
        assert_volumes_kept(data, { smooth = 300 }, n)
        assert_volumes_kept(data, { smooth = 16, simplify = 0.02 }, n)
        assert_volumes_kept(data, { simplify = 0.1 }, n)
      end
    end)

    it("removes staircases", function()
      local function roughness(options)
        local radii = (onion():label_meshes(options)[1].vertices - 13):length()
        return radii:take(radii:gt(10):find()):std():item()
      end
      assert.is_true(roughness({ smooth = 16 }) < roughness({}) / 2.5)
    end)

    it("keeps single samples and threads", function()
      local data = mc.ones({ 7, 7, 20 }, { device = device })
      data:slice({ 4, 7 }):assign(2)
      data:slice(2, 2):assign(3)
      data:set(4, 5, 5, 4)
      data:set(6, 5, 9, 5)
      local parts = data:label_meshes({ smooth = 100 })
      for label, volume in pairs({ [3] = 20, [4] = 1, [5] = 1 }) do
        judge.assert_printable(parts[label])
        assert.near(1, parts[label]:volume() / volume, 0.4)
      end
    end)

    it("simplifies all parts together to a fraction, a count or an error", function()
      local data = onion()
      local full = data:label_meshes({ smooth = 10 })
      assert.near(0.2, count_faces(data:label_meshes({ smooth = 10, simplify = 0.2 })) / count_faces(full), 0.02)
      assert.near(1500, count_faces(data:label_meshes({ smooth = 10, simplify = { triangles = 1500 } })), 150)
      local near = data:label_meshes({ smooth = 10, simplify = { error = 0.1 } })
      assert.is_true(count_faces(near) < count_faces(full) / 2)
      for label, part in pairs(near) do
        assert.is_true(mc.bvh(part):closest(full[label].vertices):max():item() <= 0.1)
      end
      assert.equal(1, judge.assert_printable(outside_of(near)).pieces)
    end)

    it("keeps each part within an error of itself, however near its neighbours are", function()
      for seed, bound in pairs({ [2] = 0.2, [3] = 1, [9] = 0.03 }) do
        local noise = mc.volume(mc.random.uniform({ 12, 12, 12 }, { seed = seed, device = device }))
        local data = ((noise:smooth(0.4 + seed % 3 * 0.3).data - 0.45) * 20):floor():clamp(0, 4)
        local full = data:label_meshes({ smooth = 10 })
        local near = data:label_meshes({ smooth = 10, simplify = { error = bound } })
        assert.is_true(count_faces(near) < count_faces(full))
        for label, part in pairs(near) do
          for from, to in pairs({ [part] = full[label], [full[label]] = part }) do
            assert.is_true(mc.bvh(to):closest(from.vertices):max():item() <= bound, "seed " .. seed)
          end
        end
      end
    end)

    it("gives the bits of one thread of the CPU, as a job too", function()
      local blobs = mc.volume(mc.random.uniform({ 30, 31, 70 }, { seed = 1, device = "cpu" })):smooth(1.5).data
      local before = mc.set_threads(1)
      finally(function() mc.set_threads(before) end)
      local cases = {
        uint8 = {}, float32 = { index_base = 2 ^ 31 }, int64 = { smooth = 10 }, int16 = { smooth = 3, simplify = 0.7 },
        int32 = { smooth = 3, simplify = { error = 0.3 } },
      }
      for dtype, options in pairs(cases) do
        local data = ((blobs - 0.49) * 40):floor():clamp(0, 4):astype(dtype):slice({ 1, options.simplify and 6 or 30 })
        mc.set_threads(1)
        local expected = data:label_meshes(options)
        mc.set_threads(5)
        options.async = true
        local found = data:to(device):label_meshes(options):wait()
        assert.is_true(#expected >= 2 and #expected == #found)
        for label, part in pairs(expected) do assert.is_nil(topology.difference(part, found[label]), dtype) end
      end
    end)

    it("stops when interrupted", function()
      local data = onion():eval()
      finally(C.mc_clear_interrupt)
      C.mc_interrupt()
      fails("interrupted", mc.label_meshes, data, { smooth = 1e12 })
    end)
  end)

  it("keeps names, colours, the frame and the index base", function()
    local scan = mc.volume(mc.ones({ 2, 2, 2 }), { frame = "LPS", unit = "mm" })
    scan.labels = { { name = "bone", color = { 1, 2, 3 } } }
    local part = scan:label_meshes({ smooth = 2, index_base = 0 })[1]
    assert.same({ "bone", { 1, 2, 3 }, "LPS", "mm" }, { part.name, part.color, part.frame, part.unit })
    assert.equal(0, part.faces:min():item())
    assert.same({}, mc.zeros({ 3, 3, 3 }):label_meshes({ smooth = 2, simplify = 0.5 }))
  end)

  it("is sound far from the origin, and refuses what float32 cannot hold", function()
    local data = mc.random.integers({ 12, 12, 12 }, { seed = 1, min = 0, max = 3 })
    for _, part in pairs(mc.volume(data, { origin = 65000.3 }):label_meshes({ smooth = 50 })) do
      assert.is_true(part:check().printable)
    end
    fails("too far out", mc.label_meshes, mc.volume(data, { origin = 1e5 }), { smooth = 1 })
  end)

  it("refuses bad options", function()
    local data = mc.ones({ 2, 2, 2 })
    fails("smooth", mc.label_meshes, data, { smooth = -1 })
    fails("above 0 and at most 1", mc.label_meshes, data, { simplify = 2 })
    fails("is needed", mc.label_meshes, data, { simplify = {} })
    fails("triangles", mc.label_meshes, data, { simplify = { triangle = 5 } })
  end)

  it("makes sound parts of an atlas", function()
    if not files.exists(ATLAS) then return pending("needs " .. ATLAS) end
    local middle = mc.load_volume(ATLAS).data:slice({ 50, 65 }, { 80, 95 }, { 45, 60 })
    local parts, simple = middle:label_meshes({ smooth = 20 }), middle:label_meshes({ smooth = 20, simplify = 0.2 })
    assert.is_true(count_faces(parts) > 2000 and count_faces(simple) < count_faces(parts) / 4)
    for label, part in pairs(parts) do
      local before, after = judge.assert_printable(part), judge.assert_printable(simple[label])
      assert.same({ before.pieces, before.genus }, { after.pieces, after.genus })
      assert.near(1, simple[label]:volume() / part:volume(), 0.015)
    end
    judge.assert_printable(outside_of(parts))
    judge.assert_printable(outside_of(simple))
  end)
end)
