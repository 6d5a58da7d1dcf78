local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local layouts = require "spec.support.layouts"
local mc = require "mooncube"

local SHEARED = { { 0.3, -1.1, 0.2, 40 }, { -0.7, 0.4, 0.1, -3 }, { 0.1, 0.5, -2.4, 7 }, { 0, 0, 0, 1 } }
local LABELS = {
  bool = { 1 }, int8 = { -128, -1, 5 }, uint16 = { 1, 2, 65535 }, int64 = { -2 ^ 40, 3, 2 ^ 50 },
  uint64 = { 9, 2 ^ 52 }, float16 = { -2, 4, 0 / 0 }, float64 = { 1, 2 ^ 45, 0 / 0 },
}
local LABEL_TYPES = { "bool", "int8", "uint16", "int64", "uint64", "float16", "float64" }
local VALUE_TYPES = { "bool", "int16", "uint32", "int64", "uint64", "float16", "float32", "float64" }

-- By label, every sample's index, position and value.
local function gather(labels, values)
  local found = {}
  for x, plane in ipairs(labels) do
    for y, row in ipairs(plane) do
      for z, label in ipairs(row) do
        if label ~= 0 and label == label then
          local sample = { x, y, z, [7] = values[x][y][z] }
          for axis = 1, 3 do
            local a = SHEARED[axis]
            sample[3 + axis] = a[1] * (x - 1) + a[2] * (y - 1) + a[3] * (z - 1) + a[4]
          end
          found[label] = found[label] or {}
          table.insert(found[label], sample)
        end
      end
    end
  end
  return found
end

local function summarise(samples, column)
  local least, most, sum = math.huge, -math.huge, 0
  for _, sample in ipairs(samples) do
    least, most, sum = math.min(least, sample[column]), math.max(most, sample[column]), sum + sample[column]
  end
  return least, most, sum / #samples
end

