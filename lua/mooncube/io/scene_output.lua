---Several meshes in one file.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"

local C = native.C
local NAME = "save_scene"
local OPTIONS = check.names("frame", "unit", "async")

---The public functions.
local api = {}

---@param meshes any
---@return (number|string)[] keys numbers in order, and then strings
local function sorted_keys(meshes)
  if type(meshes) ~= "table" or mesh.is_mesh(meshes) then
    errors.raise(NAME, "expected a list or a table of meshes, got %s", errors.show(meshes))
  end
  local keys = {}
  for key, value in pairs(meshes) do
    if type(key) ~= "number" and type(key) ~= "string" then
      errors.raise(NAME, "the keys of the meshes must be numbers or names, got %s", errors.show(key))
    end
    if not mesh.is_mesh(value) then
      errors.raise(NAME, "entry %s is not a mesh, but %s", errors.show(key), errors.show(value))
    end
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    if type(a) == type(b) then return a < b end
    return type(a) == "number"
  end)
  return keys
end

---Keeps alive what the C meshes point to.
local borrowed = setmetatable({}, { __mode = "k" })

---@param running ffi.cdata*
local function finish(running) native.check(NAME, C.mc_scene_save_finish(running)) end

---Writes meshes with their names and colours into one GLB, 3MF or OBJ file, whole or not at all. They are a list, or a
---table such as `label_meshes` gives, in which a mesh with no name takes its key for one. They are converted to one
---frame and unit, and then as `mesh:save` converts.
---@param meshes table<integer|string, mc.Mesh>
---@param path string
---@param options? { frame?: mc.Frame, unit?: string, async?: boolean }
---@return mc.Job? job with `async`
function api.save_scene(meshes, path, options)
  options = check.options(NAME, options, OPTIONS)
  local keys, settings = sorted_keys(meshes), mesh.file_settings(NAME, options, "unit")
  check.text(NAME, "the path", path)
  local is_list = true
  for n, key in ipairs(keys) do is_list = is_list and key == n end

  local described, names = ffi.new("mc_mesh[?]", #keys), {}
  for n, key in ipairs(keys) do
    mesh.describe(NAME, meshes[key], described[n - 1])
    if not (is_list or meshes[key].name) then
      names[n] = type(key) == "number" and ("%.17g"):format(key) or check.text(NAME, "a mesh's key", key)
      described[n - 1].name = names[n]
    end
  end
  borrowed[described] = { meshes, names }
  local running
  if job.is_wanted(NAME, options) then
    running = job.start(NAME, finish, C.mc_scene_save_start, described, #keys, path, settings)
  else
    native.call(NAME, C.mc_scene_save, described, #keys, path, settings)
  end
  borrowed[described] = nil
  return running
end

return { api = api }
