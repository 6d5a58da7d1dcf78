---Compares gradients with central differences.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local grad = require("mooncube.gradient.grad").api
local handle = require "mooncube.core.handle"
local random = require("mooncube.array.random").api.random
local tape = require "mooncube.gradient.tape"
local trees = require "mooncube.gradient.trees"

local NAME, raise = "check_grad", errors.raise
local MOST_ELEMENTS, SEED = 64, 1

local api = {}

---What can be asked of a function that rounds to some type on its way.
---@class mc.Precision
---@field epsilon number
---@field steps number[] tried in turn: rounding spoils small ones, and curves and kinks large ones
---@field tolerance number
---@field floor number an error is relative to at least this share of the array's largest gradient

---@type table<string, mc.Precision>
local PRECISIONS = {
  float64 = { epsilon = 2 ^ -52, steps = { 1e-5, 1e-3, 1e-7, 1e-9 }, tolerance = 1e-5, floor = 1e-3 },
  float32 = { epsilon = 2 ^ -23, steps = { 1e-2, 1e-3, 1e-4, 1e-5 }, tolerance = 1e-2, floor = 0.1 },
  float16 = { epsilon = 2 ^ -10, steps = { 1e-1, 1e-2 }, tolerance = 0.1, floor = 0.1 },
}

---@param tracked mc.Array
---@return mc.Precision # of the narrowest type on its tapes
local function coarsest(tracked)
  local found = PRECISIONS.float64
  for each in pairs(tape.node(tracked).tapes) do
    for _, entry in ipairs(each.entries) do
      for _, output in pairs(tape.entry(entry).outputs) do
        if PRECISIONS[output.dtype].epsilon > found.epsilon then found = PRECISIONS[output.dtype] end
      end
    end
  end
  return found
end

---One array among the arguments.
---@class mc.Probe
---@field x mc.Array flat
---@field gradient mc.Array flat
---@field value_at fun(x: mc.Array): number
---@field precision mc.Precision

---@param probe mc.Probe
---@param first integer
---@param last integer
---@param moves mc.Array|number for the elements from `first` to `last`
---@return number rise half of the function's, from taking the moves away to adding them
local function rise(probe, first, last, moves)
  local values = {}
  for n, sign in ipairs({ 1, -1 }) do
    local moved = probe.x:copy()
    moved:slice({ first, last }):assign(probe.x:slice({ first, last }) + moves * sign)
    values[n] = probe.value_at(moved)
  end
  return (values[1] - values[2]) / 2
end

