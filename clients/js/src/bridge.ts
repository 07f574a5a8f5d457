import { Accounts } from "./accounts.js";
import { encodeFiles, holdsFiles } from "./attachments.js";
import { Files } from "./files.js";
import { stringify } from "./json.js";
import { BackgroundCall, hasEnded } from "./call.js";
import { NotFoundError, isPassing } from "./errors.js";
import { Feed } from "./feed.js";
import { Functions } from "./functions.js";
import { Http, randomId, randomKey, segment } from "./http.js";
import type { Abortable, BridgeOptions, CallOptions, EventOptions, StartOptions } from "./options.js";
import type { Result } from "./result.js";
import { COURTESY_MS, Starter, abandon } from "./starter.js";
import { readEvents } from "./stream.js";
import type { CallParameters, ToolArguments, ToolData, ToolName, Untyped } from "./tool-types.js";
import { Bell } from "./waiting.js";
import type {
  BridgeEvent, CallDocument, DeletedUser, Health, Identity, Listing, Metrics, MintedToken, Prompt, PromptResult, Resource, ResourceContents,
  ResourceTemplate, ServerStatus, TokenTerms, Tool, UnavailableServer,
} from "./wire.js";

type Page<Item> = Record<string, Item[]> & { nextCursor?: string; unavailable?: UnavailableServer[] };

/** A client of one bridge. `Paths` is the `paths` type that openapi-typescript makes from /openapi.json. */
export class Bridge<Paths = Untyped> {
  readonly url: string;
  readonly connectionId: string;
  readonly accounts: Accounts;
  readonly files: Files;
  readonly functions: Functions;
  readonly #options: BridgeOptions;
  readonly #http: Http;
  readonly #feed: Feed;
  readonly #starter: Starter;

