---The blocks that a translation has open, and the paths that leave them.
local ir = require "mooncube.kernel.ir"
local merge = require "mooncube.kernel.merge"

local labels = {}

---A block of the intermediate form, and the paths that have left it.
---@class mc.kernel.Label
---@field block mc.kernel.Statement
---@field edges mc.kernel.Edge[]
---@field target? mc.kernel.Block where the bytecode goes on; nil for a function's end
---@field results? integer the most that a `return` gives
---@field fewest_results? integer

---Makes a label, and sends it what `build` translates.
---@param build fun(label: mc.kernel.Label)
---@return mc.kernel.Label
function labels.open(build)
  local label = { block = ir.block(), edges = {} }
  table.insert(ir.unit.labels, label)
  ir.within(label.block.body, build, label)
  table.remove(ir.unit.labels)
  return label
end

---@param label mc.kernel.Label
function labels.leave(label)
  local edge = { state = ir.unit.state, region = ir.block().body }
  edge.exit = ir.exit(label.block)
  table.insert(label.edges, edge)
end

---@return table<mc.kernel.Label, integer> # how many paths have left each open label
function labels.count_edges()
  local counts = {}
  for _, label in ipairs(ir.unit.labels) do counts[label] = #label.edges end
  return counts
end

---LuaJIT sends each arm of a last `if` straight on to where the code around it goes. If all paths of `build` go to one
---label, this brings them together first, so that threads are seen to meet again where they do in the source.
---@param frame mc.kernel.Frame
---@param block mc.kernel.Block
---@param build fun()
function labels.rejoin(frame, block, build)
  local counts, turn, only = labels.count_edges(), frame.turn, nil
  local meeting = labels.open(build)
  for label, count in pairs(counts) do
    if #label.edges > count then
      if only then return end
      only = label
    end
  end
  if not (only and only.target) then return end
  while #only.edges > counts[only] do
    local edge = table.remove(only.edges, counts[only] + 1)
    edge.exit.target, meeting.edges[#meeting.edges + 1] = meeting.block, edge
  end
  frame.turn = turn
  frame:move_to(block.code[1])
  ir.unit.state = merge.edges(meeting.edges, frame:slots_at(only.target), ir.unit.site .. " rejoins")
  labels.leave(only)
end

return labels
