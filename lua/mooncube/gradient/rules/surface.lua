---Gradients of marching cubes. A vertex slides along its edge, as the two samples at the ends and the level say.
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local join = require "mooncube.array.join"
local mesh = require "mooncube.mesh.mesh"
local meshes = require "mooncube.gradient.rules.meshes"
local moves = require "mooncube.gradient.rules.moves"
local native = require "mooncube.core.native"
local scalar = require "mooncube.core.scalar"
local surface = require "mooncube.surface.marching_cubes"
local tape = require "mooncube.gradient.tape"
local vertex_edges = require "mooncube.surface.edges"
local volume = require "mooncube.volume.volume"

local C, NAME = native.C, "marching_cubes"
local column_of = vertex_edges.column

---Samples and the level in float64, as the extraction sees them: the level is rounded to a float field's type, and
---64-bit integers are measured from near it before they are rounded.
---@param samples mc.Array
---@param level any a number, or an array with no axes
---@return mc.Array samples
---@return mc.Array level
local function widened(samples, level)
  local dtype = samples.dtype
  if not handle.is_array(level) then
    level = create.api.full({}, level, { dtype = dtype, device = samples.device })
  elseif tape.is_float(samples) then
    level = tape.record({ level }, function(x) return x[1]:astype(dtype):astype("float64") end, tape.pass)
  elseif dtype:find("64$") then
    local ceiling = tape.snapshot(level):ceil()
    local origin = ceiling:astype(dtype)
    local is_above = samples:ge(origin)
    local distance = is_above:where(samples - origin, origin - samples):bitcast("uint64"):astype("float64")
    return is_above:where(distance, -distance), level:astype("float64") - ceiling
  end
  return samples:astype("float64"), level:astype("float64")
end

---From the gradient of each vertex's share of its edge, to those of the samples at the ends.
---@param pull mc.Array (n)
---@param samples mc.Array (2, n)
---@param level mc.Array
---@param slides mc.Array (n)
---@return mc.Array gradients (2, n)
local function pull_ends(pull, samples, level, slides)
  local scale = tape.snapshot(samples):abs():max(1):gt(1):where(0.25, 1) -- keeps huge differences finite
  local from = slides:where(samples:slice(1) * scale - level * scale, 1)
  local to = slides:where(samples:slice(2) * scale - level * scale, -1)
  local share = from / (from - to)
  local rate = slides:where(pull, 0) * scale / (from - to)
  return join.api.stack({ rate * (1 - share), rate * share })
end

---The start and the axis of each edge of a cell, in the order of an inner vertex's bits.
local CELL_EDGES = {}
for edge = 0, 11 do
  local axis, row = math.floor(edge / 4), { 0, 0, 0, 0, 0 }
  row[(axis + 1) % 3 + 1], row[(axis + 2) % 3 + 1], row[4] = edge % 2, math.floor(edge / 2) % 2, axis
  CELL_EDGES[edge + 1] = row
end

---Hands the gradient of each vertex inside a cell on to the edges whose vertices it is made from.
---@param edges mc.Array
---@param gradient mc.Array (n, 3)
---@return mc.Array edges with more rows, and none that is inside a cell
---@return mc.Array gradient for each of those
local function onto_edges(edges, gradient)
  local device, is_inner = edges.device, column_of(edges, C.MC_EDGE_AXIS):lt(0)
  local inner = is_inner:find()
  if inner.size == 0 then return edges, gradient end
  local cells, outer = edges:take(inner), is_inner:logical_not():find()
  local bits = create.api.array({ 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 }, { dtype = "int32", device = device })
  local slides = column_of(cells, C.MC_EDGE_SLIDES):reshape({ -1, 1, 1 }):rshift(bits:reshape({ 12, 1 })):band(1)
  local function row(values) return create.api.array(values, { dtype = "int32", device = device }) end
  local around = cells:reshape({ -1, 1, 5 }) * row({ 1, 1, 1, 0, 0 }) + row(CELL_EDGES)
    + slides * row({ 0, 0, 0, 0, 1 })
  local weights = -2 / column_of(cells, C.MC_EDGE_AXIS):reshape({ -1, 1, 1 })
  local shares = (gradient:take(inner):reshape({ -1, 1, 3 }) * weights):broadcast({ inner.size, 12, 3 })
  return join.api.concat({ edges:take(outer), around:reshape({ -1, 5 }) }),
    join.api.concat({ gradient:take(outer), shares:reshape({ -1, 3 }) })
end

local IDENTITY = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }

---Marching cubes, on the tapes. No gradient reaches the mask.
---@param field mc.Array
---@param level mc.Scalar
---@param wanted mc.WantedSurface with that level
---@return mc.Array vertices
---@return mc.Array faces
---@return mc.Array? normals
local function record(field, level, wanted)
  local settings = wanted.settings
  local sources = settings.method ~= C.MC_DUAL and handle.new() or nil
  local affine = wanted.affine and volume.affine_from_c(wanted.affine) or IDENTITY
  level = tape.node(level) and level or scalar.read(settings.level)
  wanted.mask = wanted.mask and tape.snapshot(wanted.mask)
  settings.mask = wanted.mask
  return tape.record({ field, level }, function(x)
    local vertices, faces, normals = handle.new(), handle.new(), wanted.normals and handle.new() or nil
    native.call(NAME, C.mc_marching_cubes_with_edges, x[1], settings, vertices, faces, normals, sources)
    return vertices, faces, normals
  end, function(g, x, _, needs)
    meshes.refuse_normals(NAME, g[3])
    if not g[1] or g[1].size == 0 then return {} end
    if not sources then
      errors.raise(NAME, 'the vertices of the dual method have no gradient; use "classic" or "trilinear"')
    end
    local edges, gradient = onto_edges(sources --[[@as mc.Array]], g[1])
    local device, ends = x[1].device, vertex_edges.ends(edges, x[1].shape)
    local steps = create.api.array(affine, { device = device }):block(1, 1, 3, 3):transpose()
    local pull = (gradient * steps:take(column_of(edges, C.MC_EDGE_AXIS) + 1)):sum(2)
    local height = handle.is_array(x[2]) and x[2]:reshape({}):to(device) or x[2]
    local samples, exact_level = widened(indexing.take(NAME, x[1], ends, C.MC_FLAT), height)
    local at_ends = pull_ends(pull, samples, exact_level, column_of(edges, C.MC_EDGE_SLIDES):ne(0))
    local summed_as = x[1].dtype == "float64" and "float64" or "float32"
    return {
      needs[1] and moves.scatter(at_ends:astype(summed_as), ends, C.MC_FLAT, x[1].shape),
      needs[2] and -at_ends:sum(),
    }
  end)
end

native.when_tracked[surface.extract] = function(plain, samples, level, wanted, result, is_job)
  local is_tracked = tape.node(samples) or tape.node(level) or tape.node(wanted.mask) or mesh.is_tracked(result)
  if not is_tracked then return plain(samples, level, wanted, result, is_job) end
  if is_job then errors.raise(NAME, "a gradient is being taken through an argument, and cannot follow a job") end
  return surface.fill(result, wanted, record(samples, level, wanted))
end
