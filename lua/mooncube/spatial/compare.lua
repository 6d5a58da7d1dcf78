---How far two surfaces lie from each other.
local check = require "mooncube.core.check"
local handle = require "mooncube.core.handle"
local mc = require "mooncube.core.public"
local native = require "mooncube.core.native"
local pair = require "mooncube.spatial.pair"
local pieces = require "mooncube.spatial.pieces"
local trees = require "mooncube.spatial.tree"

local NAME = "compare"
local SQUARES, MOST_PIECES = 2 ^ 13, 2 ^ 19 -- a piece is at most half of one of so many squares of the area
local MANY_FACES = 2 ^ 19 -- from there on, one point of each gives the means
local SEARCHED, MOST_HALVINGS = 2 ^ 11, 24 -- in search of the furthest point
local RELATIVE_TOLERANCE, ROUNDING = 1e-6, 2 ^ -24

---The columns of a survey, as in mc_piece_distances.
local AREA, SUM, SQUARE_SUM, FOUND, POSSIBLE = 1, 2, 3, 4, 5
---The corners of a piece's quarters, among its own three and the middles of its edges.
local QUARTERS = { { 1, 4, 6 }, { 4, 2, 5 }, { 6, 5, 3 }, { 4, 5, 6 } }

---@class mc.compare.Totals
---@field area number
---@field sum number
---@field square_sum number
---@field furthest number the greatest distance met so far
---@field resolution number of the coordinates

---@param tree mc.Tree
---@param corners mc.Array
---@param samples integer for each piece
---@param totals mc.compare.Totals
---@return mc.Array rows
local function survey(tree, corners, samples, totals)
  local rows = handle.new()
  native.call(NAME, native.C.mc_bvh_survey_pieces, trees.check(NAME, tree).handle, corners, samples, rows)
  totals.furthest = math.max(totals.furthest, rows:slice({}, FOUND):max():item())
  return rows
end

---The pieces that may hold a further point than any so far. Of too many, those stay that may hold the furthest, and
---those that were seen to hold far ones.
---@param corners mc.Array
---@param rows mc.Array
---@param totals mc.compare.Totals
---@return mc.Array corners
---@return mc.Array rows
local function keep_promising(corners, rows, totals)
  local enough = totals.furthest * (1 + RELATIVE_TOLERANCE) + totals.resolution
  local kept = rows:slice({}, POSSIBLE):gt(enough):find()
  if #kept > 2 * SEARCHED then
    local ranks = rows:take(kept):slice({}, { FOUND, POSSIBLE }):argsort(1)
    kept = kept:take(ranks:slice({ -SEARCHED, -1 }):unique())
  end
  return corners:take(kept), rows:take(kept)
end

---@param source mc.Mesh
---@param tree mc.Tree of the other mesh
---@param totals mc.compare.Totals
---@return mc.Array corners of the pieces that may hold a further point than any so far
---@return mc.Array rows their survey
local function integrate(source, tree, totals)
  local all_corners, all_rows = {}, {}
  for corners in pieces(NAME, source, math.sqrt(source:area() / SQUARES), MOST_PIECES) do
    local rows = survey(tree, corners, #source.faces < MANY_FACES and 3 or 1, totals)
    local sums = rows:slice({}, { AREA, SQUARE_SUM }):sum(1):totable()
    totals.area, totals.sum = totals.area + sums[AREA], totals.sum + sums[SUM]
    totals.square_sum = totals.square_sum + sums[SQUARE_SUM]
    all_corners[#all_corners + 1], all_rows[#all_rows + 1] = keep_promising(corners, rows, totals)
  end
  return mc.concat(all_corners), mc.concat(all_rows)
end

---Branch and bound: quarters the pieces that may still hold the furthest point.
---@param tree mc.Tree
---@param totals mc.compare.Totals
---@param corners mc.Array
---@param rows mc.Array
local function search_furthest(tree, totals, corners, rows)
  for _ = 1, MOST_HALVINGS do
    corners = keep_promising(corners, rows, totals)
    if #corners == 0 then return end
    local points = mc.concat({ corners, (corners + corners:roll(-1, 2)) / 2 }, 2)
    corners = points:take(QUARTERS, 2):reshape({ 4 * #corners, 3, 3 })
    rows = survey(tree, corners, 1, totals)
  end
end

---@param source mc.Mesh
---@param distances mc.Array of its vertices, some of which may belong to no face
---@return number
local function furthest_corner(source, distances)
  return distances:take(source.faces - ((source.index_base or 1) - 1)):abs():max():item()
end

---@class mc.Comparison
---@field mean number the mean distance from a point of either surface to the other, by area
---@field rms number the root of the mean square of those distances
---@field hausdorff number the greatest of them
---@field distances mc.Array float32: the signed distance from each vertex of the first mesh, negative inside the second

local api = {}

---How far two surfaces lie from each other, both ways. The figures are of the whole surfaces, so they do not depend on
---how those are cut into triangles. `b` is first converted to the frame and unit of `a`.
---@param a mc.Mesh
---@param b mc.Mesh
---@return mc.Comparison
function api.compare(a, b, ...)
  check.no_more(NAME, (...), "it takes two meshes, and mc.align lays one on the other")
  a, b = pair(NAME, a, b)
  local tree_of_a, tree_of_b = trees.api.bvh(a), trees.api.bvh(b)
  local distances = tree_of_b:signed_distance(a.vertices:astype("float32")):eval()
  local back = tree_of_a:closest(b.vertices:astype("float32")) --[[@as mc.Array]]
  local low, high = a:bounds()
  ---@cast low -nil
  ---@cast high -nil
  local totals = {
    area = 0, sum = 0, square_sum = 0,
    furthest = math.max(furthest_corner(a, distances), furthest_corner(b, back)),
    resolution = ROUNDING * math.max(high[1] - low[1], high[2] - low[2], high[3] - low[3]),
  }
  local corners, rows = integrate(a, tree_of_b, totals)
  search_furthest(tree_of_a, totals, integrate(b, tree_of_a, totals))
  search_furthest(tree_of_b, totals, corners, rows)
  return {
    mean = totals.sum / totals.area,
    rms = math.sqrt(totals.square_sum / totals.area),
    hausdorff = totals.furthest,
    distances = distances,
  }
end

return { api = api }
