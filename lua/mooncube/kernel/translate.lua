---Runs a function's bytecode on symbols, which inlines its calls, finds its types and leaves the intermediate form.
local Frame = require "mooncube.kernel.frame"
local builtins = require "mooncube.kernel.builtins"
local carried = require "mooncube.kernel.carried"
local demands = require "mooncube.kernel.demands"
local graph = require "mooncube.kernel.graph"
local inputs = require "mooncube.kernel.inputs"
local instructions = require "mooncube.kernel.instructions"
local intrinsics = require "mooncube.kernel.intrinsics"
local ir = require "mooncube.kernel.ir"
local labels = require "mooncube.kernel.labels"
local lists = require "mooncube.kernel.lists"
local merge = require "mooncube.kernel.merge"
local metamethods = require "mooncube.kernel.metamethods"
local optional = require "mooncube.kernel.optional"
local scalars = require "mooncube.kernel.scalars"
local structure = require "mooncube.kernel.structure"
local views = require "mooncube.kernel.views"

local translate = {}

local FEW_ROUNDS, MOST_ROUNDS, DEEPEST_CALL, DEEPEST_BRANCH = 8, 256, 64, 24

local labelled, leave = labels.open, labels.leave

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
  return enter(frame, block)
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
    frame.labels[follower], opened.target = opened, follower
    with_followers(frame, followers, count - 1, inner)
  end)
  frame.labels[follower], frame.turn = nil, turn
  if #label.edges == 0 then return end
  frame:move_to(follower.code[1])
  ir.unit.state = merge.edges(label.edges, frame:slots_at(follower), ir.unit.site)
  return enter(frame, follower)
end

---@param frame mc.kernel.Frame
---@param slot integer of the function
---@param arguments mc.kernel.List
---@param wanted integer how many results; -1 for all
---@return mc.kernel.List
local function call(frame, slot, arguments, wanted)
  local callee, instruction = frame:use(slot), frame.instruction
  local handler = metamethods.find(callee, "__call")
  if handler then callee, arguments = handler, Frame.pack(callee, unpack(arguments, 1, arguments.n)) end
  if type(callee) ~= "function" and getmetatable(callee) ~= inputs.Closure and not intrinsics.is_cursor(callee) then
    instructions.refuse_value(frame, slot, "call")
  end
  ir.unit.wanted, frame.calls_builtin = wanted, type(callee) == "function"
  local results = translate.call(callee, arguments)
  frame:move_to(instruction)
  return results
end

