-- mc.sdf against distances to points that cover each surface.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local sdf = mc.sdf
local CENTRE, FROM, TO, SIZE = { 0.1, -0.2, 0.15 }, { -0.3, 0.1, -0.4 }, { 0.4, -0.2, 0.3 }, { 1.2, 0.5, 0.8 }
local STEPS = 150

local function vector(list) return mc.array(list, { device = "cpu" }) end

-- The points `place(s, t)` for s and t from 0 to 1.
local function patch(place)
  local s = mc.linspace(0, 1, STEPS, { device = "cpu" })
  return place(s:reshape({ STEPS, 1, 1 }), s:reshape({ STEPS, 1 })):reshape({ STEPS ^ 2, 3 })
end

local AXIS = (vector(TO) - FROM):normalize()
local SIDE = AXIS:cross({ 1, 0, 0 }):normalize()
local X, Y, Z = vector({ 1, 0, 0 }), vector({ 0, 1, 0 }), vector({ 0, 0, 1 })

local function circle(t, u, v) return mc.cos(2 * math.pi * t) * u + mc.sin(2 * math.pi * t) * v end
local function around(t) return circle(t, SIDE, AXIS:cross(SIDE)) end
local function tube() return patch(function(s, t) return mc.lerp(FROM, TO, s) + 0.3 * around(t) end) end
local function share_along(p) return (p - FROM):dot(vector(TO) - FROM) / (vector(TO) - FROM):length() ^ 2 end
local function is_in_tube(p)
  local share = share_along(p)
  return (p - mc.lerp(FROM, TO, share:unsqueeze(-1))):length():lt(0.3):logical_and((share - 0.5):abs():lt(0.5))
end

