---Gradients of convolutions, which are convolutions too. A search has none.
local native = require "mooncube.core.native"
local signals = require "mooncube.matrix.signals"
local tape = require "mooncube.gradient.tape"

local C = native.C

native.when_tracked[C.mc_search_sorted] = function(operation, sorted, values, ...)
  native.call(operation, C.mc_search_sorted, tape.snapshot(sorted), tape.snapshot(values), ...)
end

native.when_tracked[signals.convolution] = function(plain, a, b, first, count, a_is_gradient)
  local function run(x) return plain(x[1], x[2], first, count, a_is_gradient) end
  return (tape.record({ a, b }, run, function(g, x, _, wanted)
    local gradients = {}
    for n in pairs(wanted) do
      local other = x[3 - n]
      gradients[n] = signals.convolution(g[1], other:flip(), #other - 1 - first, #x[n], true)
    end
    return gradients
  end, true))
end
