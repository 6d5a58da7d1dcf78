---Tables of arrays as NPZ files.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"

local C = native.C

local archive = {}

---@param path string
---@param device integer
---@return table<string, mc.Array>
function archive.load(path, device)
  local slot = ffi.new("mc_archive *[1]")
  native.call("load", C.mc_archive_open, path, slot)
  local opened, operation = ffi.gc(slot[0], C.mc_archive_close), ('load: cannot read "%s"'):format(path)
  local arrays, index = {}, 0
  while C.mc_archive_name(opened, index) ~= nil do
    local name = ffi.string(C.mc_archive_name(opened, index)):gsub("%.[nN][pP][yY]$", "")
    if arrays[name] then errors.raise(operation, "it holds two arrays named %s", errors.show(name)) end
    arrays[name] = handle.new()
    native.call(operation, C.mc_archive_load, opened, index, device, arrays[name])
    index = index + 1
  end
  C.mc_archive_close(ffi.gc(opened, nil))
  return arrays
end

local SAVE_OPTIONS = check.names("compress")

---@param arrays table<any, any> which the caller keeps alive
---@param path string
---@param options any
function archive.save(arrays, path, options)
  local compress = check.flag("save", "compress", check.options("save", options, SAVE_OPTIONS).compress)
  local names = {}
  for name, a in pairs(arrays) do
    if not handle.is_array(a) then
      errors.raise("save", "expected an array or a table of arrays, but entry %s is %s", errors.show(name),
        errors.show(a))
    end
    names[#names + 1] = check.text("save", "the name of an array", name)
  end
  table.sort(names)
  local members = ffi.new("mc_named_array[?]", #names)
  for n, name in ipairs(names) do members[n - 1].name, members[n - 1].array = name, arrays[name] end
  native.call("save", C.mc_save_archive, members, #names, compress, path)
end

return archive
