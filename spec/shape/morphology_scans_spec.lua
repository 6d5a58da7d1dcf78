-- Distances, morphology and medians of real scans, against SciPy's ndimage.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local same_elements = require "spec.support.same_elements"

local PYTHON, SCRIPT = os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3", "spec/support/python/morph_scans.py"

-- Both are turned, and their headers are rounded to float32. The first has unequal spacings.
local SCANS = {
  { name = "CT_pitch.nii.gz", part = { { 11, 90 }, { 61, 130 }, { 21, 40 } }, level = 150, small = 2.5, large = 27 },
  { name = "bet.nii.gz", part = { { 1, 60 }, { 61, 110 }, { 51, 90 } }, level = 120, small = 3, large = 17 },
}

devices.each(function(device)
  for _, case in ipairs(SCANS) do
    it("morphology agrees with SciPy on " .. case.name .. " #nosanitize", function()
      local path = files.shared("volumes/nifti/" .. case.name)
      if not path then return pending("needs ../shared") end
      local scan = mc.load_volume(path, { device = device }):crop(unpack(case.part))
      local mask, folder = scan:threshold(case.level), files.temp_dir()
      local share = mask.data:mean():item()
      assert.is_true(share > 0.02 and share < 0.9)
      mc.save({ scan = scan.data, mask = mask.data, spacing = mc.array({ unpack(scan.spacing) }),
        small = mc.array(case.small), large = mc.array(case.large) }, folder .. "/in.npz")
      local run = process.run({ PYTHON, SCRIPT, folder .. "/in.npz", folder .. "/out.npz" })
      if run.status == 3 or run.status == 127 then return pending("needs Python with SciPy") end
      assert.equal(0, run.status, run.stderr)

      local wanted = mc.load(folder .. "/out.npz", { device = device })
      assert.is_true((mask:distance({ signed = true }).data / wanted.signed - 1):abs():max():item() < 3e-7)
      for _, name in ipairs({ "dilate", "erode", "open", "close" }) do
        same_elements(wanted[name], mask[name](mask, case.small).data)
      end
      same_elements(wanted.close_large, mask:close(case.large).data)
      same_elements(wanted.median1, scan:median_filter(1).data)
      same_elements(wanted.median2, scan:crop({}, {}, { 1, 8 }):median_filter(2).data)
    end)
  end
end)
