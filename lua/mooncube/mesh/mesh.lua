---Triangle meshes: making, measuring and saving them.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C = native.C

---@class mc.Mesh
---@field vertices mc.Array (n, 3) float32
---@field faces mc.Array (m, 3) int32, or int64 where needed; counter-clockwise seen from outside
---@field normals? mc.Array (n, 3) float32, one for each vertex
---@field colors? mc.Array (n, 3) or (n, 4) uint8: each vertex's red, green, blue and opacity
---@field color? integer[] of the whole mesh: red, green, blue and perhaps opacity, from 0 to 255
---@field color_scale? mc.ColorScale what `colors` stand for, for a colour bar; `color_by` sets it
---@field name? string
---@field index_base integer the number that faces give the first vertex
---@field frame? mc.Frame
---@field unit? string of the coordinates, such as "mm"
local Mesh = {}

---The public functions.
local api = {}
local mesh = { api = api, methods = Mesh }

local FIELDS =
  check.names("vertices", "faces", "normals", "colors", "color", "color_scale", "name", "index_base", "frame", "unit")
local metatable = {}

---@param operation string
---@param what string
---@param value any
---@return mc.Array
local function check_array(operation, what, value)
  if not handle.is_array(value) then
    errors.raise(operation, "%s must be an array, got %s", what, errors.show(value))
  end
  return value
end

---@param name any
---@return function?
function metatable.__index(_, name)
  if type(name) == "string" and not Mesh[name] and not FIELDS[name] then
    errors.unknown("mesh", "method or field", name, Mesh, FIELDS)
  end
  return Mesh[name]
end

function metatable.__newindex(self, name, value)
  if not FIELDS[name] then errors.unknown("mesh", "field", name, FIELDS) end
  rawset(self, name, value)
end

