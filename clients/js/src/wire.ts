// The JSON that the bridge sends and takes.

export type JsonObject = Record<string, unknown>;

export interface Tool {
  name: string;
  title?: string;
  description?: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  annotations?: JsonObject;
  _meta?: JsonObject;
}

export type ContentBlock =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string; mimeType: string }
  | { type: "resource"; resource: ResourceContents }
  | { type: "resource_link"; uri: string; name: string; description?: string; mimeType?: string };

export interface ResourceContents {
  uri: string;
  mimeType?: string;
  text?: string;
  /** Base64. */
  blob?: string;
  _meta?: JsonObject;
}

export interface Resource {
  uri: string;
  name: string;
  title?: string;
  description?: string;
  mimeType?: string;
  _meta?: JsonObject;
}

export type ResourceTemplate = Omit<Resource, "uri"> & { uriTemplate: string };

export interface Prompt {
  name: string;
  title?: string;
  description?: string;
  arguments?: { name: string; description?: string; required?: boolean }[];
}

export interface PromptResult {
  description?: string;
  messages: { role: "user" | "assistant"; content: ContentBlock }[];
}

/** A server whose items a list leaves out. */
export interface UnavailableServer {
  server: string;
  /** As in a problem document. */
  code: string;
  detail: string;
}

/** An array of a list's items, which also names the servers that are missing from it. */
export type Listing<Item> = Item[] & { readonly unavailable: UnavailableServer[] };

export interface StoredFile {
  name: string;
  size: number;
  type: string;
  /** What to give to a tool. */
  path: string;
  /** What to tell a model, which gives it to a function in place of the file. */
  ref: string;
  /** Signed, so it needs no token. It works for an hour. */
  url: string;
  /** When it was last written, as an RFC 3339 time. */
  modified: string;
}

export interface Identity {
  principal: string;
  /** Whether `files` has a folder for the caller. */
  hasFolder: boolean;
}

export interface RawResult {
  content?: ContentBlock[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: JsonObject;
}

export interface RawMedia {
  index: number;
  type: "image" | "audio" | "resource" | "resource_link";
  name: string;
  mime_type: string;
  url: string;
}

export interface Progress {
  /** From 0 to 1, or null when the tool gives no total. */
  progress: number | null;
  current: number;
  total: number | null;
  message: string | null;
}

export interface Violation {
  pointer: string;
  message: string;
}

export interface Problem {
  code: string;
  status: number;
  detail: string;
  errors?: Violation[];
  requests?: InputRequests;
  [field: string]: unknown;
}

export interface InputRequest {
  method: string;
  params?: { message?: string; requestedSchema?: JsonObject; url?: string; _meta?: JsonObject };
}

export type InputRequests = Record<string, InputRequest>;

export type Answer = { action: "accept"; content?: JsonObject } | { action: "decline" | "cancel" };

export interface CallDocument {
  id: string;
  tool: string;
  /** The ended call's server, if that takes the user's own keys. */
  keyed_server?: string;
  status: "running" | "input_required" | "completed" | "failed" | "cancelled";
  version: number;
  progress: Progress | null;
  requests: InputRequests | null;
  result?: RawResult | null;
  error: Problem | null;
  media: RawMedia[];
  files: StoredFile[];
  /** Set if `files` leaves some out. */
  more_files?: boolean;
  /** Only for a tool that has an MCP App. */
  arguments?: JsonObject;
  /** Only on the first reply from the caller's new process of this server. */
  server_restarted?: string;
}

interface FunctionDefinition {
  name: string;
  description: string;
  parameters: JsonObject;
}

/** A function's definition, as each provider's API takes it. */
export interface FunctionFormats {
  openai: { type: "function"; function: FunctionDefinition };
  responses: FunctionDefinition & { type: "function"; strict: false };
  gemini: { name: string; description: string; parametersJsonSchema: JsonObject };
  anthropic: { name: string; description: string; input_schema: JsonObject & { type: "object" } };
}

/** A result as a model takes it. */
export interface Excerpt {
  /** Absent if no call was made. */
  callId?: string;
  /** If it is cut, it ends with a notice that says how to read on. Files are links in it. */
  text: string;
  /** `data` is base64. */
  images: { mimeType: string; data: string }[];
  isError: boolean;
}

export interface ServerStatus {
  name: string;
  state: "starting" | "ready" | "degraded" | "restarting" | "failed" | "idle" | "disabled";
  protocol: string | null;
  tools: number;
  restarts: number;
  last_exit: string | null;
  next_restart: string | null;
  /** The package that the bridge has installed for its npx or uvx line, and its version. */
  package?: string;
  version?: string;
  stderr?: string[];
}

export interface TokenTerms {
  /** Your app's own id for the user. */
  user: string;
  roles?: string[];
  toolsets?: string[];
  org?: string;
  claims?: JsonObject;
  /** Seconds: 900 by default, and a day at most. */
  expiresIn?: number;
}

export interface DeletedUser {
  principal: string;
  org?: string;
  /** If all are 0, the id or the organisation may be wrong. */
  found: { processes: number; accounts: number; calls?: number; folders?: number };
}

export interface MintedToken {
  token: string;
  /** Unix seconds. */
  expiresAt: number;
  principal: string;
}

export interface Account {
  server: string;
  /** `connected` once nothing is lacking. */
  state: "connected" | "disconnected";
  scopes?: string[];
  /** The keys that the server takes from each user. */
  secrets?: Secret[];
  /** Only for a server that takes a sign-in as well as keys. */
  signedIn?: boolean;
}

/** A key that a server takes. The bridge never gives its value out. */
export interface Secret {
  name: string;
  title: string;
  description: string;
  optional: boolean;
  sensitive: boolean;
  set: boolean;
}

export interface Health {
  status: "healthy" | "degraded" | "unhealthy";
  transport: string;
  version?: string;
  servers?: ServerStatus[];
  dependencies?: Record<string, string>;
}

export interface Metrics {
  http: { requests_total: number; requests_per_second: number; error_rate: number; avg_response_time_ms: number };
  connections: { active_sse_connections: number; connection_ids: string[] };
  tools: Record<string, JsonObject>;
  servers: ServerStatus[];
}

interface OfCall {
  call_id: string;
  tool: string;
}

export interface EventData {
  connected: { connection_id: string; hint: string };
  progress: OfCall & Progress & { operation: string };
  log: OfCall & { level: string; logger?: string; data: unknown };
  tool_result: OfCall & { result?: RawResult; result_url?: string; media?: RawMedia[]; files?: StoredFile[]; server_restarted?: string };
  input_required: OfCall & { requests: InputRequests };
  error: OfCall & Problem & { server_restarted?: string };
  tools_changed: { server: string };
  server_status: { server: string } & Pick<ServerStatus, "state" | "restarts" | "last_exit">;
  gap: { reason: string };
  keepalive: null;
  disconnect: { reason: string };
}

/** An event. Its `id`, given as `lastEventId`, resumes after it. */
export type BridgeEvent = {
  [Type in keyof EventData]: { type: Type; data: EventData[Type]; timestamp: string; id: string };
}[keyof EventData];
