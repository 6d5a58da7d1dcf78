---Reverse-mode differentiation of the intermediate form: a thread runs forward, then undoes each statement.
---
---Outside loops, the way back uses the forward values as they are. Inside, it computes them again from those that may
---have changed since, which each region pushes on the thread's tape as it ends. Pruning drops what is never used.
local blocks = require "mooncube.gradient.adjoint.blocks"
local clone = require "mooncube.kernel.clone"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local lower_exits = require "mooncube.gradient.adjoint.flags"
local matrix_rules = require "mooncube.gradient.matrices"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local apply, cast = scalars.apply, scalars.cast

local backward = require "mooncube.gradient.partials" {
  apply = apply,
  is_bool = function(value) return value.type == "bool" end,
}

---What to do about each of the kernel's arrays that has a gradient.
---@class mc.kernel.Role
---@field gradient mc.kernel.Array loads add to it atomically; stores and atomics take theirs from it
---@field clears? boolean whether a store leaves zero there, for whatever the element held before
---@field final? mc.kernel.Array the result of its atomic minima or maxima

---@class mc.kernel.Reversal
---@field roles table<mc.kernel.Array, mc.kernel.Role>
---@field uses table<mc.kernel.Array, mc.kernel.Use>
---@field active table<table, true> values and variables that depend on an array with a gradient
---@field homes table<mc.kernel.Statement, mc.kernel.Region>
---@field here mc.kernel.Region being undone
---@field again table<mc.kernel.Statement, mc.kernel.Statement> what stands for a forward value on the way back
---@field sums table<mc.kernel.Statement, any> of the gradients that reached a value in its own region
---@field stores table<table, mc.kernel.Variable> for the gradients of variables, and those from other regions
---@field of_routines table<mc.kernel.Statement, any[][]> the gradients of each routine's results
local Reversal = {}
Reversal.__index = Reversal

---@param value { type: mc.kernel.Type }
---@return mc.kernel.Type
local function gradient_type(value) return value.type == "float16" and "float32" or value.type end

---@param region mc.kernel.Region
function Reversal:find_active(region)
  local active = self.active
  repeat
    local changed = false
    ir.walk(region, function(s, home)
      self.homes[s] = home
      local depends = (kinds[s.op].reads and self.roles[s.array]) or (s.op == "get" and active[s.variable])
      for n = s.op == "with_slope" and 2 or 1, #s.args do depends = depends or active[s.args[n]] end
      if depends and s.op == "call" and not s.is_rounding then
        ir.refuse("%s: a gradient cannot follow a bitcast", s.place)
      end
      if depends and kinds[s.op].writes and s.array.is_shared then changed = blocks.activate(self, s) or changed end
      local key = s.op == "set" and s.variable or s
      local carries = kinds[s.op].has_results or s.op == "address" or (key.type and types.is_float(key.type))
      if depends and carries and not active[key] then
        active[key], changed = true, changed or s.op == "set"
      end
    end)
  until not changed
end

---@param value mc.kernel.Statement
---@return mc.kernel.Statement
function Reversal:value(value) return self.again[value] or value end

---@param key mc.kernel.Statement|mc.kernel.Variable
---@return mc.kernel.Variable
function Reversal:store(key)
  self.stores[key] = self.stores[key] or ir.variable(gradient_type(key), rawget(key, "size"))
  return self.stores[key]
end

---@param value mc.kernel.Statement
---@param gradient any
function Reversal:give(value, gradient)
  if not (gradient and self.active[value]) then return end
  gradient = cast(gradient, gradient_type(value))
  if self.homes[value] ~= self.here then return ir.set(self:store(value), ir.get(self:store(value)) + gradient) end
  self.sums[value] = self.sums[value] and self.sums[value] + gradient or gradient
end

---Reads an element of a gradient's variable, and leaves zero for the next round.
---@param variable mc.kernel.Variable
---@param index? mc.kernel.Statement
---@return mc.kernel.Statement
local function drain(variable, index)
  local held = ir.get(variable, index)
  ir.set(variable, cast(0, variable.type), index)
  return held
