---Guesses how a part of one surface lies on another, by letting pairs of patches vote: Drost, Ulrich, Navab and Ilic,
---Model Globally, Match Locally (2010). The length and the three angles of a pair do not change when it moves, so a
---pair of the source proposes a motion for each pair of the target that is like it.
local ffi = require "ffi"

local acos, atan2, floor, max, min, pi, sqrt = math.acos, math.atan2, math.floor, math.max, math.min, math.pi, math.sqrt

local MOST_SOURCE_PATCHES, MOST_TARGET_PATCHES = 300, 600
local ANGLES, TURNS, LENGTHS = 12, 30, 48 -- the bins of a half turn, of a whole one, and of length
local MOST_ALIKE = 1500 -- a commoner kind of pair, as on a plane, says little and costs much
local LEAST_COSINE = 0.3 -- between the normals of a patch, so that both sides of a thin wall get their own

---@class mc.align.Patch
---@field centre number[]
---@field axes number[][] two tangents and the normal

---@param a number[]
---@param b number[]
---@return number
local function dot(a, b) return a[1] * b[1] + a[2] * b[2] + a[3] * b[3] end

---@param normal number[] of any length but 0
---@return number[][]
local function axes_about(normal)
  local length = sqrt(dot(normal, normal))
  local x, y, z = normal[1] / length, normal[2] / length, normal[3] / length
  local u = math.abs(x) > 0.5 and { -y, x, 0 } or { 0, -z, y }
  length = sqrt(dot(u, u))
  u = { u[1] / length, u[2] / length, u[3] / length }
  return { u, { y * u[3] - z * u[2], z * u[1] - x * u[3], x * u[2] - y * u[1] }, { x, y, z } }
end

