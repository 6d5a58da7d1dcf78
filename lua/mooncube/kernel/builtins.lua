---Calls of Lua's and mooncube's own functions from a kernel.
local Frame = require "mooncube.kernel.frame"
local handle = require "mooncube.core.handle"
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local optional = require "mooncube.kernel.optional"
local tables = require "mooncube.kernel.tables"

local builtins = {}

local mc = require "mooncube.core.public"
inputs.libraries[mc], inputs.libraries[mc.quat], inputs.libraries[mc.random] = true, true, true

---By the name that a user writes. Those of Lua take a kernel's values as they are; the rest take plain tables.
---@type table<string|function, function>, table<string, function>
local of_lua, of_libraries = require "mooncube.kernel.builtins.lua", {}
for _, family in ipairs({
  (require "mooncube.kernel.builtins.maths"),
  (require "mooncube.kernel.builtins.arrays"),
  (require "mooncube.kernel.builtins.atomics"),
  (require "mooncube.kernel.builtins.blocks"),
  (require "mooncube.kernel.builtins.reports"),
  (require "mooncube.kernel.builtins.random"),
  (require "mooncube.kernel.builtins.network"),
}) do
  for name, fn in pairs(family) do of_libraries[name] = fn end
end

---@type table<function, string>
local names = {}
for _, library in ipairs({
  { "string.", string }, { "table.", table }, { "os.", os }, { "io.", io }, { "coroutine.", coroutine },
  { "", _G }, { "math.", math }, { "bit.", bit },
  { "mc.", handle.methods }, { "mc.", mc }, { "mc.quat.", mc.quat }, { "mc.random.", mc.random },
}) do
  for key, fn in pairs(library[2]) do
    local name = library[1] .. tostring(key)
    if type(fn) == "function" and (of_lua[name] or of_libraries[name] or not names[fn]) then names[fn] = name end
  end
end

---The first that matches.
local ADVICE = {
  { "^math%.random", "use mc.rand(seed, counter)" },
  { "^mc%.random", "use mc.rand(seed, counter) or mc.randn(seed, counter)" },
  { "^mc%.", "call it before the launch, and pass in the result" },
  { "^string", "it has no strings; use mc.printf to format numbers" },
  { "^tostring", "it has no strings; use print or mc.printf" },
  { "^io", "use print or mc.printf" },
  { "^table", "its tables have a fixed form; assign their fields, or use an array" },
  { "pcall$", "it cannot catch errors; test for the case with if" },
  { "^require", "require the module outside the kernel" },
  { "", "it can call Lua functions, and most of math, bit and mc" },
}

---Whether it is one of Lua's functions or of mooncube's public ones.
---@param fn function
---@return boolean
function builtins.knows(fn) return (names[fn] or of_lua[fn]) ~= nil or debug.getinfo(fn, "S").what == "C" end

---@param fn function
---@param arguments mc.kernel.List
---@return mc.kernel.List
function builtins.call(fn, arguments)
  local name = names[fn] or "this built-in function"
  local as_given = of_lua[name] or of_lua[fn]
  if as_given then return Frame.pack(as_given(unpack(arguments, 1, arguments.n))) end
  for _, advice in ipairs(of_libraries[name] and {} or ADVICE) do
    if name:find(advice[1]) then ir.refuse("a kernel cannot call %s; %s", name, advice[2]) end
  end
  for n = 1, arguments.n do arguments[n] = tables.plain(optional.value(arguments[n])) end
  return Frame.pack(of_libraries[name](unpack(arguments, 1, arguments.n)))
end

return builtins
