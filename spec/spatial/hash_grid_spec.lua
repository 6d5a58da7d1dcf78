local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local ffi = require "ffi"
local mc = require "mooncube"
local native = require "mooncube.core.native"

local NAN = 0 / 0

-- The shortest way from a to b where space repeats. Every step is exact for the numbers of these specs.
local function gap(a, b, period)
  if not period or period == math.huge then return b - a end
  local rest = math.abs(math.fmod(b, period) - math.fmod(a, period)) % period
  return math.min(rest, period - rest)
end

local function brute_force(points, place, radius, period)
  local found = {}
  period = period or {}
  for j, point in ipairs(points) do
    local x, y = gap(place[1], point[1], period[1]), gap(place[2], point[2], period[2])
    local z = gap(place[3], point[3], period[3])
    if x * x + y * y + z * z <= radius * radius then found[#found + 1] = j end
  end
  return found
end

local function triples(count, coordinate)
  local points = {}
  for n = 1, count do points[n] = { coordinate(1, n), coordinate(2, n), coordinate(3, n) } end
  return points
end

local function joined(first, second)
  local all = { unpack(first) }
  for _, point in ipairs(second) do all[#all + 1] = point end
  return all
end

local list_near = mc.kernel(function(grid, places, lists, counts)
  local i, count = mc.tid(), 0
  for j in grid:near(places[i]) do
    count = count + 1
    lists[i][count] = j
  end
  counts[i] = grid:count(places[i])
end)

-- What a kernel's loop meets at each place, in its order.
local function lists_in_kernel(grid, places)
  local integers = { dtype = "int32", device = grid.device }
  local lists, counts = mc.zeros({ #places, 1024 }, integers), mc.zeros(#places, integers)
  list_near:launch(#places, grid, places, lists, counts)
  local most = math.max(counts:max():item(), 0) + 1
  lists, counts = lists:slice({}, { 1, most }):totable(), counts:totable()
  for i, list in ipairs(lists) do
    while list[#list] == 0 do list[#list] = nil end
    assert.equal(#list, counts[i])
  end
  return lists
end

local function collect(...)
  local all = {}
  for value in ... do all[#all + 1] = value end
  return all
end

devices.each(function(device)
  local function array(list, dtype) return mc.array(list, { dtype = dtype, device = device }) end

  -- Every way of asking agrees with brute force, and with the CPU on the order. Gives the number of pairs.
  local function check(points, places, radius, period, dtype)
    local stored, asked = array(points, dtype), array(places)
    local grid = mc.hash_grid(stored, radius, { period = period })
    local lists, counts, pairs_found = lists_in_kernel(grid, asked), grid:count(asked):totable(), 0
    local on_cpu = mc.hash_grid(stored:to("cpu"), radius, { period = period })
    points = stored:totable()
    for i, list in ipairs(lists) do
      if i % 16 == 1 then assert.same(collect(on_cpu:near(places[i])), list) end
      table.sort(list)
      local expected = brute_force(points, places[i], radius, period)
      if #expected ~= counts[i] or table.concat(expected, " ") ~= table.concat(list, " ") then
        assert.same({ expected, #expected }, { list, counts[i] }, ("place %d"):format(i))
      end
      pairs_found = pairs_found + #list
    end
    assert.same(on_cpu.order:totable(), grid.order:totable())
    assert.same(mc.arange(1, #points):totable(), grid.order:sort():totable())
    return pairs_found
  end

  describe("a hash grid finds exactly the points within its radius", function()
    it("once, across the origin", function()
      local grid = mc.hash_grid(array({ { -0.3, 0, 0 } }), 0.6)
      assert.same({ { 1 } }, lists_in_kernel(grid, array({ { 0.2, 0, 0 } })))
      assert.same({ 1 }, collect(grid:near({ 0.2, 0, 0 })))
      assert.equal(1, grid:count({ 0.2, 0, 0 }))
    end)

    it("in clouds of any scale, place and density", function()
      for seed = 1, 18 do
        local random = Random.new(seed)
        local scale, centre = 10 ^ (seed % 9 * 3 - 12), random:pick({ 0, 0, -7, 1000 })
        local sides = { 1, random:pick({ 1, 0.1 }), random:pick({ 1, 1, 0 }) }
        local function coordinate(axis) return scale * (centre + sides[axis] * random:uniform(-1, 1)) end
        local points, radius = triples(600, coordinate), scale * random:pick({ 0.02, 0.1, 0.3, 0.9 })
        local places = joined(triples(30, coordinate), { unpack(points, 1, 30) })
        assert.is_true(check(points, places, radius, nil, seed > 9 and "float32" or "float64") >= 30)
      end
    end)

    it("on a lattice, where many are exactly a radius away", function()
      for _, step in ipairs({ 1, 0.1, 1 / 3 }) do
        local points = triples(343, function(axis, n) return (math.floor((n - 1) / 7 ^ (axis - 1)) % 7 - 3) * step end)
        local found = check(points, points, step)
        if step == 1 then assert.equal(343 + 6 * 6 * 49, found) end
      end
    end)

    it("when they repeat, more often than a batch holds", function()
      for _, count in ipairs({ 31, 32, 33, 639, 640, 641, 1000 }) do
        local points = triples(count, function(axis) return -axis end)
        assert.equal(count, check(points, { { -1, -2, -2.5 }, { -1, -2, -2.4 } }, 0.5))
      end
    end)

    it("in clusters that lie far apart, whose cells share buckets", function()
      for seed = 1, 60 do
        local random = Random.new(seed)
        local far = triples(3, function() return random:uniform(-1, 1) * 10 ^ random:integer(2, 17) end)
        local function coordinate(axis, n) return (n % 4 == 0 and far[n % 3 + 1][axis] or 0) + random:uniform(-2, 2) end
        local points = triples(random:pick({ 4, 8, 30, 150 }), coordinate)
        assert.is_true(check(points, joined(triples(10, coordinate), { unpack(points, 1, 4) }), 1.5) >= 4)
      end
    end)

    it("where doubles are further apart than the radius", function()
      for _, power in ipairs({ 50, 52, 53, 54, 58, 59, 60, 61, 64, 300, 1023 }) do
        local random = Random.new(power)
        local points = triples(100, function(axis)
          return (axis == 2 and -1 or 1) * 2 ^ power * (1 + random:integer(-3, 3) * 2 ^ -52)
        end)
        points[1] = { 0, 0, 0 }
        assert.is_true(check(points, points, 1) >= 100)
      end
      assert.equal(2, check({ { 1e12, 0, 0 }, { -1.7e308, 1.7e308, 1e-12 } }, { { 1e12, 0, 1e-12 },
        { -1.7e308, 1.7e308, 0 }, { 1.7e308, 0, 0 } }, 1e-12))
    end)

    it("by their nearest image, however small the period", function()
      for seed = 1, 40 do
        local random = Random.new(seed)
        local lengths = { 0.25, 1, 1.75, 2, 2.5, 3, 5, 9, 4096, math.huge }
        local period = { random:pick(lengths), random:pick(lengths), random:pick(lengths) }
        period[seed % 3 + 1] = math.min(period[seed % 3 + 1], 4096)
        local function coordinate(axis)
          local images = period[axis] < math.huge and period[axis] * random:integer(-5, 5) / 2 or 0
          return images + random:integer(-16, 16) / 8
        end
        assert.is_true(check(triples(200, coordinate), triples(30, coordinate), 1, period) > 0)
      end
    end)

    it("and none near a place that is far away or not finite", function()
      local places = { { 1e300, 0, 0 }, { 0, -1e30, 0 }, { NAN, 0, 0 }, { 0, -NAN, 0 }, { 0, 0, math.huge },
        { -math.huge, 0, 0 } }
      for _, points in ipairs({ { { 0, 0, 0 } }, { { 0, 0, 0 }, { 1.7e308, -1.7e308, 1.7e308 } } }) do
        assert.equal(0, check(points, places, 1))
      end
      local repeating = mc.hash_grid(array({ { 0, 0, 0 } }), 1, { period = 1 })
      assert.same({ { 1 }, { 1 }, {}, {}, {}, {} }, lists_in_kernel(repeating, array(places)))
    end)

    it("and none if it has no points", function()
      for _, options in ipairs({ {}, { period = 100 } }) do
        local grid = mc.hash_grid(mc.zeros({ 0, 3 }, { device = device }), 1, options)
        assert.same({ {} }, lists_in_kernel(grid, array({ { 0, 0, 0 } })))
        assert.same({ 0, 0, {} }, { grid.size, #grid.order, collect(grid:near({ 0, 0, 0 })) })
      end
    end)
  end)

  describe("a hash grid", function()
    local function cloud(count, seed)
      return mc.random.uniform({ count, 3 }, { min = -1, max = 1, seed = seed, device = device })
    end

    it("counts on arrays of any shape, type and layout, and lazily in mc.sample", function()
      local points = cloud(200, 1)
      local grid = mc.hash_grid(points:transpose():copy():transpose():flip(1), 0.4)
      local function field(x, y, z) return grid:count(mc.stack({ x, y, z }, -1)) end
      local before = mc.stats().live_bytes
      local lazy = mc.sample(field, { shape = 129, min = -1, max = 1, device = device }).data
      assert.is_true(mc.stats().live_bytes - before < 2 ^ 20)
      local line = mc.linspace(-1, 1, 5, { device = device })
      local places = mc.stack({ mc.meshgrid(line, line, line) }, -1):eval()
      local expected = ((places:unsqueeze(4) - points) ^ 2):sum(5):le(0.4 * 0.4):sum(4):totable()
      local every = { 1, -1, 32 }
      assert.same(expected, lazy:slice(every, every, every):totable())
      assert.same(expected, grid:count(places:astype("float16")):totable())
      assert.same(expected[2][3], grid:count({ -0.5, 0, line }):totable())
      assert.same({ "int32", {}, { 0 } }, { lazy.dtype, grid:count(points[1]).shape, grid:count(cloud(0, 1)).shape })
      assert.equal(2, mc.hash_grid(array({ { 1, 2, 3 }, { 2, 2, 3 } }, "int16"), 1):count({ 1, 2, 3 }))
    end)

    it("counts many places as it does a few, in memory that goes by the points", function()
      local points = cloud(40000, 2)
      for _, outlier in ipairs({ 0, 1e15 }) do
        points[1] = array({ outlier, outlier, -outlier })
        mc.release_memory()
        local before = mc.stats({ reset_peak = true }).live_bytes
        local grid = mc.hash_grid(points, 0.05)
        assert.is_true(mc.stats().peak_bytes - before < 80 * #points)
        local listed, counts = points:totable(), grid:count(points)
        for i = 1, #points, 3333 do assert.equal(#brute_force(listed, listed[i], 0.05), counts[i]) end
      end
    end)

    it("orders the points so that neighbours are close together", function()
      local points = cloud(4000, 3)
      local sorted = points:take(mc.hash_grid(points, 0.2).order)
      assert.is_true((sorted:slice({ 2, -1 }) - sorted:slice({ 1, -2 })):length():median():item() < 0.2)
    end)

    it("keeps its points until an update, which leaves earlier results as they were", function()
      local points = array({ { 0, 0, 0 }, { 5, 0, 0 } })
      local grid = mc.hash_grid(points, 1, { period = { 10, 0, math.huge } })
      local order, places = grid.order, array({ { 0, 0, 0 }, { 15, 0, 0 } })
      local lazy = mc.sample(function(x, y, z) return grid:count({ x, y, z }) end, { shape = 128, device = device })
      points:assign(NAN)
      assert.same({ { 1 }, { 2 } }, lists_in_kernel(grid, places))
      fails("point 1 of 2 is not finite", grid.update, grid, points)
      points:free()
      assert.same({ { 1 }, { 2 } }, lists_in_kernel(grid, places))

      assert.equal(grid, grid:update({ { 5, 0, 0 }, { 5, 0, 9 }, { -5, 0, 0 } }))
      assert.equal(3, #grid.order)
      assert.equal(0, #lists_in_kernel(grid, places)[1])
      assert.same({ 0, 2 }, grid:count(places):totable())
      assert.same({ 1, 2 }, order:totable())
      assert.equal(1, lazy.data:get(1, 1, 1))
      assert.same({ 3, 1, { 10, math.huge, math.huge } }, { grid.size, grid.radius, grid.period })
    end)

    it("moves between devices, and builds as a job", function()
      local points = cloud(300, 4)
      local expected = lists_in_kernel(mc.hash_grid(points, 0.3), points)
      assert.same(expected, lists_in_kernel(mc.hash_grid(points:to("cpu"), 0.3):to(device), points))
      assert.same(expected, lists_in_kernel(mc.hash_grid(points, 0.3):to("cpu"), points:to("cpu")))
      local building, places = mc.hash_grid(points, 0.3, { async = true }), points:copy()
      points:assign(NAN)
      assert.same(expected, lists_in_kernel(building:wait(), places))
      building = mc.hash_grid(points, 0.3, { async = true })
      fails("point 1 of 300 is not finite", building.wait, building)
    end)

    it("lists the neighbours of many places for C, from 0", function()
      local C, handle = native.C, require "mooncube.core.handle"
      local points, places, starts, indices = cloud(200, 7), cloud(12, 8), handle.new(), handle.new()
      local grid = ffi.new("mc_hash_grid")
      native.call("build", C.mc_hash_grid_build, points, ffi.new("mc_hash_grid_options", 0.4), grid)
      native.call("near", C.mc_hash_grid_near, grid, places:reshape({ 3, 4, 3 }), starts, indices)
      C.mc_hash_grid_release(grid)
      assert.same({ 13, #indices }, { #starts, starts[13] })
      for i, list in ipairs(lists_in_kernel(mc.hash_grid(points, 0.4), places)) do
        assert.same(list, (indices:slice({ starts[i] + 1, starts[i + 1] }) + 1):totable())
      end
      fails("has been freed", native.call, "count", C.mc_hash_grid_count, grid, places, starts)
    end)

    it("serves loops that nest and end early #nosanitize", function()
      local points = cloud(150, 5)
      local grid, sums = mc.hash_grid(points, 1), mc.zeros(4, { device = device })
      local function sum_at(i)
        local sum = 0
        for j in grid:near(points[i]) do
          for k in grid:near(points[j]) do
            if k == i then break end
            sum = (3 * sum + j * k) % 1000003
          end
        end
        return sum
      end
      mc.kernel(function() sums[mc.tid()] = sum_at(mc.tid()) end):launch(#sums)
      for i = 1, #sums do assert.equal(sum_at(i), sums[i]) end
    end)

    it("lets gradients through its loops, also across updates #nosanitize", function()
      local RADIUS = 0.8
      local repel = mc.kernel(function(grid, x, moved)
        local i, push = mc.tid(), mc.vec(0, 0, 0)
        for j in grid:near(x[i]) do
          local away = x[i] - x[j]
          push = push + away * (RADIUS * RADIUS - mc.dot(away, away))
        end
        moved[i] = x[i] + push
      end)
      local function on_grid(x, grid)
        for _ = 1, 2 do
          local moved = x:zeros_like()
          repel:launch(#x, grid:update(x), x, moved)
          x = moved
        end
        return (x:sin():sum(2) * mc.hash_grid(x, RADIUS):count(x)):sum()
      end
      local function all_pairs(x)
        local function spare() return RADIUS * RADIUS - ((x:unsqueeze(2) - x) ^ 2):sum(3, { keepdims = true }) end
        for _ = 1, 2 do x = x + ((x:unsqueeze(2) - x) * mc.maximum(spare(), 0)):sum(2) end
        return (x:sin():sum(2) * spare():ge(0):sum({ 2, 3 })):sum()
      end
      local points = cloud(40, 6)
      local grid = mc.hash_grid(points, RADIUS)
      lists_in_kernel(grid, points)
      local gradient, of_grid = mc.grad(on_grid)(points, grid)
      assert.is_true(mc.allclose(gradient, mc.grad(all_pairs)(points), { rtol = 1e-9 }))
      assert.is_nil(of_grid)
    end)
  end)
end)

describe("a hash grid refuses", function()
  local points = mc.zeros({ 2, 3 }, { device = "cpu" })

  it("points that are not finite, or not triples", function()
    for _, dtype in ipairs({ "float16", "float32", "float64" }) do
      for _, bad in ipairs({ NAN, math.huge, -math.huge }) do
        local many = mc.zeros({ 300, 3 }, { dtype = dtype })
        many:slice({ 200, -1, 50 }, 2):assign(bad)
        fails("hash_grid: point 200 of 300 is not finite", mc.hash_grid, many, 1, { period = 1 })
      end
    end
    fails("points have the shape {n, 3}, got an array of shape {2, 2}", mc.hash_grid, mc.zeros({ 2, 2 }), 1)
    fails("must be an array or a list of triples", mc.hash_grid, "points", 1)
  end)

  it("a radius or a period that is no length", function()
    fails("the radius must be a number", mc.hash_grid, points)
    for _, radius in ipairs({ 0, -1, NAN, math.huge }) do
      fails("the radius must be from", mc.hash_grid, points, radius)
    end
    for _, period in ipairs({ -1, NAN }) do fails("a period must be", mc.hash_grid, points, 1, { period = period }) end
    fails("one number or three", mc.hash_grid, points, 1, { period = { 1, 1 } })
  end)

  it("a query of the wrong kind, and changes to its fields", function()
    local grid = mc.hash_grid(points, 1)
    assert.equal("hash grid of 2 points on cpu, radius 1", tostring(grid))
    fails("{..., 3}", grid.count, grid, mc.zeros({ 4, 2 }, { device = "cpu" }))
    fails("expected one place", grid.near, grid, points)
    fails("the radius is the grid's own", grid.near, grid, { 0, 0, 0 }, 2)
    fails("call it as grid:count()", grid.count, points)
    fails("cannot be set", function() grid.radius = 2 end)
    fails("read-only", function() grid.order[1] = 2 end)
    local wider = mc.kernel(function() points[1][1] = grid:count({ 0, 0, 0 }, 2) end)
    fails("the radius is the grid's own", wider.launch, wider, 1)
  end)
end)
