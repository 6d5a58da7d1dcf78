---What the command needs of the process and the file system, and a library must not touch.
local ffi = require "ffi"
local glob = require "mooncube.io.glob"
local native = require "mooncube.core.native"

local C = native.C

local MOST_LINKS, LONGEST_PATH = 40, 4096 -- that `resolve` follows
local STANDARD_ERROR = 2

local system = {}

local state = ffi.new("mc_path_state") --[[@as any]]

---@param path string
---@return any state a C `mc_path_state` that lasts until the next call, or nil if nothing is there
function system.state_of(path) return C.mc_path_state_of(path, state) and state or nil end

---@param path string
---@return boolean
function system.is_folder(path) return C.mc_path_state_of(path, state) and state.is_folder end

---@param path string
---@return boolean
function system.is_file(path) return C.mc_path_state_of(path, state) and state.is_file end

---@param path string
---@return boolean
function system.is_link(path) return C.mc_link_target(path) ~= nil end

---@param folder string
---@return string[] paths of what it holds and does not hide, sorted; none if it cannot be listed
function system.list(folder)
  local listed, paths = pcall(glob.api.glob, folder:gsub("/+$", ""):gsub("[*?[\\]", "\\%0") .. "/*")
  return listed and paths or {}
end

---@param path string
---@return string folder
---@return string name
function system.split(path)
  local folder, name = path:match("^(.-)/*([^/]*)/*$")
  if folder == "" then folder = path:sub(1, 1) == "/" and "/" or "." end
  return folder, name
end

---The absolute path, free of links, at which a file is or would be written.
---@param path string
---@param links? integer how many have been followed
---@return string
function system.resolve(path, links)
  links = links or 0
  local real = C.mc_real_path(path)
  if real ~= nil then return ffi.string(real) end
  local folder, name = system.split(path)
  if folder == path or #path >= LONGEST_PATH then return path end
  folder = system.resolve(folder, links)
  if name == "." then return folder end
  if name == ".." then return (system.split(folder)) end
  path = folder:gsub("/$", "") .. "/" .. name
  local link = C.mc_link_target(path)
  if link == nil or links == MOST_LINKS then return path end
  local target = ffi.string(link)
  return system.resolve(target:find("^/") and target or folder .. "/" .. target, links + 1)
end

---Makes a folder and those above it.
---@param path string
function system.make_folder(path)
  for stop in (path .. "/"):gmatch("[^/]()/") do
    local folder = path:sub(1, stop - 1)
    if C.mc_make_folder(folder) ~= C.MC_OK then
      error(('cannot make the folder "%s": %s'):format(folder, ffi.string(C.mc_last_error())), 0)
    end
  end
end

---@param folder string
---@param path string what is to be written there
function system.check_writable(folder, path)
  if C.mc_check_writable(folder .. "/") == C.MC_OK then return end
  error(('cannot write "%s": %s'):format(path, ffi.string(C.mc_last_error())), 0)
end

---@return boolean
function system.errors_go_to_terminal() return C.mc_is_terminal(STANDARD_ERROR) and os.getenv("TERM") ~= "dumb" end

---LuaJIT's own handler of Ctrl-C waits for a running C call to end.
function system.die_on_interrupt() C.mc_die_on_interrupt() end

---Calls `write`. Where dying meanwhile would leave a hidden part of the file, signals wait until it is complete.
---@param path string
---@param write fun()
function system.write_undisturbed(path, write)
  if C.mc_has_unnamed_files((system.split(system.resolve(path)))) then
    write()
    return
  end
  C.mc_hold_endings()
  local written, problem = pcall(write)
  C.mc_release_endings()
  if not written then error(problem, 0) end
end

---Whether `write_undisturbed` is holding back a signal that will end the process.
---@return boolean
function system.is_asked_to_end() return C.mc_is_asked_to_end() end

return system
