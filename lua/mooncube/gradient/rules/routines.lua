---Puts the matrix routines on the tape.
local algebra = require "mooncube.gradient.matrices.algebra"
local align = require "mooncube.gradient.matrices.alignment"
local doubts = require "mooncube.gradient.doubts"
local ffi = require "ffi"
local native = require "mooncube.core.native"
local routine = require "mooncube.matrix.routine"
local rules = require "mooncube.gradient.matrices"
local tape = require "mooncube.gradient.tape"

local C = native.C

---@param arrays table<integer, mc.Array>
---@param dtype mc.Dtype
---@return table<integer, mc.Array>
local function converted(arrays, dtype)
  local list = {}
  for n, a in pairs(arrays) do list[n] = a.dtype == dtype and a or a:astype(dtype) end
  return list
end

---@param name string
---@return mc.Recipe
local function recipe_of(name)
  local recipe = {}
  function recipe.rule(g, x, y, wanted)
    local is_rounded = y[1].dtype == "float16"
    local dtype = is_rounded and "float32" or y[1].dtype
    x = converted(x, dtype)
    return rules[name](converted(g, dtype), x, is_rounded and { algebra.run(name, unpack(x)) } or y, wanted)
  end
  function recipe.again(x, y)
    if align[name] then return align[name](y, algebra.run(name, unpack(x))) end
    return algebra.run(name, unpack(x))
  end
  return recipe
end

local recipes = {}

native.when_tracked[C.mc_routine_apply] = function(operation, number, inputs, settings, outputs)
  local name = ffi.string(C.mc_routine_describe(number).name)
  local row = routine.rows[name]
  recipes[name] = recipes[name] or recipe_of(name)
  if doubts.CAUSES[name] then tape.expect_doubts(tape.listed(inputs, #row.cores)) end
  tape.record_by(recipes[name], tape.listed(inputs, #row.cores), function(x)
    native.call(operation, C.mc_routine_apply, number, tape.pointers(x), settings, outputs)
    return unpack(tape.listed(outputs, row.outputs))
  end)
end
