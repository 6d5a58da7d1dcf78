---Usage: tools/lua tools/public_api.lua > spec/embedding/released_api.txt
---Prints, one to a line, the facts about mooncube.h that a compiled program depends on.
local C = require("mooncube.core.native").C
local ffi = require "ffi"

local preprocessor = assert(io.popen("cc -E -P plugin/include/mooncube.h"))
local header = preprocessor:read("*a"):gsub("%s+", " ")
preprocessor:close()

local MAY_CHANGE = { MC_DTYPE_COUNT = true, reserved = true }

for prototype in header:gmatch('visibility%("default"%)%)%) (.-);') do print((prototype:gsub("%( ", "("))) end

for body in header:gmatch("enum (%b{})") do
  for name in body:gmatch("MC_[%w_]+") do
    if not MAY_CHANGE[name] then print(("%s = %d"):format(name, C[name])) end
  end
end

for body, name in header:gmatch("typedef struct (%b{}) (mc_[%w_]+);") do
  print(("%s has %d bytes"):format(name, ffi.sizeof(name)))
  for member in body:gmatch("([%a_][%w_]*)[,;[)]") do
    local offset = not MAY_CHANGE[member] and ffi.offsetof(name, member)
    if offset then print(("%s.%s is at %d"):format(name, member, offset)) end
  end
end
