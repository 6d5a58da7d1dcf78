---Three planes of a volume's own grid, and how each lies in a picture.
local volume = require "mooncube.volume.volume"

local slices = {}

---@class mc.SliceView one way to look at a volume
---@field name string "axial", "coronal" or "sagittal"; with no frame "xy", "xz" or "yz"
---@field world_axis integer the one that it looks along, or nearly
---@field axis integer of the data, along which its planes are counted
---@field across integer the axis of the data that runs most nearly to the right; negative if it runs to the left
---@field down integer the same for downwards
---@field right number[] the picture's axes in the world, of unit length
---@field up number[]
---@field sides { left?: string, right: string, top: string, bottom?: string } the letter for each edge

---The world's axes that point right and up, as signed numbers. Patients are seen as radiologists see them: from the
---feet, from the front and from their left.
local VIEWS = {
  { name = "axial", plain = "xy", world_axis = 3, none = { 1, 2 }, RAS = { -1, 2 }, LPS = { 1, -2 }, sides = "RLAP" },
  { name = "coronal", plain = "xz", world_axis = 2, none = { 1, 3 }, RAS = { -1, 3 }, LPS = { 1, 3 }, sides = "RLSI" },
  { name = "sagittal", plain = "yz", world_axis = 1, none = { 2, 3 }, RAS = { -2, 3 }, LPS = { 2, 3 }, sides = "APSI" },
}
local PERMUTATIONS = { { 1, 2, 3 }, { 1, 3, 2 }, { 2, 1, 3 }, { 2, 3, 1 }, { 3, 1, 2 }, { 3, 2, 1 } }

---@param a number[]
---@param b number[]
---@return number
local function dot(a, b) return a[1] * b[1] + a[2] * b[2] + a[3] * b[3] end

---@param a number[]
---@param b number[]
---@param towards number[]
---@return number[] # of unit length, at right angles to both, and on that side
local function perpendicular(a, b, towards)
  local cross = { a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1] }
  local length = math.sqrt(dot(cross, cross)) * (dot(cross, towards) < 0 and -1 or 1)
  return { cross[1] / length, cross[2] / length, cross[3] / length }
end

---@param signed_axis integer
---@return number[]
local function direction_of(signed_axis)
  local direction = { 0, 0, 0 }
  direction[math.abs(signed_axis)] = signed_axis < 0 and -1 or 1
  return direction
end

---@param source mc.Volume
---@return number[][] steps in the world along each axis of the data; the fourth is the first sample's place
---@return number[][] normals of the planes across each
local function grid_of(source)
  local affine, steps, normals = volume.checked_affine("render", source.affine), {}, {}
  for axis = 1, 4 do steps[axis] = { affine[1][axis], affine[2][axis], affine[3][axis] } end
  for axis = 1, 3 do normals[axis] = perpendicular(steps[axis % 3 + 1], steps[(axis + 1) % 3 + 1], steps[axis]) end
  return steps, normals
end

---@param normals number[][]
---@return integer[] axes for each of the world's, that of the data whose planes face it best
local function match_axes(normals)
  local best, best_fit = PERMUTATIONS[1], 0
  for _, axes in ipairs(PERMUTATIONS) do
    local fit = math.abs(normals[axes[1]][1] * normals[axes[2]][2] * normals[axes[3]][3])
    if fit > best_fit then best, best_fit = axes, fit end
  end
  return best
end

---@param source mc.Volume
---@return mc.SliceView[] views three
function slices.views(source)
  local frame, steps, normals = volume.frame_and_unit("render", source), grid_of(source)
  local axes, views = match_axes(normals), {}
  for place, view in ipairs(VIEWS) do
    local wanted, axis = view[frame or "none"], axes[view.world_axis]
    local right = perpendicular(direction_of(wanted[2]), normals[axis], direction_of(wanted[1]))
    local up = perpendicular(right, normals[axis], direction_of(wanted[2]))
    local across, down = axes[math.abs(wanted[1])], axes[math.abs(wanted[2])]
    local left_side, right_side, top, bottom = view.sides:match("(.)(.)(.)(.)")
    views[place] = {
      name = frame and view.name or view.plain, world_axis = view.world_axis, axis = axis, right = right, up = up,
      across = dot(steps[across], right) < 0 and -across or across, down = dot(steps[down], up) > 0 and -down or down,
      sides = frame and { left = left_side, right = right_side, top = top, bottom = bottom }
        or { right = view.plain:sub(1, 1), top = view.plain:sub(2, 2) },
    }
  end
  return views
