---What the flags from `--level LOW:HIGH` to `--hollow` do to a volume before it is meshed.
---
---They work on the mask, whose surface is a staircase. So the field that they give keeps the scan's own values wherever
---the surface stays, and takes those of the blurred mask only where it has moved. A field is inside from 0 up.
local mc = require "mooncube"

local volumes = require "mooncube.volume.volume"

local shaping = {}

local JUST_OUTSIDE = -1e-30
local SIGMA = 1.5 -- in samples
local LEAST_DEPTH, MOST_DEPTH = 0.01, 0.5 -- of a sample in the blurred mask, which goes from -0.5 to 0.5
local THIN_GAIN = 3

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

---The factor that gives `guest` the steepness of `field`, so that the two can meet on an edge. It has few bits, since
---devices add in different orders.
---@param field mc.Array
---@param guest mc.Array
---@param surface mc.Array the samples to compare
---@return number
local function matching_scale(field, guest, surface)
  local counts = surface:logical_and(field:isfinite())
  local function total(a) return counts:where(a:abs(), 0):astype("float64"):sum():item() end
  local ratio = total(field) / total(guest)
  if not (ratio > 1e-20 and ratio < 1e20) then return 1 end
  local fraction, exponent = math.frexp(ratio)
  return math.ldexp(math.floor(fraction * 64) / 64, exponent)
end

---A smooth field that is inside exactly where the mask is. Blurring what a blur took away, and adding that back, keeps
---curved surfaces from shrinking. What is so thin that it still vanishes comes back by as much as it fell short.
---@param mask mc.Array
---@return mc.Array
local function smooth_field_of(mask)
  local once = mc.volume(mask):smooth(SIGMA)
  local side = mask:astype("float32") * 2 - 1
  local depth = (2 * once.data - once:smooth(SIGMA).data - 0.5) * side
  return (mc.maximum(depth, -THIN_GAIN * depth):clamp(LEAST_DEPTH, MOST_DEPTH) * side):eval()
end

---@param field mc.Array
---@param mask mc.Array what is to be inside
---@return mc.Array
local function moved_to(field, mask)
  local outside = mask:logical_not()
  local gained, lost = field:ge(0):logical_not():logical_and(mask), field:ge(0):logical_and(outside)
  local has_moved = mask:where(gained:logical_or(widened(lost)), lost:logical_or(widened(gained))):eval()
  if not has_moved:any() then return field end
  local smooth = smooth_field_of(mask)
  local stays = mask:where(widened(outside), widened(mask)):logical_and(has_moved:logical_not())
  return has_moved:where(smooth * matching_scale(field, smooth, stays), field):eval()
end

---@param mask mc.Volume
---@param options mc.cli.Shaping
---@return mc.Volume
local function cleaned(mask, options)
  if options.open then mask = mask:open(options.open) --[[@as mc.Volume]] end
  if options.close then mask = mask:close(options.close) --[[@as mc.Volume]] end
  if options.fill_holes then mask = mask:fill_holes() --[[@as mc.Volume]] end
  if options.min_size then mask = mask:components({ min_volume = options.min_size }):ne(0) end
  mask.data:eval()
  return mask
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

---The cavity lies at the exact distance from the outer mesh. No cell reaches through the wall, so the two never meet.
---@param solid mc.Volume
---@param options mc.cli.Shaping
---@return mc.Array
local function hollowed(solid, options)
  local field, wall, cell = solid.data, options.hollow --[[@as number]], longest_diagonal(solid.affine)
  if wall < cell then
    local step = 10 ^ (math.floor(math.log10(cell)) - 2)
    error(("--hollow must be at least %g, the diagonal between samples, or the wall would have holes")
      :format(math.ceil(cell / step) * step), 0)
  end
  local outer = solid:marching_cubes(0, { closed = options.closed })
  if #outer.faces == 0 then return field end
  local depth = outer:distance_field({ like = solid, band = wall + 2 * cell }).data:eval():abs()
  local inside = field:ge(0):eval()
  local is_beside_outside = widened(inside:logical_not())
  local scale = matching_scale(field, depth, is_beside_outside:logical_and(inside))
  return is_beside_outside:where(field, (wall - depth) * scale):eval()
end

---Whether samples lie on both sides of the level.
---@param source mc.Volume
---@param level any a number, or `{low, high}`
---@return boolean
function shaping.divides(source, level)
  local mask = type(level) == "table" and source:threshold(level[1], level[2]) or source:ge(level)
  return mask:any() and not mask:all()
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
  local is_range, changes_mask = type(level) == "table", options.open or options.close or options.fill_holes
    or options.min_size
  if not (is_range or changes_mask or options.hollow) then return source, level, options.inside end
  local field = is_range and within(source, level[1], level[2]) or above(source.data, level)
  if options.inside == "below" then field = field:eq(0):where(JUST_OUTSIDE, -field) end
  local result = volumes.new(field:eval(), source.affine, source.frame, source.unit)
  if changes_mask then result.data = moved_to(field, cleaned(result:ge(0), options).data) end
  if options.hollow then result.data = hollowed(result, options) end
  return result, 0, "above"
end

return shaping
