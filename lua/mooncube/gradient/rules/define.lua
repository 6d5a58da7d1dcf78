---Gives a rule to a C function whose first argument is its only float array, and whose last is its result.
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local tape = require "mooncube.gradient.tape"

---@param fn any
---@param rule? fun(g: mc.Array, a: mc.Array, y: mc.Array, ...: any): mc.Array it also gets the arguments between
return function(fn, rule)
  native.when_tracked[fn] = function(operation, a, ...)
    local count, rest = select("#", ...), { ... }
    tape.record({ a }, function(x)
      local out = rest[count]
      native.call(operation, fn, x[1], unpack(rest, 1, count))
      rest[count] = nil -- the tape must not keep the user's handle alive
      return out
    end, function(g, x, y) return { rule and rule(g[1], x[1], y[1], unpack(rest, 1, count - 1)) } end, function(x)
      local arguments = { unpack(rest, 1, count - 1) }
      arguments[count] = handle.new()
      native.call(operation, fn, x[1], unpack(arguments, 1, count))
      return arguments[count]
    end)
  end
end
