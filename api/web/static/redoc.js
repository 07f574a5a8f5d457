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
const nameMaps = new Set(["properties", "patternProperties", "dependentSchemas", "dependentRequired", "schemas", "responses"]);

/**
 * Makes inert all that ReDoc may read as Markdown.
 * @param {unknown} value
 * @param {boolean} holdsNames whether its keys are names, rather than keywords
 */
function disarm(value, holdsNames) {
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    if (holdsNames) disarm(member, false);
    else if (key === "description" || key === "summary") value[key] = inert(member);
    else if (!dataKeys.has(key)) disarm(member, nameMaps.has(key));
  }
}

const form = document.getElementById("credential");

/** @param {Record<string, string>} headers */
async function show(headers) {
  const spec = await loadDocument(headers, "Give a token to see the tools.");
  if (!spec) return;
  form.hidden = !needsCredential(spec);
  disarm(spec, false);
  const element = document.createElement("div");
  document.getElementById("docs").replaceChildren(element);
  Redoc.init(spec, options, element);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show({ Authorization: `Bearer ${form.elements.token.value.trim()}` });
});
show({});
