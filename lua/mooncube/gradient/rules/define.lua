---Gives a rule to a C function whose first argument is its only float array, and whose last is its result.
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local tape = require "mooncube.gradient.tape"

---@param fn any
---@param rule? fun(g: mc.Array, a: mc.Array, y: mc.Array, ...: any): mc.Array it also gets the arguments between
return function(fn, rule)
  ---@param operation string
  ---@param x any[] the array, and a list of the arguments between with their count at 0
  ---@param out mc.Array
  local function run(operation, x, out)
    local count = x[2][0]
    local arguments = { unpack(x[2], 1, count) }
    arguments[count + 1] = out
    native.call(operation, fn, x[1], unpack(arguments, 1, count + 1))
    return out
  end
  local recipe = {
    rule = function(g, x, y) return { rule and rule(g[1], x[1], y[1], unpack(x[2], 1, x[2][0])) } end,
    again = function(x) return run("grad", x, handle.new()) end,
  }
  native.when_tracked[fn] = function(operation, a, ...)
    local count, rest = select("#", ...), { ... }
    local out = rest[count]
    rest[0], rest[count] = count - 1, nil -- the tape must not keep the user's handle alive
    tape.record_by(recipe, { a, rest }, function(x) return run(operation, x, out) end)
  end
end
