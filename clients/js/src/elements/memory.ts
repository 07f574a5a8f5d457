import { randomId } from "../http.js";

const PREFIX = "mcp-bridge ";

/** Holds what storage cannot, such as files, and all of it where storage is blocked or full. It lasts until a reload. */
const untilReload = new Map<string, { value: unknown; isSecret: boolean }>();

/** What one user's elements keep for as long as the tab is open. */
export class Memory {
  readonly #ofBridge: string;
  readonly #ofUser: string;

  constructor(bridgeUrl: string, principal: string) {
    this.#ofBridge = `${PREFIX}${bridgeUrl} `;
    this.#ofUser = `${this.#ofBridge}${JSON.stringify(principal)} `;
  }

  get<Value>(name: string): Value | undefined {
    return read(this.#ofUser + name) as Value | undefined;
  }

  /** `isSecret` keeps it out of storage. */
  set(name: string, value: unknown, isSecret = false): void {
    write(this.#ofUser + name, value, isSecret);
  }

  /** Removes from storage what other users of this tab have left. */
  clearOthers(): void {
    clearStorage((key) => key.startsWith(this.#ofBridge) && !key.startsWith(this.#ofUser));
  }

  /** Empties the user's storage, until `restore`. */
  withdraw(): void {
    clearStorage((key) => key.startsWith(this.#ofUser));
  }

  restore(): void {
    for (const [key, { value, isSecret }] of untilReload) if (key.startsWith(this.#ofUser)) write(key, value, isSecret);
  }

  clear(): void {
    clear(this.#ofUser);
  }
}

/** Removes all that the elements have kept in this tab. It is for a sign-out that leaves the page. */
export function clearDrafts(): void {
  clear(PREFIX);
}

/** With one id for the tab, a server with scope: session sees one caller across reloads. */
export function connectionOfTab(): string {
  const key = "mcp-bridge-connection";
  const id = (read(key) as string | undefined) ?? randomId();
  write(key, id, false);
  return id;
}

/** Whether what is entered for a schema must stay out of storage. */
export function asksForPassword(schema: unknown): boolean {
  return JSON.stringify(schema, (_key, member) => (typeof member === "bigint" ? 0 : member)).includes('"format":"password"');
}

function read(key: string): unknown {
  try {
    if (!untilReload.has(key)) untilReload.set(key, { value: JSON.parse(sessionStorage.getItem(key) ?? "null") ?? undefined, isSecret: false });
  } catch {
    // storage is blocked
  }
  return untilReload.get(key)?.value;
}

function write(key: string, value: unknown, isSecret: boolean): void {
  untilReload.set(key, { value, isSecret });
  try {
    sessionStorage.removeItem(key);
    if (value !== undefined && !isSecret) sessionStorage.setItem(key, JSON.stringify(value, (name, member) => (name === "file" ? undefined : member)));
  } catch {
    // untilReload has it
  }
}

function clear(prefix: string): void {
  clearStorage((key) => key.startsWith(prefix));
  for (const key of untilReload.keys()) if (key.startsWith(prefix)) untilReload.delete(key);
}

function clearStorage(matches: (key: string) => boolean): void {
  try {
    for (const key of Object.keys(sessionStorage).filter(matches)) sessionStorage.removeItem(key);
  } catch {
    // storage is blocked
  }
}