  constructor(options: BridgeOptions = {}) {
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
  health({ signal }: Abortable = {}): Promise<Health> {
    return this.#http.json("/health", { signal, tolerate: 503 });
  }

  metrics({ signal }: Abortable = {}): Promise<Metrics> {
    return this.#http.json("/metrics", { signal });
  }

  async servers({ signal }: Abortable = {}): Promise<ServerStatus[]> {
    return (await this.#http.json<{ servers: ServerStatus[] }>("/servers", { signal })).servers;
  }

  me({ signal }: Abortable = {}): Promise<Identity> {
    return this.#http.json("/v1/me", { signal });
  }

  /** For a backend that holds the admin token or a `service` key. */
  mintToken(terms: TokenTerms, { signal }: Abortable = {}): Promise<MintedToken> {
    return this.#http.json("/v1/tokens", { method: "POST", body: stringify(terms), repeatable: true, signal });
  }

  /** A client that calls as one of your users, with tokens that this one mints. */
  forUser(user: string | TokenTerms): Bridge<Paths> {
    const terms = typeof user === "string" ? { user } : user;
    return new Bridge({ ...this.#options, connectionId: this.connectionId, token: () => this.mintToken(terms) });
  }

  /** Ends a user's tokens, calls, processes and accounts. `data` removes their folder and results too. */
  deleteUser(user: string, { org = "", data = false, signal }: { org?: string; data?: boolean } & Abortable = {}): Promise<DeletedUser> {
    return this.#http.json(`/v1/users/${segment(user)}?${new URLSearchParams({ org, data: String(data) })}`, { method: "DELETE", signal });
  }

  /** `q` searches, and `server` filters. */
  async listTools({ q, server, signal }: { q?: string; server?: string } & Abortable = {}): Promise<Listing<Tool>> {
    const query = String(new URLSearchParams({ ...(q && { q }), ...(server && { server }) }));
    const list = await this.#http.json<{ tools: Tool[]; unavailable?: UnavailableServer[] }>(`/tools${query && "?"}${query}`, { signal });
    return listing(list.tools, list.unavailable ?? []);
  }

  getTool(name: string, { signal }: Abortable = {}): Promise<Tool> {
    return this.#http.json(toolPath(name), { signal });
  }

  listResources({ signal }: Abortable = {}): Promise<Listing<Resource>> {
    return this.#allPages("/resources", "resources", signal);
  }

  listResourceTemplates({ signal }: Abortable = {}): Promise<Listing<ResourceTemplate>> {
    return this.#allPages("/resources/templates", "resourceTemplates", signal);
  }

  async readResource(uri: string, { signal }: Abortable = {}): Promise<ResourceContents[]> {
    const request = { headers: { "X-Connection-Id": this.connectionId }, signal };
    return (await this.#http.json<{ contents: ResourceContents[] }>(`/resources/read?${new URLSearchParams({ uri })}`, request)).contents;
  }

  listPrompts({ signal }: Abortable = {}): Promise<Listing<Prompt>> {
    return this.#allPages("/prompts", "prompts", signal);
  }

  getPrompt(name: string, args: Record<string, string> = {}, { signal }: Abortable = {}): Promise<PromptResult> {
    const headers = { "X-Connection-Id": this.connectionId };
    return this.#http.json(`/prompts/${segment(name)}`, { method: "POST", headers, body: stringify(args), signal });
  }

  /** Runs a tool to its end. Aborting, or an error in a callback, cancels it on the bridge. */
  async call<Name extends ToolName<Paths>>(
    name: Name, ...[args, options = {}]: CallParameters<ToolArguments<Paths, Name>, CallOptions>
  ): Promise<Result<ToolData<Paths, Name>>> {
    const sent = await this.#encodeFiles(name, args, options);
    // Opened first, so that no other reader of the stream can take the first steps.
    const opened = new Bell();
    const needsPosition = options.onProgress && !options.idempotencyKey && !this.#feed.hasPosition;
    const stop = needsPosition ? this.#feed.listen({ event: () => opened.ring(), failed: () => opened.ring() }) : undefined;
    try {
      if (stop) await opened.wait(COURTESY_MS, options.signal);
      const ownKey = randomKey();
      for (let failures = 0; ; failures++) {
        const first = await this.#starter.start(toolPath(name), sent, options, ownKey);
        const call = this.#starter.callOf<ToolData<Paths, Name>>(first.id, options, first);
        try {
          return await call.result(options);
        } catch (error) {
          if (!hasEnded(first) && (options.signal?.aborted || !isPassing(error))) await abandon(call);
          // An accepted call can still find its server down. The tool did not run, and the key is free again.
          if (!isPassing(error) || error.code !== "server_unavailable") throw error;
          await this.#http.beforeRetry(failures, error, options.signal);
        }
      }
    } finally {
      stop?.();
    }
  }

  /** Starts a tool, and returns once the bridge has accepted the call. */
  async start<Name extends ToolName<Paths>>(
    name: Name, ...[args, options = {}]: CallParameters<ToolArguments<Paths, Name>, StartOptions>
  ): Promise<BackgroundCall<ToolData<Paths, Name>>> {
    const { id } = await this.#starter.startAtOnce(toolPath(name), await this.#encodeFiles(name, args, options), options);
    return this.#starter.callOf(id, options);
  }

  /** Picks a call up again, such as after a page reload. */
  resume<Name extends ToolName<Paths> = ToolName<Paths>>(id: string): BackgroundCall<ToolData<Paths, Name>> {
    return new BackgroundCall(this.#http, this.#feed, id, false);
  }

  /** The calls that were made under this client's connection id, newest first. */
  async calls({ signal }: Abortable = {}): Promise<CallDocument[]> {
    return (await this.#http.json<{ calls: CallDocument[] }>("/calls", { headers: { "X-Connection-Id": this.connectionId }, signal })).calls;
  }

  /** The call that an idempotency key stands for, if the bridge has had one. It starts nothing. */
  async findCall(key: string, { signal }: Abortable = {}): Promise<CallDocument | undefined> {
    return (await this.#http.json<{ calls: CallDocument[] }>(`/calls?${new URLSearchParams({ key })}`, { signal })).calls[0];
  }

  /** A stream's events, each once, across lost connections. Leaving the loop closes it. */
  events({ id = this.connectionId, lastEventId, signal }: EventOptions = {}): AsyncIterable<BridgeEvent> {
    return id === this.connectionId && !lastEventId ? this.#feed.events(signal) : readEvents(this.#http, id, lastEventId, signal);
  }

  /** A URL that a native EventSource can open with auth on. */
  async eventsUrl(id: string = this.connectionId): Promise<string> {
    const { url } = await this.#http.json<{ url: string }>(`/events/${segment(id)}/ticket`, { method: "POST", repeatable: true });
    return this.#http.resolve(url);
  }

  async #allPages<Item>(path: string, member: string, signal?: AbortSignal): Promise<Listing<Item>> {
    const items: Item[] = [];
    const unavailable = new Map<string, UnavailableServer>();
    for (let cursor: string | undefined = ""; cursor !== undefined; ) {
      const page: Page<Item> = await this.#http.json(`${path}?${new URLSearchParams({ cursor })}`, { signal });
      items.push(...(page[member] ?? []));
      for (const missing of page.unavailable ?? []) unavailable.set(missing.server, missing);
      cursor = page.nextCursor;
    }
    return listing(items, [...unavailable.values()]);
  }

  async #encodeFiles(name: string, args: unknown, { signal }: StartOptions): Promise<unknown> {
    if (!holdsFiles(args)) return args;
    const upload = async (file: Blob) => (await this.files.add(file, { signal })).path;
    return encodeFiles(args, await this.getTool(name, { signal }), upload);
  }
}

/** `unavailable` is not enumerable, so that the list compares and loops as a plain array. */
function listing<Item>(items: Item[], unavailable: UnavailableServer[]): Listing<Item> {
  return Object.defineProperty(items, "unavailable", { value: unavailable }) as Listing<Item>;
}

function toolPath(name: string): string {
  if (name === "call" || name === "list") {
    throw new NotFoundError({ code: "unknown_tool", status: 404, detail: `no tool is exposed as "${name}": see listTools()` });
  }
  return `/tools/${segment(name)}`;
}
