// Code generated from clients/js by make generate. DO NOT EDIT.

// src/errors.ts
var BridgeError = class extends Error {
  name = "BridgeError";
  code;
  /** The HTTP status, or 0 when no reply came. */
  status;
  problem;
  /** The seconds that the bridge asked to wait. */
  retryAfter;
  /** Set when the call had started, for `resume`. */
  callId;
  /** As in a `Result`. */
  serverRestarted;
  constructor(problem, options) {
    super(problem.detail, options);
    this.code = problem.code;
    this.status = problem.status;
    this.problem = problem;
  }
};
var AuthError = class extends BridgeError {
  name = "AuthError";
};
var DeniedError = class extends BridgeError {
  name = "DeniedError";
};
var NotFoundError = class extends BridgeError {
  name = "NotFoundError";
};
var InvalidArgumentsError = class extends BridgeError {
  name = "InvalidArgumentsError";
  errors = this.problem.errors ?? [];
};
var ToolError = class extends BridgeError {
  name = "ToolError";
  result;
  constructor(problem, result) {
    super(problem);
    this.result = result;
  }
};
var InputRequiredError = class extends BridgeError {
  name = "InputRequiredError";
  requests = this.problem.requests ?? {};
};
var CancelledError = class extends BridgeError {
  name = "CancelledError";
};
var UnavailableError = class extends BridgeError {
  name = "UnavailableError";
};
var TimeoutError = class extends BridgeError {
  name = "TimeoutError";
};
var ServerError = class extends BridgeError {
  name = "ServerError";
};
var NetworkError = class extends BridgeError {
  name = "NetworkError";
};
var byStatus = {
  401: AuthError,
  403: AuthError,
  404: NotFoundError,
  422: InvalidArgumentsError,
  424: InputRequiredError,
  429: UnavailableError,
  499: CancelledError,
  503: UnavailableError,
  504: TimeoutError
};
function errorOf(problem) {
  if (problem.code === "denied") return new DeniedError(problem);
  return new (byStatus[problem.status] ?? (problem.status >= 500 ? ServerError : BridgeError))(problem);
}
function networkError(url, cause) {
  const detail = `no reply from ${url}: check that the bridge runs there and, in a browser, that --cors-origins allows this page`;
  return new NetworkError({ code: "network", status: 0, detail }, { cause });
}
function isPassing(error) {
  if (error instanceof NetworkError || error instanceof UnavailableError) return true;
  return error instanceof BridgeError && error.code === "unexpected_reply" && (error.status === 502 || error.status === 504);
}

// src/schema.ts
var MAX_NESTING = 8;
var MAX_ALTERNATIVES = 100;
function isObject(value) {
  return typeof value === "object" && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}
function alternatives(schema, root, depth = MAX_NESTING) {
  if (!isObject(schema) || depth === 0) return [{}];
  const { $ref, allOf, anyOf, oneOf, nullable, ...own } = schema;
  const inner = (part) => alternatives(part, root, depth - 1);
  const types = [own.type].flat();
  const factors = [types.map((type) => type === void 0 ? own : { ...own, type })];
  if (typeof $ref === "string" && /^#(\/|$)/.test($ref)) factors.push(inner(keysOf($ref).reduce((node, key) => node?.[key], root)));
  if (Array.isArray(allOf)) factors.push(...allOf.map(inner));
  for (const options of [anyOf, oneOf]) if (Array.isArray(options) && options.length > 0) factors.push(options.flatMap(inner));
  const all = factors.reduce((left, right) => left.flatMap((a) => right.map((b) => merge(a, b))).slice(0, MAX_ALTERNATIVES));
  if (nullable === true) all.push({ type: "null" });
  return all.length > 0 ? all : [{}];
}
function merge(outer, inner) {
  const both = { ...inner, ...outer, variant: inner.title ?? outer.variant };
  if (outer.properties && inner.properties) both.properties = { ...outer.properties, ...inner.properties };
  if (Array.isArray(outer.required) && Array.isArray(inner.required)) both.required = [...outer.required, ...inner.required];
  return both;
}
function propertyOf(schema, name) {
  return isObject(schema.properties) && Object.hasOwn(schema.properties, name) ? schema.properties[name] : schema.additionalProperties;
}
function itemOf(schema, index) {
  const tuple = schema.prefixItems ?? schema.items;
  return Array.isArray(tuple) ? tuple[index] ?? schema.items : schema.items;
}
function keysOf(pointer) {
  return pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

// src/attachments.ts
var Attachment = class {
  file;
  encoding;
  constructor(file, encoding) {
    this.file = file;
    this.encoding = encoding;
  }
};
function suggestedEncoding(name, schema, toolDescription = "") {
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " ");
  const said = `${words} ${schema.description ?? ""}`;
  const hasUriFormat = ["uri", "url", "data-url"].includes(schema.format);
  const saysOfUri = (pattern) => pattern.test(said) || (hasUriFormat || /\bur[il]s?$/i.test(words)) && pattern.test(toolDescription);
  if (schema.contentEncoding === "base64" || ["byte", "binary", "base64"].includes(schema.format)) return "base64";
  if (["path", "file-path"].includes(schema.format) || /\b(file ?)?paths?$|^(file ?name|file)s?$/i.test(words) && !/base ?64/i.test(said)) return "path";
  if (schema.format !== "data-url" && saysOfUri(/\bfile:(\/\/|,| or | and | ur[il])|\bfile ur[il]\b/i)) return "fileUri";
  if (hasUriFormat || saysOfUri(/\bdata[ :-]?(ur[il]|\w+\/)|\bdata: ur[il]/i)) return "dataUri";
  if (/base ?64/i.test(said)) return "base64";
  if (/\bpath (to|of)\b/i.test(said)) return "path";
  return /^(content|text|body)s?$/i.test(words) ? "text" : void 0;
}
function holdsFiles(value) {
  return value instanceof Blob || value instanceof Attachment || (Array.isArray(value) || isObject(value)) && Object.values(value).some(holdsFiles);
}
function encodeFiles(args, tool, upload) {
  const root = tool.inputSchema;
  async function walk(value, schemas, name, pointer) {
    if (!holdsFiles(value)) return value;
    const options = schemas.flatMap((schema) => alternatives(schema, root));
    if (Array.isArray(value)) return Promise.all(value.map((item, i) => walk(item, options.map((s) => itemOf(s, i)), name, `${pointer}/${i}`)));
    if (isObject(value)) {
      const member = async (key) => [key, await walk(value[key], options.map((s) => propertyOf(s, key)), key, `${pointer}/${key}`)];
      return Object.fromEntries(await Promise.all(Object.keys(value).map(member)));
    }
    const file = value instanceof Attachment ? value.file : value;
    switch (value instanceof Attachment ? value.encoding : options.map((schema) => suggestedEncoding(name, schema, tool.description)).find(Boolean)) {
      case "path":
        return upload(file);
      case "fileUri":
        return fileUri(await upload(file));
      case "base64":
        return base64(file);
      case "dataUri":
        return `data:${file.type || "application/octet-stream"};base64,${await base64(file)}`;
      case "text":
        return text(file, pointer);
      default:
        throw refusal(pointer, 'the schema does not say how this takes a file: pass new Attachment(file, "base64"), or "dataUri", "fileUri", "path" or "text"');
    }
  }
  return walk(args, [root], "", "");
}
function fileUri(path) {
  const isOfWindows = !path.startsWith("/");
  const parts = (isOfWindows ? path.replaceAll("\\", "/") : path.slice(1)).split("/");
  return `file:///${parts.map((part) => encodeURIComponent(part).replaceAll("%3A", ":")).join("/")}`;
}
async function base64(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}
async function text(file, pointer) {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw refusal(pointer, "the file is not UTF-8 text: save it as that, or send it in another way");
  }
}
function refusal(pointer, message) {
  return new InvalidArgumentsError({ code: "invalid_arguments", status: 422, detail: `${pointer}: ${message}`, errors: [{ pointer, message }] });
}

