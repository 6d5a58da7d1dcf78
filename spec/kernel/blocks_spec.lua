local Random = require "spec.support.random"
local blocks = require "spec.support.answers.blocks"
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

-- `body` starts on line 2, and has `i`, `lane`, the arrays `a` and `out`, and the number `n`.
local function kernel_of(body, block)
  local source = "local mc = ... return function(a, out, n) local i, lane = mc.tid(), mc.lane()\n" .. body .. "\nend"
  return mc.kernel(assert(loadstring(source, "=user"))(mc), { block = block or 8 })
end

local function translate(body, device)
  return kernel_of(body):source(device or "cpu", mc.zeros({ 64 }), mc.zeros({ 64 }), 3)
end

describe("a barrier #nosanitize", function()
  for body, reason in pairs({
    ["if lane > 4 then\nmc.barrier() end"] = "mc.barrier, .* the test at user:2 depends on mc.lane",
    ["if i > n then return end\nout[i] = mc.block_sum(1)"] = "mc.block_sum, .* user:2 depends on mc.tid",
    ["for _ = 1, a[i] do\nmc.barrier() end"] = "mc.barrier, .* user:2 depends on mc.tid",
    ["for _ = 1, n do\nmc.barrier()\nif lane == 1 then break end end"] = "mc.barrier, .* user:4 depends on mc.lane",
    ["local k = 1 if lane > 1 then k = 2 end\nfor _ = 1, k do mc.barrier() end"] = "depends on mc.lane",
    ["local function f()\nreturn mc.shared(4) end if lane > 1 then f() end"] = "mc.shared, .* depends on mc.lane",
    ["if mc.block_cumsum(1) > 2 then\nmc.barrier() end"] = "depends on mc.block_cumsum",
    ["if mc.atomic_add(out, 1, 1) > 2 then\nmc.barrier() end"] = "depends on the result of an atomic",
    ["out[i] = 1 if out[1] > 2 then\nmc.barrier() end"] = "depends on an array that the kernel writes",
    ["local s = mc.shared(8) s[lane] = 1 if s[1] > 0 then\nmc.barrier() end"] = "a shared array that threads may be",
    ["if math.floor(i / 8) > 2 then\nmc.barrier() end"] = "depends on mc.tid",
    ["if i - i % 8 > 2 then\nmc.barrier() end"] = "depends on mc.tid",
    ["if mc.uint64(i - 5) - lane > 2 then\nmc.barrier() end"] = "depends on mc.tid",
    ["::again::\nmc.barrier() if a[i] > 0 then goto again end"] = "depends on mc.tid",
    ["out[i] = lane > 2 and\nmc.block_sum(1) or 0"] = "depends on mc.lane",
    ["local p, q = 0, 0 for _ = 1, n do if q > 0 then\nmc.barrier() end p, q = lane, p end"] = "depends on mc.lane",
    ["local v = mc.vec(0, 0) v[lane % 2 + 1] = 1 if v.x > 0 then\nmc.barrier() end"] = "depends on mc.lane",
    ["if i + lane > 2 then\nmc.barrier() end"] = "depends on mc.tid",
  }) do
    it("is refused in " .. body:gsub("\n", " "), function()
      assert.error_matches(function() translate(body) end, "user:3: every thread of a block must reach .*" .. reason)
    end)
  end

  for _, body in ipairs({
    "local k = n while k > 0 do mc.barrier() k = k - 1 if lane <= k then out[i] = k end end",
    "local k = n while k > 0 do mc.barrier() k = k - 1 while out[i] < lane do out[i] = out[i] + 1 end end",
    "if n > 1 and n < 9 then if lane == 1 then out[i] = 1 end else mc.barrier() end",
    "for _ = 1, a[math.ceil(i / 8)] + a[math.floor((i - 1) / 8) + 1] + a[i - lane + 1] do mc.barrier() end",
    "if i - (i - 1) % 8 > #a then return end mc.barrier()",
    "local s = mc.shared(8) repeat s[lane] = a[i] mc.barrier() local first = s[1] mc.barrier() until first > 0",
    "assert(a[i] > 0) if lane > 9 then error('no') end mc.barrier() if lane > 1 then return end out[i] = 1",
  }) do
    it("is accepted in " .. body, function() assert.matches("__syncthreads", translate(body, "cuda")) end)
  end

  it("is refused where a write can change its condition through another view", function()
    local counts, out = mc.zeros({ 8 }, { device = "cpu" }), mc.zeros({ 8 }, { device = "cpu" })
    local kernel = kernel_of("out[i] = a[i] for _ = 1, n[1] do mc.barrier() end")
    kernel:launch(8, out:slice({}), out, counts)
    assert.error_matches(function() kernel:launch(8, counts, out, out:slice({})) end, "or one that overlaps it")
  end)
end)

