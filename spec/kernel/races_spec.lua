-- Threads that meet at an element, rows that are overwritten before they are read, and launches that fail.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end
  local function zeros(shape, dtype) return mc.zeros(shape, { dtype = dtype, device = device }) end
  local function run(fn, ...) mc.kernel(fn):launch(...) end

  describe("threads that share an element which one of them writes", function()
    it("raise an error that names atomic_add", function()
      local x, out = zeros({ 1e6 }) + 1, zeros({ 1 }):named("total")
      local sum = mc.kernel(function() out[1] = out[1] + x[mc.tid()] end)
      local message = 'element [1] of the array "total" of shape {1} is written by one thread and used by another; '
        .. "use mc.atomic_add"
      fails(message, sum.launch, sum, 1e6)
      out[1] = 0
      for _ = 1, 3 do sum:launch(1) end
      assert.equal(3, out[1])
      fails(message, sum.launch, sum, 2)
    end)

    it("are found where an index ignores an axis, or a thread reads its neighbour", function()
      local kernel = mc.kernel(function(a, rows)
        local i, j = mc.tid()
        rows[i] = rows[i] + a[i][j]
      end)
      kernel:launch({ 3, 1 }, zeros({ 3, 2 }), zeros({ 3 }))
      fails("atomic_add", kernel.launch, kernel, { 3, 2 }, zeros({ 3, 2 }), zeros({ 3 }))
      fails("second array", run, function(a)
        local i = mc.tid()
        if i > 1 then a[i] = a[i - 1] + 1 end
      end, 3, zeros({ 3 }))
    end)

    it("are found in a histogram exactly when two have one bin", function()
      local random = Random.new(1)
      local count = mc.kernel(function(bins, h) h[bins[mc.tid()]] = h[bins[mc.tid()]] + 1 end)
      for _ = 1, 40 do
        local bins, counts, has_twins = {}, {}, false
        for bin = 1, 30 do counts[bin] = 0 end
        for n = 1, 6 do
          bins[n] = random:integer(1, 30)
          has_twins, counts[bins[n]] = has_twins or counts[bins[n]] > 0, 1
        end
        local h = zeros({ 30 }, "int32")
        assert.equal(not has_twins, (pcall(count.launch, count, 6, array(bins, "int32"), h)))
        if not has_twins then assert.same(counts, h:totable()) end
      end
    end)

    it("are found at computed indices exactly when they collide", function()
      local kernel = mc.kernel(function(a, p, q, length)
        local i, j = mc.tid()
        for k = 1, length do a[100 + p * i + q * j + k] = a[100 + p * i + q * j + k] + 1 end
      end)
      local random = Random.new(2)
      for _ = 1, 150 do
        local p, q, length = random:integer(-9, 9), random:integer(-3, 3), random:integer(1, 3)
        local shape, seen, collides = { random:integer(1, 3), random:integer(1, 3) }, {}, false
        for i = 1, shape[1] do
          for j = 1, shape[2] do
            for k = 1, length do collides, seen[p * i + q * j + k] = collides or seen[p * i + q * j + k], true end
          end
        end
        assert.equal(not collides, (pcall(kernel.launch, kernel, shape, zeros({ 200 }), p, q, length)))
      end
    end)

    it("are found under a gradient", function()
      fails("atomic_add", mc.grad(function(x)
        local out = zeros({ 1 })
        run(function() out[1] = out[1] + x[mc.tid()] end, 3)
        return out:sum()
      end), array({ 1, 2, 3 }))
    end)

    it("are not seen in guarded code, shared reads, or a chequerboard", function()
      local a = array({ 1, 2, 3, 4, 5, 6, 7 })
      run(function() if mc.tid() == 500 then a[1] = a[1] + 1 end end, 1000)
      run(function() if mc.tid() > 1 then a[mc.tid()] = a[mc.tid()] * a[1] end end, 7)
      run(function() a[2 * mc.tid()] = a[2 * mc.tid() - 1] + a[2 * mc.tid() + 1] end, 3)
      assert.same({ 2, 8, 6, 16, 10, 24, 14 }, a:totable())
    end)

    it("take no marks where the indices keep them apart", function()
      local a = zeros({ 300 * 400 })
      local kernel = mc.kernel(function(width)
        local i, j = mc.tid()
        a[(i - 1) * width + j] = a[(i - 1) * width + j] + 1
      end)
      kernel:launch({ 300, 400 }, 400)
      assert.same({}, kernel.variants[1].program.marked)
      assert.is_true(a:eq(1):all())
      fails("atomic_add", kernel.launch, kernel, { 300, 400 }, 399)
    end)
  end)

  describe("a swap of rows", function()
    local function rows() return array({ { 1, 2 }, { 3, 4 }, { 5, 6 } }) end

    it("is an error that names mc.copy", function()
      for _, fn in ipairs({
        function(a) local m = mc.copy(a) m[1], m[2] = m[2], m[1] a[1] = m[1] end,
        function(a) local t = mc.copy(a):transpose() t[1], t[2] = t[2], t[1] a[1][1] = t[1][1] end,
        function(a) a[1], a[2], a[3] = a[2], a[3], a[1] end,
        function(a) local i = mc.tid() a[i], a[i + 1] = a[i + 1], a[i] end,
        function(a) local kept = a[1] a[1] = a[2] a[2] = kept end,
        function(a) local old old, a[1] = a[1], a[2] a[3] = old end,
        function(a) a[3], a[1] = { a[1]:flip(1) }, 0 end,
      }) do
        fails("mc.copy", run, fn, 1, rows())
      end
    end)

    it("is found as the kernel runs, where the rows depend on data", function()
      local kernel, a = mc.kernel(function(m, at) m[1], m[at[1]] = m[at[2]], 0 end), rows()
      kernel:launch(1, a, array({ 2, 3 }, "int32"))
      assert.same({ { 5, 6 }, { 0, 0 }, { 5, 6 } }, a:totable())
      fails("mc.copy", kernel.launch, kernel, 1, a, array({ 3, 3 }, "int32"))
    end)

    it("works on copies, elements, other rows and a table of tables", function()
      local a, out = rows(), zeros({ 4, 2 })
      run(function()
        local t, m = { { 1, 2 }, { 3, 4 } }, mc.copy(a)
        t[1], t[2] = t[2], t[1]
        m[1], m[2] = m[3], m[3]
        a[1], a[2] = mc.copy(a[2]), mc.copy(a[1])
        a[3][1], a[3][2] = a[3][2], a[3][1]
        local view = m[1]
        m[1] = view * 2
        out[1], out[2], out[3], out[4] = t[1], t[2], view, m[2]
      end, 1)
      assert.same({ { 3, 4 }, { 1, 2 }, { 6, 5 } }, a:totable())
      assert.same({ { 3, 4 }, { 1, 2 }, { 10, 12 }, { 5, 6 } }, out:totable())
    end)
  end)

  describe("a launch with a failed check", function()
    local function started_by(fn, count)
      local started = zeros({ 1 }, "int64")
      fails("stop, in thread 5", run, fn, count, started)
      return started[1]
    end

    it("starts few more threads, and blames the first", function()
      assert.is_true(started_by(function(started)
        if mc.tid() >= 5 and mc.tid() <= 9 then error("stop") end
        for _ = 1, 3 do mc.atomic_add(started, 1, 1) end
      end, 2 ^ 28) < 2 ^ 24)
      assert.is_true(started_by(function(started)
        if mc.tid() == 5 then error("stop") end
        if mc.tid() % 1024 == 0 then mc.atomic_add(started, 1, 1024) end
      end, 2 ^ 33) < 2 ^ 30)
    end)
  end)
end)
