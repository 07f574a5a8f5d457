// Runs oidc-provider on loopback, and prints its issuer on stderr. The "account" cookie says who signs in.
//
//   oauth-provider.mjs CALLBACK_URL CLIENT_SECRET
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const [callback, secret] = process.argv.slice(2);
const accounts = {
  listed: {},
  verified: { email: "a@Example.com", email_verified: true },
  member: { groups: ["staff"] },
  unverified: { email: "b@example.com", email_verified: false },
  lookalike: { email: "c@notexample.com", email_verified: true, groups: ["guests"] },
};
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const issuer = `http://127.0.0.1:${server.address().port}`;
const provider = new Provider(issuer, {
  clients: [{ client_id: "bridge", client_secret: secret, redirect_uris: [callback] }],
  claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
});
const serve = provider.callback();
server.on("request", async (request, response) => {
  if (!request.url.startsWith("/interaction/")) {
    return serve(request, response);
  }
  const [, accountId] = /\baccount=(\w+)/.exec(request.headers.cookie);
  const grant = new provider.Grant({ accountId, clientId: "bridge" });
  grant.addOIDCScope((await provider.interactionDetails(request, response)).params.scope);
  return provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
});
console.error(`issuer=${issuer};`);
