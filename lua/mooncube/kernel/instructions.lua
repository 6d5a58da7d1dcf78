---What each instruction does to the state, and the condition of each test. translate.lua has calls and jumps.
local components = require "mooncube.array.components"
local demands = require "mooncube.kernel.demands"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local lists = require "mooncube.kernel.lists"
local maths = require "mooncube.kernel.builtins.maths"
local metamethods = require "mooncube.kernel.metamethods"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local swaps = require "mooncube.kernel.analysis.swaps"
local tables = require "mooncube.kernel.tables"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local apply, methods = scalars.apply, values.methods

---@type table<string, fun(frame: mc.kernel.Frame, i: mc.kernel.Instruction)>
local run = {}
---@type table<string, fun(frame: mc.kernel.Frame, i: mc.kernel.Instruction): mc.kernel.Scalar>
local tests = {}

local PRIMITIVES = { [1] = false, [2] = true }

---Where an operand comes from, by the letter in its instruction's name.
---@type table<string, fun(frame: mc.kernel.Frame, operand: integer): any>
local SOURCES = {
  V = function(frame, slot) return frame:read(slot) end,
  N = function(frame, index) return frame.prototype.numbers[index] end,
  S = function(frame, index) return frame.prototype.objects[index] end,
  P = function(_, code) return PRIMITIVES[code] end,
  B = function(_, byte) return byte end,
}

for op, letter in pairs({ MOV = "V", KNUM = "N", KSTR = "S", KCDATA = "S", KPRI = "P" }) do
  run[op] = function(frame, i) frame:write(i.a, SOURCES[letter](frame, i.d)) end
end
function run.KSHORT(frame, i) frame:write(i.a, i.d >= 0x8000 and i.d - 0x10000 or i.d) end
function run.KNIL(frame, i) frame:write_list(i.a, i.d - i.a + 1, { n = 0 }) end
function run.VARG(frame, i) frame:write_list(i.a, i.b - 1, frame.varargs) end

function run.UGET(frame, i) frame:write(i.a, frame:read_upvalue(i.d)) end
for letter in ("VSNP"):gmatch(".") do
  run["USET" .. letter] = function(frame, i) frame:write_upvalue(i.a, SOURCES[letter](frame, i.d)) end
end
function run.UCLO(frame, i) frame:close_upvalues(i.a) end
function run.FNEW(frame, i) frame:write(i.a, frame:make_closure(frame.prototype.objects[i.d])) end

function run.GGET(frame, i)
  local name = frame.prototype.objects[i.d]
  frame:write(i.a, ir.unit.inputs:get("global", frame.closure.input, name))
  if frame:read(i.a) == nil then ir.unit.missing = { name = name, place = ir.unit.place } end
end

function run.GSET(frame, i)
  local name = frame.prototype.objects[i.d]
  ir.refuse('a kernel cannot assign to the global "%s"; make it local, or write to an array', name)
end

local STRINGS = "a kernel has no strings, but for constants given to print and mc.printf; use numbers"

---Calls the metamethod of the first operand that has one. An array on the left takes the other as a vector instead.
---@param event string
---@param a any
---@param b any
---@return boolean has_one
---@return any result
local function overloaded(event, a, b)
  local handler = metamethods.find(a, event) or not views.is_view(a) and metamethods.find(b, event)
  if not handler then return false, nil end
  return true, metamethods.call(handler, optional.value(a), optional.value(b))
end

function run.CAT(frame, i)
  for slot = i.c - 1, i.b, -1 do
    local has_one, result = overloaded("__concat", frame:read(slot), frame:read(slot + 1))
    if not has_one then ir.refuse("cannot concatenate: " .. STRINGS) end
    frame:write(slot, result)
  end
  frame:write(i.a, frame:read(i.b))
end

---@param frame mc.kernel.Frame
---@param slot integer
---@param verb string
local function refuse_value(frame, slot, verb)
  local value, missing = frame:use(slot), ir.unit.missing
  if type(value) == "string" then ir.refuse("cannot %s %s: " .. STRINGS, verb, ir.show(value)) end
  local hint = ""
  if value == nil and missing and missing.place == ir.unit.place then
    hint = ('; there is no global "%s"'):format(missing.name)
  end
  if tables.is_table(value) then hint = " with no metamethod for that; give it one, or use mc.vec" end
  ir.refuse("cannot %s %s, which is %s%s", verb, frame:name_of(slot), ir.show(value), hint)
