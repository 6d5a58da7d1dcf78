-- method = "trilinear" has the topology of the trilinear field.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local ffi = require "ffi"
local fields = require "spec.support.fields"
local judge = require "spec.support.answers.judge"
local mc = require "mooncube"
local topology = require "spec.support.answers.topology"

local TRILINEAR = { method = "trilinear" }

-- The regions of one sign among n^3 points of a cell, or among those on its faces. The field is linear along each
-- axis, so neighbours of one sign are truly joined, and too coarse a sampling can only find too many.
local function count_regions(cell, n, on_faces)
  local signs, stack = ffi.new("int8_t[?]", (n + 2) ^ 3), ffi.new("int32_t[?]", n ^ 3)
  local steps = { [0] = 1, -1, n + 2, -n - 2, (n + 2) ^ 2, -(n + 2) ^ 2 }
  local function mix(a, b, at) return a + (b - a) * (at - 1) / (n - 1) end
  for x = 1, n do
    for y = 1, n do
      local low = mix(mix(cell[1], cell[5], x), mix(cell[3], cell[7], x), y)
      local high = mix(mix(cell[2], cell[6], x), mix(cell[4], cell[8], x), y)
      for z = 1, n, on_faces and x > 1 and x < n and y > 1 and y < n and n - 1 or 1 do
        signs[(x * (n + 2) + y) * (n + 2) + z] = mix(low, high, z) >= 0 and 1 or -1
      end
    end
  end
  local regions = 0
  for seed = 0, (n + 2) ^ 3 - 1 do
    local sign, top = signs[seed], 0
    if sign ~= 0 then
      regions, stack[0], signs[seed] = regions + 1, seed, 0
      while top >= 0 do
        local at = stack[top]
        top = top - 1
        for way = 0, 5 do
          local beside = at + steps[way]
          if signs[beside] == sign then top, stack[top + 1], signs[beside] = top + 1, beside, 0 end
        end
      end
    end
  end
  return regions
end

