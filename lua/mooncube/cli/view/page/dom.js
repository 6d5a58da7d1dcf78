// Small helpers for the document. Text from a file reaches it only through `textContent` and `new Option`.

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export const cssColor = (color, opacity = 1) => `rgba(${color[0]}, ${color[1]}, ${color[2]}, ${opacity})`;

export const showNumber = (value, digits = 4) => value.toLocaleString("en", { maximumSignificantDigits: digits });

const SYMBOLS = new Map([["angstrom", "Å"], ["um", "µm"]]);

export const withPower = (unit, power) => (unit ? (SYMBOLS.get(unit) || unit) + ["", "", "²", "³"][power] : "");

// Gives a function that asks for `draw` at the next frame, once however often it is called.
export function drawsOnDemand(canvas, draw) {
  let isAsked = false;
  const drawNow = () => {
    isAsked = false;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (!width || !height) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    draw();
  };
  const ask = () => {
    if (!isAsked) requestAnimationFrame(drawNow);
    isAsked = true;
  };
  new ResizeObserver(ask).observe(canvas);
  return ask;
}

// Shows the message over the surface, or with none takes it away.
export function showProblem(message) {
  byId("problem").textContent = message ? message.replace(/^[a-z]/, (first) => first.toUpperCase()) : "";
  byId("problem").hidden = !message;
}
