---Turns the words that name inputs into volumes and meshes: a folder may hold many, and a header's data file is none.
local mc = require "mooncube"

local files = require "mooncube.io.files"
local flags = require "mooncube.cli.flags"
local mesh_input = require "mooncube.cli.mesh_input"
local meshes = require "mooncube.io.meshes"
local native = require "mooncube.core.native"
local system = require "mooncube.cli.system"

---@class mc.cli.Item
---@field input string
---@field name string what "{name}" stands for
---@field data_files string[] that a header names
---@field folder? mc.cli.Item the folder in which it was found
---@field left_out? string[] a folder's other volumes, for which the output has no name

local inputs = {}

local TIFF = { tif = true, tiff = true, btf = true, tf2 = true, tf8 = true }
local PICTURES = { PNG = true, BMP = true, JPEG = true }
local DATA = { img = true, raw = true }
local NAMES_NO_OTHER = { dcm = true, zip = true }
-- In the library's words.
local LACKS_OF_SERIES = { "no slices of a known format", "no series of slices", "is a stack", "stacking its pictures" }

---@param path string
---@return string stem without a volume format's extension
---@return string? extension that one, in lower case
local function split_extension(path)
  local length = tonumber(native.C.mc_volume_stem_length(path)) --[[@as integer]]
  return path:sub(1, length), path:sub(length + 1):lower():match("^%.(%w+)")
end

---A Zarr is one input, however many files it has.
---@param path string
---@return boolean
function inputs.is_zarr(path)
  if not system.is_folder(path) then return false end
  for _, marker in ipairs({ "zarr.json", ".zarray", ".zgroup" }) do
    if system.is_file(path .. "/" .. marker) then return true end
  end
  return path:lower():find("%.zarr/*$") ~= nil
end

---@param input string
---@return mc.cli.Item
local function item_of(input)
  local _, name = system.split(input)
  if name == "." or name == ".." then _, name = system.split(system.resolve(input)) end
  local is_plain_folder = system.is_folder(input) and not inputs.is_zarr(input)
  local stem = is_plain_folder and name or meshes.stem_of(name) or split_extension(name)
  return { input = input, name = stem:find("[^.]") and stem or name, data_files = {} } -- "..npy" names no folder
end

---Whatever is wrong with the input is left for loading to report.
---@param input string
---@param options table<string, any>
---@return string[]
function inputs.data_files(input, options)
  local list = mesh_input.is_mesh(input, options) and meshes.data_files or files.data_files
  local listed, paths = pcall(list, input, flags.options_for("info", options))
  return listed and paths or {}
end

