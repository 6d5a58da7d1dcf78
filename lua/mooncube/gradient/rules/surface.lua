---Gradients of marching cubes. A vertex slides along its edge, as the two samples at the ends and the level say.
local create = require "mooncube.array.create"
local errors = require "mooncube.errors"
local ffi = require "ffi"
local handle = require "mooncube.array.handle"
local indexing = require "mooncube.array.indexing"
local meshes = require "mooncube.gradient.rules.meshes"
local moves = require "mooncube.gradient.rules.moves"
local native = require "mooncube.native"
local scalar = require "mooncube.scalar"
local tape = require "mooncube.gradient.tape"
local volume = require "mooncube.volume"

local C, NAME = native.C, "marching_cubes"
local MOST_ON_AN_AXIS = 2 ^ 23 -- up to which float32 holds every half

local rules = {}

---The edge of each vertex.
---@class mc.Edges
---@field axes mc.Array (n) from 1
---@field ends mc.Array (2, n) flat positions in the field
---@field has_ends mc.Array (n) false where one is masked out or beyond the border

---With no affine and a margin of 1/2, the same extraction puts each vertex exactly in the middle of its edge.
---@param field mc.Array untracked
---@param mask mc.Array?
---@param settings any a C `mc_surface_options`
---@return mc.Edges
local function edges_of(field, mask, settings)
  local halfway, middles, faces = ffi.new("mc_surface_options", settings) --[[@as any]], handle.new(), handle.new()
  halfway.affine, halfway.has_margin, halfway.margin = nil, true, 0.5
  native.call(NAME, C.mc_marching_cubes, field, halfway, middles, faces, nil)
  faces:free()
  local sides = create.api.array({ { -0.5 }, { 0.5 } }, { device = field.device })
  local axes, ends, is_there = 0, 0, nil
  for axis, extent in ipairs(field.shape) do
    local middle = middles:slice({}, axis)
    local is_along = middle:ne(middle:floor())
    local offsets = (middle + is_along:where(sides, 0)):astype("int64")
    local kept = offsets:clamp(0, extent - 1)
    axes, ends = is_along:where(axis, axes), kept + ends * extent
    is_there = is_there and is_there:logical_and(kept:eq(offsets)) or kept:eq(offsets)
  end
  ends = (ends + 1):eval()
  if mask then is_there = is_there:logical_and(indexing.take(NAME, mask, ends, C.MC_FLAT):astype("bool")) end
  return { axes = axes, ends = ends, has_ends = is_there:slice(1):logical_and(is_there:slice(2)) }
end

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
    local whole = tape.snapshot(level):ceil()
    local origin = whole:astype(dtype)
    local is_above = samples:ge(origin)
    local distance = is_above:where(samples - origin, origin - samples):bitcast("uint64"):astype("float64")
    return is_above:where(distance, -distance), level:astype("float64") - whole
  end
  return samples:astype("float64"), level:astype("float64")
end

---From the gradient of each vertex's share of its edge, to those of the samples at the ends.
---@param pull mc.Array (n)
---@param samples mc.Array (2, n)
---@param level mc.Array
---@param has_ends mc.Array
---@param margin number
---@return mc.Array gradients (2, n)
local function pull_ends(pull, samples, level, has_ends, margin)
  local first, last = samples:slice(1), samples:slice(2)
  local has_slope = has_ends:logical_and(first:isfinite()):logical_and(last:isfinite()):logical_and(first:ne(last))
  local scale = tape.snapshot(samples):abs():max(1):gt(1):where(0.25, 1) -- keeps huge differences finite
  local from = has_slope:where(first * scale - level * scale, 1)
  local to = has_slope:where(last * scale - level * scale, -1)
  local share = from / (from - to)
  local is_free = has_slope:logical_and(share:ge(margin)):logical_and(share:le(1 - margin))
  local rate = is_free:where(pull, 0) * scale / (from - to)
  return require("mooncube").stack({ rate * (1 - share), rate * share })
end

---Marching cubes, on the tapes.
---@param field mc.Array
---@param level mc.Scalar
---@param mask mc.Array? no gradient reaches it
---@param settings any a C `mc_surface_options` with that level, which this keeps
---@param with_normals boolean
---@return mc.Array vertices
---@return mc.Array faces
---@return mc.Array? normals
function rules.marching_cubes(field, level, mask, settings, with_normals)
  if math.max(0, unpack(field.shape)) > MOST_ON_AN_AXIS then
    errors.raise(NAME, "the %s is too large for a gradient: the limit is 2^23 samples on an axis", handle.show(field))
  end
  mask, level = mask and tape.snapshot(mask), tape.node(level) and level or scalar.read(settings.level)
  settings.mask = mask
  local affine = ffi.cast("void *", settings.affine) ~= nil and volume.affine_from_c(settings.affine)
  local margin = ffi.new("double[1]")
  return tape.record({ field, level }, function(x)
    local vertices, faces, normals = handle.new(), handle.new(), with_normals and handle.new() or nil
    native.call(NAME, C.mc_marching_cubes, x[1], settings, vertices, faces, normals)
    native.call(NAME, C.mc_surface_margin, x[1], settings, margin)
    return vertices, faces, normals
  end, function(g, x, _, wanted)
    meshes.refuse_normals(NAME, g[3])
    if not g[1] or g[1].size == 0 or margin[0] == 0.5 then return {} end
    local edges, device = edges_of(tape.snapshot(x[1]), mask, settings), x[1].device
    local steps = affine and create.api.array(affine, { device = device }):block(1, 1, 3, 3):transpose()
      or require("mooncube").eye(3, 3, { device = device })
    local pull = (g[1] * steps:take(edges.axes)):sum(2)
    local height = handle.is_array(x[2]) and x[2]:reshape({}):to(device) or x[2]
    local samples, exact_level = widened(indexing.take(NAME, x[1], edges.ends, C.MC_FLAT), height)
    local at_ends = pull_ends(pull, samples, exact_level, edges.has_ends, margin[0])
    local summed_as = x[1].dtype == "float64" and "float64" or "float32"
    return {
      wanted[1] and moves.scatter(at_ends:astype(summed_as), edges.ends, C.MC_FLAT, x[1].shape),
      wanted[2] and -at_ends:sum(),
    }
  end)
end

return rules
