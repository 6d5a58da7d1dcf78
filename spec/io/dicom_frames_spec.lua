-- What the frames of a multi-frame DICOM file are: slices, times, gates or segments.
local command = require "spec.support.command"
local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

local function with(fields, changes)
  for name, value in pairs(changes or {}) do fields[name] = value end
  return fields
end

local function file_of(fields) return files.write(files.temp_dir() .. "/image.dcm", dicom.bytes(fields)) end

-- The first pixel of frame n is n.
local function frames(count, fields)
  local firsts = {}
  for n = 1, count do firsts[n] = n end
  return file_of(with({ frames = count, pixels = dicom.frames_starting(firsts) }, fields))
end

-- The first pixel of each slice of each volume.
local function volumes(path, options)
  local all = {}
  for index = 1, mc.info(path).count do
    all[index] = mc.load_volume(path, with({ index = index }, options)).data[1][1]:totable()
  end
  return all
end

local function step_and_start(path)
  local row = mc.info(path).affine[3]
  return { row[3], row[4] }
end

local function refuses(message, path) assert.error_matches(function() mc.load_volume(path) end, message, 1, true) end

local AXIAL = { 1, 0, 0, 0, 1, 0 }

describe("DICOM nuclear medicine", function()
  local function nuclear(kind, fields)
    return with({ class = "1.2.840.10008.5.1.4.1.1.20", modality = "NM", kind = { "ORIGINAL", "PRIMARY", kind },
      orientation = false, step = 4, detectors = { { position = { -20, -16, 100 }, orientation = AXIAL } } }, fields)
  end

  it("lies where its detector says, and stacks against the normal at a negative step", function()
    local pixels = {}
    for n = 0, 10 * 8 * 6 - 1 do
      local x, y, z = n % 10, math.floor(n / 10) % 8, math.floor(n / 80)
      pixels[n + 1] = (x >= 3 and x <= 7 and y >= 2 and y <= 5 and z >= 1 and z <= 3) and 100 or 0
    end
    local scan = mc.load_volume(file_of(nuclear("RECON TOMO",
      { step = -4, thickness = 4, frames = 6, rows = 8, columns = 10, spacing = { 4, 4 }, pixels = pixels })))
    assert.same({ "LPS", "mm" }, { scan.frame, scan.unit })
    assert.same({ { -10, -10, 86 }, { 10, 6, 98 } }, { mc.marching_cubes(scan, 50):bounds() })
  end)

  it("takes slices and gates from their vectors, in any order", function()
    local path = frames(6, nuclear("RECON GATED TOMO", { pointer = { "slots", "slices" }, slice_count = 3,
      slots = { 2, 1, 2, 1, 2, 1 }, slices = { 3, 1, 1, 3, 2, 2 } }))
    assert.same({ { 2, 6, 4 }, { 3, 5, 1 } }, volumes(path))
    assert.same({ 4, 100 }, step_and_start(path))
  end)

  it("makes a picture with no frame of each energy window and detector", function()
    local path = frames(4, nuclear("WHOLE BODY", { pointer = { "windows", "detector_numbers" },
      windows = { 2, 2, 1, 1 }, detector_numbers = { 1, 2, 1, 2 } }))
    assert.same({ { 3 }, { 4 }, { 1 }, { 2 } }, volumes(path))
    assert.is_nil(mc.info(path).frame)
  end)

  it("refuses projections, and finds the reconstruction beside them", function()
    local path = frames(3, nuclear("TOMO", { series = 1 }))
    refuses("projections from several angles", path)
    refuses("projections from several angles", frames(2, nuclear("OTHER", { pointer = { "views" }, views = { 1, 2 } })))
    local folder = path:match("^(.*)/")
    os.rename(frames(2, nuclear("RECON TOMO")), folder .. "/slices")
    assert.same({ { 1, 2 } }, volumes(folder))
  end)

  it("refuses vectors and counts that do not fit the frames", function()
    refuses("SliceVector does not have a number for each",
      frames(3, nuclear("RECON TOMO", { pointer = { "slices" }, slices = { 1, 2 } })))
    refuses("NumberOfSlices is not its number of frames", frames(4, nuclear("RECON GATED TOMO", { slice_count = 2 })))
    refuses("NumberOfSlices is 3, but there are 2",
      frames(2, nuclear("RECON TOMO", { slices = { 1, 2 }, slice_count = 3 })))
  end)
end)

