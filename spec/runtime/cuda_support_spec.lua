-- The cards, drivers and toolkits that the manual names work, and the others say why they do not.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local idle_driver = require "spec.support.idle_driver"
local process = require "spec.support.process"

-- Each of these reaches the GPU by another way. Prints what it raises.
local USES = [[
  for _, use in ipairs({
    function() mc.empty(2 ^ 24 + 12345, { device = "cuda" }):eval() end,
    function() (held + 1):eval() end,
    function() held:totable() end,
    function() mc.synchronize() end,
  }) do
    print(select(2, pcall(function() use() mc.synchronize() end)))
  end
]]

local function all_say(words, output)
  local count = 0
  for line in output:gmatch("[^\n]+") do
    assert.matches(words, line)
    count = count + 1
  end
  assert.equal(4, count)
end

describe("under a stand-in driver #nosanitize", function()
  if not idle_driver.built then
    pending("needs a build with the CUDA Toolkit and MOONCUBE_TESTS")
    return
  end

  local function doctor(env)
    return process.check({ "bin/mooncube", "doctor" }, { env = idle_driver.environment(env) })
  end

  local function refusal(env)
    return idle_driver.run({ "-e", [[
      local mc = require "mooncube"
      print(#mc.devices(), select(2, pcall(mc.zeros, 1, { device = "cuda" })))
    ]] }, env)
  end

  it("a card that is too old is no device, and doctor says why", function()
    local reason = "the idle has compute capability 6.1, and mooncube needs 7.0 or later"
    assert.matches("^1\t.*" .. reason, refusal({ IDLE_DRIVER_ARCHITECTURE = "61" }))
    assert.matches(reason, doctor({ IDLE_DRIVER_ARCHITECTURE = "61" }))
    assert.matches("compute capability 9.0, with machine code", doctor({}))
  end)

  it("a driver of an older major version names both versions", function()
    assert.matches("^1\t.*driver is for CUDA 11.8, but mooncube was built with CUDA 1%d%.%d+; update the driver",
      refusal({ IDLE_DRIVER_VERSION = "11080" }))
  end)

  it("a driver that does not start says what to do", function()
    assert.matches("CUDA_VISIBLE_DEVICES", refusal({ IDLE_DRIVER_FAULT = "100" }))
    assert.matches("restart the machine", refusal({ IDLE_DRIVER_FAULT = "803" }))
  end)

  it("a card newer than the toolkit gets PTX, also from the cache", function()
    local env = { IDLE_DRIVER_ARCHITECTURE = "990", MOONCUBE_CACHE = files.temp_dir() }
    local script = 'local mc = require "mooncube" mc.ones(9, { device = "cuda" }):eval() print(mc.stats().compilations)'
    assert.equal("1\n", idle_driver.run({ "-e", script }, env))
    assert.equal("0\n", idle_driver.run({ "-e", script }, env))
    assert.matches("%.target sm_", files.read(env.MOONCUBE_CACHE .. "/" .. files.list(env.MOONCUBE_CACHE)[1]))
    assert.matches("compute capability 99.0, .* PTX", doctor(env))
  end)

  for setting, words in pairs({
    ['"IDLE_DRIVER_FAULT", "700"'] = "earlier work on the GPU failed.*only a new process",
    ['"IDLE_DRIVER_CONTEXT", "2"'] = "has reset the GPU.*only a new process",
  }) do
    it("a dead context is never taken for a lack of memory: " .. words, function()
      all_say(words, idle_driver.run({ "-e", ([[
        local ffi, mc = require "ffi", require "mooncube"
        ffi.cdef "int setenv(const char *, const char *, int);"
        local held = mc.ones(3, { device = "cuda" }):eval()
        ffi.C.setenv(%s, 1)
      ]]):format(setting) .. USES }, {}))
    end)
  end

  describe("the oldest NVRTC", function()
    if not idle_driver.has_oldest_nvrtc then
      pending("needs the package that tools/setup fetches")
      return
    end

    local beside_it = idle_driver.with_oldest_nvrtc

    it("compiles every device source for the oldest card #slow #thorough", function()
      local compiled = idle_driver.compile_all(beside_it({ IDLE_DRIVER_ARCHITECTURE = "70" }), "/narrow_")
      assert.matches("nvrtc-12010 -arch=sm_70", compiled, 1, true)
    end)

    it("compiles the tensor cores' source for a card newer than itself", function()
      local cache = files.temp_dir()
      idle_driver.run({ "-e", [[
        local mc = require "mooncube"
        local tile = mc.ones({ 64, 64 }, { dtype = "float32", device = "cuda" })
        mc.grad(function(weights) return mc.mlp(tile, { { weights = weights, activation = "relu" } }):sum() end)(tile)
      ]] }, beside_it({ IDLE_DRIVER_ARCHITECTURE = "120", MOONCUBE_CACHE = cache }))
      assert.matches("mckernel", process.check({ "grep", "-rl", "mma.sync", cache }))
    end)
  end)
end)

devices.on_gpu("on a real GPU", function()
  local function after(damage)
    local result = process.lua([[
      local ffi, mc = require "ffi", require "mooncube"
      ffi.cdef "int cuDevicePrimaryCtxReset_v2(int); int cuDevicePrimaryCtxRetain(void **, int);"
      local held = mc.ones(3, { device = "cuda" }):eval()
    ]] .. damage .. USES)
    assert.equal(0, result.status, result.output)
    return result.stdout
  end

  it("every use after a kernel's fault names it", function()
    all_say("earlier work on the GPU failed.*illegal", after([[
      pcall(function() mc.wrap(ffi.cast("float *", 4096), 1000, { device = "cuda" }):sum():item() end)
    ]]))
  end)

  it("every use after the host has reset the context, and started it again, says so", function()
    all_say("has reset the GPU", after([[
      local cuda = ffi.load("libcuda.so.1")
      assert(cuda.cuDevicePrimaryCtxReset_v2(0) == 0 and cuda.cuDevicePrimaryCtxRetain(ffi.new("void *[1]"), 0) == 0)
    ]]))
  end)
end)
