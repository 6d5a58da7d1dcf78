---Builds the sweeps that a kernel's gradient may need. Each runs the threads again, with other effects.
local Sweep = require "mooncube.gradient.adjoint.sweep"
local clone = require "mooncube.kernel.clone"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local reverse = require "mooncube.gradient.adjoint.reverse"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"
local types = require "mooncube.kernel.types"

local apply, cast = scalars.apply, scalars.cast

---@alias mc.kernel.Uses table<mc.kernel.Array, mc.kernel.Use>

local sweeps = {}

---@param op "load"|"store"|"atomic"
---@param like mc.kernel.Statement an access with the same indices
---@param array mc.kernel.Array
---@param name? string of an atomic
---@param ... mc.kernel.Scalar
---@return mc.kernel.Statement
local function access(op, like, array, name, ...)
  local args, kind = { unpack(like.args, 1, like.rank) }, types.of_elements(array.dtype)
  for _, value in ipairs({ ... }) do args[#args + 1] = cast(value, kind) end
  local fields = { array = array, rank = like.rank, name = name }
  return op == "store" and ir.add(op, args, fields) or ir.value(op, kind, args, fields)
end

---Drops the kernel's effects, but for stores that it reads back. `before` may add statements ahead of each access.
---@param uses mc.kernel.Uses
---@param keeps_checks boolean
---@param before fun(s: mc.kernel.Statement): boolean? true drops the access
local function rewrite_effects(uses, keeps_checks, before)
  tidy.rewrite(ir.unit.region, function(s)
    local kind = kinds[s.op]
    if kind.is_collective then return nil end
    if not s.array then return kind.has_effect and not (kind.may_end_thread and keeps_checks) and {} or nil end
    local list, use = {}, uses[s.array]
    ir.unit.place = s.place
    local is_dropped = ir.within(list, before, s) or (use and use.is_written and not use.is_replayed)
    list[#list + 1] = not is_dropped and s or nil
    return list
  end)
end

---@param region mc.kernel.Region
local function add_copy(region)
  for _, statement in ipairs(clone.region(region)) do table.insert(ir.unit.region, statement) end
end

---Raises if two threads touch one element of an array. Each has a like array of zeros in `owners`.
---@param variant mc.kernel.Variant
---@param uses mc.kernel.Uses
---@param owners table<mc.kernel.Array, mc.kernel.Array>
---@return mc.kernel.Sweep
function sweeps.owners(variant, uses, owners)
  return Sweep.new(variant, false, function()
    add_copy(variant.region)
    rewrite_effects(uses, true, function(s)
      local array = s.array
      if not owners[array] then return end
      local mine = scalars.plus(ir.free_value("position", "int"), 1)
      local owner = access("atomic", s, owners[array], "cas", 0, mine)
      scalars.check(apply("logical_or", apply("eq", owner, 0), apply("eq", owner, mine)), function()
        return ("the %s is stored to, so no two threads may use one element of it; use atomic_add, or a second array")
          :format(array.describe())
      end)
    end)
  end)
end

---Takes the atomic minima or maxima of an array again, into `final`; or, with `ties`, counts the values that equal it.
---@param variant mc.kernel.Variant
---@param uses mc.kernel.Uses
---@param array mc.kernel.Array
---@param final mc.kernel.Array
---@param ties? mc.kernel.Array
---@return mc.kernel.Sweep
function sweeps.extremes(variant, uses, array, final, ties)
  return Sweep.new(variant, false, function()
    add_copy(variant.region)
    rewrite_effects(uses, true, function(s)
      if s.array ~= array then return end
      local value = s.args[#s.args]
      if not ties then access("atomic", s, final, s.name, value) return end
      local is_tied = cast(apply("eq", value, access("load", s, final)), "bool")
      ir.branch(is_tied, function() access("atomic", s, ties, "add", 1) end)
    end)
  end)
end

---@class mc.kernel.Spread: mc.kernel.Role
---@field is_own? boolean whether plain additions will do
---@field lanes? mc.kernel.Array copies of the gradient along a first axis, among which the threads are shared out

---The adjoint itself.
---@param variant mc.kernel.Variant
---@param uses mc.kernel.Uses
---@param roles table<mc.kernel.Array, mc.kernel.Spread>
---@param may_be_fast boolean
---@return mc.kernel.Sweep
function sweeps.adjoint(variant, uses, roles, may_be_fast)
  local by_gradient = {}
  for _, role in pairs(roles) do by_gradient[role.gradient] = role end
  return Sweep.new(variant, may_be_fast, function()
    reverse(variant.region, uses, roles)
    -- The forward launch passed its checks. Only with `fast` might this one round an index differently.
    rewrite_effects(uses, variant.settings.options.fast, function(s)
      local role, value = s.op == "atomic" and by_gradient[s.array], s.args[#s.args]
      if role and role.is_own then
        access("store", s, s.array, nil, access("load", s, s.array) + value)
      elseif role and role.lanes then
        local name, position = role.lanes.input, ir.free_value("position", "int")
        local lane = apply("band", apply("rshift", position, Sweep.word(name .. " shift")), Sweep.word(name .. " mask"))
        local in_lane = { op = s.op, args = { cast(lane, "int"), unpack(s.args) }, rank = s.rank + 1 }
        access("atomic", in_lane, role.lanes, "add", value)
      end
      return role and (role.is_own or role.lanes ~= nil)
    end)
  end)
end

---Where the longest tape that a thread needs goes.
sweeps.DEPTH = { input = "depth", dtype = "int64", extents = {} }

---@param variant mc.kernel.Variant
---@param uses mc.kernel.Uses
---@param adjoint mc.kernel.Sweep
---@return mc.kernel.Sweep
function sweeps.depth(variant, uses, adjoint)
  return Sweep.new(variant, false, function()
    local depth = ir.variable("int")
    add_copy(adjoint.region)
    tidy.rewrite(ir.unit.region, function(s)
      if s.is_backward and kinds[s.op].has_effect then return {} end
      if s.op ~= "push" then return kinds[s.op].writes and not uses[s.array] and {} or nil end
      local list = {}
      ir.within(list, function() ir.set(depth, ir.get(depth) + 1) end)
      return list
    end)
    local single, reached = { op = "load", args = {}, rank = 0 }, ir.get(depth)
    local is_deeper = cast(apply("gt", reached, access("load", single, sweeps.DEPTH)), "bool")
    ir.branch(is_deeper, function() access("atomic", single, sweeps.DEPTH, "max", reached) end)
  end)
end

return sweeps
