// Turns the files among a call's arguments into what the tool takes.
import { InvalidArgumentsError } from "./errors.js";
import { type Schema, alternatives, isObject, itemOf, propertyOf } from "./schema.js";
import type { Tool } from "./wire.js";

/** "path" and "fileUri" upload the file to the caller's folder, and send where it is. */
export type FileEncoding = "base64" | "dataUri" | "fileUri" | "path" | "text";

/** A file as an argument, with the way to send it. */
export class Attachment {
  readonly file: Blob;
  readonly encoding: FileEncoding;

  constructor(file: Blob, encoding: FileEncoding) {
    this.file = file;
    this.encoding = encoding;
  }
}

/** The way in which an argument's schema or name asks for a file, if it does. Many tools say it only in their own description. */
export function suggestedEncoding(name: string, schema: Schema, toolDescription = ""): FileEncoding | undefined {
  const words = name.replace(/([a-z])([A-Z])/g, "$1 $2").replaceAll("_", " ");
  const said = `${words} ${schema.description ?? ""}`;
  const hasUriFormat = ["uri", "url", "data-url"].includes(schema.format);
  const saysOfUri = (pattern: RegExp) => pattern.test(said) || ((hasUriFormat || /\bur[il]s?$/i.test(words)) && pattern.test(toolDescription));
  if (schema.contentEncoding === "base64" || ["byte", "binary", "base64"].includes(schema.format)) return "base64";
  if (["path", "file-path"].includes(schema.format) || /\b(file ?)?paths?$|^(file ?name|file)s?$/i.test(words) && !/base ?64/i.test(said)) return "path";
  if (schema.format !== "data-url" && saysOfUri(/\bfile:(\/\/|,| or | and | ur[il])|\bfile ur[il]\b/i)) return "fileUri";
  if (hasUriFormat || saysOfUri(/\bdata[ :-]?(ur[il]|\w+\/)|\bdata: ur[il]/i)) return "dataUri";
  if (/base ?64/i.test(said)) return "base64";
  if (/\bpath (to|of)\b/i.test(said)) return "path";
  return /^(content|text|body)s?$/i.test(words) ? "text" : undefined;
}

export function holdsFiles(value: unknown): boolean {
  return value instanceof Blob || value instanceof Attachment || ((Array.isArray(value) || isObject(value)) && Object.values(value).some(holdsFiles));
}

/** `upload` stores a file, and gives its path. */
export function encodeFiles(args: unknown, tool: Tool, upload: (file: Blob) => Promise<string>): Promise<unknown> {
  const root: Schema = tool.inputSchema;
  async function walk(value: unknown, schemas: unknown[], name: string, pointer: string): Promise<unknown> {
    if (!holdsFiles(value)) return value;
    const options = schemas.flatMap((schema) => alternatives(schema, root));
    if (Array.isArray(value)) return Promise.all(value.map((item, i) => walk(item, options.map((s) => itemOf(s, i)), name, `${pointer}/${i}`)));
    if (isObject(value)) {
      const member = async (key: string) => [key, await walk(value[key], options.map((s) => propertyOf(s, key)), key, `${pointer}/${key}`)];
      return Object.fromEntries(await Promise.all(Object.keys(value).map(member)));
    }
    const file = value instanceof Attachment ? value.file : (value as Blob);
    switch (value instanceof Attachment ? value.encoding : options.map((schema) => suggestedEncoding(name, schema, tool.description)).find(Boolean)) {
      case "path":
        return upload(file);
      case "fileUri":
        return fileUri(await upload(file));
      case "base64":
        return base64(file);
      case "dataUri":
        return `data:${file.type || "application/octet-stream"};base64,${await base64(file)}`;
      case "text":
        return text(file, pointer);
      default:
        throw refusal(pointer, 'the schema does not say how this takes a file: pass new Attachment(file, "base64"), or "dataUri", "fileUri", "path" or "text"');
    }
  }
  return walk(args, [root], "", "");
}

function fileUri(path: string): string {
  const isOfWindows = !path.startsWith("/");
  const parts = (isOfWindows ? path.replaceAll("\\", "/") : path.slice(1)).split("/");
  return `file:///${parts.map((part) => encodeURIComponent(part).replaceAll("%3A", ":")).join("/")}`;
}

async function base64(file: Blob): Promise<string> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let binary = "";
  for (let at = 0; at < bytes.length; at += 8192) binary += String.fromCharCode(...bytes.subarray(at, at + 8192));
  return btoa(binary);
}

async function text(file: Blob, pointer: string): Promise<string> {
  const bytes = await file.arrayBuffer();
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw refusal(pointer, "the file is not UTF-8 text: save it as that, or send it in another way");
  }
}

function refusal(pointer: string, message: string): InvalidArgumentsError {
  return new InvalidArgumentsError({ code: "invalid_arguments", status: 422, detail: `${pointer}: ${message}`, errors: [{ pointer, message }] });
}
