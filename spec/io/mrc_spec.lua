local ffi = require "ffi"
local files = require "spec.support.files"
local mc = require "mooncube"
local nifti = require "spec.support.formats.nifti"

-- Each field's first word, counted from 1 as in the MRC2014 paper.
local INTEGERS = {
  extent = 1, mode = 4, start = 5, intervals = 8, axes = 17, group = 23, extended = 24, version = 28, imod = 39,
}
local FLOATS = { cell = 11, angles = 14, range = 20, origin = 50 }
local IMOD = 1146047817

-- int16 samples that count from 1, unless `given.body` holds others. The machine stamp is zero.
local function write(given, name)
  local header, values = ffi.new("char[1024]"), {}
  given.extent, given.mode = given.extent or { 2, 3, 4 }, given.mode or { 1 }
  for ctype, fields in pairs({ int32_t = INTEGERS, float = FLOATS }) do
    for field, word in pairs(fields) do
      local bytes = nifti.pack(ctype, given[field] or {}, given.big_endian)
      ffi.copy(header + 4 * (word - 1), bytes, #bytes)
    end
  end
  for i = 1, 24 do values[i] = i end
  local bytes = ffi.string(header, 1024) .. (given.body or nifti.pack("int16_t", values, given.big_endian))
  return files.write(files.temp_dir() .. "/" .. (name or "a.mrc"), name == "A.MAP.GZ" and nifti.gzip(bytes) or bytes)
end

describe("MRC", function()
  it("orders sizes and starts as the file does, and the cell by X, Y, Z", function()
    for _, axes in ipairs({ { 1, 2, 3 }, { 1, 3, 2 }, { 2, 1, 3 }, { 2, 3, 1 }, { 3, 1, 2 }, { 3, 2, 1 } }) do
      for big_endian, name in pairs({ [false] = "a.ccp4", [true] = "A.MAP.GZ" }) do
        local scan = mc.load_volume(write({ axes = axes, start = { -1, 2, 5 }, intervals = { 10, 10, 10 },
          cell = { 10, 20, 30 }, big_endian = big_endian }, name))
        assert.same({ { 1, 2, 3 }, "angstrom" }, { scan.spacing, scan.unit })
        for place, axis in ipairs(axes) do
          local index = { 1, 1, 1 }
          index[axis] = 2
          assert.equal(place + 1, scan.shape[axis])
          assert.equal(({ 2, 3, 7 })[place], scan.data:get(unpack(index)))
          assert.equal(({ -1, 2, 5 })[place] * axis, scan.affine[axis][4])
        end
      end
    end
  end)

  it("prefers an origin to the starts, and gives a bare header a unit grid", function()
    local info = mc.info(write({ start = { 1, 1, 1 }, origin = { 0, 2.5, 0 } }))
    assert.same({ { 1, 0, 0, 0 }, { 0, 1, 0, 2.5 }, { 0, 0, 1, 0 }, { 0, 0, 0, 1 } }, info.affine)
    assert.is_nil(info.unit)
  end)

  it("gives the cell's edges the angles that the header names", function()
    local a = mc.info(write({ cell = { 2, 3, 4 }, angles = { 70, 100, 120 } })).affine
    for third, degrees in ipairs({ 70, 100, 120 }) do
      local u, v = third % 3 + 1, (third + 1) % 3 + 1
      assert.near(math.cos(math.rad(degrees)), a[1][u] * a[1][v] + a[2][u] * a[2][v] + a[3][u] * a[3][v], 1e-12)
    end
  end)

  it("reads each mode, after an extended header", function()
    local function first(mode, bytes, imod)
      local given = { extent = { 1, 1, 1 }, mode = { mode }, extended = { 3 }, body = "xyz" .. bytes, imod = imod }
      local data = mc.load_volume(write(given)).data
      return { data.dtype, data:item() }
    end
    assert.same({ "int8", -1 }, first(0, "\255"))
    assert.same({ "int8", -1 }, first(0, "\255", { IMOD, 1 }))
    assert.same({ "uint8", 255 }, first(0, "\255", { IMOD, 0 }))
    assert.same({ "uint16", 65535 }, first(6, "\255\255"))
    assert.same({ "float16", 1 }, first(12, "\0\60"))
  end)

  it("takes the sign of integers from the header's range, unless IMOD's flag gives it", function()
    for _, case in ipairs({
      { 0, { 10, 200 }, 200 },
      { 0, { -56, 10 }, -56 },
      { 0, { 0, 0 }, -56 },
      { 0, { 201, 200 }, -56 }, -- the standard's way to say that it is unknown
      { 0, { 0, 4000 }, -56 }, -- of densities, before they were made bytes
      { 0, { 10, 200 }, -56, imod = { IMOD, 1 } },
      { 1, { 0, 51400 }, 51400 },
      { 1, { -14136, 32767 }, -14136 },
    }) do
      local path = write({ extent = { 1, 1, 1 }, mode = { case[1] }, range = case[2], imod = case.imod,
        body = ("\200"):rep(case[1] + 1) })
      assert.equal(case[3], mc.load_volume(path).data:item())
    end
  end)

  it("negates the origin where IMOD does", function()
    for _, case in ipairs({
      { 1, imod = { IMOD, 0 } },
      { 1, imod = { IMOD, 1 + 8 }, big_endian = true },
      { -1, imod = { IMOD, 4 } },
      { -1, imod = { IMOD, 0 }, version = { 20140 } },
      { -1, imod = { 0, 0 } },
    }) do
      case.origin = { -20, -40, -60 }
      local a, sign = mc.info(write(case)).affine, case[1]
      assert.same({ 20 * sign, 40 * sign, 60 * sign }, { a[1][4], a[2][4], a[3][4] })
    end
  end)

  it("places rows that are stored from the top, and sections that have no cell", function()
    for _, big_endian in ipairs({ false, true }) do
      local info = mc.info(write({ axes = { 1, -2, 3 }, cell = { 5, 6, 0 }, big_endian = big_endian }))
      assert.same({ { 2.5, 0, 0, 0 }, { 0, -2, 0, 4 }, { 0, 0, 2.5, 0 }, { 0, 0, 0, 1 } }, info.affine)
    end
  end)

  it("needs an index for colour", function()
    local path = write({ extent = { 2, 1, 1 }, mode = { 16 }, body = "\1\2\3\4\5\250" })
    assert.error_matches(function() mc.load_volume(path) end, "3 colour channels")
    assert.same({ 3, 250 }, mc.load_volume(path, { index = 3 }).data:flatten():totable())
  end)

  it("picks from a stack of volumes", function()
    local path = write({ group = { 401 }, intervals = { 2, 3, 2 } })
    assert.same({ 2, { 2, 3, 2 } }, { mc.info(path).count, mc.info(path).shape })
    assert.equal(13, mc.load_volume(path, { index = 2 }).data:get(1, 1, 1))
  end)

  it("maps large data, also when its width looks like gzip's mark", function()
    local path = write({ extent = { 0x8b1f, 32, 1 }, body = ("\1\0"):rep(0x8b1f * 32) })
    collectgarbage()
    local before = mc.stats().live_bytes
    local scan = mc.load_volume(path, { map = true })
    assert.is_true(mc.stats().live_bytes - before < 65536)
    assert.equal(1, scan.data:get(0x8b1f, 32, 1))
  end)

  for cause, given in pairs({
    ["truncated"] = { extent = { 30000, 30000, 30000 } },
    ["no file can hold"] = { extent = { 0x7f7f7f7f, 0x7f7f7f7f, 0x7f7f7f7f } },
    ["declares 24 bytes of int8, but the file holds 48"] = { mode = { 0 } },
    ["ny the length 0"] = { extent = { 2, 0, 4 } },
    ["complex floats"] = { mode = { 4 } },
    ["packed in bytes"] = { mode = { 0 }, imod = { IMOD, 16 } },
    ["unknown mode 9"] = { mode = { 9 } },
    ["mapc"] = { axes = { 1, 1, 3 } },
    ["angles"] = { angles = { 170, 170, 170 } },
    ["extended header"] = { extended = { -4 } },
    ["stack of volumes"] = { group = { 401 }, intervals = { 2, 3, 3 } },
  }) do
    it("refuses from the header: " .. cause, function()
      assert.error_matches(function() mc.info(write(given)) end, cause)
    end)
  end
end)
