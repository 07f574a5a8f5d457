// Draws an entry as controls.
import { type TemplateResult, html, nothing } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { repeat } from "lit-html/directives/repeat.js";
import { Attachment, type FileEncoding, suggestedEncoding } from "../attachments.js";
import type { Drawn } from "./base.js";
import { type Entry, type Member, type Place, blank, isOpen, itemPlace, memberPlace, membersOf, shapeOf } from "./entry.js";
import { onEnter, onOptionsKey, takesLines } from "./keys.js";
import { type Shape, caption, namesOf, shapesOf } from "./shapes.js";

/** What the fields need of their form. */
export interface FieldsHost {
  /** Starts each control's id. */
  id: string;
  /** The ways in which a file can be sent. There are none for an answer. */
  encodings: FileEncoding[];
  toolDescription?: string;
  takeFault(pointer: string): string;
  /** `focus` is the pointer of the control that is to get the cursor. */
  changed(focus?: string): void;
}

interface Field {
  host: FieldsHost;
  entry: Entry;
  place: Place;
  shape: Shape;
  id: string;
  label: string;
  fault: string;
}

const ENCODINGS: Record<FileEncoding, string> = {
  text: "as text", base64: "as base64", dataUri: "as a data URI", path: "uploaded, as its path", fileUri: "uploaded, as a file URI",
};

const typed = (event: Event): string => (event.target as HTMLInputElement).value;

export function controlId(host: Pick<FieldsHost, "id">, pointer: string): string {
  return host.id + pointer.replace(/\s/g, "_");
}

/** The fields of a whole form. */
export function formFields(host: FieldsHost, entry: Entry, place: Place): TemplateResult {
  const field = { host, entry, place, shape: shapeOf(entry, place), id: host.id, label: "Arguments", fault: "" };
  const isFreeForm = namesOf(field.shape.schema).length === 0 && typeof field.shape.schema.additionalProperties === "object";
  return html`${shapeChooser(field, 0)}${field.shape.kind === "object" ? members(field, isFreeForm) : control(field)}`;
}

function labelled(host: FieldsHost, entry: Entry, place: Place, name: string, extra: Drawn = nothing): TemplateResult {
  const shape = shapeOf(entry, place);
  const said = shapesOf(place.schema, place.root)[0]?.schema ?? {};
  const label = /\/\d+$/.test(place.pointer) || said.title === undefined || said.title === said.variant ? name : String(said.title);
  const field = { host, entry, place, shape, id: controlId(host, place.pointer), label, fault: host.takeFault(place.pointer) };
  return html`<div class="field" part="field" @keydown=${onOptionsKey}>
    <div class="name">
      <label id="${field.id}:label" for=${field.id}>${label}</label>
      ${place.required && extra === nothing ? html`<span class="required">required</span>` : nothing}
      <span class="tools" role="toolbar" aria-label="Options of ${label}" aria-keyshortcuts="Alt+F10">
        ${shapeChooser(field, -1)}${emptyToggle(field)}${filePicker(field)}${closer(field)}${extra}
      </span>
    </div>
    ${control(field)}
    ${hasUnseenBreak(field) ? html`<p class="warning">This text begins or ends with a line break.</p>` : nothing}
    <p id="${field.id}:fault" class="error">${field.fault}</p>
    <p id="${field.id}:help" class="muted">${String(said.description ?? "")}</p>
  </div>`;
}

function change({ host, entry }: Field, changes: Partial<Entry>, focus?: string): void {
  Object.assign(entry, changes);
  host.changed(focus);
}

function nameOf({ place }: Field): string {
  return place.pointer.replace(/\/\d+$/, "").split("/").pop() ?? "";
}

function hasUnseenBreak(field: Field): boolean {
  return field.shape.kind === "string" && /^\n|\n$/.test(field.entry.text) && !takesLines(nameOf(field));
}

