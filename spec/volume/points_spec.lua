local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local same_elements = require "spec.support.same_elements"

local SKEWED = { { 0.9, 0.2, 0, -1 }, { -0.1, 1.1, 0.3, -2 }, { 0.2, 0, 0.7, -1.5 } }

local function peak_bytes(work)
  collectgarbage()
  local before = mc.stats({ reset_peak = true }).live_bytes
  work()
  return mc.stats().peak_bytes - before
end

local probe = mc.kernel(function(scan, points, options, values)
  local n = mc.tid()
  values[n] = scan:at(points[n], options)
end)

local probe_both = mc.kernel(function(scan, points, values, slopes)
  local n = mc.tid()
  local x, y, z = unpack(points[n])
  values[n], slopes[n] = scan:at(x, y, z, { outside = 0 }), scan:gradient_at(points[n], { outside = 0 })
end)

devices.each(function(device)
  local function uniform(shape, low, high, seed)
    return (mc.random.uniform(shape, { seed = seed }) * (high - low) + low):to(device):eval()
  end
  local function scan_of(data) return mc.volume(data, { affine = SKEWED }) end
  local data, points = uniform({ 4, 5, 6 }, 0, 100, 1), uniform({ 700, 3 }, -2.5, 4, 2)

  local function in_kernel(samples, at)
    local like = { dtype = samples.dtype, device = device }
    local values, slopes = mc.zeros({ #at }, like), mc.zeros({ #at, 3 }, like)
    probe_both:launch(#at, scan_of(samples), at, values, slopes)
    return values, slopes
  end

  describe("points on arrays", function()
    it("give what their three coordinates give", function()
      local scan = scan_of(data)
      local values = scan:at(points:slice({}, 1), points:slice({}, 2), points:slice({}, 3))
      assert.is_true(values:isnan():any() and values:isfinite():any())
      same_elements(values, scan:at(points))
      same_elements(values:reshape({ 7, 100 }), scan:at(points:reshape({ 7, 100, 3 })))
      assert.equal(scan:at(0.5, 0.25, 1), scan:at({ 0.5, 0.25, 1 }))
      local listed = scan:at({ { 0.5, 0.25, 1 }, { 90, 0, 0 } }, { outside = -1 })
      assert.same({ scan:at(0.5, 0.25, 1), -1 }, listed:totable())
      assert.same({ 0, 3 }, scan:gradient_at(mc.zeros({ 0, 3 }, { device = device })).shape)
    end)

    it("have the gradient of a linear field", function()
      local x, y, z = mc.arange(0, 3):reshape({ 4, 1, 1 }), mc.arange(0, 4):reshape({ 5, 1 }), mc.arange(0, 5)
      local function world(row) return SKEWED[row][1] * x + SKEWED[row][2] * y + SKEWED[row][3] * z end
      local scan = scan_of((2 * world(1) - 3 * world(2) + 5 * world(3)):to(device))
      for _, point in ipairs({ { 0.5, 0.25, 1 }, { -1, -2, -1.5 }, { 2.5, 3.6, 2.6 } }) do -- also the corner samples
        assert.near(0, (scan:gradient_at(point) - { 2, -3, 5 }):abs():max():item(), 1e-12)
      end
      assert.is_true(scan:gradient_at(50, 0, 0):isnan():all())
    end)

    it("have as their gradient the derivative of at", function()
      local scan = scan_of(data)
      local expected = mc.grad(function(at) return scan:at(at, { outside = 0 }):sum() end)(points)
      assert.near(0, (scan:gradient_at(points, { outside = 0 }) - expected):abs():max():item(), 1e-11)
    end)

    it("keep missing samples out of the gradients that do not touch them", function()
      local flat = mc.volume(mc.array({ { { 1, 3 }, { 0 / 0, 0 / 0 } } }, { device = device }))
      local slopes = flat:gradient_at(0, 0, 0.5):totable()
      assert.same({ 0, true, 2 }, { slopes[1], slopes[2] ~= slopes[2], slopes[3] })
    end)

    it("keep the samples that they were asked of", function()
      local scan = scan_of(data:copy():eval())
      local expected, lazy = scan:at(points):eval(), scan:at(points)
      scan.data:assign(0)
      same_elements(expected, lazy)
    end)

    it("are looked up twice at most, and not stored for one use", function()
      local many = uniform({ 50000, 3 }, 0, 1, 8)
      local values = scan_of(data):at(many)
      assert.is_true(peak_bytes(function() values:max() end) < 4 * #many)
      assert.is_true(peak_bytes(function() values:min() end) >= 8 * #many)
    end)

    it("are refused in other shapes", function()
      local scan = scan_of(data)
      fails("at: expected points of shape {..., 3} or a list of 3 numbers, got an array", scan.at, scan, data)
      fails("gradient_at: expected points of shape {..., 3}", scan.gradient_at, scan, { 1, 2 })
      fails('gradient_at: unknown option "nearest"', scan.gradient_at, scan, points, { nearest = true })
    end)

    it("have first and second gradients, to the points and to the samples", function()
      local few, small = points:slice({ 1, 6 }), uniform({ 3, 2, 3 }, 0, 1, 3)
      gradients.check_twice(function(samples, at)
        local scan = mc.volume(samples, { affine = { { 2, 0.3, 0, -2 }, { 0, 2.5, 0, -2 }, { 0.2, 0, 2, -1.5 } } })
        return scan:at(at, { outside = 0 }), scan:gradient_at(at, { outside = 0 }) ^ 2
      end, small, few)
    end)
  end)

  describe("points in a lazy field", function()
    local function warped(samples, centre, size)
      local scan = scan_of(samples)
      return mc.sample(function(x, y, z)
        local p = mc.stack({ x, y, z + 0.1 * x }, -1) - centre
        local pushed = p + 0.002 * scan:gradient_at(p, { outside = 0 })
        return scan:at(pushed, { outside = 0 }) + p:slice({}, {}, {}, 2)
      end, { shape = size, min = -2, max = 3, device = device })
    end
    local centre = mc.array({ 0.1, -0.2, 0.3 }, { device = device })

    it("are never stored, and mesh as the stored field does", function()
      local size = 64
      local field = warped(data, centre, size)
      assert.is_true(peak_bytes(function() warped(data, centre, size).data:sum() end) < size ^ 3)
      local mesh = field:marching_cubes(50)
      local scan, line = scan_of(data), mc.linspace(-2, 3, size, { device = device })
      local x, y = line:reshape({ size, 1, 1 }), line:reshape({ size, 1 })
      local p = (mc.stack({ x, y, line + 0.1 * x }, -1):eval() - centre):eval()
      local pushed = (p + 0.002 * scan:gradient_at(p, { outside = 0 }):eval()):eval()
      local stored = (scan:at(pushed, { outside = 0 }):eval() + p:slice({}, {}, {}, 2)):eval()
      local expected = mc.volume(stored, { like = field }):marching_cubes(50)
      assert.is_true(#mesh.faces > 1000)
      assert.is_true(expected.vertices:tobytes() == mesh.vertices:tobytes())
      assert.is_true(expected.faces:tobytes() == mesh.faces:tobytes())
      same_elements(stored, field.data:eval({ async = true }):wait())
    end)

    it("have gradients", function()
      gradients.check(function(samples, shift) return warped(samples, shift, 3).data end,
        uniform({ 3, 3, 3 }, 0, 1, 4), centre)
    end)
  end)

  describe("points in a kernel", function()
    it("give the bits that arrays give", function()
      local single = data:astype("float32"):flip(2):slice({}, {}, { 1, -1, 2 })
      for _, samples in ipairs({ data, single }) do
        local values, slopes = in_kernel(samples, points)
        same_elements(scan_of(samples):at(points, { outside = 0 }), values)
        same_elements(scan_of(samples):gradient_at(points, { outside = 0 }), slopes)
      end
    end)

    it("take the nearest label, and blend other integers #nosanitize", function()
      local labels = scan_of(data:astype("int64") + 2LL ^ 60)
      labels.labels = {}
      for _, case in ipairs({ { labels, { outside = -1 } }, { scan_of(data:astype("uint8")), {} } }) do
        local expected = case[1]:at(points, case[2])
        local values = expected:zeros_like()
        probe:launch(#points, case[1], points, case[2], values)
        same_elements(expected, values)
      end
    end)

    it("follow a volume that is changed or replaced, and compile nothing for it", function()
      local world, values = { scan = scan_of(data) }, mc.zeros({ #points }, { device = device })
      local kernel = mc.kernel(function() values[mc.tid()] = world.scan:at(points[mc.tid()]) end)
      kernel:launch(#points)
      for _, change in ipairs({
        function() world.scan.spacing[2] = 3 end,
        function() world.scan.data = uniform({ 7, 2, 3 }, 0, 1, 5) end,
        function() world.scan = mc.volume(data, { origin = -2 }) end,
      }) do
        change()
        kernel:launch(#points)
        same_elements(world.scan:at(points), values)
      end
      assert.equal(1, #kernel.variants)
    end)

    it("have gradients to the points and to the samples #nosanitize", function()
      local small, few = uniform({ 3, 4, 3 }, 0, 1, 6), uniform({ 10, 3 }, -1.4, 1, 7)
      gradients.check(in_kernel, small, few)
    end)

    it("have the gradients that arrays have, beside missing samples and past the border #nosanitize", function()
      local holed = data:gt(90):where(0 / 0, data):eval()
      local function finite(values) return values:isfinite():where(values, 0) end
      for _, options in ipairs({ { nearest = true }, { nearest = false } }) do
        local expected = { mc.grad(gradients.weighted(function(samples, at)
          return finite(scan_of(samples):at(at, options))
        end))(holed, points) }
        local got = { mc.grad(gradients.weighted(function(samples, at)
          local values = mc.zeros({ #at }, { device = device })
          probe:launch(#at, scan_of(samples), at, options, values)
          return finite(values)
        end))(holed, points) }
        for n = 1, 2 do assert.near(0, (got[n] - expected[n]):abs():max():item(), 1e-10) end
      end
    end)

    it("name the user's line when they are refused", function()
      local scan, values = scan_of(data), mc.zeros({ 3 }, { device = device })
      local function refused(text, fn) fails(text, function() mc.kernel(fn):launch(3) end) end
      local line = debug.getinfo(1, "l").currentline + 1
      refused(line .. ": at: expected a vector of 3, got", function() values[1] = scan:at({ 1, 2 }) end)
      refused('unknown option "nerest"', function() values[1] = scan:at(1, 2, 3, { nerest = true }) end)
      refused("expected a number, got nil", function() values[1] = scan:at(1, 2) end)
      refused("at: the first argument must be a volume", function() values[1] = mc.at(SKEWED, 1, 2, 3) end)
      refused("an array that the kernel also writes to", function() data[1][1][mc.tid()] = scan:at(1, 2, 3) end)
    end)
  end)
end)
