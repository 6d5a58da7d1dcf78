local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

devices.each(function(device)
  local out = mc.zeros({ 1 }, { device = device })

  local function run(kernel, ...)
    kernel:launch({ 1 }, ...)
    return out[1]
  end

  local function without_compiling(body)
    local before = mc.stats().compilations
    body()
    assert.equal(before, mc.stats().compilations)
  end

  describe("what a kernel takes from outside", function()
    it("is read at each launch, and a changed number compiles nothing", function()
      local gain, settings, environment = 2, { inner = { shift = 1 } }, { bias = 0.5 }
      local kernel = mc.kernel(setfenv(function(x)
        out[1] = gain * x + settings.inner.shift + bias -- luacheck: ignore 113
      end, environment))
      assert.equal(7.5, run(kernel, 3))
      without_compiling(function()
        gain, settings.inner, environment.bias = 0.25, { shift = -4 }, 100
        assert.equal(96.375, run(kernel, 1.5))
      end)
    end)

    it("may be a bound of a loop or an index, and still compiles once", function()
      local data = mc.arange(1, 10, 1, { device = device })
      local kernel = mc.kernel(function(first, last)
        local sums = { 0, 0 }
        for n = first, last do sums[n % 2 + 1] = sums[n % 2 + 1] + data[n] end
        out[1] = sums[1] + sums[2]
      end)
      assert.equal(6, run(kernel, 1, 3))
      without_compiling(function() assert.equal(34, run(kernel, 7, 10)) end)
    end)

    it("may change its kind, its code or its length", function()
      local step, mode, terms = function(x) return x + 1 end, true, { 1, 2 }
      local kernel = mc.kernel(function(x)
        for _, term in ipairs(terms) do x = x + term end
        out[1] = mode == "negated" and -step(x) or mode and step(x) or 0
      end)
      assert.equal(5, run(kernel, 1))
      step = function(x) return x * 10 end
      assert.equal(40, run(kernel, 1))
      mode, terms[3] = "negated", 3
      assert.equal(-70, run(kernel, 1))
      step, terms = math.sqrt, {}
      assert.equal(-3, run(kernel, 9))
      mode = nil
      assert.equal(0, run(kernel, 9))
    end)

    it("may be a table of numbers, arrays and functions", function()
      local kernel = mc.kernel(function(body, other)
        body.result[1] = body.force(body.mass[1], body.g or 10) + (body == other and 1000 or 0)
      end)
      local function body(mass, g)
        return { result = out, mass = mc.array({ mass }, { device = device }), g = g, force = mc.mul }
      end
      assert.equal(6, run(kernel, body(2, 3), {}))
      without_compiling(function() assert.equal(20, run(kernel, body(4, 5), {})) end)
      local same = body(4)
      assert.equal(1040, run(kernel, same, same))
    end)

    it("may be a function that a user has added to math", function()
      finally(function() rawset(math, "twice", nil) end)
      local kernel = mc.kernel(function(x) out[1] = math.twice(x) end) -- luacheck: ignore 143
      rawset(math, "twice", function(x) return 2 * x end)
      assert.equal(8, run(kernel, 4))
      rawset(math, "twice", function(x) return x * x end)
      assert.equal(16, run(kernel, 4))
    end)

    it("is each closure's own, where a factory makes two kernels, also from a warm cache", function()
      local script = ([[
        local mc = require "mooncube"
        local function scaler(factor) return mc.kernel(function(a) a[mc.tid()] = factor * a[mc.tid()] end) end
        local a, b = mc.ones({ 1 }, { device = %q }), mc.ones({ 1 }, { device = %q })
        scaler(2):launch({ 1 }, a)
        scaler(3):launch({ 1 }, b)
        print(a[1], b[1])
      ]]):format(device, device)
      local options = { env = { MOONCUBE_CACHE = files.temp_dir() } }
      for _ = 1, 2 do assert.equal("2\t3\n", process.lua(script, options).output) end
    end)
  end)

  describe("a kernel's function", function()
    it("may have run hot", function()
      local function series(count)
        local sum = 0
        for n = 1, count do
          while sum > 1000 do sum = sum - 999 end
          for _, weight in ipairs({ 1, 2 }) do sum = sum + n * weight end
        end
        return sum
      end
      for _ = 1, 200 do series(500) end
      assert.equal(series(300), run(mc.kernel(function(count) out[1] = series(count) end), 300))
    end)

    it("may have been stripped of its names and lines", function()
      local fn = loadstring(string.dump(function(a, x)
        local function half(y) return y / 2 + x end
        a[1] = half(math.abs(x))
      end, true))
      assert.equal(-3, run(mc.kernel(fn), out, -6))
      assert.error_matches(function() run(mc.kernel(fn), 5, 1) end, "cannot assign to a field of a value")
    end)

    it("may have been typed in a REPL", function()
      local typed = table.concat({
        'mc = require "mooncube"',
        "function cube(x)",
        "  return x * x * x",
        "end",
        "k = mc.kernel(function(a) a[mc.tid()] = cube(mc.tid()) end)",
        ("a = mc.zeros({ 3 }, { device = %q })"):format(device),
        "k:launch({ 3 }, a)",
        'print("sum " .. a:sum())',
      }, "\n")
      local command = ("echo %s | %s -i"):format(process.quote(typed), process.quote(process.luajit))
      assert.matches("sum 36", process.run(command).output)
    end)
  end)
end)
