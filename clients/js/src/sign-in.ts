// The return of a sign-in to a page. It comes back in a window of its own, with its answer in the URL's fragment.

const ANSWER = "mcp-sign-in";
const ROUTE = "mcp-route";

type Message = { answer: string } | { finished: string };

let returned: string | undefined;

/** The answer that this window has come back with, until it is settled. The first call gives the page its own fragment back. */
export function returnedAnswer(): string | undefined {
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

export function settleAnswer(): void {
  returned = undefined;
}

/** This window may show no element, or have no token. The one that opened it has both. */
function offer(answer: string): void {
  const channel = new BroadcastChannel(ANSWER);
  channel.addEventListener("message", ({ data }: MessageEvent<Message>) => {
    if ("finished" in data && data.finished === answer) close();
  });
  channel.postMessage({ answer } satisfies Message); // oxlint-disable-line unicorn/require-post-message-target-origin
}

let finisher: BroadcastChannel | undefined;

/** Has this window finish the sign-ins that come back to others of its origin. Only the user who began one can. */
export function takeOffers(finish: (answer: string) => Promise<unknown>): void {
  finisher?.close();
  const channel = (finisher = new BroadcastChannel(ANSWER));
  channel.addEventListener("message", ({ data }: MessageEvent<Message>) => {
    if (!("answer" in data)) return;
    const tell = () => channel.postMessage({ finished: data.answer } satisfies Message); // oxlint-disable-line unicorn/require-post-message-target-origin
    finish(data.answer).then(tell).catch(() => {}); // the other window tries too, and shows why not
  });
}
