-- Judges a mesh by brute force, with no code of the library. A thousand triangles take some tens of milliseconds.
local exact = require "spec.support.answers.exact_triangles"
local topology = require "spec.support.answers.topology"

local judge = {}

local function sorted_keys(set)
  local keys = {}
  for key in pairs(set) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function find(parents, member)
  while parents[member] do
    parents[member] = parents[parents[member]] or parents[member]
    member = parents[member]
  end
  return member
end

local function join(parents, a, b)
  a, b = find(parents, a), find(parents, b)
  if a ~= b then parents[math.max(a, b)] = math.min(a, b) end
end

-- Counts the faults of edges and vertices. A face that names a vertex twice has no edges. Gives the border's vertices.
local function survey_edges(plain, verdict, faces_of)
  local edges, links, face_count, vertex_count, edge_count, on_border = {}, {}, 0, 0, 0, {}
  for number, face in ipairs(plain.faces) do
    if face[1] ~= face[2] and face[2] ~= face[3] and face[3] ~= face[1] then
      face_count = face_count + 1
      for corner = 1, 3 do
        local from, to, third = face[corner], face[corner % 3 + 1], face[(corner + 1) % 3 + 1]
        local key = math.min(from, to) * 2 ^ 26 + math.max(from, to)
        edges[key] = edges[key] or { from = from, to = to, balance = 0 }
        edges[key].balance = edges[key].balance + (from < to and 1 or -1)
        table.insert(edges[key], number)
        links[from] = links[from] or { parents = {} }
        join(links[from].parents, to, third)
        table.insert(links[from], { number, to })
      end
    end
  end
  for _, edge in pairs(edges) do
    local fault = #edge == 1 and "boundary_edges" or #edge > 2 and "branching_edges"
      or edge.balance ~= 0 and "flipped_edges"
    edge_count = edge_count + 1
    if #edge == 1 then on_border[edge.from], on_border[edge.to] = true, true end
    if fault then
      verdict[fault] = verdict[fault] + 1
      for _, number in ipairs(edge) do faces_of[fault][number] = true end
    end
  end
  for _, link in pairs(links) do
    local fans = {}
    for _, side in ipairs(link) do fans[find(link.parents, side[2])] = true end
    vertex_count = vertex_count + 1
    if next(fans, (next(fans))) then
      verdict.pinches = verdict.pinches + 1
      for _, side in ipairs(link) do faces_of.pinches[side[1]] = true end
    end
  end
  local is_simple = face_count == #plain.faces and verdict.branching_edges == 0
  verdict.closed = is_simple and verdict.boundary_edges == 0 and verdict.flipped_edges == 0
  verdict.manifold = is_simple and verdict.pinches == 0
  verdict.euler = vertex_count - edge_count + face_count
  return on_border
end

-- Vertices of the border that lie at one place are a seam, and not a place where two surfaces touch.
local function with_seams_sewn(plain, on_border)
  local at, faces = {}, {}
  for number, face in ipairs(plain.faces) do
    faces[number] = { unpack(face) }
    for corner, vertex in ipairs(face) do
      if on_border[vertex] then
        local p = plain.vertices[vertex]
        local key = ("%a %a %a"):format(p[1] == 0 and 0 or p[1], p[2] == 0 and 0 or p[2], p[3] == 0 and 0 or p[3])
        at[key] = at[key] or vertex
        faces[number][corner] = at[key]
      end
    end
  end
  return faces
end

