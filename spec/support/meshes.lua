-- Meshes with known measures, and plain readers of mesh files.
local ffi = require "ffi"
local json = require "dkjson"

local meshes = {}

-- The corner of the unit cube at the origin, facing out: volume 1/6.
function meshes.tetrahedron()
  return { { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }, { { 1, 3, 2 }, { 1, 2, 4 }, { 1, 4, 3 }, { 2, 3, 4 } }
end

-- A closed ring of `around` by `across` vertices, with radii 3 and 1, facing out.
function meshes.torus(around, across)
  local vertices, faces = {}, {}
  local function at(i, j) return i % around * across + j % across + 1 end
  for i = 0, around - 1 do
    for j = 0, across - 1 do
      local u, v = 2 * math.pi * i / around, 2 * math.pi * j / across
      vertices[at(i, j)] = { (3 + math.cos(v)) * math.cos(u), (3 + math.cos(v)) * math.sin(u), math.sin(v) }
      faces[#faces + 1] = { at(i, j), at(i + 1, j), at(i + 1, j + 1) }
      faces[#faces + 1] = { at(i, j), at(i + 1, j + 1), at(i, j + 1) }
    end
  end
  return vertices, faces
end

local function triple(bytes, offset, c_type)
  assert(offset + 12 <= #bytes, "the file is too short")
  local numbers = ffi.new(c_type)
  ffi.copy(numbers, bytes:sub(offset + 1, offset + 12), 12)
  return { numbers[0], numbers[1], numbers[2] }
end

-- Gives { header, vertices, normals, faces }, the faces numbered from 0.
function meshes.read_ply(bytes)
  local header = assert(bytes:match("^ply\nformat binary_little_endian 1%.0\n.-end_header\n"))
  local ply = { header = header, vertices = {}, faces = {}, normals = header:find("property float nx") and {} }
  local offset = #header
  for i = 1, tonumber(header:match("element vertex (%d+)")) do
    ply.vertices[i], offset = triple(bytes, offset, "float[3]"), offset + 12
    if ply.normals then ply.normals[i], offset = triple(bytes, offset, "float[3]"), offset + 12 end
  end
  for i = 1, tonumber(header:match("element face (%d+)")) do
    assert(bytes:byte(offset + 1) == 3, "a face is not a triangle")
    ply.faces[i], offset = triple(bytes, offset + 1, "int32_t[3]"), offset + 13
  end
  assert(offset == #bytes, "the file is too long")
  return ply
end

-- Gives { header, normals, triangles }, each triangle three positions.
function meshes.read_stl(bytes)
  local stl = { header = bytes:sub(1, 80), normals = {}, triangles = {} }
  local count = triple(bytes:sub(73, 84), 0, "uint32_t[3]")[3]
  assert(#bytes == 84 + 50 * count, "the size does not match the count")
  for i = 1, count do
    local offset = 84 + 50 * (i - 1)
    stl.normals[i], stl.triangles[i] = triple(bytes, offset, "float[3]"), {}
    for corner = 1, 3 do stl.triangles[i][corner] = triple(bytes, offset + 12 * corner, "float[3]") end
    assert(bytes:sub(offset + 49, offset + 50) == "\0\0", "an attribute count is not zero")
  end
  return stl
end

-- Gives the JSON as a table, and the chunk after it.
function meshes.read_glb(bytes)
  local words = ffi.cast("const uint32_t *", bytes)
  assert(bytes:sub(1, 4) == "glTF" and words[1] == 2 and words[2] == #bytes, "the header is wrong")
  assert(words[3] % 4 == 0 and bytes:sub(17, 20) == "JSON", "the first chunk is wrong")
  return assert(json.decode(bytes:sub(21, 20 + words[3]))), bytes:sub(21 + words[3])
end

-- Where the vertices lie in the scene.
function meshes.glb_positions(bytes)
  local gltf, chunk = meshes.read_glb(bytes)
  local accessor = gltf.accessors[gltf.meshes[1].primitives[1].attributes.POSITION + 1]
  local m = gltf.nodes[1].matrix or { 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1 }
  assert(#m == 16 and m[4] == 0 and m[8] == 0 and m[12] == 0 and m[16] == 1, "the matrix is not affine")
  local positions = {}
  for n = 1, accessor.count do
    local p = triple(chunk, 8 + (n - 1) * gltf.bufferViews[accessor.bufferView + 1].byteStride, "float[3]")
    positions[n] = {}
    for i = 1, 3 do positions[n][i] = m[i] * p[1] + m[4 + i] * p[2] + m[8 + i] * p[3] + m[12 + i] end
  end
  return positions
end

return meshes
