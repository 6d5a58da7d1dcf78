---Runs a function so that Ctrl-C ends it, and nothing else.
local module = require "mooncube.repl.module"
local C = require("mooncube.core.native").C

local ctrl_c = {}

local own_source = debug.getinfo(1, "S").source
local library_source = own_source:gsub("repl/ctrl_c%.lua$", "")

---@param source string as `debug.getinfo` gives it
---@return boolean
function ctrl_c.is_library(source) return source:sub(1, #library_source) == library_source end

---The library's Lua code gets this many instructions to finish a call, so that it leaves nothing half updated.
local GRACE = 20000
ctrl_c.GRACE = GRACE
local grace_left = GRACE

---After Ctrl-C this runs before every instruction, so a `pcall` in a loop cannot swallow it.
local function stop()
  local source = debug.getinfo(2, "S").source
  if source == own_source then return end -- outside the `xpcall`, an error would end the REPL
  grace_left = grace_left - 1
  if grace_left > 0 and ctrl_c.is_library(source) then return end
  grace_left = GRACE
  error("interrupted", 0)
end

function ctrl_c.install()
  jit.off() -- a compiled loop never looks at hooks
  jit.flush()
  debug.getregistry().mooncube_on_ctrl_c = stop
  assert(package.loadlib(module.path, "mc_ctrl_c_install"))()
end

---@param fn function
---@param describe fun(problem: any): string
---@return string? problem
---@return boolean interrupted
function ctrl_c.run(fn, describe)
  grace_left = GRACE
  module.C.mc_ctrl_c_arm(C.mc_interrupt)
  local finished, problem = xpcall(fn, describe)
  local interrupted = module.C.mc_ctrl_c_disarm()
  C.mc_clear_interrupt()
  return not finished and tostring(problem) or nil, interrupted
end

return ctrl_c
