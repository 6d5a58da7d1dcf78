---The statements that all threads of a block run together.
local check = require "mooncube.core.check"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local native = require "mooncube.core.native"
local scalars = require "mooncube.kernel.scalars"
local views = require "mooncube.kernel.views"

---The most is what a GPU gives a block without being asked for more.
local collectives = { MOST_SHARED_BYTES = 48 * 1024, ALIGNMENT = 16 }

---@param array { dtype: mc.Dtype, extents: any[] } a shared one
---@return integer
function collectives.bytes_of(array)
  local bytes = views.size(array.extents) * tonumber(native.C.mc_dtype_size(check.dtype("shared", array.dtype)))
  return math.ceil(bytes / collectives.ALIGNMENT) * collectives.ALIGNMENT
end

---@param region mc.kernel.Region
function collectives.limit_memory(region)
  local bytes = 0
  ir.walk(region, function(s)
    bytes = bytes + (s.op == "clear" and collectives.bytes_of(s.array) or 0)
    if bytes <= collectives.MOST_SHARED_BYTES then return end
    ir.unit.place = s.place
    ir.refuse("with this one, the shared arrays take %.0f bytes, and the limit is %d; use smaller tiles", bytes,
      collectives.MOST_SHARED_BYTES)
  end)
end

---@return mc.kernel.Statement # the thread's place in its block, from 1
function collectives.lane()
  local unit = ir.unit
  unit.lane = unit.lane or ir.free_value("lane", "whole", { last = unit.options.block })
  return unit.lane
end

---@param caller? string the function to name if not all threads come here
function collectives.barrier(caller) ir.add("barrier", {}, { caller = caller }) end

---Fills a shared array with zeros. A barrier must follow, and in a loop one must come before.
---@param array mc.kernel.Array
---@param caller? string
function collectives.clear(array, caller) ir.add("clear", {}, { array = array, rank = 0, caller = caller }) end

---@param name "add"|"minimum"|"maximum"
---@param value mc.kernel.Statement
---@param is_total boolean whether every thread gets the last thread's result
---@param caller? string
---@return mc.kernel.Statement
function collectives.scan(name, value, is_total, caller)
  collectives.barrier(caller)
  return ir.value("scan", value.type, { value }, { name = name, is_total = is_total })
end

---@param key mc.kernel.Statement
---@param caller? string
---@return mc.kernel.Statement # where a stable sort puts the thread's key, from 0
function collectives.rank(key, caller)
  collectives.barrier(caller)
  return ir.value("rank", "int", { key })
end

---Each thread leaves its value at one place and takes that at another. Places count from 0, and are not shared.
---@param value mc.kernel.Statement
---@param to? mc.kernel.Integer the thread's own by default
---@param from? mc.kernel.Integer likewise
---@return mc.kernel.Statement
function collectives.exchange(value, to, from)
  local own = scalars.plus(collectives.lane(), -1)
  local args = { value, scalars.cast(to or own, "int"), scalars.cast(from or own, "int") }
  collectives.barrier()
  return ir.value("exchange", value.type, args)
end

---@param region mc.kernel.Region
---@return table<mc.kernel.Statement, true> # the collective statements, and all that hold one
function collectives.find(region)
  local found = {}
  local function visit(list)
    local holds_one = false
    for _, s in ipairs(list or {}) do
      local in_body, in_other = visit(s.body), visit(s.otherwise)
      if in_body or in_other or kinds[s.op].is_collective then found[s], holds_one = true, true end
    end
    return holds_one
  end
  visit(region)
  return found
end

return collectives
