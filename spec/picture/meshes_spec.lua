local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"

local RED, GREEN, BLUE = { 200, 0, 0 }, { 0, 200, 0 }, { 0, 0, 200 }

local function draw(subject, options)
  local path = files.temp_dir() .. "/a.png"
  options.view, options.size = options.view or "top", options.size or 40
  mc.render(subject, path, options)
  return mc.load_image(path, { device = "cpu" })
end

-- Two triangles that face +z, at a height that may rise along x.
local function sheet(left, right, z, options, slope)
  local rise = (slope or 0) * (right - left) / 2
  return mc.mesh({ { left, -1, z - rise }, { right, -1, z + rise }, { right, 1, z + rise }, { left, 1, z - rise } },
    { { 1, 2, 3 }, { 1, 3, 4 } }, options)
end

local function strongest(pixel) return pixel:argmax():item() end

local function noise(seed)
  local field = mc.random.uniform({ 14, 12, 10 }, { seed = seed, device = "cpu" })
  local surface = mc.marching_cubes(field, 0.5, { closed = true })
  surface.colors = (mc.random.uniform({ #surface.vertices, 4 }, { seed = seed, device = "cpu" }) * 400):astype("uint8")
  return surface
end

describe("render", function()
  after_each(files.clean_up)

  it("covers each pixel by the share of it that the mesh does", function()
    local triangle = mc.mesh({ { 0, 0, 0 }, { 1, 0, 0 }, { 0.3, 1, 0 } }, { { 1, 2, 3 } })
    local cover = draw(triangle, { size = 100, background = "transparent" }):slice({}, {}, 4):astype("float64") / 255
    assert.near(90 * 90 / 2, cover:sum():item(), 20)
    assert.is_true(cover:gt(0):logical_and(cover:lt(1)):sum():item() > 100)
    assert.same({ 1, 0 }, { cover:get(90, 85), cover:get(10, 85) })
  end)

  it("blends the colours of vertices, and gives the parts that have none their own", function()
    local picture = draw(sheet(-1, 1, 0, { colors = { RED, BLUE, BLUE, RED } }), {})
    assert.same({ 1, 3 }, { strongest(picture[20][5]), strongest(picture[20][36]) })
    assert.near(picture:get(20, 10, 1), picture:get(20, 31, 3), 8)
    picture = draw({ sheet(-1, 0, 0), sheet(0, 1, 0) }, {}):astype("float64")
    assert.is_true((picture[20][10] - picture[20][30]):abs():max():item() > 40)
  end)

  it("draws the back of a plain mesh red, on the background that is asked for", function()
    local picture = draw(sheet(-1, 1, 0), { view = "bottom", background = { 1, 2, 3 } })
    assert.same({ 1, { 1, 2, 3 } }, { strongest(picture[20][20]), picture[1][1]:totable() })
    assert.equal(3, strongest(draw(sheet(-1, 1, 0), {})[20][20]))
  end)

  it("puts parts into one frame and unit", function()
    local left = sheet(0, 1, 0, { color = RED, frame = "RAS", unit = "cm" })
    local right = sheet(0, 10, 0, { color = BLUE, frame = "LPS", unit = "mm" })
    local picture = draw({ left, right }, { view = { 0, 0, 1 } })
    assert.same({ 3, 1 }, { strongest(picture[20][4]), strongest(picture[20][37]) })
  end)

  it("hides exactly what a ray meets later", function()
    local surface = mc.marching_cubes(mc.random.uniform({ 12, 12, 12 }, { seed = 3, device = "cpu" }), 0.5)
    local low, high = surface:bounds()
    surface.colors = surface.vertices:slice({}, { 3, 3 }):gt(9.5):where(mc.array(RED), mc.array(BLUE)):astype("uint8")
    local picture = draw(surface, { size = 200, background = "black" }):astype("float64")
    local step = math.max(high[1] - low[1], high[2] - low[2]) / 180
    local y, x = mc.meshgrid((100.5 - mc.arange(1, 200)) * step, (mc.arange(1, 200) - 100.5) * step)
    local origins = mc.stack({ x + (low[1] + high[1]) / 2, y + (low[2] + high[2]) / 2, x * 0 + 20 }, -1)
    local z = 20 - mc.bvh(surface):ray(origins, mc.array({ 0, 0, -1 }))
    local is_red = picture:slice({}, {}, 1):gt(picture:slice({}, {}, 3))
    for is_near, known in pairs({ [true] = z:gt(10), [false] = z:lt(9):logical_and(z:isfinite()) }) do
      assert.is_true(known:sum():item() > 2000)
      assert.is_true(known:logical_and(is_red:ne(is_near)):sum():item() < known:sum():item() / 50)
    end
  end)

  it("lets through the right share at every sample, also along shared edges", function()
    local layers = { sheet(-1, 1, 0), sheet(-1, 1, 1), sheet(-1, 1, 2) }
    local inner = draw(layers, { opacity = 0.4, background = "transparent" }):slice({ 4, 37 }, { 4, 37 }, 4)
    local expected = math.floor(255 * (1 - 0.6 ^ 3) + 0.5)
    assert.same({ expected, expected }, { inner:min():item(), inner:max():item() })
  end)

  it("blends translucent sheets that cross from the nearest back", function()
    local rising, falling = sheet(-1, 1, 0, { color = RED }, 0.1), sheet(-1, 1, 0, { color = BLUE }, -0.1)
    local function shade(parts, opacity)
      return draw(parts, { opacity = opacity, background = "black" }):astype("float64")[20]
    end
    local red, blue = shade({ rising, falling }, { 0.5, 0 }), shade({ rising, falling }, { 0, 0.5 })
    local both = shade({ falling, rising }, 0.5)
    assert.is_true(red:get(8, 1) > 50 and blue:get(8, 3) > 50)
    assert.is_true((both[8] - (blue[8] + red[8] / 2)):abs():max():item() <= 2)
    assert.is_true((both[33] - (red[33] + blue[33] / 2)):abs():max():item() <= 2)
  end)

  it("shows an opaque part through a translucent one, and none behind it", function()
    local parts = { front = sheet(-1, 1, 1, { color = RED }), middle = sheet(-1, 1, 0, { color = GREEN }),
      back = sheet(-1, 1, -1, { color = BLUE }) }
    local pixel = draw(parts, { opacity = { front = 0.5, back = 0.5 } })[20][20]:totable()
    assert.is_true(pixel[1] > 60 and pixel[2] > 60 and pixel[3] < 10)
  end)

  it("gives the same bytes whatever the order of triangles and the thread count", function()
    local before, surface = mc.set_threads(1), noise(1)
    finally(function() mc.set_threads(before) end)
    local options = { view = "oblique", size = { 130, 190 } }
    local expected = draw(surface, options):tobytes()
    surface.faces = surface.faces:take(mc.random.uniform({ #surface.faces }, { seed = 2, device = "cpu" }):argsort())
    mc.set_threads(3)
    assert.is_true(expected == draw(surface, options):tobytes())
  end)

  devices.on_gpu("of meshes on a GPU", function(device)
    it("gives the CPU's bytes", function()
      local surface = noise(1)
      assert.is_true(draw(surface, {}):tobytes() == draw({ surface:to(device) }, {}):tobytes())
    end)
  end)

  it("draws a scale bar of a round length", function()
    local plate = sheet(-35, 35, 0, { unit = "mm" })
    local row = draw(plate, { size = 400, scalebar = true, background = "black" })[386]:slice({ 1, 72 }, 1)
    assert.near(10 * 360 / 70, row:astype("float64"):sum():item() / row:max():item(), 1.5)
  end)

  it("draws the colour bar of color_by, which edits keep", function()
    local plate = sheet(-1, 1, 0):color_by({ 0, 5, 5, 0 }, { colormap = { RED, BLUE } }):weld()
    assert.same({ 0, 5 }, plate.color_scale.range)
    local picture = draw(plate, { size = 400, background = "black" })
    local column = picture[101]:slice({}, 3):eq(200):logical_and(picture[300]:slice({}, 1):eq(200)):find():get(1)
    assert.same({ BLUE, RED }, { picture[101][column]:totable(), picture[300][column]:totable() })
    assert.same({ 0, 0, 0 }, picture[99][column]:totable())
    local bare = draw(plate, { size = 400, background = "black", colorbar = false })
    assert.equal(0, bare:slice({}, { 382, 400 }):max():item())
  end)

  it("runs as a job", function()
    local surface, path = noise(4), files.temp_dir() .. "/job.png"
    surface:render(path, { async = true, view = "top", size = 240, scalebar = true }):wait()
    assert.is_true(mc.load_image(path):tobytes() == draw(surface, { size = 240, scalebar = true }):tobytes())
  end)

  it("names what is wrong", function()
    local plate = sheet(-1, 1, 0)
    for text, options in pairs({
      ["opacity must be from 0 to 1"] = { opacity = 50 }, ["needs a range"] = { colorbar = true },
      ['did you mean "white"'] = { background = "whte" }, ["names the mesh 3"] = { opacity = { [3] = 1 } },
    }) do
      assert.error_matches(function() draw({ plate }, options) end, text)
    end
    assert.error_matches(function() draw({ plate, 3 }, {}) end, "entry 2 is not a mesh")
    assert.error_matches(function() draw(mc.eye(2), {}) end, "a table of meshes or a volume")
  end)
end)
