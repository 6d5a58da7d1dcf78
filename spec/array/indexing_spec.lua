local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local fields = require "spec.support.fields"
local mc = require "mooncube"
local plain = require "spec.support.plain"

-- The flat positions that indices along an axis pick.
local function picked(shape, indices, axis)
  local result = { unpack(shape, 1, axis - 1) }
  for _, extent in ipairs(indices.shape) do result[#result + 1] = extent end
  for later = axis + 1, #shape do result[#result + 1] = shape[later] end
  return plain.new(result, function(at)
    local entry = {}
    for n = 1, #indices.shape do entry[n] = table.remove(at, axis) end
    table.insert(at, axis, plain.get(indices, entry))
    return plain.position(shape, at)
  end)
end

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end

  local function verify(random, shape, axis, listed, dtype, layout)
    local most = dtype == "bool" and 1 or 9
    local p = plain.random(random, shape, most)
    local indices = plain.new(listed, function() return random:integer(1, shape[axis]) end)
    local places, list = picked(shape, indices, axis), plain.array(indices, device, "int64")
    local a, values = plain.array(p, device, dtype, layout), plain.random(random, places.shape, most)
    local function holds(expected, actual)
      actual = plain.of(actual)
      assert.same(expected.shape, actual.shape)
      assert(table.concat(expected.values, " ") == table.concat(actual.values, " "), dtype .. " " .. layout)
    end
    holds(plain.new(places.shape, function(_, n) return p.values[places.values[n]] end), a:take(list, axis))
    for n, place in ipairs(places.values) do p.values[place] = values.values[n] end
    holds(p, a:put(list, plain.array(values, device, dtype, layout), { axis = axis }))
    for n, place in ipairs(places.values) do
      p.values[place] = math.min(p.values[place] + values.values[n], dtype == "bool" and 1 or math.huge)
    end
    holds(p, a:put(list, plain.array(values, device, dtype), { axis = axis, add = true }))
  end

  describe("take and put", function()
    it("agree with plain loops for every type, layout and axis", function()
      for seed = 1, device == "cpu" and 240 or 24 do
        local random, shape = Random.new(seed), {}
        for axis = 1, random:integer(1, 3) do shape[axis] = random:pick({ 1, 2, 3, 5, 17 }) end
        local listed = random:pick({ {}, { 0 }, { 1 }, { 7 }, { 7 }, { 2, 3 } })
        local dtype = fields.DTYPES[seed % 12 + 1]
        verify(random, shape, random:integer(1, #shape), listed, dtype, random:pick(plain.LAYOUTS))
      end
    end)

    it("agree with them where the work is shared out", function()
      local threads = require("ffi").new("int[1]")
      require("mooncube.core.native").C.mc_get_threads(threads)
      finally(function() mc.set_threads(threads[0]) end)
      mc.set_threads(5)
      for seed, case in ipairs({
        { { 300000 }, 1, { 40000 } }, { { 7 }, 1, { 40000 } }, { { 2, 50, 17 }, 2, { 2100 } },
        { { 900, 9 }, 2, { 41 } },
      }) do
        verify(Random.new(seed), case[1], case[2], case[3], "float64", "row-major")
      end
    end)

    it("take indices of any number type, and tables", function()
      local a = array({ 10, 20, 30 })
      for index = 2, #fields.DTYPES do
        assert.same({ 30, 10 }, a:take(array({ 3, 1 }, fields.DTYPES[index])):totable())
      end
      assert.same({ 20, {}, { { 20 } } }, { a:take(2):item(), a:take({}):totable(), a:take({ { 2 } }):totable() })
    end)

    it("refuse a bad index before writing", function()
      local a = array({ { 1, 2, 3 } }):named("row")
      local place = ', on axis 2 of the array "row" of shape {1, 3}'
      for index, text in pairs({ [0] = "0", [4] = "4", [-1] = "-1", [math.huge] = "inf" }) do
        fails("put: index " .. text .. " is out of range" .. place, mc.put, a, { 1, index, 9 }, 0, { axis = 2 })
      end
      fails("take: index 1.5 is not a whole number" .. place, mc.take, a, 1.5, -1)
      fails("index nan is not a whole number", mc.take, a, 0 / 0)
      fails("index 18446744073709551615 is out", mc.take, a, { -1ULL })
      fails("find", mc.take, a, { true })
      fails("do not broadcast", mc.put, a, { 1 }, { 1, 2 })
      fails("read-only", mc.put, a:readonly(), 1, 0)
      assert.same({ { 1, 2, 3 } }, a:totable())
    end)

    it("allow overlap, and leave earlier expressions alone", function()
      local a = array({ 2, 3, 1 }, "int64")
      assert.same({ 1, 2, 3 }, a:put(a, a):totable())
      local earlier = a + 0
      assert.same({ { 3, 2, 1 }, { 1, 2, 3 } }, { a:put({ 3, 2, 1 }, a):totable(), earlier:totable() })
    end)

    it("add subnormals and wrap integers", function()
      assert.same({ 2 ^ -139 }, array({ 0 }, "float32"):put({ 1, 1 }, 2 ^ -140, { add = true }):totable())
      assert.same({ 5, -128, 5 }, array({ 5, 126, 5 }, "int8"):put({ 2, 2 }, 1, { add = true }):totable())
    end)

    it("take a few slices of a field too large to store", function()
      local x = mc.arange(1, 2 ^ 20, 1, { device = device })
      local rows = (x:unsqueeze(2) * x):take({ 7, 3 })
      assert.same({ { 2, 2 ^ 20 }, 35, 3 * 2 ^ 20 }, { rows.shape, rows:get(1, 5), rows:get(2, 2 ^ 20) })
    end)
  end)

  it("finds what is not zero, and unravels its positions", function()
    for seed, shape in ipairs({ { 0, 3 }, { 1, 1 }, { 3, 7 }, { 2, 4096 }, { 301, 467 } }) do
      local random, positions, rows, columns = Random.new(seed), {}, {}, {}
      local p = plain.new(shape, function(at, n)
        if not random:chance(n % 40000 < 20000 and 0.3 or 0) then return 0 end
        positions[#positions + 1], rows[#rows + 1], columns[#columns + 1] = n, at[1], at[2]
        return 0.5
      end)
      local found = plain.array(p, device, "float32", plain.LAYOUTS[seed % 3 + 1]):find()
      local i, j = mc.unravel_index(found, shape)
      assert.same({ positions, rows, columns }, { found:totable(), i:totable(), j:totable() })
    end
    assert.same({ 2 }, array({ -0.0, 0 / 0 }):find():totable())
    assert.same({ 2, 1, 3 }, { mc.unravel_index(15, { 2, 3, 4 }) })
    fails("index 7 is out of range, as a flat position in shape {2, 3}", mc.unravel_index, 7, { 2, 3 })
  end)

  describe("a block", function()
    it("nests and shares pitched memory of either order", function()
      for _, strides in ipairs({ { 8, 1 }, { 1, 8 } }) do
        local memory = mc.zeros({ 64 }, { device = device })
        local whole = mc.wrap(memory:pointer(), { 5, 6 }, {
          dtype = "float64", strides = strides, device = device, owner = memory,
        })
        whole:block(2, 3, 4, 4):block(2, 2, 2, 1):assign(1)
        local first = 2 * strides[1] + 3 * strides[2] + 1
        assert.same({ first, first + strides[1] }, memory:find():totable())
      end
    end)

    it("may be empty, must fit, and keeps the label and read-only", function()
      local part = mc.zeros({ 4, 5 }, { device = device }):named("K"):readonly():block(2, 2, 2, 3)
      assert.same({ { 0, 0 }, { 0, 3 } }, { part:block(3, 4, 0, 0).shape, part:block(1, 1, 0, 3).shape })
      fails('2 by 1 elements at (2, 1) do not fit the array "K" of shape {2, 3}', mc.block, part, 2, 1, 2, 1)
      fails("do not fit", mc.block, part, 2 ^ 53, 1, 2 ^ 53, 1)
      fails("do not fit", mc.block, part, 1, 0, 1, 1)
      fails("at least 0", mc.block, part, 1, 1, -1, 1)
      fails('index 3 is out of range, on axis 1 of the array "K" of shape {2, 3}', mc.get, part, 3, 1)
      fails("read-only", mc.set, part, 1, 1, 0)
    end)
  end)
end)
