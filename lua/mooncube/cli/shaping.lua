---What the flags from `--level LOW:HIGH` to `--hollow` do to a volume before it is meshed.
---
---A mask's surface is a staircase, and a ball of samples leaves bumps on a smooth surface. So these keep the scan's own
---values wherever the surface stays, and where it moves they take distances to meshes.
---A field is inside from 0 up.
local mc = require "mooncube"

local handle = require "mooncube.core.handle"
local mesh = require "mooncube.mesh.mesh"
local volumes = require "mooncube.volume.volume"
local C = require("mooncube.core.native").C

local shaping = {}

local JUST_OUTSIDE = -1e-30
local FACET_ERROR = 1 / 16 -- of a cell's diagonal: a move of less than this is no move
local STEPS_IN_RADIUS = 24 -- that `--close` needs at most

---@param mask mc.Array
---@return mc.Array # with the samples across its faces
local function widened(mask) return mc.volume(mask):dilate(1).data end

---@param data mc.Array
---@param level any
---@return mc.Array # how far each sample lies above the level, as marching cubes sees that
local function above(data, level)
  if not data.dtype:find("^float") then return (data:astype("float64") - tonumber(level)):astype("float32") end
  local rounded = mc.full({}, level, { dtype = data.dtype, device = "cpu" }):item()
  return (data.dtype == "float16" and data:astype("float32") or data) - rounded
end

---A sample in the range is measured from the end that its neighbours pass, so that vertices lie where that level's do.
---Labels, and a range of one value, have nothing between samples to go by.
---@param source mc.Volume
---@param low number
---@param high number
---@return mc.Array
local function within(source, low, high)
  if low == high or source.labels then return source:threshold(low, high).data:astype("float32") - 0.5 end
  local from_low, from_high = above(source.data, low), -above(source.data, high)
  local is_near_low, is_near_high = widened(from_low:lt(0)), widened(from_high:lt(0))
  return mc.where(is_near_low:eq(is_near_high), mc.minimum(from_low, from_high), is_near_low:where(from_low, from_high))
end

---@param field mc.Array
---@return mc.Array # the finite samples at the ends of the edges that its surface crosses
local function at_surface(field)
  local inside = field:ge(0):eval()
  return widened(inside):logical_and(widened(inside:logical_not())):logical_and(field:isfinite()):eval()
end

---How fast the field changes across its surface. Distances times this can meet it on an edge. It has few bits, since
---devices add in different orders.
---@param field mc.Array
---@param depth mc.Array its signed distances
---@param is_at_surface mc.Array
---@return number
local function steepness(field, depth, is_at_surface)
  local function total(a) return is_at_surface:where(a:abs(), 0):astype("float64"):sum():item() end
  local ratio = total(field) / total(depth)
  if not (ratio > 1e-20 and ratio < 1e20) then return 1 end
  local fraction, exponent = math.frexp(ratio)
  return math.ldexp(math.floor(fraction * 64) / 64, exponent)
end

---@param affine number[][]
---@return number
local function longest_diagonal(affine)
  local longest = 0
  for _, way in ipairs({ { 1, 1 }, { 1, -1 }, { -1, 1 }, { -1, -1 } }) do
    local square = 0
    for row = 1, 3 do square = square + (affine[row][1] + way[1] * affine[row][2] + way[2] * affine[row][3]) ^ 2 end
    longest = math.max(longest, math.sqrt(square))
  end
  return longest
end

---@param grid mc.Volume
---@return number
local function longest_side(grid)
  local size = 0
  for axis, step in ipairs(volumes.spacing_of(grid.affine)) do size = math.max(size, step * grid.shape[axis]) end
  return size
end

---@param surface mc.Mesh
---@param grid mc.Volume
---@param wanted mc.Array the samples to measure; the others count as far away
---@param focus number
---@return mc.Array # true within a cell of 0 and of `focus`, rough between those, and no more than a cell above it
local function distances_to(surface, grid, wanted, focus)
  local distances = handle.new()
  mesh.call("mesh", C.mc_mesh_swept_distances, surface, wanted, volumes.affine_to_c("mesh", grid.affine), focus,
    longest_diagonal(grid.affine), distances)
  return distances
