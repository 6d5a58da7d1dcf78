-- Gives what `fn(...)` does while tiny arrays stay lazy, as large ones do and as all do on a GPU.
local C = require("mooncube.core.native").C

local function finish(finished, ...)
  C.mc_compute_tiny_at_once(true)
  if not finished then error((...), 0) end
  return ...
end

return function(fn, ...)
  C.mc_compute_tiny_at_once(false)
  return finish(pcall(fn, ...))
end
