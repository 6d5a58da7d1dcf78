local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local results_on = require "spec.support.matrix_bits"

devices.each(function(device)
  for _, isa in ipairs({ "baseline", "avx2" }) do
    it("gives small matrices the bits of one " .. isa .. " thread", function()
      local path = files.temp_dir() .. "/results.npz"
      local script = ('require("mooncube").save(require("spec.support.matrix_bits")("cpu"), %q)'):format(path)
      process.check({ process.luajit, "-e", script }, { env = { MOONCUBE_ISA = isa, MOONCUBE_THREADS = "1" } })
      local got, differing = results_on(device), {}
      for name, expected in pairs(mc.load(path)) do
        if expected:tobytes() ~= got[name]:tobytes() then differing[#differing + 1] = name end
      end
      assert.same({}, differing)
    end)
  end
end)