describe("a DICOM dose grid", function()
  local function dose(fields)
    return frames(3, with({ class = "1.2.840.10008.5.1.4.1.1.481.2", position = { 0, 0, 6 }, bits = 32, signed = 0,
      dose_scale = 0.25, thickness = 1 }, fields))
  end

  it("is scaled by its own factor, even beside a slope", function()
    assert.same({ { 0.25, 0.5, 0.75 } }, volumes(dose({ dose_offsets = { 0, 2, 4 }, slope = 1, intercept = 0 })))
  end)

  it("has offsets from its first frame, or the patient's z, and nothing else", function()
    local feet_first = { -1, 0, 0, 0, 1, 0 }
    assert.same({ 2, 2 }, step_and_start(dose({ dose_offsets = { 0, -2, -4 } })))
    assert.same({ 2, 6 }, step_and_start(dose({ dose_offsets = { 6, 8, 10 } })))
    assert.same({ -2, 6 }, step_and_start(dose({ dose_offsets = { 0, 2, 4 }, orientation = feet_first })))
    assert.same({ -2, 10 }, step_and_start(dose({ dose_offsets = { 6, 8, 10 }, orientation = feet_first })))
    refuses("starts neither at 0 nor at the z", dose({ dose_offsets = { -2, 0, 2 } }))
  end)
end)

describe("other DICOM frames", function()
  it("are times in a cine loop", function()
    for _, fields in ipairs({
      { pointer = { "frame_time" }, frame_time = 33, thickness = 8, position = { 0, 0, 0 } },
      { frame_time = 33 }, { modality = "XA" },
      { per_frame = { { content_group = { { time_index = 1 } } }, { content_group = { { time_index = 2 } } } } },
    }) do
      assert.same({ { 1 }, { 2 } }, volumes(frames(2, fields)))
    end
  end)

  it("are times where an enhanced file gives each place twice", function()
    local per_frame = {}
    for n, frame in ipairs({ { 2, 5 }, { 1, 5 }, { 1, 2 }, { 2, 2 } }) do
      per_frame[n] = { content_group = { { time_index = frame[1] } },
        position_group = { { position = { 0, 0, frame[2] } } } }
    end
    assert.same({ { 3, 2 }, { 4, 1 } }, volumes(frames(4, { per_frame = per_frame })))
    per_frame[1].position_group[1].position[3] = 8
    refuses("the same slice of two times or echoes, but lie apart", frames(4, { per_frame = per_frame }))
    per_frame[1].position_group = nil
    refuses("only some of its frames have a position", frames(4, { per_frame = per_frame }))
  end)

  it("are slices at their listed locations, or at their places in an ultrasound volume", function()
    local per_frame = {}
    for n = 1, 3 do per_frame[n] = { volume_position_group = { { volume_position = { 0, 0, 3 - 3 * n } } } } end
    for _, fields in ipairs({ { locations = { 9, 6, 3 } }, { modality = "US", per_frame = per_frame } }) do
      assert.same({ { 3, 2, 1 } }, volumes(frames(3, fields)))
      assert.equal(3, step_and_start(frames(3, fields))[1])
    end
  end)

  it("need a spacing if only their pixels have a size", function()
    refuses("not the step between its frames: set spacing", frames(2))
    assert.same({ { 1, 2 } }, volumes(frames(2), { spacing = { 0.5, 2, 3 } }))
    local scan = mc.load_volume(frames(2, { spacing = false, aspect = { 3, 2 } }))
    assert.same({ 1, 1.5, 1 }, { scan.affine[1][1], scan.affine[2][2], scan.affine[3][3] })
    assert.is_nil(scan.unit)
  end)

  it("are refused as a rotating view, or as tiles", function()
    refuses("projections", frames(2, { modality = "XA", pointer = { "angles" }, angles = { 0, 5 } }))
    refuses("tiles of a larger image", frames(2, { matrix_columns = 6 }))
  end)
end)

