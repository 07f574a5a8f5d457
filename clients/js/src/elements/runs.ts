import { encodeFiles } from "../attachments.js";
import { randomId } from "../http.js";
import { stringify } from "../json.js";
import type { JsonObject, Tool } from "../wire.js";
import type { User } from "./session.js";
import { type CallOrigin, Tracker, type TrackerOptions } from "./tracker.js";

/** What finds a call again after a reload. It holds no arguments, so nothing can be sent from it. */
interface RunRecord {
  key: string;
  id?: string;
  /** The `args` that the element had, as JSON. */
  presets: string;
  /** Set once the page has had the call's last event, which must not be acted on twice. */
  isTold?: boolean;
  isOutdated?: boolean;
}

export interface RunsOptions {
  user: User;
  place: string;
  presets: string;
  signal: AbortSignal;
  changed(): void;
  tell: TrackerOptions["tell"];
}

/** The calls of one form, which run one after another. The latest outlasts a reload. */
export class Runs {
  tracker: Tracker | undefined;
  readonly #options: RunsOptions;
  readonly #name: string;
  #record: RunRecord | undefined;
  /** The arguments of the latest call, unless it is from before a reload. */
  #sent: string | undefined;
  /** The arguments that the form is known to hold. */
  #shown: string | undefined;
  /** The last call that has been asked for, until it is over. */
  #last: { key: string; args: string; done: Promise<void> } | undefined;
  #cancels = 0;

  constructor(options: RunsOptions) {
    this.#options = options;
    this.#name = `call ${options.place}`;
    const record = options.user.memory.get<RunRecord>(this.#name);
    if (record) this.#track(record, { ...record, isOutdated: record.isOutdated || record.presets !== options.presets });
  }

  get isBusy(): boolean {
    return this.tracker?.isBusy === true;
  }

  get isOutdated(): boolean {
    return this.#record?.isOutdated === true;
  }

  /** Makes a call once the earlier ones are over. A repeat of one that is still under way joins it. */
  run(tool: Tool, args: JsonObject, presets: string, isShown: boolean): Promise<void> {
    const text = describe(args);
    if (isShown) this.#shown = text;
    if (this.#last?.args === text) return this.#last.done;
    const earlier = this.#last?.done ?? (this.isBusy ? this.tracker?.done : undefined);
    const cancels = this.#cancels;
    const key = randomId();
    const start = () => (cancels === this.#cancels && !this.#options.signal.aborted ? this.#start(key, tool, args, presets) : undefined);
    const done = Promise.resolve(earlier ? earlier.then(start) : start()).finally(() => {
      if (this.#last?.done === done) this.#last = undefined;
    });
    this.#last = { key, args: text, done };
    return done;
  }

  /** Cancels the call, and drops those that wait for it. */
  async cancel(): Promise<void> {
    this.#cancels++;
    this.#last = undefined;
    await this.tracker?.cancel();
  }

  /** Takes what the form holds now. */
  compare(args: JsonObject | undefined): void {
    this.#shown = args && describe(args);
    if (this.#record) this.#save({ isOutdated: args === undefined || this.#shown !== this.#sent });
  }

  #start(key: string, tool: Tool, args: JsonObject, presets: string): Promise<void> {
    const { files } = this.#options.user.bridge;
    const prepare = (signal: AbortSignal) => encodeFiles(args, tool, async (file) => (await files.add(file, { signal })).path) as Promise<JsonObject>;
    this.#sent = describe(args);
    // The form may have changed while the call waited for its turn.
    const isOutdated = this.#sent !== this.#shown;
    return this.#track({ tool: tool.name, key, prepare }, { key, presets, isOutdated }).done;
  }

  #track(origin: CallOrigin, record: RunRecord): Tracker {
    const { user, signal, changed } = this.#options;
    this.#record = record;
    this.#save({});
    const tell: TrackerOptions["tell"] = (event, detail) => {
      const isLast = event === "result" || event === "error";
      if (isLast && record.isTold) return;
      if (isLast && tracker === this.tracker) this.#save({ isTold: true });
      // A listener may ask for the same call again.
      if (isLast && this.#last?.key === record.key) this.#last = undefined;
      this.#options.tell(event, detail);
    };
    const tracker = (this.tracker = new Tracker({ bridge: user.bridge, origin, signal, tell }));
    tracker.addEventListener("change", () => {
      if (tracker === this.tracker && tracker.state.id !== this.#record?.id) this.#save({ id: tracker.state.id });
      changed();
    });
    queueMicrotask(changed);
    return tracker;
  }

  #save(changes: Partial<RunRecord>): void {
    const record = (this.#record = { ...(this.#record as RunRecord), ...changes });
    const hasNothingToShow = record.isTold && (record.id === undefined || this.tracker?.state.phase === "gone");
    if (!this.#options.signal.aborted) this.#options.user.memory.set(this.#name, hasNothingToShow ? undefined : record);
  }
}

const fileNumbers = new WeakMap<Blob, string>();

/** Is equal only for the same arguments. A file has no JSON of its own. */
function describe(args: JsonObject): string {
  const names = (value: unknown): unknown[] => {
    if (value instanceof Blob) return [fileNumbers.get(value) ?? fileNumbers.set(value, randomId()).get(value)];
    return value instanceof Object ? Object.values(value).flatMap(names) : [];
  };
  return stringify([args, names(args)]);
}
