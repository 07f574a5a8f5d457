/* global SwaggerUIBundle */
import { loadDocument } from "./document.js";

const ui = SwaggerUIBundle({
  dom_id: "#docs",
  plugins: [bridgePlugin],
  validatorUrl: null,
  queryConfigEnabled: false,
  tryItOutEnabled: true,
  deepLinking: true,
  filter: true,
  displayRequestDuration: true,
  defaultModelsExpandDepth: 0,
  requestInterceptor: (request) => Object.assign(request, { headers: { ...request.headers, ...actingHeaders() } }),
});

for (const link of document.querySelectorAll("nav a")) {
  const isThisPage = new URL(link.getAttribute("href"), location.href).pathname === location.pathname.replace(/\/$/, "");
  link.ariaCurrent = isThisPage ? "page" : null;
}

const org = /** @type {HTMLInputElement} */ (document.getElementById("org"));
const user = /** @type {HTMLInputElement} */ (document.getElementById("user"));
for (const input of [org, user]) input.addEventListener("change", reload);

let isForgetting = false;
let loading = Promise.resolve();
reload();

/** Loads run in turn, so that the last credential wins. */
function reload() {
  loading = loading.then(async () => {
    const headers = credential();
    const signedIn = Object.keys(headers).length > 0;
    if (!signedIn) org.value = user.value = "";
    const { spec, refused, isAdmin, lacks } = await loadDocument({ ...headers, ...actingHeaders() }, "Choose Authorize to see the tools.", reload);
    if (refused) forgetCredential();
    if (lacks) (lacks === "org" ? org : user).hidden = false;
    if (!spec) return;
    // A credential for every organisation sees the tools of the one that it names.
    org.hidden = !signedIn || ((isAdmin || spec["x-org"] !== "") && !org.value);
    user.hidden &&= !user.value;
    omitParameter(spec, "X-Org-Id", org.value);
    ui.specActions.updateLoadingStatus("success");
    ui.specActions.updateSpec(JSON.stringify(spec));
  });
}

/** The page's bar has these, so that they are typed once. @returns {Record<string, string>} */
function actingHeaders() {
  return Object.fromEntries([["X-Org-Id", org.value], ["X-On-Behalf-Of-User-Id", user.value]].filter(([, value]) => value));
}

/** No operation asks for a header that the bar gives. */
function omitParameter(spec, name, value) {
  if (!value) return;
  const nameOf = (parameter) => parameter.name ?? parameter.$ref.split("/").at(-1);
  for (const operation of Object.values(spec.paths).flatMap(Object.values)) {
    operation.parameters = operation.parameters?.filter((parameter) => nameOf(parameter) !== name);
  }
}

/** Swagger UI would go on saying "Authorized". The notice stays, since nothing is loaded again. */
function forgetCredential() {
  isForgetting = true;
  ui.authActions.logout(Object.keys(ui.authSelectors.authorized().toJS()));
  isForgetting = false;
}

/** Swagger UI's own filter looks only at the names of the groups. */
function opsFilter(groups, phrase) {
  const words = phrase.toLowerCase().split(/\s+/);
  const matches = (tag, entry) => {
    const text = [tag, entry.get("path"), entry.getIn(["operation", "summary"])].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  return groups
    .map((group, tag) => group.update("operations", (entries) => entries.filter((entry) => matches(tag, entry))))
    .filter((group) => group.get("operations").size > 0);
}

/** @returns {Record<string, string>} the headers for what was given under Authorize */
function credential() {
  const headers = {};
  for (const { schema, value } of Object.values(ui.authSelectors.authorized().toJS())) {
    if (schema.type === "http") headers.Authorization = `Bearer ${value}`;
    else headers[schema.name] = value;
  }
  return headers;
}

/** @returns {object} a plugin that follows the credential, and filters by title too */
function bridgePlugin() {
  const thenReload = (action) => (payload) => {
    const result = action(payload);
    if (!isForgetting) reload();
    return result;
  };
  return {
    statePlugins: { auth: { wrapActions: { authorize: thenReload, logout: thenReload } } },
    fn: { opsFilter },
  };
}
