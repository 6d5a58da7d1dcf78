// The list of a scene's labels or parts, in which to hide and show them.
import { byId, cssColor, fromTemplate } from "./dom.js";

export const nameOf = (part) => part.name || `Part ${part.number}`;

export class PartList {
  constructor(changed) {
    this.hidden = new Set();
    this.rows = [];
    this.changed = changed;
    byId("filter").addEventListener("input", () => this.refresh());
    const found = () => this.rows.filter((row) => !row.label.hidden);
    byId("show-all").addEventListener("click", () => this.switchTo(found(), true));
    byId("hide-all").addEventListener("click", () => this.switchTo(found(), false));
  }

  load(model) {
    this.rows = (model && model.is_scene ? model.parts : []).map((part) => {
      const label = fromTemplate("part"), [box, swatch, name, number] = label.children, row = { part, label, box };
      swatch.style.background = cssColor(part.color);
      name.textContent = label.title = nameOf(part);
      number.textContent = part.name === String(part.number) ? "" : part.number;
      box.addEventListener("change", () => this.switchTo([row], box.checked));
      return row;
    });
    this.hidden = new Set(this.rows.map(({ part }) => part.number).filter((number) => this.hidden.has(number)));
    const list = document.createDocumentFragment();
    for (const { label } of this.rows) list.append(label);
    byId("part-list").replaceChildren(list);
    byId("parts").hidden = this.rows.length === 0;
    this.refresh();
  }

  switchTo(rows, isShown) {
    for (const { part } of rows) this.hidden[isShown ? "delete" : "add"](part.number);
    this.refresh();
    this.changed();
  }

  refresh() {
    const sought = byId("filter").value.trim().toLowerCase();
    for (const { part, label, box } of this.rows) {
      box.checked = !this.hidden.has(part.number);
      label.hidden = !nameOf(part).toLowerCase().includes(sought) && String(part.number) !== sought;
    }
    byId("shown").textContent = `${this.rows.length - this.hidden.size} of ${this.rows.length} shown`;
  }

  // The hidden ones as --omit takes them: neighbours in the list make one range.
  get omitted() {
    const runs = [];
    let run = null;
    for (const { part: { number } } of this.rows) {
      if (!this.hidden.has(number)) run = null;
      else if (run) run[1] = number;
      else runs.push((run = [number]));
    }
    return runs.map((ends) => ends.join(":")).join(",");
  }
}
