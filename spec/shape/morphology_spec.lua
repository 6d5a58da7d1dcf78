local Random = require "spec.support.random"
local answers = require "spec.support.answers.morphology"
local cost = require "spec.support.cost"
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local fails = require "spec.support.fails"
local layouts = require "spec.support.layouts"
local mc = require "mooncube"
local same_elements = require "spec.support.same_elements"

local OPERATIONS = { "dilate", "erode", "open", "close" }
local SPACINGS = { { 1, 1, 1 }, { 0.5, 0.5, 1.5 }, { 0.7, 1.1, 0.9 }, { 2.4, 0.8125, 0.8125 } }

-- Turned about z, and now and then mirrored.
local function affine_of(random, spacing, shear)
  local angle, mirror = random:pick({ 0, 0.3, 2 }), random:pick({ 1, -1 })
  local cos, sin, x, y, z = math.cos(angle), math.sin(angle), unpack(spacing)
  shear = shear or 0
  return { { cos * x, -sin * y, shear * z, 5 }, { sin * x, cos * y, -shear * z / 2, -7 },
    { 0, shear * y / 3, mirror * z, 0 } }
end

local function noise(random, shape, share)
  local list = {}
  for at = 1, shape[1] * shape[2] * shape[3] do list[at] = random:chance(share) and 1 or 0 end
  return list
end

local function numbers(array) return array:astype("float64"):reshape({ array.size }):totable() end