describe("blocks of threads", function()
  it("have limits", function()
    assert.error_matches(function() kernel_of("", 0) end, "block must be at least 1")
    assert.error_matches(function() kernel_of("", 1025) end, "block must be at most 1024")
    assert.error_matches(function() translate("mc.shared({ 64, 96 })\nmc.shared(1, 'int8')") end,
      "user:3: .* take 49168 bytes, and the limit is 49152")
    assert.error_matches(function() translate("mc.shared({ 2 ^ 40, 2 ^ 40 })") end, "the limit is 49152")
    assert.error_matches(function() translate("mc.shared(lane)") end, "an extent must not depend on the thread")
    assert.error_matches(function() translate("mc.shared(4, 'real')") end, "dtype")
    assert.error_matches(function() translate("mc.block_sort(mc.vec(1, 2))") end, "takes a number as its key")
    assert.error_matches(function() mc.kernel(function() mc.barrier() end):launch(1) end, "{ block = n }")
    assert.error_matches(mc.lane, "only inside a kernel")
  end)

  it("do not choose between shared arrays, since a copy would miss later writes", function()
    for _, choice in ipairs({ "n > 1 and p or q", "({ p, q })[i % 2 + 1]", "p for _ = 1, n do s, q = q, s end" }) do
      assert.error_matches(function()
        translate("local p, q = mc.shared(8), mc.shared(8) local s = " .. choice .. " mc.barrier() out[i] = s[1]")
      end, "is one of two shared arrays.*make them rows of one")
    end
  end)

  it("need no check where the indices show that threads keep apart", function()
    for _, device in ipairs({ "cpu", "cuda" }) do
      local source = translate([[local s = mc.shared({ 2, 8 })
        for k = 1, n do s[k % 2 + 1][lane] = s[2 - k % 2][lane] + 1 mc.barrier() out[i] = s[1][k] mc.barrier() end]],
        device)
      assert.is_nil(source:find("mc_note_use"))
      assert.is_not_nil(translate("local s = mc.shared(8) s[lane] = 1 out[i] = s[1]", device):find("mc_note_use"))
    end
  end)
end)

local function cooperate(mc) -- luacheck: ignore 431
  return function(x, out)
    local i = mc.tid()
    local sorted, origin = mc.block_sort(x[i][2], i)
    local found = {
      mc.block_sum(x[i][1]), mc.block_cumsum(x[i][1]), mc.block_min(x[i][1]), mc.block_max(x[i][2]), sorted, origin,
      mc.block_cumsum(x[i][1] > 0), mc.block_max(x[i][1] > 0.99) and 1 or 0,
    }
    for n, value in ipairs(found) do out[i][n] = value end
  end
end

