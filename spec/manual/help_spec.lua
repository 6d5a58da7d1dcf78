local kinds = require "mooncube.help.kinds"
local mc = require "mooncube"
local process = require "spec.support.process"
local text = require("mooncube.help.pages").text

describe("mc.help", function()
  it("describes every public function and method", function()
    local missing, count = {}, 0
    local function visit(prefix, members)
      for name, value in pairs(members) do
        if type(value) == "table" then visit(prefix .. name .. ".", value) end
        if type(value) == "function" then
          count = count + 1
          if text(prefix .. name):find("There is no description") then missing[#missing + 1] = prefix .. name end
        end
      end
    end
    visit("mc.", mc)
    for _, kind in ipairs(kinds.all) do visit(kind.name .. ":", kind.methods) end
    table.sort(missing)
    assert.equal("", table.concat(missing, " "))
    assert.is_true(count > 200)
  end)

  it("shows the signature, the description and the options", function()
    assert.matches("^mc.sum%(a, axis, options%)\n\n  The sum.*keepdims", text("sum"))
    assert.matches("^mc.random.uniform%(shape, options%).*max%?.*seed%?", text("mc.random.uniform"))
    assert.matches("^mesh:save%(path, options%).*frame", text("mesh:save"))
    assert.matches("^volume:smooth%(sigma", text("volume.smooth"))
    assert.matches("^mc.clamp%(x, low, high%)\n\n  minimum", text("clamp"))
    assert.matches("closed%?: boolean %-%- count NaN", text("marching_cubes"))
  end)

  it("shows the options of every parent class once, and the fields of a result", function()
    assert.matches("crop%?.*endian%?.*async%?", text("load_volume"))
    assert.equal(1, select(2, text("mesh_to_file"):gsub("\n  device%?", "")))
    assert.matches("Returns:.*live_bytes.*compilations", text("stats"))
  end)

  it("shows the options of pictures, and a result's description without its mark", function()
    assert.matches("view%?.*opacity%?.*background%?", text("mc.render"))
    assert.matches("level%?.*range%?.*scalebar%?", text("volume:render"))
    assert.matches("string %-%- or a job", text("mesh:encode"))
  end)

  it("takes values, and shows all that share a name", function()
    assert.equal(text("sum"), text(mc.sum))
    assert.matches("^mc.smooth%(self, sigma%)", text(mc.smooth))
    assert.matches("^Every array.*dtype.*reshape", text(mc.zeros({ 1 })))
    assert.matches("^mc.save%(.*\nmesh:save%(", text("save"))
    assert.matches("^function%(a, %.%.%.%)", text(function(a, ...) return a, ... end))
    assert.matches("marching_cubes.*sqrt.*is_closed", text())
  end)

  it("knows kernels", function()
    assert.matches("^mc.kernel%(fn, options%).*check_floats.*Every kernel.*launch", text("kernel"))
    assert.matches("^kernel:launch%(shape, %.%.%.%)", text("launch"))
    assert.matches("^mc.atomic_cas%(a, %.%.%.%).*old value", text("atomic_cas"))
    assert.matches("^Every kernel.*source", text(mc.kernel(function() end)))
    assert.is_nil(text("kernel"):find("package"))
  end)

  it("covers gradients and optimisers", function()
    assert.matches("^mc.grad%(f, options%).*wrt%?", text("grad"))
    assert.matches("^mc.adam%(parameters, options%).*beta1%?", text("adam"))
    assert.matches("^optimiser:step%(gradients", text("optimiser:step"))
    assert.matches("^Every optimiser has these.\n\nFields:\n  rate%?.*step$", text(mc.adam(mc.zeros({ 1 }))))
  end)

  it("suggests the nearest name", function()
    assert.error_matches(function() mc.help("marchingcubes") end, 'did you mean "marching_cubes"')
    assert.error_matches(function() mc.help("mesh:svae") end, 'did you mean "mesh:save"')
    assert.error_matches(function() mc.help(3) end, "help: expected a name.*got 3")
  end)

  it("prints, and returns nothing", function()
    assert.equal(text("sum") .. "\n0\n", process.lua('print(select("#", require("mooncube").help("sum")))').output)
  end)
end)
