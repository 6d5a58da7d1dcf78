---Functions whose gradients the user writes.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local tape = require "mooncube.gradient.tape"
local trees = require "mooncube.gradient.trees"

local NAME, raise = "custom_grad", errors.raise

local api = {}

---@param tree any
---@param leaves mc.Leaves
---@return mc.Array[] arrays its leaves
---@return fun(arrays: mc.Array[]): any # makes the tree as it is now around read-only views of others
local function take_apart(tree, leaves)
  local arrays, blanks = {}, {}
  for n, leaf in ipairs(leaves) do arrays[n], blanks[n], leaf.array = leaf.array, true, nil end
  local frame = trees.replace(tree, leaves, blanks)
  leaves.parents = {}
  return arrays, function(others)
    local views = {}
    for n in ipairs(leaves) do views[n] = others[n]:readonly() end
    return trees.replace(frame, leaves, views)
  end
end

---@param given any[] what `backward` gave
---@param path any[] of a leaf among the arguments
---@param x mc.Array that leaf
---@return mc.Array?
local function gradient_at(given, path, x)
  local found = given
  for _, key in ipairs(path) do
    if rawequal(found, 0) then break end
    found = trees.at(found, { key })
  end
  if rawequal(found, 0) then return nil end
  if not handle.is_array(found) or table.concat(found.shape, ",") ~= table.concat(x.shape, ",") then
    raise(NAME, "backward must give an %s, or 0, for argument %d%s, but gave %s", handle.show(x), path[1],
      trees.show({ unpack(path, 2) }), handle.is_array(found) and "an " .. handle.show(found) or errors.show(found))
  end
  return found:copy() -- since `backward` may use its array again
end

---@param f function
---@param backward function
---@param leaves mc.Leaves of the arguments
---@param arguments any[]
---@param count integer
---@return any
local function record(f, backward, leaves, arguments, count)
  local operands, arguments_around = take_apart(arguments, leaves)
  local result, made, result_around
  local function run(x)
    local given = { f(unpack(arguments_around(x), 1, count)) }
    check.no_more(NAME, given[2], "the function must give one result, which may be a table of arrays")
    result, made = given[1], trees.leaves(NAME, given[1])
    if #made == 0 then raise(NAME, "the function must give a float array, not %s", errors.show(result)) end
    local results = {}
    for n, leaf in ipairs(made) do
      if tape.node(leaf.array) then raise(NAME, "the function uses a tracked array that is none of its arguments") end
      results[n] = tape.separate(leaf.array)
    end
    result_around = select(2, take_apart(result, trees.leaves(NAME, result)))
    return unpack(results)
  end
  local function rule(g, x, y, wanted)
    for n, each in ipairs(y) do g[n] = g[n] or each:zeros_like() end
    local passed = arguments_around(x)
    passed[count + 1] = result_around(y)
    local given, gradients = { backward(result_around(g), unpack(passed, 1, count + 1)) }, {}
    for n in pairs(wanted) do gradients[n] = gradient_at(given, leaves[n].path, x[n]) end
    return gradients
  end
  local results = { tape.record(operands, run, rule, true) }
  local tracked = trees.replace(result, made, results)
  result, made = nil, nil
  return tracked
end

---A function that gives what `f` does, and whose gradients come from `backward`. That gets the result's gradient, the
---arguments and then the result, and gives a gradient for each argument, or 0. `f` may do what `grad` cannot follow.
---@param f function gives a float array, or a table of them
---@param backward function
---@return function
function api.custom_grad(f, backward)
  if type(f) ~= "function" or type(backward) ~= "function" then
    raise(NAME, "expected two functions, got %s and %s", errors.show(f), errors.show(backward))
  end
  return function(...)
    if not native.is_recording then return f(...) end
    local arguments = { ... }
    local leaves = trees.leaves(NAME, arguments, true)
    for _, leaf in ipairs(leaves) do
      if tape.node(leaf.array) then return (record(f, backward, leaves, arguments, select("#", ...))) end
    end
    return f(...)
  end
end

return { api = api }
