---Cuts a function's bytecode into basic blocks, and finds the slots that are live at the start of each.
local graph = {}

---@class mc.kernel.Block
---@field code mc.kernel.Instruction[]
---@field last mc.kernel.Instruction a test if there are two successors, a return if there is none
---@field successors mc.kernel.Block[] where the test holds, then where it does not
---@field pc number
---@field live table<integer, true>
---@field captured table<integer, true> slots that closures may read at any time, from its start
---@field captures table<integer, true> those that its own closures add
---@field writes table<integer, true>
---@field order integer in reverse postorder; structure.lua sets this and the rest
---@field predecessors mc.kernel.Block[]
---@field dominator mc.kernel.Block
---@field is_merge boolean whether it is reached through a label, and not from one place only
---@field followers mc.kernel.Block[] the merges whose code comes after its own, in order
---@field loop? mc.kernel.Loop if it is the head of one

---@class mc.kernel.Graph
---@field entry mc.kernel.Block
---@field blocks mc.kernel.Block[]

local TESTS = { ITERL = true, FOR_TEST = true }
for op in ("ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF"):gmatch("%S+") do
  TESTS[op] = true
end
local JUMPS = { JMP = true, UCLO = true, ISNEXT = true, FORI = true, FORL = true, ITERL = true }
local RETURNS = { RET = true, RET0 = true, RET1 = true, RETM = true, CALLT = true, CALLMT = true }

---The operands that name slots: those read, then after ">" those written.
local OPERANDS = {}
for operands, ops in pairs({
  ["ad>"] = "ISLT ISGE ISLE ISGT ISEQV ISNEV",
  ["a>"] = "ISEQS ISNES ISEQN ISNEN ISEQP ISNEP GSET RET1 ITERL",
  ["d>"] = "IST ISF ISTC ISFC USETV",
  ["d>a"] = "MOV NOT UNM LEN BNOT",
  ["b>a"] = "ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV TGETS TGETB",
  ["bc>a"] = "ADDVV SUBVV MULVV DIVVV MODVV POW TGETV BAND BOR BXOR BSHL BSHR BSAR",
  [">a"] = "KSTR KCDATA KSHORT KNUM KPRI UGET FNEW TNEW TDUP GGET",
  ["abc>"] = "TSETV",
  ["ab>"] = "TSETS TSETB",
}) do
  for op in ops:gmatch("%S+") do OPERANDS[op] = operands end
end

---@param i mc.kernel.Instruction
---@param skip integer from a function's slot to its first argument's
---@return integer first the range of slots that it reads
---@return integer last
---@return integer first_written
---@return integer last_written
local function ranges(i, skip)
  local op, a = i.op, i.a
  if op == "CALL" or op == "CALLM" then return a, a + skip + i.c - (op == "CALL" and 2 or 1), a, a + i.b - 2 end
  if op == "CALLT" or op == "CALLMT" then return a, a + skip + i.d - (op == "CALLT" and 2 or 1), 1, 0 end
  if op == "ITERC" or op == "ITERN" then return a - 3, a - 1, a, a + i.b - 2 end
  if op == "RET" or op == "RETM" then return a, a + i.d - (op == "RET" and 2 or 1), 1, 0 end
  if op == "FORI" then return a, a + 2, a, a + 2 end
  if op == "FORL" then return a, a + 2, a, a end
  if op == "FOR_TEST" then return a, a + 2, a + 3, a + 3 end
  if op == "CAT" then return i.b, i.c, a, a end
  if op == "TSETM" then return a - 1, a - 1, 1, 0 end
  return 1, 0, a, op == "KNIL" and i.d or op == "VARG" and a + i.b - 2 or -1
end

