---Finds the uses of shared arrays at which two threads of a block may meet, with no barrier between them.
local collectives = require "mooncube.kernel.collectives"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"

---The accesses since the last barrier, on any path: a set for each kind.
---@alias mc.kernel.Accesses table<"load"|"store"|"atomic", table<mc.kernel.Statement, true>>

local RIVALS = { load = { "store", "atomic" }, store = { "load", "store", "atomic" }, atomic = { "load", "store" } }

---@return mc.kernel.Accesses
local function none() return { load = {}, store = {}, atomic = {} } end

---@param into mc.kernel.Accesses
---@param more mc.kernel.Accesses
---@return boolean has_grown
local function add_all(into, more)
  local has_grown = false
  for op, accesses in pairs(more) do
    for access in pairs(accesses) do
      has_grown = has_grown or not into[op][access]
      into[op][access] = true
    end
  end
  return has_grown
end

---They cannot if an index is a different constant in each, or the same distance from the lane in both.
---@param a mc.kernel.Statement
---@param b mc.kernel.Statement
---@return boolean
local function may_meet(a, b)
  if a.array ~= b.array then return false end
  for axis = 1, a.rank do
    local base, shift = scalars.without_shift(a.args[axis])
    local other, other_shift = scalars.without_shift(b.args[axis])
    if not base and not other and shift ~= other_shift then return false end
    if base and other and base.op == "lane" and other.op == "lane" and shift == other_shift then return false end
  end
  return true
end

---An exit counts as a path to the next statement too, since threads that take it run beside those that do not.
---@param region mc.kernel.Region
---@return table<mc.kernel.Statement, true>
return function(region)
  local holders, contested, waiting, has_grown = collectives.find(region), {}, {}, false

  local function waiting_at(statement)
    waiting[statement] = waiting[statement] or none()
    return waiting[statement]
  end

  ---All the accesses in a statement with no barrier may happen at once.
  local function take_in(statement, open)
    local targets = {}
    ir.walk({ statement }, function(s)
      if s.op == "exit" and holders[s.target] then targets[s.target] = true end
      if not (RIVALS[s.op] and s.array.is_shared) then return end
      open[s.op][s] = true
      for _, op in ipairs(RIVALS[s.op]) do
        for other in pairs(open[op]) do
          if may_meet(s, other) then contested[s], contested[other] = true, true end
        end
      end
    end)
    for target in pairs(targets) do add_all(waiting_at(target), open) end
  end

  local function visit(list, open)
    for _, s in ipairs(list) do
      if s.op == "barrier" then
        open = none()
      elseif not (holders[s] and s.body) then
        take_in(s, open)
      elseif s.op == "if" then
        local other = none()
        add_all(other, open)
        open = visit(s.body, open)
        add_all(open, visit(s.otherwise, other))
      elseif s.op == "block" then
        open = visit(s.body, open)
        add_all(open, waiting_at(s))
      else
        add_all(open, waiting_at(s))
        has_grown = add_all(waiting_at(s), visit(s.body, open)) or has_grown
        open = none()
      end
    end
    return open
  end

  repeat
    has_grown = false
    visit(region, none())
  until not has_grown
  return contested
end
