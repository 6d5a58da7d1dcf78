-- Meshes as plain Lua tables, and facts about them worked out without the library.
local ffi = require "ffi"

local topology = {}

local POINTERS = { float32 = "const float *", int32 = "const int32_t *", int64 = "const int64_t *" }

local function triples(array, shift)
  local bytes, rows = array:tobytes(), {}
  local data = ffi.cast(POINTERS[array.dtype], bytes)
  for row = 0, array.shape[1] - 1 do
    local a, b, c = data[3 * row] + shift, data[3 * row + 1] + shift, data[3 * row + 2] + shift
    rows[row + 1] = { tonumber(a), tonumber(b), tonumber(c) }
  end
  assert(#bytes == #rows * 3 * (array.dtype == "int64" and 8 or 4)) -- and keeps `bytes` alive
  return rows
end

-- Faces come numbered from 1, whatever `index_base` the mesh was made with.
function topology.read(mesh, index_base)
  return {
    vertices = triples(mesh.vertices, 0),
    faces = triples(mesh.faces, 1 - (index_base or 1)),
    normals = mesh.normals and triples(mesh.normals, 0),
  }
end

function topology.counts(mesh) return { mesh.vertices.shape[1], mesh.faces.shape[1] } end

-- The name of the first array in which two meshes differ by so much as a bit, or nil.
function topology.difference(a, b)
  for _, name in ipairs({ "vertices", "faces", "normals" }) do
    if (a[name] and a[name]:tobytes()) ~= (b[name] and b[name]:tobytes()) then return name end
  end
end

function topology.dot(a, b) return a[1] * b[1] + a[2] * b[2] + a[3] * b[3] end

function topology.cross(a, b)
  return { a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1] }
end

local function minus(a, b) return { a[1] - b[1], a[2] - b[2], a[3] - b[3] } end

-- Points to the side from which the face is counter-clockwise; its length is twice the area.
function topology.face_normal(plain, face)
  local a, b, c = plain.vertices[face[1]], plain.vertices[face[2]], plain.vertices[face[3]]
  return topology.cross(minus(b, a), minus(c, a))
end

-- The whole area and the least of one face.
function topology.area(plain)
  local total, least = 0, math.huge
  for _, face in ipairs(plain.faces) do
    local normal = topology.face_normal(plain, face)
    local area = math.sqrt(topology.dot(normal, normal)) / 2
    total, least = total + area, math.min(least, area)
  end
  return total, least
end

function topology.signed_volume(plain)
  local total = 0
  for _, face in ipairs(plain.faces) do
    total = total + topology.dot(plain.vertices[face[1]], topology.face_normal(plain, face)) / 6
  end
  return total
end

function topology.bounds(plain)
  local low, high = { math.huge, math.huge, math.huge }, { -math.huge, -math.huge, -math.huge }
  for _, vertex in ipairs(plain.vertices) do
    for axis = 1, 3 do
      low[axis], high[axis] = math.min(low[axis], vertex[axis]), math.max(high[axis], vertex[axis])
    end
  end
  return { low, high }
end

-- Why the mesh is not a closed, oriented manifold, or nil. It is one when the faces at each vertex form a single
-- ring, which also has every edge used twice, in opposite directions.
function topology.manifold_defect(plain)
  local rings, sizes = {}, {}
  for vertex = 1, #plain.vertices do rings[vertex], sizes[vertex] = {}, 0 end
  for _, face in ipairs(plain.faces) do
    for corner = 1, 3 do
      local vertex, from, to = face[corner], face[corner % 3 + 1], face[(corner + 1) % 3 + 1]
      if rings[vertex][from] then return ("the edge from %d to %d is used twice"):format(vertex, from) end
      rings[vertex][from], sizes[vertex] = to, sizes[vertex] + 1
    end
  end
  for vertex, ring in ipairs(rings) do
    if sizes[vertex] < 3 then return ("vertex %d has %d faces"):format(vertex, sizes[vertex]) end
    local start = next(ring)
    local at = start
    for walked = 1, sizes[vertex] do
      at = ring[at]
      if not at then return ("there is a hole at vertex %d"):format(vertex) end
      if (at == start) ~= (walked == sizes[vertex]) then return ("vertex %d has several fans"):format(vertex) end
    end
  end
end

local function position_key(vertex) return ("%a %a %a"):format(vertex[1] + 0, vertex[2] + 0, vertex[3] + 0) end

-- Joins the vertices that lie at the same position.
function topology.weld(plain)
  local welded, numbers = { vertices = {}, faces = {} }, {}
  for index, face in ipairs(plain.faces) do
    welded.faces[index] = {}
    for corner = 1, 3 do
      local vertex = plain.vertices[face[corner]]
      local key = position_key(vertex)
      if not numbers[key] then
        table.insert(welded.vertices, vertex)
        numbers[key] = #welded.vertices
      end
      welded.faces[index][corner] = numbers[key]
    end
  end
  return welded
end

-- The oriented triangles by exact position, as one text that does not depend on any numbering.
function topology.triangle_set(plain)
  local keys, lines = {}, {}
  for index, vertex in ipairs(plain.vertices) do keys[index] = position_key(vertex) end
  for index, face in ipairs(plain.faces) do
    local a, b, c = keys[face[1]], keys[face[2]], keys[face[3]]
    while a > b or a > c do a, b, c = b, c, a end
    lines[index] = a .. ", " .. b .. ", " .. c
  end
  table.sort(lines)
  return table.concat(lines, "\n")
end

return topology
