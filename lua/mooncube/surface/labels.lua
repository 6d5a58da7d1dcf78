---Meshes from segmentations.
local check = require "mooncube.core.check"
local colors = require "mooncube.mesh.colors"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local volume = require "mooncube.volume.volume"

local C = native.C
local NAME = "label_meshes"
local OPTIONS = check.names("index_base")

local api = {}

---@param owned any a C `mc_array`, which is left empty
---@return mc.Array
local function take(owned)
  local a = handle.new()
  local from, to = ffi.cast("void **", owned), ffi.cast("void **", a)
  to[0], from[0] = from[0], nil
  return a
end

---A closed mesh around each label of a segmentation, in a table by label. 0 and NaN are the background.
---Meshes of neighbouring labels meet halfway between their samples. A volume's `labels` name and colour them.
---@param labels mc.Volume|mc.Array whole numbers, of any type
---@param options? { index_base?: integer }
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
  local found = ffi.gc(ffi.new("mc_label_meshes"), C.mc_label_meshes_release) --[[@as any]]
  native.call(NAME, C.mc_mesh_labels, data, affine, index_base, found)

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
handle.methods.label_meshes = api.label_meshes

---@class mc.Volume
local Volume = volume.methods
Volume.label_meshes = api.label_meshes

return { api = api }
