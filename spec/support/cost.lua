-- What a function costs, by the library's own counters.
local mc = require "mooncube"

-- Gives { launches, compilations, bytes }, the last being the peak above what was live before; then `fn`'s result.
return function(fn)
  mc.release_memory()
  local before = mc.stats({ reset_peak = true })
  local result = fn()
  local after = mc.stats()
  return {
    launches = after.launches - before.launches,
    compilations = after.compilations - before.compilations,
    bytes = after.peak_bytes - before.live_bytes,
  }, result
end
