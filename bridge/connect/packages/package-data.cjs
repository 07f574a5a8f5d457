// The bridge has Node load this before a server whose package is read-only. A path in the package that the package does not have
// leads to the server's own folder instead, so that a server which keeps its data beside its code runs unchanged.
"use strict";
const fs = require("node:fs");
const path = require("node:path");

const data = process.env.MCP_BRIDGE_PACKAGE_DATA;
const install = __dirname + path.sep;
const { existsSync, mkdirSync } = fs;

// What each function does with its first arguments.
const uses = {
  read: "access chmod createReadStream exists lstat opendir readdir readFile realpath rm rmdir stat truncate unlink utimes watch",
  write: "appendFile createWriteStream mkdir mkdtemp open writeFile",
  "read write": "copyFile cp link rename",
};

function redirect(given, use) {
  const isURL = given instanceof URL && given.protocol === "file:";
  const file = isURL ? require("node:url").fileURLToPath(given) : given;
  if (typeof file !== "string" || !file.startsWith(install) || existsSync(file)) return given;
  const moved = path.join(data, path.relative(install, file));
  if (!moved.startsWith(data + path.sep)) return given;
  try {
    if (use === "write" && existsSync(path.dirname(file))) mkdirSync(path.dirname(moved), { recursive: true });
  } catch {
    // The function itself fails next, in the way that its caller expects.
  }
  return moved;
}

function wrap(owner, name, argumentUses) {
  if (typeof owner[name] !== "function") return;
  // A proxy keeps what hangs on the function, such as realpath.native.
  owner[name] = new Proxy(owner[name], {
    apply(original, self, args) {
      const redirected = args.map((arg, i) => (i < argumentUses.length ? redirect(arg, argumentUses[i]) : arg));
      return Reflect.apply(original, self, redirected);
    },
  });
}

if (data) {
  for (const [use, names] of Object.entries(uses)) {
    for (const name of names.split(" ")) {
      wrap(fs, name, use.split(" "));
      wrap(fs, name + "Sync", use.split(" "));
      wrap(fs.promises, name, use.split(" "));
    }
  }
  require("node:module").syncBuiltinESMExports();
}
