---Trees of triangles, points or boxes: making, refitting and moving them.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C, is_array = native.C, handle.is_array

---A tree of boxes around triangles, points or boxes. It has its own copy of them.
---@class mc.Tree
---@field kind "triangles"|"points"|"boxes"
---@field count integer how many it holds
---@field device string
---@field frame? mc.Frame that of its mesh
---@field unit? string that of its mesh
---@field package _state mc.TreeState
local Tree = {}

---A refit replaces all of this.
---@class mc.TreeState
---@field handle ffi.cdata* a C `mc_bvh`
---@field kind "triangles"|"points"|"boxes"
---@field count integer
---@field device integer
---@field nodes mc.Array
---@field items mc.Array
---@field faces mc.Array int32, numbered from 0
---@field vertices mc.Array or the points, or the low corners. Gradients go back through these two
---@field high? mc.Array
---@field frame? mc.Frame
---@field unit? string

local api = {}
local tree = { api = api, methods = Tree }

local FIELDS = check.names("kind", "count", "device", "frame", "unit")
local KINDS = { [C.MC_BVH_TRIANGLES] = "triangles", [C.MC_BVH_POINTS] = "points", [C.MC_BVH_BOXES] = "boxes" }
local VARIANTS = { triangles = C.MC_BVH_TRIANGLES, points = C.MC_BVH_POINTS, boxes = C.MC_BVH_BOXES }
local OPTIONS = check.names("async")
local metatable = {}

---@param self mc.Tree
---@param name any
---@return any
function metatable.__index(self, name)
  if name == "device" then return runtime.device_name(self._state.device) end
  if FIELDS[name] then return self._state[name] end
  if type(name) == "string" and not Tree[name] then errors.unknown("tree", "method or field", name, Tree, FIELDS) end
  return Tree[name]
end

function metatable.__newindex() errors.raise("tree", "its fields cannot be set; use refit, or make a new tree") end

---@param self mc.Tree
---@return string
function metatable.__tostring(self) return ("tree of %d %s on %s"):format(self.count, self.kind, self.device) end

---@param value any
---@return boolean
function tree.is_tree(value) return rawequal(getmetatable(value), metatable) end

---Whether it is a tree through which no gradient is being taken. Its arrays are then no variables, since a change in
---them would not move it.
---@param value any
---@return boolean
function tree.is_constant(value)
  return tree.is_tree(value) and not (native.is_tracked(value._state.vertices) or native.is_tracked(value._state.high))
end

---@param operation string
---@param self any
---@return mc.TreeState
function tree.check(operation, self)
  if not tree.is_tree(self) then
    errors.raise(operation, "expected a tree, got %s; call it as tree:%s(...)", errors.show(self), operation)
  end
  return self._state
end

---@param self mc.Tree
---@return mc.Context # an `mc_tree_context`. Models of gradients find the state in it
function tree.context(self)
  local state = tree.check("tree", self)
  return { state.nodes, state.items, 1LL, variant = VARIANTS[state.kind], state = state }
end

---@return ffi.cdata*
local function new_handle() return ffi.gc(ffi.new("mc_bvh"), C.mc_bvh_release) end

---@param operation string
---@param state table with the handle, and what C does not know
---@return mc.TreeState
local function completed(operation, state)
  local info = ffi.new("mc_bvh_info") --[[@as any]]
  state.nodes, state.items, state.faces = handle.new(), handle.new(), handle.new()
  native.check(operation, C.mc_bvh_describe(state.handle, info))
  native.call(operation, C.mc_bvh_arrays, state.handle, state.nodes, state.items, state.faces)
  state.kind, state.count, state.device = KINDS[tonumber(info.kind)], tonumber(info.count), info.device
  return state
end

---What C may read of an array, while a gradient is being taken through it or not.
---@param operation string
---@param a any
---@return any
function tree.untracked(operation, a)
  if not native.is_tracked(a) then return a end
  local snapshot = handle.new()
  native.call(operation, C.mc_snapshot, a, snapshot)
  return snapshot
end

---@param operation string
---@param rows any
---@param device integer
---@return mc.Array
local function as_rows(operation, rows, device)
  if is_array(rows) then return rows end
  if type(rows) ~= "table" or getmetatable(rows) then
    errors.raise(operation, "expected a mesh, points, or the low and high corners of boxes, got %s", errors.show(rows))
  end
  if next(rows) == nil then return create.full(operation, { 0, 3 }, 0, C.MC_FLOAT64, device) end
  return create.from_nested(operation, rows, C.MC_FLOAT64, device)
end