devices.each(function(device)
  local placed = { device = device }

  describe("blocks of threads #blocks", function()
    -- The second leaves a GPU no shared memory for its marks.
    for _, width in ipairs(device == "cpu" and { 8 } or { 8, 3000 }) do
      it(("raise if two threads meet in a shared array of %d columns #nosanitize"):format(width), function()
        local racing = kernel_of("local s = mc.shared({ 2, " .. width .. [[ })
          if n == 1 then s[2][lane] = a[i] out[i] = s[2][9 - lane] end
          if n == 2 then s[1][3] = lane end
          if n == 3 then mc.atomic_add(s, 1, 4, 1) out[i] = s[1][4] end
          if n == 4 then for _ = 1, 2 do s[2][lane] = a[i] mc.barrier() out[i] = s[2][1] end end
          if n == 5 then if lane <= 4 then s[1][lane] = s[1][lane + 4] + 1 end mc.barrier() out[i] = s[1][4] end]])
        local a, out = mc.zeros({ 4096 }, placed), mc.zeros({ 4096 }, placed)
        local first = device == "cpu" and "5" or "%d"
        for n, element in ipairs({ "%[2%]%[" .. first .. "%]", "%[1%]%[3%]", "%[1%]%[4%]", "%[2%]%[1%]" }) do
          assert.error_matches(function() racing:launch(4096, a, out, n) end,
            ("user:%d: element %s of the shared array of shape {2, %d} is written"):format(n + 2, element, width))
        end
        for _ = 1, 2 do racing:launch(4096, a, out, 5) end
        assert.equal(4096, out:sum():item())
      end)
    end

    for _, size in ipairs(device == "cpu" and { 1, 77 } or { 1, 5, 32, 77, 1024 }) do
      it(("of %d sum, scan and sort with the bits of plain Lua"):format(size), function()
        local random, x, expected = Random.new(size), {}, {}
        for i = 1, 3 * size do
          local key = i > size and random:chance(0.1) and 0 / 0 or random:integer(-5, 5)
          x[i], expected[i] = { random:uniform(-1, 1), key }, {}
        end
        local threads, out = blocks.new(size), mc.zeros({ #x, 8 }, placed)
        threads:launch(cooperate(threads.mc), #x, x, expected)
        mc.kernel(cooperate(mc), { block = size }):launch(#x, mc.array(x, placed), out)
        expected = mc.array(expected, placed)
        assert.is_true(mc.logical_or(out:eq(expected), mc.logical_and(out:isnan(), expected:isnan())):all())
      end)
    end

    it("multiply matrices tile by tile, along a launch's last axis #nosanitize", function()
      local multiply = mc.kernel(function(a, b, c)
        local down, across, lane = mc.tid()
        local left, right = mc.shared({ 4, 4 }, a.dtype), mc.shared({ 4, 4 }, a.dtype)
        local row, column, sum = math.floor((lane - 1) / 4) + 1, (lane - 1) % 4 + 1, 0
        local i, j = (down - 1) * 4 + row, (across - 1) * 4 + column
        for k = 0, #b - 1, 4 do
          left[row][column] = i <= #a and k + column <= #b and a[i][k + column] or 0
          right[row][column] = k + row <= #b and j <= b.shape[2] and b[k + row][j] or 0
          mc.barrier()
          sum = sum + mc.dot(left[row], right:slice({}, column))
          mc.barrier()
        end
        if i <= #a and j <= b.shape[2] then c[i][j] = sum end
      end, { block = 16 })
      local a = mc.arange(1, 70, 1, placed):astype("float32"):reshape({ 7, 10 })
      local b, c = (a:transpose():slice({}, { 1, 6 }) % 5):copy(), mc.zeros({ 7, 6 }, placed)
      multiply:launch({ 2, 2, 16 }, a, b, c)
      assert.same(a:matmul(b):totable(), c:totable())
      multiply:launch({ 0, 2, 16 }, a, b, c)
      assert.error_matches(function() multiply:launch({ 2, 2, 20 }, a, b, c) end,
        "last extent, 20, is no multiple of the block, 16; make it 32")
    end)

    it("start each shared array with zeros, count in it with atomics, and combine any type", function()
      local out = mc.zeros({ 640, 6 }, { dtype = "int64", device = device })
      mc.kernel(function()
        local i, lane = mc.tid(), mc.lane()
        for round = 1, #out / 320 do
          local bins = mc.shared(3, "int32")
          mc.atomic_add(bins, lane % 2 + 1, round)
          mc.atomic_max(bins, 3, lane)
          mc.barrier()
          out[i]:slice({ 1, 3 }):assign(bins)
        end
        out[i][4] = mc.block_sum(1) + mc.block_max(mc.vec(lane, -lane)).y
        out[i][5] = mc.block_sum(0x100000000000001LL) - 0x4000000000000000LL
        out[i][6] = mc.block_sum(mc.float16(33)) + mc.block_dim()
      end, { block = 64 }):launch(640)
      assert.same({ 64, 64, 64, 63, 64, 2176 }, out:min(1):totable())
      assert.same(out:min(1):totable(), out:max(1):totable())
    end)

    it("end when one thread fails a check, and can be launched again", function()
      local kernel = kernel_of([[for k = 1, n do
        assert(a[i] ~= k, "met")
        if mc.block_sum(a[i]) >= 0 then out[i] = mc.block_cumsum(k) end end]], 96)
      local a, out = mc.zeros({ 960 }, placed), mc.zeros({ 960 }, placed)
      assert.error_matches(function() kernel:launch(960, a:copy():set(140, 2):set(150, 2):set(900, 1), out, 3) end,
        "user:3: met, in thread 140$")
      kernel:launch(960, a, out, 3)
      assert.equal(3 * 96, out[960])
    end)

    it("keep an iterator for each thread across a barrier #nosanitize", function()
      local points, out = mc.random.uniform({ 32, 3 }, { seed = 1, device = device }), mc.zeros({ 32 }, placed)
      local grid = mc.hash_grid(points, 0.4)
      mc.kernel(function()
        local near, count = grid:near(points[mc.tid()]), 0
        mc.barrier()
        for _ in near do count = count + 1 end
        out[mc.tid()] = count
      end, { block = 16 }):launch(32)
      assert.same(grid:count(points):totable(), out:totable())
    end)
  end)

  describe("the gradient of a block #blocks #nosanitize", function()
    local function through(kernel, n)
      return function(a)
        local out = mc.zeros_like(a)
        kernel:launch(#a, a, out, n)
        return out
      end
    end
    local function input(count) return mc.random.uniform({ count }, { seed = count, device = device }) end

    it("goes through sums, scans and sorts", function()
      gradients.check(through(kernel_of([[local v = a[i]
        for _ = 1, n do
          local key, carried = mc.block_sort(math.sin(5 * v), v * lane)
          v = key * mc.block_sum(v) / 5 + math.cos(mc.block_cumsum(carried)) + mc.block_max(v) * mc.block_min(key)
        end
        out[i] = v]], 5), 2), input(10))
    end)

    it("goes through tiles that are written again and again, and sums of atomics", function()
      gradients.check(through(kernel_of([[local tile, sums, v = mc.shared(4), mc.shared({ 2, 3000 }), a[i]
        for first = 0, #a - 1, 4 do
          tile[lane] = tile[lane] * 0.5 + a[first + lane]
          mc.barrier()
          for k = 1, 4 do v = math.sin(v + tile[k] ^ 2) end
          mc.barrier()
        end
        local half = 2
        while half >= 1 do
          if lane <= half then tile[lane] = tile[lane] * tile[lane + half] end
          mc.barrier()
          half = half / 2
        end
        mc.atomic_add(sums, lane % 2 + 1, 3000, v * tile[1])
        mc.barrier()
        out[i] = sums[1][3000] * sums[2][3000] + v]], 4), 0), input(12))
    end)

    it("raises where the order of atomics matters", function()
      for body, message in pairs({
        ["out[i] = a[i] * mc.atomic_add(s, 1, 1)"] = "the result depends on the order",
        ["mc.atomic_max(s, 1, a[i]) mc.barrier() out[i] = s[1]"] = "cannot follow atomic_max.*mc.block_max",
        ["mc.atomic_add(s, 1, a[i]) mc.barrier() if s[1] > 1 then out[i] = a[i] end"] = "a branch or an index depends",
      }) do
        local run = through(kernel_of("local s = mc.shared(1) " .. body), 0)
        assert.error_matches(function() mc.grad(function(a) return run(a):sum() end)(input(8)) end,
          "user:2: .*" .. message)
      end
    end)
  end)
end)