end

---@param frame mc.kernel.Frame
---@param slot integer
---@param verb string
---@param beside_view? boolean whether a table may stand for a vector
---@return any
local function numeric(frame, slot, verb, beside_view)
  local value = views.unwrap(frame:use(slot))
  if beside_view and tables.is_table(value) then return tables.plain(value) end
  local kind = views.is_view(value) and views.type(value) or scalars.type(value)
  if not kind or (kind == "bool" and not views.is_view(value)) then refuse_value(frame, slot, verb) end
  return value
end

for name, operation in pairs({
  ADD = methods.add, SUB = methods.sub, MUL = methods.mul, DIV = methods.div,
  MOD = function(a, b) return values.map(scalars.remainder, a, b) end, POW = methods.pow,
}) do
  local verb = "do arithmetic on"
  run[name == "POW" and name or name .. "VV"] = function(frame, i)
    local has_view = views.is_view(frame:read(i.b)) or views.is_view(frame:read(i.c))
    frame:write(i.a, operation(numeric(frame, i.b, verb, has_view), numeric(frame, i.c, verb, has_view)))
  end
  run[name .. "VN"] = function(frame, i)
    frame:write(i.a, operation(numeric(frame, i.b, verb), SOURCES.N(frame, i.c)))
  end
  run[name .. "NV"] = function(frame, i)
    frame:write(i.a, operation(SOURCES.N(frame, i.c), numeric(frame, i.b, verb)))
  end
end
function run.UNM(frame, i) frame:write(i.a, methods.neg(numeric(frame, i.d, "negate"))) end

---Lets an instruction try a metamethod first.
---@param op string
---@param event string
---@param operands fun(frame: mc.kernel.Frame, i: mc.kernel.Instruction): any, any
local function overload(op, event, operands)
  local plain = run[op]
  run[op] = function(frame, i)
    local has_one, result = overloaded(event, operands(frame, i))
    if has_one then frame:write(i.a, result) else plain(frame, i) end
  end
end

for _, name in ipairs({ "ADD", "SUB", "MUL", "DIV", "MOD", "POW" }) do
  local event, on_slots = "__" .. name:lower(), name == "POW" and name or name .. "VV"
  overload(on_slots, event, function(frame, i) return frame:read(i.b), frame:read(i.c) end)
  overload(name .. "VN", event, function(frame, i) return frame:read(i.b), SOURCES.N(frame, i.c) end)
  overload(name .. "NV", event, function(frame, i) return SOURCES.N(frame, i.c), frame:read(i.b) end)
end

---@param frame mc.kernel.Frame
---@param i mc.kernel.Instruction
---@return any
---@return any
local function twice(frame, i) return frame:read(i.d), frame:read(i.d) end

overload("UNM", "__unm", twice)

---The operators `~ & | << >> ~>>` are shorthand for `bit`'s functions.
local BITWISE = "do a bit operation on"
function run.BNOT(frame, i) frame:write(i.a, maths["bit.bnot"](numeric(frame, i.d, BITWISE))) end
for op, name in pairs({
  BAND = "band", BOR = "bor", BXOR = "bxor", BSHL = "lshift", BSHR = "rshift", BSAR = "arshift",
}) do
  run[op] = function(frame, i)
    frame:write(i.a, maths["bit." .. name](numeric(frame, i.b, BITWISE), numeric(frame, i.c, BITWISE)))
  end
end

---@param value any
---@return mc.kernel.Scalar
local function truth(value)
  if optional.is(value) then
    local inner = truth(value.value)
    return inner == true and value.present or apply("logical_and", value.present, inner)
  end
  if views.is_view(value) and views.type(value) == "bool" then
    if #value.dimensions > 0 then ir.refuse("%s is always true; use any, all or where", ir.show(value)) end
    return views.unwrap(value)
  end
  return scalars.type(value) == "bool" and value or (value ~= nil and value ~= false)
