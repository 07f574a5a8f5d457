// What both documentation pages do with the OpenAPI document.

const root = new URL("../", import.meta.url);
/** The page describes the routes beside it: the bridge's own, or a base of functions. */
const base = new URL(".", new URL(location.pathname.replace(/\/$/, ""), location.origin));

/** A base of functions tells nothing to a caller with no credential, who still needs a way to give one. */
const locked = () => ({
  openapi: "3.1.0", info: { title: "MCP Bridge", version: "" }, paths: {},
  components: { securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
});

/** @param {string} text */
function notify(text) {
  document.getElementById("notice").textContent = text;
}

const ADMIN_HAS_NO_ORG = "The admin token belongs to no organisation, so it cannot call tools. For those, use a key or a user token of an organisation.";
const RECHECK_MS = 3000;
let recheck;

/**
 * Fetches the document that a credential may see, and says in the page's bar what is missing.
 * @param {Record<string, string>} headers the credential, if any
 * @param {string} hint how to give one on this page
 * @param {() => void} reload is called once a server that is missing has come or gone
 * @returns {Promise<{spec?: object, refused?: boolean, isAdmin?: boolean, lacks?: "org" | "user"}>} no document when the bridge gave none
 */
export async function loadDocument(headers, hint, reload) {
  clearTimeout(recheck);
  const get = (path) => fetch(new URL(path, root), { headers, cache: "no-cache" });
  try {
    const given = Object.keys(headers).length > 0;
    const identity = given ? await get("v1/me") : undefined;
    if (identity?.status === 401 || identity?.status === 403) {
      notify(`The bridge refused that credential: ${(await identity.json()).detail}`);
      return { refused: true };
    }
    const isAdmin = identity?.ok && (await identity.json()).principal === "admin";
    const reply = await get(`${base.href}openapi.json`);
    const spec = reply.status === 401 ? locked() : await reply.json();
    // These refusals share their codes with others, so only their words tell them apart.
    const lacks = /X-Org-Id/.test(spec.detail) ? "org" : /X-On-Behalf-Of-User-Id/.test(spec.detail) ? "user" : undefined;
    const isOutsider = /does not belong to the organisation/.test(spec.detail);
    if (isOutsider || (isAdmin && lacks)) {
      notify(isAdmin ? ADMIN_HAS_NO_ORG : `The bridge refused that organisation: ${spec.detail}`);
      return {};
    }
    if (lacks) {
      notify(lacks === "org" ? "Name an organisation to see its tools." : "Name the user for whom this credential acts.");
      return { lacks };
    }
    if (!spec.paths) throw new Error(spec.detail ?? `status ${reply.status}`);
    // The page may call only its own origin, which need not be the public URL.
    spec.servers = [{ url: base.href.replace(/\/$/, "") }];
    keepAsText(spec);
    const missing = spec["x-unavailable"] ?? [];
    if (needsCredential(spec) && !given) notify(hint);
    else if (isAdmin && "x-org" in spec) notify(ADMIN_HAS_NO_ORG);
    else if (missing.length > 0) notify(missing.map(({ server, detail }) => `The tools of ${server} are missing: ${detail}`).join("\n"));
    else notify(spec["x-tool-count"] > 0 ? "" : "There is no tool that you may call.");
    if (missing.length > 0) awaitChange(get, missing.length, reload);
    return { spec, isAdmin };
  } catch (error) {
    notify(`The API document did not load: ${error.message}`);
    recheck = setTimeout(reload, RECHECK_MS);
    return {};
  }
}

function awaitChange(get, missing, reload) {
  recheck = setTimeout(async () => {
    const list = await get("tools").then((reply) => reply.json(), () => ({}));
    if (list.tools && (list.unavailable?.length ?? 0) !== missing) reload();
    else awaitChange(get, missing, reload);
  }, RECHECK_MS);
}

/**
 * @param {object} spec
 * @returns {boolean}
 */
export function needsCredential(spec) {
  return Boolean(spec.components?.securitySchemes);
}

const dataKeys = new Set(["const", "default", "enum", "example", "examples"]);
const nameMaps = new Set(["properties", "patternProperties", "dependentSchemas", "dependentRequired", "responses"]);

/** Both pages read descriptions as Markdown. Those of tools are plain text, and must show as they are written. */
function keepAsText(spec) {
  for (const { post } of Object.values(spec.paths)) if (post && !post.operationId.startsWith("bridge:")) escapeDescriptions(post, false);
  for (const [name, schema] of Object.entries(spec.components?.schemas ?? {})) if (/\.(in|out)put/.test(name)) escapeDescriptions(schema, false);
}

/**
 * @param {unknown} value
 * @param {boolean} holdsNames whether its keys are names, rather than keywords
 */
function escapeDescriptions(value, holdsNames) {
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    if (holdsNames) escapeDescriptions(member, false);
    else if (key === "description") value[key] = escapeMarkdown(member);
    else if (!dataKeys.has(key)) escapeDescriptions(member, nameMaps.has(key));
  }
}

/** @param {string} text */
function escapeMarkdown(text) {
  const entity = (character) => `&#${character.charCodeAt(0)};`;
  return text.replace(/[!-/:-@[-`{-~]/g, entity).replace(/^[ \t]+/gm, (indent) => "&nbsp;".repeat(indent.length)).replace(/(?<=\S)\n(?=\S)/g, "  \n");
}
