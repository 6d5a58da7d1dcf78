-- Components, holes and the measures of labels in real scans, against SciPy's ndimage.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

local PYTHON, SCRIPT = os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3", "spec/support/python/label_scans.py"

local SCANS = {
  { name = "nifti/CT_pitch.nii.gz", part = { { 1, 90 }, { 100, 220 }, { 1, 30 } }, low = 150, high = 240 },
  { name = "tiff/electrode.tiff", part = { { 1, 70 }, { 1, 60 }, { 1, 50 } }, low = 1 },
}

devices.each(function(device)
  for _, case in ipairs(SCANS) do
    it("labelling agrees with SciPy on " .. case.name .. " #nosanitize", function()
      local path = files.shared("volumes/" .. case.name)
      if not path then return pending("needs ../shared") end
      local scan = mc.load_volume(path, { device = device }):crop(unpack(case.part))
      local mask, folder = scan:threshold(case.low, case.high), files.temp_dir()
      mc.save({ scan = scan.data, mask = mask.data, affine = mc.array(scan.affine) }, folder .. "/in.npz")
      local run = process.run({ PYTHON, SCRIPT, folder .. "/in.npz", folder .. "/out.npz" })
      if run.status == 3 or run.status == 127 then return pending("needs Python with SciPy") end
      assert.equal(0, run.status, run.stderr)

      local wanted = mc.load(folder .. "/out.npz", { device = device })
      for _, connectivity in ipairs({ 6, 18, 26 }) do
        assert.is_true(mask:components({ connectivity = connectivity }):eq(wanted["labels" .. connectivity]):all())
      end
      assert.is_true(mask:ne(wanted.filled):any())
      assert.is_true(mask:fill_holes():eq(wanted.filled):all())
      local stats = mc.label_stats(mask:components(), { values = scan })
      assert.is_true(#stats.label > 5)
      for _, name in ipairs({ "count", "centre", "first", "last", "mean", "min", "max" }) do
        assert.is_true(stats[name]:allclose(wanted[name], { rtol = 0, atol = 1e-9 }), name)
      end
    end)
  end
end)
