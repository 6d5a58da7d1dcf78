---Grows and shrinks meshes, through their distance fields.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local fields = require "mooncube.spatial.fields"
local handle = require "mooncube.core.handle"
local mc = require "mooncube.core.public"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local pieces = require "mooncube.spatial.pieces"
local trees = require "mooncube.spatial.tree"
local volume = require "mooncube.volume.volume"

local C = native.C
local NAME = "offset"
local FEWEST_STEPS, MOST_STEPS = 100, 400 -- by default, along the longest side
local SPARE_STEPS = 2.125 -- normals read two samples past the surface, and no flat face should lie on samples
local MOST_PIECES, THINNEST_GAP = 2 ^ 22, 1 / 32 -- the gap in steps

---@class mc.Mesh
local Mesh = mesh.methods

---@param tree mc.Tree
---@param xyz mc.Array[]
---@param values integer an `mc_field_values`
---@param low number
---@param high number
---@return mc.Array
local function field_at(tree, xyz, values, low, high)
  local out = handle.new()
  native.call(NAME, C.mc_bvh_field_at, trees.check(NAME, tree).handle, xyz[1], xyz[2], xyz[3], values, low, high, out)
  return out
end

---@param tree mc.Tree
---@param points mc.Array (n, 3)
---@return mc.Array
local function is_outside(tree, points)
  return field_at(tree, { points:slice({}, 1), points:slice({}, 2), points:slice({}, 3) }, C.MC_SIDES, -1, 1):gt(0)
end

---Where bodies overlap or touch, some walls have the inside on both sides. This finds what is left without them.
---@param source mc.Mesh
---@param tree mc.Tree
---@param step number
---@return mc.Tree? # nil if there are none
local function outer_walls(source, tree, step)
  local kept, has_inner = {}, false
  for corners in pieces(NAME, source, step, MOST_PIECES) do
    local first = corners:slice({}, 1)
    local normals = (corners:slice({}, 2) - first):cross(corners:slice({}, 3) - first):normalize()
    local centres, aside = corners:mean(2), normals * (THINNEST_GAP * step)
    local has_area = normals:ne(0):any(2)
    local is_outer = is_outside(tree, centres + aside):logical_or(is_outside(tree, centres - aside))
    local outer = is_outer:logical_and(has_area):find()
    has_inner = has_inner or #outer < has_area:sum():item()
    kept[#kept + 1] = corners:astype("float32"):take(outer)
  end
  if not has_inner then return nil end
  local corners = mc.concat(kept)
  local numbers = mc.arange(1, 3 * #corners, 1, { dtype = "int32", device = corners.device })
  return trees.api.bvh(mc.mesh(corners:reshape({ 3 * #corners, 3 }), numbers:reshape({ #corners, 3 })))
end

---The signed distances, exact where they are within a few steps of `distance`.
---@param source mc.Mesh
---@param tree mc.Tree
---@param xyz mc.Array[]
---@param distance number
---@param step number
---@return mc.Array
local function distances_near(source, tree, xyz, distance, step)
  local low, high = distance - SPARE_STEPS * step, distance + SPARE_STEPS * step
  local walls = distance <= 0 and outer_walls(source, tree, step)
  if not walls then return field_at(tree, xyz, C.MC_SIGNED_DISTANCES, low, high) end
  local sides = field_at(tree, xyz, C.MC_SIDES, -1, 1)
  return sides * field_at(walls, xyz, C.MC_UNSIGNED_DISTANCES, math.max(-high, 0), -low)
end

---The colours of the closest points of the source.
---@param source mc.Mesh
---@param tree mc.Tree
---@param points mc.Array
---@return mc.Array
local function colors_at(source, tree, points)
  local _, index, closest = tree:closest(points:astype("float64"))
  local rows = source.faces:take(index) - ((source.index_base or 1) - 1)
  local spokes = source.vertices:take(rows) - closest:unsqueeze(2)
  local weights = spokes:roll(-1, 2):cross(spokes:roll(-2, 2)):length():unsqueeze(3) + 1e-300
  return ((source.colors:take(rows) * weights):sum(2) / weights:sum(2)):round():astype("uint8"):eval()
end

local OPTIONS = check.names("spacing")

---The closed surface at a distance from this one: outside it, or inside for a negative distance. Bodies that overlap
---count as one. `spacing` is that of the grid that it is meshed on, and so the size of its triangles. By default it is
---half the distance, but from 1/400 to 1/100 of the longest side.
---@param distance number
---@param options? { spacing?: number }
---@return mc.Mesh
function Mesh:offset(distance, options)
  if mesh.is_tracked(mesh.check(NAME, self)) then
    errors.raise(NAME, "it has no gradient; mesh the distance_field instead, or use mc.stop_gradient(mesh)")
  end
  distance, options = check.finite(NAME, "the distance", distance), check.options(NAME, options, OPTIONS)
  local tree, growth = trees.api.bvh(self), math.max(distance, 0)
  local low, high, longest = { 0, 0, 0 }, { 0, 0, 0 }, 0
  if #self.faces > 0 then low, high, longest = fields.bounds(NAME, self) end
  longest = longest + 2 * growth
  local step = options.spacing
  if type(step) == "nil" then
    step = longest > 0 and math.min(math.max(math.abs(distance) / 2, longest / MOST_STEPS), longest / FEWEST_STEPS) or 1
  end
  local spacing = volume.check_spacing(NAME, step)
  step = math.max(unpack(spacing))

  local grid = fields.grid_around(NAME, low, high, spacing, growth + SPARE_STEPS * step)
  local xyz = fields.coordinates(NAME, grid, handle.describe(NAME, self.vertices).device)
  local field = volume.new(distances_near(self, tree, xyz, distance, step), grid.affine)
  local made = field:marching_cubes(distance,
    { inside = "below", closed = true, normals = self.normals and true or false, index_base = self.index_base })
  local result = mesh.like(NAME, self)
  result.vertices, result.faces, result.normals = made.vertices, made.faces, made.normals
  result.colors = self.colors and colors_at(self, tree, made.vertices)
  return result
end

return {}
