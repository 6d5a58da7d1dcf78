-- Folders of PNG, BMP and JPEG slices, grey that is stored as colour, and single pictures.
local Random = require "spec.support.random"
local command = require "spec.support.command"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local pictures = require "spec.support.pictures"
local tiff = require "spec.support.formats.tiff"

local png, bmp, jpeg = pictures.png, pictures.bmp, pictures.jpeg
local COLOURS = { { 0, 0, 0 }, { 200, 10, 20 }, { 30, 200, 40 }, { 50, 60, 200 } }

local put = files.temp_file

-- The slices are numbered from 8, so the order of their names is wrong.
local function folder_of(extension, slices)
  local folder = files.temp_dir()
  for z, bytes in ipairs(slices) do files.write(("%s/rec%d.%s"):format(folder, z + 7, extension), bytes) end
  return folder
end

local function map(list, fn, ...)
  local mapped = {}
  for i, item in ipairs(list) do mapped[i] = fn(item, ...) end
  return mapped
end

-- Three slices of 9 rows of 11.
local function noise(levels)
  return mc.random.uniform({ 3, 9, 11 }, { seed = levels, min = 0, max = levels }):floor():totable()
end

-- `pixel` gives the channels for each value.
local function expand(rows, pixel)
  return map(rows, function(row)
    local run = {}
    for _, value in ipairs(row) do
      for _, channel in ipairs({ pixel(value) }) do run[#run + 1] = channel end
    end
    return run
  end)
end

local function grey(value) return value, value, value end

local function rgb_tiff(rows, channels, packbits)
  local tags = { [256] = { #rows[1] / channels }, [262] = { 2 }, [277] = { channels } }
  return tiff.encode({ { width = #rows[1], height = #rows, ctype = "uint8_t", packbits = packbits, tags = tags,
    values = mc.array(rows):flatten():totable() } })
end

local function slices_of(path, options) return mc.load_volume(path, options).data:permute({ 3, 2, 1 }):totable() end

describe("a folder of pictures", function()
  local RAMP, FALLING = {}, {}
  for level = 0, 255 do RAMP[level + 1], FALLING[level + 1] = { grey(level) }, { grey(255 - level) } end

  -- A name, the number of levels, the file for some rows, and perhaps what each level loads as.
  for _, case in ipairs({
    { "8 bits.png", 256, png },
    { "16 bits.PNG", 65536, function(rows) return png(rows, { bits = 16 }) end },
    { "interlacing.png", 65536, function(rows) return png(rows, { bits = 16, interlaced = true }) end },
    { "1 bit.png", 2, function(rows) return png(rows, { bits = 1 }) end, function(level) return 255 * level end },
    { "a palette of labels.png", 4, function(rows) return png(rows, { bits = 2, palette = COLOURS }) end },
    { "a grey palette.png", 256, function(rows) return png(rows, { palette = FALLING }) end,
      function(level) return 255 - level end },
    { "grey as RGB.png", 256, function(rows) return png(expand(rows, grey), { channels = 3 }) end },
    { "opaque grey as RGBA.png", 65536, function(rows)
      return png(expand(rows, function(value) return value, value, value, 65535 end), { channels = 4, bits = 16 })
    end },
    { "8 bits.bmp", 256, function(rows) return bmp(rows, { palette = RAMP }) end },
    { "labels from the top.bmp", 4,
      function(rows) return bmp(rows, { palette = COLOURS, bits = 4, top_down = true }) end },
    { "1 bit.bmp", 2, function(rows) return bmp(rows, { palette = { RAMP[1], RAMP[201] }, bits = 1 }) end,
      function(level) return 200 * level end },
    { "grey as RGB.bmp", 256, function(rows) return bmp(expand(rows, grey)) end },
    { "grey as RGB.tif", 256, function(rows) return rgb_tiff(expand(rows, grey), 3) end },
    { "opaque grey as packed RGBA.tif", 256, function(rows)
      return rgb_tiff(expand(rows, function(value) return value, value, value, 255 end), 4, true)
    end },
  }) do
    it("reads " .. case[1], function()
      local stored = noise(case[2])
      local folder = folder_of(case[1]:match("%w+$"), map(stored, case[3]))
      assert.same(case[4] and map(stored, expand, case[4]) or stored, slices_of(folder))
      local info = mc.info(folder)
      assert.same({ { 11, 9, 3 }, 1, case[2] > 256 and "uint16" or "uint8", { 1, 1, 1 } },
        { info.shape, info.count, info.dtype, info.spacing, info.frame, info.unit, info.needs_index })
    end)
  end

  it("reads JPEG, grey or stored as colour, also after a long comment", function()
    local blocks = noise(256)
    local function in_colour(rows)
      local form = { channels = 3, comment = ("\255\192"):rep(20000) }
      return jpeg(expand(rows, function(value) return value, 128, 128 end), form)
    end
    for _, folder in ipairs({ folder_of("jpg", map(blocks, jpeg)), folder_of("jpeg", map(blocks, in_colour)) }) do
      assert.same({ 88, 72, 3 }, mc.info(folder).shape)
      assert.same(blocks, slices_of(folder, { crop = { { 3, -1, 8 }, { 8, -1, 8 } } }))
    end
  end)

  it("takes slices that each have the least form that holds them", function()
    local folder = folder_of("png", { png({ { 0, 1 } }, { bits = 1 }), png({ { 7, 9 } }),
      png({ { 1, 0 } }, { palette = { { grey(5) }, { grey(6) } } }), png({ { 3, 255, 4, 255 } }, { channels = 2 }) })
    assert.same({ { { 0, 255 } }, { { 7, 9 } }, { { 6, 5 } }, { { 3, 4 } } }, slices_of(folder))
  end)

  it("needs an index for true colour, in whichever slice it is", function()
    for extension, encode in pairs({
      png = function(rows) return png(rows, { channels = 3 }) end,
      bmp = bmp,
      tif = function(rows) return rgb_tiff(rows, 3) end,
    }) do
      for coloured = 1, 3 do
        local slices = { { { 1, 1, 1, 2, 2, 2 } }, { { 3, 3, 3, 4, 4, 4 } }, { { 5, 5, 5, 6, 6, 6 } } }
        slices[coloured][1][6] = 99
        local folder = folder_of(extension, map(slices, encode))
        fails("3 colour channels: pick one with index", mc.load_volume, folder)
        assert.equal(coloured == 2 or nil, mc.info(folder).needs_index)
        assert.same({ { 2 * coloured - 1, 99 } }, slices_of(folder, { index = 3 })[coloured])
      end
    end
  end)

  it("needs an index for a mask in the alpha channel, and for palettes that differ", function()
    local masked = png({ { 0, 255, 0, 0 } }, { channels = 2 })
    local folder = folder_of("png", { masked, masked })
    fails("2 colour channels", mc.load_volume, folder)
    assert.same({ { 255, 0 } }, slices_of(folder, { index = 2 })[1])
    folder = folder_of("png", { png({ { 0, 1 } }, { palette = COLOURS }),
      png({ { 0, 1 } }, { palette = { COLOURS[1], COLOURS[3] } }) })
    fails("its slices share no palette", mc.load_volume, folder)
    assert.same({ { { 0, 10 } }, { { 0, 200 } } }, slices_of(folder, { index = 2 }))
  end)

  it("passes over a preview and a log, and gives way to a series of TIFF files", function()
    local stored, page = noise(256), rgb_tiff({ { 7, 7, 7 } }, 3)
    local folder = folder_of("png", map(stored, png))
    for _, name in ipairs({ "rec_spr.bmp", "rec.log", "._rec8.png", "a1.tif" }) do
      files.write(folder .. "/" .. name, page)
    end
    assert.same(stored, slices_of(folder))
    files.write(folder .. "/a2.tif", page)
    assert.same({ { { 7 } }, { { 7 } } }, slices_of(folder))
  end)

  it("names a slice that is missing, damaged or unlike the others", function()
    local good = png({ { 1, 2 } })
    fails('"rec9.png": it is 3 by 1 of 8 bits, but the first slice is 2 by 1', mc.info,
      folder_of("png", { good, png({ { 1, 2, 3 } }) }))
    fails("2 by 1 of 16 bits", mc.info, folder_of("png", { good, png({ { 1, 2 } }, { bits = 16 }) }))
    fails('"rec9.png": it is empty', mc.info, folder_of("png", { good, "" }))
    local folder = folder_of("png", { good:sub(1, -20) .. "x" .. good:sub(-18), good, good, good })
    fails('"rec8.png": its PNG data is damaged', mc.load_volume, folder)
    assert.same({ { { 1, 2 } }, { { 1, 2 } } }, slices_of(folder, { crop = { {}, {}, { 2, 3 } } }))
    os.remove(folder .. "/rec10.png")
    fails('slices are missing between "rec9.png" and "rec11.png"', mc.info, folder)
    fails("one PNG picture, not a volume; name the folder", mc.load_volume, folder .. "/rec9.png")
  end)

  it("is an input of the command, unless its pictures are previews of volumes or meshes", function()
    local function inputs_of(folder)
      local result = command.run(folder, "mesh . --json -o " .. files.temp_dir() .. "/{name}.stl")
      assert.equal(0, result.status, result.stderr)
      return map(command.records(result.stdout), function(record) return record.input:match("[^/]*$") end)
    end
    local folder = folder_of("png", map(noise(256), png))
    local surface = mc.load_volume(folder):marching_cubes(100)
    surface:save(folder .. "/rec8.stl")
    assert.same({ "." }, inputs_of(folder))
    mc.save(mc.load_volume(folder), folder .. "/scan.nii")
    assert.same({ "scan.nii" }, inputs_of(folder))
    os.remove(folder .. "/scan.nii")
    for z = 9, 10 do surface:save(("%s/rec%d.stl"):format(folder, z)) end
    assert.same({ "rec10.stl", "rec8.stl", "rec9.stl" }, inputs_of(folder))
  end)
end)

describe("mc.load_image", function()
  it("gives back what save_image wrote", function()
    for _, shape in ipairs({ { 5, 7 }, { 1, 1 }, { 5, 7, 2 }, { 5, 1, 3 }, { 1, 7, 4 } }) do
      for dtype, max in pairs({ uint8 = 256, uint16 = 65536 }) do
        local image, path = mc.random.uniform(shape, { seed = 1, max = max }):astype(dtype), put("a.png", "")
        image:save_image(path)
        local loaded = mc.load_image(path)
        assert.same({ dtype, image:totable() }, { loaded.dtype, loaded:totable() })
      end
    end
  end)

  it("gives colours, also those of a palette, and goes by the content", function()
    local expected = { { COLOURS[2], COLOURS[4] }, { COLOURS[3], COLOURS[1] } }
    local numbers = { { 1, 3 }, { 2, 0 } }
    for _, bytes in ipairs({ png(numbers, { palette = COLOURS }), bmp(numbers, { palette = COLOURS }),
      bmp(expand(numbers, function(number) return unpack(COLOURS[number + 1]) end)) }) do
      assert.same(expected, mc.load_image(put("a.JPG", bytes)):totable())
    end
    local red = mc.load_image(put("a.jpg", jpeg({ { 100, 128, 178 } }, { channels = 3 })))
    assert.same({ { 8, 8, 3 }, { 170, 64, 100 } }, { red.shape, red[8][8]:totable() }) -- by JFIF's formula
  end)

  it("refuses what is no picture, or claims more than it holds, before it takes memory", function()
    local row = { ("\1"):rep(300):byte(1, -1) }
    for message, bytes in pairs({
      ["cannot hold 300 by 900000 pixels"] = png({ row }, { height = 900000 }),
      ["cannot hold 100 by 900000 pixels"] = bmp({ row }, { height = 900000 }),
      ["cannot hold 2400 by 60000 pixels"] = jpeg({ row }, { height = 60000 }),
      ["compressed BMP"] = bmp({ row }, { palette = COLOURS, compression = 1 }),
      ["its palette only 4 entries"] = bmp({ { 4 } }, { palette = COLOURS }),
      ["12-bit JPEG"] = jpeg({ row }):gsub("\255\192(..)\8", "\255\193%1\12"),
      ["table of codes is too long"] = jpeg({ row }):gsub("%z%z%z\9", "\0\0\255\9"),
      ["does not start as a PNG"] = "<html>",
    }) do
      mc.stats({ reset_peak = true })
      local before = mc.stats().peak_bytes
      fails(message, mc.load_image, put("a.png", bytes))
      assert.is_true(mc.stats().peak_bytes < before + 1e5)
    end
    fails("ends in .png, .bmp, .jpg or .jpeg", mc.load_image, put("a.npy", ""))
  end)

  it("refuses every truncation, and gives a picture or names the file after any damage", function()
    local rows, random, path = { { 1, 2, 3, 3, 2, 1 } }, Random.new(5), put("a.png", "")
    for _, bytes in ipairs({ png(rows), bmp(rows), bmp(rows, { palette = COLOURS }), jpeg(rows, { channels = 3 }) }) do
      for length = 0, #bytes - 1 do
        fails("cannot read", mc.load_image, files.write(path, bytes:sub(1, length)))
        files.write(path, bytes:sub(1, length) .. string.char(random:integer(0, 255)) .. bytes:sub(length + 2))
        local loaded, outcome = pcall(mc.load_image, path)
        assert.is_true(loaded and outcome.size > 0 or outcome:find(path, 1, true) ~= nil)
      end
    end
  end)
end)
