import { type Http, segment } from "./http.js";
import type { Abortable } from "./options.js";
import type { StoredFile } from "./wire.js";

export interface FileQuery {
  /** Only the names that start with this. */
  prefix?: string;
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: string;
  /** Also folders, links and whatever else counts as an entry. */
  all?: boolean;
}

interface FileListNotes {
  /** Set when `limit` has left files out. */
  readonly nextCursor?: string;
  /** Set when the folder is known to be over a limit. It says how to make room. */
  readonly overLimit?: string;
}

export type FileListing = StoredFile[] & FileListNotes;

/** The caller's own folder on the bridge. A name may have slashes. */
export class Files {
  readonly #http: Http;

  /** Use `Bridge.files`. */
  constructor(http: Http) {
    this.#http = http;
  }

  /** Gives every file, or with `limit` a page of them. */
  async list({ signal, ...query }: FileQuery & Abortable = {}): Promise<FileListing> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
    const path = given.length > 0 ? `/files?${search}` : "/files";
    const { files, nextCursor, overLimit } = await this.#http.json<{ files: StoredFile[] } & FileListNotes>(path, { signal });
    // They are not enumerable, so that the list still equals a plain array.
    const notes = { nextCursor: { value: nextCursor }, overLimit: { value: overLimit } };
    return Object.defineProperties(files.map((file) => this.#resolved(file)), notes);
  }

  /** Takes the place of any file of that name. */
  async upload(name: string, content: Blob, { signal }: Abortable = {}): Promise<StoredFile> {
    return this.#resolved(await this.#http.json(pathOf(name), { method: "PUT", body: content, signal }));
  }

  /** Stores a file under `uploads/`. It replaces nothing, and the same file is stored only once. */
  async add(file: Blob, { name = (file as File).name || "file", signal }: { name?: string } & Abortable = {}): Promise<StoredFile> {
    return this.#resolved(await this.#http.json(pathOf(`uploads/${name}`), { method: "POST", body: file, repeatable: true, signal }));
  }

  async download(name: string, { signal }: Abortable = {}): Promise<Blob> {
    const response = await this.#http.send(pathOf(name), { signal });
    return response.ok ? response.blob() : this.#http.read(response, { signal });
  }

  async delete(name: string, { signal }: Abortable = {}): Promise<void> {
    await this.#http.json(pathOf(name), { method: "DELETE", signal });
  }

  #resolved(file: StoredFile): StoredFile {
    return { ...file, url: this.#http.resolve(file.url) };
  }
}

function pathOf(name: string): string {
  return `/files/${name.split("/").map(segment).join("/")}`;
}
