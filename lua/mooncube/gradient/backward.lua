---Runs a tape backwards, and adds up what reaches each node.
local create = require "mooncube.array.create"
local indexing = require "mooncube.array.indexing"
local layouts = require "mooncube.gradient.layouts"
local tape = require "mooncube.gradient.tape"

jit.off(true, true) -- no two passes through this code are alike, so compiling it costs more than it saves

---A gradient that is zero but for the entries that `take` reads. A rule may give one in place of an array.
---@class mc.Scattered
---@field values mc.Array
---@field indices mc.Array untracked
---@field axis integer from 0, or `C.MC_FLAT`

---Where a gradient of some of a node's elements goes: to a view, or to entries of it.
---@alias mc.Place { layout: mc.Layout, indices: mc.Array?, axis: integer? }

---The gradients that have reached a node.
---@class mc.Total
---@field dense? mc.Array the sum of those of views that cover it, in its base layout
---@field is_owned? boolean as in `mc.Entry`
---@field slices mc.Array[] the others
---@field places mc.Place[] of the parts
---@field waiting integer elements in the slices

---@class mc.Backward
---@field totals table<mc.Node, mc.Total>
local Backward = {}
Backward.__index = Backward

---@return mc.Backward
function Backward.new() return setmetatable({ totals = {} }, Backward) end

---@param node mc.Node
---@return mc.Total
function Backward:total(node)
  self.totals[node] = self.totals[node] or { slices = {}, places = {}, waiting = 0 }
  return self.totals[node]
end

---Parts wait until they outweigh the node, so adding them up costs no more than they do, and they never pile up.
---@param node mc.Node
---@param part mc.Array
---@param place mc.Place
function Backward:add_part(node, part, place)
  local total = self:total(node)
  total.slices[#total.slices + 1], total.places[#total.places + 1] = part, place
  total.waiting = total.waiting + part.size
  if place.indices and total.waiting > node.count and part.dtype ~= "float16" then Backward.settle(node, total) end
end

---@param source mc.Source
---@param gradient mc.Array|mc.Scattered
---@param is_owned? boolean
function Backward:add(source, gradient, is_owned)
  local node, given = source.node, source.layout
  if type(gradient) == "table" then
    if gradient.values.size == 0 then return end
    return self:add_part(node, gradient.values, { layout = given, indices = gradient.indices, axis = gradient.axis })
  end
  ---@cast gradient mc.Array
  local is_whole = rawequal(source, node) and rawequal(given, node.base) and node.count > 0
  if not (is_whole and layouts.form(gradient).kind == node.form.kind) then
    local layout, size = { shape = {}, strides = given.strides, offset = given.offset }, 1
    for axis, extent in ipairs(given.shape) do
      layout.shape[axis], size = given.strides[axis] == 0 and 1 or extent, size * extent
    end
    if size == 0 then return end
    gradient = layouts.sum_to(layouts.sum_to(gradient, given.shape), layout.shape)
    if gradient.dtype ~= source.dtype then gradient = gradient:astype(source.dtype) end
    if gradient.device ~= source.device then gradient = gradient:to(source.device) end
    if not layouts.covers(layout, node.count) then return self:add_part(node, gradient, { layout = layout }) end
    gradient = layouts.convert(gradient, layout, node.base)
  end
  local total = self:total(node)
  total.dense, total.is_owned = total.dense and total.dense + gradient or gradient, is_owned and not total.dense
end

---A gradient for a whole node that may be changed in place.
---@param node mc.Node
---@param like { dtype: mc.Dtype, device: string }
---@param dense? mc.Array untracked, in the base layout; zeros by default
---@return mc.Array
function Backward.own(node, like, dense)
  local line = create.api.empty({ node.count }, { dtype = like.dtype, device = like.device })
  return layouts.view(line, node.base):assign(dense or 0)
end

---Each part costs only its own size, so a loop over slices or takes stays linear.
---@param node mc.Node
---@param places mc.Place[]
---@param x mc.Array[] untracked: the parts, and perhaps a gradient of the whole node
---@param is_owned boolean? whether that may be changed
---@return mc.Array
local function assemble(node, places, x, is_owned)
  local dtype, dense = x[1].dtype, x[#places + 1]
  if dtype == "float16" or not is_owned then
    dense = Backward.own(node, { dtype = dtype == "float16" and "float32" or dtype, device = x[1].device }, dense)
  end
  local line = layouts.flatten(dense, node.base)
  for n, place in ipairs(places) do
    local part = layouts.view(line, place.layout)
    if place.indices then
      indexing.put("grad", part, place.indices, place.axis, x[n], true)
    else
      part:assign((part + x[n]):eval())
    end
  end
  return dtype == "float16" and Backward.own(node, x[1], dense) or dense
end

---Adds the parts to the gradient of the whole node.
---@param node mc.Node
---@param total mc.Total
function Backward.settle(node, total)
  local operands, places, is_tracked = total.slices, total.places, false
  operands[#operands + 1] = total.dense
  for _, operand in ipairs(operands) do is_tracked = is_tracked or tape.node(operand) ~= nil end
  total.dense = not is_tracked and assemble(node, places, operands, total.is_owned)
    or tape.record(operands, function(x) return assemble(node, places, x) end, function(g)
      local line, gradients = layouts.flatten(g[1], node.base), {}
      for n, place in ipairs(places) do
        local part = layouts.view(line, place.layout)
        gradients[n] = place.indices and indexing.take("grad", part, place.indices, place.axis) or part
      end
      gradients[#gradients + 1] = g[1]
      return gradients
    end, true)
  total.is_owned, total.slices, total.places, total.waiting = not is_tracked, {}, {}, 0
end

---Gives what has reached a view, and forgets its node.
---@param source mc.Source
---@return mc.Array? gradient
---@return boolean? is_owned
function Backward:take(source)
  local node, total = source.node, self.totals[source.node]
  self.totals[node] = nil
  if not total then return nil end
  if #total.places > 0 then Backward.settle(node, total) end
  return layouts.convert(total.dense --[[@as mc.Array]], node.base, source.layout), total.is_owned
end

---@param recorded mc.Tape
---@param is_last boolean whether each entry can go once it is used
function Backward:run(recorded, is_last)
  local entries = recorded.entries
  for position = #entries, 1, -1 do
    local entry, gradients, owned, wanted = tape.entry(entries[position]), {}, {}, {}
    for n, output in pairs(entry.outputs) do gradients[n], owned[n] = self:take(output) end
    for n, input in pairs(entry.inputs) do wanted[n] = input.node.tapes[recorded] end
    if next(gradients) then
      local pulled, are_owned = entry.pull(gradients, wanted, owned)
      for n = 1, table.maxn(wanted) do
        if wanted[n] and pulled[n] then self:add(entry.inputs[n], pulled[n], are_owned and are_owned[n]) end
      end
    end
    if is_last then
      tape.release(entries[position], entry)
      entries[position] = nil
    end
  end
end

return Backward
