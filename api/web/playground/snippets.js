import { Attachment, ExactNumber, alternatives, holdsFiles, isObject, itemOf, propertyOf, stringify as quote } from "../client.js";
import { button, el, fill, switcher } from "./dom.js";
import { actingHeaders, bridgeUrl, recall, remember } from "./tab.js";

const PASSWORD = "YOUR_PASSWORD";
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
  if (value instanceof Attachment) {
    const path = quote(/** @type {File} */ (value.file).name);
    return python ? `Attachment(Path(${path}), ${quote(value.encoding)})` : `new Attachment(new File([readFileSync(${path})], ${path}), ${quote(value.encoding)})`;
  }
  const text = quote(value);
  if (python) return pythonWords.get(text) ?? text;
  return value instanceof ExactNumber ? `new ExactNumber("${text}")` : text;
}

/** The option that carries the organisation and the user, if any. @param {string} start */
function headersOption(start) {
  return recall("org") && `\n${start}${quote(actingHeaders())},`;
}

/** @type {Record<string, (name: string, args: object, auth: boolean) => (string | false)[]>} */
const languages = {
  // It has no comment, since zsh takes one that is pasted for a command.
  curl: (name, args, auth) => holdsFiles(args) ? [] : [
    `curl -N ${shell(`${bridgeUrl}/tools/${encodeURIComponent(name)}`)} \\`,
    auth && `  -H "Authorization: Bearer $BRIDGE_TOKEN" \\`,
    ...Object.entries(actingHeaders()).map((header) => `  -H ${shell(header.join(": "))} \\`),
    `  -H 'Accept: text/event-stream' \\`,
    `  -d ${shell(quote(args))}`,
  ],
  JavaScript(name, args, auth) {
    const written = literal(args, false);
    const imports = ["Attachment", "Bridge", "ExactNumber"].filter((used) => used === "Bridge" || written.includes(`new ${used}(`));
    return [
      `// First: curl -o client.mjs ${bridgeUrl}/client.js`,
      auth && "//        export BRIDGE_TOKEN=your-token",
      "// Then save this as call.mjs, and run: node call.mjs",
      holdsFiles(args) && 'import { readFileSync } from "node:fs";',
      'import { createInterface } from "node:readline/promises";',
      `import { ${imports.join(", ")} } from "./client.mjs";\n`,
      "async function onInput({ message, url, requestedSchema }) {",
      "  const terminal = createInterface(process.stdin, process.stderr);",
      "  const typed = await terminal.question(`${message}\\n${url ?? JSON.stringify(requestedSchema)}\\nAnswer with a JSON object that fits, or press Enter to decline: `);",
      "  terminal.close();",
      '  return typed ? { action: "accept", content: JSON.parse(typed) } : { action: "decline" };\n}\n',
      `const bridge = new Bridge({\n  url: ${quote(bridgeUrl)},${auth ? "\n  token: process.env.BRIDGE_TOKEN," : ""}${headersOption("  headers: ")}\n});`,
      `const result = await bridge.call(${quote(name)}, ${written}, { onInput });`,
      'console.log(result.text || (result.data ?? ""), ...result.media.map(({ url }) => `\\n${url}`));',
    ];
  },
  Python: (name, args, auth) => [
    "# First: pip install ./clients/python   (in MCP Bridge's repository), or the wheel of a release",
    auth && "#        export BRIDGE_TOKEN=your-token",
    "import json",
    auth && "import os",
    holdsFiles(args) && "from pathlib import Path",
    `from mcp_bridge import ${holdsFiles(args) ? "Attachment, " : ""}Bridge\n`,
    "def on_input(question):",
    '    typed = input(f"{question.message}\\n{question.url or question.requested_schema}\\nAnswer with a JSON object that fits, or press Enter to decline: ")',
    '    return {"action": "accept", "content": json.loads(typed)} if typed else {"action": "decline"}\n',
    auth ? `bridge = Bridge(\n    ${quote(bridgeUrl)},\n    token=os.environ["BRIDGE_TOKEN"],${headersOption("    headers=")}\n)` : `bridge = Bridge(${quote(bridgeUrl)})`,
    `result = bridge.call(${quote(name)}, ${literal(args, true)}, on_input=on_input)`,
    'print(result.text or result.data or "", *(media.url for media in result.media), sep="\\n")',
  ],
};

/** @param {unknown} value @param {unknown[]} schemas @param {object} root @returns {unknown} */
function withoutPasswords(value, schemas, root, name = "") {
  const options = schemas.flatMap((schema) => alternatives(schema, root));
  if (Array.isArray(value)) return value.map((item, i) => withoutPasswords(item, options.map((schema) => itemOf(schema, i)), root, name));
  if (isObject(value)) {
    return Object.fromEntries(Object.entries(value).map(([key, item]) =>
      [key, withoutPasswords(item, options.map((schema) => propertyOf(schema, key)), root, key)]));
  }
  const isSecret = options.some((schema) => schema.format === "password") || /pass(word|phrase)$/i.test(name);
  return isSecret && typeof value === "string" ? PASSWORD : value;
}

/** What a reader must know before running a snippet. @param {string} language @param {object} args @param {string} text */
function notesOf(language, args, text) {
  const isCurl = language === "curl";
  if (isCurl && holdsFiles(args)) return ["To send a file, see the JavaScript or Python code."];
  return [
    isCurl && recall("token") && "Set BRIDGE_TOKEN to your token first.",
    isCurl && "This prints the call's events. Answer an input_required event at /calls/CALL_ID/input.",
    text.includes(PASSWORD) && `Put the password in place of ${PASSWORD}.`,
  ].filter(Boolean);
}

/** The call as code. No snippet holds the token or a password. @param {import("../client.js").Tool} tool @param {import("../elements.js").McpTool} form */
export function snippets({ name, inputSchema }, form) {
  const code = el("pre", { tabIndex: 0 });
  const faults = el("p", { className: "error" });
  const notes = el("p", { className: "muted" });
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
    const args = /** @type {object} */ (withoutPasswords(form.value ?? {}, [inputSchema], inputSchema));
    const text = languages[language](name, args, Boolean(recall("token"))).filter(Boolean).join("\n");
    fill(faults, form.faults.map(({ pointer, message }) => `The code leaves out ${pointer.slice(1) || "the arguments"}: ${message}`).join("\n"));
    fill(notes, notesOf(language, args, text).join(" "));
    // Code that has not changed keeps its selection, and is still the code that was copied.
    if (text === code.textContent) return;
    fill(copy, "Copy");
    fill(code, text);
  }
  update();
  const picker = switcher("Language", Object.keys(languages), update, recall("language"));
  return { update, element: el("section", { className: "card code-card", ariaLabel: "Code" }, el("header", {}, picker, copy), faults, notes, code) };
}
