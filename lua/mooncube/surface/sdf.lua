---Signed distances to simple solids, and ways to combine them. The same code runs on arrays and numbers, and is
---compiled into kernels. Its forms keep bounds over a box tight, so that meshing can prune them.
local check = require "mooncube.core.check"
local elementwise = require "mooncube.array.elementwise"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local intrinsic = require "mooncube.array.intrinsic"
local mc = require "mooncube.core.public"

local in_kernels, is_array, ops = intrinsic.in_kernels, handle.is_array, elementwise.functions
local abs, maximum, minimum, relu, sqrt, where = ops.abs, ops.maximum, ops.minimum, ops.relu, ops.sqrt, ops.where

---A list of x, y and z, which are numbers or arrays that broadcast; or an array of shape (..., 3).
---@alias mc.Point mc.Array|(number|mc.Array)[]

local sdf = {}

---@param operation string
---@param what string
---@param value any
---@return any
local function real(operation, what, value)
  if not is_array(value) then return check.number(operation, what, value) end
  local dtype = value.dtype
  if dtype == "float32" or dtype == "float64" then return value end
  return (value:astype(dtype == "float16" and "float32" or "float64"))
end
in_kernels[real] = function(operation, what, value)
  if type(value) == "cdata" and value.ndim == 0 then return value:item() end
  if type(value) ~= "number" then errors.raise(operation, "%s must be a number, got %s", what, errors.show(value)) end
  return value
end

---@param operation string
---@param what string
---@param value any
---@return any
local function extent(operation, what, value)
  value = real(operation, what, value)
  if type(value) == "number" and (value < 0 or value ~= value) then
    errors.raise(operation, "%s must be 0 or more, got %s", what, value)
  end
  return value
end
in_kernels[extent] = in_kernels[real]

---Whether a term can be left out. A kernel leaves out none, as it may take a gradient through the number.
---@param value any
---@param number number
---@return boolean
local function is_just(value, number) return type(value) == "number" and value == number end
in_kernels[is_just] = function() return false end

---@param operation string
---@param what string
---@param p any
---@return any x
---@return any y
---@return any z
local function coordinates(operation, what, p)
  local x, y, z = intrinsic.coordinates(operation, p)
  return real(operation, what, x), real(operation, what, y), real(operation, what, z)
end

---@param operation string
---@param what string
---@param value any one extent for all axes, or three
---@return any x
---@return any y
---@return any z
local function extents(operation, what, value)
  local x, y, z = value, value, value
  if type(value) == "table" or type(value) == "cdata" and value.ndim > 0 then
    x, y, z = intrinsic.coordinates(operation, value)
  end
  return extent(operation, what, x), extent(operation, what, y), extent(operation, what, z)
end

---@param a any
---@param b any
---@return any
local function minus(a, b)
  if is_just(b, 0) then return a end
  return a - b
end

---@param a any
---@param b any
---@return any
local function plus(a, b)
  if is_just(a, 0) then return b end
  if is_just(b, 0) then return a end
  return a + b
end

---@param a any
---@param factor any
---@return any
local function times(a, factor)
  if is_just(factor, 0) then return 0 end
  if is_just(factor, 1) then return a end
  return a * factor
end

---@param operation string
---@param p any
---@param centre any
---@return any x
---@return any y
---@return any z
local function centred(operation, p, centre)
  local x, y, z = coordinates(operation, "a coordinate", p)
  if type(centre) == "nil" then return x, y, z end
  local cx, cy, cz = coordinates(operation, "a coordinate of the centre", centre)
  return minus(x, cx), minus(y, cy), minus(z, cz)
end

---The relu changes no value, but stops the root's infinite slope at 0.
---@param square any
---@return any
local function root(square) return (sqrt(relu(square))) end

---@param value any
---@return any # 0 for 0
local function inverse(value) return (where(value, 1 / value, 0)) end

