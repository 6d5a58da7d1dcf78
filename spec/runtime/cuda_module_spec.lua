-- The CUDA module under a driver whose kernels do nothing: all that can be checked without a GPU.
local files = require "spec.support.files"
local idle_driver = require "spec.support.idle_driver"
local process = require "spec.support.process"

describe("the CUDA module #nosanitize", function()
  if not idle_driver.built then
    pending("needs a build with the CUDA Toolkit and MOONCUBE_TESTS")
    return
  end

  local run = idle_driver.run

  local function compilations(env)
    return tonumber(run({ "-e", [[
      local mc = require "mooncube"
      for value = 1, 5 do mc.full({ 100 * value }, value, { device = "cuda" }):eval() end
      print(mc.stats().compilations)
    ]] }, env))
  end

  it("compiles every device source #slow", function()
    assert.matches("-arch=sm_90", idle_driver.compile_all({}), 1, true)
  end)

  it("compiles the kernels of a first mesh before it launches any, and none twice", function()
    local cache = files.temp_dir()
    local said = run({ "-e", [[
      local mc = require "mooncube"
      mc.marching_cubes(mc.zeros({ 9, 9, 9 }, { device = "cpu" }):eval():to("cuda"):eval(), 1)
      io.write(mc.stats().compilations)
    ]] }, { MOONCUBE_CACHE = cache, MOONCUBE_EXACT_MEMORY = "1" })
    assert.equal(#files.list(cache), tonumber(said))
    -- This driver counts no vertex, so only the rehearsal can have asked for the last kernel.
    process.check({ "grep", "-rq", "kernels/cuda/surface/emit", cache })
  end)

  it("compiles once whatever the constants and sizes, and not at all in the next process", function()
    local cache = files.temp_dir() .. "/new/folder"
    assert.equal(1, compilations({ MOONCUBE_CACHE = cache }))
    assert.equal(0, compilations({ MOONCUBE_CACHE = cache }))
    assert.equal("700\n", process.check({ "stat", "-c", "%a", cache }))
  end)

  it("replaces an entry that is damaged, cut short or writable by others", function()
    local cache = files.temp_dir()
    compilations({ MOONCUBE_CACHE = cache })
    local entry = cache .. "/" .. files.list(cache)[1]
    local good = files.read(entry)
    for _, spoil in ipairs({
      function() files.write(entry, good:sub(1, -2) .. string.char((good:byte(-1) + 1) % 256)) end,
      function() files.write(entry, good:sub(1, 10)) end,
      function() process.check({ "chmod", "o+w", entry }) end,
    }) do
      spoil()
      assert.equal(1, compilations({ MOONCUBE_CACHE = cache }))
      assert.equal(0, compilations({ MOONCUBE_CACHE = cache }))
    end
  end)

  it("drops the oldest entries of a full cache, and nobody else's files", function()
    local cache = files.temp_dir()
    process.check({ "truncate", "--size=300M", cache .. "/old.mckernel", cache .. "/notes.txt" })
    compilations({ MOONCUBE_CACHE = cache })
    assert.is_false(files.exists(cache .. "/old.mckernel"))
    assert.is_true(files.exists(cache .. "/notes.txt"))
  end)

  it("works with no place for a cache", function()
    assert.equal(1, compilations({ MOONCUBE_CACHE = false, XDG_CACHE_HOME = false, HOME = false }))
    assert.equal(1, compilations({ MOONCUBE_CACHE = "/dev/null/cache" }))
  end)

  -- The peak that a loop's garbage reaches, as a share of the GPU's 16 GiB, and the collections that it causes.
  local function litter(kept, device, passes)
    local peak, collections = run({ "-e", ([[
      local mc, collect, count, heap = require "mooncube", collectgarbage, 0, {}
      function collectgarbage(option) count = count + (option and 0 or 1) return collect(option) end
      for n = 1, 2e5 do heap[n] = {} end -- so that a collection takes far longer than a pass
      heap.kept = mc.ones({ %d }, { device = "cuda" }):eval()
      local before = mc.stats().live_bytes
      for _ = 1, %d do mc.empty({ 2 ^ 23 }, { device = %q }):eval() end
      print((mc.stats().peak_bytes - before) / 2 ^ 34, count)
    ]]):format(kept, passes, device) }, {}):match("(%S+)%s+(%S+)")
    return tonumber(peak), tonumber(collections)
  end

  it("lets garbage take about a sixteenth of the GPU between collections, and no more of the host for that", function()
    local peak, collections = litter(2 ^ 26, "cuda", 100)
    assert.is_true(peak < 0.1, peak)
    assert.is_true(collections < 15, collections)
    assert.is_true(litter(2 ^ 26, "cpu", 30) < 0.02)
  end)

  it("allows little garbage where little is in use", function()
    assert.is_true(litter(1, "cuda", 30) < 0.02)
  end)

  it("names the number of GPUs when asked for one more", function()
    local message = run({ "-e", 'print(select(2, pcall(require("mooncube").set_device, "cuda:1")))' }, {})
    assert.matches("cuda:1 is not available: the number of GPUs is 1", message, 1, true)
  end)
end)
