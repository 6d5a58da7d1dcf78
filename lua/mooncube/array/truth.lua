---Refuses an array of truths that goes straight into Lua's `if`, `and`, `or`, `not` or `assert`. Lua takes every array
---as true and calls no metamethod there, so the caller's bytecode has to tell.
local check = require "mooncube.core.check"
local decode = require "mooncube.core.bytecode"
local errors = require "mooncube.core.errors"

local truth = {}

local TESTS = check.names("IST", "ISF", "ISTC", "ISFC", "NOT")
local JUMPS = check.names("JMP", "UCLO", "FORI", "FORL", "ITERL", "ISNEXT")
local CALLS = check.names("CALL", "CALLM")
local ONE_RESULT, NO_RESULT, ALL_RESULTS = 2, 1, 0

---@param op string
---@return boolean
local function leaves_slot_a(op) return (op:find("^IS") or op:find("SET")) ~= nil and op ~= "ISTC" and op ~= "ISFC" end

---The name that `debug.getinfo` gives the function in a slot.
---@param prototype mc.kernel.Prototype
---@param slot integer
---@param pc integer
---@return string?
local function name_in(prototype, slot, pc)
  local name = decode.local_name(prototype, slot, pc)
  if name then return name end
  for earlier = pc - 1, 1, -1 do
    local step = prototype.code[earlier]
    if step.a == slot and step.op and not leaves_slot_a(step.op) and not JUMPS[step.op] then
      if step.op == "MOV" then return name_in(prototype, step.d, earlier) end
      if step.op == "UGET" then return prototype.upvalues[step.d + 1].name end
      return prototype.objects[step.op == "TGETS" and step.c or step.op == "GGET" and step.d]
    end
  end
end

---Follows a call's result while nothing else can be in its slots: up to the next place that a jump reaches.
---@param prototype mc.kernel.Prototype
---@param call mc.kernel.Instruction
---@param reached table<integer, true> by jumps
---@return boolean
local function is_tested(prototype, call, reached)
  local code, holds = prototype.code, { [call.a] = true }
  for pc = call.pc + 1, #code do
    local step = code[pc]
    if reached[pc] or not step.op or not next(holds) then return false end
    if TESTS[step.op] and holds[step.d] then
      -- In `flag and a:lt(b) or c`, the test only keeps an array from going on to the other choice.
      return not (step.op:find("^IST") and reached[pc + 2])
    elseif CALLS[step.op] or step.op == "VARG" or step.op == "KNIL" then
      local first_argument = step.a + prototype.first_argument
      local is_check = CALLS[step.op] and step.b == NO_RESULT and holds[first_argument]
      if is_check and name_in(prototype, step.a, pc) == "assert" then return true end
      for slot in pairs(holds) do
        if slot >= step.a then holds[slot] = nil end
      end
    elseif not leaves_slot_a(step.op) and not JUMPS[step.op] then
      holds[step.a] = step.op == "MOV" and holds[step.d] or nil
    end
  end
  return false
end

---@param prototype? mc.kernel.Prototype
---@return table<integer, table<string, true>> tested by line, the names of the calls whose results Lua tests
local function find_tested_calls(prototype)
  local tested, reached = {}, {}
  if not prototype then return tested end
  for _, step in ipairs(prototype.code) do
    if JUMPS[step.op] then reached[step.target] = true end
  end
  for _, step in ipairs(prototype.code) do
    if CALLS[step.op] and (step.b == ONE_RESULT or step.b == ALL_RESULTS) and is_tested(prototype, step, reached) then
      tested[step.line] = tested[step.line] or {}
      tested[step.line][name_in(prototype, step.a, step.pc) or "?"] = true
    end
  end
  return tested
end

local NOTHING = {}
local by_function = setmetatable({}, { __mode = "k" })
local by_bytecode = setmetatable({}, { __mode = "v" }) -- for closures that a loop makes anew

---@param caller function
---@return table<integer, table<string, true>>
local function tested_calls(caller)
  if errors.is_built_in(debug.getinfo(caller, "S")) then return NOTHING end
  local bytecode = string.dump(caller)
  local tested = by_bytecode[bytecode] or find_tested_calls(decode.prototype(caller))
  by_bytecode[bytecode] = tested
  return tested
end

---Call it from the function that is about to give the array, and not as a tail call.
---@param operation string
function truth.check_use(operation)
  local frame = debug.getinfo(3, "fl")
  if not frame then return end
  by_function[frame.func] = by_function[frame.func] or tested_calls(frame.func)
  local names = by_function[frame.func][frame.currentline]
  if names and names[debug.getinfo(2, "n").name] then
    errors.raise(operation, "Lua takes any array as true in if, and, or, not and assert; choose with where, "
      .. "combine with logical_and, logical_or or logical_not, or reduce with any or all")
  end
end

return truth
