import { el, fill, link } from "./dom.js";
import { jsonBlock, parse, pretty } from "./json.js";

/** @param {import("../client.js").Result} result */
export function resultView(result) {
  const blocks = /** @type {Record<string, any>[]} */ (result.content);
  const views = blocks.map((block, index) => blockView(block, result.media.find((media) => media.index === index)?.url));
  const structured = result.raw.structuredContent;
  if (structured !== undefined && !blocks.some((block) => repeats(block, structured))) views.push(jsonBlock(structured));
  if (views.length === 0) views.push(el("p", { className: "muted" }, "The result is empty."));
  return el("div", { className: "stack" }, ...views, folded("Raw result", result.raw));
}

/** JSON that is laid out only when it is opened. @param {string} title @param {unknown} value */
export function folded(title, value) {
  const summary = el("summary", {}, title);
  const details = el("details", {}, summary);
  details.addEventListener("toggle", () => details.append(jsonBlock(value)), { once: true });
  return details;
}

/** @param {Record<string, any>} block @param {unknown} structured */
function repeats(block, structured) {
  try {
    return pretty(parse(block.text)) === pretty(structured);
  } catch {
    return false;
  }
}

/** @param {Record<string, any>} block @param {string} [url] @returns {HTMLElement} */
function blockView(block, url) {
  switch (block?.type) {
    case "text":
      return textView(String(block.text));
    case "image":
    case "audio":
      return figure(player(block.mimeType, block.data), block.mimeType, url);
    case "resource": {
      const { text, blob, mimeType, uri } = block.resource ?? {};
      return figure(typeof text === "string" ? textView(text) : player(mimeType, blob), [uri, mimeType].filter(Boolean).join(" · "), url);
    }
    case "resource_link":
      return el("div", {}, el("strong", {}, String(block.title ?? block.name ?? "")), " ", link(String(block.uri)),
        el("p", { className: "muted" }, String(block.description ?? "")));
    default:
      return jsonBlock(block);
  }
}

/** @param {string} text */
function textView(text) {
  try {
    if (/^\s*[[{]/.test(text)) return jsonBlock(parse(text));
  } catch {
    // It only looked like JSON.
  }
  return el("pre", { className: "text", tabIndex: 0 }, text);
}

/** SVG is left out: opened in a tab of its own, it is a page. @param {string} type @param {string} base64 */
function player(type, base64) {
  const src = `data:${type};base64,${base64}`;
  if (/^audio\/[\w.-]+(;[\w =.-]+)*$/i.test(type)) return el("audio", { src, controls: true });
  if (!/^image\/[\w.-]+$/i.test(type)) return undefined;
  const image = el("img", { src, alt: "An image from the tool" });
  const frame = el("div", { className: "picture" }, image);
  image.addEventListener("error", () => fill(frame, "This browser cannot show the image."));
  return frame;
}

/** @param {HTMLElement | undefined} content @param {string} label @param {string} [url] */
function figure(content, label, url) {
  return el("figure", {}, content, el("figcaption", { className: "muted" }, el("span", {}, String(label)), url && link(url, content?.matches(".picture, audio") ? "Open" : "Download")));
}
