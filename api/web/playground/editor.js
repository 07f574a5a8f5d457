import { el, fill, messageOf, switcher } from "./dom.js";
import { describe, Fields } from "./form.js";
import { isObject, parse, pretty } from "./json.js";

/** A tool's arguments, as a form or as raw JSON. */
export class Editor {
  raw = el("textarea", { className: "code", rows: 8, spellcheck: false, autocapitalize: "off", ariaLabel: "Arguments as JSON" });
  rawError = el("p", { className: "error", role: "alert" });
  element = el("div");
  isRaw = false;
  modes = switcher("Edit as", ["Form", "JSON"], (mode) => this.switchTo(mode === "JSON"));

  /** @param {import("./field.js").Schema} schema @param {Record<string, unknown>} [values] */
  constructor(schema, values) {
    this.schema = schema;
    this.form = new Fields("argument", schema, values);
    this.show();
  }

  /** @param {boolean} raw */
  switchTo(raw) {
    const values = this.checked();
    if (!values) return false;
    this.isRaw = raw;
    this.raw.value = pretty(values);
    this.form = new Fields("argument", this.schema, values);
    this.show();
    return true;
  }

  show() {
    if (this.isRaw) fill(this.element, this.raw, this.rawError);
    else fill(this.element, this.form.fields.length === 0 && el("p", { className: "muted" }, "This tool names no arguments."), this.form.element);
  }

  /** @returns {ReturnType<Fields["read"]>} */
  read() {
    if (!this.isRaw) return this.form.read();
    try {
      const values = parse(this.raw.value.trim() || "{}");
      if (!isObject(values)) throw new Error('The arguments must be an object, such as {"name": "value"}.');
      return { values, faults: [] };
    } catch (error) {
      return { values: {}, faults: [{ pointer: "", message: messageOf(error) }] };
    }
  }

  /** The arguments, or nothing after showing why they cannot be read. */
  checked() {
    const { values, faults } = this.read();
    this.blame(faults);
    return faults.length === 0 ? values : undefined;
  }

  /** @param {import("./form.js").Fault[]} faults */
  blame(faults) {
    if (this.isRaw) fill(this.rawError, faults.map(describe).join("\n"));
    else this.form.blame(faults);
  }
}
