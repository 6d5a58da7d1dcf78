// Where a plane cuts the parts of a model. It cuts the mesh itself, so every clean-up shows in the slices.
import { dot } from "./vectors.js";

// Each edge that the plane cuts is known by its ends, the lower first. A triangle leads from one such edge to another.
function linksOf(faces, heights, part) {
  const links = new Map(), count = heights.length;
  for (let at = 3 * part.firstTriangle, end = at + 3 * part.triangles; at < end; at += 3) {
    const isAbove = heights[faces[at]] > 0;
    if (heights[faces[at + 1]] > 0 === isAbove && heights[faces[at + 2]] > 0 === isAbove) continue;
    let rising, falling;
    for (let corner = 0; corner < 3; corner++) {
      const from = faces[at + corner], to = faces[at + ((corner + 1) % 3)];
      if (heights[from] <= 0 && heights[to] > 0) rising = from * count + to;
      if (heights[from] > 0 && heights[to] <= 0) falling = to * count + from;
    }
    links.set(rising, falling);
  }
  return links;
}

// Gives a Path2D for each part, in the plane's coordinates: from `origin`, to the right and down.
export function contoursOf({ vertices, faces, parts }, { origin, normal, right, up }) {
  const heights = new Float32Array(vertices.length / 3), [x, y, z] = normal, base = dot(origin, normal);
  for (let vertex = 0, at = 0; at < vertices.length; vertex++, at += 3) {
    heights[vertex] = vertices[at] * x + vertices[at + 1] * y + vertices[at + 2] * z - base;
  }
  const pointOn = (edge) => {
    const below = Math.floor(edge / heights.length), above = edge % heights.length;
    const share = heights[below] / (heights[below] - heights[above]);
    const point = origin.map((start, axis) =>
      (1 - share) * vertices[3 * below + axis] + share * vertices[3 * above + axis] - start);
    return [dot(point, right), -dot(point, up)];
  };
  return new Map(parts.map((part) => {
    const links = linksOf(faces, heights, part), path = new Path2D();
    for (let edge of links.keys()) {
      path.moveTo(...pointOn(edge));
      while (links.has(edge)) {
        const next = links.get(edge);
        links.delete(edge);
        path.lineTo(...pointOn(next));
        edge = next;
      }
    }
    return [part, path];
  }));
}