end

---@param value mc.kernel.Statement
---@return mc.kernel.Statement?
function Reversal:gradient(value)
  local sum, held = self.sums[value], self.stores[value] and drain(self.stores[value])
  return sum and held and sum + held or sum or held
end

---@param s mc.kernel.Statement an access
---@param last? mc.kernel.Statement
---@return mc.kernel.Statement[]
function Reversal:address(s, last)
  local args = {}
  for axis = 1, s.rank do args[axis] = self:value(s.args[axis]) end
  args[s.rank + 1] = last
  return args
end

---@param s mc.kernel.Statement an access
---@param array mc.kernel.Array
---@return mc.kernel.Statement
function Reversal:load(s, array)
  return ir.value("load", types.of_elements(array.dtype), self:address(s), { array = array, rank = s.rank })
end

---How each kind of statement is undone. `g` is the gradient of a value; one that has none is skipped.
---@type table<string, fun(r: mc.kernel.Reversal, s: mc.kernel.Statement, g: any, in_loop: boolean)>
local undo = setmetatable({}, { __index = blocks.undo })

function undo.cast(r, s, g) r:give(s.args[1], g) end

function undo.with_slope(r, s, g) r:give(s.args[2], g) end

function undo.result() ir.refuse("this call has no gradient; use mc.stop_gradient on its result") end

function undo.apply(r, s, g)
  local operands, wanted = {}, {}
  for n, arg in ipairs(s.args) do
    operands[n], wanted[n] = r:value(arg), r.active[arg]
    if arg.op == "constant" then
      operands[n] = arg.value == true and 1 or arg.value or 0
    elseif arg.type == "float16" then
      operands[n] = cast(operands[n], "float32")
    end
  end
  local gradients = backward(s.name, g, operands, r:value(s), wanted)
  for n, arg in ipairs(s.args) do r:give(arg, gradients[n]) end
end

function undo.get(r, s, g)
  local store, index = r:store(s.variable), r:value(s.args[1])
  ir.set(store, ir.get(store, index) + g, index)
end

function undo.set(r, s)
  if r.active[s.variable] then r:give(s.args[2], drain(r:store(s.variable), r:value(s.args[1]))) end
end

function undo.load(r, s, g)
  local array = r.roles[s.array].gradient
  local kind = types.of_elements(array.dtype)
  ir.value("atomic", kind, r:address(s, cast(g, kind)), { array = array, rank = s.rank, name = "add" })
end

