---What a tree is asked, on arrays and in kernels.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local intrinsic = require "mooncube.array.intrinsic"
local job = require "mooncube.core.job"
local mc = require "mooncube.core.public"
local models = require "mooncube.spatial.tree_models"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local tree = require "mooncube.spatial.tree"

local C, is_array = native.C, handle.is_array

---@class mc.Tree
local Tree = tree.methods

local queries = {}

---Points as an array of shape (..., 3).
---@param operation string
---@param points any an array, a list of three coordinates, or nested lists
---@param device integer
---@return mc.Array
---@return boolean is_plain whether they were three numbers
function queries.points(operation, points, device)
  if is_array(points) then return points, false end
  if type(points) ~= "table" or getmetatable(points) or type(points[1]) == "nil" then
    errors.raise(operation, "expected points of shape {..., 3} or a list of 3 numbers, got %s", errors.show(points))
  end
  local model = is_array(points[1]) and points[1] or is_array(points[2]) and points[2] or points[3]
  if not is_array(model) then
    return create.from_nested(operation, points, C.MC_FLOAT64, device), type(points[1]) ~= "table"
  end
  local dtype, columns = handle.describe(operation, model).dtype, {}
  for axis, value in ipairs(points) do
    columns[axis] = is_array(value) and value
      or create.full(operation, {}, value, dtype == C.MC_FLOAT32 and dtype or C.MC_FLOAT64, device)
  end
  return mc.stack(columns, -1), false
end

---One call of `closest` or `ray`.
---@class mc.TreeQuery
---@field operation "closest"|"ray"
---@field state mc.TreeState
---@field vectors mc.Array[]
---@field min? number|mc.Array
---@field max? number|mc.Array
---@field any boolean
---@field is_async boolean

local CALLS = {
  closest = { now = C.mc_bvh_closest_features, start = C.mc_bvh_closest_start, finish = C.mc_bvh_closest_finish },
  ray = { now = C.mc_bvh_ray, start = C.mc_bvh_ray_start, finish = C.mc_bvh_ray_finish },
}

---Keeps alive what each C struct points to.
local borrowed = setmetatable({}, { __mode = "k" })

