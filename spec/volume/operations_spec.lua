local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local mc = require "mooncube"

local SKEWED = { { 0.8, 0.1, 0, -5 }, { -0.2, 1.1, 0.3, 7 }, { 0, 0.2, -2, 3 }, { 0, 0, 0, 1 } }

local function noise(shape, dtype, device)
  local data = mc.random.uniform(shape, { seed = 5, min = 0, max = 100, device = device }):astype(dtype or "float64")
  return mc.volume(data, { affine = SKEWED, frame = "RAS", unit = "mm" })
end

local function x_fastest(scan)
  local stored = mc.empty({ scan.shape[3], scan.shape[2], scan.shape[1] }, { device = scan.data.device })
  stored:permute({ 3, 2, 1 }):assign(scan.data)
  return mc.volume(stored:permute({ 3, 2, 1 }), { like = scan })
end

local function each_index(shape, body)
  for i = 1, shape[1] do
    for j = 1, shape[2] do
      for k = 1, shape[3] do body(i, j, k) end
    end
  end
end

local function world(scan, i, j, k)
  local point = {}
  for row = 1, 3 do
    local a = scan.affine[row]
    point[row] = a[1] * (i - 1) + a[2] * (j - 1) + a[3] * (k - 1) + a[4]
  end
  return unpack(point)
end

-- Trilinear interpolation reproduces a linear function of the world exactly.
local function ramp(x, y, z) return 2 * x - 3 * y + 5 * z + 1 end

local function ramp_volume(device)
  local scan = noise({ 7, 6, 5 }, "float64", "cpu")
  each_index(scan.shape, function(i, j, k) scan.data:set(i, j, k, ramp(world(scan, i, j, k))) end)
  return scan:to(device)
end

-- The full 3-d sum, with no use of separability.
local function gaussian_at(values, shape, sigma, at)
  local sum, total, reach = 0, 0, {}
  for axis = 1, 3 do reach[axis] = math.floor(4 * sigma[axis] + 0.5) end
  each_index({ 2 * reach[1] + 1, 2 * reach[2] + 1, 2 * reach[3] + 1 }, function(...)
    local weight, value = 1, values
    for axis = 1, 3 do
      local distance = select(axis, ...) - 1 - reach[axis]
      if distance ~= 0 then weight = weight * math.exp(-0.5 * (distance / sigma[axis]) ^ 2) end
      value = value[math.max(1, math.min(shape[axis], at[axis] + distance))]
    end
    if value - value == 0 then sum, total = sum + weight * value, total + weight end
  end)
  return sum / total
end

local function line(values, dtype, device)
  return mc.volume(mc.array({ { values } }, { dtype = dtype, device = device }))
end

