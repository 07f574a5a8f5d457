// The life of one call, as a page knows it. Only the bridge's document ends a call that may have started.
import type { CallDocument } from "../wire.js";

export type Phase =
  /** Its files are being read or stored. Nothing has been sent. */
  | "preparing"
  | "sending"
  /** A request got no reply. It is sent again under the same key. */
  | "resending"
  /** It may have arrived, and is only looked for by its key. */
  | "searching"
  /** Its id is known. */
  | "following"
  /** Its document cannot be read just now. */
  | "disconnected"
  | "ended"
  /** It did not run. */
  | "refused"
  | "unsent"
  /** The bridge no longer has it. */
  | "gone";

export interface CallState {
  readonly phase: Phase;
  readonly id?: string;
  readonly document?: CallDocument;
  /** Why it was refused, or why it cannot be read or cancelled. */
  readonly error?: Error;
  readonly isCancelWanted?: boolean;
}

export type CallEvent =
  | { type: "prepared" | "overdue" | "unknownKey" | "missing" | "cancel" }
  /** The request did not leave, since its token came after a cancel or too late. */
  | { type: "withheld" }
  | { type: "accepted"; id: string }
  | { type: "read"; document: CallDocument }
  /** `unanswered` leaves open whether the request arrived. */
  | { type: "failed" | "unanswered" | "cancelFailed"; error: Error };

export function isOver({ phase }: CallState): boolean {
  return phase === "ended" || phase === "refused" || phase === "unsent" || phase === "gone";
}

export function transition(state: CallState, event: CallEvent): CallState {
  if (isOver(state)) return state;
  switch (event.type) {
    case "prepared":
      return { ...state, phase: "sending" };
    case "accepted":
      return { ...state, phase: "following", id: event.id, error: undefined };
    case "read":
      return afterReading(state, event.document);
    case "unanswered":
      return afterSilence(state, event.error);
    case "failed":
      return afterFailure(state, event.error);
    case "overdue":
      return state.phase === "resending" ? { ...state, phase: "searching" } : state;
    case "withheld":
      return { ...state, phase: state.phase === "sending" ? "unsent" : "searching" };
    case "unknownKey":
      return { ...state, phase: "unsent", error: undefined };
    case "missing":
      return { phase: "gone", id: state.id };
    case "cancel":
      return { ...state, phase: phaseAfterCancel(state.phase), isCancelWanted: true };
    case "cancelFailed":
      return { ...state, isCancelWanted: false, error: event.error };
  }
}

function afterReading(state: CallState, document: CallDocument): CallState {
  if (document.status !== "running" && document.status !== "input_required") return { phase: "ended", id: state.id, document };
  return { ...state, phase: "following", document, error: state.phase === "disconnected" ? undefined : state.error };
}

function afterSilence(state: CallState, error: Error): CallState {
  if (state.phase !== "sending" && state.phase !== "resending") return afterFailure(state, error);
  return { ...state, phase: state.isCancelWanted ? "searching" : "resending", error };
}

function afterFailure(state: CallState, error: Error): CallState {
  if (state.phase === "preparing" || state.phase === "sending") return { phase: "refused", error };
  // A refusal of a repeat says nothing of the first request.
  return { ...state, phase: state.id === undefined ? "searching" : "disconnected", error };
}

function phaseAfterCancel(phase: Phase): Phase {
  if (phase === "preparing") return "unsent";
  return phase === "resending" ? "searching" : phase;
}
