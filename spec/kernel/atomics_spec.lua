local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local raises = matrices.assert_raises

local INTEGERS, FLOATS = { "int32", "uint32", "int64", "uint64" }, { "float16", "float32", "float64" }
local THREADS = 200000

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end
  local function zeros(shape, dtype) return mc.zeros(shape, { dtype = dtype, device = device }) end
  local function launch(fn, ...) mc.kernel(fn):launch(1, ...) end
  local function each(dtypes, fn)
    local arrays = {}
    for n, dtype in ipairs(dtypes) do arrays[n] = fn(dtype) end
    return arrays
  end

  it("gives the old value, on every type", function()
    local function twelves(dtype) return mc.full({ 2, 12 }, 12, { dtype = dtype, device = device }) end
    local integers, floats = each(INTEGERS, twelves), each(FLOATS, twelves)
    local function update(a)
      local old = a[2]
      old[1], old[2] = mc.atomic_add(a, 1, 1, 5), a:atomic_sub(1, 2, 5)
      old[3], old[4] = mc.atomic_min(a, 1, 3, 5), mc.atomic_min(a, 1, 4, 20)
      old[5], old[6] = mc.atomic_max(a, 1, 5, 5), mc.atomic_max(a[1], 6, 20)
      old[7], old[8], old[9] = mc.atomic_exch(a, 1, 7, 5), mc.atomic_cas(a, 1, 8, 12, 5), mc.atomic_cas(a, 1, 9, 1, 5)
    end
    for _, a in ipairs(integers) do a[2] = 0 end
    for _, a in ipairs(floats) do a[2]:slice({ 1, 9 }):assign(0) end
    launch(function()
      for _, a in ipairs(floats) do update(a) end
      for _, a in ipairs(integers) do
        update(a)
        a[2][10], a[2][11], a[2][12] = mc.atomic_and(a, 1, 10, 6), mc.atomic_or(a, 1, 11, 6), mc.atomic_xor(a, 1, 12, 6)
      end
    end)
    local olds = matrices.list(12, function() return 12 end)
    for _, a in ipairs(integers) do
      assert.same({ { 17, 7, 5, 12, 12, 20, 5, 5, 12, 4, 14, 10 }, olds }, a:totable())
    end
    for _, a in ipairs(floats) do assert.same({ { 17, 7, 5, 12, 12, 20, 5, 5, 12, 12, 12, 12 }, olds }, a:totable()) end
  end)

  it("loses no update among many threads", function()
    local dtypes = { "float32", "float64", unpack(INTEGERS) }
    local totals = each(dtypes, function(dtype) return array({ 0, 2 * THREADS, THREADS, 0, 0, 0 }, dtype) end)
    local tickets, swapped = zeros({ #dtypes, THREADS }, "int32"), zeros({ #dtypes, THREADS })
    local bits = each(INTEGERS, function(dtype) return array({ 0, 0, 2 ^ 20 - 1 }, dtype) end)
    mc.kernel(function()
      local i = mc.tid()
      for n, a in ipairs(totals) do
        tickets[n][mc.atomic_add(a, 1, 1) + 1] = 1
        mc.atomic_sub(a, 2, 1)
        mc.atomic_min(a, 3, THREADS - i + 7)
        mc.atomic_max(a, 4, i)
        swapped[n][i] = mc.atomic_exch(a, 5, i)
        if i % 100 == 0 then
          repeat
            local seen = mc.atomic_add(a, 6, 0)
          until mc.atomic_cas(a, 6, seen, seen + 1) == seen
        end
      end
      for _, a in ipairs(bits) do
        mc.atomic_xor(a, 1, i)
        mc.atomic_or(a, 2, mc.lshift(1, i % 20))
        mc.atomic_and(a, 3, mc.bnot(mc.lshift(1, i % 19)))
      end
    end):launch(THREADS)
    assert.equal(#dtypes * THREADS, tickets:sum():item())
    for n, a in ipairs(totals) do
      assert.same({ THREADS, THREADS, 7, THREADS, THREADS / 100 }, a:take({ 1, 2, 3, 4, 6 }):totable())
      assert.equal(THREADS * (THREADS + 1) / 2, swapped[n]:sum():item() + a[5])
    end
    for _, a in ipairs(bits) do assert.same({ THREADS, 2 ^ 20 - 1, 2 ^ 19 }, a:totable()) end -- 4 divides THREADS
  end)

  it("adds to float16 without touching the neighbours", function()
    local counts = zeros({ 101 }, "float16")
    mc.kernel(function() mc.atomic_add(counts, mc.tid() % 100 + 1, 1) end):launch(THREADS)
    assert.same(matrices.list(101, function(n) return n <= 100 and THREADS / 100 or 0 end), counts:totable())
  end)

  it("adds a small matrix into a block, and a vector into a row", function()
    local a, rows, total = zeros({ 4, 5 }), zeros({ 2, 3 }, "float32"), zeros({}, "int64")
    mc.kernel(function()
      local corner = mc.tid() % 2 + 1
      mc.atomic_add(a, corner, corner + 1, mc.mat({ 1, 2, 3 }, { 4, 5, 6 }))
      mc.atomic_add(a, 4, 4, { 1, 2 })
      mc.atomic_sub(rows, corner, mc.vec(1, 2, corner))
      mc.atomic_add(total, corner)
    end):launch(THREADS)
    local half = THREADS / 2
    local once = { { 0, 1, 2, 3, 0 }, { 0, 4, 6, 8, 3 }, { 0, 0, 4, 5, 6 }, { 0, 0, 0, 2, 4 } }
    assert.same(matrices.scaled(once, half), a:totable())
    assert.same(matrices.scaled({ { 1, 2, 1 }, { 1, 2, 2 } }, -half), rows:totable())
    assert.equal(3 * half, total:item())

    local b, old = array({ { 1, 2, 3 }, { 4, 5, 6 } }), zeros({ 2, 2 })
    launch(function() old:assign(mc.atomic_add(b:transpose(), 2, 1, b:block(1, 1, 2, 2))) end)
    assert.same({ { { 1, 3, 7 }, { 4, 7, 11 } }, { { 2, 5 }, { 3, 6 } } }, { b:totable(), old:totable() })
  end)

  it("keeps NaN in min and max, and compares bits in cas", function()
    local nan = 0 / 0
    local arrays = each(FLOATS, function(dtype) return array({ 1, nan, 1, nan, nan, 0, 0 }, dtype) end)
    launch(function(minus_zero)
      for _, a in ipairs(arrays) do
        mc.atomic_min(a, 1, nan)
        mc.atomic_min(a, 2, 1)
        mc.atomic_max(a, 3, nan)
        mc.atomic_max(a, 4, 1)
        mc.atomic_cas(a, 5, a[5], 7)
        mc.atomic_cas(a, 6, minus_zero, 7)
        mc.atomic_min(a, 7, minus_zero)
      end
    end, -1 / math.huge)
    for _, a in ipairs(arrays) do
      assert.is_true(a:slice({ 1, 4 }):isnan():all())
      assert.same({ 0, -math.huge }, { a[6], 1 / a[7] })
      assert.is_true(a[5] == 7 or a.dtype == "float16") -- whose NaN a GPU changes on the way through float32
    end
  end)

  it("takes operands that the array's type cannot hold", function()
    local arrays = each(INTEGERS, function(dtype) return array({ 5, 5, 5, 5, 5 }, dtype) end)
    launch(function(minus_one, wide)
      for _, a in ipairs(arrays) do
        mc.atomic_add(a, 1, minus_one)
        mc.atomic_min(a, 2, math.huge)
        mc.atomic_min(a, 3, wide[1])
        mc.atomic_max(a, 4, -wide[1] - 1)
        mc.atomic_min(a, 5, mc.uint64(-mc.int64(mc.tid())))
      end
    end, -1, array({ 2 ^ 40 }, "int64"))
    for _, a in ipairs(arrays) do assert.same({ 4, 5, 5, 5, 5 }, a:totable()) end
  end)

  it("refuses other types and targets", function()
    for _, dtype in ipairs({ "bool", "int8", "uint8", "int16", "uint16" }) do
      raises("32 or 64 bits, not on " .. dtype, launch, function(a) mc.atomic_add(a, 1, 1) end, zeros({ 1 }, dtype))
    end
    local a = zeros({ 2, 2 })
    raises("atomic_xor works on integers", launch, function() mc.atomic_xor(a, 1, 1, 1) end)
    raises("and then indices, not a number", launch, function() mc.atomic_add(a[1][1], 1) end)
    raises("not a value of shape {2}", launch, function() mc.atomic_add(mc.vec(1, 2), 1, 1) end)
    raises("got 1 indices", launch, function() mc.atomic_add(a, 1, 1) end)
    raises("does not match the value's shape {3}", launch, function() mc.atomic_add(a, 1, { 1, 2, 3 }) end)
  end)
end)