end

function run.NOT(frame, i) frame:write(i.a, apply("logical_not", truth(frame:read(i.d)))) end
function tests.IST(frame, i) return truth(frame:read(i.d)) end
function tests.ITERL(frame, i)
  local value = frame:read(i.a)
  return optional.is(value) and value.present or value ~= nil
end

---@param frame mc.kernel.Frame
---@param slot integer
---@param instead string
---@return mc.kernel.Scalar
local function comparable(frame, slot, instead)
  local value = numeric(frame, slot, "compare")
  if views.is_view(value) then ir.refuse("cannot give one boolean for %s; use %s", ir.show(value), instead) end
  return value
end

---Lua compares two tables by a metamethod only if both have the same one.
---@param event string
---@param a any
---@param b any
---@return mc.kernel.Scalar? nil if they have not
local function compared(event, a, b)
  local handler, other = metamethods.find(a, event), metamethods.find(b, event)
  if not (handler and other) then return nil end
  local are_outside = inputs.is_outside(handler) and inputs.is_outside(other)
  if not (rawequal(handler, other) or are_outside and ir.unit.inputs:get("same", handler.input, other.input)) then
    return nil
  end
  return truth(metamethods.call(handler, optional.value(a), optional.value(b)))
end

for op, name in pairs({ ISLT = "lt", ISLE = "le" }) do
  tests[op] = function(frame, i)
    local a, b = frame:read(i.a), frame:read(i.d)
    local holds = compared("__" .. name, a, b)
    if holds ~= nil then return holds end
    if name == "le" then holds = compared("__lt", b, a) end
    if holds ~= nil then return apply("logical_not", holds) end
    return apply(name, comparable(frame, i.a, name), comparable(frame, i.d, name))
  end
end

---@param a any
---@param b any
---@return mc.kernel.Scalar
local function equal(a, b)
  if optional.is(b) then a, b = b, a end
  if optional.is(a) and metamethods.find(a, "__eq") and metamethods.find(b, "__eq") then
    ir.refuse("a table that may be nil cannot be compared by __eq; test for nil in a function of your own")
  end
  if optional.is(a) then return apply("where", a.present, equal(a.value, b), equal(nil, b)) end
  a, b = views.unwrap(a), views.unwrap(b)
  local first, second = scalars.type(a), scalars.type(b)
  if first and second then return types.join(first, second) ~= nil and apply("eq", a, b) end
  if a ~= nil and b ~= nil and (views.is_view(a) or views.is_view(b)) then
    ir.refuse("== cannot give one boolean for vectors or matrices; use mc.eq(a, b):all()")
  end
  if inputs.is_outside(a) and inputs.is_outside(b) then return ir.unit.inputs:get("same", a.input, b.input) end
  if rawequal(a, b) or not (tables.is_table(a) and tables.is_table(b)) then return rawequal(a, b) end
  local holds = compared("__eq", a, b)
  if holds ~= nil then return holds end
  local is_picked = lists.is_pick(a) or lists.is_pick(b) or a.is_picked or b.is_picked
  if is_picked or (a.shares and b.shares) then
    ir.refuse("whether these tables are the same depends on a branch, a loop or an index; compare their fields")
  end
  return false
end

for letter in ("VSNP"):gmatch(".") do
  tests["ISEQ" .. letter] = function(frame, i) return equal(frame:read(i.a), SOURCES[letter](frame, i.d)) end
end

---@param extent mc.kernel.Integer
---@return mc.kernel.Integer
local function as_whole(extent) return type(extent) == "number" and extent or scalars.cast(extent, "whole") end

function run.LEN(frame, i)
  local value = frame:use(i.d)
  if tables.is_table(value) then
    local may_vary = not tables.is_made(value) and lists.is_rolled(value)
    return frame:write(i.a, may_vary and lists.length(value) or tables.length(value))
  end
  if not views.is_view(value) or #value.dimensions == 0 then refuse_value(frame, i.d, "take the length of") end
  frame:write(i.a, as_whole(value.dimensions[1].extent))
end

if metamethods.ARE_EXTENDED then overload("LEN", "__len", twice) end

