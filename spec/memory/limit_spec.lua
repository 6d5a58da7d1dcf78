local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

devices.each(function(device)
  local BYTES = { dtype = "uint8", device = device }

  describe("a memory limit", function()
    local limit

    before_each(function()
      mc.release_memory()
      limit = mc.stats({ reset_peak = true }).live_bytes + 4e6
      mc.set_memory_limit(limit)
    end)

    after_each(function() mc.set_memory_limit(nil) end)

    it("covers what is cached, also when small arrays take its place", function()
      mc.ones({ 3.5e6 }, BYTES):eval():free()
      local kept = {}
      for n = 1, 35 do
        kept[n] = mc.ones({ 1e5 }, BYTES):eval()
        local stats = mc.stats()
        assert.is_true(stats.live_bytes + stats.cached_bytes <= limit)
      end
      assert.equal(35, #kept)
    end)

    it("holds while jobs compete for it", function()
      local jobs, refused = {}, 0
      for n = 1, 12 do jobs[n] = mc.full({ 1.5e6 }, n, BYTES):eval({ async = true }) end
      for n, job in ipairs(jobs) do
        local succeeded, result = pcall(job.wait, job)
        if succeeded then assert.equal(n, result[1.5e6]) else assert.matches("pass the limit", result) end
        refused = refused + (succeeded and 0 or 1)
      end
      assert.equal(10, refused)
      assert.is_true(mc.stats().peak_bytes <= limit)
    end)
  end)
end)

describe("a limit on the address space #nosanitize", function()
  it("gives an error, after which the memory can be used again", function()
    local script = [[
      local mc, kept = require "mooncube", {}
      local _, problem = pcall(function()
        while true do kept[#kept + 1] = mc.empty({ 2 ^ 26 }, { dtype = "uint8" }):eval() end
      end)
      kept = nil
      io.write(problem:match("out of memory on cpu"), " ", mc.ones({ 2 ^ 24 }):eval():sum():item())
    ]]
    local command = { "sh", "-c", 'ulimit -v 1000000 && exec "$@"', "sh", process.luajit, "-e", script }
    assert.equal("out of memory on cpu 16777216", process.check(command, { env = { MOONCUBE_THREADS = "2" } }))
  end)
end)

describe("100,000 mixed calls #nosanitize", function()
  it("leave memory, threads and descriptors flat", function()
    local output = process.check({ process.luajit, "spec/memory/soak.lua", files.temp_dir() })
    local growth = assert(loadstring(output))()
    assert.is_true(growth.calls >= 1e5 and growth.refused >= 1e4, output)
    assert.is_true(growth.native <= 0 and growth.descriptors <= 0, output)
    assert.is_true(growth.all_threads <= 3 + 4, output) -- those of set_threads, and those that run jobs
    assert.is_true(growth.lua < 2 ^ 17, output)
    assert.is_true(growth.heap < 2 ^ 18, output)
    assert.is_true(growth.resident < 2 ^ 22, output)
  end)
end)