function shapeChooser(field: Field, tabIndex: number): Drawn {
  const shapes = shapesOf(field.place.schema, field.place.root);
  if (shapes.length === 1 && field.entry.shape === 0) return nothing;
  const options = [...shapes.entries(), ...(field.entry.shape < 0 ? [[-1, field.shape] as const] : [])];
  return html`<select class="small" tabindex=${tabIndex} aria-label="Kind of ${field.label}"
    @change=${(e: Event) => change(field, { shape: Number(typed(e)), isSet: false })}>
    ${options.map(([i, { label }]) => html`<option value=${i} .selected=${live(i === field.entry.shape)}>${label}</option>`)}
  </select>`;
}

function emptyToggle(field: Field): Drawn {
  const { entry, shape } = field;
  const isBlank = shape.kind === "string" ? !entry.text && !entry.file : shape.kind === "array" && entry.items.length === 0;
  if (!isBlank) return nothing;
  return html`<button type="button" class="small" tabindex="-1" aria-label="Send ${field.label} empty" aria-pressed=${entry.isSet}
    @click=${() => change(field, { isSet: !entry.isSet, isPressed: !entry.isSet })}>Empty</button>`;
}

function closer(field: Field): Drawn {
  if (field.shape.kind !== "object" || field.place.required || !field.entry.isSet) return nothing;
  return removeButton(field.label, () => change(field, { isSet: false }, field.place.pointer));
}

function removeButton(label: string, remove: () => void, tabIndex = -1): TemplateResult {
  return html`<button type="button" class="small" tabindex=${tabIndex} aria-label="Remove ${label}" @click=${remove}>Remove</button>`;
}

function filePicker(field: Field): Drawn {
  const { encodings } = field.host;
  if (field.shape.kind !== "string" || field.entry.file || encodings.length === 0) return nothing;
  const suggested = suggestedEncoding(nameOf(field), field.shape.schema, field.host.toolDescription);
  const encoding = encodings.find((offered) => offered === suggested) ?? (suggested === "fileUri" ? "dataUri" : "text");
  function pick({ target }: Event): void {
    const [file] = (target as HTMLInputElement).files ?? [];
    if (file) change(field, { file: new Attachment(file, encoding), text: "", isSet: false }, field.place.pointer);
  }
  return html`<label class="small button">File<input type="file" class="unseen" tabindex="-1" aria-label="File for ${field.label}" @change=${pick}></label>`;
}

function control(field: Field): TemplateResult {
  const { entry, shape, id } = field;
  switch (shape.kind) {
    case "object":
      return isOpen(entry, field.place)
        ? group(field, members(field, namesOf(shape.schema).length === 0 || typeof shape.schema.additionalProperties === "object"))
        : html`<button type="button" class="add" id=${id} aria-label="Add ${field.label}"
            @click=${() => change(field, { isSet: true }, field.place.pointer)}>Add</button>`;
    case "array":
      return items(field);
    case "choice":
      return choice(field);
    case "null":
      return html`<output id=${id} class="muted">This is sent as null.</output>`;
    default:
      return entry.file ? attached(field, entry.file) : textBox(field);
  }
}

function group({ id }: Field, content: TemplateResult): TemplateResult {
  return html`<div class="group" role="group" id=${id} tabindex="-1" aria-labelledby="${id}:label">${content}</div>`;
}

function textBox(field: Field): TemplateResult {
  const { entry, shape: { kind, schema }, id } = field;
  const bounds = [schema.minimum != null && `at least ${schema.minimum}`, schema.maximum != null && `at most ${schema.maximum}`];
  const hint = schema.default != null ? `${caption(schema.default)} by default` : bounds.filter(Boolean).join(", ") || String(schema.format ?? "");
  const placeholder = entry.isSet ? "Empty text is sent" : hint;
  const onInput = (event: Event) => change(field, { text: typed(event), isSet: false });
  // An <input> would drop the line breaks of pasted text.
  if (kind === "number" || schema.format === "password") {
    return html`<input id=${id} type=${kind === "number" ? "text" : "password"} autocomplete="off" placeholder=${placeholder}
      aria-required=${field.place.required} aria-invalid=${field.fault !== ""} aria-describedby="${id}:fault ${id}:help"
      .value=${live(entry.text)} @input=${onInput}>`;
  }
  const isTall = kind === "json" || takesLines(nameOf(field));
  return html`<textarea id=${id} class=${kind === "json" ? "code" : isTall ? "tall" : ""} rows=${Math.min(entry.text.split("\n").length, 12)}
    spellcheck="false" @keydown=${isTall ? nothing : onEnter}
    autocapitalize="off" placeholder=${placeholder} aria-required=${field.place.required} aria-invalid=${field.fault !== ""}
    aria-describedby="${id}:fault ${id}:help" .value=${live(entry.text)} @input=${onInput}></textarea>`;
}

