---Gradients of operations that only move elements.
local create = require "mooncube.array.create"
local define = require "mooncube.gradient.rules.define"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local layouts = require "mooncube.gradient.layouts"
local native = require "mooncube.core.native"
local ordering = require "mooncube.array.ordering"
local sequence = require "mooncube.array.sequence"
local tape = require "mooncube.gradient.tape"
local view = require "mooncube.array.view"

local C, call = native.C, native.call

local moves = {}

---The transpose of `take`: zeros, with `values` added at the indices.
---@param values mc.Array
---@param indices mc.Array
---@param axis integer from 0, or `C.MC_FLAT`
---@param shape integer[]
---@return mc.Array
function moves.scatter(values, indices, axis, shape)
  return (tape.record({ values, indices }, function(x)
    local dtype = x[1].dtype == "float16" and "float32" or x[1].dtype
    local total = create.api.zeros(shape, { dtype = dtype, device = values.device })
    indexing.put("grad", total, x[2], axis, x[1], true)
    return total
  end, function(g, x) return { indexing.take("grad", g[1], x[2], axis) } end, true))
end

native.when_tracked[ordering.add_up] = function(_, weights, places, length)
  return moves.scatter(weights, places, 0, { length })
end

native.when_tracked[C.mc_take] = function(operation, a, indices, axis, base, out)
  local repeats = not layouts.covers(layouts.of(a), a.size) -- nothing can be added to a broadcast view
  local function run(x, into)
    call(operation, C.mc_take, x[1], x[2], axis, base, into)
    return into
  end
  tape.record({ a, indices }, function(x) return run(x, out) end, function(g, x, _, wanted)
    if not wanted[1] then return {} end
    local at = tape.snapshot(x[2])
    return { repeats and moves.scatter(g[1], at, axis, x[1].shape) or { values = g[1], indices = at, axis = axis } }
  end, function(x) return run(x, handle.new()) end)
end

for _, fn in ipairs({ C.mc_concat, C.mc_stack }) do
  native.when_tracked[fn] = function(operation, pieces, count, axis, out)
    local function run(x, into)
      call(operation, fn, tape.pointers(x), count, axis, into)
      return into
    end
    tape.record(tape.listed(pieces, count), function(x) return run(x, out) end, function(g, x, _, wanted)
      local gradients, last = {}, 0
      for n, piece in ipairs(x) do
        local range = rawequal(fn, C.mc_stack) and n or { last + 1, last + piece.shape[axis + 1] }
        gradients[n] = wanted[n] and view.slice("grad", g[1], { [axis + 1] = range }, axis + 1)
        last = type(range) == "table" and range[2] or n
      end
      return gradients
    end, function(x) return run(x, handle.new()) end)
  end
end

---@param a mc.Array
---@return mc.Array # each element's row-major position, from 1
local function positions(a)
  return sequence.api.arange(1, a.size, 1, { dtype = "int64", device = a.device }):reshape(a.shape)
end

define(C.mc_copy, function(g) return g end)
define(C.mc_reshape, function(g, a) return g:reshape(a.shape) end)
define(C.mc_roll, function(g, _, _, shift, axis) return g:roll(-shift, axis ~= C.MC_FLAT and axis + 1 or nil) end)
define(C.mc_argsort)
define(C.mc_find)

define(C.mc_pad, function(g, a, _, padding)
  if padding.mode ~= C.MC_PAD_CONSTANT then
    local sources = handle.new()
    call("grad", C.mc_pad, positions(a), padding, sources)
    return moves.scatter(g, sources, C.MC_FLAT, a.shape)
  end
  local ranges = {}
  for axis, extent in ipairs(a.shape) do
    local before = tonumber(padding.before[axis - 1])
    ranges[axis] = { before + 1, before + extent }
  end
  return g:slice(unpack(ranges))
end)

define(C.mc_sort, function(g, a, _, axis)
  if a.size == 0 then return g end
  local step, own = 1, positions(a)
  for _, extent in ipairs({ unpack(a.shape, axis + 2) }) do step = step * extent end
  local first = view.slice("grad", own, { [axis + 1] = { 1, 1 } }, axis + 1)
  return moves.scatter(g, first + (a:argsort(axis + 1) - 1) * step, C.MC_FLAT, a.shape)
end)

return moves
