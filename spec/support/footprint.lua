-- Runs inside a host: frees what can be freed, and gives the process's number and the bytes it still holds, as JSON.
local ffi = require "ffi"
local mc = require "mooncube"

ffi.cdef [[
struct mallinfo2 { size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost; };
struct mallinfo2 mallinfo2(void);
int malloc_trim(size_t pad);
]]

return function()
  jit.flush() -- traces count towards the heap, and come at no fixed time
  mc.release_memory()
  ffi.C.malloc_trim(0)
  local heap, file = ffi.C.mallinfo2(), assert(io.open("/proc/self/status"))
  local pid, resident = file:read("*a"):match("\nPid:%s*(%d+).*VmRSS:%s*(%d+)")
  file:close()
  return ('{"pid":%d,"live":%d,"malloc":%d,"lua":%d,"resident":%d}'):format(pid, mc.stats().live_bytes,
    tonumber(heap.uordblks + heap.hblkhd), collectgarbage("count") * 1024, resident * 1024)
end
