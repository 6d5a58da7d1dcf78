---Reading and writing arrays and volumes.
local archive = require "mooncube.io.archive"
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local view = require "mooncube.array.view"
local volume = require "mooncube.volume.volume"

local C = native.C

---The public functions.
local api = {}
local files = { api = api }

local FRAME_NAMES = { [C.MC_FRAME_RAS] = "RAS", [C.MC_FRAME_LPS] = "LPS" }
local SPACE_NAMES, SPACES = { "scanner", "aligned", "talairach", "mni", "template" }, {}
for code, name in ipairs(SPACE_NAMES) do SPACES[name] = code end
local LOAD_OPTIONS, NO_OPTIONS = check.names("device", "map"), check.names()

---Reads an array from an NPY file, or a table of named arrays from an NPZ file. Writing to an array never
---changes the file.
---@param path string
---@param options? { device?: string, map?: boolean }
---@return mc.Array|table<string, mc.Array>
function api.load(path, options)
  check.text("load", "the path", path)
  options = check.options("load", options, LOAD_OPTIONS)
  local out, device = handle.new(), runtime.device("load", options.device)
  local mapped = check.flag("load", "map", options.map)
  if path:lower():find("%.npz$") then return (archive.load(path, device)) end
  native.call("load", mapped and C.mc_load_mapped or C.mc_load, path, device, out)
  return out
end

local IMAGE_OPTIONS, IMAGE_EXTENSIONS = check.names("device"), { png = true, bmp = true, jpg = true, jpeg = true }

---Reads a PNG, BMP or JPEG picture as uint8, or as uint16 if it has 16 bits. Its axes are rows from the top, columns
---and, unless it is grey, channels: grey and alpha, RGB or RGBA.
---@param path string
---@param options? { device?: string }
---@return mc.Array
function api.load_image(path, options)
  if not IMAGE_EXTENSIONS[check.text("load_image", "the path", path):lower():match("%.(%w+)$")] then
    errors.raise("load_image", 'cannot read "%s": a picture ends in .png, .bmp, .jpg or .jpeg; for TIFF, use '
      .. "load_volume", path)
  end
  local device = runtime.device("load_image", check.options("load_image", options, IMAGE_OPTIONS).device)
  local out = handle.new()
  native.call("load_image", C.mc_load, path, device, out)
  return out
end

---@class mc.Volume
local Volume = volume.methods

---@param label any
---@param into any a C `mc_label`
local function label_to_c(label, into)
  into.value = check.integer("save", "a label's value", label.value)
  if label.name then
    local name, longest = check.text("save", "a label's name", label.name), ffi.sizeof(into.name) - 1
    if #name > longest then errors.raise("save", "a label's name has at most %d bytes, got %d", longest, #name) end
    into.name = name
  end
  if not label.color then return end
  into.has_color = true
  for channel, share in ipairs(volume.triple("save", "a label's color", label.color)) do
    into.color[channel - 1] = check.integer("save", "a label's color", share, 0, 255)
  end
end

