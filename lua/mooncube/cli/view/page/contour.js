// Where a plane cuts the parts of a model. It cuts the mesh itself, so every clean-up shows in the slices.
import { dot } from "./vectors.js";

// For each vertex, 1 if it lies above the plane.
function sidesOf(vertices, normal, base) {
  const sides = new Uint8Array(vertices.length / 3), x = normal[0], y = normal[1], z = normal[2];
  for (let vertex = 0, at = 0; at < vertices.length; vertex++, at += 3) {
    sides[vertex] = vertices[at] * x + vertices[at + 1] * y + vertices[at + 2] * z > base ? 1 : 0;
  }
  return sides;
}

// The offsets among the faces of a part's triangles that have corners on both sides.
function crossingsOf(faces, sides, part) {
  const crossings = [];
  for (let at = 3 * part.firstTriangle, end = at + 3 * part.triangles; at < end; at += 3) {
    const above = sides[faces[at]] + sides[faces[at + 1]] + sides[faces[at + 2]];
    if (above === 1 || above === 2) crossings.push(at);
  }
  return crossings;
}

// Each edge that the plane cuts is known by its ends, the lower first. A triangle leads from one such edge to another.
function linksOf(faces, sides, crossings) {
  const links = new Map();
  for (const at of crossings) {
    let rising, falling;
    for (let corner = 0; corner < 3; corner++) {
      const from = faces[at + corner], to = faces[at + ((corner + 1) % 3)];
      if (sides[from] < sides[to]) rising = from * sides.length + to;
      if (sides[from] > sides[to]) falling = to * sides.length + from;
    }
    links.set(rising, falling);
  }
  return links;
}

// Gives a Path2D for each part, in the plane's coordinates: from `origin`, to the right and down.
export function contoursOf({ vertices, faces, parts }, { origin, normal, right, up }) {
  const sides = sidesOf(vertices, normal, dot(origin, normal));
  const along = (direction, vertex) => (vertices[3 * vertex] - origin[0]) * direction[0] +
    (vertices[3 * vertex + 1] - origin[1]) * direction[1] + (vertices[3 * vertex + 2] - origin[2]) * direction[2];
  const trace = (path, verb, edge) => {
    const below = Math.floor(edge / sides.length), above = edge - below * sides.length;
    const share = along(normal, below) / (along(normal, below) - along(normal, above)), rest = 1 - share;
    path[verb](rest * along(right, below) + share * along(right, above),
      -rest * along(up, below) - share * along(up, above));
  };
  return new Map(parts.map((part) => {
    const links = linksOf(faces, sides, crossingsOf(faces, sides, part)), path = new Path2D();
    for (let edge of links.keys()) {
      trace(path, "moveTo", edge);
      while (links.has(edge)) {
        const next = links.get(edge);
        links.delete(edge);
        trace(path, "lineTo", next);
        edge = next;
      }
    }
    return [part, path];
  }));
}
