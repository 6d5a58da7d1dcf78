// The download, and the command line that writes the same file.
import { byId } from "./dom.js";
import { Latest, request } from "./requests.js";

const NOTICE_MILLISECONDS = 1500, BLOB_MILLISECONDS = 60000;

export class Export {
  constructor(failed) {
    Object.assign(this, { failed, asking: new Latest(), formats: [] });
    byId("format").addEventListener("change", () => {
      this.chosenFormat = byId("format").value;
      this.update().catch(failed);
    });
    byId("download").addEventListener("click", () => this.download().catch(failed));
    byId("copy").addEventListener("click", () => this.copy().catch(failed));
  }

  // `query` names what is on the screen; with none, there is nothing to export.
  offer(query, formats = this.formats) {
    if (String(formats) !== String(this.formats)) {
      byId("format").replaceChildren(...formats.map((format) => new Option(format.toUpperCase(), format)));
      if (formats.includes(this.chosenFormat)) byId("format").value = this.chosenFormat;
    }
    Object.assign(this, { query, formats });
    this.update().catch(this.failed);
  }

  async update() {
    const signal = this.asking.renew(), query = this.query && { ...this.query, format: byId("format").value };
    this.file = null;
    this.refresh();
    const command = query && (await request("command", query, "json", signal));
    byId("command").textContent = command ? command.line : "";
    this.file = command && { query, name: command.output };
    this.refresh();
  }

  refresh() {
    byId("copy").disabled = !this.file;
    byId("download").disabled = !this.file || Boolean(this.isSaving);
    byId("download").textContent = this.isSaving ? "Saving…" : "Download";
  }

  async download() {
    const { query, name } = this.file;
    this.isSaving = true;
    this.refresh();
    try {
      const href = URL.createObjectURL(await request("download", query, "blob"));
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), BLOB_MILLISECONDS);
    } finally {
      this.isSaving = false;
      this.refresh();
    }
  }

  async copy() {
    await navigator.clipboard.writeText(byId("command").textContent);
    byId("copy").textContent = "Copied";
    setTimeout(() => byId("copy").replaceChildren("Copy"), NOTICE_MILLISECONDS);
  }
}
