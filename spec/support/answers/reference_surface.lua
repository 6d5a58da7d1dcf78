-- Marching cubes the slow, plain way: no case table, no bit tricks. Each cell's contours are traced from the face
-- rule, and a mesh from the library is then held against them.
local fields = require "spec.support.fields"
local topology = require "spec.support.answers.topology"

local cross, dot = topology.cross, topology.dot

local reference = {}

local IDENTITY = { { 1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 }, { 0, 0, 0, 1 } }

-- The corners of each cube face, counter-clockwise seen from outside the cube.
local CUBE_FACES = {
  { { 0, 0, 0 }, { 0, 0, 1 }, { 0, 1, 1 }, { 0, 1, 0 } },
  { { 1, 0, 0 }, { 1, 1, 0 }, { 1, 1, 1 }, { 1, 0, 1 } },
  { { 0, 0, 0 }, { 1, 0, 0 }, { 1, 0, 1 }, { 0, 0, 1 } },
  { { 0, 1, 0 }, { 0, 1, 1 }, { 1, 1, 1 }, { 1, 1, 0 } },
  { { 0, 0, 0 }, { 0, 1, 0 }, { 1, 1, 0 }, { 1, 0, 0 } },
  { { 0, 0, 1 }, { 1, 0, 1 }, { 1, 1, 1 }, { 0, 1, 1 } },
}

local function moved(point, axis, distance)
  local result = { point[1], point[2], point[3] }
  result[axis] = result[axis] + distance
  return result
end

local function largest(v) return math.max(math.abs(v[1]), math.abs(v[2]), math.abs(v[3])) end

local function to_world(affine, point)
  local world = {}
  for row = 1, 3 do world[row] = dot(affine[row], point) + affine[row][4] end
  return world
end

-- The inverse of the 3x3 part, and its determinant.
local function invert(affine)
  local columns = { cross(affine[2], affine[3]), cross(affine[3], affine[1]), cross(affine[1], affine[2]) }
  local determinant, inverse = dot(affine[1], columns[1]), {}
  for row = 1, 3 do
    inverse[row] = { columns[1][row] / determinant, columns[2][row] / determinant, columns[3][row] / determinant }
  end
  return inverse, determinant
end

local function float32_step(x) return 2 ^ (math.max(select(2, math.frexp(x)), -125) - 24) end

function reference.default_margin(affine, from, to)
  local inverse, steps, margin = invert(affine), { 0, 0, 0 }, 1 / 1024
  for _, point in ipairs({ from, to }) do
    for j, x in ipairs(to_world(affine, point)) do steps[j] = math.max(steps[j], x == 0 and 0 or float32_step(x)) end
  end
  for _, row in ipairs(inverse) do
    margin = math.max(margin, 2 * dot({ math.abs(row[1]), math.abs(row[2]), math.abs(row[3]) }, steps))
  end
  return margin
end

local Surface = {}
Surface.__index = Surface

-- nil for a sample that is NaN, masked out or beyond the border.
function Surface:value(x, y, z)
  local value = self.field.at(x, y, z)
  if value ~= value or (self.mask and self.mask.at(x, y, z) == 0) then return nil end
  return value
end

function Surface:is_inside(x, y, z)
  local value = self:value(x, y, z)
  return value ~= nil and (value >= self.level) ~= self.below
end

-- A sixteenth of a finite sample, so that no difference overflows; else nil.
function Surface:scaled(point)
  local value = self:value(point[1], point[2], point[3])
  return value and math.abs(value) < math.huge and value / 16 or nil
end

function Surface:edge_key(start, axis)
  local shape = self.field.shape
  return (((start[1] + 1) * (shape[2] + 2) + start[2] + 1) * (shape[3] + 2) + start[3] + 1) * 3 + axis
end

-- The one record of the edge between two corners of a cell.
function Surface:edge(cell, from, to)
  local start, axis = {}, nil
  for i = 1, 3 do
    start[i] = cell[i] + math.min(from[i], to[i])
    if from[i] ~= to[i] then axis = i end
  end
  local key = self:edge_key(start, axis)
  if not self.edges[key] then
    self.edges[key], self.vertex_count = { start = start, axis = axis }, self.vertex_count + 1
  end
  return self.edges[key]
