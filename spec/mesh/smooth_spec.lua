local C = require("mooncube.core.native").C
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local judge = require "spec.support.answers.judge"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local topology = require "spec.support.answers.topology"

local VESSELS = files.shared("volumes/nifti/CT_AVM.nii.gz")

local function assert_stays_sound(mesh, iterations, context)
  local smooth = mesh:smooth(iterations)
  assert.equal(mesh:check().cavities, judge.assert_printable(smooth, context).cavities, context)
  assert.equal("vertices", topology.difference(mesh, smooth), context)
  local after = smooth:components()
  for n, piece in ipairs(mesh:components()) do assert.near(1, after[n]:volume() / piece:volume(), 0.0101, context) end
  return smooth
end

local function spread_of_radii(vertices) return vertices:length():std():item() end

-- Taubin's filter, with the usual steps of 0.5 and -0.53.
local function by_taubin(mesh, iterations)
  local from, to, points = mesh.faces:flatten(), mesh.faces:take({ 2, 3, 1 }, 2):flatten(), mesh.vertices
  local counts = mc.zeros_like(points):put(from, 1, { add = true })
  for step = 1, 2 * iterations do
    local means = mc.zeros_like(points):put(from, points:take(to), { add = true }) / counts
    points = (points + (means - points) * (step % 2 == 1 and 0.5 or -0.53)):eval()
  end
  return points
end

