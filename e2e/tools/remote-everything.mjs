// Runs the everything server in an HTTP mode on 127.0.0.1. By itself it listens on every interface.
// Usage: remote-everything.mjs streamableHttp|sse PORT
import { Server } from "node:net";

const [mode, port] = process.argv.slice(2);
const listen = Server.prototype.listen;
Server.prototype.listen = function (_port, ready) {
  return listen.call(this, Number(port), "127.0.0.1", ready);
};
await import(`@modelcontextprotocol/server-everything/dist/transports/${mode}.js`);