---Averages the points in each cell of a grid, which also takes the noise out of their normals.
---@param points number[][]
---@param normals number[][]
---@param side number
---@return mc.align.Patch[]
local function patches_of(points, normals, side)
  local cells, sums = {}, {}
  for n, point in ipairs(points) do
    local key = (floor(point[1] / side) * 4096 + floor(point[2] / side)) * 4096 + floor(point[3] / side)
    local normal, sum = normals[n], cells[key]
    while sum and dot(sum.normal, normal) < LEAST_COSINE * sqrt(dot(sum.normal, sum.normal)) do sum = sum.next end
    if not sum then
      sum = { point = { 0, 0, 0 }, normal = { 0, 0, 0 }, count = 0, next = cells[key] }
      cells[key], sums[#sums + 1] = sum, sum
    end
    sum.count = sum.count + 1
    for k = 1, 3 do sum.point[k], sum.normal[k] = sum.point[k] + point[k], sum.normal[k] + normal[k] end
  end
  local patches = {}
  for _, sum in ipairs(sums) do
    local count, point = sum.count, sum.point
    if count >= #points / #sums / 2 and dot(sum.normal, sum.normal) > 0 then
      patches[#patches + 1] =
        { centre = { point[1] / count, point[2] / count, point[3] / count }, axes = axes_about(sum.normal) }
    end
  end
  return patches
end

---@param cosine number
---@return integer
local function angle_bin(cosine) return floor(acos(max(-1, min(1, cosine))) * ((ANGLES - 1) / pi) + 0.5) end

---@param first mc.align.Patch
---@param second mc.align.Patch
---@param side number the width of a bin of length
---@return integer kind 0 for a pair that is too short or too long
---@return number bearing of the second about the first's normal, in bins
local function describe_pair(first, second, side)
  local from, to, axes, normal = first.centre, second.centre, first.axes, second.axes[3]
  local step = { to[1] - from[1], to[2] - from[2], to[3] - from[3] }
  local length = sqrt(dot(step, step))
  local kind = floor(length / side)
  if kind < 1 or kind >= LENGTHS then return 0, 0 end
  kind = (kind * ANGLES + angle_bin(dot(step, axes[3]) / length)) * ANGLES + angle_bin(dot(step, normal) / length)
  return kind * ANGLES + angle_bin(dot(axes[3], normal)),
    atan2(dot(step, axes[2]), dot(step, axes[1])) * (TURNS / (2 * pi))
end

---All pairs, as a linked list for each kind. Entry 0 ends a list.
---@param patches mc.align.Patch[]
---@param side number
---@return { sizes: any, heads: any, entries: any }
local function index_pairs(patches, side)
  local kinds, count = LENGTHS * ANGLES ^ 3, 0
  local sizes, heads = ffi.new("int32_t[?]", kinds), ffi.new("int32_t[?]", kinds)
  local entries = ffi.new("float[?][3]", #patches * #patches + 1) -- the first patch, the bearing and the next entry
  for n, first in ipairs(patches) do
    for other = 1, #patches do
      local kind, bearing = describe_pair(first, patches[other], side)
      if kind > 0 then
        count = count + 1
        entries[count][0], entries[count][1], entries[count][2] = n, bearing, heads[kind]
        heads[kind], sizes[kind] = count, sizes[kind] + 1
      end
    end
  end
  return { sizes = sizes, heads = heads, entries = entries }
end

---@param first mc.align.Patch
---@param source mc.align.Patch[]
---@param side number
---@param target mc.align.Patch[]
---@param index { sizes: any, heads: any, entries: any }
---@return mc.align.Patch match the patch of the target on which most of the pairs of `first` would lay it
---@return number turn about its normal
local function elect(first, source, side, target, index)
  local votes, entries, winner = ffi.new("int32_t[?]", (#target + 1) * TURNS), index.entries, TURNS
  for _, second in ipairs(source) do
    local kind, bearing = describe_pair(first, second, side)
    local entry = index.sizes[kind] <= MOST_ALIKE and index.heads[kind] or 0
    while entry > 0 do
      local choice = entries[entry][0] * TURNS + floor(entries[entry][1] - bearing + 0.5) % TURNS
      votes[choice], entry = votes[choice] + 1, entries[entry][2]
    end
  end
  for choice = TURNS, (#target + 1) * TURNS - 1 do
    if votes[choice] > votes[winner] then winner = choice end
  end
  return target[floor(winner / TURNS)], winner % TURNS * (2 * pi / TURNS)
end

---@param from mc.align.Patch
---@param to mc.align.Patch
---@param turn number
---@param scale number
---@return { linear: number[][], shift: number[] }
local function motion_between(from, to, turn, scale)
  local cosine, sine, linear, shift = math.cos(turn), math.sin(turn), {}, {}
  for row = 1, 3 do
    local u, v, normal = to.axes[1][row], to.axes[2][row], to.axes[3][row]
    u, v = cosine * u + sine * v, cosine * v - sine * u
    linear[row] = {}
    for k = 1, 3 do linear[row][k] = scale * (u * from.axes[1][k] + v * from.axes[2][k] + normal * from.axes[3][k]) end
    shift[row] = to.centre[row] - dot(linear[row], from.centre)
  end
  return { linear = linear, shift = shift }
end

---Motions that may lay the source's points on the target's.
---@param source mc.align.Surface
---@param target mc.align.Surface
---@param scales number[] to try, the likeliest first
---@param count integer of motions for each scale
---@return { linear: number[][], shift: number[] }[]
return function(source, target, scales, count)
  local source_points, source_normals = source.points:totable(), source.normals:totable()
  local target_points, target_normals = target.points:totable(), target.normals:totable()
  local side = min(source.radius * scales[1], target.radius) / 6
  local from, to
  repeat
    side = side * 1.2
    from = patches_of(source_points, source_normals, side / scales[1])
    to = patches_of(target_points, target_normals, side)
  until #from <= MOST_SOURCE_PATCHES and #to <= MOST_TARGET_PATCHES
  if #to == 0 then return {} end

  local index, motions = index_pairs(to, side), {}
  for _, scale in ipairs(scales) do
    for n = 1, min(count, #from) do -- the points came in random order, and so did the patches
      local match, turn = elect(from[n], from, side / scale, to, index)
      motions[#motions + 1] = motion_between(from[n], match, turn, scale)
    end
  end
  return motions
end
