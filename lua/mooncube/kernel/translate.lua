---Runs a function's bytecode on symbols, which inlines its calls, finds its types and leaves the intermediate form.
local Frame = require "mooncube.kernel.frame"
local builtins = require "mooncube.kernel.builtins"
local graph = require "mooncube.kernel.graph"
local inputs = require "mooncube.kernel.inputs"
local instructions = require "mooncube.kernel.instructions"
local ir = require "mooncube.kernel.ir"
local merge = require "mooncube.kernel.merge"
local structure = require "mooncube.kernel.structure"
local views = require "mooncube.kernel.views"

local translate = {}

local MOST_ROUNDS, DEEPEST_CALL = 256, 64

---A block of the intermediate form, and the paths that have left it.
---@class mc.kernel.Label
---@field block mc.kernel.Statement
---@field edges mc.kernel.Edge[]
---@field results? integer the most that a `return` gives

---Makes a label, and sends it what `build` translates.
---@param build fun(label: mc.kernel.Label)
---@return mc.kernel.Label
local function labelled(build)
  local label = { block = ir.block(), edges = {} }
  table.insert(ir.unit.labels, label)
  ir.within(label.block.body, build, label)
  table.remove(ir.unit.labels)
  return label
end

---@param label mc.kernel.Label
local function leave(label)
  table.insert(label.edges, { state = ir.unit.state, region = ir.block().body })
  ir.exit(label.block)
end

---@param state mc.kernel.State
---@return mc.kernel.State
local function copy(state)
  local copied = {}
  for key, value in pairs(state) do copied[key] = value end
  return copied
end

local enter

---@param frame mc.kernel.Frame
---@param block mc.kernel.Block
local function jump(frame, block)
  if frame.labels[block] then return leave(frame.labels[block]) end
  enter(frame, block)
end

---Translates `inner` inside a label for each of the first `count` followers, and each follower after its label.
---@param frame mc.kernel.Frame
---@param followers mc.kernel.Block[]
---@param count integer
---@param inner function
local function with_followers(frame, followers, count, inner)
  if count == 0 then return inner() end
  local follower, turn = followers[count], frame.turn
  local label = labelled(function(opened)
    frame.labels[follower] = opened
    with_followers(frame, followers, count - 1, inner)
  end)
  frame.labels[follower], frame.turn = nil, turn
  if #label.edges == 0 then return end
  frame:move_to(follower.code[1])
  ir.unit.state = merge.edges(label.edges, frame:slots_at(follower), ir.unit.site)
  enter(frame, follower)
end

---@param frame mc.kernel.Frame
---@param slot integer of the function
---@param arguments mc.kernel.List
---@param wanted integer how many results; -1 for all
---@return mc.kernel.List
local function call(frame, slot, arguments, wanted)
  local callee, instruction = frame:use(slot), frame.instruction
  if type(callee) ~= "function" and getmetatable(callee) ~= inputs.Closure then
    instructions.refuse_value(frame, slot, "call")
  end
  ir.unit.wanted = wanted
  local results = translate.call(callee, arguments)
  frame:move_to(instruction)
  return results
end

---@param frame mc.kernel.Frame
---@param results mc.kernel.List
local function give(frame, results)
  frame:close_upvalues(0)
  for slot = 0, math.max(results.n, 255) do frame:write(slot, results[slot + 1]) end
  frame.exit.results = math.max(frame.exit.results, results.n)
  leave(frame.exit)
end

---@type table<string, fun(frame: mc.kernel.Frame, i: mc.kernel.Instruction)>
local calls = {}

for _, op in ipairs({ "CALL", "CALLM", "CALLT", "CALLMT" }) do
  local takes_more, is_tail = op:find("M"), op:find("T")
  calls[op] = function(frame, i)
    local count = (is_tail and i.d or i.c) - (takes_more and 0 or 1)
    local arguments = frame:read_list(i.a + frame.prototype.first_argument, count, takes_more and frame.results or nil)
    local results = call(frame, i.a, arguments, is_tail and -1 or i.b - 1)
    if is_tail then return give(frame, results) end
    for n = 1, results.n do results[n] = views.settle(results[n], ir.unit.site .. "/" .. n) end
    frame:write_list(i.a, i.b - 1, results)
  end
end

function calls.ITERC(frame, i) frame:write_list(i.a, i.b - 1, call(frame, i.a - 3, frame:read_list(i.a - 2, 2), i.b - 1)) end
calls.ITERN = calls.ITERC
function calls.RETM(frame, i) give(frame, frame:read_list(i.a, i.d, frame.results)) end
function calls.RET(frame, i) give(frame, frame:read_list(i.a, i.d - 1)) end
calls.RET0, calls.RET1 = calls.RET, calls.RET

---@param frame mc.kernel.Frame
---@param i mc.kernel.Instruction
local function execute(frame, i)
  local run = calls[i.op] or instructions.run[i.op]
  if not run then ir.refuse("kernels do not know the bytecode %s", i.op) end
  run(frame, i)
  local key = frame.base + i.a
  if not calls[i.op] then ir.unit.state[key] = views.settle(ir.unit.state[key], ir.unit.site) end
end

