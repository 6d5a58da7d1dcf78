---Several meshes as one, in one frame and unit.
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local tools = require "mooncube.mesh.tools"
local volume = require "mooncube.volume.volume"

local C = native.C

local api = {}
local merge = { api = api }

---The matrix that takes coordinates from the frame and unit of one mesh to those of another.
---@param operation string
---@param from mc.Mesh
---@param to mc.Mesh
---@return number[][]? # 4x4; nil if the numbers stay as they are
function merge.conversion(operation, from, to)
  local spaces, affine = ffi.new("mc_mesh[2]"), ffi.new("mc_affine") --[[@as any]]
  mesh.describe_space(operation, mesh.check(operation, from), spaces[0])
  mesh.describe_space(operation, mesh.check(operation, to), spaces[1])
  native.check(operation, C.mc_mesh_conversion(spaces, spaces + 1, affine))
  if affine.rows[0][0] ~= 1 then return volume.affine_from_c(affine) end
end

---@param operation string
---@param self mc.Mesh
---@param like mc.Mesh
---@return mc.Mesh # in the frame and unit of `like`; the mesh itself if its numbers stay as they are
function merge.converted(operation, self, like)
  local matrix = merge.conversion(operation, self, like)
  if not matrix then return self end
  local moved = tools.move(self, matrix)
  moved.frame, moved.unit = like.frame or self.frame, like.unit
  return moved
end

---@param operation string
---@param scene any a list or a table of meshes
---@return (number|string)[] keys numbers in order, and then strings
function merge.sorted_keys(operation, scene)
  if type(scene) ~= "table" or mesh.is_mesh(scene) then
    errors.raise(operation, "expected a list or a table of meshes, got %s", errors.show(scene))
  end
  local keys = {}
  for key, value in pairs(scene) do
    if type(key) ~= "number" and type(key) ~= "string" then
      errors.raise(operation, "the keys of the meshes must be numbers or names, got %s", errors.show(key))
    end
    if not mesh.is_mesh(value) then
      errors.raise(operation, "entry %s is not a mesh, but %s", errors.show(key), errors.show(value))
    end
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) == type(b) then return a < b end
    return type(a) == "number"
  end)
  return keys
end

---@type fun(meshes: mc.Mesh[]): mc.Mesh
merge.join = native.differentiable(function(meshes)
  local described, merged = ffi.new("mc_mesh[?]", #meshes), ffi.new("mc_mesh") --[[@as any]]
  for index, each in ipairs(meshes) do mesh.describe("merge", each, described[index - 1]) end
  local result = mesh.new()
  result.normals, result.colors = handle.new(), handle.new()
  native.call("merge", C.mc_mesh_merge, described, #meshes, tools.handles_for(result, result), merged)
  if merged.normals == nil then result.normals = nil end
  if merged.colors == nil then result.colors = nil end
  result.index_base = mesh.index_base("merge", meshes[1].index_base)
  result.unit = merged.unit ~= nil and ffi.string(merged.unit) or nil
  result.name = merged.name ~= nil and ffi.string(merged.name) or nil
  for name, frame in pairs(mesh.frames) do
    if merged.frame == frame then result.frame = name end
  end
  if merged.color_channels > 0 then result.color = {} end
  for channel = 1, merged.color_channels do result.color[channel] = merged.color[channel - 1] end
  return result
end)

---One mesh that holds all of these in order, converted to the frame and unit of the first. It has normals if they all
---do. Meshes of different colours give it `colors`, grey for those that have none. No vertices are joined: see `weld`.
---@param meshes mc.Mesh[] on one device
---@return mc.Mesh
function api.merge(meshes)
  if mesh.is_mesh(meshes) then errors.raise("merge", "expected a list of meshes, as in mc.merge({ a, b })") end
  local count = indexing.list_length("merge", "the meshes", meshes)
  if count == 0 then errors.raise("merge", "expected at least one mesh") end
  for index = 1, count do
    if not mesh.is_mesh(meshes[index]) then
      errors.raise("merge", "entry %d is %s, not a mesh", index, errors.show(meshes[index]))
    end
  end
  return (merge.join(meshes))
end

return merge
