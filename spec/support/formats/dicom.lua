-- Writes small DICOM files, in explicit little-endian form.
local ffi = require "ffi"

local dicom = {}

local function word(value) return ffi.string(ffi.new("uint16_t[1]", value % 65536), 2) end
local function long(value) return ffi.string(ffi.new("uint32_t[1]", value), 4) end

local function element(tag, vr, value)
  if value == nil or value == false then return "" end
  if vr == "UL" then value = long(value) end
  value = type(value) == "table" and table.concat(value, "\\") or tostring(value)
  if #value % 2 == 1 then value = value .. ((vr == "UI" or vr == "OB") and "\0" or " ") end
  local length = (vr == "OW" or vr == "OB" or vr == "SQ") and word(0) .. long(#value) or word(#value)
  return word(math.floor(tag / 65536)) .. word(tag) .. vr .. length .. value
end

local ATTRIBUTES = {}
for name, tag, vr in ([[
  character_set 00080005 CS  kind 00080008 CS  class 00080016 UI  uid 00080018 UI  modality 00080060 CS
  manufacturer 00080070 LO
  description 0008103e LO  private 00091001 OB  thickness 00180050 DS  echo_time 00180081 DS
  echo 00180086 IS  step 00180088 DS  trigger_time 00181060 DS
  frame_time 00181063 DS  angles 00181520 DS  locations 00182005 DS  effective_echo_time 00189082 FD
  echo_group 00189114 SQ  series_uid 0020000e UI  series 00200011 IS  acquisition 00200012 IS
  instance 00200013 IS  position 00200032 DS  orientation 00200037 DS  time 00200100 IS  in_acquisition 00201002 IS
  content_group 00209111 SQ  position_group 00209113 SQ  orientation_group 00209116 SQ  time_index 00209128 UL
  in_concatenation 00209163 US  volume_position 00209301 FD  volume_position_group 0020930e SQ  samples 00280002 US
  photometric 00280004 CS  frames 00280008 IS  pointer 00280009 AT  rows 00280010 US  columns 00280011 US
  spacing 00280030 DS  aspect 00280034 IS  bits 00280100 US  stored 00280101 US  high_bit 00280102 US
  signed 00280103 US  padding 00280120 US  intercept 00281052 DS  slope 00281053 DS  palette_form 00281101 US
  reds 00281201 OW  greens 00281202 OW  blues 00281203 OW  measures_group 00289110 SQ  matrix_columns 00480006 UL
  windows 00540010 US  detector_numbers 00540020 US  detectors 00540022 SQ  slots 00540070 US  slices 00540080 US
  slice_count 00540081 US  views 00540090 US  image_index 00541330 US  segmentation 00620001 CS  segments 00620002 SQ
  number 00620004 US  label 00620005 LO  segment_group 0062000a SQ  segment 0062000b US  lab 0062000d US
  full_value 0062000e US  dose_offsets 3004000c DS  dose_scale 3004000e DS  histograms 30040050 SQ
  shared 52009229 SQ  per_frame 52009230 SQ  pixel_bytes 7fe00010 OW
]]):gmatch("(%S+) (%S+) (%S+)") do
  ATTRIBUTES[#ATTRIBUTES + 1] = { name = name, tag = tonumber(tag, 16), vr = vr }
  ATTRIBUTES[name] = ATTRIBUTES[#ATTRIBUTES]
end

local data_set

-- How one of the values of a binary attribute is written. A pointer's are the names of attributes.
local ENCODERS = {
  US = word,
  OW = word,
  FD = function(value) return ffi.string(ffi.new("double[1]", value), 8) end,
  AT = function(name) return word(math.floor(ATTRIBUTES[name].tag / 65536)) .. word(ATTRIBUTES[name].tag) end,
  SQ = function(item)
    local bytes = data_set(item)
    return word(0xfffe) .. word(0xe000) .. long(#bytes) .. bytes
  end,
}

local function joined(values, encode)
  local pieces = {}
  for n, value in ipairs(values) do pieces[n] = encode(value) end
  return table.concat(pieces)
end

function data_set(fields)
  return joined(ATTRIBUTES, function(attribute)
    local value, encode = fields[attribute.name], ENCODERS[attribute.vr]
    if value and encode and type(value) ~= "string" then
      value = joined(type(value) == "table" and value or { value }, encode)
    end
    return element(attribute.tag, attribute.vr, value)
  end)
end

local function pixel_bytes(pixels, bits)
  if bits > 1 then return joined(pixels, ({ [8] = string.char, [16] = word, [32] = long })[bits]) end
  local bytes = {}
  for n, pixel in ipairs(pixels) do
    local place = math.ceil(n / 8)
    bytes[place] = (bytes[place] or 0) + pixel * 2 ^ ((n - 1) % 8)
  end
  return joined(bytes, string.char)
end

local DEFAULTS = {
  class = "1.2.840.10008.5.1.4.1.1.2",
  uid = "2.25.1",
  kind = "ORIGINAL\\PRIMARY\\AXIAL",
  series = 2,
  description = "Bone",
  orientation = { 1, 0, 0, 0, 1, 0 },
  samples = 1,
  photometric = "MONOCHROME2",
  spacing = { 2, 0.5 },
  rows = 2,
  columns = 3,
  bits = 16,
  signed = 1,
}

-- The bytes of a file. `fields` hold `pixels`, `syntax` and attributes, which override the defaults; false leaves
-- one out. A sequence is a list of tables of attributes.
function dicom.bytes(fields)
  local f = setmetatable({}, { __index = DEFAULTS })
  for name, value in pairs(fields) do
    assert(ATTRIBUTES[name] or name == "pixels" or name == "syntax", name)
    f[name] = value
  end
  f.series_uid, f.stored = "2.25.7." .. f.series, f.stored or f.bits
  f.high_bit = f.stored - 1
  if f.pixels then
    local bytes = pixel_bytes(f.pixels, f.bits)
    f.pixel_bytes = bytes .. ("\0"):rep(#bytes % 2)
  end
  local meta = element(0x20001, "OB", "\0\1") .. element(0x20002, "UI", f.class) .. element(0x20003, "UI", f.uid)
    .. element(0x20010, "UI", f.syntax or "1.2.840.10008.1.2.1")
  return ("\0"):rep(128) .. "DICM" .. element(0x20000, "UL", #meta) .. meta .. data_set(f)
end

-- The pixels of frames of the default size, each of which starts with one of `firsts`.
function dicom.frames_starting(firsts)
  local pixels = {}
  for n = 1, 6 * #firsts do pixels[n] = n % 6 == 1 and firsts[math.ceil(n / 6)] or 0 end
  return pixels
end

return dicom
