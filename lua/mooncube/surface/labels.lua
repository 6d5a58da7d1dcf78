---Meshes from segmentations.
local check = require "mooncube.core.check"
local colors = require "mooncube.mesh.colors"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local tools = require "mooncube.mesh.tools"
local volume = require "mooncube.volume.volume"

local C = native.C
local NAME = "label_meshes"
local OPTIONS = check.names("index_base", "smooth", "simplify", "async")
local LIMITS = check.names("triangles", "error")

local api = {}

---Keeps alive what a C struct points to.
local borrowed = setmetatable({}, { __mode = "k" })

---@param owned any a C `mc_array`, which is left empty
---@return mc.Array
local function take(owned)
  local a = handle.new()
  local from, to = ffi.cast("void **", owned), ffi.cast("void **", a)
  to[0], from[0] = from[0], nil
  return a
end

---@param simplify any
---@return any limits a C `mc_simplify_options`, or nil
local function read_limits(simplify)
  if type(simplify) == "nil" then return nil end
  if type(simplify) == "table" then return tools.simplify_limits(NAME, nil, check.options(NAME, simplify, LIMITS)) end
  return tools.simplify_limits(NAME, simplify, {})
end

---@class mc.LabelOptions: mc.JobOptions
---@field smooth? integer iterations
---@field simplify? number|{ triangles?: integer, error?: number } as for `mesh:simplify`, of all the meshes together
---@field index_base? integer

---A closed mesh around each label of a segmentation, in a table by label. 0 and NaN are the background.
---With `smooth` or `simplify` they are printable parts that share their walls, with no gaps or overlaps.
---A volume's `labels` name and colour them.
---@param labels mc.Volume|mc.Array whole numbers, of any type
---@param options? mc.LabelOptions
---@return table<integer, mc.Mesh>
function api.label_meshes(labels, options)
  options = check.options(NAME, options, OPTIONS)
  local data, affine, frame, unit, named = labels, nil, nil, nil, {}
  if volume.is_volume(labels) then
    data, affine = labels.data, volume.affine_to_c(NAME, labels.affine)
    frame, unit = volume.frame_and_unit(NAME, labels)
    named = colors.labels_by_value(NAME, labels --[[@as mc.Volume]])
  end
  if not handle.is_array(data) then errors.raise(NAME, "expected a volume or an array, got %s", errors.show(data)) end

  local index_base = mesh.index_base(NAME, options.index_base)
  local smooth = type(options.smooth) == "nil" and 0 or check.integer(NAME, "smooth", options.smooth, 0)
  local limits = read_limits(options.simplify)
  local settings = ffi.new("mc_label_options") --[[@as any]]
  settings.affine, settings.index_base, settings.smooth, settings.simplify = affine, index_base, smooth, limits
  borrowed[settings] = { affine, limits }

  local found = ffi.gc(ffi.new("mc_label_meshes"), C.mc_label_meshes_release) --[[@as any]]
  local function collect()
    local meshes = {}
    for n = 0, tonumber(found.count) - 1 do
      local entry, result = found.meshes[n], mesh.new()
      local label = scalar.read(entry.label)
      if type(label) ~= "number" then errors.raise(NAME, "label %s is too large for a key of a table", label) end
      result.vertices, result.faces = take(entry.vertices), take(entry.faces)
      result.index_base, result.frame, result.unit = index_base, frame, unit
      if named[label] then result.name, result.color = named[label].name, named[label].color end
      meshes[label] = result
    end
    C.mc_label_meshes_release(found)
    return meshes
  end
  if job.is_wanted(NAME, options) then
    return job.start(NAME, function(running)
      native.check(NAME, C.mc_mesh_labels_finish(running, found))
      return collect()
    end, C.mc_mesh_labels_start, data, settings)
  end
  native.call(NAME, C.mc_mesh_labels_with, data, settings, found)
  return collect()
end
handle.methods.label_meshes = api.label_meshes

---@class mc.Volume
local Volume = volume.methods
Volume.label_meshes = api.label_meshes

return { api = api }
