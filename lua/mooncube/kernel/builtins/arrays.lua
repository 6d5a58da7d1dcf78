---Threads, vectors and matrices in a kernel.
local check = require "mooncube.core.check"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local mc = require "mooncube.core.public"
local native = require "mooncube.core.native"
local operands = require "mooncube.kernel.methods.operands"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local methods = values.methods

---@type table<string, function>
local own = {}

for name, method in pairs(methods) do own[name] = method end

for name in ([[
  matmul matvec vecmat dot cross outer ddot length normalize trace diag get_diag skew transform_point transform_vector
  compose det slogdet inverse solve cholesky cholesky_solve qr svd eigh
]]):gmatch("%S+") do
  own[name] = mc[name]
end
for name, fn in pairs(mc.quat) do own["quat." .. name] = fn end

---Elimination gives the answer for either triangle, where no option names one.
function own.solve_triangular(a, b, options)
  local is_named = type(options) == "table" and (options.lower ~= nil or options.upper ~= nil)
  return (is_named and mc.solve_triangular or mc.solve)(a, b, options)
end

---Calls a function whose cut-off comes from the type that the numbers are stored in.
---@param fn function
---@param given any[] its operands
---@param options any
---@return any
local function as_stored(fn, given, options)
  local kind = "number"
  for n, operand in ipairs(given) do
    given[n] = values.as_view(operand)
    kind = types.join(kind, views.type(given[n])) or kind
  end
  for n, operand in ipairs(given) do given[n] = methods.astype(operand, types.stored(kind, ir.unit.options.number)) end
  if operands.is_list(options) then demands.constant(options.rcond, "rcond") end
  given[#given + 1] = options
  return methods.astype(fn(unpack(given)), kind)
end

function own.lstsq(a, b, options) return as_stored(mc.lstsq, operands.pack(a, b), options) end

function own.pinv(a, options) return as_stored(mc.pinv, operands.pack(a), options) end

function own.tid()
  local unit = ir.unit
  local count = unit.axes or math.max(unit.wanted, #unit.tids, 1)
  local most = unit.axes or native.C.MC_KERNEL_AXES
  if unit.wanted > most then
    ir.refuse("%d coordinates are taken from mc.tid, but the launch has %d", unit.wanted, most)
  end
  for axis = #unit.tids + 1, count do unit.tids[axis] = ir.free_value("tid", "whole", { axis = axis }) end
  return unpack(unit.tids)
end

function own.block_dim() return ir.unit.options.block or ir.unit.is_gpu and native.C.MC_KERNEL_BLOCK or 1 end

for _, dtype in pairs(check.dtype_names) do
  own[dtype] = function(value) return methods.astype(value, dtype) end
end

---@param ... any several values, or one list of them
---@return any[]
local function listed(...)
  local only = select("#", ...) == 1 and ...
  if operands.is_list(only) then return operands.pack(unpack(only, 1, table.maxn(only))) end
  return operands.pack(...)
end

---Vectors among the arguments give their elements.
function own.vec(...)
  local elements = {}
  for _, value in ipairs(listed(...)) do
    value = values.operand(value)
    if views.is_view(value) and #value.dimensions > 1 then
      ir.refuse("vec takes numbers and vectors, got %s", ir.show(value))
    end
    for _, element in ipairs(views.is_view(value) and views.elements(value) or { value }) do
      elements[#elements + 1] = element
    end
  end
  if #elements == 0 then ir.refuse("vec takes at least one number") end
  return views.new({ #elements }, elements)
end

for name, axis in pairs({ mat = 1, from_rows = -2, from_columns = -1 }) do
  own[name] = function(...)
    local vectors = listed(...)
    if name == "mat" and #vectors == 1 and views.is_view(vectors[1]) and #vectors[1].dimensions == 2 then
      return methods.copy(vectors[1])
    end
    if scalars.type(vectors[1]) then ir.refuse("%s takes vectors, or lists of numbers", name) end
    return methods.stack(vectors, axis)
  end
end

local OPTIONS = check.names("dtype")

---@param name string
---@param value any
---@param options any
---@return any
local function typed(name, value, options)
  local dtype = check.options(name, options, OPTIONS).dtype
  return dtype and methods.astype(value, dtype) or methods.copy(value)
end

function own.array(nested, options) return typed("array", nested, options) end

function own.full(shape, value, options)
  shape = operands.extents("full", shape, 0)
  local filler = type(value) == "number" and scalars.cast(value, "number") or value
  return typed("full", methods.broadcast(filler, shape), options)
end

for name, value in pairs({ zeros = 0, ones = 1 }) do
  own[name] = function(shape, options) return own.full(shape, value, options) end
  own[name .. "_like"] = function(like, options)
    like = values.as_view(like)
    local dtype = check.options(name .. "_like", options, OPTIONS).dtype
    return methods.astype(own.full(views.shape(like), value), dtype or views.type(like))
  end
end

function own.eye(rows, columns, options)
  if operands.is_list(columns) then columns, options = nil, columns end
  local shape, elements = operands.extents("eye", operands.pack(rows, columns or rows), 0), {}
  views.check_size(views.size(shape))
  views.each(shape, function(offsets, place) elements[place] = offsets[1] == offsets[2] and 1 or 0 end)
  return typed("eye", views.new(shape, elements), options)
end

---Lua drops a surplus argument in silence, so a call in another library's manner would give a wrong answer.
local functions = {}
for name, fn in pairs(own) do
  local info = debug.getinfo(fn, "u")
  functions["mc." .. name] = info.isvararg and fn or function(...)
    local surplus = select(info.nparams + 1, ...)
    if surplus ~= nil then ir.refuse("%s takes at most %d arguments", name, info.nparams) end
    return fn(...)
  end
end
return functions
