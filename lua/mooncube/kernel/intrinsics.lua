---Calls of intrinsics in a kernel, and the library's own kernel code, which makes them. See array/intrinsic.lua.
local Frame = require "mooncube.kernel.frame"
local errors = require "mooncube.core.errors"
local inputs = require "mooncube.kernel.inputs"
local intrinsic = require "mooncube.array.intrinsic"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local lists = require "mooncube.kernel.lists"
local native = require "mooncube.core.native"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local tables = require "mooncube.kernel.tables"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local intrinsics = {}

local COST_OF_CALL, COST_OF_STEP = 1000, 20

---An iterator that has been started.
---@class mc.kernel.Cursor
---@field definition mc.Intrinsic
---@field variant integer
local Cursor = { show = function() return "an iterator" end }

---@param value any
---@return boolean
function intrinsics.is_cursor(value) return type(value) == "table" and getmetatable(value) == Cursor end

---@param context_of function
---@param object any
---@return table
local function take_context(context_of, object)
  object = optional.value(object)
  local refusal = "expected an object from outside the kernel, such as a volume, got %s"
  if lists.is_pick(object) then lists.refuse_unlike(object.members, refusal, ir.show(object)) end
  if getmetatable(object) ~= inputs.Outside then ir.refuse(refusal, ir.show(object)) end
  return ir.unit.inputs:get("derived", object.input, context_of)
end

---@param context table
---@return mc.kernel.Statement[]
local function context_words(context)
  local words, array = {}, nil ---@type mc.kernel.Statement[], any
  local function add_address(axis)
    words[#words + 1] = ir.value("address", "int", {}, { array = array, rank = 0, axis = axis })
  end
  for n = 1, tables.length(context) do
    local entry = tables.get(context, n)
    if views.is_view(entry) then
      array = entry.array
      add_address()
    elseif entry == "strides" then
      for axis = 1, #array.extents do add_address(axis) end
    else
      words[#words + 1] = scalars.cast(entry, not scalars.type(entry):find("int64") and "float64" or nil)
    end
  end
  return words
end

---@param op "result"|"item"
---@param statement mc.kernel.Statement
---@param definition mc.Intrinsic
---@return mc.kernel.List
local function take_results(op, statement, definition)
  local results = { n = #definition.results }
  for n, kind in ipairs(definition.results) do
    results[n] = ir.value(op, kind == "real" and "float64" or "int", { statement }, { index = n - 1 })
    if kind == "index" then results[n] = scalars.cast(results[n], "whole") end
  end
  return results
end

---@return boolean
local function is_recording() return native.is_recording end

---Gives the results the derivatives of the model. Its own values are never used, so they need not be finite.
---@param definition mc.Intrinsic
---@param arguments mc.kernel.List the object and the operands, to which this adds
---@param results mc.kernel.List
local function follow_model(definition, arguments, results)
  local unit, options = ir.unit, ir.unit.options
  for n, result in ipairs(results) do arguments[arguments.n + n] = scalars.with_slope_of(result, 0) end
  arguments.n = arguments.n + results.n
  unit.options = setmetatable({ check_floats = false }, { __index = options })
  local finished, modelled = pcall(unit.call, unit.inputs:library_function(definition.model), arguments)
  unit.options = options
  if not finished then error(modelled, 0) end
  for n, result in ipairs(results) do
    local model = modelled[n]
    if optional.is(model) then model = scalars.apply("where", model.present, model.value, 0) end
    results[n] = scalars.with_slope_of(result, views.unwrap(model) or 0)
  end
end

---@param definition mc.Intrinsic
---@param arguments mc.kernel.List
---@return mc.kernel.List
local function call(definition, arguments)
  local context = take_context(definition.context, arguments[1])
  local args, variant = context_words(context), ir.unit.inputs:get("field", context.input, "variant", "constant") or 0
  local fields = { definition = definition, variant = variant, words = #args }
  for n = 2, arguments.n do
    local operand = views.unwrap(optional.value(arguments[n]))
    local kind = scalars.type(operand)
    if not kind or kind == "bool" then ir.refuse("expected a number, got %s", ir.show(operand)) end
    arguments[n] = scalars.cast(operand, "float64")
    args[#args + 1] = arguments[n]
  end
  if definition.iterates then
    fields.cursor = setmetatable({ definition = definition, variant = variant }, Cursor)
    return Frame.pack(ir.add("start", args, fields).cursor)
  end
  fields.cost = definition.cost or COST_OF_CALL
  local results = take_results("result", ir.add("intrinsic", args, fields), definition)
  if definition.model and ir.unit.inputs:get("derived", nil, is_recording) then
    follow_model(definition, arguments, results)
  end
  return results
end

---@param cursor mc.kernel.Cursor
---@return mc.kernel.List
local function advance(cursor)
  local definition = cursor.definition
  local found = ir.value("advance", "bool", {}, { cursor = cursor, cost = definition.cost or COST_OF_STEP })
  local results = take_results("item", found, definition)
  results[1] = optional.new(found, results[1])
  return results
end

---What the library's kernel code calls, and the compiler cannot translate.
---@type table<function, function>
local HELPERS = {
  [errors.show] = ir.show,
  [errors.raise] = function(operation, format, ...) ir.refuse("%s: " .. format, operation, ...) end,
  [errors.unknown] = function(operation, what, name, known)
    errors.unknown(operation, what, name, tables.plain(known))
  end,
  [intrinsic.coordinates] = function(operation, point)
    point = tables.plain(optional.value(point))
    local vector = (views.is_view(point) or type(point) == "table" and #point > 0) and values.as_view(point) or nil
    if not (vector and #vector.dimensions == 1 and views.is_small(vector) and views.shape(vector)[1] == 3) then
      ir.refuse("%s: expected a vector of 3, got %s", operation, ir.show(vector or point))
    end
    return unpack(views.elements(vector --[[@as mc.kernel.View]]))
  end,
}

---@param callee any
---@param arguments mc.kernel.List
---@return mc.kernel.List? results nil if it is none of this file's business
function intrinsics.call(callee, arguments)
  if intrinsics.is_cursor(callee) then return advance(callee) end
  if intrinsic.definitions[callee] then return call(intrinsic.definitions[callee], arguments) end
  if intrinsic.contexts[callee] then return Frame.pack(take_context(callee, arguments[1])) end
  return HELPERS[callee] and Frame.pack(HELPERS[callee](unpack(arguments, 1, arguments.n)))
end

---The kernel code to compile for a call of one of the library's functions: its stand-in, or a helper of a stand-in.
---@param fn function
---@param is_builtin boolean whether the compiler knows it by name
---@return mc.kernel.Closure?
function intrinsics.code_for(fn, is_builtin)
  local is_helper = ir.unit.frame.closure.is_library and not is_builtin
  local code = intrinsic.in_kernels[fn] or is_helper and fn
  return code and ir.unit.inputs:library_function(code) or nil
end

---An intrinsic may read any element of its arrays, so every write to one would be a race.
---@param region mc.kernel.Region
function intrinsics.refuse_writes(region)
  local written = {}
  ir.walk(region, function(s)
    if kinds[s.op].writes then written[s.array] = true end
  end)
  ir.walk(region, function(s)
    if s.op ~= "address" or not written[s.array] then return end
    ir.unit.place = s.place
    ir.refuse("this call reads an array that the kernel also writes to; write to a second array")
  end)
end

return intrinsics
