---Gradients of what measures and moves meshes.
local create = require "mooncube.array.create"
local errors = require "mooncube.errors"
local handle = require "mooncube.array.handle"
local tape = require "mooncube.gradient.tape"

local meshes = {}

---@param self mc.Mesh
---@return boolean
function meshes.is_tracked(self)
  if not tape.is_any_open() then return false end
  for _, a in next, self do
    if handle.is_array(a) and not handle.is_freed(a) and tape.node(a) then return true end
  end
  return false
end

---@param self mc.Mesh
---@return mc.Mesh # the same, untracked
function meshes.snapshot(self)
  local copy = {}
  for name, value in next, self do copy[name] = tape.node(value) and tape.snapshot(value) or value end
  return setmetatable(copy, getmetatable(self))
end

---@param operation string
---@param gradient mc.Array? of the normals
function meshes.refuse_normals(operation, gradient)
  if not gradient then return end
  errors.raise(operation, "normals have no gradient; use stop_gradient on them, or cross the triangles' edges instead")
end

---@param self mc.Mesh
---@return mc.Array first (m, 3) the first corner of each triangle
---@return mc.Array normal (m, 3) twice as long as its area
local function triangles(self)
  local rows = self.faces:astype("int64") - ((self.index_base or 1) - 1)
  local corners = self.vertices:astype("float32"):astype("float64"):take(rows:transpose())
  local first = corners:slice(1)
  return first, (corners:slice(2) - first):cross(corners:slice(3) - first)
end

---@param self mc.Mesh
---@return mc.Array
function meshes.area(self)
  local _, normal = triangles(self)
  local square = (normal * normal):sum(2)
  return square:eq(0):where(0, square):sqrt():sum() / 2 -- a triangle with no area has no slope
end

---@param self mc.Mesh
---@return mc.Array
function meshes.volume(self)
  local first, normal = triangles(self)
  return (first * normal):sum() / 6
end

---Puts a transform that is already made on the tapes.
---@param self mc.Mesh
---@param matrix mc.Array|number[][]
---@param moved mc.Mesh
function meshes.record_transform(self, matrix, moved)
  local device = self.vertices.device
  if not handle.is_array(matrix) then matrix = create.api.array(matrix, { device = device }) end
  local rows = matrix:slice({ 1, 3 }):astype("float64"):to(device)
  tape.record({ self.vertices, rows }, function() return moved.vertices end, function(g, x, _, wanted)
    local pulled, ones = g[1]:astype("float64"), { value = 1 }
    return {
      wanted[1] and pulled:matmul(x[2]:slice({}, { 1, 3 })),
      wanted[2] and pulled:transpose():matmul(x[1]:astype("float64"):pad({ { 0, 0 }, { 0, 1 } }, ones)),
    }
  end)
  if not moved.normals then return end
  tape.record({ self.normals, rows }, function() return moved.normals end, function(g)
    meshes.refuse_normals("transform", g[1])
    return {}
  end)
end

---Puts on the tapes an edit that only picks vertices.
---@param self mc.Mesh
---@param vertex_map mc.Array the row, from 0, that each of the picked comes from
---@param picked mc.Mesh
function meshes.record_pick(self, vertex_map, picked)
  local rows = vertex_map + 1
  picked.vertices = self.vertices:take(rows):astype("float32")
  picked.normals = self.normals and self.normals:take(rows):astype("float32")
end

return meshes
