local ask_python = require "spec.support.ask_python"
local assert_close = require "spec.support.assert_close"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local process = require "spec.support.process"

-- A shape, and the axes to transform.
local CASES = {
  { { 1 }, { 1 } }, { { 2 }, { 1 } }, { { 64 }, { 1 } }, { { 1009 }, { 1 } }, { { 5, 12 }, { 2 } },
  { { 7, 45 }, { 1 } }, { { 6, 9 }, { 1, 2 } }, { { 6, 9 }, { 2, 1 } }, { { 4, 1 }, { 1, 2 } }, { { 1, 3 }, { 1 } },
  { { 20, 33, 40 }, { 1, 2, 3 } }, { { 3, 4, 5 }, { 3, 1 } }, { { 3, 11, 5 }, { 2 } }, { { 2, 4, 3, 6 }, { 2, 3, 4 } },
  { { 3, 2, 4, 2, 5 }, { 1, 2, 4, 5, 3 } },
}

local given = {}
for n, case in ipairs(CASES) do
  local shape = { unpack(case[1]) }
  shape[#shape + 1] = 2
  given["a_" .. n] = mc.random.normal(shape, { seed = n, device = "cpu" })
  given["axes_" .. n] = mc.array(case[2], { device = "cpu" })
end
local answers = ask_python("transform_arrays.py", given)

local function imaginary(z) return z:permute({ z.ndim, unpack(mc.arange(1, z.ndim - 1):totable()) })[2] end

devices.each(function(device)
  local function noise(...) return mc.random.normal({ ... }, { seed = 3, device = device }) end

  for n, case in ipairs(CASES) do
    local shape, axes = unpack(case)
    it(("agrees with NumPy on {%s} along {%s}"):format(table.concat(shape, ", "), table.concat(axes, ", ")), function()
      if not answers then return pending("needs the Python module numpy") end
      for dtype, tolerance in pairs({ float64 = 1e-14, float32 = 4e-6 }) do
        local z = given["a_" .. n]:astype(dtype):to(device):eval()
        local before = z:copy():eval()
        for name, got in pairs({
          fft = z:fft(axes), ifft = z:ifft(axes), rfft = imaginary(z):rfft(axes), even = z:irfft(axes),
          odd = z:irfft(axes, { length = 2 * shape[axes[#axes]] - 1 }), seven = z:irfft(axes, { length = 7 }),
        }) do
          assert.same({ dtype, device }, { got.dtype, got.device:match("%a+") })
          assert_close(answers[name .. "_" .. n], got, tolerance, name)
        end
        assert_close(before, z, 0, "the input")
      end
    end)
  end

  it("takes all axes by default, and counts from the end without the complex one", function()
    local a, z = noise(4, 6), noise(4, 6, 2)
    assert_close(a:rfft({ 1, 2 }), a:rfft(), 0)
    assert_close(z:fft(2), z:fft(-1), 0)
    assert_close(z, z:fft({}), 0)
    assert_close(a, a:rfft():irfft(), 1e-14)
    assert_close(a:slice({}, { 1, 5 }), a:slice({}, { 1, 5 }):rfft():irfft({ length = 5 }), 1e-14)
    assert_close(mc.array({ { 10, 0 }, { -2, 2 }, { -2, 0 } }), mc.rfft({ 1, 2, 3, 4 }), 1e-15)
  end)

  it("gives the same bits for any view, also one that starts between two complex numbers", function()
    local line = noise(49):eval()
    local shifted = line:slice({ 2, -1 })
    for _, a in ipairs({ shifted:reshape({ 4, 6, 2 }), noise(2, 6, 4):permute({ 3, 2, 1 }):flip(1),
      noise(6, 2):broadcast({ 4, 6, 2 }) }) do
      local packed = mc.array(a:totable(), { device = device })
      for _, name in ipairs({ "fft", "ifft", "rfft", "irfft" }) do
        assert_close(mc[name](packed), mc[name](a), 0, name)
      end
    end
  end)

  it("computes float16 in float32, and integers and bools in float64", function()
    for dtype, result in pairs({ bool = "float64", int8 = "float64", uint64 = "float64", float16 = "float32" }) do
      local got = mc.array({ 1, 0, 1, 1 }, { device = device }):astype(dtype):rfft()
      assert.equal(result, got.dtype)
      assert_close(mc.array({ { 3, 0 }, { 0, 1 }, { 1, 0 } }), got, 1e-7)
    end
  end)

  it("gives empty arrays for empty ones", function()
    assert.same({ 0, 3, 2 }, noise(0, 5):rfft(2).shape)
    assert.same({ 5, 0, 2 }, noise(5, 0):rfft().shape)
    assert.same({ 0, 4, 2 }, noise(0, 4, 2):ifft().shape)
    assert.same({ 0, 6 }, noise(0, 4, 2):irfft().shape)
    assert.same({ 0 }, noise(3, 2):irfft({ length = 0 }).shape)
    assert.same({ 0, 0, 0 }, noise(0, 2):irfft({ length = 3 }):totable())
  end)

  it("cuts a real array to a length, or adds zeros", function()
    local a = noise(3, 5)
    assert_close(a:slice({}, { 1, 4 }):rfft(), a:rfft({ length = 4 }), 0)
    assert_close(a:pad({ { 0, 4 }, { 0, 0 } }):rfft(1), a:rfft(1, { length = 7 }), 0)
  end)

  it("stays right when more lengths pass than it keeps plans for", function()
    local first = noise(7):rfft()
    for n = 20, 40 do assert.near(n, mc.ones({ n }, { device = device }):rfft():get(1, 1), 1e-12) end
    assert_close(first, noise(7):rfft(), 0)
  end)

  it("runs as a job", function()
    local z = noise(5, 4, 2)
    assert_close(z:irfft({ length = 7 }), z:irfft({ length = 7, async = true }):wait(), 0)
  end)

  it("has gradients", function()
    gradients.check_twice(function(z) return z:fft(1), z:ifft() end, noise(3, 2, 2))
    gradients.check_twice(function(a) return a:rfft(), a:rfft({ 2, 1 }), a:rfft(2) end, noise(3, 4))
    gradients.check_twice(function(z) return z:irfft(), z:irfft({ 2, 1 }, { length = 5 }), z:irfft({ length = 3 }) end,
      noise(2, 3, 2))
  end)

  it("gives the frequencies of the terms", function()
    assert.same({ 0, 0.5, -1, -0.5 }, mc.fftfreq(4, { spacing = 0.5, device = device }):totable())
    assert.same({ 0, 0.2, 0.4, -0.4, -0.2 }, mc.fftfreq(5, { device = device }):totable())
    assert.same({ 0, 0.2, 0.4 }, mc.rfftfreq(5, { device = device }):totable())
    assert.equal("float32", mc.rfftfreq(1, { dtype = "float32", device = device }).dtype)
  end)

  it("solves examples/poisson.lua to rounding, once the grid resolves it", function()
    local errors = {}
    local output = process.check({ process.luajit, "examples/poisson.lua" }, { env = { MOONCUBE_DEVICE = device } })
    for found in output:gmatch("largest error (%S+)") do errors[#errors + 1] = tonumber(found) end
    assert.is_true(errors[1] > 1e-4 and errors[2] < 1e-5 and errors[3] < 1e-12, output)
  end)
end)

describe("Fourier transforms", function()
  it("give a line the same bits in any batch, on any number of threads", function()
    local a = mc.random.normal({ 45, 700 }, { seed = 1, dtype = "float32", device = "cpu" })
    local threads = mc.set_threads(1)
    local alone = a:rfft()
    mc.set_threads(3)
    local shared = a:rfft()
    mc.set_threads(threads)
    assert_close(alone, shared, 0)
    assert_close(a:slice({}, 333):rfft(), a:rfft(1):slice({}, 333), 0)
  end)

  it("name what is wrong", function()
    fails("fft: expected a last axis of 2", mc.fft, mc.zeros({ 8 }))
    fails("irfft: there is no axis 2 among 1", mc.irfft, mc.zeros({ 8, 2 }), 2)
    fails("axis 1 is named twice", mc.rfft, mc.zeros({ 8 }), { 1, -1 })
    fails("rfft: there is no axis to transform", mc.rfft, mc.zeros({}))
    fails("leaves no axis for the imaginary part", mc.rfft, mc.zeros({ 1, 1, 1, 1, 1, 1, 1, 1 }))
    fails('unknown option "length"', mc.fft, mc.zeros({ 8, 2 }), { length = 4 })
    fails("length must be at least 0", mc.irfft, mc.zeros({ 8, 2 }), { length = -1 })
    fails("frequencies need a float type", mc.fftfreq, 4, { dtype = "int32" })
  end)

  it("raise an error, where FFTW would abort, when memory is short #nosanitize", function()
    local script = [[
      local ffi, mc = require "ffi", require "mooncube"
      ffi.cdef "int setrlimit(int, const uint64_t *);"
      mc.set_threads(1)
      local a = mc.ones({ 1000003, 2 }):eval()
      mc.ones({ 8, 2 }):fft()
      local bytes = io.open("/proc/self/statm"):read("*n") * 4096 + 60 * 2 ^ 20
      assert(ffi.C.setrlimit(9, ffi.new("uint64_t[2]", bytes, bytes)) == 0) -- RLIMIT_AS
      print(select(2, pcall(mc.fft, a)))
    ]]
    assert.matches("fft: .*memory", process.lua(script).output)
  end)
end)
