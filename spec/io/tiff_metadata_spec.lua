-- Which pages are which planes, by OME-XML, tifffile's descriptions and Micro-Manager's index map.
local files = require "spec.support.files"
local mc = require "mooncube"
local tiff = require "spec.support.formats.tiff"

-- Every sample of a page is its mark.
local function marked(marks, description, width)
  local pages = {}
  for index, mark in ipairs(marks) do
    local values = {}
    for i = 1, 2 * (width or 3) do values[i] = mark end
    pages[index] = { width = width or 3, height = 2, ctype = "uint16_t", values = values }
  end
  pages[1].description = description
  return pages
end

local function write(pages, name, folder)
  return files.write((folder or files.temp_dir()) .. "/" .. (name or "a.tif"), tiff.encode(pages))
end

-- The marks of the slices of each volume.
local function volumes_of(path)
  local volumes = {}
  for index = 1, mc.info(path).count do
    volumes[index] = mc.load_volume(path, { index = index }).data:slice(1, 1, {}):totable()
  end
  return volumes
end

local function assert_refused(path, cause) assert.error_matches(function() mc.load_volume(path) end, cause) end

local ORDERS = { "ZCT", "ZTC", "CZT", "CTZ", "TZC", "TCZ" }
local SIZES, WORTH = { Z = 3, C = 2, T = 2 }, { Z = 1, C = 10, T = 100 }
local BY_CHANNEL_THEN_TIME = { { 0, 1, 2 }, { 10, 11, 12 }, { 100, 101, 102 }, { 110, 111, 112 } }

