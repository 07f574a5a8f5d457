import { el } from "./dom.js";

const exact = /** @type {{rawJSON?(text: string): object, isRawJSON?(value: unknown): boolean}} */ (JSON);
const maxColoured = 100_000;

/** Keeps every digit of a number too large for a double, such as a 64-bit id. @param {string} text @returns {any} */
export function parse(text) {
  return JSON.parse(text, (_key, value, /** @type {{source: string} | undefined} */ context = undefined) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (!exact.rawJSON || !context) throw new RangeError(`this browser would round ${value}`);
    return exact.rawJSON(context.source);
  });
}

/** Reads a reply of the bridge, with every digit of a call's result. @param {string} text */
export function parseReply(text) {
  const reply = JSON.parse(text);
  return reply?.result && exact.rawJSON ? { ...reply, result: parse(text).result } : reply;
}

/** @param {unknown} value @returns {value is Record<string, any>} */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !exact.isRawJSON?.(value);
}

/** @param {unknown} value */
export function pretty(value) {
  return JSON.stringify(value, null, 2);
}

/** @param {unknown} value */
export function jsonBlock(value) {
  const text = pretty(value);
  const block = el("pre", { tabIndex: 0 });
  const parts = text.length > maxColoured ? [text] : text.split(/("(?:[^"\\]|\\.)*":?|-?\d[\d.eE+-]*|true|false|null)/);
  for (const [index, part] of parts.entries()) {
    const className = part.endsWith(":") ? "key" : part.startsWith('"') ? "string" : "literal";
    block.append(index % 2 ? el("span", { className }, part) : part);
  }
  return block;
}
