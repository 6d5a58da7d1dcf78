-- Runs LuaJIT under a CUDA driver whose kernels do nothing.
local files = require "spec.support.files"
local process = require "spec.support.process"

local folder = files.build .. "/idle_driver"
local oldest_module = files.build .. "/oldest_nvrtc/libmooncube_cuda.so"
local idle_driver = { built = files.exists(folder), has_oldest_nvrtc = files.exists(oldest_module) }

-- No card has this architecture, so NVRTC stops at PTX, which is quicker.
idle_driver.PTX_ONLY = "91"

-- The library takes the module that is beside it.
function idle_driver.with_oldest_nvrtc(env)
  local beside = files.temp_dir()
  process.check({ "cp", "-L", files.build .. "/libmooncube.so", oldest_module, beside })
  env.LUA_CPATH = beside .. "/?.so"
  return env
end

function idle_driver.environment(env)
  env.LD_LIBRARY_PATH = folder .. ":" .. (os.getenv("LD_LIBRARY_PATH") or "")
  return env
end

function idle_driver.run(arguments, env)
  return process.check({ process.luajit, unpack(arguments) }, { env = idle_driver.environment(env), timeout = 900 })
end

-- Takes every device source through NVRTC, and gives the entries of the cache, as one text. The card may have no
-- use for the sources that match `unused`.
function idle_driver.compile_all(env, unused)
  local cache, entries = files.temp_dir(), {}
  env.MOONCUBE_CACHE, env.IDLE_DRIVER_ONES = cache, "1"
  env.MOONCUBE_EXACT_MEMORY = "1" -- what no kernel writes must read as zeros, not as a cached block's old bytes
  idle_driver.run({ "spec/support/device_sources.lua" }, env)
  for _, name in ipairs(files.list(cache)) do entries[#entries + 1] = files.read(cache .. "/" .. name) end
  local compiled = table.concat(entries)
  for source in process.check({ "grep", "-rl", "^MC_KERNEL", "kernels/cuda" }):gmatch("[^\n]+") do
    local is_excused = unused and source:find(unused)
    assert(is_excused or compiled:find('"' .. source .. '"', 1, true), source .. " was not compiled")
  end
  return compiled
end

return idle_driver
