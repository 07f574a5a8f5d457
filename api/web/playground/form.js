import { el, fill, messageOf } from "./dom.js";
import { control, pathOf, simplify } from "./field.js";
import { isObject } from "./json.js";

/** @typedef {{pointer: string, message: string}} Fault */

/** The fields of an object's schema, for a tool's arguments or for an answer. */
export class Fields {
  /**
   * @param {string} id unique on the page
   * @param {import("./field.js").Schema} schema
   * @param {Record<string, unknown>} [values] in place of the defaults; those that the schema lacks get a field too
   */
  constructor(id, schema, values) {
    const root = simplify(schema, schema);
    const properties = new Map(Object.entries(isObject(root.properties) ? root.properties : {}));
    const given = new Map(Object.entries(values ?? {}));
    const required = Array.isArray(root.required) ? root.required.map(String) : [];
    this.fields = [...new Set([...properties.keys(), ...required, ...given.keys()])].map((name, index) => {
      const property = simplify(properties.get(name), schema);
      return field(`${id}-${index}`, name, property, values ? given.get(name) : (property.default ?? undefined), required.includes(name));
    });
    this.general = el("p", { className: "error", role: "alert" });
    this.element = el("div", { className: "fields" }, ...this.fields.map((one) => one.element), this.general);
  }

  /** A tool may take an empty string as an argument, so only an answer insists on its required fields. */
  read(insist = false) {
    /** @type {Fault[]} */
    const faults = [];
    const entries = this.fields.flatMap(({ name, read, required }) => {
      try {
        const value = read();
        if (insist && required && (value === undefined || (typeof value === "string" && !value.trim()))) throw new Error("Fill in this field.");
        return value === undefined ? [] : [[name, value]];
      } catch (error) {
        faults.push({ pointer: `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`, message: messageOf(error) });
        return [];
      }
    });
    return { values: /** @type {Record<string, unknown>} */ (Object.fromEntries(entries)), faults };
  }

  /** Puts each fault beside its field, and the cursor in the first. @param {Fault[]} faults */
  blame(faults) {
    const left = new Set(faults);
    for (const { name, input, error } of this.fields) {
      const own = faults.filter(({ pointer }) => pathOf(pointer)[0] === name);
      if (own.length > 0 && left.size === faults.length) input.focus();
      for (const fault of own) left.delete(fault);
      input.ariaInvalid = String(own.length > 0);
      fill(error, own.map((fault) => (pathOf(fault.pointer).length > 1 ? describe(fault) : fault.message)).join("\n"));
    }
    fill(this.general, [...left].map(describe).join("\n"));
  }
}

/** @param {Fault} fault */
export function describe({ pointer, message }) {
  return pointer ? `${pointer}: ${message}` : message;
}

/** @param {string} id @param {string} name @param {import("./field.js").Schema} schema @param {unknown} value @param {boolean} required */
function field(id, name, schema, value, required) {
  const { input, kind, read } = control(schema, value, required);
  const error = el("p", { id: `${id}-error`, className: "error" });
  const label = el("label", { id: `${id}-label`, htmlFor: id, title: name }, String(schema.title ?? name));
  Object.assign(input, { id, ariaRequired: String(required) });
  input.setAttribute("aria-labelledby", label.id);
  input.setAttribute("aria-describedby", `${id}-error ${id}-help`);
  const element = el("div", { className: "field" },
    el("div", { className: "name" }, label, el("span", { className: "muted" }, kind), required && el("span", { className: "required" }, "required")),
    input, error, el("p", { id: `${id}-help`, className: "muted" }, String(schema.description ?? "")));
  return { name, input, error, element, read, required };
}
