import { el } from "./dom.js";
import { isObject, parse, pretty } from "./json.js";

/** @typedef {Record<string, any>} Schema */
/**
 * read gives undefined when the control is empty, and throws when it holds nonsense.
 * @typedef {{input: HTMLElement, kind: string, read(): unknown}} Control
 */

/**
 * The control that suits a schema, or a JSON box if that control could not hold the value.
 * @param {Schema} schema @param {unknown} value @param {boolean} required @returns {Control}
 */
export function control(schema, value, required) {
  const choices = choicesOf(schema);
  const many = schema.type === "array" && isObject(schema.items) && choicesOf(schema.items);
  const empty = value === undefined;
  if (choices && (empty || choices.some(([choice]) => pretty(choice) === pretty(value)))) return select(choices, value, schema.type);
  if (many && (empty || (Array.isArray(value) && value.length > 0 && pretty(value) === pretty(among(many, value))))) return checkboxes(many, value ?? [], required);
  if (schema.type === "string" && (empty || (typeof value === "string" && !value.includes("\r") && (value || required)))) return text(schema, value ?? "", required);
  if (["number", "integer"].includes(schema.type) && (empty || typeof value === "number")) return number(schema, value);
  return json(schema, value);
}

/**
 * Looks through a local $ref, and through the "or null" with which many servers mark a field optional.
 * @param {unknown} schema @param {Schema} root @returns {Schema}
 */
export function simplify(schema, root, depth = 8) {
  if (!isObject(schema)) return {};
  const { $ref, anyOf, ...rest } = schema;
  const others = Array.isArray(anyOf) ? anyOf.filter((option) => option?.type !== "null") : [];
  let inner = others.length === 1 ? others[0] : undefined;
  if (typeof $ref === "string" && $ref.startsWith("#/")) inner = pathOf($ref).reduce((node, key) => node?.[key], root);
  if (inner && depth > 0) return { ...simplify(inner, root, depth - 1), ...rest };
  const types = [schema.type].flat().filter((type) => type !== "null");
  return { ...schema, type: types.length === 1 ? types[0] : undefined };
}

/** @param {string} pointer a JSON pointer */
export function pathOf(pointer) {
  return pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** @param {Schema} schema @returns {[value: unknown, label: unknown][] | undefined} */
function choicesOf(schema) {
  const options = schema.oneOf ?? schema.anyOf;
  if (Array.isArray(schema.enum)) return schema.enum.map((value, i) => [value, schema.enumNames?.[i] ?? value]);
  if (Array.isArray(options) && options.every((o) => o?.const !== undefined)) return options.map((o) => [o.const, o.title ?? o.const]);
  return schema.type === "boolean" ? [[true, true], [false, false]] : undefined;
}

/** @param {unknown[][]} choices @param {unknown[]} values */
function among(choices, values) {
  return choices.map(([choice]) => choice).filter((choice) => values.includes(choice));
}

/** @param {unknown} label */
function caption(label) {
  return typeof label === "string" && label ? label : JSON.stringify(label);
}

/** @param {unknown[][]} choices @param {unknown} value @param {string} [type] @returns {Control} */
function select(choices, value, type) {
  const input = el("select", {}, el("option", {}, "Not set"), ...choices.map(([, label]) => el("option", {}, caption(label))));
  input.selectedIndex = choices.findIndex(([choice]) => pretty(choice) === pretty(value)) + 1;
  return { input, kind: type === "boolean" ? type : "one of", read: () => choices[input.selectedIndex - 1]?.[0] };
}

/** @param {unknown[][]} choices @param {unknown[]} values @param {boolean} required @returns {Control} */
function checkboxes(choices, values, required) {
  const boxes = choices.map(([choice]) => el("input", { type: "checkbox", checked: values.includes(choice) }));
  const input = el("div", { className: "choices", role: "group", tabIndex: -1 }, ...boxes.map((box, i) => el("label", {}, box, caption(choices[i][1]))));
  function read() {
    const picked = choices.filter((_, i) => boxes[i].checked).map(([choice]) => choice);
    return picked.length > 0 || required ? picked : undefined;
  }
  return { input, kind: "any of", read };
}

/** @param {Schema} schema @param {string} value @param {boolean} required @returns {Control} */
function text(schema, value, required) {
  // An <input> would drop the line breaks of pasted text.
  const input = el("textarea", { value, rows: 1, spellcheck: false, autocapitalize: "off" });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || input.value.includes("\n")) return;
    event.preventDefault();
    if (!event.ctrlKey && !event.metaKey) input.form?.requestSubmit();
  });
  return { input, kind: String(schema.format ?? "string"), read: () => (input.value || required ? input.value : undefined) };
}

/** @param {Schema} schema @param {unknown} value @returns {Control} */
function number(schema, value) {
  const bounds = [schema.minimum != null && `at least ${schema.minimum}`, schema.maximum != null && `at most ${schema.maximum}`];
  const input = el("input", { value: pretty(value) ?? "", autocomplete: "off", placeholder: bounds.filter(Boolean).join(", ") });
  function read() {
    const typed = input.value.trim();
    if (!typed) return undefined;
    if (!/^-?(\d+(\.\d+)?|\.\d+)(e[+-]?\d+)?$/i.test(typed)) throw new Error("Enter a number, such as 42 or 1.5.");
    return parse(typed.replace(/^(-?)\./, "$10.").replace(/^(-?)0+(?=\d)/, "$1"));
  }
  return { input, kind: schema.type, read };
}

/** @param {Schema} schema @param {unknown} value @returns {Control} */
function json(schema, value) {
  const placeholder = schema.type === "array" ? "[ … ]" : schema.type === "object" ? "{ … }" : "Any JSON value";
  const input = el("textarea", { className: "code", value: pretty(value) ?? "", rows: 3, spellcheck: false, autocapitalize: "off", placeholder });
  return { input, kind: schema.type ? `${schema.type}, as JSON` : "JSON", read: () => (input.value.trim() ? parse(input.value) : undefined) };
}
