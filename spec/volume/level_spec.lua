local as_ranks = require "spec.support.as_ranks"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local levels = require "mooncube.volume.levels"
local mc = require "mooncube"
local runtime = require "mooncube.core.runtime"
local slabs = require "mooncube.volume.slabs"

devices.each(function(device)
  local SHAPE = { 32, 30, 28 }
  local function offsets(axis)
    local shape = { 1, 1, 1 }
    shape[axis] = SHAPE[axis]
    return (mc.arange(1, SHAPE[axis], 1, { device = device }) - SHAPE[axis] / 2 - 0.3):reshape(shape):broadcast(SHAPE)
  end
  local x, y, z = offsets(1), offsets(2), offsets(3)
  local radius, across = mc.sqrt(x * x + y * y + z * z):eval(), mc.sqrt(x * x + y * y):eval()
  local function noise(sigma, seed) return sigma * mc.random.normal(SHAPE, { seed = seed or 1, device = device }) end
  local function scan(data, dtype) return mc.volume(data:astype(dtype or "float32"):copy()) end
  local function body(air, tissue, sigma) return radius:lt(8):where(tissue, air) + noise(sigma) end
  local function padded(data, value) return across:gt(14):where(value, data) end
  local function blended(data) return mc.volume(data):smooth(0.6).data end
  local function size(volume, level, inside)
    return mc.marching_cubes(volume, level, { closed = true, inside = inside }):volume()
  end
  local function with_wild(data, values)
    data = data:copy()
    for n, value in ipairs(values) do data:set(2 + n * 7 % 29, 1 + n * 2 % 5, 1 + n * 5 % 27, value) end
    return data
  end

  describe("the automatic level", function()
    it("leaves the samples to their owner, whatever their type", function()
      for _, dtype in ipairs({ "uint8", "float32" }) do
        local volume = scan(radius:lt(8), dtype)
        volume:level("auto")
        assert.is_true(volume.data:eq(radius:lt(8)):all())
      end
    end)

    it("is Otsu's where nothing is amiss", function()
      for _, dtype in ipairs({ "uint8", "int16", "int32", "int64", "float16", "float32", "float64" }) do
        local plain = scan(body(50, 180, 9), dtype)
        assert.equal(plain:otsu(), plain:level("auto"))
        assert.equal(plain:smooth(1):otsu(), mc.level(plain, "auto", { smooth = 1 }))
      end
    end)

    it("ignores a CT's padding, low or high, sharp or blended, also through a blur", function()
      for _, value in ipairs({ -1500, -2048, -3024, -32768, 3071, 4095, 32767 }) do
        for _, sigma in ipairs({ 0, 20 }) do
          local sharp = padded(body(-1000, 40, sigma), value)
          for _, ct in ipairs({ scan(sharp, "int16"), scan(sharp), scan(blended(sharp), "int32") }) do
            assert.near(-480, ct:level(), 130, value)
            assert.near(-480, ct:level("auto", { smooth = 1 }), 200, value)
          end
        end
      end
      assert.near(-480, scan(padded(body(-1000, 40, 20), -3e38)):level(), 30)
      assert.near(-480, scan(z:gt(11):where(-2048, padded(body(-1000, 40, 20), -3024))):level(), 30)
    end)

    it("ignores the padding of a CT that is not rescaled, or has no air", function()
      assert.near(540, scan(padded(body(40, 1060, 10), -2000), "int16"):level(), 40)
      assert.near(540, scan(padded(body(40, 1060, 10), 63536), "uint16"):level(), 40)
      assert.near(470, scan(padded(body(40, 900, 20), -3024)):level(), 40)
    end)

    it("takes no background for padding, and no saturation", function()
      local brain = radius:lt(12):where(body(700, 1700, 60), 0)
      for _, data in ipairs({
        brain, brain - 0.5, brain * 15 - 32768, radius:lt(8):where(40 + noise(20), -2000), body(-3024, 0, 0),
        blended(body(-2000, 2000, 0)), blended(body(0, 4095, 0)), (6000 - radius * 500 + noise(30)):clamp(0, 4095),
        (1000 * (8 - radius)):clamp(-2000, 2000),
      }) do
        assert.equal(scan(data):otsu(), scan(data):level())
      end
    end)

    it("ignores a few wild samples, however far, also through a blur", function()
      local many = {}
      for n = 1, 20 do many[n] = 1e4 + 100 * n end
      for _, sigma in ipairs({ 0, 0.05 }) do
        for _, wild in ipairs({ { 1e6 }, { 40 }, { -1e9 }, { 3e38, -3e38, 1e20, 1e4, -500 }, many }) do
          local hot = scan(with_wild(body(0, 1, sigma), wild))
          assert.near(0.5, hot:level(), 0.06, wild[1])
          assert.near(0.5, hot:level("auto", { smooth = 1 }), 0.1, wild[1])
        end
      end
      local column, lump = scan(body(100, 200, 5), "uint16"), scan(body(100, 200, 5), "uint16")
      column.data:slice({}, 3, 3):assign(65535)
      lump.data:slice({ 1, 2 }, { 1, 2 }, { 1, 2 }):assign(65535)
      assert.near(150, column:level(), 10)
      assert.near(150, lump:level(), 10)
    end)

    it("finds a tiny object in an empty volume", function()
      local wire = y:abs():lt(0.5):logical_and(z:abs():lt(0.5)):logical_and(x:abs():lt(6))
      for _, object in ipairs({ radius:lt(1.2), radius:lt(2), wire }) do
        for _, data in ipairs({
          object:where(1000, 0), object:where(1000, 0) + noise(10), object:where(200, 0) + noise(10),
          with_wild(object:where(1000, 0) + noise(10), { 1e7 }),
        }) do
          assert.is_true(data:ge(scan(data):level()):eq(object:logical_or(data:gt(1e6))):all())
        end
      end
      assert.equal(5e5, scan(with_wild(x * 0, { 1e6 })):level())
    end)

    it("is 0 inside = below for a signed field, but not for a CT, integers or one sign", function()
      local below = { inside = "below" }
      for _, data in ipairs({ radius - 6, radius - 1, 150 * (radius - 7), (500 * (radius - 7)):clamp(-1000, 1000) }) do
        assert.equal(0, scan(data):level("auto", below))
        assert.equal(0, scan(data):level("auto", { inside = "below", smooth = 1 }))
      end
      for _, other in ipairs({
        scan(body(-1000, 40, 20)), scan(padded(body(40, -900, 20), -3024)), scan(radius - 6, "int16"), scan(radius),
        scan(with_wild(body(3, 1, 0.1), { -1e6 })),
      }) do
        assert.equal(other:level(), other:level("auto", below))
        assert.not_equal(0, other:level())
      end
    end)

    it("keeps the volume of a mask's mesh through a blur", function()
      local plate = x:abs():lt(1):logical_and(radius:lt(9))
      for _, mask in ipairs({ radius:lt(9), radius:lt(1.5), plate, across:lt(0.6), z:gt(6), noise(1):gt(0.8) }) do
        local sharp = mc.volume(mask, { spacing = { 1, 1.5, 0.8 } })
        for _, sigma in ipairs({ 0.4, 2 }) do
          assert.near(1, size(sharp:smooth(sigma), sharp:level("auto", { smooth = sigma })) / size(sharp, 0.5), 0.02)
        end
      end
      local dark = scan(plate:where(-1, 1))
      local level = dark:level("auto", { inside = "below", smooth = 2 })
      assert.near(1, size(dark:smooth(2), level, "below") / size(dark, 0, "below"), 0.02)
    end)

    it("takes in every label of a label map", function()
      local map = radius:lt(12):where((x / 6):floor() + 3, 0) * z:gt(5):where(7, 1)
      assert.equal(0.5, scan(map, "uint8"):level())
      for _, grey in ipairs({
        radius:lt(12):where(body(4, 9, 2):clamp(1, 14), 0), (5 - radius / 3):clamp(0, 9),
        radius:lt(12):where(body(60, 140, 2), x:gt(0):where(1, 0)),
        mc.volume(body(0, 255, 0)):smooth(1).data,
      }) do
        assert.equal(scan(grey, "uint8"):otsu(), scan(grey, "uint8"):level())
      end
    end)

    it("is the same in slabs, however they are shared, and on the CPU", function()
      local function shared(volume, shares, smooth)
        return as_ranks(shares, function(share, merge)
          return levels.of_slabs("auto", function() return slabs.of_volume("level", volume) end, {
            smooth = smooth, device = runtime.device("level", device), max_bytes = 2 ^ 15, share = share,
            shares = shares, merge = merge,
          })
        end)
      end
      for _, volume in ipairs({
        scan(blended(padded(body(-1000, 40, 20), -3024))), scan(with_wild(body(0, 1, 0), { 1e6, -1e3 })),
        scan(radius:lt(2):where(200, 50) + noise(8), "uint8"), mc.volume(across:lt(2):permute({ 3, 1, 2 })),
      }) do
        for _, smooth in ipairs({ 0, 1.2 }) do
          local level = volume:to("cpu"):level("auto", { smooth = smooth })
          assert.equal(level, volume:level("auto", { smooth = smooth }))
          assert.same({ level }, shared(volume, 1, smooth))
          assert.same({ level, level, level }, shared(volume, 3, smooth))
        end
      end
      local thin = scan(with_wild(body(0, 1, 0.1), { 1e6 })):crop({ 8, 9 })
      assert.same({ thin:level(), thin:level(), thin:level() }, shared(thin, 3))
    end)

    it("reads a clean scan of 16 bits once, and one of floats three times", function()
      for dtype, expected in pairs({ int16 = 1, float32 = 3 }) do
        local ct, opened = scan(padded(body(-1000, 40, 20), -3024), dtype), 0
        levels.of_slabs("auto", function()
          opened = opened + 1
          return slabs.of_volume("level", ct)
        end, {})
        assert.equal(expected, opened - 1) -- the first only tells the type
      end
    end)

    it("names what it cannot do", function()
      local plain = scan(radius)
      assert.error_matches(function() plain:level("brightest") end, 'level: unknown rule.*auto')
      assert.error_matches(function() plain:level("auto", { inside = "within" }) end, "level: unknown inside")
      assert.error_matches(function() plain:level("auto", { smooth = -1 }) end, "level: sigma cannot be negative")
      assert.error_matches(function() scan(x * 0 + 3):level() end, "level: every finite sample is 3")
      assert.error_matches(function() scan(x * mc.nan):level() end, "level: the volume has no finite sample")
    end)
  end)

  describe("the volume enclosed by slabs", function()
    it("is that of the closed mesh, in any order of the axes and around missing samples", function()
      local field = mc.volume(noise(1)):smooth(0.8).data
      field = noise(1, 2):gt(2):where(mc.nan, field):eval()
      for _, order in ipairs({ { 1, 2, 3 }, { 3, 2, 1 }, { 2, 3, 1 }, { 1, 3, 2 } }) do
        local volume = mc.volume(field:permute(order))
        for inside, tried in pairs({ above = { -0.1, 0.2 }, below = { 0.1, -0.3 } }) do
          for n, enclosed in ipairs(slabs.of_volume("level", volume):enclosed(tried, inside == "below")) do
            assert.near(1, enclosed / size(volume, tried[n], inside), 1e-3)
          end
        end
      end
    end)
  end)
end)

describe("the automatic level of a real CT", function()
  it("is the skin's, though the file has no tag for its padding", function()
    local path = files.shared("volumes/nrrd/CTChest4.nrrd")
    if not path then return pending("there is no folder of outside volumes") end
    assert.near(-450, mc.load_volume(path):level("auto"), 250)
  end)
end)