---@param operation string
---@param source any a C `mc_bvh_source`
---@param surface mc.Mesh
---@return table borrowed what `source` points to
---@return table state
local function describe_mesh(operation, source, surface)
  local own, described = mesh.new(), ffi.new("mc_mesh")
  own.vertices, own.faces = tree.untracked(operation, surface.vertices), surface.faces
  own.index_base, own.frame, own.unit = surface.index_base, surface.frame, surface.unit
  mesh.describe(operation, own, described)
  source.mesh = described
  return { own, described }, { vertices = surface.vertices:astype("float32"), frame = own.frame, unit = own.unit }
end

---@param operation string
---@param source any a C `mc_bvh_source`
---@param old mc.TreeState?
---@param first any
---@param second any
---@return table borrowed what `source` points to
---@return table state
local function describe_rows(operation, source, old, first, second)
  local model = is_array(first) and first or is_array(second) and second
  local device = model and handle.describe(operation, model).device or old and old.device or runtime.device(operation)
  local low = as_rows(operation, first, device)
  local high = type(second) ~= "nil" and as_rows(operation, second, device) or nil
  local borrowed = { tree.untracked(operation, low), tree.untracked(operation, high) }
  if high then source.low, source.high = borrowed[1], borrowed[2] else source.points = borrowed[1] end
  local vertices = old and old.kind == "triangles" and low:astype("float32") or low:copy()
  local frame, unit = old and old.frame, old and old.unit
  return borrowed, { vertices = vertices, high = high and high:copy(), frame = frame, unit = unit }
end

---Whether a second argument is the options, and not the high corners.
---@param first any
---@param second any
---@return boolean
local function is_options(first, second)
  if type(second) ~= "table" or type(rawget(second, 1)) ~= "nil" then return false end
  return next(second) ~= nil or type(first) ~= "table" or next(first) ~= nil -- two empty lists are corners
end

---Keeps alive what each C struct points to.
local borrowed = setmetatable({}, { __mode = "k" })

---@param operation string
---@param old mc.TreeState? to refit
---@param finish fun(state: mc.TreeState): mc.Tree
---@param first any
---@param second any
---@param options any
---@return any # the tree, or a job
local function make(operation, old, finish, first, second, options)
  if type(options) == "nil" and is_options(first, second) then second, options = nil, second end
  options = check.options(operation, options, OPTIONS)
  local source = ffi.new("mc_bvh_source", { index_base = 1 })
  local state
  if mesh.is_mesh(first) then
    check.no_more(operation, second, "a mesh comes alone")
    borrowed[source], state = describe_mesh(operation, source, first)
  else
    borrowed[source], state = describe_rows(operation, source, old, first, second)
  end
  state.handle = new_handle()
  local arguments = old and { old.handle, source } or { source }
  if job.is_wanted(operation, options) then
    local started = job.start(operation, function(running)
      native.check(operation, C.mc_bvh_finish(running, state.handle))
      return finish(completed(operation, state))
    end, old and C.mc_bvh_refit_start or C.mc_bvh_build_start, unpack(arguments))
    borrowed[source] = nil
    return started
  end
  arguments[#arguments + 1] = state.handle
  native.call(operation, old and C.mc_bvh_refit or C.mc_bvh_build, unpack(arguments))
  borrowed[source] = nil
  return finish(completed(operation, state))
end

---@param state mc.TreeState
---@return mc.Tree
local function new(state) return setmetatable({ _state = state }, metatable) end

---Makes a tree of a mesh's triangles, of points, or of boxes from their `low` and `high` corners, on their device.
---Later writes to them do not change it. A number that is not finite is an error.
---@param source mc.Mesh|mc.Array|number[][] a mesh, (n, 3) points, or (n, 3) low corners
---@param high? mc.Array|number[][]|mc.JobOptions (n, 3) high corners
---@param options? mc.JobOptions
---@return mc.Tree
function api.bvh(source, high, options) return make("bvh", nil, new, source, high, options) end

---Moves the tree's triangles, points or boxes, of which there must be as many as before. It takes what `mc.bvh` takes,
---or the mesh's new vertices. This is quicker than a new tree and as exact, but queries slow down once neighbours have
---moved far apart.
---@param source mc.Mesh|mc.Array|number[][]
---@param high? mc.Array|number[][]|mc.JobOptions
---@param options? mc.JobOptions
---@return mc.Tree self
function Tree:refit(source, high, options)
  return make("refit", tree.check("refit", self), function(state)
    self._state = state
    return self
  end, source, high, options)
end

---A copy of the tree on `device`.
---@param device string
---@return mc.Tree
function Tree:to(device)
  local old = tree.check("to", self)
  local state = { handle = new_handle(), frame = old.frame, unit = old.unit }
  native.call("to", C.mc_bvh_to_device, old.handle, runtime.device("to", check.text("to", "the device", device)),
    state.handle)
  state.vertices, state.high = old.vertices:to(device), old.high and old.high:to(device)
  return new(completed("to", state))
end

return tree