// src/json.ts
var TAG = `number-${Math.random().toString(36).slice(2)}:`;
var STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
var STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/g;
var NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
var TAGGED = new RegExp(`"${TAG}([\\d.eE+-]+)"`, "g");
var ExactNumber = class {
  digits;
  constructor(digits) {
    if (!NUMBER.test(digits)) throw new TypeError(`${digits} is not a JSON number`);
    this.digits = digits;
  }
};
function parse(text2) {
  if (!/\d{16}/.test(text2)) return JSON.parse(text2);
  return parseKeeping(text2, (token) => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)), BigInt);
}
function parseExact(text2) {
  return parseKeeping(text2, (token) => String(Number(token)) !== token, (digits) => new ExactNumber(digits));
}
function parseKeeping(text2, isAtRisk, keep) {
  const tagged = text2.replace(STRING_OR_NUMBER, (token) => NUMBER.test(token) && isAtRisk(token) ? `"${TAG}${token}"` : token);
  return JSON.parse(tagged, (_key, value) => typeof value === "string" && value.startsWith(TAG) ? keep(value.slice(TAG.length)) : value);
}
function stringify(value, indent) {
  const tag = (_key, member) => {
    if (member instanceof ExactNumber) return TAG + member.digits;
    return typeof member === "bigint" ? TAG + String(member) : member;
  };
  return JSON.stringify(value ?? null, tag, indent).replace(TAGGED, "$1");
}
function memberText(object, name) {
  let depth = 0;
  let previous = "";
  let start;
  for (const { 0: token, index } of object.matchAll(STRING_OR_PUNCTUATION)) {
    if (depth === 1 && token === ":" && previous === JSON.stringify(name)) start = index + 1;
    if (depth === 1 && start !== void 0 && (token === "," || token === "}")) return object.slice(start, index).trim();
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    previous = token;
  }
  return void 0;
}
function layOut(json) {
  let depth = 0;
  const newLine = () => `
${"  ".repeat(Math.min(depth, 40))}`;
  return json.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (token === "{" || token === "[" || token === ",") return token + newLine();
    if (token === "}" || token === "]") return newLine() + token;
    return token === ":" ? ": " : token.trim();
  });
}

