// The page that --html writes, whose models are inside it.
import { Display, offerInputs, setState } from "./display.js";
import { readModel } from "./model.js";

function modelIn(element) {
  const text = atob(element.textContent), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return readModel(bytes.buffer);
}

const display = new Display();
const models = [...document.querySelectorAll("script.model")].map(modelIn);
offerInputs(models.map((model) => model.name), (number) => {
  display.clear();
  display.show(models[number - 1]);
  display.addReports(models[number - 1].reports);
  setState("ready");
});