---Of files that name each other, the first stays.
---@param items mc.cli.Item[]
---@param options table<string, any>
---@return mc.cli.Item[]
local function without_data_files(items, options)
  local named, places, kept = {}, {}, {}
  for position, item in ipairs(items) do
    places[position] = system.resolve(item.input)
    local _, extension = split_extension(item.input)
    local may_name_files = system.is_file(item.input) and not NAMES_NO_OTHER[extension] -- a pipe can be read only once
    if not named[places[position]] and (may_name_files or inputs.is_zarr(item.input)) then
      item.data_files = inputs.data_files(item.input, options)
      for _, path in ipairs(item.data_files) do
        local place = system.resolve(path)
        named[place] = named[place] or place ~= places[position]
      end
    end
  end
  for position, item in ipairs(items) do
    if not named[places[position]] then kept[#kept + 1] = item end
  end
  return kept
end

---@param path string
---@return integer 0 if the file cannot be read
local function slices_in(path)
  local described, facts = pcall(mc.info, path, { index = 1 }) -- with no index, colour is decoded to see if it is grey
  return described and facts.shape[3] or 0
end

---Several DICOM files that are each a volume, and together none.
---@param folder string
---@param paths string[]
---@return boolean
local function are_separate_volumes(folder, paths)
  if #paths < 2 then return false end
  for _, path in ipairs(paths) do
    if slices_in(path) <= 1 then return false end
  end
  return not pcall(mc.info, folder)
end

---@param folder string
---@param slices integer how many TIFF files there are no volume by themselves
---@param previews number how many pictures there may be previews of its other files
---@return boolean
local function holds_series(folder, slices, previews)
  if slices > 1 then return true end
  local described, outcome = pcall(mc.info, folder) ---@type boolean, any
  if described and PICTURES[outcome.format] then return outcome.shape[3] > previews end
  if described then return not outcome.format:find("TIFF") end
  for _, lack in ipairs(LACKS_OF_SERIES) do
    if outcome:find(lack, 1, true) then return false end
  end
  return true -- a broken one, whose error is to be told
end

---A file that cannot be read and is no slice of the folder's becomes an input, so that its error is told.
---@param folder string
---@param paths string[] of its TIFF files
---@param volumes string[] to add to
---@return integer slices how many files hold one
local function add_stacks(folder, paths, volumes)
  local slices, unreadable, named = 0, {}, {}
  local function name_data_files(path)
    for _, other in ipairs(inputs.data_files(path, {})) do named[system.resolve(other)] = true end
  end
  for _, path in ipairs(paths) do
    local count = not named[system.resolve(path)] and slices_in(path)
    if count == 0 then
      unreadable[#unreadable + 1] = path
    elseif count == 1 then
      slices = slices + 1
    elseif count then
      volumes[#volumes + 1] = path
      name_data_files(path)
    end
  end
  if #unreadable > 0 then name_data_files(folder) end
  if #volumes == 0 and not next(named) then return slices end -- the folder's own error tells
  for _, path in ipairs(unreadable) do
    if not named[system.resolve(path)] then volumes[#volumes + 1] = path end
  end
  return slices
end

---@param paths string[] of zips
---@return string[] # those that hold DICOM, or whose error is to be told
local function studies_among(paths)
  local studies = {}
  for _, path in ipairs(paths) do
    local described, outcome = pcall(mc.info, path) ---@type boolean, any
    if described or not outcome:find("no DICOM file", 1, true) then studies[#studies + 1] = path end
  end
  return studies
end

---Zips beside volumes are most likely their sources, and meshes their outputs. So zips count only in a folder with no
---volume, and meshes in one that holds nothing else.
---@param folder string
---@return string[] paths of the files that are each a volume, or else a mesh
---@return boolean series whether the folder is one too
local function volumes_in(folder)
  local volumes, dicom, tiff, zips, models = {}, {}, {}, {}, {}
  for _, path in ipairs(system.list(folder)) do
    local _, extension = split_extension(path)
    if inputs.is_zarr(path) then
      volumes[#volumes + 1] = path
    elseif extension and not DATA[extension] and not system.is_folder(path) then
      table.insert(({ dcm = dicom, zip = zips })[extension] or TIFF[extension] and tiff or volumes, path)
    elseif mesh_input.is_mesh(path, {}) then
      models[#models + 1] = path
    end
  end
  local slices = add_stacks(folder, tiff, volumes)
  local is_dicom_apart = are_separate_volumes(folder, dicom)
  for _, path in ipairs(is_dicom_apart and dicom or {}) do volumes[#volumes + 1] = path end
  if #volumes + #tiff + #dicom == 0 and #zips + #models > 0 and not holds_series(folder, 0, #models) then
    local studies = studies_among(zips)
    local others = studies[1] and studies or models
    table.sort(others)
    return others, not others[1]
  end
  table.sort(volumes)
  return volumes, #volumes == 0 or (not is_dicom_apart and holds_series(folder, slices, math.huge))
end

---@param folder mc.cli.Item
---@param named boolean whether each input has outputs of its own
---@param items mc.cli.Item[] to add to
local function add_folder(folder, named, items)
  local volumes, series = volumes_in(folder.input)
  if series then items[#items + 1] = folder end
  if series and not named then
    folder.left_out = volumes[1] and volumes
    return
  end
  for _, path in ipairs(volumes) do
    local item = item_of(path)
    if #volumes == 1 and not series then item.name = folder.name else item.folder = folder end
    items[#items + 1] = item
  end
end

---Volumes of one name from several folders take their folder's name in front, and their extension if that is not
---enough.
---@param items mc.cli.Item[]
local function tell_apart(items)
  for _, rename in ipairs({
    function(item) return item.folder.name .. "_" .. item.name end,
    function(item) return item.folder.name .. "_" .. select(2, system.split(item.input)) end,
  }) do
    local uses = {}
    for _, item in ipairs(items) do uses[item.name] = (uses[item.name] or 0) + 1 end
    for _, item in ipairs(items) do
      if item.folder and uses[item.name] > 1 then item.name = rename(item) end
    end
  end
end

---@param words string[]
---@param named boolean whether each input has outputs of its own
---@param options table<string, any>
---@return mc.cli.Item[]
function inputs.find(words, named, options)
  local items = {}
  for _, word in ipairs(words) do
    if system.is_folder(word) and not (options.series or options.shape or inputs.is_zarr(word)) then
      add_folder(item_of(word), named, items)
    else
      items[#items + 1] = item_of(word)
    end
  end
  items = without_data_files(items, options)
  tell_apart(items)
  return items
end

return inputs
