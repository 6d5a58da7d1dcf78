-- LuaJIT gives up for good on a function whose traces keep failing, and on every loop that calls it.
local process = require "spec.support.process"

local SCRIPT = [[
local mc = require "mooncube"
local x = mc.ones({ 2, 2, 2 }):eval()
local function later()
  for _ = 1, 1000 do local _ = (x + x):eval() end
end
collectgarbage("stop") -- a finalizer would end a recording
for _ = 1, 100000 do mc.marching_cubes(x, 0) end
jit.attach(function(event, _, fn)
  if event == "stop" and fn == later then print("compiled") end
end, "trace")
later()
]]

describe("a loop over small arrays #nosanitize", function()
  it("is compiled, even after a loop that cannot be", function()
    assert.matches("compiled", process.check({ process.luajit, "-e", SCRIPT }))
  end)
end)
