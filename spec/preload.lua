-- Runs once before the specs: points this process and its children at the checkout and its build folder.
local busted = require "busted"
local ffi = require "ffi"
local files = require "spec.support.files"

ffi.cdef [[
int setenv(const char *name, const char *value, int overwrite);
int unsetenv(const char *name);
]]

local lua_path = ("%s/lua/?.lua;%s/lua/?/init.lua;%s/?.lua;"):format(files.root, files.root, files.root)
package.path = lua_path .. package.path
package.cpath = files.build .. "/?.so;" .. package.cpath
ffi.C.setenv("LUA_PATH", package.path, 1)
ffi.C.setenv("LUA_CPATH", package.cpath, 1)
ffi.C.setenv("MOONCUBE_BUILD", files.build, 1)

-- The specs name their devices, and leave the user's cache alone.
ffi.C.unsetenv("MOONCUBE_DEVICE")
ffi.C.setenv("MOONCUBE_CACHE", files.build .. "/cache", 0)

-- A crash or a leak report ends the process without flushing.
io.stdout:setvbuf("line")

busted.subscribe({ "exit" }, function()
  files.clean_up()
  return nil, true
end)

-- busted memoises ffi.metatype, so the copy of the module that owns the methods must outlive each spec file.
require "mooncube"