function undo.store(r, s)
  local role, value = r.roles[s.array], s.args[#s.args]
  if s.overwritten then ir.add("store", r:address(s, r:value(s.overwritten)), { array = s.array, rank = s.rank }) end
  if not role then return end
  local g = r:load(s, role.gradient)
  if role.clears and s.op == "store" then
    ir.add("store", r:address(s, cast(0, g.type)), { array = role.gradient, rank = s.rank })
  end
  r:give(value, role.final and apply("where", apply("eq", r:value(value), r:load(s, role.final)), g, 0) or g)
end
undo.atomic = undo.store

function undo.part(r, s, g)
  local outputs = r.of_routines[s.args[1]] or {}
  r.of_routines[s.args[1]], outputs[s.output] = outputs, outputs[s.output] or {}
  outputs[s.output][s.index + 1] = g
end

function undo.routine(r, s)
  if not r.of_routines[s] then return end
  local g, x, y, wanted, firsts = {}, {}, {}, {}, { 0 }
  for n, shape in ipairs(s.inputs) do
    local elements = {}
    for place = 1, views.size(shape) do
      local arg = s.args[firsts[n] + place]
      elements[place], wanted[n] = r:value(arg), wanted[n] or r.active[arg]
    end
    x[n], firsts[n + 1] = views.new(shape, elements, s.works_in), firsts[n] + #elements
  end
  for n, shape in ipairs(s.outputs) do
    local results, given, gradients = {}, r.of_routines[s][n], {}
    for place, part in ipairs(s.results[n]) do
      results[place], gradients[place] = r:value(part), given and given[place] or 0
    end
    y[n], g[n] = views.new(shape, results, s.works_in), given and views.new(shape, gradients, s.works_in)
  end
  local gradients = matrix_rules[s.name](g, x, y, wanted)
  for n, shape in ipairs(s.inputs) do
    local spread = wanted[n] and gradients[n] and values.methods.broadcast(gradients[n], shape)
    for place, element in ipairs(spread and views.elements(spread) or {}) do
      r:give(s.args[firsts[n] + place], element)
    end
  end
end

undo["if"] = function(r, s, _, in_loop)
  local function side(region)
    return function() r:region(region, in_loop) end
  end
  ir.branch(r:value(s.args[1]), side(s.body), side(s.otherwise))
end

function undo.loop(r, s)
  local rounds, forward = r:value(s.rounds), s.body
  ir.repeat_times(rounds, function(back)
    r.again[s.iteration] = cast(apply("sub", scalars.plus(rounds, -1), back), "int")
    r:region(forward, true)
  end)
  ir.within(forward, ir.branch, s.done, function() ir.exit(s) end)
  s.op, s.body, s.iteration = "block", { { op = "loop", args = {}, body = forward, iteration = s.iteration } }, nil
end

---Brings back the values of a region that ran in some round of a loop.
---@param list mc.kernel.Statement[]
---@param forward mc.kernel.Region
function Reversal:recall(list, forward)
  local pushes = {}
  for _, s in ipairs(list) do
    if kinds[s.op].is_transient or (s.op == "load" and self.uses[s.array].is_written and not s.is_steady) then
      pushes[#pushes + 1] = ir.within(forward, ir.add, "push", { s })
    end
  end
  for n = #pushes, 1, -1 do
    local pushed = pushes[n].args[1]
    self.again[pushed] = ir.value("pop", pushed.type, {}, { partner = pushes[n] })
  end
  for _, s in ipairs(list) do
    if kinds[s.op].is_pure or (s.op == "load" and not self.again[s]) then
      self.again[s] = clone.statement(s, function(arg) return self:value(arg) end)
      table.insert(ir.unit.region, self.again[s])
    end
  end
end

---@param forward mc.kernel.Region
---@param in_loop boolean
function Reversal:region(forward, in_loop)
  local list = {}
  for n, s in ipairs(forward) do list[n] = s end
  if in_loop then self:recall(list, forward) end
  for n = #list, 1, -1 do
    local s = list[n]
    self.here, ir.unit.place = forward, s.place
    local g = s.type and self:gradient(s)
    if undo[s.op] and (g or not s.type or s.op == "atomic") then undo[s.op](self, s, g, in_loop) end
  end
end

---A routine's rule needs all of its results, also those that the kernel has no use for.
---@param region mc.kernel.Region
local function complete_routines(region)
  tidy.rewrite(region, function(s)
    if s.op ~= "routine" then return nil end
    local list = { s }
    s.results = {}
    for output, shape in ipairs(s.outputs) do
      s.results[output] = {}
      for index = 0, views.size(shape) - 1 do
        s.results[output][index + 1] = ir.within(list, ir.value, "part", s.works_in, { s },
          { output = output, index = index })
      end
    end
    return list
  end)
end

---Adds both ways to the compilation. The forward way still has all of its effects.
---@param region mc.kernel.Region
---@param uses table<mc.kernel.Array, mc.kernel.Use>
---@param roles table<mc.kernel.Array, mc.kernel.Role>
return function(region, uses, roles)
  local r = setmetatable({
    roles = setmetatable({}, { __index = roles }), uses = uses, active = {}, homes = {}, again = {}, sums = {},
    stores = {}, of_routines = {},
  }, Reversal)
  local has_blocks = ir.unit.options.block ~= nil
  if has_blocks then blocks.refuse_disorder(region) end
  lower_exits(clone.region(region))
  complete_routines(ir.unit.region)
  r:find_active(ir.unit.region)
  if has_blocks then return blocks.reverse(r, ir.unit.region) end
  r:region(ir.unit.region, false)
end
