local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local SKEWED = { { 0, 0.5, 0.1, 30 }, { 2, 0, 0, -4 }, { 0.3, 0, 1.5, 7 } } -- it also mirrors
local IDENTITY = { { 1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 } }

-- A loss that the order of the vertices does not change, for arrays and for Lua numbers.
local function cost(x, y, z) return mc.sin(x * 0.7 + y * 0.4 - z * 0.9) end
local function loss(mesh)
  local v = mesh.vertices:astype("float64")
  return cost(v:slice({}, 1), v:slice({}, 2), v:slice({}, 3)):sum()
end

-- The same in plain Lua and float64, for a closed surface, which has a vertex on every crossed edge.
local function reference_loss(values, shape, level, options, affine)
  local mask, margin, total = options.mask and options.mask:flatten():totable(), options.margin or 1 / 1024, 0
  local function sample(p)
    for axis = 1, 3 do
      if p[axis] < 0 or p[axis] >= shape[axis] then return 0 / 0 end
    end
    local place = (p[1] * shape[2] + p[2]) * shape[3] + p[3] + 1
    return (not mask or mask[place]) and values[place] or 0 / 0
  end
  local function is_inside(value) return options.inside and value < level or not options.inside and value >= level end
  local function add_edge(p, axis)
    local a = sample(p)
    p[axis] = p[axis] + 1
    local b = sample(p)
    if is_inside(a) == is_inside(b) or not options.closed and (a ~= a or b ~= b) then return end
    local share = math.abs(a - b) < math.huge and math.min(math.max((level - a) / (b - a), margin), 1 - margin) or 0.5
    p[axis] = p[axis] - 1 + share
    local world = {}
    for n, row in ipairs(affine) do world[n] = row[1] * p[1] + row[2] * p[2] + row[3] * p[3] + row[4] end
    total = total + math.sin(world[1] * 0.7 + world[2] * 0.4 - world[3] * 0.9)
  end
  for i = -1, shape[1] do
    for j = -1, shape[2] do
      for k = -1, shape[3] do
        for axis = 1, 3 do add_edge({ i, j, k }, axis) end
      end
    end
  end
  return total
