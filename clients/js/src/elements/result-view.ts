// Draws a result. Nothing in it is parsed and written again, so every digit and key shows as the tool sent it.
import { type TemplateResult, html, nothing, render } from "lit-html";
import { layOut, memberText, stringify } from "../json.js";
import type { Media, Result } from "../result.js";
import type { StoredFile } from "../wire.js";
import type { Drawn } from "./base.js";

const MAX_COLOURED = 100_000;

export function resultView(result: Result): TemplateResult {
  const blocks = result.content.map((block, index) => blockView(block, result.media.find((media) => media.index === index)));
  // The blocks normally say the same, so the structured content then stays folded.
  const structured = result.text || repeatsData(result) ? undefined : memberText(result.json, "structuredContent");
  return html`${blocks}${structured ? textView(layOut(structured)) : nothing}
    ${blocks.length === 0 && !structured ? html`<p class="muted">The result is empty.</p>` : nothing}
    ${folded("Raw result", () => result.json)}`;
}

/** Whether the structured content holds the base64 of a block. */
function repeatsData({ content, raw }: Result): boolean {
  const structured = stringify(raw.structuredContent);
  return content.some((block: Record<string, any>) => {
    const data: unknown = block?.data ?? block?.resource?.blob;
    return typeof data === "string" && data !== "" && structured.includes(data.slice(0, 200));
  });
}

/** The files that a call has written. */
export function filesView(files: StoredFile[], hasMore = false): Drawn {
  if (files.length === 0) return nothing;
  const row = ({ name, url, size }: StoredFile) =>
    html`<li><a href=${url} target="_blank" rel="noopener noreferrer">${name}</a> <span class="muted">${size.toLocaleString()} bytes</span></li>`;
  return html`<ul class="files" part="files" aria-label="Files">${files.map(row)}${hasMore ? html`<li class="muted">There are more.</li>` : nothing}</ul>`;
}

/** JSON that is laid out only when it is opened. */
function folded(title: string, json: () => string): TemplateResult {
  const fill = ({ target }: Event) => render(textView(layOut(json())), (target as Element).lastElementChild as HTMLElement);
  return html`<details @toggle=${fill}><summary>${title}</summary><div></div></details>`;
}

function blockView(block: Record<string, any>, media?: Media): TemplateResult {
  if (block?.type === "text") return textView(String(block.text));
  if (block?.type === "resource_link" && /^https?:\/\//i.test(block.uri)) {
    return html`<p><a href=${block.uri} target="_blank" rel="noopener noreferrer">${String(block.title ?? block.name)}</a> <span class="muted">${block.uri}</span></p>`;
  }
  if (!media) return textView(stringify(block, 2));
  const text: unknown = block.resource?.text;
  return html`<figure>
    ${typeof text === "string" ? textView(text) : player(media)}
    <figcaption><a href=${media.url} target="_blank" rel="noopener noreferrer">${media.name}</a> <span class="muted">${String(block.description ?? "")}</span></figcaption>
  </figure>`;
}

function player({ mimeType, url, name }: Media): Drawn {
  if (mimeType.startsWith("image/")) return html`<div class="picture"><img src=${url} alt=${name}></div>`;
  if (mimeType.startsWith("audio/")) return html`<audio src=${url} controls></audio>`;
  return mimeType.startsWith("video/") ? html`<video src=${url} controls></video>` : nothing;
}

function textView(text: string): TemplateResult {
  if (text.length > MAX_COLOURED || !/^\s*(\{\s*"|\[\s*[[{"\d])/.test(text)) return html`<pre tabindex="0">${text}</pre>`;
  const colour = (part: string) => (part.endsWith(":") ? "key" : part.startsWith('"') ? "string" : "literal");
  const parts = text.split(/("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.eE+-]*|true|false|null)/);
  return html`<pre tabindex="0">${parts.map((part, i) => (i % 2 ? html`<span class=${colour(part)}>${part}</span>` : part))}</pre>`;
}
