// From where the model is seen, and where it is cut open. The camera circles the z axis.
import { clamp, cross, dot, minus, moved } from "./vectors.js";

const QUARTER_TURN = Math.PI / 2;
const VIEWS = { front: [0, 0], side: [QUARTER_TURN, 0], top: [0, QUARTER_TURN], reset: [0.65, 0.3] };
const LEAST_ZOOM = 0.1, MOST_ZOOM = 500;

const middleOf = ({ low, high }) => moved(low, minus(high, low), 0.5);

// How far a box reaches from its middle in a direction.
const reachOf = ({ low, high }, direction) => dot(minus(high, low), direction.map(Math.abs)) / 2;

export class Camera {
  // `farthestFrom` gives the distance from a point to the farthest vertex.
  constructor(farthestFrom) {
    this.farthestFrom = farthestFrom;
    this.bounds = { low: [-1, -1, -1], high: [1, 1, 1] };
    this.frame = null;
    this.look("reset");
  }

  // Right, up, and towards the eye.
  get axes() {
    const yaw = this.yaw + (this.frame === "RAS" ? Math.PI : 0);
    const right = [Math.cos(yaw), Math.sin(yaw), 0];
    const back = [right[1] * Math.cos(this.pitch), -right[0] * Math.cos(this.pitch), Math.sin(this.pitch)];
    return [right, cross(back, right), back];
  }

  get radius() {
    return Math.hypot(...minus(this.bounds.high, this.bounds.low)) / 2 || 1;
  }

  look(view) {
    [this.yaw, this.pitch] = VIEWS[view];
    if (view !== "reset") return;
    Object.assign(this, { target: middleOf(this.bounds), zoom: 1, clipShare: 0 });
    this.span = 2.05 * (this.farthestFrom(this.target) || 1);
  }

  // Moves are in shares of the picture's shorter side.
  turn(right, down) {
    this.yaw -= Math.PI * right;
    this.pitch = clamp(this.pitch + Math.PI * down, -QUARTER_TURN, QUARTER_TURN);
  }

  pan(right, down) {
    const [across, up] = this.axes, { side } = this;
    this.target = moved(moved(this.target, across, -right * side), up, down * side);
  }

  magnify(factor) {
    this.zoom = clamp(this.zoom * factor, LEAST_ZOOM, MOST_ZOOM);
  }

  // A cut starts facing the eye, and then turns with the model.
  clip(share) {
    if (this.clipShare === 0) this.clipNormal = this.axes[2];
    this.clipShare = clamp(share, 0, 1);
  }

  // The world's length of the picture's shorter side.
  get side() {
    return this.span / this.zoom;
  }

  lens(width, height) {
    const { axes, target, clipNormal } = this;
    const toMiddle = minus(middleOf(this.bounds), target);
    const scale = (2 * Math.min(width, height)) / this.side, depth = 1.01 * this.radius;
    const clipAt = () => dot(toMiddle, clipNormal) + (1 - 2 * this.clipShare) * reachOf(this.bounds, clipNormal);
    return {
      axes,
      target,
      scale: [scale / width, scale / height, -1 / depth],
      depthShift: dot(toMiddle, axes[2]) / depth,
      clip: this.clipShare > 0 ? [...clipNormal, clipAt()] : null,
    };
  }
}
