// The picture of the surface, with its buttons, compass and scale bar.
import { Camera } from "./camera.js";
import { byId, drawsOnDemand, showNumber, showProblem, withPower } from "./dom.js";
import { steer } from "./gestures.js";
import { commonBounds, farthestFrom } from "./model.js";
import { Renderer } from "./renderer.js";

const LONGEST_SCALE_BAR = 120, COMPASS_ARM = 17, COMPASS_LETTER = 25;

export class Stage {
  constructor() {
    this.canvas = byId("surface");
    this.parts = [];
    this.camera = new Camera((point) => farthestFrom(point, this.model, this.parts));
    this.redraw = drawsOnDemand(this.canvas, () => this.draw());
    steer(this.canvas, this.camera, this.redraw);
    byId("clip").addEventListener("input", (event) => {
      this.camera.clip(event.target.valueAsNumber);
      this.redraw();
    });
    for (const button of byId("views").children) {
      button.addEventListener("click", () => {
        this.camera.look(button.dataset.view);
        this.redraw();
      });
    }
    this.canvas.addEventListener("webglcontextlost", (event) => {
      event.preventDefault();
      this.renderer = null;
      this.redraw();
    });
    this.canvas.addEventListener("webglcontextrestored", () => {
      showProblem(null);
      this.startRenderer();
    });
    this.startRenderer();
  }

  startRenderer() {
    const gl = this.canvas.getContext("webgl2", { preserveDrawingBuffer: true });
    this.renderer = gl && new Renderer(gl);
    this.loaded = null;
    this.redraw();
  }

  // The next model that has a surface will fill the picture.
  forget() {
    Object.assign(this, { model: null, parts: [], isFramed: false });
    this.redraw();
  }

  show(model, parts) {
    Object.assign(this, { model, parts });
    const bounds = commonBounds(parts);
    if (bounds) Object.assign(this.camera, { bounds, frame: model.frame });
    if (bounds && !this.isFramed) this.camera.look("reset");
    this.isFramed = this.isFramed || Boolean(bounds);
    this.redraw();
  }

  draw() {
    const { canvas, camera, model, renderer } = this;
    byId("clip").value = camera.clipShare;
    this.drawCompass();
    this.drawScaleBar();
    if (!renderer) {
      showProblem("The surface cannot be drawn: this browser has no WebGL 2, or its graphics memory is full.");
      return;
    }
    if (model && model !== this.loaded) renderer.load(model);
    this.loaded = model;
    renderer.draw(this.parts, camera.lens(canvas.width, canvas.height));
  }

  drawCompass() {
    const [right, up, back] = this.camera.axes;
    [...byId("compass").children].forEach((group, axis) => {
      const [line, letter] = group.children;
      line.setAttribute("x2", COMPASS_ARM * right[axis]);
      line.setAttribute("y2", -COMPASS_ARM * up[axis]);
      letter.setAttribute("x", COMPASS_LETTER * right[axis]);
      letter.setAttribute("y", -COMPASS_LETTER * up[axis]);
      letter.textContent = (this.camera.frame || "xyz")[axis];
      group.style.opacity = back[axis] < -0.5 ? 0.45 : 1;
    });
  }

  drawScaleBar() {
    const pixel = this.camera.side / Math.min(this.canvas.clientWidth, this.canvas.clientHeight);
    const longest = LONGEST_SCALE_BAR * pixel, power = 10 ** Math.floor(Math.log10(longest));
    const length = power * ([5, 2].find((factor) => factor * power <= longest) || 1);
    byId("scale").hidden = !this.isFramed;
    byId("scale").style.width = `${length / pixel}px`;
    byId("scale").textContent = `${showNumber(length)} ${withPower(this.model && this.model.unit, 1)}`;
  }
}
