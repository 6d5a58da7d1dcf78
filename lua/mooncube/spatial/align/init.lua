---Lays one surface on another. Many guesses are refined with a few points, the best of them with more, and the winner
---with all.
local check = require "mooncube.core.check"
local mc = require "mooncube.core.public"
local pair = require "mooncube.spatial.pair"
local refine = require "mooncube.spatial.align.refine"
local trees = require "mooncube.spatial.tree"
local vote = require "mooncube.spatial.align.votes"

local NAME = "align"
local SAMPLES, VOTERS = 6000, 30
local STAGES = { { points = 96, rounds = 8, kept = 24 }, { points = 600, rounds = 8, kept = 1 } }
local LAST_ROUNDS = 40
local FIT, ALIKE, NEAR, WIDE = 0.04, 0.1, 0.2, 1 -- in radii: a point that fits; motions that are one; first cutoffs
local BEHIND = 0.15 -- a motion whose misfit exceeds the best by more is dropped
local SCALE_GUESSES, MOST_RESCALING = { 1, 0.82, 1.22, 0.67, 1.5 }, 2

---@class mc.align.Surface
---@field tree mc.Tree
---@field face_normals mc.Array
---@field centre mc.Array
---@field points mc.Array spread over it at random, less the centre
---@field normals mc.Array at those
---@field radius number their root mean square
---@field axes mc.Array their principal axes, as the columns of a rotation

---@param source mc.Mesh
---@return mc.align.Surface
local function sample(source)
  local corners = source.vertices:take(source.faces:transpose() - ((source.index_base or 1) - 1)):astype("float64")
  local face_normals = (corners[2] - corners[1]):cross(corners[3] - corners[1]):normalize()
  local points, faces = source:sample_points(SAMPLES, { seed = 1, faces = true })
  local centre = points:astype("float64"):mean(1)
  points = (points - centre):eval()
  local variances, axes = points:outer(points):mean(1):eigh()
  return {
    tree = trees.api.bvh(source), face_normals = face_normals, centre = centre, points = points,
    normals = face_normals:take(faces), radius = math.sqrt(variances:sum():item()), axes = axes * axes:det(),
  }
end

