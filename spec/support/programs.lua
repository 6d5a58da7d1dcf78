-- Random array programs, run three ways at once: lazily, with `eval` after every step, and on a model.
-- The model knows nothing of strides or laziness. A variable there is a shape and a row-major list of places in a
-- list of cells, each cell the bytes of one element; operations run on fresh arrays gathered from those.
local Random = require "spec.support.random"
local fields = require "spec.support.fields"
local mc = require "mooncube"

local DTYPES = { "float32", "float32", "float64", "int32", "uint8", "float16", "int64" }
local UNARY = { "neg", "abs", "sin", "tanh", "floor", "sigmoid", "copy" }
local BINARY = { "add", "add", "sub", "mul", "maximum", "lt", "mod" }
local REDUCTIONS = { "sum", "sum", "mean", "max", "argmin" }

local function size_of(shape)
  local size = 1
  for _, extent in ipairs(shape) do size = size * extent end
  return size
end

local function model_of(array)
  local bytes, width, cells, places = array:tobytes(), fields.item_size(array.dtype), {}, {}
  for index = 1, array.size do
    cells[index], places[index] = bytes:sub((index - 1) * width + 1, index * width), index
  end
  return { shape = array.shape, dtype = array.dtype, cells = cells, places = places }
end

-- The view in which a step along axis n moves `moves[n]` entries through the model's list of places.
local function reindex(model, shape, first, moves)
  local places = {}
  local function walk(axis, at)
    if axis > #shape then
      places[#places + 1] = model.places[at]
      return
    end
    for index = 0, shape[axis] - 1 do walk(axis + 1, at + index * moves[axis]) end
  end
  walk(1, first)
  return { shape = shape, dtype = model.dtype, cells = model.cells, places = places }
end

local function move_along(model, axis) return size_of({ unpack(model.shape, axis + 1) }) end

local function stretch(model, shape)
  local moves = {}
  for axis = 1, #shape do
    local own = axis - #shape + #model.shape
    moves[axis] = own >= 1 and model.shape[own] > 1 and move_along(model, own) or 0
  end
  return reindex(model, shape, 1, moves)
end

local function bytes_of(model)
  local parts = {}
  for index, place in ipairs(model.places) do parts[index] = model.cells[place] end
  return table.concat(parts)
end

local Program = {}
Program.__index = Program

function Program:gather(model, shape)
  return mc.from_string(bytes_of(stretch(model, shape)), shape, { dtype = model.dtype, device = self.device })
end

function Program:note(format, ...) table.insert(self.log, format:format(...)) end

-- A variable from `fn` of others. `model` may be left for the caller to fill in.
function Program:derive(what, fn, sources, model)
  local lazy, eager, names = {}, {}, {}
  for place, source in ipairs(sources) do
    lazy[place], eager[place], names[place] = source.lazy, source.eager, source.name
  end
  local name = "v" .. #self.log
  self:note("%s = %s(%s)", name, what, table.concat(names, ", "))
  return { name = name, lazy = fn(unpack(lazy)), eager = fn(unpack(eager)):eval(), model = model, writable = true }
end

function Program:view(what, fn, source, model)
  local variable = self:derive(what, fn, { source }, model)
  variable.writable = source.writable
  return variable
end

function Program:fresh(shape)
  local dtype, values = self.random:pick(DTYPES), {}
  for index = 1, size_of(shape) do values[index] = self.random:uniform(-9, 9) end
  local model = model_of(mc.array(values):reshape(shape):astype(dtype))
  local function make() return self:gather(model, shape) end
  return self:derive(("%s{%s}"):format(dtype, table.concat(shape, ", ")), make, {}, model)
end

-- Recent variables are the likeliest, which makes chains.
function Program:any()
  return self.variables[self.random:integer(self.random:chance(0.6) and #self.variables or 1, #self.variables)]
end

-- A slice of `source` with the given extents, at a random place, step and direction.
function Program:slice(source, shape)
  local ranges, moves, first, text = {}, {}, 1, {}
  for axis, count in ipairs(shape) do
    local extent = source.model.shape[axis]
    local step = 2 * count - 1 <= extent and self.random:integer(1, 2) or 1
    local from = self.random:integer(1, extent - (count - 1) * step)
    local to = from + (count - 1) * step
    if self.random:chance(0.25) then from, to, step = to, from, -step end
    ranges[axis], text[axis] = { from, to, step }, ("{%d, %d, %d}"):format(from, to, step)
    moves[axis], first = step * move_along(source.model, axis), first + (from - 1) * move_along(source.model, axis)
  end
  return self:view("slice" .. table.concat(text), function(a) return a:slice(unpack(ranges)) end, source,
    reindex(source.model, shape, first, moves))
end

-- Something that broadcasts to `shape`: as a rule, part of a variable.
function Program:partner(shape)
  local source, extents = self:any(), {}
  for axis, extent in ipairs(source.model.shape) do
    extents[axis] = extent >= shape[axis] and self.random:chance(0.85) and shape[axis] or 1
  end
  if self.random:chance(0.15) then return self:fresh({ unpack(shape, self.random:integer(1, 3)) }) end
  return self:slice(source, extents)
end

function Program:elementwise(what, fn, sources)
  local inputs = {}
  for place, source in ipairs(sources) do inputs[place] = self:gather(source.model, sources[1].model.shape) end
  return self:derive(what, fn, sources, model_of(fn(unpack(inputs))))
end

-- Which NaN comes of two different ones is up to the processor, so all count as the same.
local function with_one_nan(bytes, model)
  local values = mc.from_string(bytes, model.shape, { dtype = model.dtype, device = "cpu" })
  return model.dtype:find("float") and mc.where(values:isnan(), mc.nan, values):tobytes() or bytes
end

function Program:compare(variable)
  local wanted = bytes_of(variable.model)
  for _, way in ipairs({ "eager", "lazy" }) do
    local found = variable[way]:tobytes()
    if found ~= wanted and with_one_nan(found, variable.model) ~= with_one_nan(wanted, variable.model) then
      error(("the %s %s differs from the model, after\n%s"):format(way, variable.name, table.concat(self.log, "\n")))
    end
  end
end

-- Each takes a variable with three axes, and may give another.
local steps = {}

function steps:unary(a)
  local name = self.random:pick(UNARY)
  return self:elementwise(name, mc[name], { a })
end

function steps:binary(a)
  local name, swapped = self.random:pick(BINARY), self.random:chance(0.5)
  local function fn(x, y) return swapped and mc[name](y, x) or mc[name](x, y) end
  return self:elementwise(swapped and "swapped " .. name or name, fn, { a, self:partner(a.model.shape) })
end

function steps:with_numbers(a) return self:elementwise("3x - 1", function(x) return x * 3 - 1 end, { a }) end

function steps:where(a)
  local sources = { a, self:partner(a.model.shape), self:partner(a.model.shape) }
  return self:elementwise("where", function(x, y, z) return mc.where(x:gt(y), z, x) end, sources)
end

function steps:cast(a)
  local dtype = self.random:pick(DTYPES)
  return self:elementwise(dtype, function(x) return x:astype(dtype) end, { a })
end

-- The order of a float sum follows the layout, so here the model takes the step-by-step result.
function steps:reduce(a)
  local name, axes = self.random:pick(REDUCTIONS), self.random:pick({ { 1 }, { 2 }, { 3 }, { 1, 3 }, { 1, 2, 3 } })
  local result = self:derive(name .. table.concat(axes), function(x) return x[name](x, axes, { keepdims = true }) end,
    { a })
  result.model = model_of(result.eager)
  return self.random:chance(0.3) and result or self:elementwise("sub", mc.sub, { a, result })
end

function steps:part(a)
  local shape = {}
  for axis, extent in ipairs(a.model.shape) do
    shape[axis] = self.random:pick({ extent, extent, math.max(extent - 1, 1), self.random:integer(1, extent) })
  end
  return self:slice(a, shape)
end

function steps:permute(a)
  local axes, shape, moves = self.random:pick(fields.ORDERS), {}, {}
  for place, axis in ipairs(axes) do shape[place], moves[place] = a.model.shape[axis], move_along(a.model, axis) end
  return self:view("permute" .. table.concat(axes), function(x) return x:permute(axes) end, a,
    reindex(a.model, shape, 1, moves))
end

-- Whether a reshape shares memory depends on the layout, hence the copy.
function steps:reshape(a)
  local x, y, z = unpack(a.model.shape)
  local shape = self.random:pick({ { z, y, x }, { y, x, z }, { 1, x * y, z }, { x, 1, y * z } })
  return self:derive("reshape " .. table.concat(shape, "x"), function(array) return array:reshape(shape):copy() end,
    { a }, model_of(self:gather(a.model, a.model.shape):reshape(shape)))
end

function steps:broadcast(a)
  local shape = a.model.shape
  local source = self:partner(shape)
  local result = self:view("broadcast", function(x) return x:broadcast(shape) end, source, stretch(source.model, shape))
  result.writable = false
  return result
end

function steps:assign(a)
  if not a.writable then return end
  local target = self.random:chance(0.3) and a or steps.part(self, a)
  local source = self:partner(target.model.shape)
  self:note("%s:assign(%s)", target.name, source.name)
  local written = model_of(self:gather(source.model, target.model.shape):astype(target.model.dtype))
  for index, place in ipairs(target.model.places) do target.model.cells[place] = written.cells[index] end
  target.lazy:assign(source.lazy)
  target.eager:assign(source.eager)
end

function steps:set(a)
  if not a.writable then return end
  local shape, value = a.model.shape, self.random:integer(0, 9)
  local i, j, k = self.random:integer(1, shape[1]), self.random:integer(1, shape[2]), self.random:integer(1, shape[3])
  self:note("%s:set(%d, %d, %d, %d)", a.name, i, j, k, value)
  a.model.cells[a.model.places[((i - 1) * shape[2] + j - 1) * shape[3] + k]] =
    mc.array(value, { dtype = a.model.dtype }):tobytes()
  a.lazy[i][j][k] = value
  a.eager:set(i, j, k, value)
end

function steps:read(a) self:compare(a) end

function steps:drop()
  if #self.variables < 3 then return end
  local variable = table.remove(self.variables, self.random:integer(1, #self.variables))
  self:note("%s:free()", variable.name)
  variable.lazy:free()
end

local STEPS = {
  "unary", "unary", "binary", "binary", "binary", "binary", "with_numbers", "where", "cast", "reduce", "part", "part",
  "permute", "permute", "reshape", "broadcast", "assign", "assign", "set", "read", "drop",
}

-- Runs `length` steps from an array of `shape`, which has three axes, and raises with the listing if the ways differ.
return function(seed, shape, length, device)
  local program = setmetatable({ random = Random.new(seed), device = device, log = { "-- seed " .. seed } }, Program)
  program.variables = { program:fresh(shape) }
  for _ = 1, length do
    local variable = steps[program.random:pick(STEPS)](program, program:any())
    program.variables[#program.variables + 1] = variable
  end
  for index = #program.variables, 1, -1 do program:compare(program.variables[index]) end
end
