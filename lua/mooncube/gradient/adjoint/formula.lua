---A lazy array as a short formula of stored ones. A sweep computes that wherever it would load an element, so the
---gradient that a squared or weighted loss sends back is never stored.
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local ir = require "mooncube.kernel.ir"
local native = require "mooncube.core.native"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"

local C = native.C

---An operation on other terms, or else a number or an array that the launch passes.
---@class mc.kernel.Term
---@field key string equal for terms that compile alike
---@field name? string of the operation
---@field input? string
---@field number? number
---@field varies? boolean[] along each axis of an array
---@field [integer] mc.kernel.Term

local formula = {}

local MOST_TERMS = 12
local CHEAP = { add = true, sub = true, mul = true, mul_or_zero = true, neg = true, sign = true }

local step = ffi.new("mc_last_step") --[[@as any]]
local Handles = ffi.typeof("mc_array *[3]")

---@param a mc.Array
---@param input string
---@return mc.kernel.Term
local function array_term(a, input)
  local info, term = handle.describe("grad", a), { input = input, key = input .. ":", varies = {} }
  for axis = 1, info.shape.ndim do
    term.varies[axis] = info.strides[axis - 1] ~= 0
    term.key = term.key .. (term.varies[axis] and "1" or "0")
  end
  return term
end

---A stencil repeats each operation many times, so what a known factor makes needless is left out.
---@param name string
---@param term mc.kernel.Term with its operands
---@return mc.kernel.Term
local function operation_term(name, term)
  if name == "mul_or_zero" and (term[1].number or 0) ~= 0 then name = "mul" end
  if name == "mul" and term[1].number == 1 then return term[2] end
  local keys = {}
  for n, operand in ipairs(term) do keys[n] = operand.key end
  term.name, term.key = name, ("%s(%s)"):format(name, table.concat(keys, ", "))
  return term
end

---@param lazy mc.Array
---@param prefix any for the names of inputs
---@param found table<any, any> gains their values
---@param opened mc.Array[] gains the handles that are made, which the caller frees after the launch
---@return mc.kernel.Term? # nil if it is stored, or better stored
function formula.of(lazy, prefix, found, opened)
  local count = 0
  local function open(value)
    count = count + 1
    if count > MOST_TERMS then return nil end
    local input = ("%s term %d"):format(prefix, count)
    found[input] = value
    if type(value) == "number" then return { input = input, key = input, number = value } end
    local operands = { handle.new(), handle.new(), handle.new() }
    for _, operand in ipairs(operands) do opened[#opened + 1] = operand end
    native.call("grad", C.mc_find_last_step, value, step, Handles(operands))
    if step.making == C.MC_MADE_OTHERWISE then return nil end
    if step.making == C.MC_MADE_ALREADY then return array_term(value, input) end

    local name, arity, term = step.op >= 0 and ffi.string(C.mc_op_describe(step.op).name), step.arity, {}
    if name and not CHEAP[name] then return nil end
    for n = 1, arity do operands[n] = step.is_number[n - 1] and step.numbers[n - 1] or operands[n] end
    for n = 1, arity do
      term[n] = open(operands[n])
      if not term[n] then return nil end
    end
    return name and operation_term(name, term) or term[1]
  end
  local term = open(lazy)
  return term and not rawequal(found[term.input], lazy) and term or nil
end

---@param term mc.kernel.Term
---@param load mc.kernel.Statement
---@param arrays table<string, mc.kernel.Array> of the terms so far
---@return mc.kernel.Statement
local function compute(term, load, arrays)
  local args, input = {}, term.input --[[@as string]]
  if term.number then return scalars.cast(ir.free_value("word", "float64", { input = input }), load.type) end
  if term.name then
    for n, operand in ipairs(term) do args[n] = compute(operand, load, arrays) end
    return scalars.cast(scalars.apply(term.name, unpack(args)))
  end
  arrays[input] = arrays[input] or { input = input, dtype = load.array.dtype, extents = load.array.extents }
  for axis, varies in ipairs(term.varies) do args[axis] = varies and load.args[axis] or scalars.cast(0, "int") end
  return ir.value("load", load.type, args, { array = arrays[input], rank = load.rank })
end

---Rewrites the loads of the compilation.
---@param terms table<mc.kernel.Array, mc.kernel.Term>
function formula.replace_loads(terms)
  local arrays, values = {}, {}
  tidy.rewrite(ir.unit.region, function(s)
    if not terms[s.array] then return nil end
    local list = {}
    values[s] = ir.within(list, compute, terms[s.array], s, arrays)
    return list
  end)
  ir.walk(ir.unit.region, function(s)
    for n, arg in ipairs(s.args) do s.args[n] = values[arg] or arg end
  end)
end

return formula
