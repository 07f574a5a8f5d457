// Needs no bridge: run tsc, and then this file.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { suggestedEncoding } from "../dist/attachments.js";
import { isOver, transition } from "../dist/elements/call-state.js";

const error = new Error("why");
const read = (status) => ({ type: "read", document: { id: "1", status } });
const eventOf = (event) => (typeof event === "string" ? { type: event, error, id: "1" } : event);
const after = (...events) => events.map(eventOf).reduce(transition, { phase: "preparing" });

for (const [story, events, phase] of [
  ["a call runs to its end", ["prepared", "accepted", read("running"), read("completed")], "ended"],
  ["a failed upload is a refusal", ["unanswered"], "refused"],
  ["a refusal of the first request is final", ["prepared", "failed"], "refused"],
  ["a request without a reply is sent again", ["prepared", "unanswered"], "resending"],
  ["a refusal of a repeat proves nothing", ["prepared", "unanswered", "failed"], "searching"],
  ["an old call is not sent again", ["prepared", "unanswered", "overdue", "unanswered"], "searching"],
  ["a cancelled call is not sent again", ["prepared", "cancel", "unanswered"], "searching"],
  ["an unknown key means that nothing ran", ["prepared", "unanswered", "cancel", "unknownKey"], "unsent"],
  ["a cancel during an upload sends nothing", ["cancel", "prepared"], "unsent"],
  ["a token that fails does not end a call", ["prepared", "accepted", "failed"], "disconnected"],
  ["a call goes on after an outage", ["prepared", "accepted", "unanswered", read("input_required")], "following"],
  ["an ending stays", ["prepared", "accepted", read("cancelled"), "missing", read("running")], "ended"],
]) {
  test(story, () => assert.equal(after(...events).phase, phase));
}

test("a cancel waits for the call's id, and can be tried again", () => {
  assert.equal(after("prepared", "cancel", "accepted").isCancelWanted, true);
  assert.equal(after("prepared", "accepted", "cancel", "cancelFailed").isCancelWanted, false);
});

test("once a call has an id, only the bridge ends it", () => {
  const events = ["failed", "unanswered", "overdue", "cancel", "cancelFailed", read("running")];
  const extend = (stories) => stories.flatMap((story) => events.map((event) => [...story, event]));
  for (const story of extend(extend(extend([["prepared", "accepted"]])))) assert.equal(isOver(after(...story)), false, JSON.stringify(story));
});

test("a file takes the form that the bridge would give it", () => {
  for (const { name, schema, tool, form } of JSON.parse(readFileSync(process.env.FILE_FORMS))) {
    assert.equal(suggestedEncoding(name, schema, tool) ?? "", form, name);
  }
});
