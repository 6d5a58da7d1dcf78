---Gradients of functions of arrays.
local Backward = require "mooncube.gradient.backward"
local check = require "mooncube.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.errors"
local handle = require "mooncube.array.handle"
local indexing = require "mooncube.array.indexing"
local native = require "mooncube.native"
local tape = require "mooncube.gradient.tape"
local trees = require "mooncube.gradient.trees"

for _, name in ipairs({ "elementwise", "reductions", "moves", "routines", "network", "surface", "volume" }) do
  require("mooncube.gradient.rules." .. name)
end

local raise = errors.raise

local api = {}

---One call of a function, on a tape.
---@class mc.Trace
---@field tape mc.Tape
---@field arguments { tree: any, leaves: mc.Leaves, sources: mc.Source[] }[] those that gradients are asked for
---@field result any
---@field leaves mc.Leaves of the result
---@field sources table<integer, mc.Source> of those of them that are tracked

---@param recorded mc.Tape
local function discard(recorded)
  for _, entry in ipairs(recorded.entries) do tape.release(entry) end
  recorded.entries = {}
end

---@param recorded mc.Tape
---@param a mc.Array
---@return mc.Array
local function watch(recorded, a)
  local own = tape.separate(a)
  local node = tape.node(own)
  if node then tape.include(recorded, node) else tape.track(own, { [recorded] = true }) end
  return own
end

---@param operation string
---@param f function
---@param positions integer[]? all by default
---@param ... any
---@return mc.Trace
local function trace(operation, f, positions, ...)
  local given, count, traced = { ... }, select("#", ...), { arguments = {}, sources = {} }
  for n = 1, positions and #positions or count do
    local position = positions and positions[n] or n
    if position > count then raise(operation, "wrt names argument %d, but the call has %d", position, count) end
    local tree = given[position]
    traced.arguments[n] = { position = position, tree = tree, leaves = trees.leaves(operation, tree), sources = {} }
  end
  traced.tape = tape.open()
  local finished, problem = pcall(function()
    for _, argument in ipairs(traced.arguments) do
      local watched = {}
      for n, leaf in ipairs(argument.leaves) do
        watched[n] = watch(traced.tape, leaf.array)
        argument.sources[n] = tape.source(watched[n])
      end
      given[argument.position] = trees.replace(argument.tree, argument.leaves, watched)
    end
    traced.result = f(unpack(given, 1, count))
    traced.leaves = trees.leaves(operation, traced.result)
    for n, leaf in ipairs(traced.leaves) do traced.sources[n] = tape.source(leaf.array) end
  end)
  tape.close(traced.tape)
  if finished then return traced end
  discard(traced.tape)
  error(problem, 0)
end

---@param traced mc.Trace
---@param seeds table<integer, mc.Array> for the result's leaves
---@param is_last boolean
---@return any ...
local function pull(traced, seeds, is_last)
  local backward, gradients, final = Backward.new(), {}, {}
  for n, source in pairs(traced.sources) do
    if seeds[n] then backward:add(source, seeds[n]) end
  end
  backward:run(traced.tape, is_last)
  for n, argument in ipairs(traced.arguments) do
    local values = {}
    for place, source in ipairs(argument.sources) do
      local gradient = backward:take(source)
      values[place] = gradient and tape.separate(gradient)
        or create.api.zeros(source.layout.shape, { dtype = source.dtype, device = source.device })
      if not tape.node(values[place]) then final[#final + 1] = values[place] end
    end
    gradients[n] = trees.like(argument.tree, argument.leaves, values)
  end
  native.call("grad", native.C.mc_eval_together, tape.pointers(final), #final)
  return unpack(gradients, 1, #traced.arguments)
end

---@class mc.GradOptions
---@field wrt? integer|integer[] the positions of the arguments to give gradients for; all by default

local OPTIONS = check.names("wrt")

---@param operation string
---@param f any
local function check_function(operation, f)
  if type(f) ~= "function" then raise(operation, "expected a function, got %s", errors.show(f)) end
end

---@param operation string
---@param f any
---@param options any
---@return fun(...: any): any, ...
local function with_value(operation, f, options)
  check_function(operation, f)
  local wrt, positions, is_named = check.options(operation, options, OPTIONS).wrt, nil, {}
  if type(wrt) ~= "nil" then
    wrt, positions = type(wrt) == "table" and wrt or { wrt }, {}
    for n = 1, indexing.list_length(operation, "wrt", wrt) do
      positions[n] = check.integer(operation, "a position in wrt", wrt[n], 1)
      if is_named[positions[n]] then raise(operation, "wrt names argument %d twice", positions[n]) end
      is_named[positions[n]] = true
    end
  end
  return function(...)
    local traced = trace(operation, f, positions, ...)
    local value = traced.result
    local is_array = handle.is_array(value)
    if type(value) ~= "number" and not (is_array and value.size == 1 and tape.is_float(value)) then
      discard(traced.tape)
      local shown = is_array and ("an %s of %s"):format(handle.show(value), value.dtype) or errors.show(value)
      raise(operation, "the function must give a single float, not %s; sum it, or use vjp", shown)
    end
    return value, pull(traced, { is_array and value:ones_like() or nil }, true)
  end
end

---A function with the arguments of `f`, which gives the value of `f` and then its gradients, as `grad` does.
---@param f function
---@param options? mc.GradOptions
---@return function
function api.value_and_grad(f, options) return with_value("value_and_grad", f, options) end

---A function with the arguments of `f`, which gives a gradient for each: an array for a float array, a like table for
---a nested table, and nil otherwise. `f` must give a single float. Inside it, keep to arrays: reading a Lua number
---from one that depends on the arguments raises, as does writing to one other than by a kernel.
---@param f function
---@param options? mc.GradOptions
---@return function
function api.grad(f, options)
  local both = with_value("grad", f, options)
  return function(...) return select(2, both(...)) end
end

---The result of `f(...)`, which is an array or a table of them, and a function from a gradient of that form to the
---arguments' gradients. That function sees the arguments as they were, and may be called again.
---@param f function
---@param ... any
---@return any result
---@return function backward
function api.vjp(f, ...)
  check_function("vjp", f)
  local traced, models = trace("vjp", f, nil, ...), {}
  for n, leaf in ipairs(traced.leaves) do models[n] = leaf.array:zeros_like() end
  return traced.result, function(gradient)
    local seeds = {}
    for n, leaf in ipairs(traced.leaves) do
      local seed, model = trees.at(gradient, leaf.path), models[n]
      if type(seed) ~= "nil" then
        seeds[n] = create.convert("vjp", seed, { dtype = model.dtype, device = model.device })
        if seeds[n].ndim > 0 and table.concat(seeds[n].shape, ",") ~= table.concat(model.shape, ",") then
          local place, shown = trees.show(leaf.path), handle.show(seeds[n])
          raise("vjp", "the result%s is an %s, but its gradient an %s", place, handle.show(model), shown)
        end
      end
    end
    if #models > 0 and not next(seeds) then
      raise("vjp", "expected a gradient with the form of the result, got %s", errors.show(gradient))
    end
    return pull(traced, seeds, false)
  end
end

---The same values, through which no gradient flows. It takes an array, or a table of them.
---@generic T
---@param a T
---@return T
function handle.methods.stop_gradient(a)
  local leaves, values = trees.leaves("stop_gradient", a), {}
  for n, leaf in ipairs(leaves) do values[n] = tape.snapshot(leaf.array) end
  return trees.replace(a, leaves, values)
end

return { api = api }
