local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"
local process = require "spec.support.process"

devices.each(function(device)
  local function output(source)
    local result = process.lua('local mc = require "mooncube" ' .. source, { env = { MOONCUBE_DEVICE = device } })
    assert.equal(0, result.status, result.output)
    return result.output
  end

  it("prints each type with its own digits", function()
    assert.equal(table.concat({
      "text\t1\t0.5\ttrue\tfalse\tnil", "0.1\t0.1\t0.099975586\t0.33333333333333",
      "-9223372036854775807\t18446744073709551615", "{0.1, 2}\t{{1, 0}, {0, 1}}\t{2}", "nan\t-inf", "", "",
    }, "\n"), output [[
      mc.kernel(function(double, single, half, signed, unsigned)
        local i = mc.tid()
        print("text", i, i / 2, i == 1, i > 1, nil)
        print(double[1], single[1], half[1], i / 3)
        print(signed[1], unsigned[1])
        print(single, mc.eye(2), single.shape)
        print(mc.sqrt(-i), mc.log(i - 1))
        print()
      end):launch(1, mc.array({ 0.1 }), mc.float32({ 0.1, 2 }), mc.float16({ 0.1 }),
        mc.int64({ -0x7fffffffffffffffLL }), mc.uint64({ -1ULL }))
    ]])
  end)

  it("prints in the order of the threads, and before a fault is raised", function()
    local lines = matrices.list(20000, function(i) return ("%d a\n%d\tb\n"):format(i, i) end)
    assert.equal(table.concat(lines) .. "1\n2\nfalse\n", output [[
      mc.kernel(function()
        local i, j = mc.tid()
        mc.printf("%d a\n", (i - 1) * 100 + j)
        print((i - 1) * 100 + j, "b")
      end):launch({ 200, 100 })
      local failing = mc.kernel(function()
        print(mc.tid())
        mc.expect_eq(mc.tid(), 1)
      end)
      print((pcall(failing.launch, failing, 2)))
    ]])
  end)

  it("formats as C does, and keeps text as text", function()
    assert.equal('  3|0.500|5.0e-01|ff|9007199254740993|{3, 1}|true|100%|A|"); abort(); /* \\ %n %s\n', output [[
      mc.kernel(function(wide, text)
        local n = mc.tid() + 2
        mc.printf("%3d|%.3f|%.1e|%x|%lld|%s|%s|100%%|%c|",
          n, n / 6, n / 6, n * 85, wide[1], mc.vec(n, 1), n > 1, n + 62)
        mc.printf('"); abort(); /* \\ %s\n', text)
      end):launch(1, mc.int64({ 9007199254740993LL }), "%n %s")
    ]])
  end)

  it("counts the lines that it cannot keep", function()
    assert.equal("(300950 more lines were printed than a launch keeps)\n", output [[
      mc.kernel(function() mc.printf("", mc.tid()) end):launch(1000000)
    ]])
  end)
end)

describe("printf", function()
  local function source(fn) return mc.kernel(fn):source("cpu") end

  it("refuses a format that does not suit its arguments", function()
    matrices.assert_raises("needs more than 1 arguments", source, function() mc.printf("%d %d", 1) end)
    matrices.assert_raises("'%n'", source, function() mc.printf("%n", mc.tid()) end)
    matrices.assert_raises("number expected", source, function() mc.printf("%d", mc.vec(1, 2)) end)
    matrices.assert_raises("a format string first", source, function() mc.printf(mc.tid()) end)
  end)

  it("puts no text in the source", function()
    assert.is_nil(source(function() mc.printf("secret %s %d", "secret", mc.tid()) end):find("secret"))
  end)
end)