---The labels of the volume's own samples, in the order of their numbers.
---@param source mc.Volume
---@return any list of C `mc_label`
---@return integer count
local function own_labels(source)
  local labels, numbers = source.labels or {}, {}
  if type(labels) ~= "table" then errors.raise("save", "labels must be a table, got %s", errors.show(labels)) end
  for number, label in pairs(labels) do
    check.integer("save", "a label's number", number)
    if type(label) ~= "table" then errors.raise("save", "label %d must be a table", number) end
    local index = check.integer("save", "a label's index", label.index or source.index or 1)
    if index == (source.index or 1) then
      numbers[#numbers + 1] = number
    elseif not source.index then
      errors.raise("save", "label %d lies in volume %d of the file, and would be lost; load with index to save one "
        .. "volume at a time", number, index)
    end
  end
  table.sort(numbers)
  local list = ffi.new("mc_label[?]", #numbers) --[[@as any]]
  for place, number in ipairs(numbers) do
    local label = labels[number]
    label_to_c({ name = label.name, color = label.color, value = label.value or number }, list[place - 1])
  end
  return list, #numbers
end

---What a C struct points to, kept as long as the struct.
local pointed_to = setmetatable({}, { __mode = "k" })

---Writes the volume as NIfTI, NRRD, MRC or OME-Zarr, with its affine, frame, unit and labels. What the format cannot
---hold is converted without loss, or refused. The file appears whole or not at all.
---@param self mc.Volume
---@param path string ends in ".nii", ".nii.gz", ".nrrd", ".mrc", ".mrc.gz", ".map", ".map.gz", ".ccp4" or ".zarr"
---@param options? table there are none
function Volume.save(self, path, options)
  volume.check("save", "the receiver", self)
  check.options("save", options, NO_OPTIONS)
  local frame, unit = volume.frame_and_unit("save", self)
  local extras = ffi.new("mc_volume_save_options") --[[@as any]]
  pointed_to[extras], extras.label_count = own_labels(self)
  extras.labels = pointed_to[extras]
  if self.space then extras.space = check.choice("save", "space", self.space, SPACES) end
  native.call("save", C.mc_save_volume_with, handle.check("save", self.data), volume.affine_to_c("save", self.affine),
    C["MC_FRAME_" .. (frame or "NONE")], unit, extras, check.text("save", "the path", path))
end

---Writes an array to an NPY file, a table of named arrays to an NPZ file, or a volume as its `save` does.
---The file appears whole or not at all.
---@param a mc.Array|table<string, mc.Array>|mc.Volume
---@param path string ends in ".npy" or ".npz", except for a volume
---@param options? { compress?: boolean } for NPZ only
function handle.methods.save(a, path, options)
  if volume.is_volume(a) then
    volume.methods.save(a --[[@as mc.Volume]], path, options)
    return
  elseif type(a) == "table" then
    archive.save(a, check.text("save", "the path", path), options)
    return
  end
  check.options("save", options, NO_OPTIONS)
  native.call("save", C.mc_save, handle.check("save", a), check.text("save", "the path", path))
end

---@class mc.FileInfo
---@field format string such as "NIfTI-1"
---@field shape integer[] of one volume: x, y, z
---@field count integer the volumes in the file
---@field resolutions? integer the levels of its pyramid, if it has several
---@field dtype mc.Dtype as loaded, after any scaling
---@field affine number[][]
---@field spacing number[]
---@field frame? mc.Frame
---@field unit? string
---@field space? mc.Space
---@field labels? table<integer, mc.Label>
---@field needs_index? boolean its volumes are colours, or the like, so `load_volume` takes none by default
---@field resampled? boolean its slices lie at uneven steps, and the samples are interpolated between them
---@field stray_images? integer pictures of another form within a DICOM series, which are left out

---@param bytes mc.Array those of a list of C `mc_label`
---@param count integer
---@return table<integer, mc.Label>
local function labels_from_c(bytes, count)
  local labels, list = {}, ffi.new("mc_label[?]", count) --[[@as any]]
  ffi.copy(list, bytes:tobytes(), ffi.sizeof(list) --[[@as integer]])
  bytes:free()
  for n = 0, count - 1 do
    local label, name = list[n], ffi.string(list[n].name)
    labels[tonumber(label.number)] = {
      name = name ~= "" and name or nil,
      color = label.has_color and { label.color[0], label.color[1], label.color[2] } or nil,
      index = tonumber(label.index) + 1,
      value = tonumber(label.value),
    }
  end
  return labels
end

---@param info any a C `mc_volume_info`
---@param labels? mc.Array as `mc_load_labelled` gives them
---@return mc.FileInfo
function files.info_from_c(info, labels)
  local label_count = tonumber(info.label_count) --[[@as integer]]
  local affine, unit = volume.affine_from_c(info.affine), ffi.string(info.unit)
  return {
    format = ffi.string(info.format),
    shape = { tonumber(info.extent[0]), tonumber(info.extent[1]), tonumber(info.extent[2]) },
    count = tonumber(info.count) --[[@as integer]],
    resolutions = info.resolution_count > 1 and tonumber(info.resolution_count) or nil,
    dtype = check.dtype_names[tonumber(info.dtype)],
    affine = affine,
    spacing = volume.spacing_of(affine),
    frame = FRAME_NAMES[tonumber(info.frame)],
    unit = unit ~= "" and unit or nil,
    space = SPACE_NAMES[tonumber(info.space)],
    labels = labels and label_count > 0 and labels_from_c(labels, label_count) or nil,
    needs_index = info.needs_index or nil,
    resampled = info.resampled or nil,
    stray_images = info.stray_images > 0 and info.stray_images or nil,
  }
end

---@class mc.InfoOptions
---@field series? string|integer which series of a folder or zip that holds several
---@field dataset? string which array or image within HDF5 or Zarr
---@field resolution? integer which level of a pyramid; 1, the default, is the finest
---@field shape? integer[] reads the file as raw samples: x (the fastest), y, z, and perhaps more axes
---@field dtype? mc.Dtype of raw samples
---@field endian? "little"|"big" of raw samples; little by default
---@field offset? integer the bytes before raw samples; without it, they must fill the file
---@field index? integer which volume of a file that holds several; the first by default
---@field spacing? number|number[] replaces the file's spacing
---@field outside_folder? boolean lets a header name data files outside its own folder

local INFO_OPTIONS = check.names("series", "shape", "dtype", "endian", "offset", "outside_folder", "index", "spacing",
  "dataset", "resolution")
local IS_BIG_ENDIAN = { little = false, big = true }
files.byte_orders = IS_BIG_ENDIAN

---@param operation string
---@param options mc.InfoOptions
---@param raw any a C `mc_raw_options`
local function describe_raw(operation, options, raw)
  if type(options.shape) == "nil" or type(options.dtype) == "nil" then
    errors.raise(operation, "shape, dtype, endian and offset describe raw data, which needs both shape and dtype")
  end
  raw.shape, raw.dtype = check.shape(operation, options.shape), check.dtype(operation, options.dtype)
  if raw.shape.ndim < 2 then errors.raise(operation, "the shape of raw data needs two or more axes") end
  if type(options.endian) ~= "nil" then
    raw.big_endian = check.choice(operation, "endian", options.endian, IS_BIG_ENDIAN)
  end
  if type(options.offset) ~= "nil" then
    raw.offset, raw.more_may_follow = check.integer(operation, "offset", options.offset, 0), true
  end
end

---The options that say what to read. Their texts live as long as the result.
---@param operation string
---@param options mc.InfoOptions
---@return any wanted a C `mc_volume_options`
local function source_options(operation, options)
  local wanted = ffi.new("mc_volume_options") --[[@as any]]
  wanted.outside_folder = check.flag(operation, "outside_folder", options.outside_folder)
  if type(options.index) ~= "nil" then
    wanted.index, wanted.has_index = check.integer(operation, "index", options.index) - 1, true
  end
  if type(options.spacing) ~= "nil" then wanted.spacing = volume.check_spacing(operation, options.spacing) end
  if type(options.resolution) ~= "nil" then
    wanted.resolution = check.integer(operation, "resolution", options.resolution, 1) - 1
  end
  if type(options.dataset) ~= "nil" then wanted.dataset = check.text(operation, "dataset", options.dataset) end
  local series = options.series
  if type(series) ~= "nil" then
    if type(series) == "number" then series = ("%.0f"):format(check.integer(operation, "series", series)) end
    wanted.series = check.text(operation, "series", series)
  end
  pointed_to[wanted] = { series, options.dataset }
  for _, name in ipairs({ "shape", "dtype", "endian", "offset" }) do
    if type(options[name]) ~= "nil" then
      describe_raw(operation, options, wanted.raw)
      break
    end
  end
  return wanted
end

---@param operation string
---@param path any
---@param wanted any a C `mc_volume_options`
---@return mc.FileInfo
local function describe(operation, path, wanted)
  local info, labels = ffi.new("mc_volume_info") --[[@as any]], handle.new()
  native.call(operation, C.mc_load_labelled, check.text(operation, "the path", path), wanted, nil, info, labels)
  if wanted.has_index then check.integer(operation, "index", tonumber(wanted.index) + 1, 1, tonumber(info.count)) end
  return (files.info_from_c(info, labels))
end

---The other files that `path` stands for, such as a header's data files. It raises as `info` does.
---@param path string
---@param options? mc.InfoOptions any others are passed over
---@return string[]
function files.data_files(path, options)
  local bytes, paths = handle.new(), {}
  native.call("info", C.mc_list_data_files, path, source_options("info", options or {}), bytes)
  for name in bytes:tobytes():gmatch("%Z+") do paths[#paths + 1] = name end
  return paths
end

---Describes a volume file from its header alone.
---@param path string
---@param options? mc.InfoOptions
---@return mc.FileInfo
function api.info(path, options)
  return (describe("info", path, source_options("info", check.options("info", options, INFO_OPTIONS))))
end

---@param operation string
---@param crop any
---@param shape integer[]
---@param ranges any three C `mc_range`
local function resolve_crop(operation, crop, shape, ranges)
  if type(crop) ~= "table" then
    errors.raise(operation, "crop must be a list of ranges, got %s", errors.show(crop))
  end
  for axis, range in pairs(crop) do
    if not shape[axis] then
      errors.raise(operation, "crop holds a range each for x, y and z, but has the key %s", errors.show(axis))
    end
    if type(range) ~= "table" then
      local index = check.integer(operation, "a crop that is not a range", range)
      range = { index, index }
    end
    local part = ranges[axis - 1]
    part.first, part.count, part.step = view.resolve(operation, range, shape[axis])
    if part.count == 0 then
      local name = ("xyz"):sub(axis, axis)
      errors.raise(operation, "the crop keeps none of the %d samples along %s", shape[axis], name)
    end
  end
end

---@class mc.LoadVolumeOptions: mc.InfoOptions, mc.JobOptions
---@field crop? mc.Range[] a range each for x, y and z, as `slice` takes them; no axis is dropped
---@field unit? string replaces the name of the file's unit; no number is converted
---@field device? string
---@field map? boolean maps the samples where it can, so the file must not change while they live

local VOLUME_OPTIONS = check.names("crop", "unit", "device", "map", "async")
for name in pairs(INFO_OPTIONS) do VOLUME_OPTIONS[name] = true end

---Checks the options of `load_volume`. An index or a crop makes it read the header.
---@param path string
---@param options mc.LoadVolumeOptions
---@param operation? string that errors name
---@return any wanted a C `mc_volume_options`
function files.wanted_volume(path, options, operation)
  operation = operation or "load_volume"
  check.text(operation, "the path", path)
  local wanted = source_options(operation, options)
  wanted.device, wanted.map = runtime.device(operation, options.device), check.flag(operation, "map", options.map)
  if type(options.index) ~= "nil" or type(options.crop) ~= "nil" then
    local header = describe(operation, path, wanted)
    if type(options.crop) ~= "nil" then resolve_crop(operation, options.crop, header.shape, wanted.crop) end
  end
  if type(options.unit) ~= "nil" then check.text(operation, "unit", options.unit) end
  return wanted
end

---@param data mc.Array
---@param info any a C `mc_volume_info`
---@param options? { unit?: string, index?: integer } that it was loaded with
---@param labels? mc.Array as `mc_load_labelled` gives them
---@return mc.Volume
function files.loaded_volume(data, info, options, labels)
  options = options or {}
  local loaded = files.info_from_c(info, labels)
  local result = volume.new(data, loaded.affine, loaded.frame, options.unit or loaded.unit)
  result.space, result.labels, result.index = loaded.space, loaded.labels, tonumber(options.index)
  return result
end

---Reads a scan as a volume whose axes are the file's x, y, z: NIfTI, Analyze, MGH, NRRD, MetaImage, legacy VTK, MRC,
---TIFF, DICOM, Zarr, HDF5, NPY, NPZ, a folder of TIFF, PNG, BMP or JPEG slices, a zip of DICOM or, given
---`shape` and `dtype`, raw samples.
---@param path string
---@param options? mc.LoadVolumeOptions
---@return mc.Volume
function api.load_volume(path, options)
  options = check.options("load_volume", options, VOLUME_OPTIONS)
  local wanted, data, info = files.wanted_volume(path, options), handle.new(), ffi.new("mc_volume_info")
  local labels, kept = handle.new(), { unit = options.unit, index = options.index }
  if job.is_wanted("load_volume", options) then
    return job.start("load_volume", function(running)
      native.check("load_volume", C.mc_load_labelled_finish(running, data, info, labels))
      return files.loaded_volume(data, info, kept, labels)
    end, C.mc_load_volume_start, path, wanted) --[[@as any]]
  end
  native.call("load_volume", C.mc_load_labelled, path, wanted, data, info, labels)
  return files.loaded_volume(data, info, kept, labels)
end

return files
