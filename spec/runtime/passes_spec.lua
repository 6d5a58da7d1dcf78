-- Every header that holds a pass compiles for a GPU, by itself as the launcher takes it.
local files = require "spec.support.files"
local idle_driver = require "spec.support.idle_driver"
local process = require "spec.support.process"

local COMPILE = [[
  local ffi, native = require "ffi", require "mooncube.core.native"
  for header in os.getenv("HEADERS"):gmatch("%S+") do
    local source = ('#include "%s"\nextern "C" __global__ void mc_lua_kernel() {}'):format(header)
    native.call(header, native.C.mc_kernel_build, source, native.C.MC_CUDA, false, ffi.new("void *[1]"))
  end
]]

local function compile_passes(env)
  local headers = process.check({ "grep", "-rl", "--exclude=pass.h", "MC_PASS(", "kernels" })
  env.HEADERS, env.MOONCUBE_CACHE = headers, files.temp_dir()
  idle_driver.run({ "-e", COMPILE }, env)
  assert.equal(select(2, headers:gsub("\n", "")), #files.list(env.MOONCUBE_CACHE))
end

describe("every pass compiles #nosanitize", function()
  if not idle_driver.built then
    pending("needs a build with the CUDA Toolkit and MOONCUBE_TESTS")
    return
  end

  it("with the toolkit's NVRTC", function() compile_passes({ IDLE_DRIVER_ARCHITECTURE = idle_driver.PTX_ONLY }) end)

  if idle_driver.has_oldest_nvrtc then
    it("with the oldest NVRTC, for the oldest card #slow #thorough", function()
      compile_passes(idle_driver.with_oldest_nvrtc({ IDLE_DRIVER_ARCHITECTURE = "70" }))
    end)
  else
    pending("needs the oldest NVRTC, which tools/setup fetches")
  end
end)
