// The histogram of the samples, with the slider for the level over it.
import { byId, drawsOnDemand, showNumber } from "./dom.js";

const INSIDE_COLOR = "#ffb84d", OUTSIDE_COLOR = "#465065";
const LEAST_STEPS = 200, AIR = -900;

export class Histogram {
  // `slid` takes each level on the way, as text; `released` is called when the pointer lets go.
  constructor(slid, released) {
    this.slider = byId("level");
    this.canvas = byId("histogram").firstElementChild;
    this.redraw = drawsOnDemand(this.canvas, () => this.draw());
    this.slider.addEventListener("input", () => slid(this.slider.value));
    this.slider.addEventListener("pointerup", released);
  }

  load({ range: [least, most], histogram }) {
    const step = Number(`1e${Math.floor(Math.log10((most - least) / LEAST_STEPS || 1))}`);
    const onStep = (round, value) => Number((round(value / step) * step).toPrecision(15));
    Object.assign(this, { histogram, inside: null });
    Object.assign(this.slider, { step, min: onStep(Math.floor, least), max: onStep(Math.ceil, most) });
    byId("least").textContent = showNumber(least);
    byId("most").textContent = showNumber(most);
    for (const button of document.querySelectorAll("[data-ct]")) button.hidden = least > AIR;
    this.redraw();
  }

  // `inside` is the least and the greatest value that the surface encloses.
  mark(level, inside) {
    this.slider.value = level;
    this.inside = inside;
    this.redraw();
  }

  draw() {
    const { canvas } = this, context = canvas.getContext("2d");
    context.clearRect(0, 0, canvas.width, canvas.height);
    if (!this.histogram) return;
    const { counts, edges } = this.histogram;
    const least = Number(this.slider.min), most = Number(this.slider.max);
    const placeOf = (value) => (canvas.width * (Math.min(Math.max(value, least), most) - least)) / (most - least);
    // Heights are logarithmic, and start a little below the lowest bar.
    const logs = counts.map((count) => Math.log(count));
    const floor = Math.min(...logs.filter(Number.isFinite)) - 1, top = Math.max(...logs);
    context.globalCompositeOperation = "source-over";
    context.beginPath();
    logs.forEach((log, bin) => {
      const left = placeOf(edges[bin]), height = (canvas.height * Math.max(log - floor, 0)) / (top - floor);
      context.rect(left, canvas.height - height, placeOf(edges[bin + 1]) - left, height);
    });
    context.fillStyle = OUTSIDE_COLOR;
    context.fill();
    if (!this.inside) return;
    const [from, to] = this.inside.map(placeOf);
    context.globalCompositeOperation = "source-atop";
    context.fillStyle = INSIDE_COLOR;
    context.fillRect(from, 0, to - from, canvas.height);
  }
}
