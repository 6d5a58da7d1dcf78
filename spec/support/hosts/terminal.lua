-- A program on a pseudo-terminal. Specs wait for its output, never for a time.
local ffi = require "ffi"
local process = require "spec.support.process"

ffi.cdef [[
typedef struct { int fd; short events, revents; } terminal_poll;
int terminal_open(const char *path, int flags, ...) __asm__("open");
int terminal_unlock(int fd) __asm__("unlockpt");
const char *terminal_name(int fd) __asm__("ptsname");
int terminal_wait(terminal_poll *fds, unsigned long count, int milliseconds) __asm__("poll");
long terminal_read(int fd, void *bytes, size_t size) __asm__("read");
long terminal_write(int fd, const void *bytes, size_t size) __asm__("write");
int terminal_close(int fd) __asm__("close");
]]
local C = ffi.C

local READ_WRITE, NO_CONTROL, CLOSE_ON_EXEC, READABLE = 0x2, 0x100, 0x80000, 1
local PATIENCE_MS = 120000

local Terminal = {}
Terminal.__index = Terminal

function Terminal:type(keys) assert(C.terminal_write(self.fd, keys, #keys) == #keys) end

-- Waits for `text`, and gives the output before it, without carriage returns.
function Terminal:expect(text)
  local buffer = ffi.new("char[4096]")
  while true do
    local first, last = self.unread:find(text, 1, true)
    if first then
      local before = self.unread:sub(1, first - 1)
      self.unread = self.unread:sub(last + 1)
      return before
    end
    local ready = C.terminal_wait(ffi.new("terminal_poll", self.fd, READABLE), 1, PATIENCE_MS) > 0
    local size = ready and C.terminal_read(self.fd, buffer, 4096) or 0
    if size <= 0 then error(("expected %q, but the terminal shows %q"):format(text, self.unread), 2) end
    self.unread = self.unread .. ffi.string(buffer, size):gsub("\r", "")
  end
end

-- Waits for the program to end, and gives its status.
function Terminal:status() return tonumber(self.shell:read("*l")) end

-- Hangs up, which ends the program if it still runs.
function Terminal:close()
  C.terminal_close(self.fd)
  C.terminal_close(self.other_end)
  self.shell:close()
end

-- Starts a shell line.
return function(line)
  local flags = READ_WRITE + NO_CONTROL + CLOSE_ON_EXEC
  local fd = C.terminal_open("/dev/ptmx", flags)
  assert(fd >= 0 and C.terminal_unlock(fd) == 0, "cannot open a pseudo-terminal")
  local name = ffi.string(C.terminal_name(fd))
  local other_end = C.terminal_open(name, flags) -- so that reads wait for a program that has not started yet
  local shell = assert(io.popen(("TERM=xterm EDITRC=/dev/null setsid --wait --ctty sh -c %s <>%s >&0 2>&0; echo $?")
    :format(process.quote(line), name)))
  return setmetatable({ fd = fd, other_end = other_end, shell = shell, unread = "" }, Terminal)
end