-- The marks of all planes, where `order` names the fastest axis first.
local function marks_in(order)
  local a, b, c = order:match("(.)(.)(.)")
  local marks = {}
  for k = 0, SIZES[c] - 1 do
    for j = 0, SIZES[b] - 1 do
      for i = 0, SIZES[a] - 1 do marks[#marks + 1] = i * WORTH[a] + j * WORTH[b] + k * WORTH[c] end
    end
  end
  return marks
end

describe("OME-TIFF", function()
  local function image(attributes, inside)
    local order = attributes:find("DimensionOrder") and "" or ' DimensionOrder="XYZCT"'
    return ("<Image><Pixels %s%s>%s</Pixels></Image>"):format(attributes, order, inside or "<TiffData/>")
  end
  local function ome(inside, uuid)
    return ('<?xml version="1.0" encoding="UTF-8"?><!-- <Pixels SizeZ="9"> --><OME UUID="%s">%s</OME>')
      :format(uuid or "urn:a", inside)
  end
  local function stack(attributes, inside) return write(marked({ 1, 2, 3 }, ome(image(attributes, inside)))) end
  local function block(attributes, name, uuid)
    return ('<TiffData %s><UUID FileName="%s">\n  %s\n</UUID></TiffData>'):format(attributes, name, uuid)
  end
  local function planes_at(...)
    local text = "<TiffData/>"
    for z, position in ipairs({ ... }) do
      text = text .. ('<Plane TheZ="%d" TheC="0" TheT="0" PositionX="2" PositionXUnit="mm" PositionY="7"'
        .. ' PositionZ="%s" PositionZUnit="um"/>'):format(z - 1, position)
    end
    return text
  end

  it("follows every order of dimensions, and counts channels before times", function()
    for _, order in ipairs(ORDERS) do
      local text = ome(image(('SizeZ="3" SizeC="2" SizeT="2" DimensionOrder="XY%s"'):format(order)))
      assert.same(BY_CHANNEL_THEN_TIME, volumes_of(write(marked(marks_in(order), text))))
    end
  end)

  it("takes physical sizes in their units, however the XML is written", function()
    local CELL = 'SizeZ="3" PhysicalSizeX="0.2" PhysicalSizeY="0.2" PhysicalSizeZ="1.5"'
    for _, text in ipairs({
      ome(image(CELL)),
      "\239\187\191" .. ome(image(CELL:gsub('"', "'"):gsub(" ", "\r\n\t"):gsub("=", " = ") .. "")),
      "\n" .. ome(image(CELL)):gsub("<(/?)(%u)", "<%1ome:%2"),
      ome(image(CELL:gsub("1.5", "1.5E3") .. ' PhysicalSizeXUnit="&#181;m" PhysicalSizeZUnit="nm"')),
    }) do
      local info = mc.info(write(marked({ 1, 2, 3 }, text)))
      assert.same({ { 0.2, 0.2, 1.5 }, "um" }, { info.spacing, info.unit })
    end
    assert.same({ 4, 4, 4 }, mc.info(stack('SizeZ="3" PhysicalSizeX="4" PhysicalSizeY="4"')).spacing)
    assert.is_nil(mc.info(stack('SizeZ="3" PhysicalSizeX="4" PhysicalSizeXUnit="pixel"')).unit)
  end)

  it("follows the map of pages, which counts thumbnails", function()
    local map = '<TiffData IFD="3"/><TiffData FirstZ="1" IFD="0"/><TiffData FirstZ="2" IFD="2" PlaneCount="1"/>'
    local pages = marked({ 2, 9, 3, 1, 8 }, ome(image('SizeZ="3"', map)))
    pages[2].tags = { [254] = { 1 } }
    assert.same({ { 1, 2, 3 } }, volumes_of(write(pages)))
  end)

  it("gives each image its own shape and spacing", function()
    local pages = marked({ 1, 2 }, ome(image('SizeZ="2" SizeX="3"', '<TiffData PlaneCount="2"/>')
      .. image('SizeZ="3" SizeX="5" PhysicalSizeX="4"', '<TiffData IFD="2" PlaneCount="3"/>')))
    for _, page in ipairs(marked({ 3, 4, 5 }, nil, 5)) do pages[#pages + 1] = page end
    local path = write(pages)
    assert.same({ { 1, 2 }, { 3, 4, 5 } }, volumes_of(path))
    local info = mc.info(path, { index = 2 })
    assert.same({ { 5, 2, 3 }, { 4, 4, 4 } }, { info.shape, info.spacing })
    assert.same({ 4, 2, 3 }, mc.load_volume(path, { index = 2, crop = { { 2, -1 } } }).shape)
    assert.error_matches(function() mc.load_volume(path, { index = 3 }) end, "at most 2")
  end)

  it("places planes by their positions", function()
    local SIZED = 'SizeZ="3" PhysicalSizeX="1" PhysicalSizeY="1"'
    local a = mc.info(stack(SIZED, planes_at(10, 8, 6))).affine
    assert.same({ { 1, 0, 0, 2000 }, { 0, 1, 0, 0 }, { 0, 0, -2, 10 } }, { a[1], a[2], a[3] })
    assert.equal(-3, mc.info(stack(SIZED .. ' PhysicalSizeZ="3"', planes_at(10, 7.1, 3.9))).affine[3][3])
    assert.equal(3, mc.info(stack(SIZED .. ' PhysicalSizeZ="3"', planes_at(10, 10.01, 9.99))).affine[3][3])
    assert_refused(stack(SIZED, planes_at(0, 1, 6)), "not evenly spaced")
    assert.same({ 1, 1, 2 }, mc.load_volume(stack(SIZED, planes_at(0, 1, 6)), { spacing = { 1, 1, 2 } }).spacing)
  end)

  it("gathers slices from other files, by its own XML or a companion's", function()
    local set = image('SizeZ="3"', block('IFD="0" FirstZ="2"', "1.ome.tif", "urn:a")
      .. block('IFD="0" FirstZ="1"', "2.ome.tif", "urn:b") .. block("", "3.ome.tif", "urn:c"))
    for _, has_companion in ipairs({ false, true }) do
      local folder = files.temp_dir()
      local inside = has_companion and '<BinaryOnly MetadataFile="set.companion.ome"/>' or set
      files.write(folder .. "/set.companion.ome", ome(set, "urn:z"))
      for n, uuid in ipairs({ "urn:a", "urn:b", "urn:c" }) do
        write(marked({ n }, ome(inside, uuid)), n .. ".ome.tif", folder)
      end
      assert.same({ { 3, 2, 1 } }, volumes_of(folder))
      assert(os.rename(folder .. "/2.ome.tif", folder .. "/renamed.tif"))
      assert.same({ { 3, 2, 1 } }, volumes_of(folder .. "/renamed.tif"))
      assert_refused(folder .. "/1.ome.tif", 'some of its slices are in "2.ome.tif"')
      assert(os.remove(folder .. "/set.companion.ome"))
      if has_companion then assert_refused(folder .. "/1.ome.tif", 'its metadata is in "set.companion.ome"') end
    end
  end)

  it("gives a file of one time its own volume, without the others", function()
    local set = image('SizeZ="2" SizeT="2"', block("", "t0.tif", "urn:a") .. block('FirstT="1"', "t1.tif", "urn:b"))
    assert.same({ { 3, 4 } }, volumes_of(write(marked({ 3, 4 }, ome(set, "urn:b")), "t1.tif")))
  end)

  it("does not stack a folder of times", function()
    local folder = files.temp_dir()
    local set = image('SizeT="2"', block("", "t0.tif", "urn:0") .. block('FirstT="1"', "t1.tif", "urn:1"))
    for time = 0, 1 do write(marked({ time }, ome(set, "urn:" .. time)), ("t%d.tif"):format(time), folder) end
    assert_refused(folder, "times or channels, not slices")
  end)

  it("keeps to its folder", function()
    local folder, elsewhere = files.temp_dir(), write(marked({ 2 }))
    local set = image('SizeZ="2"', '<TiffData IFD="0"/>' .. block('FirstZ="1"', elsewhere, "urn:b"))
    local path = write(marked({ 1 }, ome(set)), "a.tif", folder)
    assert_refused(path, "outside its folder")
    assert.same({ 1, 2 }, mc.load_volume(path, { outside_folder = true }).data:slice(1, 1, {}):totable())
  end)

  it("refuses what is wrong, incomplete or hostile", function()
    for cause, path in pairs({
      ["no page to slice 4 of 2000000000"] = stack('SizeZ="2000000000"'),
      ["claims 2000000000 images"] = stack('SizeZ="2000000000"', '<TiffData PlaneCount="2000000000"/>'),
      ["more than 2147483647 planes"] = stack('SizeZ="2000000" SizeT="2000000"'),
      ["claims 2 images, and lists 3"] = stack('SizeZ="2"', ""),
      ["claims 1 images, and lists 3"] = stack('SizeZ="1"'),
      ["two pages to slice 1"] = stack('SizeZ="2"', '<TiffData IFD="0"/><TiffData IFD="1"/>'),
      ["FirstC is not below SizeC"] = stack('SizeZ="3"', '<TiffData FirstC="1"/>'),
      ["planes of 4 by 2"] = stack('SizeZ="3" SizeX="4" SizeY="2"'),
      ['PhysicalSizeX="0,2"'] = stack('SizeZ="3" PhysicalSizeX="0,2"'),
      ['Unit="Mm"'] = stack('SizeZ="3" PhysicalSizeX="2" PhysicalSizeXUnit="Mm"'),
      ['DimensionOrder="XYZZT"'] = stack('DimensionOrder="XYZZT"'),
      ["ModuloAlongZ"] = stack('SizeZ="3"', "<TiffData/><ModuloAlongZ/>"),
      ["nested more than"] = stack("", ("<a>"):rep(300)),
      ["damaged: mismatched tag"] = stack("", "<a>"),
      ["DOCTYPE"] = write(marked({ 1 }, '<!DOCTYPE OME [<!ENTITY a "aa">]><OME>&a;</OME>')),
    }) do
      assert_refused(path, cause)
    end
  end)
end)

describe("tifffile's arrays", function()
  local function counting(count, description, extra)
    local pages = tiff.counting(count, extra or { width = 3, height = 2, ctype = "uint8_t" })
    pages[1].description = description
    return write(pages)
  end

  it("follow the letters of their axes", function()
    for _, order in ipairs(ORDERS) do
      local axes = order:reverse()
      local text = ('{"shape": [%s2, 3, 1], "axes": "%sYXS", "note": NaN}')
        :format(axes:gsub(".", function(name) return SIZES[name] .. ", " end), axes)
      assert.same(BY_CHANNEL_THEN_TIME, volumes_of(write(marked(marks_in(order), text))))
    end
    assert.same({ { 1 }, { 2 } }, volumes_of(write(marked({ 1, 2 }, '{"shape": [2, 2, 3], "axes": "TYX"}'))))
    local data = mc.load_volume(counting(4, '{"shape": [4, 2, 3], "axes": "XYZ"}')).data
    assert.same(mc.arange(1, 24):reshape({ 4, 2, 3 }):totable(), data:totable())
  end)

  it("may end in channels", function()
    local data = mc.load_volume(counting(4, '{"shape": [2, 2, 2, 3], "axes": "ZYXC"}'), { index = 2 }).data
    assert.same({ { { 2, 5 }, { 8, 11 } }, { { 14, 17 }, { 20, 23 } } }, data:permute({ 3, 2, 1 }):totable())
    assert_refused(counting(4, '{"shape": [4, 2, 3], "axes": "ZXT"}'), "hold the axes X and T")
  end)

  it("need an index where unnamed axes are in doubt", function()
    local marks = { 1, 2, 3, 4, 5, 6 }
    assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, volumes_of(write(marked(marks, '{"shape": [2, 3, 2, 3]}'))))
    for _, text in ipairs({ '{"shape": [3, 2, 2, 3]}', "shape=(3, 2, 2, 3)" }) do
      assert_refused(write(marked(marks, text)), "pick one with index")
      assert.same({ { 1, 3, 5 }, { 2, 4, 6 } }, volumes_of(write(marked(marks, text))))
    end
  end)

  it("are each a volume, but pictures that were written one by one are a stack", function()
    local pages = marked({ 1, 2, 3, 4, 5, 6, 7 }, '{"shape": [2, 2, 3]}')
    pages[3].description = pages[1].description
    for index = 5, 7 do pages[index].description = '{"shape": [2, 3]}' end
    assert.same({ { 1, 2 }, { 3, 4 }, { 5, 6, 7 } }, volumes_of(write(pages)))
  end)

  it("may have one directory only if they say so", function()
    local function one_directory(text)
      return files.write(files.temp_dir() .. "/a.tif", tiff.encode(marked({ 1, 2, 3 }, text), { listed = 1 }))
    end
    assert.same({ { 1, 2, 3 } }, volumes_of(one_directory('{"shape": [3, 2, 3], "truncated": true}')))
    assert_refused(one_directory('{"shape": [3, 2, 3]}'), "claims 3 images, and lists 1")
    assert_refused(one_directory('{"shape": [2e9, 2e9, 2e9, 2, 3], "truncated": true}'), "claims %d+ images")
    assert_refused(one_directory('{"shape": [3, -2, 3]}'), "not a list of")
    assert_refused(one_directory('{"shape": [2, 3], "axes": "ZYX"}'), 'names the axes "ZYX"')
    assert_refused(one_directory('{"shape": [3, 2'), "not valid JSON")
    assert_refused(one_directory('{"shape": ' .. ("["):rep(256) .. ("]"):rep(256) .. "}"), "nested more than 256 deep")
    assert_refused(one_directory('{"shape": [3, 2, 9, 9]}'), "does not fit")
  end)
end)

describe("Micro-Manager's stacks", function()
  local SUMMARY = '{"Slices": 3, "Channels": "2", "z-step_um": -1.5, "PixelSize_um": 0.25}'

  -- A mark's digits are the position, the frame, the channel and the slice.
  local function taken(marks, note)
    local pages = marked(marks, "ImageJ=1\nchannels=2\nslices=3")
    for index, mark in ipairs(marks) do
      local position, frame, channel, slice = ("%04d"):format(mark):match("(.)(.)(.)(.)")
      pages[index].plane = { tonumber(channel), tonumber(slice), tonumber(frame), tonumber(position) }
      pages[index].tags = { [51123] = note }
    end
    return pages
  end
  local function save(folder, name, ...) return files.write(folder .. "/" .. name, tiff.micro_manager(...)) end

  it("follow the index map, in either byte order", function()
    for _, big_endian in ipairs({ false, true }) do
      local pages = taken({ 1000, 1001, 1002, 12, 11, 10, 0, 1, 2, 111, 100, 102, 101 })
      local path = save(files.temp_dir(), "a.tif", pages, SUMMARY, big_endian)
      assert.same({ { 0, 1, 2 }, { 10, 11, 12 }, { 100, 101, 102 }, { 111 }, { 1000, 1001, 1002 } }, volumes_of(path))
      local info = mc.info(path)
      assert.same({ { 0.25, 0.25, 1.5 }, -1.5, "um" }, { info.spacing, info.affine[3][3], info.unit })
    end
  end)

  it("take the pixel size and the stage's position from the first slice", function()
    local note = '{"PixelSizeUm": 0.5, "XPositionUm": 10, "YPositionUm": -20, "ZPositionUm": 30}\0'
    local a = mc.info(save(files.temp_dir(), "a.tif", taken({ 0, 1 }, note), '{"z-step_um": 2}')).affine
    assert.same({ { 0.5, 0, 0, 10 }, { 0, 0.5, 0, -20 }, { 0, 0, 2, 30 } }, { a[1], a[2], a[3] })
  end)

  it("go on in the next file, and are refused without it", function()
    local folder = files.temp_dir()
    local path = save(folder, "a_MMStack_Pos0.ome.tif", taken({ 0, 10, 1, 11, 2 }), SUMMARY)
    save(folder, "b_MMStack_Pos0_1.ome.tif", taken({ 12 }), SUMMARY)
    assert.error_matches(function() mc.load_volume(path, { index = 2 }) end, "2 of its 3 slices")
    local rest = save(folder, "a_MMStack_Pos0_1.ome.tif", taken({ 12 }), SUMMARY)
    assert.same({ { 0, 1, 2 }, { 10, 11, 12 } }, volumes_of(path))
    assert.same({ { 10, 11, 12 } }, volumes_of(rest))
  end)

  it("are refused with a damaged map", function()
    local bytes = tiff.micro_manager(taken({ 0, 1, 2 }), SUMMARY)
    for cause, damaged in pairs({
      ["missing or cut short"] = bytes:sub(1, -30),
      ["pages that the file lacks"] = bytes:sub(1, -25) .. "\1\0\0\0" .. bytes:sub(-20),
      ["two pages to slice 2"] = tiff.micro_manager(taken({ 0, 1, 1 }), SUMMARY),
      ["summary is not valid JSON"] = tiff.micro_manager(taken({ 0 }), "{"),
    }) do
      assert_refused(files.write(files.temp_dir() .. "/a.tif", damaged), cause)
    end
  end)
end)