local SOLIDS = {
  sphere = {
    distance = function(p) return sdf.sphere(p, 0.6, CENTRE) end,
    surface = function()
      return { patch(function(s, t) return CENTRE + 0.6 * circle(s / 2, Z, circle(t, X, Y)) end) }
    end,
    holds = function(p) return (p - CENTRE):length():lt(0.6) end,
  },
  box = {
    distance = function(p) return sdf.box(p, SIZE, CENTRE) end,
    surface = function()
      local faces = {}
      for _, axes in ipairs({ { X, Y, Z }, { Y, Z, X }, { Z, X, Y }, { X, Y, -Z }, { Y, Z, -X }, { Z, X, -Y } }) do
        faces[#faces + 1] = patch(function(s, t) return (s - 0.5) * axes[1] + (t - 0.5) * axes[2] + axes[3] / 2 end)
        faces[#faces] = faces[#faces] * SIZE + CENTRE
      end
      return faces
    end,
    holds = function(p) return ((p - CENTRE) / SIZE):abs():lt(0.5):all(-1) end,
  },
  cylinder = {
    distance = function(p) return sdf.cylinder(p, FROM, TO, 0.3) end,
    surface = function()
      local disc = patch(function(s, t) return 0.3 * s * around(t) end)
      return { tube(), disc + FROM, disc + TO }
    end,
    holds = is_in_tube,
  },
  capsule = {
    distance = function(p) return sdf.capsule(p, FROM, TO, 0.3) end,
    surface = function()
      local dome = patch(function(s, t) return 0.3 * circle(s / 4, AXIS, around(t)) end)
      return { tube(), FROM - dome, TO + dome }
    end,
    holds = function(p) return is_in_tube(p):logical_or(mc.minimum((p - FROM):length(), (p - TO):length()):lt(0.3)) end,
  },
  torus = {
    distance = function(p) return sdf.torus(p, 0.5, 0.3, CENTRE) end,
    surface = function()
      return { patch(function(s, t) return CENTRE + 0.5 * circle(s, X, Y) + 0.3 * circle(t, circle(s, X, Y), Z) end) }
    end,
    holds = function(p) return (p - CENTRE - 0.5 * ((p - CENTRE) * { 1, 1, 0 }):normalize()):length():lt(0.3) end,
  },
  plane = {
    distance = function(p) return sdf.plane(p, { 0.7, -0.3, 0.7 }, 0.2) end,
    surface = function()
      return { patch(function(s, t) return 0.2 * AXIS + (3 * s - 1.5) * SIDE + (3 * t - 1.5) * AXIS:cross(SIDE) end) }
    end,
    holds = function(p) return p:dot(AXIS):lt(0.2) end,
  },
}

local function scattered(count, device)
  return mc.random.uniform({ count, 3 }, { min = -0.8, max = 0.8, seed = count, dtype = "float64", device = device })
end

local function furthest(a, b) return (a - b):abs():max():item() end

local function every_function(p, radius, to)
  local beams = sdf.capsule(sdf.repeated(p, { 0.7, 0, 0.9 }, 2), { 0, -1, 0 }, { 0, 1, 0 }, radius / 2)
  local body = sdf.union(sdf.box(p, SIZE, CENTRE), sdf.torus(p, 0.5, radius), radius)
  body = sdf.subtract(body, sdf.cylinder(p, FROM, to, radius), 0.1)
  body = sdf.intersect(sdf.union(body, sdf.gyroid(p, 1.3, 0.1)), sdf.plane(p, to, 0.4), 0.2)
  return sdf.union(sdf.union(body, beams, 0.05), sdf.shell(sdf.sphere(p, 0.9, to), radius))
end

local each_point = mc.kernel(function(points, radius, to, out)
  local i = mc.tid()
  out[i] = every_function(points[i], radius, to)
end)

devices.each(function(device)
  describe("mc.sdf", function()
    for name, solid in pairs(SOLIDS) do
      it("gives the distance to a " .. name, function()
        local p = scattered(40, "cpu")
        local offsets = mc.concat(solid.surface()) - p:unsqueeze(2)
        local nearest, holds = (offsets * offsets):sum(-1):min(-1):sqrt(), solid.holds(p)
        assert.is_true(holds:any() and not holds:all())
        local got = solid.distance(p:to(device)):to("cpu")
        assert.same(holds:totable(), got:lt(0):totable())
        -- No point of the surface is further than 0.02 from one of those that cover it.
        assert.is_true((nearest - got:abs()):min():item() > -1e-12)
        assert.is_true((nearest * nearest - got * got):max():item() < 0.02 ^ 2 * 2)
        assert.near(got[7], solid.distance(p[7]:totable()), 1e-15)
      end)
    end

    it("makes a gyroid's wall about as thick as asked", function()
      local wall = mc.sample(function(...) return sdf.gyroid({ ... }, 10, 0.8) end,
        { shape = 65, max = 10, device = device })
      local share = wall.data:slice({ 2, -1 }, { 2, -1 }, { 2, -1 }):lt(0):mean():item()
      assert.near(0.8, share * 10 / 3.0915, 0.04) -- the area of the gyroid in a unit cube
    end)

    it("repeats a solid as a union of its copies does", function()
      local p, copies = scattered(300, device) * 4, math.huge
      for i = 0, 2 do
        for k = 0, 1 do copies = sdf.union(copies, sdf.sphere(p, 0.3, { i * 0.8, 0, k * 1.1 })) end
      end
      assert.near(0, furthest(copies, sdf.sphere(sdf.repeated(p, { 0.8, 0, 1.1 }, { 3, 1, 2 }), 0.3)), 1e-14)
      assert.near(0, furthest(sdf.repeated(p, 0.5), (p + 0.25) % 0.5 - 0.25), 1e-14)
    end)

    it("keeps a formula lazy, and in its own type", function()
      for _, point_of in ipairs({ mc.vec, function(...) return { ... } end }) do
        local before = mc.stats().live_bytes
        local field = mc.sample(function(x, y, z)
          local distance = every_function(point_of(x, y, z), 0.2, TO)
          assert.equal("float32", distance.dtype)
          return distance
        end, { shape = 2001, min = -1, max = 1, dtype = "float32", device = device })
        assert.is_true(mc.stats().live_bytes - before < 2 ^ 20)
        assert.near(every_function({ 0.5, 0, -0.25 }, 0.2, TO), field.data:get(1501, 1001, 751), 1e-6)
      end
    end)

    it("has gradients for the point and for every measure", function()
      gradients.check(every_function, scattered(6, device), mc.array(0.2, { device = device }),
        mc.array(TO, { device = device }))
    end)

    it("has finite gradients on axes and at centres, and normals on faces", function()
      local p = mc.array({ { 0, 0, 0 }, { 0, 0, 0.5 }, { 0, 0, 3 }, { 1, 0, 0 }, { 1, 0, 0.5 } }, { device = device })
      local function slopes(distance) return mc.grad(function(q) return distance(q):sum() end)(p) end
      local function box(q) return sdf.box(q, { 2, 2, 4 }) end
      local function rod(q) return sdf.cylinder(q, { 0, 0, -1 }, { 0, 0, 1 }, 1) end
      for _, distance in ipairs({
        box, rod,
        function(q) return sdf.sphere(q, 1) + sdf.torus(q, 1, 0.2) end,
        function(q) return sdf.capsule(q, { 0, 0, 0 }, { 0, 0, 1 }, 1) + sdf.capsule(q, q, q, 1) end,
      }) do
        assert.is_true(slopes(distance):isfinite():all())
      end
      assert.same({ { 1, 0, 0 }, { 1, 0, 0 } }, { slopes(box)[5]:totable(), slopes(rod)[5]:totable() })
      local function corner(q) return sdf.union(sdf.plane(q, { 1, 0, 0 }), sdf.plane(q, { 0, 1, 0 }), 0.5) end
      assert.same({ 0.5, 0.5, 0 }, slopes(corner)[1]:totable())
    end)

    it("gives kernels the same values and gradients #nosanitize", function()
      local points, to = scattered(200, device), mc.array(TO, { device = device })
      local function by_kernel(p, target)
        local out = mc.zeros({ #p }, { dtype = p.dtype, device = device })
        each_point:launch(#p, p, 0.2, target, out)
        return out
      end
      local function by_arrays(p, target) return every_function(p, 0.2, target) end
      assert.near(0, furthest(by_arrays(points, to), by_kernel(points, to)), 1e-14)
      local expected = { mc.grad(gradients.weighted(by_arrays))(points, to) }
      for n, gradient in ipairs({ mc.grad(gradients.weighted(by_kernel))(points, to) }) do
        assert.near(0, furthest(expected[n], gradient), 1e-11)
      end
    end)
  end)
end)

describe("mc.sdf", function()
  it("blends by a parabola within the radius, and not at all beyond it", function()
    local random = Random.new(1)
    for _ = 1, 200 do
      local a, b, radius = random:uniform(-1, 1), random:uniform(-1, 1), random:uniform(0, 1)
      local bulge = math.max(radius - math.abs(a - b), 0) ^ 2 / (4 * radius)
      assert.near(math.min(a, b) - bulge, sdf.union(a, b, radius), bulge > 0 and 1e-15 or 0)
      assert.near(math.max(a, b) + bulge, sdf.intersect(a, b, radius), bulge > 0 and 1e-15 or 0)
      assert.equal(sdf.intersect(a, -b, radius), sdf.subtract(a, b, radius))
    end
    assert.same({ 2, math.huge, 2 },
      { sdf.union(math.huge, 2, 1), sdf.union(math.huge, math.huge, 1), sdf.union(2, 2, mc.array(0)):item() })
  end)

  it("takes a capsule of no length as a ball, and integers as reals", function()
    assert.equal(4, sdf.capsule({ 1, 4, 5 }, { 1, 1, 1 }, { 1, 1, 1 }, 1))
    assert.same({ 199 }, sdf.sphere(mc.array({ { 0, 120, 160 } }, { dtype = "uint8" }), 1):totable())
  end)

  it("names what is wrong", function()
    local p = mc.zeros({ 4, 3 })
    fails("sphere: expected points of shape {..., 3}", sdf.sphere, mc.zeros({ 4, 2 }), 1)
    fails("sphere: the radius must be a number, got a table", sdf.sphere, p, { 0, 0, 0 }, 1)
    fails("capsule: the radius must be a number, got nil", sdf.capsule, p, FROM, TO)
    fails("box: the size must be 0 or more, got -1", sdf.box, p, { 1, -1, 1 })
    fails("plane: the normal has no length", sdf.plane, p, { 0, 0, 0 })
    fails("gyroid: the period must be above 0", sdf.gyroid, p, 0)
    fails("union: it takes two solids and one blend radius", sdf.union, p, p, p)
    fails("repeated: the count must be a whole number", sdf.repeated, p, 1, 2.5)
  end)
end)
