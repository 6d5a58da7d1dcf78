// Moves a camera by mouse, touch and keys.

const KEY_STEP = 0.04, KEY_ZOOM = 1.15, CLIP_STEP = 0.02, WHEEL_PIXELS_TO_DOUBLE = 450, PIXELS_PER_LINE = 33;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const wheelPixels = (event) => (event.deltaY || event.deltaX) * (event.deltaMode ? PIXELS_PER_LINE : 1);

function followPointers(canvas, camera, changed) {
  const pointers = new Map();
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
  });
  for (const name of ["pointerup", "pointercancel"]) {
    canvas.addEventListener(name, (event) => pointers.delete(event.pointerId));
  }
  canvas.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const side = Math.min(canvas.clientWidth, canvas.clientHeight);
    const right = (event.clientX - last.clientX) / side, down = (event.clientY - last.clientY) / side;
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (other) {
      const gapTo = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) + 1;
      camera.magnify(gapTo(event) / gapTo(last));
      camera.pan(right / 2, down / 2);
    } else if (event.shiftKey || event.buttons > 1) {
      camera.pan(right, down);
    } else {
      camera.turn(right, down);
    }
    changed();
  });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
}

// Gives whether the key means something.
function obeyKey(camera, { key, shiftKey }) {
  if (ARROWS[key]) camera[shiftKey ? "pan" : "turn"](...ARROWS[key].map((sign) => sign * KEY_STEP));
  else if (key === "+" || key === "=") camera.magnify(KEY_ZOOM);
  else if (key === "-") camera.magnify(1 / KEY_ZOOM);
  else if (key === "]") camera.clip(camera.clipShare + CLIP_STEP);
  else if (key === "[") camera.clip(camera.clipShare - CLIP_STEP);
  else if (key === "0") camera.look("reset");
  else return false;
  return true;
}

export function steer(canvas, camera, changed) {
  followPointers(canvas, camera, changed);
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    if (event.shiftKey) camera.clip(camera.clipShare - CLIP_STEP * Math.sign(wheelPixels(event)));
    else camera.magnify(2 ** (-wheelPixels(event) / WHEEL_PIXELS_TO_DOUBLE));
    changed();
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey); // both are down for AltGr
    if (isShortcut || !obeyKey(camera, event)) return;
    event.preventDefault();
    changed();
  });
}
