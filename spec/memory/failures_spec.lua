-- Short of memory, each main call gives the right result, or an error that says so and has changed nothing.
-- Nothing leaks, and the next call works. The checks are in sweep.lua, which runs in a process of its own.
local calls = require "spec.memory.calls"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local idle_driver = require "spec.support.idle_driver"
local process = require "spec.support.process"

local OWN = "libmooncube"
local WITH_OTHERS = OWN .. " libc.so libz. libdeflate libpng libtiff libzip"

local ALSO_SANITIZED = { arrays = true, surfaces = true, saving = true }

local GROUPS = {}
for group in pairs(calls) do
  if group ~= "compilation" then GROUPS[#GROUPS + 1] = group end
end
table.sort(GROUPS)

-- Gives the faults, one to a line, and how many calls raised an error.
local function sweep(way, device, group, env, call)
  env.WATCHED = env.WATCHED or OWN
  env.MOONCUBE_EXACT_MEMORY = way == "refuse" and "1" -- the cache would hide allocations
  local command = { process.luajit, "spec/memory/sweep.lua", way, device, files.temp_dir(), group, call }
  local faults, raised = process.check(command, { env = env }):match("^(.-)(%d+) raised\n$")
  return faults, tonumber(raised)
end

local function assert_recovers(...)
  local faults, raised = sweep(...)
  assert.equal("", faults)
  assert.is_true(raised > 0)
end

describe("when the n-th allocation fails, or all from the n-th on,", function()
  for _, group in ipairs(GROUPS) do
    local tag = ALSO_SANITIZED[group] and "" or " #slow"
    it(group .. " recover" .. tag, function() assert_recovers("refuse", "cpu", group, {}) end)
  end

  it("a kernel's compilation and the disk cache recover", function()
    local cache = files.temp_dir()
    for _ = 1, 2 do assert_recovers("refuse", "cpu", "compilation", { MOONCUBE_CACHE = cache }) end
  end)

  describe("also inside other libraries, #nosanitize", function()
    for _, group in ipairs({ "reading", "saving", "strings" }) do
      it(group .. " recover", function()
        local faults, raised = sweep("refuse", "cpu", group, { WATCHED = WITH_OTHERS })
        -- libzip (within zip_fopen_index and zip_close) and libtiff lose blocks of their own then, and libzip its file.
        faults = faults:gsub("[^\n]*npz: leaked[^\n]*\n", ""):gsub("3mf[^\n]*: leaked[^\n]*\n", "")
        faults = faults:gsub("dicom zip: leaked[^\n]*\n", "")
        assert.equal("", (faults:gsub("tiff[^\n]*leaked %d+ blocks\n", "")))
        assert.is_true(raised > 0)
      end)
    end

    it("a kernel's compilation recovers #slow", function()
      assert_recovers("refuse", "cpu", "compilation", { WATCHED = WITH_OTHERS, MOONCUBE_CACHE = files.temp_dir() })
    end)
  end)
end)

describe("under a memory limit #nosanitize", function()
  for _, group in ipairs(GROUPS) do
    it(group .. " stay within it", function() assert_recovers("limit", "cpu", group, {}) end)

    it(group .. " take little that is not counted #slow", function()
      assert.equal("", (sweep("heap", "cpu", group, { WATCHED = WITH_OTHERS })))
    end)
  end
end)

-- Its memory comes from calloc, and a launch borrows some. Results are zeros, so only the rest is checked.
describe("when the idle driver's n-th allocation fails, #nosanitize", function()
  if not idle_driver.built then
    pending("needs a build with the CUDA Toolkit and MOONCUBE_TESTS")
    return
  end

  for _, case in ipairs({
    { "arrays", "expression" }, { "arrays", "overlapping assign" }, { "reductions", "std" }, { "indexing", "find" },
    { "sorting", "argsort" }, { "small matrices", "matmul" }, { "networks", "gradient" }, { "kernels", "adjoint" },
    { "volumes", "smooth" }, { "surfaces", "every option" }, { "jobs", "marching_cubes" },
  }) do
    it(table.concat(case, ": ") .. " recovers", function()
      local env = idle_driver.environment({ WATCHED = OWN .. " libcuda.", IDLE_DRIVER_ONES = "1",
        IDLE_DRIVER_ARCHITECTURE = idle_driver.PTX_ONLY })
      assert_recovers("refuse", "cuda", case[1], env, case[2])
    end)
  end
end)

-- Gradients are left out, since their float atomics do not give the same bits twice.
devices.on_gpu("a GPU #nosanitize", function(device)
  for _, group in ipairs({ "arrays", "reductions", "indexing", "sorting", "dense matrices", "volumes", "surfaces" }) do
    it("keeps " .. group .. " within a memory limit", function() assert_recovers("limit", device, group, {}) end)
  end
end)
