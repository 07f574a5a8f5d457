/* global SwaggerUIBundle */
import { inert, loadDocument } from "./document.js";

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
});

const org = /** @type {HTMLInputElement} */ (document.getElementById("org"));
org.addEventListener("change", reload);

let loading = Promise.resolve();
reload();

/** Loads run in turn, so that the last credential wins. */
function reload() {
  loading = loading.then(async () => {
    const headers = credential();
    const signedIn = Object.keys(headers).length > 0;
    if (!signedIn) org.value = "";
    if (org.value) headers["X-Org-Id"] = org.value;
    const spec = await loadDocument(headers, "Choose Authorize to see the tools.");
    if (!spec) return;
    // A credential for every organisation sees the tools of the one that it names.
    org.hidden = !signedIn || (spec["x-org"] !== "" && !org.value);
    ui.specActions.updateLoadingStatus("success");
    ui.specActions.updateSpec(JSON.stringify(spec));
  });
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

/** @returns {object} a plugin that follows the credential, and keeps descriptions inert */
function bridgePlugin() {
  const thenReload = (action) => (payload) => {
    const result = action(payload);
    reload();
    return result;
  };
  return {
    statePlugins: { auth: { wrapActions: { authorize: thenReload, logout: thenReload } } },
    wrapComponents: {
      Markdown: (Original, system) => (props) =>
        system.React.createElement(Original, {
          ...props,
          source: typeof props.source === "string" ? inert(props.source) : "",
        }),
    },
  };
}