---@param operation string
---@param p any
---@param from any
---@param to any
---@return any square of the distance from the line through both ends
---@return any beyond how far the point lies past the nearer end, along that line
local function beside_segment(operation, p, from, to)
  local x, y, z = coordinates(operation, "a coordinate", p)
  local ax, ay, az = coordinates(operation, "a coordinate of an end", from)
  local bx, by, bz = coordinates(operation, "a coordinate of an end", to)
  local u, v, w = bx - ax, by - ay, bz - az
  local length = root(u * u + v * v + w * w)
  local divisor = where(length, length, 1)
  u, v, w = u / divisor, v / divisor, where(length, w / divisor, 1)
  x, y, z = minus(x, (ax + bx) / 2), minus(y, (ay + by) / 2), minus(z, (az + bz) / 2)
  -- A cross product names each coordinate once in a component, where taking off the projection would name it twice.
  local i, j, k = plus(times(y, w), times(z, -v)), plus(times(z, u), times(x, -w)), plus(times(x, v), times(y, -u))
  local along = plus(plus(times(x, u), times(y, v)), times(z, w))
  return plus(plus(i * i, j * j), k * k), abs(along) - length / 2
end

---The exact distance to a ball.
---@param p mc.Point
---@param radius number|mc.Array
---@param centre? mc.Point the origin by default
---@return any
function sdf.sphere(p, radius, centre)
  radius = extent("sphere", "the radius", radius)
  local x, y, z = centred("sphere", p, centre)
  return root(x * x + y * y + z * z) - radius
end

---The exact distance to a box whose edges run along the axes.
---@param p mc.Point
---@param size number|mc.Point the lengths of its edges: one for a cube, or three
---@param centre? mc.Point the origin by default
---@return any
function sdf.box(p, size, centre)
  local x, y, z = centred("box", p, centre)
  local width, depth, height = extents("box", "the size", size)
  x, y, z = abs(x) - width / 2, abs(y) - depth / 2, abs(z) - height / 2
  local i, j, k = relu(x), relu(y), relu(z)
  -- At a tie the second operand has the gradient, so a point on a face has that face's normal.
  return root(i * i + j * j + k * k) + minimum(0, maximum(maximum(x, y), z))
end

---The exact distance to a cylinder with flat ends.
---@param p mc.Point
---@param from mc.Point the centre of one end
---@param to mc.Point that of the other
---@param radius number|mc.Array
---@return any
function sdf.cylinder(p, from, to, radius)
  local square, beyond = beside_segment("cylinder", p, from, to)
  local outward = root(square) - extent("cylinder", "the radius", radius)
  local i, j = relu(outward), relu(beyond)
  return root(i * i + j * j) + minimum(0, maximum(outward, beyond))
end

---The exact distance to a beam with round ends: all that lies within `radius` of a segment.
---@param p mc.Point
---@param from mc.Point
---@param to mc.Point
---@param radius number|mc.Array
---@return any
function sdf.capsule(p, from, to, radius)
  local square, beyond = beside_segment("capsule", p, from, to)
  beyond = relu(beyond)
  return root(square + beyond * beyond) - extent("capsule", "the radius", radius)
end

---The exact distance to a ring around the z axis.
---@param p mc.Point
---@param radius number|mc.Array of the circle that runs through the middle of its tube
---@param tube_radius number|mc.Array
---@param centre? mc.Point the origin by default
---@return any
function sdf.torus(p, radius, tube_radius, centre)
  local x, y, z = centred("torus", p, centre)
  local outward = root(x * x + y * y) - extent("torus", "the radius", radius)
  return root(outward * outward + z * z) - extent("torus", "the tube's radius", tube_radius)
end

---The exact distance to a plane, behind which everything is solid.
---@param p mc.Point
---@param normal mc.Point points out of the solid, and has any length but 0
---@param offset? number|mc.Array how far the plane lies from the origin, along the normal; 0 by default
---@return any
function sdf.plane(p, normal, offset)
  local x, y, z = coordinates("plane", "a coordinate", p)
  local u, v, w = coordinates("plane", "a coordinate of the normal", normal)
  local length = sqrt(u * u + v * v + w * w)
  if is_just(length, 0) then errors.raise("plane", "the normal has no length") end
  local height = plus(plus(times(x, u / length), times(y, v / length)), times(z, w / length))
  if type(offset) == "nil" then offset = 0 end
  return height - real("plane", "the offset", offset)
end

---A wall that has the surface of a solid in its middle.
---@param distance number|mc.Array
---@param thickness number|mc.Array
---@return any
function sdf.shell(distance, thickness)
  return abs(real("shell", "the distance", distance)) - extent("shell", "the thickness", thickness) / 2
end

