// The page that the command serves. It asks for a new model whenever a setting changes.
import { Controls } from "./controls.js";
import { Display, offerInputs, setState } from "./display.js";
import { byId, showProblem } from "./dom.js";
import { Export } from "./export.js";
import { Histogram } from "./histogram.js";
import { readModel } from "./model.js";
import { Latest, request } from "./requests.js";
import { Slices } from "./slices.js";

const REST_MILLISECONDS = 300; // after which a slider that stands still gets the full mesh

function complain(error) {
  if (error.name !== "AbortError") showProblem(error.message);
}

class Session {
  constructor() {
    this.opening = new Latest();
    this.making = new Latest();
    this.drafting = new Latest();
    this.export = new Export(complain);
    this.display = new Display(() => this.followDisplay());
    this.controls = new Controls(() => this.make());
    this.histogram = new Histogram((level) => this.slide(level), () => this.restTimer && this.make());
    for (const button of document.querySelectorAll("[data-rule]")) {
      button.addEventListener("click", () => {
        this.controls.set("level", button.dataset.rule === "auto" ? "" : button.dataset.rule);
        this.make();
      });
    }
  }

  get query() {
    return { input: this.input, ...this.controls.query };
  }

  // The ends of a level that is a range, LOW:HIGH. The slider then moves the lower.
  get levelRange() {
    const ends = (this.controls.values.level || "").split(":").map(Number);
    return ends.length === 2 && ends.every(Number.isFinite) ? ends : null;
  }

  fail(error) {
    if (error.name === "AbortError") return;
    complain(error);
    this.drafting.cancel();
    this.setShown(null);
    setState("failed");
  }

  // What is on the screen stays, but can no longer be exported.
  stopMaking() {
    clearTimeout(this.restTimer);
    this.restTimer = null;
    this.making.cancel();
    this.setShown(null);
  }

  async open(input) {
    const signal = this.opening.renew();
    Object.assign(this, { input, slices: null });
    this.stopMaking();
    this.drafting.cancel();
    this.controls.load({ rules: {}, settings: {} });
    this.display.clear();
    byId("slices").hidden = true;
    showProblem(null);
    setState("working");
    const { scan, ...description } = await request("input", { input }, "json", signal);
    this.controls.load(description);
    if (scan) {
      this.slices = new Slices(scan, (query) => request("slice", { input, ...query }, "arrayBuffer", signal), complain);
      this.histogram.load(scan);
      byId("slices").hidden = false;
    }
    this.make();
  }

  async make() {
    this.stopMaking();
    this.wantsDraft = false;
    const signal = this.making.renew(), { query } = this;
    setState("working");
    try {
      const model = readModel(await request("model", query, "arrayBuffer", signal));
      this.drafting.cancel();
      this.show(model, query);
      setState("checking");
      this.display.addReports(await request("check", query, "json", signal));
      setState("ready");
    } catch (error) {
      this.fail(error);
    }
  }

  slide(level) {
    const range = this.levelRange;
    this.controls.set("level", range ? `${Math.min(level, range[1])}:${range[1]}` : level);
    this.markLevel(Number(level));
    this.stopMaking();
    this.restTimer = setTimeout(() => this.make(), REST_MILLISECONDS);
    this.wantsDraft = true;
    setState("draft");
    if (!this.isDrafting) this.draft();
  }

  // One draft is under way at a time, so a slow link gets fewer and never falls behind.
  async draft() {
    const signal = this.drafting.renew();
    this.isDrafting = true;
    try {
      while (this.wantsDraft) {
        this.wantsDraft = false;
        this.show(readModel(await request("model", { ...this.query, draft: true }, "arrayBuffer", signal)), null);
      }
    } catch (error) {
      complain(error);
    } finally {
      this.isDrafting = false;
    }
  }

  markLevel(level) {
    const range = this.levelRange, isBelow = (this.controls.values.inside || "").toLowerCase() === "below";
    if (range) this.histogram.mark(range[0], range);
    else if (Number.isFinite(level)) this.histogram.mark(level, isBelow ? [-Infinity, level] : [level, Infinity]);
  }

  // `query` made the model, unless that is a draft.
  show(model, query) {
    this.shownQuery = query;
    this.display.show(model);
    showProblem(model.is_draft ? null : model.warning);
    if (!query) return;
    this.controls.hint(model.unit, model.level);
    this.markLevel(model.level);
  }

  setShown(query) {
    this.shownQuery = query;
    this.offerExport();
  }

  followDisplay() {
    if (this.slices) this.slices.show(this.display.model, this.display.parts, Boolean(this.controls.query.labels));
    this.offerExport();
  }

  offerExport() {
    const { model, list, parts } = this.display;
    if (!this.shownQuery || parts.length === 0) this.export.offer(null);
    else this.export.offer(list.omitted ? { ...this.shownQuery, omit: list.omitted } : this.shownQuery, model.formats);
  }
}

const session = new Session();
request("inputs", {}, "json")
  .then((names) => offerInputs(names, (input) => session.open(input).catch((error) => session.fail(error))))
  .catch((error) => session.fail(error));
