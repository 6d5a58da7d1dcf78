---Gradients of functions of arrays.
local Backward = require "mooncube.gradient.backward"
local Replay = require "mooncube.gradient.replay"
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local doubts = require "mooncube.gradient.doubts"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local limit = require "mooncube.gradient.limit"
local native = require "mooncube.core.native"
local tape = require "mooncube.gradient.tape"
local trees = require "mooncube.gradient.trees"

local raise = errors.raise

local api = {}

---One call of a function, on a tape.
---@class mc.Trace
---@field tape mc.Tape
---@field arguments { tree: any, leaves: mc.Leaves, sources: mc.Source[] }[] those that gradients are asked for
---@field result any
---@field leaves mc.Leaves of the result
---@field sources table<integer, mc.Source> of those of them that are tracked
---@field values table<mc.Source, mc.Array> of the arguments and the result, for a replay

---@param traced mc.Trace
local function discard(traced)
  for _, entry in ipairs(traced.tape.entries) do tape.release(entry) end
  for _, value in pairs(traced.values) do value:free() end
  traced.tape.entries, traced.values = {}, {}
end

---@param operation string
---@param f function
---@param positions integer[]? all by default
---@param ... any
---@return mc.Trace
local function trace(operation, f, positions, ...)
  local given, count, traced = { ... }, select("#", ...), { arguments = {}, sources = {}, values = {} }
  local leaf_count = 0
  for n = 1, positions and #positions or count do
    local position = positions and positions[n] or n
    if position > count then raise(operation, "wrt names argument %d, but the call has %d", position, count) end
    local tree = given[position]
    traced.arguments[n] = { position = position, tree = tree, leaves = trees.leaves(operation, tree), sources = {} }
    leaf_count = leaf_count + #traced.arguments[n].leaves
  end
  if leaf_count == 0 then
    raise(operation, "no argument%s is a float array, or a table that holds one; write mc.array(3) for the number 3",
      positions and " in wrt" or "")
  end
  traced.tape = tape.open()
  local finished, problem = pcall(function()
    for _, argument in ipairs(traced.arguments) do
      local watched = {}
      for n, leaf in ipairs(argument.leaves) do
        watched[n] = tape.watch(traced.tape, leaf.array)
        argument.sources[n] = tape.source(watched[n])
        traced.values[argument.sources[n]] = tape.snapshot(watched[n])
      end
      given[argument.position] = trees.replace(argument.tree, argument.leaves, watched)
    end
    traced.result = f(unpack(given, 1, count))
    traced.leaves = trees.leaves(operation, traced.result)
    for n, leaf in ipairs(traced.leaves) do
      local source = tape.source(leaf.array)
      traced.sources[n] = source
      if source and traced.tape.expects_doubts then traced.values[source] = tape.snapshot(leaf.array) end
    end
  end)
  tape.close(traced.tape)
  if finished then return traced end
  discard(traced)
  error(problem, 0)
end

---@param traced mc.Trace
---@param arguments mc.Source[]
---@param seeds table<integer, mc.Array>
---@param found mc.Doubts
---@return mc.Array[]?
local function as_limit(traced, arguments, seeds, found)
  local values, sources, results, used = {}, {}, {}, {}
  for n, source in ipairs(arguments) do values[n] = traced.values[source] end
  for n, source in pairs(traced.sources) do
    local place = #used + 1
    if seeds[n] then sources[place], results[place], used[place] = source, traced.values[source], seeds[n] end
  end
  return limit(Replay.new(traced.tape, arguments, values, sources, used), results, found)
end

---@param traced mc.Trace
---@param seeds table<integer, mc.Array> for the result's leaves
---@param is_last boolean
---@return any ...
local function pull(traced, seeds, is_last)
  local backward, arguments, gradients, final = Backward.new(), {}, {}, {}
  for _, argument in ipairs(traced.arguments) do
    for _, source in ipairs(argument.sources) do arguments[#arguments + 1] = source end
  end
  for n, source in pairs(traced.sources) do
    if seeds[n] then backward:add(source, seeds[n]) end
  end
  local may_release = is_last and not traced.tape.expects_doubts
  local found = doubts.collect(nil, function() return backward:run(traced.tape, may_release) end)
  local limits, taken = found.cause and as_limit(traced, arguments, seeds, found), 0
  if is_last then discard(traced) end
  for n, argument in ipairs(traced.arguments) do
    local values = {}
    for place, source in ipairs(argument.sources) do
      taken = taken + 1
      local gradient = limits and limits[taken] or backward:take(source)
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
      discard(traced)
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