local function box_of(plain, faces)
  local corners = {}
  for _, face in ipairs(faces) do
    for corner = 1, 3 do corners[#corners + 1] = plain.vertices[face[corner]] end
  end
  return topology.bounds({ vertices = corners })
end

local function boxes_touch(a, b)
  return a[1][1] <= b[2][1] and b[1][1] <= a[2][1] and a[1][2] <= b[2][2] and b[1][2] <= a[2][2]
    and a[1][3] <= b[2][3] and b[1][3] <= a[2][3]
end

-- Each face meets the earlier ones in the cells of a grid that its box touches.
local function find_crossings(plain, faces, faces_of)
  local all, side = box_of(plain, faces), math.ceil((#faces / 2) ^ (1 / 3))
  local function cell(box, corner, axis)
    local extent = all[2][axis] - all[1][axis]
    return extent > 0 and math.min(side - 1, math.floor((box[corner][axis] - all[1][axis]) / extent * side)) or 0
  end
  local cells, boxes, last_met, crosses = {}, {}, {}, faces_of.crossings
  local function enter(number, others)
    for _, other in ipairs(others) do
      if last_met[other] ~= number and boxes_touch(boxes[number], boxes[other]) then
        last_met[other] = number
        if not (crosses[number] and crosses[other]) and exact.cross(plain.vertices, faces[number], faces[other]) then
          crosses[number], crosses[other] = true, true
        end
      end
    end
    others[#others + 1] = number
    return others
  end
  for number, face in ipairs(faces) do
    local box = box_of(plain, { face })
    boxes[number] = box
    if exact.is_flat(plain.vertices, face) then
      faces_of.degenerate[number] = true
    else
      for x = cell(box, 1, 1), cell(box, 2, 1) do
        for y = cell(box, 1, 2), cell(box, 2, 2) do
          for z = cell(box, 1, 3), cell(box, 2, 3) do
            local key = (x * side + y) * side + z + 1
            cells[key] = enter(number, cells[key] or {})
          end
        end
      end
    end
  end
end

local function pieces_of(plain)
  local parents, by_root, pieces = {}, {}, {}
  for _, face in ipairs(plain.faces) do
    join(parents, face[1], face[2])
    join(parents, face[1], face[3])
  end
  for number, face in ipairs(plain.faces) do
    local root = find(parents, face[1])
    if not by_root[root] then
      by_root[root] = { numbers = {} }
      table.insert(pieces, by_root[root])
    end
    table.insert(by_root[root], face)
    table.insert(by_root[root].numbers, number)
  end
  return pieces
end

-- Six times the piece's volume, and how often it winds around `point`, by the solid angles of its faces.
local function seen_from(point, plain, piece)
  local volume, angle, dot = 0, 0, topology.dot
  local function towards(vertex)
    local p = plain.vertices[vertex]
    local step = { p[1] - point[1], p[2] - point[2], p[3] - point[3] }
    return step, math.sqrt(dot(step, step))
  end
  for _, face in ipairs(piece) do
    local a, la = towards(face[1])
    local b, lb = towards(face[2])
    local c, lc = towards(face[3])
    local determinant = dot(a, topology.cross(b, c))
    volume = volume + determinant
    angle = angle + math.atan2(determinant, la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb)
  end
  return volume, angle / (2 * math.pi)
end

-- A piece that lies inside an odd number of others is a cavity, and must face inwards.
local function survey_nesting(plain, pieces, verdict, faces_of)
  for _, piece in ipairs(pieces) do piece.box = box_of(plain, piece) end
  for _, piece in ipairs(pieces) do
    local point, is_cavity = plain.vertices[piece[1][1]], false
    for _, other in ipairs(pieces) do
      if other ~= piece and boxes_touch({ point, point }, other.box) then
        is_cavity = is_cavity ~= (math.abs((select(2, seen_from(point, plain, other)))) > 0.5)
      end
    end
    if is_cavity then verdict.cavities = verdict.cavities + 1 end
    if seen_from(point, plain, piece) * (is_cavity and -1 or 1) <= 0 then
      verdict.inverted_pieces = verdict.inverted_pieces + 1
      for _, number in ipairs(piece.numbers) do faces_of.inverted_pieces[number] = true end
    end
  end
end

judge.FAULTS = { "boundary_edges", "branching_edges", "flipped_edges", "pinches", "inverted_pieces", "crossings",
  "degenerate" }

-- Takes a mesh, or plain tables as topology.read gives them. The verdict has printable, closed, manifold, outward,
-- pieces, cavities, euler and, for a closed manifold, the genus of all pieces together. For each of judge.FAULTS it has
-- a count, and in `faces` their numbers. Where pieces cross, outward and cavities mean nothing.
function judge.verdict(mesh)
  local plain = getmetatable(mesh) and topology.read(mesh, mesh.index_base) or mesh
  local verdict, faces_of, pieces = { cavities = 0, faces = {} }, {}, pieces_of(plain)
  for _, fault in ipairs(judge.FAULTS) do verdict[fault], faces_of[fault] = 0, {} end
  find_crossings(plain, with_seams_sewn(plain, survey_edges(plain, verdict, faces_of)), faces_of)
  if verdict.closed then survey_nesting(plain, pieces, verdict, faces_of) end
  for fault, set in pairs(faces_of) do verdict.faces[fault] = sorted_keys(set) end
  verdict.pieces, verdict.crossings, verdict.degenerate = #pieces, #verdict.faces.crossings, #verdict.faces.degenerate
  verdict.outward = verdict.closed and verdict.inverted_pieces == 0
  verdict.genus = verdict.closed and verdict.manifold and #pieces - verdict.euler / 2 or nil
  verdict.printable = #pieces > 0 and verdict.outward and verdict.manifold
    and verdict.crossings + verdict.degenerate == 0
  return verdict
end

-- Raises, with what is wrong, unless the mesh is printable. Gives the verdict.
function judge.assert_printable(mesh, context)
  local verdict, faults = judge.verdict(mesh), {}
  if verdict.printable then return verdict end
  for _, fault in ipairs(judge.FAULTS) do
    local first = verdict.faces[fault][1]
    if first then faults[#faults + 1] = ("%d %s (face %d)"):format(verdict[fault], fault, first) end
  end
  local reason = faults[1] and table.concat(faults, ", ") or "it is empty"
  error(("%s is not printable: %s"):format(context or "the mesh", reason), 2)
end

return judge
