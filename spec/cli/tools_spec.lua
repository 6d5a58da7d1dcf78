local command = require "spec.support.command"
local files = require "spec.support.files"
local mc = require "mooncube"

local folder
local function run(words, env) return command.run(folder, words, env) end

describe("mooncube", function()
  before_each(function() folder = files.temp_dir() end)

  describe("info", function()
    local function info(samples, dtype, flags)
      mc.save(mc.array({ { samples } }, { dtype = dtype }), folder .. "/a.npy")
      local result = run("info a.npy " .. (flags or "--json"))
      assert.same({ 0, "" }, { result.status, result.stderr })
      return flags and result.stdout or command.records(result.stdout)[1]
    end

    it("gives geometry, a histogram and a level as JSON", function()
      local facts = info({ 1, 1, 2, 5, 5, 5 }, "uint8")
      assert.same({ { 1, 1, 6 }, { 1, 1, 1 }, "uint8" }, { facts.shape, facts.spacing, facts.dtype })
      assert.same({ { 1, 5 }, 3.5, 0 }, { facts.range, facts.level, facts.not_finite })
      assert.same({ counts = { 2, 1, 0, 0, 3 }, edges = { 1, 2, 3, 4, 5, 6 } }, facts.histogram)
    end)

    it("shows them to people", function()
      local text = info({ 1, 1, 2, 5, 5, 5 }, "uint8", "")
      for _, line in ipairs({ "samples +1 x 1 x 6 uint8", "range +1 to 5", "level +3.5 .-", " +5 +6 +3  #+" }) do
        assert.matches("\n" .. line .. "\n", text)
      end
    end)

    it("copes with samples that are not finite, all equal, boolean or huge", function()
      local facts = info({ 0 / 0, -math.huge, 0, 16 }, "float32")
      assert.same({ { 0, 16 }, 2, 16 }, { facts.range, facts.not_finite, #facts.histogram.counts })
      assert.is_nil(info({ 0 / 0 }, "float64").range)
      facts = info({ 2.5, 2.5 }, "float16")
      assert.same({ { 2 } }, { facts.histogram.counts, facts.level })
      assert.same({ 1, 2 }, info({ true, false, true }, "bool").histogram.counts)
      assert.matches("0 to 18446744073709551615\n", info({ 0ULL, -1ULL }, "uint64", ""))
      assert.equal(0, info({ -1e308, 1e308 }, "float64").not_finite)
    end)

    it("fails on a missing file, and on two", function()
      assert.same({ 1, 2 }, { run("info absent.npy").status, run("info a.npy b.npy").status })
    end)
  end)

  describe("run", function()
    local function script(source, words)
      files.write(folder .. "/job.lua", source)
      return run("run job.lua " .. (words or ""))
    end

    it("gives the script mc, and its arguments untouched", function()
      local result = script("#!/bin/false\nprint(mc.ones(3):sum():item(), arg[0], #arg, ...)", "--help -- '' 'a b'")
      assert.same({ 0, "3\tjob.lua\t4\t--help\t--\t\ta b\n" }, { result.status, result.output })
    end)

    it("reports an error at the script's line", function()
      local result = script("\nmc.zeros('x')")
      assert.equal(1, result.status)
      assert.matches("^mooncube: job.lua:2: zeros: .*in main chunk\n$", result.stderr)
      assert.matches("job.lua:1:", script("x = = 1").stderr)
    end)

    it("ends with the script's status, or its own", function()
      assert.same({ 7, 1, 2 }, { script("os.exit(7)").status, run("run absent.lua").status, run("run").status })
    end)
  end)

  describe("doctor", function()
    it("lists devices, settings and parts", function()
      local result = run("doctor", { MOONCUBE_THREADS = "3", MOONCUBE_ISA = "baseline", MOONCUBE_CACHE = folder })
      assert.equal(0, result.status)
      assert.matches("\ncpu +instruction set baseline, .*\nthreads +3\n.*\n  PNG files +%a", result.stdout)
      assert.equal(folder, result.stdout:match("\ncache folder +([^\n]+)"))
      assert.matches(#mc.devices() > 1 and "\ncuda:0 +%S" or "\ncuda +none: %S", result.stdout)
    end)

    it("names a bad setting, and goes on", function()
      local result = run("doctor", { MOONCUBE_THREADS = "many" })
      assert.equal(1, result.status)
      assert.matches("\nthreads +error: MOONCUBE_THREADS must.*Optional parts", result.stdout)
    end)
  end)
end)
