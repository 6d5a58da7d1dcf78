local devices = require "spec.support.devices"
local ffi = require "ffi"
local files = require "spec.support.files"
local mc = require "mooncube"

ffi.cdef "int spec_inflate(void *, unsigned long *, const char *, unsigned long) asm(\"uncompress\");"
local zlib = ffi.load("libz.so.1")

local function big_endian(bytes, at)
  local a, b, c, d = bytes:byte(at, at + 3)
  return ((a * 256 + b) * 256 + c) * 256 + d
end

-- Gives the width, height, bit depth and colour type, and the bytes of the pixels.
local function read_png(path)
  local bytes, packed, at = files.read(path), "", 9
  local width, height, bits, colour = big_endian(bytes, 17), big_endian(bytes, 21), bytes:byte(25, 26)
  while at < #bytes do
    local size = big_endian(bytes, at)
    if bytes:sub(at + 4, at + 7) == "IDAT" then packed = packed .. bytes:sub(at + 8, at + 7 + size) end
    at = at + 12 + size
  end
  local step = ({ [0] = 1, [2] = 3, [4] = 2, [6] = 4 })[colour] * bits / 8
  local size, pixels = width * step, {}
  local raw = ffi.new("uint8_t[?]", (size + 1) * height)
  assert.equal(0, zlib.spec_inflate(raw, ffi.new("unsigned long[1]", (size + 1) * height), packed, #packed))
  for row = 0, height - 1 do
    for n = 1, size do
      local here = row * size + n
      local left, up = n > step and pixels[here - step] or 0, pixels[here - size] or 0
      local corner = n > step and pixels[here - size - step] or 0
      local paeth, guess = left, left + up - corner
      if math.abs(guess - up) < math.abs(guess - paeth) then paeth = up end
      if math.abs(guess - corner) < math.abs(guess - paeth) then paeth = corner end
      local predicted = ({ 0, left, up, math.floor((left + up) / 2), paeth })[raw[row * (size + 1)] + 1]
      pixels[here] = (raw[row * (size + 1) + n] + predicted) % 256
    end
  end
  return { width, height, bits, colour }, pixels
end

devices.each(function(device)
  local function array(values, dtype) return mc.array(values, { device = device, dtype = dtype }) end

  it("saves and loads a table of arrays, stored or deflated", function()
    local saved = {
      ["../é 'x'.npy"] = array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int16"):transpose(),
      flag = array(true),
      empty = array({}),
      ones = mc.ones(300000, { device = device }),
    }
    for _, compress in ipairs({ false, true }) do
      local path = files.temp_dir() .. "/arrays.NPZ"
      mc.save(saved, path, { compress = compress })
      assert.equal(compress, #files.read(path) < 100000)
      local loaded = mc.load(path, { device = device })
      for name, a in pairs(saved) do
        local b = loaded[name]
        assert.same({ a.shape, a.dtype, a.device, a:tobytes() }, { b.shape, b.dtype, b.device, b:tobytes() })
        loaded[name] = nil
      end
      assert.same({}, loaded)
      mc.save({}, path)
      assert.same({}, mc.load(path))
    end
  end)

  it("saves images", function()
    local path = files.temp_dir() .. "/image.png"
    for _, case in ipairs({
      { array({ { -1, 0.5, 1 }, { 2, 0 / 0, 0.2 } }), { 3, 2, 8, 0 }, { 0, 128, 255, 255, 0, 51 } },
      { array({ { true, false } }):transpose(), { 1, 2, 8, 0 }, { 255, 0 } },
      { array({ { { 1, 2, 3 }, { 9, 8, 7 } } }, "uint8"), { 2, 1, 8, 2 }, { 1, 2, 3, 9, 8, 7 } },
      { array({ { { 1, 256, 65535, 0 } } }, "uint16"), { 1, 1, 16, 6 }, { 0, 1, 1, 0, 255, 255, 0, 0 } },
    }) do
      mc.save_image(case[1], path)
      assert.same({ case[2], case[3] }, { read_png(path) })
    end
  end)
end)

describe("an NPZ file", function()
  local cube = mc.arange(1, 24):reshape({ 2, 3, 4 })

  it("is a volume if one array can be", function()
    local path = files.temp_dir() .. "/volume.npz"
    mc.save({ a = mc.ones(3), field = cube }, path, { compress = true })
    assert.same({ 2, 3, 4 }, mc.info(path).shape)
    local cropped = mc.load_volume(path, { crop = { 2, { 1, 2 } } })
    assert.same(cube:slice({ 2, 2 }, { 1, 2 }):totable(), cropped.data:totable())
    local lone = { 2, 2, -5 } -- one sample has no step
    assert.same(mc.load_volume(path):crop(lone).affine, mc.load_volume(path, { crop = { lone } }).affine)
    mc.save({ a = cube, b = cube }, path)
    assert.error_matches(function() mc.load_volume(path) end, "2 of its 2 arrays")
  end)

  it("is refused if damaged, and before memory is taken if its sizes lie", function()
    local path = files.temp_dir() .. "/bad.npz"
    mc.save({ a = cube, b = cube }, path)
    local good = files.read(path)
    local function refuses(bytes, message)
      files.write(path, bytes)
      assert.error_matches(function() mc.load(path) end, message)
    end
    local function changed(at, bytes) return good:sub(1, at - 1) .. bytes .. good:sub(at + #bytes) end
    refuses(good:sub(1, -30), "truncated")
    refuses(changed(good:find("NUMPY") + 200, "\1"), '"a.npy".*CRC')
    refuses(good:gsub("b%.npy", "a.NPY"), "two arrays named")
    local before = mc.stats({ reset_peak = true }).live_bytes
    refuses(changed(good:find("PK\1\2") + 24, "\0\0\0\127"), "more than the file can hold")
    refuses(changed(good:find("(2, 3, 4)", 1, true), "(9999999)"), "header is wrong")
    assert.is_true(mc.stats().peak_bytes <= before)
  end)

  it("leaves the old file alone when saving fails", function()
    local folder = files.temp_dir()
    local path = files.write(folder .. "/old.npz", "old")
    assert.error_matches(function() mc.save({ a = cube, ["\255"] = cube }, path) end, "not UTF%-8")
    assert.error_matches(function() mc.save({ cube }, path) end, "must be a string")
    assert.error_matches(function() mc.save({ a = 1 }, path) end, 'entry "a" is 1')
    assert.error_matches(function() mc.save(cube, path) end, "table of arrays")
    assert.error_matches(function() mc.save({ a = cube }, folder .. "/a.npy") end, "ends in .npz")
    assert.same({ { "old.npz" }, "old" }, { files.list(folder), files.read(path) })
  end)
end)

it("refuses what is not an image", function()
  local folder = files.temp_dir()
  assert.error_matches(function() mc.ones({ 3, 5, 5 }):save_image(folder .. "/a.png") end, "1 to 4 channels")
  assert.error_matches(function() mc.ones({ 0, 5 }):save_image(folder .. "/a.png") end, "not 0 and 5")
  assert.error_matches(function() mc.eye(2):save_image(folder .. "/a.png", { range = { 1, 1 } }) end, "must differ")
  assert.error_matches(function() mc.eye(2):save_image(folder .. "/a.jpg") end, "ends in .png")
  assert.same({}, files.list(folder))
end)
