-- Meshes whose insides are known, and winding numbers by brute force.
local mc = require "mooncube"
local meshes = require "spec.support.meshes"

local solids = {}

local BOX_FACES = {
  { 1, 2, 4 }, { 1, 4, 3 }, { 5, 7, 8 }, { 5, 8, 6 }, { 1, 5, 6 }, { 1, 6, 2 },
  { 3, 4, 8 }, { 3, 8, 7 }, { 1, 3, 7 }, { 1, 7, 5 }, { 2, 6, 8 }, { 2, 8, 4 },
}

-- Its last two triangles are its top.
function solids.box(low, high, device)
  local vertices = {}
  for _, x in ipairs({ low[1], high[1] }) do
    for _, y in ipairs({ low[2], high[2] }) do
      for _, z in ipairs({ low[3], high[3] }) do vertices[#vertices + 1] = { x, y, z } end
    end
  end
  return mc.mesh(mc.array(vertices, { device = device }), BOX_FACES)
end

function solids.cube(device) return solids.box({ 0, 0, 0 }, { 1, 1, 1 }, device) end

function solids.torus(around, across, device)
  local vertices, faces = meshes.torus(around, across)
  return mc.mesh(mc.array(vertices, { device = device }), faces)
end

function solids.with_faces(mesh, faces) return mc.mesh(mesh.vertices, faces) end

function solids.inside_out(mesh) return solids.with_faces(mesh, mesh.faces:flip(2)) end

-- Three vertices of its own for each triangle.
function solids.unwelded(mesh)
  local numbers = mc.arange(1, mesh.faces.size, 1, { device = mesh.faces.device })
  return mc.mesh(mesh.vertices:take(mesh.faces:flatten()), numbers:reshape(mesh.faces.shape))
end

-- The points of a volume's samples, as (x, y, z, 3) float64.
function solids.points_of(volume)
  local axes, coordinates = {}, {}
  for axis, extent in ipairs(volume.shape) do
    axes[axis] = mc.arange(0, extent - 1, 1, { device = volume.data.device })
  end
  local i, j, k = mc.meshgrid(unpack(axes))
  for axis = 1, 3 do
    local row = volume.affine[axis]
    coordinates[axis] = i * row[1] + j * row[2] + k * row[3] + row[4]
  end
  return mc.stack(coordinates, 4):eval()
end

-- The sum of the triangles' solid angles (Van Oosterom and Strackee, 1983), for each of a list of points.
function solids.windings(mesh, points)
  local triangles, windings = mesh.vertices:take(mesh.faces):totable(), {}
  for n, p in ipairs(points) do
    local sum = 0
    for _, t in ipairs(triangles) do
      local ax, ay, az = t[1][1] - p[1], t[1][2] - p[2], t[1][3] - p[3]
      local bx, by, bz = t[2][1] - p[1], t[2][2] - p[2], t[2][3] - p[3]
      local cx, cy, cz = t[3][1] - p[1], t[3][2] - p[2], t[3][3] - p[3]
      local a, b = math.sqrt(ax * ax + ay * ay + az * az), math.sqrt(bx * bx + by * by + bz * bz)
      local c = math.sqrt(cx * cx + cy * cy + cz * cz)
      sum = sum + math.atan2(ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx),
        a * b * c + (ax * bx + ay * by + az * bz) * c + (bx * cx + by * cy + bz * cz) * a
        + (cx * ax + cy * ay + cz * az) * b)
    end
    windings[n] = sum / (2 * math.pi)
  end
  return windings
end

return solids
