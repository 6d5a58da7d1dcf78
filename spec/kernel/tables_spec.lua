-- Tables that threads pick among, long lists, metatables and the names of a vector's elements.
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local Complex = {}
Complex.__index = Complex
local function complex(re, im) return setmetatable({ re = re, im = im }, Complex) end
local function lift(z) return getmetatable(z) == Complex and z or complex(z, 0) end
function Complex.__add(a, b) return complex(lift(a).re + lift(b).re, lift(a).im + lift(b).im) end
function Complex.__mul(a, b) return setmetatable({ re = a.re * b.re - a.im * b.im, im = 2 * a.re * b.im }, Complex) end
function Complex.__unm(a) return complex(-a.re, -a.im) end
function Complex.__eq(a, b) return a.re == b.re and a.im == b.im end
function Complex.__lt(a, b) return a:size() < b:size() end
function Complex.__call(a, k) return a.re * k, a.im end
function Complex.__concat(a, b) return complex(a.re, type(b) == "table" and b.im or b) end
function Complex:size() return self.re ^ 2 + self.im ^ 2 end

devices.each(function(device)
  local placed = { device = device }

  -- Gives a function that compares `fn(i)`, a list of numbers, in a kernel and in plain Lua.
  local function comparison(fn)
    local kernel = mc.kernel(function(out) out[mc.tid()] = fn(mc.tid()) end)
    return function(count)
      local expected = {}
      for i = 1, count do expected[i] = fn(i) end
      local out = mc.zeros({ count, #expected[1] }, placed)
      kernel:launch(count, out)
      assert.same(expected, out:totable())
    end, kernel
  end

  describe("a kernel #nosanitize", function()
    it("picks among tables from outside, and reads them afresh at each launch", function()
      local shapes = {
        { size = 2, solid = true, corners = { { 1, 2 }, { 3, 4 } }, scale = math.sqrt, z = complex(1, 2) },
        { size = 0.5, solid = false, corners = { { 5, 6 } }, bonus = 7, scale = math.sqrt, z = complex(3, 4) },
        { size = 9, solid = true, corners = {}, scale = math.sqrt, z = complex(0, 1) },
      }
      local compare, kernel = comparison(function(i)
        local shape, sum, best = shapes[i % #shapes + 1], 0, nil
        for n, corner in ipairs(shape.corners) do
          sum = sum + n * corner[i % 2 + 1]
          if corner[1] < 4 then best = corner end
        end
        local size = shape.solid and shape.scale(shape.size) or -1
        return { size, sum, #shape.corners, shape.bonus or 0, best and best[2] or 0, (-shape.z):size() }
      end)
      compare(6)
      shapes[1].size, shapes[3].corners[1] = 16, { 0, 8 }
      compare(6)
      assert.equal(1, #kernel.variants)
    end)

    it("picks among the tables and vectors that it makes", function()
      local out = mc.zeros({ 3, 3 }, placed)
      mc.kernel(function()
        local i = mc.tid()
        local steps = { { 1, 0, to = { far = i } }, { 0, 2, to = { far = 5 } }, { 3, 3 } }
        local step, axis = steps[i], ({ mc.vec(1, 2), mc.vec(3, 4), mc.vec(5, 6) })[i]
        out[i].x, out[i].y, out[i].z = step[i % 2 + 1], step.to and step.to.far or -1, axis.x * axis.y
      end):launch(3)
      assert.same({ { 0, 1, 2 }, { 0, 5, 12 }, { 3, -1, 30 } }, out:totable())
    end)

    it("takes lists of any length, and compiles nothing for another", function()
      local order, balls = { [0] = 5 }, {}
      local literal = assert(loadstring("return function(n) return ({" .. ("1.5, 2, "):rep(400) .. "})[n] end"))()
      local function grow(count)
        for n = #order + 1, count do
          order[n], balls[n] = n * 7 % 600 + 1, { at = { n, -n }, radius = n / 8, name = "b" .. n }
        end
      end
      local compare, kernel = comparison(function(i)
        local sum, total = 0, 0
        for n = 1, #order do sum = sum + order[n] * i end
        for n, ball in ipairs(balls) do total = total + ball.at[2] * ball.radius + n end
        return { sum, total, balls[order[i - 1]].radius, literal(i) }
      end)
      grow(600)
      compare(4)
      grow(3000)
      compare(4)
      assert.equal(1, #kernel.variants)
      local out = mc.zeros({ 3002, 4 }, placed)
      assert.error_matches(function() kernel:launch(3002, out) end, "a table of 800 entries has no index 801")
    end)

    it("unrolls a loop over a long list whose entries it cannot pick among", function()
      local steps = {}
      for n = 1, 40 do steps[n] = { name = n % 3 == 0 and "add" or "skip" } end
      comparison(function(i)
        for _, step in ipairs(steps) do i = step.name == "add" and i + 2 or i end
        return { i }
      end)(2)
    end)

    it("has a gradient beside a list", function()
      local weights = { { 0.5, 2 }, { -1, 3 } }
      local kernel = mc.kernel(function(x, out) out[mc.tid()] = mc.dot(x[mc.tid()], weights[mc.tid()]) ^ 2 end)
      gradients.check(function(x)
        local out = mc.zeros({ 2 }, placed)
        kernel:launch(2, x, out)
        return out
      end, mc.array({ { 1, 2 }, { 3, 4 } }, placed))
    end)

    it("calls metamethods as Lua does", function()
      local shift, defaults = complex(0.25, -0.5), { gain = 3 }
      local short = setmetatable({ 1, 2 }, { __index = { 10, 20, 30 } })
      local shorts = { short, setmetatable({ 3, 4 }, getmetatable(short)) }
      comparison(function(i)
        local z, c, rounds = complex(0, 0), complex(i / 8, 0.5) + shift, 0
        while z < complex(2, 0) and rounds < 9 do z, rounds = 0.125 + z * z + c, rounds + 1 end
        local log = { count = 0 }
        local proxy = setmetatable({ own = 1 }, {
          __index = function(t, key) return rawget(t, "own") + key end,
          __newindex = function(_, _, value) log.count = log.count + value end,
        })
        proxy[i], proxy.own, proxy.other = 2 * i, 5, 1
        local re, im = (-z .. c .. i)(2)
        local is_same, is_within = c == complex(0.5, 0), z <= c
        local inherited = setmetatable({}, { __index = defaults }).gain
        for _, entry in ipairs(short) do inherited = inherited + entry end
        for _, entry in ipairs(shorts[i % 2 + 1]) do inherited = inherited + entry end
        inherited = inherited + short[3] + (select(3, unpack(short, 1, 3)) or 0.5)
        return { rounds, re, im, is_same and 1 or 0, is_within and 1 or 0, proxy[i], log.count, inherited }
      end)(8)
    end)

    it("names a vector's elements as arrays do", function()
      local function turn(p, out) out.x, out.y, out.z = -p.y, p.x * p.w, p.z end
      local points = mc.arange(1, 16, 1, placed):reshape({ 2, 2, 4 })
      local expected = { { { -2, 4, 3 }, { -6, 40, 7 } }, { { -10, 108, 11 }, { -14, 208, 15 } } }
      local whole, by_thread = mc.zeros({ 2, 2, 3 }, placed), mc.zeros({ 2, 2, 3 }, placed)
      turn(points, whole)
      mc.kernel(function() turn(points[mc.tid()], by_thread[mc.tid()]) end):launch(2)
      assert.same({ expected, expected }, { whole:totable(), by_thread:totable() })
      turn(points[2][2], whole[1][1])
      assert.same({ 15, expected[2][2] }, { whole[1][1].z, whole[1][1]:totable() })
      assert.same({ { 0, 1 } }, mc.grad(function(p) return p.y:sum() end)(mc.ones({ 1, 2 }, placed)):totable())
      assert.error_matches(function() return whole.w end, "shape {2, 2, 3} has no w, which needs a last axis of 4")
      assert.error_matches(function() mc.zeros({ 3, 5 }).x = 1 end, "has no x, which needs a last axis of 2 to 4")
      assert.error_matches(function() return points:sum().x end, "has no x")
    end)

    it("draws the normal numbers of mc.random.normal", function()
      for _, number in ipairs({ "float32", "float64" }) do
        local options = { dtype = number, device = device }
        local out = mc.zeros({ 101 }, options)
        mc.kernel(function() out[mc.tid()] = mc.randn(7, mc.tid()) end, { number = number }):launch(101)
        options.seed = 7
        assert.same(mc.random.normal({ 101 }, options):totable(), out:totable())
      end
    end)
  end)
end)
