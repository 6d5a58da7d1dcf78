---The text of a label list as rows: each label's number, name and colour, still as they are written.
local label_rows = {}

---@class mc.LabelLine
---@field number integer in the file
---@field text string with no space at its ends
---@field untrimmed string where a tab at the start ends an empty field

---@class mc.LabelRow
---@field line mc.LabelLine
---@field value string
---@field name? string
---@field color? string[]

---@alias mc.RefuseLine fun(line: mc.LabelLine, complaint: string, ...: any)

local COLUMNS = {}
for column, headings in pairs({
  value = "labelvalue value index idx id labelid labelindex number no", name = "name labelname", label = "label",
  red = "colorr colourr r red", green = "colorg colourg g green", blue = "colorb colourb b blue", hex = "color colour",
}) do
  for heading in headings:gmatch("%S+") do COLUMNS[heading] = column end
end

---@param text string
---@return string
local function trimmed(text) return text:match("^.*%S", text:find("%S") or 1) or "" end
label_rows.trimmed = trimmed

---@param text string?
---@return boolean
local function is_number(text) return text ~= nil and text:find("^[+-]?%.?%d") ~= nil and tonumber(text) ~= nil end

---A field in quotes may hold the separator, and a quote as two. Empty fields at the end are left off.
---@param text string
---@param separator string
---@return string[]? # nil if a quote is left open
local function split(text, separator)
  local fields, at = {}, 1
  while at <= #text do
    local first, quoted = text:match("^ *()", at), ""
    if text:sub(first, first) == '"' then
      local last = first - 1
      repeat
        last = text:find('"', last + 2, true)
        if not last then return nil end
      until text:sub(last + 1, last + 1) ~= '"'
      quoted, at = text:sub(first + 1, last - 1):gsub('""', '"'), last + 1
    end
    local stop = text:find(separator, at, true) or #text + 1
    fields[#fields + 1], at = trimmed(quoted .. text:sub(at, stop - 1)), stop + 1
  end
  while fields[#fields] == "" do fields[#fields] = nil end
  return fields
end

---@param line mc.LabelLine
---@param separator string
---@param refuse mc.RefuseLine
---@return string[]
local function fields_of(line, separator, refuse)
  return split(line.untrimmed, separator) or refuse(line, "has a quote that does not end") or {}
end

---@param line mc.LabelLine
---@return table<string, any>? columns by name, the place of each; and the `separator` and their `count`
local function columns_in(line)
  for separator in (",;\t|"):gmatch(".") do
    local headings = split(line.untrimmed, separator) or {}
    local columns = { separator = separator, count = #headings }
    for place = #headings, 1, -1 do columns[COLUMNS[headings[place]:lower():gsub("[^%w]", "")] or "other"] = place end
    if columns.value then columns.name = columns.name or columns.label else columns.value = columns.label end
    if columns.value and (columns.name or columns.red or columns.hex) then return columns end
  end
end

---@param lines mc.LabelLine[] the first of which names the columns
---@param columns table<string, any>
---@param refuse mc.RefuseLine
---@return mc.LabelRow[]
local function by_heading(lines, columns, refuse)
  if not (columns.red and columns.green and columns.blue) and (columns.red or columns.green or columns.blue) then
    refuse(lines[1], "does not name a column for each of red, green and blue")
  end
  local rows = {}
  for _, line in ipairs(lines) do
    if line.text ~= lines[1].text then
      local fields = fields_of(line, columns.separator, refuse)
      if #fields > columns.count then
        refuse(line, "has %d fields for %d headings; put a name that holds the separator in quotes", #fields,
          columns.count)
      end
      local row = { line = line, value = fields[columns.value] or "", name = fields[columns.name] }
      local color = { fields[columns.red] or "", fields[columns.green] or "", fields[columns.blue] or "" }
      if table.concat(color) == "" and (fields[columns.hex] or "") ~= "" then
        color = { fields[columns.hex]:match("^#?(%x%x)(%x%x)(%x%x)$") }
        if #color == 0 then refuse(line, "has a colour that is not like #ff8000") end
        for channel = 1, 3 do color[channel] = "0x" .. color[channel] end
      end
      row.color = table.concat(color) ~= "" and color or nil
      rows[#rows + 1] = row
    end
  end
  return rows
end

---Words, where a name in quotes is one, up to the line's last quote. A comment may follow.
---@param text string
---@return string[]
local function words_of(text)
  local words, at = {}, 1
  while at <= #text do
    local word, following = text:match('^"(%d+)"%s*()', at)
    if not word then word, following = text:match('^"(.*)"%s*()', at) end
    if not word then word, following = text:match("^(%S+)%s*()", at) end
    if text:sub(at, at) == "#" and (word == "#" or #words > 2 and is_number(words[#words])) then break end
    words[#words + 1], at = word, following
  end
  return words
end

---@param fields string[]
---@param from integer
---@param step integer
---@param most integer
---@return integer # how many numbers follow each other from there
local function numbers_from(fields, from, step, most)
  local count = 0
  while count < most and is_number(fields[from + count * step]) do count = count + 1 end
  return count
end

---MRIcron's lists may end each line with a code, which is no part of the name unless the names need it to differ.
---@param rows mc.LabelRow[]
---@param fields string[][] of each
local function drop_codes(rows, fields)
  local seen = {}
  for _, own in ipairs(fields) do
    if #own ~= 3 or not is_number(own[3]) or seen[own[2]] then return end
    seen[own[2]] = true
  end
  for place, row in ipairs(rows) do row.name = fields[place][2] end
end

---ITK-SNAP has a number, six more and a name. The rest have a number, a name and then perhaps a colour.
---@param lines mc.LabelLine[]
---@param refuse mc.RefuseLine
---@return mc.LabelRow[]
local function by_place(lines, refuse)
  local separator, rows, all, layout = lines[1].text:match('^[^%s,;|]+ *([,;|])'), {}, {}, nil
  for place, line in ipairs(lines) do
    local fields = separator and fields_of(line, separator, refuse) or words_of(line.text)
    local leading, trailing = numbers_from(fields, 2, 1, 6), numbers_from(fields, #fields, -1, #fields - 2)
    local row, own_layout = { line = line, value = fields[1] or "" }, "no colour"
    if not is_number(row.value) then refuse(line, "does not start with a label's number") end
    if leading == 6 then
      row.name, row.color, own_layout = table.concat(fields, " ", 8), { unpack(fields, 2, 4) }, "ITK-SNAP's fields"
    elseif trailing >= 3 then
      local last = #fields - trailing
      row.name, row.color = table.concat(fields, " ", 2, last), { unpack(fields, last + 1, last + 3) }
      own_layout = trailing .. " numbers after the name"
    elseif leading >= 3 then
      refuse(line, "is neither a number, a name and a colour, nor a line of ITK-SNAP's")
    else
      row.name = table.concat(fields, " ", 2)
    end
    layout = layout or own_layout
    if own_layout ~= layout then refuse(line, "has %s, where line %d has %s", own_layout, lines[1].number, layout) end
    rows[place], all[place] = row, fields
  end
  if layout == "no colour" then drop_codes(rows, all) end
  return rows
end

---What comes before the headings or the first label is a title.
---@param lines mc.LabelLine[] but for blank ones and comments
---@param refuse mc.RefuseLine
---@return mc.LabelRow[]
function label_rows.read(lines, refuse)
  for first, line in ipairs(lines) do
    local columns = columns_in(line)
    if columns or is_number(line.text:match('^"?([^%s,;|"]+)')) or line.text:find("%s%d+%s+%d+%s+%d+$") then
      local rest = table.move(lines, first, #lines, 1, {})
      return columns and by_heading(rest, columns, refuse) or by_place(rest, refuse)
    end
  end
  return {}
end

return label_rows
