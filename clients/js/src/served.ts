// What the bridge serves as /client.js: the client, and the helpers that /elements.js and the playground import from it.
export * from "./index.js";
export { encodeFiles, holdsFiles, suggestedEncoding } from "./attachments.js";
export { isPassing } from "./errors.js";
export { randomId } from "./http.js";
export { layOut, memberText, parseExact, stringify } from "./json.js";
export { alternatives, isObject, itemOf, propertyOf } from "./schema.js";
export { returnedAnswer } from "./sign-in.js";
export { TokenSource } from "./token.js";
export { Bell, Outage, backOff } from "./waiting.js";
