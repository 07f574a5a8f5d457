// What has been entered in a form, and the value that it stands for.
import { Attachment } from "../attachments.js";
import { ExactNumber, parseExact, stringify } from "../json.js";
import { type Schema, isObject, itemOf, propertyOf } from "../schema.js";
import type { Violation } from "../wire.js";
import { JSON_SHAPE, type Shape, namesOf, requiredOf, shapesOf } from "./shapes.js";

/** Apart from `file` it is plain JSON, so that a tab can keep it. */
export interface Entry {
  /** An index into the schema's shapes, or -1 for a value that fits none. */
  shape: number;
  text: string;
  /** Set when an empty text, list or object is meant, and not a field that was left blank. */
  isSet: boolean;
  /** Set when the user has said so with the Empty button. */
  isPressed?: boolean;
  items: Entry[];
  members: Member[];
  file?: Attachment;
}

export interface Member {
  name: string;
  entry: Entry;
  /** Set when the user has chosen the name. */
  isExtra?: boolean;
}

/** Where an entry stands in its form. */
export interface Place {
  root: Schema;
  schema: unknown;
  pointer: string;
  required: boolean;
}

/** A schema that requires itself is followed only this deep without a click. */
const MAX_OPEN_DEPTH = 8;

export function blank(): Entry {
  return { shape: 0, text: "", isSet: false, items: [], members: [] };
}

/** Releases the Empty buttons, and reports whether any was pressed. */
export function releaseEmpty(entry: Entry): boolean {
  const released = [...entry.items, ...entry.members.map((member) => member.entry)].map(releaseEmpty);
  if (!entry.isPressed) return released.includes(true);
  entry.isSet = entry.isPressed = false;
  return true;
}

export function shapeOf(entry: Entry, { schema, root }: Place): Shape {
  return shapesOf(schema, root)[entry.shape] ?? JSON_SHAPE;
}

export function isOpen(entry: Entry, place: Place): boolean {
  return entry.isSet || (place.required && place.pointer.split("/").length <= MAX_OPEN_DEPTH);
}

export function itemPlace(parent: Place, shape: Shape, index: number): Place {
  return { root: parent.root, schema: itemOf(shape.schema, index), pointer: `${parent.pointer}/${index}`, required: true };
}

export function memberPlace(parent: Place, shape: Shape, { name, isExtra }: Pick<Member, "name" | "isExtra">): Place {
  const pointer = `${parent.pointer}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
  return { root: parent.root, schema: propertyOf(shape.schema, name), pointer, required: isExtra || requiredOf(shape.schema).includes(name) };
}

/** The members that an object has in this shape. Those of its other shapes are kept, in case the user switches back. */
export function membersOf(entry: Entry, shape: Shape): Member[] {
  const named = namesOf(shape.schema).map((name) => {
    const known = entry.members.find((member) => member.name === name && !member.isExtra);
    const member = known ?? { name, entry: blank() };
    if (!known) entry.members.push(member);
    return member;
  });
  return [...named, ...entry.members.filter((member) => member.isExtra)];
}

/** The entry that stands for a value. */
export function entryOf(value: unknown, place: Place): Entry {
  const entry = blank();
  if (value === undefined) return entry;
  entry.isSet = true;
  entry.shape = shapesOf(place.schema, place.root).findIndex((shape) => fits(value, shape));
  const shape = shapeOf(entry, place);
  if (shape.kind === "array") {
    entry.items = (value as unknown[]).map((item, i) => entryOf(item, itemPlace(place, shape, i)));
  } else if (shape.kind === "object") {
    entry.members = Object.entries(value as object).filter(([, member]) => member !== undefined).map(([name, member]) => (
      { name, entry: entryOf(member, memberPlace(place, shape, { name })), isExtra: !namesOf(shape.schema).includes(name) }));
  } else if (value instanceof Attachment) {
    entry.file = value;
  } else {
    entry.text = shape.kind === "string" ? (value as string) : stringify(value, shape.kind === "json" ? 2 : undefined);
  }
  if (shape.kind !== "object" && (entry.text || entry.items.length > 0 || entry.file)) entry.isSet = false;
  return entry;
}

function fits(value: unknown, { kind, schema, choices }: Shape): boolean {
  const hasOtherConstant = ([name, member]: [string, unknown]) => ![undefined, member].includes((propertyOf(schema, name) as Schema)?.const);
  switch (kind) {
    case "string": // a text box would turn \r into \n
      return value instanceof Attachment || (typeof value === "string" && !value.includes("\r"));
    case "number":
      return typeof value === "number" || typeof value === "bigint" || value instanceof ExactNumber;
    case "choice":
      return choices.some(([json]) => json === stringify(value));
    case "array":
      return Array.isArray(value);
    case "object":
      return isObject(value) && !Object.entries(value).some(hasOtherConstant);
    default:
      return kind === "json" || value === null;
  }
}

/** Gives undefined where nothing was entered, and adds to faults what keeps the value from being sent. */
export function valueOf(entry: Entry, place: Place, faults: Violation[]): unknown {
  const shape = shapeOf(entry, place);
  try {
    const value = read(entry, shape, place, faults);
    if (value === undefined && place.required) throw new Error(shape.kind === "array" ? "Add an item, or choose Empty." : "Fill in this field.");
    return value;
  } catch (error) {
    faults.push({ pointer: place.pointer, message: (error as Error).message });
    return undefined;
  }
}

function read(entry: Entry, shape: Shape, place: Place, faults: Violation[]): unknown {
  const text = entry.text.trim();
  switch (shape.kind) {
    case "string":
      return entry.file ?? (entry.text || entry.isSet ? entry.text : undefined);
    case "number":
      return text ? number(text) : undefined;
    case "choice": {
      const [chosen] = shape.choices.find(([json]) => json === text || (place.required && shape.choices.length === 1)) ?? [];
      return chosen && parseExact(chosen);
    }
    case "array":
      return entry.items.length > 0 || entry.isSet ? entry.items.map((item, i) => valueOf(item, itemPlace(place, shape, i), faults)) : undefined;
    case "object":
      return isOpen(entry, place) ? object(entry, shape, place, faults) : undefined;
    case "null":
      return null;
    case "json":
      return text ? parseExact(text) : undefined;
  }
}

function number(typed: string): unknown {
  if (!/^-?(\d+(\.\d+)?|\.\d+)(e[+-]?\d+)?$/i.test(typed)) throw new Error("Enter a number, such as 42 or 1.5.");
  return parseExact(typed.replace(/^(-?)\./, "$10.").replace(/^(-?)0+(?=\d)/, "$1"));
}

function object(entry: Entry, shape: Shape, place: Place, faults: Violation[]): object {
  const values = new Map<string, unknown>();
  for (const member of membersOf(entry, shape)) {
    const value = valueOf(member.entry, memberPlace(place, shape, member), faults);
    if (value === undefined) continue;
    if (values.has(member.name)) throw new Error(`Two fields are named "${member.name}".`);
    values.set(member.name, value);
  }
  return Object.fromEntries(values);
}