-- For each cell, its surface's pieces and rims. The cells are meshed in one row, with NaN between them.
local function shapes_of(cells, device)
  local values, shapes = {}, {}
  for number, cell in ipairs(cells) do
    for corner = 1, 12 do values[#values + 1] = cell[corner] or mc.nan end
    shapes[number] = { pieces = 0, euler = 0 }
  end
  local plain = topology.read(mc.array(values, { device = device }):reshape({ -1, 2, 2 }):marching_cubes(0, TRILINEAR))
  local function shape_at(vertex) return shapes[math.floor(plain.vertices[vertex][1] / 3) + 1] end
  local parents, edges = {}, {}
  local function root(vertex) return parents[vertex] and root(parents[vertex]) or vertex end
  for _, face in ipairs(plain.faces) do
    local shape = shape_at(face[1])
    shape.euler = shape.euler + 1
    for corner = 1, 3 do
      local a, b = face[corner], face[corner % 3 + 1]
      local key = math.min(a, b) * 2 ^ 26 + math.max(a, b)
      shape.euler, edges[key] = shape.euler - (edges[key] and 0 or 1), true
      if root(a) ~= root(b) then parents[root(a)] = root(b) end
    end
  end
  for vertex in ipairs(plain.vertices) do
    local shape = shape_at(vertex)
    shape.euler, shape.pieces = shape.euler + 1, shape.pieces + (parents[vertex] and 0 or 1)
  end
  for number, shape in ipairs(shapes) do
    shapes[number] = { pieces = shape.pieces, rims = 2 * shape.pieces - shape.euler }
  end
  return shapes
end

-- `lift` takes the level a little lower, which is what decides a tie.
local function assert_sampled_shape(cell, shape, lift)
  local lifted = {}
  for corner = 1, 8 do lifted[corner] = cell[corner] + lift end
  for name, on_faces in pairs({ pieces = false, rims = true }) do
    local n = 13
    local found
    repeat
      found, n = count_regions(lifted, n, on_faces) - 1, 3 * n - 2
    until found <= shape[name] or n > 400
    assert.equal(found, shape[name], name .. " of " .. table.concat(cell, ", "))
  end
end

local function turned(cell, order, flips)
  local result = {}
  for corner = 0, 7 do
    local from = 0
    for axis = 1, 3 do
      from = from + bit.band(bit.rshift(bit.bxor(corner, flips), axis - 1), 1) * 2 ^ (order[axis] - 1)
    end
    result[corner + 1] = cell[from + 1]
  end
  return result
end

devices.each(function(device)
  it("tells two discs from a tube", function()
    local discs, tube = { pieces = 2, rims = 2 }, { pieces = 1, rims = 2 }
    assert.same({ discs, tube, discs }, shapes_of({
      { 7, 7, -3, 2, 2, -9, 2, 8 }, { 10, -1, -1, -1, -1, -1, -1, 9 }, { 2, -1, -1, -1, -1, -1, -1, 1 },
    }, device))
  end)

  it("agrees with dense sampling on random cells and small integers, under all 48 symmetries", function()
    local random, tubes = Random.new(1), 0
    for _, is_whole in ipairs({ false, true }) do
      local cells = {}
      for number = 1, 3000 do
        cells[number] = {}
        for corner = 1, 8 do cells[number][corner] = is_whole and random:integer(-3, 3) or random:uniform(-1, 1) ^ 3 end
      end
      local turns, expected = {}, {}
      for number, shape in ipairs(shapes_of(cells, device)) do
        local has_tube = shape.pieces < shape.rims
        if has_tube or number <= 250 then assert_sampled_shape(cells[number], shape, is_whole and 1e-3 or 0) end
        if has_tube then tubes = tubes + 1 end
        for turn = 0, (has_tube and number <= 1500 or number <= 30) and 47 or -1 do
          table.insert(turns, turned(cells[number], fields.ORDERS[turn % 6 + 1], math.floor(turn / 6)))
          table.insert(expected, shape)
        end
      end
      assert.same(expected, shapes_of(turns, device))
    end
    assert.is_true(tubes > 30)
  end)

  it("is printable on noise, and where samples and saddles tie with the level", function()
    local options = { method = "trilinear", closed = true }
    for seed, field in ipairs({
      mc.random.normal({ 7, 6, 6 }, { seed = 1, device = device }) ^ 3,
      mc.random.integers({ 6, 6, 6 }, { seed = 2, min = -2, max = 2, device = device }),
      mc.random.integers({ 6, 6, 6 }, { seed = 3, min = 0, max = 1, device = device }) - 0.5,
    }) do
      judge.assert_printable(field:marching_cubes(0, options), "field " .. seed)
    end
    local noise = mc.random.normal({ 12, 12, 70 }, { seed = 4, device = device }) ^ 3
    assert.is_true(noise:marching_cubes(0, options):check().printable)
  end)

  it("gives a field and its negation the same triangles, and both sides of a level even with ties", function()
    local function inside_out(mesh)
      local plain = topology.read(mesh)
      for _, face in ipairs(plain.faces) do face[2], face[3] = face[3], face[2] end
      return plain
    end
    local noise = mc.random.normal({ 9, 9, 9 }, { seed = 5, device = device }) ^ 3
    assert.equal(topology.triangle_set(topology.read(noise:marching_cubes(0, TRILINEAR))),
      topology.triangle_set(inside_out((-noise):marching_cubes(0, TRILINEAR))))
    local ties = mc.random.integers({ 9, 9, 9 }, { seed = 6, min = -2, max = 2, device = device })
    assert.equal(topology.triangle_set(topology.read(ties:marching_cubes(0, TRILINEAR))),
      topology.triangle_set(inside_out(ties:marching_cubes(0, { method = "trilinear", inside = "below" }))))
  end)

  it("leaves the same gaps in faces that are written past the cache as in wide ones #nosanitize", function()
    local noise = mc.random.normal({ 70, 70, 100 }, { seed = 7, dtype = "float32", device = device }):eval()
    local narrow = noise:marching_cubes(0, { method = "trilinear", index_base = 0 })
    local wide = noise:marching_cubes(0, { method = "trilinear", index_base = 2 ^ 31 })
    assert.is_true(4 * narrow.faces.size > 2 ^ 24)
    assert.is_true((wide.faces - 2 ^ 31):astype("int32"):tobytes() == narrow.faces:tobytes())
  end)

  it("gives the classic mesh where no cell is ambiguous", function()
    local ball = mc.sample(function(x, y, z) return 0.6 - x * x - y * y - z * z end,
      { shape = 12, min = -1, max = 1, device = device })
    assert.is_nil(topology.difference(ball:marching_cubes(0), ball:marching_cubes(0, TRILINEAR)))
  end)

  it("has gradients, also for the vertices inside cells", function()
    local field = (mc.random.normal({ 6, 6, 6 }, { seed = 7, device = device }) ^ 3):eval()
    field = (field + 0.05 * field:sign()):eval()
    field:slice({ 1, 2 }, { 1, 2 }, { 1, 2 }):assign(-1)
    field:set(1, 1, 1, 10)
    field:set(2, 2, 2, 9)
    local edge_vertices = #field:marching_cubes(0).vertices
    local weights = mc.random.normal(field:marching_cubes(0, TRILINEAR).vertices.shape, { seed = 8, device = device })
    assert.is_true(#weights > edge_vertices + 6)
    local function loss(samples) return (samples:marching_cubes(0, TRILINEAR).vertices * weights):sum() end
    local step = 1e-3 * field * mc.random.normal(field.shape, { seed = 9, device = device })
    local difference = (loss(field + step) - loss(field - step)):item() / 2
    assert.near(difference, (mc.grad(loss)(field) * step):sum():item(), 2e-5)
    assert.is_true(math.abs(difference) > 1e-3)
  end)
end)
