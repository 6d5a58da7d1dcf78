---Matrix routines in a kernel. The array functions in mooncube.matrix run as they are, and end here.
local check = require "mooncube.core.check"
local ffi = require "ffi"
local ir = require "mooncube.kernel.ir"
local native = require "mooncube.core.native"
local routine = require "mooncube.matrix.routine"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local C = native.C

---Stands in for functions of `mooncube.matrix.routine`.
local tracer = {}

---@param _ string
---@param ... any
---@return any ...
function tracer.operands(_, ...)
  local operands, count = { ... }, select("#", ...)
  for n = 1, count do
    local value = values.operand(operands[n])
    local kind = scalars.type(value)
    operands[n] = kind and scalars.cast(value, kind) or value
  end
  return unpack(operands, 1, count)
end

---@param like any
---@param nested table|number
---@param dtype? string
---@return any
function tracer.constant(like, nested, dtype) return values.methods.astype(nested, dtype or like.dtype) end

---@param operation string
---@param name string
---@param operands mc.kernel.View[]
---@param kind mc.kernel.Type
---@return any plan a C `mc_routine_plan`
local function plan_for(operation, name, operands, kind)
  local shapes, plan = ffi.new("mc_shape[3]"), ffi.new("mc_routine_plan") --[[@as any]]
  local dtype = check.dtype(operation, types.stored(kind, "float64"))
  for n, operand in ipairs(operands) do shapes[n - 1] = check.shape(operation, views.shape(operand)) end
  native.check(operation, C.mc_routine_check(routine.rows[name].number, shapes, ffi.new("mc_dtype[3]", dtype), plan))
  if plan.m * plan.n * plan.k == 0 then ir.refuse("%s takes no empty vectors or matrices in a kernel", operation) end
  return plan
end

---@param shape any a C `mc_shape`
---@param first integer
---@return integer[]
local function extents_from(shape, first)
  local extents = {}
  for axis = first, shape.ndim - 1 do extents[#extents + 1] = tonumber(shape.extent[axis]) end
  return extents
end

local WORKING_TYPES = { whole = "float64", int = "uint64", int64 = "uint64", float16 = "float32" }
local SHOWN_OPERANDS = 16

---One check covers every element, since a check for each would take the compiler minutes.
---@param statement mc.kernel.Statement
---@param given mc.kernel.Statement[]
local function check_floats(statement, given)
  local worst, args = given[#given], statement.args ---@type mc.kernel.Scalar, mc.kernel.Statement[]
  for n = #given - 1, 1, -1 do worst = scalars.apply("where", scalars.apply("isfinite", given[n]), worst, given[n]) end
  local name, rest, verb = statement.name, #args > SHOWN_OPERANDS and ", ..." or "", #given > 1 and "holds" or "is"
  scalars.check(scalars.apply("isfinite", worst), function(value, ...)
    local shown = { ... }
    for n, operand in ipairs(shown) do shown[n] = tostring(operand) end
    return ("%s(%s%s) %s %s"):format(name, table.concat(shown, ", "), rest, verb, value)
  end, worst, unpack(args, 1, math.min(#args, SHOWN_OPERANDS)))
end

---One problem.
---@param statement mc.kernel.Statement
---@param results mc.kernel.Statement[][] the elements of each output, which it adds to
---@param kind mc.kernel.Type
local function take_results(statement, results, kind)
  local given = {}
  for output, shape in ipairs(statement.outputs) do
    for index = 0, views.size(shape) - 1 do
      local part = ir.value("part", statement.works_in, { statement }, { output = output, index = index })
      given[#given + 1] = scalars.cast(part, kind)
      table.insert(results[output], given[#given])
    end
  end
  if ir.unit.options.check_floats and types.is_float(kind) then check_floats(statement, given) end
end

---@param operation string
---@param name string
---@param options mc.RoutineOptions?
---@param ... any
---@return any ...
function tracer.run(operation, name, options, ...)
  local operands, kind = { ... }, "whole"
  for n, operand in ipairs(operands) do
    operands[n] = values.as_view(operand)
    kind = types.join(kind, views.type(operands[n])) or types.join(kind, "int") or kind
  end
  local plan = plan_for(operation, name, operands, kind)
  if plan.dtype >= C.MC_FLOAT16 and not types.is_float(kind) then kind = "number" end
  local batch, inputs, outputs, results = extents_from(plan.batch, 0), {}, {}, {}
  for n, operand in ipairs(operands) do
    local shape = views.shape(operand)
    inputs[n] = { unpack(shape, #shape - routine.rows[name].cores[n] + 1) }
    shape = { unpack(batch) }
    for _, extent in ipairs(inputs[n]) do shape[#shape + 1] = extent end
    operands[n] = values.methods.broadcast(operand, shape)
  end
  for n = 1, plan.output_count do outputs[n], results[n] = extents_from(plan.outputs[n - 1], #batch), {} end

  local works_in = WORKING_TYPES[kind] or kind
  views.each(batch, function(offsets)
    local args = {}
    for _, operand in ipairs(operands) do
      for _, element in ipairs(views.elements(views.at(operand, offsets))) do
        args[#args + 1] = scalars.cast(element, works_in)
      end
    end
    local extents = { tonumber(plan.m), tonumber(plan.n), tonumber(plan.k) }
    local fields = { name = name, extents = extents, inputs = inputs, outputs = outputs, works_in = works_in }
    fields.can_fail = plan.can_fail
    local statement = ir.add("routine", args, fields)
    if plan.can_fail and not (options and options.zero_if_singular) then
      local fault = name == "cholesky" and "not positive definite" or "singular"
      local function describe() return ("%s: the matrix is %s"):format(operation, fault) end
      scalars.check(ir.value("solved", "bool", { statement }), describe)
    end
    take_results(statement, results, kind)
  end)
  for n, elements in ipairs(results) do
    results[n] = views.new(extents_from(plan.outputs[n - 1], 0), elements, kind)
  end
  return unpack(results)
end

return tracer
