---The kinds of value that have methods, for help and completion.
local adam = require "mooncube.gradient.adam"
local handle = require "mooncube.core.handle"
local hash_grid = require "mooncube.spatial.hash_grid"
local job = require "mooncube.core.job"
local kernel = require "mooncube.kernel.launch"
local mesh = require "mooncube.mesh.mesh"
local sparse = require "mooncube.sparse.matrix"
local tree = require "mooncube.spatial.tree"
local volume = require "mooncube.volume.volume"

---@class mc.help.Kind
---@field name string
---@field class string whose annotation lists the fields
---@field methods table<string, function>
---@field includes fun(value: any): boolean

local kinds = {}

---@type mc.help.Kind[]
kinds.all = {
  { name = "array", class = "mc.Array", methods = handle.methods, includes = handle.is_array },
  { name = "volume", class = "mc.Volume", methods = volume.methods, includes = volume.is_volume },
  { name = "mesh", class = "mc.Mesh", methods = mesh.methods, includes = mesh.is_mesh },
  { name = "tree", class = "mc.Tree", methods = tree.methods, includes = tree.is_tree },
  { name = "grid", class = "mc.HashGrid", methods = hash_grid.methods, includes = hash_grid.is_hash_grid },
  { name = "matrix", class = "mc.SparseMatrix", methods = sparse.methods, includes = sparse.is_sparse },
  { name = "kernel", class = "mc.Kernel", methods = kernel.methods, includes = kernel.is_kernel },
  { name = "optimiser", class = "mc.Optimiser", methods = adam.methods, includes = adam.is_optimiser },
  { name = "job", class = "mc.Job", methods = job.methods, includes = job.is_job },
}

---@param value any
---@return mc.help.Kind?
function kinds.of(value)
  for _, kind in ipairs(kinds.all) do
    if kind.includes(value) then return kind end
  end
end

return kinds
