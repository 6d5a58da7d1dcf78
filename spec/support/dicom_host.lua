-- Lets a script find, stop and inspect its DICOM helper's processes.
local ffi = require "ffi"
local files = require "spec.support.files"
local lfs = require "lfs"
local native = require "mooncube.core.native"

ffi.cdef [[
  int kill(int, int); int fork(void); int getpid(void); int getpgid(int); int waitpid(int, int *, int);
  int usleep(unsigned); int close(int); int clearenv(void); int setenv(const char *, const char *, int);
  void *signal(int, void *);
]]

local C = ffi.C
local host = { SIGINT = 2, SIGKILL = 9, SIGPIPE = 13, SIGCHLD = 17, SIGSTOP = 19, SIG_IGN = ffi.cast("void *", 1) }

function host.read(process, name)
  local file = io.open(("/proc/%s/%s"):format(process, name))
  local text = file and file:read("*a")
  if file then file:close() end
  return text or ""
end

-- Its name, state and parent.
local function status(process) return host.read(process, "stat"):match("%((.*)%) (%a) (%d+)") end

-- A zombie exists.
function host.exists(process) return status(process) ~= nil end

function host.is_running(process) return (select(2, status(process)) or "Z") ~= "Z" end

-- This process's supervisor, and then its workers.
function host.helpers()
  local children, found = {}, {}
  for entry in lfs.dir("/proc") do
    local name, _, parent = status(tonumber(entry) or 0)
    if name == "mooncube-dicom" then children[tonumber(entry)] = tonumber(parent) end
  end
  for generation = 0, 1 do
    for child, parent in pairs(children) do
      if parent == (generation == 0 and C.getpid() or found[1]) then found[#found + 1] = child end
    end
  end
  return found
end

function host.await(condition)
  for _ = 1, 2000 do
    if condition() then return end
    C.usleep(10000)
  end
  error("it did not happen in 20 s", 2)
end

-- Makes the only worker hang, and gives its number.
function host.stop_worker()
  local processes = host.helpers()
  assert(#processes == 2 and C.kill(processes[2], host.SIGSTOP) == 0)
  host.await(function() return select(2, status(processes[2])) == "T" end)
  return processes[2]
end

-- What each descriptor is open on.
function host.descriptors(process)
  local targets = {}
  for _, name in ipairs(files.list(("/proc/%s/fd"):format(process))) do
    targets[tonumber(name)] = lfs.symlinkattributes(("/proc/%s/fd/%s"):format(process, name), "target")
  end
  return targets
end

local function count_open(text)
  local count = 0
  for _, target in pairs(host.descriptors("self")) do count = count + (target:find(text, 1, true) and 1 or 0) end
  return count
end

function host.has_open(path) return count_open(path) > 0 end

function host.socket_count() return count_open("socket:") end

-- Runs a shell line once this process has made the shared memory for a frame.
function host.when_decoding(line)
  local wait = "for n in $(seq 2000); do grep -q memfd:mooncube-dicom /proc/%d/maps && break; sleep 0.01; done"
  os.execute(("(%s; %s) &"):format(wait:format(C.getpid()), line))
end

-- Reads a file's header, and gives a function that decodes its first slice and gives the error.
function host.open_slabs(path)
  local slabs = ffi.new("mc_slabs *[1]")
  assert(native.C.mc_slabs_open(path, ffi.new("mc_volume_options"), slabs) == 0)
  return function()
    assert(native.C.mc_slabs_read(slabs[0], 0, 1, require("mooncube").zeros({ 0 })) ~= 0)
    local message = ffi.string(native.C.mc_last_error())
    native.C.mc_slabs_close(slabs[0])
    return message
  end
end

function host.failure(call, ...)
  local succeeded, message = pcall(call, ...)
  assert(not succeeded, "it did not fail")
  return message
end

function host.status_of(child)
  local code = ffi.new("int[1]")
  assert(C.waitpid(child, code, 0) == child)
  return code[0]
end

return host
