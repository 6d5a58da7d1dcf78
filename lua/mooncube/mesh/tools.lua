---Making one mesh from another.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"

local C = native.C

---@class mc.Mesh
local Mesh = mesh.methods

---Gives `result` an empty handle for each array that `source` has.
---@param result mc.Mesh
---@param source mc.Mesh
---@return any handles a C `mc_mesh_result` that borrows them
local function handles_for(result, source)
  local handles = ffi.new("mc_mesh_result") --[[@as any]]
  result.vertices, result.faces = handle.new(), handle.new()
  result.normals, result.colors = source.normals and handle.new(), source.colors and handle.new()
  handles.vertices, handles.faces = result.vertices, result.faces
  handles.normals, handles.colors = result.normals or nil, result.colors or nil
  return handles
end

---Calls a C function that fills an `mc_mesh_result`.
---@param operation string
---@param fn function
---@param self mc.Mesh
---@param vertex_map mc.Array? takes the row, from 0, that each vertex comes from
---@param ... any
---@return mc.Mesh
local function derive(operation, fn, self, vertex_map, ...)
  local result = mesh.like(operation, mesh.check(operation, self))
  local handles = handles_for(result, self)
  handles.vertex_map = vertex_map
  mesh.call(operation, fn, self, handles, ...)
  return result
end

---The same for one that only picks vertices, which a gradient can follow.
local pick = native.differentiable(derive)

---Starts a job of an edit.
---@param operation string
---@param start function
---@param self mc.Mesh
---@param ... any
---@return any
local function start_edit(operation, start, self, ...)
  local result = mesh.like(operation, mesh.check(operation, self))
  local handles = handles_for(result, self)
  return job.start_by(mesh.call, operation, function(running)
    native.check(operation, C.mc_mesh_edit_finish(running, handles))
    return result
  end, start, self, ...)
end

local JOB_OPTIONS = check.names("async")

---`pick`, or a job of it if the options ask for one.
---@param operation string
---@param fn function
---@param start function
---@param self mc.Mesh
---@param options? mc.JobOptions
---@param ... any
---@return any
local function pick_or_start(operation, fn, start, self, options, ...)
  if not job.is_wanted(operation, check.options(operation, options, JOB_OPTIONS)) then
    return pick(operation, fn, self, nil, ...)
  end
  return start_edit(operation, start, self, ...)
end

---The connected pieces as a list of meshes, the one that encloses most first. A cavity is a piece of its own,
---with a negative volume. Vertices that no face uses are left out.
---@return mc.Mesh[]
function Mesh:components()
  local counts = handle.new()
  local all = pick("components", C.mc_mesh_components, self, nil, counts)
  local pieces, vertex, face = {}, 0, 0
  for i, count in ipairs(counts:totable()) do
    local piece, rows = mesh.like("components", all), { vertex + 1, vertex + count[1] }
    piece.vertices, piece.normals = all.vertices:slice(rows), all.normals and all.normals:slice(rows)
    piece.colors = all.colors and all.colors:slice(rows)
    piece.faces = all.faces:slice({ face + 1, face + count[2] })
    pieces[i], vertex, face = piece, vertex + count[1], face + count[2]
  end
  return pieces
end

---A mesh of the piece that encloses the most volume, with its cavities but not what floats in them.
---@param options? mc.JobOptions
---@return mc.Mesh
function Mesh:largest(options)
  return pick_or_start("largest", C.mc_mesh_largest, C.mc_mesh_largest_start, self, options)
end

---@param operation string
---@param what string
---@param value any
---@return number
local function not_negative(operation, what, value)
  local number = check.finite(operation, what, value)
  if number < 0 then errors.raise(operation, "%s must be 0 or more, got %s", what, errors.show(number)) end
  return number
end

---A mesh without the pieces that enclose less than `volume`. Cavities as small are filled.
---@param volume number in the mesh's unit, cubed
---@param options? mc.JobOptions
---@return mc.Mesh
function Mesh:drop_small(volume, options)
  mesh.check("drop_small", self)
  volume = not_negative("drop_small", "the volume", volume)
  return pick_or_start("drop_small", C.mc_mesh_drop_small, C.mc_mesh_drop_small_start, self, options, volume)
end

---A mesh in which vertices at one position are one vertex. With a `tolerance`, near ones are joined too, until no two
---are that close; none moves further than that. Triangles that then repeat a vertex are dropped.
---@param tolerance? number 0 unless named
---@param options? mc.JobOptions
---@return mc.Mesh
function Mesh:weld(tolerance, options)
  mesh.check("weld", self)
  tolerance = type(tolerance) == "nil" and 0 or not_negative("weld", "the tolerance", tolerance)
  return pick_or_start("weld", C.mc_mesh_weld, C.mc_mesh_weld_start, self, options, tolerance)
end

