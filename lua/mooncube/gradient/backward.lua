---Runs a tape backwards, and adds up what reaches each node.
local layouts = require "mooncube.gradient.layouts"
local tape = require "mooncube.gradient.tape"

jit.off(true, true) -- no two passes through this code are alike, so compiling it costs more than it saves

---The gradients that have reached a node.
---@class mc.Total
---@field whole? mc.Array the sum of those of views that cover it, in its base layout
---@field is_owned? boolean as in `mc.Entry`
---@field parts mc.Array[] those of other views
---@field places mc.Layout[] of the parts

---@class mc.Backward
---@field totals table<mc.Node, mc.Total>
local Backward = {}
Backward.__index = Backward

---@return mc.Backward
function Backward.new() return setmetatable({ totals = {} }, Backward) end

---@param source mc.Source
---@param gradient mc.Array
---@param is_owned? boolean
function Backward:add(source, gradient, is_owned)
  local node, given = source.node, source.layout
  local layout, size = { shape = {}, strides = given.strides, offset = given.offset }, 1
  for axis, extent in ipairs(given.shape) do
    layout.shape[axis], size = given.strides[axis] == 0 and 1 or extent, size * extent
  end
  if size == 0 then return end
  gradient = layouts.sum_to(layouts.sum_to(gradient, given.shape), layout.shape)
  if gradient.dtype ~= source.dtype then gradient = gradient:astype(source.dtype) end
  if gradient.device ~= source.device then gradient = gradient:to(source.device) end

  local total = self.totals[node] or { parts = {}, places = {} }
  self.totals[node] = total
  if layouts.covers(layout, node.count) then
    gradient = layouts.convert(gradient, layout, node.base)
    total.whole, total.is_owned = total.whole and total.whole + gradient or gradient, is_owned and not total.whole
  else
    total.parts[#total.parts + 1], total.places[#total.places + 1] = gradient, layout
  end
end

---A gradient for a whole node that may be changed in place.
---@param node mc.Node
---@param like { dtype: mc.Dtype, device: string }
---@param whole? mc.Array untracked, in the base layout; zeros by default
---@return mc.Array
function Backward.own(node, like, whole)
  local line = require("mooncube").empty({ node.count }, { dtype = like.dtype, device = like.device })
  return layouts.view(line, node.base):assign(whole or 0)
end

---Each part costs only its own size, so a loop over slices stays linear.
---@param node mc.Node
---@param total mc.Total
---@param parts mc.Array[] untracked
---@param whole mc.Array? untracked
---@return mc.Array
local function assemble(node, total, parts, whole)
  whole = total.is_owned and whole or Backward.own(node, parts[1], whole)
  local line = layouts.flatten(whole, node.base)
  for n, place in ipairs(total.places) do
    local part = layouts.view(line, place)
    part:assign((part + parts[n]):eval())
  end
  return whole
end

---Gives what has reached a view, and forgets its node.
---@param source mc.Source
---@return mc.Array? gradient
---@return boolean? is_owned
function Backward:take(source)
  local node, total = source.node, self.totals[source.node]
  self.totals[node] = nil
  if not total then return nil end
  local whole, is_owned, operands, is_tracked = total.whole, total.is_owned, total.parts, false
  if #total.places > 0 then
    operands[#operands + 1] = whole
    for _, operand in ipairs(operands) do is_tracked = is_tracked or tape.node(operand) ~= nil end
    is_owned = not is_tracked
    whole = not is_tracked and assemble(node, total, operands, whole)
      or tape.record(operands, function(x) return assemble(node, total, x, x[#total.places + 1]) end, function(g)
        local line, gradients = layouts.flatten(g[1], node.base), {}
        for n, place in ipairs(total.places) do gradients[n] = layouts.view(line, place) end
        gradients[#gradients + 1] = g[1]
        return gradients
      end)
  end
  return layouts.convert(whole --[[@as mc.Array]], node.base, source.layout), is_owned
end

---@param recorded mc.Tape
---@param is_last boolean whether each entry can go once it is used
function Backward:run(recorded, is_last)
  local entries = recorded.entries
  for position = #entries, 1, -1 do
    local entry, gradients, owned, wanted = entries[position], {}, {}, {}
    for n, output in pairs(entry.outputs) do gradients[n], owned[n] = self:take(output) end
    for n, input in pairs(entry.inputs) do wanted[n] = input.node.tapes[recorded] end
    if next(gradients) then
      local pulled, are_owned = entry.pull(gradients, wanted, owned)
      for n = 1, table.maxn(wanted) do
        if wanted[n] and pulled[n] then self:add(entry.inputs[n], pulled[n], are_owned and are_owned[n]) end
      end
    end
    if is_last then
      entries[position] = nil
      tape.release(entry)
    end
  end
end

return Backward