---@param prototype mc.kernel.Prototype
---@param i mc.kernel.Instruction
---@return integer[] slots those that a closure made here takes as upvalues
local function captures(prototype, i)
  local slots = {}
  for _, upvalue in ipairs(i.op == "FNEW" and prototype.objects[i.d].upvalues or {}) do
    slots[#slots + 1] = upvalue.slot
  end
  return slots
end

---Takes `live` from the end of a block to its start, and notes at each call what is needed after it.
---@param block mc.kernel.Block
---@param prototype mc.kernel.Prototype
---@param live table<integer, true>
local function note_slots(block, prototype, live)
  local skip = prototype.first_argument
  for n = #block.code, 1, -1 do
    local i = block.code[n]
    local reads, writes = (OPERANDS[i.op] or ">"):match("(.*)>(.*)")
    local first, last, first_written, last_written = ranges(i, skip)
    local is_call = i.op:find("^CALL")
    if is_call or i.op:find("^ITER[CN]") then
      i.needed = {}
      for slot = 0, i.a - 1 do i.needed[slot] = live[slot] or block.captured[slot] or block.captures[slot] end
    end
    if writes ~= "" then first_written, last_written = i.a, i.a end
    for _, slot in ipairs(captures(prototype, i)) do live[slot], block.captures[slot] = true, true end
    for slot = first_written, last_written do live[slot], block.writes[slot] = nil, true end
    for operand in reads:gmatch(".") do live[i[operand]] = true end
    for slot = first, last do
      if not (is_call and slot > i.a and slot < i.a + skip) then live[slot] = true end
    end
  end
end

---@param blocks mc.kernel.Block[]
local function spread_liveness(blocks)
  repeat
    local changed = false
    for n = #blocks, 1, -1 do
      local block = blocks[n]
      for _, successor in ipairs(block.successors) do
        for slot in pairs(successor.live) do
          if not (block.live[slot] or block.writes[slot]) then block.live[slot], changed = true, true end
        end
      end
    end
  until not changed
end

---@param blocks mc.kernel.Block[]
---@param prototype mc.kernel.Prototype
local function spread_captures(blocks, prototype)
  local function spread(block, slot, from)
    for n = from, #block.code do
      if block.code[n].op == "UCLO" and block.code[n].a <= slot then return {} end
    end
    return block.successors
  end
  for _, block in ipairs(blocks) do
    for n, i in ipairs(block.code) do
      for _, slot in ipairs(captures(prototype, i)) do
        local waiting = { unpack(spread(block, slot, n)) }
        while #waiting > 0 do
          local reached = table.remove(waiting)
          for _, successor in ipairs(reached.captured[slot] and {} or spread(reached, slot, 1)) do
            waiting[#waiting + 1] = successor
          end
          reached.captured[slot] = true
        end
      end
    end
  end
end

---@param code mc.kernel.Instruction[]
---@return table<integer, true>
local function block_starts(code)
  local starts = { true }
  for pc, i in ipairs(code) do
    if JUMPS[i.op] then starts[i.target] = true end
    if JUMPS[i.op] or RETURNS[i.op] then starts[pc + 1] = true end
  end
  return starts
end

---Tests that also assign, and numeric loops, are taken apart: so each block ends in at most one plain test.
---@param prototype mc.kernel.Prototype
---@return mc.kernel.Graph
function graph.of(prototype)
  local code, starts, blocks, by_place = prototype.code, block_starts(prototype.code), {}, {}

  local function new_block(pc, instruction)
    local block = { code = { instruction }, last = instruction, successors = {}, pc = pc }
    block.live, block.captured, block.captures, block.writes = {}, {}, {}, {}
    blocks[#blocks + 1] = block
    return block
  end
  local function made_up(like, op, a, d) return { op = op, a = a, d = d, pc = like.pc, line = like.line } end

  local at
  local function loop_test(pc)
    if by_place[pc + 0.5] then return by_place[pc + 0.5] end
    local block = new_block(pc + 0.5, made_up(code[pc], "FOR_TEST", code[pc].a))
    by_place[pc + 0.5] = block
    return block
  end
  local function after_move(i, a, d, target)
    local block = new_block(i.pc + 0.5, made_up(i, "MOV", a, d))
    block.successors = { at(target) }
    return block
  end
  local function successors(i)
    if i.op == "FORI" or i.op == "FORL" then return { loop_test(i.op == "FORI" and i.pc or i.target - 1) } end
    if i.op == "FOR_TEST" then return { at(i.pc + 1), at(code[i.pc].target) } end
    if i.op == "ITERL" then return { after_move(i, i.a - 1, i.a, i.target), at(i.pc + 1) } end
    if not TESTS[i.op] then return RETURNS[i.op] and {} or { at(JUMPS[i.op] and i.target or i.pc + 1) } end
    local jump, moves = code[i.pc + 1], i.op == "ISTC" or i.op == "ISFC"
    local holds = moves and after_move(i, i.a, i.d, jump.target) or at(jump.op == "UCLO" and jump.pc or jump.target)
    return { holds, at(i.pc + 2) }
  end
  function at(pc)
    if by_place[pc] then return by_place[pc] end
    local block = new_block(pc, code[pc])
    by_place[pc] = block
    while not (starts[pc + 1] or TESTS[code[pc].op]) do
      pc = pc + 1
      block.code[#block.code + 1], block.last = code[pc], code[pc]
    end
    return block
  end

  local entry = at(1)
  for _, block in ipairs(blocks) do -- the list grows as their successors are found
    if #block.successors == 0 then block.successors = successors(block.last) end
    note_slots(block, prototype, block.live)
  end
  table.sort(blocks, function(a, b) return a.pc < b.pc end)
  spread_liveness(blocks)
  spread_captures(blocks, prototype)
  for _, block in ipairs(blocks) do
    local at_end = {}
    for _, successor in ipairs(block.successors) do
      for slot in pairs(successor.live) do at_end[slot] = true end
    end
    note_slots(block, prototype, at_end)
  end
  return { entry = entry, blocks = blocks }
end

return graph
