/** The places that elements hold now. */
const taken = new Set<string>();

/**
 * Names an element's place, which tells it from the others of its tab, also after a reload. It is held until the signal aborts.
 * Elements of one tool under the same ids are numbered in the order of the document.
 */
export function takePlace(element: Element, tool: string, signal: AbortSignal): string {
  const ids: string[] = [];
  for (let node: Node | null = element; node; node = node instanceof ShadowRoot ? node.host : node.parentNode) {
    if (node instanceof Element && node.id) ids.push(node.id);
  }
  for (let number = 0; ; number++) {
    const place = JSON.stringify([location.pathname, ids, tool, number]);
    if (taken.has(place)) continue;
    taken.add(place);
    signal.addEventListener("abort", () => taken.delete(place));
    return place;
  }
}
