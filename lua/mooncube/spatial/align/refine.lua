---Iterative closest points, for many motions at once. Each round lays points on the planes of their closest triangles
---(Chen and Medioni, 1992), with Tukey's weights, whose cutoff closes in on the distances that remain. So what has no
---counterpart on the other surface ends up with no weight.
local mc = require "mooncube.core.public"

local DAMPING = 1e-4
local CUTOFF_RATIO, FASTEST_FALL, LEAST_CUTOFF = 5, 0.7, 1e-5 -- to the mean distance; to the last cutoff; to the radius
local SETTLED = 1e-7

---Motions from the source's centred points to the target's.
---@class mc.align.Motions
---@field linear mc.Array (k, 3, 3)
---@field shift mc.Array (k, 3)
---@field cutoff mc.Array (k, 1)

local refine = {}

---@param linear mc.Array (k, 3, 3)
---@param points mc.Array (n, 3) or (k, n, 3)
---@return mc.Array (k, n, 3)
function refine.apply(linear, points) return linear:unsqueeze(2):matvec(points) end

---@param motions mc.align.Motions
---@param points mc.Array
---@param target mc.align.Surface
---@param radius number
---@param scales boolean
---@return number size of the largest step, in radii
local function step(motions, points, target, radius, scales)
  local arms = refine.apply(motions.linear, points)
  local moved = (arms + motions.shift:unsqueeze(2) + target.centre):eval()
  local distance, index, closest = target.tree:closest(moved, { max = motions.cutoff:max():item() })
  distance = distance:minimum(motions.cutoff)
  local weight = ((1 - (distance / motions.cutoff) ^ 2) ^ 2):eval()
  local normal = target.face_normals:take(index:maximum(1))
  local height = mc.where(index:eq(0), 0, normal:dot(closest - moved))

  -- How a turn, a shift and a growth change each height, and then the height itself, all in radii.
  local growth = arms:dot(normal):unsqueeze(3) * ((scales and 1 or 0) / radius)
  local rows = mc.concat({ arms:cross(normal) / radius, normal, growth, height:unsqueeze(3) / radius }, 3):eval()
  local sums = ((rows * weight:unsqueeze(3)):eval():slice({}, {}, { 1, 7 }):unsqueeze(4) * rows:unsqueeze(3)):sum(2)
  local total = weight:sum(2, { keepdims = true }) + 1e-9
  local damping = mc.eye(7, { device = points.device }) * (total:unsqueeze(3) * DAMPING)
  local change = (sums:slice({}, {}, { 1, 7 }) + damping):solve(sums:slice({}, {}, { 8, 8 })):squeeze(3)

  local turn = mc.quat.to_matrix(mc.quat.from_rotation_vector(change:slice({}, { 1, 3 })))
  local grown = change:slice({}, { 7, 7 }):clamp(-0.1, 0.1):exp():unsqueeze(3)
  local wanted = (weight * distance):sum(2, { keepdims = true }) / total * CUTOFF_RATIO
  motions.linear = (turn:matmul(motions.linear) * grown):eval()
  motions.shift = (motions.shift + change:slice({}, { 4, 6 }) * radius):eval()
  motions.cutoff = wanted:clamp(motions.cutoff * FASTEST_FALL, motions.cutoff):maximum(LEAST_CUTOFF * radius):eval()
  return change:abs():max():item()
end

---Improves the motions in place.
---@param motions mc.align.Motions
---@param points mc.Array (n, 3)
---@param target mc.align.Surface
---@param radius number of the source, once it is scaled
---@param scales boolean whether a motion may change its scale
---@param rounds integer at most
function refine.run(motions, points, target, radius, scales, rounds)
  for _ = 1, rounds do
    if step(motions, points, target, radius, scales) < SETTLED then return end
  end
end

return refine
