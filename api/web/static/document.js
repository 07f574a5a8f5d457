// What both documentation pages do with the OpenAPI document.

const root = new URL("../", import.meta.url);

/** @param {string} text */
function notify(text) {
  document.getElementById("notice").textContent = text;
}

/**
 * Fetches the document that a credential may see, and says in the page's bar what is missing.
 * @param {Record<string, string>} headers the credential, if any
 * @param {string} hint how to give one on this page
 * @returns {Promise<object | undefined>} nothing when the bridge refused
 */
export async function loadDocument(headers, hint) {
  try {
    const reply = await fetch(new URL("openapi.json", root), { headers, cache: "no-store" });
    const spec = await reply.json();
    if (!reply.ok) throw new Error(spec.detail ?? `status ${reply.status}`);
    // The page may call only its own origin, which need not be the public URL.
    spec.servers = [{ url: root.href.replace(/\/$/, "") }];
    const given = Object.keys(headers).length > 0;
    if (!needsCredential(spec) || spec["x-tool-count"] > 0) notify("");
    else notify(given ? "That credential is wrong, or may see no tool." : hint);
    return spec;
  } catch (error) {
    notify(`The API document did not load: ${error.message}`);
    return undefined;
  }
}

/**
 * @param {object} spec
 * @returns {boolean}
 */
export function needsCredential(spec) {
  return Boolean(spec.components?.securitySchemes);
}

/**
 * Keeps Markdown from holding HTML or an image, either of which could load a URL. An invisible
 * word joiner does that in every parser, and unlike an escape it does not show inside code.
 * @param {string} markdown
 * @returns {string}
 */
export function inert(markdown) {
  return markdown.replace(/<(?=[a-z/!?])|!(?=\[)/gi, "$&\u2060");
}
