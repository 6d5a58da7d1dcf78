---Threads, vectors and matrices in a kernel.
local check = require "mooncube.check"
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local mc = require "mooncube"
local native = require "mooncube.native"
local scalars = require "mooncube.kernel.scalars"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local methods = values.methods

---@type table<string, function>
local own = {}

for name, method in pairs(methods) do own[name] = method end

for name in ([[
  matmul matvec vecmat dot cross outer ddot length normalize trace diag get_diag skew transform_point transform_vector
  compose det inverse solve cholesky cholesky_solve qr svd eigh
]]):gmatch("%S+") do
  own[name] = mc[name]
end
for name, fn in pairs(mc.quat) do own["quat." .. name] = fn end

---Elimination gives the answer for either triangle, where no option names one.
function own.solve_triangular(a, b, options)
  local is_named = type(options) == "table" and (options.lower ~= nil or options.upper ~= nil)
  return (is_named and mc.solve_triangular or mc.solve)(a, b, options)
end

function own.tid()
  local unit = ir.unit
  local count = unit.axes or math.max(unit.wanted, #unit.tids, 1)
  if unit.wanted > math.min(count, native.C.MC_KERNEL_AXES) then
    ir.refuse("%d coordinates are taken from mc.tid, but the launch has %d", unit.wanted, unit.axes or native.C.MC_KERNEL_AXES)
  end
  for axis = #unit.tids + 1, count do unit.tids[axis] = ir.free_value("tid", "int", { axis = axis }) end
  return unpack(unit.tids)
end

function own.block_dim() return ir.unit.is_gpu and native.C.MC_KERNEL_BLOCK or 1 end

for _, dtype in pairs(check.dtype_names) do
  own[dtype] = function(value) return methods.astype(value, dtype) end
end

---@param ... any several values, or one list of them
---@return any[]
local function listed(...)
  local only = select("#", ...) == 1 and ...
  if type(only) == "table" and not getmetatable(only) then return only end
  for n = 1, select("#", ...) do
    if select(n, ...) == nil then ir.refuse("argument %d is nil", n) end
  end
  return { ... }
end

---Vectors among the arguments give their elements.
function own.vec(...)
  local elements = {}
  for _, value in ipairs(listed(...)) do
    value = values.operand(value)
    if views.is_view(value) and #value.dimensions > 1 then ir.refuse("vec takes numbers and vectors, got %s", ir.show(value)) end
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
  shape = scalars.type(shape) and { shape } or shape
  local filler = type(value) == "number" and scalars.cast(value, "number") or value
  return typed("full", methods.broadcast(filler, shape), options)
end

for name, value in pairs({ zeros = 0, ones = 1 }) do
  own[name] = function(shape, options) return own.full(shape, value, options) end
  own[name .. "_like"] = function(like) return methods.astype(own.full(like.shape, value), like.dtype) end
end

function own.eye(rows, columns, options)
  if type(columns) == "table" and not getmetatable(columns) then columns, options = nil, columns end
  local shape, elements = { demands.constant(rows, "an extent"), demands.constant(columns or rows, "an extent") }, {}
  if views.size(shape) > views.MOST_ELEMENTS then ir.refuse("a matrix has at most %d elements", views.MOST_ELEMENTS) end
  views.each(shape, function(offsets, place) elements[place] = offsets[1] == offsets[2] and 1 or 0 end)
  return typed("eye", views.new(shape, elements), options)
end

local functions = {}
for name, fn in pairs(own) do functions["mc." .. name] = fn end
return functions
