-- Writes PNG, BMP and JPEG files for specs, byte by byte.
local bit = require "bit"
local nifti = require "spec.support.formats.nifti"

local pictures = {}

local function crc_of(bytes)
  local crc = -1
  for i = 1, #bytes do
    crc = bit.bxor(crc, bytes:byte(i))
    for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), bit.band(0xedb88320, -bit.band(crc, 1))) end
  end
  return bit.bnot(crc)
end

local function digits_of(value, count)
  local digits = ""
  for place = count - 1, 0, -1 do digits = digits .. bit.band(bit.rshift(value, place), 1) end
  return digits
end

local function bytes_of(digits, padding)
  return ((digits .. padding:rep(-#digits % 8)):gsub(("."):rep(8), function(byte)
    return string.char(tonumber(byte, 2))
  end))
end

local function pack_row(values, bits)
  local digits = {}
  for i, value in ipairs(values) do digits[i] = digits_of(value, bits) end
  return bytes_of(table.concat(digits), "0")
end

local PNG_TYPES = { 0, 4, 2, 6 }
-- The first column and row of each pass, and the steps between them.
local INTERLACED = { { 0, 0, 8, 8 }, { 4, 0, 8, 8 }, { 0, 4, 4, 8 }, { 2, 0, 4, 4 }, { 0, 2, 2, 4 }, { 1, 0, 2, 2 },
  { 0, 1, 1, 2 } }

-- Each of `rows` lists its pixels' channels in a run. `form` may have `channels`, `bits` (of each), `palette` (a list
-- of red, green and blue), `interlaced`, and a `height` to claim.
function pictures.png(rows, form)
  form = form or {}
  local function chunk(name, content)
    return nifti.pack("int32_t", { #content }, true) .. name .. content
      .. nifti.pack("int32_t", { crc_of(name .. content) }, true)
  end
  local channels, bits, lines, palette = form.channels or 1, form.bits or 8, {}, ""
  local width = #rows[1] / channels
  for _, pass in ipairs(form.interlaced and INTERLACED or { { 0, 0, 1, 1 } }) do
    for y = pass[2], pass[1] < width and #rows - 1 or -1, pass[4] do
      local values = {}
      for x = pass[1], width - 1, pass[3] do
        for channel = 1, channels do values[#values + 1] = rows[y + 1][x * channels + channel] end
      end
      lines[#lines + 1] = "\0" .. pack_row(values, bits)
    end
  end
  for _, colour in ipairs(form.palette or {}) do palette = palette .. string.char(unpack(colour)) end
  local header = nifti.pack("int32_t", { width, form.height or #rows }, true)
    .. string.char(bits, form.palette and 3 or PNG_TYPES[channels], 0, 0, form.interlaced and 1 or 0)
  return "\137PNG\r\n\26\n" .. chunk("IHDR", header) .. (form.palette and chunk("PLTE", palette) or "")
    .. chunk("IDAT", nifti.zlib(table.concat(lines))) .. chunk("IEND", "")
end

-- RGB, unless `form` has a `palette` and perhaps `bits`. It may also have `top_down`, `compression` and `height`.
function pictures.bmp(rows, form)
  form = form or {}
  local lines, palette, height = {}, "", form.height or #rows
  for y, row in ipairs(rows) do
    local line = pack_row(row, form.bits or 8)
    if not form.palette then line = line:gsub("...", string.reverse) end
    lines[form.top_down and y or #rows + 1 - y] = line .. ("\0"):rep(-#line % 4)
  end
  for _, colour in ipairs(form.palette or {}) do palette = palette .. string.char(0, unpack(colour)):reverse() end
  local pixels, width = table.concat(lines), #rows[1] / (form.palette and 1 or 3)
  return "BM" .. nifti.pack("int32_t", { 54 + #palette + #pixels, 0, 54 + #palette })
    .. nifti.pack("int32_t", { 40, width, form.top_down and -height or height })
    .. nifti.pack("int16_t", { 1, form.palette and (form.bits or 8) or 24 })
    .. nifti.pack("int32_t", { form.compression or 0, #pixels, 0, 0, #palette / 4, 0 }) .. palette .. pixels
end

-- Each value of `rows` is a flat block of 8 by 8, which JPEG holds exactly. With 3 `channels` they are Y, Cb and Cr.
-- `form` may also have a `height` to claim, and a `comment` to put first.
function pictures.jpeg(rows, form)
  form = form or {}
  local function segment(marker, content)
    return "\255" .. string.char(marker) .. nifti.pack("uint16_t", { #content + 2 }, true) .. content
  end
  local channels, digits, last, components, scanned = form.channels or 1, {}, {}, "", ""
  for _, row in ipairs(rows) do
    for i, value in ipairs(row) do
      local change, size = value - (last[i % channels] or 128), 0
      while 2 ^ size <= math.abs(change) do size = size + 1 end
      digits[#digits + 1] = digits_of(size, 4) .. digits_of(change < 0 and change - 1 or change, size) .. "0"
      last[i % channels] = value
    end
  end
  for channel = 1, channels do
    components, scanned = components .. string.char(channel, 0x11, 0), scanned .. string.char(channel, 0)
  end
  local sizes = nifti.pack("uint16_t", { form.height or 8 * #rows, 8 * #rows[1] / channels }, true)
  return "\255\216" .. segment(0xfe, form.comment or "") .. segment(0xdb, "\0" .. ("\8"):rep(64))
    .. segment(0xc0, "\8" .. sizes .. string.char(channels) .. components)
    .. segment(0xc4, "\0\0\0\0\9" .. ("\0"):rep(12) .. "\0\1\2\3\4\5\6\7\8" .. "\16\1" .. ("\0"):rep(16))
    .. segment(0xda, string.char(channels) .. scanned .. "\0\63\0")
    .. bytes_of(table.concat(digits), "1"):gsub("\255", "\255\0") .. "\255\217"
end

return pictures