describe("a DICOM segmentation", function()
  -- Each of `planes` is a z, a segment's number or false, and the frame's pixels.
  local function segmentation(form, planes, fields, measures)
    local per_frame, pixels = {}, {}
    for n, plane in ipairs(planes) do
      per_frame[n] = { position_group = { { position = { 0, 0, plane[1] } } },
        segment_group = plane[2] and { { segment = plane[2] } } }
      for _, pixel in ipairs(plane[3] or { 1, 0, 0, 0, 0, 0 }) do pixels[#pixels + 1] = pixel end
    end
    return file_of(with({ class = "1.2.840.10008.5.1.4.1.1.66.4", kind = "DERIVED\\PRIMARY", segmentation = form,
      bits = form == "BINARY" and 1 or 8, signed = 0, orientation = false, spacing = false, frames = #planes,
      segments = { { number = 1, label = "Liver" }, { number = 2, label = "Tumour" } },
      shared = { { orientation_group = { { orientation = AXIAL } },
        measures_group = { with({ spacing = { 0.5, 0.5 } }, measures or { step = 2 }) } } },
      per_frame = per_frame, pixels = pixels }, fields))
  end

  it("has empty slices where it leaves frames out", function()
    local path = segmentation("LABELMAP", { { 10, false, { 2, 0, 0, 0, 0, 0 } }, { 2, false } },
      { segments = { { number = 0, label = "Background" }, { number = 2, label = "B" }, { number = 1, label = "A" } } })
    assert.same({ { 1, 0, 0, 0, 2 } }, volumes(path))
    assert.same({ 2, 2 }, step_and_start(path))
    assert.same({ { name = "A", index = 1, value = 1 }, { name = "B", index = 1, value = 2 } }, mc.info(path).labels)
    assert.same({ { 0, 2 } }, volumes(path, { crop = { {}, {}, { 4, 5 } } }))
  end)

  it("takes the first step that fits of its spacing, its thickness and its least gap", function()
    local planes = { { 0, 1 }, { 4, 1 }, { 12, 1 } }
    local by_step = { [1] = { step = 1, thickness = 2 }, [2] = { thickness = 2 }, [4] = { thickness = 5 } }
    for step, measures in pairs(by_step) do
      assert.same({ step, 0 }, step_and_start(segmentation("BINARY", planes, nil, measures)))
    end
    refuses("no even grid", segmentation("BINARY", { { 0, 1 }, { 2, 1 }, { 5, 1 } }))
    refuses("no even grid of up to 65536", segmentation("BINARY", { { 0, 1 }, { 2, 1 }, { 2e9, 1 } }))
  end)

  it("gives each of its overlapping segments, at any size of 1-bit frame", function()
    math.randomseed(14)
    for trial = 1, 12 do
      local rows, columns, planes, expected = math.random(1, 5), math.random(1, 7), {}, { {}, {} }
      for segment = 1, 2 do
        for z = 0, 4 do
          local kept, pixels = z % 4 == 0 or math.random() < 0.5, {}
          for n = 1, rows * columns do
            pixels[n] = kept and math.random(0, 1) or 0
            table.insert(expected[segment], pixels[n])
          end
          if kept then table.insert(planes, math.random(#planes + 1), { 2 * z, segment, pixels }) end
        end
      end
      local path = segmentation("BINARY", planes, { rows = rows, columns = columns })
      if trial == 1 then process.check({ "gdcmconv", "--deflated", path, path }) end
      for number, label in ipairs({ mc.info(path).labels[1], mc.info(path).labels[2] }) do
        local data = mc.load_volume(path, { index = label.index }).data
        assert.same({ "uint8", 1 }, { data.dtype, label.value })
        assert.same(expected[number], data:permute({ 3, 2, 1 }):flatten():totable())
      end
    end
  end)

  it("may start each 1-bit frame on a byte", function()
    local planes = {}
    for n = 1, 8 do planes[n] = { 2 * n, 1, { n % 2, 0, 0, 0, 0, 0, 0, 0 } } end
    assert.same({ 1, 0, 1, 0, 1, 0, 1, 0 }, volumes(segmentation("BINARY", planes))[1])
  end)

  it("gives fractions from 0 to 1", function()
    local planes = { { 0, 2, { 200, 0, 0, 0, 0, 0 } }, { 2, 1, { 50, 0, 0, 0, 0, 0 } } }
    assert.same({ { 0, 0.25 }, { 1, 0 } }, volumes(segmentation("FRACTIONAL", planes, { full_value = 200 })))
    refuses("no MaximumFractionalValue", segmentation("FRACTIONAL", planes))
  end)

  it("has every segment written by the command", function()
    for form, full in pairs({ BINARY = 1, FRACTIONAL = 200 }) do
      local pixels, folder = { 0, full, 0, 0, 0, 0 }, files.temp_dir()
      local path = segmentation(form, { { 2, 1, pixels }, { 4, 1, pixels }, { 4, 2, pixels }, { 10, 2, pixels } },
        { full_value = full })
      local result = command.run(folder, "mesh --labels -o '{label}.obj' " .. process.quote(path))
      assert.equal(0, result.status, result.output)
      for label, heights in ipairs({ { 1, 5 }, { 3, 11 } }) do
        local found = {}
        for z in files.read(("%s/%d.obj"):format(folder, label)):gmatch("\nv %S+ %S+ (%S+)") do
          found[#found + 1] = tonumber(z)
        end
        assert.same(heights, { math.min(unpack(found)), math.max(unpack(found)) })
      end
    end
  end)

  it("names and colours its segments", function()
    -- sRGB's red is L 54.29, a 80.81, b 69.89 under D50.
    local red = { 35579, 53664, 50858 }
    for set, label in pairs({ ["ISO_IR 100"] = "N\230se", ["ISO_IR 192"] = "Næse" }) do
      local path = segmentation("BINARY", { { 0, 1 } }, { character_set = set,
        segments = { { number = 1, label = label, lab = red }, { number = 2, lab = { 65535, 32896, 32896 } } } })
      local labels = mc.load_volume(path).labels
      assert.same({ "Næse", { 255, 0, 0 }, { 255, 255, 255 } }, { labels[1].name, labels[1].color, labels[2].color })
    end
  end)

  it("takes a label map's palette and background", function()
    local path = segmentation("LABELMAP", { { 0, false }, { 4, false } }, { photometric = "PALETTE COLOR", padding = 2,
      palette_form = { 3, 0, 16 }, reds = { 0, 65535, 0 }, greens = { 0, 0x8080, 0 }, blues = { 0, 0, 65535 } })
    assert.same({ { 1, 2, 1 } }, volumes(path))
    assert.same({ { name = "Liver", color = { 255, 128, 0 }, index = 1, value = 1 } }, mc.info(path).labels)
  end)

  it("is refused where a frame or a segment would be lost", function()
    refuses("frame 2 belongs to none of its segments", segmentation("BINARY", { { 0, 1 }, { 2, 3 } }))
    refuses("one segment at the same place", segmentation("BINARY", { { 0, 1 }, { 0, 1 } }))
    refuses("two of its segments have the number 1",
      segmentation("BINARY", { { 0, 1 } }, { segments = { { number = 1 }, { number = 1 } } }))
    local folder = segmentation("BINARY", { { 0, 1 } }):match("^(.*)/")
    os.rename(segmentation("BINARY", { { 2, 1 } }), folder .. "/other.dcm")
    refuses("a segmentation is one file", folder)
  end)
end)
