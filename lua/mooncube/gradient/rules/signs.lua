---Gradients of signed distances on arrays.
local errors = require "mooncube.core.errors"
local fields = require "mooncube.spatial.fields"
local handle = require "mooncube.core.handle"
local mc = require "mooncube.core.public"
local native = require "mooncube.core.native"
local signs = require "mooncube.spatial.signs"
local tape = require "mooncube.gradient.tape"
local tree = require "mooncube.spatial.tree"
local tree_rules = require "mooncube.gradient.rules.tree"

---@param state mc.TreeState
---@param points mc.Array
---@param found mc.Array their signed distances
---@return mc.Array
local function model_of(state, points, found)
  local index, feature, facing = handle.new(), handle.new(), handle.new()
  native.call("signed_distance", native.C.mc_bvh_surface_near, state.handle, tree.untracked("signed_distance", points),
    index, feature, facing)
  local is_found = index:gt(0)
  local point = tree_rules.triple(points, is_found)
  return is_found:where(signs.model(point, found, feature, facing, tree_rules.items(state, index)), 0)
end

native.when_tracked[signs.ask] = function(plain, operation, state, points)
  local found = plain(operation, state, tree.untracked(operation, points))
  if state.count == 0 or not (native.is_tracked(points) or native.is_tracked(state.vertices)) then return found end
  if operation == "signed_distance" then return tape.with_slope_of(found, model_of(state, points, found:copy())) end
  return tape.record({ points, state.vertices }, function() return found end, function()
    errors.raise(operation, "it has no gradient; use stop_gradient on it, or signed_distance instead")
    return {}
  end)
end

native.when_tracked[fields.sample] = function(plain, source, grid, band)
  local state = tree.check("distance_field", source)
  if not native.is_tracked(state.vertices) then return plain(source, grid, band) end
  local points = mc.stack(fields.coordinates("distance_field", grid, state.device), -1)
  return source:signed_distance(points):clamp(-band, band):astype("float32")
end

return {}
