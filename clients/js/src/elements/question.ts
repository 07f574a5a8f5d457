import { type TemplateResult, html, nothing } from "lit-html";
import { stringify } from "../json.js";
import type { Schema } from "../schema.js";
import { errorView } from "./base.js";
import { type Draft, Form } from "./form.js";
import { KeyForm } from "./key-form.js";
import { asksForPassword } from "./memory.js";
import { onPress, onShortcut } from "./press.js";
import type { User } from "./session.js";
import type { OpenQuestion } from "./tracker.js";

export const QUESTION_ID = "question";

/** A half-given answer, with the question that it is for. */
interface AnswerDraft {
  question: string;
  draft: Draft;
}

export interface QuestionOptions extends OpenQuestion {
  user: User;
  callId: string;
  redraw(focusId?: string): void;
  opened(link: string): void;
  tell(event: string, detail: unknown): void;
}

/** One open question: a form, a link to open, or an approval. */
export class QuestionCard {
  readonly #options: QuestionOptions;
  readonly #form: Form;
  readonly #keys: KeyForm | undefined;
  #problem: Error | undefined;

  constructor(options: QuestionOptions) {
    const { question, user: { memory }, redraw } = options;
    const schema: Schema = question.requestedSchema ?? {};
    const name = stringify([question.key, question.message, schema]);
    const place = `answer ${options.callId}`;
    const kept = memory.get<AnswerDraft>(place);
    const defaults = Object.entries<Schema>(schema.properties ?? {}).map(([key, property]) => [key, property?.default ?? undefined]);
    this.#options = options;
    if (question.kind === "secrets") {
      // The bridge withdraws the question once it has the keys, so they are never part of an answer.
      this.#keys = new KeyForm({
        accounts: options.user.bridge.accounts, server: question.server ?? "", redraw,
        saved: (account) => options.tell("account", account),
        other: { label: "Decline", act: () => options.answer({ action: "decline" }) },
      });
    }
    this.#form = new Form({
      id: "answer", schema, values: Object.fromEntries(defaults), redraw,
      draft: kept?.question === name ? kept.draft : undefined,
      keep: (draft) => memory.set(place, { question: name, draft }, asksForPassword(schema)),
    });
  }

  showRefusal(): void {
    const { errors } = this.#options.question;
    if (errors) this.#form.blame(errors);
  }

  view(): TemplateResult {
    const { question: { kind, message, url }, answer } = this.#options;
    if (kind === "secrets") {
      return html`<section class="question" part="question" id=${QUESTION_ID} tabindex="-1" aria-label="Question">
        <p class="caption">Key needed</p>
        <h3>${message}</h3>
        ${this.#keys?.view()}
      </section>`;
    }
    const heading = { approval: "Approval needed", "sign-in": "Sign-in needed", tool: "The tool asks" }[kind ?? "tool"];
    const accept = { approval: "Approve", "sign-in": "Sign in", tool: url ? "Open the link" : "Answer" }[kind ?? "tool"];
    const canAccept = url === undefined || /^https?:\/\//i.test(url);
    return html`<section class="question" part="question" id=${QUESTION_ID} tabindex="-1" aria-label="Question"
      @keydown=${kind || url ? nothing : onShortcut(() => this.#accept())}>
      <p class="caption">${heading}</p>
      ${kind === "approval" ? html`<pre tabindex="0">${message}</pre>` : html`<h3>${message}</h3>`}
      ${url && !kind ? html`<code>${url}</code>` : nothing}
      ${url ? nothing : this.#form.view()}
      ${errorView(this.#problem)}
      <div class="actions">
        <button type="button" class="primary" ?disabled=${!canAccept} @click=${onPress(() => this.#accept())}>${accept}</button>
        <button type="button" @click=${onPress(() => answer({ action: "decline" }))}>Decline</button>
      </div>
    </section>`;
  }

  #accept(): void {
    const { user, question: { kind, url, server }, answer, opened, redraw } = this.#options;
    // The bridge withdraws this question once the user has signed in. Until then, a closed window can be opened again.
    if (kind === "sign-in") {
      // A backend's link leads to the address at which the backend reaches the bridge.
      const { accounts } = user.bridge;
      accounts.open(accounts.link(server ?? "")).catch((error: Error) => {
        this.#problem = error;
        redraw();
      });
      return;
    }
    if (url) {
      open(url, "_blank", "noopener,noreferrer");
      opened(url);
      return answer({ action: "accept" });
    }
    const content = this.#form.submit();
    if (content) answer({ action: "accept", content });
  }
}
