-- The check that keeps calls going one way, on small trees of sources.
local files = require "spec.support.files"
local lfs = require "lfs"
local process = require "spec.support.process"

local function check(sources)
  local folder, tool = files.temp_dir(), lfs.currentdir() .. "/tools/layers.lua"
  process.check("mkdir -p plugin/core plugin/mesh lua/mooncube/core lua/mooncube/mesh", { cwd = folder })
  for path, text in pairs(sources) do files.write(folder .. "/" .. path, text .. "\n") end
  return process.run(("find plugin lua -type f | %s %s"):format(process.quote(process.luajit), process.quote(tool)),
    { cwd = folder })
end

local function assert_refused(sources, expected)
  local result = check(sources)
  assert.equal(1, result.status)
  assert.matches(expected, result.output)
end

describe("the check of layers #nosanitize", function()
  it("passes what runs down", function()
    local result = check({
      ["plugin/core/low.h"] = "#include <stdio.h>", ["plugin/mesh/high.h"] = '#include "core/low.h"',
    })
    assert.same({ 0, "" }, { result.status, result.output })
  end)

  it("refuses an include that runs up, however it is written", function()
    for _, name in ipairs({ '"mesh/high.h"', "<mesh/high.h>", '"../mesh/high.h"', '"../../plugin/mesh/high.h"' }) do
      assert_refused({ ["plugin/core/low.h"] = "#include " .. name, ["plugin/mesh/high.h"] = "" }, "not below it")
    end
  end)

  it("refuses a call that runs up", function()
    assert_refused({
      ["plugin/core/low.c"] = "void mc_low(void) { mc_high(); }", ["plugin/mesh/high.c"] = "void mc_high(void) {}",
    }, "uses mc_high")
  end)

  it("refuses a require that runs up, however it is written", function()
    for _, form in ipairs({ 'require "%s"', "require('%s')", 'pcall(require, "%s")' }) do
      local low = form:format("mooncube.mesh.high")
      assert_refused({ ["lua/mooncube/core/low.lua"] = low, ["lua/mooncube/mesh/high.lua"] = "" }, "not below it")
    end
  end)

  it("refuses a circle within a folder", function()
    assert_refused({ ["plugin/core/a.h"] = '#include "b.h"', ["plugin/core/b.h"] = '#include "core/a.h"' }, "a circle")
  end)
end)
