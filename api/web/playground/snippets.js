import { button, el, fill, switcher } from "./dom.js";
import { isObject } from "./json.js";
import { actingHeaders, bridgeUrl, recall, remember } from "./tab.js";

const quote = JSON.stringify;
const pythonWords = new Map([["true", "True"], ["false", "False"], ["null", "None"]]);

/** @param {string} text */
function shell(text) {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** @param {unknown} value @param {boolean} python @returns {string} */
function literal(value, python, indent = "") {
  const inner = indent + (python ? "    " : "  ");
  if (Array.isArray(value)) return `[${value.map((item) => literal(item, python, indent)).join(", ")}]`;
  if (isObject(value)) {
    // In JavaScript, a plain __proto__ key sets the prototype.
    const lines = Object.entries(value).map(([key, item]) =>
      `${inner}${key === "__proto__" && !python ? `[${quote(key)}]` : quote(key)}: ${literal(item, python, inner)},\n`);
    return lines.length > 0 ? `{\n${lines.join("")}${indent}}` : "{}";
  }
  const text = quote(value);
  if (python) return pythonWords.get(text) ?? text;
  return value && typeof value === "object" ? `JSON.rawJSON("${text}")` : text;
}

/** The option that carries the organisation and the user, if any. @param {string} start */
function headersOption(start) {
  return recall("org") && `\n${start}${quote(actingHeaders())},`;
}

/** @type {Record<string, (name: string, args: object, auth: boolean) => (string | false)[]>} */
const languages = {
  curl: (name, args, auth) => [
    `curl ${shell(`${bridgeUrl}/tools/${encodeURIComponent(name)}`)} \\`,
    auth && `  -H "Authorization: Bearer $BRIDGE_TOKEN" \\`,
    ...Object.entries(actingHeaders()).map((header) => `  -H ${shell(header.join(": "))} \\`),
    `  -H 'Content-Type: application/json' \\`,
    `  -d ${shell(quote(args))}`,
  ],
  JavaScript: (name, args, auth) => [
    `import { Bridge } from "mcp-bridge-client";\n`,
    `const bridge = new Bridge({\n  url: ${quote(bridgeUrl)},${auth ? "\n  token: process.env.BRIDGE_TOKEN," : ""}${headersOption("  headers: ")}\n});`,
    `const result = await bridge.call(${quote(name)}, ${literal(args, false)});`,
    "console.log(result.text);",
  ],
  Python: (name, args, auth) => [
    auth && "import os",
    "from mcp_bridge import Bridge\n",
    auth ? `bridge = Bridge(\n    ${quote(bridgeUrl)},\n    token=os.environ["BRIDGE_TOKEN"],${headersOption("    headers=")}\n)` : `bridge = Bridge(${quote(bridgeUrl)})`,
    `result = bridge.call(${quote(name)}, ${literal(args, true)})`,
    "print(result.text)",
  ],
};

/** The call as code, which names the token but never holds it. @param {string} name @param {import("./editor.js").Editor} editor */
export function snippets(name, editor) {
  const code = el("pre", { tabIndex: 0 });
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent ?? "");
      fill(copy, "Copied");
    } catch {
      // A page on plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
      fill(copy, document.execCommand("copy") ? "Copied" : "Selected");
    }
  });
  function update(language = recall("language") || "curl") {
    remember("language", language);
    const { values, faults } = editor.read();
    copy.disabled = faults.length > 0;
    fill(copy, "Copy");
    fill(code, copy.disabled ? "Correct the arguments to see the code." : languages[language](name, values, Boolean(recall("token"))).filter(Boolean).join("\n"));
  }
  update();
  const picker = switcher("Language", Object.keys(languages), update, recall("language"));
  return { update, element: el("section", { className: "card code-card", ariaLabel: "Code" }, el("header", {}, picker, copy), code) };
}