---Roughly the distance to a gyroid that fills all space: a wall of that thickness, or with none, all on one side of it.
---@param p mc.Point
---@param period number|mc.Array the side of the cube that repeats
---@param thickness? number|mc.Array
---@return any
function sdf.gyroid(p, period, thickness)
  local x, y, z = coordinates("gyroid", "a coordinate", p)
  if is_just(period, 0) then errors.raise("gyroid", "the period must be above 0") end
  local rate = 2 * math.pi / extent("gyroid", "the period", period)
  x, y, z = x * rate, y * rate, z * rate
  local waves = mc.sin(x) * mc.cos(y) + mc.sin(y) * mc.cos(z) + mc.sin(z) * mc.cos(x)
  local distance = waves * (1 / (1.5 * rate)) -- on the surface, their slope is from sqrt(2) to sqrt(3)
  if type(thickness) == "nil" then return distance end
  return abs(distance) - extent("gyroid", "the thickness", thickness) / 2
end

---@param operation string
---@param radius any
---@return any
local function blend_radius(operation, radius)
  if is_array(radius) and radius.size ~= 1 then
    errors.raise(operation, "it takes two solids and one blend radius, but that is an %s", handle.show(radius))
  end
  return (extent(operation, "the blend radius", radius))
end
in_kernels[blend_radius] = function(operation, radius) return real(operation, "the blend radius", radius) end

---The minimum, or with a `sign` of -1 the maximum, joined by a parabola where the two differ by less than `radius`.
---`far` never wins the inner choice within the blend. It is there so that bounds show where the blend loses the outer
---one, and pruning drops it. The order of operands gives each solid half the gradient where they tie.
---@param operation string
---@param sign integer
---@param a any
---@param b any
---@param radius any
---@return any
local function combine(operation, sign, a, b, radius)
  local pick, other, precedes = minimum, maximum, ops.lt
  if sign < 0 then pick, other, precedes = maximum, minimum, ops.gt end
  a, b = real(operation, "a distance", a), real(operation, "a distance", b)
  local near = pick(a, b)
  if type(radius) == "nil" or is_just(radius, 0) then return near end
  radius = blend_radius(operation, radius)
  local far = other(b, a) - sign * radius
  local overlap = where(precedes(far, near), near - far, 0)
  return (pick(other(near - overlap * overlap * (sign / 4 * inverse(radius)), far), near))
end

---What lies in either solid.
---@param a number|mc.Array
---@param b number|mc.Array
---@param blend? number|mc.Array the radius of a fillet where they meet
---@return any
function sdf.union(a, b, blend) return (combine("union", 1, a, b, blend)) end

---What lies in both solids.
---@param a number|mc.Array
---@param b number|mc.Array
---@param blend? number|mc.Array the radius that rounds the edge where they meet
---@return any
function sdf.intersect(a, b, blend) return (combine("intersect", -1, a, b, blend)) end

---What lies in `a`, but not in `b`.
---@param a number|mc.Array
---@param b number|mc.Array
---@param blend? number|mc.Array the radius that rounds the edge of the cut
---@return any
function sdf.subtract(a, b, blend) return (combine("subtract", -1, a, -real("subtract", "a distance", b), blend)) end

---@param count any
local function check_count(count)
  if type(count) == "number" and count ~= math.huge then check.integer("repeated", "the count", count, 1) end
end
in_kernels[check_count] = function() end

---@param x any
---@param period any
---@param count any
---@return any
local function fold(x, period, count)
  check_count(count)
  if is_just(period, 0) then return x end
  local copy = ops.rint(x * inverse(period))
  if type(count) ~= "nil" then copy = ops.clamp(copy, 0, count - 1) end
  return x - copy * period
end

---The point as the nearest copy of the origin sees it, so that a solid around the origin repeats on a grid. The solid
---must fit within half a period of the origin.
---@param p mc.Point
---@param period number|mc.Point from one copy to the next: one for all axes, or three, where 0 leaves an axis alone
---@param count? integer|integer[] copies along each axis, from the origin on; by default they go on both ways for ever
---@return any point a list for a list, and else an array
function sdf.repeated(p, period, count)
  local x, y, z = coordinates("repeated", "a coordinate", p)
  local u, v, w = extents("repeated", "the period", period)
  local i, j, k
  if type(count) ~= "nil" then i, j, k = extents("repeated", "the count", count) end
  x, y, z = fold(x, u, i), fold(y, v, j), fold(z, w, k)
  if type(p) == "table" and type(p[1]) ~= "table" then return { x, y, z } end
  return (mc.vec(x, y, z))
end

for _, fn in pairs(sdf) do in_kernels[fn] = fn end

return { api = { sdf = sdf } }
