---Makes the intrinsics of kernels/common/ known to the compiler of kernels, which loads later.
---docs/internals/architecture.md has the steps.
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local view = require "mooncube.array.view"

local intrinsic = {}

---An entry for each word of the C context: an array gives its address, a Lua number a double, and a 64-bit integer
---itself. An array must be row-major, unless "strides" comes after it, which gives a word for each of its axes.
---@class mc.Context
---@field variant? integer
---@field [integer] mc.Array|number|ffi.cdata*|"strides"
---@field [string] any for the use of a model

---@class mc.Intrinsic
---@field name string as in its MC_INTRINSIC or MC_ITERATOR_START
---@field header string
---@field context fun(object: any): mc.Context runs at each launch, and a stand-in or a model may call it too
---@field results ("real"|"integer"|"index")[] float64; as an integer array's element; a whole Lua number
---@field cost? integer about how many operations a call, or one step of an iterator, takes
---@field iterates? boolean whether it is an iterator, whose results count as constants in a gradient
---@field model? function kernel code from the object, the operands and the results to values with their derivatives

---By the function that stands for each in a kernel.
---@type table<function, mc.Intrinsic>
intrinsic.definitions = {}

---The functions that give contexts.
---@type table<function, true>
intrinsic.contexts = {}

---By one of the library's functions, the kernel code that is compiled in its place.
---@type table<function, function>
intrinsic.in_kernels = {}

---@param definition mc.Intrinsic
---@return fun(object: any, ...: number): ... for kernel code: it gives the results, or an iterator over them
function intrinsic.define(definition)
  local function call() errors.raise(definition.name, "it works only inside a kernel; see mc.kernel") end
  intrinsic.definitions[call], intrinsic.contexts[definition.context] = definition, true
  return call
end

local word_pointer = ffi.typeof("const int64_t *")

---Appends the words of a C struct to a context.
---@param context mc.Context
---@param struct ffi.cdata*
---@param first integer counted from 0, so that it is the number of addresses to leave out
---@return mc.Context
function intrinsic.add_words(context, struct, first)
  for word = first, ffi.sizeof(struct) / 8 - 1 do context[#context + 1] = ffi.cast(word_pointer, struct)[word] end
  return context
end

---The x, y and z of points, as views that keep a lazy stack lazy. In kernel code it takes one vector.
---@param operation string
---@param points any an array of shape (..., 3), a list of three coordinates, or nested lists
---@param device? integer for nested lists
---@return any x
---@return any y
---@return any z
function intrinsic.coordinates(operation, points, device)
  if type(points) == "table" and type(points[1]) == "table" then
    local _, home = create.placement(operation, nil, nil, device)
    points = create.from_nested(operation, points, native.C.MC_FLOAT64, home)
  end
  if type(points) == "table" and #points == 3 then return points[1], points[2], points[3] end
  local shape = handle.is_array(points) and handle.shape(operation, points) or {}
  if shape[#shape] ~= 3 then
    local shown = handle.is_array(points) and "an " .. handle.show(points) or errors.show(points)
    errors.raise(operation, "expected points of shape {..., 3} or a list of 3 numbers, got %s", shown)
  end
  local function component(n) return (view.slice(operation, points, { [#shape] = n }, #shape)) end
  return component(1), component(2), component(3)
end

return intrinsic