---Moves many elements at once in a random direction, and keeps to the half that disagrees more.
---@param probe mc.Probe
---@return integer place
local function most_suspect(probe)
  local direction = random.normal({ #probe.x }, { seed = SEED, device = probe.x.device })
  local moves = direction:sign() * probe.x:abs():maximum(1) * probe.precision.steps[1]
  local function disagreement(first, last)
    local part = moves:slice({ first, last })
    return math.abs(rise(probe, first, last, part) - (part * probe.gradient:slice({ first, last })):sum():item())
  end
  local first, last = 1, #probe.x
  while first < last do
    local middle = math.floor((first + last) / 2)
    if disagreement(first, middle) >= disagreement(middle + 1, last) then last = middle else first = middle + 1 end
  end
  return first
end

---@param probe mc.Probe
---@return integer[]
local function places_to_check(probe)
  local size, places = #probe.x, {}
  if size > MOST_ELEMENTS then
    places = random.integers({ MOST_ELEMENTS - 2 }, { max = size, seed = SEED, device = "cpu" }):totable()
    return { most_suspect(probe), probe.gradient:abs():argmax():item(), unpack(places) }
  end
  for place = 1, size do places[place] = place end
  return places
end

---@param probe mc.Probe
---@param place integer
---@param value number the function's
---@param largest number of the gradient's finite elements
---@return number error relative
---@return number difference
local function compare(probe, place, value, largest)
  local precision, gradient, unit = probe.precision, probe.gradient[place], math.max(math.abs(probe.x[place]), 1)
  local noise = 2 * precision.epsilon * math.abs(value) / (precision.steps[1] * unit)
  local scale = math.max(math.abs(gradient), largest * precision.floor, noise / precision.tolerance)
  local least, nearest = math.huge, nil
  for _, step in ipairs(precision.steps) do
    local difference = rise(probe, place, place, step * unit) / (step * unit)
    if difference - difference == 0 then scale = math.max(scale, math.abs(difference)) end
    local relative = gradient == difference and 0 or math.abs(gradient - difference) / scale
    if relative < least then least, nearest = relative, difference end
    nearest = nearest or difference
    if least <= precision.tolerance then break end
  end
  return least, nearest --[[@as number]]
end

---@param leaf mc.Leaf of the list of arguments
---@param place integer
---@return string
local function show_place(leaf, place)
  local argument = ("argument %d%s"):format(leaf.path[1], trees.show({ unpack(leaf.path, 2) }))
  if leaf.array.ndim == 0 then return argument end
  local indices = { handle.methods.unravel_index(place, leaf.array.shape) }
  return ("%s, element (%s)"):format(argument, table.concat(indices, ", "))
end

---Compares the gradients of `f(...)` with central differences, on float64 copies of the arguments. It gives true and
---the worst relative error, or false and a message that names an element that is wrong. Of an array with more than 64
---elements it checks a fixed sample, and the one that a search of them all finds most suspect. An error may reach 1e-5,
---or 0.01 if `f` rounds to float32 on its way, as a mesh does. A kink within a step of the arguments can fail it.
---@param f function which gives a single float
---@param ... any
---@return boolean agrees
---@return number|string error_or_message
function api.check_grad(f, ...)
  if type(f) ~= "function" then raise(NAME, "expected a function, got %s", errors.show(f)) end
  local arguments, count = { ... }, select("#", ...)
  local leaves, wide, size = trees.leaves(NAME, arguments), {}, 0
  for n, leaf in ipairs(leaves) do wide[n], size = leaf.array:astype("float64"):eval(), size + leaf.array.size end
  if size == 0 then raise(NAME, "the arguments hold no element of a float array, so there is nothing to check") end

  local function call(arrays)
    local result = f(unpack(trees.replace(arguments, leaves, arrays), 1, count))
    if type(result) == "number" or handle.is_array(result) and result.size == 1 and tape.is_float(result) then
      return result
    end
    local shown = handle.is_array(result) and ("an %s of %s"):format(handle.show(result), result.dtype)
    raise(NAME, "the function must give a single float, not %s", shown or errors.show(result))
  end
  local precision
  local value, gradients = grad.value_and_grad(function(arrays)
    local result = call(arrays)
    precision = coarsest(arrays[1])
    return result
  end)(wide)
  value = check.number(NAME, "the value", value)
  if value - value ~= 0 then return false, ("the function gives %s, which has no differences"):format(value) end

  local worst = 0
  for n, leaf in ipairs(leaves) do
    local probe = { x = wide[n]:flatten(), gradient = gradients[n]:flatten():eval(), precision = precision }
    function probe.value_at(x)
      local copies = {} -- a kernel may write to them
      for other, a in ipairs(wide) do copies[other] = other == n and x:reshape(a.shape) or a:copy() end
      return (check.number(NAME, "the value", call(copies)))
    end
    local largest = #probe.x > 0 and probe.gradient:isfinite():where(probe.gradient:abs(), 0):max():item() or 0
    for _, place in ipairs(places_to_check(probe)) do
      local relative, difference = compare(probe, place, value, largest)
      if relative > precision.tolerance then
        local message = "%s: the gradient is %.9g, but central differences give %.9g"
        return false, message:format(show_place(leaf, place), probe.gradient[place], difference)
      end
      worst = math.max(worst, relative)
    end
  end
  return true, worst
end

return { api = api }
