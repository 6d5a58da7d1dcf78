-- Runs scripts in spec/native/states.c, a host with a Lua state on each of several threads.
local files = require "spec.support.files"
local process = require "spec.support.process"

-- The pass under ThreadSanitizer has a build of its own, which busted itself cannot load.
local build = os.getenv("MOONCUBE_THREADS_BUILD") or files.build

local states = { built = files.exists(build .. "/states") }

-- Gives what the script printed, and raises if it fails on any thread. Options: `threads`, `rounds`, `argument`, `env`.
function states.check(script, options)
  local env = { LUA_CPATH = build .. "/?.so;" .. package.cpath, MOONCUBE_THREADS = 3 }
  for name, value in pairs(options.env or {}) do env[name] = value end
  return process.check({ build .. "/states", options.threads or 1, options.rounds or 1, script, options.argument },
    { env = env, timeout = 240 })
end

return states
