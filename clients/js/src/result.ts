import { memberText, parse as parseWithBigInts, stringify } from "./json.js";
import type { ContentBlock, RawMedia, RawResult, StoredFile } from "./wire.js";

export interface Media {
  /** Its place in the content. */
  index: number;
  type: RawMedia["type"];
  mimeType: string;
  /** What a download is saved as. */
  name: string;
  /** Absolute and signed, for `<img src>`. */
  url: string;
}

/** Most text is not JSON, and a parser's exception costs more than all the rest of a result. */
const MAY_BE_JSON = /^\s*([-\d"[{]|true|false|null)/;

/** What a tool gave. */
export class Result<Data = unknown> {
  readonly content: ContentBlock[];
  /** The text blocks, joined by line breaks. */
  readonly text: string;
  /** The structured content, or a lone text block that is JSON. Otherwise undefined. An integer beyond 2^53 is a BigInt. */
  readonly data: Data;
  readonly media: Media[];
  /** What appeared or changed in the user's folder while the call ran, apart from uploads. */
  readonly files: StoredFile[];
  readonly raw: RawResult;
  /** Names the server if this is the first reply from your new process of it, which has lost what the last held in memory. */
  readonly serverRestarted: string | undefined;
  readonly #document: string;

  /** `document` is the text of the call's document. */
  constructor(raw: RawResult, media: Media[] = [], document = "", serverRestarted?: string, files: StoredFile[] = []) {
    this.files = files;
    this.serverRestarted = serverRestarted;
    this.#document = document;
    this.raw = raw;
    this.media = media;
    this.content = Array.isArray(raw.content) ? raw.content : [];
    this.text = this.content.flatMap((block) => (block?.type === "text" ? [block.text] : [])).join("\n");
    const parsedText = () => (this.content.length === 1 && MAY_BE_JSON.test(this.text) ? parseJson(this.text) : undefined);
    this.data = (raw.structuredContent ?? parsedText()) as Data;
  }

  /** `raw` as JSON, with every digit and key as the server wrote it. */
  get json(): string {
    return memberText(this.#document, "result") ?? stringify(this.raw);
  }
}

/** Gives undefined for text that is not JSON. */
export function parseJson(text: string, parse: (text: string) => unknown = parseWithBigInts): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}
