-- Writes TIFF files for specs, tag by tag.
local ffi = require "ffi"
local pack = require("spec.support.formats.nifti").pack

local tiff = {}

local FORMATS = { u = 1, i = 2, f = 3 }

-- The bytes of each strip or tile of a page, whose samples are `page.values` row by row.
local function parts_of(page, big_endian)
  local width, height = page.tile or page.width, page.tile or page.rows or page.height
  local parts = {}
  for top = 0, page.height - 1, height do
    for left = 0, page.width - 1, width do
      local values = {}
      for y = top, (page.tile and top + height or math.min(top + height, page.height)) - 1 do
        for x = left, left + width - 1 do
          values[#values + 1] = x < page.width and page.values[y * page.width + x + 1] or 0
        end
      end
      local bytes = pack(page.ctype, values, big_endian)
      if page.packbits then bytes = bytes:gsub(".", "\0%0") end
      parts[#parts + 1] = bytes
    end
  end
  return parts
end

local function numbers_of(tags)
  local numbers = {}
  for number in pairs(tags) do numbers[#numbers + 1] = number end
  table.sort(numbers)
  return numbers
end

-- A page has `width`, `height`, `ctype` and `values`, and perhaps `rows` (in a strip), `tile` (its edge),
-- `packbits`, `description`, `resolution` (a fraction) and `tags` (lists by number, which override).
-- Options: `big_endian`, `big` for BigTIFF, `listed`, how many pages get a directory, and `head`, bytes to follow
-- the header. A table in `places` gets the place of each directory.
function tiff.encode(pages, options)
  options = options or {}
  local word, word_size = options.big and "uint64_t" or "uint32_t", options.big and 8 or 4
  local function put(ctype, ...) return pack(ctype, { ... }, options.big_endian) end
  local body = options.head or ""
  local function append(bytes)
    body = body .. bytes
    return 2 * word_size + #body - #bytes
  end

  local directories = {}
  for index, page in ipairs(pages) do
    local offsets, sizes = {}, {}
    for i, part in ipairs(parts_of(page, options.big_endian)) do offsets[i], sizes[i] = append(part), #part end
    local tags = {
      [256] = { page.width },
      [257] = { page.height },
      [258] = { 8 * ffi.sizeof(page.ctype) },
      [259] = { page.packbits and 32773 or 1 },
      [262] = { 1 },
      [270] = page.description and page.description .. "\0",
      [page.tile and 324 or 273] = offsets,
      [278] = page.rows and { page.rows },
      [page.tile and 325 or 279] = sizes,
      [282] = page.resolution,
      [283] = page.resolution,
      [322] = page.tile and { page.tile },
      [323] = page.tile and { page.tile },
      [339] = { FORMATS[page.ctype:sub(1, 1)] or FORMATS.f },
    }
    for number, values in pairs(page.tags or {}) do tags[number] = values end
    directories[index] = tags
  end

  local following, places = 0, options.places or {}
  for index = options.listed or #pages, 1, -1 do
    local entries = {}
    for _, number in ipairs(numbers_of(directories[index])) do
      local values = directories[index][number]
      local is_text, is_fraction = type(values) == "string", number == 282 or number == 283
      local bytes = is_text and values or put("uint32_t", unpack(values))
      entries[#entries + 1] = put("uint16_t", number, is_text and 2 or is_fraction and 5 or 4)
        .. put(word, is_fraction and 1 or #values)
        .. (#bytes > word_size and put(word, append(bytes)) or bytes .. ("\0"):rep(word_size - #bytes))
    end
    following = append(put(options.big and word or "uint16_t", #entries) .. table.concat(entries)
      .. put(word, following))
    places[index] = following
  end
  local version = options.big and put("uint16_t", 43, 8, 0) or put("uint16_t", 42)
  return (options.big_endian and "MM" or "II") .. version .. put(word, following) .. body
end

-- A Micro-Manager stack. Each page has `plane`: its channel, slice, frame and position, from 0.
function tiff.micro_manager(pages, summary, big_endian)
  local function put(...) return pack("uint32_t", { ... }, big_endian) end
  local places = {}
  local function encode(index_place)
    local head = put(54773648, index_place, 483765892, 0, 99384722, 0, 2355492, #summary) .. summary
    return tiff.encode(pages, { head = head, big_endian = big_endian, places = places })
  end
  local bytes = encode(#encode(0))
  local rows = { put(3453623, #pages + 1) }
  for index, page in ipairs(pages) do rows[index + 1] = put(unpack(page.plane)) .. put(places[index]) end
  return bytes .. table.concat(rows) .. put(0, 0, 0, 0, 0)
end

-- `count` pages like `page`, whose samples count up from 1 through the whole stack.
function tiff.counting(count, page)
  local pages = {}
  for index = 1, count do
    local copy, size = { values = {} }, page.width * page.height
    for key, value in pairs(page) do copy[key] = value end
    for i = 1, size do copy.values[i] = (index - 1) * size + i end
    pages[index] = copy
  end
  return pages
end

return tiff
