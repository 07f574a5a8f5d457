export type { Accounts } from "./accounts.js";
export { Attachment, type FileEncoding } from "./attachments.js";
export { Bridge } from "./bridge.js";
export { BackgroundCall } from "./call.js";
export {
  AuthError, BridgeError, CancelledError, DeniedError, InputRequiredError, InvalidArgumentsError, NetworkError,
  NotFoundError, ServerError, TimeoutError, ToolError, UnavailableError,
} from "./errors.js";
export type { FileListing, FileQuery, Files } from "./files.js";
export type { FunctionCallOptions, FunctionQuery, Functions } from "./functions.js";
export { ExactNumber } from "./json.js";
export { type Media, Result } from "./result.js";
export type * from "./options.js";
export type * from "./tool-types.js";
export type * from "./wire.js";
