// The counts, the measures and the verdict of `check`, for the parts that are shown.
import { byId, showNumber, withPower } from "./dom.js";
import { commonBounds } from "./model.js";
import { nameOf } from "./parts.js";
import { minus } from "./vectors.js";

const MOST_FAULTS = 8;
const FIGURES = ["triangles", "vertices", "size", "bodies", "area", "volume"];

const total = (items, key) => items.reduce((sum, item) => sum + item[key], 0);

function figuresOf(model, parts, reports) {
  const measure = (value, power) => `${showNumber(value)} ${withPower(model.unit, power)}`;
  const bounds = commonBounds(parts), count = (items, key) => total(items, key).toLocaleString("en");
  const figures = { triangles: count(parts, "triangles"), vertices: count(parts, "vertices") };
  if (bounds) {
    const sides = minus(bounds.high, bounds.low).map((side) => showNumber(side, 3));
    figures.size = `${sides.join(" × ")} ${withPower(model.unit, 1)}`;
  }
  if (!reports) return figures;
  const volume = total(reports, "volume");
  figures.bodies = count(reports, "bodies");
  figures.area = measure(total(reports, "area"), 2);
  if (Number.isNaN(volume)) figures.volume = "not closed";
  else figures.volume = model.unit === "mm" && volume >= 1000 ? `${showNumber(volume / 1000)} ml` : measure(volume, 3);
  return figures;
}

function faultsOf(model, parts) {
  const titleOf = (part) => (model.is_scene ? `${nameOf(part)}: ` : "");
  const faults = parts.flatMap((part) => part.report.faults.map((text) => titleOf(part) + text));
  const untold = faults.splice(MOST_FAULTS).length;
  return untold ? [...faults, `and ${untold} more`] : faults;
}

// A draft's figures would mislead, so it has none.
export function summarize(model, parts) {
  const isFinal = model && !model.is_draft;
  const reports = isFinal && parts.length > 0 && parts[0].report ? parts.map((part) => part.report) : null;
  const figures = isFinal ? figuresOf(model, parts, reports) : {};
  for (const name of FIGURES) byId(name).textContent = figures[name] || "";
  const isPrintable = reports && reports.every((report) => report.printable);
  byId("verdict").textContent = reports ? (isPrintable ? "✓ Printable" : "Not printable") : "";
  byId("verdict").className = isPrintable ? "good" : "bad";
  const remarks = [...(reports ? faultsOf(model, parts) : []), ...((isFinal && model.notes) || [])];
  const itemOf = (textContent) => Object.assign(document.createElement("li"), { textContent });
  byId("remarks").replaceChildren(...remarks.map(itemOf));
}