function run.TNEW(frame, i) frame:write(i.a, tables.new({})) end

function run.TDUP(frame, i)
  local fields = {}
  for key, value in pairs(frame.prototype.objects[i.d]) do fields[key] = value end
  tables.literals[fields] = frame.prototype.objects[i.d]
  frame:write(i.a, tables.new(fields))
end

---@type table<string, fun(view: mc.kernel.View): any>
local VIEW_FIELDS = {
  ndim = function(view) return #view.dimensions end,
  shape = function(view)
    local extents = {}
    for axis, dimension in ipairs(view.dimensions) do extents[axis] = as_whole(dimension.extent) end
    return tables.new(extents)
  end,
  size = function(view)
    local size = 1 ---@type mc.kernel.Integer
    for _, dimension in ipairs(view.dimensions) do size = scalars.times(as_whole(dimension.extent), size) end
    return size
  end,
  dtype = function(view)
    local kind = views.type(view)
    return view.array and view.array.dtype or kind == "float16" and kind or types.stored(kind, ir.unit.options.number)
  end,
}

---@param view mc.kernel.View
---@param key any
---@return mc.kernel.View
local function part_of(view, key)
  if not components.PLACES[key] then return views.index(view, key) end
  local dimensions = view.dimensions
  local last = dimensions[#dimensions]
  local fault = components.fault(key, last and demands.constant(last.extent, "the length of a vector"))
  if fault then ir.refuse("%s %s", ir.show(view), fault) end
  local turned = views.derive(view, view.origin, { last, unpack(dimensions, 1, #dimensions - 1) })
  return views.index(turned, components.PLACES[key])
end

---@param frame mc.kernel.Frame
---@param i mc.kernel.Instruction
---@param key any
---@return any
local function index(frame, i, key)
  key = views.unwrap(key)
  local value, handler = metamethods.follow(frame:use(i.b), key, "__index")
  if handler then return metamethods.call(handler, value, key) end
  if tables.is_table(value) then return tables.get(value, key) end
  if type(value) == "table" and inputs.libraries[value] then
    return ir.unit.inputs:from_library(value, demands.constant(key, "this key"))
  end
  local is_view = views.is_view(value)
  if type(key) == "string" and (ir.is_value(value) or is_view and not components.PLACES[key]) then
    if VIEW_FIELDS[key] and is_view then return VIEW_FIELDS[key](value) end
    return handle.methods[key] or errors.unknown("array", "method or field", key, handle.methods, VIEW_FIELDS)
  end
  if not is_view then refuse_value(frame, i.b, "index") end
  return views.unwrap(part_of(value, key))
end

---@param frame mc.kernel.Frame
---@param i mc.kernel.Instruction
---@param key any
local function store(frame, i, key)
  key = views.unwrap(key)
  local target, handler = metamethods.follow(frame:use(i.b), key, "__newindex")
  if handler then return metamethods.call(handler, target, key, frame:read(i.a)) end
  if tables.is_table(target) then return tables.set(target, key, frame:read(i.a)) end
  if not views.is_view(target) then refuse_value(frame, i.b, "assign to a field of") end
  local value = frame:use(i.a)
  local can_store = scalars.type(value) or views.is_view(value) or tables.is_table(value)
  if not can_store then refuse_value(frame, i.a, "store") end
  local part = part_of(target, key)
  swaps.check(frame, part, value)
  methods.assign(part, tables.plain(value))
end

for letter in ("VSB"):gmatch(".") do
  local function key(frame, i) return letter == "V" and frame:use(i.c) or SOURCES[letter](frame, i.c) end
  run["TGET" .. letter] = function(frame, i) frame:write(i.a, index(frame, i, key(frame, i))) end
  run["TSET" .. letter] = function(frame, i) store(frame, i, key(frame, i)) end
end

---The first index is in the low half of a number's bits.
function run.TSETM(frame, i)
  local first = frame.prototype.numbers[i.d] % 2 ^ 32
  for n = 1, frame.results.n do tables.set(frame:read(i.a - 1), first + n - 1, frame.results[n]) end
end

---The last integer that a counter may reach; NaN lets it reach none.
---@param limit mc.kernel.Scalar
---@param sign integer of the step
---@return mc.kernel.Scalar
local function integer_limit(limit, sign)
  if not types.is_float(scalars.type(limit)) then return limit end
  if type(limit) ~= "number" then limit = scalars.cast(limit, "float64") end
  limit = scalars.bounded(apply("floor", sign > 0 and limit or apply("neg", limit)))
  return scalars.times(type(limit) == "number" and limit or scalars.cast(limit, "int"), sign)
end

local FARTHEST_START = 2 ^ 52

---A counter is a Lua number, even if an integer array says where it starts.
---@param value mc.kernel.Scalar an integer
---@return mc.kernel.Scalar
local function as_count(value)
  if scalars.type(value) == "whole" then return value end
  if type(value) == "cdata" then return tonumber(value) --[[@as number]] end
  ---@cast value mc.kernel.Statement
  if not (value.op == "load" and not value.array.dtype:find("64")) and ir.unit.options.checked then
    scalars.check(apply("le", apply("abs", scalars.cast(value, "float64")), FARTHEST_START), function(number)
      return ("a loop cannot count from or by %s, which is beyond 2^52; use while"):format(number)
    end, value)
  end
  return scalars.cast(value, "whole")
end

---An integer counter is computed from the loop's iteration, so it needs no variable. Any other is a sum, as in Lua.
function run.FORI(frame, i)
  local function bound(slot) return comparable(frame, slot, "an element") end
  local first, limit, step = bound(i.a), bound(i.a + 1), bound(i.a + 2)
  if types.is_integer(scalars.type(first)) and types.is_integer(scalars.type(step)) then
    first, step = { first = as_count(first), written_limit = limit }, as_count(step)
    if type(step) == "number" then limit = integer_limit(limit, step >= 0 and 1 or -1) end
  end
  frame:write_list(i.a, 3, { first, limit, step, n = 3 })
end

---@param frame mc.kernel.Frame
---@param test mc.kernel.Instruction a FOR_TEST that is about to run for the first time
---@return any[] bounds the first value, the limit and the step
local function loop_bounds(frame, test)
  local counter = frame:read(test.a)
  return { scalars.type(counter) and counter or counter.first, frame:read(test.a + 1), frame:read(test.a + 2) }
end

function run.FORL(frame, i)
  local counter = frame:read(i.a)
  if scalars.type(counter) then frame:write(i.a, apply("add", counter, frame:read(i.a + 2))) end
end

function tests.FOR_TEST(frame, i)
  local counter, limit, step = frame:read(i.a), frame:read(i.a + 1), frame:read(i.a + 2)
  if not scalars.type(counter) then
    local iteration = frame.iteration
    local travel = scalars.times(iteration, step)
    if ir.is_value(iteration) then
      iteration.span = { scalars.cast(counter.first), scalars.cast(counter.written_limit), scalars.cast(step) }
      if ir.is_value(travel) then travel.span = iteration.span end
    end
    -- Adding a start of 0 takes the sign off the first round's -0.
    counter = step == 1 and scalars.plus(travel, counter.first) or apply("add", travel, counter.first)
  elseif ir.is_value(counter) and ir.is_value(frame.iteration) then
    counter.could_be_constant = frame.iteration.could_be_constant
  end
  frame:write(i.a + 3, counter)
  if type(step) == "number" then return apply(step >= 0 and "le" or "ge", counter, limit) end
  return apply("where", apply("lt", step, 0), apply("ge", counter, limit), apply("le", counter, limit))
end

for _, op in ipairs({ "JMP", "LOOP", "ISNEXT" }) do run[op] = function() end end

---Tests that hold where another does not, NaN included.
local OPPOSITES = {
  ISGE = "ISLT", ISGT = "ISLE", ISNEV = "ISEQV", ISNES = "ISEQS", ISNEN = "ISEQN", ISNEP = "ISEQP", ISF = "IST",
  ISFC = "IST",
}
tests.ISTC = tests.IST

return {
  run = run, tests = tests, opposites = OPPOSITES, truth = truth, refuse_value = refuse_value,
  loop_bounds = loop_bounds,
}
