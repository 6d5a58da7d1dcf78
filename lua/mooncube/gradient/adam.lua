---Kingma and Ba, "Adam: a method for stochastic optimization" (2015).
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local layouts = require "mooncube.gradient.layouts"
local tape = require "mooncube.gradient.tape"
local trees = require "mooncube.gradient.trees"

local NAME, raise = "adam", errors.raise

local api = {}

---@class mc.AdamOptions
---@field rate? number about the most that an element moves in a step; 0.001 by default
---@field beta1? number how much of the mean gradient a step keeps; 0.9 by default
---@field beta2? number how much of the mean squared gradient a step keeps; 0.999 by default
---@field epsilon? number added to the root of the latter before dividing; 1e-8 by default

local DEFAULTS = { rate = 0.001, beta1 = 0.9, beta2 = 0.999, epsilon = 1e-8 }

---What is kept for one parameter.
---@class mc.Moments
---@field paths any[][] every place that it has in the tree
---@field mean mc.Array
---@field square mc.Array

---@class mc.Optimiser: mc.AdamOptions
---@field package _parameters any
---@field package _moments mc.Moments[]
---@field package _count integer of float arrays in the tree
---@field package _steps integer
local Optimiser = {}
local metatable = {}

---@param value any
---@return boolean
local function is_optimiser(value) return rawequal(getmetatable(value), metatable) end

---@param given mc.AdamOptions
---@return table<string, number>
local function checked_settings(given)
  local settings = {}
  for name, default in pairs(DEFAULTS) do
    local value = type(given[name]) == "nil" and default or check.finite(NAME, name, given[name])
    if value < 0 then raise(NAME, "%s cannot be negative, got %s", name, value) end
    if name:find("^beta") and value >= 1 then raise(NAME, "%s must be below 1, got %s", name, value) end
    settings[name] = value
  end
  if settings.epsilon == 0 then raise(NAME, "epsilon must be above 0") end
  return settings
end

---The array at `path`, which must suit the moments.
---@param what string
---@param tree any
---@param path any[]
---@param model mc.Array
---@return mc.Array
local function matching(what, tree, path, model)
  local a = trees.at(tree, path)
  local is_float = handle.is_array(a) and handle.describe(NAME, a) and tape.is_float(a)
  if not (is_float and a.device == model.device and table.concat(a.shape, ",") == table.concat(model.shape, ",")) then
    local shown = handle.is_array(a) and ("an %s of %s on %s"):format(handle.show(a), a.dtype, a.device)
    raise(NAME, "%s%s must be a float %s on %s, got %s", what, trees.show(path), handle.show(model), model.device,
      shown or errors.show(a))
  end
  if tape.node(a) then raise(NAME, "a gradient is being taken through %s%s; step outside", what, trees.show(path)) end
  return a
end

---@param parameters any
---@param path any[]
---@param model mc.Array
---@return mc.Array
local function writable(parameters, path, model)
  local a = matching("parameters", parameters, path, model)
  if handle.describe(NAME, a).readonly then raise(NAME, "parameters%s is read-only; copy it", trees.show(path)) end
  return a
end

---Moves the parameters in place, and gives them.
---@param gradients any with the form of the parameters, as `grad` gives it
---@param ... nil
---@return any parameters
function Optimiser:step(gradients, ...)
  if not is_optimiser(self) then raise(NAME, "call it as optimiser:step(...)") end
  check.no_more(NAME, (...), "pass only the parameters' gradients")
  local settings, steps, updates = checked_settings(self), self._steps + 1, {}
  local beta1, beta2 = settings.beta1, settings.beta2
  for n, moments in ipairs(self._moments) do
    local parameter, gradient = writable(self._parameters, moments.paths[1], moments.mean), nil
    for _, path in ipairs(moments.paths) do
      local part = matching("gradients", gradients, path, moments.mean):astype(moments.mean.dtype)
      gradient = gradient and gradient + part or part
    end
    updates[n] = { parameter = parameter, gradient = gradient }
  end
  local given = trees.leaves(NAME, gradients)
  for _, leaf in ipairs(#given > self._count and given or {}) do
    if not handle.is_array(trees.at(self._parameters, leaf.path)) then
      raise(NAME, "gradients%s has no parameter", trees.show(leaf.path))
    end
  end

  local rate, correction = settings.rate / (1 - beta1 ^ steps), 1 / (1 - beta2 ^ steps)
  for n, moments in ipairs(self._moments) do
    local parameter, gradient = updates[n].parameter, updates[n].gradient:eval()
    moments.mean = (moments.mean * beta1 + gradient * (1 - beta1)):eval()
    moments.square = (moments.square * beta2 + gradient * gradient * (1 - beta2)):eval()
    parameter:assign(parameter - moments.mean * rate / ((moments.square * correction):sqrt() + settings.epsilon))
    parameter:eval()
  end
  self._steps = steps
  return self._parameters
end

metatable.__call = Optimiser.step

function metatable.__index(_, name)
  if Optimiser[name] or DEFAULTS[name] then return Optimiser[name] end
  errors.unknown(NAME, "method or field", name, Optimiser, DEFAULTS)
end

function metatable.__newindex(self, name, value)
  if not DEFAULTS[name] then errors.unknown(NAME, "field", name, DEFAULTS) end
  rawset(self, name, value)
end

---@param a mc.Array
---@return string # equal for the same view of the same storage
local function identity(a)
  local layout = layouts.of(a)
  local shape, strides = table.concat(layout.shape, ","), table.concat(layout.strides, ",")
  return table.concat({ tostring(layouts.storage(a).identity), layout.offset, shape, strides }, " ")
end

---An optimiser by Adam's method, for a float array or a nested table of them. `optimiser:step(gradients)`, or just
---`optimiser(gradients)`, moves the parameters in place and gives them. `optimiser.rate` may be changed between steps.
---An array that is in the table twice moves once, by the sum of its gradients.
---@param parameters mc.Array|table
---@param options? mc.AdamOptions
---@return mc.Optimiser
function api.adam(parameters, options)
  local optimiser = checked_settings(check.options(NAME, options, DEFAULTS)) --[[@as any]]
  local leaves, all, by_identity = trees.leaves(NAME, parameters), {}, {}
  if #leaves == 0 then raise(NAME, "expected a float array or a table of them, got %s", errors.show(parameters)) end
  for _, leaf in ipairs(leaves) do
    local a = writable(parameters, leaf.path, leaf.array)
    local key = identity(a)
    if not by_identity[key] then
      local dtype = a.dtype == "float16" and "float32" or a.dtype
      local zeros = create.api.zeros(a.shape, { dtype = dtype, device = a.device })
      by_identity[key] = { paths = {}, mean = zeros, square = zeros }
      all[#all + 1] = by_identity[key]
    end
    table.insert(by_identity[key].paths, leaf.path)
  end
  optimiser._parameters, optimiser._moments, optimiser._count, optimiser._steps = parameters, all, #leaves, 0
  return setmetatable(optimiser, metatable)
end

return { api = api, methods = Optimiser, is_optimiser = is_optimiser }