function attached(field: Field, { file, encoding }: Attachment): TemplateResult {
  return html`<div class="row">
    <span>${(file as File).name ?? "A file"} <span class="muted">${file.size.toLocaleString()} bytes</span></span>
    <select id=${field.id} class="small" @change=${(e: Event) => change(field, { file: new Attachment(file, typed(e) as FileEncoding) })}>
      ${field.host.encodings.map((offered) => html`<option value=${offered} .selected=${live(offered === encoding)}>${ENCODINGS[offered]}</option>`)}
    </select>
    ${removeButton(`the file of ${field.label}`, () => change(field, { file: undefined }, field.place.pointer), 0)}
  </div>`;
}

function choice(field: Field): TemplateResult {
  const { entry, shape: { choices, schema }, id } = field;
  const unset = schema.default == null ? "Not set" : `Not set: ${caption(schema.default)} by default`;
  const options = field.place.required && choices.length === 1 ? choices : [["", unset], ...choices];
  return html`<select id=${id} aria-required=${field.place.required} aria-invalid=${field.fault !== ""} aria-describedby="${id}:fault ${id}:help"
    @change=${(event: Event) => change(field, { text: typed(event) })}>
    ${options.map(([json, label]) => html`<option value=${json} .selected=${live(json === entry.text)}>${label}</option>`)}
  </select>`;
}

function items(field: Field): TemplateResult {
  const { host, entry, place, shape } = field;
  const next = itemPlace(place, shape, entry.items.length);
  const item = (one: Entry, i: number) => labelled(host, one, itemPlace(place, shape, i), `${field.label} ${i + 1}`,
    removeButton(`${field.label} ${i + 1}`, () => change(field, { items: entry.items.toSpliced(i, 1) }, place.pointer)));
  return html`${entry.items.length > 0 ? html`<div class="group">${repeat(entry.items, (one) => one, item)}</div>` : nothing}
    <button type="button" class="add" id=${field.id} aria-label="Add to ${field.label}" aria-invalid=${field.fault !== ""}
      ?disabled=${entry.items.length >= shape.schema.maxItems}
      @click=${() => change(field, { items: [...entry.items, blank()], isSet: false }, next.pointer)}>Add</button>`;
}

function members(field: Field, takesExtras: boolean): TemplateResult {
  const { host, entry, place, shape } = field;
  function member(one: Member): TemplateResult {
    const own = memberPlace(place, shape, one);
    if (!one.isExtra) return labelled(host, one.entry, own, one.name);
    const rename = (event: Event) => {
      one.name = typed(event);
      host.changed();
    };
    const remove = () => change(field, { members: entry.members.filter((other) => other !== one) }, place.pointer);
    return html`<input aria-label="Name of the field" placeholder="Name" .value=${live(one.name)} @input=${rename}>
      ${labelled(host, one.entry, own, one.name || "Value", removeButton(one.name || "the field", remove))}`;
  }
  const addExtra = () => change(field, { members: [...entry.members, { name: "", entry: blank(), isExtra: true }] });
  return html`${repeat(membersOf(entry, shape), (one) => one, member)}
    ${takesExtras ? html`<button type="button" class="add" aria-label="Add a field to ${field.label}" @click=${addExtra}>Add a field</button>` : nothing}`;
}