devices.each(function(device)
  describe("smooth", function()
    local function check(scan, sigma, tolerance)
      local values, smoothed = scan.data:astype("float64"):totable(), scan:smooth(sigma)
      local in_samples, random = {}, Random.new(1)
      for axis = 1, 3 do in_samples[axis] = sigma[axis] / scan.spacing[axis] end
      for _ = 1, 20 do
        local at = {}
        for axis, n in ipairs(scan.shape) do at[axis] = random:pick({ 1, n, random:integer(1, n) }) end
        assert.near(gaussian_at(values, scan.shape, in_samples, at), smoothed.data:get(unpack(at)), tolerance)
      end
      assert.same({ scan.affine, "RAS", "mm" }, { smoothed.affine, smoothed.frame, smoothed.unit })
      return smoothed.data
    end

    it("matches the plain sum in any layout, also where the Gaussian is wider than the volume", function()
      check(noise({ 9, 8, 7 }, "float64", device), { 1, 0.7, 3 }, 1e-11)
      check(x_fastest(noise({ 9, 8, 7 }, "float64", device)), { 1, 0, 3 }, 1e-11)
      check(noise({ 2, 1, 3 }, "float64", device), { 3, 2, 9 }, 1e-11)
      check(noise({ 12, 8, 7 }, "float64", device):crop({ -1, 1, -2 }, { 2, 7 }), { 2, 1, 1 }, 1e-11)
    end)

    it("has no seam in a large plane", function()
      local rows = mc.arange(1, 200, 1, { device = device }):reshape({ 1, 200, 1 })
      local smoothed = mc.volume(rows:broadcast({ 2, 200, 1500 })):smooth(1):crop({}, { 5, -5 })
      assert.is_true(mc.allclose(smoothed.data, rows:slice({}, { 5, -5 }), { rtol = 1e-12 }))
    end)

    it("gives float32 for other types", function()
      for _, dtype in ipairs({ "bool", "uint8", "int16", "int64", "float16", "float32" }) do
        assert.equal("float32", check(noise({ 5, 6, 7 }, dtype, device), { 1, 1, 1 }, 1e-4).dtype)
      end
    end)

    for dtype, tolerance in pairs({ float16 = 1e-4, float32 = 1e-4, float64 = 1e-11 }) do
      it("leaves NaN and infinities of " .. dtype .. " out, and as they are", function()
        local scan, sigma = noise({ 7, 9, 8 }, dtype, device), { 0.5, 1, 0.4 }
        local data = scan.data
        scan = mc.volume(data:lt(20):where(mc.nan, data:gt(97):where(mc.inf, data:gt(94):where(-mc.inf, data))))
        local values, smoothed = scan.data:astype("float64"):totable(), scan:smooth(sigma).data:totable()
        each_index(scan.shape, function(i, j, k)
          local before, after = values[i][j][k], smoothed[i][j][k]
          if before - before ~= 0 then return assert.equal(tostring(before), tostring(after)) end
          assert.near(gaussian_at(values, scan.shape, sigma, { i, j, k }), after, tolerance)
        end)
      end)
    end

    it("finds a lone NaN in any row, and keeps the bits beyond its reach", function()
      local scan = mc.volume(noise({ 3, 23, 12 }, "float32", device).data)
      local plain = scan:smooth({ 0, 1, 0.5 }).data
      for row = 1, 23 do
        local holed = mc.volume(scan.data:copy())
        holed.data:set(2, row, 6, mc.nan)
        local smoothed = holed:smooth({ 0, 1, 0.5 }).data
        assert.equal(1, smoothed:isnan():sum():item())
        smoothed:slice(2, { math.max(row - 4, 1), math.min(row + 4, 23) }, { 4, 8 }):assign(0)
        assert.is_true(smoothed:eq(plain):logical_or(smoothed:eq(0)):all())
      end
    end)

    it("mends gaps with the CPU's bits", function()
      local data = noise({ 9, 70, 80 }, "float32", "cpu").data
      local scan = mc.volume(data:lt(1):where(mc.inf, data))
      assert.is_true(scan:to(device):smooth(1).data:to("cpu"):eq(scan:smooth(1).data):all())
    end)
  end)

  describe("crop", function()
    it("is a view whose samples stay in place", function()
      local scan = ramp_volume(device)
      local part = mc.crop(scan, { -1, 2, -2 }, -2)
      assert.same({ { 3, 1, 5 }, "RAS", "mm" }, { part.shape, part.frame, part.unit })
      each_index(part.shape, function(...) assert.near(ramp(world(part, ...)), part.data:get(...), 1e-12) end)
      part.data:set(2, 1, 3, 1000)
      assert.equal(1000, scan.data:get(5, 5, 3))
      assert.same(SKEWED, scan.affine)
    end)
  end)

  describe("resample", function()
    it("takes a spacing, in any layout", function()
      for _, scan in ipairs({ ramp_volume(device), x_fastest(ramp_volume(device)) }) do
        local fine = mc.resample(scan, { spacing = { 0.5, 0.9, scan.spacing[3] / 3 } })
        assert.same({ { 10, 7, 13 }, "RAS", "mm" }, { fine.shape, fine.frame, fine.unit })
        assert.near(0.9, fine.spacing[2], 1e-14)
        local values = fine.data:totable()
        each_index(fine.shape, function(i, j, k) assert.near(ramp(world(fine, i, j, k)), values[i][j][k], 1e-10) end)
      end
    end)

    it("takes the grid of a volume in the other frame", function()
      local like = mc.volume(mc.zeros({ 3, 3, 3 }), { spacing = 0.4, origin = { 2, -10, -1 }, frame = "LPS" })
      local moved = ramp_volume(device):resample({ like = like })
      assert.same({ like.affine, "LPS", "mm" }, { moved.affine, moved.frame, moved.unit })
      each_index(moved.shape, function(...)
        local x, y, z = world(moved, ...)
        assert.near(ramp(-x, -y, z), moved.data:get(...), 1e-10)
      end)
    end)

    it("changes nothing on the same grid, even next to NaN and infinity", function()
      local scan = noise({ 6, 5, 4 }, "float32", device)
      scan.data:set(2, 2, 2, mc.nan)
      scan.data:set(4, 4, 3, mc.inf)
      local same = scan:resample({ like = scan }).data
      assert.same({ 1, 119 }, { same:isnan():sum():item(), same:eq(scan.data):sum():item() })
    end)

    it("keeps labels whole with nearest, and fills what lies outside", function()
      local labels = line({ 7, 2 ^ 40 + 1, 9 }, "int64", device)
      local like = mc.volume(mc.zeros({ 1, 1, 6 }), { spacing = 0.7, origin = { 0, 0, -0.8 } })
      local moved = labels:resample({ like = like, nearest = true }).data
      assert.same({ "int64", { 0, 7, 2 ^ 40 + 1, 2 ^ 40 + 1, 9, 0 } }, { moved.dtype, moved[1][1]:totable() })
      assert.equal(-1, labels:resample({ like = like, nearest = true, outside = -1 }).data:get(1, 1, 6))
    end)
  end)

  describe("at", function()
    it("weighs the eight corners", function()
      local cube = mc.volume(mc.array({ { { 1, 2 }, { 4, 8 } }, { { 16, 32 }, { 64, 128 } } }, { device = device }))
      assert.equal((1 + 15 * 0.25) * (1 + 3 * 0.5) * (1 + 0.75), mc.at(cube, 0.25, 0.5, 0.75))
    end)

    it("broadcasts arrays and numbers", function()
      local x = mc.linspace(-3, -2, 300, { device = device }):reshape({ 300, 1 })
      local y = mc.array({ 9, 10 }, { dtype = "int32", device = device })
      local values = ramp_volume(device):at(x, y, -1)
      assert.same({ 300, 2 }, values.shape)
      assert.is_true(mc.allclose(values, ramp(x, y, -1), { rtol = 1e-12 }))
    end)

    it("holds the border's value for half a step, and gives NaN beyond", function()
      local scan = line({ 10, 20 }, "uint8", device)
      assert.same({ 10, 20 }, { scan:at(0, 0.5, -0.5), scan:at(0, 0, 1.5) })
      for _, z in ipairs({ -0.51, 1.51, 1e300, -mc.inf, mc.nan }) do
        assert.is_true(mc.isnan(scan:at(0, 0, z)))
        assert.equal(-7, scan:at(0, 0, z, { outside = -7 }))
      end
    end)
  end)

  describe("otsu", function()
    it("finds the split with the least variance within the classes", function()
      for seed = 1, 10 do
        local random, values = Random.new(seed), {}
        for n = 1, 200 do values[n] = random:integer(-50, 50) + random:integer(0, 40) * random:pick({ 0, 3 }) end
        local function spread(level)
          local classes = { [true] = { 0, 0, 0 }, [false] = { 0, 0, 0 } }
          for _, value in ipairs(values) do
            local class = classes[value >= level]
            class[1], class[2], class[3] = class[1] + 1, class[2] + value, class[3] + value ^ 2
          end
          local sum = 0
          for _, class in pairs(classes) do sum = sum + class[3] - class[2] ^ 2 / math.max(class[1], 1) end
          return sum
        end
        local least = math.huge
        for level = -50, 170 do least = math.min(least, spread(level)) end
        assert.near(least, spread(mc.otsu(line(values, "int16", device))), 1e-6)
      end
    end)

    it("lies halfway between the classes, ignoring NaN and infinities", function()
      assert.equal(0.5, line({ true, false }, "bool", device):otsu())
      assert.equal(127.5, line({ 0, 255, 0 }, "uint8", device):otsu())
      assert.equal(5.5, line({ 1, 2, mc.nan, 9, 10, mc.inf, -mc.inf }, "float32", device):otsu())
      assert.equal(0, line({ -1e308, 1e308 }, "float64", device):otsu())
    end)

    it("separates neighbouring floats", function()
      for dtype, step in pairs({ float16 = 2 ^ -10, float32 = 2 ^ -23, float64 = 2 ^ -52 }) do
        local scan = line({ 1, 1 + step }, dtype, device)
        assert.same({ false, true }, scan.data:ge(scan:otsu())[1][1]:totable())
      end
    end)
  end)
end)