---@type fun(self: mc.Mesh, device: string): mc.Mesh
local send = native.differentiable(function(self, device)
  return derive("to", C.mc_mesh_to_device, self, nil, runtime.device("to", device))
end)

---A copy of the mesh on a device.
---@param device string "cpu", "cuda" or "cuda:N"
---@return mc.Mesh
function Mesh:to(device) return send(mesh.check("to", self), check.text("to", "the device", device)) end

---A smoother mesh with the same faces. Closed pieces keep their volumes, thin parts their width, and borders their
---place. It gains no crossing.
---@param iterations? integer 10 unless named
---@param options? mc.JobOptions
---@return mc.Mesh
function Mesh:smooth(iterations, options)
  iterations = type(iterations) == "nil" and 10 or check.integer("smooth", "iterations", iterations, 0)
  if job.is_wanted("smooth", check.options("smooth", options, JOB_OPTIONS)) then
    return start_edit("smooth", C.mc_mesh_smooth_start, self, iterations)
  end
  return derive("smooth", C.mc_mesh_smooth, self, nil, iterations)
end

---@param operation string
---@param fraction_kept any nil for none
---@param options table may have `triangles` and `error`
---@return any limits a C `mc_simplify_options`
local function simplify_limits(operation, fraction_kept, options)
  local limits = ffi.new("mc_simplify_options") --[[@as any]]
  if type(fraction_kept) ~= "nil" then
    limits.fraction = check.number(operation, "the fraction kept", fraction_kept)
    if not (limits.fraction > 0 and limits.fraction <= 1) then
      errors.raise(operation, "the fraction kept must be above 0 and at most 1, got %s", errors.show(limits.fraction))
    end
  end
  if type(options.triangles) ~= "nil" then
    limits.triangles = check.integer(operation, "triangles", options.triangles, 1)
  end
  if type(options.error) ~= "nil" then
    limits.error, limits.has_error = not_negative(operation, "error", options.error), true
  end
  return limits
end

local SIMPLIFY_OPTIONS = check.names("triangles", "error", "async")

---@class mc.SimplifyOptions: mc.JobOptions
---@field triangles? integer how many to keep
---@field error? number how far a vertex of either surface may be from the other

---A mesh with fewer triangles: a fraction of them, `{triangles = n}`, or as few as `{error = d}` allows. It keeps its
---borders, pieces and genus, and gains no crossing, even if that needs more triangles than were asked for.
---@param fraction_kept number|mc.SimplifyOptions above 0 and at most 1; or the options
---@param options? mc.SimplifyOptions
---@return mc.Mesh
function Mesh:simplify(fraction_kept, options)
  mesh.check("simplify", self)
  local only_options = type(fraction_kept) == "table" and type(options) == "nil"
  options = check.options("simplify", only_options and fraction_kept or options, SIMPLIFY_OPTIONS)
  local fraction = not only_options and check.number("simplify", "the fraction kept", fraction_kept) or nil
  local limits = simplify_limits("simplify", fraction, options)
  if job.is_wanted("simplify", options) then return start_edit("simplify", C.mc_mesh_simplify_start, self, limits) end
  return derive("simplify", C.mc_mesh_simplify_to, self, nil, limits)
end

---@param matrix any
---@return any affine a C `mc_affine`
local function read_matrix(matrix)
  local rows = handle.is_array(matrix) and matrix.size <= 16 and matrix:totable() or matrix
  local shaped = type(rows) == "table" and (#rows == 3 or #rows == 4)
  for i = 1, shaped and #rows or 0 do shaped = shaped and type(rows[i]) == "table" and #rows[i] == 4 end
  if not shaped then errors.raise("transform", "the matrix must be 4x4 or 3x4, got %s", errors.show(matrix)) end
  local affine = ffi.new("mc_affine") --[[@as any]]
  for i, row in ipairs(rows) do
    for j = 1, 4 do
      local value = check.finite("transform", "an entry of the matrix", row[j])
      if i <= 3 then
        affine.rows[i - 1][j - 1] = value
      elseif math.abs(value - (j == 4 and 1 or 0)) > 1e-12 then
        errors.raise("transform", "the matrix's last row must be 0, 0, 0, 1, but it holds %s", errors.show(value))
      end
    end
  end
  return affine
end

---Gives the moved mesh, and the C `mc_affine` that moved it.
---@type fun(self: mc.Mesh, matrix: any): mc.Mesh, any
local move = native.differentiable(function(self, matrix)
  mesh.check("transform", self)
  local affine = read_matrix(matrix)
  return derive("transform", C.mc_mesh_transform, self, nil, affine), affine
end)

---A mesh moved by an affine matrix, whose last column is the translation. Normals follow, and under a mirror
---the faces still point outwards.
---@param matrix mc.Array|number[][] 4x4 or 3x4
---@return mc.Mesh
function Mesh:transform(matrix) return (move(self, matrix)) end

return { handles_for = handles_for, pick = pick, move = move, send = send, simplify_limits = simplify_limits }
