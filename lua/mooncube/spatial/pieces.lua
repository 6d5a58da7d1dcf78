---A mesh's triangles, cut into small pieces.
local handle = require "mooncube.core.handle"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"

local FACES_AT_ONCE = 2 ^ 18

---Gives the pieces in batches, as (n, 3, 3) float64 corners. Their sides are about `side` at most, unless that would
---add more than `most` of them.
---@param operation string
---@param source mc.Mesh
---@param side number
---@param most integer
---@return fun(): mc.Array?
return function(operation, source, side, most)
  local batch, done, total = mesh.like(operation, source), 0, #source.faces
  batch.vertices = source.vertices
  return function()
    if done == total then return nil end
    local corners, count = handle.new(), math.min(FACES_AT_ONCE, total - done)
    batch.faces, done = source.faces:slice({ done + 1, done + count }), done + count
    mesh.call(operation, native.C.mc_mesh_pieces, batch, side, count + most, corners)
    return corners
  end
end
