---What the command needs of the process and the file system, and a library must not touch.
local ffi = require "ffi"
local native = require "mooncube.native"

ffi.cdef [[
int access(const char *path, int mode);
int isatty(int fd);
int mkdir(const char *path, unsigned mode);
long readlink(const char *path, char *target, size_t size);
char *realpath(const char *path, char *resolved);
void *signal(int number, void *handler);
int sigaction(int number, const void *action, void *before);
int sigaddset(void *set, int number);
int sigismember(const void *set, int number);
int sigpending(void *set);
int sigprocmask(int how, const void *set, void *before);
char *strerror(int number);
]]

---@type table<string, any>
local libc = ffi.C

local PATH_MAX, MOST_LINKS, EEXIST, W_OK = 4096, 40, 17, 2
local SIGHUP, SIGINT, SIGTERM, SIG_BLOCK, SIG_SETMASK = 1, 2, 15, 0, 2
local ENDINGS, SIG_IGN = { SIGHUP, SIGINT, SIGTERM }, 1
local SignalSet, path_buffer = ffi.typeof("uint64_t[16]"), ffi.new("char[?]", PATH_MAX)

local system = {}

---@param path string
---@return boolean
function system.exists(path) return libc.access(path, 0) == 0 end

---@param path string
---@return boolean
function system.is_folder(path) return system.exists(path .. "/") and path ~= "" end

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
  if libc.realpath(path, path_buffer) ~= nil then return ffi.string(path_buffer) end
  local folder, name = system.split(path)
  if folder == path or #path >= PATH_MAX then return path end
  folder = system.resolve(folder, links)
  if name == "." then return folder end
  if name == ".." then return (system.split(folder)) end
  path = folder:gsub("/$", "") .. "/" .. name
  local length = libc.readlink(path, path_buffer, PATH_MAX)
  if length < 0 or links == MOST_LINKS then return path end
  local target = ffi.string(path_buffer, length)
  return system.resolve(target:find("^/") and target or folder .. "/" .. target, links + 1)
end

---Makes a folder and those above it.
---@param path string
function system.make_folder(path)
  for stop in (path .. "/"):gmatch("[^/]()/") do
    local folder = path:sub(1, stop - 1)
    if not system.exists(folder) and libc.mkdir(folder, tonumber("777", 8)) ~= 0 then
      local number = ffi.errno()
      if number ~= EEXIST then
        error(('cannot make the folder "%s": %s'):format(folder, ffi.string(libc.strerror(number))), 0)
      end
    end
  end
end

---@param folder string
---@param path string what is to be written there
function system.check_writable(folder, path)
  if libc.access(folder .. "/", W_OK) == 0 then return end
  local reason = ffi.string(libc.strerror(ffi.errno()))
  error(('cannot write "%s": %s'):format(path, reason), 0)
end

---@return boolean
function system.errors_go_to_terminal() return libc.isatty(2) == 1 and os.getenv("TERM") ~= "dumb" end

---LuaJIT's own handler of Ctrl-C waits for a running C call to end.
function system.die_on_interrupt() libc.signal(SIGINT, nil) end

---Calls `write`. Where dying meanwhile would leave a hidden part of the file, signals wait until it is whole.
---@param path string
---@param write fun()
function system.write_whole(path, write)
  if native.C.mc_has_unnamed_files((system.split(system.resolve(path)))) then
    write()
    return
  end
  local held, before = SignalSet(), SignalSet()
  for _, number in ipairs(ENDINGS) do libc.sigaddset(held, number) end
  libc.sigprocmask(SIG_BLOCK, held, before)
  local written, problem = pcall(write)
  libc.sigprocmask(SIG_SETMASK, before, nil)
  if not written then error(problem, 0) end
end

---Whether `write_whole` is holding back a signal that will end the process.
---@return boolean
function system.is_asked_to_end()
  local waiting, action = SignalSet(), ffi.new("uintptr_t[64]") -- a struct sigaction starts with its handler
  libc.sigpending(waiting)
  for _, number in ipairs(ENDINGS) do
    libc.sigaction(number, nil, action)
    if libc.sigismember(waiting, number) == 1 and action[0] ~= SIG_IGN then return true end
  end
  return false
end

return system
