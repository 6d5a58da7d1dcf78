// The settings, each a flag of `mooncube mesh`. They stay text, which the server reads as the command would.
import { withPower } from "./dom.js";

export class Controls {
  constructor(changed) {
    this.fields = [...document.querySelectorAll("[data-key]")];
    for (const field of this.fields) {
      field.addEventListener("change", () => {
        this.set(field.dataset.key, field.type === "checkbox" ? field.checked : field.value.trim());
        changed();
      });
    }
    this.load({ rules: {}, settings: {} });
  }

  load({ rules, settings }) {
    this.rules = rules;
    this.values = { ...settings };
    this.refresh();
  }

  // Empty text, or false, takes the setting away.
  set(key, value) {
    const excludes = (other) => this.rules[key].simplifies && this.rules[other].simplifies;
    for (const other of Object.keys(this.values)) {
      if (other === key || (value && excludes(other))) delete this.values[other];
    }
    if (value) this.values[key] = value;
    this.refresh();
  }

  applies(key) {
    if (!(key in this.rules)) return false;
    if (this.values.labels) return !this.rules[key].amounts && key !== "closed";
    return !(this.values.objects && (key === "closed" || key === "method"));
  }

  get query() {
    return Object.fromEntries(Object.entries(this.values).filter(([key]) => this.applies(key)));
  }

  refresh() {
    for (const field of this.fields) {
      const { key } = field.dataset, value = this.values[key] || "";
      field.parentElement.hidden = !this.applies(key);
      field.parentElement.title = key in this.rules ? this.rules[key].help : "";
      if (field.type === "checkbox") field.checked = Boolean(value);
      else field.value = field.options ? value.toLowerCase() : value;
      if (field.selectedIndex < 0) field.selectedIndex = 0; // the default, given by name
    }
    for (const section of new Set(this.fields.map((field) => field.closest("section")))) {
      section.hidden = !section.querySelector("label:not([hidden])");
    }
  }

  // An empty field shows its unit, and that of the level shows the level that was chosen for it.
  hint(unit, level) {
    const automatic = Number.isFinite(level) && !this.values.level ? `auto: ${Number(level.toPrecision(4))}` : "auto";
    for (const field of this.fields) {
      const { key, power } = field.dataset;
      if (power) field.placeholder = withPower(unit, power) || (power === "3" ? "volume" : "length");
      if (key === "level") field.placeholder = automatic;
    }
  }
}