devices.each(function(device)
  local function line(values, dtype) return mc.array({ { values } }, { dtype = dtype, device = device }) end

  describe("label_stats", function()
    it("equals plain loops, for every type and layout under a sheared affine", function()
      for seed = 1, 40 do
        local random = Random.new(seed)
        local shape = { random:integer(1, 9), random:integer(1, 9), random:integer(1, 30) }
        local dtype = LABEL_TYPES[seed % 7 + 1]
        local choices = mc.array({ 0, unpack(LABELS[dtype]) }, { device = device })
        local picks = mc.random.integers(shape, { max = #choices, seed = seed, device = device })
        local labels = layouts.any(random, choices:take(picks):astype(dtype))
        local values = 50 * mc.random.normal(shape, { seed = seed, device = device })
        values = layouts.any(random, values:astype(VALUE_TYPES[seed % 8 + 1]))
        local stats = mc.label_stats(mc.volume(labels, { affine = SHEARED }), { values = values })
        assert.equal(values.dtype, stats.max.dtype)
        for name, column in pairs(stats) do stats[name] = column:astype("float64"):totable() end

        local found, numbers = gather(labels:astype("float64"):totable(), values:astype("float64"):totable()), {}
        for label in pairs(found) do numbers[#numbers + 1] = label end
        table.sort(numbers)
        assert.same(numbers, stats.label)
        for row, label in ipairs(numbers) do
          assert.equal(#found[label], stats.count[row])
          assert.near(#found[label] * 1.456, stats.volume[row], 1e-9)
          for axis = 1, 3 do
            local first, last = summarise(found[label], axis)
            local low, high, centre = summarise(found[label], 3 + axis)
            assert.same({ first, last }, { stats.first[row][axis], stats.last[row][axis] })
            assert.near(low, stats.low[row][axis], 1e-12)
            assert.near(high, stats.high[row][axis], 1e-12)
            assert.near(centre, stats.centre[row][axis], 1e-11)
          end
          local min, max, mean = summarise(found[label], 7)
          assert.same({ min, max }, { stats.min[row], stats.max[row] })
          assert.near(mean, stats.mean[row], 1e-12)
        end
      end
    end)

    it("gives the CPU's bits with one thread, whatever the threads and the layout", function()
      local shape, random, threads = { 60, 50, 70 }, Random.new(2), mc.set_threads(1)
      for _, most in ipairs({ 3, 30000 }) do
        local labels = mc.random.integers(shape, { max = most, seed = 1, device = "cpu" })
        local values = mc.random.normal(shape, { seed = 2, device = "cpu" }) ^ 9
        mc.set_threads(1)
        local expected = mc.volume(labels, { affine = SHEARED }):label_stats({ values = values })
        assert.equal(#labels:unique(), #expected.label)
        mc.set_threads(4)
        local stats = mc.volume(layouts.any(random, labels:to(device)), { affine = SHEARED })
          :label_stats({ values = layouts.any(random, values:eval():to(device)), async = true }):wait()
        for name, column in pairs(expected) do assert.is_true(column:tobytes() == stats[name]:tobytes(), name) end
      end
      mc.set_threads(threads)
    end)

    it("keeps NaN, infinities and extreme values to their own labels", function()
      local huge = 2 ^ 1023
      local stats = mc.label_stats(line({ 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 6 }), { values = line({
        0 / 0, 1, math.huge, 1, math.huge, -math.huge, -huge, -huge, 2 ^ -1000, 3 * 2 ^ -1000, 2 ^ 60, 3, -2 ^ 60 }) })
      local means = stats.mean:totable()
      assert.same({ 1, 3 }, stats.mean:isnan():find():totable())
      assert.same({ math.huge, -huge, 2 ^ -999, 1 }, { means[2], means[4], means[5], means[6] })
      assert.same({ { 1 }, { 1 } }, { stats.min:isnan():find():totable(), stats.max:isnan():find():totable() })
    end)

    it("keeps all 64 bits of labels and extremes", function()
      local wide = line({ -1ULL, 5, -2ULL }, "uint64")
      local stats = mc.label_stats(wide, { values = wide })
      assert.same({ 5, -2ULL, -1ULL }, stats.label:totable())
      assert.same({ 5, -2ULL, -1ULL }, stats.min:totable())
    end)

    it("gives no rows for no labels, and no columns for no values", function()
      for _, labels in ipairs({ line({ 0, 0 }), mc.zeros({ 2, 0, 2 }, { device = device }) }) do
        local stats = labels:label_stats()
        assert.same({ { 0 }, { 0, 3 } }, { stats.volume.shape, stats.centre.shape, stats.mean })
      end
    end)

    it("refuses fractions, and values on another grid", function()
      fails("whole numbers", mc.label_stats, line({ 1, 1.5 }))
      fails("whole numbers", mc.label_stats, line({ math.huge }))
      local labels = mc.volume(line({ 1, 2 }), { frame = "RAS" })
      fails("the values are an array of shape {1, 1, 3}", mc.label_stats, labels, { values = line({ 1, 2, 3 }) })
      local moved = mc.volume(labels.data, { origin = 1, frame = "RAS" })
      fails("values has another affine", mc.label_stats, labels, { values = moved })
    end)
  end)

  describe("a volume", function()
    local scan
    setup(function() scan = mc.volume(line({ 4, 1, 7, 4 }, "int16"), { spacing = 2, unit = "mm" }) end)

    it("takes the reductions of its data", function()
      assert.same({ 7, 1, 4 }, { scan:max():item(), mc.min(scan):item(), scan:median():item() })
      assert.same({ { 16 } }, scan:sum(3):totable())
      local counts, edges = scan:histogram(2)
      assert.same({ { 1, 3 }, { 1, 4, 7 } }, { counts:totable(), edges:totable() })
    end)

    it("compares into a mask in the same place", function()
      local mask = scan:gt(1):logical_and(mc.ne(scan, 7))
      assert.same({ true, false, false, true }, mask.data[1][1]:totable())
      assert.same({ scan.affine, "mm" }, { mask.affine, mask.unit })
      fails("the other volume has the shape {1, 1, 2}", scan.eq, scan, scan:crop({}, {}, { 1, 2 }))
      fails("must have the volume's shape", scan.eq, scan, mc.ones({ 2, 1, 1 }, { device = device }))
      fails("Lua takes any array as true", function()
        if scan:gt(100) then return 1 end
      end)
    end)
  end)
end)
