---Waiting in nginx, whose Lua module cannot watch a descriptor: the request naps, and the others run.
local nginx = {}

local YIELDING_PHASES = {
  server_rewrite = true,
  rewrite = true,
  access = true,
  content = true,
  timer = true,
  preread = true,
  ssl_cert = true,
  ssl_client_hello = true,
  ssl_session_fetch = true,
}
local SHORTEST_NAP, LONGEST_NAP, SHARE_OF_WAIT = 0.001, 0.02, 0.05

---No yield can cross a C function, and nginx takes `coroutine.isyieldable` away.
---@return boolean
local function is_called_from_c()
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Sf")
    if not frame then break end
    if frame.what == "C" and frame.func ~= pcall and frame.func ~= xpcall then return true end
  end
  return false
end

---@return boolean
function nginx.can_yield()
  local ngx = package.loaded.ngx
  return type(ngx) == "table" and YIELDING_PHASES[ngx.get_phase()] == true and not is_called_from_c()
end

---Naps grow with the wait, so that they add little to it.
---@param seconds number at most
---@param waited number the seconds so far
function nginx.pause(seconds, waited)
  package.loaded.ngx.sleep(math.max(SHORTEST_NAP, math.min(seconds, waited * SHARE_OF_WAIT, LONGEST_NAP)))
end

return nginx