end

---@param grid mc.Volume
---@param field mc.Array on it
---@param closed? boolean whether the border is a surface
---@return mc.Mesh
local function surface_of(grid, field, closed)
  local known = mc.volume(field:isnan():where(-mc.inf, field), { like = grid })
  return (known:marching_cubes(0, { closed = closed })) --[[@as mc.Mesh]]
end

---@param solid mc.Volume
---@param surface mc.Mesh its own
---@param focus number
---@return mc.Array # the distances to that, positive inside; measured only in the solid and next to it
local function depths(solid, surface, focus)
  local inside = solid.data:ge(0):eval()
  local distances = distances_to(surface, solid, widened(inside), focus)
  return inside:where(distances, -distances)
end

---The field with other distances in some places. At its own surface a sample only moves one way, or a part of low
---contrast would move the other.
---@param field mc.Array
---@param depth mc.Array its signed distances
---@param guest mc.Array
---@param places mc.Array
---@param further fun(a: mc.Array, b: mc.Array): mc.Array `mc.minimum` to take away, or `mc.maximum` to add
---@return mc.Array
local function patched(field, depth, guest, places, further)
  local is_at_surface = at_surface(field)
  local values = guest * steepness(field, depth, is_at_surface)
  return places:where(is_at_surface:where(further(values, field), values), field):eval()
end

---The ball's centre may leave the volume, so the border takes nothing away.
---@param solid mc.Volume
---@param radius number
---@return mc.Array
local function opened(solid, radius)
  radius = math.min(radius, 3 * longest_side(solid)) -- no sample is deeper, and float32 holds this
  local depth = depths(solid, surface_of(solid, solid.data), radius)
  local reach, centres = radius + FACET_ERROR * longest_diagonal(solid.affine), depth - radius
  local wanted = widened(solid.data:ge(0)):logical_and(centres:lt(0))
  local regrown = reach - distances_to(surface_of(solid, centres), solid, wanted, reach)
  regrown = centres:lt(0):where(regrown, depth)
  return patched(solid.data, depth, regrown, regrown:lt(depth), mc.minimum)
end

---It is coarser than the solid's for a large ball, so that its size has a bound.
---@param solid mc.Volume
---@param radius number
---@return mc.Volume # with no samples of its own, on a grid with room for the ball's centre on every side
local function grid_around(solid, radius)
  local shape, affine, coarseness = {}, volumes.checked_affine("mesh", solid.affine), {}
  for axis, step in ipairs(volumes.spacing_of(affine)) do
    coarseness[axis] = math.max(radius / STEPS_IN_RADIUS / step, 1)
    for row = 1, 3 do affine[row][axis] = affine[row][axis] * coarseness[axis] end
  end
  local steps_per_unit = mc.array(affine, { device = "cpu" }):block(1, 1, 3, 3):inverse():length():totable()
  for axis = 1, 3 do
    local more = math.ceil(radius * steps_per_unit[axis]) + 2
    shape[axis] = math.ceil((solid.shape[axis] - 1) / coarseness[axis]) + 1 + 2 * more
    for row = 1, 3 do affine[row][4] = affine[row][4] - more * affine[row][axis] end
  end
  return volumes.new(mc.zeros({}, { device = solid.data.device }):broadcast(shape), affine, solid.frame, solid.unit)
end