---@param frame mc.kernel.Frame
---@param block mc.kernel.Block
local function run_block(frame, block)
  local last, condition = block.last, nil
  local holds, fails = block.successors[1], block.successors[2]
  for _, i in ipairs(block.code) do
    frame:move_to(i)
    if i ~= last or not fails then execute(frame, i) end
  end
  if fails then
    local opposite = instructions.opposites[last.op]
    condition = instructions.tests[opposite or last.op](frame, last)
    if opposite then holds, fails = fails, holds end
  end
  with_followers(frame, block.followers, #block.followers, function()
    if type(condition) ~= "table" then return holds and jump(frame, condition == false and fails or holds) end
    local other, turn = copy(ir.unit.state), frame.turn
    ir.branch(condition, function() jump(frame, holds) end, function()
      ir.unit.state, frame.turn = other, turn
      jump(frame, fails)
    end)
  end)
end

---@param frame mc.kernel.Frame
---@param head mc.kernel.Block
---@param iteration mc.kernel.Integer
---@return mc.kernel.Edge[] edges that go round again
local function run_round(frame, head, iteration)
  local again = labelled(function(label)
    frame.labels[head], frame.iteration = label, iteration
    run_block(frame, head)
  end)
  frame.labels[head] = nil
  return again.edges
end

---@param frame mc.kernel.Frame
---@param head mc.kernel.Block
local function unroll(frame, head)
  local turn = frame.turn
  for round = 0, MOST_ROUNDS do
    frame.turn = turn .. "#" .. round
    local edges = run_round(frame, head, round)
    if #edges == 0 then return end
    frame:move_to(head.code[1])
    ir.unit.state = merge.edges(edges, frame:slots_at(head), ir.unit.site)
  end
  ir.refuse("a loop that picks from tables can have at most %d rounds; keep the data in arrays", MOST_ROUNDS)
end

---Translates the body again and again, until its variables have room for all that it assigns to them.
---@param frame mc.kernel.Frame
---@param head mc.kernel.Block
local function roll(frame, head)
  local unit = ir.unit
  local entry, site, turn, length, edge_counts = unit.state, unit.site, frame.turn, #unit.region, {}
  local meeting = merge.meeting(entry, frame:slots_at(head), site)
  for slot in pairs(head.loop.writes) do meeting:expect_changes(frame.base + slot) end
  for _, label in ipairs(unit.labels) do edge_counts[label] = #label.edges end
  while true do
    meeting:allocate()
    meeting:arrive({ state = entry, region = unit.region })
    local before, loop = meeting:signature(), ir.loop()
    loop.iteration.site = site
    local edges = ir.within(loop.body, function()
      unit.state, frame.turn = meeting:depart(), turn
      return run_round(frame, head, loop.iteration)
    end)
    frame:move_to(head.code[1])
    for _, edge in ipairs(edges) do meeting:admit(edge.state) end
    if meeting:signature() == before then
      for _, edge in ipairs(edges) do meeting:arrive(edge) end
      if meeting:signature() == before then return end
    end
    for n = #unit.region, length + 1, -1 do unit.region[n] = nil end
    for label, count in pairs(edge_counts) do label.edges = { unpack(label.edges, 1, count) } end
  end
end

---@param frame mc.kernel.Frame
---@param block mc.kernel.Block
function enter(frame, block)
  if not block.loop then return run_block(frame, block) end
  with_followers(frame, block.loop.followers, #block.loop.followers, function()
    local first = block.code[1]
    frame:move_to(first)
    local is_over_table = first.op:find("^ITER") and type(frame:read(first.a - 3)) == "function"
    return ((is_over_table or ir.unit.decisions[ir.unit.site] == "constant") and unroll or roll)(frame, block)
  end)
end

---@param prototype mc.kernel.Prototype
---@return mc.kernel.Graph
local function graph_of(prototype)
  if prototype.graph then return prototype.graph end
  local built = graph.of(prototype)
  local jump_in = structure.nest(built)
  if jump_in then
    ir.unit.place = ("%s:%d"):format(prototype.chunk, jump_in.line)
    ir.refuse("goto jumps into the middle of a loop; use while and break")
  end
  prototype.graph = built
  return built
end

---@param callee mc.kernel.Closure|function
---@param arguments mc.kernel.List
---@return mc.kernel.List
function translate.call(callee, arguments)
  if type(callee) == "function" then return builtins.call(callee, arguments) end
  local caller, depth = ir.unit.frame, 0
  local outer = caller
  while outer do
    depth = depth + 1
    if outer.prototype == callee.prototype then ir.refuse("a kernel cannot use recursion; write a loop") end
    if depth == DEEPEST_CALL then ir.refuse("calls nest more than %d deep", DEEPEST_CALL) end
    outer = outer.caller
  end
  local entry, frame = graph_of(callee.prototype).entry, Frame.enter(callee, caller, arguments)
  local exit = labelled(function(label)
    frame.exit, label.results = label, 0
    enter(frame, entry)
  end)
  if #exit.edges == 0 then ir.refuse("this function never returns") end
  local slots = frame:slots(function(slot) return slot < exit.results end)
  ir.unit.state = merge.edges(exit.edges, slots, frame.site .. " returns")
  local results = { n = exit.results }
  for n = 1, results.n do results[n] = ir.unit.state[frame.base + n - 1] end
  if caller then caller:move_to(caller.instruction) end
  return results
end

return translate
