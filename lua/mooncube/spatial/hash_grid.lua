---Hash grids: the points within a fixed radius of any place, on arrays and in kernels.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local intrinsic = require "mooncube.array.intrinsic"
local job = require "mooncube.core.job"
local mc = require "mooncube.core.public"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local untracked = require("mooncube.spatial.tree").untracked

local C, is_array = native.C, handle.is_array

---Points sorted into cells, to find those within a radius of any place. Its fields cannot be set.
---@class mc.HashGrid
---@field order mc.Array the points' indices as int32, sorted by cell; kernels that take them in this order are faster
---@field size integer the number of points
---@field radius number
---@field period? number[] along each axis; infinite where space does not repeat
---@field device string
local HashGrid = {}

---@class mc.HashGridState
---@field native ffi.cdata* a C `mc_hash_grid`
---@field context? mc.Context these two are made on first use
---@field order? mc.Array

---Kept apart from the grids, so that `mc.grad` finds no array of floats in one.
---@type table<mc.HashGrid, mc.HashGridState>
local states = setmetatable({}, { __mode = "k" })

---The public functions.
local api = {}
local hash_grid = { api = api, methods = HashGrid }
local metatable = {}

---@param value any
---@return boolean
function hash_grid.is_hash_grid(value) return type(value) == "table" and states[value] ~= nil end

---@param operation string
---@param self any
---@return mc.HashGridState
local function state_of(operation, self)
  if not hash_grid.is_hash_grid(self) then
    errors.raise(operation, "expected a hash grid, got %s; call it as grid:%s()", errors.show(self), operation)
  end
  return states[self]
end

local info = ffi.new("mc_hash_grid_info") --[[@as any]]

---@param state mc.HashGridState
---@return any info which the next call overwrites
local function describe(state)
  native.check("hash_grid", C.mc_hash_grid_describe(state.native, info))
  return info
end

---@type table<string, fun(state: mc.HashGridState): any>
local FIELDS = {
  size = function(state) return tonumber(describe(state).count) end,
  radius = function(state) return describe(state).options.radius end,
  device = function(state) return runtime.device_name(describe(state).device) end,
}

function FIELDS.period(state)
  local period = describe(state).options.period
  return math.min(period[0], period[1], period[2]) < math.huge and { period[0], period[1], period[2] } or nil
end

function FIELDS.order(state)
  if not state.order or handle.is_freed(state.order) then
    local from_zero = handle.new()
    native.call("order", C.mc_hash_grid_order, state.native, from_zero)
    state.order = (from_zero + 1):readonly()
    from_zero:free()
  end
  return state.order
end

function metatable.__index(self, name)
  if FIELDS[name] then return FIELDS[name](states[self]) end
  return HashGrid[name] or errors.unknown("hash_grid", "method or field", name, HashGrid, FIELDS)
end

function metatable.__newindex(_, name)
  errors.raise("hash_grid", "%s cannot be set; use grid:update(points), or make a new grid", errors.show(name))
end

---@param self mc.HashGrid
---@return string
function metatable.__tostring(self)
  local period = self.period and (", period %.6g x %.6g x %.6g"):format(unpack(self.period)) or ""
  return ("hash grid of %d points on %s, radius %.6g%s"):format(self.size, self.device, self.radius, period)
end

