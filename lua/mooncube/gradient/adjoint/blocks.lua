---The way back through a block of threads. Barriers stay where they are, and a shared array that depends on an array
---with a gradient gets a second shared array for its own.
local collectives = require "mooncube.kernel.collectives"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"
local types = require "mooncube.kernel.types"

local apply, cast = scalars.apply, scalars.cast

---@type table<string, fun(r: mc.kernel.Reversal, s: mc.kernel.Statement, g: any)>
local undo = {}

local blocks = { undo = undo }

function undo.barrier() collectives.barrier() end

function undo.clear(r, s)
  if r.roles[s.array] then collectives.clear(r.roles[s.array].gradient) end
end

function undo.exchange(r, s, g) r:give(s.args[1], collectives.exchange(g, r:value(s.args[3]), r:value(s.args[2]))) end

---@param value mc.kernel.Statement
---@return mc.kernel.Statement # that of the lane as far from the other end
local function mirrored(value)
  return collectives.exchange(value, apply("sub", ir.unit.options.block, collectives.lane()) --[[@as any]])
end

---Threads that tie for the least or the greatest share its gradient.
function undo.scan(r, s, g)
  if not s.is_total then return r:give(s.args[1], mirrored(collectives.scan("add", mirrored(g), false))) end
  local total = collectives.scan("add", g, true)
  if s.name == "add" then return r:give(s.args[1], total) end
  local value = r:value(s.args[1])
  local is_tied = apply("logical_or", apply("eq", value, r:value(s)), apply("isnan", value))
  local ties = collectives.scan("add", cast(is_tied, g.type), true)
  r:give(s.args[1], apply("where", is_tied, apply("div", total, ties), 0))
end

---@param r mc.kernel.Reversal
---@param s mc.kernel.Statement writes a value with a gradient to a shared array
---@return boolean is_new whether that array had no gradient yet
function blocks.activate(r, s)
  local array = s.array
  if not array.dtype:find("float") then return false end
  if s.op == "atomic" and s.name ~= "add" then
    ir.refuse("%s: a gradient cannot follow atomic_%s on a shared array; use mc.block_%s", s.place, s.name, s.name)
  end
  if r.roles[array] then return false end
  local dtype = array.dtype == "float16" and "float32" or array.dtype
  local gradient = { is_shared = true, dtype = dtype, extents = array.extents } ---@type any
  r.roles[array] = { gradient = gradient, clears = true }
  return true
end

local DISORDER = "%s: %s depends on the order of the threads' atomics on a shared array; use mc.block_sum or "
  .. "mc.block_cumsum"

---The adjoint runs the block again, perhaps twice, and must go the same way each time.
---@param region mc.kernel.Region
function blocks.refuse_disorder(region)
  local unsettled, has_grown = {}, true -- what the last bits of a float sum of atomics reach
  local function visit(s)
    local is_atomic = s.op == "atomic" and s.array.is_shared
    local depends = (is_atomic and s.name == "add" and types.is_float(s.type))
      or (s.op == "load" and unsettled[s.array]) or (s.op == "get" and unsettled[s.variable])
    if is_atomic and (s.name == "exch" or s.name == "cas") then ir.refuse(DISORDER, s.place, "what stays") end
    for n, arg in ipairs(s.op ~= "print" and s.args or {}) do
      if arg.op == "atomic" then ir.refuse(DISORDER, arg.place, "the result") end
      local is_index = n <= (rawget(s, "rank") or s.variable and 1 or 0)
      if unsettled[arg] and (is_index or s.op == "if") then ir.refuse(DISORDER, s.place, "a branch or an index") end
      depends = depends or unsettled[arg]
    end
    local key = s.op == "set" and s.variable or kinds[s.op].writes and s.array or s
    if depends and not unsettled[key] then unsettled[key], has_grown = true, true end
  end
  while has_grown do
    has_grown = false
    ir.walk(region, visit)
  end
end

---A loop that only reads a tile would put every element on the tape of every thread. Instead each store keeps what it
---overwrites, and the way back restores that, so that such a loop can read the tile again.
---@param region mc.kernel.Region
local function keep_tiles_off_tape(region)
  local holders, is_lost, is_restored = collectives.find(region), {}, {}
  local function visit(list, in_loop, note)
    for _, s in ipairs(list) do
      note(s, list, in_loop)
      visit(s.body or {}, in_loop or s.op == "loop", note)
      visit(s.otherwise or {}, in_loop, note)
    end
  end
  local changes = {} -- for each region, the arrays that it writes to; or false if it holds a barrier
  local function changes_in(list)
    if changes[list] ~= nil then return changes[list] end
    changes[list] = {}
    ir.walk(list, function(s)
      if holders[s] then changes[list] = false end
      if changes[list] and kinds[s.op].writes then changes[list][s.array] = true end
    end)
    return changes[list]
  end
  visit(region, false, function(s, _, in_loop)
    if s.op == "atomic" or (s.op == "clear" and in_loop) then is_lost[s.array] = true end
  end)
  visit(region, false, function(s, list, in_loop)
    local changed = in_loop and s.op == "load" and s.array.is_shared and not is_lost[s.array] and changes_in(list)
    if changed and not changed[s.array] then s.is_steady, is_restored[s.array] = true, true end
  end)
  tidy.rewrite(region, function(s)
    if s.op ~= "store" or not is_restored[s.array] then return nil end
    local list, fields = {}, { array = s.array, rank = s.rank }
    local kind, address = types.of_elements(s.array.dtype), { unpack(s.args, 1, s.rank) }
    s.overwritten = ir.within(list, ir.value, "load", kind, address, fields)
    list[#list + 1] = s
    return list
  end)
end

---The kernel's barriers were shown to be reached by all threads, so the same holds for the branches and loops that
---are made from them, though their conditions now come from flags and the tape.
---@param region mc.kernel.Region
local function vouch_for_branches(region)
  local holders = collectives.find(region)
  ir.walk(region, function(s)
    local exit = s.op == "if" and s.body[1]
    if s.op == "if" and (holders[s] or exit and exit.op == "exit" and holders[exit.target]) then s.is_uniform = true end
  end)
end

---Adds the way back to the compilation.
---@param r mc.kernel.Reversal
---@param region mc.kernel.Region the way forward
function blocks.reverse(r, region)
  local back = {}
  keep_tiles_off_tape(region)
  ir.within(back, function()
    ir.walk(region, function(s)
      if s.op == "clear" then undo.clear(r, s) end
    end)
    collectives.barrier()
    r:region(region, false)
  end)
  ir.walk(back, function(s) s.is_backward = true end)
  for _, s in ipairs(back) do table.insert(region, s) end
  vouch_for_branches(region)
end

return blocks
