-- Bad indices, failed expectations and floats that are not finite.
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local raises = matrices.assert_raises

local function line_of(fn, below) return ("faults_spec.lua:%d: "):format(debug.getinfo(fn, "S").linedefined + below) end

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end
  local function zeros(shape, dtype) return mc.zeros(shape, { dtype = dtype, device = device }) end
  local function run(kernel, ...)
    kernel:launch(...)
    mc.synchronize()
  end

  describe("a bad index", function()
    it("names the kernel, the array, the index, the line and the thread, and the next launch works", function()
      local function shift(a, out)
        local i = mc.tid()
        out[i] = a[i + 2]
      end
      local kernel, a, out = mc.kernel(shift, { name = "shift" }), array({ 1, 2, 3, 4 }):named("prices"), zeros({ 3 })
      local fault = 'index 5 is out of range, on axis 1 of the array "prices" of shape {4}, in thread 3'
      raises('kernel "shift": spec/kernel/' .. line_of(shift, 2) .. fault, run, kernel, 3, a, out)
      run(kernel, 2, a, out)
      assert.same({ 3, 4, 0 }, out:totable())
    end)

    it("touches no memory, however far out it is", function()
      local frame = zeros({ 6, 6 })
      local inner = frame:block(3, 3, 2, 2):named("inner")
      local kernel = mc.kernel(function(way, at)
        local n = at[1]
        if way == 1 then inner[n][1] = 1 end
        if way == 2 then inner[1][n] = 1 end
        if way == 3 then mc.atomic_add(inner, 1, n, 1) end
        if way == 4 then inner:block(n, 1, 2, 2):assign(1) end
        if way == 5 then mc.atomic_add(inner, 1, n, mc.ones({ 2, 2 })) end
        if way == 6 then inner:transpose():flip(1):set(n, 1, 1) end
        if way == 7 then inner[1] = inner:take({ n })[1] + 1 end
      end)
      for _, index in ipairs({ 0, 3, -1, 2 ^ 32 + 1, 0x7fffffffffffffffLL, -0x7fffffffffffffffLL - 1 }) do
        for way = 1, 7 do
          local shown = tostring(index):gsub("LL", "")
          raises("index " .. shown, run, kernel, 1, way, array({ index }, "int64"))
          raises('array "inner" of shape {2, 2}', run, kernel, 1, way, array({ index }, "int64"))
        end
      end
      for way = 4, 5 do
        raises("a block of size 2 does not fit at index 2", run, kernel, 1, way, array({ 2 }, "int64"))
      end
      assert.equal(0, frame:abs():sum():item())
    end)

    it("cannot come from sizes or bounds that overflow", function()
      local frame, most = zeros({ 6, 6 }), 0x7fffffffffffffffLL
      local inner = frame:block(3, 3, 2, 2)
      local block = mc.kernel(function(n) inner:block(n[1], 1, n[2], 2):assign(1) end)
      for _, pair in ipairs({ { 2, most }, { most, most }, { -most, -most }, { 1, -1 }, { 0, 2 }, { 4, 0 } }) do
        raises("does not fit", run, block, 1, array(pair, "int64"))
      end
      run(block, 1, array({ 3, 0 }, "int64"))
      local slice = mc.kernel(function(n) inner:slice({ n[1], n[2] }):assign(1) end)
      for _, pair in ipairs({ { most, -most }, { 3, most }, { -most, -3 } }) do run(slice, 1, array(pair, "int64")) end
      assert.equal(0, frame:sum():item())
      run(block, 1, array({ 2, 1 }, "int64"))
      assert.same({ { 0, 0 }, { 1, 1 } }, inner:totable())
    end)

    it("may be a float only if it is whole", function()
      local a = array({ 1, 2 })
      local kernel = mc.kernel(function(at) a[at[1]] = 0 end)
      local indices = { ["1.999"] = 1.999, nan = 0 / 0, inf = math.huge, ["1.0000000000000002"] = 1 + 2 ^ -52 }
      for shown, index in pairs(indices) do
        raises("index " .. shown .. " is not a whole number, on axis 1 of the array", run, kernel, 1, array({ index }))
      end
      raises("index 1e+300", run, kernel, 1, array({ 1e300 }))
      run(kernel, 1, array({ 2 }))
      assert.same({ 1, 0 }, a:totable())
    end)

    it("tells a view and a vector from the array, and blames the first thread", function()
      local a, out = zeros({ 4, 5 }):named("grid"), zeros({ 1 })
      local kernel = mc.kernel(function(way)
        local i, j = mc.tid()
        if way == 1 then out[1] = a[i][j] * 0 end
        if way == 2 then out[1] = a:block(1, 2, 4, 2)[i][j] * 0 end
        if way == 3 then out[1] = mc.vec(0, 0, 0)[j] end
        if way == 4 then out[1] = a:slice(1, -j) * 0 end
      end)
      for way, text in ipairs({
        'index 6 is out of range, on axis 2 of the array "grid" of shape {4, 5}, in thread (1, 6)',
        'index 3 is out of range, on axis 1 of a view of shape {2} into the array "grid" of shape {4, 5}',
        "index 4 is out of range, on axis 1 of the vector of shape {3}, in thread (1, 4)",
        'index -6 is out of range, on axis 2 of the array "grid"',
      }) do
        raises(text, run, kernel, { 300, 300 }, way)
      end
    end)

    it("is found in an empty array, and only where the code is reached", function()
      local kernel = mc.kernel(function(a, reaches)
        if reaches > 0 then a[1] = mc.vec(1, 2)[3] end
      end)
      run(kernel, 1, zeros({ 0 }), 0)
      raises("index 3 is out of range", run, kernel, 1, zeros({ 1 }), 1)
      raises("array of shape {0}", run, mc.kernel(function(a) a[1] = 1 end), 1, zeros({ 0 }))
    end)
  end)

  it("writes to no read-only array", function()
    local a, out = array({ 1, 2 }), zeros({ 2 })
    local copy = mc.kernel(function(from, to) to[mc.tid()] = from[mc.tid()] end)
    raises("read-only", run, copy, 2, out, a:readonly())
    raises("read-only", run, copy, 2, out, a:slice({ 1, 1 }):broadcast({ 2 }))
    raises("read-only", run, mc.kernel(function(to) mc.atomic_add(to, 1, 1) end), 1, a:readonly())
    run(copy, 2, a:readonly(), out)
    assert.same({ { 1, 2 }, { 1, 2 } }, { a:totable(), out:totable() })
  end)

  describe("an expectation", function()
    local function expect(way, a, b, tolerance)
      if way == 1 then mc.expect_eq(a[1], b[1]) end
      if way == 2 then mc.expect_neq(a[1], b[1]) end
      if way == 3 then mc.expect_near(a[1], b[1], tolerance) end
      if way == 4 then mc.expect_near(a[1], b[1]) end
    end
    local kernel = mc.kernel(expect)
    local function try(way, a, b, tolerance, dtype)
      run(kernel, 1, way, array({ a }, dtype), array({ b }, dtype), tolerance or 0)
    end

    it("compares numbers, and fails on NaN", function()
      try(1, 2, 2)
      try(2, 2, 3)
      try(3, 2, 2.5, 0.5)
      try(3, math.huge, math.huge)
      try(4, 1, 1 + 1e-7)
      raises(line_of(expect, 1) .. "expect_eq failed: 0.30000000000000004 is not 0.3", try, 1, 0.1 + 0.2, 0.3)
      raises(line_of(expect, 2) .. "expect_neq failed: 2 equals 2, in thread 1", try, 2, 2, 2)
      raises("expect_near failed: 2 and 2.5 differ by more than 0.25", try, 3, 2, 2.5, 0.25)
      raises("differ by more than 1e-06", try, 4, 1, 1.00001)
      raises("nan is not nan", try, 1, 0 / 0, 0 / 0)
      raises("nan and 1 differ", try, 3, 0 / 0, 1, math.huge)
      raises("1 and nan differ", try, 3, 1, 0 / 0, math.huge)
    end)

    it("compares vectors element by element, in their own type", function()
      try(2, { 1, 2 }, { 1, 3 }, 0, "float32")
      try(3, { 1, 2 }, { 1.5, 1.5 }, 0.5, "float32")
      raises("{0.1, 2} is not {0.1, 3}", try, 1, { 0.1, 2 }, { 0.1, 3 }, 0, "float32")
      raises("{1, nan} and {1, 2} differ", try, 3, { 1, 0 / 0 }, { 1, 2 }, 9, "float32")
      local most = 0x7fffffffffffffffLL
      raises("9223372036854775807 and -9223372036854775807 differ", try, 3, most, -most, 5, "int64")
    end)
  end)

  describe("check_floats", function()
    local function risky(way, x, out)
      local i = mc.tid()
      if way == 1 then out[i] = 1 / math.log(x[i]) end
      if way == 2 then out[i] = mc.sqrt(x[i]) end
      if way == 3 then out[i] = mc.erfinv(x[i]) end
      if way == 4 then out[i] = mc.minimum(mc.exp(x[i]), 1) end
      if way == 5 then out[i] = mc.vec(x[i], 1):dot({ x[i], 2 }) end
      if way == 6 then mc.atomic_add(x, i, x[i]) end
      if way == 7 then out[i] = 5 % x[i] end
      if way == 8 then out[i] = mc.float32(x[i]) end
      if way == 9 then out[i] = mc.matvec({ { 1, 0 }, { 0, 1e200 } }, { 1, x[i] })[1] end
    end
    local kernel = mc.kernel(risky, { check_floats = true })

    it("reports the first result that is not finite, with its operands and line", function()
      for _, case in ipairs({
        { 1, 0, "log(0) is -inf" }, { 1, 1, "div(1, 0) is inf" }, { 2, -4, "sqrt(-4) is nan" },
        { 2, 0 / 0, "sqrt(nan) is nan" }, { 3, -1, "erfinv(-1) is -inf" }, { 4, 1000, "exp(1000) is inf" },
        { 5, 1e200, "dot(1e+200, 1, 1e+200, 2) is inf" }, { 6, 1e308, "add(1e+308, 1e+308) is inf" },
        { 9, 1e200, "matmul(1, 0, 0, 1e+200, 1, 1e+200) holds inf" },
      }) do
        local x = array({ 0.5, case[2], case[2] })
        raises(line_of(risky, case[1] + 1) .. case[3] .. ", in thread 2", run, kernel, 3, case[1], x, zeros({ 3 }))
      end
      raises(line_of(risky, 8), run, kernel, 1, 7, array({ 0 }), zeros({ 1 }))
      raises("100000 is too large for float16", run, kernel, 1, 2, array({ 1e10 }), zeros({ 1 }, "float16"))
      raises("1e+300 is too large for float32", run, kernel, 1, 8, array({ 1e300 }), zeros({ 1 }))
    end)

    it("changes no valid result", function()
      local function mixture(x, out)
        local i = mc.tid()
        local v, nearest = x[i], math.huge
        for n = 1, 3 do nearest = math.min(nearest, math.abs(v[n])) end
        out[i] = mc.vec(mc.acos(v[1] * 2), v[2] ^ 2 % 0.3, (-2) ^ 2, nearest, v:min(), mc.noise(v), (v * 0):normalize())
      end
      for _, dtype in ipairs({ "float16", "float64" }) do
        local x = mc.random.uniform({ 100, 3 }, { seed = 1, min = -1, max = 1, dtype = dtype, device = device })
        local plain, checked = zeros({ 100, 9 }), zeros({ 100, 9 })
        run(mc.kernel(mixture), 100, x, plain)
        run(mc.kernel(mixture, { check_floats = true }), 100, x, checked)
        assert.same(plain:totable(), checked:totable())
      end
    end)
  end)
end)
