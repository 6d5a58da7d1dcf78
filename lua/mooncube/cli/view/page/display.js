// All that shows a model, with or without a server: the picture, the list of parts and the summary.
import { byId } from "./dom.js";
import { PartList } from "./parts.js";
import { Stage } from "./stage.js";
import { summarize } from "./summary.js";

const STATUSES = { working: "Working…", draft: "Draft…", checking: "Checking…" };

// `state` is one of those above, "ready" or "failed".
export function setState(state) {
  document.body.dataset.state = state;
  byId("status").textContent = STATUSES[state] || "";
}

// `open` takes the number of an input, from 1, and starts with the first.
export function offerInputs(names, open) {
  const choice = byId("input");
  const openChosen = () => {
    document.title = `${names[choice.selectedIndex]} – mooncube`;
    open(choice.selectedIndex + 1);
  };
  for (const name of names) choice.add(new Option(name));
  choice.disabled = names.length === 1;
  choice.addEventListener("change", openChosen);
  openChosen();
}

export class Display {
  // `changed` is called whenever other parts are on the screen.
  constructor(changed = () => {}) {
    this.stage = new Stage();
    this.list = new PartList(() => this.refresh());
    this.changed = changed;
  }

  get parts() {
    return this.model ? this.model.parts.filter((part) => !this.list.hidden.has(part.number)) : [];
  }

  clear() {
    this.stage.forget();
    this.show(null);
  }

  show(model) {
    this.model = model;
    this.list.load(model);
    this.refresh();
  }

  addReports(reports) {
    this.model.parts.forEach((part, at) => Object.assign(part, { report: reports[at] }));
    summarize(this.model, this.parts);
  }

  refresh() {
    this.stage.show(this.model, this.parts);
    summarize(this.model, this.parts);
    this.changed();
  }
}