end

---@param source mc.Volume
---@param point number[] in the world
---@return integer[] indices of the nearest sample, from 1; they may lie outside the volume
function slices.indices_at(source, point)
  local steps, normals = grid_of(source)
  local offset, indices = { point[1] - steps[4][1], point[2] - steps[4][2], point[3] - steps[4][3] }, {}
  for axis = 1, 3 do
    indices[axis] = math.floor(dot(offset, normals[axis]) / dot(steps[axis], normals[axis]) + 1.5)
  end
  return indices
end

---@param source mc.Volume
---@param indices integer[] from 1
---@return number[] point in the world
function slices.point_at(source, indices)
  local offsets, point = { indices[1] - 1, indices[2] - 1, indices[3] - 1 }, {}
  for row = 1, 3 do point[row] = dot(source.affine[row], offsets) + source.affine[row][4] end
  return point
end

---A plane with less than this share of the fullest one's content is a gap.
local LEAST_CONTENT = 0.25

---A sample in the middle of what the volume holds, through which no plane is empty.
---@param is_inside mc.Array a test of the survey. The side that most corners are on is the background.
---@param ranges integer[][] the survey's
---@return integer[] indices from 1
function slices.middle(is_inside, ranges)
  local corners, indices = {}, {}
  for axis, extent in ipairs(is_inside.shape) do corners[axis] = { 1, extent, math.max(extent - 1, 1) } end
  local is_background = is_inside:slice(unpack(corners)):astype("float64"):mean():item() > 0.5
  local content = (is_background and is_inside:logical_not() or is_inside):astype("float64")
  for axis = 1, 3 do
    local counts, total, moment, most = content:sum({ axis % 3 + 1, (axis + 1) % 3 + 1 }):totable(), 0, 0, 0
    for plane, count in ipairs(counts) do
      total, moment, most = total + count, moment + plane * count, math.max(most, count)
    end
    local centre, chosen = total > 0 and moment / total or (#counts + 1) / 2, math.huge
    for plane, count in ipairs(counts) do
      if count >= LEAST_CONTENT * most and math.abs(plane - centre) < math.abs(chosen - centre) then chosen = plane end
    end
    indices[axis] = ranges[axis][1] + (chosen - 1) * ranges[axis][3]
  end
  return indices
end

---@class mc.Slices
---@field values mc.Array (planes, rows from the top, columns from the left)
---@field column_step number[] from one column to the next, in the world's unit: to the right, and down
---@field row_step number[] the same for rows. In an oblique volume, neither is straight.

---All the planes of a view. No sample is read or computed.
---@param source mc.Volume
---@param view mc.SliceView
---@param most integer rows or columns; beyond that, every so many are taken
---@return mc.Slices
function slices.stack(source, view, most)
  local steps, shape, ranges, seen = grid_of(source), source.data.shape, { [view.axis] = {} }, {}
  for place, signed in ipairs({ view.down, view.across }) do
    local axis = math.abs(signed)
    local stride = math.ceil(shape[axis] / most)
    local margin, step = math.floor((shape[axis] - 1) % stride / 2), signed < 0 and -stride or stride
    ranges[axis] = signed < 0 and { shape[axis] - margin, 1, step } or { 1 + margin, shape[axis], step }
    seen[place] = { step * dot(steps[axis], view.right), -step * dot(steps[axis], view.up) }
  end
  local planes = source.data:slice(unpack(ranges)):permute({ view.axis, math.abs(view.down), math.abs(view.across) })
  return { values = planes, row_step = seen[1], column_step = seen[2] }
end

return slices
