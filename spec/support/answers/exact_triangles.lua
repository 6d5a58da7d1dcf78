-- Whether a triangle is flat and whether two cross, by separating axes and whole numbers. The library does neither.
--
-- Each test runs first on rounded numbers, where a sign counts only if it is far from 0 and the answer can only be no.
local big_integer = require "spec.support.answers.big_integer"
local topology = require "spec.support.answers.topology"

local cross, dot = topology.cross, topology.dot

local exact = {}

local function minus(a, b) return { a[1] - b[1], a[2] - b[2], a[3] - b[3] } end

local function size(a) return math.abs(a[1]) + math.abs(a[2]) + math.abs(a[3]) end

local function clear_sign(a, b)
  local product, doubt = dot(a, b), 1e-12 * size(a) * size(b)
  return product > doubt and 1 or product < -doubt and -1 or 0
end

local function exact_sign(a, b) return big_integer.sign(dot(a, b)) end

-- The same shape in whole numbers. Lua's own are exact for products of four coordinates that are this small.
local SMALL = 2 ^ 9

local function as_integers(points)
  local step, largest = math.huge, 0
  for _, point in ipairs(points) do
    for _, value in ipairs(point) do
      if value ~= 0 then
        step = math.min(step, 2 ^ select(2, math.frexp(value)))
        while value % step ~= 0 do step = step / 2 end
        largest = math.max(largest, math.abs(value))
      end
    end
  end
  local convert, scaled = largest / step <= SMALL and tonumber or big_integer.of, {}
  for n, p in ipairs(points) do scaled[n] = { convert(p[1] / step), convert(p[2] / step), convert(p[3] / step) } end
  return scaled
end

-- Whether the vectors all point along the axis, or all against it.
local function separates(axis, vectors, sign)
  local first = sign(axis, vectors[1])
  if first == 0 then return false end
  for n = 2, #vectors do
    if sign(axis, vectors[n]) ~= first then return false end
  end
  return true
end

-- The triangles are points 1 to 3 and 4 to 6. They are apart if their difference, a convex body, misses the origin.
local function strangers_are_apart(p, sign)
  local gaps, a, b = {}, {}, {}
  for i = 1, 3 do
    a[i], b[i] = minus(p[i % 3 + 1], p[i]), minus(p[i % 3 + 4], p[i + 3])
    for j = 4, 6 do gaps[#gaps + 1] = minus(p[j], p[i]) end
  end
  a[4], b[4] = cross(a[1], a[2]), cross(b[1], b[2])
  if separates(a[4], gaps, sign) or separates(b[4], gaps, sign) then return true end
  for i = 1, 3 do
    if separates(cross(a[4], a[i]), gaps, sign) or separates(cross(b[4], b[i]), gaps, sign) then return true end
    for j = 1, 3 do
      if separates(cross(a[i], b[j]), gaps, sign) then return true end
    end
  end
  return false
end

-- Points 1 and 4 are one. No ray leaves it in both triangles if the hull of these four vectors misses the origin. The
-- way to the hull's nearest face, edge or corner then shows that.
local function corners_are_apart(p, sign)
  local hull = { minus(p[2], p[1]), minus(p[3], p[1]), minus(p[1], p[5]), minus(p[1], p[6]) }
  for i = 1, 4 do
    for j = i + 1, 4 do
      local edge = minus(hull[j], hull[i])
      for k = j + 1, 4 do
        if separates(cross(edge, minus(hull[k], hull[i])), hull, sign) then return true end
      end
      if separates(cross(cross(hull[i], edge), edge), hull, sign) then return true end
    end
    if separates(hull[i], hull, sign) then return true end
  end
  return false
end

-- Points 1 and 2 are also 4 and 5. The hinge is open if the wings leave one plane, or go opposite ways in it.
local function hinge_is_open(p, sign)
  local hinge, wing, other_wing = minus(p[2], p[1]), minus(p[3], p[1]), minus(p[6], p[1])
  local normal, other_normal = cross(hinge, wing), cross(hinge, other_wing)
  if sign == clear_sign then -- rounding spoils the normal of a thin wing
    local thickness = math.min(size(normal) / size(wing), size(other_normal) / size(other_wing)) / size(hinge)
    if thickness < 1e-2 then return false end
  end
  return sign(normal, other_wing) ~= 0 or sign(normal, other_normal) < 0
end

local ARE_APART = { [0] = strangers_are_apart, corners_are_apart, hinge_is_open, function() return false end }

-- Two faces, neither of them flat, cross if they have more in common than the vertex or edge that both name.
function exact.cross(vertices, face, other)
  local ours, theirs, shared = { unpack(face) }, { unpack(other) }, 0
  for i = 1, 3 do
    for j = shared + 1, 3 do
      if ours[i] == theirs[j] then
        shared = shared + 1
        ours[i], ours[shared], theirs[j], theirs[shared] = ours[shared], ours[i], theirs[shared], theirs[j]
        break
      end
    end
  end
  local points = {}
  for n = 1, 3 do points[n], points[n + 3] = vertices[ours[n]], vertices[theirs[n]] end
  return not (ARE_APART[shared](points, clear_sign) or ARE_APART[shared](as_integers(points), exact_sign))
end

function exact.is_flat(vertices, face)
  local p = { vertices[face[1]], vertices[face[2]], vertices[face[3]] }
  local u, v = minus(p[2], p[1]), minus(p[3], p[1])
  if size(cross(u, v)) > 1e-12 * size(u) * size(v) then return false end
  p = as_integers(p)
  local normal = cross(minus(p[2], p[1]), minus(p[3], p[1]))
  return exact_sign(normal, normal) == 0
end

return exact
