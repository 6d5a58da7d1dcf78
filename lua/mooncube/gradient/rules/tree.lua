---Gradients of a tree's queries on arrays. The search sees untracked values, and a model of what it found gives the
---slopes.
local errors = require "mooncube.core.errors"
local intrinsic = require "mooncube.array.intrinsic"
local mc = require "mooncube.core.public"
local models = require "mooncube.spatial.tree_models"
local native = require "mooncube.core.native"
local queries = require "mooncube.spatial.tree_queries"
local tape = require "mooncube.gradient.tape"
local tree = require "mooncube.spatial.tree"

local is_tracked = native.is_tracked

local rules = {}

---In float64, and with zeros for a query that has missed, which may not be finite.
---@param vectors mc.Array (..., 3)
---@param is_found mc.Array
---@return mc.Triple
function rules.triple(vectors, is_found)
  local triple = { intrinsic.coordinates("grad", vectors) }
  for axis = 1, 3 do triple[axis] = is_found:where(triple[axis]:astype("float64"), 0) end
  return triple
end

---The corners of the triangles, the points, or the two corners of the boxes.
---@param state mc.TreeState not empty
---@param index mc.Array
---@return mc.Triple ...
function rules.items(state, index)
  local is_found, rows = index:gt(0), index:maximum(1)
  local function row_of(array, own) return rules.triple(array:astype("float64"):take(own), is_found) end
  if state.kind == "points" then return row_of(state.vertices, rows) end
  if state.kind == "boxes" then return row_of(state.vertices, rows), row_of(state.high, rows) end
  local a, b, c = intrinsic.coordinates("grad", state.faces:take(rows) + 1)
  return row_of(state.vertices, a), row_of(state.vertices, b), row_of(state.vertices, c)
end

---@param result mc.Array
---@param model mc.Array|number
---@param is_found mc.Array
---@return mc.Array
local function follow(result, model, is_found)
  if type(model) == "number" then return result end
  return tape.with_slope_of(result, is_found:where(model, 0))
end

local FOLLOW = {}

---@param query mc.TreeQuery
---@param distance mc.Array
---@param index mc.Array
---@param position mc.Array
---@param feature mc.Array
---@return mc.Array ...
function FOLLOW.closest(query, distance, index, position, feature)
  local is_found, state = index:gt(0), query.state
  local point = rules.triple(query.vectors[1], is_found)
  local length, at = models.closest(state.kind, point, distance, feature, rules.items(state, index))
  return follow(distance, length, is_found), index, follow(position, mc.stack(at, -1), is_found:unsqueeze(-1))
end

---@param query mc.TreeQuery
---@param t mc.Array
---@param index mc.Array
---@param u mc.Array
---@param v mc.Array
---@return mc.Array ...
function FOLLOW.ray(query, t, index, u, v)
  local is_found, state = index:gt(0), query.state
  local origin, direction = rules.triple(query.vectors[1], is_found), rules.triple(query.vectors[2], is_found)
  local time, second, third = models.ray(state.kind, origin, direction, query.min or 0, rules.items(state, index))
  return follow(t, time, is_found), index, follow(u, second, is_found), follow(v, third, is_found)
end

native.when_tracked[queries.ask] = function(plain, query, give)
  local operation, state, own = query.operation, query.state, { vectors = {} }
  local has_slope = is_tracked(state.vertices) or is_tracked(state.high) or is_tracked(query.min)
  for name, value in pairs(query) do own[name] = own[name] or tree.untracked(operation, value) end
  for n, vector in ipairs(query.vectors) do
    own.vectors[n], has_slope = tree.untracked(operation, vector), has_slope or is_tracked(vector)
  end
  if not has_slope or state.count == 0 then return plain(own, give) end
  if query.is_async then errors.raise(operation, "a gradient cannot follow a job; leave out async") end
  return give(FOLLOW[operation](query, queries.answer(own, true)))
end

return rules
