---mooncube: arrays, fused expressions and marching cubes for LuaJIT, on the CPU and CUDA.

-- C types can be declared only once in a Lua state, so a second `require` gets the first one's modules.
local registry = debug.getregistry()
if registry.mooncube_modules then
  for name, module in pairs(registry.mooncube_modules) do package.loaded[name] = module end
  return registry.mooncube_modules.mooncube
end

if not jit then error("mooncube needs LuaJIT, but this is " .. _VERSION, 0) end

local errors = require "mooncube.errors"
local ffi = require "ffi"
local handle = require "mooncube.array.handle"
local native = require "mooncube.native"

---@class mooncube
---@field [string] any
local mc = { version = ffi.string(native.C.mc_version()), is_array = handle.is_array }

-- Each part adds to `handle.methods`, or returns its public functions as `api`, or both.
for _, name in ipairs({
  "runtime",
  "array.create",
  "array.view",
  "array.access",
  "array.convert",
  "array.indexing",
  "array.join",
  "array.transform",
  "array.print",
  "array.sequence",
  "array.random",
  "array.foreign",
  "array.elementwise",
  "array.reduce",
  "array.ordering",
  "matrix.products",
  "matrix.structure",
  "matrix.solvers",
  "matrix.rotations",
  "kernel.launch",
  "kernel.vocabulary",
  "volume",
  "volume_operations",
  "files",
  "glob",
  "mesh",
  "mesh_tools",
  "encoding",
  "surface",
  "stream",
  "labels",
  "sample",
  "network",
  "gradient.rules",
  "gradient.grad",
  "gradient.check",
  "gradient.adam",
  "help",
}) do
  for key, value in pairs(require("mooncube." .. name).api or {}) do mc[key] = value end
end
for key, method in pairs(handle.methods) do mc[key] = rawget(mc, key) or method end
handle.seal()

-- Arrays and volumes share some names with meshes, so those functions go by their first argument.
local mesh = require "mooncube.mesh"
for key, method in pairs(mesh.methods) do
  local other = rawget(mc, key)
  mc[key] = other and function(...) return (mesh.is_mesh((...)) and method or other)(...) end or method
  require("mooncube.help").described_by[mc[key]] = other
end

setmetatable(mc, {
  __index = function(_, name) errors.unknown("mooncube", "function", name, mc) end,
})

registry.mooncube_modules = { mooncube = mc }
for name, module in pairs(package.loaded) do
  if type(name) == "string" and name:find("^mooncube%.") then registry.mooncube_modules[name] = module end
end
return mc
