-- What a tree must answer, by trying every item in plain Lua. An item is a list of one point, of a box's low and high
-- corners, or of a triangle's three.
local brute_force = {}

local function minus(a, b) return { a[1] - b[1], a[2] - b[2], a[3] - b[3] } end
local function dot(a, b) return a[1] * b[1] + a[2] * b[2] + a[3] * b[3] end
local function cross(a, b)
  return { a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1] }
end
local function along(a, t, d) return { a[1] + t * d[1], a[2] + t * d[2], a[3] + t * d[3] } end
local function between(a, b) return math.sqrt(dot(minus(a, b), minus(a, b))) end
brute_force.along, brute_force.between, brute_force.minus = along, between, minus

local function to_segment(p, a, b)
  local edge = minus(b, a)
  local share = dot(edge, edge) > 0 and dot(minus(p, a), edge) / dot(edge, edge) or 0
  return between(p, along(a, math.max(0, math.min(1, share)), edge))
end

-- Where a line meets a triangle's plane, by Cramer's rule, if that is in the triangle.
local function pierce(origin, direction, a, b, c)
  local first, second, offset = minus(b, a), minus(c, a), minus(origin, a)
  local volume = dot(first, cross(direction, second))
  local u, v = dot(offset, cross(direction, second)), dot(direction, cross(offset, first))
  local sign = volume < 0 and -1 or 1
  if volume == 0 or sign * u < 0 or sign * v < 0 or sign * (u + v) > sign * volume then return nil end
  return dot(second, cross(offset, first)) / volume, u / volume, v / volume
end

function brute_force.distance(p, item)
  local a, b, c = unpack(item)
  if not c then
    local nearest = {}
    for axis = 1, 3 do nearest[axis] = math.max(a[axis], math.min((b or a)[axis], p[axis])) end
    return between(p, nearest)
  end
  local normal = cross(minus(b, a), minus(c, a))
  local t = pierce(p, normal, a, b, c)
  local to_face = t and math.abs(t) * math.sqrt(dot(normal, normal)) or math.huge
  return math.min(to_face, to_segment(p, a, b), to_segment(p, b, c), to_segment(p, c, a))
end

-- The least t from `min` on, or infinity.
function brute_force.time(origin, direction, min, item)
  if #item == 3 then
    local t = pierce(origin, direction, unpack(item))
    return t and t >= min and t or math.huge
  end
  local enters, leaves = min, math.huge
  for axis = 1, 3 do
    local low, high, speed = item[1][axis] - origin[axis], item[2][axis] - origin[axis], direction[axis]
    if speed == 0 and (low > 0 or high < 0) then return math.huge end
    if speed ~= 0 then
      enters = math.max(enters, math.min(low / speed, high / speed))
      leaves = math.min(leaves, math.max(low / speed, high / speed))
    end
  end
  return enters <= leaves and enters or math.huge
end

-- The least measure, and the first item that has it; infinity and 0 if there is none.
function brute_force.least(items, measure)
  local least, index = math.huge, 0
  for n, item in ipairs(items) do
    local own = measure(item)
    if own < least then least, index = own, n end
  end
  return least, index
end

function brute_force.touches(item, low, high)
  for axis = 1, 3 do
    local a, b, c = item[1][axis], (item[2] or item[1])[axis], (item[3] or item[1])[axis]
    if math.min(a, b, c) > high[axis] or math.max(a, b, c) < low[axis] then return false end
  end
  return true
end

return brute_force
