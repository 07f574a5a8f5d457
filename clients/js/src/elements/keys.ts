// What keys do in a field. Tab goes from field to field, so a field's own buttons are reached as an editor's toolbar is.

const LONG_TEXT = /\b(content|text|body|message|description|comment|note|code|script|query|sql|prompt|thought|markdown|html|source)s?$/i;

/** Whether a field is for text of several lines, by its name. */
export function takesLines(name: string): boolean {
  return LONG_TEXT.test(name.replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " "));
}

/** In a box of one line, only Shift+Enter breaks the line. */
export function onEnter(event: KeyboardEvent): void {
  const isOneLine = !(event.target as HTMLTextAreaElement).value.includes("\n");
  if (event.key === "Enter" && isOneLine && !event.shiftKey && !event.isComposing) event.preventDefault();
}

/** Alt+F10 goes to a field's options, and the arrows move among them. */
export function onOptionsKey(event: KeyboardEvent): void {
  const options = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(':scope > .name [tabindex="-1"]')];
  const at = options.indexOf(event.target as HTMLElement);
  const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  let next: HTMLElement | undefined;
  if (event.altKey && event.key === "F10") next = options[0];
  else if (at >= 0 && step) next = options.at((at + step) % options.length);
  if (!next) return;
  event.preventDefault();
  event.stopPropagation();
  next.focus();
}