---@param operation string
---@param fn function in C, whose last argument takes the grid
---@param ... any its others
---@return mc.HashGrid
local function make(operation, fn, ...)
  local arguments, made = { ... }, ffi.gc(ffi.new("mc_hash_grid"), C.mc_hash_grid_release)
  arguments[#arguments + 1] = made
  native.call(operation, fn, unpack(arguments))
  local grid = setmetatable({}, metatable)
  states[grid] = { native = made }
  return grid
end

---@param operation string
---@param points any
---@param device? integer for a list
---@return mc.Array
local function read_points(operation, points, device)
  if is_array(points) then return untracked(operation, points) end
  if type(points) ~= "table" or getmetatable(points) then
    errors.raise(operation, "the points must be an array or a list of triples, got %s", errors.show(points))
  end
  local listed = create.from_nested(operation, points, create.placement(operation, nil, nil, device))
  return #points == 0 and listed:reshape({ 0, 3 }) or listed
end

---@param period any
---@return number[]
local function read_period(period)
  if is_array(period) and period.ndim == 1 then period = period:totable() end
  if type(period) ~= "table" then period = { period, period, period } end
  if #period ~= 3 then errors.raise("hash_grid", "period must be one number or three, got a list of %d", #period) end
  local lengths = {}
  for axis = 1, 3 do lengths[axis] = check.number("hash_grid", "period", period[axis]) end
  return lengths
end

---@class mc.HashGridOptions: mc.JobOptions
---@field period? number|number[] after which space repeats, along each axis; 0 or `math.huge` where it does not

local OPTIONS = check.names("period", "async")

---Sorts a copy of the points into cells, to find those within `radius` of any place. Its memory goes by the number of
---points, however far they are spread. A point that is not finite is an error.
---@param points mc.Array|number[][] of shape (n, 3)
---@param radius number
---@param options? mc.HashGridOptions
---@return mc.HashGrid
function api.hash_grid(points, radius, options)
  points = read_points("hash_grid", points)
  local settings = ffi.new("mc_hash_grid_options", check.number("hash_grid", "the radius", radius)) --[[@as any]]
  options = check.options("hash_grid", options, OPTIONS)
  if type(options.period) ~= "nil" then settings.period = read_period(options.period) end
  if not job.is_wanted("hash_grid", options) then return (make("hash_grid", C.mc_hash_grid_build, points, settings)) end
  local function finish(running) return (make("hash_grid", C.mc_hash_grid_build_finish, running)) end
  return job.start("hash_grid", finish, C.mc_hash_grid_build_start, points, settings) --[[@as any]]
end

---Replaces the points, of which there may be another number. After an error the grid is as it was.
---@param points mc.Array|number[][] of shape (n, 3)
---@return mc.HashGrid self
function HashGrid:update(points, surplus)
  local state = state_of("update", self)
  check.no_more("update", surplus, "a grid keeps its radius and period")
  native.call("update", C.mc_hash_grid_update, state.native, read_points("update", points, describe(state).device))
  for n = 1, state.context and C.MC_GRID_ARRAYS or 0 do state.context[n]:free() end
  state.context, state.order = nil, nil
  return self
end

---A copy of the grid on `device`.
---@param device string
---@return mc.HashGrid
function HashGrid:to(device)
  local state = state_of("to", self)
  return (make("to", C.mc_hash_grid_to_device, state.native, runtime.device("to", check.text("to", "device", device))))
end

local ONE_RADIUS = "the radius is the grid's own"

---@param operation string
---@param state mc.HashGridState
---@param places any
---@return mc.Array places of shape (..., 3)
---@return boolean is_plain whether it is one place, given as numbers
local function read_places(operation, state, places)
  if is_array(places) then return untracked(operation, places), false end
  local device, is_plain = describe(state).device, true
  local coordinates = { intrinsic.coordinates(operation, places, device) }
  for axis = 1, 3 do
    if is_array(coordinates[axis]) then
      is_plain = false
    else
      local number = check.number(operation, "a coordinate", coordinates[axis])
      coordinates[axis] = create.full(operation, {}, number, C.MC_FLOAT64, device)
    end
  end
  return untracked(operation, mc.stack(coordinates, -1)), is_plain
end

---How many points lie within the radius of each place, as int32. A list of three numbers gives a number. It works in
---kernels too, and is lazy in `mc.sample`.
---@param p mc.Array|number[] of shape (..., 3)
---@return mc.Array|integer
function HashGrid:count(p, surplus)
  local state, counts = state_of("count", self), handle.new()
  check.no_more("count", surplus, ONE_RADIUS)
  local places, is_plain = read_places("count", state, p)
  native.call("count", C.mc_hash_grid_count, state.native, places, counts)
  return is_plain and counts:item() or counts
end

---For `for j in grid:near(p) do`, in a kernel or outside: the index of each point within the radius of one place, once,
---in an order that is the same on every device.
---@param p mc.Array|number[] of 3 coordinates
---@return fun(): integer?
function HashGrid:near(p, surplus)
  local state, starts, indices = state_of("near", self), handle.new(), handle.new()
  check.no_more("near", surplus, ONE_RADIUS)
  local place = read_places("near", state, p)
  if place.ndim ~= 1 then
    errors.raise("near", "expected one place, got an %s; loop over many in a kernel", handle.show(place))
  end
  native.call("near", C.mc_hash_grid_near, state.native, place, starts, indices)
  local found, n = indices:totable(), 0
  return function()
    n = n + 1
    return found[n] and found[n] + 1
  end
end

---@param grid mc.HashGrid
---@return mc.Context # an `mc_grid_view`
local function context_of(grid)
  local state = state_of("near", grid)
  if not state.context then
    local arrays, words = { handle.new(), handle.new(), handle.new() }, ffi.new("mc_grid_words")
    native.call("near", C.mc_hash_grid_context, state.native, ffi.new("mc_array *[3]", arrays), words)
    state.context = intrinsic.add_words(arrays, words, C.MC_GRID_ARRAYS)
  end
  return state.context
end

local HEADER = "kernels/common/spatial/grid_near.h"

local count = intrinsic.define({
  name = "mc_grid_count", header = HEADER, context = context_of, results = { "index" }, cost = 500,
})
local near = intrinsic.define({
  name = "mc_grid_near", header = HEADER, context = context_of, results = { "index" }, iterates = true,
})

intrinsic.in_kernels[HashGrid.count] = function(grid, p, surplus)
  check.no_more("count", surplus, ONE_RADIUS)
  return count(grid, intrinsic.coordinates("count", p))
end

intrinsic.in_kernels[HashGrid.near] = function(grid, p, surplus)
  check.no_more("near", surplus, ONE_RADIUS)
  return near(grid, intrinsic.coordinates("near", p))
end

return hash_grid
