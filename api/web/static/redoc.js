/* global Redoc */
import { inert, loadDocument, needsCredential } from "./document.js";

const fontFamily = "system-ui, sans-serif";
const options = {
  sanitize: true,
  disableTelemetry: true,
  hideDownloadButtons: true,
  theme: { typography: { fontFamily, headings: { fontFamily } } },
};

const dataKeys = new Set(["const", "default", "enum", "example", "examples"]);
const nameMaps = new Set(["properties", "patternProperties", "dependentSchemas", "schemas", "responses"]);

/**
 * Makes inert all that ReDoc may read as Markdown: descriptions, and the text in extensions.
 * @param {unknown} value
 * @param {"keywords" | "names" | "text"} holds what the members of value are
 */
function disarm(value, holds) {
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    if (holds === "names") disarm(member, "keywords");
    else if (holds === "text" || key === "description" || key === "summary" || key.startsWith("x-")) {
      if (typeof member === "string") value[key] = inert(member);
      else disarm(member, "text");
    } else if (!dataKeys.has(key)) disarm(member, nameMaps.has(key) ? "names" : "keywords");
  }
}

const form = document.getElementById("credential");

/** @param {Record<string, string>} headers */
async function show(headers) {
  const spec = await loadDocument(headers, "Give a token to see the tools.");
  if (!spec) return;
  form.hidden = !needsCredential(spec);
  disarm(spec, "keywords");
  const element = document.createElement("div");
  document.getElementById("docs").replaceChildren(element);
  Redoc.init(spec, options, element);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show({ Authorization: `Bearer ${form.elements.token.value.trim()}` });
});
show({});
