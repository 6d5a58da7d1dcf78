---All that an input's outputs depend on. `--resume` skips a file only if its receipt names the same recipe.
local mc = require "mooncube"

local Plan = require "mooncube.cli.plan"
local flags = require "mooncube.cli.flags"
local inputs = require "mooncube.cli.inputs"
local label_lists = require "mooncube.io.label_lists"
local native = require "mooncube.core.native"
local system = require "mooncube.cli.system"

local C = native.C

local MOST_LEVELS = 8 -- of folders, as deep as DICOM files are looked for
local COARSEST_SECONDS = 2 -- FAT's clock

---@class mc.cli.Recipe
---@field item mc.cli.Item
---@field options table<string, any>
---@field stamps table<string, string> of the input's files, by path
---@field text? string nil if a change to the input could go unseen
local Recipe = {}
Recipe.__index = Recipe

---@param path string
---@return string stamp which any change to the file changes
---@return boolean is_reliable
local function stamp_of(path)
  local state = system.state_of(path)
  if not state then return "absent", true end
  local changed = tonumber(state.changed / 1e9)
  local is_in_this_tick = state.changed % 1e9 == 0 and math.abs(os.time() - changed) <= COARSEST_SECONDS
  return ("%s %s %s %s"):format(state.inode, state.size, state.modified, state.changed),
    state.is_file and not is_in_this_tick
end

---Outputs may lie in an input's folder, and are no part of it.
---@param plan mc.cli.Plan
---@param folder string
---@param levels number of folders below it that count
---@param paths string[] to add to
local function add_folder(plan, folder, levels, paths)
  for _, path in ipairs(system.list(folder)) do
    if not system.is_folder(path) then
      if not plan:may_write(path) then paths[#paths + 1] = path end
    elseif levels > 0 and not system.is_link(path) then
      add_folder(plan, path, levels - 1, paths)
    elseif levels == math.huge then
      paths[#paths + 1] = path -- a Zarr's chunks may lie behind the link, and a folder's stamp is not relied on
    end
  end
end

---@param value any a flag's
---@return string
local function spell(value)
  if type(value) == "number" then return ("%a"):format(value) end
  if type(value) ~= "table" then return ("%q"):format(tostring(value)) end
  local items = {}
  for position = 1, table.maxn(value) do items[position] = spell(value[position]) end
  return "{" .. table.concat(items, ",") .. "}"
end

---Looks at the input as it is now, so make it before the input is read.
---@param plan mc.cli.Plan
---@param item mc.cli.Item
---@param options table<string, any>
---@return mc.cli.Recipe
function Recipe.new(plan, item, options)
  local paths = {}
  local function add(source, others)
    local levels = inputs.is_zarr(source) and math.huge or MOST_LEVELS
    if system.is_folder(source) then add_folder(plan, source, levels, paths) else paths[#paths + 1] = source end
    for _, path in ipairs(others) do paths[#paths + 1] = path end
  end
  add(item.input, item.data_files)
  local names = options.names and Plan.path(options.names, item)
  local colors = options.color_by and Plan.path(options.color_by, item)
  if names then add(names, { label_lists.palette_beside(names) }) end
  if colors then add(colors, inputs.data_files(colors, { outside_folder = options.outside_folder })) end

  local lines, stamps, is_reliable = { mc.version, spell(system.resolve(item.input)) }, {}, true
  for flag, value in flags.given(options) do
    if not flag.leaves_bytes then lines[#lines + 1] = flag.name .. " " .. spell(value) end
  end
  for _, path in ipairs(paths) do
    local stamp, reliable = stamp_of(path)
    lines[#lines + 1] = spell(path:match("[^/]*$")) .. " " .. stamp -- names order slices, and pick formats
    stamps[path], is_reliable = stamp, is_reliable and reliable
  end
  local text = is_reliable and tostring(C.mc_digest(table.concat(lines, "\n"))) or nil
  return setmetatable({ item = item, options = options, stamps = stamps, text = text }, Recipe)
end

---For work that opens the input more than once. The library sees only a change during one reading.
function Recipe:check_input_unchanged()
  local input, changed = self.item.input, {}
  for path, stamp in pairs(self.stamps) do
    if stamp_of(path) ~= stamp then changed[system.resolve(path)] = true end
  end
  local matters = next(changed) ~= nil and (not system.is_folder(input) or inputs.is_zarr(input))
  for _, path in ipairs(next(changed) and not matters and inputs.data_files(input, self.options) or {}) do
    matters = matters or changed[system.resolve(path)]
  end
  if matters then error(('"%s" changed while it was being read'):format(input), 0) end
end

---@param path string
---@param label? integer
---@return string place
---@return string text
function Recipe:receipt_for(path, label)
  return system.resolve(path), ("%s %s %s"):format(self.text, spell(label), path:lower():match("%w*$"))
end

---@param path string the file that this process wrote last
---@param label? integer
function Recipe:record(path, label)
  if self.text then C.mc_receipt_write(self:receipt_for(path, label)) end
end

---Whether `--resume` skips the file.
---@param path string
---@param label? integer
---@return boolean
function Recipe:has_made(path, label)
  return self.options.resume and self.text and C.mc_receipt_matches(self:receipt_for(path, label)) or false
end

return Recipe