---Empty space lies around the volume, so the border neither eats into the solid nor sticks to it.
---@param solid mc.Volume
---@param radius number
---@return mc.Array
local function closed_up(solid, radius)
  local size = longest_side(solid)
  if radius > size then error(("--close must be at most %g, the size of the volume"):format(size), 0) end
  local surface, grid = surface_of(solid, solid.data, true), grid_around(solid, radius)
  if #surface.faces == 0 then return solid.data end
  local inside = solid:threshold(0):resample({ like = grid, nearest = true, outside = 0 }).data:eval()
  local apart = distances_to(surface, grid, widened(inside:logical_not()), radius)
  local grown = radius + inside:where(apart, -apart)
  local reach, is_grown = radius + FACET_ERROR * longest_diagonal(grid.affine), grown:ge(0):eval()
  local within_grown = distances_to(surface_of(grid, grown), grid, widened(is_grown), reach)
  local shrunk = mc.volume((is_grown:where(within_grown, -within_grown) - reach):eval(), { like = grid })
    :resample({ like = solid }).data:eval()
  local depth = depths(solid, surface, 0)
  local has_grown = shrunk:gt(depth):logical_and(shrunk:ge(0):logical_or(solid.data:lt(0)))
  return patched(solid.data, depth, shrunk, has_grown, mc.maximum)
end

---Pieces and cavities come or go whole, so no edge of the remaining surface has a sample that changes.
---@param solid mc.Volume
---@param options mc.cli.Shaping
---@return mc.Array
local function without_holes_or_specks(solid, options)
  local mask = solid:threshold(0)
  if options.fill_holes then mask = mask:fill_holes() --[[@as mc.Volume]] end
  if options.min_size then mask = mask:components({ min_volume = options.min_size }):ne(0) end
  return solid.data:ge(0):eq(mask.data):where(solid.data, mask.data:astype(solid.data.dtype) * 2 - 1):eval()
end

---No cell reaches through the wall, so its two surfaces never meet.
---@param solid mc.Volume
---@param wall number
---@param closed? boolean
---@return mc.Array
local function hollowed(solid, wall, closed)
  local field, cell = solid.data, longest_diagonal(solid.affine)
  if wall < cell then
    local step = 10 ^ (math.floor(math.log10(cell)) - 2)
    error(("--hollow must be at least %g, the diagonal between samples, or the wall would have holes")
      :format(math.ceil(cell / step) * step), 0)
  end
  local depth = depths(solid, surface_of(solid, field, closed), wall)
  local is_beside_outside = widened(field:ge(0):logical_not())
  return is_beside_outside:where(field, (wall - depth) * steepness(field, depth, at_surface(field))):eval()
end

---Whether samples lie on both sides of the level.
---@param source mc.Volume
---@param level any a number, or `{low, high}`
---@return boolean
function shaping.divides(source, level)
  local ends = type(level) == "table" and level or { level }
  local inside = source:threshold(ends[1], ends[2]).data
  return inside:any() and not inside:eq(source:threshold().data):all()
end

local GLANCE = { 1, -1, 4 }

---Whether a few of the samples show that already, in a volume that has cells.
---@param source mc.Volume
---@param level any
---@return boolean
function shaping.plainly_divides(source, level)
  return math.min(unpack(source.data.shape)) > 1
    and shaping.divides(volumes.new(source.data:slice(GLANCE, GLANCE, GLANCE), source.affine), level)
end

---@class mc.cli.Shaping
---@field inside? "above"|"below"
---@field closed? boolean
---@field open? number
---@field close? number
---@field fill_holes? boolean
---@field min_size? number
---@field hollow? number

---The volume to mesh, the level and the side that is inside. If there is nothing to do, they are those that were given.
---@param source mc.Volume
---@param level any a number, or `{low, high}`
---@param options mc.cli.Shaping
---@return mc.Volume
---@return any level
---@return "above"|"below"? inside
function shaping.apply(source, level, options)
  local is_range, picks_pieces = type(level) == "table", options.fill_holes or options.min_size
  if not (is_range or options.open or options.close or picks_pieces or options.hollow) then
    return source, level, options.inside
  end
  local field = is_range and within(source, level[1], level[2]) or above(source.data, level)
  if options.inside == "below" then field = field:eq(0):where(JUST_OUTSIDE, -field) end
  local result = volumes.new(field:eval(), source.affine, source.frame, source.unit)
  if options.open then result.data = opened(result, options.open) end
  if options.close then result.data = closed_up(result, options.close) end
  if picks_pieces then result.data = without_holes_or_specks(result, options) end
  if options.hollow then result.data = hollowed(result, options.hollow, options.closed) end
  return result, 0, "above"
end

return shaping