end

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end
  local function noise(shape, seed) return mc.random.normal(shape, { seed = seed or 1, device = device }) end
  local function assert_close(expected, actual, tolerance)
    assert.same(expected.shape, actual.shape)
    assert.is_true(actual:allclose(expected, { rtol = tolerance, atol = tolerance }))
  end

  local function compare(field, level, options, affine)
    local function extract(data, height)
      return mc.marching_cubes(affine and mc.volume(data, { affine = affine }) or data, height, options)
    end
    local plain, shape = extract(field, level), field.shape
    local by_field, by_level = mc.grad(function(data, height)
      local mesh = extract(data, height)
      assert.equal(plain.vertices:tobytes(), mesh.vertices:stop_gradient():tobytes())
      assert.equal(plain.faces:tobytes(), mesh.faces:tobytes())
      return loss(mesh)
    end)(field, array(level))
    local values = field:astype("float64"):flatten():totable()
    local function at(height) return reference_loss(values, shape, height, options, affine or IDENTITY) end
    local function assert_slope(actual, above, below)
      local expected = (above - below) / 2e-7
      assert.near(expected, actual, (field.dtype == "float16" and 2e-3 or 1e-4) * (1 + math.abs(expected)))
    end
    assert.near(at(level), loss(plain):item(), 1e-3)
    assert_slope(by_level:item(), at(level + 1e-7), at(level - 1e-7))
    for place, actual in ipairs(by_field and by_field:flatten():totable() or {}) do
      local value, moved = values[place], {}
      for n, step in ipairs({ 1e-7, -1e-7 }) do
        values[place] = value + step
        moved[n] = at(level)
      end
      values[place] = value
      assert_slope(actual, moved[1], moved[2])
    end
  end

  describe("the gradient of marching cubes", function()
    it("matches differences of a plain formula, with every option", function()
      local field, mask = noise({ 3, 4, 3 }), noise({ 3, 4, 3 }, 2):gt(-0.8)
      compare(field, 0.1, {})
      compare(field, 0.1, { inside = "below", index_base = 0, normals = true }, SKEWED)
      compare(field, -0.2, { closed = true, margin = 0.3 }, SKEWED)
      compare(field, 0.1, { closed = true, inside = "below", mask = mask })
      compare(field, 0.1, { margin = 0.5 })
      compare(field, 100, {})
      compare(field:slice({ 1, 1 }), 0, { closed = true })
      compare(field:copy():set(2, 2, 2, 0 / 0):set(1, 3, 2, 1 / 0):set(3, 1, 1, -1 / 0), 0.1, { closed = true })
    end)

    it("takes any layout and type", function()
      local field = noise({ 3, 4, 3 })
      compare(field:permute({ 3, 1, 2 }):flip(2), 0.1, {}, SKEWED)
      compare(noise({ 23, 4, 2 }):slice({}, { 1, 4, 2 }), 0.1, {})
      compare(mc.sin(noise({ 3, 1, 1 }) + noise({ 4, 1 }, 2) * noise({ 3 }, 3)), 0.1, { closed = true })
      for _, dtype in ipairs({ "float32", "float16" }) do compare(field:astype(dtype), 0.125, {}) end
      for _, dtype in ipairs({ "uint8", "int16", "int64", "uint64" }) do
        compare((field * 5 + 20):astype(dtype), 20.3, { closed = true })
      end
      compare(field:gt(0), 0.3, {})
    end)

    it("skips the cells that a mask or NaN takes out of an open surface", function()
      local field, mask = noise({ 4, 3, 3 }), mc.ones({ 4, 3, 3 }, { device = device })
      mask:slice(4):assign(0)
      local open = mc.grad(function(data) return loss(mc.marching_cubes(data, 0)) end)
      local expected = open(field:slice({ 1, 3 })):pad({ { 0, 1 }, { 0, 0 }, { 0, 0 } })
      assert_close(expected, open(mask:where(field, 0 / 0)), 1e-12)
      local by_field, by_mask = mc.grad(function(data, kept)
        return loss(mc.marching_cubes(data, 0, { mask = kept }))
      end)(field, mask)
      assert_close(expected, by_field, 1e-12)
      assert.is_false(by_mask:any())
    end)

    -- Four vertices at x = (level - low) / (high - low).
    local function level_slope(low, high, dtype, level, origin)
      local field = array({ { { low } }, { { high } } }, dtype):broadcast({ 2, 2, 2 })
      return mc.grad(function(height)
        return mc.marching_cubes(mc.volume(field, { origin = origin }), height).vertices:sum() / 4
      end)(mc.array({ level }, { device = "cpu" })):item()
    end

    it("holds at the default margin, and copes with huge values", function()
      assert.near(1, level_slope(0, 1, "float64", 0.01), 1e-15) -- a GPU adds the samples' shares in any order
      assert.equal(0, level_slope(0, 1, "float64", 0.0005))
      assert.equal(0, level_slope(0, 1, "float64", 0.01, 1e5))
      assert.near(1, level_slope(-1e308, 1e308, "float64", 1e307) * 1e308 * 2, 1e-9)
      assert.equal(1 / 8, level_slope(2LL ^ 60 - 3, 2LL ^ 60 + 5, "int64", 2 ^ 60))
      assert.equal(0, level_slope(1000, 1001, "float16", 1000.1)) -- the level rounds onto the sample
    end)

    it("reaches a formula's parameters, and nests", function()
      local function volume_of(radius)
        local ball = mc.sample(function(x, y, z) return mc.sqrt(x * x + y * y + z * z) - radius end,
          { shape = 40, min = -1, max = 1, device = device })
        return mc.marching_cubes(ball, 0, { inside = "below" }):volume()
      end
      assert.near(4 * math.pi * 0.7 ^ 2, mc.grad(volume_of)(array(0.7)):item(), 0.05)

      -- With a loss that is linear in the vertices, their rounding does not show in the first gradient.
      local first = mc.grad(gradients.weighted(function(data, level)
        return mc.marching_cubes(mc.volume(data, { affine = SKEWED }), level, { closed = true }).vertices
      end))
      local field = noise({ 2, 3, 2 }):set(1, 1, 1, 0 / 0)
      gradients.check(first, field, array(0.1))
      assert.is_true(mc.check_grad(function(data, level)
        local by_field, by_level = mc.grad(function(...) return loss(mc.marching_cubes(...)) end)(data, level)
        return mc.sin(by_field):sum() + by_level
      end, noise({ 2, 3, 2 }), array(0.1)))
    end)

    it("fills out again and again, and sees the field and the mask as they were", function()
      local field, mask = noise({ 3, 3, 3 }), noise({ 3, 3, 3 }, 2):gt(-1)
      local function twice(data, out)
        local options = { out = out, mask = mask, closed = true }
        local first = loss(mc.marching_cubes(data, 0, options))
        local second = mc.marching_cubes(data, 0.3, options)
        assert.is_true(not out or rawequal(out, second))
        local total = first + loss(second)
        return total + loss(mc.marching_cubes(field, 0.2, options))
      end
      local expected, out = mc.grad(twice)(field), mc.marching_cubes(field, 0.5)
      local _, backward = mc.vjp(function(data) return twice(data, out) end, field)
      mc.marching_cubes(field:assign(field + 1), 0, { out = out, mask = mask:assign(true) })
      collectgarbage()
      assert_close(expected, backward(1), 1e-12)
    end)

    it("raises for normals", function()
      local field = noise({ 3, 3, 3 })
      local function normals(data) return mc.marching_cubes(data, 0, { normals = true }).normals:sum() end
      assert.error_matches(function() mc.grad(normals)(field) end, "normals have no gradient")
    end)

    it("raises for the volume of an open surface", function()
      assert.error_matches(function()
        mc.grad(function(data) return mc.marching_cubes(data, 0):volume() end)(noise({ 3, 3, 3 }))
      end, "volume: the mesh is not closed")
    end)
  end)

  describe("a mesh under a gradient", function()
    local FACES = { { 1, 3, 2 }, { 1, 2, 4 }, { 1, 4, 3 }, { 2, 3, 4 } }
    local CORNERS = { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 2, 0 }, { 0, 0, 3 } }

    it("gives area and volume as arrays", function()
      local value, by_volume = mc.value_and_grad(function(v) return mc.mesh(v, FACES):volume() end)(array(CORNERS))
      assert.near(1, value:item(), 1e-12)
      assert_close(array({ { -1, -1 / 2, -1 / 3 }, { 1, 0, 0 }, { 0, 1 / 2, 0 }, { 0, 0, 1 / 3 } }), by_volume, 1e-6)
      local function area(v) return mc.mesh(v, { { 0, 1, 2 }, { 0, 3, 3 } }, { index_base = 0 }):area() end
      local size, by_area = mc.value_and_grad(area)(array(CORNERS))
      assert.near(1, size:item(), 1e-12)
      assert_close(array({ { -1, -0.5, 0 }, { 1, 0, 0 }, { 0, 0.5, 0 }, { 0, 0, 0 } }), by_area, 1e-6)
      assert.is_true(mc.check_grad(function(v) return mc.sin(mc.grad(area)(v)):sum() end, noise({ 4, 3 })))
      assert.is_false(mc.grad(function(data) return mc.marching_cubes(data, 9):area() end)(noise({ 2, 2, 2 })):any())
    end)

    it("follows transform, for the vertices and the matrix", function()
      local function moved(v, matrix) return loss(mc.mesh(v, FACES, { normals = CORNERS }):transform(matrix)) end
      assert.is_true(mc.check_grad(moved, noise({ 4, 3 }), array(SKEWED)))
      assert.is_true(mc.check_grad(moved, noise({ 4, 3 }), SKEWED))
      local mesh = mc.mesh(array(CORNERS), FACES, { normals = CORNERS })
      assert.error_matches(function()
        mc.grad(function(matrix) return mesh:transform(matrix).normals:sum() end)(array(SKEWED))
      end, "normals have no gradient")
    end)

    it("follows largest and components", function()
      local vertices = mc.concat({ array(CORNERS), array(CORNERS) * 2 + 10 })
      local faces = mc.concat({ array(FACES), array(FACES) + 4 })
      local ones = mc.ones({ 4, 3 }, { device = device })
      assert_close(mc.concat({ ones * 2, ones * 3 }), mc.grad(function(v)
        local mesh = mc.mesh(v, faces, { normals = v * 2 })
        local largest = mesh:largest()
        assert.is_true(largest:is_closed())
        return largest.vertices:take(largest.faces):sum() + mesh:components()[2].normals:sum()
      end)(vertices), 0)
    end)

    it("raises where no gradient can follow", function()
      for name, argument in pairs({ smooth = 1, simplify = 0.5, bounds = false, save = "no.ply", render = "no.png" }) do
        assert.error_matches(function()
          mc.grad(function(v) return mc[name](mc.mesh(v, FACES), argument) end)(array(CORNERS))
        end, name .. ": a gradient is being taken through the mesh.*stop_gradient")
      end
      assert.same({ 2, 2, 2 }, mc.grad(function(v)
        return v:sum() * select(2, mc.stop_gradient(mc.mesh(v, FACES)):bounds())[2]
      end)(array(CORNERS))[1]:totable())
    end)
  end)
end)
