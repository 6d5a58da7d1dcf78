---Nests a control-flow graph by its dominator tree (after Ramsey, "Beyond Relooper", 2022), so that every jump leaves
---an enclosing block or repeats an enclosing loop.
local structure = {}

---@class mc.kernel.Loop
---@field members table<mc.kernel.Block, true>
---@field writes table<integer, true> the slots that it assigns
---@field followers mc.kernel.Block[] whose code comes after the loop, in order

---@param entry mc.kernel.Block
---@return mc.kernel.Block[] in reverse postorder
local function number(entry)
  local finished, sorted, path, unvisited = {}, {}, {}, {}
  local function visit(block)
    block.predecessors, block.followers = {}, {}
    path[#path + 1], unvisited[block] = block, #block.successors
  end
  visit(entry)
  while #path > 0 do
    local block = path[#path]
    local successor = block.successors[unvisited[block]]
    unvisited[block] = unvisited[block] - 1
    if successor then
      if not successor.predecessors then visit(successor) end
      table.insert(successor.predecessors, block)
    else
      finished[#finished + 1] = table.remove(path)
    end
  end
  for n = #finished, 1, -1 do
    sorted[#sorted + 1] = finished[n]
    finished[n].order = #sorted
  end
  return sorted
end

---@param a mc.kernel.Block
---@param b mc.kernel.Block
---@return mc.kernel.Block
local function common_dominator(a, b)
  while a ~= b do
    if a.order > b.order then a = a.dominator else b = b.dominator end
  end
  return a
end

---Lines that end in `break` or `return` never come round again, but they count as members: they may use what the
---loop has at hand.
---@param head mc.kernel.Block
---@param sorted mc.kernel.Block[]
---@return mc.kernel.Loop?
local function find_loop(head, sorted)
  local members, writes, first, last, waiting = {}, {}, head.pc, head.pc, {}
  for _, predecessor in ipairs(head.predecessors) do
    if predecessor.order >= head.order then waiting[#waiting + 1] = predecessor end
  end
  while #waiting > 0 do
    local block = table.remove(waiting)
    for _, predecessor in ipairs(block ~= head and not members[block] and block.predecessors or {}) do
      waiting[#waiting + 1] = predecessor
    end
    members[block], first, last = true, math.min(first, block.pc), math.max(last, block.pc)
  end
  if not next(members) then return nil end
  for _, block in ipairs(sorted) do
    if block.order > head.order and block.pc > first and block.pc < last and members[block.dominator] then
      members[block] = true
    end
    for slot in pairs(members[block] and block.writes or {}) do writes[slot] = true end
  end
  return { members = members, writes = writes, followers = {} }
end

---Sets the fields of each block that say how it nests.
---@param graph mc.kernel.Graph
---@return mc.kernel.Instruction? jump one into the middle of a loop, which cannot be nested
function structure.nest(graph)
  local sorted, loops = number(graph.entry), {} -- outer loops come first
  for _, block in ipairs(sorted) do
    for _, predecessor in ipairs(block.predecessors) do
      if predecessor.order < block.order then
        block.is_merge = block.dominator ~= nil
        block.dominator = common_dominator(block.dominator or predecessor, predecessor)
      end
    end
  end
  for _, block in ipairs(sorted) do
    for _, predecessor in ipairs(block.predecessors) do
      if predecessor.order >= block.order and common_dominator(block, predecessor) ~= block then
        return predecessor.last
      end
    end
    block.loop = find_loop(block, sorted)
    loops[#loops + 1] = block.loop
  end
  for n = 2, #sorted do
    local block = sorted[n]
    local list = block.is_merge and block.dominator.followers
    for _, loop in ipairs(loops) do
      if loop.members[block.dominator] and not loop.members[block] then
        list = loop.followers
        break
      end
    end
    block.is_merge = list and true or false
    if list then table.insert(list, block) end
  end
end

return structure
