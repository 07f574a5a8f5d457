// Calls fastecho through a bridge, verifies every reply, and prints one line of JSON as loadgen does.
import { Bridge } from "../../api/web/client.js";

/**
 * @typedef {object} Load
 * @property {number} callers
 * @property {number} [warm] Seconds of calls that are not timed.
 * @property {number} [seconds] How long each caller calls.
 * @property {number} [calls] The least number of calls of each caller.
 * @property {number} [bytes] The size of a result of the tool big, which is then called in place of echo.
 */

/** @type {{ url: string, token: string, prefix: string, way: "bare" | "call" | "progress", load: Load }} */
const { url, token, prefix, way, load } = JSON.parse(process.argv[2]);
const tool = prefix + (load.bytes ? "big" : "echo");
const bigText = "x".repeat(load.bytes ?? 0);
const bridge = new Bridge({ url, token });
let lastId = 0;

/** @type {Record<typeof way, (args: object) => Promise<string>>} */
const ways = {
  async bare(args) {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    const response = await fetch(`${url}/tools/${tool}`, { method: "POST", headers, body: JSON.stringify(args) });
    return (await response.json()).content[0].text;
  },
  call: async (args) => (await bridge.call(tool, args)).text,
  progress: async (args) => (await bridge.call(tool, args, { onProgress() {} })).text,
};

/** @returns {Promise<number>} The milliseconds of one call. */
async function timeCall() {
  const want = bigText || `hello-${++lastId}`;
  const began = performance.now();
  const got = await ways[way](bigText ? { bytes: load.bytes } : { message: want });
  const took = performance.now() - began;
  if (got !== want) throw new Error(`wrong result: ${got.slice(0, 120)}`);
  return took;
}

/** @returns {Promise<number[]>} The milliseconds of every call, in order of length. */
async function run(seconds = 0, calls = 0) {
  const end = performance.now() + seconds * 1000;
  const times = [];
  const caller = async () => {
    for (let made = 0; made < calls || performance.now() < end; made++) times.push(await timeCall());
  };
  await Promise.all(Array.from({ length: load.callers }, caller));
  return times.toSorted((a, b) => a - b);
}

await run(load.warm);
const began = performance.now();
const times = await run(load.seconds, load.calls);
const percentile = (share) => times[Math.floor(times.length * share)];
const rate = (times.length * 1000) / (performance.now() - began);
console.log(JSON.stringify({ calls_per_s: rate, p50_ms: percentile(0.5), p99_ms: percentile(0.99) }));
