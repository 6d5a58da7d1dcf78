-- Writes small DICOM files, in explicit little-endian form.
local ffi = require "ffi"

local dicom = {}

local function word(value) return ffi.string(ffi.new("uint16_t[1]", value % 65536), 2) end
local function long(value) return ffi.string(ffi.new("uint32_t[1]", value), 4) end

local function element(group, number, vr, value)
  if value == nil or value == false then return "" end
  if vr == "US" then value = word(value) end
  value = type(value) == "table" and table.concat(value, "\\") or tostring(value)
  if #value % 2 == 1 then value = value .. (vr == "UI" and "\0" or " ") end
  local length = (vr == "OW" or vr == "OB") and word(0) .. long(#value) or word(#value)
  return word(group) .. word(number) .. vr .. length .. value
end

local DEFAULTS = {
  class = "1.2.840.10008.5.1.4.1.1.2",
  kind = "ORIGINAL\\PRIMARY\\AXIAL",
  series = 2,
  description = "Bone",
  orientation = { 1, 0, 0, 0, 1, 0 },
  spacing = { 2, 0.5 },
  rows = 2,
  columns = 3,
  stored = 16,
  signed = 1,
}

-- The bytes of a file. `fields` override the defaults; false leaves one out.
function dicom.bytes(fields)
  local f, pixels = setmetatable(fields, { __index = DEFAULTS }), {}
  for n, value in ipairs(f.pixels or {}) do pixels[n] = word(value) end
  local meta = element(2, 1, "OB", "\0\1") .. element(2, 2, "UI", f.class) .. element(2, 3, "UI", "2.25.1")
    .. element(2, 0x10, "UI", "1.2.840.10008.1.2.1")
  return table.concat({
    ("\0"):rep(128) .. "DICM" .. element(2, 0, "UL", long(#meta)) .. meta,
    element(8, 8, "CS", f.kind),
    element(8, 0x16, "UI", f.class),
    element(8, 0x18, "UI", "2.25.1"),
    element(8, 0x103e, "LO", f.description),
    element(9, 0x1001, "OB", f.private),
    element(0x18, 0x50, "DS", f.thickness),
    element(0x20, 0xe, "UI", "2.25.7." .. f.series),
    element(0x20, 0x11, "IS", f.series),
    element(0x20, 0x32, "DS", f.position),
    element(0x20, 0x37, "DS", f.orientation),
    element(0x28, 2, "US", 1),
    element(0x28, 4, "CS", "MONOCHROME2"),
    element(0x28, 8, "IS", f.frames),
    element(0x28, 0x10, "US", f.rows),
    element(0x28, 0x11, "US", f.columns),
    element(0x28, 0x30, "DS", f.spacing),
    element(0x28, 0x100, "US", 16),
    element(0x28, 0x101, "US", f.stored),
    element(0x28, 0x102, "US", f.stored - 1),
    element(0x28, 0x103, "US", f.signed),
    element(0x28, 0x1052, "DS", f.intercept),
    element(0x28, 0x1053, "DS", f.slope),
    element(0x7fe0, 0x10, "OW", f.pixels and table.concat(pixels)),
  })
end

return dicom