---The 24 rotations that take axes to axes.
---@return number[][][]
local function quarter_turns()
  local directions, turns = { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 }, { -1, 0, 0 }, { 0, -1, 0 }, { 0, 0, -1 } }, {}
  for i, u in ipairs(directions) do
    for j, v in ipairs(directions) do
      local w = { u[2] * v[3] - u[3] * v[2], u[3] * v[1] - u[1] * v[3], u[1] * v[2] - u[2] * v[1] }
      if (i - j) % 3 ~= 0 then turns[#turns + 1] = { u, v, w } end
    end
  end
  return turns
end

---Staying in place, matching the centres, matching the principal axes in every way, and what patches vote for.
---@param source mc.align.Surface
---@param target mc.align.Surface
---@param scales number[]
---@return mc.align.Motions
local function guess(source, target, scales)
  local on_device, linear, shift, cutoff = { device = source.points.device }, {}, {}, {}
  local function add(matrix, offset, reach)
    linear[#linear + 1], shift[#shift + 1], cutoff[#cutoff + 1] = matrix, offset, { reach * source.radius * scales[1] }
  end
  local identity, in_place = mc.eye(3, on_device), (source.centre - target.centre):totable()
  add(identity:totable(), in_place, NEAR)
  add(identity:totable(), in_place, WIDE)
  add((identity * scales[1]):totable(), { 0, 0, 0 }, WIDE)
  local turns = target.axes:matmul(mc.array(quarter_turns(), on_device)):matmul(source.axes:transpose())
  for _, turn in ipairs((turns * scales[1]):totable()) do add(turn, { 0, 0, 0 }, WIDE) end
  for _, motion in ipairs(vote(source, target, scales, VOTERS)) do add(motion.linear, motion.shift, NEAR) end
  return {
    linear = mc.array(linear, on_device), shift = mc.array(shift, on_device), cutoff = mc.array(cutoff, on_device),
  }
end

---@param surface mc.align.Surface
---@param points mc.Array (k, n, 3), less its centre
---@param reach number
---@return mc.Array # (k): 0 where all the points lie on it, and 1 where none is within reach
local function misfit_on(surface, points, reach)
  local distances = surface.tree:closest((points + surface.centre):eval(), { max = reach })
  return ((distances / reach):minimum(1) ^ 2):mean(2)
end

---@param motions mc.align.Motions
---@param source mc.align.Surface
---@param target mc.align.Surface
---@param count integer of points to judge by
---@param scale number? the likeliest, if it is free
---@return mc.Array # (k)
local function misfits(motions, source, target, count, scale)
  local linear, shift = motions.linear, motions.shift:unsqueeze(2)
  local moved = refine.apply(linear, source.points:slice({ 1, count })) + shift
  local misfit = misfit_on(target, moved, FIT * source.radius * (scale or 1))
  local scales = linear:slice({}, 1):length()
  if scale then -- whatever shrinks far enough fits, so the target has to fit as well
    local back = refine.apply(linear:inverse(), target.points:slice({ 1, count }) - shift)
    misfit = (misfit + misfit_on(source, back, FIT * source.radius)) / 2
    misfit = misfit + (scales / scale):log():abs():gt(math.log(MOST_RESCALING))
  end
  -- Of the motions that fit a symmetric shape, the least turn wins.
  return misfit + (3 - linear:trace() / scales) * (0.02 * misfit:min() + 1e-5)
end

---@param motions mc.align.Motions
---@param misfit mc.Array
---@param source_radius number
---@param radius number the same, scaled
---@param count integer at most
---@return mc.align.Motions # the best that differ from each other
local function keep_best(motions, misfit, source_radius, radius, count)
  local places = mc.concat({ motions.linear * source_radius, motions.shift:unsqueeze(2) }, 2):reshape({ #misfit, 12 })
  local apart = (places:unsqueeze(2) - places):abs():max(3):totable()
  local misfit_of, kept = misfit:totable(), {}
  for _, n in ipairs(misfit:argsort():totable()) do
    local is_new = #kept < count and misfit_of[n] <= misfit_of[kept[1] or n] + BEHIND
    for _, other in ipairs(kept) do is_new = is_new and apart[n][other] > ALIKE * radius end
    if is_new then kept[#kept + 1] = n end
  end
  return { linear = motions.linear:take(kept), shift = motions.shift:take(kept), cutoff = motions.cutoff:take(kept) }
end

---@param source mc.align.Surface
---@param target mc.align.Surface
---@param is_scaled boolean
---@return mc.Array linear
---@return mc.Array shift
local function find_motion(source, target, is_scaled)
  local scales = { 1 }
  if is_scaled then
    for n, factor in ipairs(SCALE_GUESSES) do scales[n] = factor * target.radius / source.radius end
  end
  local motions, radius = guess(source, target, scales), source.radius * scales[1]
  for _, stage in ipairs(STAGES) do
    refine.run(motions, source.points:slice({ 1, stage.points }), target, radius, is_scaled, stage.rounds)
    local misfit = misfits(motions, source, target, 2 * stage.points, is_scaled and scales[1] or nil)
    motions = keep_best(motions, misfit, source.radius, radius, stage.kept)
    motions.cutoff = motions.cutoff:maximum(2 * FIT * radius) -- further points may show what these did not
  end
  refine.run(motions, source.points, target, radius, is_scaled, LAST_ROUNDS)
  local linear = motions.linear[1]
  return linear, motions.shift[1] + target.centre - linear:matvec(source.centre)
end

local OPTIONS = check.names("scale")

local api = {}

---The rigid motion that lays `a` on `b`, for `a:transform`. The meshes may lie anywhere, be noisy, and overlap only in
---part. With `scale`, the motion also scales evenly. `b` is first converted to the frame and unit of `a`.
---@param a mc.Mesh
---@param b mc.Mesh
---@param options? { scale?: boolean }
---@return mc.Array matrix 4x4 float64
function api.align(a, b, options)
  local is_scaled = check.flag(NAME, "scale", check.options(NAME, options, OPTIONS).scale)
  a, b = pair(NAME, a, b)
  local source, target = sample(a), sample(b)
  local linear, shift
  if is_scaled or source.radius <= 1.02 * target.radius then
    linear, shift = find_motion(source, target, is_scaled)
  else -- more of the smaller surface's points have a counterpart
    linear, shift = find_motion(target, source, false)
    linear = linear:transpose()
    shift = -linear:matvec(shift)
  end
  local matrix = mc.eye(4, { device = linear.device })
  matrix:block(1, 1, 3, 4):assign(mc.concat({ linear, shift:unsqueeze(2) }, 2))
  return matrix
end

return { api = api }
