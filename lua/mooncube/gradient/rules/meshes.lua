---Gradients of what measures and moves meshes.
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local join = require "mooncube.array.join"
local merge = require "mooncube.mesh.merge"
local mesh = require "mooncube.mesh.mesh"
local mesh_tools = require "mooncube.mesh.tools"
local native = require "mooncube.core.native"
local samples = require "mooncube.mesh.samples"
local tape = require "mooncube.gradient.tape"
local volume = require "mooncube.volume.volume"

local meshes, measures = {}, {}

---@param operation string
---@param self any
---@return mc.Mesh # itself, or the same untracked if a gradient is being taken through it
local function untracked(operation, self)
  if not mesh.is_tracked(mesh.check(operation, self)) then return self end
  local copy = {}
  for name, value in next, self do copy[name] = native.is_tracked(value) and tape.snapshot(value) or value end
  return setmetatable(copy, getmetatable(self))
end

---@param operation string
---@param gradient mc.Array? of the normals
function meshes.refuse_normals(operation, gradient)
  if not gradient then return end
  errors.raise(operation, "normals have no gradient; use stop_gradient on them, or cross the triangles' edges instead")
end

---@param self mc.Mesh
---@param faces mc.Array (m, 3) some of its own
---@return mc.Array # (3, m, 3) float64
local function corners_of(self, faces)
  local rows = faces:astype("int64") - ((self.index_base or 1) - 1)
  return self.vertices:astype("float32"):astype("float64"):take(rows:transpose())
end

---@param self mc.Mesh
---@return mc.Array first (m, 3) the first corner of each triangle
---@return mc.Array normal (m, 3) twice as long as its area
local function triangles(self)
  local corners = corners_of(self, self.faces)
  local first = corners:slice(1)
  return first, (corners:slice(2) - first):cross(corners:slice(3) - first)
end

---@param self mc.Mesh
---@return mc.Array
function measures.area(self)
  local _, normal = triangles(self)
  local square = (normal * normal):sum(2)
  return square:eq(0):where(0, square):sqrt():sum() / 2 -- a triangle with no area has no slope
end

---@param self mc.Mesh
---@return mc.Array
function measures.volume(self)
  local first, normal = triangles(self)
  return (first * normal):sum() / 6
end

native.when_tracked[mesh.measure] = function(plain, operation, fn, self, result_type)
  local own = untracked(operation, self)
  local value = plain(operation, fn, own, result_type) -- which also checks the mesh
  return measures[operation] and not rawequal(own, self) and measures[operation](self) or value
end

native.when_tracked[mesh.copy_arrays] = function(plain, source, result)
  plain(untracked("mesh", source), result)
  if not mesh.is_tracked(source) then return end
  result.vertices = source.vertices:astype("float32")
  result.normals = source.normals and source.normals:astype("float32")
end

---Puts a transform that is already made on the tapes.
---@param self mc.Mesh
---@param matrix mc.Array|number[][]
---@param moved mc.Mesh
local function record_transform(self, matrix, moved)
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

native.when_tracked[mesh_tools.move] = function(plain, self, matrix)
  local is_tracked = native.is_tracked(matrix)
  local moved, affine = plain(untracked("transform", self), is_tracked and tape.snapshot(matrix) or matrix)
  if is_tracked or mesh.is_tracked(self) then
    record_transform(self, is_tracked and matrix or volume.affine_from_c(affine), moved)
  end
  return moved, affine
end

native.when_tracked[mesh_tools.pick] = function(plain, operation, fn, self, _, ...)
  local own = untracked(operation, self)
  if rawequal(own, self) then return plain(operation, fn, self, nil, ...) end
  local vertex_map = handle.new()
  local picked = plain(operation, fn, own, vertex_map, ...)
  local rows = vertex_map + 1
  picked.vertices = self.vertices:take(rows):astype("float32")
  picked.normals = self.normals and self.normals:take(rows):astype("float32")
  return picked
end

native.when_tracked[mesh_tools.send] = function(plain, self, device)
  local sent = plain(untracked("to", self), device)
  if native.is_tracked(self.vertices) then sent.vertices = self.vertices:to(device) end
  if native.is_tracked(self.normals) then sent.normals = self.normals:to(device) end
  return sent
end

native.when_tracked[merge.join] = function(plain, list)
  local own, any_tracked, vertices, normals = {}, false, {}, {}
  for index, each in ipairs(list) do
    own[index], any_tracked = untracked("merge", each), any_tracked or mesh.is_tracked(each)
  end
  local merged = plain(own)
  if not any_tracked then return merged end
  for _, each in ipairs(list) do
    local m = merge.conversion("merge", each, merged)
    local factors = create.api.array(m and { m[1][1], m[2][2], m[3][3] } or { 1, 1, 1 },
      { dtype = "float64", device = each.vertices.device })
    vertices[#vertices + 1] = (each.vertices:astype("float32"):astype("float64") * factors):astype("float32")
    normals[#normals + 1] = each.normals and (each.normals * factors:sign()):astype("float32")
  end
  merged.vertices, merged.normals = join.api.concat(vertices), merged.normals and join.api.concat(normals)
  return merged
end

-- Each point keeps its place within its triangle.
native.when_tracked[samples.draw] = function(plain, self, count, seed, with_faces)
  local own = untracked("sample_points", self)
  if rawequal(own, self) then return plain(self, count, seed, with_faces) end
  local _, rows, weights = plain(own, count, seed, true)
  local shares = weights:transpose():reshape({ 3, count, 1 })
  local points = (corners_of(self, self.faces:take(rows)) * shares):sum(1):astype("float32")
  if with_faces then return points, rows, weights end
  return points
end

return meshes
