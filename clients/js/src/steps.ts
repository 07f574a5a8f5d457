import type { Progress } from "./wire.js";

/** How long the stream may be silent about progress that the call's document already shows. */
const GRACE_MS = 3000;

/** Merges progress from the stream, which has every step, and from the document, which has only the latest. */
export class Steps {
  readonly #report: ((progress: Progress) => void) | undefined;
  readonly #queue: Progress[] = [];
  #last: Progress | undefined;
  /** The stream's steps up to this one are old news. */
  #skipThrough = -Infinity;
  #behindSince: number | undefined;

  constructor(report?: (progress: Progress) => void) {
    this.#report = report;
  }

  add(step: Progress): void {
    if (this.#report) this.#queue.push(step);
  }

  flush(): void {
    for (const step of this.#queue.splice(0)) {
      this.#behindSince = undefined;
      if (step.current > this.#skipThrough) this.#tell(step);
      if (step.current >= this.#skipThrough) this.#skipThrough = -Infinity;
    }
  }

  /** Takes the document's progress, and returns how long to wait for the stream to catch up with it. */
  compare(latest: Progress | null, streamed: boolean): number {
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

  #tell({ progress, current, total, message }: Progress): void {
    this.#last = { progress, current, total, message };
    this.#report?.({ ...this.#last });
  }
}
