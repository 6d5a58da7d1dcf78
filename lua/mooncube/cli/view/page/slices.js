// Three slices through one sample of the volume, with the model's contour on them.
import { contoursOf } from "./contour.js";
import { byId, cssColor, drawsOnDemand, fromTemplate, showNumber } from "./dom.js";
import { wheelPixels } from "./gestures.js";
import { clamp, cross, dot, minus, moved } from "./vectors.js";

const CONTOUR_COLOR = [255, 140, 20], CROSSHAIR_COLOR = "#5aa7ffc0";
const LINE_WIDTH = 1.2, MARGIN = 15, SLIDER_HEIGHT = 16, CROSSHAIR_GAP = 7, PIXELS_PER_SLICE = 50;
const OFF_THE_SAMPLES = 0.01; // many vertices lie exactly in a plane of samples

function imageOf({ rows, columns, values }, [black, white]) {
  const image = new ImageData(columns, rows);
  values.forEach((value, at) => {
    const pixel = 4 * at;
    image.data[pixel] = image.data[pixel + 1] = image.data[pixel + 2] = (255 * (value - black)) / (white - black);
    image.data[pixel + 3] = 255;
  });
  const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

class Pane {
  constructor(slices, view, number) {
    Object.assign(this, { slices, view, number, axis: view.axis - 1, normal: cross(view.right, view.up) });
    this.figure = fromTemplate("slice");
    [this.canvas, this.caption, this.readout] = this.figure.children;
    this.slider = this.figure.querySelector("input");
    this.slider.max = slices.scan.shape[this.axis];
    this.slider.setAttribute("aria-label", `${view.name} slice`);
    for (const [edge, letter] of Object.entries(view.sides)) this.figure.querySelector(`.${edge}`).textContent = letter;
    this.redraw = drawsOnDemand(this.canvas, () => this.draw());
    this.listen();
  }

  listen() {
    const goTo = (index) => this.slices.moveTo(Object.assign([...this.slices.at], { [this.axis]: index }));
    this.slider.addEventListener("input", () => goTo(this.slider.valueAsNumber));
    let turned = 0;
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      turned -= clamp(wheelPixels(event) / PIXELS_PER_SLICE, -1, 1);
      goTo(this.index + Math.trunc(turned));
      turned %= 1;
    }, { passive: false });
    for (const name of ["pointerdown", "pointermove"]) this.canvas.addEventListener(name, (event) => this.point(event));
    this.canvas.addEventListener("pointerleave", () => this.readout.replaceChildren());
  }

  get index() {
    return this.slices.at[this.axis];
  }

  // The middle of a plane, in the world.
  middleOf(index) {
    const { shape } = this.slices.scan;
    return this.slices.pointAt(shape.map((size, axis) => (axis === this.axis ? index : (size + 1) / 2)));
  }

  indexAt(point) {
    const first = this.middleOf(1);
    return 1 + Math.round(dot(minus(point, first), this.normal) / dot(minus(this.middleOf(2), first), this.normal));
  }

  // From the plane's coordinates to CSS pixels.
  get placement() {
    const { rows, columns, row_step: down, column_step: across } = this.cut;
    const extent = (axis) => columns * Math.abs(across[axis]) + rows * Math.abs(down[axis]);
    const width = this.canvas.clientWidth, height = this.canvas.clientHeight - SLIDER_HEIGHT;
    const scale = Math.min((width - 2 * MARGIN) / extent(0), (height - 2 * MARGIN) / extent(1));
    return new DOMMatrix([scale, 0, 0, scale, width / 2, height / 2]);
  }

  // From the image's pixels to the plane's coordinates.
  get grid() {
    const { rows, columns, row_step: down, column_step: across } = this.cut;
    return new DOMMatrix([...across, ...down, 0, 0]).translate(-columns / 2, -rows / 2);
  }

  point(event) {
    if (!this.cut) return;
    const place = this.placement.inverse().transformPoint({ x: event.offsetX, y: event.offsetY });
    const pixel = this.grid.inverse().transformPoint(place), { rows, columns, values } = this.cut;
    const isWithin = pixel.x >= 0 && pixel.x < columns && pixel.y >= 0 && pixel.y < rows;
    const value = values[Math.floor(pixel.y) * columns + Math.floor(pixel.x)];
    this.readout.textContent = isWithin ? showNumber(value, 5) : "";
    if (event.buttons !== 1) return;
    const point = moved(moved(this.middleOf(this.index), this.view.right, place.x), this.view.up, -place.y), at = [];
    for (const pane of this.slices.panes) at[pane.axis] = pane.indexAt(point);
    this.slices.moveTo(at);
  }

  // Keeps one request under way until the image is that of the wanted plane.
  async update() {
    this.slider.value = this.index;
    this.caption.textContent = `${this.view.name} ${this.index}`;
    this.redraw();
    if (this.figure.classList.contains("stale")) return;
    this.figure.classList.add("stale");
    try {
      while (!this.cut || this.cut.index !== this.index) {
        const { index } = this, values = new Float32Array(await this.slices.fetch({ view: this.number, index }));
        this.cut = { ...this.view, index, values };
        this.cut.image = imageOf(this.cut, this.slices.scan.window);
        this.redraw();
      }
    } finally {
      this.figure.classList.remove("stale");
    }
  }

  draw() {
    const { cut, canvas } = this, { model } = this.slices;
    if (!cut) return;
    const context = canvas.getContext("2d"), { placement } = this;
    const toCanvas = new DOMMatrix().scale(canvas.width / canvas.clientWidth).multiply(placement);
    context.resetTransform();
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.setTransform(toCanvas.multiply(this.grid));
    context.globalAlpha = this.slices.holdsLabels ? 0.2 : 1;
    context.drawImage(cut.image, 0, 0);
    context.globalAlpha = 1;
    context.setTransform(toCanvas);
    context.lineWidth = LINE_WIDTH / placement.a;
    if (model) this.drawContours(context, model);
    this.drawCrosshair(context, placement.a);
  }

  drawContours(context, model) {
    const { cut, view: { right, up }, normal } = this;
    if (cut.model !== model) {
      const middle = this.middleOf(cut.index), beside = this.middleOf(cut.index + OFF_THE_SAMPLES);
      const origin = moved(middle, normal, dot(minus(beside, middle), normal));
      cut.contours = contoursOf(model, { origin, normal, right, up });
      cut.model = model;
    }
    context.lineJoin = "round";
    for (const part of this.slices.parts) {
      context.strokeStyle = cssColor(model.is_scene ? part.color : CONTOUR_COLOR);
      context.fillStyle = cssColor(part.color, 0.7);
      if (model.is_scene) context.fill(cut.contours.get(part));
      context.stroke(cut.contours.get(part));
    }
  }

  drawCrosshair(context, scale) {
    const offset = minus(this.slices.pointAt(this.slices.at), this.middleOf(this.cut.index));
    const x = dot(offset, this.view.right), y = -dot(offset, this.view.up), gap = CROSSHAIR_GAP / scale;
    context.beginPath();
    for (const [right, down] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
      context.moveTo(x + right * gap, y + down * gap);
      context.lineTo(x + 3 * right * gap, y + 3 * down * gap);
    }
    context.strokeStyle = CROSSHAIR_COLOR;
    context.stroke();
  }
}

export class Slices {
  // `fetch` takes a query, and gives a promise of a slice's bytes. `failed` takes what that throws.
  constructor(scan, fetch, failed) {
    Object.assign(this, { scan, fetch, failed, parts: [] });
    this.panes = scan.views.map((view, at) => new Pane(this, view, at + 1));
    byId("slices").replaceChildren(...this.panes.map((pane) => pane.figure));
    this.moveTo(scan.middle);
  }

  // Indices count from 1.
  pointAt(indices) {
    return this.scan.affine.slice(0, 3).map((row) => dot(row, minus(indices, [1, 1, 1])) + row[3]);
  }

  moveTo(indices) {
    this.at = indices.map((index, axis) => clamp(index, 1, this.scan.shape[axis]));
    for (const pane of this.panes) pane.update().catch(this.failed);
  }

  show(model, parts, holdsLabels) {
    Object.assign(this, { model, parts, holdsLabels });
    for (const pane of this.panes) pane.redraw();
  }
}