---@param query mc.TreeQuery
---@return any[] arguments of its C function, up to the results
local function arguments_of(query)
  local options = ffi.new("mc_query_options", { any = query.any, index_base = 1 }) --[[@as any]]
  local limits, arguments = ffi.new("mc_argument[2]"), { query.state.handle, unpack(query.vectors) }
  for n, name in ipairs({ "min", "max" }) do
    local value, limit = query[name], limits[n - 1]
    if is_array(value) then limit.array = value elseif value then scalar.write(query.operation, limit.scalar, value) end
    if value then options[name] = limit end
  end
  borrowed[options], arguments[#arguments + 1] = { limits, query }, options
  return arguments
end

---@param query mc.TreeQuery
---@param wants_features? boolean
---@return mc.Array ... those of `ray`; or those of `closest`, and the features
function queries.answer(query, wants_features)
  local arguments = arguments_of(query)
  local count, results = #arguments, { handle.new(), handle.new(), handle.new() }
  if wants_features or query.operation == "ray" then results[4] = handle.new() end
  for n = 1, 4 do arguments[count + n] = results[n] end
  native.call(query.operation, CALLS[query.operation].now, unpack(arguments, 1, count + 4))
  borrowed[arguments[count]] = nil
  return unpack(results)
end

---@type fun(query: mc.TreeQuery, give: fun(...: mc.Array): ...): ...
queries.ask = native.differentiable(function(query, give)
  if not query.is_async then return give(queries.answer(query)) end
  local operation, arguments = query.operation, arguments_of(query)
  local started = job.start(operation, function(running)
    local results = { handle.new(), handle.new(), handle.new(), operation == "ray" and handle.new() or nil }
    native.check(operation, CALLS[operation].finish(running, unpack(results)))
    return give(unpack(results))
  end, CALLS[operation].start, unpack(arguments))
  borrowed[arguments[#arguments]] = nil
  return started
end)

---@param ... mc.Array
---@return mc.Array ...
local function as_arrays(...) return ... end

---@param ... mc.Array
---@return any ... a number for each that has no axes, unless a gradient is being taken through it
local function as_numbers(...)
  local results = { ... }
  for n, result in ipairs(results) do
    if result.ndim == 0 and not native.is_tracked(result) then results[n] = result:item() end
  end
  return unpack(results)
end

---@param operation string
---@param name string
---@param value any
---@return number|mc.Array|nil
local function checked_limit(operation, name, value)
  if type(value) == "nil" or is_array(value) then return value end
  value = check.number(operation, name, value)
  if value ~= value then errors.raise(operation, "%s must not be NaN", name) end
  return value
end

---@param operation "closest"|"ray"
---@param self mc.Tree
---@param options table
---@param ... any the vectors
---@return any ...
local function ask(operation, self, options, ...)
  local state, vectors, are_plain = tree.check(operation, self), {}, true
  for n = 1, select("#", ...) do
    local vector, is_plain = queries.points(operation, select(n, ...), state.device)
    vectors[n], are_plain = vector, are_plain and is_plain
  end
  local query = {
    operation = operation, state = state, vectors = vectors,
    min = checked_limit(operation, "min", options.min), max = checked_limit(operation, "max", options.max),
    any = check.flag(operation, "any", options.any), is_async = job.is_wanted(operation, options),
  }
  return queries.ask(query, are_plain and as_numbers or as_arrays)
end

---@class mc.ClosestOptions: mc.JobOptions
---@field max? number|mc.Array look no further than this

---@class mc.RayOptions: mc.JobOptions
---@field min? number|mc.Array the least `t`; 0 by default
---@field max? number|mc.Array the greatest `t`
---@field any? boolean stop at any hit, which is quicker

local CLOSEST_OPTIONS, RAY_OPTIONS = check.names("max", "async"), check.names("min", "max", "any", "async")
local CLOSEST_KERNEL_OPTIONS, RAY_KERNEL_OPTIONS = check.names("max"), check.names("min", "max", "any")

---The nearest of the tree's triangles, points or boxes to each point. Ties go to the lowest index. A miss gives an
---infinite distance, index 0 and a position of NaN. It works in kernels and in `mc.sample` too, and has gradients with
---respect to the points and to what the tree was made from.
---@param points mc.Array|number[] of shape (..., 3); a list of three numbers gives numbers
---@param options? mc.ClosestOptions
---@return mc.Array|number distance
---@return mc.Array|integer index
---@return mc.Array position
function Tree:closest(points, options)
  return ask("closest", self, check.options("closest", options, CLOSEST_OPTIONS), points)
end

---The first triangle or box that each ray meets, at `origin + t * direction`. Both sides of a triangle count, and no
---ray passes between two that share an edge. A miss gives an infinite `t` and index 0. It works in kernels and in
---`mc.sample` too, and has gradients with respect to the ray and to what the tree was made from.
---@param origin mc.Array|number[] of shape (..., 3)
---@param direction mc.Array|number[] the same, of any length; the two broadcast
---@param options? mc.RayOptions
---@return mc.Array|number t
---@return mc.Array|integer index
---@return mc.Array|number u the weight of the triangle's second corner
---@return mc.Array|number v that of its third
function Tree:ray(origin, direction, options)
  return ask("ray", self, check.options("ray", options, RAY_OPTIONS), origin, direction)
end

---For a kernel's loop: `for i in tree:overlaps(low, high) do`. It gives once each point in that box, each box that
---touches it, or each triangle whose own box does. Loops may nest.
---@param low mc.Array|number[] a vector of 3
---@param high mc.Array|number[]
---@return fun(): integer
function Tree:overlaps(low, high) -- luacheck: no unused args
  return errors.raise("overlaps", "it works only inside a kernel; see mc.kernel") --[[@as any]]
end

---@param definition table
---@return function
local function define(definition)
  definition.header, definition.context = "kernels/common/spatial/tree_intrinsics.h", tree.context
  return intrinsic.define(definition)
end

local find_closest = define({
  name = "mc_closest_in_tree", results = { "real", "index", "real", "real", "real", "index" }, cost = 2000,
  model = function(self, x, y, z, _, found, index, _, _, _, feature)
    if index == 0 then return 0, nil, 0, 0, 0 end
    local state = tree.context(self).state
    local distance, at = models.closest(state.kind, { x, y, z }, found, feature, models.item_in_kernel(state, index))
    return distance, nil, at[1], at[2], at[3]
  end,
})

local cast_ray = define({
  name = "mc_ray_in_tree", results = { "real", "index", "real", "real" }, cost = 2000,
  model = function(self, x, y, z, dx, dy, dz, min, _, _, _, index)
    if index == 0 then return 0, nil, 0, 0 end
    local state = tree.context(self).state
    local t, u, v = models.ray(state.kind, { x, y, z }, { dx, dy, dz }, min, models.item_in_kernel(state, index))
    return t, nil, u, v
  end,
})

local find_overlaps = define({ name = "mc_overlaps_in_tree", results = { "index" }, iterates = true, cost = 100 })

---Kernel code: the type of the results for a query at this point.
---@param x number
---@param y number
---@param z number
---@return mc.Dtype
function queries.result_dtype(x, y, z)
  local dtype = mc.vec(x, y, z).dtype
  return (dtype == "float32" or dtype == "float16") and "float32" or "float64"
end

intrinsic.in_kernels[Tree.closest] = function(self, point, options)
  options = check.options("closest", options, CLOSEST_KERNEL_OPTIONS)
  local x, y, z = intrinsic.coordinates("closest", point)
  local distance, index, at_x, at_y, at_z = find_closest(self, x, y, z, options.max or math.huge)
  local dtype = queries.result_dtype(x, y, z)
  return mc.astype(distance, dtype), index, mc.astype(mc.vec(at_x, at_y, at_z), dtype)
end

intrinsic.in_kernels[Tree.ray] = function(self, origin, direction, options)
  options = check.options("ray", options, RAY_KERNEL_OPTIONS)
  if tree.context(self).state.kind == "points" then
    errors.raise("ray", "a ray cannot hit points; make a tree of boxes around them")
  end
  local x, y, z = intrinsic.coordinates("ray", origin)
  local dx, dy, dz = intrinsic.coordinates("ray", direction)
  local any = check.flag("ray", "any", options.any) and 1 or 0
  local t, index, u, v = cast_ray(self, x, y, z, dx, dy, dz, options.min or 0, options.max or math.huge, any)
  local dtype = queries.result_dtype(x, y, z)
  return mc.astype(t, dtype), index, mc.astype(u, dtype), mc.astype(v, dtype)
end

intrinsic.in_kernels[Tree.overlaps] = function(self, low, high)
  local x, y, z = intrinsic.coordinates("overlaps", low)
  return find_overlaps(self, x, y, z, intrinsic.coordinates("overlaps", high))
end

return queries
