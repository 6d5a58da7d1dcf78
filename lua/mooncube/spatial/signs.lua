---The inside of a tree of triangles: winding numbers and signed distances, on arrays and in kernels.
local check = require "mooncube.core.check"
local handle = require "mooncube.core.handle"
local intrinsic = require "mooncube.array.intrinsic"
local mc = require "mooncube.core.public"
local models = require "mooncube.spatial.tree_models"
local native = require "mooncube.core.native"
local queries = require "mooncube.spatial.tree_queries"
local tree = require "mooncube.spatial.tree"

local C = native.C

---@class mc.Tree
local Tree = tree.methods

local signs = {}

---@type fun(operation: "winding"|"signed_distance", state: mc.TreeState, points: mc.Array): mc.Array
signs.ask = native.differentiable(function(operation, state, points)
  local out = handle.new()
  native.call(operation, C["mc_bvh_" .. operation], state.handle, points, out)
  return out
end)

---@param operation "winding"|"signed_distance"
---@param self mc.Tree
---@param given any
---@param surplus any
---@return mc.Array|number
local function ask(operation, self, given, surplus)
  local state = tree.check(operation, self)
  check.no_more(operation, surplus, "it takes only points, of shape {..., 3}")
  local points, is_plain = queries.points(operation, given, state.device)
  local out = signs.ask(operation, state, points)
  return is_plain and not native.is_tracked(out) and out:item() or out
end

---How often the mesh winds around each point: 1 inside a closed mesh that faces outwards, 0 outside it, and a fraction
---for an open one. It works in kernels and in `mc.sample` too.
---@param points mc.Array|number[] of shape (..., 3); a list of three numbers gives a number
---@return mc.Array|number
function Tree:winding(points, ...) return ask("winding", self, points, ...) end

---The distance from each point to the mesh, negative inside. That is where the winding number's magnitude is 1/2 or
---more, so open, overlapping and inside-out meshes work. It works in kernels and in `mc.sample` too, and has gradients
---with respect to the points and the vertices.
---@param points mc.Array|number[] of shape (..., 3); a list of three numbers gives a number
---@return mc.Array|number
function Tree:signed_distance(points, ...) return ask("signed_distance", self, points, ...) end

---The signed distance by ordinary operations, on arrays or in a kernel. On the surface it is the height over the
---triangle, so its slope there is the outward normal.
---@param p mc.Triple
---@param found any the signed distance
---@param feature any
---@param facing any as from the intrinsic mc_surface_near
---@param a mc.Triple the triangle's corners
---@param b mc.Triple
---@param c mc.Triple
---@return any
function signs.model(p, found, feature, facing, a, b, c)
  local distance = models.closest("triangles", p, mc.eq(facing, 0), feature, a, b, c)
  local normal, height, square = models.normal(a, b, c), 0, 0
  for axis = 1, 3 do height, square = height + (p[axis] - a[axis]) * normal[axis], square + normal[axis] ^ 2 end
  height = height / mc.sqrt(mc.where(mc.eq(square, 0), 1, square))
  return mc.where(mc.lt(found, 0), -distance, distance) + facing * height
end

---@type table<mc.TreeState, { cells: mc.Array, edges: mc.Array, clusters: mc.Array }>
local boundaries = setmetatable({}, { __mode = "k" })

---@param self mc.Tree
---@return mc.Context # an `mc_solid`
local function context_of(self)
  local state = tree.check("tree", self)
  local boundary = boundaries[state]
  if not boundary then
    boundary = { cells = handle.new(), edges = handle.new(), clusters = handle.new() }
    native.call("tree", C.mc_bvh_boundary, state.handle, boundary.cells, boundary.edges, boundary.clusters)
    boundaries[state] = boundary
  end
  local edges = boundary.edges
  return { state.nodes, state.items, boundary.cells, edges, boundary.clusters, #edges + 0LL, state = state }
end

---@param self mc.Tree
---@return mc.Context # an `mc_distance_field` that clamps nothing
local function field_context_of(self)
  local context = context_of(self)
  context[7], context[8] = -math.huge, math.huge
  return context
end

---@param definition table
---@return function
local function define(definition)
  definition.header, definition.cost = "kernels/common/spatial/signed_distance.h", 3000
  return intrinsic.define(definition)
end

local find_winding = define({ name = "mc_winding_at", context = context_of, results = { "real" } })
local find_surface = define({ name = "mc_surface_near", context = context_of, results = { "index", "index", "index" } })
local find_distance = define({
  name = "mc_distance_field_at", context = field_context_of, results = { "real" },
  model = function(self, x, y, z, found)
    local index, feature, facing = find_surface(self, x, y, z)
    if index == 0 then return 0 end
    return signs.model({ x, y, z }, found, feature, facing, models.item_in_kernel(context_of(self).state, index))
  end,
})

for operation, find in pairs({ winding = find_winding, signed_distance = find_distance }) do
  intrinsic.in_kernels[Tree[operation]] = function(self, point)
    local x, y, z = intrinsic.coordinates(operation, point)
    return mc.astype(find(self, x, y, z), queries.result_dtype(x, y, z))
  end
end

return signs
