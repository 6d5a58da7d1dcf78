-- Bytecode that the LuaJIT at hand may be too old to write. It is patched into a dump, and never run as Lua.
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"

local UNM, POW, BNOT = 20, 37, 89
local BINARY = {
  { "&", bit.band }, { "|", bit.bor }, { "~", bit.bxor }, { "<<", bit.lshift }, { ">>", bit.rshift },
  { "~>>", bit.arshift },
}

-- A function of `a` and `b` whose first instruction, which is `old`, has another opcode.
local function patched(expression, old, new)
  local dump = string.dump(assert(loadstring("return function(a, b) return " .. expression .. " end", "=patched"))())
  local at = assert(dump:find(string.char(old, 2), 1, true))
  return assert(loadstring(dump:sub(1, at - 1) .. string.char(new) .. dump:sub(at + 1)))
end

-- The operator itself, where LuaJIT has it.
local function operator(expression, ...)
  local chunk = loadstring("return function(a, b) return " .. expression .. " end")
  return chunk and chunk() or patched(...)
end

devices.each(function(device)
  it("gives the bit operators the meanings of bit's functions", function()
    local fns, references = { operator("~a", "-a", UNM, BNOT) }, { bit.bnot }
    for n, row in ipairs(BINARY) do
      fns[n + 1], references[n + 1] = operator("a " .. row[1] .. " b", "a ^ b", POW, BNOT + n), row[2]
    end
    local kernel = mc.kernel(function(pairs, out, convert)
      local i = mc.tid()
      for n, fn in ipairs(fns) do out[i][n] = fn(convert(pairs[i][1]), pairs[i][2]) end
    end)
    local pairs = { { 12, 10 }, { -7, 33 }, { 2 ^ 31, 1 }, { 2 ^ 40 + 5, 3 } }
    for _, convert in ipairs({ { tonumber, tonumber }, { mc.int64, function(x) return x + 0LL end } }) do
      local out = mc.zeros({ #pairs, #fns }, { dtype = "int64", device = device })
      kernel:launch(#pairs, mc.array(pairs, { device = device }), out, convert[1])
      for i, pair in ipairs(pairs) do
        for n, reference in ipairs(references) do
          assert.is_true(reference(convert[2](pair[1]), pair[2]) == out[i][n])
        end
      end
    end
  end)
end)

it("prunes no statement of a kind that is not listed", function()
  local tidy = require "mooncube.kernel.analysis.tidy"
  fails("gather is no kind of statement", tidy.prune, { { op = "gather", args = {} } })
end)

it("refuses an opcode that it does not know, with its line", function()
  local kernel = mc.kernel(patched("a ^ b", POW, 120))
  fails("patched:1: this line becomes the opcode 120 of LuaJIT", kernel.launch, kernel, 1, 1, 2)
end)
