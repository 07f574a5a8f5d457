import { stringify } from "./json.js";
import { BridgeError, InputRequiredError, InvalidArgumentsError, isPassing } from "./errors.js";
import type { Question, WaitOptions } from "./options.js";
import type { Bell } from "./waiting.js";
import type { Answer, InputRequest, InputRequests, Violation } from "./wire.js";

const MOST_REFUSALS = 5;

interface Asked {
  request: InputRequest;
  withdrawal: AbortController;
  refusals: number;
  outcome?: { answer: Answer } | { error: unknown };
}

/** Puts a call's questions to onInput, one at a time. */
export class Questions {
  readonly #onInput: WaitOptions["onInput"];
  readonly #isLeftToOthers: boolean;
  readonly #bell: Bell;
  #key = "";
  #asked: Asked | undefined;

  constructor({ onInput, answeredElsewhere }: WaitOptions, bell: Bell) {
    this.#onInput = onInput;
    this.#isLeftToOthers = answeredElsewhere === true;
    this.#bell = bell;
  }

  get isAsking(): boolean {
    return this.#asked !== undefined;
  }

  /** Takes the questions that are open now. */
  update(requests: InputRequests | null): void {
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

  withdraw(): void {
    if (!this.#asked?.outcome) this.#asked?.withdrawal.abort();
    this.#asked = undefined;
  }

  /** Sends the answer, if onInput has given one. */
  async deliver(send: (responses: Record<string, Answer>) => Promise<unknown>): Promise<void> {
    const asked = this.#asked;
    if (!asked?.outcome) return;
    if ("error" in asked.outcome) throw asked.outcome.error;
    this.#asked = undefined;
    try {
      await send({ [this.#key]: asked.outcome.answer });
    } catch (error) {
      if (error instanceof InvalidArgumentsError && asked.refusals < MOST_REFUSALS) {
        const errors = error.errors.map(({ pointer, message }) => ({ pointer: pointer.replace(/^\/responses\/[^/]*(\/content)?/, ""), message }));
        this.#ask(asked.request, asked.refusals + 1, errors);
        return;
      }
      // If the question is still open it is asked again. A blind repeat could answer the next one.
      if (!isPassing(error) && !(error instanceof BridgeError && error.code === "conflict")) throw error;
    }
  }

  #ask(request: InputRequest, refusals: number, errors?: Violation[]): void {
    const asked: Asked = (this.#asked = { request, refusals, withdrawal: new AbortController() });
    const { message = "", requestedSchema, url, _meta: meta } = request.params ?? {};
    const kind = (["sign-in", "secrets", "approval"] as const).find((name) => meta?.[`mcp-bridge/${name}`]);
    const { server } = (meta?.[`mcp-bridge/${kind}`] ?? {}) as { server?: string };
    const question: Question = { key: this.#key, message, requestedSchema, url, kind, ...(server && { server }), errors };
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
}
