// A constructed sheet, unlike a <style>, needs no exception in a page's Content-Security-Policy.
let sheet: CSSStyleSheet | undefined;

export function styles(): CSSStyleSheet {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(CSS);
  }
  return sheet;
}

const CSS = `
:host {
  --surface: var(--mcp-surface, light-dark(#fff, #151c26));
  --sunken: var(--mcp-sunken, light-dark(#f3f5f9, #0f151d));
  --line: var(--mcp-border, light-dark(#e0e5ec, #273140));
  --edge: var(--mcp-control-border, light-dark(#b9c3d0, #435063));
  --muted: var(--mcp-muted, light-dark(#5a6778, #97a5b8));
  --accent: var(--mcp-accent, light-dark(#1c62d1, #7db1ff));
  --good: var(--mcp-success, light-dark(#0e7040, #5fd39a));
  --warn: var(--mcp-warning, light-dark(#8f5300, #f0b860));
  --bad: var(--mcp-danger, light-dark(#bb2433, #ff8c94));
  --radius: var(--mcp-radius, 8px);
  display: block;
  container-type: inline-size;
  color: var(--mcp-text, light-dark(#17212e, #e4eaf2));
  font: var(--mcp-font, inherit);
  text-align: start;
  overflow-wrap: anywhere;
}
:host([hidden]) { display: none; }
* { box-sizing: border-box; min-width: 0; }
h2, h3, p, pre, figure { margin: 0; }
h2 { font-size: 1.4em; line-height: 1.3; }
h3 { font-size: 1em; white-space: pre-wrap; }
a { color: var(--accent); }
p:empty, .fields:not(:has(*)) { display: none; }
:focus-visible, .button:has(:focus-visible) { outline: 2px solid var(--accent); outline-offset: 1px; }
code, pre, kbd, .code { font: 0.9em/1.6 var(--mcp-code-font, ui-monospace, Menlo, Consolas, "Liberation Mono", monospace); }
pre { max-height: 60vh; padding: 10px 12px; overflow: auto; border-radius: var(--radius); background: var(--sunken); white-space: pre-wrap; }
pre .key { color: var(--accent); }
pre .string { color: var(--good); }
pre .literal { color: var(--warn); }
kbd { padding: 1px 5px; border: 1px solid var(--line); border-radius: 4px; background: var(--sunken); }
summary { width: fit-content; color: var(--muted); font-size: 0.93em; cursor: pointer; }
details > :not(summary) { margin-top: 8px; }
progress, audio, video { width: 100%; accent-color: var(--accent); }
iframe { width: 100%; height: 320px; border: 0; }

button, .button, input, select, textarea { border: 1px solid var(--edge); border-radius: var(--radius); background: var(--surface); color: inherit; font: inherit; }
input, select, textarea { display: block; width: 100%; min-height: 37px; padding: 7px 10px; }
textarea { max-height: 50vh; field-sizing: content; resize: vertical; }
textarea:is(.code, .tall) { min-height: 76px; }
[aria-invalid="true"] { border-color: var(--bad); outline-color: var(--bad); }
button, .button { flex: none; padding: 5px 12px; font-weight: 500; cursor: pointer; touch-action: manipulation; }
:is(button, .button):hover { background: var(--sunken); }
button.primary, button.primary:hover { border-color: transparent; background: var(--accent); color: var(--surface); font-weight: 600; }
button:disabled, button[aria-disabled="true"] { opacity: 0.5; cursor: default; }
.small { position: relative; width: auto; min-height: 24px; padding: 1px 8px; border-color: var(--line); color: var(--muted); font-size: 0.86em; line-height: 20px; }
.small[aria-pressed="true"] { border-color: var(--accent); color: var(--accent); }
.add { justify-self: start; border-style: dashed; color: var(--accent); }
.unseen { position: absolute; width: 1px; min-height: 0; padding: 0; opacity: 0; }

.muted { color: var(--muted); font-size: 0.93em; white-space: pre-line; }
.error { color: var(--bad); font-size: 0.93em; white-space: pre-wrap; }
.warning { color: var(--warn); font-size: 0.93em; }
.empty { padding: 28px 12px; color: var(--muted); text-align: center; }
.caption { color: var(--muted); font-size: 0.8em; font-weight: 600; letter-spacing: 0.06em; text-transform: uppercase; }
.badge { padding: 2px 9px; border-radius: 99px; background: color-mix(in srgb, currentcolor 11%, transparent); color: var(--muted); font-size: 0.86em; font-weight: 600; }
.badge.completed { color: var(--good); }
.badge:is(.starting, .running) { color: var(--accent); }
.badge:is(.waiting, .reconnecting) { color: var(--warn); }
.badge.failed { color: var(--bad); }
.switcher { display: flex; padding: 2px; border-radius: var(--radius); background: var(--sunken); }
.switcher button { padding: 3px 10px; border-color: transparent; background: none; color: var(--muted); font-size: 0.93em; }
.switcher [aria-pressed="true"] { border-color: var(--line); background: var(--surface); color: inherit; }

[part="heading"] { margin-bottom: 14px; }
.description { max-width: 90ch; max-height: 14em; margin-top: 4px; overflow: auto; color: var(--muted); white-space: pre-wrap; }
.panes { display: grid; align-items: start; gap: 16px; }
.card { display: grid; gap: 14px; padding: 16px; border: 1px solid var(--line); border-radius: calc(1.5 * var(--radius)); background: var(--surface); }
.card > header, .actions, .row, .name, .tools { display: flex; align-items: center; gap: 8px; }
.card > header { min-height: 33px; }
.card > header h3, .row > span { flex: 1; }
.fields, .question, .group { display: grid; gap: 14px; }
.field { display: grid; gap: 4px; }
.name { flex-wrap: wrap; row-gap: 2px; }
.name > label { font-weight: 600; }
.tools { gap: 4px; margin-left: auto; }
.field:has(> :is(input, textarea, select, button):focus-visible) > .name > .tools:has(*)::before { color: var(--muted); font-size: 0.8em; content: "Alt+F10" / ""; }
.required { color: var(--warn); font-size: 0.86em; }
.group { padding: 4px 0 4px 12px; border-left: 2px solid var(--line); }
.actions button { padding: 7px 22px; }
.keys { margin-left: auto; }
.question { padding: 14px; border: 1px solid var(--accent); border-radius: var(--radius); outline: none; }
.picture { display: grid; place-items: center; padding: 16px; border-radius: var(--radius); background: var(--sunken); }
.picture img { max-width: 100%; max-height: 60vh; }
.outcome { outline: none; }
.outcome.earlier > :not(header) { opacity: 0.55; }
.files { display: grid; gap: 4px; margin: 0; padding: 0; list-style: none; }
.files li { padding: 6px 12px; border: 1px solid var(--line); border-radius: var(--radius); }
figcaption { margin-top: 4px; }

@container (min-width: 760px) {
  .panes { grid-template-columns: 5fr 6fr; }
  .panes > mcp-call { position: sticky; top: 8px; }
}
@container (max-width: 480px) {
  .keys { display: none; }
  .actions button { flex: 1; min-height: 44px; }
  /* Safari zooms in on anything smaller. */
  input, select:not(.small), textarea, textarea.code { font-size: 16px; }
}
`;
