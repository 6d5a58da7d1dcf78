local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"

local function draw(source, options)
  local path = files.temp_dir() .. "/a.png"
  options.size = options.size or { 330, 100 } -- too low for letters
  source:render(path, options)
  return mc.load_image(path, { device = "cpu" })
end

local function where_is(picture, color) return picture:eq(mc.array(color, { device = "cpu" })):all(3) end

-- The area and the middle of the marked pixels in each run of columns that is not background.
local function blobs(picture, marked)
  local is_panel, found, first = where_is(picture, picture[1][1]:totable()):all(1):logical_not():totable(), {}, nil
  for column = 1, #is_panel + 1 do
    if first and not is_panel[column] then
      local part = marked:slice({}, { first, column - 1 }):astype("float64")
      local area = part:sum():item()
      local function middle(sums) return (sums * (mc.arange(1, #sums) - (#sums + 1) / 2)):sum():item() / area end
      found[#found + 1] = { area = area, right = middle(part:sum(1)), up = -middle(part:sum(2)) }
    end
    first = is_panel[column] and (first or column) or nil
  end
  return found
end

-- A grid centred on the origin, whose samples are `formula` of the world.
local function sampled(steps, shape, frame, formula)
  local offsets = { mc.meshgrid(mc.arange(1, shape[1]), mc.arange(1, shape[2]), mc.arange(1, shape[3])) }
  local affine, world = {}, {}
  for row = 1, 3 do
    affine[row], world[row] = { steps[row][1], steps[row][2], steps[row][3], 0 }, 0
    for axis = 1, 3 do
      affine[row][4] = affine[row][4] - steps[row][axis] * (shape[axis] - 1) / 2
      world[row] = world[row] + (offsets[axis]:astype("float64") - (shape[axis] + 1) / 2) * steps[row][axis]
    end
  end
  return mc.volume(formula(unpack(world)), { affine = affine, frame = frame })
end

local PLAIN = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }
-- The steps, the shape, and how far the point (10, 10, 10) lies from the middle of each plane through it.
local TENS = { { 10, 10 }, { 10, 10 }, { 10, 10 } }
local GRIDS = {
  straight = { PLAIN, { 41, 41, 41 }, TENS },
  ["permuted, mirrored and uneven"] = { { { 0, 0, -2 }, { 0.5, 0, 0 }, { 0, -1, 0 } }, { 81, 41, 21 }, TENS },
  oblique = {
    { { 0.97, -0.24, 0 }, { 0.24, 0.97, 0 }, { 0, 0, 1 } }, { 41, 41, 41 }, { { 10, 10 }, { 12.1, 10 }, { 7.3, 10 } },
  },
  sheared = { { { 1, 0, 0 }, { 0, 1, 0.25 }, { 0, 0, 1 } }, { 41, 41, 41 }, { { 10, 7.5 }, { 10, 10.3 }, { 10, 10 } } },
}
-- Which way a ball at +x, +y and +z lies from the middle of each slice: to the right, and up.
local SIGNS = {
  RAS = { { -1, 1 }, { -1, 1 }, { -1, 1 } }, LPS = { { 1, -1 }, { 1, 1 }, { 1, 1 } },
  none = { { 1, 1 }, { 1, 1 }, { 1, 1 } },
}

local function distance(x, y, z) return (x * x + y * y + z * z):sqrt() end

describe("volume:render", function()
  after_each(files.clean_up)

  for name, grid in pairs(GRIDS) do
    it("shows a ball round, of one size and on its side, in a grid that is " .. name, function()
      for frame, signs in pairs(SIGNS) do
        local ball = sampled(grid[1], grid[2], frame ~= "none" and frame or nil, function(x, y, z)
          return 6 - distance(x - 10, y - 10, z - 10)
        end)
        local picture = draw(ball, { at = { 10, 10, 10 }, range = { -1, 1 } })
        local found = blobs(picture, picture:slice({}, {}, 1):ge(128))
        assert.equal(3, #found)
        for n, blob in ipairs(found) do
          local scale = math.sqrt(blob.area / math.pi) / 6
          assert.near(1, blob.area / found[1].area, 0.06)
          assert.near(grid[3][n][1] * signs[n][1], blob.right / scale, 0.5)
          assert.near(grid[3][n][2] * signs[n][2], blob.up / scale, 0.5)
        end
      end
    end)
  end

  devices.each(function(device)
    it("draws the contour where the samples meet the level", function()
      local field = sampled(PLAIN, { 21, 21, 21 }, nil, distance)
      local picture = draw(field:to(device), { level = 7, range = { 100, 101 }, size = { 312, 110 } })
      local line = picture:slice({}, { 1, 104 }, 1):gt(127):astype("float64")
      local down, across = mc.meshgrid(mc.arange(1, 110) - 55.5, mc.arange(1, 104) - 52.5)
      local errors = (distance(down, across, 0) - 7 * 102 / 21):abs()
      assert.near(2 * math.pi * 34, line:sum():item(), 25)
      assert.near(0, (line * errors):max():item(), 0.7)
    end)
  end)

  it("windows a CT without its padding, and leaves NaN out", function()
    local ct = sampled(PLAIN, { 41, 41, 41 }, "LPS", function(x, y, z)
      local r = distance(x, y, z)
      return distance(x, y, 0):gt(20):where(-3024, r:lt(3):where(0 / 0, r:lt(11):where(0, r:lt(14):where(1000, -1000))))
    end)
    local row = draw(ct, { at = { 0, 0, 0 }, background = { 0, 9, 0 } })[50]
    local function shade(x) return row[math.floor(165.5 + x * 98 / 41)]:totable() end
    assert.same({ { 0, 9, 0 }, { 128, 128, 128 }, { 255, 255, 255 }, { 0, 0, 0 } },
      { shade(0), shade(7), shade(12.3), shade(17) })
  end)

  it("gives labels their colours, and finds a small one off the middle", function()
    local data = mc.zeros({ 40, 40, 40 }, { dtype = "int16" })
    data:slice({ 3, 8 }, { 30, 36 }, { 5, 12 }):assign(7)
    local labelled = mc.volume(data)
    labelled.labels = { [7] = { color = { 10, 200, 30 }, index = 1, value = 7 } }
    local picture = draw(labelled, {})
    for _, blob in ipairs(blobs(picture, where_is(picture, { 10, 200, 30 }))) do assert.is_true(blob.area > 150) end

    data:slice({ 15, 30 }, { 15, 36 }, { 5, 30 }):assign(40)
    local function is_grey(options)
      options.background = "black"
      local drawn = draw(mc.volume(data), options)
      return drawn:min(3):eq(drawn:max(3)):all()
    end
    assert.same({ false, true }, { is_grey({}), is_grey({ range = { 0, 40 } }) })
  end)

  it("computes only a little of a lazy volume", function()
    local huge = mc.sample(function(x, y, z) return distance(x, y, z) end, { shape = 20000, min = -1, max = 1 })
    local picture = draw(huge, { at = { 0, 0, 0 }, range = { 0.51, 0.49 } })
    assert.near(math.pi * (98 / 4) ^ 2, blobs(picture, picture:slice({}, {}, 1):ge(128))[1].area, 80)
  end)

  it("takes one plane, a constant and nothing finite, and refuses a point outside", function()
    for _, data in ipairs({ mc.ones({ 1, 1, 1 }), mc.eye(5):reshape({ 5, 1, 5 }), mc.full({ 3, 3, 3 }, 0 / 0) }) do
      for _, size in ipairs({ 1, 240 }) do
        assert.same({ size, size, 3 }, draw(mc.volume(data), { size = size, level = 0.5 }).shape)
      end
    end
    local cube = mc.volume(mc.ones({ 3, 3, 3 }))
    assert.error_matches(function() draw(cube, { at = { 0, 0, 3 } }) end, "outside the volume")
  end)
end)

describe("save_image", function()
  after_each(files.clean_up)

  local function saved(a, options)
    local path = files.temp_dir() .. "/a.png"
    a:save_image(path, options)
    return mc.load_image(path):astype("float64")
  end

  it("windows integers and what asks for it, and clamps floats whatever they hold", function()
    local scan = mc.arange(0, 255):astype("float64"):reshape({ 16, 16 })
    local ct = scan * 8 - 1000
    assert.is_true(saved(ct:astype("int16")):eq(scan):all())
    assert.is_true(saved(ct, { range = "auto" }):eq(scan):all())
    for _, floats in ipairs({ ct, scan }) do assert.is_true(saved(floats):eq(floats:clamp(0, 1) * 255):all()) end
    assert.is_true(saved((scan - 100) / 51):eq(((scan - 100) * 5):clamp(0, 255)):all())
    assert.is_true(saved(scan, { range = { 51, 102 } }):eq(((scan - 51) * 5):clamp(0, 255)):all())
    assert.is_true(saved(scan / 1000, { range = "auto" }):eq(scan):all())
  end)
end)
