---Tables of named columns in CSV files.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C, raise, show = native.C, errors.raise, errors.show

local api = {}

---An array with one axis, or a list of numbers, of booleans or of strings.
---@alias mc.Column mc.Array|any[]

local BYTES = { dtype = "uint8", device = "cpu" }
local MOST_TEXT_CELLS = 2 ^ 26

---@param columns table
---@param names any
---@return string[]
local function names_in_order(columns, names)
  if type(names) == "nil" then
    names = {}
    for name in pairs(columns) do names[#names + 1] = check.text("save_csv", "a column's name", name) end
    table.sort(names)
  end
  local count, is_named = indexing.list_length("save_csv", "names", names), {}
  if count == 0 or count > C.MC_CSV_MOST_COLUMNS then
    raise("save_csv", "a table has 1 to %d columns, not %d", C.MC_CSV_MOST_COLUMNS, count)
  end
  for _, name in ipairs(names) do
    if not check.text("save_csv", "a column's name", name):find("%S") then raise("save_csv", "a name is blank") end
    if type(columns[name]) == "nil" then errors.unknown("save_csv", "column", name, columns) end
    if is_named[name] then raise("save_csv", "the column %s is named twice", show(name)) end
    is_named[name] = true
  end
  return names
end

---@param name string
---@param list any[]
---@return string # the cells, each ended by a zero
local function joined(name, list)
  local what = "a cell of " .. show(name)
  for _, text in ipairs(list) do
    if #check.text("save_csv", what, text) > C.MC_CSV_LONGEST_CELL / 2 then
      raise("save_csv", "%s is longer than 512 KiB", what)
    end
  end
  return table.concat(list, "\0") .. "\0"
end

---@param name string
---@param column any
---@return mc.Array|string[] column
---@return integer length
local function checked_column(name, column)
  if not handle.is_array(column) then
    local length = indexing.list_length("save_csv", "the column " .. show(name), column)
    if type(column[1]) == "string" then return column, length end
    column = create.convert("save_csv", column, { device = "cpu" })
  end
  if column.ndim ~= 1 then
    raise("save_csv", "the column %s must have one axis, but is an %s", show(name), handle.show(column))
  end
  return column, #column
end

---@param column mc.Array
---@return integer type that the file has it in
---@return mc.Array bits
local function as_bits(column)
  local dtype = column.dtype
  local wide = dtype:find("^float") and "float64" or dtype == "uint64" and dtype or "int64"
  local written = dtype == "bool" and dtype or (dtype == "float16" or dtype == "float32") and "float32" or wide
  return check.dtype("save_csv", written), column:to("cpu"):astype(wide):bitcast("int64")
end

local SAVE_OPTIONS = check.names("names", "async")

---Writes columns of one length under their names. Numbers read back exactly, and text never becomes a spreadsheet's
---formula. The file appears whole or not at all.
---@param columns table<string, mc.Column>
---@param path string
---@param options? { names?: string[], async?: boolean } the columns to write, in order; by default all, sorted by name
---@return mc.Job?
function api.save_csv(columns, path, options)
  if type(columns) ~= "table" then raise("save_csv", "expected a table of columns by name, got %s", show(columns)) end
  check.text("save_csv", "the path", path)
  options = check.options("save_csv", options, SAVE_OPTIONS)
  local names, types, numbers, rows = names_in_order(columns, options.names), {}, {}, nil
  local texts = { joined("the names", names) }
  for n, name in ipairs(names) do
    local column, length = checked_column(name, columns[name])
    rows = rows or length
    if length ~= rows then
      raise("save_csv", "the column %s has %d rows, but %s has %d", show(name), length, show(names[1]), rows)
    end
    if type(column) == "table" then
      types[n], texts[#texts + 1] = C.MC_CSV_TEXT, joined(name, column)
    else
      types[n], numbers[#numbers + 1] = as_bits(column)
    end
  end

  local text = table.concat(texts)
  local bits = create.api.empty({ #numbers, rows }, { dtype = "int64", device = "cpu" })
  for n, column in ipairs(numbers) do bits[n] = column end
  local arrays = { create.convert("save_csv", types, BYTES), bits, create.api.from_string(text, #text, BYTES) }
  local packed, started = ffi.new("mc_csv_table", arrays), nil
  if job.is_wanted("save_csv", options) then
    local function finish(running) native.check("save_csv", C.mc_save_csv_finish(running)) end
    started = job.start("save_csv", finish, C.mc_save_csv_start, packed, path)
  else
    native.call("save_csv", C.mc_save_csv, packed, path)
  end
  for _, a in ipairs(arrays) do a:free() end
  return started
end

---@param options table
---@return any settings a C `mc_csv_options`, but for its `text_names`
local function load_settings(options)
  local settings = ffi.new("mc_csv_options") --[[@as any]]
  if type(options.separator) ~= "nil" then
    if not check.text("load_csv", "separator", options.separator):find("^[\t!#-~]$") then
      raise("load_csv", "separator must be a tab or one visible character but a quote, got %s", show(options.separator))
    end
    settings.separator = options.separator:byte()
  end
  if type(options.decimal) ~= "nil" then
    settings.decimal = check.choice("load_csv", "decimal", options.decimal, { ["."] = ".", [","] = "," }):byte()
  end
  if type(options.total) ~= "nil" then
    local choices = { keep = C.MC_CSV_KEEP_TOTAL, skip = C.MC_CSV_SKIP_TOTAL }
    settings.total = check.choice("load_csv", "total", options.total, choices)
  end
  if options.header == false then
    settings.header = -1
  elseif type(options.header) ~= "nil" then
    settings.header = check.integer("load_csv", "header, unless false,", options.header, 1)
  end
  return settings
end

---@param arrays mc.Array[] as in a C `mc_csv_table`; it frees them
---@param device string
---@return table<string, mc.Column>
---@return string[]
local function unpacked(arrays, device)
  local types, numbers = arrays[1]:totable(), arrays[2]
  local next_text, rows = arrays[3]:tobytes():gmatch("(%Z*)%z"), numbers.shape[2]
  if rows * (#types - #numbers) > MOST_TEXT_CELLS then raise("load_csv", "it has more than 2^26 cells of text") end
  local columns, names, taken = {}, {}, 0
  for n = 1, #types do names[n] = next_text() end
  for n, name in ipairs(names) do
    if types[n] == C.MC_CSV_TEXT then
      columns[name] = {}
      for row = 1, rows do columns[name][row] = next_text() end
    else
      taken = taken + 1
      local dtype = check.dtype_names[types[n]]
      local values = dtype == "bool" and numbers[taken]:astype(dtype) or numbers[taken]:bitcast(dtype)
      columns[name] = values:to(device):eval()
    end
  end
  for _, a in ipairs(arrays) do a:free() end
  return columns, names
end

---@class mc.CsvOptions: mc.JobOptions
---@field separator? string by default a comma, semicolon, tab or bar, as the file shows
---@field decimal? "."|"," by default as the file shows
---@field header? integer|false the line that names the columns; with false, they are named "1", "2" and so on
---@field text? string[] the names of columns that stay text, whatever they hold
---@field total? "keep"|"skip" what to do with rows that are labelled as totals, which are otherwise an error
---@field device? string

local LOAD_OPTIONS = check.names("separator", "decimal", "header", "text", "total", "device", "async")

---Reads a table as a spreadsheet saves it. A column of numbers is a float64 array, with NaN for an empty cell, and
---one of text is a list of strings. Where the file is ambiguous it raises, and names the option that settles it.
---@param path string
---@param options? mc.CsvOptions
---@return table<string, mc.Column> columns or a job that gives both
---@return string[]? names in the order of the file
function api.load_csv(path, options)
  check.text("load_csv", "the path", path)
  options = check.options("load_csv", options, LOAD_OPTIONS)
  local settings, wanted = load_settings(options), {}
  local device = runtime.device_name(runtime.device("load_csv", options.device))
  for n = 1, indexing.list_length("load_csv", "text", options.text or {}) do
    wanted[n] = check.text("load_csv", "a name in text", options.text[n])
  end
  local text_names, arrays = table.concat(wanted, "\n") .. "\n", { handle.new(), handle.new(), handle.new() }
  local packed = ffi.new("mc_csv_table", arrays)
  settings.text_names = text_names

  local function results()
    local columns, names = unpacked(arrays, device)
    for _, name in ipairs(wanted) do
      if type(columns[name]) ~= "table" then errors.unknown("load_csv", "column", name, columns) end
    end
    return columns, names
  end
  if job.is_wanted("load_csv", options) then
    local started = job.start("load_csv", function(running)
      native.check("load_csv", C.mc_load_csv_finish(running, packed))
      return results()
    end, C.mc_load_csv_start, path, settings)
    return started --[[@as any]] -- no tail call, which would let the names go
  end
  native.call("load_csv", C.mc_load_csv, path, settings, packed)
  return results()
end

return { api = api }