// src/result.ts
var MAY_BE_JSON = /^\s*([-\d"[{]|true|false|null)/;
var Result = class {
  content;
  /** The text blocks, joined by line breaks. */
  text;
  /** The structured content, or a lone text block that is JSON. Otherwise undefined. An integer beyond 2^53 is a BigInt. */
  data;
  media;
  /** What appeared or changed in the user's folder while the call ran, apart from uploads. */
  files;
  raw;
  /** Names the server if this is the first reply from your new process of it, which has lost what the last held in memory. */
  serverRestarted;
  #document;
  /** `document` is the text of the call's document. */
  constructor(raw, media = [], document = "", serverRestarted, files = []) {
    this.files = files;
    this.serverRestarted = serverRestarted;
    this.#document = document;
    this.raw = raw;
    this.media = media;
    this.content = Array.isArray(raw.content) ? raw.content : [];
    this.text = this.content.flatMap((block) => block?.type === "text" ? [block.text] : []).join("\n");
    const parsedText = () => this.content.length === 1 && MAY_BE_JSON.test(this.text) ? parseJson(this.text) : void 0;
    this.data = raw.structuredContent ?? parsedText();
  }
  /** `raw` as JSON, with every digit and key as the server wrote it. */
  get json() {
    return memberText(this.#document, "result") ?? stringify(this.raw);
  }
};
function parseJson(text2, parse2 = parse) {
  try {
    return parse2(text2);
  } catch {
    return void 0;
  }
}

// src/token.ts
var RENEW_AHEAD_MS = 3e4;
var TokenSource = class {
  #option;
  #kept;
  #renewing;
  constructor(option) {
    this.#option = option;
  }
  async get() {
    if (typeof this.#option !== "function") return this.#option;
    if (this.#kept && Date.now() < this.#kept.until) return this.#kept.token;
    return this.#renewing ??= this.#renew(this.#option).finally(() => this.#renewing = void 0);
  }
  async replace(refused) {
    this.discard(refused);
    const token = await this.get();
    return token === refused ? void 0 : token;
  }
  /** Has the next request ask for a token, if this one is kept. */
  discard(refused) {
    if (this.#kept?.token === refused) this.#kept = void 0;
  }
  async #renew(ask) {
    const given = await ask();
    if (typeof given !== "object" || given === null) return given;
    if (typeof given.token !== "string") throw new TypeError("the token function must give a token, or { token, expiresAt }");
    const life = given.expiresAt * 1e3 - Date.now();
    this.#kept = { token: given.token, until: Date.now() + Math.max(life - RENEW_AHEAD_MS, life / 2) };
    return given.token;
  }
};

// src/waiting.ts
var Bell = class {
  #rung = false;
  #wake;
  ring() {
    this.#rung = true;
    this.#wake?.();
  }
  async wait(ms, signal) {
    signal?.throwIfAborted();
    if (!this.#rung) {
      let timer;
      const woken = new Promise((resolve) => {
        this.#wake = resolve;
        timer = setTimeout(resolve, ms);
      });
      await orAbort(woken, signal).finally(() => clearTimeout(timer));
    }
    this.#rung = false;
  }
};
function orAbort(work, signal) {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}
function backOff(failures, error, signal) {
  const spread = Math.min(250 * 2 ** failures, 5e3) * (0.5 + Math.random() / 2);
  return new Bell().wait((error?.retryAfter ?? 0) * 1e3 + spread, signal);
}
var LONGEST_OUTAGE_MS = 5 * 6e4;
var Outage = class {
  #failures = 0;
  #since = 0;
  end() {
    this.#failures = 0;
  }
  /** Waits for the next try, or throws the error once the outage has lasted too long. */
  async endure(error, signal) {
    if (this.#failures === 0) this.#since = Date.now();
    if (this.#failures > 10 && Date.now() - this.#since > LONGEST_OUTAGE_MS) throw error;
    await backOff(this.#failures++, error, signal);
  }
};

// src/http.ts
var LONGEST_RETRY_AFTER_S = 60;
var Http = class {
  url;
  #options;
  #tokens;
  #texts = /* @__PURE__ */ new WeakMap();
  constructor(options) {
    const given = options.url ?? defaultUrl();
    const url = new URL(given, globalThis.location?.href);
    if (!/^https?:$/.test(url.protocol)) throw new TypeError(`the bridge's url must start with http:// or https://, unlike ${given}`);
    this.url = url.origin + url.pathname.replace(/\/+$/, "");
    this.#options = options;
    this.#tokens = isProvider(options.token) ? options.token : new TokenSource(options.token);
  }
  /** Without --public-url, the bridge gives paths that lack a proxy's prefix. */
  resolve(url) {
    return url.startsWith("/") ? this.url + url : url;
  }
  /** The text that a reply was parsed from. */
  textOf(reply) {
    return this.#texts.get(reply);
  }
  /** Over HTTP/1.1, a browser gives all its tabs together six connections to a host, so none may keep one waiting. */
  mayHoldConnections() {
    if (!("document" in globalThis || "WorkerGlobalScope" in globalThis)) return true;
    const timings = performance.getEntriesByType("resource");
    const protocols = timings.filter(({ name }) => name.startsWith(`${this.url}/`)).map((timing) => timing.nextHopProtocol);
    return protocols.length > 0 && protocols.every((protocol) => /^h[23]/.test(protocol));
  }
  async json(path, request = {}) {
    const signal = request.lastTry ?? request.signal;
    const repeatable = request.method !== "POST" || request.repeatable;
    for (let failures = 0; ; failures++) {
      signal?.throwIfAborted();
      try {
        return await this.read(await this.send(path, request), request);
      } catch (error) {
        if (!isPassing(error) || !(repeatable || error instanceof UnavailableError)) throw error;
        await this.beforeRetry(failures, error, signal);
      }
    }
  }
  /** Waits for the next try, or throws the error if there is to be none. */
  async beforeRetry(failures, error, signal) {
    if (failures >= (this.#options.retries ?? 3) || (error.retryAfter ?? 0) > LONGEST_RETRY_AFTER_S) throw error;
    await backOff(failures, error, signal);
  }
  async send(path, request) {
    const token = await this.#tokens.get();
    const response = await this.#sendWith(token, path, request);
    const renewed = response.status === 401 && await this.#tokens.replace(token);
    if (!renewed) return response;
    await response.body?.cancel();
    return this.#sendWith(renewed, path, request);
  }
  /** A GET that fails as a lost connection does, unless its reply begins in time. */
  async sendWithin(ms, path, signal) {
    const silence = new AbortController();
    const timer = setTimeout(() => silence.abort(networkError(this.url, "it does not answer")), ms);
    try {
      return await this.send(path, { signal: AbortSignal.any(signal ? [signal, silence.signal] : [silence.signal]) });
    } finally {
      clearTimeout(timer);
    }
  }
  #sendWith(bearer, path, { method, headers: own, body, signal, lastTry }) {
    lastTry?.throwIfAborted();
    const { credentials, fetch: send = fetch } = this.#options;
    const headers = new Headers(this.#options.headers);
    for (const [name, value] of Object.entries({ Accept: "application/json", ...own })) headers.set(name, value);
    if (typeof body === "string") headers.set("Content-Type", "application/json");
    if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
    return this.#overNetwork(send(this.url + path, { method: method ?? "GET", headers, body, signal, credentials }), signal);
  }
  async read(response, { signal, tolerate }) {
    const { ok, status } = response;
    if (status === 204) return void 0;
    const text2 = await this.#overNetwork(response.text(), signal);
    const body = parseJson(text2, this.#options.parse);
    if (body instanceof Object) this.#texts.set(body, text2);
    const isProblem = typeof body?.code === "string" && typeof body.detail === "string";
    if (body && (ok || status === tolerate && !isProblem)) return body;
    const detail = `${this.url} answered ${status}, but not as a bridge does: check the url, and any proxy on the way`;
    const error = errorOf(isProblem ? { ...body, status } : { code: "unexpected_reply", status, detail });
    error.retryAfter = secondsUntil(response.headers.get("Retry-After"));
    throw error;
  }
  async #overNetwork(work, signal) {
    try {
      return await work;
    } catch (cause) {
      signal?.throwIfAborted();
      throw networkError(this.url, cause);
    }
  }
};
function isProvider(token) {
  return typeof token === "object" && token !== null && "get" in token;
}
function secondsUntil(retryAfter) {
  if (!retryAfter) return void 0;
  const seconds = /^\d+$/.test(retryAfter) ? Number(retryAfter) : (Date.parse(retryAfter) - Date.now()) / 1e3;
  return Number.isNaN(seconds) ? void 0 : Math.max(0, seconds);
}
function defaultUrl() {
  const servedBy = /^(https?:[^?#]*)\/client\.js([?#]|$)/.exec(import.meta.url)?.[1];
  return servedBy ?? globalThis.location?.origin ?? "http://127.0.0.1:7557";
}
function segment(name) {
  if (typeof name !== "string" || /^\.{0,2}$/.test(name)) throw new TypeError(`${JSON.stringify(name)} is not a name or an id`);
  return encodeURIComponent(name);
}
function randomKey() {
  return crypto.randomUUID?.() ?? randomId();
}
function randomId() {
  return hex(crypto.getRandomValues(new Uint8Array(16)));
}
function hex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// src/sign-in.ts
var ANSWER = "mcp-sign-in";
var ROUTE = "mcp-route";
var returned;
function returnedAnswer() {
  const fragment = new URLSearchParams(globalThis.location?.hash.slice(1));
  const answer = fragment.get(ANSWER);
  if (answer === null) return returned;
  returned = answer;
  const oldURL = location.href;
  const route = fragment.has(ROUTE) ? `#${fragment.get(ROUTE)}` : "";
  history.replaceState(history.state, "", location.pathname + location.search + route);
  dispatchEvent(new HashChangeEvent("hashchange", { oldURL, newURL: location.href }));
  offer(answer);
  return answer;
}
function settleAnswer() {
  returned = void 0;
}
function offer(answer) {
  const channel = new BroadcastChannel(ANSWER);
  channel.addEventListener("message", ({ data }) => {
    if ("finished" in data && data.finished === answer) close();
  });
  channel.postMessage({ answer });
}
var finisher;
function takeOffers(finish) {
  finisher?.close();
  const channel = finisher = new BroadcastChannel(ANSWER);
  channel.addEventListener("message", ({ data }) => {
    if (!("answer" in data)) return;
    const tell = () => channel.postMessage({ finished: data.answer });
    finish(data.answer).then(tell).catch(() => {
    });
  });
}

// src/accounts.ts
var Accounts = class {
  #http;
  /** Use `Bridge.accounts`. */
  constructor(http) {
    this.#http = http;
  }
  async list({ signal } = {}) {
    return (await this.#http.json("/accounts", { signal })).accounts;
  }
  /** Gives the link at which the user signs in. */
  async link(server, { signal } = {}) {
    return (await this.#http.json(`/accounts/${segment(server)}`, { method: "POST", repeatable: true, signal })).url;
  }
  /** Sets the caller's keys by their names, and leaves the others. An empty one is removed. */
  setSecrets(server, secrets, { signal } = {}) {
    return this.#http.json(`/accounts/${segment(server)}`, { method: "PUT", body: JSON.stringify({ secrets }), signal });
  }
  /** Removes the caller's account and keys. */
  async disconnect(server, { signal } = {}) {
    await this.#http.json(`/accounts/${segment(server)}`, { method: "DELETE", signal });
  }
  /** Opens a sign-in link in a new window, which comes back to this page for `finish`. Call it from a click. */
  async open(link) {
    const opened = open("", "_blank");
    if (opened) opened.opener = null;
    try {
      const url = new URL(await link);
      if (!/^https?:$/.test(url.protocol)) throw new TypeError("a sign-in link must start with http:// or https://");
      url.searchParams.set("return", location.href);
      takeOffers((answer) => this.#connect(answer));
      (opened ?? window).location.href = url.href;
    } catch (error) {
      opened?.close();
      throw error;
    }
  }
  /**
   * Call it as the page loads. If a sign-in has come back to the page, it connects the account and closes the window.
   * After a failure for lack of a token or a connection, it can be called again.
   */
  async finish() {
    const answer = returnedAnswer();
    if (answer === void 0) return void 0;
    try {
      const account = await this.#connect(answer);
      settleAnswer();
      close();
      return account;
    } catch (error) {
      const mayWorkLater = !(error instanceof BridgeError) || error.status === 401 || isPassing(error);
      if (!mayWorkLater) settleAnswer();
      throw error;
    }
  }
  #connect(answer) {
    return this.#http.json("/sign-in/finish", { method: "POST", body: JSON.stringify({ answer }), repeatable: true });
  }
};

// src/files.ts
var Files = class {
  #http;
  /** Use `Bridge.files`. */
  constructor(http) {
    this.#http = http;
  }
  /** Gives every file, or with `limit` a page of them. */
  async list({ signal, ...query } = {}) {
    const given = Object.entries(query).filter(([, value]) => value !== void 0);
    const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
    const path = given.length > 0 ? `/files?${search}` : "/files";
    const { files, nextCursor, overLimit } = await this.#http.json(path, { signal });
    const notes = { nextCursor: { value: nextCursor }, overLimit: { value: overLimit } };
    return Object.defineProperties(files.map((file) => this.#resolved(file)), notes);
  }
  /** Takes the place of any file of that name. */
  async upload(name, content, { signal } = {}) {
    return this.#resolved(await this.#http.json(pathOf(name), { method: "PUT", body: content, signal }));
  }
  /** Stores a file under `uploads/`. It replaces nothing, and the same file is stored only once. */
  async add(file, { name = file.name || "file", signal } = {}) {
    return this.#resolved(await this.#http.json(pathOf(`uploads/${name}`), { method: "POST", body: file, repeatable: true, signal }));
  }
  async download(name, { signal } = {}) {
    const response = await this.#http.send(pathOf(name), { signal });
    return response.ok ? response.blob() : this.#http.read(response, { signal });
  }
  async delete(name, { signal } = {}) {
    await this.#http.json(pathOf(name), { method: "DELETE", signal });
  }
  #resolved(file) {
    return { ...file, url: this.#http.resolve(file.url) };
  }
};
function pathOf(name) {
  return `/files/${name.split("/").map(segment).join("/")}`;
}

// src/questions.ts
var MOST_REFUSALS = 5;
var Questions = class {
  #onInput;
  #isLeftToOthers;
  #bell;
  #key = "";
  #asked;
  constructor({ onInput, answeredElsewhere }, bell) {
    this.#onInput = onInput;
    this.#isLeftToOthers = answeredElsewhere === true;
    this.#bell = bell;
  }
  get isAsking() {
    return this.#asked !== void 0;
  }
  /** Takes the questions that are open now. */
  update(requests) {
    if (stringify(requests?.[this.#key]) !== stringify(this.#asked?.request)) this.withdraw();
    const [first] = Object.entries(requests ?? {});
    if (this.#asked || !first || this.#isLeftToOthers) return;
    const [key, request] = first;
    if (!this.#onInput || request.method !== "elicitation/create") {
      const detail = this.#onInput ? `the tool asks for ${request.method}, which only an MCP client can give` : "the tool asks a question: pass onInput to answer it, or answeredElsewhere to wait";
      throw new InputRequiredError({ code: "input_required", status: 424, detail, requests: requests ?? {} });
    }
    this.#key = key;
    this.#ask(request, 0);
  }
  withdraw() {
    if (!this.#asked?.outcome) this.#asked?.withdrawal.abort();
    this.#asked = void 0;
  }
  /** Sends the answer, if onInput has given one. */
  async deliver(send) {
    const asked = this.#asked;
    if (!asked?.outcome) return;
    if ("error" in asked.outcome) throw asked.outcome.error;
    this.#asked = void 0;
    try {
      await send({ [this.#key]: asked.outcome.answer });
    } catch (error) {
      if (error instanceof InvalidArgumentsError && asked.refusals < MOST_REFUSALS) {
        const errors = error.errors.map(({ pointer, message }) => ({ pointer: pointer.replace(/^\/responses\/[^/]*(\/content)?/, ""), message }));
        this.#ask(asked.request, asked.refusals + 1, errors);
        return;
      }
      if (!isPassing(error) && !(error instanceof BridgeError && error.code === "conflict")) throw error;
    }
  }
  #ask(request, refusals, errors) {
    const asked = this.#asked = { request, refusals, withdrawal: new AbortController() };
    const { message = "", requestedSchema, url, _meta: meta } = request.params ?? {};
    const kind = ["sign-in", "secrets", "approval"].find((name) => meta?.[`mcp-bridge/${name}`]);
    const { server } = meta?.[`mcp-bridge/${kind}`] ?? {};
    const question = { key: this.#key, message, requestedSchema, url, kind, ...server && { server }, errors };
    void (async () => {
      try {
        const answer = await this.#onInput?.(question, asked.withdrawal.signal);
        if (!answer) throw new TypeError('onInput must return an answer, such as { action: "decline" }');
        asked.outcome = { answer };
      } catch (error) {
        asked.outcome = { error };
      }
      this.#bell.ring();
    })();
  }
};

// src/steps.ts
var GRACE_MS = 3e3;
var Steps = class {
  #report;
  #queue = [];
  #last;
  /** The stream's steps up to this one are old news. */
  #skipThrough = -Infinity;
  #behindSince;
  constructor(report) {
    this.#report = report;
  }
  add(step) {
    if (this.#report) this.#queue.push(step);
  }
  flush() {
    for (const step of this.#queue.splice(0)) {
      this.#behindSince = void 0;
      if (step.current > this.#skipThrough) this.#tell(step);
      if (step.current >= this.#skipThrough) this.#skipThrough = -Infinity;
    }
  }
  /** Takes the document's progress, and returns how long to wait for the stream to catch up with it. */
  compare(latest, streamed) {
    this.flush();
    const last = this.#last;
    if (!this.#report || !latest) return 0;
    if (last && (streamed ? last.current >= latest.current : last.current === latest.current && last.message === latest.message)) return 0;
    const left = streamed ? (this.#behindSince ??= Date.now()) + GRACE_MS - Date.now() : 0;
    if (left > 0) return left;
    this.#skipThrough = latest.current;
    this.#tell(latest);
    return 0;
  }
  #tell({ progress, current, total, message }) {
    this.#last = { progress, current, total, message };
    this.#report?.({ ...this.#last });
  }
};

// src/call.ts
var POLL_MS = 500;
var STREAMED_POLL_MS = 5e3;
var SILENCE_MS = 1e4;
var FIRST_POLL_MS = 10;
function hasEnded({ status }) {
  return status !== "running" && status !== "input_required";
}
var BackgroundCall = class {
  id;
  #path;
  #http;
  #feed;
  /** Only a call that this client started reports to its stream. */
  #startedHere;
  /** The reply that began the call, which saves the first wait a read. */
  #first;
  /** Use `Bridge.start` or `Bridge.resume`. */
  constructor(http, feed, id, startedHere, first) {
    this.id = id;
    this.#path = `/calls/${segment(id)}`;
    this.#http = http;
    this.#feed = feed;
    this.#startedHere = startedHere;
    this.#first = first;
  }
  status({ signal } = {}) {
    return this.#http.json(this.#path, { signal });
  }
  /** Answers open questions, by their keys. */
  answer(responses, { signal } = {}) {
    return this.#http.json(`${this.#path}/input`, { method: "POST", body: stringify({ responses }), signal });
  }
  cancel({ signal } = {}) {
    return this.#http.json(this.#path, { method: "DELETE", signal });
  }
  /** Waits for the outcome. Aborting stops the wait, and not the call. */
  async result(options = {}) {
    const { result, error } = this.outcomeOf(await this.ending(options));
    if (error) throw error;
    return result;
  }
  /** Waits for the call's last document. It throws only if that cannot be read, and the call may then go on. */
  async ending(options = {}) {
    try {
      return await this.#follow(options);
    } catch (error) {
      if (error instanceof BridgeError) error.callId ??= this.id;
      throw error;
    }
  }
  /** What `result` returns or throws for a document that `ending` has given. */
  outcomeOf(call) {
    const media = call.media.map(({ index, type, name, mime_type, url }) => ({ index, type, name, mimeType: mime_type, url: this.#http.resolve(url) }));
    const files = (call.files ?? []).map((file) => ({ ...file, url: this.#http.resolve(file.url) }));
    const result = new Result(call.result ?? {}, media, this.#http.textOf(call), call.server_restarted, files);
    if (!call.error) return { result };
    const error = call.error.code === "tool_error" ? new ToolError(call.error, result) : errorOf(call.error);
    error.serverRestarted = call.server_restarted;
    error.callId = this.id;
    return { result, error };
  }
  /** The document is the truth. The stream only adds the steps in between, and says when to look. */
  async #follow(options) {
    const { onProgress, onConnection, onDocument, signal } = options;
    let first = this.#first;
    this.#first = void 0;
    if (first && hasEnded(first) && !(onProgress && first.progress)) return first;
    const bell = new Bell();
    const steps = new Steps(onProgress);
    const questions = new Questions(options, bell);
    const streamed = this.#startedHere && (onProgress !== void 0 || this.#feed.freeLongPolls === 0);
    const longPolls = !streamed && this.#feed.freeLongPolls > 0 && this.#http.mayHoldConnections() ? 1 : 0;
    this.#feed.freeLongPolls -= longPolls;
    const known = { stale: false };
    if (streamed) for (const step of this.#feed.stepsOf(this.id)) steps.add(step);
    const stop = !streamed ? void 0 : this.#feed.listen({
      event: ({ type, data }) => {
        const ours = data !== null && "call_id" in data && data.call_id === this.id && type !== "log";
        if (!ours && type !== "gap") return;
        if (type === "progress") steps.add(data);
        else known.stale = true;
        bell.ring();
      }
    });
    if (streamed && first && !hasEnded(first)) first = void 0;
    try {
      for (let after, pause = FIRST_POLL_MS; ; pause *= 2) {
        known.stale = false;
        const call = first ?? await this.#read(after, { onConnection, signal });
        first = void 0;
        onDocument?.(call);
        if (hasEnded(call)) {
          questions.withdraw();
          for (let lag; (lag = steps.compare(call.progress, streamed)) > 0; ) await bell.wait(lag, signal);
          return call;
        }
        steps.compare(call.progress, streamed);
        questions.update(call.requests);
        const isAsked = questions.isAsking;
        after = longPolls > 0 && !isAsked ? call.version : void 0;
        if (after !== void 0) continue;
        const due = Date.now() + Math.min(pause, streamed && !isAsked ? STREAMED_POLL_MS : POLL_MS);
        do {
          await bell.wait(due - Date.now(), signal);
          steps.flush();
          if (isAsked) break;
        } while (!known.stale && Date.now() < due);
        await questions.deliver((responses) => this.answer(responses, { signal }));
      }
    } finally {
      stop?.();
      this.#feed.freeLongPolls += longPolls;
      questions.withdraw();
    }
  }
  /** Reads the document, through any outage. Given a version, it waits for the next. */
  async #read(after, { onConnection, signal }) {
    const query = after === void 0 ? "" : `?wait=30s&after=${after}`;
    for (let outage; ; ) {
      try {
        const waits = query !== "" && !outage;
        const response = await this.#http.sendWithin(waits ? 3e4 + SILENCE_MS : SILENCE_MS, this.#path + (waits ? query : ""), signal);
        const call = await this.#http.read(response, { signal });
        if (outage) onConnection?.(true);
        return call;
      } catch (error) {
        if (!isPassing(error)) throw error;
        if (!outage) onConnection?.(false);
        outage ??= new Outage();
        await outage.endure(error, signal);
      }
    }
  }
};

// src/stream.ts
var LONGEST_SILENCE_MS = 5e4;
var QUICKEST_POLL_MS = 100;
var SLOWEST_POLL_MS = 800;
async function* readEvents(http, id, lastEventId, signal) {
  const outage = new Outage();
  let pause = QUICKEST_POLL_MS;
  for (let continues = false; ; ) {
    const polls = !http.mayHoldConnections();
    let failure = networkError(http.url, "the stream ended");
    let answered = false;
    try {
      for await (const event of connect(http, `/events/${segment(id)}${polls ? "?once=true" : ""}`, lastEventId, signal)) {
        signal?.throwIfAborted();
        outage.end();
        const isNews = event.type !== "connected" || !continues;
        answered = true;
        lastEventId = event.id;
        if (isNews) pause = QUICKEST_POLL_MS;
        if (isNews) yield event;
      }
    } catch (error) {
      if (!isPassing(error)) throw error;
      failure = error;
    }
    continues = polls && answered;
    if (continues) await new Bell().wait(pause, signal);
    else await outage.endure(failure, signal);
    pause = Math.min(1.5 * pause, SLOWEST_POLL_MS);
  }
}
async function* connect(http, path, lastEventId, signal) {
  signal?.throwIfAborted();
  const connection = new AbortController();
  const close2 = () => connection.abort();
  const unlessSilent = (work) => {
    const timer = setTimeout(close2, LONGEST_SILENCE_MS);
    return work.finally(() => clearTimeout(timer));
  };
  signal?.addEventListener("abort", close2);
  try {
    const headers = { Accept: "text/event-stream", ...lastEventId && { "Last-Event-ID": lastEventId } };
    const request = { headers, signal: connection.signal };
    const response = await unlessSilent(http.send(path, request));
    if (!response.body || !response.headers.get("Content-Type")?.startsWith("text/event-stream")) {
      await unlessSilent(http.read(response, request));
      return;
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = ""; ; ) {
      const chunk = await unlessSilent(reader.read()).catch(() => void 0);
      if (!chunk || chunk.done) return;
      const frames = (rest + chunk.value).split("\n\n");
      rest = frames.pop() ?? "";
      yield* frames.flatMap(parseFrame);
    }
  } catch (error) {
    if (!connection.signal.aborted) throw error;
  } finally {
    signal?.removeEventListener("abort", close2);
    close2();
  }
}
function parseFrame(frame) {
  const lines = frame.split("\n");
  const field = (name) => lines.find((line) => line.startsWith(name))?.slice(name.length).trim();
  const data = field("data:");
  return data ? [{ ...parse(data), id: field("id:") }] : [];
}

// src/feed.ts
var BACKLOG = 1e4;
var LONG_POLLS = 2;
var Feed = class {
  id;
  freeLongPolls = LONG_POLLS;
  #http;
  #listeners = /* @__PURE__ */ new Set();
  #reading;
  #lastEventId;
  #greeting;
  #steps = [];
  constructor(http, id) {
    this.#http = http;
    this.id = id;
  }
  /** Whether the next listener is sure of every event from now on. Until the stream has been read, another reader can take them. */
  get hasPosition() {
    return this.#lastEventId !== void 0;
  }
  /** Gives the function that ends the listening. */
  listen(listener) {
    this.#listeners.add(listener);
    if (this.#greeting) listener.event(this.#greeting);
    if (!this.#reading) void this.#read((this.#reading = new AbortController()).signal);
    return () => {
      this.#listeners.delete(listener);
      if (this.#listeners.size === 0) this.#close();
    };
  }
  /** A call's progress so far, which can arrive before the reply that tells its id. */
  stepsOf(callId) {
    return this.#steps.filter((step) => step.call_id === callId);
  }
  async *events(signal) {
    signal?.throwIfAborted();
    const bell = new Bell();
    const queue = [];
    const failures = [];
    const stop = this.listen({
      event(event) {
        if (queue.length >= BACKLOG) {
          const last = queue.splice(0, BACKLOG / 2).pop() ?? event;
          queue.unshift({ ...last, type: "gap", data: { reason: "events were dropped because the loop fell behind" } });
        }
        queue.push(event);
        bell.ring();
      },
      failed(error) {
        failures.push(error);
        bell.ring();
      }
    });
    signal?.addEventListener("abort", stop);
    try {
      for (; ; ) {
        signal?.throwIfAborted();
        const event = queue.shift();
        if (event) yield event;
        else if (failures.length > 0) throw failures[0];
        else await bell.wait(6e4, signal);
      }
    } finally {
      signal?.removeEventListener("abort", stop);
      stop();
    }
  }
  #close() {
    this.#reading?.abort();
    this.#reading = this.#greeting = void 0;
  }
  async #read(signal) {
    try {
      for await (const event of readEvents(this.#http, this.id, this.#lastEventId, signal)) {
        if (signal.aborted) return;
        this.#lastEventId = event.id;
        if (event.type === "connected") this.#greeting = event;
        if (event.type === "progress" && this.#steps.push(event.data) > BACKLOG) this.#steps.splice(0, BACKLOG / 2);
        for (const listener of this.#listeners) listener.event(event);
      }
    } catch (error) {
      if (signal.aborted) return;
      this.#close();
      for (const listener of this.#listeners) listener.failed?.(error);
    }
  }
};

// src/starter.ts
var COURTESY_MS = 2e3;
var QUICK_CALL_S = 0.1;
var SCARCE_WAITS = 2;
var Starter = class {
  #http;
  #feed;
  #waits = 0;
  constructor(http, feed) {
    this.#http = http;
    this.#feed = feed;
  }
  callOf(id, { idempotencyKey }, first) {
    return new BackgroundCall(this.#http, this.#feed, id, !idempotencyKey, first);
  }
  /** Lets a quick call end in the request that starts it. `ownKey` serves where the caller gives no key. */
  async start(path, args, options, ownKey = randomKey()) {
    if (this.#waits >= SCARCE_WAITS && !this.#http.mayHoldConnections()) return this.startAtOnce(path, args, options, ownKey);
    this.#waits++;
    try {
      return await this.#post(path, args, options, ownKey, `respond-async, wait=${QUICK_CALL_S}`);
    } finally {
      this.#waits--;
    }
  }
  startAtOnce(path, args, options, ownKey = randomKey()) {
    return this.#post(path, args, options, ownKey, "respond-async");
  }
  async #post(path, args, options, ownKey, prefer) {
    const { idempotencyKey, signal, lastTry = signal } = options;
    const headers = { Prefer: prefer, "Idempotency-Key": idempotencyKey || ownKey, "X-Connection-Id": this.#feed.id };
    const body = stringify(args ?? {});
    const started = this.#http.json(path, { method: "POST", headers, body, repeatable: true, lastTry });
    try {
      return await orAbort(started, signal);
    } catch (error) {
      started.then(({ id }) => abandon(this.callOf(id, options))).catch(() => {
      });
      throw error;
    }
  }
};
function abandon(call) {
  return orAbort(call.cancel(), AbortSignal.timeout(COURTESY_MS)).catch(() => {
  });
}

// src/functions.ts
var DEFAULT_LENGTH = 2e4;
var COUNTED_ID = /(^|[_:.-])\d{1,6}$/;
var FITTING_ID = /^[!-~]{0,255}$/;
var Functions = class {
  #http;
  #starter;
  /** Use `Bridge.functions`. */
  constructor(http, starter) {
    this.#http = http;
    this.#starter = starter;
  }
  /** The list has one more function, with which the model reads on in a result that was cut. */
  list({ format, q, signal } = {}) {
    const query = new URLSearchParams({ maxLength: String(DEFAULT_LENGTH), ...format && { format }, ...q && { q } });
    return this.#http.json(`/functions?${query}`, { signal });
  }
  /**
   * Runs what a model has asked for. A failure that the model should hear of is an excerpt too, with `isError`.
   * Without `onInput`, a question waits for somebody else's answer. Aborting cancels the call.
   */
  async call(name, args, options = {}) {
    const { toolCallId = "", maxLength = DEFAULT_LENGTH, signal } = options;
    const idempotencyKey = await keyOf(toolCallId);
    let call;
    try {
      const path = `/functions/${segment(name)}?maxLength=${maxLength}`;
      const first = await this.#starter.start(path, args, { idempotencyKey, signal });
      if ("text" in first) return { ...excerptOf(first), callId: void 0 };
      call = this.#starter.callOf(first.id, { idempotencyKey }, first);
      options.onStart?.(call.id);
      if (!hasEnded(first)) await call.ending({ ...options, answeredElsewhere: !options.onInput });
      return await this.excerpt(call.id, { maxLength, signal });
    } catch (error) {
      if (call && (signal?.aborted || !isPassing(error))) await abandon(call);
      const isForTheModel = !call && error instanceof BridgeError && error.status > 0 && !(error instanceof AuthError);
      if (!isForTheModel) throw error;
      return { text: error.message, images: [], isError: true };
    }
  }
  /** The start of an ended call's result. */
  async excerpt(callId, { maxLength = DEFAULT_LENGTH, signal } = {}) {
    return excerptOf(await this.#http.json(`/calls/${segment(callId)}/excerpt?maxLength=${maxLength}`, { signal }));
  }
};
async function keyOf(toolCallId) {
  if (COUNTED_ID.test(toolCallId)) return void 0;
  if (FITTING_ID.test(toolCallId)) return toolCallId;
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(toolCallId));
  return hex(new Uint8Array(digest));
}
function excerptOf(raw) {
  const images = raw.images.map(({ mime_type, data }) => ({ mimeType: mime_type, data }));
  return { callId: raw.call_id, text: raw.text, images, isError: raw.is_error };
}

// src/bridge.ts
var Bridge = class _Bridge {
  url;
  connectionId;
  accounts;
  files;
  functions;
  #options;
  #http;
  #feed;
  #starter;
  constructor(options = {}) {
    this.#options = options;
    this.#http = new Http(options);
    this.url = this.#http.url;
    this.connectionId = options.connectionId ?? randomId();
    this.#feed = new Feed(this.#http, this.connectionId);
    this.accounts = new Accounts(this.#http);
    this.files = new Files(this.#http);
    this.#starter = new Starter(this.#http, this.#feed);
    this.functions = new Functions(this.#http, this.#starter);
  }
  /** An unhealthy bridge is an answer, and not an error. */
  health({ signal } = {}) {
    return this.#http.json("/health", { signal, tolerate: 503 });
  }
  metrics({ signal } = {}) {
    return this.#http.json("/metrics", { signal });
  }
  async servers({ signal } = {}) {
    return (await this.#http.json("/servers", { signal })).servers;
  }
  me({ signal } = {}) {
    return this.#http.json("/v1/me", { signal });
  }
  /** For a backend that holds the admin token or a `service` key. */
  mintToken(terms, { signal } = {}) {
    return this.#http.json("/v1/tokens", { method: "POST", body: stringify(terms), repeatable: true, signal });
  }
  /** A client that calls as one of your users, with tokens that this one mints. */
  forUser(user) {
    const terms = typeof user === "string" ? { user } : user;
    return new _Bridge({ ...this.#options, connectionId: this.connectionId, token: () => this.mintToken(terms) });
  }
  /** Ends a user's tokens, calls, processes and accounts. `data` removes their folder and results too. */
  deleteUser(user, { org = "", data = false, signal } = {}) {
    return this.#http.json(`/v1/users/${segment(user)}?${new URLSearchParams({ org, data: String(data) })}`, { method: "DELETE", signal });
  }
  /** `q` searches, and `server` filters. */
  async listTools({ q, server, signal } = {}) {
    const query = String(new URLSearchParams({ ...q && { q }, ...server && { server } }));
    const list = await this.#http.json(`/tools${query && "?"}${query}`, { signal });
    return listing(list.tools, list.unavailable ?? []);
  }
  getTool(name, { signal } = {}) {
    return this.#http.json(toolPath(name), { signal });
  }
  listResources({ signal } = {}) {
    return this.#allPages("/resources", "resources", signal);
  }
  listResourceTemplates({ signal } = {}) {
    return this.#allPages("/resources/templates", "resourceTemplates", signal);
  }
  async readResource(uri, { signal } = {}) {
    const request = { headers: { "X-Connection-Id": this.connectionId }, signal };
    return (await this.#http.json(`/resources/read?${new URLSearchParams({ uri })}`, request)).contents;
  }
  listPrompts({ signal } = {}) {
    return this.#allPages("/prompts", "prompts", signal);
  }
  getPrompt(name, args = {}, { signal } = {}) {
    const headers = { "X-Connection-Id": this.connectionId };
    return this.#http.json(`/prompts/${segment(name)}`, { method: "POST", headers, body: stringify(args), signal });
  }
  /** Runs a tool to its end. Aborting, or an error in a callback, cancels it on the bridge. */
  async call(name, ...[args, options = {}]) {
    const sent = await this.#encodeFiles(name, args, options);
    const opened = new Bell();
    const needsPosition = options.onProgress && !options.idempotencyKey && !this.#feed.hasPosition;
    const stop = needsPosition ? this.#feed.listen({ event: () => opened.ring(), failed: () => opened.ring() }) : void 0;
    try {
      if (stop) await opened.wait(COURTESY_MS, options.signal);
      const ownKey = randomKey();
      for (let failures = 0; ; failures++) {
        const first = await this.#starter.start(toolPath(name), sent, options, ownKey);
        const call = this.#starter.callOf(first.id, options, first);
        try {
          return await call.result(options);
        } catch (error) {
          if (!hasEnded(first) && (options.signal?.aborted || !isPassing(error))) await abandon(call);
          if (!isPassing(error) || error.code !== "server_unavailable") throw error;
          await this.#http.beforeRetry(failures, error, options.signal);
        }
      }
    } finally {
      stop?.();
    }
  }
  /** Starts a tool, and returns once the bridge has accepted the call. */
  async start(name, ...[args, options = {}]) {
    const { id } = await this.#starter.startAtOnce(toolPath(name), await this.#encodeFiles(name, args, options), options);
    return this.#starter.callOf(id, options);
  }
  /** Picks a call up again, such as after a page reload. */
  resume(id) {
    return new BackgroundCall(this.#http, this.#feed, id, false);
  }
  /** The calls that were made under this client's connection id, newest first. */
  async calls({ signal } = {}) {
    return (await this.#http.json("/calls", { headers: { "X-Connection-Id": this.connectionId }, signal })).calls;
  }
  /** The call that an idempotency key stands for, if the bridge has had one. It starts nothing. */
  async findCall(key, { signal } = {}) {
    return (await this.#http.json(`/calls?${new URLSearchParams({ key })}`, { signal })).calls[0];
  }
  /** A stream's events, each once, across lost connections. Leaving the loop closes it. */
  events({ id = this.connectionId, lastEventId, signal } = {}) {
    return id === this.connectionId && !lastEventId ? this.#feed.events(signal) : readEvents(this.#http, id, lastEventId, signal);
  }
  /** A URL that a native EventSource can open with auth on. */
  async eventsUrl(id = this.connectionId) {
    const { url } = await this.#http.json(`/events/${segment(id)}/ticket`, { method: "POST", repeatable: true });
    return this.#http.resolve(url);
  }
  async #allPages(path, member, signal) {
    const items = [];
    const unavailable = /* @__PURE__ */ new Map();
    for (let cursor = ""; cursor !== void 0; ) {
      const page = await this.#http.json(`${path}?${new URLSearchParams({ cursor })}`, { signal });
      items.push(...page[member] ?? []);
      for (const missing of page.unavailable ?? []) unavailable.set(missing.server, missing);
      cursor = page.nextCursor;
    }
    return listing(items, [...unavailable.values()]);
  }
  async #encodeFiles(name, args, { signal }) {
    if (!holdsFiles(args)) return args;
    const upload = async (file) => (await this.files.add(file, { signal })).path;
    return encodeFiles(args, await this.getTool(name, { signal }), upload);
  }
};
function listing(items, unavailable) {
  return Object.defineProperty(items, "unavailable", { value: unavailable });
}
function toolPath(name) {
  if (name === "call" || name === "list") {
    throw new NotFoundError({ code: "unknown_tool", status: 404, detail: `no tool is exposed as "${name}": see listTools()` });
  }
  return `/tools/${segment(name)}`;
}
export {
  Attachment,
  AuthError,
  BackgroundCall,
  Bell,
  Bridge,
  BridgeError,
  CancelledError,
  DeniedError,
  ExactNumber,
  InputRequiredError,
  InvalidArgumentsError,
  NetworkError,
  NotFoundError,
  Outage,
  Result,
  ServerError,
  TimeoutError,
  TokenSource,
  ToolError,
  UnavailableError,
  alternatives,
  backOff,
  encodeFiles,
  holdsFiles,
  isObject,
  isPassing,
  itemOf,
  layOut,
  memberText,
  parseExact,
  propertyOf,
  randomId,
  returnedAnswer,
  stringify,
  suggestedEncoding
};
