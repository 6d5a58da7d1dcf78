local Random = require "spec.support.random"
local answers = require "spec.support.answers.components"
local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local layouts = require "spec.support.layouts"
local mc = require "mooncube"

local DTYPES = { "bool", "int8", "uint16", "int32", "uint64", "float16", "float32", "float64" }

local function flat(a) return a:reshape({ -1 }):totable() end

devices.each(function(device)
  -- One axis may span several words. Half of the masks have long runs.
  local function random_mask(seed)
    local random = Random.new(seed)
    local shape = { random:integer(1, 7), random:integer(1, 7), random:integer(1, 7) }
    shape[random:integer(1, 3)] = random:pick({ 5, 20, 63, 64, 65, 128, 150 })
    local field = mc.volume(mc.random.uniform(shape, { seed = seed, device = device }))
    if random:chance(0.5) then field = field:smooth({ shape[1] / 30, shape[2] / 30, shape[3] / 30 }) end
    local inside = field.data:lt(field:quantile(random:pick({ 0.08, 0.2, 0.35, 0.5, 0.75, 0.9 })))
    local data = layouts.any(random, inside:astype(random:pick(DTYPES)))
    return mc.volume(data, { spacing = { 0.5, 2, 3 } }), flat(inside), random
  end

  describe("components", function()
    it("equals a flood, for every connectivity, type and layout", function()
      for seed = 1, 150 do
        local mask, inside, random = random_mask(seed)
        local connectivity, least = random:pick({ 6, 18, 26 }), random:pick({ 0, 0, 2, 5, 20 })
        local labels, count = mask:components({ connectivity = connectivity, min_volume = 3 * least })
        local expected, expected_count = answers.label(inside, mask.shape, connectivity, least)
        assert.equal(expected_count, count, seed)
        assert.equal(table.concat(expected, " "), table.concat(flat(labels.data), " "), seed)
      end
    end)

    it("gives the CPU's labels with one thread, whatever the threads and the layout", function()
      local noise = mc.random.uniform({ 90, 70, 130 }, { seed = 1, dtype = "float32", device = device })
      for connectivity, share in pairs({ [6] = 0.33, [18] = 0.15, [26] = 0.1 }) do
        local mask, options, threads = noise:lt(share), { connectivity = connectivity }, mc.set_threads(1)
        local expected = mc.volume(mask:to("cpu")):components(options).data:to(device)
        mc.set_threads(4)
        local labels = mc.volume(layouts.any(Random.new(connectivity), mask)):components(options)
        mc.set_threads(threads)
        assert.is_true(labels:eq(expected):all())
      end
    end)

    it("keeps the geometry, drops the names of labels, and runs as a job", function()
      local mask = mc.volume(mc.array({ { { 1, 0, 7, 7 } } }, { device = device }), { spacing = 2, unit = "mm" })
      mask.labels = { [7] = { name = "liver", index = 1, value = 7 } }
      local labels, count = mc.components(mask, { async = true }):wait()
      assert.same({ { 2, 0, 1, 1 }, 2, "int32" }, { flat(labels.data), count, labels.data.dtype })
      assert.same({ mask.affine, "mm" }, { labels.affine, labels.unit, labels.labels })
    end)

    it("takes masks with no sample, none inside, and all inside", function()
      for expected, data in pairs({ [0] = mc.zeros({ 3, 70, 2 }), [1] = mc.ones({ 3, 2, 128 }) }) do
        local labels, count = mc.volume(data:to(device)):components()
        assert.equal(expected, count)
        assert.is_true(labels:eq(expected):all())
      end
      local empty = mc.volume(mc.zeros({ 3, 0, 2 }, { device = device }))
      assert.same({ { 3, 0, 2 }, { 3, 0, 2 } }, { empty:components().shape, empty:fill_holes().shape })
    end)

    it("needs under 8 bytes a sample beside its result, even for a chessboard", function()
      for _, shape in ipairs({ { 101, 101, 101 }, { 1001, 1001, 1 } }) do
        local size = shape[1] * shape[2] * shape[3]
        local board = mc.volume((mc.arange(1, size, { device = device }) % 2):astype("bool"):reshape(shape):eval())
        local spent, count = cost(function() return select(2, board:components()) end)
        assert.equal((size + 1) / 2, count)
        assert.is_true(spent.bytes < (4 + 8) * size, spent.bytes / size)
      end
    end)
  end)

  describe("fill_holes", function()
    it("equals a flood from the border", function()
      local filled_some = 0
      for seed = 301, 380 do
        local mask, inside = random_mask(seed)
        local filled = mask:fill_holes({ async = seed % 10 == 0 })
        if seed % 10 == 0 then filled = filled:wait() end
        local expected = mc.array(answers.fill_holes(inside, mask.shape), { device = device }):reshape(mask.shape)
        assert.is_true(filled:eq(expected):all(), seed)
        if filled:ne(mask):any() then filled_some = filled_some + 1 end
      end
      assert.is_true(filled_some > 15)
    end)
  end)

  describe("threshold", function()
    local function kept(values, dtype, ...)
      local mask = mc.volume(mc.array({ { values } }, { dtype = dtype, device = device })):threshold(...)
      assert.equal("bool", mask.data.dtype)
      return table.concat(flat(mask.data:astype("uint8")))
    end

    it("includes both ends, and never NaN", function()
      local values = { -math.huge, 0.1, 2, 3, 0 / 0 }
      assert.equal("01100", kept(values, "float32", 0.1, 2))
      assert.equal("11100", kept(values, "float32", nil, 2))
      assert.equal("00110", kept(values, "float16", 2))
      assert.equal("11110", kept(values, "float64"))
    end)

    it("compares integers exactly with any ends", function()
      assert.equal("111", kept({ 0, 7, 255 }, "uint8", -1, 300))
      assert.equal("010", kept({ 0, 7, 255 }, "uint8", 0.5, 254.5))
      assert.equal("010", kept({ 2ULL ^ 60, 2ULL ^ 60 + 1, 2ULL ^ 60 + 2 }, "uint64", 2ULL ^ 60 + 1, 2ULL ^ 60 + 1))
      assert.equal("01", kept({ false, true }, "bool", 1))
      assert.equal("11", kept({ false, true }, "bool"))
    end)
  end)
end)

it("names what is wrong with a call on a mask", function()
  local mask = mc.volume(mc.ones({ 2, 2, 2 }))
  fails("connectivity must be 6, 18 or 26, got 8", mask.components, mask, { connectivity = 8 })
  fails("min_volume cannot be negative", mask.components, mask, { min_volume = -1 })
  fails("must be a volume", mc.fill_holes, mask.data)
  fails("low is 2, which is above high, 1", mask.threshold, mask, 2, 1)
  fails("high cannot be NaN", mask.threshold, mask, 2, 0 / 0)
end)