local function expect(what, wanted, result, dtype, tolerance)
  assert.equal(dtype, result.data.dtype)
  local got = numbers(result.data)
  assert.equal(#wanted, #got)
  for at = 1, #got do
    local agrees = got[at] == wanted[at] or math.abs(got[at] / wanted[at] - 1) < (tolerance or 0)
    if not agrees then error(("%s: sample %d is %.9g, not %.9g"):format(what, at, got[at], wanted[at])) end
  end
end

devices.each(function(device)
  local function volume_of(random, list, shape, affine)
    local data = elements.array(list, random:pick(elements.DTYPES), device, shape)
    return mc.volume(layouts.any(random, data), { affine = affine })
  end

  local function speckled(shape, share, options)
    return mc.volume(mc.random.uniform(shape, { seed = 3, device = device }):lt(share):eval(), options)
  end

  describe("distance", function()
    local function check(seed, shape, share)
      local random = Random.new(seed)
      local list, affine = noise(random, shape, share), affine_of(random, random:pick(SPACINGS))
      local mask, wanted = volume_of(random, list, shape, affine), answers.signed_distance(list, shape, affine)
      expect("signed, seed " .. seed, wanted, mask:distance({ signed = true }), "float32", 3e-7)
      for at = 1, #wanted do wanted[at] = math.max(-wanted[at], 0) end
      expect("seed " .. seed, wanted, mask:distance(), "float32", 3e-7)
    end

    it("is that to the nearest sample of the other side", function()
      local shapes = { { 1, 1, 1 }, { 7, 9, 8 }, { 70, 4, 3 }, { 1, 33, 40 }, { 5, 1, 129 }, { 2, 64, 6 } }
      for seed, shape in ipairs(shapes) do
        for n, share in ipairs({ 0, 0.02, 0.5, 0.97, 1 }) do check(10 * seed + n, shape, share) end
      end
    end)

    it("is right far from any", function()
      for seed = 1, 12 do check(seed, { 17, 210, seed % 3 + 1 }, seed % 2 == 0 and 0.0012 or 0.9995) end
    end)

    it("is right far from any across the planes", function()
      local random, shape = Random.new(1), { 200, 3, 17 }
      local list, affine = noise(random, shape, 0.9993), affine_of(random, { 0.3, 1.1, 2 })
      local mask = mc.volume(elements.array(list, "bool", device, shape), { affine = affine })
      expect("far", answers.signed_distance(list, shape, affine), mask:distance({ signed = true }), "float32", 3e-7)
    end)
  end)

  describe("thickness", function()
    it("is the diameter of the largest ball that holds the sample", function()
      for seed, shape in ipairs({ { 1, 1, 1 }, { 11, 13, 10 }, { 35, 6, 7 }, { 1, 30, 33 }, { 9, 17, 8 } }) do
        for _, share in ipairs({ 0.6, 0.99, 1 }) do
          local random = Random.new(seed + 100 * share)
          local list, affine = noise(random, shape, share), affine_of(random, SPACINGS[seed % 4 + 1])
          expect("seed " .. seed, answers.thickness(list, shape, affine),
            volume_of(random, list, shape, affine):thickness(), "float32", 3e-7)
        end
      end
    end)

    it("is that of a wall", function()
      local wall = mc.zeros({ 12, 9, 20 }, { device = device })
      wall:slice({ 3, 8 }):assign(1)
      same_elements((wall * 3):astype("float32"), mc.volume(wall, { spacing = { 0.5, 2, 1 } }):thickness().data)
    end)
  end)

  describe("dilate, erode, open and close", function()
    local function check(seed, shape, share, spacing, radius, shear)
      local random = Random.new(seed)
      local list, affine = noise(random, shape, share), affine_of(random, spacing, shear)
      local mask, wanted = volume_of(random, list, shape, affine), answers.morphology(list, shape, affine, radius)
      for _, name in ipairs(OPERATIONS) do
        expect(("%s by %g, seed %d"):format(name, radius, seed), wanted[name], mask[name](mask, radius), "bool")
      end
    end

    it("use every offset within a small radius", function()
      local shapes = { { 9, 8, 10 }, { 64, 5, 4 }, { 3, 400, 2 }, { 1, 20, 70 }, { 1, 1, 1 } }
      for seed = 1, 30 do
        check(seed, shapes[seed % 5 + 1], seed % 2 == 0 and 0.06 or 0.95, SPACINGS[seed % 4 + 1], seed % 7 / 2)
      end
    end)

    it("use every offset within a large radius", function()
      check(1, { 24, 1, 150 }, 0.004, { 1.3, 1, 1 }, 35)
      check(2, { 150, 70, 1 }, 0.9997, { 1, 1.1, 1 }, 37)
      check(3, { 5, 90, 6 }, 0.005, { 1, 0.1, 1.5 }, 3.5)
      check(4, { 100, 9, 7 }, 0.9992, { 0.1, 1, 0.9 }, 3.3)
    end)

    it("follow a sheared grid", function()
      for seed = 1, 8 do
        check(seed, { 9, 18, 8 }, seed % 2 == 0 and 0.03 or 0.98, SPACINGS[seed % 4 + 1], 1 + seed / 4, 0.45)
      end
      check(9, { 120, 5, 4 }, 0.004, { 0.1, 1, 1 }, 4, 0.3)
    end)

    it("agree with the distance at ties, whatever the radius", function()
      local mask = speckled({ 60, 70, 75 }, 2e-5, { spacing = tonumber(require("ffi").new("float", 0.1)) })
      local steps = mc.volume(mask.data):distance({ signed = true }).data
      local holes = mc.volume(mask.data:logical_not(), { like = mask })
      for _, radius in ipairs({ 3, 5, 15, 16, 17, 25, 33, 1e9 }) do
        same_elements(steps:le(radius), mask:dilate(radius / 10).data)
        same_elements(steps:gt(radius), holes:erode(radius / 10).data)
      end
    end)

    it("close neither eats into an object at the border nor sticks one to it", function()
      local block = mc.zeros({ 20, 24, 30 }, { dtype = "bool", device = device })
      block:slice({ 1, 15 }, { 2, 23 }, { 3, 30 }):assign(true)
      local porous = block:copy()
      porous:slice({ 5, 7 }, { 5, 7 }, { 5, 7 }):assign(false)
      for _, radius in ipairs({ 3, 16, 17, 45 }) do same_elements(block, mc.volume(porous):close(radius).data) end
    end)
  end)

  describe("median_filter", function()
    -- The type's awkward values and some others, in order, with NaN last.
    local function ladder(random, dtype)
      local values, seen = {}, {}
      local candidates = elements.edges(dtype)
      for _ = 1, 10 do table.insert(candidates, elements.draw(random, dtype)) end
      for _, value in ipairs(candidates) do
        local name = elements.show(value)
        if value == value and not seen[name] then seen[name], values[#values + 1] = true, value end
      end
      table.sort(values, function(a, b)
        return a < b or (a == b and elements.is_negative(a) and not elements.is_negative(b))
      end)
      if elements.TYPES[dtype].float then table.insert(values, 0 / 0) end
      return values
    end

    local function check(random, dtype, shape, reach, lowest)
      local values, ranks, list = ladder(random, dtype), {}, {}
      for at = 1, shape[1] * shape[2] * shape[3] do
        ranks[at] = random:integer(math.max(#values + 1 - (lowest or #values), 1), #values)
        list[at] = values[ranks[at]]
      end
      local got = mc.volume(layouts.any(random, elements.array(list, dtype, device, shape))):median_filter(reach)
      for at, rank in ipairs(answers.median(ranks, shape, reach, #values)) do list[at] = values[rank] end
      elements.expect(("reach %d of %s"):format(reach, dtype), got.data, dtype, list)
    end

    it("picks the middle sample of every type, with NaN as the greatest", function()
      for seed, dtype in ipairs(elements.DTYPES) do
        local random = Random.new(seed)
        check(random, dtype, { 5, 37, 4 }, 1)
        check(random, dtype, { 3, 4, 33 }, 2)
        check(random, dtype, { 4, 3, 5 }, seed % 3, 2)
      end
    end)

    it("takes a cube that is larger than the volume", function()
      check(Random.new(1), "uint8", { 3, 5, 4 }, 10)
      check(Random.new(2), "float32", { 1, 9, 4 }, 4)
    end)

    it("is the majority of a mask, in a volume of several slabs", function()
      local mask, count = speckled({ 30, 40, 50 }, 0.5).data:astype("float64"), 0
      local padded = mask:pad({ { 1, 1 }, { 1, 1 }, { 1, 1 } }, { mode = "edge" }):eval()
      for n = 0, 26 do
        local x, y, z = n % 3, math.floor(n / 3) % 3, math.floor(n / 9)
        count = count + padded:slice({ x + 1, x + 30 }, { y + 1, y + 40 }, { z + 1, z + 50 })
      end
      same_elements(count:gt(13):astype("float64"), mc.volume(mask):median_filter(1).data)
    end)
  end)

  describe("each of these", function()
    local CALLS = { { "distance" }, { "thickness" }, { "median_filter", 1 }, { "median_filter", 2 }, { "dilate", 2 },
      { "erode", 1 }, { "open", 20 }, { "close", 20 } }
    local function call(mask, entry, options) return mask[entry[1]](mask, entry[2] or options, entry[2] and options) end

    it("has the CPU's bits on any thread count, and as a job, in under 8 bytes of scratch a sample", function()
      local mask = speckled({ 75, 80, 70 }, 0.9999, { spacing = { 0.7, 1.1, 0.9 } })
      local threads = mc.set_threads(1)
      finally(function() mc.set_threads(threads) end)
      for _, entry in ipairs(CALLS) do
        mc.set_threads(1)
        local wanted = call(mask:to("cpu"), entry).data
        mc.set_threads(3)
        local used, result = cost(function() return call(mask, entry).data end)
        assert.is_true(used.bytes - #wanted:tobytes() < 8 * wanted.size, entry[1])
        same_elements(wanted, result:to("cpu"))
        same_elements(result, call(mask, entry, { async = true }):wait().data)
      end
    end)

    it("keeps the geometry, and takes lazy and empty volumes", function()
      local stored = speckled({ 9, 20, 7 }, 0.8, { spacing = 2, origin = { 1, 2, 3 }, unit = "mm", frame = "LPS" })
      local lazy = mc.volume(mc.where(stored.data, 0 / 0, 0), { like = stored })
      local empty = mc.volume(mc.zeros({ 3, 0, 4 }, { device = device }))
      for _, entry in ipairs(CALLS) do
        local result = call(lazy, entry)
        assert.same({ stored.affine, "mm", "LPS", stored.data.device },
          { result.affine, result.unit, result.frame, result.data.device })
        same_elements(call(stored, entry).data:ne(0), result.data:ne(0))
        assert.same({ 3, 0, 4 }, call(empty, entry).shape)
      end
    end)
  end)
end)

describe("distances, morphology and medians", function()
  local ones = mc.ones({ 70, 70, 4 })
  local function sheared(by)
    return mc.volume(ones, { affine = { { 1, by, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 } } })
  end

  it("refuse a shear that they cannot follow, but not a header's rounding", function()
    fails("sheared by 0.573 degrees", mc.distance, sheared(0.01))
    fails("sheared by 45 degrees", mc.thickness, sheared(1))
    fails("at most 64 samples", mc.dilate, sheared(0.01), 66)
    assert.equal(math.huge, sheared(1e-6):distance().data:min():item())
  end)

  it("refuse bad arguments", function()
    local mask = mc.volume(ones)
    for _, radius in ipairs({ -1, 0 / 0, math.huge }) do fails("the radius must be finite", mc.open, mask, radius) end
    fails("the radius must be a number", mc.erode, mask)
    fails("at most 65000 samples", mc.close, mask, 1e9)
    fails("must be a volume", mc.dilate, ones, 1)
    fails("from 0 to 10 samples, got 11", mc.median_filter, mask, 11)
    fails("whole number", mc.median_filter, mask, 1.5)
    fails("signed", mc.distance, mask, { sign = true })
    fails("from 1e-30", mc.distance, mc.volume(ones, { spacing = 1e-50 }))
    fails("times another", mc.distance, mc.volume(ones, { spacing = { 1e-6, 1, 1e6 } }))
    fails("at most 16777216 samples", mc.distance, mc.volume(mc.ones({ 2 ^ 24 + 1, 1, 1 })))
  end)
end)
