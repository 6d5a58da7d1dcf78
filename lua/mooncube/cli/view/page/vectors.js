export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

export const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

export const moved = (point, direction, distance) => point.map((value, axis) => value + distance * direction[axis]);

export const minus = (a, b) => moved(a, b, -1);

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