---@param self mc.Mesh
---@return string
function metatable.__tostring(self)
  local vertices, faces = check_array("mesh", "vertices", self.vertices), check_array("mesh", "faces", self.faces)
  local phrases = { ("mesh of %d vertices and %d triangles on %s"):format(#vertices, #faces, vertices.device) }
  if self.normals then phrases[#phrases + 1] = "with normals" end
  if self.colors then phrases[#phrases + 1] = "with colors" end
  if self.name then phrases[#phrases + 1] = "named " .. errors.show(self.name) end
  if self.frame then phrases[#phrases + 1] = "frame " .. tostring(self.frame) end
  if self.unit then phrases[#phrases + 1] = "unit " .. tostring(self.unit) end
  return table.concat(phrases, ", ")
end

---A mesh with no fields yet.
---@return mc.Mesh
function mesh.new() return setmetatable({}, metatable) end

---@param value any
---@return boolean
function mesh.is_mesh(value) return rawequal(getmetatable(value), metatable) end

---@param operation string
---@param value any nil for the default
---@return integer
function mesh.index_base(operation, value)
  if type(value) == "nil" then return 1 end
  return check.integer(operation, "index_base", value, 0)
end

---The number in C of each frame.
---@type table<string, integer>
mesh.frames = { RAS = C.MC_FRAME_RAS, LPS = C.MC_FRAME_LPS }

---@param operation string
---@param name any
---@return integer
local function frame_to_c(operation, name)
  if type(name) == "nil" then return C.MC_FRAME_NONE end
  return check.choice(operation, "frame", name, mesh.frames)
end
mesh.frame_to_c = frame_to_c

---@param operation string
---@param what string
---@param name any
---@return string?
local function optional_text(operation, what, name)
  if type(name) == "nil" then return nil end
  return check.text(operation, what, name)
end

---@param operation string
---@param color any
---@return integer[]? # a copy
local function checked_color(operation, color)
  if type(color) == "nil" then return nil end
  if type(color) ~= "table" or #color < 3 or #color > 4 then
    errors.raise(operation, "color must be a list of 3 or 4 numbers from 0 to 255, got %s", errors.show(color))
  end
  local copy = {}
  for channel = 1, #color do copy[channel] = check.integer(operation, "color", color[channel], 0, 255) end
  return copy
end
mesh.checked_color = checked_color

---@param operation string
---@param source mc.Mesh
---@return mc.Mesh # with the same fields, but no arrays yet
function mesh.like(operation, source)
  local result = mesh.new()
  result.index_base, result.frame, result.unit = source.index_base, source.frame, source.unit
  result.color, result.name = checked_color(operation, source.color), source.name
  result.color_scale = source.color_scale
  return result
end

---@param operation string
---@param self any
---@return mc.Mesh
function mesh.check(operation, self)
  if not mesh.is_mesh(self) then
    errors.raise(operation, "expected a mesh, got %s; call it as mesh:%s(...)", errors.show(self), operation)
  end
  return self
end

---Keeps alive what each C struct points to.
local borrowed = setmetatable({}, { __mode = "k" })

---Whether a gradient is being taken through any of its arrays.
---@param self mc.Mesh
---@return boolean
function mesh.is_tracked(self)
  if not native.is_recording then return false end
  for _, a in next, self do
    if native.is_tracked(a) then return true end
  end
  return false
end

---Fills in only the frame and unit.
---@param operation string
---@param self mc.Mesh
---@param described any a C `mc_mesh`
function mesh.describe_space(operation, self, described)
  described.frame = frame_to_c(operation, self.frame)
  described.unit = optional_text(operation, "the mesh's unit", self.unit)
end

---Fills a C `mc_mesh` of zeros, which borrows from the mesh. Users may have replaced any field, so all are checked.
---@param operation string
---@param self any
---@param described any
function mesh.describe(operation, self, described)
  if mesh.is_tracked(mesh.check(operation, self)) then
    errors.raise(operation, "a gradient is being taken through the mesh, and cannot follow it here; work on %s",
      "mesh.vertices:take(mesh.faces), or on mc.stop_gradient(mesh)")
  end
  described.vertices = check_array(operation, "vertices", self.vertices)
  described.faces = check_array(operation, "faces", self.faces)
  if type(self.normals) ~= "nil" then described.normals = check_array(operation, "normals", self.normals) end
  described.index_base = mesh.index_base(operation, self.index_base)
  mesh.describe_space(operation, self, described)
  if type(self.colors) ~= "nil" then described.colors = check_array(operation, "colors", self.colors) end
  described.name = optional_text(operation, "the mesh's name", self.name)
  local color = checked_color(operation, self.color)
  if color then described.color, described.color_channels = color, #color end
end

---Calls a C function whose first argument is a mesh.
---@param operation string
---@param fn function
---@param self any
---@param ... any
local function call(operation, fn, self, ...)
  local described = ffi.new("mc_mesh")
  mesh.describe(operation, self, described)
  borrowed[described] = self
  native.call(operation, fn, described, ...)
  borrowed[described] = nil
end
mesh.call = call

---@param operation string
---@param fn function
---@param self mc.Mesh
---@param result_type string in C
---@return any
local function measure(operation, fn, self, result_type)
  local result = ffi.new(result_type .. "[1]")
  call(operation, fn, self, result)
  return result
end

---A measure that may be taken of a tracked mesh.
---@type fun(operation: string, fn: function, self: mc.Mesh, result_type: string): any
mesh.measure = native.differentiable(function(...) return measure(...)[0] end)

---The sum of the triangles' areas. While a gradient is taken through the mesh, it is an array with no axes.
---@return number
function Mesh:area() return mesh.measure("area", C.mc_mesh_area, self, "double") end

---The volume that a closed mesh encloses: positive if it faces outwards, negative if inwards. A hole is an error,
---but triangles may meet by position alone. While a gradient is taken through the mesh, it is an array with no axes.
---@return number
function Mesh:volume() return mesh.measure("volume", C.mc_mesh_volume, self, "double") end

---The least and the greatest x, y and z of the vertices, or nil for both if there are none.
---@return number[]? min
---@return number[]? max
function Mesh:bounds()
  local result = measure("bounds", C.mc_mesh_bounds, self, "mc_bounds")
  if #self.vertices == 0 then return nil, nil end
  local min, max = {}, {}
  for axis = 1, 3 do min[axis], max[axis] = result[0].min[axis - 1], result[0].max[axis - 1] end
  return min, max
end

---Whether every edge is used by exactly two triangles, once in each direction. Vertices are told apart by
---number, not by position. A mesh with no triangles is closed; one that repeats a vertex in a triangle is not.
---@return boolean
function Mesh:is_closed() return mesh.measure("is_closed", C.mc_mesh_is_closed, self, "bool") end

---@class mc.MeshFileOptions: mc.JobOptions
---@field frame? mc.Frame to convert to
---@field unit? string to convert to, in place of the format's own choice
---@field ascii? boolean PLY or STL as text

mesh.FILE_OPTIONS = check.names("frame", "unit", "ascii", "async")

---@param operation string
---@param options mc.MeshFileOptions
---@param unit_option string the name under which `options` has the unit
---@return any settings a C `mc_mesh_save_options`
function mesh.file_settings(operation, options, unit_option)
  local settings = ffi.new("mc_mesh_save_options") --[[@as any]]
  local unit = optional_text(operation, unit_option, options[unit_option])
  settings.frame = frame_to_c(operation, options.frame)
  settings.ascii = check.flag(operation, "ascii", options.ascii)
  settings.unit, borrowed[settings] = unit, unit
  return settings
end

---@param running ffi.cdata*
local function finish_save(running) native.check("save", C.mc_mesh_save_finish(running)) end

---Writes PLY, STL, OBJ, GLB or 3MF, as the path's extension says; `ascii` makes PLY and STL text. The file appears
---whole or not at all. It is in the mesh's own frame unless `frame` names the other. A mesh with a frame is written in
---millimetres, or as GLB upright and in metres, unless `unit` names another. The header names both.
---@param path string
---@param options? mc.MeshFileOptions
---@return mc.Job? job with `async`
function Mesh:save(path, options)
  options = check.options("save", options, mesh.FILE_OPTIONS)
  local settings = mesh.file_settings("save", options, "unit")
  mesh.check("save", self)
  check.text("save", "the path", path)
  if job.is_wanted("save", options) then
    return job.start_by(call, "save", finish_save, C.mc_mesh_save_start, self, path, settings)
  end
  call("save", C.mc_mesh_save, self, path, settings)
end

---@param what string
---@param rows any an array or a list of triples
---@param device integer
---@return mc.Array
local function as_array(what, rows, device)
  if handle.is_array(rows) then return rows end
  if type(rows) ~= "table" then
    errors.raise("mesh", "%s must be an array or a list of triples, got %s", what, errors.show(rows))
  end
  if next(rows) == nil then return create.full("mesh", { 0, 3 }, 0, C.MC_INT32, device) end
  return create.from_nested("mesh", rows, nil, device)
end

---@param given mc.Array
---@return mc.Array # a copy
local function as_colors(given)
  local colors = given:astype("uint8")
  if given.dtype ~= "uint8" and not colors:eq(given):all() then
    errors.raise("mesh", "colors must be whole numbers from 0 to 255")
  end
  return colors
end

---@type fun(source: mc.Mesh, result: mc.Mesh)
mesh.copy_arrays = native.differentiable(function(source, result)
  call("mesh", C.mc_mesh_copy, source, result.vertices, result.faces, result.normals)
end)

local MESH_OPTIONS = check.names("normals", "colors", "color", "name", "frame", "unit", "index_base")

---@class mc.MeshOptions
---@field normals? mc.Array|number[][]
---@field colors? mc.Array|integer[][] (n, 3) or (n, 4), from 0 to 255
---@field color? integer[] of the whole mesh
---@field name? string
---@field frame? mc.Frame
---@field unit? string
---@field index_base? integer

---Makes a mesh from copies of arrays or lists of triples. Faces number the vertices from `index_base`
---(1 unless named) and go counter-clockwise seen from outside.
---@param vertices mc.Array|number[][] (n, 3)
---@param faces mc.Array|integer[][] (m, 3) whole numbers
---@param options? mc.MeshOptions
---@return mc.Mesh
function api.mesh(vertices, faces, options)
  options = check.options("mesh", options, MESH_OPTIONS)
  local device -- lists go where the arrays are
  for _, rows in pairs({ vertices, faces, options.normals, options.colors }) do
    if handle.is_array(rows) then device = handle.describe("mesh", rows).device end
  end
  device = device or runtime.device("mesh")

  local source, result = mesh.new(), mesh.new()
  source.vertices, result.vertices = as_array("vertices", vertices, device), handle.new()
  source.faces, result.faces = as_array("faces", faces, device), handle.new()
  if type(options.normals) ~= "nil" then
    source.normals, result.normals = as_array("normals", options.normals, device), handle.new()
  end
  if type(options.colors) ~= "nil" then source.colors = as_colors(as_array("colors", options.colors, device)) end
  result.colors, result.color = source.colors, checked_color("mesh", options.color)
  result.name = optional_text("mesh", "name", options.name)
  source.index_base, source.frame = mesh.index_base("mesh", options.index_base), options.frame
  result.index_base, result.frame = source.index_base, source.frame
  result.unit = optional_text("mesh", "unit", options.unit)
  mesh.copy_arrays(source, result)
  return result
end

return mesh