---@param frame mc.kernel.Frame
---@param results mc.kernel.List
local function give(frame, results)
  frame:close_upvalues(0)
  local exit = frame.exit
  for n = 1, results.n do frame:write(n - 1, results[n]) end
  exit.results, exit.fewest_results = math.max(exit.results, results.n), math.min(exit.fewest_results, results.n)
  leave(exit)
  exit.edges[#exit.edges].results = results.n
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

function calls.ITERC(frame, i)
  frame:write_list(i.a, i.b - 1, call(frame, i.a - 3, frame:read_list(i.a - 2, 2), i.b - 1))
end
calls.ITERN = calls.ITERC
function calls.RETM(frame, i) give(frame, frame:read_list(i.a, i.d, frame.results)) end
function calls.RET(frame, i) give(frame, frame:read_list(i.a, i.d - 1)) end
calls.RET0, calls.RET1 = calls.RET, calls.RET

---@param frame mc.kernel.Frame
---@param i mc.kernel.Instruction
local function execute(frame, i)
  local run = calls[i.op] or instructions.run[i.op]
  ir.spend()
  run(frame, i)
  local key = frame.base + i.a
  if not calls[i.op] then ir.unit.state[key] = views.settle(ir.unit.state[key], ir.unit.site) end
end

---Where a test has shown that a number is there, it is no longer one that may be nil.
---@param frame mc.kernel.Frame
---@param test mc.kernel.Instruction
---@param holds boolean of the test, or of its opposite if it has one
local function learn_from(frame, test, holds)
  local op = instructions.opposites[test.op] or test.op
  local is_truth = op == "IST" or op == "ISTC"
  if not (holds and (is_truth or op == "ITERL") or not holds and op == "ISEQP" and test.d == 0) then return end
  local value, state = frame:read(is_truth and test.d or test.a), ir.unit.state
  for key, held in pairs(optional.is(value) and scalars.type(value.value) and state or {}) do
    if rawequal(held, value) then state[key] = value.value end
  end
end

---@param frame mc.kernel.Frame
---@param test mc.kernel.Instruction
---@param condition mc.kernel.Statement
---@param ways table<boolean, mc.kernel.Block>
local function fork(frame, test, condition, ways)
  local unit, turn = ir.unit, frame.turn
  local states = { [true] = copy(unit.state), [false] = unit.state }
  local statement = ir.add("if", { condition }, { body = {}, otherwise = {} })
  local function follow(holds)
    unit.state, frame.turn = states[holds], turn
    learn_from(frame, test, holds)
    return jump(frame, ways[holds])
  end
  local function nest(holds)
    unit.depth = unit.depth + 1
    ir.within(holds and statement.body or statement.otherwise, follow, holds)
    unit.depth = unit.depth - 1
  end
  local first = ways[true].pc < ways[false].pc
  nest(first)
  if unit.depth < DEEPEST_BRANCH then return nest(not first) end
  -- Every way ends in an exit, so a long chain of `elseif` or early returns need not nest.
  return follow(not first)
end

---@param frame mc.kernel.Frame
---@param block mc.kernel.Block
local function run_block(frame, block)
  local last, condition = block.last, true ---@type mc.kernel.Instruction, any
  local holds, fails = block.successors[1], block.successors[2]
  if not block.loop then frame.iteration = 0 end -- a `for` that always breaks is no loop
  for _, i in ipairs(block.code) do
    frame:move_to(i)
    if i ~= last or not fails then execute(frame, i) end
  end
  if fails then
    local opposite = instructions.opposites[last.op]
    condition = instructions.tests[opposite or last.op](frame, last)
    if opposite then holds, fails = fails, holds end
  end
  return with_followers(frame, block.followers, #block.followers, function()
    if type(condition) == "table" then return fork(frame, last, condition, { [true] = holds, [false] = fails }) end
    if holds then return jump(frame, condition and holds or fails) end
  end)
end

---@param frame mc.kernel.Frame
---@param head mc.kernel.Block
---@param iteration mc.kernel.Integer
---@return mc.kernel.Edge[] edges that go round again
local function run_round(frame, head, iteration)
  local again = labelled(function(label)
    frame.labels[head], frame.iteration, label.target = label, iteration, head
    run_block(frame, head)
  end)
  frame.labels[head] = nil
  return again.edges
end

---@param frame mc.kernel.Frame
---@param head mc.kernel.Block
---@return boolean? is_endless
local function unroll(frame, head)
  local unit, turn, site, slots = ir.unit, frame.turn, demands.here("carried"), frame:slots_at(head)
  for round = 0, MOST_ROUNDS do
    frame.turn = turn .. "#" .. round
    carried.widen(site)
    local before = copy(unit.state)
    unit.loop_depth = unit.loop_depth + 1
    local edges = run_round(frame, head, round)
    unit.loop_depth = unit.loop_depth - 1
    for _, edge in ipairs(edges) do carried.compare(site, slots, before, edge.state) end
    if #edges == 0 then return end
    frame:move_to(head.code[1])
    unit.state = merge.edges(edges, slots, unit.site)
  end
  return true
end

---Translates the body again and again, until its variables have room for all that it assigns to them. A loop in
---another starts from where it got to the last time; or else each level of a nest would multiply the work.
---@param frame mc.kernel.Frame
---@param head mc.kernel.Block
---@param decision string? the key of the decision that would unroll it
local function roll(frame, head, decision)
  local unit = ir.unit
  local entry, site, turn, length, edge_counts = unit.state, unit.site, frame.turn, #unit.region, labels.count_edges()
  local meeting, budget = merge.meeting(entry, frame:slots_at(head), site), unit.budget
  for slot in pairs(head.loop.writes) do meeting:expect_changes(frame.base + slot) end
  meeting:resume(unit.settled[site] or {})
  while true do
    meeting:allocate()
    meeting:arrive({ state = entry, region = unit.region })
    local before, loop = meeting:signature(), ir.loop()
    loop.iteration.could_be_constant = decision
    table.insert(unit.loops, loop.iteration)
    unit.loop_depth = unit.loop_depth + 1
    local edges = ir.within(loop.body, function()
      unit.state, frame.turn = meeting:depart(), turn
      return run_round(frame, head, loop.iteration)
    end)
    table.remove(unit.loops)
    unit.loop_depth = unit.loop_depth - 1
    frame:move_to(head.code[1])
    unit.is_carrying = true
    for _, edge in ipairs(edges) do meeting:admit(edge.state) end
    unit.is_carrying = false
    for _, edge in ipairs(meeting:signature() == before and edges or {}) do meeting:arrive(edge) end
    if meeting:signature() == before then break end
    unit.budget = budget
    for n = #unit.region, length + 1, -1 do unit.region[n] = nil end
    for label, count in pairs(edge_counts) do
      for n = #label.edges, count + 1, -1 do label.edges[n] = nil end
    end
  end
  unit.settled[site] = meeting:summary()
end

---A numeric loop is unrolled where its counter must be a constant, and its bounds can be.
---@param frame mc.kernel.Frame
---@param head mc.kernel.Block
local function run_loop(frame, head)
  local first, decisions = head.code[1], ir.unit.decisions
  frame:move_to(first)
  local iterator = first.op:find("^ITER") and frame:read(first.a - 3)
  if type(iterator) == "function" and iterator ~= lists.next then
    if not unroll(frame, head) then return end
    ir.refuse("a loop over a table can have at most %d rounds; keep the data in an array", MOST_ROUNDS)
  end
  local decision, too_long = demands.here("unroll"), demands.here("too long")
  local bounds = first.op == "FOR_TEST" and not decisions[too_long] and instructions.loop_bounds(frame, first)
  if not bounds then return roll(frame, head) end
  for _, bound in ipairs(bounds) do
    if not demands.could_be_constant(bound) then return roll(frame, head) end
  end
  local start, limit, step = unpack(bounds)
  local is_literal = type(start) == "number" and type(limit) == "number" and type(step) == "number"
  ir.unit.literal_loops[decision] = is_literal or nil
  -- Where one call of a function has needed it, the others most likely will, and need not each ask.
  if not (decisions[decision] or decisions[head] and is_literal and (limit - start) / step < FEW_ROUNDS) then
    return roll(frame, head, decision)
  end
  ir.decide(head, true)
  for _, bound in ipairs(bounds) do demands.constant(bound, "a bound of this loop") end
  if unroll(frame, head) then
    ir.decide(too_long, true)
    ir.restart()
  end
end

---@param frame mc.kernel.Frame
---@param block mc.kernel.Block
local function run_from(frame, block)
  if not block.loop then return run_block(frame, block) end
  return with_followers(frame, block.loop.followers, #block.loop.followers, function() run_loop(frame, block) end)
end

---@param frame mc.kernel.Frame
---@param block mc.kernel.Block
function enter(frame, block)
  if not (ir.unit.options.block and (block.loop or #block.successors > 1)) then return run_from(frame, block) end
  return labels.rejoin(frame, block, function() run_from(frame, block) end)
end

---@param prototype mc.kernel.Prototype
---@return mc.kernel.Graph
local function graph_of(prototype)
  if prototype.graph then return prototype.graph end
  -- An unknown instruction might jump, so the graph would be wrong even where no thread seems to come to it.
  for _, i in ipairs(prototype.code) do
    if not (calls[i.op] or instructions.run[i.op] or instructions.tests[instructions.opposites[i.op] or i.op]) then
      ir.unit.place = ("%s:%d"):format(prototype.chunk, i.line)
      ir.refuse("this line becomes the opcode %s of %s, which kernels do not know; write it in the syntax of Lua 5.1",
        i.op, jit.version)
    end
  end
  local built = graph.of(prototype)
  local jump_in = structure.nest(built)
  if jump_in then
    ir.unit.place = ("%s:%d"):format(prototype.chunk, jump_in.line)
    ir.refuse("goto jumps into the middle of a loop; use while and break")
  end
  prototype.graph = built
  return built
end

---@param closure mc.kernel.Closure
---@return any
local function identity(closure) return closure.cells and closure or ir.unit.inputs.found[closure.input] end

---A function that takes another may be entered again by way of that one, and still come to an end.
---@param callee mc.kernel.Closure
---@param arguments mc.kernel.List
local function refuse_recursion(callee, arguments)
  local takes_function, outer, depth = false, ir.unit.frame, 0
  for n = 1, arguments.n do takes_function = takes_function or getmetatable(arguments[n]) == inputs.Closure end
  while outer do
    if not takes_function and identity(outer.closure) == identity(callee) then
      ir.refuse("a kernel cannot use recursion; write a loop")
    end
    outer, depth = outer.caller, depth + 1
  end
  if depth >= DEEPEST_CALL then
    ir.refuse("calls nest more than %d deep; if this is recursion, write a loop", DEEPEST_CALL)
  end
end

---@param frame mc.kernel.Frame
---@param exit mc.kernel.Label
---@return mc.kernel.List
local function gather_results(frame, exit)
  local slots, results = { unpack(frame.outer_slots) }, { n = exit.results }
  for slot = 0, results.n - 1 do
    slots[#slots + 1] = frame.base + slot
    for _, edge in ipairs(exit.edges) do
      if slot >= edge.results then edge.state[frame.base + slot] = nil end
    end
  end
  ir.unit.state = merge.edges(exit.edges, slots, frame.site .. " returns")
  for n = 1, results.n do
    results[n] = ir.unit.state[frame.base + n - 1]
    if n > exit.fewest_results and optional.is(results[n]) then results[n].may_be_absent = true end
  end
  return results
end

---@param callee mc.kernel.Closure|mc.kernel.Cursor|function
---@param arguments mc.kernel.List
---@return mc.kernel.List
function translate.call(callee, arguments)
  local given = intrinsics.call(callee, arguments)
  if given then return given end
  if type(callee) == "function" then
    local code = intrinsics.code_for(callee, builtins.knows(callee))
    if not code then return builtins.call(callee, arguments) end
    callee = code
  end
  ---@cast callee mc.kernel.Closure
  local unit, caller = ir.unit, ir.unit.frame
  if not caller then unit.literal_loops, unit.settled, unit.depth = {}, {}, 0 end
  refuse_recursion(callee, arguments)
  local entry, frame = graph_of(callee.prototype).entry, Frame.enter(callee, caller, arguments)
  local exit = labelled(function(label)
    frame.exit, label.results, label.fewest_results = label, 0, math.huge
    enter(frame, entry)
  end)
  if #exit.edges == 0 then ir.refuse("this loop never ends; give it a way to break") end
  local results = gather_results(frame, exit)
  if caller then
    caller:move_to(caller.instruction)
  elseif unit.is_stale then
    ir.restart()
  end
  return results
end

return translate