describe("a mesh's smooth", function()
  devices.each(function(device)
    local function ball(radius)
      local grid = { shape = 2 * radius + 3, min = -radius - 1, max = radius + 1, device = device }
      return mc.sample(function(x, y, z) return (x * x + y * y + z * z):le(radius ^ 2) end, grid)
        :marching_cubes(0.5, { normals = true })
    end
    local function noise(side, level, seed, closed)
      local samples = mc.random.uniform({ side, side, side }, { seed = seed, device = device })
      return samples:marching_cubes(level, { closed = closed })
    end

    it("keeps a small ball round and of its volume, however long", function()
      local rough = ball(5)
      for _, iterations in ipairs({ 1, 100, 500, 5000 }) do
        local smooth = rough:smooth(iterations)
        assert.near(1, smooth:volume() / rough:volume(), 0.001)
        assert.is_true(smooth:check().printable and spread_of_radii(smooth.vertices) < spread_of_radii(rough.vertices))
        assert.is_true(smooth.normals:dot(smooth.vertices):min():item() > 3)
      end
    end)

    it("removes a staircase at least as well as Taubin's filter", function()
      local rough = ball(12)
      for _, iterations in ipairs({ 1, 3, 10, 25 }) do
        local expected = spread_of_radii(by_taubin(rough:to("cpu"), iterations))
        assert.is_true(spread_of_radii(rough:smooth(iterations).vertices) <= expected, iterations)
      end
    end)

    it("spares a rod one sample wide, alone or on a block", function()
      for _, block in ipairs({ 0, 1 }) do
        local samples = mc.zeros({ 9, 9, 30 }, { device = device })
        samples:slice({}, {}, { 1, 6 }):assign(block)
        samples:slice(5, 5):assign(1)
        local rough = samples:marching_cubes(0.5, { closed = true })
        for _, iterations in ipairs({ 10, 500 }) do
          local smooth = rough:smooth(iterations)
          assert.near(1, smooth:volume() / rough:volume(), 0.01)
          for _, point in ipairs(smooth.vertices:totable()) do
            local radius = math.sqrt((point[1] - 4) ^ 2 + (point[2] - 4) ^ 2)
            if point[3] > 10 and point[3] < 26 then assert.near(0.5, radius, 0.1) end
          end
          assert.near(29.5, select(2, smooth:bounds())[3], 0.25)
        end
      end
    end)

    it("keeps noise sound, and each piece's volume", function()
      for seed = 1, 12 do
        assert_stays_sound(noise(6, 0.2 + seed % 4 * 0.2, seed, true), seed % 3 == 0 and 150 or 10, "seed " .. seed)
      end
      for seed = 1, 4 do -- long and thin triangles
        assert_stays_sound(noise(10, 0.5, seed, true):largest():simplify(0.2), 70, "simplified, seed " .. seed)
      end
    end)

    it("neither cuts into specks beside a wall nor passes over them", function()
      local rough, corners, faces = ball(4), meshes.tetrahedron()
      local speck, places = mc.mesh(corners, faces):to(device), rough.vertices:totable()
      for _, size in ipairs({ 0.001, 0.08 }) do
        local all = { rough }
        for n = 1, #places, 7 do
          local x, y, z = unpack(places[n])
          local out = 1.01 + size / 2
          all[#all + 1] = speck:transform({ { size, 0, 0, x * out }, { 0, size, 0, y * out }, { 0, 0, size, z * out } })
        end
        local mesh = mc.merge(all)
        judge.assert_printable(mesh)
        local unguarded = mc.merge({ rough:smooth(), unpack(all, 2) }):check()
        assert.is_false(unguarded.printable)
        assert_stays_sound(mesh, 10, "size " .. size)
      end
    end)

    it("keeps borders in place, and an open surface from crossing itself", function()
      local open = noise(7, 0.5, 1, false)
      local smooth = open:smooth(30)
      local on_border = (open.vertices:eq(0):logical_or(open.vertices:eq(6))):any(2)
      local moved = smooth.vertices:ne(open.vertices):any(2)
      assert.is_false(moved:logical_and(on_border):any())
      assert.is_true(moved:logical_or(on_border):mean():item() > 0.9)
      assert.equal(0, judge.verdict(smooth).crossings)
    end)

    it("gives the same shape at any scale, and takes unsound meshes", function()
      local rough = ball(3)
      for _, scale in ipairs({ 2 ^ -80, 2 ^ 80 }) do
        local scaled = mc.mesh(rough.vertices * scale, rough.faces):smooth()
        assert.is_true((scaled.vertices / scale - rough:smooth().vertices):abs():max():item() < 1e-4)
      end
      local overlapping = mc.merge({ rough, rough:transform({ { 1, 0, 0, 2.3 }, { 0, 1, 0, 0.4 }, { 0, 0, 1, 0.2 } }) })
      assert.is_true(overlapping:smooth():area() < 0.99 * overlapping:area())
      local points = mc.random.uniform({ 5, 3 }, { seed = 1, dtype = "float32", device = device })
      local odd = mc.mesh(points, { { 1, 1, 1 }, { 2, 3, 3 } })
      assert.same(points[5]:totable(), odd:smooth(3).vertices[5]:totable())
      assert.is_nil(topology.difference(rough, rough:smooth(0)))
    end)

    it("gives the bits of one thread of the CPU, as a job too", function()
      local mesh = noise(24, 0.5, 2, true):simplify(0.5)
      local before = mc.set_threads(1)
      finally(function() mc.set_threads(before) end)
      local expected = mesh:to("cpu"):smooth(25)
      mc.set_threads(5)
      assert.is_nil(topology.difference(expected, mesh:smooth(25, { async = true }):wait()))
    end)

    it("stops when it is cancelled or interrupted", function()
      local rough = ball(5)
      local running = rough:smooth(1e12, { async = true })
      running:cancel()
      fails("cancelled", running.wait, running)
      finally(C.mc_clear_interrupt)
      C.mc_interrupt()
      fails("interrupted", rough.smooth, rough, 1e12)
    end)
  end)

  it("keeps a scan's vessels sound", function()
    if not VESSELS then return pending("needs the shared volumes") end
    local vessels = mc.load_volume(VESSELS).data:slice({ 100, 160 }, { 100, 160 }, { 50, 100 })
    local rough = vessels:marching_cubes(150, { closed = true })
    assert.is_true(#rough.faces > 10000 and rough:smooth(50):check().printable)
    assert_stays_sound(vessels:slice({}, {}, { 1, 6 }):marching_cubes(150, { closed = true }), 10)
  end)
end)
