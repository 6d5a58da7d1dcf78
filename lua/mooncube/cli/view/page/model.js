// A model: the vertices and faces of all its parts together, and where each part's lie among them.
import { readPacket } from "./packet.js";

const PLAIN_COLOR = [176, 200, 228];

function boundsOf(vertices) {
  const low = [Infinity, Infinity, Infinity];
  const high = [-Infinity, -Infinity, -Infinity];
  for (let axis = 0; axis < 3; axis++) {
    let least = Infinity, most = -Infinity;
    for (let at = axis; at < vertices.length; at += 3) {
      if (vertices[at] < least) least = vertices[at];
      if (vertices[at] > most) most = vertices[at];
    }
    low[axis] = least;
    high[axis] = most;
  }
  return { low, high };
}

export function readModel(buffer) {
  const { header: model, take } = readPacket(buffer);
  let vertexCount = 0, triangleCount = 0;
  for (const part of model.parts) {
    Object.assign(part, { firstVertex: vertexCount, firstTriangle: triangleCount, color: part.color || PLAIN_COLOR });
    vertexCount += part.vertices;
    triangleCount += part.triangles;
  }
  model.vertices = take(Float32Array, 3 * vertexCount);
  model.faces = take(Uint32Array, 3 * triangleCount);
  for (const part of model.parts) {
    part.colors = part.has_colors ? take(Uint8Array, 3 * part.vertices) : null;
    part.bounds = boundsOf(model.vertices.subarray(3 * part.firstVertex, 3 * (part.firstVertex + part.vertices)));
  }
  return model;
}

// The box around these parts, or null if they are empty.
export function commonBounds(parts) {
  const pick = (end, choose, start) =>
    [0, 1, 2].map((axis) => parts.reduce((best, part) => choose(best, part.bounds[end][axis]), start));
  const low = pick("low", Math.min, Infinity), high = pick("high", Math.max, -Infinity);
  return low[0] <= high[0] ? { low, high } : null;
}

export function farthestFrom([x, y, z], model, parts) {
  let most = 0;
  for (const part of parts) {
    for (let at = 3 * part.firstVertex, end = at + 3 * part.vertices, v = model.vertices; at < end; at += 3) {
      most = Math.max(most, (v[at] - x) ** 2 + (v[at + 1] - y) ** 2 + (v[at + 2] - z) ** 2);
    }
  }
  return Math.sqrt(most);
}

// Calls `visit` with the offsets of each triangle's corners, and its normal, whose length is twice its area.
function eachTriangle({ vertices: v, faces }, visit) {
  for (let at = 0; at < faces.length; at += 3) {
    const a = 3 * faces[at], b = 3 * faces[at + 1], c = 3 * faces[at + 2];
    const ux = v[b] - v[a], uy = v[b + 1] - v[a + 1], uz = v[b + 2] - v[a + 2];
    const wx = v[c] - v[a], wy = v[c + 1] - v[a + 1], wz = v[c + 2] - v[a + 2];
    visit(a, b, c, uy * wz - uz * wy, uz * wx - ux * wz, ux * wy - uy * wx);
  }
}

const SHARP_COSINE = Math.cos((35 * Math.PI) / 180);

// Unit normals in signed bytes, four to a vertex. A mesh from a file may have sharp edges: a vertex on one gets no
// normal, and the shader then takes the triangle's.
export function normalsOf(model) {
  const sums = new Float32Array(model.vertices.length);
  const add = (at, x, y, z) => {
    sums[at] += x;
    sums[at + 1] += y;
    sums[at + 2] += z;
  };
  eachTriangle(model, (a, b, c, x, y, z) => {
    add(a, x, y, z);
    add(b, x, y, z);
    add(c, x, y, z);
  });
  const normals = new Int8Array((sums.length / 3) * 4);
  for (let from = 0, to = 0; from < sums.length; from += 3, to += 4) {
    const scale = 127 / Math.sqrt(sums[from] ** 2 + sums[from + 1] ** 2 + sums[from + 2] ** 2);
    for (let axis = 0; axis < 3; axis++) normals[to + axis] = sums[from + axis] * scale;
  }
  const dropIfSharp = (corner, x, y, z, least) => {
    const at = (corner / 3) * 4;
    if (normals[at] * x + normals[at + 1] * y + normals[at + 2] * z < least) normals.fill(0, at, at + 3);
  };
  if (model.is_from_file) {
    eachTriangle(model, (a, b, c, x, y, z) => {
      const least = 127 * SHARP_COSINE * Math.sqrt(x * x + y * y + z * z);
      dropIfSharp(a, x, y, z, least);
      dropIfSharp(b, x, y, z, least);
      dropIfSharp(c, x, y, z, least);
    });
  }
  return normals;
}
