// Start `bridge serve --demo`, then run: node examples/demo.mjs
import { Bridge } from "mcp-bridge-client";

const bridge = new Bridge({ url: process.env.BRIDGE_URL, token: process.env.BRIDGE_AUTH_TOKEN });

await bridge.call("countdown", { steps: 3, seconds: 0.3 }, {
  onProgress: ({ current, total }) => console.log(`step ${current} of ${total}`),
});

const greeting = await bridge.call("greet", {}, {
  onInput: () => ({ action: "accept", content: { name: "Ada" } }),
});
console.log(greeting.text);

const { id } = await bridge.start("draw_image");
const picture = await bridge.resume(id).result();
console.log(picture.media[0].url);
