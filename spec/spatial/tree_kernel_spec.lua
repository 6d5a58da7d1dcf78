-- Trees in kernels, and gradients through them.
local Random = require "spec.support.random"
local brute_force = require "spec.support.answers.brute_force"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local trees = require "spec.support.trees"

local ask = mc.kernel(function(tree, points, directions, out)
  local i = mc.tid()
  local distance, index, position = tree:closest(points[i], { max = 2 })
  local t, hit, u, v = tree:ray(points[i], directions[i], { min = -0.25 })
  out[i] = { distance, index, position[1], position[2], position[3], t, hit, u, v }
end)

local function in_kernel(tree, points, directions)
  local out = mc.zeros({ #points, 9 }, { device = points.device })
  ask:launch(#points, tree, points, directions, out)
  return out
end

local function on_arrays(tree, points, directions)
  local distance, index, position = tree:closest(points, { max = 2 })
  local t, hit, u, v = tree:ray(points, directions, { min = -0.25 })
  local x, y, z = position:slice({}, 1), position:slice({}, 2), position:slice({}, 3)
  return mc.stack({ distance, index, x, y, z, t, hit, u, v }, -1):astype("float64")
end

-- How often each pair is met by a loop inside the loop of another.
local count_pairs = mc.kernel(function(tree, low, high, singles, pairs_met)
  local n = mc.tid()
  for i in tree:overlaps(low[n], high[n]) do
    singles[n][i] = singles[n][i] + 1
    for j in tree:overlaps(low[n], high[n]) do pairs_met[n] = pairs_met[n] + i * j end
  end
end)

local function finite(results) return results:isfinite():where(results, 0) end

describe("a tree #nosanitize", function()
  devices.each(function(device)
    local function normal(count, seed, dtype)
      return mc.random.normal({ count, 3 }, { seed = seed, device = device, dtype = dtype })
    end

    local function overlaps(tree, low, high)
      local singles, sums = mc.zeros({ #low, tree.count }, { device = device }), mc.zeros({ #low }, { device = device })
      low, high = mc.array(low, { device = device }), mc.array(high, { device = device })
      count_pairs:launch(#low, tree, low, high, singles, sums)
      return singles:totable(), sums:totable()
    end

    it("gives a kernel the bits that it gives arrays, also after a refit", function()
      local ball, points, directions = trees.ball(14, device), normal(500, 1, "float32"), normal(500, 2, "float32")
      points:set(1, 1, 0 / 0)
      local tree = mc.bvh(ball)
      for _ = 1, 2 do
        assert.equal(trees.bytes(on_arrays(tree, points, directions)), trees.bytes(in_kernel(tree, points, directions)))
        tree:refit(ball.vertices:flip(2) * 1.5)
      end
    end)

    for _, kind in ipairs(trees.KINDS) do
      it("gives a loop each of the " .. kind .. " that a box touches, once", function()
        local random = Random.new(1)
        local items, low, high = trees.on_lattice(kind, 150, random), {}, {}
        for n = 1, 30 do
          low[n] = trees.vector(function() return random:chance(0.1) and -math.huge or random:integer(-6, 2) / 2 end)
          high[n] = trees.vector(function() return random:chance(0.1) and math.huge or random:integer(2, 6) / 2 end)
        end
        high[1][1], high[2][2] = 0 / 0, -10
        local singles, sums = overlaps(trees.of(items, device), low, high)
        for n = 1, 30 do
          local expected, sum = {}, 0
          for i, item in ipairs(items) do
            expected[i] = n > 2 and brute_force.touches(item, low[n], high[n]) and 1 or 0
            sum = sum + i * expected[i]
          end
          assert.equal(table.concat(expected), table.concat(singles[n]))
          assert.equal(sum * sum, sums[n])
        end
      end)
    end

    it("gives 1,000 equal boxes once each, and every pair to nested loops", function()
      local corners = mc.ones({ 1000, 3 }, { device = device })
      local singles, sums = overlaps(mc.bvh(corners, corners + 1), { { 0, 0, 0 } }, { { 1, 1, 1 } })
      assert.same({ ("1"):rep(1000), 500500 ^ 2 }, { table.concat(singles[1]), sums[1] })
    end)

    it("refuses in a kernel what it refuses on arrays", function()
      local points = normal(5, 1)
      fails("cannot hit points", in_kernel, mc.bvh(points), points, points)
      fails("expected a vector of 3", in_kernel, mc.bvh(trees.cube(device)), points:slice({}, { 1, 2 }), points)
    end)

    it("has gradients for queries, points and boxes", function()
      local points, directions, low = normal(8, 1), normal(8, 2), normal(4, 3) - 0.5
      gradients.check_twice(function(p, cloud)
        local distance, _, position = mc.bvh(cloud):closest(p)
        return distance, position
      end, points:slice({ 1, 2 }):copy(), low:slice({ 1, 2 }):copy())
      gradients.check(function(p, d, a, b) return finite(on_arrays(mc.bvh(a, b), p, d)) end,
        points, directions * 0.2 - points, low, low + 1.2)
    end)

    it("has gradients for triangles that match differences, on arrays and in kernels", function()
      local ball, points = trees.ball(5, device), normal(40, 4)
      local directions = normal(40, 5) * 0.3 - points
      local vertices = ball.vertices:astype("float64") + 0.05 * normal(#ball.vertices, 6)
      vertices = ((vertices * 2 ^ 10):round() / 2 ^ 10):eval()
      points:set(1, 1, math.huge)
      local function loss(answer)
        return gradients.weighted(function(p, d, v) return finite(answer(mc.bvh(ball):refit(v), p, d)) end)
      end
      local arguments = { points, directions, vertices }
      local expected = { mc.grad(loss(on_arrays))(unpack(arguments)) }
      local actual = { mc.grad(loss(in_kernel))(unpack(arguments)) }
      for n, argument in ipairs(arguments) do
        assert.is_true((expected[n] - actual[n]):abs():max():item() < 1e-4)
        for seed = 1, 3 do
          local step, values = normal(#argument, seed):sign() * 2 ^ -22, {} -- which float32 vertices hold exactly
          for side = 1, 2 do
            local moved = { unpack(arguments) }
            moved[n] = argument + (side == 1 and step or -step)
            values[side] = loss(on_arrays)(unpack(moved)):item()
          end
          assert.near((values[1] - values[2]) * 2 ^ 21, (expected[n] * step):sum():item() * 2 ^ 22, 1e-3)
        end
      end
    end)

    it("has no slope on the surface or where it misses, and is a constant as an argument", function()
      local tree = mc.bvh(trees.cube(device))
      local points = mc.array({ { 0.25, 0.5, 1 }, { 9, 9, 9 }, { 0.5, 0.5, 1.5 } }, { device = device })
      local slope, of_tree = mc.grad(function(p, own) return own:closest(p, { max = 1 }):sum() end)(points, tree)
      assert.same({ { 0, 0, 0 }, { 0, 0, 0 }, { 0, 0, 1 } }, slope:totable())
      assert.is_nil(of_tree)
      local sliding = mc.grad(function(p) return select(3, tree:closest(p)):sum() end)(points)
      assert.same({ 1, 1, 0 }, sliding[3]:totable()) -- above a face's diagonal
      local half = mc.grad(function(cloud)
        local own = mc.bvh(cloud)
        return own:closest({ 9, 9, 12 }) + mc.stop_gradient(own):closest({ 9, 9, 12 })
      end)(points)
      assert.same({ 0, 0, -1 }, half[2]:totable())
    end)
  end)
end)
