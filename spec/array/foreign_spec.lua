local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local ffi = require "ffi"
local fused = require "spec.support.fused"
local mc = require "mooncube"
local process = require "spec.support.process"

-- Each wrap of a wrap takes a few more collections to let go.
local function collect() for _ = 1, 12 do collectgarbage() end end
-- Runs on another stack, so that no dead slot of this one keeps anything alive.
local function aside(body, ...) coroutine.wrap(body)(...) end
local function address(pointer) return tonumber(ffi.cast("uintptr_t", pointer)) end

describe("wrap", function()
  it("shares memory, with the pointer's type", function()
    for c_type, dtype in pairs({ float = "float32", double = "float64", int8_t = "int8", uint8_t = "uint8",
      short = "int16", uint16_t = "uint16", int = "int32", unsigned = "uint32", long = "int64", size_t = "uint64" }) do
      local memory = ffi.new(c_type .. "[2][2]", { { 1, 2 }, { 3, 4 } })
      local a, constant = mc.wrap(memory, 4), mc.wrap(ffi.cast("const " .. c_type .. " *", memory), 4)
      a[1], memory[1][1] = 9, 8
      assert.same({ dtype, dtype, { 9, 2, 3, 8 } }, { a.dtype, constant.dtype, constant:totable() })
      assert.error_matches(function() constant[1] = 0 end, "read%-only")
    end
  end)

  it("follows pitched, column-major and negative strides", function()
    local memory = ffi.new("int[8]", 0, 1, 2, 3, 4, 5, 6, 7)
    assert.same({ { 0, 4 }, { 1, 5 }, { 2, 6 } }, mc.wrap(memory, { 3, 2 }, { strides = { 1, 4 } }):totable())
    mc.wrap(memory + 6, { 2, 2 }, { strides = { -4, -2 } }):assign(mc.array({ { 10, 20 }, { 30, 40 } }))
    assert.same({ 40, 1, 30, 3, 20, 5, 10, 7 }, mc.wrap(memory, 8):totable())
    for _, strides in ipairs({ { 1, 1 }, { 0, 1 } }) do
      assert.error_matches(function() mc.wrap(memory, { 2, 2 }, { strides = strides }):set(1, 1, 0) end, "read%-only")
    end
  end)

  it("refuses what it can tell is wrong", function()
    local memory = ffi.new("double[4]")
    local function refuses(message, ...)
      local ok, failure = pcall(mc.wrap, ...)
      assert.is_false(ok)
      assert.matches(message, failure)
    end
    refuses("expected a pointer", "text", 1)
    refuses("expected a pointer", mc.zeros(1), 1)
    refuses("NULL", ffi.cast("float *", 0), 1)
    refuses("name a dtype", ffi.cast("void *", memory), 1)
    refuses("name a dtype", ffi.new("float *[2]"), 1)
    refuses("not aligned", ffi.cast("char *", memory) + 1, 1, { dtype = "float32" })
    refuses("C array of 32 bytes", memory, 5)
    refuses("from byte %-8", memory, 2, { strides = { -1 } })
    refuses("address space", memory + 0, 2 ^ 20, { strides = { 2 ^ 53 } })
    refuses("one for each axis", memory, { 2, 2 }, { strides = { 1 } })
    assert.same({}, mc.wrap(ffi.cast("float *", 0), 0):totable())
  end)

  it("keeps the pointer and the owner until the last view or expression is gone", function()
    local weak, held = setmetatable({}, { __mode = "v" }), {}
    local function start()
      local memory, owner = ffi.new("double[2]", 1, 2), {}
      weak.memory, weak.owner = memory, owner
      held.lazy = fused(mc.add, mc.wrap(memory, 2, { owner = owner, frozen = true }):flip(1), 1)
    end
    aside(start)
    collect()
    aside(function() assert.same({ "cdata", "table" }, { type(weak.memory), type(weak.owner) }) end)
    assert.same({ 3, 2 }, held.lazy:eval():totable())
    collect()
    assert.is_nil(next(weak))
  end)

  it("touches nothing past either end", function()
    local result = process.lua([[
      local ffi, mc = require "ffi", require "mooncube"
      ffi.cdef "char *mmap(void *, size_t, int, int, int, long); int mprotect(void *, size_t, int);"
      local PAGE = 65536
      local page = ffi.C.mmap(nil, 3 * PAGE, 0, 0x22, -1, 0) + PAGE
      assert(ffi.C.mprotect(page, PAGE, 3) == 0)
      for dtype, size in pairs({ uint8 = 1, float16 = 2, float32 = 4, float64 = 8 }) do
        for n = 2, 37, 5 do
          for _, start in ipairs({ page, page + PAGE - 6 * n * size }) do
            local a = mc.wrap(start, { 2, 3, n }, { dtype = dtype })
            a:assign(a:flip(3) * 0 + 1)
            assert(a:transpose():copy():sum():item() == 6 * n and a:max():item() == 1 and a:sum(2).size == 2 * n)
            assert(mc.marching_cubes(a, 0.5, { closed = true, normals = true }):is_closed())
          end
        end
      end
    ]])
    assert.equal(0, result.status, result.output)
  end)
end)

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { device = device, dtype = dtype }) end

  it("keeps earlier expressions and the address through an export and writes", function()
    local a = array({ 1, 2, 3 })
    local before, pointer = a * 2, a:pointer()
    local after, outside = a * 3, mc.wrap(pointer, 3)
    outside[1] = 7
    assert.same({ a.device, 7 }, { outside.device, a[1] })
    a:assign(a:flip(1) + 1)
    assert.same({ { 2, 4, 6 }, { 3, 6, 9 }, { 4, 3, 8 } }, { before:totable(), after:totable(), outside:totable() })
    assert.equal(address(pointer), address(a:pointer()))
    a:free()
    collect()
    assert.same({ 4, 3, 8 }, outside:totable())
  end)

  it("stays lazy on frozen memory, and still writes in place", function()
    local base = array({ 1, 2, 3 })
    local frozen, launches = mc.wrap(base:pointer(), 3, { frozen = true }), mc.stats().launches
    local lazy = frozen + 1
    assert.equal(launches, mc.stats().launches)
    frozen[2] = 0
    local later = frozen + 1
    mc.wrap(frozen:pointer(), 3)[3] = 9
    assert.same({ { 2, 3, 4 }, { 2, 1, 4 }, { 1, 0, 9 } }, { lazy:totable(), later:totable(), base:totable() })
  end)

  it("agrees with plain tables under random writes through overlapping wraps", function()
    local random, base, model, pending = Random.new(3), mc.zeros(3000, { device = device }), {}, {}
    for n = 1, 3000 do model[n] = n end
    base:assign(array(model))
    local function window(count)
      local step = random:pick({ 1, -1, 2 })
      local first = random:integer(1, 50) + (step < 0 and count or 0)
      return mc.wrap(base:pointer() + (first - 1), count, { strides = { step }, device = device }), first, step
    end
    for _ = 1, 40 do
      local count, added, values = random:pick({ 3, 1400 }), random:integer(0, 1), {}
      local to, to_first, to_step = window(count)
      local from, first, step = window(count)
      for n = 1, count do values[n] = model[first + (n - 1) * step] + added end
      pending[from + added] = values
      to:assign(added == 0 and from or from + added)
      for n = 1, count do model[to_first + (n - 1) * to_step] = values[n] end
    end
    assert.same(model, base:totable())
    for lazy, values in pairs(pending) do assert.same(values, lazy:totable()) end
  end)

  it("takes any byte but 0 for true", function()
    local flags = mc.wrap(array({ 0, 2, 255, 1 }, "uint8"):pointer(), 4, { dtype = "bool" })
    local clean, target = array({ false, true, true, true }), mc.empty(4, { dtype = "bool", device = device })
    target:assign(flags)
    for _, same in ipairs({ flags, flags:copy(), flags:astype("uint8"), flags:logical_and(clean), flags:band(clean),
      flags:to("cpu"), target }) do
      assert.equal("\0\1\1\1", same:tobytes())
    end
    assert.same({ 3, 2, true }, { flags:sum():item(), flags:argmax():item(), flags:eq(clean):all() })
  end)

  it("round-trips through DLPack, and frees the memory afterwards", function()
    collect()
    local live = mc.stats().live_bytes
    local function round_trip(dtype)
      local a = array({ { 1, 0, 0 }, { 1, 1, 0 } }, dtype):transpose():flip(1)
      local tensor = a:to_dlpack()
      local b = mc.from_dlpack(tensor)
      assert.error_matches(function() mc.from_dlpack(tensor) end, "already")
      b:set(1, 1, 1)
      local bytes = a:tobytes()
      a:free()
      assert.same({ dtype, array(0).device, { 3, 2 }, bytes }, { b.dtype, b.device, b.shape, b:tobytes() })
      b:free()
    end
    for _, dtype in ipairs({ "bool", "int8", "uint32", "float16", "float64" }) do aside(round_trip, dtype) end
    collect()
    assert.equal(live, mc.stats().live_bytes)
    assert.error_matches(function() array({ 1 }):readonly():to_dlpack() end, "export a copy")
  end)
end)

it("takes another library's tensor, and calls its deleter once", function()
  local memory, shape, deleted = ffi.new("float[5]", 0, 1, 2, 3, 4), ffi.new("int64_t[2]", 2, 2), 0
  local deleter = ffi.cast("void (*)(void *)", function() deleted = deleted + 1 end)
  local tensor = ffi.new([[struct { void *data; int device, id, ndim; uint8_t code, bits; uint16_t lanes;
    int64_t *shape, *strides; uint64_t offset; void *context, *deleter; }]],
    { memory, 1, 0, 2, 5, 32, 1, shape, shape, 4, memory, deleter })
  tensor.strides = nil
  assert.error_matches(function() mc.from_dlpack(tensor) end, "code 5")
  tensor.code = 2
  local a = mc.from_dlpack(tensor)
  collect()
  assert.same({ { { 1, 2 }, { 3, 4 } }, 0 }, { a:totable(), deleted })
  a:free()
  collect()
  assert.equal(1, deleted)
end)
