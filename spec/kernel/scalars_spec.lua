-- The operation table and the casts inside a kernel, against the reference in plain Lua.
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local harness = require "spec.support.operation_harness"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"
local reference = require "spec.support.answers.reference_operations"

local raises = matrices.assert_raises

local apply_all = mc.kernel(function(jobs, a, b, c)
  local i = mc.tid()
  local operands = { a[i], b[i], c[i] }
  for _, job in ipairs(jobs) do job.out[i] = job.fn(unpack(operands, 1, job.arity)) end
end)

local function check_operations(dtype, device)
  -- A kernel computes with integers of 64 bits, whatever their array holds.
  local loaded = dtype:find("int") and dtype ~= "uint64" and "int64" or dtype
  local lists, arrays, jobs = harness.operands({ dtype, dtype }), {}, {}
  lists[3] = matrices.list(#lists[1], function(index) return lists[1][index * 7 % #lists[1] + 1] end)
  for place, list in ipairs(lists) do arrays[place] = elements.array(list, dtype, device) end
  for _, name in ipairs(harness.names()) do
    if reference.working_type(name, loaded) and not (dtype == "bool" and name:find("shift")) then
      local wanted, result, ulps = reference.apply(name, loaded, lists)
      jobs[#jobs + 1] = {
        fn = mc[name], arity = reference.rows[name].arity, out = mc.empty(#wanted, { dtype = result, device = device }),
        check = function(out) elements.expect(name .. " of " .. dtype, out, result, wanted, ulps, lists) end,
      }
    end
  end
  apply_all:launch(#lists[1], jobs, unpack(arrays))
  for _, job in ipairs(jobs) do job.check(job.out) end
end

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { dtype = dtype, device = device }) end

  for _, dtype in ipairs({ "float16", "float32", "float64", "bool", "int8", "uint32", "int64", "uint64" }) do
    it("gives every operation on " .. dtype, function() check_operations(dtype, device) end)
  end

  it("converts every type to every other, by name and in a store", function()
    local convert = mc.kernel(function(a, casts)
      local i = mc.tid()
      for _, cast in ipairs(casts) do
        cast.stored[i] = a[i]
        cast.named[i] = cast.fn(a[i])
      end
    end)
    for _, from in ipairs(elements.DTYPES) do
      local values, casts = elements.edges(from), {}
      for n, to in ipairs(elements.DTYPES) do
        local wide = to == "uint64" and to or elements.TYPES[to].float and "float64" or "int64"
        casts[n] = {
          fn = mc[to],
          stored = mc.empty(#values, { dtype = to, device = device }),
          named = mc.empty(#values, { dtype = wide, device = device }),
        }
      end
      convert:launch(#values, elements.array(values, from, device), casts)
      for n, to in ipairs(elements.DTYPES) do
        local wanted = matrices.list(#values, function(i) return elements.cast(values[i], to) end)
        elements.expect(from .. " stored as " .. to, casts[n].stored, to, wanted, 0, { values })
        elements.expect(from .. " as " .. to, casts[n].named, casts[n].named.dtype, wanted, 0, { values })
      end
    end
  end)

  it("floors quotients and remainders", function()
    local a, b = array({ -7, 7, -1 }, "int32"), array({ 2, -2, 2 }, "int32")
    local out = mc.zeros({ 3, 2 }, { device = device })
    mc.kernel(function()
      local i = mc.tid()
      out[i] = { mc.floordiv(a[i], b[i]), a[i] % b[i] }
    end):launch(3)
    assert.same({ { -4, 1 }, { -4, -1 }, { -1, 1 } }, out:totable())
  end)

  it("rounds float16 after every operation, and gives literals the type of the data", function()
    local half, single, out = array({ 2048, 1 }, "float16"), array({ 2 ^ 24 }, "float32"), array({ 0, 0, 0, 0, 0, 0 })
    mc.kernel(function(one)
      out[1] = half[1] + half[2] + half[2]
      out[2] = half[1] + one
      out[3] = single[1] + 1
      out[4] = half[1] + mc.float32(1)
      out[5] = mc.float64(single[1]) + 1
      out[6] = mc.float16(0.1)
    end):launch(1, 1)
    assert.same({ 2048, 2048, 2 ^ 24, 2049, 2 ^ 24 + 1, 1638 / 2 ^ 14 }, out:totable())
  end)

  it("stores an argument whole, whatever the kernel's number is", function()
    local out = array({ 0 }, "int32")
    mc.kernel(function(n) out[1] = n end, { number = "float32" }):launch(1, 2 ^ 24 + 1)
    assert.equal(2 ^ 24 + 1, out[1])
  end)

  it("reinterprets bits", function()
    local out = mc.zeros(6, { device = device })
    mc.kernel(function(half, single, bits)
      out[1], out[2] = mc.bitcast(half[1], "uint16"), mc.bitcast(single[1], "int32")
      out[3], out[4] = mc.bitcast(bits[1], "float32"), mc.bitcast(bits[2], "float16")
      out[5], out[6] = mc.bitcast(2, "int8"), mc.rshift(mc.bitcast(0.5, "int64"), 52)
    end):launch(1, array({ 1 }, "float16"), array({ -2 }, "float32"), array({ 0x3fc00000, 0xc000 }, "int32"))
    assert.same({ 0x3c00, -2 ^ 30, 1.5, -2, 2, 1022 }, out:totable())
    local narrowing = mc.kernel(function() out[1] = mc.bitcast(out[1], "int32") end)
    raises("same size, not float64 and int32", narrowing.launch, narrowing, 1)
  end)

  it("refuses a wrong number of operands, and min of two numbers", function()
    local out = array({ 1 })
    local function launch(fn)
      mc.kernel(fn):launch(1)
      mc.synchronize()
    end
    raises("atan2 takes 2 arguments, got 1", launch, function() out[1] = mc.atan2(out[1]) end)
    raises("use minimum", launch, function() out[1] = mc.min(out[1], 2) end)
    raises("use maximum", launch, function() out[1] = mc.max(out, 0) end)
    raises("band takes whole numbers, got 0.5", launch, function() out[1] = mc.band(out[1] / 2, 1) end)
  end)
end)

describe("outside a kernel", function()
  it("converts numbers, lists and arrays", function()
    assert.same({ 2, 255, true, 1638 / 2 ^ 14 }, { mc.int32(2.7), mc.uint8(1e9), mc.bool(3), mc.float16(0.1) })
    for _, value in ipairs({ { 1.5, -2.5 }, mc.array({ 1.5, -2.5 }) }) do
      assert.same({ "int8", { 1, -2 } }, { mc.int8(value).dtype, mc.int8(value):totable() })
    end
  end)

  it("makes vectors and matrices", function()
    assert.same({ 1, 2, 3 }, mc.vec(1, 2, 3):totable())
    assert.same({ { 1, 5 }, { 2, 5 } }, mc.vec(mc.array({ 1, 2 }), 5):totable())
    assert.same({ { 1, 2 }, { 3, 4 } }, mc.mat({ { 1, 2 }, { 3, 4 } }):totable())
    assert.same({ { 1, 2 }, { 3, 4 } }, mc.mat(mc.vec(1, 2), { 3, 4 }):totable())
  end)

  it("says what needs a kernel", function()
    for _, name in ipairs({ "tid", "block_dim", "rand", "printf", "expect_near", "atomic_add" }) do
      raises(name .. ": it works only inside a kernel", mc[name])
    end
  end)
end)
