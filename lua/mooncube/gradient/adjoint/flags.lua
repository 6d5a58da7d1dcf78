---Replaces exits by a flag, so that every region runs to its end and can be undone from there. What is left are
---branches, and loops that stop after a round in which their `done` holds; `rounds` is how many they ran.
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"

---@param region mc.kernel.Region
---@return boolean
local function always_exits(region)
  local last = region[#region]
  if last and last.op == "if" then return always_exits(last.body) and always_exits(last.otherwise) end
  return last ~= nil and last.op == "exit"
end

---Adds the statements to the compilation, and uses them up.
---@param region mc.kernel.Region
return function(region)
  local leaving, numbers, count = ir.variable("int"), {}, 0
  local function is_leaving(block) return scalars.apply("eq", ir.get(leaving), block and numbers[block] or 0) end

  ---@param escapes table<mc.kernel.Statement, true> takes the blocks that the list may be leaving when it ends
  local function lower(list, first, escapes)
    for n = first, #list do
      local s, own = list[n], {}
      if s.op == "exit" then
        ir.set(leaving, ir.constant(numbers[s.target], "int"))
        escapes[s.target] = true
        return
      elseif s.op == "if" then
        local rest = always_exits(s.body) and s.otherwise or always_exits(s.otherwise) and s.body
        for later = n + 1, rest and #list or 0 do rest[#rest + 1], list[later] = list[later], nil end
        ir.branch(s.args[1], function() lower(s.body, 1, own) end, function() lower(s.otherwise, 1, own) end)
      elseif s.op == "block" then
        count, numbers[s] = count + 1, count + 1
        lower(s.body, 1, own)
        own[s] = nil
        local still = next(own) and scalars.apply("where", is_leaving(s), 0, ir.get(leaving)) or 0
        ir.set(leaving, scalars.cast(still, "int"))
      elseif s.op == "loop" then
        local rounds, loop = ir.variable("int"), ir.add("loop", {}, { body = {}, iteration = s.iteration })
        ir.within(loop.body, function()
          lower(s.body, 1, own)
          ir.set(rounds, scalars.cast(scalars.plus(s.iteration, 1), "int"))
          loop.done = scalars.apply("ne", ir.get(leaving), 0)
        end)
        loop.rounds = ir.get(rounds)
      else
        table.insert(ir.unit.region, s)
      end
      for block in pairs(own) do escapes[block] = true end
      if n >= #list then return end
      if next(own) then return ir.branch(is_leaving(nil) --[[@as any]], function() lower(list, n + 1, escapes) end) end
    end
  end

  lower(region, 1, {})
end
