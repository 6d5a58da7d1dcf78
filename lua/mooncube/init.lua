---mooncube: arrays, fused expressions and marching cubes for LuaJIT, on the CPU and CUDA.

-- C types can be declared only once in a Lua state, so a second `require` gets the first one's modules.
local registry = debug.getregistry()
if registry.mooncube_modules then
  for name, module in pairs(registry.mooncube_modules) do package.loaded[name] = module end
  return registry.mooncube_modules.mooncube
end

if not jit then error("mooncube needs LuaJIT, but this is " .. _VERSION, 0) end

local described_by = require "mooncube.help.described_by"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local mc = require "mooncube.core.public"
local native = require "mooncube.core.native"

mc.version, mc.is_array = ffi.string(native.C.mc_version()), handle.is_array

-- Each topic adds to `handle.methods`, or returns its public functions as `api`, or both.
for _, topic in ipairs({
  (require "mooncube.core.runtime"),
  (require "mooncube.array.create"),
  (require "mooncube.array.view"),
  (require "mooncube.array.access"),
  (require "mooncube.array.convert"),
  (require "mooncube.array.indexing"),
  (require "mooncube.array.join"),
  (require "mooncube.array.transform"),
  (require "mooncube.array.print"),
  (require "mooncube.array.sequence"),
  (require "mooncube.array.random"),
  (require "mooncube.array.foreign"),
  (require "mooncube.array.elementwise"),
  (require "mooncube.array.reduce"),
  (require "mooncube.array.ordering"),
  (require "mooncube.array.fourier"),
  (require "mooncube.matrix.products"),
  (require "mooncube.matrix.structure"),
  (require "mooncube.matrix.solvers"),
  (require "mooncube.matrix.rotations"),
  (require "mooncube.matrix.einsum"),
  (require "mooncube.matrix.signals"),
  (require "mooncube.sparse.matrix"),
  (require "mooncube.sparse.solvers"),
  (require "mooncube.kernel.launch"),
  (require "mooncube.kernel.vocabulary"),
  (require "mooncube.volume.volume"),
  (require "mooncube.volume.operations"),
  (require "mooncube.volume.points"),
  (require "mooncube.volume.noise"),
  (require "mooncube.shape.components"),
  (require "mooncube.shape.label_stats"),
  (require "mooncube.shape.morphology"),
  (require "mooncube.io.files"),
  (require "mooncube.io.csv"),
  (require "mooncube.io.glob"),
  (require "mooncube.io.label_lists"),
  (require "mooncube.mesh.mesh"),
  (require "mooncube.mesh.tools"),
  (require "mooncube.mesh.merge"),
  (require "mooncube.mesh.samples"),
  (require "mooncube.mesh.report"),
  (require "mooncube.picture"),
  (require "mooncube.picture.image"),
  (require "mooncube.spatial.tree"),
  (require "mooncube.spatial.tree_queries"),
  (require "mooncube.spatial.signs"),
  (require "mooncube.spatial.fields"),
  (require "mooncube.spatial.offset"),
  (require "mooncube.spatial.compare"),
  (require "mooncube.spatial.align"),
  (require "mooncube.io.encoding"),
  (require "mooncube.io.meshes"),
  (require "mooncube.surface.marching_cubes"),
  (require "mooncube.io.stream"),
  (require "mooncube.surface.labels"),
  (require "mooncube.surface.sdf"),
  (require "mooncube.volume.sample"),
  (require "mooncube.spatial.hash_grid"),
  (require "mooncube.matrix.network"),
  (require "mooncube.gradient.rules"),
  (require "mooncube.gradient.grad"),
  (require "mooncube.gradient.custom"),
  (require "mooncube.gradient.check"),
  (require "mooncube.gradient.adam"),
  (require "mooncube.help"),
}) do
  for key, value in pairs(topic.api or {}) do mc[key] = value end
end
for key, method in pairs(handle.methods) do mc[key] = rawget(mc, key) or method end
handle.seal()

---Arrays and volumes share some names with other kinds of value, so those functions go by their first argument.
---@param methods table<string, function>
---@param is_of_kind fun(value: any): boolean
local function add_methods(methods, is_of_kind)
  for key, method in pairs(methods) do
    local other = rawget(mc, key)
    mc[key] = other and function(...) return (is_of_kind((...)) and method or other)(...) end or method
    described_by[mc[key]] = described_by[other] or other
  end
end

local mesh, sparse = require "mooncube.mesh.mesh", require "mooncube.sparse.matrix"
add_methods(mesh.methods, mesh.is_mesh)
add_methods(sparse.methods, sparse.is_sparse)

-- So do the reductions and comparisons, which volumes share with arrays.
local is_volume = require("mooncube.volume.volume").is_volume
for key, of_volume in pairs(require "mooncube.volume.statistics") do
  local other = mc[key]
  mc[key] = function(a, b, c, d) return (is_volume(a) and of_volume or other)(a, b, c, d) end
  described_by[mc[key]] = described_by[other] or other
  described_by[of_volume] = described_by[mc[key]]
end

setmetatable(mc, {
  __index = function(_, name) errors.unknown("mooncube", "function", name, mc) end,
})

registry.mooncube_modules = { mooncube = mc }
for name, module in pairs(package.loaded) do
  if type(name) == "string" and name:find("^mooncube%.") then registry.mooncube_modules[name] = module end
end
return mc