devices.on_gpu("volume operations", function(device)
  it("give the bits that the CPU gives", function()
    for _, dtype in ipairs({ "int16", "float32", "float64" }) do
      local here = noise({ 33, 70, 131 }, dtype, "cpu")
      local there, like = here:to(device), mc.volume(mc.zeros({ 40, 50, 70 }), { origin = { -5, 7, -60 } })
      for _, work in ipairs({
        function(scan) return scan:smooth({ 1.3, 0.9, 5 }) end,
        function(scan) return scan:resample({ like = like, outside = 3 }) end,
        function(scan) return scan:resample({ spacing = 0.77, nearest = true }) end,
      }) do
        assert.is_true(work(here).data:tobytes() == work(there).data:tobytes())
      end
    end
  end)
end)

describe("volume operations refuse", function()
  local scan = noise({ 4, 4, 4 }, "uint8", "cpu")
  local metres = mc.volume(scan.data, { unit = "m" })
  for message, call in pairs({
    ["sigma cannot be negative"] = function() scan:smooth({ 1, -1, 1 }) end,
    ["sigma along x must be from 0 to 1000000 samples"] = function() scan:smooth(1e12) end,
    ["keeps none of the 4 samples on axis 2"] = function() scan:crop({}, { 5, 9 }) end,
    ["index 5 is out of range"] = function() scan:crop(5) end,
    ["give either spacing or like"] = function() scan:resample({}) end,
    ["spacing must be positive"] = function() scan:resample({ spacing = 0 }) end,
    ['unit is "mm", but that of like is "m"'] = function() scan:resample({ like = metres }) end,
    ["outside must be a value that uint8 holds"] = function() scan:at(0, 0, 0, { nearest = true, outside = -1 }) end,
    ["z must be a number"] = function() scan:at(0, 0) end,
    ["must be a volume"] = function() mc.otsu(scan.data) end,
    ["every finite sample is 3"] = function() line({ 3, 3, mc.nan }):otsu() end,
    ["no finite sample"] = function() line({ mc.inf, mc.nan }):otsu() end,
  }) do
    it(message, function() assert.error_matches(call, message, 1, true) end)
  end
end)
