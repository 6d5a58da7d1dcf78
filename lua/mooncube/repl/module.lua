---Loads libmooncube_repl, the native half of the REPL.
local ffi = require "ffi"

ffi.cdef [[
void mc_ctrl_c_arm(void (*interrupt)(void));
bool mc_ctrl_c_disarm(void);
bool mc_editor_open(const char *(*complete)(const char *line, int length, int columns), int history_size);
const char *mc_editor_read(const char *prompt, bool *was_dropped);
void mc_editor_remember(const char *entry);
]]

local path = package.searchpath("libmooncube_repl", package.cpath)
if not path then error("libmooncube_repl.so is not on package.cpath: " .. package.cpath, 0) end

---@type { path: string, C: table<string, any> }
return { path = path, C = ffi.load(path) }