end

-- On each cube face a segment cuts off every run of inside corners, so two across a diagonal stay apart.
function Surface:trace(cell)
  local function inside(corner) return self:is_inside(cell[1] + corner[1], cell[2] + corner[2], cell[3] + corner[3]) end
  local following = {}
  for _, face in ipairs(CUBE_FACES) do
    for first = 1, 4 do
      local before = face[(first + 2) % 4 + 1]
      if inside(face[first]) and not inside(before) then
        local last = first
        while inside(face[last % 4 + 1]) do last = last % 4 + 1 end
        local enters, leaves = self:edge(cell, before, face[first]), self:edge(cell, face[last], face[last % 4 + 1])
        if self.mirrored then enters, leaves = leaves, enters end
        following[enters] = leaves
      end
    end
  end
  while next(following) do
    local loop, edge = { cell = cell }, next(following)
    while following[edge] do
      loop[#loop + 1] = edge
      edge, following[loop[#loop]] = following[edge], nil
    end
    table.insert(self.loops, loop)
    self.face_count = self.face_count + #loop - 2
  end
end

function Surface:is_cut(x, y, z)
  local inside = 0
  for corner = 0, 7 do
    local i, j, k = x + corner % 2, y + math.floor(corner / 2) % 2, z + math.floor(corner / 4)
    if not self.closed and not self:value(i, j, k) then return false end
    if self:is_inside(i, j, k) then inside = inside + 1 end
  end
  return inside > 0 and inside < 8
end

function Surface:crossing(edge)
  local a, b = self:scaled(edge.start), self:scaled(moved(edge.start, edge.axis, 1))
  if not (a and b) then return 0.5 end
  local margin = self.margin or reference.default_margin(self.affine, edge.start, moved(edge.start, edge.axis, 1))
  return math.min(math.max((a - self.level / 16) / (a - b), margin), 1 - margin)
end

function Surface:gradient(point)
  local gradient, here = {}, self:scaled(point)
  for axis = 1, 3 do
    local before, after = self:scaled(moved(point, axis, -1)), self:scaled(moved(point, axis, 1))
    gradient[axis] = ((after or here) - (before or here)) / (before and after and 2 or 1)
  end
  return gradient
end

-- The outward unit normal, or nil where rounding decides it.
function Surface:normal(edge)
  local start, axis = edge.start, edge.axis
  local finish = moved(start, axis, 1)
  local a, b, outward = self:scaled(start), self:scaled(finish), { 0, 0, 0 }
  if a and b then
    local t, at_start, at_finish = self:crossing(edge), self:gradient(start), self:gradient(finish)
    for i = 1, 3 do outward[i] = (1 - t) * at_start[i] + t * at_finish[i] end
    local noise = 1e-9 * math.max(math.abs(at_start[axis]), math.abs(at_finish[axis]))
    if math.abs(outward[axis]) < noise then return nil end
    if outward[axis] == 0 or (outward[axis] > 0) ~= (b > a) then outward[axis] = b - a end
    if largest(outward) < 1e-9 * math.max(largest(at_start), largest(at_finish)) then return nil end
    local scale = largest(outward) * (self.below and 1 or -1)
    for i = 1, 3 do outward[i] = outward[i] / scale end
  else
    outward[axis] = self:is_inside(unpack(start)) and 1 or -1
  end
  local normal, inverse = {}, self.inverse
  for i = 1, 3 do normal[i] = dot({ inverse[1][i], inverse[2][i], inverse[3][i] }, outward) end
  local length = math.sqrt(dot(normal, normal))
  return { normal[1] / length, normal[2] / length, normal[3] / length }
end

-- `options` are those of mc.marching_cubes, with `mask` a field, and the `affine`.
function reference.extract(field, level, options)
  local affine = options.affine or IDENTITY
  local inverse, determinant = invert(affine)
  local surface = setmetatable({
    field = field,
    level = fields.round(level, field.dtype),
    below = options.inside == "below",
    closed = options.closed,
    mask = options.mask,
    margin = options.margin,
    affine = affine,
    inverse = inverse,
    mirrored = determinant < 0,
    edges = {},
    loops = {},
    vertex_count = 0,
    face_count = 0,
  }, Surface)
  for x = -1, field.shape[1] - 1 do
    for y = -1, field.shape[2] - 1 do
      for z = -1, field.shape[3] - 1 do
        if surface:is_cut(x, y, z) then surface:trace({ x, y, z }) end
      end
    end
  end
  return surface
end

local function show(v) return ("(%.9g, %.9g, %.9g)"):format(v[1], v[2], v[3]) end

local function fail(format, ...) error(format:format(...), 0) end

-- The crossed edge that a vertex lies on: its axis is the one along which the vertex is off the grid.
function Surface:edge_under(vertex)
  local affine, point, start, axis, farthest = self.affine, {}, {}, 1, -1
  local offset = { vertex[1] - affine[1][4], vertex[2] - affine[2][4], vertex[3] - affine[3][4] }
  for i = 1, 3 do
    point[i] = dot(self.inverse[i], offset)
    start[i] = math.floor(point[i] + 0.5)
    if math.abs(point[i] - start[i]) > farthest then axis, farthest = i, math.abs(point[i] - start[i]) end
  end
  start[axis] = math.floor(point[axis])
  return self.edges[self:edge_key(start, axis)] or fail("the vertex at offset %s is on no crossed edge", show(point))
end

function Surface:check_vertex(edge, vertex, normal)
  local expected = to_world(self.affine, moved(edge.start, edge.axis, self:crossing(edge)))
  for i = 1, 3 do
    local near = math.abs(vertex[i] - expected[i]) <= math.abs(expected[i]) * 2 ^ -24 + 1e-11 -- one rounding
    if not near then fail("the vertex %s should be %s", show(vertex), show(expected)) end
  end
  if not normal then return end
  local unit = math.abs(dot(normal, normal) - 1) < 1e-6
  if not unit then fail("the normal %s at %s is not of unit length", show(normal), show(vertex)) end
  local direction = self:normal(edge)
  if direction and (dot(normal, direction) < 0 or largest(cross(normal, direction)) > 1e-5) then
    fail("the normal %s at %s should be %s", show(normal), show(vertex), show(direction))
  end
end

local function share_a_cube_face(a, b)
  for axis = 1, 3 do
    if axis ~= a.axis and axis ~= b.axis and a.start[axis] == b.start[axis] then return true end
  end
  return false
end

local function is_fan(loop, apex, numbers, third)
  for step = 1, #loop - 2 do
    local b, c = loop[(apex + step - 1) % #loop + 1], loop[(apex + step) % #loop + 1]
    if step > 1 and share_a_cube_face(loop[apex], b) then return false end
    if third[numbers[loop[apex]]][numbers[b]] ~= numbers[c] then return false end
  end
  return true
end

-- Raises unless `plain` (from topology.read) is this surface. With a margin of 0 a position does not tell its
-- edge, so `locators` are then the same vertices from a call with a wider margin.
function Surface:check(plain, locators)
  if #plain.vertices ~= self.vertex_count or #plain.faces ~= self.face_count then
    local format = "%d vertices and %d faces should be %d and %d"
    fail(format, #plain.vertices, #plain.faces, self.vertex_count, self.face_count)
  end
  local numbers, third = {}, {}
  for number, vertex in ipairs(plain.vertices) do
    local edge = self:edge_under(locators and locators[number] or vertex)
    if numbers[edge] then fail("two vertices lie on the edge of %s", show(vertex)) end
    numbers[edge], third[number] = number, {}
    self:check_vertex(edge, vertex, plain.normals and plain.normals[number])
  end
  for _, face in ipairs(plain.faces) do
    local a, b, c = unpack(face)
    if not (third[a] and third[b] and third[c]) then fail("the face %s names no vertex", show(face)) end
    third[a][b], third[b][c], third[c][a] = c, a, b
  end
  for _, loop in ipairs(self.loops) do
    local filled = false
    for apex = 1, #loop do filled = filled or is_fan(loop, apex, numbers, third) end
    if not filled then fail("no fan fills the contour of %d edges in the cell at %s", #loop, show(loop.cell)) end
  end
end

return reference
