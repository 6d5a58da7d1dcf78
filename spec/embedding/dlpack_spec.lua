-- DLPack between the library and Python's array libraries, in one process.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local process = require "spec.support.process"

local CHECKS = 8

local function exchange(python, peer, device)
  local output = process.check({ python, "spec/support/python/exchange_tensors.py", files.build .. "/libmooncube.so",
    peer, device })
  assert.equal(CHECKS, select(2, output:gsub("ok %S+\n", "")), output)
end

describe("DLPack #nosanitize", function()
  it("goes to and from NumPy, with shared memory and the right lifetimes", function()
    local python = os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3"
    if process.run({ python, "-c", "import numpy" }).status ~= 0 then return pending("needs NumPy") end
    exchange(python, "numpy", "cpu")
  end)

  devices.on_gpu("on a GPU", function(device)
    it("goes to and from PyTorch", function() exchange("python3", "torch", device) end)
  end)
end)
