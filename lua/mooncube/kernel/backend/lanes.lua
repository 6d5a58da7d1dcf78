---Runs a loop of plain arithmetic for many CPU threads at once, in vector lanes. No C compiler does that by itself when
---threads leave the loop at different times. The body becomes three functions, which cpu/lua_lanes.h calls: what comes
---before the loop, one round of it with masks for its branches, and what comes after.
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local scalars = require "mooncube.kernel.scalars"

local lanes = {}

---@class mc.kernel.Lanes
---@field before mc.kernel.Region the start of the block too
---@field block mc.kernel.Statement holds the loop last, and is what leaves it
---@field loop mc.kernel.Statement
---@field after mc.kernel.Region
---@field is_kept table<mc.kernel.Statement, true> values that one part makes and another uses

local MOST_STATEMENTS, MOST_ELEMENTS = 400, 128

---A lane that has left the loop goes on computing, so each of these must be cheap, and safe on any number.
local PLAIN = {}
for name in ([[add sub mul div neg pos abs sqrt minimum maximum clamp where lerp relu sign step eq ne lt le gt ge isnan
  isinf isfinite logical_and logical_or logical_not band bor bxor bnot]]):gmatch("%S+") do PLAIN[name] = true end

---@param s mc.kernel.Statement
---@return boolean
local function is_plain(s)
  if s.op == "apply" then return PLAIN[s.name] end
  if s.variable then return not scalars.without_shift(s.args[1]) end
  return s.is_rounding or kinds[s.op].is_maskable or false
end

---@param block mc.kernel.Statement
---@return mc.kernel.Statement? loop
local function plain_loop_of(block)
  local loop, count, suits = block.op == "block" and block.body[#block.body], 0, true
  if not loop or loop.op ~= "loop" then return nil end
  ir.walk(loop.body, function(s) count, suits = count + 1, suits and is_plain(s) end)
  return suits and count <= MOST_STATEMENTS and loop or nil
end

---@param region mc.kernel.Region
---@return integer
local function count_elements(region)
  local count, seen = 0, {}
  ir.walk(region, function(s)
    if s.variable and not seen[s.variable] then count, seen[s.variable] = count + s.variable.size, true end
  end)
  return count
end

---@param plan mc.kernel.Lanes
---@return integer? count nil if what crosses is no single value
local function find_kept(plan)
  local homes, count, suits = {}, 0, true
  for _, part in ipairs({ plan.before, plan.loop.body, plan.after }) do
    ir.walk(part, function(s)
      homes[s], suits = part, suits and not s.cursor
      for _, arg in ipairs(s.args) do
        if homes[arg] and homes[arg] ~= homes[s] and not plan.is_kept[arg] then
          plan.is_kept[arg], count, suits = true, count + 1, suits and not kinds[arg.op].has_results
        end
      end
    end)
  end
  return suits and count or nil
end

---The first loop that suits and that every thread comes to, if there is one.
---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Lanes?
function lanes.plan(region, target)
  for n, block in ipairs(not target.is_gpu and target.is_independent and region or {}) do
    local loop = plain_loop_of(block)
    if loop then
      local plan = { before = {}, block = block, loop = loop, after = {}, is_kept = {} }
      for other, statement in ipairs(region) do
        if other ~= n then table.insert(other < n and plan.before or plan.after, statement) end
      end
      for inner = 1, #block.body - 1 do table.insert(plan.before, block.body[inner]) end
      local kept = find_kept(plan)
      return kept and kept + count_elements(region) <= MOST_ELEMENTS and plan or nil
    end
  end
  return nil
end

---Writes a region without a branch: `on` says whether the lane is in it.
---@param w mc.kernel.Writer
---@param region mc.kernel.Region
local function write_masked(w, region)
  for _, s in ipairs(region) do
    if s.op == "set" then
      local element = w:element(s)
      w:line("%s = on ? (%s)%s : %s;", element, w:kept_type(s.variable), w:use(s.args[2]), element)
    elseif s.op == "if" then
      local name, condition = w:name(s, "branch"), w:use(s.args[1])
      w:line("const mc_lane_mask %s_else = on & !%s;", name, condition)
      w:line("on &= !!%s;", condition)
      write_masked(w, s.body)
      w:line("const mc_lane_mask %s_then = on;", name)
      w:line("on = %s_else;", name)
      write_masked(w, s.otherwise)
      w:line("on |= %s_then;", name)
    elseif s.op == "block" then
      w:line("mc_lane_mask %s = false;", w:name(s, "left"))
      write_masked(w, s.body)
      w:line("on |= %s;", w.names[s])
    elseif s.op == "exit" then
      if s.target ~= w.lanes.block then w:line("%s |= on;", w.names[s.target]) end
      w:line("on = false;")
    else
      w:statement(s)
    end
  end
end

local PARAMETERS = "const uint64_t *word, mc_thread_place place, mc_kept *kept, int lane"

---A counter in 32 bits fills as many vector lanes as a float32 does, which gains on all but AVX-512. Beside such
---counters, gcc 13 and 14 leave many loops scalar if the masks are bools.
local LANE_TYPES = [[
#ifdef __AVX512F__
typedef int64_t mc_short_whole;
typedef bool mc_lane_mask;
#else
typedef int32_t mc_short_whole;
typedef int mc_lane_mask;
#endif]]

---@param w mc.kernel.Writer
---@param plan mc.kernel.Lanes
---@return mc.kernel.Function[]
function lanes.write(w, plan)
  w:helper("lane types", LANE_TYPES)
  w:declare("int", "is_looping")
  w:declare("int", "goes_on")
  return {
    w:define(("void mc_before(%s)"):format(PARAMETERS), function()
      local label = w:name(plan.block, "after")
      for _, s in ipairs(plan.before) do w:statement(s) end
      w:line("kept->is_looping[lane] = 1;")
      w:line("%s: kept->goes_on[lane] = 1;", label)
    end),
    w:define(("void mc_round(%s, int64_t %s)"):format(PARAMETERS, w:name(plan.loop.iteration, "i")), function()
      w:line("mc_lane_mask on = kept->is_looping[lane];")
      write_masked(w, plan.loop.body)
      w:line("kept->is_looping[lane] = on;")
    end),
    w:define(("void mc_after(%s)"):format(PARAMETERS), function()
      for _, s in ipairs(plan.after) do w:statement(s) end
    end),
  }
end

return lanes
